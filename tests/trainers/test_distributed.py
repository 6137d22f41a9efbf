import json

import pytest
import torch

from support.cpace import quick_cpace
from support.models import NO_DROPOUT
from support.running import QUICK, flags
from support.training import launch_two, weights_of
from tellapart import ExplanationBuilder, predict, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.model_folder import ModelFolder

# One launch runs several commands, and each rank notes the weights that it ended with.
SEVERAL = """
import json, os, sys, torch
from tellapart.cli.main import main
from tellapart.trainers import run

stock = run._train

def noting(task, args, start):
    trainer = stock(task, args, start)
    torch.save(trainer.model.state_dict(), f"{sys.argv[1]}/{task.recipe.run.model}-{os.environ['RANK']}.pt")
    return trainer

run._train = noting
sys.exit(max(main(words) for words in json.loads(sys.argv[2])))
"""


def test_two_processes_train_every_model_and_return_each_row_once(world, backbone, tmp_path):
    dataset, cpace = ["--dataset", world / "dataset"], quick_cpace(world, backbone)
    cpace["concept_data"] = cpace["concept_data"][0]
    dcrn = QUICK | {"backbone": backbone(), "max_steps": 5, "max_train_questions": 7, "freeze_encoder_epochs": 1}
    commands = [
        ["train", "dcrn-small", *dataset, "--out", tmp_path / "dcrn", *flags(dcrn)],
        ["train", "cpace-small", *dataset, "--out", tmp_path / "cpace", *flags(cpace), "--lora_rank", 2],
        ["explain", tmp_path / "cpace", *dataset, "--out", tmp_path / "explained", "--batch-size", 3],
        ["predict", tmp_path / "dcrn", world / "validation.jsonl", "--batch-size", 2],
    ]
    (tmp_path / "several.py").write_text(SEVERAL)
    done = launch_two(tmp_path / "several.py", tmp_path, json.dumps([list(map(str, words)) for words in commands]))
    assert done.stderr.count("world size 2") == 4 and "effective batch 4 (2 at a time" in done.stderr
    for kind in ("dcrn", "recognizer", "generator", "reader"):
        torch.testing.assert_close(*(torch.load(tmp_path / f"{kind}-{rank}.pt") for rank in (0, 1)), atol=0, rtol=0)
    assert ModelFolder(tmp_path / "dcrn").manifest.results["n"] == 7

    shared, alone = (
        [json.loads(line) for line in done.stdout.splitlines()],
        predict(tmp_path / "dcrn", world / "validation.jsonl"),
    )
    assert [it["id"] for it in shared] == [f"validation-{number}" for number in range(1, 8)]
    torch.testing.assert_close(
        *([it["probabilities"] for it in results] for results in (shared, alone)), atol=1e-5, rtol=0
    )
    ExplanationBuilder(tmp_path / "cpace", world / "dataset").save(tmp_path / "alone")
    assert DatasetFolder(tmp_path / "explained").digest == DatasetFolder(tmp_path / "alone").digest


@pytest.mark.slow
def test_the_trainers_module_under_two_processes_learns_what_one_would(world, backbone, tmp_path):
    fields = QUICK | NO_DROPOUT | {"backbone": backbone(), "optimizer": "radam", "new_layers_learning_rate": 0.05}
    launch_two(
        "-m",
        "tellapart.trainers",
        "dcrn-small",
        "--dataset",
        world / "dataset",
        "--out",
        tmp_path / "two",
        *flags(fields),
    )
    alone = train("dcrn-small", world / "dataset", tmp_path / "one", **fields)
    torch.testing.assert_close(weights_of(tmp_path / "two"), weights_of(alone), atol=1e-5, rtol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_low_precision_on_a_gpu_resumes_and_agrees_with_the_cpu(world, backbone, tmp_path, monkeypatch, precision):
    from support.models import logits_of
    from tellapart.trainers.loop import checkpoints

    fields = QUICK | NO_DROPOUT | {"backbone": backbone(), precision: True, "max_steps": 8, "save_steps": 4}
    whole, stock = train("dcrn-small", world / "dataset", tmp_path / "whole", **fields), checkpoints.mark_whole

    def interrupt(*arguments, **keywords):
        stock(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "mark_whole", interrupt)
        train("dcrn-small", world / "dataset", tmp_path / "resumed", **fields)
    resumed = train("dcrn-small", world / "dataset", tmp_path / "resumed", **fields)
    training = ModelFolder(resumed).manifest.training
    assert (training["device"], training["precision"], training["steps"]) == ("cuda", precision, 8)

    rows = DatasetFolder(world / "dataset").split("test")
    on_cpu, (model, processor) = logits_of(ModelFolder(resumed).load(), rows), ModelFolder(resumed).load("cuda")
    torch.testing.assert_close(model(**processor(rows).to("cuda")).logits.cpu(), on_cpu, atol=1e-3, rtol=1e-3)
    # Sums on a GPU come in no fixed order, so a resumed run is close and not equal.
    torch.testing.assert_close(logits_of(ModelFolder(whole).load(), rows), on_cpu, atol=0.05, rtol=0)
