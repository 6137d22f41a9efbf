"""The paths from a question's concepts to a choice's, with those whose relations fit the question first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.encoder import Vectors
from tellapart.graphs.searching.fit import Meaning
from tellapart.graphs.walking import Exits, Walker, ranges
from tellapart.modeling.names import word_relation
from tellapart.modeling.statements import main_stems

LONGEST = 3
_ROOT = 4  # Letters, which "written" shares with "writer".
_HUB_COST = 0.05  # Of fit, each time that the number of a node's edges grows e-fold.
_RANK_COST = 0.3  # The same for a concept's place among the question's, which start with the most important.
_MOST_NEIGHBOURS = 20_000  # Of a hub, only the most specific lead on.

Array = NDArray[Any]


class RelationFit:
    """How well each relation fits a question: 1 if they share the start of a word, or else their fit by meaning."""

    def __init__(self, relations: Sequence[str], meaning: Meaning | None) -> None:
        wordings = list(map(word_relation, relations))
        self._count, self._meaning = len(relations), meaning
        self._vectors = meaning.encode(wordings) if meaning else None
        self._with_root: dict[str, list[int]] = {}
        for relation, wording in enumerate(wordings):
            for root in _roots(wording):
                self._with_root.setdefault(root, []).append(relation)

    def __call__(self, question: str, vector: Vectors | None) -> Array:
        fits = np.zeros(self._count, np.float32)
        if self._meaning and self._vectors is not None and vector is not None:
            fits = self._meaning.names(self._vectors, vector).clip(0, 1)
        fits[[relation for root in _roots(question) for relation in self._with_root.get(root, ())]] = 1
        return fits


class Paths(NamedTuple):
    """`nodes` is [paths, edges + 1] and starts at the question. `steps` is [paths, edges]."""

    nodes: Array
    steps: Array


class Path(NamedTuple):
    nodes: list[int]
    steps: list[int]


def fitting_paths(
    graph: Walker, question: Sequence[int], answer: Sequence[int], fits: Array | None, longest: int, most: int
) -> list[Path]:
    """The best `most` paths of up to `longest` edges. None passes through a linked concept.

    Each sequence of relations from a concept offers its best path before any offers a second. So the sequence that the
    question asks about is kept even where the question words it in another way than the graph.
    """
    starts, ends = np.setdiff1d(question, answer).astype(np.int64), np.unique(answer).astype(np.int64)
    if not len(starts) or not len(ends):
        return []
    found = _all_paths(graph, starts, ends, longest)
    nodes, steps = (np.concatenate([_padded(paths[part]) for paths in found]) for part in range(2))
    ranks = np.array([question.index(node) for node in starts.tolist()])[starts.searchsorted(nodes[:, 0])]
    scores = np.concatenate([_scores(graph, paths, fits) for paths in found]) - _RANK_COST * np.log1p(ranks)
    order = np.lexsort((-scores, *steps.T, nodes[:, 0]))
    kinds = np.column_stack([nodes[:, 0], steps])[order]
    places = np.arange(len(order))
    turns = places - np.maximum.accumulate(places * np.diff(kinds, axis=0, prepend=-2).any(1))
    best = order[np.lexsort((-scores[order], turns))[:most]]
    return [Path(*([it for it in part[at].tolist() if it >= 0] for part in (nodes, steps))) for at in best]


def _all_paths(graph: Walker, starts: Array, ends: Array, longest: int) -> list[Paths]:
    linked = np.concatenate([starts, ends])
    first, last = _paths(graph.exits(starts, _MOST_NEIGHBOURS)), _turned(_paths(graph.exits(ends, _MOST_NEIGHBOURS)))
    direct = _where(first, np.isin(first.nodes[:, 1], ends))
    # An edge between two hubs may have been cut from the list of either.
    backward = _where(last, np.isin(last.nodes[:, 0], starts))
    both = np.unique(np.column_stack(list(map(np.concatenate, zip(direct, backward, strict=True)))), axis=0)
    found = [Paths(both[:, :2], both[:, 2:])]
    first, last = _where(first, ~np.isin(first.nodes[:, 1], linked)), _where(last, ~np.isin(last.nodes[:, 0], linked))
    if longest > 1:
        found.append(_joined(first, last))
    if longest > 2:
        near_question, near_answer = np.unique(first.nodes[:, 1]), np.unique(last.nodes[:, 0])
        onward, back = _upward(graph, near_question, near_answer), _turned(_upward(graph, near_answer, near_question))
        found += [_joined(_joined(first, middle), last) for middle in (onward, back)]
    return found


def _upward(graph: Walker, nodes: Array, wanted: Array) -> Paths:
    """Each edge is read at its end of lower degree, so no hub's list is."""
    edges = _paths(graph.exits(nodes, upward=True))
    return _where(edges, np.isin(edges.nodes[:, 1], wanted) & (edges.nodes[:, 0] != edges.nodes[:, 1]))


def _paths(edges: Exits) -> Paths:
    return Paths(np.column_stack([edges.nodes, edges.neighbours]), edges.steps[:, None].astype(np.int64))


def _joined(left: Paths, right: Paths) -> Paths:
    """Every path of `left`, followed by every path of `right` that starts where it ends."""
    order = np.argsort(right.nodes[:, 0], kind="stable")
    low, high = (np.searchsorted(right.nodes[order, 0], left.nodes[:, -1], side) for side in ("left", "right"))
    left, right = (
        _where(left, np.repeat(np.arange(len(low)), high - low)),
        _where(right, order[ranges(low, high - low)]),
    )
    return Paths(np.hstack([left.nodes, right.nodes[:, 1:]]), np.hstack([left.steps, right.steps]))


def _scores(graph: Walker, paths: Paths, fits: Array | None) -> Array:
    relations = np.sort(paths.steps >> 1)
    is_new = np.diff(relations, prepend=-1) > 0  # A relation that comes again explains no more of the question.
    fit = 0 if fits is None else (fits[relations] * is_new).mean(1)
    return np.asarray(fit - _HUB_COST * np.log(graph.degrees(paths.nodes)).sum(1))


def _turned(edges: Paths) -> Paths:
    return Paths(edges.nodes[:, ::-1], edges.steps ^ 1)


def _where(paths: Paths, kept: Array) -> Paths:
    return Paths(paths.nodes[kept], paths.steps[kept])


def _padded(columns: Array) -> Array:
    return np.pad(columns, ((0, 0), (0, LONGEST + 1 - columns.shape[1])), constant_values=-1)


def _roots(text: str) -> set[str]:
    return {stem[:_ROOT] for stem in main_stems(text)}
