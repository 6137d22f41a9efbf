"""The scripts that the docs include."""

import json
from pathlib import Path

import torch
from transformers import pipeline

from support.running import run_python
from support.training import launch_two, weights_of

EXAMPLES = Path(__file__).parents[1] / "examples"


def first_question(world):
    row = json.loads((world / "validation.jsonl").read_text().splitlines()[0])
    return {"question": row["question"], "choices": row["choices"]}


def test_the_stock_trainer_and_peft_fine_tune_a_stored_model_without_tellapart(trained, world, tmp_path):
    run = "import runpy; sys.argv.pop(0); runpy.run_path(sys.argv[0])"
    words = EXAMPLES / "fine_tune_with_peft.py", trained("dcrn"), world / "dataset", tmp_path
    assert "Validation accuracy" in run_python(run, *words, without=["tellapart"], env={"HF_HUB_OFFLINE": "1"})
    before, after = weights_of(trained("dcrn")), weights_of(tmp_path)
    changed = {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert before.keys() == after.keys() and changed == {"backbone", "task_layers"}
    qa = pipeline("multiple-choice", model=tmp_path, graph=world / "graph", trust_remote_code=True)
    assert qa(asked := first_question(world))["answer"] in asked["choices"]


def test_two_processes_go_from_load_dataset_to_auto_model(world, backbone, tmp_path):
    flags = "--output_dir", tmp_path, "--max_steps", 2, "--use_cpu", "true"
    done = launch_two(EXAMPLES / "train_with_accelerate.py", world / "dataset", backbone(), *flags)
    assert done.stdout.count(first_question(world)["question"]) == 1
    assert json.loads((tmp_path / "tellapart.json").read_text())["training"]["world_size"] == 2
