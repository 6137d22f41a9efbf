"""A graph as every reader returns it, before it is compiled."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Rows(NamedTuple):
    """Where each edge was read. `where` reads like `facts.csv, row`."""

    where: str
    numbers: NDArray[np.int64]
    separator: str | None = None  # Of delimited text.
    weights: tuple[str, ...] = ()  # The first few as written, which may show the file's decimal mark.


@dataclass
class Triples:
    """Edges as parallel arrays of positions in `names` and `relation_names`. They may repeat and come in any order.

    Nodes that share a name must be listed in an order that does not depend on the order of the source's rows.
    `kinds` and `value_types` hold only what no edge says, such as a row's table or a cell's type.
    """

    names: list[str]
    relation_names: list[str]
    heads: NDArray[np.int32]
    relations: NDArray[np.int32]
    tails: NDArray[np.int32]
    weights: NDArray[np.float32]
    aliases: list[tuple[int, str]] = field(default_factory=list)
    descriptions: dict[int, str] = field(default_factory=dict)
    sentences: dict[int, str] = field(default_factory=dict)  # By the edge's position.
    citations: list[str] = field(default_factory=lambda: [""])
    cited: NDArray[np.int32] | None = None  # Each edge's position in `citations`. None gives every edge the first.
    ids: list[str] | None = None  # Each node's id, where a table of nodes may use it.
    rows: Rows | None = None
    cited_rows: NDArray[np.int32] | None = None  # Each edge's row, or 0. Row 5 of `Track` is cited as `Track, row 5`.
    kinds: dict[str, NDArray[np.int32]] = field(default_factory=dict)  # The nodes of each kind.
    value_types: NDArray[np.uint8] | None = None  # Each node's `ValueType`.
    values: NDArray[np.float64] | None = None  # With those, each node's number, or NaN.
    schema: str = ""  # What was decided about the source's tables, as JSON.

    def named(self, edges: Any = slice(None)) -> Iterator[tuple[str, str, str]]:
        """The head, relation and tail of the edges that an index or a mask selects."""
        return ((self.names[head], self.relation_names[it], self.names[tail]) for head, it, tail in self._of(edges))

    def distinct(self, edges: Any) -> set[tuple[int, int, int]]:
        return set(self._of(edges))

    def place(self, edge: int) -> str:
        return f"{self.rows.where} {self.rows.numbers[edge]}" if self.rows else f"Fact {edge + 1}"

    def _of(self, edges: Any) -> Iterator[tuple[int, int, int]]:
        return zip(*(column[edges].data for column in (self.heads, self.relations, self.tails)), strict=True)
