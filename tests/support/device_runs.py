"""Every kind of work on this process's accelerator. `main` needs a process of its own."""

import gc
import json
import os
import traceback
from functools import partial
from itertools import permutations
from pathlib import Path
from unittest.mock import patch

import torch

import tellapart
from support import stand_in_device
from support.cpace import write_concept_data
from support.observing import printed_by
from support.rivers import FACTS, TOWNS
from tellapart.storage.tables.spreadsheets import write_csv

CHOOSERS = ["dcrn", "reader", "text", "paths", "cpace"]
STAGES = ["recognizer", "generator"]
ASKED = ["dcrn", "cpace"]
OPEN = [{"question": "Who is the mayor of Galdor?", "answers": ["Ada Quill"]}]


class Runs:
    def __init__(self, device, world, bert, bart, t5):
        self.world, self.bert, self.bart, self.t5 = Path(world), bert, bart, t5
        self.fields = {"max_steps": 2, "batch_size": 4, "backbone": bert}
        if device == stand_in_device.NAME:
            self.fields |= {"bf16": False, "dataloader_pin_memory": False}

    def build(self):
        graph = tellapart.compile_graph(
            self.world / "facts.csv", "graph", link_encoder=self.bert, node_vectors="names", encoder=self.bert
        )
        splits = {split: self.world / f"{split}.jsonl" for split in ("validation", "test")}
        tellapart.QuestionsBuilder(write_concept_data(self.world), **splits, graph=graph).save("dataset")

    def train(self, name):
        narrow = {"hidden_size": 16}
        own = {
            "dcrn": narrow | {"use_node_vectors": True},
            "reader": narrow | {"gradient_accumulation_steps": 2, "label_smoothing_factor": 0.1},
            "recognizer": {},
            "generator": {"backbone": self.bart, "max_new_tokens": 4, "verdict": False},
            "cpace": narrow | {"generator.backbone": self.t5, "generator.max_new_tokens": 2},
        }
        tellapart.train(f"{name}-small", "dataset", name, **self.fields | own.get(name, narrow))

    def learn(self):
        sizes = {"max_train_questions": 16, "max_validation_questions": 4, "hidden_size": 16}
        tellapart.learn(FACTS, "learnt", questions=OPEN, **self.fields, **sizes, freeze_layers=0)
        tellapart.evaluate("learnt", OPEN, open=True)
        return tellapart.Answerer("learnt")(OPEN[0]["question"])

    def evaluate(self, name):
        split = "train" if name == "recognizer" else "test"  # Only it has concepts.
        return tellapart.evaluate(name, "dataset", split, controls=name in CHOOSERS)["n"]

    def predict(self, name):
        return [it["probabilities"] for it in tellapart.predict(name, self.world / "test.jsonl")]

    def ask(self, name):
        """The choices share so many edges that DCRN shortlists its evidence by gradient."""
        facts = [(one, "owns", other) for one, other in permutations(TOWNS[:7], 2)]
        write_csv(Path("dense.csv"), [("head", "relation", "tail"), *facts])
        words = ["ask", name, "Who owns Galdor?", *TOWNS[1:3], "--graph", "dense.csv", "--report", f"{name}.html"]
        with patch("torch.autograd.grad", wraps=torch.autograd.grad) as gradient:
            return json.loads(printed_by(*words, "--json")) | {"took_gradient": gradient.called}

    def leave_inputs_behind(self):
        with patch("transformers.BatchFeature.to", lambda inputs, *_, **__: inputs):
            self.evaluate("reader")

    def leave_model_behind(self):
        with patch("torch.nn.Module.to", lambda model, *_, **__: model):
            self.evaluate("reader")

    def make_tensor_without_device(self):
        def without_device(*args, device=None, **kwargs):
            return stock(*args, **kwargs)

        stock = torch.arange
        with patch("torch.arange", without_device):
            self.evaluate("dcrn")

    def all(self):
        yield "build", self.build
        yield "learn", self.learn
        for name in CHOOSERS + STAGES:
            yield f"train {name}", partial(self.train, name)
            yield f"evaluate {name}", partial(self.evaluate, name)
        for name in CHOOSERS:
            yield f"predict {name}", partial(self.predict, name)
        for name in ASKED:
            yield f"ask {name}", partial(self.ask, name)
        for fault in (self.leave_inputs_behind, self.leave_model_behind, self.make_tensor_without_device):
            yield fault.__name__, fault


def refuse_layer_on_cpu(layer, _):
    """A whole model that is left on the CPU mixes no devices, and is only slow."""
    if any(weights.device.type == "cpu" for weights in layer.parameters(recurse=False)):
        raise RuntimeError(f"A {type(layer).__name__} ran on the CPU.")


def main(out, device, *folders):
    """Writes what each run gave, or its traceback, to `outcomes.json` in `out`."""
    os.chdir(out)
    if device == stand_in_device.NAME:
        stand_in_device.install()
    torch.nn.modules.module.register_module_forward_pre_hook(refuse_layer_on_cpu)
    gc.freeze()  # Or each of the trainer's collections would walk through all of torch and transformers.
    outcomes = {}
    for name, run in Runs(device, *folders).all():
        try:
            outcomes[name] = {"result": run()}
        except Exception:
            outcomes[name] = {"error": traceback.format_exc()}
    Path("outcomes.json").write_text(json.dumps(outcomes))
