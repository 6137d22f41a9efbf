import pytest
import torch
from peft import LoraConfig, get_peft_model
from torch.utils._python_dispatch import TorchDispatchMode

from tellapart import ReaderModel
from tellapart.graphs.encoder import SentenceEncoder
from tellapart.modeling import onednn

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This torch has no oneDNN.")

IDS = torch.arange(5, 35).view(3, 10)


class Products(TorchDispatchMode):
    """Counts those that oneDNN makes."""

    count = 0

    def __torch_dispatch__(self, function, _, args=(), kwargs=None):
        self.count += function.namespace == "mkldnn"
        return function(*args, **(kwargs or {}))


@pytest.fixture
def both_ways(monkeypatch):
    """Checks that `work` gives the same whether oneDNN leads or not, and counts its products where it does."""

    def compare(work):
        results, counts = [], []
        for leads in (False, True):
            monkeypatch.setattr(onednn, "ONEDNN_LEADS", leads)
            with Products() as products:
                results.append(work())
            counts.append(products.count)
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
        assert counts[0] == 0
        return counts[1]

    return compare


def states_and_gradients(model):
    model.zero_grad()
    states = model.encode(IDS, torch.ones_like(IDS))
    (states * torch.linspace(-1, 1, states.numel()).view_as(states)).sum().backward()
    return states, {name: it.grad for name, it in model.named_parameters() if it.grad is not None}


@pytest.mark.parametrize("family", ["bert", "mpnet", "albert", "deberta-v2"])
def test_every_product_of_a_layer_goes_through_onednn_with_the_same_states_and_gradients(backbone, family, both_ways):
    model = ReaderModel.from_backbone(backbone(family))
    assert both_ways(lambda: states_and_gradients(model)) >= 2 * 6 * 3


def test_lora_trains_the_same_and_a_frozen_weight_costs_no_product(backbone, both_ways):
    config = LoraConfig(target_modules=["query"], init_lora_weights=False)
    model = get_peft_model(ReaderModel.from_backbone(backbone()), config)
    assert 2 * 6 < both_ways(lambda: states_and_gradients(model)) <= 2 * (6 * 2 + 2 * 3)


def test_the_link_encoder_gives_the_same_vectors(backbone, both_ways):
    encoder = SentenceEncoder(backbone())
    assert both_ways(lambda: encoder(["Where does a fish live?", "in the river"])) == 2 * 6


def test_checkpointing_and_bf16_keep_torchs_own_products(backbone, both_ways):
    model = ReaderModel.from_backbone(backbone())
    assert both_ways(torch.autocast("cpu", torch.bfloat16)(lambda: model.encode(IDS, torch.ones_like(IDS)))) == 0
    model.activation_checkpointing_enable()
    assert both_ways(lambda: states_and_gradients(model)) == 0


def test_an_exported_model_needs_no_onednn(backbone, monkeypatch):
    monkeypatch.setattr(onednn, "ONEDNN_LEADS", True)
    model = ReaderModel.from_backbone(backbone()).eval()
    model.forward = model.encode
    graph = str(torch.export.export(model, (IDS, torch.ones_like(IDS))).graph)
    assert "aten.linear" in graph and "mkldnn" not in graph
