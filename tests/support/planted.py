"""What the documented commands give for stored models that learnt a planted rule. Any release can run this."""

import json
import math
from functools import partial
from pathlib import Path

from support.observing import printed_by

# Each model's dataset. In `owners` only the graph tells the answer, and in `marked` a prefix does too.
CHOOSERS = {"dcrn": "owners", "reader": "owners", "paths": "owners", "text": "marked", "cpace": "marked"}
STAGE_METRICS = {
    "recognizer": "accuracy",
    "generator": "rouge1",  # Each reference is one word, so this is the share that it gets right.
    "cpace/recognizer": "accuracy",
    "cpace/generator": "favours_right",  # The composer.
}


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def questions_of(name):
    return rows_of(Path(f"{name}-test.jsonl").read_text())


def logarithms(answers):
    """These models are so sure that their probabilities would hide a change."""
    return [[round(math.log(it), 3) for it in answer["probabilities"]] for answer in answers]


def score(model, dataset, metric="accuracy"):
    return json.loads(printed_by("evaluate", model, "--dataset", dataset, "--split", "test", "--json"))[metric]


def _choices(model):
    return logarithms(rows_of(printed_by("predict", model, f"{CHOOSERS[model]}-test.jsonl")))


def _open_answers():
    best = [row["answers"][0] for row in rows_of(printed_by("predict", "paths", "open-test.jsonl", "--open"))]
    return [{key: answer[key] for key in ("name", "facts")} for answer in best]


def _explanations():
    asked = [printed_by("ask", "cpace", it["question"], *it["choices"], "--json") for it in questions_of("marked")[:3]]
    return [json.loads(answer)["evidence"]["explanation"] for answer in asked]


def _link_by_meaning():
    link = json.loads(printed_by("link", "graph", "northern harbour ledger", "--json"))["links"][0]
    return {key: link[key] for key in ("node", "match")}


def _rows(name):
    from datasets import load_dataset

    return load_dataset(str(Path(name).resolve()), split="test").to_list()[:2]


OBSERVATIONS = {
    **{model: partial(_choices, model) for model in CHOOSERS},
    "open answers": _open_answers,
    "explanations": _explanations,
    "link by meaning": _link_by_meaning,
    "dataset": partial(_rows, "owners"),
    "explained dataset": partial(_rows, "cpace/dataset"),
}
