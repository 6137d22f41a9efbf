import csv
import random
from datetime import datetime

import networkx as nx
import pytest
import rdflib

from support.files import aliases_of, descriptions_of, edges_of, facts_of, save
from support.kinds import kinds_of, shop, values_of
from support.running import run_cli
from tellapart import InputError, compile_graph, export_graph
from tellapart.graphs.editing.stored import stored_triples
from tellapart.graphs.rdf_terms import IS_OF_KIND, PREFIXES, node_term

AWKWARD = [
    *("=SUM(A1:A9)", "'=1+1", "''@x", "+5", "-", "@home", "'tis", "007", "1e5", "NA", "None", "true", "head", "tail"),
    *('say "hi"', '"', "it's", "a,b", "a;b;c;d", "x|y|z", "two\nlines", "tab\there", "back\\slash", "\\", "\\u0041"),
    *("PET", "pet", "Pet", "café", "日本語", "😀", "a & b", "<b>", "]]>", "&amp;", "#1", "%41", "100%", ".", "a.", "_"),
    *("http://example.org/a b#c", "<http://example.org/x>", "urn:x", "_:b0", "[1, 2]", "{}", "Directed", "a<SEP>b"),
    *("n0", "17", "~{", "+AGE-", "```", "sep=;", "label", "a\x85b", "a\x7fb"),
]


def awkward_graph(seed):
    """Some nodes share a name, and some have no facts."""
    chance, graph = random.Random(seed), nx.MultiDiGraph()
    for node in range(40):
        aliases, description = chance.sample(AWKWARD, chance.randrange(3)), chance.choice(["", *AWKWARD])
        graph.add_node(node, name=chance.choice(AWKWARD), aliases=aliases, description=description)
        graph.nodes[node]["kind"] = chance.sample([":a", *AWKWARD], chance.randrange(3))
    for _ in range(50):
        fields = {"relation": chance.choice(AWKWARD), "weight": chance.choice([1, 0.1, -2.5, 1e-7, 3e12])}
        fields |= {key: chance.choice(AWKWARD) for key in ("citation", "wording") if chance.random() < 0.3}
        graph.add_edge(chance.randrange(35), chance.randrange(35), **fields)
    return graph


def weights_and_sentences(graph):
    triples = stored_triples(graph)
    weights = dict(sorted(zip(triples.named(), triples.weights.tolist(), strict=True)))
    return {fact: (weight, graph.word(*fact)) for fact, weight in weights.items()}


@pytest.mark.parametrize("suffix", ["csv", "graphml", "ttl"])
@pytest.mark.parametrize("seed", range(6))
def test_an_exported_graph_compiles_to_the_same_facts(tmp_path, seed, suffix):
    first = compile_graph(awkward_graph(seed), tmp_path / "first")
    again = compile_graph(export_graph(first, tmp_path / f"out.{suffix}"), tmp_path / "again")
    facts, before, after = facts_of(first), stored_triples(first), stored_triples(again)
    assert facts_of(again).keys() == facts.keys() and len(facts) > 40
    if suffix != "csv":
        assert sorted(after.names) == sorted(before.names) and aliases_of(after) == aliases_of(before)
        assert kinds_of(again) == kinds_of(first) and again.kinds.labels.keys() == first.kinds.labels.keys() != set()
        assert sorted(after.descriptions.values()) == sorted(before.descriptions.values())
    if suffix != "ttl":
        assert weights_and_sentences(again) == weights_and_sentences(first)
        assert all(source in facts_of(again)[fact] for fact, source in facts.items() if source and "; " not in source)


@pytest.mark.parametrize("suffix", ["graphml", "ttl"])
def test_kinds_and_values_read_back(tmp_path, suffix):
    facts = [("Ann", "is a", "clerk"), ("clerk", "is a", "worker"), ("Ann", "starts", "9:30 pm")]
    facts += [("Ann", "born", "1 May 1970"), ("Ann", "owes", "-0.00001"), ("Ann", "saved", "1e21")]
    first = compile_graph([compile_graph(shop(), tmp_path / "shop"), facts], tmp_path / "first")
    again = compile_graph(export_graph(first, tmp_path / f"out.{suffix}"), tmp_path / "again")
    assert facts_of(again).keys() == facts_of(first).keys() and sorted(again.names) == sorted(first.names)
    assert values_of(again) == values_of(first) and kinds_of(again) == kinds_of(first)
    assert [*again.kinds.labels] == ["item", "shelf"] and values_of(again)["code"] == ("TEXT", {"007": None})
    assert suffix == "ttl" or again.source("pen", "stock", "2") == "shop, item, row 2"


