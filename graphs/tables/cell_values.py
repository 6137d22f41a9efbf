"""The nodes of cells that are values, and what the log says of cells that may be misread."""

import logging
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellapart.graphs import literals
from tellapart.graphs.literals import ValueType, read_values
from tellapart.graphs.tables.keys import Planned
from tellapart.graphs.tables.records import Column
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

_NUMBER_OR_DATE = re.compile(r"[-+$€£]?\d[\d.,]*%?|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}")
_SPREADSHEET_DAYS = 10_000, 60_000  # From 1927 to 2064.
_SAMPLED = 200


class Cells(NamedTuple):
    """The cells of one column that are values."""

    table: Planned
    name: str
    relation: str
    column: Column


class ValueNodes(NamedTuple):
    names: list[str]
    types: NDArray[np.uint8]
    numbers: NDArray[np.float64]
    of_texts: list[NDArray[np.int32]]  # For each `Cells`.


def value_nodes(cells: list[Cells]) -> ValueNodes:
    """Equal texts are one node, unless their columns read them in different ways, as they may `1/2/2020`."""
    texts = [pa.array(it.column.texts, pa.large_string()) for it in cells]
    coded = pa.concat_arrays([pa.array([], pa.large_string()), *texts]).dictionary_encode()
    of_texts = np.split(coded.indices.to_numpy().copy(), np.cumsum([*map(len, texts)], dtype=int))[:-1]
    names = np.empty(len(coded.dictionary), object)  # They share the columns' strings, which saves a copy.
    types, numbers = np.full(len(names), ValueType.TEXT, np.uint8), np.full(len(names), np.nan)
    is_taken, others = np.zeros(len(names), bool), dict[tuple[Any, ...], int]()
    for it, own, nodes in zip(cells, texts, of_texts, strict=True):
        read = read_values(own, it.table.plan.columns[it.name].spelling)
        _report(it, read)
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
    return ValueNodes([*names, *more_names], types, numbers, of_texts)


def _report(cells: Cells, read: literals.Column) -> None:
    texts, unread = cells.column.texts, np.flatnonzero(np.isnan(read.numbers))

    def at(text: int) -> str:
        return f"{cells.table.records.at(cells.name, np.argmax(cells.column.codes == text))}: {excerpt(texts[text])}"

    if read.unclear is not None:
        cells.table.plan.columns[cells.name].spelling = None
        unknown, outcome, choices = (
            ("decimal mark", f"it is read as {read.numbers[read.unclear]:.15g}", '"decimal point" or "decimal comma"')
            if read.type == ValueType.NUMBER
            else ("day", "its dates stay text", '"day first" or "month first"')
        )
        logger.warning(
            f"{at(read.unclear)} reads in two ways. The column does not show which is the {unknown}, so {outcome}. "
            f'Set its "spelling" to {choices} in --schema.'
        )
    elif read.type == ValueType.TEXT:
        sample = range(0, len(texts), max(1, len(texts) // _SAMPLED))
        if 0 < 2 * len(odd := [it for it in sample if not _NUMBER_OR_DATE.fullmatch(texts[it])]) < len(sample):
            logger.info(f"{at(odd[0])} is no number or date, so the whole column is read as text.")
    elif len(unread):
        more = f" So do {len(unread) - 1:,} other texts." * (len(unread) > 1)
        logger.warning(f"{at(unread[0])} is no {read.type.name.lower()}, so it stays text, and is not compared.{more}")
    elif "date" in cells.relation.split() and np.all(np.digitize(read.numbers, _SPREADSHEET_DAYS) == 1):
        logger.warning(f"{at(0)} is read as a number. If it is a spreadsheet's date, format the column as dates.")
