import logging
import random
import sqlite3
import time
from collections import defaultdict
from contextlib import closing

import pytest

from support.records import database, facts_of, folder, tables_of, workbook
from tellapart import compile_graph, look_up
from tellapart.graphs.reading.sources import read_triples
from tellapart.storage import limits
from tellapart.storage.errors import InputError

SCHOOL = """
CREATE TABLE Staff (StaffId INTEGER PRIMARY KEY, FirstName, LastName, Title, ReportsTo REFERENCES Staff);
CREATE TABLE Courses (CourseId INTEGER PRIMARY KEY, Name, Fee REAL, LeadId TEXT REFERENCES staff (staffid));
CREATE TABLE Rooms (Code PRIMARY KEY, Name, Seats);
CREATE TABLE CourseRoom (RoomCode REFERENCES Rooms, CourseId REFERENCES Courses, PRIMARY KEY (RoomCode, CourseId));
INSERT INTO Staff VALUES (1, 'Ina', 'Roe', 'Head', NULL), (2, 'Ulf', 'Penn', '', 1), (3, 'Ulf', 'Penn', 'Tutor', 2);
INSERT INTO Courses VALUES (1, 'Optics', 9.5, '3'), (2, 'Atrium', 2, ' 1 ');
INSERT INTO Rooms VALUES ('R-1', 'Atrium', 2), ('R-2', NULL, 40);
INSERT INTO CourseRoom VALUES ('R-1', 1), ('R-2', 1), ('R-2', 2);
"""


@pytest.fixture
def school(tmp_path):
    return database(tmp_path / "school.db", SCHOOL)


def test_a_row_is_a_node_a_key_an_edge_and_a_cell_a_value(school):
    facts = facts_of(school)
    assert {it for it in facts if not it[2].startswith('"')} == {
        ("Ulf Penn (staff 2)", "reports to", "Ina Roe"),
        ("Ulf Penn (staff 3)", "reports to", "Ulf Penn (staff 2)"),
        ("Optics", "lead", "Ulf Penn (staff 3)"),
        ("Atrium (course)", "lead", "Ina Roe"),
        ("Optics", "room", "Atrium (room)"),
        ("Optics", "room", "room R-2"),
        ("Atrium (course)", "room", "room R-2"),
    }
    assert {it[1:] for it in facts if it[0] == "Atrium (room)"} == {
        ("code", '"R-1"'),
        ("name", '"Atrium"'),
        ("seats", '"2"'),
    }
    assert [it[0] for it in sorted(facts) if it[1] == "title"] == ["Ina Roe", "Ulf Penn (staff 3)"]


def test_rows_have_kinds_namesakes_an_alias_and_equal_texts_one_node(school):
    triples = read_triples(school)
    assert {kind: len(nodes) for kind, nodes in triples.kinds.items()} == {"course": 2, "room": 2, "staff": 3}
    assert sorted(alias for _, alias in triples.aliases) == ["Atrium", "Atrium", "Ulf Penn", "Ulf Penn"]
    assert triples.names.count("2") == 1 and triples.values[triples.names.index("9.5")] == 9.5


