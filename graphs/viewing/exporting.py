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
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from tellapart.graphs.annotations import shown, with_row
from tellapart.graphs.editing.stored import stored_triples
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import ValueType, plain_text
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.rdf_terms import PREFIXES, kind_term, named_node_term, relation_term, value_literal
from tellapart.graphs.reading.collector import Node
from tellapart.graphs.reading.node_tables import split_aliases
from tellapart.graphs.reading.published import DERIVED, EXPORTED_HEADER, EXPORTED_NAMESAKES, INFERRED_KIND
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError, printable
from tellapart.storage.outputs import check_output, replacing_file
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.reader import TableOptions
from tellapart.storage.tables.spreadsheets import with_guard

logger = logging.getLogger(__name__)

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_GRAPHML_KEYS = {
    "node": dict.fromkeys(("name", "aliases", "description", "kind", "value_type", "date", "time"), "string")
    | {"number": "double"},
    "edge": {"relation": "string", "weight": "double", "citation": "string", "wording": "string"},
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
        left_out = write(file, opened, triples)
    logger.info(f"Wrote {out}: {len(triples.heads):,} facts.")
    if lost := [part for part, is_there in left_out.items() if is_there]:
        logger.warning(f"{out} has no place for the graph's {', '.join(lost)}. A .graphml file keeps them.")
    manifest = opened.manifest
    if terms := " ".join(filter(None, (manifest.credit, manifest.dictionary_credit))):
        logger.info(f"If you share it, pass on its credit and terms. {terms}")
    return out


def _nodes(graph: KnowledgeGraph, triples: Triples) -> Iterator[Node]:
    aliases, kinds = defaultdict(list), defaultdict(list)
    for kind, members in triples.kinds.items():
        for node in members.tolist():
            kinds[node].append(kind)
    for node, alias in triples.aliases:
        aliases[node].append(alias)
    for node, name in enumerate(triples.names):
        yield Node(name, tuple(aliases.get(node, ())), graph._definition(node), tuple(kinds.get(node, ())))


def _edges(triples: Triples) -> Iterator[tuple[int, int, int, float, str, str]]:
    """Head, relation, tail, weight, citation and sentence. Names go by number, so that each is escaped only once."""
    # By way of text, since 0.1 in single precision is 0.10000000149 in double.
    weights = {float(weight): float(str(weight)) for weight in set(triples.weights)}
    citations, zeros = [shown([it]) for it in triples.citations], np.zeros_like(triples.heads)
    cited, rows = ((zeros if it is None else it).data for it in (triples.cited, triples.cited_rows))
    columns = zip(triples.heads.data, triples.relations.data, triples.tails.data, triples.weights.data, strict=True)
    for edge, (head, relation, tail, weight) in enumerate(columns):
        citation = with_row(citations[cited[edge]], rows[edge])
        yield head, relation, tail, weights[weight], citation, triples.sentences.get(edge, "")


def _write_csv(file: TextIO, graph: KnowledgeGraph, triples: Triples) -> LeftOut:
    names, relations = (list(map(with_guard, it)) for it in (triples.names, triples.relation_names))
    numbers = [earlier + 1 if earlier else "" for earlier in _earlier_namesakes(triples.names)]
    is_used = [True] * len(EXPORTED_HEADER) + [bool(triples.sentences)] + [any(numbers)] * 2
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(compress([*EXPORTED_HEADER, "wording", *EXPORTED_NAMESAKES.values()], is_used))
    for head, relation, tail, weight, cited, sentence in _edges(triples):
        fact = (names[head], relations[relation], names[tail], weight, with_guard(cited), with_guard(sentence))
        writer.writerow(compress((*fact, numbers[head], numbers[tail]), is_used))
    has_facts = np.zeros(len(names), bool)
    has_facts[triples.heads] = has_facts[triples.tails] = True
    return {
        "aliases": triples.aliases,
        "definitions": any(node.description for node in _nodes(graph, triples)),
        "kinds": triples.kinds,
        "types of values": triples.value_types is not None,
        "nodes without facts": not has_facts.all(),
    }


def _write_graphml(file: TextIO, graph: KnowledgeGraph, triples: Triples) -> LeftOut:
    """Line by line, since networkx would first build the whole graph in memory, and then the whole document."""
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for owner, keys in _GRAPHML_KEYS.items():
        for key, kind in keys.items():
            file.write(f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>\n')
    file.write('<graph edgedefault="directed">\n')
    ids = list(map(quoteattr, _ids(triples.names)))
    types, numbers = map(ValueType, graph.values.types.data), graph.values.numbers.data
    for key, node, type_, number in zip(ids, _nodes(graph, triples), types, numbers, strict=True):
        data = _data("name", node.name) + _data("aliases", _list_cell(node.aliases))
        data += _data("description", node.description) + _data("kind", _list_cell(node.kinds))
        if type_:
            data += _data("value_type", word := type_.name.lower())
            data += "" if type_ == ValueType.TEXT else _data(word, plain_text(number, type_))
        file.write(f"<node id={key}>{data}</node>\n")
    relations = [_data("relation", it) for it in triples.relation_names]
    for head, relation, tail, weight, cited, sentence in _edges(triples):
        data = f'{relations[relation]}<data key="weight">{weight}</data>'
        data += _data("citation", cited) + _data("wording", sentence)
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


def _list_cell(texts: tuple[str, ...]) -> str:
    """Plain text, or a JSON list where that would be read as other texts."""
    plain = "; ".join(texts)
    is_clear = not plain or (plain[0] not in "[{(:" and set(split_aliases(plain, "An alias")) == set(texts))
    return plain if is_clear else json.dumps(texts, ensure_ascii=False)


def _write_turtle(file: TextIO, graph: KnowledgeGraph, triples: Triples) -> LeftOut:
    """It also has the kinds and values that follow from the facts, which SPARQL could not work out."""
    file.writelines(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in PREFIXES.items())
    relations, kinds = [*map(relation_term, triples.relation_names)], [*map(kind_term, graph.kinds.names)]
    ids = list(map(named_node_term, triples.names, _earlier_namesakes(triples.names)))
    file.write("\n")
    for relation, name in zip(relations, triples.relation_names, strict=True):
        file.write(f"{relation} rdfs:label {_literal(name)} .\n")
    for kind, name in zip(kinds, graph.kinds.names, strict=True):
        file.write(f"{kind} rdfs:label {_literal(name)}{f' ; <{DERIVED}> true' * (name not in triples.kinds)} .\n")
    _, direct, narrower = graph.kinds.membership
    file.writelines(f"{kinds[it]} rdfs:subClassOf {kinds[wider]} .\n" for wider, it in zip(*narrower, strict=True))
    file.write("\n")
    types, numbers = graph.values.types.data, graph.values.numbers.data
    for iri, node, type_, number in zip(ids, _nodes(graph, triples), types, numbers, strict=True):
        aliases = (("skos:altLabel", it) for it in node.aliases)
        texts = [("rdfs:label", node.name), *aliases, ("skos:definition", node.description)]
        parts = [f"{key} {_literal(text)}" for key, text in texts if text]
        if type_:
            value = _literal(node.name) if type_ == ValueType.TEXT else value_literal(number, ValueType(type_))
            parts.append(f"rdf:value {value}")
        file.write(f"{iri} {' ; '.join(parts)} .\n")
    file.write("\n")
    for node, kind, is_stated in zip(*direct, graph.kinds.are_stated(direct.first), strict=True):
        file.write(f"{ids[node]} {'a' if is_stated else f'<{INFERRED_KIND}>'} {kinds[kind]} .\n")
    file.write("\n")
    file.writelines(f"{ids[head]} {relations[it]} {ids[tail]} .\n" for head, it, tail, *_ in _edges(triples))
    has_sources = len(triples.citations) > 1 or triples.cited_rows is not None
    return {"weights": (triples.weights != 1).any(), "sources": has_sources, "sentences": triples.sentences}


def _earlier_namesakes(names: list[str]) -> Iterator[int]:
    seen = Counter[str]()
    for name in names:
        yield seen[name]
        seen[name] += 1


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # Turtle has every escape that JSON writes.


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
