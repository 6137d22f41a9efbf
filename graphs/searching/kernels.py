"""Compiled retrieval of DCRN's subgraphs (B.1) and of CPACE's triples (3.1.2).

The kernels release the GIL, so batches run on plain threads. A fact is the position of an entry in the adjacency
arrays. The hot loops index with unsigned numbers, which spares the test for a negative index.
"""

from typing import Any

import numpy as np
from numba import njit, uint32, uint64
from numpy.typing import NDArray

from tellapart.graphs.adjacency import Adjacency

QUESTION, ANSWER, BRIDGE = 0, 1, 2

# What is known of a node while one subgraph is made.
_NEAR_QUESTION, _NEAR_ANSWER, _NEAR_TWO, _LINKED, _ON_LONG_PATH, _ON_LONG_JOIN = 1, 2, 4, 8, 16, 32
_NEAR_BOTH = _NEAR_QUESTION | _NEAR_ANSWER
_PROBE_COST = 8  # A binary search costs about as much as reading this many neighbours.

Array = NDArray[Any]


@njit(cache=True, nogil=True)
def retrieve_subgraphs(
    graph: Adjacency,
    linked: Array,
    linked_offsets: Array,
    answer_counts: Array,
    concept_counts: Array,
    seeds: Array,
    capacity: int,
    hops: int,
    at_random: bool,
) -> tuple[Array, Array, Array, Array, Array]:
    """One subgraph for each run of `linked` (its answer concepts, then its question concepts, none twice).

    With `hops` 0 no bridges are looked for, and the run goes on with them after its `concept_counts` concepts.
    Returns the nodes, their types and their offsets, then rows of (head, tail, relation) and their offsets.
    """
    count, size = len(answer_counts), len(graph.upward)
    flags, nearest = np.zeros(size, np.uint8), np.empty(size, np.int32)
    touched, place = np.empty(size + 1, np.int32), np.zeros(size, np.int16)
    nodes, types = np.empty(32 * count, np.int32), np.empty(32 * count, np.int8)
    edges = np.empty(3 * 256 * count, np.int16)
    node_offsets, edge_offsets = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    for index in range(count):
        concepts = linked[linked_offsets[index] : linked_offsets[index + 1]]
        kept = concepts[:capacity].copy()
        if hops and 1 < len(concepts) < capacity:
            near = touched[: _mark_neighbours(graph, concepts, answer_counts[index], hops, flags, nearest, touched)]
            if hops == 3:
                _mark_long_paths(graph, near, flags, nearest)
            bridges = _best_bridges(near, flags, capacity - len(concepts), at_random, seeds[index])
            kept = np.concatenate((kept, bridges))
            for node in near:
                flags[uint32(node)] = 0
            for node in concepts:
                flags[node] = 0
        start = node_offsets[index]
        node_offsets[index + 1] = start + len(kept)
        nodes, types = _with_room(nodes, start + len(kept)), _with_room(types, start + len(kept))
        bound = 0
        for position, node in enumerate(kept):
            nodes[start + position] = node
            types[start + position] = (
                ANSWER if position < answer_counts[index] else QUESTION if position < concept_counts[index] else BRIDGE
            )
            bound += graph.offsets[node + 1] - graph.upward[node]
        edges = _with_room(edges, 3 * (edge_offsets[index] + bound))
        edge_offsets[index + 1] = _collect_edges(graph, kept, place, edges, edge_offsets[index])
    found = edges[: 3 * edge_offsets[-1]].reshape(-1, 3)
    return nodes[: node_offsets[-1]], types[: node_offsets[-1]], node_offsets, found, edge_offsets


@njit(cache=True, nogil=True)
def _first_entry(graph: Adjacency, node: int, neighbour: int) -> int:
    """Where `neighbour` first stands in the list of `node`, or -1."""
    low, high = graph.offsets[node], graph.offsets[node + 1]
    while low < high:
        middle = (low + high) >> 1
        if graph.neighbours[middle] < neighbour:
            low = middle + 1
        else:
            high = middle
    return low if low < graph.offsets[node + 1] and graph.neighbours[low] == neighbour else -1


