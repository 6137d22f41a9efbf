"""Tables as `Triples`: a node for each row and for each different text, and an edge for each cell."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellapart.graphs.literals import ValueType, read_values
from tellapart.graphs.tables.deciding import decide
from tellapart.graphs.tables.keys import Planned
from tellapart.graphs.tables.records import EMPTY, Column, Records
from tellapart.graphs.tables.schema import schema_text
from tellapart.graphs.tables.words import in_words
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.limits import check_graph_size
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

Nodes = NDArray[np.int32]


class _Cells(NamedTuple):
    """The cells of one column that are values."""

    table: Planned
    name: str
    relation: str
    column: Column


class _Values(NamedTuple):
    names: list[str]
    types: NDArray[np.uint8]
    numbers: NDArray[np.float64]
    of_texts: list[Nodes]  # For each `_Cells`.


def triples_of(name: str, found: Sequence[Records], schema: Path | None) -> Triples:
    every = decide(found, schema)
    tables = [it for it in every if not it.plan.skip]
    rows = {table: _rows_that_are_nodes(table) for table in tables}
    starts = list(accumulate(map(len, rows.values()), initial=0))
    nodes, kinds = {}, defaultdict(list)
    for table, start in zip(tables, starts, strict=False):
        nodes[table] = np.full(len(table.records), EMPTY, np.int32)
        nodes[table][rows[table]] = own = np.arange(start, start + len(rows[table]), dtype=np.int32)
        kinds[table.plan.kind] += [own] * bool(len(own))
    names, aliases = _row_names(rows)
    cells = [it for table in tables for it in _value_cells(table)]
    values = _values(cells)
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


def _value_cells(table: Planned) -> Iterator[_Cells]:
    for name, column in table.records.columns.items():
        relation, words = table.plan.columns[name].relation, in_words(name)
        if not (link := table.links.get(name)):
            yield _Cells(table, name, relation, column)
            continue
        # A key that finds no row, and a row's own key, are values. They must not pass for the rows that others find.
        words += " id" * (words == relation and not column.has_words)
        if name == table.plan.key:
            yield _Cells(table, name, words, column)
        elif (link.rows < EMPTY).any():
            lost = Column.of(text if row < EMPTY else "" for text, row in zip(column, link.rows.data, strict=True))
            yield _Cells(table, name, words, lost)


def _values(cells: list[_Cells]) -> _Values:
    """Equal texts are one node, unless their columns read them in different ways, as they may `1/2/2020`."""
    texts = [pa.array(it.column.texts, pa.large_string()) for it in cells]
    coded = pa.concat_arrays([pa.array([], pa.large_string()), *texts]).dictionary_encode()
    of_texts = np.split(coded.indices.to_numpy().copy(), np.cumsum([*map(len, texts)], dtype=int))[:-1]
    names = np.empty(len(coded.dictionary), object)  # They share the columns' strings, which saves a copy.
    types, numbers = np.full(len(names), ValueType.TEXT, np.uint8), np.full(len(names), np.nan)
    is_taken, others = np.zeros(len(names), bool), dict[tuple[str, int, float | None], int]()
    for it, own, nodes in zip(cells, texts, of_texts, strict=True):
        read = read_values(own, it.table.plan.columns[it.name].spelling)
        if read.unclear is not None:
            _say_unclear(it, read.unclear, read.type, read.numbers[read.unclear])
        names[nodes], has_number = it.column.texts, ~np.isnan(read.numbers)
        matters = has_number | (read.unclear is not None and read.type == ValueType.TEXT)
        differs = matters & is_taken[nodes] & ~np.isclose(numbers[nodes], read.numbers, 0, 0, equal_nan=True)
        taken = has_number & ~differs
        types[nodes[taken]], numbers[nodes[taken]], is_taken[nodes[matters]] = read.type, read.numbers[taken], True
        for at in np.flatnonzero(differs).tolist():
            reading = (read.type, read.numbers[at]) if has_number[at] else (ValueType.TEXT, None)
            nodes[at] = others.setdefault((it.column.texts[at], *reading), len(names) + len(others))
    more_names, more_types, more_numbers = zip(*others, strict=True) if others else ((), (), ())
    types, numbers = np.append(types, np.array(more_types, np.uint8)), np.append(numbers, np.array(more_numbers, float))
    return _Values([*names, *more_names], types, numbers, of_texts)


def _say_unclear(cells: _Cells, text: int, type_: ValueType, number: float) -> None:
    cells.table.plan.columns[cells.name].spelling = None
    place = cells.table.records.at(cells.name, np.argmax(cells.column.codes == text))
    problem, choices = (
        (f"which is the decimal mark in {{}}, so it is read as {number:.15g}", '"decimal point" or "decimal comma"')
        if type_ == ValueType.NUMBER
        else ("which is the day in {}, so its dates stay text", '"day first" or "month first"')
    )
    problem = problem.format(excerpt(cells.column.texts[text]))
    logger.warning(f'{place}: the column does not show {problem}. Set its "spelling" to {choices} in --schema.')


def _row_names(rows: dict[Planned, NDArray[np.intp]]) -> tuple[list[str], list[tuple[int, str]]]:
    """A name for each row that no other row has, and as aliases the plain names of those that shared one."""
    plain = {table: _cells(table, table.plan.name, own) for table, own in rows.items()}
    everywhere = Counter(name for own in plain.values() for name in own)
    names, aliases = list[str](), []
    for table, own in plain.items():
        kind, here = table.plan.kind, Counter(name for name in own if everywhere[name] > 1)
        for row, name, key in zip(rows[table].data, own, _cells(table, table.plan.key, rows[table]), strict=True):
            if not name:
                name = f"{kind} {key or f'#{row + 1}'}"
            elif everywhere[name] > 1:
                aliases.append((len(names), name))
                name = f"{name} ({kind} {key or f'#{row + 1}'})" if here[name] > 1 else f"{name} ({kind})"
            names.append(name)
    del everywhere
    # Keys may repeat, and two tables may be of one kind.
    while len(set(names)) < len(names):
        counts, seen = Counter(names), Counter[str]()
        for at, name in enumerate(names):
            seen[name] += 1
            if counts[name] > 1:
                names[at] = f"{name} (#{seen[name]})"
    return names, aliases


def _cells(table: Planned, name: str | None, rows: NDArray[np.intp]) -> list[str]:
    """What these rows have in a column or, with spaces between, in several."""
    if not name:
        return [""] * len(rows)
    columns = [table.records.columns[part] for part in table.records.parts(name)]
    cells = [Column(it.texts, it.codes[rows]) for it in columns]
    return list(cells[0]) if len(cells) == 1 else [" ".join(filter(None, it)) for it in zip(*cells, strict=True)]
