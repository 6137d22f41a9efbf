"""Rows that are no records: units below the header, and summaries. A record may be called "Total Recall" or "Max"."""

import logging
import re
from collections.abc import Callable
from itertools import islice, takewhile
from typing import Any

import numpy as np

from tellapart.graphs.literals import Numbers, ValueType, read_values, says_something
from tellapart.graphs.tables.records import EMPTY, Column, Records
from tellapart.storage.tables.cells import listed

logger = logging.getLogger(__name__)

TOTAL = re.compile(r"(?i)(grand )?totals?:?|sub-? ?totals?\b.*|sum:?")
_AVERAGE = "averages?|avg|mean|durchschnitt|mittelwert|moyenne|promedio"
_STATISTICS: dict[str, Callable[[Numbers], Any]] = {
    "(sub)?totals?|totale|totaal|sum|summe|somme|suma|gesamt|overall": np.sum,
    _AVERAGE: np.mean,
    "median": np.median,
    "count|number of": len,
    "minimum|lowest": np.min,
    "maximum|highest": np.max,
    "std|stdev|deviation": lambda it: np.std(it, ddof=1),
}
# A record may match these by chance, so they count only in a row that lacks a cell which every record has.
_WITH_A_GAP: dict[str, Callable[[Numbers], Any]] = {"min": np.min, "max": np.max, "totals?": len}
_MOST_ROWS = 20


def drop_summaries(records: Records) -> None:
    """From the first of the last rows that proves to be one. They all have such a label, and then only numbers."""
    last = range(len(records) - 1, max(0, len(records) - 1 - _MOST_ROWS), -1)
    rows = [*takewhile(lambda row: _looks_like_one(*_cells(records, row).values()), last)][::-1]
    if (end := next((row for row in rows if _sums_up(records, row)), None)) is None:
        return
    texts = listed(" ".join(_cells(records, row).values()) for row in rows if row >= end)
    logger.warning(f"{records.place}, row {records.numbers[end]}: taken for a summary, and left out: {texts}.")
    records.numbers = records.numbers[:end]
    for name, column in records.columns.items():
        records.columns[name] = _above(column, end)


def drop_units(records: Records) -> None:
    """A first row that has cells only in columns of numbers, and no number."""
    filled = [it for it in records.columns.values() if it.codes[0] != EMPTY]
    if not filled or any(re.match(r"\W*\d", it.texts[0]) for it in filled):
        return
    if len(filled) < len(records.columns) and all(read_values(it.texts[1:]).type == ValueType.NUMBER for it in filled):
        texts = listed(it.texts[0] for it in filled)
        logger.warning(f"{records.place}, row {records.numbers[0]}: taken for units, and left out: {texts}.")
        records.numbers = records.numbers[1:]
        records.columns = {name: Column.of(islice(it, 1, None)) for name, it in records.columns.items()}


def _cells(records: Records, row: int) -> dict[str, str]:
    texts = {name: it.texts[it.codes[row]] for name, it in records.columns.items() if it.codes[row] != EMPTY}
    return {
        name: texts[name] for name, is_said in zip(texts, says_something([*texts.values()]), strict=True) if is_said
    }


def _above(column: Column, row: int) -> Column:
    return Column(column.texts[: column.codes[:row].max() + 1], column.codes[:row])


def _says(label: str, words: str) -> bool:
    return bool(re.search(rf"(?i)\b({words})\b", label))


def _looks_like_one(label: str = "", *rest: str) -> bool:
    return _says(label, "|".join([*_STATISTICS, *_WITH_A_GAP])) and all(re.match(r"\W*\d", it) for it in rest)


def _sums_up(records: Records, row: int) -> bool:
    cells = _cells(records, row)
    (first, label), *rest = cells.items()
    above = _above(records.columns[first], row).texts
    if TOTAL.fullmatch(label) or above and not any(map(str.isalpha, "".join(above))):  # It stands below ids or dates.
        return True
    has_gap = any(name not in cells and EMPTY not in it.codes[:row] for name, it in records.columns.items())
    if has_gap and re.fullmatch(f"(?i)({_AVERAGE}):?", label):
        return True
    named = [it for words, it in (_STATISTICS | (_WITH_A_GAP if has_gap else {})).items() if _says(label, words)]
    return 2 * sum(any(_is_of(records.columns[name], row, it) for it in named) for name, _ in rest) > len(rest)


def _is_of(column: Column, row: int, statistic: Callable[[Numbers], Any]) -> bool:
    """Whether the row's cell is that statistic of the cells above it, however it was rounded."""
    for mark in ("decimal point", "decimal comma"):
        numbers = np.append(read_values(column.texts, mark).numbers, np.nan)[column.codes]
        above = numbers[:row][~np.isnan(numbers[:row])]
        if len(above) > 1 and numbers[row]:
            rounded = [round(float(statistic(above)), places) for places in range(10)]
            if np.isclose(rounded, numbers[row], 1e-9, 0).any():
                return True
    return False
