import json

import numpy as np
import pytest
import torch
from transformers import AutoModel

from support.running import run_cli
from tellapart import InputError, evaluate, predict
from tellapart.inference import low_precision
from tellapart.inference.int8_layers import multiply_in_int8


def probabilities(results):
    return np.array([it["probabilities"] for it in results])


@pytest.fixture
def supported(monkeypatch):
    return lambda precision, is_fast: monkeypatch.setattr(low_precision, f"is_fast_at_{precision}", lambda _: is_fast)


@pytest.mark.parametrize("precision", ["bf16", "int8"])
@pytest.mark.parametrize("name", ["reader", "dcrn"])
def test_low_precision_gives_nearly_the_probabilities_of_fp32(trained, world, supported, name, precision):
    supported(precision, True)
    model, low = trained(name), {precision: True}
    exact, rounded = (probabilities(predict(model, world / "test.jsonl", **it)) for it in ({}, low))
    assert 0 < np.abs(exact - rounded).max() < 0.03
    assert evaluate(model, world / "dataset", "test", controls=True, **low)["n"] == len(exact)


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_a_device_without_the_instructions_stays_in_fp32_and_says_so(trained, world, supported, capsys, precision):
    supported(precision, False)
    done = run_cli(capsys, "predict", trained("reader"), world / "test.jsonl", f"--{precision}")
    assert list(map(json.loads, done.out.splitlines())) == predict(trained("reader"), world / "test.jsonl")
    assert f"no instructions for {precision}" in done.err


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_a_path_model_refuses_low_precision(trained, world, precision):
    with pytest.raises(InputError, match=f"--{precision} does not speed up.*Leave it out"):
        predict(trained("paths"), world / "test.jsonl", **{precision: True})


def test_two_precisions_are_refused(trained, world):
    with pytest.raises(InputError, match="Give one of them"):
        predict(trained("reader"), world / "test.jsonl", bf16=True, int8=True)


def test_int8_passes_gradients_and_is_not_upset_by_one_huge_feature(backbone):
    exact, rounded = (AutoModel.from_pretrained(backbone()).requires_grad_(False) for _ in range(2))
    for model in (exact, rounded):
        model.embeddings.LayerNorm.weight[3] = 200
        for part in ("query", "key", "value"):
            getattr(model.encoder.layer[0].attention.self, part).weight[:, 3] /= 200
    assert len(multiply_in_int8(rounded)) == 13

    torch.manual_seed(0)
    states, weights = exact.embeddings(torch.randint(4, 600, (3, 9))).requires_grad_(), torch.randn(3, 9, 32)
    outputs = [model.encoder.layer[0].attention.self.value(states) for model in (exact, rounded)]
    gradients = [torch.autograd.grad((it * weights).sum(), states)[0] for it in outputs]
    for first, second in (outputs, gradients):
        assert 0 < (first - second).norm() / first.norm() < 0.03


def test_int8_is_refused_where_evaluate_would_ignore_it(trained, world):
    with pytest.raises(InputError, match="only DCRN or a reader"):
        evaluate(trained("paths"), world / "test.jsonl", open=True, int8=True)
