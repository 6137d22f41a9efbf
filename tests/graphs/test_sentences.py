import pytest

from support.files import FILES
from tellapart import Answerer, QuestionsBuilder, compile_graph
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference import row_answering

PUMP = "The pump drives water around the cooling loop."
VALVE = "The valve shuts the cooling loop, by hand or by motor."
QUESTION = {"question": "What drives water around the cooling loop?", "choices": ["pump", "valve"], "label": 0}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return compile_graph(FILES / "sentences-as-edges.csv", tmp_path_factory.mktemp("sentences") / "graph")


def test_a_model_reads_each_edge_as_its_sentence(graph, tmp_path):
    (row,) = DatasetFolder(QuestionsBuilder(test=[QUESTION], graph=graph).save(tmp_path / "data")).stored("test")
    assert graph.relations == ["RelatedTo"]
    assert [text.splitlines()[0] for text in row["triples"]] == [PUMP, VALVE]
    assert row["facts"][0][0] == {"head": "PUMP", "relation": "RelatedTo", "tail": "COOLING LOOP"}


def test_an_answer_shows_each_edge_as_its_sentence(graph, trained, monkeypatch):
    monkeypatch.setattr(row_answering, "LEAST_EFFECT", 0)  # A model this small hardly minds a fact.
    evidence = Answerer(trained("reader"), graph)(QUESTION)["evidence"]
    assert {fact["text"] for fact in evidence["facts"] + evidence["facts_against"]} == {PUMP, VALVE}
