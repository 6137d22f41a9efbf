"""What the first release stored works as today's folders do, and stays as it is on disk."""

import json

import pytest

from support.releases import unpack
from tellapart import Answerer, KnowledgeGraph, QuestionsBuilder, compile_graph, link
from tellapart.data_builders.dataset_folder import DatasetFolder

ROWS = [{"question": "Where is the drawer of the desk?", "choices": ["bookstoer", "office"], "answer": "B"}]


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "cache")
    return unpack("0556721", tmp_path / "old")[0]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_read_only_model_links_as_a_new_one_does_and_stays_as_it_is(old):
    before = contents(old)
    for path in before:
        path.chmod(0o555)
    linked = Answerer(old / "dcrn")(ROWS[0])["evidence"]["concepts"]
    assert "desk drawer" in linked["question"] and linked["choices"] == [["bookstore"], ["office"]]
    assert contents(old) == before


def test_a_graph_is_indexed_once_unless_the_cache_is_damaged(old, tmp_path):
    KnowledgeGraph(old / "graph")
    (index,) = (tmp_path / "cache").rglob("forms.hashes.npy")
    written = index.stat().st_mtime_ns
    assert link(old / "dcrn", "bookstoer")[0].node == "bookstore" and index.stat().st_mtime_ns == written
    index.write_bytes(b"")
    assert link(old / "graph", "bookstoer")[0].node == "bookstore"


def test_a_graph_opens_where_the_cache_cannot_be_written(old, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("huggingface_hub.cached_assets_path", refuse)
    assert link(old / "graph", "bookstoer")[0].node == "bookstore"


def test_an_edit_of_a_models_graph_keeps_its_definitions_and_sources(old):
    def described(folder):
        graph = KnowledgeGraph(folder)
        definitions = {name: text for node, name in enumerate(graph.names) if (text := graph._definition(node))}
        return definitions, graph.source("pen", "AtLocation", "office")

    definitions, source = described(old / "graph")
    assert definitions and source == "facts.csv"
    compile_graph([old / "dcrn", [("oar", "AtLocation", "office")]], old / "dcrn")
    assert described(old / "dcrn" / "graph") == (definitions, source)
    assert KnowledgeGraph(old / "dcrn" / "graph").edges("oar", "AtLocation", "office")


def test_a_dataset_keeps_its_settings_and_a_new_one_from_its_graph_gets_todays(old, tmp_path):
    new = QuestionsBuilder(validation=ROWS, graph=old / "graph").save(tmp_path / "new")
    settings = [DatasetFolder(it).settings for it in (old / "dataset", new)]
    assert [(it.rank_facts, it.choice_passages) for it in settings] == [("structure", 0), ("fit", 3)]


def test_a_config_that_holds_digests_of_code_loads(old):
    assert json.loads((old / "reader" / "config.json").read_text())["code_digests"]
    assert Answerer(old / "reader")(ROWS[0], evidence=False)["answer"] in ROWS[0]["choices"]
