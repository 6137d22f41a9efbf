import inspect
import re

import pytest

import tellapart
from support.running import run_cli
from tellapart.cli.main import _COMMANDS, _parse
from tellapart.data_builders.questions.reader import read_open_questions

FILE = {"--separator", "--encoding", "--header-row", "--sheet", "--literal-quotes"}
RECORDS = {"--records", "--schema"}
GRAPH = FILE | RECORDS | {"--columns"}
OPEN = GRAPH | {"--choice-separator"}
CHOICES = OPEN | {"--answer-format", "--shuffle-seed"}
TABLE_FLAGS = {
    **dict.fromkeys(["graph", "facts", "export", "link", "quiz"], GRAPH),
    **dict.fromkeys(["build", "predict"], CHOICES),
    **dict.fromkeys(["check", "train", "sweep"], CHOICES - RECORDS),
    "learn": OPEN,
    "evaluate": OPEN - RECORDS,
    "ratings": FILE,
}


def flags_of(command, capsys):
    with pytest.raises(SystemExit):
        _parse([command, "--help"])
    return set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))


@pytest.mark.parametrize("command", _COMMANDS)
def test_a_command_has_only_the_table_flags_that_can_act_on_its_tables(command, capsys):
    assert flags_of(command, capsys) & CHOICES == TABLE_FLAGS.get(command, set())


@pytest.mark.parametrize("command", ["graph", "link", "quiz", "learn", "train", "sweep", "evaluate", "serve", "push"])
def test_a_flag_is_the_keyword_of_the_same_name(command, capsys):
    function = getattr(tellapart, {"graph": "compile_graph"}.get(command, command))
    own = flags_of(command, capsys) - CHOICES - {"--json", "--no-link-encoder"}
    assert {flag[2:].replace("-", "_") for flag in own} <= set(inspect.signature(function).parameters)


def test_a_flag_or_a_role_of_another_kind_of_table_is_refused(capsys):
    with pytest.raises(SystemExit):
        run_cli(capsys, "export", "facts.csv", "--out", "facts.ttl", "--answer-format", "text")
    assert "unrecognized arguments: --answer-format text" in capsys.readouterr().err
    done = run_cli(capsys, "export", "facts.csv", "--out", "facts.ttl", "--columns", "question=Prompt")
    assert done.code == 2 and "The roles are head, relation, tail" in done.err


@pytest.mark.parametrize("words", ["predict model quiz.csv", "build --train quiz.csv --out dataset"])
def test_a_command_that_reads_questions_and_a_graph_takes_the_roles_of_both(words):
    assert {"choices", "head"} <= set(_parse([*words.split(), "--graph", "facts.csv"])["roles"])


def test_a_mistyped_role_is_refused_in_python_too():
    with pytest.raises(tellapart.InputError, match='no role "label"'):
        tellapart.TableOptions(columns={"label": "Key"})


@pytest.mark.parametrize(
    "words", ["learn facts.csv --out model", "predict model q.csv --open", "evaluate model --dataset q.csv --json"]
)
def test_the_answers_of_open_questions_can_be_named(words, capsys, monkeypatch):
    given, words = {}, words.split()
    monkeypatch.setitem(vars(tellapart), words[0], lambda **flags: given.update(flags) or [])
    assert run_cli(capsys, *words, "--columns", "answers=Gold").code == 0
    (question,) = read_open_questions([{"question": "Who?", "Gold": "Bolux"}], given["options"])
    assert question.answers == ("Bolux",)


@pytest.mark.parametrize(
    "words",
    [
        "model Which? a -1/2 --json",
        "model --json Which? a -1/2",
        "model Which? --context text a -1/2",
        "--json model Which? a --context text -1/2",
        "model --json Which? -- a -1/2",
    ],
)
def test_a_question_and_its_choices_may_follow_a_flag(words):
    flags = _parse(["ask", *words.split()])
    assert (flags["model"], flags["question"], flags["choices"]) == ("model", "Which?", ["a", "-1/2"])


def test_files_may_follow_a_flag():
    assert _parse(["graph", "a.csv", "--out", "graph", "b.csv"])["source"] == ["a.csv", "b.csv"]
    flags = _parse(["predict", "one", "--bf16", "two", "quiz.csv"])
    assert (flags["models"], flags["questions"]) == (["one", "two"], "quiz.csv")


def test_a_mistyped_flag_is_not_taken_for_a_choice():
    with pytest.raises(SystemExit):
        _parse(["ask", "model", "Which?", "a", "b", "--jsno"])
