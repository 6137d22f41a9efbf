import json

import pytest
import torch
from peft import PeftModel
from transformers import AutoModel

from support.models import fresh
from support.running import run_cli
from tellapart import Answerer, ChoiceTrainer, TellapartArguments, compile_graph
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.model_folder import ModelFolder
from tellapart.trainers.new_model import with_lora


def trainer_of(model, processor, world, out, **given):
    args = TellapartArguments(str(out), max_steps=1, use_cpu=True, report_to="none")
    rows = DatasetFolder(world / "dataset").split("train")
    return ChoiceTrainer(model, args, processing_class=processor, train_dataset=rows, **given)


def test_a_saved_model_serves_the_commands_beside_its_checkpoints(trained, world, tmp_path, capsys):
    trainer = trainer_of(*ModelFolder(trained("dcrn")).load(), world, tmp_path, dataset_folder=world / "dataset")
    trainer.save_model()
    trainer.train()
    trainer.save_model()
    saved, live = AutoModel.from_pretrained(tmp_path).state_dict(), trainer.model.state_dict()
    assert all(torch.equal(saved[name], live[name]) for name in live) and (tmp_path / "checkpoint-1").is_dir()
    assert run_cli(capsys, "ask", tmp_path, "Who?", "one", "two").code == 0
    assert run_cli(capsys, "push", tmp_path, "someone/model", "--dry-run").code == 0


@pytest.mark.parametrize("kind", ["dcrn", "reader"])
def test_a_model_saved_without_its_dataset_answers_when_given_a_graph(backbone, world, tmp_path, capsys, caplog, kind):
    loaded = fresh(kind, backbone(), processor={"knowledge": ["triples"]})
    trainer_of(*loaded, world, tmp_path / "work").save_model(out := str(tmp_path / "out"))
    assert "dataset_folder=DIR" in caplog.text and "holds no graph" in (tmp_path / "out/README.md").read_text()
    done = run_cli(capsys, "evaluate", out, "--dataset", world / "dataset", "--split", "train", "--json")
    assert json.loads(done.out)["overlap"] == 40 and "trained with" not in done.err
    ask = ["ask", out, "Who?", "one", "two"]
    assert "--graph" in run_cli(capsys, *ask).err and run_cli(capsys, *ask, "--graph", world / "graph").code == 0


def test_a_saved_adapter_stays_an_adapter_with_the_merged_model_inside(trained, world, tmp_path, capsys):
    model, processor = ModelFolder(trained("dcrn")).load()
    trainer_of(with_lora(model, 2), processor, world, tmp_path, dataset_folder=world / "dataset").save_model()
    assert PeftModel.from_pretrained(ModelFolder(trained("dcrn")).load().model, tmp_path).peft_config["default"].r == 2
    assert run_cli(capsys, "ask", tmp_path / "merged", "Who?", "one", "two").code == 0


def test_a_model_saved_without_its_dataset_retrieves_as_build_does_by_default(backbone, world, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("Fish live in a river.\n")
    graph = compile_graph([("fish", "lives in", "river")], tmp_path / "graph", corpus=corpus)
    loaded = fresh("reader", backbone(), processor={"knowledge": ["passages"]})
    trainer_of(*loaded, world, tmp_path / "out").save_model()
    answer = Answerer(tmp_path / "out", graph)({"question": "Where do fish live?", "choices": ["desert", "river"]})
    assert answer["evidence"]["passages"][1] == ["Fish live in a river."]


def test_a_model_that_went_through_save_pretrained_keeps_what_it_first_trained_on(trained, world, tmp_path):
    first = ModelFolder(trained("dcrn"))
    for part in first.load():
        part.save_pretrained(tmp_path / "saved")
    trainer = trainer_of(*ModelFolder(tmp_path / "saved").load(), world, tmp_path, dataset_folder=world / "dataset")
    trainer.train_dataset = []
    trainer.save_model(tmp_path / "saved")
    again = ModelFolder(tmp_path / "saved")
    assert again.trained_questions == first.trained_questions
    assert again.manifest.init_from.dataset == first.manifest.dataset
