"""Sets of nodes that are listed only if that is cheaper than testing the nodes that somebody asks about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.walking import Walker

Nodes = NDArray[Any]
Mask = NDArray[np.bool_]

_FEW = 1000


@dataclass(eq=False)
class NodeSet:
    """`cost` is roughly how many nodes or edges `listing` reads. `testing` takes any nodes, even repeated ones."""

    cost: float
    listing: Callable[[], Nodes]
    testing: Callable[[Nodes], Mask]

    @cached_property
    def nodes(self) -> Nodes:
        """Each once, in rising order."""
        return self.listing().astype(np.int32, copy=False)

    def has(self, nodes: Nodes) -> Mask:
        return among(nodes, self.nodes) if "nodes" in vars(self) else self.testing(nodes)


def listed(nodes: Nodes) -> NodeSet:
    return NodeSet(len(nodes), lambda: nodes, lambda asked: among(asked, nodes))


def passing(test: Callable[[Nodes], Mask], node_count: int) -> NodeSet:
    """It can be listed only by testing every node, so it is the last part of an intersection to be used."""
    return NodeSet(np.inf, lambda: np.flatnonzero(test(np.arange(node_count))), test)


def all_of(parts: Sequence[NodeSet]) -> NodeSet:
    first, *others = sorted(parts, key=lambda it: it.cost)

    def narrowed(nodes: Nodes, mask: Mask) -> Mask:
        for part in others:
            mask[mask] = part.has(nodes[mask])
        return mask

    def listing() -> Nodes:
        return first.nodes[narrowed(first.nodes, np.ones(len(first.nodes), bool))]

    return NodeSet(first.cost, listing, lambda nodes: narrowed(nodes, first.has(nodes))) if others else first


def any_of(parts: Sequence[NodeSet]) -> NodeSet:
    if len(parts) == 1:
        return parts[0]
    return NodeSet(
        sum(it.cost for it in parts),
        lambda: distinct(np.concatenate([it.nodes for it in parts])),
        lambda nodes: np.any([it.has(nodes) for it in parts], axis=0),
    )


def leading_to(walker: Walker, step: int, ends: NodeSet) -> NodeSet:
    """The nodes from which this step reaches one of `ends`."""
    edges = walker.relation_counts[step // 2]
    cost = min(edges, walker.degrees(ends.nodes).sum() if ends.cost <= _FEW else ends.cost)

    def listing() -> Nodes:
        if ends.cost <= max(edges, _FEW):
            return distinct(walker.across(ends.nodes, step ^ 1)[1])
        near, far = walker.of_step(step)
        return distinct(near[ends.has(far)])

    def testing(asked: Nodes) -> Mask:
        if cost <= len(asked) or cost <= walker.degrees(nodes := distinct(asked)).sum():
            return among(asked, found.nodes)
        positions, far = walker.across(nodes, step)
        return among(asked, nodes[positions[ends.has(far)]])

    found = NodeSet(cost, listing, testing)
    return found


def distinct(numbers: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, which hashes whole numbers and is several times slower."""
    ordered = np.sort(numbers)
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def among(nodes: Nodes, ordered: Nodes) -> Mask:
    if len(nodes) > max(_FEW, len(ordered) / 20):
        return np.isin(nodes, ordered, kind="table")
    nodes = nodes.astype(ordered.dtype, copy=False)
    return ordered.searchsorted(nodes, "right") > ordered.searchsorted(nodes)
