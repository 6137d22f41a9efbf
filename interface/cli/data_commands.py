"""The commands that make graphs and datasets."""

import argparse
import json
import sys
from dataclasses import fields
from importlib import import_module
from pathlib import Path

from tellapart.cli.table_flags import add_table_flags, table_options
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.storage.errors import InputError


def add_graph(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a graph's file, a graph or model folder, a tool's folder, or `conceptnet` to download it",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the graph folder to write, or a SOURCE to change")
    parser.add_argument("--remove", action="append", metavar="FILE", help="triples to leave out")
    parser.add_argument(
        "--same", action="append", metavar="FILE", help="rows of name, other name: the second is merged into the first"
    )
    parser.add_argument("--restore", action="append", metavar="FILE", help="undo an earlier --remove of these triples")
    parser.add_argument("--split", action="append", metavar="FILE", help="undo an earlier --same of these rows")
    parser.add_argument("--preset", choices=("conceptnet", "ddb"), help="read and filter that graph as the papers do")
    parser.add_argument(
        "--nodes",
        metavar="FILE",
        help="id, name[, aliases, description], for edges that join ids or for a graph's own names",
    )
    parser.add_argument(
        "--dictionary", metavar="PATH|wordnet", help="a WordNet folder, kaikki.org JSONL or a term, definition table"
    )
    parser.add_argument("--corpus", metavar="FILE", help="passages, one a line, that `build` searches for each choice")
    parser.add_argument("--node-vectors", choices=("mentions", "names"), help="compute the DCRN paper's node vectors")
    parser.add_argument("--encoder", metavar="MODEL", help="the encoder of --node-vectors")
    parser.add_argument("--license", metavar="ID", help="the graph's licence as a Hub id, such as cc-by-4.0")
    add_link_flags(parser)
    add_table_flags(parser)
    parser.set_defaults(run=_graph)


def _graph(args: argparse.Namespace) -> None:
    from tellapart.graphs.compiler import compile_graph

    flags = (
        "remove",
        "same",
        "restore",
        "split",
        "preset",
        "nodes",
        "dictionary",
        "corpus",
        "node_vectors",
        "encoder",
        "link_encoder",
        "never_link",
        "license",
    )
    given = {name: getattr(args, name) for name in flags}
    compile_graph(args.sources, args.out, options=table_options(args), **given)


def add_link_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--link-encoder", nargs="?", const=True, metavar="MODEL", help="also link by meaning (alone: all-MiniLM-L6-v2)"
    )
    parser.add_argument("--never-link", metavar="FILE", help="words and phrases that must not link, one a line")


def add_link(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help="a graph folder, a model folder or a file of triples")
    parser.add_argument("texts", nargs="+", metavar="TEXT", help="a question or a choice, in quotes")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each text")
    add_link_flags(parser)
    add_table_flags(parser)
    parser.set_defaults(run=_link)


def _link(args: argparse.Namespace) -> None:
    from tellapart.cli.display import format_links
    from tellapart.graphs.viewing.links_in_text import link

    flags = {"link_encoder": args.link_encoder, "never_link": args.never_link}
    found = link(args.graph, args.texts, **flags, options=table_options(args))
    for text, links in zip(args.texts, found, strict=True):
        fields = [{name: value for name, value in it._asdict().items() if name != "number"} for it in links]
        print(json.dumps({"text": text, "links": fields}) if args.json else format_links(text, fields))


def add_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="questions as CSV, TSV, xlsx, JSON, JSONL, parquet or Aiken text")
    add_table_flags(parser)
    parser.set_defaults(run=_check)


def _check(args: argparse.Namespace) -> None:
    from tellapart.data_builders.questions.reader import read_quiz
    from tellapart.data_builders.questions.summary import log_summary

    quiz = read_quiz(args.file, table_options(args))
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
    parser.add_argument("--graph", required=True, metavar="DIR", help="a graph folder, or a file of triples")
    parser.add_argument("--out", required=True, metavar="DIR")
    parser.add_argument("--max-nodes", type=int, metavar="200", help="the most nodes in a subgraph")
    parser.add_argument("--hops", type=int, choices=(2, 3), help="the longest path between linked concepts (2)")
    parser.add_argument("--prune", choices=("structure", "random", "paths"), help="how bridges are cut (structure)")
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
    parser.add_argument(
        "--explanations", nargs="+", action="extend", default=[], metavar="F", help="fills `reference_explanation`"
    )
    add_link_flags(parser)
    add_table_flags(parser)
    parser.set_defaults(run=_build)


def _build(args: argparse.Namespace) -> None:
    own = {split: getattr(args, split) for split in ("train", "validation", "test")}
    if bool(args.benchmark) == any(own.values()) or (args.folder and not args.benchmark):
        raise InputError("Give either a BENCHMARK, with or without --from DIR, or your own files with --train FILE.")
    given = {
        field.name: value for field in fields(RetrievalSettings) if (value := getattr(args, field.name)) is not None
    }
    shared = {name: getattr(args, name) for name in ("graph", "recognizer", "explanations", "oracle")}
    shared |= {"link_encoder": args.link_encoder, "never_link": args.never_link}
    shared |= {"settings": RetrievalSettings(**given), "options": table_options(args)}
    from tellapart.storage.replacing import check_replaceable

    check_replaceable(Path(args.out), "dataset", inputs=[it for flag, it in vars(args).items() if flag != "out"])
    # Only the linker of a graph from before links had scores uses spaCy's tokenizer.
    if Path(args.graph).is_dir() and not any(Path(args.graph).rglob("forms.hashes.npy")):
        _import_spacy_without_torch()
    from tellapart._builders import BenchmarkBuilder, QuestionsBuilder

    builder = (
        BenchmarkBuilder(args.benchmark, args.folder, **shared) if args.benchmark else QuestionsBuilder(**own, **shared)
    )
    builder.save(args.out)


def _import_spacy_without_torch() -> None:
    """spaCy imports torch if it can, which takes seconds and serves no tokenizer. A library call must not do this."""
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import_module("spacy")
        finally:
            del sys.modules["torch"]
