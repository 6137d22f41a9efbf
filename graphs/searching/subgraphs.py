"""Subgraphs of many choices at once, as flat arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.searching.fitting_paths import fitting_paths
from tellapart.graphs.searching.path_kernels import retrieve_facts
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.searching.subgraph_kernels import (
    ANSWER,
    BRIDGE,
    QUESTION,
    collect_edges,
    retrieve_subgraphs,
)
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
    if settings.prune == "paths":
        return _along_paths(walker, choices, [list(it)[: settings.max_nodes - 1] for it in linked], settings)
    return SubgraphArrays(
        *retrieve_subgraphs(
            walker._for_kernels,
            *_flat(linked),
            np.array([len(choice.answer) for choice in choices], np.int64),
            np.array([choice.seed for choice in choices], np.uint64),
            settings.max_nodes - 1,  # The model adds the central node.
            settings.hops,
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


def _along_paths(
    walker: Walker, choices: Sequence[LinkedChoice], linked: list[list[int]], settings: RetrievalSettings
) -> SubgraphArrays:
    """Bridges are kept a whole path at a time, since half a path joins nothing."""
    graph = walker._for_kernels
    capacity, place = settings.max_nodes - 1, np.zeros(len(graph.upward), np.int16)
    nodes, types, edges = [], [], []
    for choice, concepts in zip(choices, linked, strict=True):
        kept = dict.fromkeys(concepts)
        for path in fitting_paths(
            walker, choice.question, choice.answer, choice.relation_fits, settings.hops, capacity
        ):
            if len(kept.keys() | path.nodes) <= capacity:
                kept |= dict.fromkeys(path.nodes)
        own = np.array(list(kept), np.int32)
        found = np.empty(3 * (graph.offsets[own + 1] - graph.upward[own]).sum(), np.int16)
        edges.append(found[: 3 * collect_edges(graph, own, place, found, 0)].reshape(-1, 3).copy())
        nodes.append(own)
        types += [ANSWER if it in choice.answer else QUESTION for it in concepts]
        types += [BRIDGE] * (len(kept) - len(concepts))
    node_offsets, edge_offsets = (np.cumsum([0, *map(len, parts)], dtype=np.int64) for parts in (nodes, edges))
    return SubgraphArrays(
        np.concatenate(nodes), np.array(types, np.int8), node_offsets, np.concatenate(edges), edge_offsets
    )