def test_other_tools_read_kinds_and_typed_values(tmp_path):
    facts = [("Ann", "is a", "clerk"), ("clerk", "is a", "worker"), ("Ann", "born", "1 May 1970")]
    graph = compile_graph([compile_graph(shop(), tmp_path / "shop"), facts], tmp_path / "graph")
    turtle = rdflib.Graph().parse(export_graph(graph, tmp_path / "g.ttl"))

    def found(pattern):
        return [row[0].toPython() for row in turtle.query(f"SELECT ?x WHERE {{ {pattern} }}", initNs=PREFIXES)]

    assert found("?it a kind:item ; relation:price/rdf:value ?n ; rdfs:label ?x FILTER(?n > 1000)") == ["ink"]
    assert found(f"?it {IS_OF_KIND} kind:worker ; relation:born/rdf:value ?x") == [datetime(1970, 5, 1)]
    for node in graph.nodes("2"):
        assert found(f"{node_term(graph, node)} rdf:value ?x") == [2] * bool(graph.values.types[node])
    nodes = nx.read_graphml(export_graph(graph, tmp_path / "g.graphml")).nodes
    assert (nodes["pen"]["kind"], nodes["$1,200"]["number"]) == ("item", 1200.0)
    assert nodes["1 May 1970"]["date"] == "1970-05-01T00:00:00"


def test_two_nodes_of_one_name_stay_apart_in_a_csv_file(tmp_path):
    graph = nx.DiGraph([(1, "Sun", {"relation": "orbits"}), ("thermometer", 2, {"relation": "holds"})])
    nx.set_node_attributes(graph, {1: "Mercury", 2: "Mercury"}, "name")
    again = stored_triples(compile_graph(export_graph(graph, tmp_path / "out.csv"), tmp_path / "again"))
    assert edges_of(again) == [("Mercury", "orbits", "Sun"), ("thermometer", "holds", "Mercury")]
    assert not set(again.heads) & set(again.tails)


def test_no_text_in_a_csv_file_starts_a_formula(tmp_path):
    graph = [{"head": it, "relation": it, "tail": "x", "source": it} for it in AWKWARD]
    with export_graph(graph, tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=SUM(A1:A9)" in cells and not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_other_tools_read_the_names_aliases_and_definitions(tmp_path, capsys):
    edges = save(tmp_path, "edges.csv", "head,relation,tail\nfish,lives in,big river\n")
    nodes = save(tmp_path, "nodes.csv", "name,aliases\nfish,trout;pike\n")
    terms = save(tmp_path, "terms.csv", "term,definition\nfish,It swims.\n")
    graph = compile_graph(edges, tmp_path / "graph", nodes=nodes, dictionary=terms)
    said = {
        it: run_cli(capsys, "export", graph.folder, "--out", tmp_path / f"g.{it}").err
        for it in ("csv", "graphml", "ttl")
    }
    assert (
        "no place for the graph's aliases, definitions." in said["csv"]
        and "warning" not in said["graphml"] + said["ttl"]
    )
    network = nx.read_graphml(tmp_path / "g.graphml")
    assert network.nodes["fish"] == {"name": "fish", "aliases": "pike; trout", "description": "It swims."}
    assert network.edges["fish", "big river"] == {"relation": "lives in", "weight": 1.0, "citation": "edges.csv"}
    turtle = rdflib.Graph().parse(tmp_path / "g.ttl")
    fish = turtle.value(None, rdflib.RDFS.label, rdflib.Literal("fish"))
    said = set(map(str, turtle.objects(fish))) - {"urn:tellapart:kind:head_of_lives_in"}
    assert said == {"fish", "pike", "trout", "It swims.", "urn:tellapart:node:big_river"}
    assert descriptions_of(stored_triples(compile_graph(tmp_path / "g.ttl", tmp_path / "again"))) == {
        "fish": "It swims."
    }


@pytest.mark.parametrize("name", ["a\x01b", "a\x00b", "a\x1b$Bb", "a\ufffeb"])
def test_a_character_that_xml_forbids_is_refused_there_and_kept_elsewhere(tmp_path, name):
    graph = compile_graph([(name, "r", "x")], tmp_path / "graph")
    with pytest.raises(InputError, match=r"U\+\w{4}, which XML does not allow"):
        export_graph(graph, save(tmp_path, "out.graphml", "earlier"))
    assert (tmp_path / "out.graphml").read_text() == "earlier"
    for file in ("out.csv", "out.ttl"):
        assert list(facts_of(compile_graph(export_graph(graph, tmp_path / file), tmp_path / "again"))) == [
            (name, "r", "x")
        ]


def test_an_unknown_format_and_the_graphs_own_file_are_refused(tmp_path, capsys):
    facts = save(tmp_path, "facts.csv", "head,relation,tail\na,r,b\n")
    assert ".csv, .graphml or .ttl" in run_cli(capsys, "export", facts, "--out", tmp_path / "out.json").err
    assert "would overwrite" in run_cli(capsys, "export", facts, "--out", facts).err
