"""Real databases, which are not in the repository."""

import sqlite3
from contextlib import closing

import pytest

from support.records import facts_of, folder, tables_of, warnings_in, workbook
from tellapart import compile_graph

PERSON = "FirstName || ' ' || LastName"
EMPLOYEE = f"SELECT {PERSON} FROM Employee WHERE EmployeeId ="
# The head, the relation, and a query for all its tails. Those of `CELLS` are values.
FACTS = [
    ("Nancy Edwards", "reports to", f"{EMPLOYEE} (SELECT ReportsTo FROM Employee WHERE FirstName = 'Nancy')"),
    ("Laura Callahan", "reports to", f"{EMPLOYEE} (SELECT ReportsTo FROM Employee WHERE FirstName = 'Laura')"),
    ("Frank Harris", "support rep", f"{EMPLOYEE} (SELECT SupportRepId FROM Customer WHERE LastName = 'Harris')"),
    ("invoice 374", "customer", f"SELECT {PERSON} FROM Invoice JOIN Customer USING (CustomerId) WHERE InvoiceId = 374"),
    ("invoice line 7", "invoice", "SELECT 'invoice ' || InvoiceId FROM InvoiceLine WHERE InvoiceLineId = 7"),
    ("invoice line 7", "track", "SELECT Name FROM InvoiceLine JOIN Track USING (TrackId) WHERE InvoiceLineId = 7"),
    ("On-The-Go 1", "track", "SELECT Name FROM PlaylistTrack JOIN Track USING (TrackId) WHERE PlaylistId = 18"),
    ("Music Videos", "track", "SELECT Name FROM PlaylistTrack JOIN Track USING (TrackId) WHERE PlaylistId = 9"),
    ("Big Ones", "artist", "SELECT Name FROM Album JOIN Artist USING (ArtistId) WHERE Title = 'Big Ones'"),
    (
        "Iron Maiden (album)",
        "artist",
        "SELECT Name || ' (artist)' FROM Album JOIN Artist USING (ArtistId) WHERE Title = 'Iron Maiden'",
    ),
    ("Iron Maiden (track 1297)", "album", "SELECT Title FROM Track JOIN Album USING (AlbumId) WHERE TrackId = 1297"),
    ("Iron Maiden (track 2148)", "album", "SELECT Title FROM Track JOIN Album USING (AlbumId) WHERE TrackId = 2148"),
]
CELLS = [
    ("Iron Maiden (track 1297)", "milliseconds", "SELECT Milliseconds FROM Track WHERE TrackId = 1297"),
    ("Iron Maiden (track 1320)", "name", "SELECT Name FROM Track WHERE TrackId = 1320"),
    ("Frank Harris", "city", "SELECT City FROM Customer WHERE LastName = 'Harris'"),
    ("Luís Gonçalves", "email", "SELECT Email FROM Customer WHERE FirstName = 'Luís'"),
    ("Andrew Adams", "title", "SELECT Title FROM Employee WHERE LastName = 'Adams'"),
    ("Jane Peacock", "hire date", "SELECT HireDate FROM Employee WHERE LastName = 'Peacock'"),
    ("invoice 2", "billing postal code", "SELECT BillingPostalCode FROM Invoice WHERE InvoiceId = 2"),
    ("invoice 374", "total", "SELECT Total FROM Invoice WHERE InvoiceId = 374"),
]


@pytest.fixture(scope="module")
def chinook(real_data):
    return real_data / "chinook" / "chinook.sqlite"


def test_twenty_facts_are_those_that_sql_gives(chinook):
    facts = facts_of(chinook)
    with closing(sqlite3.connect(f"{chinook.as_uri()}?mode=ro", uri=True)) as connection:
        for cases, form in ((FACTS, "{}"), (CELLS, '"{}"')):
            for head, relation, query in cases:
                expected = {form.format(it) for (it,) in connection.execute(query)}
                assert expected and {it[2] for it in facts if it[:2] == (head, relation)} == expected
        (pairs,) = connection.execute("SELECT count(*) FROM PlaylistTrack").fetchone()
    playlists = {head for head, relation, _ in facts if relation == "playlist id"}
    assert sum(head in playlists and relation == "track" for head, relation, _ in facts) == pairs
    assert not [it for it in facts if it[:2] == ("Andrew Adams", "reports to")]


@pytest.mark.parametrize("save", [folder, workbook])
def test_files_give_the_facts_of_the_database_with_no_flag(chinook, tmp_path, save, caplog):
    assert facts_of(save(tmp_path / "chinook", **tables_of(chinook))) == facts_of(chinook)
    assert not warnings_in(caplog)


def test_ten_spider_databases_compile_with_no_flag(real_data, tmp_path):
    paths = sorted(real_data.glob("spider/*/tables.sqlite"))
    assert len(paths) == 10
    assert all(compile_graph(path, tmp_path / path.parent.name).manifest.triples for path in paths)
