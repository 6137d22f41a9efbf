"""From names to a stored graph's nodes and facts."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tellapart.graphs.adjacency import Edges
from tellapart.graphs.arrays import Strings
from tellapart.graphs.linking.name_index import NameIndex
from tellapart.graphs.reading.conceptnet import merged_into
from tellapart.modeling.names import surface_key


class StoredFact(NamedTuple):
    """`entry` is its position in the list of its head."""

    head: int
    relation: str
    tail: int
    entry: int


class Finder:
    """`merges` says whether subgraphs show ConceptNet's relations merged."""

    def __init__(self, folder: Path, names: Strings, facts: Edges, merges: bool) -> None:
        self._index, self._names, self._facts, self._merges = NameIndex(folder), names, facts, merges

    def named(self, name: str) -> list[int]:
        """The nodes with exactly this name, the best connected first."""
        return [node for node in self.called(name) if self._names[node] == name]

    def called(self, name: str) -> list[int]:
        """The nodes that have this name or alias, in any case."""
        return sorted(self._index.keyed(surface_key(name)), reverse=True)

    def facts_of(self, node: int) -> Iterator[StoredFact]:
        edges = self._facts.adjacency
        for other in np.unique(edges.neighbours[edges.offsets[node] : edges.offsets[node + 1]]).tolist():
            yield from self._from_to(node, other)
            yield from self._from_to(other, node) if other != node else ()

    def facts(self, head: str, relation: str, tail: str) -> list[StoredFact]:
        """The stored facts behind one that an answer shows."""
        pairs = [(first, second) for first in self.named(head) for second in self.named(tail)]
        found = [fact for first, second in pairs for fact in self.between(first, relation, second)]
        if found or not self._merges:
            return found
        ways = [(ends, ends != pair) for pair in pairs for ends in (pair, pair[::-1])]
        return [
            it for ends, back in ways for it in self._from_to(*ends) if merged_into(it.relation) == (relation, back)
        ]

    def between(self, head: int, relation: str, tail: int) -> list[StoredFact]:
        return [fact for fact in self._from_to(head, tail) if fact.relation == relation]

    def _from_to(self, head: int, tail: int) -> Iterator[StoredFact]:
        edges = self._facts.adjacency
        start = int(edges.offsets[head])
        first, last = edges.neighbours[start : edges.offsets[head + 1]].searchsorted(
            np.array([tail, tail + 1], np.int32)
        )
        for entry in range(start + first, start + last):
            relation, is_inverse = divmod(int(edges.codes[entry]), 2)
            if not is_inverse:
                yield StoredFact(head, self._facts.relations[relation], tail, entry)
