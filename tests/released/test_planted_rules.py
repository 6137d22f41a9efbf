"""The models that a release stored still answer rightly, as seen through the documented commands and names alone."""

import csv
import json
from pathlib import Path

import pytest

from support.observing import printed_by
from support.planted import CHOOSERS, OBSERVATIONS, STAGE_METRICS, logarithms, questions_of, score
from support.releases import assert_holds, unpack
from support.running import run_python

LOG_TOLERANCE = 0.01

# In a process of its own, since an imported tellapart would put its classes in place of the folder's.
WITH_OWN_CODE = """
import json, sys
from transformers import pipeline

answers = {}
for model, questions in json.loads(sys.argv[1]).items():
    qa = pipeline("multiple-choice", model=model, trust_remote_code=True)
    answers[model] = [{"probabilities": it["probabilities"]} for it in qa(questions)]
print(json.dumps(answers))
"""


@pytest.fixture(scope="module", params=["b6e1e2f"])
def release(request, tmp_path_factory):
    folder, recorded = unpack(request.param, tmp_path_factory.mktemp("released"))
    for answer in recorded["open answers"]:
        answer.pop("probability", None)  # It was a path's, and is now a reading's.
    return folder, recorded


@pytest.fixture(autouse=True)
def recorded(release, monkeypatch):
    monkeypatch.chdir(release[0])
    return release[1]


@pytest.mark.parametrize("model", CHOOSERS)
def test_a_stored_model_picks_the_choice_that_its_rule_marks(model):
    assert score(model, CHOOSERS[model]) == 1


@pytest.mark.parametrize("stage", STAGE_METRICS)
def test_a_stored_stage_of_cpace_follows_its_rule(stage):
    assert score(stage, "marked", STAGE_METRICS[stage]) == 1


def test_a_stored_path_model_answers_open_questions_rightly():
    report = json.loads(printed_by("evaluate", "paths", "--dataset", "open-test.jsonl", "--open", "--json"))
    assert report["right"] == report["n"] > 0


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_stored_folders_give_their_recorded_outputs(name, recorded):
    assert_holds(OBSERVATIONS[name](), recorded[name], name, LOG_TOLERANCE if name in CHOOSERS else 2e-4)


def test_the_code_in_a_stored_folder_gives_the_recorded_probabilities(recorded):
    asked = {model: questions_of(dataset)[:3] for model, dataset in CHOOSERS.items()}
    for model, answers in json.loads(run_python(WITH_OWN_CODE, json.dumps(asked), env={"HF_HUB_OFFLINE": "1"})).items():
        assert_holds(logarithms(answers), recorded[model][:3], model, LOG_TOLERANCE)


def test_a_stored_graph_still_holds_every_fact(tmp_path):
    def triples(path):
        return {(it["head"], it["relation"], it["tail"]) for it in csv.DictReader(path.open(encoding="utf-8-sig"))}

    printed_by("export", "graph", "--out", str(tmp_path / "facts.csv"))
    assert triples(tmp_path / "facts.csv") == triples(Path("owners.csv"))
