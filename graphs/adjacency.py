"""The compiled edge arrays.

Nodes are numbered by rising degree, then by name. So a low number means a specific concept and a high one a hub, no
number depends on the order of the source's rows, and the tail of a node's sorted list holds exactly its edges to nodes
of higher degree, which is short even for a hub.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellapart.graphs.triples import Triples


class Adjacency(NamedTuple):
    """CSR arrays that list each edge at both of its ends (a self-loop once), sorted by neighbour."""

    offsets: NDArray[np.int64]  # [nodes + 1]
    upward: NDArray[np.int64]  # [nodes] where a node's neighbours of its own number or higher start
    neighbours: NDArray[np.int32]
    codes: NDArray[np.uint16]  # twice the relation, plus 1 where the neighbour is the edge's head
    weights: NDArray[np.float32]


@dataclass(frozen=True)
class NumberedGraph:
    adjacency: Adjacency
    names: list[str]
    number_of: NDArray[np.int32]  # from a position in the source's names to the node's number
    relation_names: list[str]
    relation_counts: list[int]


def number_graph(triples: Triples, like: NumberedGraph | None = None) -> NumberedGraph:
    """Keep each triple once, with its greatest weight, and lay the edges out as `Adjacency`.

    With `like`, a graph of the same names, nodes have the numbers that they have there.
    """
    count = len(triples.names)
    used = np.flatnonzero(np.bincount(triples.relations)).tolist()
    used.sort(key=triples.relation_names.__getitem__)
    relation_number = np.zeros(len(triples.relation_names), np.uint16)
    relation_number[used] = np.arange(len(used))
    relations = relation_number[triples.relations]

    order = sort_order(triples.heads, triples.tails, relations, count, len(used))
    heads, tails, relations = triples.heads[order], triples.tails[order], relations[order]
    differs = (heads[1:] != heads[:-1]) | (tails[1:] != tails[:-1]) | (relations[1:] != relations[:-1])
    first = np.flatnonzero(np.concatenate([[True], differs])[: len(heads)])
    weights = np.maximum.reduceat(triples.weights[order], first).astype(np.float32)
    heads, tails, relations = heads[first], tails[first], relations[first]
    del order, differs, first

    proper = heads != tails
    degrees = np.bincount(heads, minlength=count) + np.bincount(tails[proper], minlength=count)
    by_degree = np.argsort(like.number_of) if like else _by_degree(triples.names, degrees)
    number_of = np.empty(count, np.int32)
    number_of[by_degree] = np.arange(count, dtype=np.int32)
    heads, tails = number_of[heads], number_of[tails]

    owners = np.concatenate([heads, tails[proper]])
    neighbours = np.concatenate([tails, heads[proper]])
    codes = np.concatenate([relations * 2, relations[proper] * 2 + 1]).astype(np.uint16)
    del heads, tails
    offsets = np.concatenate([[0], np.cumsum(degrees[by_degree])]).astype(np.int64)
    upward = offsets[:-1] + np.bincount(owners[neighbours < owners], minlength=count)
    order = sort_order(owners, neighbours, codes, count, 2 * len(used))
    del owners
    neighbours, codes = neighbours[order], codes[order]
    weights = np.concatenate([weights, weights[proper]])[order]
    del order
    return NumberedGraph(
        Adjacency(offsets, upward, neighbours, codes, weights),
        names=like.names if like else [triples.names[position] for position in by_degree.data],
        number_of=number_of,
        relation_names=[triples.relation_names[position] for position in used],
        relation_counts=np.bincount(relations).tolist(),
    )


def _by_degree(names: list[str], degrees: NDArray[np.int64]) -> NDArray[np.int64]:
    pool = pa.system_memory_pool()  # It gives the memory back.
    by_name = np.array(
        pc.sort_indices(pa.array(names, pa.large_string(), memory_pool=pool), memory_pool=pool), np.int64
    )
    return by_name[np.argsort(degrees[by_name], kind="stable")]


def sort_order(
    first: NDArray[np.int32], second: NDArray[np.int32], third: NDArray[np.uint16], nodes: int, kinds: int
) -> NDArray[np.intp]:
    if nodes * nodes * kinds >= 2**63:
        return np.lexsort((third, second, first))
    keys = first.astype(np.int64)  # One key is several times faster.
    for size, column in ((nodes, second), (kinds, third)):
        keys *= size
        keys += column
    if nodes * nodes * kinds * len(keys) >= 2**64:
        return np.argsort(keys)
    # Sorting numbers is five times as fast as sorting their positions, so each key carries its own.
    packed = keys.view(np.uint64)
    packed *= len(keys)
    packed += np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    return np.remainder(packed, len(keys), out=packed).view(np.intp)


class EdgesByRelation:
    """The heads and tails of each relation, in the order of the heads. They are grouped when first asked for."""

    def __init__(self, arrays: Adjacency, relations: list[str]) -> None:
        self._arrays, self.relations, self.nodes = arrays, relations, len(arrays.upward)

    def __getitem__(self, relation: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        heads, tails, starts = self._grouped
        own = slice(*starts[relation : relation + 2])
        return heads[own], tails[own]

    @cached_property
    def _grouped(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.intp]]:
        offsets, _, neighbours, codes, _ = self._arrays
        own = codes % 2 == 0
        order = np.argsort(codes[own], kind="stable")
        heads = np.repeat(np.arange(self.nodes, dtype=np.int32), np.diff(offsets))[own][order]
        return heads, neighbours[own][order], codes[own][order].searchsorted(2 * np.arange(len(self.relations) + 1))


def distinct(numbers: NDArray[Any]) -> NDArray[Any]:
    """In rising order. `np.unique` hashes integers, which is many times slower."""
    ordered = np.sort(numbers)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]
