"""Kinds for the nodes that have no stated one, from the steps that lead away from them.

`ends` has the distinct nodes that can take each step.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import distinct

Nodes = NDArray[np.int32]

_LEAST_OVERLAP = 0.3  # Of a step's nodes with a kind that it joins, and of a kind's members with its typical steps.
_LEAST_KNOWN = 0.75  # Of a node's steps, the share that a stated kind's members must also have.
_FEWEST_EXAMPLES, _LEAST_STATED = 3, 0.25  # One manager among the staff does not make all of them managers.
_MOST_KINDS = 256  # More are a taxonomy, whose classes do not differ in their relations.


def likely_members(ends: Mapping[int, Nodes], stated: Nodes, is_open: NDArray[np.bool_]) -> Nodes:
    """For each open node, the one stated kind that its steps fit, or -1. `stated` has a kind or -1 for every node."""
    from scipy.sparse import csc_array

    found, kinds = np.full(len(stated), -1, np.int32), distinct(stated[stated >= 0])
    if not (ends and is_open.any() and 0 < len(kinds) <= _MOST_KINDS):
        return found
    starts = np.cumsum([0, *map(len, ends.values())])
    takes = csc_array((np.ones(starts[-1]), np.concatenate([*ends.values()]), starts), (len(stated), len(ends))).tocsr()
    shares = {kind: takes[stated == kind].mean(axis=0) for kind in kinds.tolist()}
    takes, best = takes[is_open], np.zeros(is_open.sum())
    chosen = np.full(len(best), -1, np.int32)
    for kind, share in shares.items():
        known = takes @ (share > 0)
        chosen[known == best] = -1
        chosen[known > best] = np.where(takes @ (share >= _LEAST_OVERLAP), kind, -1)[known > best]
        best = np.maximum(best, known)
    chosen[best < _LEAST_KNOWN * takes.sum(axis=1)] = -1
    for kind in distinct(chosen[chosen >= 0]).tolist():
        own, examples = chosen == kind, (stated == kind).sum()
        # If they lack what nearly all the stated members have, they are something else.
        differ = ((shares[kind] >= 0.9) & (takes[own].mean(axis=0) < _LEAST_STATED)).any()
        if differ or examples < max(_FEWEST_EXAMPLES, _LEAST_STATED * (examples + own.sum())):
            chosen[own] = -1
    found[is_open] = chosen
    return found


def grouped_by_steps(ends: Mapping[int, Nodes], is_open: NDArray[np.bool_]) -> list[tuple[list[int], Nodes]]:
    """Each new kind's steps and members. The commonest step goes first, so that a rare one cannot tie two kinds."""
    ends = {step: own for step, nodes in ends.items() if len(own := nodes[is_open[nodes]])}
    first_kind = np.full(len(is_open), -1, np.int32)
    kinds: list[list[int]] = []
    for step in sorted(ends, key=lambda step: -len(ends[step])):
        known = first_kind[ends[step]]
        shared = np.bincount(known[known >= 0], minlength=1)
        kind = int(shared.argmax()) if shared.max() >= _LEAST_OVERLAP * len(known) else len(kinds)
        kinds += [[]] if kind == len(kinds) else []
        kinds[kind].append(step)
        first_kind[ends[step][known < 0]] = kind
    return [(steps, distinct(np.concatenate([ends[step] for step in steps]))) for steps in kinds]
