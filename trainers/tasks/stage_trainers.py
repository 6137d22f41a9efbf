"""The trainers of CPACE's recognizer and generator."""

from typing import Any

from torch import Tensor, nn

from tellapart.trainers.arguments import Only
from tellapart.trainers.loop.base_trainer import TellapartTrainer

_EITHER_STAGE = {
    "withhold_knowledge": Only(
        (0,), "It acts on a model that picks a choice. In a CPACE run, give --reader.withhold_knowledge."
    )
}


class RecognizerTrainer(TellapartTrainer):
    """Trains a recognizer on rows of `question`, `choices` and `spans`."""

    limits = _EITHER_STAGE | {
        "label_smoothing_factor": Only(
            (0,), "The recognizer's CRF has no labels to smooth. In a CPACE run, give --reader.label_smoothing_factor."
        )
    }

    def count_items(self, labels: Tensor) -> Tensor:
        return labels.new_tensor(len(labels))

    def prediction_step(self, model: nn.Module, inputs: Any, *_: Any, **__: Any) -> Any:
        return super().prediction_step(model, inputs, prediction_loss_only=True)  # Its outputs are ragged.


class GeneratorTrainer(TellapartTrainer):
    """Trains a generator on dataset rows that also have a `target`, and perhaps the number of a `prompt`.

    If its processor has `verdict`, the rows need a `label`, and `statements` in place of the `target`.
    """

    limits = _EITHER_STAGE | {
        "neftune_noise_alpha": Only(
            (None,), "It would not reach the generator's embeddings. In a CPACE run, give --reader.neftune_noise_alpha."
        ),
        "freeze_encoder_epochs": Only(
            (0,),
            "The generator has no new layers to train. In a CPACE run, give --reader.freeze_encoder_epochs.",
        ),
    }

    def prediction_step(self, model: nn.Module, inputs: Any, *_: Any, **__: Any) -> Any:
        return super().prediction_step(model, inputs, prediction_loss_only=True)  # Its logits would fill the memory.
