import random

import networkx as nx
import pytest

from support.plain_retrieval import random_triples
from tellapart import InputError, RetrievalSettings, compile_graph
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import make_rows
from tellapart.graphs.searching import fitting_paths as module
from tellapart.graphs.searching.fitting_paths import fitting_paths
from tellapart.graphs.walking import Edge

BY_PATHS = {"hops": 3, "prune": "paths", "facts": "paths", "max_path_length": 3, "max_triples": 1}


def row_of(graph, question, choices, **settings):
    questions = [Question("q", question, tuple(choices))]
    return make_rows(questions, graph, RetrievalSettings(**BY_PATHS | settings)).to_pylist()[0]


@pytest.fixture(scope="module")
def ships(tmp_path_factory):
    """Many paths of one kind lead from Avrel to Kelmar through its port, and one of each other kind."""
    facts = [("Avrel", "home_port", "Orsk"), ("Avrel", "designed_by", "Quill"), ("Avrel", "insured_by", "Vesk")]
    for number in range(20):
        facts += [(f"Barge{number}", "home_port", "Orsk"), (f"Barge{number}", "sails_to", "Kelmar")]
    for ship, relation, firm in (("Tarn", "designed_by", "Quill"), ("Ulm", "insured_by", "Vesk")):
        facts += [(ship, relation, firm), (ship, "sails_to", "Kelmar"), (ship, "sails_to", "Ivrith")]
    return compile_graph(facts, tmp_path_factory.mktemp("ships") / "graph")


@pytest.mark.parametrize(("word", "firm", "ship"), [("designer", "Quill", "Tarn"), ("insurer", "Vesk", "Ulm")])
def test_the_path_that_fits_the_question_is_kept_whole(ships, word, firm, ship):
    row = row_of(ships, f"Where do ships with the same {word} as Avrel go?", ["Kelmar", "nowhere"], max_nodes=6)
    assert row["nodes"] == [["Kelmar", "Avrel", firm, ship], ["Avrel"]] and row["node_types"] == [[1, 0, 2, 2], [0]]
    edges = zip(row["edge_heads"][0], row["edge_relations"][0], row["edge_tails"][0], strict=True)
    named = {(row["nodes"][0][head], row["relations"][at], row["nodes"][0][tail]) for head, at, tail in edges}
    relation = f"{word[:-1]}d_by"
    facts = [("Avrel", relation, firm), (ship, relation, firm), (ship, "sails_to", "Kelmar")]
    assert named == set(facts) and [[tuple(it.values()) for it in own] for own in row["facts"]] == [facts, []]


@pytest.mark.parametrize(("word", "firm", "ship"), [("designer", "Quill", "Tarn"), ("insurer", "Vesk", "Ulm")])
def test_a_graphs_own_subgraphs_keep_the_path_that_fits_too(ships, word, firm, ship):
    question, settings = f"Where do ships with the same {word} as Avrel go?", RetrievalSettings(**BY_PATHS, max_nodes=6)
    assert ships.subgraphs(question, ["Kelmar"], settings)[0].nodes == ["Kelmar", "Avrel", firm, ship]


def test_every_kind_of_path_comes_before_a_second_of_the_best_kind(ships):
    row = row_of(ships, "Where do ships from the home port of Avrel go?", ["Kelmar", "Ivrith"], max_nodes=9)
    assert row["nodes"][0][2] == "Orsk" and set(row["nodes"][0][4:]) == {"Quill", "Tarn", "Vesk", "Ulm"}


def test_a_direct_edge_survives_the_cut_at_a_hub(ships, monkeypatch):
    monkeypatch.setattr(module, "_MOST_NEIGHBOURS", 3)
    for question, choice in (("Tarn", "Kelmar"), ("Kelmar", "Tarn")):
        assert row_of(ships, f"What of {question}?", [choice, "nowhere"])["triples"][0] == "Tarn sails to Kelmar"


@pytest.mark.parametrize("longest", [1, 2, 3])
def test_with_room_for_all_they_are_the_simple_paths_of_networkx(tmp_path, longest):
    triples, chance = random_triples(0, nodes=30, edges=120), random.Random(0)
    walker, plain = compile_graph(triples, tmp_path / "graph").walker, nx.MultiDiGraph()
    edges = walker._arrays
    for node in range(len(edges.upward)):
        for entry in range(*edges.offsets[node : node + 2]):
            plain.add_edge(node, int(edges.neighbours[entry]), int(edges.codes[entry]))
    total = 0
    for _ in range(20):
        linked = chance.sample(sorted(plain), 4)
        expected = [
            [Edge.of_step(node, step, other) for node, other, step in path]
            for start in linked[:2]
            for path in nx.all_simple_edge_paths(plain, start, linked[2:], longest)
            if not {it[1] for it in path[:-1]} & set(linked)
        ]
        assert sorted(fitting_paths(walker, linked[:2], linked[2:], None, longest, 10**6)) == sorted(expected)
        total += len(expected)
    assert total > 10


def test_facts_on_paths_refuse_four_edges():
    with pytest.raises(InputError, match="at most three edges"):
        RetrievalSettings(facts="paths", max_path_length=4)
