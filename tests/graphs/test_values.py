import logging

import pytest

from support.files import save
from support.kinds import kinds_of, shop, values_of
from tellapart import compile_graph, look_up
from tellapart.storage.tables.reader import TableOptions

DAY = 86_400


def test_a_relation_has_numbers_or_dates_when_its_tails_do(tmp_path):
    facts = [("2012", "year", "2009"), ("Up", "year", "2012"), ("Up", "cost", "$1,200"), ("2012", "cost", "n/a")]
    facts += [("Up", "shown", "2 Jan 1970"), ("Up", "seen", "1/2/1970"), ("Up", "tag", "2009"), ("Up", "tag", "sky")]
    graph = compile_graph([*facts, ("Up", "like", "Up")], tmp_path / "graph")
    values = values_of(graph)
    assert values.pop("tag")[0] == "TEXT" and values == {
        "cost": ("NUMBER", {"$1,200": 1200, "n/a": None}),
        "seen": ("TEXT", {"1/2/1970": None}),
        "shown": ("DATE", {"2 Jan 1970": DAY}),
        "year": ("NUMBER", {"2009": 2009, "2012": 2012}),
    }
    assert [look_up(graph, it)[0].kinds for it in ("2009", "2012")] == [["number"], []]


def test_a_relation_that_reads_a_shared_text_otherwise_has_no_values(tmp_path):
    facts = [("x", "a", "1,200"), ("x", "a", "1,200.5"), ("x", "b", "1,200"), ("x", "b", "2,5")]
    values = values_of(compile_graph(facts, tmp_path / "graph"))
    assert values["a"] == ("NUMBER", {"1,200": 1200, "1,200.5": 1200.5}) and values["b"][0] == "TEXT"


@pytest.mark.parametrize(
    ("separator", "other", "value", "said"),
    [
        (",", "red", 9.8, "is read as 9.8."),
        ("\t", "2.5", 9.8, "is read as 9.8."),
        (";", "2,5", 9800, "is read as 9800."),
        (";", "13.01.2024", 9800, "is read as 9800."),
        (";", "red", None, "reads in two ways"),
        (",", '"2,5"', None, "reads in two ways"),
    ],
)
def test_the_rest_of_a_file_of_triples_shows_its_decimal_mark(tmp_path, caplog, separator, other, value, said):
    caplog.set_level(logging.INFO)
    rows = [("head", "relation", "tail"), ("van", "price", "9.800"), ("van", "other", other)]
    path = save(tmp_path, "cars.csv", "".join(separator.join(it) + "\n" for it in rows))
    graph = compile_graph(path, tmp_path / "graph")
    assert values_of(graph)["price"][1] == {"9.800": value}
    assert f'cars.csv, row 2, relation "price": "9.800" {said}' in caplog.text
    added = compile_graph([graph, [("cab", "price", "19.600")]], graph.folder)
    assert values_of(added)["price"][1] == {"9.800": value, "19.600": value and 2 * value}


@pytest.mark.parametrize(("weight", "value"), [("0,5", 9800), ("0.5", 9.8)])
def test_weights_show_the_decimal_mark_too(tmp_path, weight, value):
    path = save(tmp_path, "cars.csv", f"head;relation;tail;weight\nvan;price;9.800;{weight}\n")
    assert values_of(compile_graph(path, tmp_path / "graph"))["price"][1] == {"9.800": value}


def test_a_tail_that_does_not_show_its_day_is_named(tmp_path, caplog):
    compile_graph([("Ina", "likes", "tea"), ("Ina", "born", "1/2/1970")], tmp_path / "graph")
    assert 'item 2, relation "born": "1/2/1970" reads in two ways' in caplog.text


def test_a_typed_literal_has_its_value_and_keeps_its_text(tmp_path):
    turtle = """@prefix : <http://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        :a :size "1.200"^^xsd:decimal, 950 ; :on "1970-01-02Z"^^xsd:date ; :at "00:01:00"^^xsd:time ;
           :built "-0500-01-01"^^xsd:date ; :top "INF"^^xsd:double ."""
    assert values_of(compile_graph(save(tmp_path, "g.ttl", turtle), tmp_path / "graph")) == {
        "size": ("NUMBER", {"1.200": 1.2, "950": 950}),
        "on": ("DATE", {"1970-01-02Z": DAY}),
        "at": ("TIME", {"00:01:00": 60}),
        "built": ("TEXT", {"-0500-01-01": None}),
        "top": ("TEXT", {"INF": None}),
    }


def test_added_facts_tell_a_value_from_the_row_of_that_name(tmp_path):
    stored = compile_graph(shop(), tmp_path / "graph")
    graph = compile_graph(
        [stored, [("ink", "stock", "2"), ("cap", "stock", "5"), ("cap", "price", "$9.99")]], stored.folder
    )
    graph = compile_graph([graph, [("2", "colour", "red")]], graph.folder)
    shelf, value = sorted(graph.nodes("2"), key=graph.values.types.__getitem__)
    assert [it["relation"] for it in graph.facts(shelf)] == ["colour", "place", "shelf"]
    assert [it["head"] for it in graph.facts(value)] == ["ink", "pen"] and len(graph.nodes("$9.99")) == 1
    assert values_of(graph)["stock"] == ("NUMBER", {"2": 2, "5": 5}) and kinds_of(graph)["shelf"] == ["2"]


def test_a_corrected_value_has_the_number_of_its_new_name(tmp_path):
    renamed = compile_graph(shop(), tmp_path / "renamed", same=[("$8", "$9.99")])
    assert values_of(renamed)["price"] == ("NUMBER", {"$8": 8, "$1,200": 1200})
    for kept, other, number in (("$9.99", "$1,200", 9.99), ("$1,200", "$9.99", 1200)):
        merged = compile_graph(shop(), tmp_path / kept, same=[(kept, other)])
        assert values_of(merged)["price"] == ("NUMBER", {kept: number})


FILMS = "id,title,year\n1,1984,1984\n2,Up,null\n3,Heat,1995\n"


def test_a_column_of_text_that_shares_a_cell_with_numbers_stays_text(tmp_path):
    save(tmp_path, "films.csv", FILMS)
    values = values_of(compile_graph(tmp_path / "films.csv", tmp_path / "graph", options=TableOptions(records=True)))
    assert values["title"][0] == "TEXT" and values["year"] == ("NUMBER", {"1984": 1984, "1995": 1995})


def test_a_correction_by_name_means_the_row_and_not_the_cell_with_its_name(tmp_path):
    stored = compile_graph(save(tmp_path, "films.csv", FILMS), tmp_path / "graph", options=TableOptions(records=True))
    same, nodes = [("up", "Oben"), ("Heat!", "Heat")], [{"name": "1984", "description": "A film."}]
    graph = compile_graph(stored, stored.folder, same=same, nodes=save(tmp_path, "nodes.json", nodes))
    assert [(it.name, it.kinds) for it in look_up(graph, "Oben")] == [("Up", ["film"])]
    assert kinds_of(graph) == {"film": ["1984", "Heat!", "Up"]}
    assert [it.kinds for it in look_up(graph, "1984") if it.definition] == [["film"]]
