from collections import Counter

import pytest

from support.rivers import FACTS
from tellapart import QuestionsBuilder, RetrievalSettings, compile_graph, export_graph
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import make_rows
from tellapart.graphs.linking_files import linked_as_trained, with_link_flags
from tellapart.storage.errors import InputError


def triples(facts):
    return [(it["head"], it["relation"], it["tail"]) for it in facts]


def all_facts(graph):
    return {it for node in range(len(graph.names)) for it in triples(graph.facts(node))}


def test_a_name_gives_its_nodes_and_a_node_its_facts(rivers):
    (node,) = rivers.nodes("galdor")
    assert rivers.names[node] == "Galdor" and rivers.nodes("Nowhere") == []
    assert sorted(triples(rivers.facts(node))) == sorted(it for it in FACTS if "Galdor" in it)


def test_the_facts_between_two_nodes_go_either_way_and_keep_their_own_sources(tmp_path):
    (tmp_path / "one.csv").write_text("head,relation,tail\nAda,knows,Ben\nAda,knows,Ada\nBen,knows,Cy\n")
    (tmp_path / "two.csv").write_text("head,relation,tail\nBen,pays,Ada\n")
    graph = compile_graph([tmp_path / "one.csv", tmp_path / "two.csv"], tmp_path / "graph")
    (ada,), (ben,), (cy,) = map(graph.nodes, ("Ada", "Ben", "Cy"))
    both = {("Ada", "knows", "Ben", "one.csv"), ("Ben", "pays", "Ada", "two.csv")}
    for ends in ((ada, ben), (ben, ada)):
        assert {tuple(it.values()) for it in graph.between(*ends)} == both
    assert triples(graph.between(ada, ada)) == [("Ada", "knows", "Ada")] and graph.between(ada, cy) == []
    smaller = graph.without([("Ada", "knows", "Ben"), ("Ada", "knows", "Ada")])
    assert [tuple(it.values()) for it in smaller.facts(ada)] == [("Ben", "pays", "Ada", "two.csv")]


def test_a_walk_follows_relations_by_name_in_either_direction(rivers):
    walk = rivers.walk(rivers.nodes("Ada Quill"), ["^has_mayor", "borders"])
    assert [rivers.names[node] for node in walk.nodes] == ["Hestin"]
    with pytest.raises(InputError, match='no relation "owns"'):
        rivers.walk(rivers.nodes("Galdor"), ["owns"])


@pytest.mark.parametrize("settings", [{}, {"prune": "paths", "facts": "paths"}])
def test_a_graph_without_a_fact_has_it_in_no_search_and_the_whole_graph_keeps_it(rivers, settings):
    fact, question = ("Galdor", "borders", "Hestin"), Question("", "What borders Galdor?", ("Hestin", "Avrel"))
    for graph, has_it in ((rivers.without([fact]), False), (rivers, True)):
        (row,) = make_rows([question], graph, RetrievalSettings(**settings)).to_pylist()
        assert (fact in triples(row["facts"][0])) == has_it and row["facts"][1]
        subgraph, _ = graph.subgraphs(question.question, question.choices, RetrievalSettings(**settings))
        assert (fact in subgraph.triples) == has_it
        assert len(graph.walk(graph.nodes("Galdor"), ["borders"]).nodes) == has_it
        assert set(FACTS) - all_facts(graph) == (set() if has_it else {fact})


def test_a_fact_also_leaves_the_subgraphs_that_show_it_merged(tmp_path):
    (tmp_path / "cn.tsv").write_text("HasA\tcar\twheel\t1\nRelatedTo\tcar\twheel\t1\n")
    graph = compile_graph(tmp_path / "cn.tsv", tmp_path / "graph", preset="conceptnet")
    for fact in (("car", "HasA", "wheel"), ("wheel", "PartOf", "car")):
        smaller = graph.without([fact])
        assert smaller.subgraphs("A car?", ["wheel"])[0].triples == [("car", "RelatedTo", "wheel")]
        assert all_facts(smaller) == {("car", "RelatedTo", "wheel")}
    assert graph.without_edges().subgraphs("A car?", ["wheel"])[0].nodes == ["wheel", "car"]


def test_a_graph_with_no_edges_still_links(rivers):
    empty = rivers.without_edges()
    (subgraph,) = empty.subgraphs("What borders Galdor?", ["Hestin"])
    assert (subgraph.nodes, subgraph.triples) == (["Hestin", "Galdor"], [])
    assert not all_facts(empty) and empty.digest != rivers.digest


def test_shuffled_relations_stay_on_the_same_edges_and_agree_at_both_ends(rivers):
    graph = rivers.with_shuffled_relations()
    seen = Counter(it for node in range(len(graph.names)) for it in triples(graph.facts(node)))
    assert all(count % 2 == 0 for count in seen.values())
    assert {it[::2] for it in seen} == {it[::2] for it in FACTS}
    assert len(seen.keys() - set(FACTS)) > len(FACTS) / 2


def test_a_changed_graph_stays_changed_under_another_linker(rivers, tmp_path):
    smaller = rivers.without(rivers.facts(rivers.nodes("Galdor")[0]))
    left = {it for it in FACTS if "Galdor" not in it}
    trained = rivers.manifest.linker.changed(never_link=["river"])
    for relinked in (with_link_flags(smaller, None, ["river"]), linked_as_trained(smaller, trained, tmp_path)):
        assert relinked.manifest.linker.never_link == ["river"] and all_facts(relinked) == left


def test_a_changed_graph_is_not_stored_with_the_facts_that_it_lost(rivers, tmp_path):
    bare, rows = rivers.without_edges(), [{"question": "Where?", "choices": ["Galdor", "Avrel"], "label": 0}]
    for store in (
        lambda: compile_graph(bare, tmp_path / "graph"),
        lambda: export_graph(bare, tmp_path / "graph.csv"),
        lambda: QuestionsBuilder(rows, graph=bare).save(tmp_path / "dataset"),
    ):
        with pytest.raises(InputError, match="changed only in memory"):
            store()


@pytest.mark.parametrize("node", ["Galdor", -1, 10**6])
def test_what_is_not_a_nodes_number_is_refused(rivers, node):
    with pytest.raises(InputError, match=r"graph.nodes\(name\)"):
        rivers.facts(node)
