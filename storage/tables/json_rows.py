"""JSON and JSON lines."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_NESTING
from tellapart.storage.tables.columns import Schema
from tellapart.storage.tables.contents import Contents

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]])')
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKET = re.compile(r"[\[\]{}]")
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value != found[key]:
                raise ValueError(f'the key "{key}" occurs twice in one object')
    return found


# Decimals stay text so that a choice of 0.50 is kept as typed.
_DECODER = json.JSONDecoder(parse_float=str, object_pairs_hook=_object, strict=False)


def is_json(contents: Contents) -> bool:
    if contents.suffix in (".json", ".jsonl", ".ndjson"):
        return contents.head.lstrip().startswith(("{", "[", "/"))
    return bool(_START.match(contents.head))


def is_json_lines(contents: Contents) -> bool:
    """Whether the first line is a whole value and more lines follow."""
    first_lines = list(islice((line for line in contents.lines() if line.strip()), 2))
    if len(first_lines) < 2:
        return False
    _check_nesting(first_lines[0], contents.name)
    try:
        _DECODER.raw_decode(first_lines[0].strip())
    except ValueError:
        return False
    return True


def json_lines(contents: Contents) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(contents.lines(), 1):
        for value in parse_json(line.rstrip(), contents.name, number):
            yield number, value


def parse_json(text: str, name: str, first_line: int = 1) -> list[Any]:
    """The values in `text`: usually one, but tools such as jq write several in a row."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        _check_nesting(text, f"{name}, line {first_line}")
    values, position = [], 0
    try:
        while start := _NOT_SPACE.search(text, position):
            value, position = _DECODER.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        fix = "It looks cut off: copy the file again, or finish the line" if cut_off else "Mend it there"
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1}: not valid JSON at column {error.colno} "
            f"({error.msg.removesuffix(' at')}). {fix}; JSON takes double quotes, and no comments or trailing commas."
        ) from error
    except ValueError as error:
        where = name if "\n" in text else f"{name}, line {first_line}"
        raise InputError(f"{where}: {error}. Mend that value.") from error
    return values


def record_lists(value: Any, schema: Schema, path: str = "") -> dict[str, list[Any]]:
    """The lists of records in a document, by the keys that lead to them."""
    if isinstance(value, list):
        return {path: value} if not value or isinstance(value[0], dict | list) else {}
    if not isinstance(value, dict) or not value:
        return {}
    if records := _from_columns(value, schema):
        return {path: records}
    if _is_record(value, schema):
        return {} if path else {path: [value]}
    if all(_is_record(inner, schema) for inner in value.values()):
        return {path: [{"id": key} | inner for key, inner in value.items()]}
    found: dict[str, list[Any]] = {}
    for key, inner in value.items():
        found |= record_lists(inner, schema, f"{path}.{key}" if path else key)
    return found


def _is_record(value: Any, schema: Schema) -> bool:
    """A quiz can have an `id` beside its `questions`, but only a record has a single question."""
    if not isinstance(value, dict) or not schema.usual or not schema.is_header(list(value)):
        return False
    leading = schema.leading_column(list(value))
    return leading is not None and not isinstance(list(value.values())[leading], list)


def _from_columns(value: dict[str, Any], schema: Schema) -> list[dict[str, Any]]:
    """The records of `{column: {row: cell}}`, which is how pandas writes JSON by default."""
    first = next(iter(value.values()))
    same_rows = all(isinstance(column, dict) and column.keys() == first.keys() for column in value.values())
    if not same_rows or not schema.is_header(list(value)):
        return []
    return [{name: column[row] for name, column in value.items()} for row in first]


def _check_nesting(text: str, place: str) -> None:
    steps = (1 if bracket[0] in "[{" else -1 for bracket in _BRACKET.finditer(_STRING.sub("", text)))
    if any(depth > MAX_NESTING for depth in accumulate(steps)):
        raise InputError(f"{place}: JSON is nested deeper than the limit of {MAX_NESTING}. Give a flat list of rows.")
