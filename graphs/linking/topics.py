"""Which nodes a question may be about."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.english import zipf
from tellapart.graphs.linking.links import LEAST_SCORE, Link
from tellapart.graphs.linking.words import without_possessive
from tellapart.modeling.names import surface_key

_MOST_TOPICS = 3
DOUBTFUL = 0.15  # The model has the last word, so it also hears of links that the linker doubts.
_NEARLY_AS_SURE = 0.3  # Of the surest topic's score.
_TELLING = 6.0  # A span with this much information, in Zipf units, is hardly there by chance.
_WORD = re.compile(r"\w+")
# Capitalised words, not at the start of a sentence, with the small words that titles have.
_NAME = re.compile(r"(?<=[^.?!\s]\s)(?!I\b)[A-Z][\w-]*(?:(?::| of| of the| the| de| van| von)? [A-Z][\w-]*)*")


class Topic(NamedTuple):
    """A span of a question, the nodes that it names, and how likely it is to be a topic, from 0 to 1.

    `guessed_from` holds the words of the span if they only resemble the name.
    """

    start: int
    end: int
    nodes: tuple[int, ...]
    score: float
    guessed_from: str = ""

    def overlaps(self, other: "Topic") -> bool:
        return self.start < other.end and other.start < self.end


def find_topics(
    graph: KnowledgeGraph,
    questions: Sequence[str],
    by_name: Sequence[Sequence[Link]] | None = None,
    by_meaning: bool = True,
) -> list[list[Topic]]:
    """For each question, the likeliest first. Links by meaning are tried only where names give none.

    `by_name` holds the questions' links down to `DOUBTFUL` and without meaning, if the caller has them.
    """
    found = list(map(_topics, questions, by_name or graph.linker.find(questions, DOUBTFUL, False)))
    left = [at for at, topics in enumerate(found) if not topics and by_meaning]
    for at, links in zip(left, graph.linker.find([questions[at] for at in left], DOUBTFUL, True), strict=True):
        found[at] = _topics(questions[at], links)
    return found


def with_parts(graph: KnowledgeGraph, question: str, links: Sequence[Link]) -> list[Link]:
    """An open question's links, and those parts of names that only one name fits."""
    parts = graph.linker.parts.links(question, links)
    # Where several names fit, a doubtful link to one of them would be a guess.
    kept = [it for it in links if not any(_is_inside((it.start, it.end), (own.start, own.end)) for own in parts)]
    return kept + [it for it in parts if it.score >= LEAST_SCORE]


def named_nodes(graph: KnowledgeGraph, name: str, by_meaning: bool = True) -> tuple[int, ...]:
    """The nodes that an answer or a choice names as a whole; only those spelt just so, if there are any."""
    (links,) = graph.linker.find([name], DOUBTFUL, meaning=False)
    nodes = tuple(it.number for it in links if surface_key(it.span) == surface_key(name))
    if not nodes and by_meaning and (mention := graph.linker.link_whole(name)):
        nodes = mention.nodes
    return tuple(node for node in nodes if graph.names[node] == name) or nodes


def _topics(question: str, links: Sequence[Link]) -> list[Topic]:
    by_span = defaultdict(list)
    for link in links:
        by_span[link.start, link.end].append(link)
    has_lower_case = any(word.islower() for word in _WORD.findall(question))
    names = [it.span() for it in _NAME.finditer(question)] if has_lower_case else []
    topics = [_topic(own, names) for own in by_span.values()]
    sure = [
        it for it, own in zip(topics, by_span.values(), strict=True) if own[0].score >= LEAST_SCORE or is_exact(own[0])
    ]
    topics = [it for it in topics if not any(_is_inside(it[:2], other[:2]) and it != other for other in sure)]
    # A part of a longer name says little: the graph's "Hope" is not the topic of a question on Cape Hope.
    topics = [it for it in topics if not _is_fragment(question, it, names)]
    strange = [it.span() for it in _WORD.finditer(question) if it[0].isalpha() and not zipf(it[0].lower())]
    if any(not any(_is_inside(span, it[:2]) for it in topics) for span in names + strange):
        topics = [it for it in topics if it.score >= LEAST_SCORE]  # An unknown name is a likelier topic than these.
    topics.sort(key=lambda it: -it.score)
    return [it for it in topics[:_MOST_TOPICS] if it.score >= _NEARLY_AS_SURE * topics[0].score]


def _topic(links: Sequence[Link], names: Sequence[tuple[int, int]]) -> Topic:
    """`links` share a span, and come surest first."""
    first = links[0]
    exact = [it for it in links if is_exact(it) and (it.span.islower() or it.score >= 0.8 * first.score)]
    nodes = tuple(it.number for it in exact or [it for it in links if it.score >= 0.95 * first.score])
    is_name = any(start < first.end and first.start < end for start, end in names)
    telling = 1.0 if is_name else min(information(first.span) / _TELLING, 1.0) ** 2
    sureness = max(first.score, 0.9 if exact and (is_name or first.span == first.node) else 0.0)
    guessed = not exact and first.match not in ("as written", "lemma")
    return Topic(first.start, first.end, nodes, max(sureness * telling, 0.01), first.span * guessed)


def _is_fragment(question: str, topic: Topic, names: Sequence[tuple[int, int]]) -> bool:
    own = question[topic.start : topic.end]
    around = [question[start:end] for start, end in names if _is_inside(topic[:2], (start, end))]
    return any(information(own) < min(0.6 * information(name), 1.2 * _TELLING) for name in around)


def information(text: str) -> float:
    return sum(max(7.5 - zipf(word), 0.0) for word in _WORD.findall(text.lower()))


def is_exact(link: Link) -> bool:
    return surface_key(link.node) in (surface_key(link.span), surface_key(without_possessive(link.span)))


def _is_inside(inner: Sequence[int], outer: Sequence[int]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]
