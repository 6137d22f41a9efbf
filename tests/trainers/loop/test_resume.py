import json
import shutil
import signal
import subprocess
import sys

import pytest

from support.cpace import quick_cpace
from support.running import QUICK, flags, run_cli
from support.training import same_weights
from tellapart import QuestionsBuilder

# Runs each command in a fork of one process, which dies by SIGKILL right after the nth call of some function.
KILLER = """
import json, os, pkgutil, signal, sys
import tellapart.trainers.training
from tellapart.cli.main import main

for owner, name, calls, words in json.loads(sys.argv[1]):
    if not (child := os.fork()):
        owner, left = pkgutil.resolve_name(owner), iter(range(calls - 1, -1, -1))
        stock = getattr(owner, name)
        setattr(owner, name, lambda *a, **k: (stock(*a, **k), next(left) or os.kill(os.getpid(), signal.SIGKILL))[0])
        os._exit(main(words))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture(scope="module")
def commands(world, backbone, tmp_path_factory):
    """A function from a run's name to its command. Some of the runs have been killed once."""
    folder = tmp_path_factory.mktemp("killed")
    dcrn = QUICK | {"backbone": backbone("bert", True), "max_steps": 10, "save_steps": 5, "batch_size": 6}
    dcrn |= {"optimizer": "radam", "freeze_encoder_epochs": 1}
    cpace = quick_cpace(world, backbone)
    cpace["concept_data"] = cpace["concept_data"][0]

    def command(name):
        recipe, fields = ("cpace-small", cpace) if "stages" in name else ("dcrn-small", dcrn)
        return ["train", recipe, *flags(fields), "--dataset", str(world / "dataset"), "--out", str(folder / name)]

    kills = [
        ("tellapart.trainers.loop.checkpoints", "mark_whole", 1, command("after-a-save")),
        ("tellapart.trainers.loop.checkpoints", "mark_whole", 1, command("smaller")),
        ("transformers:Trainer", "_save_optimizer_and_scheduler", 2, command("during-a-save")),
        ("tellapart.trainers.cpace", "run_recipe", 2, command("between-stages")),
    ]
    done = subprocess.run([sys.executable, "-c", KILLER, json.dumps(kills)], capture_output=True, text=True)
    assert done.stdout.split() == [str(-signal.SIGKILL)] * len(kills), done.stderr[-3000:]
    return folder, command


@pytest.mark.parametrize("name", ["after-a-save", "during-a-save"])
def test_the_same_command_goes_on_to_the_same_weights(commands, capsys, name):
    folder, command = commands
    assert (folder / name / "checkpoints/checkpoint-7").exists() == (name == "during-a-save")
    assert run_cli(capsys, *command("uninterrupted")).code == 0
    done = run_cli(capsys, *command(name))
    assert done.code == 0 and "resuming from step 5" in done.err
    assert same_weights(folder / name, folder / "uninterrupted")


def test_a_staged_run_skips_the_stages_that_it_finished(commands, trained, capsys):
    folder, command = commands
    done = run_cli(capsys, *command("between-stages"))
    assert done.code == 0 and done.err.count("is already trained") == 2 and done.err.count("world size") == 1
    assert same_weights(folder / "between-stages", trained("cpace"))
    again = run_cli(capsys, *command("between-stages"))
    assert again.err.count("is already trained") == 3 and "is already explained" in again.err


def test_a_changed_recipe_or_dataset_is_refused_by_name(commands, world, tmp_path, capsys):
    _, command = commands
    assert run_cli(capsys, *command("uninterrupted")).code == 0
    done = run_cli(capsys, *command("uninterrupted"), "--learning_rate", "0.5")
    assert done.code == 2 and "learning_rate was 0.0001 and is now 0.5" in done.err
    other = QuestionsBuilder(world / "train.jsonl", world / "test.jsonl", graph=world / "graph").save(tmp_path / "data")
    done = run_cli(capsys, *command("uninterrupted"), "--dataset", other)
    assert done.code == 2 and "the dataset's digest was" in done.err


def test_a_run_goes_on_with_a_smaller_batch_per_step(commands, capsys):
    done = run_cli(capsys, *commands[1]("smaller"), "--per_device_train_batch_size", "2")
    assert done.code == 0 and "effective batch 6 (2 at a time" in done.err and "resuming from step 5" in done.err


def test_a_finished_model_is_never_replaced_by_another_run(commands, trained, world, tmp_path, capsys):
    out = shutil.copytree(trained("dcrn"), tmp_path / "out", ignore=shutil.ignore_patterns("checkpoints"))
    for recipe in ("text-small", "cpace-small"):
        done = run_cli(capsys, "train", recipe, "--dataset", world / "dataset", "--out", out)
        assert done.code == 2 and "holds another run" in done.err and "Stage" not in done.err
    assert same_weights(out, trained("dcrn"))
    done = run_cli(capsys, "train", "cpace-small", "--dataset", trained("cpace") / "dataset", "--out", trained("cpace"))
    assert done.code == 2 and "would replace" in done.err


def test_a_run_killed_before_its_export_trains_no_further(commands, capsys, monkeypatch):
    folder, command = commands
    with monkeypatch.context() as patch:
        patch.setattr("tellapart.trainers.run.export_model", lambda *_: None)
        run_cli(capsys, *command("unexported"))
    assert "already finished, at step 10" in run_cli(capsys, *command("unexported")).err
    run_cli(capsys, *command("uninterrupted"))
    assert same_weights(folder / "unexported", folder / "uninterrupted")


def test_someone_elses_checkpoints_are_left_alone(commands, capsys):
    folder, command = commands
    (folder / "theirs/checkpoints/checkpoint-3").mkdir(parents=True)
    done = run_cli(capsys, *command("theirs"))
    assert done.code == 2 and "did not write" in done.err and (folder / "theirs/checkpoints/checkpoint-3").exists()
