"""Rows and cells as every table format yields them, and what a cell holds: text, or a list written out."""

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_CELL_CHARACTERS

_INVISIBLE = "\0\ufeff\u200b"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# numpy prints ['a' 'b'], which Python would read as the one string 'ab'.
_NUMPY_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})\s*)++\]")


class Row(NamedTuple):
    """`number` counts from 1 as an editor shows it. JSON rows each have their own header; it is empty if none."""

    number: int
    header: tuple[str, ...]
    cells: Sequence[Any]

    def cell(self, position: int) -> Any:
        return self.cells[position] if position < len(self.cells) else None


@dataclass(frozen=True)
class UnreadableCell:
    """A workbook cell whose shown text is not known. It is an error only in a column that is used.

    `stored` is its number or date in plain form, which serves where the value counts and not its look.
    """

    problem: str
    stored: str | None = None


class StoredNumber(str):
    """The text of a workbook's number, whose decimal mark is always a point."""


def cell_text(value: Any, place: str) -> str:
    """A single value as trimmed text in composed form. Only a really absent value is empty: `None` typed stays."""
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"{place}: a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it."
            )
        return value.strip() if value.isascii() and value.isprintable() else _tidy(value, place)
    if value is None or isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, UnreadableCell):
        raise InputError(f"{place}: {value.problem}")
    if isinstance(value, Mapping | list | tuple | set | bytes):
        raise InputError(f"{place}: found {excerpt(value)} where one piece of text belongs. Give plain text there.")
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def is_blank(value: Any) -> bool:
    return value is None or isinstance(value, str) and not value.strip()


def excerpt(value: Any, length: int = 40) -> str:
    """A value short enough for a message, in quotes."""
    text = " ".join(str(value)[: 4 * length].split())
    return f'"{text[:length]}..."' if len(text) > length else f'"{text}"'


def listed(texts: Iterable[str], most: int = 3) -> str:
    """The first few, each in quotes, and how many more there are."""
    texts = list(texts)
    return ", ".join(map(excerpt, texts[:most])) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def _tidy(text: str, place: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{place}: a cell holds half of a Unicode character. Type that cell again.") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").replace("\u202f", " ")
    return unicodedata.normalize("NFC", text).strip().strip(_INVISIBLE).strip()


def parse_literal(cell: Any) -> Any:
    """The list or dict that a cell spells as JSON, Python or numpy print it. Any other cell is returned as it is."""
    if hasattr(cell, "tolist"):
        return cell.tolist()
    text = cell.strip() if isinstance(cell, str) and len(cell) <= MAX_CELL_CHARACTERS else ""
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return cell
    try:
        return json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        if _NUMPY_LIST.fullmatch(text):
            text = f"[{', '.join(re.findall(_QUOTED, text))}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            return _literal(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "array" and node.args:
        return _literal(node.args[0])
    if isinstance(node, ast.Dict):
        return {_literal(key): _literal(value) for key, value in zip(node.keys, node.values, strict=True) if key}
    return ast.literal_eval(node)
