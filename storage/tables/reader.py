"""The one table reader: CSV, TSV, xlsx, JSON, JSON lines and parquet, gzipped or not, told apart by content."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from tellapart.storage.errors import ColumnsError, InputError, NoTableError
from tellapart.storage.tables.cells import Row, UnreadableCell, cell_text, excerpt, is_blank, listed
from tellapart.storage.tables.columns import Schema, header_key, one_cell, show_columns
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.delimited import delimited_rows, find_separator
from tellapart.storage.tables.json_rows import is_json, is_json_lines, json_lines, parse_json, record_lists
from tellapart.storage.tables.spreadsheets import Grid, read_sheets

logger = logging.getLogger(__name__)

PYTHON_ROWS = "the given rows"
_NODE_ROLES = ("id", "name", "aliases", "description", "kind")
GRAPH_ROLES = ("head", "relation", "tail", "weight", "sentence", "citation", *_NODE_ROLES)
QUESTION_ROLES = ("question", "choices", "answer", "incorrect", "id", "context", "explanation")
OPEN_ROLES = ("question", "answers", "id", "context")
TEXT_ROLES = ("term", "definition", "context")  # A dictionary's, and a corpus's.
_ROLES = tuple(dict.fromkeys((*QUESTION_ROLES, *OPEN_ROLES, *GRAPH_ROLES, *TEXT_ROLES)))
_MOST_TITLE_ROWS = 50
Numbered = Iterable[tuple[int, Any]]


@dataclass(frozen=True)
class TableOptions:
    """What a user can say about a table. Each field is the flag of the same name; None leaves it to the file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    literal_quotes: bool = False
    answer_format: str | None = None
    choice_separator: str | None = None
    shuffle_seed: int = 0
    records: bool = False
    schema: str | Path | None = None

    def __post_init__(self) -> None:
        # Each table passes over the roles of the others, so a mistyped role can only be caught here.
        if unknown := [role for role in self.columns if role not in _ROLES]:
            raise InputError(f'--columns has no role "{unknown[0]}". The roles are {", ".join(_ROLES)}.')
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"--separator {self.separator!r} cannot separate cells. Give one character, such as tab.")
        if (self.header_row or 0) < 0:
            raise InputError("--header-row counts from 1. Give 0 for a table with no header.")


class Sheet(NamedTuple):
    """One sheet of a workbook that is already read. `name` is for messages."""

    name: str
    rows: Grid


@dataclass(frozen=True)
class Table:
    """Rows to go through once, from `first` on. `form` says how they are read, and `unit` what their numbers count.

    `has_header` is also true of a header that only counts the columns, which the rows do not carry.
    """

    name: str
    form: str
    unit: str
    first: Row
    rows: Iterator[Row]
    has_header: bool
    above: tuple[str, ...] = ()  # The row that stands right on the header.

    @property
    def separator(self) -> str | None:
        """Of delimited text."""
        shown = self.form.partition(" text, separator ")[2]
        return "\t" if shown == "tab" else shown[1:-1] or None

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


@dataclass(frozen=True)
class Record:
    """A row by role. `place` reads like `terms.csv, row 14`, and starts an error message."""

    number: int
    place: str
    values: Mapping[str, Any]

    def text(self, role: str) -> str:
        """The role's cell as trimmed text; empty if the table has no such column."""
        return cell_text(self.values.get(role), self.place)


def read_table(
    source: Any,
    roles: Mapping[str, Sequence[str]],
    *,
    required: Sequence[str] = (),
    options: TableOptions | None = None,
) -> list[Record]:
    """Read the columns that play `roles`, each given with its usual header names, the likeliest first.

    Case, spaces and punctuation in headers do not matter. A table with no header is refused unless `options.columns`
    gives column numbers. `Record.values` keeps JSON and parquet lists as lists.

    >>> roles = {"term": ["term", "word"], "definition": ["definition", "meaning"]}
    >>> rows = read_table([{"Word": "cat", "Meaning": "a small feline"}], roles, required=["term", "definition"])
    >>> rows[0].number, rows[0].text("term")
    (1, 'cat')
    """
    options = options or TableOptions()
    schema = Schema({role: [header_key(name) for name in names] for role, names in roles.items()}, options.columns)
    return list(records_by_role(open_table(source, schema, options), schema, required))


def records_by_role(table: Table, schema: Schema, required: Sequence[str]) -> Iterator[Record]:
    layouts: dict[tuple[str, ...], dict[str, list[int]]] = {}
    has_flag = set(required) <= set(_ROLES)  # `--columns` cannot name those of a rating sheet or of wordings.
    for row in table.rows:
        place = table.place(row.number)
        if row.header not in layouts:
            layouts[row.header] = schema.positions(row, place)
            if missing := [role for role in required if role not in layouts[row.header]]:
                flag = ",".join(f"{role}={'NAME' if row.header else 'NUMBER'}" for role in missing)
                fix = f"Give --columns {flag}" if has_flag else f'Give it a column with the header "{missing[0]}"'
                raise ColumnsError(f"{place}: found no {missing[0]} column. {show_columns(row)} {fix}.")
        values = {role: one_cell(row, at, role, place, has_flag) for role, at in layouts[row.header].items()}
        yield Record(row.number, place, values)


