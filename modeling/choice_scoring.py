"""From one score per (question, choice) pair to logits and a loss per question."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput


@dataclass
class ChoiceOutput(ModelOutput):
    """`logits` is [questions, most choices]; a choice that a question lacks has the lowest possible value."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class ScoringHead(nn.Module):
    """The MLP that scores a choice: [pairs, width] to [pairs]."""

    def __init__(self, width: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.hidden = nn.Linear(width, hidden_size)
        self.score = nn.Linear(hidden_size, 1, bias=False)  # A bias would cancel in the softmax.

    def forward(self, features: Tensor) -> Tensor:
        return self.score(nn.functional.gelu(self.hidden(self.dropout(features)))).squeeze(-1)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """[pairs, positions, width] to [pairs, width], over the real positions."""
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def pool_text(states: Tensor, mask: Tensor, pooling: str) -> Tensor:
    return states[:, 0] if pooling == "cls" else masked_mean(states, mask)


def side_similarity(states: Tensor, mask: Tensor, choice_starts: Tensor, input_ids: Tensor | None = None) -> Tensor:
    """[pairs]: the cosine of the mean state of the question's tokens and that of the choice's.

    Without `input_ids`, the knowledge that follows the choice counts as part of it.
    """
    on_choice_side = torch.arange(mask.shape[1], device=mask.device) >= choice_starts[:, None]
    compared = on_choice_side
    if input_ids is not None:  # The choice ends with the separator that it follows. Users' text never holds that token.
        separators = on_choice_side & (input_ids == input_ids.gather(1, choice_starts[:, None] - 1))
        compared = on_choice_side & (separators.cumsum(1) == separators.long())
    question, choice = (masked_mean(states.float(), mask * side) for side in (~on_choice_side, compared))
    return nn.functional.cosine_similarity(question, choice, dim=-1)


def by_question(values: Tensor, choice_mask: Tensor, absent: float = torch.finfo(torch.float32).min) -> Tensor:
    """[pairs] to [questions, most choices]."""
    # masked_scatter is shorter, but its backward pass makes a GPU wait for the host.
    pair = (choice_mask.flatten().cumsum(0) - 1).clamp(min=0).view_as(choice_mask)
    return torch.where(choice_mask, values.float()[pair], absent)


def choice_logits(scores: Tensor, choice_mask: Tensor) -> Tensor:
    """[pairs] to [questions, most choices]."""
    logits = by_question(scores, choice_mask)
    # Too small to change a value. The stock label smoothing gives absent choices a share of the target, and without
    # this way back for its gradient, all the scores would sink without end.
    return torch.where(choice_mask, logits, logits + logits.logsumexp(1, keepdim=True))


def answer_losses(logits: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, labels.clamp(min=0), reduction="none")


def mean_over_labelled(losses: Tensor, labels: Tensor) -> Tensor:
    labelled = labels >= 0
    return (losses * labelled).sum() / labelled.sum().clamp(min=1)
