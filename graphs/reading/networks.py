"""Graphs whose nodes and edges carry attributes: networkx's, node-link JSON, and Neo4j's exports as JSON and CSV."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tellapart.graphs.literals import ValueType
from tellapart.graphs.reading.collector import DEFAULT_RELATION, ID_LIKE, EdgeCollector, Node
from tellapart.graphs.reading.edge_tables import CITATION, DIRECTIONS, EDGE_COLUMNS
from tellapart.graphs.reading.node_tables import KIND_COLUMNS, NODE_COLUMNS, are_kinds, split_aliases, split_kinds
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt, is_blank, listed
from tellapart.storage.tables.columns import Schema, header_key
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import is_json, parse_json
from tellapart.storage.tables.reader import Table

logger = logging.getLogger(__name__)

_PYTHON_GRAPH = "the given graph"
OWN_TYPE = "labelE"  # TinkerPop's name for the type that a graph database gives an edge. It outranks any property.
_USUAL = {
    "relation": [header_key(OWN_TYPE), *EDGE_COLUMNS["relation"][:-1], "kind|verb|interaction", "key"],
    "weight": ["weight"],
    "sentence": ["wording", "sentence", "description"],
    "citation": [CITATION],
    "name": [NODE_COLUMNS["name"][0], "label", *NODE_COLUMNS["name"][1:], "entityid|id"],
    "aliases": NODE_COLUMNS["aliases"],
    "description": NODE_COLUMNS["description"],
    "kind": KIND_COLUMNS,
}
_VALUE_TYPES = {it.name.lower(): it for it in ValueType}  # The attribute `value_type` names the one with the value.
_NEVER_A_RELATION = re.compile(
    f"(edge)?id|weight|value|size|width|strength|colou?r|sourceid|filepath|textunitids|{CITATION}"
)
_NUMBER = re.compile(r"n?\d+(::n\d+)*")  # yEd and Neo4j put an n before it.

Fields = Mapping[str, Any]

_JSON_KEYS = re.compile(r'"(?:nodes|links|edges|rels)"\s*:|"type"\s*:\s*"(?:node|relationship)"')
_APOC_EDGE = ("_start", "_end", "_type")


class OverTime(tuple[str, ...]):
    """The values that one attribute has at different times. Each relation makes a fact; otherwise the last counts."""


class Edge(NamedTuple):
    """`number` is its row, where the file has rows."""

    head: Any
    tail: Any
    fields: Fields
    number: int = 0


class Network(NamedTuple):
    """`nodes` has each node's attributes by the id that edges call it. It may fill only as `edges` are read."""

    name: str
    nodes: Mapping[Any, Fields]
    edges: Iterable[Edge]
    unit: str = "edge"


def from_networkx(graph: Any) -> Network:
    """A multigraph's key is one more attribute of its edge."""
    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    nodes = {node: graph.graph.get("node_default", {}) | fields for node, fields in graph.nodes(data=True)}
    default = graph.graph.get("edge_default", {})
    keyed = (
        Edge(head, tail, {"key": keys[0] if keys else None} | default | fields) for head, tail, *keys, fields in edges
    )
    return Network(_PYTHON_GRAPH, nodes, keyed)


def read_network(network: Network, columns: Mapping[str, str], with_nodes: bool) -> EdgeCollector:
    """`columns` names the attributes to read, where they are not the usual ones. Without nodes, edges join ids."""
    attributes = _Attributes(columns)
    collector = EdgeCollector(network.name, network.unit)
    unnamed, unread = 0, dict[str, None]()
    for number, (head, tail, fields, row) in enumerate(network.edges, 1):
        if not _is_word(fields.get("key")):  # networkx numbers parallel edges, unless it was given words for them.
            fields = {name: value for name, value in fields.items() if name != "key"}
        place = row or number
        try:
            relations = _relations(attributes, fields, f"{network.name}, {network.unit} {place}")
            _is_worded = relations in ((), (DEFAULT_RELATION,)) or "sentence" in columns or "wording" in fields
            sentence = attributes.first("sentence", fields) if _is_worded else None
            weight, citations = attributes.first("weight", fields), attributes.values("citation", fields)
            for relation in relations or [DEFAULT_RELATION]:
                collector.add(place, _id(head), relation, _id(tail), weight, sentence)
                if len(citations) == 1:
                    collector.cite(citations[0])
        except InputError as error:  # networkx groups edges by their heads, so the number alone may not find this one.
            raise InputError(f"{error} This edge goes from {excerpt(head)} to {excerpt(tail)}.") from error
        if not relations and sentence is None:
            unnamed += 1
            unread |= {key: None for key, value in fields.items() if _could_be_relation(key, value)}
    if unnamed == len(collector) and unread and "relation" not in columns:
        raise InputError(
            f"{network.name}: found no relation. Its edges have {listed(unread, 20)}. Give "
            "--columns relation=NAME, or --columns relation= if there is none."
        )
    if unnamed:
        logger.warning(f"{unnamed:,} edges have no `relation` attribute, and are read as {DEFAULT_RELATION}.")
    collector.nodes = _nodes(network, attributes, collector) if with_nodes else None
    unused = [f"{role}={name}" for role, name in columns.items() if name and role in attributes.unused]
    if unused and with_nodes and network.name != _PYTHON_GRAPH:
        raise InputError(f"{network.name}: --columns {unused[0]}, but nothing has that attribute. Check its name.")
    return collector


