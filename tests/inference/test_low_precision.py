import json

import numpy as np
import pytest
import torch

from support.running import run_cli
from tellapart import InputError, evaluate, predict
from tellapart.inference import scoring


def probabilities(results):
    return np.array([it["probabilities"] for it in results])


@pytest.fixture
def supported(monkeypatch):
    return lambda is_fast: monkeypatch.setattr(scoring, "is_fast_at_bf16", lambda _: is_fast)


@pytest.mark.parametrize("name", ["reader", "dcrn"])
def test_low_precision_gives_nearly_the_probabilities_of_fp32(trained, world, supported, name):
    supported(True)
    model, low = trained(name), {"bf16": True}
    exact, rounded = (probabilities(predict(model, world / "test.jsonl", **it)) for it in ({}, low))
    assert 0 < np.abs(exact - rounded).max() < 0.03
    assert evaluate(model, world / "dataset", "test", controls=True, **low)["n"] == len(exact)


def test_a_device_without_the_instructions_stays_in_fp32_and_says_so(trained, world, supported, capsys):
    supported(False)
    done = run_cli(capsys, "predict", trained("reader"), world / "test.jsonl", "--bf16")
    assert list(map(json.loads, done.out.splitlines())) == predict(trained("reader"), world / "test.jsonl")
    assert "no instructions for bf16" in done.err


def test_a_path_model_refuses_low_precision(trained, world):
    with pytest.raises(InputError, match="--bf16 does not speed up.*Leave it out"):
        predict(trained("paths"), world / "test.jsonl", bf16=True)


@pytest.mark.parametrize(("flag", "is_fast"), [("avx512_bf16", True), ("amx_bf16", True), ("avx2", False)])
def test_a_cpu_is_fast_at_bf16_only_with_instructions_for_it(monkeypatch, flag, is_fast):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {flag: True})
    assert scoring.is_fast_at_bf16(on_cpu=True) is is_fast
