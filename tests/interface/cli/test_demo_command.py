import json
import re
import shlex

import pytest

from support.running import QUICK, flags, run_cli
from tellapart.cli import demo_command
from tellapart.demo.world import invent_world
from tellapart.server.served_model import ServedModel


@pytest.fixture
def quick_learning(backbone, monkeypatch):
    learning = QUICK | {"backbone": backbone(), "max_train_questions": 16, "max_validation_questions": 5}
    monkeypatch.setattr(demo_command, "_LEARNING", flags(learning))


@pytest.mark.usefixtures("quick_learning")
@pytest.mark.parametrize("method", ["dcrn", "cpace"])
def test_the_demo_runs_every_step_and_its_next_commands_run_as_pasted(backbone, tmp_path, capsys, monkeypatch, method):
    tiny = QUICK | {"backbone": backbone()}
    if method == "cpace":
        tiny |= {"generator.backbone": backbone("bart"), "generator.max_new_tokens": 3}
        tiny |= {f"{stage}.max_steps": 2 for stage in ("recognizer", "generator", "reader")}
    monkeypatch.setitem(demo_command._TRAINING, method, [*demo_command._TRAINING[method], *flags(tiny)])
    monkeypatch.setitem(demo_command._SIZES, method, {"train": 16, "validation": 4, "test": 4})
    done = run_cli(capsys, "demo", "--method", method, "--out", tmp_path / "my demo")
    assert done.code == 0 and "with the graph" in done.out and "without the graph" in done.out
    assert ("the concept recognizer" in done.err and "Definitions:" in done.out) == (method == "cpace")
    asked = [json.loads(line) for line in (tmp_path / "my demo/train.jsonl").read_text().splitlines()]
    is_turned = any(it["reference_explanation"].startswith(it["question_concept"]) for it in asked)
    assert is_turned == any(re.search("not |n't ", it["question"]) for it in asked) == (method == "dcrn")
    *commands, ending = done.out.partition("To try next:\n")[2].split("\n", 4)
    assert [run_cli(capsys, *shlex.split(line)[1:]).code for line in commands] == [0] * (3 if method == "cpace" else 4)
    if method == "cpace":
        assert "made again" not in done.err and not (tmp_path / "my demo/open").exists()
    else:
        assert ending.startswith(("Answer: ", "No answer. ")) and done.err.endswith("owns?'\n")


@pytest.mark.usefixtures("quick_learning")
def test_the_open_demo_trains_only_the_model_that_make_serve_serves(tmp_path, capsys):
    done = run_cli(capsys, "demo", "--method", "open", "--out", tmp_path)
    assert done.code == 0 and [it.parent.name for it in tmp_path.glob("*/tellapart.json")] == ["open"]
    assert ServedModel(tmp_path / "open").takes_open


def test_just_one_choice_of_each_invented_question_is_right_by_the_facts():
    world = invent_world({"train": 200, "test": 4}, varied=True)
    for it in (it for rows in world.questions.values() for it in rows):
        topic, relation = it["question_concept"], it["reference_explanation"].split()[1]
        holds = [{(own, relation, topic), (topic, relation, own)} & set(world.triples) for own in it["choices"]]
        denied = bool(re.search("not |n't ", it["question"]))
        assert [at for at, facts in enumerate(holds) if bool(facts) != denied] == [it["label"]] and holds[1:]


def test_the_demo_writes_into_no_folder_of_the_users(tmp_path, capsys):
    (tmp_path / "facts.csv").write_text("mine")
    assert run_cli(capsys, "demo", "--out", tmp_path).code == 2 and (tmp_path / "facts.csv").read_text() == "mine"
