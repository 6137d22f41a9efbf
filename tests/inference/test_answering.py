import csv
import io
import json
import shutil
import socket

import numpy as np
import pytest
from transformers import pipeline

from support.running import QUICK, run_cli
from tellapart import InputError, QuestionsBuilder, evaluate, predict, train

pytestmark = pytest.mark.filterwarnings("ignore:This model reads")


def answering(folder, **options):
    return pipeline("multiple-choice", model=str(folder), trust_remote_code=True, **options)


def probabilities(results):
    return np.array([result["probabilities"] for result in results])


@pytest.fixture
def questions(world):
    return [json.loads(line) for line in (world / "test.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("method", ["dcrn", "cpace"])
def test_every_way_of_answering_agrees_from_a_moved_folder_offline(
    trained, world, questions, tmp_path, monkeypatch, method
):
    expected = predict(trained(method), world / "test.jsonl")
    moved = shutil.copytree(
        trained(method), tmp_path / "moved", ignore=shutil.ignore_patterns("checkpoints", "dataset")
    )
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It used the network."))
    qa = answering(moved)
    for results in (
        qa(questions, batch_size=3, evidence=False),
        [qa(question) for question in questions],
        predict(moved, questions, batch_size=1),
    ):
        np.testing.assert_allclose(probabilities(results), probabilities(expected), atol=1e-5)
    evaluate(moved, world / "dataset", "test", batch_size=5, results=tmp_path / "results.csv")
    lines = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    np.testing.assert_allclose(
        [float(line["probability"]) for line in lines], probabilities(expected).max(1), atol=1e-5
    )
    assert ("explanation" in qa(questions[0])["evidence"]) == (method == "cpace")


def test_a_model_outlives_the_graph_and_dataset_that_made_it(world, backbone, questions, tmp_path):
    graph = shutil.copytree(world / "graph", tmp_path / "sources/graph")
    dataset = QuestionsBuilder(world / "train.jsonl", graph=graph).save(tmp_path / "sources/data")
    encoder = shutil.copytree(backbone(), tmp_path / "sources/encoder")
    before = predict(train("dcrn-small", dataset, tmp_path / "model", backbone=encoder, **QUICK), questions)
    shutil.rmtree(tmp_path / "sources")
    assert predict((tmp_path / "model").rename(tmp_path / "elsewhere"), questions) == before


def test_an_entity_added_after_training_is_used(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "tellapart.inference.row_answering.LEAST_EFFECT", 1e-6
    )  # A model this small hardly minds a fact.
    (tmp_path / "facts.csv").write_text("head,relation,tail\nNewco,owns,Gizmo\nOldco,funds,Gizmo\n")
    question = {"question": "Which team owns Gizmo?", "choices": ["Oldco", "Newco"]}
    qa = answering(trained("dcrn"))
    before, after = qa(question), qa(question, graph=tmp_path / "facts.csv")
    assert before["evidence"]["note"] == "Nothing links to the graph, so the answer rests on the text alone."
    assert np.isfinite(before["probabilities"]).all() and before["probabilities"] != after["probabilities"]
    assert after["evidence"]["concepts"] == {"question": ["Gizmo"], "choices": [["Oldco"], ["Newco"]]}
    facts = after["evidence"]["facts"] + after["evidence"]["facts_against"]
    assert {fact["text"] for fact in facts} == {"Newco owns Gizmo", "Oldco funds Gizmo"}
    assert {fact["source"] for fact in facts} == {"facts.csv"}
    assert answering(trained("dcrn"), graph=str(tmp_path / "facts.csv"))(question) == after
    monkeypatch.setattr("tellapart.inference.row_answering.LEAST_EFFECT", max(abs(it["worth"]) for it in facts) * 1.01)
    too_weak = qa(question, graph=tmp_path / "facts.csv")["evidence"]
    assert too_weak["facts"] == too_weak["facts_against"] == []


def test_a_choice_that_is_not_in_the_graph_is_named(trained, questions):
    result = answering(trained("dcrn"))(question=questions[0]["question"], choices=[questions[0]["choices"][0], "moon"])
    assert result["evidence"]["note"] == 'Not in the graph, and so scored from the text alone: "moon".'


def test_predict_prints_one_line_a_question_and_an_ensemble_averages(trained, world, capsys):
    models = [trained("dcrn"), trained("reader")]
    lines = [json.loads(line) for line in run_cli(capsys, "predict", *models, world / "test.jsonl").out.splitlines()]
    assert [list(line) for line in lines] == [["id", "prediction", "answer", "doubts", "probabilities"]] * 8
    alone = [probabilities(predict(model, world / "test.jsonl")) for model in models]
    np.testing.assert_allclose(probabilities(lines), np.mean(alone, axis=0))


@pytest.mark.parametrize("typed", [{"question": " ", "choices": ["a", "b"]}, {"question": "Why?", "choices": ["a"]}])
def test_an_empty_question_or_one_choice_is_a_clear_error(trained, capsys, typed):
    with pytest.raises(InputError, match="Question 1: .*(question|choice)"):
        answering(trained("dcrn"))(typed)
    done = run_cli(capsys, "ask", trained("dcrn"), typed["question"], *typed["choices"])
    assert done.code == 2 and done.err.startswith("error: The question: ")


def test_ask_keeps_prompting_after_a_mistake_and_prints_escapes_as_text(trained, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Why?\nonly\n\nWho?\n\x1b[2Jone\ntwo\n\n"))
    done = run_cli(capsys, "ask", trained("dcrn"))
    assert done.code == 0 and "error: " in done.err and done.out.count("Answer: ") == 1
    assert "\\x1b[2Jone" in done.out and "\x1b" not in done.out + done.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["evaluate", "{world}/nothing", "--dataset", "{world}/dataset"], "does not exist. Give a model folder"),
        (["evaluate", "{model}", "--dataset", "{world}/graph"], "is a graph folder. Give a dataset folder"),
        (["evaluate", "{model}", "--dataset", "{world}/dataset", "--split", "dev"], "one of: train, validation, test"),
        (["predict", "{model}", "{world}/nothing.csv"], "nothing.csv does not exist"),
        (["explain", "{model}", "--dataset", "{world}/dataset", "--out", "{world}/x"], "Give a generator model"),
        (["graph", "{world}/facts.csv", "--out", "{world}"], "files that tellapart did not write"),
        (["build", "--graph", "{world}/graph", "--out", "{world}/x"], "Give either a BENCHMARK"),
    ],
)
def test_a_wrong_path_exits_2_and_names_the_fix(trained, world, capsys, words, message):
    done = run_cli(capsys, *(word.format(world=world, model=trained("dcrn")) for word in words))
    assert (done.code, done.out) == (2, "") and message in done.err


def test_a_cut_off_model_file_is_named(trained, world, tmp_path, capsys):
    copy = shutil.copytree(trained("dcrn"), tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"cut")
    done = run_cli(capsys, "predict", copy, world / "test.jsonl")
    assert done.code == 2 and "model.safetensors has 3 bytes" in done.err


def test_flags_may_stand_anywhere_and_a_quizs_separator_is_not_the_graphs(trained, world, tmp_path, capsys):
    graph = ["--graph", world / "facts.csv"]
    done = run_cli(capsys, "ask", trained("dcrn"), *graph, "Who?", "--json", "x", "y")
    assert json.loads(done.out)["answer"] in ("x", "y")
    (tmp_path / "quiz.csv").write_text("question;A;B\nWho?;x;y\n")
    assert run_cli(capsys, "predict", trained("dcrn"), tmp_path / "quiz.csv", "--separator", ";", *graph).code == 0
