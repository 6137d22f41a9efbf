"""The composer, kept for stored models. It judges the choices, and rules put the verdicts into words."""

import torch
from torch import Tensor, nn

from .backbone import BackboneModel
from .choice_scoring import ChoiceOutput, by_question, masked_mean
from .configuration_composer import ComposerConfig
from .processing_composer import Cues
from .stock_calls import takes_stock_arguments

_COSINE_SCALE = 5.0


class ComposerModel(BackboneModel):
    """Weighs how close each choice and its facts are to the question, and how its facts compare with the others'.

    Each text is encoded once and alone. Its inputs come from `ComposerProcessor`.

    >>> processor.explanations(rows, model(**processor(rows)).logits)
    """

    config_class = ComposerConfig

    def __init__(self, config: ComposerConfig) -> None:
        super().__init__(config)
        self.task_layers = nn.Linear(2 + len(Cues._fields), 1, bias=False)
        self.post_init()

    @takes_stock_arguments
    def forward(
        self,
        choice_mask: Tensor,
        input_ids: Tensor,
        attention_mask: Tensor,
        text_numbers: Tensor,
        cues: Tensor,
    ) -> ChoiceOutput:
        """`text_numbers` is [pairs, 2 + most facts]: where in `input_ids` the question, choice and facts are, or -1."""
        states = self.encode(input_ids, attention_mask)
        vectors = nn.functional.normalize(masked_mean(states.float(), attention_mask), dim=-1)[text_numbers]
        cosines = _COSINE_SCALE * (vectors[:, :1] * vectors[:, 1:]).sum(-1)
        is_fact = text_numbers[:, 2:] >= 0
        best_fact = by_question(cosines[:, 1:].masked_fill(~is_fact, -_COSINE_SCALE).amax(1), choice_mask, 0.0)
        has_fact = by_question(is_fact.any(1), choice_mask, 0.0)
        usual = (best_fact * has_fact).sum(1, keepdim=True) / has_fact.sum(1, keepdim=True).clamp(min=1)
        features = torch.column_stack([cosines[:, 0], ((best_fact - usual) * has_fact)[choice_mask], cues])
        logits = by_question(self.task_layers(features.to(self.task_layers.weight.dtype)).squeeze(1), choice_mask)
        return ChoiceOutput(logits=logits)
