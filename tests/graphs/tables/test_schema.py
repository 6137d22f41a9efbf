import json

import pytest

from support.records import facts_of, folder, warnings_in
from tellapart import TableOptions, compile_graph
from tellapart.storage.errors import InputError


@pytest.fixture
def tables(tmp_path):
    return folder(
        tmp_path / "tables",
        users="id,name,nick,password / 1,Ina,ink,secret / 2,Ulf,oil,hidden",
        staff="id,name / 1,Tess / 2,Orlo",
        cups="id,name,owner_id,won / 7,Gold,2,1/2/2020",
        staff_cups="staff_id,cup_id / 1,7",
    )


def schema(tmp_path, value):
    (tmp_path / "my.json").write_text(json.dumps(value))
    return tmp_path / "my.json"


def test_the_written_schema_gives_the_same_graph(tables, tmp_path):
    first = compile_graph(tables, tmp_path / "a")
    again = compile_graph(tables, tmp_path / "b", options=TableOptions(schema=tmp_path / "a" / "schema.json"))
    assert again.digest == first.digest


def test_a_schema_corrects_each_decision(tables, tmp_path, caplog):
    corrections = {
        "users": {
            "kind": "fan",
            "name": "nick",
            "columns": {"password": {"skip": True}, "name": {"relation": "called"}},
        },
        "cups": {"name": None, "columns": {"owner_id": {"points_to": "users"}, "won": {"spelling": "day first"}}},
        "staff_cups": {"edges": ["cup_id", "staff_id"], "columns": {"staff_id": {"relation": "kept by"}}},
    }
    facts = facts_of(tables, schema=schema(tmp_path, corrections))
    assert facts > {("cup 7", "owner", "oil"), ("oil", "called", '"Ulf"'), ("cup 7", "kept by", "Tess")}
    assert "secret" not in str(facts) and not warnings_in(caplog)
    assert "Tess" not in str(facts_of(tables, schema=schema(tmp_path, {"staff": {"skip": True}})))


@pytest.mark.filterwarnings("ignore:.*was edited")
def test_a_folder_keeps_its_corrected_schema(tables, tmp_path):
    out = compile_graph(tables, tmp_path / "graph").folder
    written = json.loads((out / "schema.json").read_text())
    written["cups"]["columns"]["owner_id"]["points_to"] = "staff.id"
    (out / "schema.json").write_text(json.dumps(written))
    for source in (tables, tables, [out, [("Gold", "is", "heavy")]], tables):
        assert compile_graph(source, out).edges("Gold", "owner", "Orlo")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"user": {}}, 'my.json has "user", but the tables are "cups"'),
        ({"users": {"nmae": "nick"}}, "my.json, users > nmae: there is no such field"),
        ({"users": {"key": "number"}}, 'users.csv has no column "number"'),
        ({"cups": {"columns": {"won": {"spelling": "British"}}}}, "'day first', 'month first'"),
        ({"cups": {"columns": {"owner_id": {"points_to": "users.uid"}}}}, 'points it to "users.uid"'),
        ({"cups": {"edges": ["id", "name"]}}, "a table of just two keys"),
    ],
)
def test_a_mistake_in_the_schema_is_named(tables, tmp_path, value, message):
    with pytest.raises(InputError, match=message):
        facts_of(tables, schema=schema(tmp_path, value))
