"""A choice's edges, ranked by how well they fit the question and that choice."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.encoder import Vectors
from tellapart.graphs.searching.fit import Meaning
from tellapart.graphs.searching.subgraphs import LinkedChoice
from tellapart.graphs.walking import Around, Edge, Walker

# An edge to a node that the question does not name must fit it this well.
_LEAST_FIT = 0.5
# What each part adds to the fit of the edge's far end to the question.
_NAMED, _RECOGNIZED, _CHOICE_FIT, _RELATION_FIT = 0.2, 1.0, 0.5, 0.25
_MOST_NEIGHBOURS = 2000  # Of a hub, only the most specific are compared by meaning.


class FactRanker:
    """Reads only stored vectors of names, since encoding every candidate would cost more than training on it."""

    def __init__(self, walker: Walker, meaning: Meaning) -> None:
        self._walker, self._fit, self._relations = walker, meaning.names, meaning.relations

    def rank(
        self, choice: LinkedChoice, question: Vectors, text: Vectors, recognized: Collection[int], most: int
    ) -> list[Edge]:
        """The best edges at the choice's nodes, of those whose far end the question names or means."""
        vectors_of = self._fit.table.of
        if not choice.answer:
            return []
        concepts = np.array(sorted(set(choice.question) - set(choice.answer)), np.int32)
        per_node = [_candidates(self._walker.around(node), concepts) for node in choice.answer]
        steps, others, weights = map(np.concatenate, zip(*per_node, strict=True))
        owners = np.repeat(np.arange(len(per_node)), [len(it.steps) for it in per_node])
        fits, named = self._fit(vectors_of(others), question), _among(others, concepts)
        kept = np.flatnonzero(named | ((fits >= _LEAST_FIT) & ~_among(others, sorted(choice.answer))))
        steps, owners, others = steps[kept], owners[kept], others[kept]
        scores = fits[kept] + _NAMED * named[kept] + _RECOGNIZED * _among(others, sorted(recognized))
        scores += _CHOICE_FIT * self._fit(vectors_of(choice.answer), text)[owners]
        scores += _RELATION_FIT * self._fit(self._relations[steps >> 1], question)
        order = np.lexsort((-weights[kept], -scores)).tolist()
        best = _each_concept_first(order, others.tolist())[:most]
        return [Edge.of_step(choice.answer[owners[at]], int(steps[at]), int(others[at])) for at in best]


def _candidates(edges: Around, concepts: NDArray[np.int32]) -> Around:
    if len(edges.steps) <= _MOST_NEIGHBOURS:
        return edges
    kept = _among(edges.neighbours, concepts)
    kept[:_MOST_NEIGHBOURS] = True
    return Around(*(it[kept] for it in edges))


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
