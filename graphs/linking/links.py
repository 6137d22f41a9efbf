"""What linking returns, and the words and phrases that a user has blocked from it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from tellapart.graphs.linking.words import Word, words_of

Match = Literal[
    "as written", "lemma", "spelling", "word order", "short name", "abbreviation", "meaning", "part of a name"
]

LEAST_SCORE = 0.5


class Link(NamedTuple):
    """A span of a text, and one node that it names.

    Attributes:
        span: The words as the text has them, `text[start:end]`.
        node: The node's name in the graph.
        score: From 0 to 1. It orders links by how sure they are, and is not a probability.
        match: How the span matched the node's name or one of its aliases.
        negated: Whether the text denies it, as in "no nystagmus".
        start: The position of the span's first character.
        end: The position after its last character.
        number: The node's number, which tells apart two nodes of one name.
    """

    span: str
    node: str
    score: float
    match: Match
    negated: bool
    start: int
    end: int
    number: int


class Mention(NamedTuple):
    """A phrase and the nodes that it names, the closest first. It is in lower case unless that would link otherwise."""

    text: str
    nodes: tuple[int, ...]


def nodes_of(mentions: list[Mention]) -> list[int]:
    return list(dict.fromkeys(node for mention in mentions for node in mention.nodes))


class NeverLink:
    """A phrase blocks itself and its inflections, but no longer name that holds it. "pet" and "PET" are two phrases."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._blocked = {(_plain(words), _is_acronym(words)) for words in map(words_of, phrases)}

    def __bool__(self) -> bool:
        return bool(self._blocked)

    def blocks(self, span: Sequence[Word], name: Sequence[Word] = ()) -> bool:
        """Whether these words of a text may not link to that name."""
        if not self._blocked:
            return False
        cases = {_is_acronym(span), _is_acronym(name or span)}
        spellings = (_plain(span), " ".join("".join(word.keys) for word in span))
        return any((spelling, case) in self._blocked for spelling in spellings for case in cases)


def _plain(words: Sequence[Word]) -> str:
    return " ".join(word.plain for word in words)


def _is_acronym(words: Sequence[Word]) -> bool:
    return len(words) == 1 and words[0].is_acronym
