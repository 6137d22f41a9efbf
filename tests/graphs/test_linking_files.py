"""A stored graph or model keeps its linker."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from support.files import FILES
from support.running import QUICK, run_cli
from tellapart import Answerer, InputError, QuestionsBuilder, compile_graph, link, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.graphs.encoder import SentenceEncoder

ASKED = {"question": "Is ALL seen in 20 ms on my pet?", "choices": ["Meniere disease", "stroke"]}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[2] / "released" / "0556721.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def encoded(monkeypatch):
    """Every text that an encoder is given."""
    texts, stock = [], SentenceEncoder.__call__
    monkeypatch.setattr(SentenceEncoder, "__call__", lambda self, given: texts.extend(given) or stock(self, given))
    return texts


def concepts(model, graph, asked=ASKED):
    linked = Answerer(model, graph)(asked)["evidence"]["concepts"]
    return sorted(linked["question"]), linked["choices"]


@pytest.mark.filterwarnings("ignore:The model was not trained on the relations")
def test_each_model_links_a_new_graph_as_it_linked_its_own(released, trained, backbone, tmp_path, encoded):
    graph = compile_graph(FILES / "cases.csv", tmp_path / "graph", link_encoder=backbone())
    encoded.clear()
    assert concepts(released / "dcrn", graph) == (["MS", "PET", "pet"], [[], ["stroke"]])
    assert concepts(trained("dcrn"), graph) == (["ALL", "pet"], [["Ménière's disease"], ["stroke"]])
    assert not encoded
    blocking = compile_graph(FILES / "cases.csv", tmp_path / "blocking", never_link=["ms", "ALL"])
    assert concepts(released / "dcrn", blocking)[0] == ["PET", "pet"]
    assert concepts(trained("dcrn"), blocking)[0] == ["pet"]


@pytest.mark.filterwarnings("ignore:The model was not trained on the relations")
def test_a_released_graph_links_exactly_except_for_a_new_model(released, trained):
    asked = {"question": "Where is the drawer of the desk?", "choices": ["bookstoer", "office"]}
    before = sorted(released.rglob("*"))
    assert link(released / "graph", asked["choices"][0]) == []
    assert [tuple(it[:4]) for it in link(released / "dcrn", "An x ray?")] == [("x ray", "X-ray", 1, "as written")]
    question, choices = concepts(trained("dcrn"), released / "graph", asked)
    assert "desk drawer" in question and choices == [["bookstore"], ["office"]]
    assert sorted(released.rglob("*")) == before


def test_a_released_model_is_scored_on_its_own_links_of_a_new_dataset(released, tmp_path):
    facts = [("desk drawer", "AtLocation", "office"), ("pen", "AtLocation", "desk drawer")]
    rows = [{"question": "Where is the drawer of the desk?", "choices": ["offiice", "pen"], "answer": "A"}]
    graph = compile_graph(facts, tmp_path / "graph")
    QuestionsBuilder(validation=rows, graph=graph).save(tmp_path / "data")
    answerer = Answerer(released / "dcrn", graph)._core
    stored = DatasetFolder(tmp_path / "data")
    (built,) = stored.stored("validation").to_list()
    (adapted,) = answerer.preparer.adapted([built], stored)
    assert built["nodes"][0] == ["office", "desk drawer"] and adapted["nodes"][0] == []
    assert adapted["label"] == 0


def test_a_model_with_an_encoder_brings_it_to_a_corrected_graph_and_encodes_only_new_names(
    world, backbone, tmp_path, encoded
):
    encoder = shutil.copytree(backbone(), tmp_path / "encoder")
    graph = compile_graph(world / "facts.csv", tmp_path / "graph", link_encoder=encoder, never_link=["Zorblat"])
    assert sorted(encoded) == sorted(graph.names)
    shutil.rmtree(encoder)
    assert str(tmp_path) not in (graph.folder / "tellapart.json").read_text()
    data = QuestionsBuilder(train=world / "train.jsonl", graph=graph).save(tmp_path / "data")
    model = train("text-small", data, tmp_path / "model", **QUICK | {"backbone": backbone(), "max_steps": 1})
    (tmp_path / "more.csv").write_text((world / "facts.csv").read_text() + f"Zorblat,owns,{graph.names[0]}\n")
    encoded.clear()
    relinked = Answerer(model, tmp_path / "more.csv")._core.preparer.graph
    assert encoded == ["Zorblat"] and relinked.manifest.linker == graph.manifest.linker


def test_compiling_again_encodes_no_name_twice_unless_its_vector_is_damaged(backbone, tmp_path, encoded):
    facts, out = [("oar", "moves", "boat")], tmp_path / "graph"
    compile_graph(facts, out, link_encoder=backbone())
    compile_graph([*facts, ("sail", "moves", "boat")], out, link_encoder=backbone())
    assert encoded == ["boat", "oar", "sail"] and list(tmp_path.iterdir()) == [out]
    stored = (out / "names.vectors.npy").read_bytes()
    (out / "names.vectors.npy").write_bytes(stored[:-20] + bytes(20))
    compile_graph(facts, out, link_encoder=backbone())
    assert encoded[3:] == ["boat", "oar"]


def test_a_wrong_encoder_is_refused_before_the_graph_is_read(backbone, tmp_path, capsys):
    for encoder, message in ((tmp_path, "could not be loaded"), (backbone("bart"), "is not an encoder")):
        done = run_cli(capsys, "graph", "absent.csv", "--out", tmp_path / "graph", "--link-encoder", encoder)
        assert done.code == 2 and message in done.err


def test_an_encoder_whose_weights_have_changed_is_refused(backbone, tmp_path):
    graph = compile_graph([("oar", "moves", "boat")], tmp_path / "graph", link_encoder=backbone())
    manifest = json.loads((path := graph.folder / "tellapart.json").read_text())
    manifest["linker"]["encoder"]["digest"] = "0" * 16
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="not those that encoded the graph's names"):
        link(graph.folder, "a paddle")
