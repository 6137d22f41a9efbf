"""The numbers, dates and times among a graph's nodes: those that its source typed, and those that its tails spell."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import EdgesByRelation, NumberedGraph, distinct
from tellapart.graphs.literals import MARKS, Numbers, ValueType, read_values, sample_of, says_something
from tellapart.graphs.spellings import Marks, likely_marks, read_in_file
from tellapart.graphs.triples import Triples
from tellapart.storage.arrays import Strings, load_array, save_array


def write_values(folder: Path, triples: Triples, graph: NumberedGraph) -> None:
    """Only what the source typed. The rest follows from the names, in folders of any release."""
    if triples.value_types is not None and triples.values is not None and triples.value_types.any():
        order = np.argsort(graph.number_of)
        save_array(folder, "values.types", triples.value_types[order].astype(np.uint8))
        save_array(folder, "values.numbers", triples.values[order].astype(np.float64))


class Values:
    """`numbers` and `types` go by node. Ask for a relation's `type` first: the film "2012" is also a year.

    >>> graph.values.type(graph.walker.relations.index("born on"))
    <ValueType.DATE: 3>
    >>> graph.values.numbers[graph.walk(graph.nodes("Ann"), ["born on"]).nodes]
    """

    def __init__(
        self, folder: Path, names: Strings, edges: EdgesByRelation, labels: Mapping[str, NDArray[np.int32]]
    ) -> None:
        self._names, self._edges, self._labels = names, edges, labels
        self.extent, self._marks = cache(self._extent), cache(self._likely_marks)
        self.stated_types: NDArray[np.uint8] | None = None
        self.stated_numbers: Numbers | None = None
        if (folder / "values.types.npy").is_file():
            self.stated_types, self.stated_numbers = (load_array(folder, f"values.{it}") for it in ("types", "numbers"))

    @property
    def types(self) -> NDArray[np.uint8]:
        """Each node's `ValueType`. Only a table's cell is `TEXT`."""
        return self._found[0]

    @property
    def numbers(self) -> Numbers:
        """Each node's number, or NaN."""
        return self._found[1]

    def type(self, relation: int) -> ValueType:
        """What most of its facts lead to. A tail with no number, no label and no fact of its own is `TEXT`."""
        return self._found[2][relation]

    def _extent(self, relation: int) -> tuple[float, float]:
        """The least and the greatest number among the relation's tails, or NaN twice."""
        tails = self._edges[relation][1]
        numbers = self.numbers[tails[self.types[tails] == self.type(relation)]]
        return (float(numbers.min()), float(numbers.max())) if len(numbers) else (np.nan, np.nan)

    @cached_property
    def _found(self) -> tuple[NDArray[np.uint8], Numbers, list[ValueType]]:
        count, relations = self._edges.nodes, range(len(self._edges.relations))
        stated = np.zeros(count, np.uint8) if self.stated_types is None else self.stated_types
        types = stated.copy()
        numbers = np.full(count, np.nan) if self.stated_numbers is None else self.stated_numbers.copy()
        is_labelled = np.zeros(count, bool)
        for nodes in self._labels.values():
            is_labelled[nodes] = True
        is_thing = is_labelled.copy()
        for relation in relations:
            is_thing[self._edges[relation][0]] = True
        of_relation = []
        for relation in relations:
            tails = self._edges[relation][1]
            plain = tails[~is_labelled[tails]]
            if stated[plain].all():
                found = self._commonest(plain, stated)
            else:
                found = self._read(distinct(plain), stated, types, numbers)
            things = is_thing[tails].sum() if found == ValueType.TEXT else len(tails) - len(plain)
            of_relation.append(found if 2 * things < len(tails) else ValueType.THING)
        return types, numbers, of_relation

    def _likely_marks(self) -> Marks:
        relations = range(len(self._edges.relations))
        return likely_marks((self._names.take(sample_of(self._edges[it][1])) for it in relations), None)

    def _commonest(self, tails: NDArray[np.int32], stated: NDArray[np.uint8]) -> ValueType:
        """Cells such as `null` do not count."""
        counts = np.bincount(stated[tails], minlength=len(ValueType))
        if counts[ValueType.NUMBER :].any():
            counts[ValueType.TEXT] = says_something(self._names.take(tails[stated[tails] == ValueType.TEXT])).sum()
        return ValueType(ValueType.TEXT + int(counts[ValueType.TEXT :].argmax()))

    def _read(
        self, tails: NDArray[np.int32], stated: NDArray[np.uint8], types: NDArray[np.uint8], numbers: Numbers
    ) -> ValueType:
        """Fills in `types` and `numbers`. A node has one number, so a relation that would change one gets none."""
        texts, is_stated = self._names.take(tails), stated[tails] != ValueType.THING
        column, settled = read_in_file(texts, self._marks)
        if self.stated_numbers is not None and is_stated.any() and (settled >= 0 or column.unclear is not None):
            # New tails are read as the file of the others was.
            known, readings = self.stated_numbers[tails[is_stated]], (read_values(texts, it) for it in MARKS)
            fitting = [it for it in readings if np.array_equal(it.numbers[is_stated], known, equal_nan=True)]
            if not fitting:
                return ValueType.TEXT
            column = fitting[0] if len(fitting) == 1 else column
        is_new = ~np.isnan(column.numbers) & (stated[tails] <= ValueType.TEXT)
        nodes, found = tails[is_new], column.numbers[is_new]
        if (abs(numbers[nodes] - found) > 0).any():
            return ValueType.TEXT
        types[nodes], numbers[nodes] = column.type, found
        return column.type
