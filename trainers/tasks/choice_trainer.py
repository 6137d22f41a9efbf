"""The trainer of DCRN and the reader."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers import EvalPrediction, TrainingArguments

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.right_choices import right_choices, with_one_right
from tellapart.evaluation.metrics import accuracy_of
from tellapart.modeling.choice_scoring import answer_losses
from tellapart.trainers.exporting import refuse_undoing_edits
from tellapart.trainers.loop.base_trainer import TellapartTrainer
from tellapart.trainers.tasks.withholding import Withholding

logger = logging.getLogger(__name__)

_STEPS_TO_LEAVE_CHANCE = 200


class ChoiceTrainer(TellapartTrainer):
    """Trains DCRN or a reader on dataset rows, and reports accuracy.

    >>> ChoiceTrainer(model, TellapartArguments("out"), processing_class=processor, train_dataset=rows).train()
    """

    def __init__(self, model: nn.Module, args: TrainingArguments, *, processing_class: Any, **kwargs: Any) -> None:
        kwargs.setdefault("compute_metrics", self._accuracy)
        super().__init__(model, args, processing_class=processing_class, **kwargs)
        if self.dataset_folder and hasattr(model, "_trains_on"):  # Earlier releases' stored code has none.
            refuse_undoing_edits(getattr(model, "_source", None), dataset := DatasetFolder(self.dataset_folder))
            cast(Any, model)._trains_on(dataset.path)
        self._loss_and_chance = torch.zeros(2, device=self.args.device)
        self._warned_of_chance = False
        self._right_choices: list[list[int]] = []

    def get_train_dataloader(self) -> Any:
        collate = self.data_collator
        self.data_collator: Callable[..., Any] = partial(_collate_for_training, collate)
        if share := self.args.withhold_knowledge:
            self.data_collator = withholding = Withholding(self.data_collator, share, self.args.seed)
            self.remove_callback(Withholding)
            self.add_callback(withholding)
        try:
            return super().get_train_dataloader()
        finally:
            self.data_collator = collate

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        self._right_choices = list(map(right_choices, dataloader.dataset))
        return super().evaluation_loop(dataloader, *args, **kwargs)

    def compute_loss(
        self, model: nn.Module, inputs: Any, return_outputs: bool = False, num_items_in_batch: Tensor | None = None
    ) -> Any:
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if model.training:
            answer_loss = answer_losses(outputs.logits.detach(), inputs["labels"]).sum()
            recent = torch.stack([answer_loss, inputs["choice_mask"].sum(1).log().sum()])
            self._loss_and_chance = 0.98 * self._loss_and_chance + recent
        # Only logits go on: the other outputs are ragged, and gathering those would abort a distributed run.
        return (loss, {"logits": outputs.logits}) if return_outputs else loss

    def prediction_step(self, model: nn.Module, inputs: Any, prediction_loss_only: bool, **_: Any) -> Any:
        # A batch may have no labelled row, and every batch must give the same outputs.
        inputs = {"labels": torch.full((len(inputs["choice_mask"]),), -1), **inputs}
        return super().prediction_step(model, inputs, prediction_loss_only)

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self.state.global_step >= min(_STEPS_TO_LEAVE_CHANCE, self.state.max_steps):
            loss, chance = self._loss_and_chance.tolist()
            if loss > 0.98 * chance and not self._warned_of_chance:
                self._warned_of_chance = True
                logger.warning(
                    f"After {self.state.global_step} steps the loss is still at chance, ln(number of choices). Try "
                    "another --learning_rate or --new_layers_learning_rate, a lower --sdc_weight or more steps, and "
                    "see with `tellapart check` that the answers were read correctly."
                )
        super().log(logs, *args, **kwargs)

    def _accuracy(self, prediction: EvalPrediction) -> dict[str, Any]:
        labels = prediction.label_ids.tolist()
        in_order = labels == [next(iter(right), -1) for right in self._right_choices]  # A user's sampler may not be.
        result = accuracy_of(prediction.predictions.argmax(1).tolist(), self._right_choices if in_order else labels)
        return {"accuracy": result["accuracy"]} if result["n"] else {}


def _collate_for_training(collate: Callable[..., Any], rows: list[Any]) -> Any:
    return collate(list(map(with_one_right, rows)))
