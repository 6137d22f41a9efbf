"""The tables of an SQLite file, with the keys that it declares."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from tellapart.graphs.tables.records import BATCH_ROWS, Batch, Records, gather_records
from tellapart.storage.errors import InputError
from tellapart.storage.limits import check_table_size
from tellapart.storage.tables.cells import excerpt, listed
from tellapart.storage.tables.contents import known_encoding

logger = logging.getLogger(__name__)

_SIGNATURE = b"SQLite format 3\0"
_VERSION_AT, _WITH_LOG = 18, 2  # In the file's header.
_SECONDS_FOR_A_LOCK = 1


def is_database(path: Path) -> bool:
    return path.is_file() and _header(path).startswith(_SIGNATURE)


def log_of(path: Path) -> Path:
    """The write-ahead log, which holds the latest changes while a program has the database open."""
    return Path(f"{path.resolve()}-wal")


def read_database(path: Path, encoding: str | None) -> list[Records]:
    # Even a reader would make the log's files, and leave them beside the database.
    is_at_rest = _WITH_LOG in _header(path)[_VERSION_AT:] and not log_of(path).exists()
    address = f"{path.resolve().as_uri()}?mode=ro{'&immutable=1' * is_at_rest}"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=_SECONDS_FOR_A_LOCK)) as database:
            if encoding and (codec := known_encoding(encoding)):
                database.text_factory = lambda data: data.decode(codec)
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("BEGIN")  # All tables are read as they were at one moment.
            names = _table_names(database, path)
            for name in names:
                width = len(database.execute("SELECT 1 FROM pragma_table_xinfo(?)", [name]).fetchall())
                (rows,) = database.execute(f"SELECT count(*) FROM {_quoted(name)}").fetchone()
                check_table_size(f"{path}, table {excerpt(name)}", rows, width)
            return [_read_table(database, path, name) for name in names]
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if "locked" in str(error):
            raise InputError(f"{path} is locked by a program that is writing to it. Close that, or wait.") from error
        if "decode" in str(error):
            raise InputError(
                f"{path} holds text that is not {encoding or 'UTF-8'} ({error}). Name its encoding with --encoding."
            ) from error
        raise InputError(f"{path} is cut off or damaged ({error}). Copy or export it again.") from error


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_VERSION_AT + 1)


def _table_names(database: sqlite3.Connection, path: Path) -> list[str]:
    query = r"SELECT name, type FROM pragma_table_list WHERE name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
    types = dict(database.execute(query))
    if derived := [name for name, it in types.items() if it in ("view", "virtual")]:
        logger.info(f"{path}: views and virtual tables are left out: {listed(derived)}.")
    names = [name for name, it in types.items() if it == "table"]
    for name in names:
        for (problem,) in database.execute("SELECT * FROM pragma_quick_check(?)", [name]):
            if problem.startswith("***"):  # The others are broken constraints, which spoil no row.
                raise sqlite3.DatabaseError(problem.splitlines()[1])
    return names


def _read_table(database: sqlite3.Connection, path: Path, name: str) -> Records:
    columns = dict(database.execute("SELECT name, pk FROM pragma_table_xinfo(?)", [name]))
    cells = ", ".join(f"iif(typeof({it}) = 'blob', x'', {it})" for it in map(_quoted, columns))
    rows = database.execute(f"SELECT {cells} FROM {_quoted(name)} NOT INDEXED")
    place = f"{path}, table {excerpt(name)}"
    records = gather_records(name, place, f"{path.name}, {name}", _batches(rows, list(columns)))
    records.key = "+".join(sorted(filter(columns.get, columns), key=columns.__getitem__)) or None
    keys = database.execute('SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq', [name])
    for (_, table), parts in groupby(keys, lambda it: it[:2]):
        *_, own, theirs = zip(*parts, strict=True)
        records.points_to["+".join(own)] = table, "+".join(theirs) if all(theirs) else None
    return records


def _batches(rows: sqlite3.Cursor, names: list[str]) -> Iterator[Batch]:
    done = 0
    yield (), dict.fromkeys(names, ())  # A table with no rows still has columns, which keys may point to.
    while batch := rows.fetchmany(BATCH_ROWS):
        yield range(done + 1, (done := done + len(batch)) + 1), dict(zip(names, zip(*batch, strict=True), strict=True))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
