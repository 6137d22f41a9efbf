"""A link encoder pools as its sentence-transformers files say, and a stored graph keeps the pooling that it had."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

from support.files import save
from tellapart import InputError, compile_graph
from tellapart.graphs import encoder
from tellapart.graphs.encoder import SentenceEncoder, stored_encoder
from tellapart.storage.manifests import LinkEncoder

TEXTS = ["fish", "a much longer text about a river"]
FACTS = [(TEXTS[0], "is in", TEXTS[1])]
CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False, "include_prompt": True}


def with_steps(source, folder, **steps):
    shutil.copytree(source, folder)
    for kind, config in steps.items():
        (folder / kind).mkdir()
        save(folder / kind, "config.json", config)
    paths = {"Transformer": ""} | {kind: kind for kind in steps}
    save(folder, "modules.json", [{"type": f"sentence_transformers.models.{it}", "path": paths[it]} for it in paths])
    return folder


def expected(folder, pool):
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    pooled = [pool(model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].detach()) for text in TEXTS]
    return pytest.approx(torch.nn.functional.normalize(torch.stack(pooled)).numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        (CLS, lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode_weightedmean_tokens": True}, lambda states: torch.arange(1.0, len(states) + 1) @ states),
        (
            {"pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_max_tokens": True},
            lambda states: torch.cat([states.amax(0), states.sum(0) / len(states) ** 0.5]),
        ),
    ],
)
def test_an_encoder_pools_as_it_was_trained_to(backbone, tmp_path, config, pool):
    folder = with_steps(backbone(), tmp_path / "encoder", Pooling=config)
    assert SentenceEncoder(folder)(TEXTS) == expected(folder, pool)


def test_a_graph_holds_its_encoders_further_layers_and_reuses_no_vector_of_another_pooling(backbone, tmp_path):
    dense = {"in_features": 32, "out_features": 8, "bias": False, "activation_function": "torch.nn.Tanh"}
    folder = with_steps(backbone(), tmp_path / "encoder", Pooling=CLS, Dense=dense, Normalize={})
    weight = torch.randn(8, 32, generator=torch.Generator().manual_seed(0)) / 8
    save_file({"linear.weight": weight}, folder / "Dense/model.safetensors")
    compile_graph(FACTS, tmp_path / "graph", link_encoder=backbone())
    graph = compile_graph(FACTS, tmp_path / "graph", link_encoder=folder)
    shutil.rmtree(folder)
    assert graph.encode(TEXTS) == expected(backbone(), lambda states: torch.tanh(weight @ states[0]))
    assert np.load(graph.folder / "names.vectors.npy").shape == (2, 8)


def test_a_step_that_cannot_be_followed_is_refused(backbone, tmp_path):
    with pytest.raises(InputError, match="LSTM is not supported"):
        SentenceEncoder(with_steps(backbone(), tmp_path / "encoder", LSTM={}, Pooling=CLS))


def test_a_graph_that_took_the_mean_of_a_hub_encoder_goes_on_taking_it(backbone, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "_LOADED", {})
    name = str(with_steps(backbone(), tmp_path / "encoder", Pooling=CLS))
    for made_with, pool in [(backbone(), lambda states: states.mean(0)), (name, lambda states: states[0])]:
        record = LinkEncoder(name=name, revision=None, digest=SentenceEncoder(made_with).digest, stored=False)
        assert stored_encoder(record, tmp_path / "none")(TEXTS) == expected(name, pool)
