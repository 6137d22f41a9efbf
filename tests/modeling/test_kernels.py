"""On a GPU, a model with kernels asks the Hub for them at each switch between training and evaluation."""

import pytest
from transformers import AutoModel, pipeline

from support.models import fresh
from support.running import QUICK, run_python
from tellapart import compile_graph, train
from tellapart.inference.model_folder import ModelFolder
from tellapart.modeling.kinds import KINDS


@pytest.fixture
def kernelized(monkeypatch):
    """The models for which transformers would look kernels up."""
    models = []
    monkeypatch.setattr("transformers.modeling_utils.kernelize", lambda model, **_: models.append(type(model).__name__))
    return models


def test_a_stock_model_is_seen_asking_for_kernels(backbone, kernelized):
    pytest.importorskip("kernels")
    AutoModel.from_pretrained(backbone())
    assert kernelized == ["BertModel"]


@pytest.mark.parametrize("kind", KINDS)
def test_no_new_or_loaded_model_asks_for_kernels(kind, backbone, tmp_path, kernelized):
    model = fresh(kind, backbone("bart" if kind == "generator" else "bert")).model
    model.train().eval().save_pretrained(tmp_path)
    AutoModel.from_pretrained(tmp_path).train().eval()
    assert kernelized == []


def test_building_training_and_answering_ask_for_no_kernels(world, backbone, tmp_path, kernelized):
    encoders = {"link_encoder": backbone(), "encoder": backbone(), "node_vectors": "names"}
    compile_graph(world / "facts.csv", tmp_path / "graph", **encoders).subgraphs("Who owns it?", ["one", "two"])
    train("dcrn-small", world / "dataset", tmp_path / "model", **QUICK, backbone=backbone())
    ModelFolder(tmp_path / "model").load()
    pipeline("multiple-choice", model=tmp_path / "model", trust_remote_code=True)(question="Who?", choices=["a", "b"])
    assert kernelized == []


def test_a_folders_own_code_asks_for_no_kernels(trained):
    code = """
from transformers import AutoModel
model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)
print(any(getattr(part, "use_kernels", False) for part in model.modules()))
"""
    assert run_python(code, trained("dcrn"), without=["tellapart"]).strip() == "False"
