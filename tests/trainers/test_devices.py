"""Every kind of model trains and answers on an accelerator: a stand-in everywhere, and a card where there is one."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from support.device_runs import ASKED, CHOOSERS, STAGES
from support.running import run_python
from support.stand_in_device import NAME
from tellapart import predict
from tellapart.modeling.kinds import KINDS

NO_CARD = {"CUDA_VISIBLE_DEVICES": ""}
PREDICT = "import json, tellapart; print(json.dumps(tellapart.predict(*sys.argv[1:])))"


class Finished:
    def __init__(self, device, folder):
        self.device, self.folder = device, folder
        self.outcomes = json.loads((folder / "outcomes.json").read_text())

    def result(self, run):
        assert "error" not in self.outcomes[run], self.outcomes[run]["error"]
        return self.outcomes[run]["result"]

    def trained_on(self, model):
        return json.loads((self.folder / model / "tellapart.json").read_text())["training"]["device"]


@pytest.fixture(scope="module", params=[NAME, pytest.param("cuda", marks=pytest.mark.gpu)])
def runs(request, tmp_path_factory, world, backbone):
    folder, tests = tmp_path_factory.mktemp(request.param), str(Path(__file__).parents[1])
    paths = os.pathsep.join(filter(None, [tests, os.environ.get("PYTHONPATH")]))
    hidden = NO_CARD if request.param == NAME else {}
    run_python(
        "from support.device_runs import main; main(*sys.argv[1:])",
        *(folder, request.param, world, backbone(), backbone("bart"), backbone("t5")),
        env={"PYTHONPATH": paths, "HF_HUB_OFFLINE": "1"} | hidden,
    )
    return Finished(request.param, folder)


def test_no_kind_of_model_is_left_out():
    assert {name for name, kind in KINDS.items() if kind.task} <= {*CHOOSERS, *STAGES}


def test_a_graphs_encoders_run_on_the_device(runs):
    runs.result("build")


@pytest.mark.parametrize("name", CHOOSERS + STAGES)
def test_a_model_trains_and_is_evaluated_on_the_device(runs, name):
    runs.result(f"train {name}")
    assert runs.trained_on(name) == runs.device
    assert runs.result(f"evaluate {name}") > 0


def test_learn_trains_and_takes_an_open_question_on_the_device(runs):
    assert runs.result("learn")["topics"] == ["Galdor"]
    assert runs.trained_on("learnt") == runs.device


@pytest.mark.parametrize("name", CHOOSERS)
def test_predictions_on_the_device_agree_with_the_cpu(runs, name, world):
    given = runs.folder / name, world / "test.jsonl"
    # Where there is a card, this process would use it too.
    answers = predict(*given) if runs.device == NAME else json.loads(run_python(PREDICT, *given, env=NO_CARD))
    np.testing.assert_allclose(runs.result(f"predict {name}"), [it["probabilities"] for it in answers], atol=1e-3)


@pytest.mark.parametrize("name", ASKED)
def test_evidence_and_its_page_are_made_on_the_device(runs, name):
    asked = runs.result(f"ask {name}")
    assert "facts" in asked["evidence"] and asked["took_gradient"] == (name == "dcrn")
    assert "Galdor" in (runs.folder / f"{name}.html").read_text()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("leave_inputs_behind", "same device"),
        ("make_tensor_without_device", "same device"),
        ("leave_model_behind", "ran on the CPU"),
    ],
)
def test_a_tensor_that_is_left_on_the_cpu_fails_the_run(runs, fault, message):
    assert message in runs.outcomes[fault]["error"].splitlines()[-1]
