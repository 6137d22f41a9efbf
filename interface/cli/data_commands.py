"""The commands that read questions, and make, rate and share datasets."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import tellapart
from tellapart.cli.display import format_ratings
from tellapart.cli.flags import add_json, add_link_flags, add_table_flags, positive, take_fields
from tellapart.storage.errors import InputError
from tellapart.storage.tables.reader import GRAPH_ROLES, QUESTION_ROLES


def add_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="FILE", help="questions as CSV, TSV, xlsx, JSON, JSONL, parquet, Aiken text or GIFT"
    )
    add_table_flags(parser, *QUESTION_ROLES)
    parser.set_defaults(run=_check)


def _check(**flags: Any) -> None:
    from tellapart.data_builders.questions.reader import log_summary, read_quiz

    quiz = read_quiz(**flags)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON is UTF-8, whatever the locale or a Windows pipe would choose.
    for question in quiz.questions:
        fields = {name: getattr(question, name) for name in ("id", "question", "choices", "label")}
        if question.also_right:
            fields["also_right"] = question.also_right
        print(json.dumps(fields, ensure_ascii=False))
    log_summary(quiz)


def add_build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "benchmark",
        nargs="?",
        metavar="BENCHMARK",
        help="csqa, csqa-inhouse, obqa, qasc, riddlesense, riddlesense-inhouse or medqa",
    )
    parser.add_argument("--from", dest="folder", metavar="DIR", help="the benchmark's original files, not the Hub's")
    for split in ("train", "validation", "test"):
        parser.add_argument(f"--{split}", metavar="FILE", help=f"your own {split} questions")
    parser.add_argument("--graph", required=True, metavar="DIR", help="a graph folder, a file of triples, or tables")
    parser.add_argument("--out", required=True, metavar="DIR")
    parser.add_argument("--max-nodes", type=int, metavar="200", help="the most nodes in a subgraph")
    parser.add_argument("--hops", type=int, choices=(2, 3), help="the longest path between linked concepts (2)")
    parser.add_argument("--prune", choices=("structure", "random", "paths"), help="which other nodes stay (structure)")
    parser.add_argument("--max-path-length", type=int, metavar="1", help="the most edges on a path of `triples`")
    parser.add_argument("--max-triples", type=int, metavar="2", help="the most paths in a choice's `triples`")
    parser.add_argument(
        "--facts", choices=("shortest", "contrastive", "paths"), help="how `triples` are picked (shortest)"
    )
    parser.add_argument(
        "--rank-facts", choices=("fit", "structure"), help="by fit to the question and choice, or as in CPACE (fit)"
    )
    parser.add_argument(
        "--choice-passages", type=int, metavar="3", help="how many passages of the graph's corpus each choice gets"
    )
    parser.add_argument(
        "--passages", type=int, metavar="0", help="instead, search once for all choices and put this many in `context`"
    )
    parser.add_argument("--oracle", choices=("gold_facts",), help="put the annotated facts into `context`")
    parser.add_argument("--recognizer", metavar="MODEL", help="finds `concepts`; without one, the linker ranks them")
    parser.add_argument("--explanations", nargs="+", action="extend", metavar="F", help="fills `reference_explanation`")
    add_link_flags(parser)
    add_table_flags(parser, *QUESTION_ROLES, *GRAPH_ROLES)
    parser.set_defaults(run=_build)


def _build(out: str, **flags: Any) -> None:
    from tellapart.storage.replacing import check_replaceable

    is_own = not flags.keys().isdisjoint(("train", "validation", "test"))
    if is_own == ("benchmark" in flags) or (is_own and "folder" in flags):
        raise InputError("Give either a BENCHMARK, with or without --from DIR, or your own files with --train FILE.")
    settings = tellapart.RetrievalSettings(**take_fields(flags, tellapart.RetrievalSettings))
    check_replaceable(Path(out), "dataset", inputs=flags.values())
    builder = tellapart.QuestionsBuilder if is_own else tellapart.BenchmarkBuilder
    builder(**flags, settings=settings).save(out)


def add_sheet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help="an explained dataset for each generator")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.xlsx", help="its key goes to FILE.key.json")
    parser.add_argument("--split", help="where the sample comes from (validation)")
    parser.add_argument("--questions", type=positive, metavar="100", help="the size of the sample")
    parser.add_argument("--seed", type=int, metavar="0", help="picks and orders the sample")
    parser.set_defaults(run=_sheet)


def _sheet(**flags: Any) -> None:
    from tellapart.evaluation.rating import write_rating_sheet

    write_rating_sheet(**flags)


def add_ratings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sheets", nargs="+", metavar="SHEET", help="one filled-in sheet for each rater")
    parser.add_argument("--key", required=True, type=Path, metavar="FILE.key.json")
    add_json(parser, "one JSON object")
    add_table_flags(parser)
    parser.set_defaults(run=_ratings)


def _ratings(as_json: bool, **flags: Any) -> None:
    from tellapart.evaluation.rating import summarise_ratings

    summary = summarise_ratings(**flags)
    print(json.dumps(summary) if as_json else format_ratings(summary))


def add_push(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a dataset or model folder")
    parser.add_argument("repo_id", metavar="REPO_ID", help="OWNER/NAME on the Hub; it is created if need be")
    parser.add_argument("--public", action="store_true", help="make a new repository public, or push to a public one")
    parser.add_argument("--without-graph", action="store_true", help="leave the graph out")
    parser.add_argument("--space", action="store_true", help="make REPO_ID a Space that serves the model")
    parser.add_argument("--overwrite", action="store_true", help="replace files that were changed on the Hub")
    parser.add_argument("--dry-run", action="store_true", help="list what would be uploaded, and stop")
    parser.set_defaults(run=lambda **flags: print(tellapart.push(**flags)))
