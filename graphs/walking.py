"""Following relation paths from a topic, at a cost that no hub can raise.

A step is a relation with a direction, coded as in `Adjacency`: twice the relation's number, plus 1 from tail to head.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import Adjacency
from tellapart.graphs.knowledge_graph import KnowledgeGraph

Steps = tuple[int, ...]

MAX_STEPS = 3
_MOST_PER_STEP = 20_000  # Of one node's edges.
_MOST_EDGES = 250_000  # Of all the nodes at the end of one path.


class Edge(NamedTuple):
    head: int
    relation: int
    tail: int


@dataclass(frozen=True)
class Walk:
    """The nodes at the end of a path, in rising order. `cut` says that a limit has left some out.

    For each node, `parents` holds the position in `previous.nodes` that it was reached from, and `routes` the number of
    ways to it.
    """

    steps: Steps
    nodes: NDArray[Any]
    routes: NDArray[Any]
    parents: NDArray[Any] | None = None
    previous: "Walk | None" = None
    cut: bool = False

    @property
    def topic(self) -> NDArray[Any]:
        return self.previous.topic if self.previous else self.nodes

    def proof(self, node: int) -> list[Edge]:
        """One chain of edges from the topic to `node`."""
        edges, walk, position = [], self, int(self.nodes.searchsorted(node))
        while walk.previous and walk.parents is not None:
            position, step = walk.parents[position], walk.steps[-1]
            before = int(walk.previous.nodes[position])
            edges.append(Edge(node, step // 2, before) if step % 2 else Edge(before, step // 2, node))
            walk, node = walk.previous, before
        return edges[::-1]


@dataclass(frozen=True)
class Fork:
    """The edges that lead on from the end of `walk`. None goes back to the topic."""

    walk: Walk
    owners: NDArray[Any]
    codes: NDArray[Any]
    neighbours: NDArray[Any]
    cut_steps: frozenset[int]
    cut: bool

    @cached_property
    def steps(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.codes)).tolist()

    def follow(self, step: int) -> Walk:
        chosen = np.flatnonzero(self.codes == step)
        nodes, first, inverse = np.unique(self.neighbours[chosen], return_index=True, return_inverse=True)
        owners = self.owners[chosen]
        routes = np.bincount(inverse, self.walk.routes[owners], len(nodes))
        cut = self.walk.cut or self.cut or step in self.cut_steps
        return Walk((*self.walk.steps, step), nodes, routes, owners[first], self.walk, cut)


class Walker:
    """`adjacency` stands in for the graph's own, and the edge `without` is passed over."""

    def __init__(self, graph: KnowledgeGraph, adjacency: Adjacency | None = None, without: Edge | None = None) -> None:
        self.graph, self.names, self.relations = graph, graph.names, graph._facts.relations
        self.adjacency, self._without = adjacency or graph._facts.adjacency, without
        self._hub_edges = lru_cache(64)(self._some_of_each_step)

    def fact(self, edge: Edge) -> dict[str, str]:
        relation = self.relations[edge.relation]
        source = self.graph._citations.of(it.entry for it in self.graph._finder.between(edge.head, relation, edge.tail))
        return {"head": self.names[edge.head], "relation": relation, "tail": self.names[edge.tail], "source": source}

    def start(self, nodes: Sequence[int] | NDArray[Any]) -> Walk:
        unique = np.unique(np.asarray(nodes, np.int64))
        return Walk((), unique, np.ones(len(unique)))

    def along(self, nodes: Sequence[int] | NDArray[Any], steps: Steps) -> Walk:
        walk = self.start(nodes)
        for step in steps:
            walk = self.fork(walk).follow(step)
        return walk

    def fork(self, walk: Walk) -> Fork:
        starts = self.adjacency.offsets[walk.nodes]
        degrees = self.adjacency.offsets[walk.nodes + 1] - starts
        # Nodes are numbered by rising degree, so the limit drops the least specific ones.
        kept = max(int(np.minimum(degrees, _MOST_PER_STEP).cumsum().searchsorted(_MOST_EDGES, "right")), 1)
        counts = np.where(degrees > _MOST_PER_STEP, 0, degrees)[:kept]
        owners = np.repeat(np.arange(len(counts)), counts)
        positions = np.arange(len(owners)) + (starts[:kept] - counts.cumsum() + counts)[owners]
        cut_steps: frozenset[int] = frozenset()
        for hub in np.flatnonzero(degrees[:kept] > _MOST_PER_STEP):
            some, cut = self._hub_edges(int(walk.nodes[hub]))
            positions, owners = np.append(positions, some), np.append(owners, np.full(len(some), hub))
            cut_steps |= cut
        neighbours = self.adjacency.neighbours[positions]
        onward = np.ones(len(neighbours), bool)
        for node in walk.topic.tolist() if walk.steps else ():
            onward &= neighbours != node
        codes = self.adjacency.codes[positions]
        if edge := self._without:
            for back, (start, end) in enumerate([(edge.head, edge.tail), (edge.tail, edge.head)]):
                onward &= (walk.nodes[owners] != start) | (codes != 2 * edge.relation + back) | (neighbours != end)
        return Fork(walk, owners[onward], codes[onward], neighbours[onward], cut_steps, kept < len(walk.nodes))

    def _some_of_each_step(self, hub: int) -> tuple[NDArray[Any], frozenset[int]]:
        """The positions of a hub's edges, so that a rare relation is not lost among a common one, and the cut steps."""
        start, end = self.adjacency.offsets[hub : hub + 2]
        codes = self.adjacency.codes[start:end]
        order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
        ranks = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        return start + order[ranks < _MOST_PER_STEP], frozenset(np.flatnonzero(counts > _MOST_PER_STEP).tolist())
