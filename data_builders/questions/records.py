"""A question as every reader returns it, and when two questions are the same one.

A question's digest is that of its wording and choices. If it came with a passage, a dash and the passage's digest
follow. A passage that was retrieved for it does not count, so a question is the same in every build.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tellapart.storage.digests import digest_value, normalise_text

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


def wording_of(digest: str) -> str:
    return digest.partition("-")[0]


def shuffled(digests: Iterable[str]) -> list[str]:
    """Each digest once, in a fixed order that is as good as random. A passage moves only a wording that repeats."""
    distinct = set(digests)
    counts = Counter(map(wording_of, distinct))
    return sorted(distinct, key=lambda it: wording_of(it) if counts[wording_of(it)] == 1 else digest_value(it))


class QuestionSet(frozenset[str]):
    """Digests, for finding leaks. One with no passage, as all are in older folders, matches any with its wording."""

    def __contains__(self, digest: object) -> bool:
        wording, _, passage = str(digest).partition("-")
        return super().__contains__(digest) or super().__contains__(wording) if passage else wording in self._wordings

    @cached_property
    def _wordings(self) -> frozenset[str]:
        return frozenset(map(wording_of, self))
