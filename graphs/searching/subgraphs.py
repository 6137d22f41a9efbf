"""Subgraphs and shortest paths of many choices at once, through the compiled kernels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.searching.fitting_paths import fitting_paths
from tellapart.graphs.searching.kernels import retrieve_facts, retrieve_subgraphs
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.walking import Edge, Walker


class LinkedChoice(NamedTuple):
    """The nodes that a choice and its question name, each list with the most important first."""

    answer: Sequence[int]
    question: Sequence[int]
    seed: int = 0
    relation_fits: NDArray[np.float32] | None = None  # To the question, where paths are chosen by that.


@dataclass(frozen=True)
class SubgraphArrays:
    nodes: NDArray[np.int32]
    types: NDArray[np.int8]
    node_offsets: NDArray[np.int64]
    edges: NDArray[np.int16]  # [edges, 3]: head and tail as positions in their subgraph, then the graph's relation
    edge_offsets: NDArray[np.int64]


def find_subgraphs(walker: Walker, choices: Sequence[LinkedChoice], settings: RetrievalSettings) -> SubgraphArrays:
    # A concept that both name counts as the answer's.
    linked = [dict.fromkeys(chain(choice.answer, choice.question)) for choice in choices]
    concept_counts, hops = np.array([*map(len, linked)], np.int64), settings.hops
    capacity = settings.max_nodes - 1  # The model adds the central node.
    if settings.prune == "paths":
        for choice, kept in zip(choices, linked, strict=True):
            for path in fitting_paths(walker, choice.question, choice.answer, choice.relation_fits, hops, capacity):
                nodes = dict.fromkeys(node for edge in path for node in (edge.head, edge.tail))
                if len(kept.keys() | nodes) <= capacity:  # A whole path at a time, since half a path joins nothing.
                    kept |= nodes
    return SubgraphArrays(
        *retrieve_subgraphs(
            walker._for_kernels,
            *_flat(linked),
            np.array([len(choice.answer) for choice in choices], np.int64),
            concept_counts,
            np.array([choice.seed for choice in choices], np.uint64),
            capacity,
            0 if settings.prune == "paths" else hops,
            settings.prune == "random",
        )
    )


def shortest_paths(walker: Walker, choices: Sequence[LinkedChoice], longest: int, most: int) -> list[list[Edge]]:
    """CPACE's triples (3.1.2): for each choice, the edges on its best `most` paths."""
    questions, answers = _flat([it.question for it in choices]), _flat([it.answer for it in choices])
    counts = np.array(walker.relation_counts, np.int64)
    facts, offsets = retrieve_facts(walker._for_kernels, counts, *questions, *answers, longest, most)
    listed = list(map(Edge._make, facts.tolist()))
    return [listed[start:end] for start, end in pairwise(offsets.tolist())]


def _flat(lists: Sequence[Collection[int]]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The numbers, and where each list starts."""
    return np.fromiter(chain.from_iterable(lists), np.int32), np.cumsum([0, *map(len, lists)], dtype=np.int64)
