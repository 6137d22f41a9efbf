"""A table of records in memory. A column holds each of its texts once, so that work follows the different texts."""

import logging
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.storage.errors import InputError
from tellapart.storage.limits import check_table_size
from tellapart.storage.tables.cells import StoredNumber, UnreadableCell, cell_text, excerpt, listed

logger = logging.getLogger(__name__)

BATCH_ROWS = 500  # More would outlive the young collections, and so bring on full ones.
EMPTY = -1
_CLEAN = re.compile(r"(?![='])[!-~]{1,99}(?: [!-~]{1,99}){0,99}").fullmatch  # Most cells need no tidying.
_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'([-+]?\d[\d -]{3,})""")  # How exports save leading zeros from a spreadsheet.
_NULLS = {"NULL", "null", "\\N"}  # As databases export an empty cell. "Null" is a surname.

Batch = tuple[Sequence[int], Mapping[str, Sequence[Any]]]  # Some rows' numbers, and their cells by column.


@dataclass(frozen=True)
class Column:
    """`codes` has each row's position in `texts`, or `EMPTY`. Texts are in the order of their first rows."""

    texts: list[str]
    codes: NDArray[np.int32]
    indexes: dict[Any, dict[str, int]] = field(default_factory=dict)  # Rows by their texts, kept while keys are sought.

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Column":
        number = defaultdict(count().__next__, {"": EMPTY})
        codes = np.fromiter(map(number.__getitem__, cells), np.int32)
        return cls(list(number)[1:], codes)

    def __iter__(self) -> Iterator[str]:
        return map([*self.texts, ""].__getitem__, self.codes.data)

    @cached_property
    def is_unique(self) -> bool:
        """Whether every row has a text of its own."""
        return len(self.texts) == len(self.codes)

    @cached_property
    def has_words(self) -> bool:
        sample = self.texts[:: max(1, len(self.texts) // 100)]
        return 2 * sum(any(map(str.isalpha, text)) for text in sample) >= len(sample) > 0

    def by_row(self, of_text: NDArray[Any]) -> NDArray[np.int32]:
        """From a number for each text to one for each row."""
        return np.append(of_text, EMPTY).astype(np.int32)[self.codes]


@dataclass
class Records:
    """`place` starts a message and `citation` a citation, and either may be followed by a row's number.

    A database declares its `key`, and in `points_to` the table and column that each of its other keys refers to.
    """

    name: str
    place: str
    citation: str
    numbers: NDArray[np.int32]
    columns: dict[str, Column]
    key: str | None = None
    points_to: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    separator: str | None = None
    with_floats: set[str] = field(default_factory=set)  # Columns whose numbers were stored as numbers.

    def __len__(self) -> int:
        return len(self.numbers)

    def parts(self, name: str) -> list[str]:
        """`first+last` stands for two columns."""
        return [name] if name in self.columns else name.split("+")

    def has(self, name: str | None) -> bool:
        return name is not None and self.columns.keys() >= {*self.parts(name)}

    def column(self, name: str) -> Column:
        """Several columns are joined with tabs, which no cell holds. A row that lacks one of them is empty."""
        columns = [self.columns[part] for part in self.parts(name)]
        if len(columns) == 1:
            return columns[0]
        return Column.of("\t".join(cells) if all(cells) else "" for cells in zip(*columns, strict=True))

    def drop(self, rows: Sequence[int]) -> None:
        self.numbers = np.delete(self.numbers, rows)
        for name, column in self.columns.items():
            self.columns[name] = Column.of(Column(column.texts, np.delete(column.codes, rows)))

    def at(self, name: str, row: Any) -> str:
        return f"{self.place}, row {self.numbers[row]}, column {excerpt(name)}"


def gather_records(name: str, place: str, citation: str, batches: Iterable[Batch]) -> Records:
    numbers = array("i")
    found: dict[str, tuple[dict[Any, int], array[int]]] = {}
    for batch_numbers, cells in batches:
        for header in cells:
            if header not in found:
                found[header] = defaultdict(count(1).__next__, {None: 0}), array("i", [0]) * len(numbers)
        numbers.extend(batch_numbers)
        check_table_size(place, len(numbers), len(found))
        for header, (number, codes) in found.items():
            codes.extend(map(number.__getitem__, cells.get(header) or [None] * len(batch_numbers)))
    records = Records(name, place, citation, np.array(numbers, np.int32), {})
    for header in list(found):
        number, codes = found.pop(header)
        records.columns[header] = _as_texts(records, header, list(number), np.array(codes, np.int32))
    return records


def _as_texts(records: Records, name: str, values: list[Any], codes: NDArray[np.int32]) -> Column:
    texts: list[str] = []
    try:
        for value in values:
            kind = type(value)
            is_plain = _CLEAN(value) if kind is str else kind is int or kind is float and 0 < value % 1 < 1
            texts.append(str(value) if is_plain else _text(value))
    except InputError as error:
        raise InputError(f"{records.at(name, np.argmax(codes == len(texts)))}{error}") from error
    kinds = set(map(type, values))
    if any(issubclass(it, float | np.floating | Decimal | StoredNumber) for it in kinds):
        records.with_floats.add(name)
    if bytes in kinds:
        logger.warning(f"{records.place}, column {excerpt(name)}: its binary data is left out.")
    if nulls := _NULLS.intersection(texts):
        logger.info(f"{records.place}, column {excerpt(name)}: {listed(sorted(nulls))} is read as an empty cell.")
        texts = ["" if text in nulls else text for text in texts]
    if len(set(texts)) == len(texts):  # Only the first, which is None's, is empty.
        return Column(texts[1:], codes - 1)
    column = Column.of(texts)
    return Column(column.texts, column.codes[codes])


def _text(value: Any) -> str:
    if isinstance(value, UnreadableCell) and value.stored is not None:
        return value.stored
    text = "" if isinstance(value, bytes) else " ".join(cell_text(value, "").split())
    return (kept[1] or kept[2] or "").strip() if (kept := _KEPT_AS_TEXT.fullmatch(text)) else text
