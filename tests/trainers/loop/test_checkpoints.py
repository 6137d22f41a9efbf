import json

import pytest
from transformers import Trainer

from support.running import QUICK
from support.training import same_weights
from tellapart import ChoiceTrainer, train
from tellapart.trainers.schedule import make_arguments
from tellapart.trainers.tasks.task import Sources
from tellapart.trainers.training import plan_training


@pytest.fixture
def run(world, backbone, tmp_path):
    common = QUICK | {"backbone": backbone("bert", True), "batch_size": 10}  # An epoch has four steps.
    return lambda name, **fields: train("text-small", world / "dataset", tmp_path / name, **common | fields)


def calls_of(monkeypatch, owner, name):
    calls, stock = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a[0].state.global_step) or stock(*a, **k))
    return calls


@pytest.mark.parametrize(
    ("failing", "fields", "steps"),
    [(4, {}, 10), (10, {}, 10), (3, {"eval_steps": 3}, 10), (8, {"early_stopping_patience": 1}, 8)],
)
def test_a_failed_evaluation_costs_no_step_and_is_made_up_for(run, monkeypatch, failing, fields, steps):
    broken = {failing}

    def first_is_best(trainer, _):
        if (step := trainer.state.global_step) in broken:
            broken.clear()
            raise ConnectionError
        return {"accuracy": 1 / step}

    monkeypatch.setattr(ChoiceTrainer, "_accuracy", first_is_best)
    trained = calls_of(monkeypatch, Trainer, "training_step")
    with pytest.raises(ConnectionError):
        run("resumed", max_steps=10, **fields)
    resumed = run("resumed", max_steps=10, **fields)
    assert trained == list(range(steps))
    whole = run("whole", max_steps=10, **fields)
    last = [it / f"checkpoints/checkpoint-{steps}" for it in (resumed, whole)]
    assert same_weights(resumed, whole) and same_weights(*last)
    histories = [json.loads((it / "trainer_state.json").read_text())["log_history"] for it in last]
    assert len({tuple(it["step"] for it in history if "eval_loss" in it) for history in histories}) == 1


def test_an_evaluation_writes_the_weights_once(run, monkeypatch):
    saved = calls_of(monkeypatch, Trainer, "_save_optimizer_and_scheduler")
    run("out", max_steps=8)
    assert saved == [4, 8]


@pytest.mark.parametrize(("minutes", "expected"), [(15, [25]), (1e-9, [10, 20, 25])])
def test_between_evaluations_the_clock_decides_on_checkpoints(run, monkeypatch, minutes, expected):
    saved = calls_of(monkeypatch, Trainer, "_save_optimizer_and_scheduler")
    run("out", max_steps=25, batch_size=1, save_minutes=minutes)
    assert saved == expected


@pytest.mark.parametrize("name", ["recognizer-cpace", "generator-cpace", "cpace-csqa", "paths-small"])
def test_a_long_run_does_not_save_by_steps(name, tmp_path):
    args = make_arguments(plan_training(name, Sources(), {}).final, tmp_path, 500_000, "loss")
    assert args.save_steps > 500_000 * args.num_train_epochs
