"""Scores relation paths against a question whose topic is hidden. The question is encoded once, however many paths."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .backbone import BackboneModel
from .choice_scoring import masked_mean
from .configuration_paths import PathsConfig
from .stock_calls import takes_stock_arguments

MAX_STEPS = 3
_ABSENT = -1e4


@dataclass
class PathsOutput(ModelOutput):
    """`logits` is [questions, 1 + most candidates]. The first is "the graph does not say", and is always 0."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class RelationKeys(NamedTuple):
    """What the model makes of relations' words, which does not depend on the question."""

    words: Tensor  # [relations, tokens, width], of length 1, or 0 for padding
    steps: Tensor  # [2 * relations, hidden size]: each relation from head to tail, then from tail to head


class Reading(NamedTuple):
    """A path's score is the sum of its steps' scores in their places, and of the score for its length."""

    steps: Tensor  # [topics, 4, 2 * relations]: as the first, second and third step, and as the last
    lengths: Tensor  # [topics, 3]
    joined: Tensor  # [topics, 2]: added for a path that stands alone, and for one of two conditions
    denied: Tensor  # [topics]: the logit that the question asks what is not so


class PathLayers(nn.Module):
    def __init__(self, width: int, word_width: int, hidden_size: int) -> None:
        super().__init__()
        self.places = nn.Linear(width, MAX_STEPS + 1, bias=False)
        self.query = nn.Linear(width, hidden_size)
        self.steps = nn.Sequential(
            nn.Linear(word_width, 2 * hidden_size), nn.GELU(), nn.Linear(2 * hidden_size, 2 * hidden_size)
        )
        self.shape = nn.Linear(width, MAX_STEPS + 3)


class PathsModel(BackboneModel):
    """For each place in a path, attends to the words that name its step, and matches them with each relation's words.

    Its inputs come from `PathsProcessor`. No weight belongs to one node or relation, so the graph can change.
    """

    config_class = PathsConfig
    _has_pipeline = True

    def __init__(self, config: PathsConfig) -> None:
        super().__init__(config)
        word_width = self.get_input_embeddings().embedding_dim
        self.task_layers = PathLayers(config.text_config.hidden_size, word_width, config.hidden_size)
        self.post_init()

    @takes_stock_arguments
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        relation_ids: Tensor,
        relation_mask: Tensor,
        path_topics: Tensor,
        path_steps: Tensor,
        candidates: Tensor,
        labels: Tensor | None = None,
        denied: Tensor | None = None,
    ) -> PathsOutput:
        reading = self.read(input_ids, attention_mask, self.relation_keys(relation_ids, relation_mask))
        paths = _path_scores(reading, path_topics, path_steps)
        present = candidates >= 0  # [questions, candidates, 2]
        joined = reading.joined[path_topics[candidates], present[..., 1:].long()]
        scores = ((paths[candidates] + joined) * present).sum(-1).masked_fill(~present[..., 0], _ABSENT)
        logits = nn.functional.pad(scores, (1, 0))
        if labels is None or denied is None:
            return PathsOutput(logits=logits)
        denial = nn.functional.binary_cross_entropy_with_logits(reading.denied, denied.float())
        return PathsOutput(loss=_losses(logits, labels.bool()).mean() + denial, logits=logits)

    def relation_keys(self, relation_ids: Tensor, relation_mask: Tensor) -> RelationKeys:
        words = self._word_vectors(relation_ids) * relation_mask[..., None]
        whole = nn.functional.layer_norm(words.sum(1), words.shape[-1:])
        return RelationKeys(words, self.task_layers.steps(whole).view(2 * len(words), -1))

    def read(self, input_ids: Tensor, attention_mask: Tensor, keys: RelationKeys) -> Reading:
        layers, states = self.task_layers, self.encode(input_ids, attention_mask)
        attention = layers.places(states).float().masked_fill(attention_mask[..., None] == 0, _ABSENT).softmax(1).mT
        by_context = layers.query(attention @ states) @ keys.steps.T / self.config.hidden_size**0.5
        cosines = torch.einsum("qtw,rkw->qtrk", self._word_vectors(input_ids), keys.words).amax(-1)
        by_words = self.config.word_weight * (attention @ cosines).repeat_interleave(2, -1)
        lengths, joined, denied = layers.shape(masked_mean(states, attention_mask)).float().split([MAX_STEPS, 2, 1], -1)
        return Reading((by_context + by_words).float(), lengths, joined, denied[:, 0])

    def _word_vectors(self, ids: Tensor) -> Tensor:
        return nn.functional.normalize(self.get_input_embeddings()(ids), dim=-1)


def _path_scores(reading: Reading, topics: Tensor, steps: Tensor) -> Tensor:
    """[paths], from each path's topic and its steps, [paths, 3], which -1 pads."""
    last = (steps >= 0).sum(1) - 1
    in_place = reading.steps[topics[:, None], torch.arange(MAX_STEPS, device=steps.device), steps] * (steps >= 0)
    as_last = reading.steps[topics, MAX_STEPS, steps.gather(1, last[:, None])[:, 0]]
    return in_place.sum(1) + as_last + reading.lengths[topics, last]


def _losses(logits: Tensor, right: Tensor) -> Tensor:
    """Some right candidate must win; and with the right ones taken away, "the graph does not say" must."""
    picking = logits.logsumexp(1) - logits.masked_fill(~right, _ABSENT).logsumexp(1)
    declining = logits.masked_fill(right, _ABSENT).logsumexp(1)
    return picking + declining * ~right[:, 0]
