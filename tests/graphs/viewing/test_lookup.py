import json

import pytest

from support.files import save
from support.running import run_cli
from tellapart import InputError, TableOptions, compile_graph, look_up

EDGES = """head,relation,tail,citation
1,treats,2,Handbook p. 4
1,causes,3,
4,interacts with,1,Leaflet
1,treats,2,Leaflet
5,is a,6,
7,is a,8,
9,is a,6,
"""
NODES = """id,name,aliases,description
1,aspirin,ASA;acetylsalicylic acid,A pain reliever.
2,fever,,
3,stomach ulcer,,
4,warfarin,,
5,PET,,A kind of scan.
6,scan,,
7,pet,,
8,animal,,
9,fever,,A film.
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lookup")
    return compile_graph(save(folder, "drugs.csv", EDGES), folder / "graph", nodes=save(folder, "nodes.csv", NODES))


def test_facts_are_grouped_by_relation_and_cite_their_row_or_file(graph, capsys):
    assert run_cli(capsys, "facts", graph.folder, "aspirin").out.splitlines() == [
        "aspirin",
        "Aliases: ASA; acetylsalicylic acid",
        "Definition: A pain reliever.",
        "causes (1)",
        "  aspirin -> stomach ulcer  [drugs.csv]",
        "interacts with (1)",
        "  warfarin -> aspirin  [Leaflet]",
        "treats (1)",
        "  aspirin -> fever  [Handbook p. 4; Leaflet]",
    ]
    lines = run_cli(capsys, "facts", graph.folder, "warfarin", "--json").out.splitlines()
    fact = {"head": "warfarin", "relation": "interacts with", "tail": "aspirin", "source": "Leaflet"}
    assert list(map(json.loads, lines)) == [fact]


def test_a_name_is_found_in_any_case_and_by_alias_unless_a_node_has_it_as_written(graph):
    found = {name: [it.name for it in look_up(graph, name)] for name in ("Stomach_Ulcer", "asa", "PET", "pet", "Pet")}
    assert sorted(found.pop("Pet")) == ["PET", "pet"]
    assert found == {"Stomach_Ulcer": ["stomach ulcer"], "asa": ["aspirin"], "PET": ["PET"], "pet": ["pet"]}


def test_a_node_does_not_borrow_the_description_of_its_namesake(graph):
    assert {it.facts[0]["relation"]: it.definition for it in look_up(graph, "fever")} == {
        "treats": "",
        "is a": "A film.",
    }
    assert look_up(graph, "pet")[0].definition == ""


def test_an_unknown_name_gets_near_ones(graph, capsys):
    done = run_cli(capsys, "facts", graph.folder, "asprin", "--json")
    assert (done.code, done.out) == (2, "") and 'Did you mean "aspirin"?' in done.err
    for name, near in [("ulcer", ["stomach ulcer"]), ("acetylsalicilic acid", ["aspirin"]), ("zzz", []), ("", [])]:
        with pytest.raises(InputError) as error:
            look_up(graph, name)
        assert error.value.suggestions == near


def test_a_model_folder_and_its_file_of_triples_show_the_same_facts(world, trained):
    name = (world / "facts.csv").read_text().splitlines()[1].split(",")[0]
    (entry,) = look_up(trained("text"), name)
    assert [entry] == look_up(world / "facts.csv", name) and {it["source"] for it in entry.facts} == {"facts.csv"}


@pytest.mark.parametrize(
    ("name", "content", "columns", "source"),
    [
        ("f.csv", "head,relation,tail,source\na,r,b,Book\n", {}, "Book"),
        ("f.csv", "source,relation,target\na,r,b\n", {}, "f.csv"),
        ("f.csv", "source,relation,target,Reference\na,r,b,Book\n", {}, "Book"),
        ("f.csv", "head,relation,tail,source,citation\na,r,b,Web,Book\n", {}, "f.csv"),
        ("f.csv", "head,relation,tail,source,citation\na,r,b,Web,Book\n", {"citation": "citation"}, "Book"),
        ("f.csv", "head,relation,tail,source\na,r,b,Book\n", {"citation": ""}, "f.csv"),
        ("f.csv", "a,r,b,Book\n", {"citation": "4"}, "Book"),
        ("f.json", [{"head": "a", "relation": "r", "tail": "b", "sources": ["Web", "Book"]}], {}, "Book; Web"),
        ("f.json", [{"head": "a", "relation": "r", "tail": "b", "source": {"page": 4}}], {}, "f.json"),
    ],
)
def test_a_column_is_cited_only_where_it_can_be_nothing_else(tmp_path, name, content, columns, source):
    (entry,) = look_up(save(tmp_path, name, content), "a", TableOptions(columns=columns))
    assert entry.facts == [{"head": "a", "relation": "r", "tail": "b", "source": source}]
