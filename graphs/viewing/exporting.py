"""`tellapart export`: a graph as a file that other tools open, and that `tellapart graph` reads back."""

import csv
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path
from typing import NamedTuple, TextIO
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

from tellapart.graphs.citations import shown
from tellapart.graphs.editing.stored import stored_triples
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.reading.node_tables import split_aliases
from tellapart.graphs.reading.published import EXPORTED_HEADER, EXPORTED_NAMESAKES
from tellapart.storage.errors import InputError
from tellapart.storage.outputs import check_output, replacing_file
from tellapart.storage.printable import printable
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


def export_graph(graph: GraphLike, out: str | Path, options: TableOptions | None = None) -> Path:
    """Write a graph as CSV, GraphML or Turtle, as `out` ends in `.csv`, `.graphml` or `.ttl`.

    Only GraphML has a place for everything. The log says what another format leaves out.

    >>> export_graph([("fish", "lives in", "river")], "fish.ttl").name
    'fish.ttl'
    """
    out = Path(out)
    if not (form := _FORMATS.get(out.suffix.lower())):
        raise InputError(f"The name {out} does not say which format to write. End it in .csv, .graphml or .ttl.")
    check_output(out, "--out", [graph])
    opened = open_graph(graph, options, for_questions=False)
    whole = _Whole(opened)
    with replacing_file(out) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        form.write(whole, file)
    logger.info(f"Wrote {out}: {len(whole.triples.heads):,} facts.")
    if lost := [part for part in form.lacks if whole.holds(part)]:
        logger.warning(f"{out} has no place for the graph's {', '.join(lost)}. A .graphml file keeps them.")
    manifest = opened.manifest
    if terms := " ".join(filter(None, (manifest.credit, manifest.dictionary_credit))):
        logger.info(f"If you share it, pass on its credit and terms. {terms}")
    return out


class _Edge(NamedTuple):
    head: int
    relation: int
    tail: int
    weight: float
    citation: int
    sentence: str


class _Whole:
    """What a file can hold of a graph. Texts go by number, so that a writer escapes each only once."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self.triples, self._graph = stored_triples(graph), graph
        self.names, self.relations = self.triples.names, self.triples.relation_names
        self.citations = [shown([text]) for text in self.triples.citations]

    def nodes(self) -> Iterator[tuple[str, list[str], str]]:
        """Each node's name, aliases and definition."""
        aliases: dict[int, list[str]] = {}
        for node, alias in self.triples.aliases:
            aliases.setdefault(node, []).append(alias)
        return ((name, aliases.get(node, []), self._graph._definition(node)) for node, name in enumerate(self.names))

    def edges(self) -> Iterator[_Edge]:
        triples = self.triples
        # By way of text, since 0.1 in single precision is 0.10000000149 in double.
        weights = {float(weight): float(str(weight)) for weight in set(triples.weights)}
        cited = [0] * len(triples.heads) if triples.cited is None else triples.cited.data
        columns = zip(triples.heads.data, triples.relations.data, triples.tails.data, triples.weights.data, strict=True)
        for edge, (head, relation, tail, weight) in enumerate(columns):
            yield _Edge(head, relation, tail, weights[weight], cited[edge], triples.sentences.get(edge, ""))

    def holds(self, part: str) -> bool:
        triples, offsets = self.triples, self._graph.walker._arrays.offsets
        checks: dict[str, Callable[[], object]] = {
            "aliases": lambda: triples.aliases,
            "definitions": lambda: any(definition for _, _, definition in self.nodes()),
            "nodes without facts": lambda: (offsets[1:] == offsets[:-1]).any(),
            "weights": lambda: (triples.weights != 1).any(),
            "sources": lambda: len(self.citations) > 1,
            "sentences": lambda: triples.sentences,
        }
        return bool(checks[part]())


