import json

import pytest
from datasets import load_dataset

from support.cpace import quick_cpace
from support.running import run_cli
from tellapart import Answerer, InputError, QuestionsBuilder, evaluate, train
from tellapart.data_builders.dataset_folder import DatasetFolder, column, row_digests
from tellapart.hub_cards.cards import escaped
from tellapart.inference.model_folder import ModelFolder
from tellapart.trainers.tasks.generator_task import GeneratorTask
from tellapart.trainers.tasks.task import Sources
from tellapart.trainers.training import plan_training


def questions(world, split, references=0):
    rows = list(map(json.loads, (world / f"{split}.jsonl").read_text().splitlines()))
    return [row | {"reference_explanation": ""} if at >= references else row for at, row in enumerate(rows)]


@pytest.fixture(scope="module")
def run(world, backbone, tmp_path_factory):
    """With no references, and a reader that takes fewer questions than the generator leaves."""
    folder = tmp_path_factory.mktemp("bare")
    data = QuestionsBuilder(questions(world, "train"), questions(world, "test"), graph=world / "graph")
    fields = quick_cpace(world, backbone) | {"concept_data": [], "generator.backbone": backbone("t5")}
    return train(
        "cpace-small", data.save(folder / "data"), folder / "out", **fields, **{"reader.max_train_questions": 12}
    )


def test_only_the_readers_questions_are_explained_and_the_generator_saw_none(run):
    reader, generator, explained = ModelFolder(run), ModelFolder(run / "generator"), DatasetFolder(run / "dataset")
    digests = row_digests(explained.split("train"))
    assert (len(generator.trained_questions), len(digests), generator.count_seen(digests)) == (20, 12, 0)
    assert reader.trained_questions == set(digests) and explained.manifest.explanation_protocol == "disjoint"


def test_a_typed_question_gets_the_explanation_that_the_dataset_and_its_card_show(run, world):
    row = load_dataset(str(run / "dataset"), split="validation")[0]
    assert all(row["nodes"]) and row["explanation"].startswith(tuple(row["choices"]))
    assert Answerer(run)(questions(world, "test")[0])["evidence"]["explanation"] == row["explanation"]
    card = (run / "dataset/README.md").read_text()
    assert row["question"] in card and escaped(row["explanation"]) in card
    assert row["question"] not in (run / "tellapart.json").read_text()


def test_without_references_the_card_says_that_the_graphs_reasons_were_learnt(run, capsys):
    assert ModelFolder(run / "generator").manifest.training_data == ["the graph's reasons"]
    for folder in (run, run / "generator", run / "dataset"):
        assert "learnt statements from the graph's reasons" in (folder / "README.md").read_text()
    assert "favour the right choice" in run_cli(capsys, "evaluate", run / "generator", "--dataset", run / "dataset").out


@pytest.mark.parametrize("references", [0, 10])
def test_references_come_first_and_the_graph_gives_what_they_lack(world, tmp_path, references):
    rows = questions(world, "train", references)
    dataset = QuestionsBuilder(rows, world / "test.jsonl", graph=world / "graph").save(tmp_path / "data")
    recipe = plan_training("generator-small", Sources(), {"max_train_questions": 10}).final
    task = GeneratorTask.prepare(recipe, DatasetFolder(dataset), Sources())
    assert len(task.train) == 10 and len(task.facts["training_data"]) == 1 + bool(references)
    for row in task.train:
        answer, said = row["choices"][row["label"]], row["statements"].pop(row["label"])
        assert said == row["reference_explanation"].removesuffix(" The others do not.") or not references
        assert said.startswith(f'"{answer}" is the answer: the graph says') or references
        assert ["is not the answer" in it for it in row["statements"] if it] == [True]


def test_the_verdict_is_measured_on_every_answer_and_the_overlap_on_the_references(run, world, tmp_path):
    data = QuestionsBuilder(questions(world, "train"), questions(world, "test", 3), graph=world / "graph")
    report = evaluate(run / "generator", data.save(tmp_path / "data"))
    assert (report["n"], report["explanations"]["n"]) == (3, 8) and "rouge2" in report


def test_cpace_base_gives_the_reader_every_question_and_goes_on_by_stage(world, backbone, tmp_path, monkeypatch):
    stock, prepared = GeneratorTask.prepare, []

    def stopping_once(recipe, dataset, sources):
        prepared.append(len(sources.unseen))
        if len(prepared) == 3:
            raise KeyboardInterrupt
        return stock(recipe, dataset, sources)

    monkeypatch.setattr(GeneratorTask, "prepare", stopping_once)
    fields = quick_cpace(world, backbone) | {"concept_data": [], "max_steps": 1, "generator.max_new_tokens": 1}
    with pytest.raises(KeyboardInterrupt):
        train("cpace-base", world / "dataset", tmp_path / "out", **fields)
    reader = ModelFolder(train("cpace-base", world / "dataset", tmp_path / "out", **fields))
    assert prepared == [0, 20, 20, 20]
    assert (len(reader.trained_questions), reader.manifest.explanation_protocol) == (40, "folds")
    assert all(column(DatasetFolder(reader.path / "dataset").split("train"), "explanation"))


def test_a_generator_that_sees_half_of_the_questions_serves_as_a_fold(world, backbone, tmp_path):
    fields = quick_cpace(world, backbone) | {"concept_data": [], "max_steps": 1, "generator.max_new_tokens": 1}
    out = train("cpace-base", world / "dataset", tmp_path / "out", **fields, **{"generator.max_train_questions": 15})
    (fold,) = (out / "checkpoints/stages").glob("*fold*")
    first, second = ModelFolder(out / "generator").trained_questions, ModelFolder(fold).trained_questions
    assert (len(first), len(second), first & second, len(ModelFolder(out).trained_questions)) == (15, 15, set(), 40)


def test_a_composer_is_no_longer_trained():
    with pytest.raises(InputError, match="no longer be trained.*--generator"):
        plan_training("cpace-small", Sources(), {"generator.model": "composer"})


def test_folds_with_a_generator_that_saw_the_questions_are_refused_at_once(run, world, backbone, tmp_path):
    with pytest.raises(InputError, match="trained on 20 .* --explanation_protocol disjoint"):
        train("cpace-base", world / "dataset", tmp_path / "out", generator=run, backbone=backbone())
    assert not (tmp_path / "out").exists()