@njit(cache=True, nogil=True)
def _mark_neighbours(
    graph: Adjacency, concepts: Array, answers: int, hops: int, flags: Array, nearest: Array, touched: Array
) -> int:
    """Flag the neighbours of the linked concepts, list them in `touched`, and return how many there are."""
    for node in concepts:
        flags[node] = _LINKED
    count = 0
    by_degree = np.argsort(concepts)
    for position in by_degree:
        concept = concepts[position]
        side = _NEAR_ANSWER if position < answers else _NEAR_QUESTION
        start, end = graph.offsets[concept], graph.offsets[concept + 1]
        if hops == 2 and position == by_degree[-1] and end - start > _PROBE_COST * count:
            # A bridge touches two concepts, so it has been met already: ask about those, and leave the hub unread.
            for node in touched[:count]:
                if _first_entry(graph, node, concept) >= 0:
                    flags[node] |= side | _NEAR_TWO
            break
        first, previous = count, -1
        for node in graph.neighbours[start:end]:
            # No branches, since a processor cannot guess them: a node is always listed, and counted only if it is new.
            flag = flags[uint32(node)]
            flags[uint32(node)] = flag | side | _NEAR_TWO * ((flag != 0) & (node != previous))
            touched[uint64(count)], previous = node, node
            count += flag == 0
        if hops == 3:
            for node in touched[first:count]:
                nearest[node] = concept
    for node in concepts:
        flags[node] = _LINKED
    return count


@njit(cache=True, nogil=True)
def _mark_long_paths(graph: Adjacency, near: Array, flags: Array, nearest: Array) -> None:
    """Flag both inner nodes of each three-edge path between two different linked concepts."""
    for node in near:
        for other in graph.neighbours[graph.upward[node] : graph.offsets[node + 1]]:
            if other == node or not flags[other] & _NEAR_BOTH:
                continue
            either = flags[node] | flags[other]
            if either & _NEAR_TWO or nearest[node] != nearest[other]:
                mark = _ON_LONG_JOIN if either & _NEAR_BOTH == _NEAR_BOTH else _ON_LONG_PATH
                flags[node] |= mark
                flags[other] |= mark


@njit(cache=True, nogil=True)
def _best_bridges(near: Array, flags: Array, room: int, at_random: bool, seed: int) -> Array:
    """Those that join question to answer come first, shorter paths before longer, and within each kind hubs last."""
    keys, count = np.empty(len(near), np.int64), 0
    for node in near:
        keys[uint64(count)] = node
        count += flags[uint32(node)] & (_NEAR_TWO | _ON_LONG_PATH | _ON_LONG_JOIN) != 0
    for position, node in enumerate(keys[:count]):
        flag = flags[node]
        rank = 0 if flag & _NEAR_BOTH == _NEAR_BOTH else 1 if flag & _ON_LONG_JOIN else 2 if flag & _NEAR_TWO else 3
        keys[position] = (_scramble(seed, node) if at_random else rank) << 32 | node
    return (np.sort(keys[:count])[:room] & 0xFFFFFFFF).astype(np.int32)


@njit(cache=True, nogil=True)
def _scramble(seed: int, node: int) -> Any:
    """31 well-mixed bits (SplitMix64), so that a draw depends on no other node and on no thread."""
    mixed = np.uint64(seed) + np.uint64(node) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed >> np.uint64(33))


@njit(cache=True, nogil=True)
def _collect_edges(graph: Adjacency, kept: Array, place: Array, edges: Array, count: int) -> int:
    """Append the edges among `kept`. Each is read at its end of lower degree, so no hub's list is."""
    for position, node in enumerate(kept):
        place[node] = position + 1
    for position, node in enumerate(kept):
        start, end = graph.upward[node], graph.offsets[node + 1]
        for entry in range(start, end):
            # Every edge is written, and the next overwrites it unless its other end is kept.
            other, code = place[uint32(graph.neighbours[uint64(entry)])], graph.codes[uint64(entry)]
            edges[uint64(3 * count + (code & 1))] = position
            edges[uint64(3 * count + 1 - (code & 1))] = other - 1
            edges[uint64(3 * count + 2)] = code >> 1
            count += other != 0
    for node in kept:
        place[node] = 0
    return count


@njit(cache=True, nogil=True)
def _with_room(array: Array, size: int) -> Array:
    if size <= len(array):
        return array
    larger = np.empty(2 * size, array.dtype)
    for position in range(len(array)):
        larger[uint64(position)] = array[uint64(position)]
    return larger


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
        if _first_entry(graph, min(node, other), max(node, other)) >= 0:
            return True
    return False


@njit(cache=True, nogil=True)
def _entries_to(graph: Adjacency, relation_counts: Array, node: int, others: Array) -> list[Any]:
    """The edges from `node` to any of `others`: the more specific neighbour, the heavier, the rarer relation first."""
    found: list[Any] = [(0, 0.0, 0, 0) for _ in range(0)]
    for other in others:
        entry = _first_entry(graph, node, other)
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
