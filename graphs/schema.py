"""A summary of a graph: which relations join which kinds, and which hold both ways."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tellapart.graphs.adjacency import EdgesByRelation
from tellapart.graphs.kinds import Kinds
from tellapart.graphs.literals import ValueType
from tellapart.graphs.values import Values


class SchemaEdge(NamedTuple):
    """`head` and `tail` are kinds, one for each node. A tail that is a number, a date or a time has the kind -1."""

    head: int
    relation: int
    tail: int
    type: ValueType
    facts: int


class GraphSchema:
    def __init__(self, edges: EdgesByRelation, kinds: Kinds, values: Values) -> None:
        self._edges, self._kinds, self._values = edges, kinds, values

    @cached_property
    def edges(self) -> list[SchemaEdge]:
        """In the order of their relations."""
        found, count = [], len(self._kinds.names) + 1
        for relation in range(len(self._edges.relations)):
            (heads, tails), type_ = self._edges[relation], self._values.type(relation)
            tail_kinds = -1 if type_ > ValueType.TEXT else self._kinds.at(tails, 2 * relation + 1)
            head_kinds = self._kinds.at(heads, 2 * relation).astype(np.int64)
            keys, facts = np.unique(head_kinds * count + tail_kinds + 1, return_counts=True)
            for key, number in zip(keys.tolist(), facts.tolist(), strict=True):
                found.append(SchemaEdge(key // count, relation, key % count - 1, type_, number))
        return found

    def both_ways(self, relation: int) -> bool:
        """Whether the graph also has each of the relation's facts turned round."""
        return self._both_ways[relation]

    @cached_property
    def _both_ways(self) -> list[bool]:
        def holds(relation: int) -> bool:
            heads, tails = (it.astype(np.int64) for it in self._edges[relation])
            return heads.sum() == tails.sum() and np.array_equal(heads << 32 | tails, np.sort(tails << 32 | heads))

        return [bool(holds(relation)) for relation in range(len(self._edges.relations))]
