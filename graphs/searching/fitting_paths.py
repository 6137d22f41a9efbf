"""The paths from a question's concepts to a choice's, with those whose relations fit the question first.

Paths are the rows of an array: a node, and then a step and a node for each edge.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.text_vectors import Asked, Meaning
from tellapart.graphs.walking import Edge, Walker, ranges
from tellapart.modeling.english import main_stems

_ROOT = 4  # Letters, which "written" shares with "writer".
_HUB_COST = 0.05  # Of fit, each time that the number of a node's edges grows e-fold.
_RANK_COST = 0.3  # The same for a concept's place among the question's, which start with the most important.
_MOST_NEIGHBOURS = 20_000  # Of a hub, only the most specific lead on.

Array = NDArray[Any]


def relation_fits(
    wordings: Sequence[str], questions: Sequence[str], meaning: Meaning | None, asked: Sequence[Asked]
) -> Array:
    """`[questions, relations]`: 1 if they share the start of a word, or else their fit by meaning."""
    fits = np.zeros((len(questions), len(wordings)), np.float32)
    if meaning and wordings:
        vectors = meaning.encode(wordings)
        fits[:] = [meaning.names.fit(vectors, it.question).clip(0, 1) for it in asked]
    with_root: dict[str, list[int]] = {}
    for relation, wording in enumerate(wordings):
        for root in _roots(wording):
            with_root.setdefault(root, []).append(relation)
    for own, question in zip(fits, questions, strict=True):
        own[[relation for root in _roots(question) for relation in with_root.get(root, ())]] = 1
    return fits


def fitting_paths(
    walker: Walker, question: Sequence[int], answer: Sequence[int], fits: Array | None, longest: int, most: int
) -> list[list[Edge]]:
    """The best `most` paths of up to `longest` edges. None passes through a linked concept.

    Each sequence of relations from a concept offers its best path before any offers a second. So the sequence that the
    question asks about is kept even where the question words it in another way than the graph.
    """
    starts, ends = np.setdiff1d(question, answer).astype(np.int64), np.unique(answer).astype(np.int64)
    if not len(starts) or not len(ends):
        return []
    found = _all_paths(walker, starts, ends, longest)
    paths = np.concatenate(
        [np.pad(it, ((0, 0), (0, 2 * longest + 1 - it.shape[1])), constant_values=-1) for it in found]
    )
    ranks = np.array([question.index(node) for node in starts.tolist()])[starts.searchsorted(paths[:, 0])]
    scores = np.concatenate([_scores(walker, it, fits) for it in found]) - _RANK_COST * np.log1p(ranks)
    order = np.lexsort((-scores, *paths[:, 1::2].T, paths[:, 0]))
    kinds = np.column_stack([paths[:, 0], paths[:, 1::2]])[order]
    places = np.arange(len(order))
    turns = places - np.maximum.accumulate(places * np.diff(kinds, axis=0, prepend=-2).any(1))
    best = paths[order[np.lexsort((-scores[order], turns))[:most]]].tolist()
    return [[Edge.of_step(*it[at - 1 : at + 2]) for at in range(1, len(it), 2) if it[at] >= 0] for it in best]


def _all_paths(walker: Walker, starts: Array, ends: Array, longest: int) -> list[Array]:
    linked = np.concatenate([starts, ends])
    first = np.column_stack(walker.exits(starts, _MOST_NEIGHBOURS))
    last = _turned(np.column_stack(walker.exits(ends, _MOST_NEIGHBOURS)))
    # An edge between two hubs may have been cut from the list of either.
    found = [np.unique(np.vstack([first[np.isin(first[:, 2], ends)], last[np.isin(last[:, 0], starts)]]), axis=0)]
    first, last = first[~np.isin(first[:, 2], linked)], last[~np.isin(last[:, 0], linked)]
    if longest > 1:
        found.append(_joined(first, last))
    if longest > 2:
        near_question, near_answer = np.unique(first[:, 2]), np.unique(last[:, 0])
        onward, back = _upward(walker, near_question, near_answer), _turned(_upward(walker, near_answer, near_question))
        found += [_joined(_joined(first, middle), last) for middle in (onward, back)]
    return found


def _upward(walker: Walker, nodes: Array, wanted: Array) -> Array:
    """Each edge is read at its end of lower degree, so no hub's list is."""
    edges = walker.exits(nodes, upward=True)
    return np.column_stack(edges)[np.isin(edges.neighbours, wanted) & (edges.nodes != edges.neighbours)]


def _joined(left: Array, right: Array) -> Array:
    """Every path of `left`, followed by every path of `right` that starts where it ends."""
    order = np.argsort(right[:, 0], kind="stable")
    low, high = (np.searchsorted(right[order, 0], left[:, -1], side) for side in ("left", "right"))
    return np.hstack([left.repeat(high - low, axis=0), right[order[ranges(low, high - low)], 1:]])


def _scores(walker: Walker, paths: Array, fits: Array | None) -> Array:
    relations = np.sort(paths[:, 1::2] >> 1)
    is_new = np.diff(relations, prepend=-1) > 0  # A relation that comes again explains no more of the question.
    fit = 0 if fits is None else (fits[relations] * is_new).mean(1)
    return np.asarray(fit - _HUB_COST * np.log(walker.degrees(paths[:, ::2])).sum(1))


def _turned(edges: Array) -> Array:
    return edges[:, ::-1] ^ [0, 1, 0]


def _roots(text: str) -> set[str]:
    return {stem[:_ROOT] for stem in main_stems(text)}
