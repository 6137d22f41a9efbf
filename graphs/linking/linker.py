"""What every linker does, and what rows are made from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tellapart.graphs.linking.links import LEAST_SCORE, Link


class Mention(NamedTuple):
    """A phrase and the nodes that it names, the closest first. It is in lower case unless that would link otherwise."""

    text: str
    nodes: tuple[int, ...]


class Linker(ABC):
    @abstractmethod
    def find(self, texts: Sequence[str], least: float = LEAST_SCORE, meaning: bool = True) -> list[list[Link]]:
        """Each text's links of at least that score, the surest first."""

    @abstractmethod
    def link(self, text: str) -> list[Mention]:
        """The mentions in running text, the most specific first: more words, then fewer edges."""

    @abstractmethod
    def link_whole(self, text: str) -> Mention | None:
        """The mention that `text` is as a whole, stop words or not."""

    @abstractmethod
    def link_choice(self, text: str) -> list[Mention]:
        """`link_whole`, and then the mentions inside the text."""

    def prepare(self, texts: Iterable[str], choices: Iterable[str]) -> None:  # noqa: B027
        """Do in one batch what linking these would do one by one. It changes no link."""

    def spelt_out(self, choices: Sequence[str], question: str) -> Sequence[str]:
        """The choices, with the abbreviations that the question defines replaced by what they stand for."""
        return choices


def nodes_of(mentions: list[Mention]) -> list[int]:
    return list(dict.fromkeys(node for mention in mentions for node in mention.nodes))
