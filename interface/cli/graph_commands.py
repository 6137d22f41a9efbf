"""The commands that make a graph, or need nothing but one."""

import argparse
import json
import re
from itertools import groupby
from typing import Any

import tellapart
from tellapart.cli.display import cited, format_links
from tellapart.cli.flags import add_graph_argument, add_json, add_link_flags, add_table_flags, add_wordings
from tellapart.storage.tables.reader import GRAPH_ROLES, TEXT_ROLES


def add_graph(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="+",
        metavar="SOURCE",
        help="a graph's file, a graph or model folder, an SQLite file, a folder of tables, or `conceptnet`",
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
        help="id, name[, aliases, description, kind], for edges that join ids or for a graph's own names",
    )
    parser.add_argument(
        "--dictionary", metavar="PATH|wordnet", help="a WordNet folder, kaikki.org JSONL or a term, definition table"
    )
    parser.add_argument("--corpus", metavar="FILE", help="passages, one a line, that `build` searches for each choice")
    parser.add_argument("--node-vectors", choices=("mentions", "names"), help="compute the DCRN paper's node vectors")
    parser.add_argument("--encoder", metavar="MODEL", help="the encoder of --node-vectors")
    parser.add_argument("--license", metavar="ID", help="the graph's licence as a Hub id, such as cc-by-4.0")
    add_link_flags(parser)
    add_table_flags(parser, *GRAPH_ROLES, *TEXT_ROLES)
    parser.set_defaults(run=lambda **flags: tellapart.compile_graph(**flags))


def add_facts(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument("name", metavar="NAME", help="a node's name or alias, in quotes if it has spaces")
    add_json(parser, "a line of JSON for each fact")
    parser.set_defaults(run=_facts)


def _facts(as_json: bool, **flags: Any) -> None:
    entries = tellapart.look_up(**flags)
    if as_json:
        print(*(f"{json.dumps(fact)}\n" for entry in entries for fact in entry.facts), sep="", end="")
    else:
        print("\n\n".join(map(_format_entry, entries)))


def _format_entry(entry: "tellapart.NodeEntry") -> str:
    lines = [entry.name]
    lines += [f"Kind: {'; '.join(entry.kinds)}"] if entry.kinds else []
    lines += [f"Aliases: {'; '.join(entry.aliases)}"] if entry.aliases else []
    lines += [f"Definition: {entry.definition}"] if entry.definition else []
    for relation, group in groupby(zip(entry.facts, entry.sentences, strict=True), lambda it: it[0]["relation"]):
        facts = list(group)
        lines.append(f"{relation} ({len(facts):,})")
        for fact, sentence in facts:
            lines.append(f"  {fact['head']} -> {fact['tail']}{sentence and f': {sentence}'}{cited(fact)}")
    lines += [] if entry.facts else ["It has no facts."]
    return "\n".join(line.replace("\n", "\\n") for line in lines)


def add_export(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="a name that ends in .csv, .graphml or .ttl")
    parser.set_defaults(run=lambda **flags: tellapart.export_graph(**flags))


def add_link(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument("texts", nargs="+", metavar="TEXT", help="a question or a choice, in quotes")
    add_json(parser, "a line of JSON for each text")
    add_link_flags(parser)
    parser.set_defaults(run=_link)


def _link(texts: list[str], as_json: bool, **flags: Any) -> None:
    for text, links in zip(texts, tellapart.link(texts=texts, **flags), strict=True):
        fields = [{name: value for name, value in it._asdict().items() if name != "number"} for it in links]
        print(json.dumps({"text": text, "links": fields}) if as_json else format_links(text, fields))


def add_quiz(parser: argparse.ArgumentParser) -> None:
    add_graph_argument(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="a .jsonl, .json, .csv or .xlsx file")
    parser.add_argument("--count", type=int, metavar="1000", help="how many questions")
    parser.add_argument("--hops", type=_hops, metavar="3", help="the most edges to the answer, or a range such as 2..3")
    parser.add_argument("--seed", type=int, metavar="0")
    add_wordings(parser)
    parser.set_defaults(run=lambda **flags: tellapart.quiz(**flags))


def _hops(text: str) -> int | list[int]:
    if not (found := re.fullmatch(r"([1-3])(?:\.\.([1-3]))?", text)) or found[1] > (found[2] or "3"):
        raise argparse.ArgumentTypeError(f"{text!r} is not 1, 2 or 3, nor a range such as 2..3")
    return list(range(int(found[1]), int(found[2]) + 1)) if found[2] else int(found[1])
