"""Tables as `Triples`: a node for each row and for each different text, and an edge for each cell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.literals import ValueType
from tellapart.graphs.tables.cell_values import Cells, value_nodes
from tellapart.graphs.tables.deciding import decide
from tellapart.graphs.tables.keys import Planned
from tellapart.graphs.tables.naming import row_names
from tellapart.graphs.tables.records import EMPTY, Column, Records
from tellapart.graphs.tables.schema import schema_text
from tellapart.graphs.tables.words import in_words
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.limits import check_graph_size

Nodes = NDArray[np.int32]


def triples_of(name: str, found: Sequence[Records], schema: Path | None) -> Triples:
    every = decide(found, schema)
    tables = [it for it in every if not it.plan.skip]
    rows = {table: _rows_that_are_nodes(table) for table in tables}
    starts = list(accumulate(map(len, rows.values()), initial=0))
    nodes, kinds = {}, defaultdict[str, list[Nodes]](list)
    for table, start in zip(tables, starts, strict=False):
        nodes[table] = np.full(len(table.records), EMPTY, np.int32)
        nodes[table][rows[table]] = own = np.arange(start, start + len(rows[table]), dtype=np.int32)
        kinds[table.plan.kind] += [own] * bool(len(own))
    names, aliases = row_names(rows)
    cells = [it for table in tables for it in _value_cells(table)]
    values = value_nodes(cells)
    edges = [it for table in tables for it in _links(table, nodes)]
    for it, of_text in zip(cells, values.of_texts, strict=True):
        edges.append((it.table, it.relation, nodes[it.table], it.column.by_row(of_text + len(names))))
    relations = list(dict.fromkeys(relation for _, relation, _, _ in edges))
    check_graph_size(name, len(names) + len(values.names), len(relations))
    parts = []
    for table, relation, heads, tails in edges:
        kept = (heads != EMPTY) & (tails != EMPTY)
        same = (np.full(kept.sum(), it, np.int32) for it in (relations.index(relation), tables.index(table)))
        parts.append((heads[kept], tails[kept], table.records.numbers[kept], *same))
    if not any(len(part[0]) for part in parts):
        raise InputError(f"{name} holds no table with rows. Give a database, or tables as CSV, xlsx, JSON or parquet.")
    heads, tails, numbers, used, cited = map(np.concatenate, zip(*parts, strict=True))
    return Triples(
        names + values.names,
        relations,
        heads,
        used,
        tails,
        np.ones(len(heads), np.float32),
        aliases=aliases,
        citations=[" ".join(it.records.citation.split()).encode(errors="replace").decode() for it in tables],
        cited=cited,
        cited_rows=numbers,
        kinds={kind: np.concatenate(members) for kind, members in kinds.items() if members},
        value_types=np.concatenate([np.full(len(names), ValueType.THING, np.uint8), values.types]),
        values=np.concatenate([np.full(len(names), np.nan), values.numbers]),
        schema=schema_text({it.records.name: it.plan for it in every}, is_corrected=schema is not None),
    )


def _rows_that_are_nodes(table: Planned) -> NDArray[np.intp]:
    """In a table of edges, they are the rows that lack an end."""
    if not table.plan.edges:
        return np.arange(len(table.records))
    return np.flatnonzero(np.minimum(*(it.rows for it in table.links.values())) < 0)


def _links(table: Planned, nodes: dict[Planned, Nodes]) -> Iterator[tuple[Planned, str, Nodes, Nodes]]:
    """Each relation, with a head and a tail for every row. Either may be `EMPTY`."""
    ends = {
        name: np.append(nodes[link.target.table], np.int32(EMPTY))[np.maximum(link.rows, EMPTY)]
        for name, link in table.links.items()
    }
    for name, tails in ends.items():
        yield table, table.plan.columns[name].relation, nodes[table], tails
    if table.plan.edges:
        head, tail = table.plan.edges
        yield table, table.plan.columns[tail].relation, ends[head], ends[tail]


def _value_cells(table: Planned) -> Iterator[Cells]:
    for name, column in table.records.columns.items():
        relation, words = table.plan.columns[name].relation, in_words(name)
        if not (link := table.links.get(name)):
            yield Cells(table, name, relation, column)
            continue
        # A key that finds no row, and a row's own key, are values. They must not pass for the rows that others find.
        words += " id" * (words == relation and not column.has_words)
        if name == table.plan.key:
            yield Cells(table, name, words, column)
        elif (link.rows < EMPTY).any():
            lost = Column.of(text if row < EMPTY else "" for text, row in zip(column, link.rows.data, strict=True))
            yield Cells(table, name, words, lost)
