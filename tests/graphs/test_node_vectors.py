import json
import pickle
import shutil

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from support.running import QUICK, run_python
from tellapart import InputError, QuestionsBuilder, compile_graph, predict, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.graphs import node_vectors
from tellapart.inference.model_folder import ModelFolder
from tellapart.modeling.node_table import NODE_TABLE, NodeTable

TRIPLES = [("fish", "AtLocation", "big river"), ("fish", "eats_up", "fish"), ("café", "UsedFor", "fish")]
NAMES = ["fish", "big river", "café"]
SENTENCES = [("fish", " is found at", " big river"), ("fish", " eats up", " fish"), ("café", " is used for", " fish")]
OUTSIDE = """
import json
from datasets import load_dataset
from transformers import AutoModel, AutoProcessor

model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)
processor = AutoProcessor.from_pretrained(sys.argv[1], trust_remote_code=True)
processor.save_pretrained(sys.argv[3])
processor = AutoProcessor.from_pretrained(sys.argv[3], trust_remote_code=True)
print(json.dumps(model(**processor(load_dataset(sys.argv[2], split="train")[:2])).logits.tolist()))
"""


@torch.no_grad()
def states_of(encoder, pieces):
    """Each piece's token states, found by counting tokens where the product uses character offsets."""
    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)
    states = model(**tokenizer("".join(pieces), return_tensors="pt")).last_hidden_state[0, 1:-1]
    tokens = [tokenizer.tokenize(piece) for piece in pieces]
    parts = states.split([len(own) for own in tokens])
    return [
        part[own[0] == "Ġ" :] for part, own in zip(parts, tokens, strict=True)
    ]  # A lone space is no part of a name.


@pytest.mark.parametrize("method", ["mentions", "names"])
def test_vectors_equal_a_direct_computation(tmp_path, backbone, method):
    graph = compile_graph(TRIPLES, tmp_path / "graph", node_vectors=method, encoder=backbone())
    tokens = {name: [] for name in NAMES}
    for pieces in SENTENCES if method == "mentions" else [[name] for name in NAMES]:
        for piece, states in zip(pieces, states_of(backbone(), pieces), strict=True):
            tokens.get(piece.strip(), []).append(states)
    expected = torch.stack([torch.cat(tokens[name]).mean(0) for name in NAMES])
    torch.testing.assert_close(NodeTable(graph.folder / NODE_TABLE)[NAMES], expected, atol=2e-3, rtol=0)


def test_an_interrupted_run_goes_on_and_a_finished_one_is_not_repeated(tmp_path, backbone, monkeypatch):
    options, add, seen = {"node_vectors": "mentions", "encoder": backbone()}, node_vectors.NodeEncoder._add, []
    monkeypatch.setattr(node_vectors, "_BATCH_SIZE", 1)
    monkeypatch.setattr(node_vectors, "_SECONDS_BETWEEN_SAVES", 0)
    whole = compile_graph(TRIPLES, tmp_path / "whole", **options)

    def add_or_stop(self, batch, *state):
        seen.append(batch[0].text)
        if len(seen) == 3:
            raise KeyboardInterrupt
        add(self, batch, *state)

    monkeypatch.setattr(node_vectors.NodeEncoder, "_add", add_or_stop)
    with pytest.raises(KeyboardInterrupt):
        compile_graph(TRIPLES, tmp_path / "graph", **options)
    for _ in range(2):
        assert compile_graph(TRIPLES, tmp_path / "graph", **options).digest == whole.digest
    assert len(seen) == 4 and sorted(path.name for path in tmp_path.iterdir()) == ["graph", "whole"]
    assert compile_graph(TRIPLES, tmp_path / "plain").digest != whole.digest


def test_a_model_keeps_its_vectors_wherever_it_goes(tmp_path, world, backbone):
    graph = compile_graph(world / "facts.csv", tmp_path / "graph", node_vectors="names", encoder=backbone("albert"))
    dataset = QuestionsBuilder(train=world / "train.jsonl", graph=graph).save(tmp_path / "dataset")
    out = train("dcrn-small", dataset, tmp_path / "out", **QUICK, backbone=backbone(), use_node_vectors=True)
    assert (out / NODE_TABLE).samefile(graph.folder / NODE_TABLE)
    assert str(tmp_path) not in (out / "processor_config.json").read_text()
    (model, processor), rows = ModelFolder(out).load(), DatasetFolder(dataset).stored("train")[:2]
    inputs = pickle.loads(pickle.dumps(processor))(rows)
    logits = model(**inputs).logits
    assert not torch.allclose(logits, model(**inputs | {"node_vectors": inputs["node_vectors"].flip(0)}).logits)

    moved = shutil.copytree(out, tmp_path / "moved", ignore=shutil.ignore_patterns("graph", "checkpoints"))
    outside = run_python(OUTSIDE, moved, dataset, tmp_path / "saved", without=["tellapart"])
    torch.testing.assert_close(torch.tensor(json.loads(outside)), logits)

    other = compile_graph([("zebra", graph.relations[0], "okapi")], tmp_path / "other")
    with pytest.warns(UserWarning, match="no node vector.*zebra"):
        (result,) = predict(out, [{"question": "A zebra?", "choices": ["okapi", "no"]}], graph=other)
    assert result["doubts"][-1]["kind"] == "guess" and '"okapi", "zebra"' in result["doubts"][-1]["text"]
    with pytest.warns(UserWarning):
        assert not NodeTable(out / NODE_TABLE)[["zebra"]].any()
    with pytest.raises(InputError, match="knows nodes by names under .* and this run by word embeddings"):
        train("dcrn-small", dataset, tmp_path / "tuned", **QUICK, init_from=out)


def test_missing_vectors_and_half_given_flags_name_the_fix(tmp_path, world, backbone):
    with pytest.raises(InputError, match="--node-vectors.*--use_node_vectors false"):
        train("dcrn-small", world / "dataset", tmp_path / "out", **QUICK, backbone=backbone(), use_node_vectors=True)
    for given in ({"node_vectors": "names"}, {"encoder": backbone()}):
        with pytest.raises(InputError, match="need both"):
            compile_graph(TRIPLES, tmp_path / "graph", **given)
