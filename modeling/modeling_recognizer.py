"""CPACE's concept recognizer (3.1.1): an encoder and a CRF."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.utils import ModelOutput

from .backbone import BackboneModel
from .configuration_recognizer import RecognizerConfig
from .crf import TAGS, LinearChain
from .stock_calls import takes_stock_arguments


@dataclass
class RecognizerOutput(ModelOutput):
    """
    Attributes:
        span_probabilities: [questions, first word, length - 1]. `RecognizerProcessor.concepts` turns it into text.
        tags: [questions, words], the likeliest sequence of 0 outside a concept, 1 at its start and 2 inside it.
    """

    loss: Tensor | None = None
    span_probabilities: Tensor | None = None
    tags: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class ConceptTagger(nn.Module):
    """Word states [questions, words, width] to a distribution over their tags."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.emissions = nn.Linear(width, TAGS)
        self.transitions = nn.Parameter(torch.empty(TAGS, TAGS))
        self.start = nn.Parameter(torch.empty(TAGS))
        self.end = nn.Parameter(torch.empty(TAGS))

    def forward(self, words: Tensor, mask: Tensor) -> LinearChain:
        emissions = self.emissions(self.dropout(words)).float()
        return LinearChain(emissions, mask, self.transitions.float(), self.start.float(), self.end.float())


class RecognizerModel(BackboneModel):
    """Tags the words of a question. Its inputs come from `RecognizerProcessor`.

    >>> processor.concepts(rows, model(**processor(rows)).span_probabilities)
    """

    config_class = RecognizerConfig

    def __init__(self, config: RecognizerConfig) -> None:
        super().__init__(config)
        self.task_layers = ConceptTagger(config.text_config.hidden_size, config.mlp_dropout)
        self.post_init()

    @takes_stock_arguments
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        word_starts: Tensor,
        word_mask: Tensor,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> RecognizerOutput:
        states = self.encode(input_ids, attention_mask, token_type_ids)
        chain = self.task_layers(states.take_along_dim(word_starts[..., None], dim=1), word_mask)
        loss = None if labels is None else -chain.log_likelihood(labels.clamp(min=0)).mean()
        if self.training and labels is not None:
            return RecognizerOutput(loss=loss)
        return RecognizerOutput(loss, chain.span_probabilities(self.config.longest_concept), chain.decode())

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, ConceptTagger):
            for parameter in (module.transitions, module.start, module.end):
                initialization.zeros_(parameter)
