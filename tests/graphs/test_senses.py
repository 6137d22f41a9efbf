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