def open_table(source: Any, schema: Schema, options: TableOptions) -> Table:
    """Open a path, `Contents`, a `Sheet`, a `datasets.Dataset`, a DataFrame, or a list of dicts or of tuples.

    Titles, empty rows and repeated headers are left out. A table with no rows is an error.
    With a schema that has no roles, the header is told by its width.
    """
    if isinstance(source, str | os.PathLike):
        source = Contents(Path(source), options.encoding)
    items: Numbered
    if isinstance(source, Sheet):
        name, form, unit, items = source.name, "xlsx", "row", source.rows
    elif not isinstance(source, Contents):
        name, form, unit, items = PYTHON_ROWS, type(source).__name__, "item", _python_items(source)
    else:
        name, (form, unit, items) = source.name, _file_items(source, schema, options)
    where = f"{name}, {unit}"
    filled = _filled(items, where)
    top = list(islice(filled, max(_MOST_TITLE_ROWS, options.header_row or 0)))
    start = _header_index(top, schema, options.header_row, where)
    header, below = ((), top) if start is None else (header_names(top[start][1]), top[start + 1 :])
    rows = _rows(header, chain(below, filled), options.header_row, where)
    first = next(rows, None)
    if first is None:
        raise NoTableError(f"{name} is empty, or holds only a header. Give at least one row.")
    above = header_names(top[start - 1][1]) if start and top[start - 1][0] + 1 == top[start][0] else ()
    return Table(name, form, unit, first, chain([first], rows), bool(header), above)


def _file_items(contents: Contents, schema: Schema, options: TableOptions) -> tuple[str, str, Numbered]:
    if contents.is_parquet:
        from tellapart.storage.tables.parquet import parquet_records  # pyarrow is slow to import.

        return "parquet", "row", enumerate(parquet_records(contents), 1)
    if contents.is_workbook:
        sheets = read_sheets(contents)
        title = _pick(contents.name, "sheet", list(sheets), lambda key: _has_header(sheets[key], schema), options)
        return f'xlsx, sheet "{title}"', "row", sheets.get(title, [])
    if not contents.head.strip():
        return "text", "row", []
    if not is_json(contents):
        separator = options.separator or find_separator(contents)
        form = f"{contents.encoding} text, separator {'tab' if separator == chr(9) else repr(separator)}"
        return form, "row", delimited_rows(contents, separator, options.literal_quotes)
    if is_json_lines(contents):
        return f"JSON lines, {contents.encoding}", "line", json_lines(contents)
    return f"JSON, {contents.encoding}", "item", _document_items(contents, schema, options)


def _document_items(contents: Contents, schema: Schema, options: TableOptions) -> Numbered:
    values = parse_json("".join(contents.lines()), contents.name)
    lists = record_lists(values[0], schema) if len(values) == 1 else {}
    if not lists:
        return enumerate(values, 1)
    key = _pick(contents.name, "list", list(lists), lambda key: _has_header(enumerate(lists[key]), schema), options)
    return enumerate(lists[key], 1)


def _pick(name: str, kind: str, parts: list[str], fits: Callable[[str], bool], options: TableOptions) -> str:
    """Which of a workbook's sheets, or of a JSON document's lists, is the table."""
    shown = listed(parts, 20)
    if options.sheet is not None and parts != [""]:
        if options.sheet not in parts:
            raise InputError(f'{name} has no {kind} "{options.sheet}". Give --sheet one of {shown}.')
        return options.sheet
    if len(parts) < 2:
        return parts[0] if parts else ""
    fitting = [part for part in parts if fits(part)]
    if len(fitting) != 1:
        raise ColumnsError(f"{name} has several {kind}s that could be the table: {shown}. Pick one with --sheet NAME.")
    logger.info(f'{name}: of the {kind}s {shown}, read "{fitting[0]}". --sheet NAME picks another.')
    return fitting[0]


def _python_items(source: Any) -> Numbered:
    if hasattr(source, "itertuples"):  # A DataFrame, told without importing pandas.
        cells = source.astype(object).where(source.notna(), None).itertuples(index=False, name=None)
        numbered_columns = list(source.columns) == list(range(source.shape[1]))
        header = [] if numbered_columns else [(0, [str(column) for column in source.columns])]
        return chain(header, enumerate(cells, 1))
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError(
            f"Cannot read rows from a {type(source).__name__}. Give a path, one split of a dataset, a DataFrame "
            "or a list of rows."
        )
    return enumerate(source, 1)


