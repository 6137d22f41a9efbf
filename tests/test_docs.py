"""The docs' commands are parsed, and their Python is run. Longer walks through a page have tests of their own."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path
from string import Template

import pytest

import tellapart
from support.docs import ROOT, blocks, section
from support.running import QUICK
from tellapart.cli.main import _parse
from tellapart.trainers.recipes.flags import parse_overrides
from tellapart.trainers.training import Sources, plan_training

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"(?:^|\$ |-m |=\S+ )tellapart(\.trainers)? ([^>]*)")


def commands_of(text):
    """The words after `tellapart` in each command of a page, as a shell would give them."""
    lines = "".join(blocks(text, "bash", "console")).replace("\\\n", "").splitlines()
    lines += re.findall(r"`(tellapart \w+ [^`]+)`", text)  # With no argument, it only names a command.
    lines += [f"tellapart {it} --dataset data --out out" for it in re.findall(r"\| `(sweep [^`]+)`", text)]
    variables = {}
    for line in lines:
        line = Template(line).safe_substitute(variables)
        if assigned := re.fullmatch(r'(\w+)="(.*)"', line):
            variables[assigned[1]] = assigned[2]
        elif found := COMMAND.search(line):
            words = shlex.split(found[2], comments=True)
            yield ["train", *words] if found[1] and words[0] != "sweep" else words


def test_every_command_parses_and_sets_only_fields_of_its_recipe(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("plain-filter.yaml").write_text("extends: dcrn-small")
    commands = [(page.name, words) for page in PAGES for words in commands_of(page.read_text("utf-8"))]
    assert len(commands) > 100
    for page, words in commands:
        try:
            flags = _parse(words)
            if "overrides" in flags:
                plan_training(flags.get("recipe", "paths-small"), Sources(), parse_overrides(flags["overrides"]))
        except (SystemExit, tellapart.InputError) as error:
            pytest.fail(f"{page}: tellapart {shlex.join(words)}\n{error}\n{capsys.readouterr().err}")


def test_the_readmes_links_lead_to_files():
    links = re.findall(r'(?:\]\(|src=")(docs/[^)#"]+)', (ROOT / "README.md").read_text("utf-8"))
    assert links and [link for link in links if not (ROOT / link).is_file()] == []


def test_the_python_examples_train_models_and_answer(world, backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(world / "facts.csv", "facts.csv")
    Path("quiz.csv").write_text(
        "question,A,B,answer\n" + "".join(f"Where do {count} fish live?,desert,river,B\n" for count in range(2, 22))
    )
    tiny = QUICK | {"backbone": backbone(), "max_steps": 1}
    few = {"max_train_questions": 16, "max_validation_questions": 4, "freeze_layers": 0, "link_encoder": False}
    monkeypatch.setattr(tellapart, "train", partial(tellapart.train, **tiny))
    monkeypatch.setattr(tellapart, "learn", partial(tellapart.learn, **tiny, **few))

    titles = "Train and answer", "Read a graph", "Without tellapart installed"
    page = "".join(section("python.md", title) for title in titles)
    names = {}
    for code in blocks(page + (ROOT / "README.md").read_text("utf-8"), "python"):
        if not code.startswith("--8<--"):  # test_examples.py runs those.
            exec(code, names)
    question = names["question"]
    assert names["graph"].subgraphs(*question.values())[1].triples == [("fish", "lives in", "river")]
    assert names["reached"] == ["fish"]
    assert names["qa"](question)["answer"] in question["choices"]
    assert names["probabilities"].sum(-1).tolist() == pytest.approx([1, 1])
    assert Path("runs/open/model.safetensors").is_file()