def _relations(attributes: "_Attributes", fields: Fields, place: str) -> tuple[Any, ...]:
    """An edge's relation, if it has one, or those that it has over time."""
    named = (fields.get("relation"), fields.get(OWN_TYPE))
    found = [it for it in attributes.values("relation", fields) if it in named or not _is_direction(it)]
    if len(found) > 1 and found[0] not in named:
        by_key = {header_key(str(name)): value for name, value in fields.items()}
        kind, label = by_key.get("type"), by_key.get("label") or by_key.get("edgelabel")
        if found[0] == kind and label in found and header_key(str(kind)) != header_key(str(label)):
            raise InputError(
                f"{place}: its type {excerpt(kind)} and its label {excerpt(label)} could each be the relation. "
                "Pick one with --columns relation=NAME."
            )
    return found[0] if found and isinstance(found[0], OverTime) else tuple(found[:1])


def _nodes(network: Network, attributes: "_Attributes", collector: EdgeCollector) -> dict[str, Node]:
    labels_are_kinds = are_kinds([str(fields["label"]) for fields in network.nodes.values() if fields.get("label")])
    nodes = {}
    for node, fields in network.nodes.items():
        place = f"{network.name}, node {excerpt(node)}"
        key = cell_text(str(node), place)
        # An id that is a word is itself a name, which a title or a kind of node must not replace.
        naming = fields
        if not ID_LIKE.fullmatch(key) and "name" not in attributes.given:
            wanted = ("name",) if labels_are_kinds else ("name", "label")
            naming = {it: value for it, value in fields.items() if header_key(str(it)) in wanted}
        name, label = cell_text(attributes.first("name", naming), place) or key, fields.get("label")
        is_kind = labels_are_kinds and label != name and "kind" not in attributes.given
        type_ = _VALUE_TYPES.get(str(fields.get("value_type")), ValueType.THING)
        nodes[key] = Node(
            name,
            split_aliases(attributes.first("aliases", fields), place),
            cell_text(attributes.first("description", fields), place),
            split_kinds(attributes.first("kind", fields) or (label if is_kind else None)),
            type_,
            str(fields.get(type_.name.lower(), "")),
        )
    nodes |= {key: Node(key) for key in collector.ends if key not in nodes}
    nameless = [key for key, node in nodes.items() if node.name == key and not node.type and _NUMBER.fullmatch(key)]
    if nameless and 2 * len(nameless) <= len(nodes):  # Where most names are ids, another warning says so.
        examples = listed(nameless)
        logger.warning(f"{network.name}: some nodes have only a number for a name, such as {examples}. Name them.")
    return nodes


class _Attributes:
    def __init__(self, given: Mapping[str, str]) -> None:
        self.given, self.unused = given, set(_USUAL)
        named = {role: [re.escape(header_key(name))] if name else [] for role, name in given.items()}
        self._candidates = lru_cache(1024)(Schema(_USUAL | named, {}).candidates)

    def values(self, role: str, fields: Fields) -> list[Any]:
        """The filled attributes that could play the role, the likeliest first."""
        values = list(fields.values())
        positions = self._candidates(role, tuple(map(str, fields)))
        if positions:
            self.unused.discard(role)
        return [values[at] for at in positions if not is_blank(values[at])]

    def first(self, role: str, fields: Fields) -> Any:
        value = next(iter(self.values(role, fields)), None)
        return value[-1] if isinstance(value, OverTime) else value


def _id(node: Any) -> str | None:
    return None if node is None else str(node)


def _is_direction(value: Any) -> bool:
    """Gephi writes `Directed` as an edge's type, whereas `directed` is what a director did."""
    return isinstance(value, str) and value.istitle() and value.lower() in DIRECTIONS


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"[^\W\d]", value))


def _could_be_relation(name: str, value: Any) -> bool:
    is_plain = _is_word(value) and not _is_direction(value) and value.lower() not in ("true", "false")
    return is_plain and not _NEVER_A_RELATION.fullmatch(header_key(str(name)))


def is_apoc_table(header: Sequence[str]) -> bool:
    return set(_APOC_EDGE) <= set(_untyped(header))


