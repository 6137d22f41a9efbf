"""Everything that each span of a question may mean. The search picks one sense for every word."""

from collections.abc import Iterator
from typing import NamedTuple

from tellapart.graphs.querying.query import Range
from tellapart.inference.understanding.costs import Feature


class Sense(NamedTuple):
    """One meaning of the tokens from `start` up to `end`.

    Attributes:
        type: "word" adds nothing to the tree. "kind", "name", "value" and "number" say what some things are, and a
            "deed" is a verb that hints at a kind. A "noun", a "field" (a noun for a value) and a "verb" name `steps`.
        features: The first is the likeness, and the second that of its words having this meaning.
        sorts: Those of the things, or of the things that the steps start from.
        role: What a word does, such as "not". A field may be the "greatest" or the "least".
        names_end: Whether a noun is for the end of its step, and not for the start.
        guess: What the words were taken to mean, if that needs saying.
        is_partial: Whether they are only some of a relation's words.
    """

    start: int
    end: int
    type: str
    features: tuple[Feature, ...]
    sorts: int = 0
    steps: tuple[int, ...] = ()
    role: str = ""
    names_end: bool = False
    kind: int | None = None
    nodes: tuple[int, ...] = ()
    excluded: tuple[int, ...] = ()
    ranges: tuple[Range, ...] = ()
    guess: str = ""
    is_partial: bool = False

    @property
    def tokens(self) -> range:
        return range(self.start, self.end)

    @property
    def likeness(self) -> float:
        """How far its words are from what it means, before anything is learnt."""
        return self.features[0][1] if self.features else 0

    @property
    def is_idle(self) -> bool:
        """Whether it only passes over its words."""
        return self.type == "word" and self.role in ("", "joins", "unclaimed")

    @property
    def is_last_resort(self) -> bool:
        """Whether it is the one sense that every token keeps."""
        return self.role == "unclaimed" or (self.type == "word" and not self.role and not self.features)


Senses = Iterator[Sense]