def _has_header(items: Numbered, schema: Schema) -> bool:
    first_items = [item for _, item in islice(items, _MOST_TITLE_ROWS)]
    if first_items and isinstance(first_items[0], Mapping):
        return schema.is_header([str(key) for key in first_items[0]])
    return any(isinstance(item, list) and schema.is_header(header_names(item)) for item in first_items)


def _rows(header: tuple[str, ...], rest: Numbered, header_row: int | None, where: str) -> Iterator[Row]:
    if header_row is None and _only_counts(header):
        # Such a header names nothing, and a column that it leaves blank is the data frame's index.
        index = int(not header[0])
        header, rest = (), ((number, [""] * index + list(item[index:])) for number, item in rest)
    for number, item in rest:
        if isinstance(item, dict):
            yield Row(number, tuple(map(str, item)), list(item.values()))
        elif not (header and _repeats_header(item, header)):
            if header and len(item) > len(header) and not all(map(is_blank, item[len(header) :])):
                raise InputError(
                    f"{where} {number}: this row has {len(item)} cells and the header {len(header)}. Put quotes around "
                    "a cell that holds the separator, or give every column a header."
                )
            yield Row(number, header, item)


def _filled(items: Numbered, where: str) -> Iterator[tuple[int, Any]]:
    for number, item in items:
        if not isinstance(item, list | tuple | dict):
            if not isinstance(item, Mapping) and not hasattr(item, "tolist"):
                raise InputError(f"{where} {number}: {excerpt(item)} is not a row. Give an object or a list there.")
            item = dict(item) if isinstance(item, Mapping) else item.tolist()
        if not all(map(is_blank, item.values() if isinstance(item, dict) else item)):
            yield number, item


def _header_index(items: list[tuple[int, Any]], schema: Schema, header_row: int | None, where: str) -> int | None:
    if header_row == 0 or not items or isinstance(items[0][1], dict):
        return None
    if header_row is not None:
        numbers = [number for number, _ in items]
        if header_row not in numbers:
            raise InputError(f"{where} {header_row}: this row is empty. Give --header-row the header's number.")
        return numbers.index(header_row)
    if items[0][0] == 0:  # A DataFrame's column names.
        return 0
    if not schema.usual:
        return _first_wide_row(items)
    widest_above = 0
    for index, (_, cells) in enumerate(items):
        width = sum(not is_blank(cell) for cell in cells)
        # A title is narrower than the table. Below a row that is as wide, header-like words are data.
        if width > widest_above and schema.is_header(header_names(cells)):
            return index
        if width > widest_above and _only_counts(header_names(cells)):
            below = [cell for _, row in items[index + 1 :] for cell in header_names(row)]
            return None if all(map(str.isdecimal, filter(None, below))) and header_names(cells)[0] == "0" else index
        widest_above = max(widest_above, width)
    return None


def _first_wide_row(items: list[tuple[int, Any]]) -> int:
    """A title has one or two cells, spans columns, or pairs labels such as `Account:` with values.

    A header may leave one column without a name, such as an index.
    """
    rows = {number: [str(it).strip() for it in cells if not is_blank(it)] for number, cells in items}
    rows = {number: it * ([cell[-1] == ":" for cell in it[:2]] != [True, False]) for number, it in rows.items()}
    widest = max(map(len, rows.values()))

    def is_header(number: int, cells: Sequence[Any]) -> bool:
        names = rows[number]
        may_lack_one = is_blank(cells[0]) or number + 1 in rows and not any(map(str.isdigit, "".join(names)))
        return len(names) + (may_lack_one and len(names) > 1) >= widest or len(names) > max(2, widest / 2)

    return [is_header(*it) for it in items].index(True)


def _only_counts(names: Sequence[str]) -> bool:
    """The header that pandas (0, 1, 2) or R (V1, V2, V3) writes over columns that have no names."""
    filled = list(filter(None, names))
    counts = range(len(filled))
    return len(filled) > 1 and filled in ([str(n) for n in counts], [f"V{n + 1}" for n in counts])


def header_names(cells: Iterable[Any]) -> tuple[str, ...]:
    texts = (cell.stored if isinstance(cell, UnreadableCell) else cell for cell in cells)
    return tuple(text.strip() if isinstance(text, str) else "" for text in texts)


def _repeats_header(cells: Sequence[Any], header: tuple[str, ...]) -> bool:
    """Files joined end to end repeat their header."""
    last = min(len(cells), len(header)) - 1
    if not isinstance(cells[last], str) or cells[last].strip().lower() != header[last].lower():
        return False
    return list(filter(None, map(header_key, header_names(cells)))) == list(filter(None, map(header_key, header)))