def read_apoc_table(table: Table) -> Network:
    """A row is a node or a relationship. Each fills only its own columns, whose names the other's may repeat."""
    nodes: dict[str, Fields] = {}

    def edges() -> Iterator[Edge]:
        for row in table.rows:
            cells, place = zip(_untyped(row.header), row.cells, strict=False), table.place(row.number)
            fields = {name: cell for name, cell in cells if not is_blank(cell)}
            head, tail, relation, key = (cell_text(fields.pop(name, None), place) for name in (*_APOC_EDGE, "_id"))
            if head or tail or relation:
                if not relation:
                    raise InputError(f"{place}: the `_type` is missing. Fill it in, or export the file again.")
                yield Edge(head, tail, fields | {OWN_TYPE: relation}, row.number)
            elif key:
                nodes[key] = fields
            else:
                raise InputError(f"{place}: this row has no `_id` and no `_start`. Remove it, or export it again.")

    return Network(table.name, nodes, edges(), table.unit)


def _untyped(header: Sequence[str]) -> list[str]:
    return [name.partition(":")[0].lower() for name in header]


def read_json_network(contents: Contents) -> Network | None:
    """None for JSON that is a plain table of edges."""
    if not (contents.is_text and is_json(contents) and _JSON_KEYS.search(contents.head)):
        return None
    values = parse_json("".join(contents.lines()), contents.name)
    document = values[0] if len(values) == 1 else values
    if isinstance(document, dict) and "nodes" in document and "rels" in document:
        parts = [document["nodes"], document["rels"]]
        document = [item for part in parts for item in (part.values() if isinstance(part, dict) else _list(part))]
    if isinstance(document, list):
        items: list[Fields] = list(map(_object, document))
        is_neo4j = any(item.get("type") == "relationship" and _object(item.get("start")) for item in items)
        return _from_neo4j(contents.name, items) if is_neo4j else None
    nodes, links = (_list(document.get("nodes")), _list(document.get("links", document.get("edges"))))
    for ends in (("source", "target"), ("from", "to")):
        if nodes and links and isinstance(links[0], dict) and set(ends) <= links[0].keys():
            return _from_node_link(contents.name, nodes, links, ends)
    return None


def _from_neo4j(name: str, items: list[Fields]) -> Network:
    nodes: dict[str, Fields] = {}
    edges = []
    for number, item in enumerate(items, 1):
        if item.get("type") not in ("node", "relationship"):
            raise InputError(f'{name}, item {number}: its "type" is not "node" or "relationship". Export it again.')
        ends = [item] if item["type"] == "node" else [_object(item.get("start")), _object(item.get("end"))]
        for end in ends:
            if "id" in end:
                labels = {"labels": end["labels"]} if end.get("labels") else {}
                nodes[str(end["id"])] = {**_object(end.get("properties")), **labels, **nodes.get(str(end["id"]), {})}
        if item["type"] == "relationship":
            fields = {**_object(item.get("properties")), OWN_TYPE: item.get("label")}
            edges.append(Edge(ends[0].get("id"), ends[1].get("id"), fields))
    return Network(name, nodes, edges)


def _from_node_link(name: str, nodes: list[Any], links: list[Any], ends: tuple[str, str]) -> Network:
    """networkx's reader would turn undirected edges round, and merge parallel ones."""
    nodes, edges = [node if isinstance(node, dict) else {"id": node} for node in nodes], []
    for number, link in enumerate(map(_object, links), 1):
        head, tail = keys = [_node_key(link.pop(end, None)) for end in ends]
        if None in keys:
            lacking = ends[keys.index(None)]
            raise InputError(f'{name}, link {number}: it has no "{lacking}". Add it, or remove the link.')
        edges.append(Edge(head, tail, link))
    by_key: dict[str, dict[str, Any]] = {}
    for key, node in zip(_node_keys(name, nodes, {end for edge in edges for end in edge[:2]}), nodes, strict=True):
        if key is None:
            raise InputError(f"{name}, node {excerpt(node)}: it has no id. Add one, or remove the node.")
        by_key.setdefault(key, {}).update(node)
    return Network(name, by_key, edges)


def _node_keys(name: str, nodes: Sequence[Fields], used: set[str]) -> list[str | None]:
    """Links call their nodes by id, or as in D3's older layout, by name or by position in the list."""
    ways = [[_node_key(node[key]) for node in nodes] for key in ("id", "name") if all(key in node for node in nodes)]
    positions: list[str | None] = list(map(str, range(len(nodes))))
    keys = max([*ways, positions], key=lambda keys: len(used.intersection(keys)))
    # An end that is a word can stand as its own name, unless the other ends are positions.
    if missing := sorted(key for key in used.difference(keys) if key.isdecimal() or keys is positions):
        raise InputError(f"{name}: a link joins node {excerpt(missing[0])}, which `nodes` lacks. Add it.")
    return keys


def _node_key(end: Any) -> str | None:
    """D3 replaces an end by its whole node, and pandas writes position 2 as 2.0."""
    end = end.get("id", end.get("name")) if isinstance(end, dict) else end
    return None if end is None else re.sub(r"^(\d+)\.0$", r"\1", str(end))


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
