"""The shipped recipes, with their pretrained encoder and no extra flags, really learn to read a graph."""

import json

import pytest
from transformers import pipeline

from support.training import launch_two
from tellapart import QuestionsBuilder, evaluate, predict, train
from tellapart.demo.world import TEAMS, invent_world
from tellapart.inference.model_folder import ModelFolder

pytestmark = [pytest.mark.slow, pytest.mark.pretrained]


def build_world(folder, size):
    world = invent_world({"train": size, "validation": 100, "test": 400}, [TEAMS])
    world.write(folder)
    splits = {split: folder / f"{split}.jsonl" for split in world.questions}
    return world, QuestionsBuilder(**splits, graph=folder / "facts.csv").save(folder / "dataset")


def test_dcrn_reads_the_graph_and_says_which_fact_decided(tmp_path):
    world, dataset = build_world(tmp_path, 1600)
    model, questions = train("dcrn-small", dataset, tmp_path / "model"), world.questions["test"]
    report = evaluate(model, dataset, "test", controls=True)
    print(report["accuracy"], report["controls"])
    assert report["accuracy"] >= 0.9
    assert report["controls"]["no_edges"] < 0.4 and report["controls"]["shuffled_graph"] < 0.4

    answers = pipeline("multiple-choice", model=str(model), trust_remote_code=True)(questions)
    right = [
        (it["evidence"]["facts"], row)
        for it, row in zip(answers, questions, strict=True)
        if it["prediction"] == row["label"]
    ]
    deciding = sum(
        bool(facts) and row["reference_explanation"].startswith(facts[0]["text"] + ".") for facts, row in right
    )
    print(f"The deciding triple is first for {deciding} of {len(right)} right answers.")
    assert deciding >= 0.9 * len(right)

    exchanged = dict(zip(TEAMS, [*TEAMS][1:] + [*TEAMS][:1], strict=True))
    world.triples = [(head, exchanged[relation], tail) for head, relation, tail in world.triples]
    world.write(tmp_path / "exchanged")
    holder = {(relation, tail): head for head, relation, tail in world.triples}
    expected = [holder[tuple(row["reference_explanation"].split(".")[0].split()[1:])] for row in questions]
    answers = predict(model, questions, graph=tmp_path / "exchanged/facts.csv")
    following = sum(it["answer"] == name for it, name in zip(answers, expected, strict=True))
    print(f"With relations exchanged, {following} of {len(questions)} answers follow.")
    assert following >= 0.9 * len(questions)


def test_300_questions_are_enough(tmp_path):
    _, dataset = build_world(tmp_path, 300)
    accuracy = evaluate(train("dcrn-small", dataset, tmp_path / "model"), dataset, "test")["accuracy"]
    print(accuracy)
    assert accuracy >= 0.9


def test_two_processes_learn_it_too(tmp_path):
    _, dataset = build_world(tmp_path, 1600)
    launch_two(
        "-m", "tellapart.trainers", "dcrn-small", "--dataset", dataset, "--out", tmp_path / "model", "--max_steps", 150
    )
    accuracy = evaluate(tmp_path / "model", dataset, "test")["accuracy"]
    print(accuracy)
    assert ModelFolder(tmp_path / "model").manifest.training.world_size == 2 and accuracy >= 0.9


def test_t5_small_learns_to_favour_the_right_choice(tmp_path):
    _, dataset = build_world(tmp_path, 800)
    small = {"backbone": "google-t5/t5-small", "learning_rate": 1e-3, "freeze_layers": 0}
    generator = train("generator-small", dataset, tmp_path / "generator", **small)
    results = ModelFolder(generator).manifest.results
    print(json.dumps(results))
    assert results["favours_right"] > 0.9