def test_a_fact_cites_its_table_and_row_and_the_log_says_what_was_decided(school, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    sources = {
        it["relation"]: it["source"] for it in look_up(compile_graph(school, tmp_path / "g"), "room R-2")[0].facts
    }
    assert [it.kinds for it in look_up(tmp_path / "g", "Optics")] == [["course"]]
    assert {it.name for it in look_up(tmp_path / "g", "Atrium")} == {"Atrium (course)", "Atrium (room)"}
    assert sources["seats"] == "school.db, Rooms, row 2"
    assert 'Staff: 3 rows of kind "staff", named by FirstName+LastName, with key StaffId.' in caplog.text
    assert 'LeadId -> Staff.StaffId, as "lead"' in caplog.text


@pytest.mark.parametrize("save", [folder, workbook])
def test_files_give_the_facts_of_the_database(school, tmp_path, save):
    tables = tables_of(school)
    tables["Courses"][2] = (2, "Atrium", 2, 1)  # CSV would have 2.0.
    assert facts_of(save(tmp_path / "school", **tables)) == facts_of(school)


def test_a_key_of_two_columns_finds_one_row(tmp_path):
    script = """
    CREATE TABLE seat (hall, place, name, PRIMARY KEY (hall, place));
    CREATE TABLE ticket (id, h, p, FOREIGN KEY (h, p) REFERENCES seat);
    INSERT INTO seat VALUES (1, 12, 'Aisle'), (11, 2, 'Box'), (1, 2, NULL);
    INSERT INTO ticket VALUES (7, 11, 2), (8, '01', 2), (9, 1, NULL);
    """
    facts = facts_of(database(tmp_path / "a.db", script))
    assert {it for it in facts if it[1] == "seat"} == {("ticket 7", "seat", "Box"), ("ticket 8", "seat", "seat 1 2")}
    assert ("ticket 9", "h", '"1"') in facts


def test_what_is_left_out_is_named(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    script = """
    CREATE TABLE pet (name, photo, age, vet REFERENCES gone);
    CREATE TABLE unused (id, name);
    CREATE VIEW old AS SELECT * FROM pet;
    INSERT INTO pet VALUES ('Null', x'ff00', 'null', 4);
    """
    assert facts_of(database(tmp_path / "a.db", script)) == {("Null", "name", '"Null"'), ("Null", "vet", '"4"')}
    for said in ('"photo": its binary', 'left out: "old"', '"age": "null" is read as an empty', "gone, which is miss"):
        assert said in caplog.text


def test_text_in_another_encoding_needs_its_name(tmp_path):
    path = database(tmp_path / "a.db", "CREATE TABLE town (name); INSERT INTO town VALUES (CAST(x'4bf66c6e' AS TEXT));")
    with pytest.raises(InputError, match="--encoding"):
        facts_of(path)
    assert facts_of(path, encoding="cp1252") == {("Köln", "name", '"Köln"')}


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_the_database_and_its_folder_stay_as_they_are(tmp_path, journal):
    path = database(tmp_path / "a #1?.db", f"PRAGMA journal_mode = {journal}; {SCHOOL}")
    before = path.read_bytes(), path.stat().st_mtime_ns
    assert facts_of(path)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before and list(tmp_path.iterdir()) == [path]


def test_rows_that_are_still_in_the_log_are_read_and_renew_the_cache(tmp_path):
    path = database(tmp_path / "a.db", f"PRAGMA journal_mode = WAL; {SCHOOL}")
    assert look_up(path, "Optics")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("INSERT INTO Rooms VALUES ('R-3', 'Loft', 5)")
        assert look_up(path, "Loft")


def test_a_locked_database_is_refused_quickly(school):
    with closing(sqlite3.connect(school, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        start = time.monotonic()
        with pytest.raises(InputError, match="school.db is locked"):
            read_triples(school)
        assert time.monotonic() - start < 4


@pytest.mark.parametrize(
    "damage", [lambda it: it[:-4096], lambda it: it[:20], lambda it: it[:4096] + bytes(4096) + it[8192:]]
)
def test_a_damaged_database_is_refused(school, damage):
    school.write_bytes(damage(school.read_bytes()))
    with pytest.raises(InputError, match="school.db is cut off or damaged"):
        read_triples(school)


def test_a_table_or_cell_past_its_limit_is_refused(school, monkeypatch):
    database(school, "UPDATE Staff SET Title = hex(zeroblob(500001)) WHERE StaffId = 3")
    with pytest.raises(InputError, match='table "Staff", row 3, column "Title": a cell is longer than the limit'):
        read_triples(school)
    monkeypatch.setattr(limits, "MAX_TABLE_CELLS", 14)
    with pytest.raises(InputError, match='table "Staff" has more than the limit of 14 cells'):
        read_triples(school)


def random_database(path, rng):
    """Few different texts, so that names, keys and whole rows repeat."""
    texts = ["Ada", "ada", "Bo Li", "1", "2", "007", 1, 2, 3, 2.5, "1/2/2020", "cat 1", "cat #1", "Ada (cat)", None, ""]
    tables = rng.sample(["cat", "cats", "dog", "cat_dog", "user", "order"], rng.randint(1, 5))
    with closing(sqlite3.connect(path)) as connection, connection:
        for table in tables:
            own = rng.sample(
                ["name", "title", "first name", "last name", "size", "dog_id", "manager"], rng.randint(0, 3)
            )
            columns = dict.fromkeys(["id"] * (rng.random() < 0.7) + own, "")
            for column in ("a", "b")[: rng.randint(0, 2) if columns else 2]:
                columns[column] = f'REFERENCES "{rng.choice(tables)}" (id)'
            connection.execute(f'CREATE TABLE "{table}" ({", ".join(f"[{it}] {columns[it]}" for it in columns)})')
            for number in range(1, rng.randint(2, 8)):
                usual = {"id": number, "a": rng.randint(1, 5), "b": rng.randint(1, 5)}
                row = [usual[it] if it in usual and rng.random() < 0.9 else rng.choice(texts) for it in columns]
                connection.execute(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(row))})', row)


@pytest.mark.parametrize("seed", range(40))
def test_every_cell_is_in_the_graph_and_no_two_rows_are_one_node(tmp_path, seed):
    random_database(tmp_path / "a.db", random.Random(seed))
    triples, edges, cells = read_triples(tmp_path / "a.db"), defaultdict(list), defaultdict(set)
    for head, tail, table, row in zip(triples.heads, triples.tails, triples.cited, triples.cited_rows, strict=True):
        edges[triples.citations[table].removeprefix("a.db, "), row].append((head, tail))
        if triples.value_types[tail]:
            cells[head].add(triples.names[tail].lower().lstrip("0"))
    nodes, pairs = [], []
    for table, (_, *rows) in tables_of(tmp_path / "a.db").items():
        for number, row in enumerate(rows, 1):
            filled, own = [str(it) for it in row if it not in (None, "")], edges[table, number]
            if len(own) == 1 and len(filled) == 2:  # A table of two keys.
                pairs.append((table, *own[0]))
                ends = own[0]
            else:
                assert len(own) >= len(filled) and len({head for head, _ in own}) == bool(filled)
                nodes += {head for head, _ in own}
                ends = [tail for _, tail in own]
            for text in filled:  # It is a value, or a key to a row that has it.
                assert any(
                    triples.names[it] == text if triples.value_types[it] else text.lower().lstrip("0") in cells[it]
                    for it in ends
                ), (table, number, text)
    assert len(set(pairs)) == len(pairs)
    assert len({triples.names[it] for it in nodes}) == len(nodes) and not triples.value_types[nodes].any()
