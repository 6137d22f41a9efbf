"""What linking returns."""

from typing import Literal, NamedTuple

Match = Literal["as written", "lemma", "spelling", "word order", "short name", "abbreviation", "meaning"]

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
