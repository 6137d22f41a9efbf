"""A model links any graph with the encoder and the blocked words of its training."""

import json
import shutil

import pytest

from support.files import FILES
from support.releases import unpack
from support.running import QUICK, run_cli
from tellapart import Answerer, InputError, QuestionsBuilder, compile_graph, link, train
from tellapart.graphs.encoder import SentenceEncoder

ASKED = {"question": "Is ALL seen in 20 ms on my pet?", "choices": ["Meniere disease", "stroke"]}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack("0556721", tmp_path_factory.mktemp("released"))[0]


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
    blocking = compile_graph(FILES / "cases.csv", tmp_path / "blocking", never_link=["ms", "ALL"])
    for model in (released / "dcrn", trained("dcrn")):
        assert concepts(model, graph) == (["ALL", "pet"], [["Ménière's disease"], ["stroke"]])
        assert concepts(model, blocking)[0] == ["pet"]
    assert not encoded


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
    relinked = Answerer(model, tmp_path / "more.csv")._core.graph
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
