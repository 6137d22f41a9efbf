"""Compiled retrieval of CPACE's triples (3.1.2). A fact is the position of an entry in the adjacency arrays."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tellapart.graphs.adjacency import Adjacency
from tellapart.graphs.searching.subgraph_kernels import first_entry

Array = NDArray[Any]


@njit(cache=True, nogil=True)
def retrieve_facts(
    graph: Adjacency,
    relation_counts: Array,
    sources: Array,
    source_offsets: Array,
    targets: Array,
    target_offsets: Array,
    longest: int,
    most: int,
) -> tuple[Array, Array]:
    """For each choice, the facts on its best paths as rows of (head, relation, tail), and their offsets."""
    count, size = len(source_offsets) - 1, len(graph.upward)
    depth, queue, parent = np.zeros(size, np.int8), np.empty(size, np.int32), np.empty(size, np.int32)
    facts, offsets = np.empty((count * longest * most, 3), np.int32), np.zeros(count + 1, np.int64)
    for index in range(count):
        starts = sources[source_offsets[index] : source_offsets[index + 1]]
        ends = targets[target_offsets[index] : target_offsets[index + 1]]
        steps = _shortest_paths(graph, relation_counts, starts, ends, longest, most, depth, queue, parent)
        for node in ends:
            if len(steps) == 0 and graph.offsets[node] < graph.offsets[node + 1]:
                steps.append((np.int64(node), _most_telling_entry(graph, node, len(relation_counts))))
        offsets[index + 1] = offsets[index] + len(steps)
        for row, (node, entry) in enumerate(steps):
            inward = graph.codes[entry] & 1
            fact = facts[offsets[index] + row]
            fact[2 * inward], fact[1], fact[2 - 2 * inward] = node, graph.codes[entry] >> 1, graph.neighbours[entry]
    return facts[: offsets[-1]], offsets


@njit(cache=True, nogil=True)
def _shortest_paths(
    graph: Adjacency,
    relation_counts: Array,
    starts: Array,
    ends: Array,
    longest: int,
    most: int,
    depth: Array,
    queue: Array,
    parent: Array,
) -> list[tuple[Any, Any]]:
    """The (node, entry) steps of up to `most` shortest paths, searched breadth first from the choice's side."""
    steps = [(np.int64(0), np.int64(0)) for _ in range(0)]
    low, high = 0, len(ends)
    for position, node in enumerate(ends):
        queue[position], depth[node] = node, 1
    for length in range(1, longest + 1):
        # Every concept offers its best path before any offers a second, which would mostly say the same again.
        offers = [(0, 0, np.int64(0)) for _ in range(0)]
        for rank, start in enumerate(starts):
            if depth[start] == 0 and _touches(graph, start, queue[low:high]):
                for turn, entry in enumerate(_entries_to(graph, relation_counts, start, queue[low:high])[:most]):
                    offers.append((turn, rank, entry))
        offers.sort()
        for _, rank, entry in offers[:most]:
            steps.append((np.int64(starts[rank]), entry))
            node = graph.neighbours[entry]
            while depth[node] > 1:
                onward = parent[node : node + 1]
                steps.append((np.int64(node), _entries_to(graph, relation_counts, node, onward)[0]))
                node = onward[0]
        if len(offers) or length == longest:
            break
        frontier, low = np.sort(queue[low:high]), high
        for node in frontier:
            for other in graph.neighbours[graph.offsets[node] : graph.offsets[node + 1]]:
                if depth[other] == 0:
                    depth[other], parent[other], queue[high] = length + 1, node, other
                    high += 1
    for node in queue[:high]:
        depth[node] = 0
    return steps


@njit(cache=True, nogil=True)
def _touches(graph: Adjacency, node: int, others: Array) -> bool:
    """Most concepts do not, and this finds out without making a list."""
    for other in others:  # noqa: SIM110, since numba compiles no generator expression.
        if first_entry(graph, min(node, other), max(node, other)) >= 0:
            return True
    return False


@njit(cache=True, nogil=True)
def _entries_to(graph: Adjacency, relation_counts: Array, node: int, others: Array) -> list[Any]:
    """The edges from `node` to any of `others`: the more specific neighbour, the heavier, the rarer relation first."""
    found: list[Any] = [(0, 0.0, 0, 0) for _ in range(0)]
    for other in others:
        entry = first_entry(graph, node, other)
        while 0 <= entry < graph.offsets[node + 1] and graph.neighbours[entry] == other:
            rarity = relation_counts[graph.codes[entry] >> 1]
            found.append((np.int64(other), -np.float64(graph.weights[entry]), rarity, entry))
            entry += 1
    found.sort()
    return [offer[3] for offer in found]


@njit(cache=True, nogil=True)
def _most_telling_entry(graph: Adjacency, node: int, relations: int) -> Any:
    """Eq. 5: the edge with the highest weight * N / N_k, of N edges at the node and N_k in the edge's relation."""
    start, end = graph.offsets[node], graph.offsets[node + 1]
    group_sizes = np.zeros(relations, np.int64)
    for entry in range(start, end):
        group_sizes[graph.codes[entry] >> 1] += 1
    best, best_score = start, -np.inf
    for entry in range(start, end):
        score = np.float64(graph.weights[entry]) * (end - start) / group_sizes[graph.codes[entry] >> 1]
        if score > best_score:
            best, best_score = entry, score
    return best
