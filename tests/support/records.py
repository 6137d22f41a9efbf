"""Tables of records, saved in each form, and the facts that they give."""

import csv
import sqlite3
from contextlib import closing

import openpyxl

from tellapart.graphs.reading.sources import read_triples
from tellapart.storage.tables.reader import TableOptions


def facts_of(source, **options):
    """A tail that is a value is in quotes, and a row is not."""
    triples = read_triples(source, options=TableOptions(**options))
    names = [f'"{name}"' if triples.value_types[node] else name for node, name in enumerate(triples.names)]
    return {(names[head], triples.relation_names[it], names[tail]) for head, it, tail in triples.distinct(slice(None))}


def warnings_in(caplog):
    return [it.getMessage() for it in caplog.records if it.levelname == "WARNING"]


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def tables_of(path):
    """Each table's header and rows."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        cursors = {name: connection.execute(f'SELECT * FROM "{name}"') for name in names}
        return {name: [[column[0] for column in it.description], *it] for name, it in cursors.items()}


def folder(path, **tables):
    """Each table is its rows, or its text with ` / ` between the lines."""
    path.mkdir(exist_ok=True)
    for name, rows in tables.items():
        with (path / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            if isinstance(rows, str):
                file.write(rows.replace(" / ", "\n") + "\n")
            else:
                csv.writer(file).writerows(rows)
    return path


def workbook(path, **tables):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tables.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
