"""What a program sees of stored folders, through public names alone, so that any release can run it."""

import contextlib
import dataclasses
import io
import json
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

import tellapart

ASKED = {"question": "Where would an open fountain pen or X ray be?", "choices": ["Desk-drawer", "office", "bookstore"]}

# In a process of its own, since an imported tellapart would put its classes in place of the folder's.
WITH_OWN_CODE = """
import importlib.util, json, sys, torch
from datasets import load_dataset
from transformers import AutoModel, AutoProcessor, pipeline

rows, seen = load_dataset("cpace/dataset", split="validation").to_list(), {}
for path in ("dcrn", "reader", "custom", "cpace", "cpace/recognizer", "cpace/generator"):
    model = AutoModel.from_pretrained(path, trust_remote_code=True)
    assert type(model).__module__.startswith("transformers_modules.")
    inputs = AutoProcessor.from_pretrained(path, trust_remote_code=True)(rows)
    output = model.generate(**inputs) if "generator" in path else model(**inputs)
    seen[path] = getattr(output, "span_probabilities", getattr(output, "logits", output)).tolist()
if importlib.util.find_spec("tellapart.inference"):  # The first release listed weaker facts.
    importlib.import_module("tellapart.inference.row_answering").LEAST_EFFECT = 1e-4
for path in ("dcrn", "reader", "custom", "cpace"):
    qa = pipeline("multiple-choice", model=path, trust_remote_code=True)
    assert type(qa).__module__.startswith("transformers_modules.")
    asked = json.loads(sys.argv[1])
    seen[f"pipeline {path}"] = [qa(asked), qa([asked], graph="graph", evidence=False, batch_size=2)]
print(json.dumps(seen))
"""


def printed_by(*words):
    (script,) = entry_points(group="console_scripts", name="tellapart")
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        assert script.load()(list(words)) == 0, words
    return printed.getvalue()


def _graph():
    subgraphs = tellapart.KnowledgeGraph("graph").subgraphs(ASKED["question"], ASKED["choices"])
    return json.loads(json.dumps([dataclasses.asdict(subgraph) for subgraph in subgraphs]))


def _dataset(name):
    from datasets import load_dataset

    return load_dataset(str(Path(name).resolve()), split="validation").to_list()


def _commands(model, dataset):
    trust = "--trust-remote-code"
    return {
        "ask": json.loads(printed_by("ask", model, ASKED["question"], *ASKED["choices"], "--json", trust)),
        "predict": [json.loads(line) for line in printed_by("predict", model, "validation.jsonl", trust).splitlines()],
        "evaluate": json.loads(printed_by("evaluate", model, "--dataset", dataset, "--controls", "--json", trust)),
    }


def _stage(model):
    return json.loads(printed_by("evaluate", model, "--dataset", "dataset", "--json"))


def _own_code():
    from support.running import run_python

    return json.loads(run_python(WITH_OWN_CODE, json.dumps(ASKED), env={"HF_HUB_OFFLINE": "1"}))


OBSERVATIONS = {
    "graph": _graph,
    "dataset": partial(_dataset, "dataset"),
    "explained dataset": partial(_dataset, "cpace/dataset"),
    "dcrn": partial(_commands, "dcrn", "dataset"),
    "reader": partial(_commands, "reader", "contrastive"),
    "custom": partial(_commands, "custom", "dataset"),
    "cpace": partial(_commands, "cpace", "dataset"),
    "recognizer": partial(_stage, "cpace/recognizer"),
    "generator": partial(_stage, "cpace/generator"),
    "own code": _own_code,
}
