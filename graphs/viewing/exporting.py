"""`tellapart export`: a graph as a file that other tools open, and that `tellapart graph` reads back."""

import csv
import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import TextIO
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from tellapart.graphs.annotations import shown
from tellapart.graphs.editing.stored import stored_triples
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.reading.collector import Node
from tellapart.graphs.reading.node_tables import split_aliases
from tellapart.graphs.reading.published import EXPORTED_HEADER, EXPORTED_NAMESAKES
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError, printable
from tellapart.storage.outputs import check_output, replacing_file
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.reader import TableOptions
from tellapart.storage.tables.spreadsheets import with_guard

logger = logging.getLogger(__name__)

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_GRAPHML_KEYS = {
    "node": {"name": "string", "aliases": "string", "description": "string"},
    "edge": {"relation": "string", "weight": "double", "citation": "string", "wording": "string"},
}
_TURTLE_PREFIXES = {
    "node": "urn:tellapart:node:",
    "relation": "urn:tellapart:relation:",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
}

LeftOut = dict[str, object]  # What a format has no place for, and whether the graph has any of it.


def export_graph(graph: GraphLike, out: str | Path, options: TableOptions | None = None) -> Path:
    """Write a graph as CSV, GraphML or Turtle, as `out` ends in `.csv`, `.graphml` or `.ttl`.

    Only GraphML has a place for everything. The log says what another format leaves out.

    >>> export_graph([("fish", "lives in", "river")], "fish.ttl").name
    'fish.ttl'
    """
    out = Path(out)
    writers = {".csv": _write_csv, ".graphml": _write_graphml, ".ttl": _write_turtle}
    if not (write := writers.get(out.suffix.lower())):
        raise InputError(f"The name {out} does not say which format to write. End it in .csv, .graphml or .ttl.")
    check_output(out, "--out", [graph])
    opened = open_graph(graph, options, for_questions=False)
    triples = stored_triples(opened)
    with replacing_file(out) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        left_out = write(file, triples, _nodes(opened, triples))
    logger.info(f"Wrote {out}: {len(triples.heads):,} facts.")
    if lost := [part for part, is_there in left_out.items() if is_there]:
        logger.warning(f"{out} has no place for the graph's {', '.join(lost)}. A .graphml file keeps them.")
    manifest = opened.manifest
    if terms := " ".join(filter(None, (manifest.credit, manifest.dictionary_credit))):
        logger.info(f"If you share it, pass on its credit and terms. {terms}")
    return out


def _nodes(graph: KnowledgeGraph, triples: Triples) -> Iterator[Node]:
    aliases = defaultdict(list)
    for node, alias in triples.aliases:
        aliases[node].append(alias)
    for node, name in enumerate(triples.names):
        yield Node(name, tuple(aliases.get(node, ())), graph._definition(node))


def _edges(triples: Triples) -> Iterator[tuple[int, int, int, float, int, str]]:
    """Head, relation, tail, weight, citation and sentence. Texts go by number, so that each is escaped only once."""
    # By way of text, since 0.1 in single precision is 0.10000000149 in double.
    weights = {float(weight): float(str(weight)) for weight in set(triples.weights)}
    cited = [0] * len(triples.heads) if triples.cited is None else triples.cited.data
    columns = zip(triples.heads.data, triples.relations.data, triples.tails.data, triples.weights.data, strict=True)
    for edge, (head, relation, tail, weight) in enumerate(columns):
        yield head, relation, tail, weights[weight], cited[edge], triples.sentences.get(edge, "")


def _write_csv(file: TextIO, triples: Triples, nodes: Iterator[Node]) -> LeftOut:
    names, relations = (list(map(with_guard, it)) for it in (triples.names, triples.relation_names))
    citations = [with_guard(shown([it])) for it in triples.citations]
    numbers, seen = [], Counter[str]()
    for name in triples.names:
        seen[name] += 1
        numbers.append(seen[name] if seen[name] > 1 else "")
    is_used = [True] * len(EXPORTED_HEADER) + [bool(triples.sentences)] + [any(numbers)] * 2
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(compress([*EXPORTED_HEADER, "wording", *EXPORTED_NAMESAKES.values()], is_used))
    for head, relation, tail, weight, cited, sentence in _edges(triples):
        fact = (names[head], relations[relation], names[tail], weight, citations[cited], with_guard(sentence))
        writer.writerow(compress((*fact, numbers[head], numbers[tail]), is_used))
    has_facts = np.zeros(len(names), bool)
    has_facts[triples.heads] = has_facts[triples.tails] = True
    has_definitions = any(node.description for node in nodes)
    return {"aliases": triples.aliases, "definitions": has_definitions, "nodes without facts": not has_facts.all()}


