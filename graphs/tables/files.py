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
from tellapart.graphs.tables.headers import check_header, drop_unnamed, under_whole_header
from tellapart.graphs.tables.margins import drop_margins
from tellapart.graphs.tables.records import BATCH_ROWS, Batch, Records, gather_records
from tellapart.storage.errors import InputError, NoTableError
from tellapart.storage.tables.cells import Row, excerpt, is_blank, listed
from tellapart.storage.tables.columns import Schema
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import Sheet, TableOptions, open_table
from tellapart.storage.tables.spreadsheets import read_sheets

logger = logging.getLogger(__name__)

_TABLE_FILE = re.compile(r"(?i)\.(csv|tsv|tab|xlsx|xlsm|xls|ods|parquet|jsonl?|ndjson)(\.gz)?$")
_UNNAMED_SHEET = re.compile(r"[^\W\d]{3,} ?1")  # Sheet1, in any language.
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
    sheets, tables = read_sheets(contents, as_records=True), []
    if options.sheet is not None and options.sheet not in sheets:
        raise InputError(f'{contents.name} has no sheet "{options.sheet}". Give --sheet one of {listed(sheets, 20)}.')
    for title in [options.sheet] if options.sheet else sheets:
        sheet = Sheet(f'{contents.name}, sheet "{title}"', sheets[title])
        name = stem if _UNNAMED_SHEET.fullmatch(title) and f"{title[:-1]}2" not in sheets else title
        if sum(len(cells) - sum(map(is_blank, cells)) > 1 for _, cells in sheet.rows) > 1:
            tables.append(_records(sheet, name, f"{file}, {title}", options))
        else:
            logger.warning(f"{sheet.name} is left out: a table needs two columns, a header and a row.")
    return tables


def _records(source: Any, name: str, citation: str, options: TableOptions) -> Records:
    if hasattr(source, "reset_index") and any(source.index.names):  # A DataFrame's named index is a column too.
        source = source.reset_index(allow_duplicates=True)
    table, is_file = open_table(source, Schema({}, {}), options), isinstance(source, Contents | Sheet)
    place = table.name if is_file else f"the table {excerpt(name)}"
    rows = under_whole_header(table) if options.header_row is None else table.rows
    records = gather_records(name, place, citation, _batches(rows))
    records.separator = table.separator
    if not len(records):
        raise NoTableError(f"{place} holds only a header. Give at least one row.")
    if table.has_header:
        drop_margins(records)
        if is_file and options.header_row is None:
            check_header(records)
        drop_unnamed(records)
    return records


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
