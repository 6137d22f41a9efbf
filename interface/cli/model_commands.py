"""The commands that use a trained model."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import tellapart
from tellapart.cli.display import format_answer, format_evaluation
from tellapart.cli.flags import add_json, add_table_flags, positive
from tellapart.storage.errors import InputError, printable
from tellapart.storage.outputs import check_output
from tellapart.storage.progress import is_main_process
from tellapart.storage.tables.reader import GRAPH_ROLES, OPEN_ROLES, QUESTION_ROLES

_GRAPH_HELP = "a graph folder, a file of triples or tables, in place of the model's own"


def add_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("generator", metavar="MODEL", help="a generator, or a CPACE folder that holds one")
    parser.add_argument("--dataset", required=True, metavar="DIR")
    parser.add_argument("--out", required=True, metavar="DIR", help="an unfinished run there is resumed")
    parser.add_argument("--bf16", action="store_true", help="faster where supported, but some words will differ")
    _add_batch_size(parser, 32)
    parser.set_defaults(run=lambda out, **flags: tellapart.ExplanationBuilder(**flags).save(out))


def add_evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="several are compared in pairs; so are sweeps")
    parser.add_argument("--dataset", required=True, metavar="DIR", help="a dataset, or a file of open questions")
    parser.add_argument("--open", action="store_true", help="--dataset is a file with `question` and `answers`")
    parser.add_argument("--split", help="train, validation (the default) or test")
    parser.add_argument("--controls", action="store_true", help="also score with a corrupted graph or question")
    parser.add_argument("--simulator", metavar="MODEL", help="a reader on which to measure how much explanations help")
    add_json(parser, "one JSON object")
    _add_bf16(parser)
    parser.add_argument("--results", metavar="FILE.csv", help="write a line for each question")
    parser.add_argument("--leaderboard", metavar="FILE.csv", help="write id,letter lines")
    _add_batch_size(parser, 16)
    add_table_flags(parser, *OPEN_ROLES)
    _add_trust(parser)
    parser.set_defaults(run=_evaluate)


def _evaluate(as_json: bool, **flags: Any) -> None:
    report = tellapart.evaluate(**flags)
    if is_main_process():
        print(json.dumps(report) if as_json else format_evaluation(report))


def add_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="several answer as an ensemble")
    parser.add_argument("questions", metavar="FILE", help="questions, in any form that `tellapart check` reads")
    parser.add_argument("--graph", metavar="DIR", help=_GRAPH_HELP)
    parser.add_argument("--leaderboard", metavar="FILE.csv", help="also write id,letter lines")
    parser.add_argument("--open", action="store_true", help="the questions have no choices")
    parser.add_argument(
        "--explain", action="store_true", help="add a reason for each choice; the file's answers are explained, if any"
    )
    _add_bf16(parser)
    _add_max_answers(parser)
    _add_batch_size(parser, 16)
    add_table_flags(parser, *QUESTION_ROLES, *OPEN_ROLES, *GRAPH_ROLES)
    _add_trust(parser)
    parser.set_defaults(run=_predict)


def _predict(leaderboard: str | None = None, **flags: Any) -> None:
    check_output(leaderboard, "--leaderboard", [flags["questions"], flags.get("graph")])
    if leaderboard and "open" in flags:
        raise InputError("--leaderboard writes the letters of choices. Leave it out with --open.")
    from tellapart.evaluation.result_files import write_leaderboard

    results = tellapart.predict(**flags)
    if is_main_process():
        if leaderboard:
            write_leaderboard(Path(leaderboard), *([it[key] for it in results] for key in ("id", "prediction")))
        for result in results:
            print(json.dumps(result))


def add_ask(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("question", nargs="?", metavar="QUESTION", help="without one, a prompt asks for questions")
    parser.add_argument("choices", nargs="*", default=[], metavar="CHOICE", help="without any, it is an open question")
    parser.add_argument("--context", metavar="TEXT", help="a passage that goes with the question")
    parser.add_argument("--graph", metavar="DIR", help=_GRAPH_HELP)
    parser.add_argument("--explain", action="store_true", help="say why each choice is or is not the answer")
    parser.add_argument("--answer", metavar="CHOICE", help="explain this answer (text or letter), not the model's pick")
    parser.add_argument("--report", metavar="FILE.html", help="write a page that shows the reasoning")
    add_json(parser, "what the pipeline returns")
    _add_max_answers(parser)
    _add_trust(parser)
    parser.set_defaults(run=_ask)


def _ask(
    model: str,
    choices: list[str],
    as_json: bool,
    question: str | None = None,
    context: str = "",
    graph: str | None = None,
    answer: str | None = None,
    report: str | None = None,
    trust_remote_code: bool = False,
    **flags: Any,
) -> None:
    check_output(report, "--report", [graph])
    from tellapart.data_builders.questions.answers import position_of
    from tellapart.data_builders.questions.reader import typed_question

    def read(typed: dict[str, Any]) -> Any:
        return typed_question(typed | {"context": context}, "The question")

    given = None if question is None else read({"question": question, "choices": choices})
    if answer is not None:
        if not (given and given.choices):
            raise InputError("--answer names one of a question's choices. Give the question and its choices too.")
        given = replace(given, label=position_of(answer, given.choices, "--answer"))
        flags["explain"] = True
    from tellapart.inference.answering import answerer_for
    from tellapart.inference.model_folder import ModelFolder
    from tellapart.report.page import write_report

    answerer = answerer_for(ModelFolder(model, trust_remote_code), graph)

    def show(question: Any) -> None:
        (answered,) = answerer.answer([question], **flags)
        if report:
            write_report(Path(report), answerer.graph, answered)
        print(json.dumps(answered) if as_json else format_answer(answered), flush=True)

    if given:
        show(given)
        return
    for typed in _prompted(answerer.takes_open):
        try:
            show(read(typed))
        except InputError as error:
            print(f"error: {printable(str(error))}", file=sys.stderr)


def _prompted(may_be_open: bool) -> Iterator[dict[str, Any]]:
    def line(prompt: str) -> str:
        print(prompt, end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()

    print("Type a question, then one choice a line, then an empty line. An empty question ends.", file=sys.stderr)
    if may_be_open:
        print("Give no choices to make it an open question.", file=sys.stderr)
    while question := line("Question: "):
        yield {"question": question, "choices": list(iter(lambda: line("  Choice: "), ""))}


def add_serve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or a Hub id")
    parser.add_argument("--port", type=int, metavar="7860", help="0 takes any free port")
    parser.add_argument("--host", metavar="127.0.0.1", help="0.0.0.0 lets other machines connect")
    parser.add_argument("--token", help="ask every visitor for this; TELLAPART_TOKEN keeps it off the command line")
    parser.add_argument("--public", action="store_true", help="make no token: anyone who connects can read the graph")
    parser.add_argument("--graph", metavar="DIR", help=_GRAPH_HELP)
    parser.add_argument("--title", metavar="TEXT", help="the page's heading (the name of the model's folder)")
    _add_trust(parser)
    parser.set_defaults(run=_serve)


def _serve(**flags: Any) -> None:
    with suppress(KeyboardInterrupt):  # It is how a server is meant to end.
        tellapart.serve(**flags)


def _add_bf16(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bf16", action="store_true", help="faster where supported; a few close answers will differ")


def _add_max_answers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--max-answers", type=int, metavar="100", help="for each open question")


def _add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust-remote-code", action="store_true", help="run the `model_class` in a model's folder")


def _add_batch_size(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument("--batch-size", type=positive, metavar=str(default), help="questions at a time")
