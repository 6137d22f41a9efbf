"""The one way to move along a graph's edges. Only the compiled kernels read the arrays themselves.

A step is a relation with a direction, coded as in `Adjacency`: twice the relation's number, plus 1 from tail to head.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import Adjacency
from tellapart.graphs.annotations import Citations
from tellapart.storage.arrays import Strings

Steps = tuple[int, ...]

MAX_STEPS = 3
_MOST_PER_STEP = 20_000  # Of one node's edges.
_MOST_EDGES = 250_000  # Of all the nodes at the end of one path.
_MOST_SIFTED = 20_000  # With more edges than this to look through, the sorted edges of one step are faster.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Edge(NamedTuple):
    """A fact, by the numbers of its nodes and its relation."""

    head: int
    relation: int
    tail: int

    @classmethod
    def of_step(cls, node: int, step: int, other: int) -> "Edge":
        return cls(other, step // 2, node) if step % 2 else cls(node, step // 2, other)


class CitedFact(TypedDict):
    """A fact as results show it. `source` is the file or citation that it came from, or empty."""

    head: str
    relation: str
    tail: str
    source: str


class Exits(NamedTuple):
    """Edges as parallel arrays: the node that each leaves, its step, and the node that it reaches."""

    nodes: NDArray[Any]
    steps: NDArray[Any]
    neighbours: NDArray[Any]


class Around(NamedTuple):
    """One node's edges as parallel arrays, the most specific neighbour first."""

    steps: NDArray[Any]
    neighbours: NDArray[Any]
    weights: NDArray[Any]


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
            edges.append(Edge.of_step(before, step, node))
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


