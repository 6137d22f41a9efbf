"""The `tellapart` command.

A command's `run` gets the flags that were typed as keywords, so their defaults are those of the public function.
That function is imported only as it is called, which keeps `--help` instant.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tellapart.cli import data_commands, graph_commands, model_commands, training_commands
from tellapart.cli.console import run_command
from tellapart.cli.flags import take_table_options
from tellapart.storage.errors import printable
from tellapart.trainers.recipes.flags import parse_overrides


def main(argv: Sequence[str] | None = None) -> int:
    flags = _parse(sys.argv[1:] if argv is None else argv)
    return run_command(lambda: _run(flags))


def _parse(words: Sequence[str]) -> dict[str, Any]:
    top = argparse.ArgumentParser("tellapart", description="Question answering with a knowledge graph.")
    top.add_argument("--version", action="version", version=f"tellapart {version('tellapart')}")
    listed = top.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        listed.add_parser(name, help=summary)
    # A command has a parser of its own, since a sub-parser cannot take arguments that follow a flag.
    name = top.parse_args(words[:1]).command
    add_arguments, summary = _COMMANDS[name]
    parser = argparse.ArgumentParser(
        f"tellapart {name}", description=summary, allow_abbrev=False, argument_default=argparse.SUPPRESS
    )
    add_arguments(parser)
    args, further = parser.parse_known_intermixed_args(words[1:])
    if "overrides" in args:
        args.overrides = further
    elif "choices" in args and not any(word.startswith("--") for word in further):
        args.choices += further  # A choice such as -1/2 looks like a flag.
    elif further:
        parser.error(f"unrecognized arguments: {printable(' '.join(further))}")  # They may be someone's file names.
    return vars(args)


def _run(flags: dict[str, Any]) -> None:
    if "roles" in flags:
        flags["options"] = take_table_options(flags)
    run, overrides = flags.pop("run"), parse_overrides(flags.pop("overrides", ()))
    run(**flags | overrides)


def _add_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=("dcrn", "cpace", "open"), default="dcrn", help="open runs only `learn`")
    parser.add_argument("--out", default="tellapart-demo", metavar="DIR", help="where it writes (tellapart-demo)")
    parser.set_defaults(run=_demo)


def _demo(method: str, out: str) -> None:
    from tellapart.cli.demo_command import run_demo

    run_demo(method, Path(out), lambda words: _run(_parse(words)))


_COMMANDS: dict[str, tuple[Callable[[argparse.ArgumentParser], None], str]] = {
    "demo": (_add_demo, "run every step on a small invented world"),
    "learn": (training_commands.add_learn, "train a model that answers open questions, from a graph or tables alone"),
    "quiz": (graph_commands.add_quiz, "write multiple-choice questions from a graph"),
    "graph": (graph_commands.add_graph, "compile, join or correct triples, tables and graphs, into a graph folder"),
    "facts": (graph_commands.add_facts, "list a node's kinds, aliases, definition and facts"),
    "export": (graph_commands.add_export, "write a graph as CSV, GraphML or Turtle"),
    "link": (graph_commands.add_link, "show which nodes of a graph a text links to"),
    "check": (data_commands.add_check, "show a file's questions as they are read"),
    "build": (data_commands.add_build, "attach knowledge to questions, into a dataset folder"),
    "train": (training_commands.add_train, "train a recipe on a dataset, into a model folder"),
    "sweep": (training_commands.add_sweep, "train and score a recipe over seeds, a grid and folds"),
    "explain": (model_commands.add_explain, "attach a generated explanation to every row of a dataset"),
    "evaluate": (model_commands.add_evaluate, "score models on a split, and test whether the graph helped"),
    "predict": (model_commands.add_predict, "answer a file of questions, as JSON lines"),
    "ask": (model_commands.add_ask, "answer a typed question, with evidence"),
    "serve": (model_commands.add_serve, "serve a model: a page for people and an API for programs"),
    "sheet": (data_commands.add_sheet, "write a blinded sheet of explanations for people to rate"),
    "ratings": (data_commands.add_ratings, "summarise filled-in sheets, with the raters' agreement"),
    "push": (data_commands.add_push, "upload a dataset or model folder to the Hub, privately unless told"),
}