def _write_graphml(file: TextIO, triples: Triples, nodes: Iterator[Node]) -> LeftOut:
    """Line by line, since networkx would first build the whole graph in memory, and then the whole document."""
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for owner, keys in _GRAPHML_KEYS.items():
        for key, kind in keys.items():
            file.write(f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>\n')
    file.write('<graph edgedefault="directed">\n')
    ids = list(map(quoteattr, _ids(triples.names)))
    for key, node in zip(ids, nodes, strict=True):
        data = _data("name", node.name) + _data("aliases", _alias_cell(node.aliases))
        file.write(f"<node id={key}>{data}{_data('description', node.description)}</node>\n")
    relations = [_data("relation", it) for it in triples.relation_names]
    citations = [_data("citation", shown([it])) for it in triples.citations]
    for head, relation, tail, weight, cited, sentence in _edges(triples):
        data = f'{relations[relation]}<data key="weight">{weight}</data>{citations[cited]}{_data("wording", sentence)}'
        file.write(f"<edge source={ids[head]} target={ids[tail]}>{data}</edge>\n")
    file.write("</graph>\n</graphml>\n")
    return {}


def _data(key: str, text: str) -> str:
    if text and (illegal := _NOT_IN_XML.search(text)):
        raise InputError(
            f"The {key} {printable(excerpt(text, 80))} holds the character U+{ord(illegal[0]):04X}, which XML does not "
            "allow. Export the graph as .ttl or .csv, or correct that text."
        )
    return text and f'<data key="{key}">{escape(text)}</data>'


def _alias_cell(aliases: tuple[str, ...]) -> str:
    """Plain text, or a JSON list where that would be read as other aliases."""
    plain = "; ".join(aliases)
    is_clear = not plain.startswith(tuple("[{(")) and set(split_aliases(plain, "An alias")) == set(aliases)
    return plain if is_clear else json.dumps(aliases, ensure_ascii=False)


def _write_turtle(file: TextIO, triples: Triples, nodes: Iterator[Node]) -> LeftOut:
    file.writelines(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in _TURTLE_PREFIXES.items())
    relations = [f"relation:{_local_name(key)}" for key in _ids(triples.relation_names)]
    ids = [f"node:{_local_name(key)}" for key in _ids(triples.names)]
    file.write("\n")
    for relation, name in zip(relations, triples.relation_names, strict=True):
        file.write(f"{relation} rdfs:label {_literal(name)} .\n")
    file.write("\n")
    for iri, node in zip(ids, nodes, strict=True):
        aliases = (("skos:altLabel", it) for it in node.aliases)
        texts = [("rdfs:label", node.name), *aliases, ("skos:definition", node.description)]
        file.write(f"{iri} {' ; '.join(f'{key} {_literal(text)}' for key, text in texts if text)} .\n")
    file.write("\n")
    file.writelines(f"{ids[head]} {relations[it]} {ids[tail]} .\n" for head, it, tail, _, _, _ in _edges(triples))
    has_weights = (triples.weights != 1).any()
    return {"weights": has_weights, "sources": len(triples.citations) > 1, "sentences": triples.sentences}


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # Turtle has every escape that JSON writes.


def _local_name(key: str) -> str:
    escaped = re.sub(r"[_.~-]", lambda match: f"%{ord(match[0]):02X}", quote(key, safe=" "))
    return escaped.replace(" ", "_")


def _ids(names: list[str]) -> list[str]:
    """A node's id is its name. Further nodes of that name get a number that makes it no other node's."""
    taken, seen, ids = set(names), Counter[str](), []
    for name in names:
        key = name
        while seen[name] and key in taken:
            seen[name] += 1
            key = f"{name} #{seen[name]}"
        seen[name] = seen[name] or 1
        taken.add(key)
        ids.append(key)
    return ids
