"""A question as every reader returns it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tellapart.storage.digests import digest_value, normalise_text
from tellapart.storage.digests import question_digest as question_digest

NO_LABEL = -1
GENERATED_ID = "generated-"  # How the ids of `tellapart quiz` start, in any kind of file.


@dataclass(frozen=True)
class Question:
    """One multiple-choice question, or an open one if it has no choices.

    Where several choices are right, `label` is one of them and `also_right` has the others.

    `annotations` holds what a benchmark gives besides (`question_concept`, `fact1`, `fact2`, `combinedfact`). It gives
    answers away, so it never becomes a model's input unless an oracle is asked for.

    `context_digest` is filled in from the passage that the question came with, and stays when one is retrieved for it.
    """

    id: str
    question: str
    choices: tuple[str, ...]
    label: int = NO_LABEL
    context: str = ""
    reference_explanation: str = ""
    annotations: Mapping[str, str] = field(default_factory=dict)
    also_right: tuple[int, ...] = ()
    context_digest: str | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.context_digest is None:
            passage = normalise_text(self.context or "")
            object.__setattr__(self, "context_digest", passage and digest_value(passage))


def share_most_choices(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether over half of the shorter list is in the other. An empty list contradicts none."""
    ones, others = (set(map(normalise_text, choices)) for choices in (first, second))
    return not ones or not others or 2 * len(ones & others) > min(len(ones), len(others))
