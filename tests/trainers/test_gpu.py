"""What `make test-gpu` runs. Each test has a case for the CPU too, so that the test itself is known to work."""

import pytest
import torch

from support.cpace import quick_cpace
from support.models import NO_DROPOUT, logits_of
from support.running import QUICK
from tellapart import evaluate, learn, predict, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.model_folder import ModelFolder
from tellapart.trainers.loop import checkpoints


def on_a_gpu(*values):
    return pytest.param(*values, marks=pytest.mark.gpu)


@pytest.mark.parametrize(("device", "precision"), [("cpu", "bf16"), on_a_gpu("cuda", "bf16"), on_a_gpu("cuda", "fp16")])
def test_low_precision_resumes_and_agrees_with_the_cpu(world, backbone, tmp_path, monkeypatch, device, precision):
    fields = QUICK | NO_DROPOUT | {"backbone": backbone(), precision: True, "max_steps": 8, "save_steps": 4}
    fields |= {"use_cpu": device == "cpu", "dataloader_num_workers": 2}
    whole, stock = train("dcrn-small", world / "dataset", tmp_path / "whole", **fields), checkpoints.mark_whole

    def interrupt(*arguments, **keywords):
        stock(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "mark_whole", interrupt)
        train("dcrn-small", world / "dataset", tmp_path / "resumed", **fields)
    resumed = train("dcrn-small", world / "dataset", tmp_path / "resumed", **fields)
    training = ModelFolder(resumed).manifest.training
    assert (training.device, training.precision, training.steps) == (device, precision, 8)

    rows = DatasetFolder(world / "dataset").split("test")
    on_cpu, (model, processor) = logits_of(ModelFolder(resumed).load(), rows), ModelFolder(resumed).load(device)
    torch.testing.assert_close(model(**processor(rows).to(device)).logits.cpu(), on_cpu, atol=1e-3, rtol=1e-3)
    # Sums on a GPU come in no fixed order, so a resumed run is close and not equal.
    torch.testing.assert_close(logits_of(ModelFolder(whole).load(), rows), on_cpu, atol=0.05, rtol=0)


@pytest.mark.parametrize("device", [pytest.param("cpu", marks=pytest.mark.slow), on_a_gpu("cuda")])
@pytest.mark.parametrize("kind", ["dcrn", "reader", "cpace", "paths"])
def test_each_kind_of_model_trains_in_the_devices_own_precision_and_answers(world, backbone, tmp_path, kind, device):
    fields = quick_cpace(world, backbone) if kind == "cpace" else QUICK | {"backbone": backbone()}
    fields = {name: value for name, value in fields.items() if name != "bf16"} | {"use_cpu": device == "cpu"}
    if kind == "paths":
        small = {"max_train_questions": 32, "max_validation_questions": 8, "freeze_layers": 0}
        model = learn(world / "facts.csv", tmp_path / "out", **fields | small)
    else:
        model = train(f"{kind}-small", world / "dataset", tmp_path / "out", **fields)
    assert ModelFolder(model).manifest.training.device == device
    assert evaluate(model, world / "dataset", "test")["n"] > 0
    totals = [sum(it["probabilities"]) for it in predict(model, world / "test.jsonl")]
    assert totals == pytest.approx([1] * 8, abs=1e-3)
