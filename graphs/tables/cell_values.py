"""The nodes of cells that are values, and what the log says of cells that may be misread."""

import logging
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellapart.graphs import literals
from tellapart.graphs.literals import ValueType, first_of_each_unit, matches, read_values, sample_of, says_something
from tellapart.graphs.spellings import Marks, likely_marks, read_in_file, report_doubts
from tellapart.graphs.tables.keys import Planned
from tellapart.graphs.tables.records import Column
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

_NUMBER_OR_DATE = r"^([-+(]?\p{Sc}?[-(]?\d[\d.,]*%?\)?|\d{4}-\d\d-\d\d([ T].*)?|\d\d?[/.]\d\d?[/.]\d{4})$"
_LIKE_A_DATE = r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b|\d\d?\.? (de )?\pL{3,10}\.? (de )?\d{4}\b|\pL{3}-\d\d$)"
_SAYS_WHEN = re.compile(r"\b(date|dob|born|birthday|since|on|at|timestamp)\b|^\w+[^e]ed$")
# A spreadsheet's days, Julian days, digits run together as in 20200325, and seconds or milliseconds since 1970.
_DATES_AS_NUMBERS = (10_000, 60_000), (2.4e6, 2.5e6), (1900e4, 2100e4), (1e8, 4e9), (1e11, 4e12)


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
        read = _read(it, own, partial(marks, it.table))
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


def _read(cells: Cells, texts: pa.Array, marks: Callable[[], Marks]) -> literals.Column:
    plan, is_stored = cells.table.plan.columns[cells.name], cells.name in cells.table.records.with_floats
    read, settled = read_in_file(texts, marks, plan.spelling or ("decimal point" if is_stored else None))
    report_doubts(texts, read, settled, cells.at, has_schema=True)
    if read.unclear is not None:
        plan.spelling = None  # So the written schema shows the field to set.
    elif read.type == ValueType.TEXT:
        _report_text(cells, texts)
    else:
        _report_values(cells, texts, read)
    return read


def _likely_marks(table: Planned) -> Marks:
    columns = (pa.array(sample_of(it.texts), pa.large_string()) for it in table.records.columns.values())
    return likely_marks(columns, table.records.separator)


def _report_text(cells: Cells, texts: pa.Array) -> None:
    """Why a column that may be meant as numbers or dates has none."""
    at, sample = cells.at, sample_of(np.arange(len(texts)))
    sample = sample[says_something(texts.take(sample))]
    odd = sample[~matches(texts.take(sample), _NUMBER_OR_DATE)]
    if units := first_of_each_unit(texts):
        problem = (
            f"another unit than {excerpt(texts[units[0]])}"
            if units[1:]
            else "a unit that is not read, or that others lack"
        )
        logger.warning(
            f"{at(units[:2][-1])} has {problem}, so the column stays text, and is not compared. Write plain numbers "
            "in one unit, or give each unit a column."
        )
    elif 0 < 2 * len(odd) < len(sample):
        logger.info(f"{at(odd[0])} is no number or date, so the whole column is read as text.")
    elif len(sample) and matches(texts.take(sample), _LIKE_A_DATE).all():
        first = next(
            (it for it in sample if read_values(texts[it : it + 1], "day first").type < ValueType.DATE), sample[0]
        )
        logger.info(f"{at(first)} is not read as a date, so the column stays text. Write dates as in 2020-03-25.")
    elif len(sample) and not len(odd) and matches(texts.take(sample), "[.,]").any():
        logger.info(f"{at(sample[0])} and the numbers below it are not spelt in one way, so they stay text.")


def _report_values(cells: Cells, texts: pa.Array, read: literals.Column) -> None:
    lacking, known = np.flatnonzero(np.isnan(read.numbers)), np.flatnonzero(~np.isnan(read.numbers))
    if len(unread := lacking[says_something(texts.take(lacking))]):
        more = f" So do {len(unread) - 1:,} other texts." * (len(unread) > 1)
        logger.warning(
            f"{cells.at(unread[0])} is no {read.type.name.lower()} like the others, so it stays text, and is not "
            f"compared.{more}"
        )
    elif read.type == ValueType.NUMBER and _SAYS_WHEN.search(cells.relation):
        least, most = read.numbers[known].min(), read.numbers[known].max()
        if any(low <= least and most < high for low, high in _DATES_AS_NUMBERS):
            logger.warning(f"{cells.at(known[0])} is read as a number. If it is a date, write it as in 2020-03-25.")
