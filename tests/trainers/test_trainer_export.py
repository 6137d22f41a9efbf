import json
import shutil

import pytest
import torch
from peft import PeftModel
from transformers import AutoModel

from support.models import fresh
from support.running import QUICK, run_cli
from tellapart import (
    Answerer,
    ChoiceTrainer,
    InputError,
    KnowledgeGraph,
    QuestionsBuilder,
    TellapartArguments,
    compile_graph,
    train,
)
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


@pytest.fixture
def corrected(trained, world, tmp_path):
    """A model from whose graph a fact was removed after training, and that fact."""
    model = shutil.copytree(trained("dcrn"), tmp_path / "corrected")
    fact = tuple((world / "facts.csv").read_text().splitlines()[1].split(",")[:3])
    compile_graph(model, model, remove=[fact])
    return model, fact


def test_fine_tuning_on_rows_from_before_a_correction_is_refused(corrected, world, tmp_path):
    model, _ = corrected
    with pytest.raises(InputError, match="lacks the edits.*--graph"):
        trainer_of(*ModelFolder(model).load(), world, tmp_path, dataset_folder=world / "dataset")
    other = compile_graph([world / "facts.csv", [("Quux", "likes", "Zork")]], tmp_path / "other")
    for dataset in (world / "dataset", QuestionsBuilder(train=world / "train.jsonl", graph=other).save(tmp_path / "d")):
        with pytest.raises(InputError, match="lacks the edits.*--graph"):
            train("dcrn-small", dataset, tmp_path / "out", init_from=model, **QUICK)


@pytest.mark.parametrize("has_dataset", [True, False])
def test_saving_over_a_corrected_model_is_refused_and_changes_nothing(corrected, trained, world, tmp_path, has_dataset):
    model, _ = corrected
    before = {path: path.read_bytes() for path in model.rglob("*") if path.is_file()}
    given = {"dataset_folder": world / "dataset"} if has_dataset else {}
    with pytest.raises(InputError, match="would be lost"):
        trainer_of(*ModelFolder(trained("dcrn")).load(), world, tmp_path / "work", **given).save_model(model)
    assert {path: path.read_bytes() for path in model.rglob("*") if path.is_file()} == before


def test_rows_built_on_a_corrected_graph_keep_its_corrections(corrected, trained, world, tmp_path):
    model, fact = corrected
    dataset = QuestionsBuilder(train=world / "train.jsonl", graph=model / "graph").save(tmp_path / "rows")
    trainer_of(*ModelFolder(model).load(), world, tmp_path / "work", dataset_folder=dataset).save_model(model)
    assert not KnowledgeGraph(model / "graph").edges(*fact) and (model / "graph/corrections/corrections.json").is_file()

    plain = ModelFolder(trained("dcrn")).load()
    trainer_of(*plain, world, tmp_path / "work", dataset_folder=world / "dataset").save_model(model)
    assert KnowledgeGraph(model / "graph").edges(*fact) and not (model / "graph/corrections").exists()
