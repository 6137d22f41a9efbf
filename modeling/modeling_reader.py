"""A multiple-choice reader: CPACE's inference model (3.3) and, given no knowledge, the baseline of both methods."""

from torch import Tensor

from .backbone import BackboneModel
from .choice_scoring import (
    ChoiceOutput,
    ScoringHead,
    answer_losses,
    choice_logits,
    mean_over_labelled,
    pool_text,
    side_similarity,
)
from .configuration_reader import ReaderConfig
from .stock_calls import takes_stock_arguments


class ReaderModel(BackboneModel):
    """Scores each choice from its own text (CPACE, Eq. 6-7). Its inputs come from `ReaderProcessor`."""

    config_class = ReaderConfig
    _has_pipeline = True

    def __init__(self, config: ReaderConfig) -> None:
        super().__init__(config)
        self.task_layers = ScoringHead(config.text_config.hidden_size, config.hidden_size, config.mlp_dropout)
        self.post_init()

    @takes_stock_arguments
    def forward(
        self,
        choice_mask: Tensor,
        input_ids: Tensor,
        attention_mask: Tensor,
        choice_starts: Tensor,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> ChoiceOutput:
        states = self._encode_pairs(input_ids, attention_mask, token_type_ids, choice_starts)
        scores = self.task_layers(pool_text(states, attention_mask, self.config.pooling))
        if self.config.similarity_weight:
            ids = input_ids if self.config.similarity_over == "choice" else None
            cosine = side_similarity(states, attention_mask, choice_starts, ids)
            scores = scores + self.config.similarity_weight * cosine
        logits = choice_logits(scores, choice_mask)
        loss = None if labels is None else mean_over_labelled(answer_losses(logits, labels), labels)
        return ChoiceOutput(loss=loss, logits=logits)
