import networkx as nx
import pytest

from support.topics import topic_encoder
from tellapart import RetrievalSettings, compile_graph
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import make_rows

SLOPE, LENDER = "bank: sloping land beside a river", "bank: a firm that keeps money"


def definitions(graph, question, *choices):
    return make_rows([Question("", question, choices)], graph, RetrievalSettings())["definitions"][0].as_py()


@pytest.fixture
def dictionary(tmp_path):
    entries = [SLOPE, LENDER, "pet: a tame animal", "DNA: a molecule"]
    (tmp_path / "terms.tsv").write_text("term\tdefinition\n" + "\n".join(it.replace(": ", "\t") for it in entries))
    return tmp_path / "terms.tsv"


def test_a_definition_is_the_sense_that_shares_the_questions_words_or_else_the_first(tmp_path, dictionary):
    graph = compile_graph([("fish", "in", "river")], tmp_path / "graph", dictionary=dictionary)
    assert definitions(graph, "Where is the money?", "Banks", "dna") == [LENDER, "DNA: a molecule"]
    assert definitions(graph, "Where is that bank?", "bank", "moon") == [SLOPE, ""]


def test_an_encoder_picks_the_sense_by_meaning(tmp_path, dictionary, monkeypatch, backbone):
    encoder = topic_encoder(monkeypatch, backbone, "money cheque", "river canoe")
    graph = compile_graph([("fish", "in", "sea")], tmp_path / "graph", dictionary=dictionary, link_encoder=encoder)
    assert definitions(graph, "Where do I take a cheque?", "bank", "pet") == [LENDER, "pet: a tame animal"]
    assert definitions(graph, "Where do I land my canoe?", "moon", "bank") == ["", SLOPE]


@pytest.mark.parametrize(("own", "expected"), [("a companion", "pet: a companion"), ("", "")])
def test_names_that_differ_in_case_keep_their_own_definitions(tmp_path, own, expected):
    source = nx.MultiDiGraph([("PET", "scan"), ("pet", "animal")])
    nx.set_node_attributes(source, {"PET": "a kind of imaging", "pet": own}, "description")
    graph = compile_graph(source, tmp_path / "graph")
    imaging = "PET: a kind of imaging"
    assert definitions(graph, "Which?", "PET", "PET images", "pet", "Pets") == [imaging, imaging, expected, expected]


def test_a_nodes_description_hides_only_the_dictionarys_entry_of_its_own_case(tmp_path, dictionary):
    source = nx.MultiDiGraph([("PET", "bank")])
    nx.set_node_attributes(source, {"PET": "a kind of imaging", "bank": "a row of keys"}, "description")
    graph = compile_graph(source, tmp_path / "graph", dictionary=dictionary)
    expected = ["PET: a kind of imaging", "pet: a tame animal", "bank: a row of keys"]
    assert definitions(graph, "Where is the money?", "PET", "pet", "bank") == expected


def graph_with(tmp_path, triples, *entries, version=4):
    (tmp_path / "terms.tsv").write_text("term\tdefinition\n" + "\n".join(it.replace(": ", "\t") for it in entries))
    graph = compile_graph(triples, tmp_path / "graph", dictionary=tmp_path / "terms.tsv")
    graph.manifest = graph.manifest.changed(retrieval_version=min(version, graph.manifest.retrieval_version))
    return graph


@pytest.mark.parametrize(("version", "expected"), [(4, LENDER), (3, SLOPE)])
def test_the_graphs_names_around_a_term_pick_its_sense_unless_the_question_does(tmp_path, version, expected):
    triples = [("bank", "near", f"{kind} {it}") for kind in ("old", "new", "big") for it in ("money", "firm")]
    graph = graph_with(tmp_path, triples, SLOPE, LENDER, version=version)
    assert definitions(graph, "What has a revolving door?", "bank", "old bank") == [expected] * 2
    assert definitions(graph.without_edges(), "What has a revolving door?", "bank", "") == [expected, ""]
    assert definitions(graph, "What is sloping?", "bank", "") == [SLOPE, ""]


def test_a_common_word_of_the_question_does_not_pick_a_rare_sense(tmp_path):
    graph = graph_with(tmp_path, [("a", "r", "b")], "trash: waste", "trash: worthless people")
    assert definitions(graph, "Where do people put it?", "trash", "worthless trash") == [
        "trash: waste",
        "trash: worthless people",
    ]


@pytest.mark.parametrize(
    ("choice", "term", "stored"),
    [
        ("learn from each other", "learn", "other"),
        ("large grocery store", "grocery store", "store"),
        ("other", "other", "other"),
    ],
)
def test_a_phrase_gets_the_definition_of_its_main_words(tmp_path, choice, term, stored):
    entries = [f"{it}: a thing" for it in ("learn", "other", "store", "grocery store")]
    for version, expected in ((4, term), (3, stored)):
        graph = graph_with(tmp_path, [("a", "r", "b")], *entries, version=version)
        assert definitions(graph, "Which?", choice, "")[0] == f"{expected}: a thing"


def test_a_plural_may_mean_its_singular_but_a_nodes_description_stands(tmp_path):
    source = nx.MultiDiGraph([("hands", "finger"), ("hands", "arm"), ("glasses", "sand"), ("glasses", "silica")])
    nx.set_node_attributes(source, {"glasses": "spectacles"}, "description")
    graph = graph_with(tmp_path, source, "hands: custody", "hand: the fingers on an arm", "glass: sand or silica")
    assert definitions(graph, "Which?", "hands", "glasses") == ["hand: the fingers on an arm", "glasses: spectacles"]
