"""A choice's edges, ranked by how well they fit the question and that choice."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import Adjacency
from tellapart.graphs.encoder import Vectors
from tellapart.graphs.searching.fit import Meaning
from tellapart.graphs.searching.subgraphs import LinkedChoice

# An edge to a node that the question does not name must fit it this well.
_LEAST_FIT = 0.5
# What each part adds to the fit of the edge's far end to the question.
_NAMED, _RECOGNIZED, _CHOICE_FIT, _RELATION_FIT = 0.2, 1.0, 0.5, 0.25
_MOST_NEIGHBOURS = 2000  # Of a hub, only the most specific are compared by meaning.


class NumberedFact(NamedTuple):
    head: int
    relation: int
    tail: int


class FactRanker:
    """Reads only stored vectors of names, since encoding every candidate would cost more than training on it."""

    def __init__(self, graph: Adjacency, meaning: Meaning) -> None:
        self._graph, self._fit, self._relations = graph, meaning.names, meaning.relations

    def rank(
        self, choice: LinkedChoice, question: Vectors, text: Vectors, recognized: Collection[int], most: int
    ) -> list[NumberedFact]:
        """The best edges at the choice's nodes, of those whose far end the question names or means."""
        graph, vectors_of = self._graph, self._fit.table.of
        if not choice.answer:
            return []
        concepts = np.array(sorted(set(choice.question) - set(choice.answer)), np.int32)
        per_node = [self._entries(node, concepts) for node in choice.answer]
        entries, owners = np.concatenate(per_node), np.repeat(np.arange(len(per_node)), [*map(len, per_node)])
        others = graph.neighbours[entries]
        fits, named = self._fit(vectors_of(others), question), _among(others, concepts)
        kept = np.flatnonzero(named | ((fits >= _LEAST_FIT) & ~_among(others, sorted(choice.answer))))
        entries, owners, others = entries[kept], owners[kept], others[kept]
        relations = graph.codes[entries] >> 1
        scores = fits[kept] + _NAMED * named[kept] + _RECOGNIZED * _among(others, sorted(recognized))
        scores += _CHOICE_FIT * self._fit(vectors_of(choice.answer), text)[owners]
        scores += _RELATION_FIT * self._fit(self._relations[relations], question)
        order = np.lexsort((-graph.weights[entries], -scores)).tolist()
        facts = []
        for at in _each_concept_first(order, others.tolist())[:most]:
            ends = choice.answer[owners[at]], int(others[at])
            head, tail = ends[::-1] if graph.codes[entries[at]] & 1 else ends
            facts.append(NumberedFact(head, int(relations[at]), tail))
        return facts

    def _entries(self, node: int, concepts: NDArray[np.int32]) -> NDArray[np.int64]:
        start, end = self._graph.offsets[node : node + 2]
        cut = min(end, start + _MOST_NEIGHBOURS)
        named = cut + np.flatnonzero(_among(self._graph.neighbours[cut:end], concepts))
        return np.concatenate([np.arange(start, cut), named])


def _each_concept_first(order: Sequence[int], concepts: Sequence[int]) -> list[int]:
    """Every concept offers its best edge before any offers a second, which would mostly say the same again."""
    offered: dict[int, int] = {}
    turns = {}
    for at in order:
        turns[at] = offered[concepts[at]] = offered.get(concepts[at], 0) + 1
    return sorted(order, key=turns.__getitem__)


def _among(values: NDArray[np.int32], ordered: Any) -> NDArray[np.bool_]:
    """`np.isin`, which takes many times longer on arrays as short as these."""
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)