def _write_csv(whole: _Whole, file: TextIO) -> None:
    names, relations, citations = (list(map(with_guard, it)) for it in (whole.names, whole.relations, whole.citations))
    numbers, seen = [], Counter[str]()
    for name in whole.names:
        seen[name] += 1
        numbers.append(seen[name] if seen[name] > 1 else "")
    is_used = [True] * len(EXPORTED_HEADER) + [bool(whole.triples.sentences)] + [any(numbers)] * 2
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(compress([*EXPORTED_HEADER, "wording", *EXPORTED_NAMESAKES.values()], is_used))
    for head, relation, tail, weight, cited, sentence in whole.edges():
        fact = (names[head], relations[relation], names[tail], weight, citations[cited], with_guard(sentence))
        writer.writerow(compress((*fact, numbers[head], numbers[tail]), is_used))


def _write_graphml(whole: _Whole, file: TextIO) -> None:
    """Line by line, since networkx would first build the whole graph in memory, and then the whole document."""
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for owner, keys in _GRAPHML_KEYS.items():
        for key, kind in keys.items():
            file.write(f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>\n')
    file.write('<graph edgedefault="directed">\n')
    ids = list(map(quoteattr, _ids(whole.names)))
    for key, (name, aliases, definition) in zip(ids, whole.nodes(), strict=True):
        data = _data("name", name) + _data("aliases", _alias_cell(aliases)) + _data("description", definition)
        file.write(f"<node id={key}>{data}</node>\n")
    relations, citations = (
        [_data("relation", it) for it in whole.relations],
        [_data("citation", it) for it in whole.citations],
    )
    for head, relation, tail, weight, cited, sentence in whole.edges():
        data = f'{relations[relation]}<data key="weight">{weight}</data>{citations[cited]}{_data("wording", sentence)}'
        file.write(f"<edge source={ids[head]} target={ids[tail]}>{data}</edge>\n")
    file.write("</graph>\n</graphml>\n")


def _data(key: str, text: str) -> str:
    if text and (illegal := _NOT_IN_XML.search(text)):
        raise InputError(
            f"The {key} {printable(excerpt(text, 80))} holds the character U+{ord(illegal[0]):04X}, which XML does not "
            "allow. Export the graph as .ttl or .csv, or correct that text."
        )
    return text and f'<data key="{key}">{escape(text)}</data>'


def _alias_cell(aliases: list[str]) -> str:
    """Plain text, or a JSON list where that would be read as other aliases."""
    plain = "; ".join(aliases)
    is_clear = not plain.startswith(tuple("[{(")) and set(split_aliases(plain, "An alias")) == set(aliases)
    return plain if is_clear else json.dumps(aliases, ensure_ascii=False)


def _write_turtle(whole: _Whole, file: TextIO) -> None:
    file.writelines(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in _TURTLE_PREFIXES.items())
    relations, nodes = (
        [f"{prefix}:{_local_name(key)}" for key in _ids(names)]
        for prefix, names in (("relation", whole.relations), ("node", whole.names))
    )
    file.write("\n")
    for relation, name in zip(relations, whole.relations, strict=True):
        file.write(f"{relation} rdfs:label {_literal(name)} .\n")
    file.write("\n")
    for node, (name, aliases, definition) in zip(nodes, whole.nodes(), strict=True):
        texts = [("rdfs:label", name), *(("skos:altLabel", it) for it in aliases), ("skos:definition", definition)]
        file.write(f"{node} {' ; '.join(f'{key} {_literal(text)}' for key, text in texts if text)} .\n")
    file.write("\n")
    file.writelines(f"{nodes[it.head]} {relations[it.relation]} {nodes[it.tail]} .\n" for it in whole.edges())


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


class _Format(NamedTuple):
    write: Callable[[_Whole, TextIO], None]
    lacks: tuple[str, ...] = ()


_FORMATS = {
    ".csv": _Format(_write_csv, ("aliases", "definitions", "nodes without facts")),
    ".graphml": _Format(_write_graphml),
    ".ttl": _Format(_write_turtle, ("weights", "sources", "sentences")),
}
