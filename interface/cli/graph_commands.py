"""The commands that look into a graph and take it away."""

import argparse
import json
from itertools import groupby
from typing import TYPE_CHECKING

from tellapart.cli.display import cited
from tellapart.cli.table_flags import add_table_flags, table_options

if TYPE_CHECKING:
    from tellapart.graphs.viewing.lookup import NodeEntry

_GRAPH = "a graph folder, a model folder or a file of triples"


def add_facts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=_GRAPH)
    parser.add_argument("name", metavar="NAME", help="a node's name or alias, in quotes if it has spaces")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each fact")
    add_table_flags(parser)
    parser.set_defaults(run=_facts)


def _facts(args: argparse.Namespace) -> None:
    from tellapart.graphs.viewing.lookup import look_up

    entries = look_up(args.graph, args.name, table_options(args))
    if args.json:
        print(*(f"{json.dumps(fact)}\n" for entry in entries for fact in entry.facts), sep="", end="")
    else:
        print("\n\n".join(map(_format_entry, entries)))


def _format_entry(entry: "NodeEntry") -> str:
    lines = [entry.name]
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
    parser.add_argument("graph", metavar="GRAPH", help=_GRAPH)
    parser.add_argument("--out", required=True, metavar="FILE", help="a name that ends in .csv, .graphml or .ttl")
    add_table_flags(parser)
    parser.set_defaults(run=_export)


def _export(args: argparse.Namespace) -> None:
    from tellapart.graphs.viewing.exporting import export_graph

    export_graph(args.graph, args.out, table_options(args))
