"""The nodes of cells that are values, and what the log says of cells that may be misread."""

import logging
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellapart.graphs import literals
from tellapart.graphs.literals import Mark, ValueType, first_of_each_unit, read_values, says_something, shown_mark
from tellapart.graphs.tables.keys import Planned
from tellapart.graphs.tables.records import Column
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

_NUMBER_OR_DATE = re.compile(r"[-+$€£]?\d[\d.,]*%?|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}", re.ASCII)
_SAYS_WHEN = re.compile(r"\b(date|dob|born|birthday|since|on|at)\b|^\w+[^e]ed$")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}\b")
_SPREADSHEET_DAYS = 10_000, 60_000  # From 1927 to 2064.
_SAMPLED = 200
_Marks = tuple[Mark | None, Mark | None]  # The decimal mark to take for `9.800`, and for `9,800`.


class Cells(NamedTuple):
    """The cells of one column that are values."""

    table: Planned
    name: str
    relation: str
    column: Column

    def at(self, text: int) -> str:
        """The place and the words of one of the column's texts."""
        row = np.argmax(self.column.codes == text)
        return f"{self.table.records.at(self.name, row)}: {excerpt(self.column.texts[text])}"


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
    marks = cache(_likely_marks)
    for it, own, nodes in zip(cells, texts, of_texts, strict=True):
        read = _read(it, own, marks)
        _report(it, own, read)
        names[nodes], has_number = it.column.texts, ~np.isnan(read.numbers)
        matters = has_number | (read.unclear is not None)
        differs = matters & is_taken[nodes] & ~np.isclose(numbers[nodes], read.numbers, 0, 0, equal_nan=True)
        taken = has_number & ~differs
        types[nodes[taken]], numbers[nodes[taken]], is_taken[nodes[matters]] = read.type, read.numbers[taken], True
        for at in np.flatnonzero(differs).tolist():
            reading = (read.type, read.numbers[at]) if has_number[at] else (ValueType.TEXT, None)
            nodes[at] = others.setdefault((it.column.texts[at], *reading), len(names) + len(others))
    more_names, more_types, more_numbers = zip(*others, strict=True) if others else ((), (), ())
    types, numbers = np.append(types, np.array(more_types, np.uint8)), np.append(numbers, np.array(more_numbers, float))
    return ValueNodes([*names, *more_names], types, numbers, of_texts)


def _read(cells: Cells, texts: pa.Array, marks: Callable[[Planned], _Marks]) -> literals.Column:
    records, spelling = cells.table.records, cells.table.plan.columns[cells.name].spelling
    read = read_values(texts, spelling or ("decimal point" if cells.name in records.with_floats else None), None)
    if read.unclear is None or not (mark := marks(cells.table)["," in cells.column.texts[read.unclear]]):
        return read
    settled = read_values(texts, spelling, mark)
    if mark == "decimal comma" and settled.type == ValueType.NUMBER:
        number = settled.numbers[read.unclear]
        logger.info(f"{cells.at(read.unclear)} is read as {number:.15g}, since the file seems to use decimal commas.")
    return settled


def _likely_marks(table: Planned) -> _Marks:
    """What the rest of a table shows. Any one sign of a decimal comma may mislead: `1,2` may be a list."""
    records = table.records
    samples = [it.texts[:: max(1, len(it.texts) // _SAMPLED)] for it in records.columns.values()]
    arrays = [pa.array(it, pa.large_string()) for it in samples]
    shown = {shown_mark(it) for it in arrays if read_values(it).type == ValueType.NUMBER}
    has_free_commas = records.separator not in (",", None)
    signs = (records.separator == ";") + ("decimal comma" in shown) * (1 + has_free_commas)
    signs += bool(records.separator) and any(_DOTTED_DATE.match(it[0]) for it in samples if it)
    if "decimal point" in shown:
        return ("decimal point", "decimal point") if signs < 2 and "decimal comma" not in shown else (None, None)
    if signs:
        return ("decimal comma", "decimal comma") if signs > 1 else (None, None)
    return "decimal point", None if has_free_commas else "decimal point"


def _report(cells: Cells, own: pa.Array, read: literals.Column) -> None:
    texts, at = cells.column.texts, cells.at
    if read.unclear is not None:
        cells.table.plan.columns[cells.name].spelling = None
        unknown, outcome, choices = (
            ("decimal mark", "numbers", '"decimal point" or "decimal comma"')
            if read_values([texts[read.unclear]]).type == ValueType.NUMBER
            else ("day", "dates", '"day first" or "month first"')
        )
        logger.warning(
            f"{at(read.unclear)} reads in two ways. The column does not show which is the {unknown}, so its {outcome} "
            f'stay text. Set its "spelling" to {choices} in --schema.'
        )
    elif read.type == ValueType.TEXT and (units := first_of_each_unit(own)):
        problem = f"another unit than {excerpt(texts[units[0]])}" if units[1:] else "a unit that is not read"
        logger.warning(
            f"{at(units[:2][-1])} has {problem}, so the column stays text, and is not compared. Write plain numbers "
            "in one unit, or give each unit a column."
        )
    elif read.type == ValueType.TEXT:
        sample = np.arange(0, len(texts), max(1, len(texts) // _SAMPLED))
        sample = sample[says_something(own.take(sample))]
        if 0 < 2 * len(odd := [it for it in sample.tolist() if not _NUMBER_OR_DATE.fullmatch(texts[it])]) < len(sample):
            logger.info(f"{at(odd[0])} is no number or date, so the whole column is read as text.")
    elif len(unread := (lacking := np.flatnonzero(np.isnan(read.numbers)))[says_something(own.take(lacking))]):
        more = f" So do {len(unread) - 1:,} other texts." * (len(unread) > 1)
        logger.warning(f"{at(unread[0])} is no {read.type.name.lower()}, so it stays text, and is not compared.{more}")
    elif _SAYS_WHEN.search(cells.relation):
        dated = np.flatnonzero(~np.isnan(read.numbers))
        if np.all(np.digitize(read.numbers[dated], _SPREADSHEET_DAYS) == 1):
            logger.warning(
                f"{at(dated[0])} is read as a number. If it is a spreadsheet's date, format the column as dates."
            )