@dataclass(eq=False, repr=False)
class Walker:
    """A graph's edges. `relations` names the relations' numbers, and `relation_counts` says how common each is."""

    names: Strings
    relations: list[str]
    relation_counts: list[int]
    _arrays: Adjacency
    _citations: Citations | None = None
    _hidden: list[int] = field(default_factory=list)  # Positions in the arrays, in rising order.

    def __post_init__(self) -> None:
        self._offsets, self._neighbours = self._arrays.offsets.data, self._arrays.neighbours.data
        self._hub_edges = lru_cache(64)(self._some_of_each_step)
        self.of_step = lru_cache(64)(self._of_step)

    def fact(self, edge: Edge) -> CitedFact:
        head, relation, tail = self.names[edge.head], self.relations[edge.relation], self.names[edge.tail]
        source = self._citations.of(self._entries(edge.head, edge.tail, 2 * edge.relation)) if self._citations else ""
        return CitedFact(head=head, relation=relation, tail=tail, source=source)

    def degrees(self, nodes: NDArray[Any]) -> NDArray[Any]:
        return self._arrays.offsets[nodes + 1] - self._arrays.offsets[nodes]

    def between(self, node: int, other: int) -> list[Edge]:
        """The edges that join the two, in either direction."""
        return [Edge.of_step(node, int(self._arrays.codes[entry]), other) for entry in self._entries(node, other)]

    def around(self, node: int) -> Around:
        own: Any = slice(self._offsets[node], self._offsets[node + 1])
        if self._hidden:
            own = np.setdiff1d(np.arange(own.start, own.stop), self._hidden)
        return Around(self._arrays.codes[own], self._arrays.neighbours[own], self._arrays.weights[own])

    def neighbours(self, node: int, step: int | None = None) -> NDArray[Any]:
        """The far end of each of the node's edges, or of those with this step."""
        steps, neighbours, _ = self.around(node)
        return neighbours if step is None else neighbours[steps == step]

    def exits(self, nodes: NDArray[Any], most: int | None = None, upward: bool = False) -> Exits:
        """Up to `most` edges of each node. `upward` keeps those to nodes of higher degree, of which a hub has few."""
        starts = (self._arrays.upward if upward else self._arrays.offsets)[nodes]
        counts = (self._arrays.offsets[nodes + 1] - starts).clip(0, most)
        return self._exits(np.repeat(nodes, counts), ranges(starts, counts))

    def across(self, nodes: NDArray[Any], step: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each edge that leaves these nodes by this step, with no limit: its node's position, and its far end."""
        starts, counts = self._arrays.offsets[nodes], self.degrees(nodes)
        if counts.sum() > _MOST_SIFTED:
            owners, ends = self.of_step(step)
            positions, found = matches(owners, nodes)
            return positions, ends[found]
        positions, codes, ends = self._exits(np.arange(len(nodes)).repeat(counts), ranges(starts, counts))
        chosen = (codes == step) | ((codes == step ^ 1) & (ends == nodes[positions]))  # A self-loop is listed once.
        return positions[chosen], ends[chosen]

    def sample(self, most: int) -> Exits:
        """Every edge from both its ends, or always the same `most` of them if there are more."""
        count = int(self._offsets[-1])
        entries = np.random.default_rng(0).integers(count, size=most) if count > most else np.arange(count)
        return self._exits(
            np.repeat(np.arange(len(self.names), dtype=np.int32), np.diff(self._offsets))[entries], entries
        )

    def start(self, nodes: Sequence[int] | NDArray[Any]) -> Walk:
        unique = np.unique(np.asarray(nodes, np.int64))
        return Walk((), unique, np.ones(len(unique)))

    def along(self, nodes: Sequence[int] | NDArray[Any], steps: Steps) -> Walk:
        walk = self.start(nodes)
        for step in steps:
            walk = self.fork(walk).follow(step)
        return walk

    def fork(self, walk: Walk) -> Fork:
        degrees = self.degrees(walk.nodes)
        # Nodes are numbered by rising degree, so the limit drops the least specific ones.
        kept = max(int(np.minimum(degrees, _MOST_PER_STEP).cumsum().searchsorted(_MOST_EDGES, "right")), 1)
        counts = np.where(degrees > _MOST_PER_STEP, 0, degrees)[:kept]
        owners, positions = (
            np.repeat(np.arange(len(counts)), counts),
            ranges(self._arrays.offsets[walk.nodes[:kept]], counts),
        )
        cut_steps: frozenset[int] = frozenset()
        for hub in np.flatnonzero(degrees[:kept] > _MOST_PER_STEP):
            some, cut = self._hub_edges(int(walk.nodes[hub]))
            positions, owners = np.append(positions, some), np.append(owners, np.full(len(some), hub))
            cut_steps |= cut
        owners, codes, neighbours = self._exits(owners, positions)
        onward = np.ones(len(neighbours), bool)
        for node in walk.topic.tolist() if walk.steps else ():
            onward &= neighbours != node
        return Fork(walk, owners[onward], codes[onward], neighbours[onward], cut_steps, kept < len(walk.nodes))

    def without(self, edges: Iterable[Edge]) -> "Walker":
        """It copies no array, so it is cheap enough to measure what each fact of an answer is worth."""
        hidden = set(self._hidden)
        for head, relation, tail in edges:
            hidden.update(self._entries(head, tail, 2 * relation), self._entries(tail, head, 2 * relation + 1))
        return replace(self, _hidden=sorted(hidden))

    def without_edges(self) -> "Walker":
        zeros = np.zeros_like(self._arrays.offsets)
        return replace(self, _arrays=self._arrays._replace(offsets=zeros, upward=zeros[1:]))

    def with_shuffled_relations(self) -> "Walker":
        """Each edge takes the relation of another, picked by a hash that is the same at both of its ends."""
        offsets, _, neighbours, codes, _ = self._arrays
        owners = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
        keys, used = np.zeros(len(owners), np.uint64), slice(len(owners))
        for part in (np.minimum(owners, neighbours[used]), np.maximum(owners, neighbours[used]), codes[used] // 2):
            keys = (keys + part.astype(np.uint64) + np.uint64(1)) * _MIXER
            keys ^= keys >> np.uint64(29)
        shuffled = codes[keys % np.uint64(len(keys))] // 2 * 2 + codes[used] % 2
        return replace(self, _arrays=self._arrays._replace(codes=shuffled))

    @cached_property
    def _for_kernels(self) -> Adjacency:
        """The arrays without the hidden edges."""
        if not self._hidden:
            return self._arrays
        offsets, upward = (it - np.searchsorted(self._hidden, it) for it in self._arrays[:2])
        return Adjacency._make([offsets, upward, *(np.delete(it, self._hidden) for it in self._arrays[2:])])

    def _entries(self, node: int, other: int, step: int | None = None) -> list[int]:
        """The positions of the edges from `node` to `other`."""
        end = self._offsets[node + 1]
        first = bisect_left(self._neighbours, other, self._offsets[node], end)
        if first == end or self._neighbours[first] != other:
            return []
        found = range(first, bisect_left(self._neighbours, other + 1, first, end))
        return [it for it in found if it not in self._hidden and (step is None or self._arrays.codes[it] == step)]

    def _exits(self, owners: NDArray[Any], entries: NDArray[Any]) -> Exits:
        if self._hidden:
            shown = ~np.isin(entries, self._hidden)
            owners, entries = owners[shown], entries[shown]
        return Exits(owners, self._arrays.codes[entries], self._arrays.neighbours[entries])

    def _of_step(self, step: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Both ends of every edge of a step, sorted by the first. Finding them takes a pass over the graph."""
        if step % 2:
            heads, tails = self.of_step(step - 1)
            order = np.argsort(tails, kind="stable")
            return tails[order], heads[order]
        entries = np.flatnonzero(self._arrays.codes[: self._offsets[-1]] == step)
        heads, _, tails = self._exits(self._arrays.offsets.searchsorted(entries, "right") - 1, entries)
        return heads.astype(tails.dtype), tails

    def _some_of_each_step(self, hub: int) -> tuple[NDArray[Any], frozenset[int]]:
        """The positions of a hub's edges, so that a rare relation is not lost among a common one, and the cut steps."""
        start, end = self._arrays.offsets[hub : hub + 2]
        codes = self._arrays.codes[start:end]
        order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
        ranks = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        return start + order[ranks < _MOST_PER_STEP], frozenset(np.flatnonzero(counts > _MOST_PER_STEP).tolist())


def ranges(starts: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
    """The ranges that have these starts and lengths, one after another."""
    return np.arange(counts.sum()) + np.repeat(starts - counts.cumsum() + counts, counts)


def matches(ordered: NDArray[Any], wanted: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each pair of a position in `wanted` and one in `ordered` that hold the same number."""
    wanted = wanted.astype(ordered.dtype, copy=False)  # Or numpy would convert all of `ordered`.
    starts = ordered.searchsorted(wanted)
    counts = ordered.searchsorted(wanted, "right") - starts
    return np.arange(len(wanted)).repeat(counts), ranges(starts, counts)
