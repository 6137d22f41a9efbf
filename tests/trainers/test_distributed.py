import json
from datetime import timedelta

import pytest
import torch

from support.cpace import quick_cpace
from support.models import NO_DROPOUT
from support.running import QUICK, flags, run_python
from support.training import launch_two, weights_of
from tellapart import ExplanationBuilder, learn, predict, sweep, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.graphs.encoder import SentenceEncoder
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
    paths = QUICK | {"backbone": backbone(), "max_train_questions": 48, "max_validation_questions": 4}
    paths |= {"max_steps": 11, "save_minutes": 1e-9, "freeze_layers": 0, "ddp_timeout": 600}
    commands = [
        ["train", "dcrn-small", *dataset, "--out", tmp_path / "dcrn", *flags(dcrn)],
        ["train", "cpace-small", *dataset, "--out", tmp_path / "cpace", *flags(cpace), "--lora_rank", 2],
        ["explain", tmp_path / "cpace", *dataset, "--out", tmp_path / "explained", "--batch-size", 3],
        ["predict", tmp_path / "dcrn", world / "validation.jsonl", "--batch-size", 2],
        ["learn", world / "facts.csv", "--out", tmp_path / "learnt", *flags(paths)],
    ]
    (tmp_path / "several.py").write_text(SEVERAL)
    done = launch_two(tmp_path / "several.py", tmp_path, json.dumps([list(map(str, words)) for words in commands]))
    assert done.stderr.count("world size 2") == 5 and "effective batch 4 (2 at a time" in done.stderr
    for kind in ("dcrn", "recognizer", "generator", "reader", "paths"):
        torch.testing.assert_close(*(torch.load(tmp_path / f"{kind}-{rank}.pt") for rank in (0, 1)), atol=0, rtol=0)
    assert ModelFolder(tmp_path / "dcrn").manifest.results["n"] == 7
    assert (tmp_path / "learnt/checkpoints/checkpoint-10").is_dir()  # The processes agreed on the time.

    shared, alone = (
        [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")],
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


# Every rank opens one file of triples at the same moment.
OPENING = """
import os, sys, time
from tellapart.graphs import opening

stock = opening.compile_graph

def slowly(*arguments, **keywords):
    print("compiling", flush=True)
    time.sleep(0.5)
    return stock(*arguments, **keywords)

opening.compile_graph = slowly
children = []
for rank in "12":
    if not (child := os.fork()):
        os.environ["RANK"] = rank
        print(opening.open_graph(sys.argv[1]), flush=True)
        os._exit(0)
    children.append(child)
sys.exit(any(os.waitpid(child, 0)[1] for child in children))
"""


def test_of_several_processes_one_compiles_a_file_of_triples_and_the_others_wait(tmp_path):
    (tmp_path / "facts.csv").write_text("head,relation,tail\nfish,lives in,river\n")
    printed = run_python(OPENING, tmp_path / "facts.csv", env={"HF_ASSETS_CACHE": str(tmp_path / "cache")})
    assert printed.count("compiling") == 1 and printed.count("1 triples") == 2


def test_each_process_puts_its_link_encoder_on_its_own_card(backbone, monkeypatch):
    folder, places = backbone(), []
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 4)
    monkeypatch.setattr(torch.nn.Module, "to", lambda module, device: places.append(str(device)) or module)
    SentenceEncoder(folder)
    assert places[0] == "cuda:3"  # Its pooling follows the model, which has not really moved.


def test_any_process_can_store_a_link_encoder(backbone, tmp_path, monkeypatch):
    encoder = SentenceEncoder(backbone())
    with monkeypatch.context() as patch:
        patch.setattr(torch.distributed, "is_initialized", lambda: True)
        patch.setattr(torch.distributed, "get_rank", lambda *_: 1)
        encoder.save(tmp_path)
    assert SentenceEncoder(tmp_path).digest == encoder.digest


@pytest.mark.parametrize("command", ["train", "sweep", "learn"])
def test_the_group_of_processes_starts_with_the_given_timeout(command, world, backbone, tmp_path, monkeypatch):
    def start(**settings):
        raise SystemExit(settings.get("timeout"))

    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr("tellapart.inference.batching.PartialState", start)
    with pytest.raises(SystemExit) as started:
        if command == "learn":
            learn(world / "graph", tmp_path / "out", backbone=backbone(), link_encoder=False, ddp_timeout=7200)
        else:
            run = {"train": train, "sweep": sweep}[command]
            run("cpace-small", world / "dataset", tmp_path / "out", ddp_timeout=7200)
    assert started.value.code == timedelta(hours=2)
