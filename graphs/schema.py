"""A summary of a graph: which relations join which kinds, and which hold both ways."""

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import EdgesByRelation, distinct
from tellapart.graphs.inferred_kinds import Nodes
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
        self.both_ways, self.leads_to_one = cache(self._both_ways), cache(self._leads_to_one)

    @cached_property
    def edges(self) -> list[SchemaEdge]:
        """In the order of their relations."""
        found, count = [], len(self._kinds.names) + 1
        stated = sum(map(self._kinds.is_stated, range(count)))
        for relation in range(len(self._edges.relations)):
            heads, tails = self._edges[relation]
            head_kinds, tail_kinds = self._kinds.at(heads, 2 * relation), self._kinds.at(tails, 2 * relation + 1)
            types = self._types(relation, tails, (tail_kinds >= 0) & (tail_kinds < stated))
            tail_kinds[types > ValueType.TEXT] = -1
            shape = count, count, len(ValueType)
            keys = np.ravel_multi_index((head_kinds + 1, tail_kinds + 1, types), shape)
            keys, facts = np.unique(keys, return_counts=True)
            for head, tail, type_, number in np.column_stack([*np.unravel_index(keys, shape), facts]).tolist():
                found.append(SchemaEdge(head - 1, relation, tail - 1, ValueType(type_), number))
        return found

    def tails(self, relation: int) -> Nodes:
        return distinct(self._edges[relation][1])

    def _types(self, relation: int, tails: Nodes, have_stated_kind: NDArray[np.bool_]) -> NDArray[Any]:
        """One name of a relation may serve several columns, so a cell has its own type."""
        usual, stated = self._values.type(relation), self._values.stated_types
        types = np.where(have_stated_kind, ValueType.THING, min(usual, ValueType.TEXT))
        if usual > ValueType.TEXT:
            types[self._values.types[tails] == usual] = usual
        is_cell = np.zeros(len(tails), bool) if stated is None else stated[tails] != ValueType.THING
        return np.where(is_cell, self._values.types[tails], types)

    def _both_ways(self, relation: int) -> bool:
        """Whether the graph also has each of the relation's facts turned round."""
        heads, tails = (it.astype(np.int64) for it in self._edges[relation])
        return bool(heads.sum() == tails.sum()) and np.array_equal(heads << 32 | tails, np.sort(tails << 32 | heads))

    def _leads_to_one(self, step: int) -> bool:
        """Whether no node has two edges of this step."""
        starts = self._edges[step // 2][step % 2]
        return len(distinct(starts)) == len(starts)
