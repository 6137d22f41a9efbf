import random

import networkx as nx
import pytest

from support.plain_retrieval import PlainGraph, random_triples
from support.topics import topic_encoder
from tellapart import RetrievalSettings, compile_graph
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import make_rows


def row_of(graph, question, choices, recognize=None, **settings):
    questions = [Question("q", question, tuple(choices))]
    return make_rows(questions, graph, RetrievalSettings(**settings), recognize).to_pylist()[0]


@pytest.mark.parametrize("longest", [1, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_triples_are_a_shortest_path_or_else_the_most_telling_edge(tmp_path, seed, longest):
    triples, chance = random_triples(seed, nodes=200, edges=150), random.Random(seed)
    graph, plain = compile_graph(triples, tmp_path / "graph"), PlainGraph(triples)
    facts = {" ".join(triple[:3]) for triple in triples}
    for _ in range(30):
        choice, *sources = chance.sample(sorted(plain.undirected), 4)
        row = row_of(
            graph,
            " ".join(sources),
            [choice, "nothing"],
            max_path_length=longest,
            max_triples=1,
            rank_facts="structure",
        )
        lines = row["triples"][0].splitlines()
        distances = nx.single_source_shortest_path_length(plain.undirected, choice, cutoff=longest)
        reached = [name for name in sources if name in distances]
        assert set(lines) <= facts and row["triples"][1] == ""
        if not reached:
            assert len(lines) == 1 and lines[0] in plain.most_telling(choice)
            continue
        node = min(reached, key=lambda name: (distances[name], plain.specificity(name)))
        assert len(lines) == distances[node]
        for line in lines:
            (node,) = set(line.split()[::2]) - {node}
        assert node == choice


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    triples = [("magazine", "AtLocation", "bookstore", 2), ("magazine", "RelatedTo", "bookstore", 1)]
    triples += [("bookstore", "UsedFor", "read", 9), *(("read", "Causes", f"e{number}x", 1) for number in range(5))]
    return compile_graph(triples, tmp_path_factory.mktemp("shop") / "graph")


def test_ties_go_to_the_specific_concept_then_the_heavier_edge(shop):
    row = row_of(shop, "Where do I read a magazine?", ["bookstore", "desert"], max_triples=3)
    expected = ["magazine at location bookstore", "bookstore used for read", "magazine related to bookstore"]
    assert row["triples"][0].splitlines() == expected
    assert row["concepts"] == ["magazine", "read", "bookstore", "desert"]


def test_a_recognizers_concepts_come_first(shop):
    row = row_of(shop, "Where do I read a magazine?", ["bookstore", "desert"], lambda _: [["read"]], max_triples=1)
    assert row["triples"][0] == "bookstore used for read"
    assert row["concepts"] == ["read", "bookstore", "desert"]


def test_contrastive_facts_lead_with_the_link_that_most_choices_share(tmp_path):
    triples = [("fountain pen", "AtLocation", place) for place in ("desk", "pocket", "blotter")]
    triples += [("pen", "AtLocation", "desk"), ("blotter", "UsedFor", "ink"), ("ink", "AtLocation", "inkwell")]
    graph = compile_graph([*triples, ("moon", "IsA", "rock")], tmp_path / "graph")
    question = "What takes ink from a fountain pen?"
    expected = {
        "desk": "fountain pen at location desk",
        "inkwell": "",
        "blotter": "fountain pen at location blotter\nblotter used for ink",
        "pocket": "fountain pen at location pocket",
        "moon": "",
    }
    for choices in (list(expected), list(expected)[::-1]):
        assert row_of(graph, question, choices, facts="contrastive")["triples"] == [expected[it] for it in choices]
    unshared = row_of(graph, question, ["inkwell", "pocket", "moon"], facts="contrastive")["triples"]
    assert unshared == ["ink at location inkwell", "fountain pen at location pocket", ""]


def test_a_name_inside_another_word_keeps_its_fact(tmp_path):
    graph = compile_graph([("pen", "AtLocation", "drawer"), ("drawer", "HasProperty", "open")], tmp_path / "graph")
    row = row_of(graph, "What is open and holds a pen?", ["drawer", "moon"], facts="contrastive")
    assert set(row["triples"][0].splitlines()) == {"pen at location drawer", "drawer has property open"}


def test_conceptnet_gives_text_its_own_edges_and_subgraphs_the_merged_ones(tmp_path):
    edges = ["Desires person cake", "HasPrerequisite baking cake", "HasA cake icing", "AtLocation people office"]
    (tmp_path / "edges.tsv").write_text("".join(edge.replace(" ", "\t") + "\t1\n" for edge in edges))
    graph = compile_graph(tmp_path / "edges.tsv", tmp_path / "graph", preset="conceptnet")
    row = row_of(graph, "What with icing is a person baking?", ["cake", "office"], max_triples=3)
    expected = {"person desires cake", "baking has prerequisite cake", "cake has a icing"}
    assert set(row["triples"][0].splitlines()) == expected
    assert {fact["relation"] for fact in row["facts"][0]} == {"Desires", "HasPrerequisite", "HasA"}
    (subgraph,) = graph.subgraphs(row["question"], ["cake"])
    assert sorted(subgraph.triples) == [("baking", "HasSubevent", "cake"), ("icing", "PartOf", "cake")]
    assert sorted(row["nodes"][0]) == sorted(subgraph.nodes) == ["baking", "cake", "icing"]


def test_a_conceptnet_file_with_no_edge_for_subgraphs_still_gives_facts(tmp_path):
    (tmp_path / "edges.tsv").write_text("Desires\tperson\tcake\t1\n")
    graph = compile_graph(tmp_path / "edges.tsv", tmp_path / "graph", preset="conceptnet")
    assert row_of(graph, "What does a person want?", ["cake", "mud"])["triples"] == ["person desires cake", ""]


def test_a_choice_gets_no_fact_sooner_than_an_unrelated_one(shop):
    asked = (shop, "What is in a bookstore?", ["magazine", "e1x"])
    assert row_of(*asked, max_triples=1)["triples"] == ["magazine at location bookstore", ""]
    assert row_of(*asked, max_triples=1, rank_facts="structure")["triples"][1] == "read causes e1x"
    assert row_of(*asked, max_path_length=2)["triples"][1] == "bookstore used for read\nread causes e1x"


def test_facts_rank_by_their_fit_to_the_question(tmp_path, monkeypatch, backbone):
    encoder = topic_encoder(monkeypatch, backbone, "headache migraine throbbing", "treats relieves")
    triples = [("aspirin", "causes", "headache", 9), ("aspirin", "treats", "headache"), ("aspirin", "sold to", "adult")]
    triples += [("triptan", "treats", "migraine"), ("triptan", "is a", "tablet"), ("insulin", "is a", "hormone")]
    triples += [(f"n{number}x", "is a", "thing") for number in range(20)]
    graph = compile_graph(triples, tmp_path / "graph", link_encoder=encoder)
    asked = (graph, "What relieves a throbbing headache in an adult?", ["aspirin", "triptan", "insulin"])
    assert row_of(*asked, max_triples=1)["triples"] == ["aspirin treats headache", "triptan treats migraine", ""]
    assert row_of(*asked)["triples"][0] == "aspirin treats headache\naspirin sold to adult"
    assert row_of(*asked, lambda _: [["adult"]], max_triples=1)["triples"][0] == "aspirin sold to adult"


@pytest.mark.parametrize(
    ("version", "words", "count"), [(4, "birth place", 1), (3, "birth place", 1), (2, "dbo:birth place", 2)]
)
def test_only_a_stored_graph_retrieves_by_a_relations_prefix(tmp_path, version, words, count):
    graph = compile_graph([("Ada", "dbo:birthPlace", "Ulm"), ("Ada", "dbp:birthPlace", "Ulm")], tmp_path / "graph")
    graph.manifest = graph.manifest.changed(retrieval_version=version)
    assert graph.relation_words("dbo:birthPlace") == words
    row = row_of(graph, "Where was Ada born?", ["Ulm", "nowhere"], facts="paths")
    assert row["triples"][0].splitlines() == ["Ada birth place Ulm"] * count and len(row["facts"][0]) == count


@pytest.mark.parametrize("facts", ["shortest", "contrastive", "paths"])
def test_the_forms_of_a_word_give_one_fact_but_a_stored_graph_keeps_both(tmp_path, facts):
    triples = [(name, "AtLocation", "shop") for name in ("library", "libraries")]
    triples += [("shop", "UsedFor", "read"), *(("read", "Causes", f"e{number}x") for number in range(5))]
    graph = compile_graph(triples, tmp_path / "graph")
    asked = (graph, "Where are libraries, to read in?", ["shop", "desert"])
    assert {it["relation"] for it in row_of(*asked, facts=facts)["facts"][0]} == {"AtLocation", "UsedFor"}
    graph.manifest = graph.manifest.changed(retrieval_version=3)
    assert {it["head"] for it in row_of(*asked, facts=facts)["facts"][0]} == {"library", "libraries"}


def test_choices_share_a_link_whichever_form_of_its_concept_they_have(tmp_path):
    triples = [("pen", "AtLocation", "desk"), ("pens", "AtLocation", "shop"), ("ink", "AtLocation", "inkwell")]
    asked = (compile_graph(triples, tmp_path / "graph"), "Where is a pen with ink?", ["desk", "shop", "inkwell"])
    assert row_of(*asked, facts="contrastive")["triples"] == ["pen at location desk", "pens at location shop", ""]


def test_a_turned_fact_repeats_only_a_symmetric_one_and_titles_stay_apart(tmp_path):
    triples = [(one, it, other) for it in ("Antonym", "eats") for one, other in (("cat", "dog"), ("dog", "cat"))]
    graph = compile_graph([*triples, ("Alien", "stars", "Weaver"), ("Aliens", "stars", "Weaver")], tmp_path / "graph")
    row = row_of(graph, "Who is in Alien and Aliens, with a cat?", ["dog", "Weaver"], max_triples=4)
    assert [sorted(it["relation"] for it in own) for own in row["facts"]] == [
        ["Antonym", "eats", "eats"],
        ["stars"] * 2,
    ]
