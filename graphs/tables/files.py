"""Tables of records in files, sheets and Python objects, without their titles, totals and notes."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from tellapart.graphs.tables.databases import is_database, read_database
from tellapart.graphs.tables.records import BATCH_ROWS, Batch, Records, gather_records
from tellapart.graphs.tables.summaries import TOTAL, drop_summaries, drop_units
from tellapart.storage.errors import InputError, NoTableError
from tellapart.storage.tables.cells import Row, excerpt, is_blank, listed
from tellapart.storage.tables.columns import Schema
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import Sheet, Table, TableOptions, open_table
from tellapart.storage.tables.spreadsheets import read_sheets

logger = logging.getLogger(__name__)

_TABLE_FILE = re.compile(r"(?i)\.(csv|tsv|tab|xlsx|xlsm|xls|ods|parquet|jsonl?|ndjson)(\.gz)?$")
_UNNAMED_SHEET = re.compile(r"[^\W\d]+ ?1")  # Sheet1, in any language.
_NUMBER = re.compile(r"(?!(19|20)\d\d$)[-+$€£]?\d[\d.,]*%?")  # A year may head a column.
_RULE = re.compile(r":?-{3,}:?")  # Below the header of a Markdown table.
_NESTED = {dict, list, tuple, np.ndarray}


def read_records(source: Any, options: TableOptions) -> list[Records]:
    """Read a database, a folder, a workbook or one table; or from Python, a table or a dict of them."""
    if isinstance(source, Path) and is_database(source):
        return read_database(source, options.encoding)
    if isinstance(source, list) and source and isinstance(source[0], Path):
        return [table for path in source for table in read_records(path, options)]
    if isinstance(source, Mapping):
        return [_records(rows, str(name), str(name), options) for name, rows in source.items()]
    if not isinstance(source, Path | Contents):
        return [_records(source, "records", "records", options)]
    if isinstance(source, Contents) or not source.is_dir():
        return _file_records(source if isinstance(source, Contents) else Contents(source, options.encoding), options)
    files, tables = table_files(source), []
    if others := [it.name for it in _visible(source) if it not in files]:
        logger.info(f"{source}: not read as tables: {listed(others)}.")
    for path in files:
        try:
            contents = Contents(path, options.encoding)
            if contents.suffix == ".json" and contents.head.lstrip().startswith("{") and "}\n{" not in contents.head:
                raise NoTableError("It is no list of records.")
            tables += _file_records(contents, options)
        except NoTableError as error:
            logger.warning(f"{path.name} is left out. {error}")
    return tables


def table_files(folder: Path) -> list[Path]:
    return [it for it in _visible(folder) if _TABLE_FILE.search(it.name) and it.is_file() and it.stat().st_size]


def _visible(folder: Path) -> list[Path]:
    return sorted(it for it in folder.iterdir() if not it.name.startswith((".", "~$")))


def _file_records(contents: Contents, options: TableOptions) -> list[Records]:
    file = Path(contents.name).name
    stem = Path(file.removesuffix(".gz")).stem
    if not contents.is_workbook:
        return [_records(contents, stem, file, options)]
    sheets, tables = read_sheets(contents), []
    if options.sheet is not None and options.sheet not in sheets:
        raise InputError(f'{contents.name} has no sheet "{options.sheet}". Give --sheet one of {listed(sheets, 20)}.')
    for title in [options.sheet] if options.sheet else sheets:
        sheet = Sheet(f'{contents.name}, sheet "{title}"', sheets[title])
        name = stem if _UNNAMED_SHEET.fullmatch(title) else title
        if sum(len(_filled(cells)) > 1 for _, cells in sheet.rows) > 1:
            tables.append(_records(sheet, name, f"{file}, {title}", options))
        else:
            logger.warning(f"{sheet.name} is left out: a table needs two columns, a header and a row.")
    return tables


def _records(source: Any, name: str, citation: str, options: TableOptions) -> Records:
    if hasattr(source, "reset_index") and any(source.index.names):  # A DataFrame's named index is a column too.
        source = source.reset_index(allow_duplicates=True)
    table, is_file = open_table(source, Schema({}, {}), options), isinstance(source, Contents | Sheet)
    place = table.name if is_file else f"the table {excerpt(name)}"
    records = gather_records(name, place, citation, _batches(_without_margins(table)))
    records.separator = table.separator
    if table.has_header and table.unit == "row" and len(records) > 1:
        drop_summaries(records)
        drop_units(records)
    if is_file and table.has_header and options.header_row is None:
        like_cells = [it for it, column in records.columns.items() if _NUMBER.fullmatch(it) or it in column.texts[:20]]
        if any(map(_NUMBER.fullmatch, like_cells)) or 3 * len(like_cells) >= len(records.columns):
            raise InputError(
                f"{place} seems to have no header, since its first row holds {listed(like_cells)}. Add a row that "
                "names the columns or, if it has one, give its number with --header-row."
            )
    # Spreadsheets save empty columns, and pandas and R write the rows' numbers in a first one.
    for at, (header, column) in enumerate(list(records.columns.items())):
        is_index = at == 0 and list(column) in ([*map(str, range(start, start + len(records)))] for start in (0, 1))
        if header == f"column {at + 1}" and table.has_header and (is_index or not column.texts):
            del records.columns[header]
    return records


def _without_margins(table: Table) -> Iterator[Row]:
    """A total has a word and then only numbers. Notes are single cells below the last record."""
    if not table.has_header or table.unit != "row":
        yield from table.rows
        return
    held: list[Row] = []  # What they are shows only in the rows below.
    last = table.first.number - 1
    for row in table.rows:
        cells, is_total = row.cells, False
        if len(cells) < 2 or is_blank(cells[1]) or is_blank(cells[0]) or TOTAL.match(str(cells[0])):
            first, *rest = _filled(cells)
            if all(map(_RULE.fullmatch, (first, *rest))):
                continue
            is_total = bool(rest and TOTAL.fullmatch(first)) and not any(map(str.isalpha, "".join(rest)))
            if is_total and len(rest) + 1 < len(row.header):
                logger.warning(f"{table.place(row.number)}: this row is taken for a total, and is left out.")
                continue
            if is_total or not rest and (held or row.number > last + 1 or len(first.split()) > 3):
                held.append(row)
                continue
        if held:
            yield from held
            held = []
        yield row
        last = row.number
    if held:
        texts = listed(" ".join(_filled(row.cells)) for row in held)
        logger.warning(
            f"{table.place(held[0].number)}: taken for a total or a note below the table, and left out: {texts}."
        )


def _filled(cells: Sequence[Any]) -> list[str]:
    return [str(getattr(cell, "stored", cell)).strip() for cell in cells if not is_blank(cell)]


def _batches(rows: Iterator[Row]) -> Iterator[Batch]:
    while batch := list(islice(rows, BATCH_ROWS)):
        numbers, headers, cells = zip(*batch, strict=True)
        if len(set(headers)) == 1 and _NESTED.isdisjoint(map(type, chain(*cells))):
            columns = list(zip_longest(*cells))
            yield numbers, dict(zip(_distinct(headers[0], len(columns)), columns, strict=False))
        else:
            named = (zip(_distinct(it.header, len(it.cells)), it.cells, strict=False) for it in batch)
            flat = [dict(_flattened(pairs)) for pairs in named]
            yield numbers, {name: [row.get(name) for row in flat] for name in dict.fromkeys(chain(*flat))}


def _distinct(header: Sequence[str], width: int) -> Iterator[str]:
    seen = Counter[str]()
    for at, name in zip_longest(range(max(width, len(header))), header):
        seen[name := " ".join((name or f"column {at + 1}").split())] += 1
        yield name if seen[name] == 1 else f"{name} {seen[name]}"


def _flattened(cells: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """`address.city` for an object's part, and `tags[2]` for a list's."""
    for name, cell in cells:
        if isinstance(cell, dict):
            yield from _flattened((f"{name}.{key}", it) for key, it in cell.items())
        elif type(cell) in _NESTED:
            yield from _flattened((f"{name}[{at}]", it) for at, it in enumerate(cell, 1))
        else:
            yield name, cell
