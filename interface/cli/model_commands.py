"""The commands that use a trained model."""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tellapart.cli.display import format_answer, format_evaluation
from tellapart.cli.table_flags import add_table_flags, table_options
from tellapart.storage.errors import InputError
from tellapart.storage.outputs import check_output
from tellapart.storage.printable import printable
from tellapart.storage.progress import is_main_process

_GRAPH_HELP = "a graph folder or a file of triples, in place of the model's own"


def add_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a generator, or a CPACE folder that holds one")
    parser.add_argument("--dataset", required=True, metavar="DIR")
    parser.add_argument("--out", required=True, metavar="DIR", help="an unfinished run there is resumed")
    parser.add_argument("--bf16", action="store_true", help="faster where supported, but some words will differ")
    _add_batch_size(parser, 32)
    parser.set_defaults(run=_explain)


def _explain(args: argparse.Namespace) -> None:
    from tellapart.inference.explanation_builder import ExplanationBuilder

    ExplanationBuilder(args.model, args.dataset, batch_size=args.batch_size, bf16=args.bf16).save(args.out)


def add_evaluate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="several are compared in pairs; so are sweeps")
    parser.add_argument("--dataset", required=True, metavar="DIR", help="a dataset, or a file of open questions")
    parser.add_argument("--open", action="store_true", help="--dataset is a file with `question` and `answers`")
    parser.add_argument("--split", default="validation", help="train, validation (the default) or test")
    parser.add_argument("--controls", action="store_true", help="also score with a corrupted graph or question")
    parser.add_argument("--simulator", metavar="MODEL", help="a reader on which to measure how much explanations help")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    _add_precision(parser)
    parser.add_argument("--results", metavar="FILE.csv", help="write a line for each question")
    parser.add_argument("--leaderboard", metavar="FILE.csv", help="write id,letter lines")
    _add_batch_size(parser, 16)
    add_table_flags(parser)
    _add_trust(parser)
    parser.set_defaults(run=_evaluate)


def _evaluate(args: argparse.Namespace) -> None:
    from tellapart.evaluation.evaluating import evaluate

    given = {
        name: getattr(args, name)
        for name in ("controls", "batch_size", "bf16", "int8", "results", "leaderboard", "trust_remote_code", "open")
    }
    report = evaluate(
        args.models, args.dataset, args.split, options=table_options(args), simulator=args.simulator, **given
    )
    if is_main_process():
        print(json.dumps(report) if args.json else format_evaluation(report))


def add_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="several answer as an ensemble")
    parser.add_argument("file", metavar="FILE", help="questions, in any form that `tellapart check` reads")
    parser.add_argument("--graph", metavar="DIR", help=_GRAPH_HELP)
    parser.add_argument("--leaderboard", metavar="FILE.csv", help="also write id,letter lines")
    parser.add_argument("--open", action="store_true", help="the questions have no choices")
    parser.add_argument(
        "--explain", action="store_true", help="add a reason for each choice; the file's answers are explained, if any"
    )
    _add_precision(parser)
    _add_max_answers(parser)
    _add_batch_size(parser, 16)
    add_table_flags(parser)
    _add_trust(parser)
    parser.set_defaults(run=_predict)


def _predict(args: argparse.Namespace) -> None:
    check_output(args.leaderboard, "--leaderboard", [args.file, args.graph])
    if args.open and args.leaderboard:
        raise InputError("--leaderboard writes the letters of choices. Leave it out with --open.")
    from tellapart.evaluation.result_files import write_leaderboard
    from tellapart.inference.answering import predict

    given = {name: getattr(args, name) for name in ("graph", "batch_size", "trust_remote_code", "open", "max_answers")}
    results = predict(
        args.models,
        args.file,
        options=table_options(args),
        explain=args.explain,
        bf16=args.bf16,
        int8=args.int8,
        **given,
    )
    if is_main_process():
        if args.leaderboard:
            write_leaderboard(Path(args.leaderboard), *([it[key] for it in results] for key in ("id", "prediction")))
        for result in results:
            print(json.dumps(result))


def add_ask(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("question", nargs="?", metavar="QUESTION", help="without one, a prompt asks for questions")
    parser.add_argument("choices", nargs="*", metavar="CHOICE", help="without any, the question is an open one")
    parser.add_argument("--context", default="", metavar="TEXT", help="a passage that goes with the question")
    parser.add_argument("--graph", metavar="DIR", help=_GRAPH_HELP)
    parser.add_argument("--explain", action="store_true", help="say why each choice is or is not the answer")
    parser.add_argument("--answer", metavar="CHOICE", help="explain this answer (text or letter), not the model's pick")
    parser.add_argument("--report", metavar="FILE.html", help="write a page that shows the reasoning")
    parser.add_argument("--json", action="store_true", help="print what the pipeline returns")
    _add_max_answers(parser)
    _add_trust(parser)
    parser.set_defaults(run=_ask)


def _ask(args: argparse.Namespace) -> None:
    check_output(args.report, "--report", [args.graph])
    from tellapart.data_builders.questions.answers import position_of
    from tellapart.data_builders.questions.open_questions import typed_question

    def read(typed: dict[str, Any]) -> Any:
        return typed_question(typed | {"context": args.context}, "The question")

    given = None if args.question is None else read({"question": args.question, "choices": args.choices})
    if args.answer is not None:
        if not (given and given.choices):
            raise InputError("--answer names one of a question's choices. Give the question and its choices too.")
        given = replace(given, label=position_of(args.answer, given.choices, "--answer"))
    from tellapart.inference.answering import RowAnswerer, answerer_for, with_reasons
    from tellapart.inference.model_folder import ModelFolder
    from tellapart.report.page import write_report
    from tellapart.report.path_page import write_path_report

    answerer = answerer_for(ModelFolder(args.model, args.trust_remote_code), args.graph)

    def explained(question: Any, results: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return with_reasons(answerer, [question], results) if args.explain or args.answer is not None else results

    def answer(question: Any) -> None:
        if isinstance(answerer, RowAnswerer):
            (row,) = answerer.rows([question])
            (answered,) = explained(question, answerer.answer_rows([row]))
            if args.report:
                write_report(Path(args.report), answerer.loaded, row, answered)
        else:
            (answered,) = explained(question, answerer.answer([question], max_answers=args.max_answers))
            if args.report:
                write_path_report(Path(args.report), question, answered)
        print(json.dumps(answered) if args.json else format_answer(question.choices, answered), flush=True)

    if given:
        answer(given)
        return
    for typed in _prompted(may_be_open=not isinstance(answerer, RowAnswerer)):
        try:
            answer(read(typed))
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


def _add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bf16", action="store_true", help="faster where supported; a few close answers will differ")
    parser.add_argument("--int8", action="store_true", help="the same, for a CPU that has VNNI and lacks bf16")


def _add_max_answers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--max-answers", type=int, default=100, metavar="100", help="for each open question")


def _add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust-remote-code", action="store_true", help="run the `model_class` in a model's folder")


def _add_batch_size(parser: argparse.ArgumentParser, default: int) -> None:
    def positive(text: str) -> int:
        if not text.isdecimal() or int(text) < 1:
            raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
        return int(text)

    parser.add_argument(
        "--batch-size", type=positive, default=default, metavar=str(default), help="questions at a time"
    )
