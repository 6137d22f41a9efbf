"""A path model's guess among the choices, for a question that no path fits."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.questions.records import Question
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import Link
from tellapart.graphs.linking.negation import denies
from tellapart.graphs.walking import Edge, Walker

# Only these ask for the odd one out. The answer to "What should a diver not do?" still has to do with diving.
_PICKS_FROM_A_LIST = re.compile(r"\b(which|except)\b", re.I)


class Clues(NamedTuple):
    """`cosines` are the question's with each choice, negated if it asks for the odd one out.

    `mentions` holds the nodes of each linked span in the question.
    """

    cosines: NDArray[Any]
    mentions: Sequence[Sequence[int]] = ()
    denied: bool = False

    def ties(self, choices: Sequence[Sequence[int]], walker: Walker) -> list[list[Edge]]:
        """For each choice, one edge from each mention that has one to it."""
        ties: list[list[Edge]] = [[] for _ in choices]
        for fork in (walker.fork(walker.start(nodes)) for nodes in self.mentions):
            for own, nodes in zip(ties, choices, strict=True):
                for entry in np.flatnonzero(np.isin(fork.neighbours, nodes))[:1]:
                    own += fork.follow(int(fork.codes[entry])).proof(int(fork.neighbours[entry]))
        return ties

    def nearness(self, ties: Sequence[Sequence[Edge]], config: Any) -> NDArray[Any]:
        """In logits."""
        tied = np.log1p([len(it) for it in ties])
        return config.guess_by_meaning * self.cosines + config.guess_by_edges * (-tied if self.denied else tied)


def find_clues(graph: KnowledgeGraph, questions: Sequence[Question], found: Sequence[Sequence[Link]]) -> list[Clues]:
    if not questions:  # Open questions need not load the encoder.
        return []
    texts = [text for it in questions for text in (it.question, *it.choices)]
    vectors = graph.encode(texts) if graph.encode else np.zeros((len(texts), 1))
    parts = np.split(vectors, np.cumsum([1 + len(it.choices) for it in questions]))[:-1]
    clues = []
    for question, part, links in zip(questions, parts, found, strict=True):
        mentions = defaultdict(list)
        for link in links:
            mentions[link.start, link.end].append(link.number)
        cosines, denied = part[1:] @ part[0], denies(question.question)
        odd_one_out = denied and _PICKS_FROM_A_LIST.search(question.question)
        clues.append(Clues(-cosines if odd_one_out else cosines, list(mentions.values()), denied))
    return clues
