"""Rows that are no records: units, notes and summaries. A record may be called "Total Recall" or "Max"."""

import logging
import re
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellapart.graphs.literals import MARKS, Mark, Numbers, ValueType, matches, read_values, says_something
from tellapart.graphs.tables.records import EMPTY, Column, Records
from tellapart.storage.tables.cells import excerpt, listed

logger = logging.getLogger(__name__)

Mask = NDArray[np.bool_]

_RULE = re.compile(r":?-{3,}:?")  # Below the header of a Markdown table.
_NOTE = re.compile(r"(?i)(\*|(source|note|generated|exported|printed)s?\b).* .*|(\S+ ){2,}\S*[^\W\d]{3}\.")
_NUMBER = r"^(\PL*|[A-Z]{1,3}\PL*)\d"
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sub-? ?totals?\b.*|sum:?")
_SUM = r"(sub|sous-)?totals?|totale|totaal|sum|(zwischen|gesamt)?summe|somme|suma|gesamt|(gesamt)?ergebnis|overall"
_AVERAGE = "averages?|avg|mean|durchschnitt|mittelwert|moyenne|promedio"
_STATISTICS: dict[str, Callable[[Numbers], Any]] = {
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
_ROUNDING = 1e-3  # A sheet adds up the numbers that it stores, and exports those that it shows.


def drop_margins(records: Records) -> None:
    """The log names each kind of row that goes."""
    if all(map(_RULE.fullmatch, _cells(records, 0).values())) and len(records) > 1:
        records.drop([0])
    for find, what in ((_notes, "a note below the table"), (_units, "units"), (_summaries, "a total or a summary")):
        if len(records) > 1 and len(records.columns) > 1 and (rows := find(records)):
            texts = listed([" ".join(_cells(records, row).values()) for row in rows[:3]] + [""] * len(rows[3:]))
            logger.warning(f"{records.place}, row {records.numbers[rows[0]]}: taken for {what}, and left out: {texts}.")
            records.drop(rows)
    if len(records.columns) > 1 and _has_headings(records):
        first = next(iter(records.columns))
        logger.warning(
            f"{records.at(first, 0)}: if {excerpt(_cells(records, 0)[first])} heads a group, the rows below "
            "it do not get that fact. Write the group in a cell of each row."
        )


def _cells(records: Records, row: int) -> dict[str, str]:
    return {name: it.texts[it.codes[row]] for name, it in records.columns.items() if it.codes[row] != EMPTY}


def _notes(records: Records) -> list[int]:
    """Single cells at the end, from the first that stands apart or reads like a note. A record may be only a name."""
    last = [*takewhile(lambda row: len(_cells(records, row)) < 2, range(len(records) - 1, 0, -1)[:_MOST_ROWS])][::-1]
    for row in last:
        for name, text in _cells(records, row).items():
            is_apart = records.numbers[row] > records.numbers[row - 1] + 1
            if is_apart or _NOTE.fullmatch(text) or _is_below_numbers(records.columns[name], row):
                return last[last.index(row) :] if len(_cells(records, last[0] - 1)) > 1 else []
    return []


def _units(records: Records) -> list[int]:
    """A first row that has cells only in columns of numbers, and no number."""
    filled = [it for it in records.columns.values() if it.codes[0] != EMPTY]
    if not 0 < len(filled) < len(records.columns) or any(re.match(r"\W*\d", it.texts[0]) for it in filled):
        return []
    return [0] * all(read_values(it.texts[1:]).type == ValueType.NUMBER for it in filled)


def _has_headings(records: Records) -> bool:
    """Whether the first column names each group once: in the group's first row, or in a row of its own."""
    first, *others = records.columns.values()
    is_named = first.codes != EMPTY
    is_alone = np.all([it.codes == EMPTY for it in others], axis=0)
    starts = is_alone if is_named.all() else is_named & (len(first.texts) == is_named.sum())
    groups = (starts[:-1] & ~starts[1:]).sum()
    return bool(first.has_words and starts[0] and groups >= max(2, starts.sum() / 2))


def _is_below_numbers(column: Column, row: int) -> bool:
    """Whether this is a word that stands below ids or dates."""
    above = column.texts[: column.codes[:row].max(initial=EMPTY) + 1]
    has_letters = (any(map(str.isalpha, it)) for it in (column.texts[column.codes[row]], *above))
    return bool(above) and next(has_letters) and not any(has_letters)


def _summaries(records: Records) -> list[int]:
    """Such a row has a label such as "East Total" and then only numbers or, at either end, numbers and no label."""
    columns, count = list(records.columns.values()), len(records)
    labels, is_like_one = _labels(columns), np.zeros(count, bool)
    is_like_one[[*labels]] = True
    if not labels or is_like_one.all():
        return []
    gaps = [it.codes == EMPTY for it in columns if EMPTY not in it.codes[~is_like_one]]
    has_gap, start_of_last = np.any([np.zeros(count, bool), *gaps], axis=0), np.flatnonzero(~is_like_one)[-1] + 1
    is_sum = np.zeros(count, bool)
    is_sum[[row for row, it in labels.items() if (_says(it, _SUM) if it else has_gap[row])]] = True
    is_like_one &= is_sum | has_gap | (np.arange(count) >= start_of_last)
    is_one = is_sum & (is_sum.any() and _are_sums(columns, is_like_one, has_gap))
    for row, label in labels.items():
        is_last = row >= max(start_of_last, count - _MOST_ROWS)
        if _TOTAL.fullmatch(label) and (is_last or has_gap[row]):
            is_one[row] = True
        elif label and is_last and not is_one[row]:
            is_one[row] = is_one[start_of_last:row].any() or _is_statistic(records, row, has_gap[row])
    return np.flatnonzero(is_one).tolist()


def _labels(columns: list[Column]) -> dict[int, str]:
    """Of the rows that look like summaries, in their order. One that has no label has an empty text."""
    words, count = rf"(?i)\b({'|'.join([_SUM, *_STATISTICS, *_WITH_A_GAP])})\b", len(columns[0].codes)
    labels = {row: "" for row in (0, count - 1) if columns[0].codes[row] == EMPTY}
    waiting = np.arange(count)
    for column in columns:
        is_filled = column.codes[waiting] != EMPTY
        rows, waiting = waiting[is_filled], waiting[~is_filled]
        texts = pa.array(column.texts if len(rows) else [], pa.large_string())
        labels |= {row: column.texts[column.codes[row]] for row in rows[matches(texts, words)[column.codes[rows]]]}
    rows = np.array(sorted(labels), int)
    others, numbers = np.zeros((2, len(rows)), int)
    for column in columns:
        texts = pa.array(Column(column.texts, column.codes[rows]), pa.large_string())
        is_number = matches(texts, _NUMBER)
        others, numbers = others + (says_something(texts) & ~is_number), numbers + is_number
    return {
        row: labels[row]
        for row, it in zip(rows[numbers > 0], others[numbers > 0], strict=True)
        if it <= bool(labels[row])
    }


def _says(label: str, words: str) -> bool:
    return bool(re.search(rf"(?i)\b({words})\b", label))


def _are_sums(columns: list[Column], is_like_one: Mask, has_gap: Mask) -> Mask:
    """Which of these rows add up the records above them or below them: all, or those as far as the next such row."""
    rows = np.flatnonzero(is_like_one)
    own_groups, tried, fitting = np.cumsum(is_like_one)[~is_like_one], *np.zeros((2, len(rows)), int)

    def sums(numbers: Numbers) -> Numbers:
        groups = np.bincount(own_groups, np.nan_to_num(numbers[~is_like_one]), len(rows) + 1)
        above = np.cumsum(groups)[:-1]
        return np.stack([groups[:-1], groups[1:], above, groups.sum() - above])

    for column in (it for it in columns if (it.codes[rows] != EMPTY).any()):
        readings = [_numbers(column, mark) for mark in MARKS]
        tried += np.any([np.nan_to_num(it[rows]) != 0 for it in readings], axis=0)
        fits = np.zeros(len(rows), bool)
        for numbers in readings:
            # Two records are often alike in one number, so a group of one counts only beside a gap.
            is_enough = (sums(np.nan_to_num(numbers) != 0) > 1) | has_gap[rows] & (len(rows) > 1)
            fits |= (np.isclose(sums(numbers), numbers[rows], _ROUNDING, 0) & is_enough).any(0) & (numbers[rows] != 0)
        fitting += fits
    found = np.zeros(len(is_like_one), bool)
    found[rows] = (2 * fitting > tried) | has_gap[rows] & (fitting > 0) & (2 * fitting == tried)
    return found


def _numbers(column: Column, mark: Mark) -> Numbers:
    """By row."""
    return np.append(read_values(column.texts, mark).numbers, np.nan)[column.codes]


def _is_statistic(records: Records, row: int, has_gap: bool) -> bool:
    """Of all the rows above it."""
    (first, label), *rest = _cells(records, row).items()
    if _is_below_numbers(records.columns[first], row) or has_gap and re.fullmatch(f"(?i)({_AVERAGE}):?", label):
        return True
    statistics = _STATISTICS | (_WITH_A_GAP if has_gap else {})
    named = [it for words, it in statistics.items() if _says(label, words)]
    return 2 * sum(any(_is_of(records.columns[name], row, it) for it in named) for name, _ in rest) > len(rest)


def _is_of(column: Column, row: int, statistic: Callable[[Numbers], Any]) -> bool:
    """Whether the row's cell is that statistic of the cells above it, however it was rounded."""
    for numbers in (_numbers(column, mark) for mark in MARKS):
        above = numbers[:row][~np.isnan(numbers[:row])]
        if len(above) > 1 and numbers[row]:
            rounded = [round(float(statistic(above)), places) for places in range(10)]
            if np.isclose(rounded, numbers[row], 1e-9, 0).any():
                return True
    return False
