"""The commands that train: `learn`, `train` and `sweep`."""

import argparse
from typing import Any

import tellapart
from tellapart.cli.flags import add_graph_argument, add_table_flags, add_wordings
from tellapart.storage.errors import InputError
from tellapart.storage.progress import is_main_process
from tellapart.storage.tables.reader import OPEN_ROLES, QUESTION_ROLES


def add_learn(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any field of the recipe or of TrainingArguments is also a flag, as in --seed 1."
    add_graph_argument(parser, *OPEN_ROLES)
    parser.add_argument("--out", required=True, metavar="MODEL", help="the folder to write; work begun there goes on")
    parser.add_argument("--questions", metavar="FILE", help="any real questions, with `question` and `answers`")
    add_wordings(parser)
    parser.add_argument("--recipe", metavar="RECIPE", help="a YAML file that extends paths-small")
    by_name = "link by name only, which saves encoding the names of a large graph"
    parser.add_argument("--no-link-encoder", dest="link_encoder", action="store_false", help=by_name)
    parser.set_defaults(run=lambda **flags: tellapart.learn(**flags), overrides=())


def add_train(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any field of the recipe or of TrainingArguments is also a flag, as in --learning_rate 5e-5."
    parser.add_argument("recipe", metavar="RECIPE", help="a YAML file, or a shipped name such as dcrn-small")
    parser.add_argument("--dataset", required=True, metavar="DIR", help="a dataset folder or Hub id")
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="the folder to write; an unfinished run there is resumed"
    )
    parser.add_argument("--init-from", metavar="MODEL", help="fine-tune this trained model")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "F"}
    parser.add_argument("--explanations", **many, help="reference explanations: files, or ecqa, esnli, qasc")
    parser.add_argument("--concept-data", **many, help="concepts: files, or csqa, commongen, esnli")
    parser.add_argument("--generator", metavar="MODEL", help="a trained generator, which skips that stage")
    parser.add_argument("--recognizer", metavar="MODEL", help="a trained recognizer, which skips that stage")
    add_table_flags(parser, *QUESTION_ROLES)
    parser.set_defaults(run=lambda **flags: tellapart.train(**flags), overrides=())


def add_sweep(parser: argparse.ArgumentParser) -> None:
    add_train(parser)
    parser.add_argument("--seeds", type=int, metavar="N", help="how many seeds, counted from --seed or 0")
    parser.add_argument("--grid", metavar="NAME", help="a YAML file, or a shipped name such as dcrn-table5")
    parser.add_argument("--folds", type=int, metavar="K", help="cross-validate, so that every question is scored")
    parser.add_argument("--dry-run", action="store_true", help="check and list the runs, and train none")
    parser.set_defaults(run=_sweep)


def _sweep(**flags: Any) -> None:
    from tellapart.evaluation.sweeps.report import as_markdown

    report = tellapart.sweep(**flags)
    if is_main_process():
        for run in report.get("runs", ()):
            print(f"{run['folder']}{' (trained)' * run['trained']}: {run['command']}")
        if "dry_run" not in flags:
            print(as_markdown(report), end="")
    if failed := report.get("failed"):
        raise InputError(f"{len(failed)} of the runs failed, as listed above. The same command tries them again.")
