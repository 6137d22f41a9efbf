"""Graphs whose nodes and edges carry attributes, whether they come from networkx or from a file."""

import logging
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from tellapart.graphs.reading.collector import DEFAULT_RELATION, ID_LIKE, EdgeCollector, Node
from tellapart.graphs.reading.edge_tables import CITATION, DIRECTIONS, EDGE_COLUMNS
from tellapart.graphs.reading.node_tables import NODE_COLUMNS, are_kinds, split_aliases
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt, is_blank
from tellapart.storage.tables.columns import Schema, header_key

logger = logging.getLogger(__name__)

PYTHON_GRAPH = "the given graph"
OWN_TYPE = "labelE"  # TinkerPop's name for the type that a graph database gives an edge. It outranks any property.
_USUAL = {
    "relation": [header_key(OWN_TYPE), *EDGE_COLUMNS["relation"][:-1], "kind|verb|interaction", "key"],
    "weight": ["weight"],
    "sentence": ["wording", "sentence", "description"],
    "citation": [CITATION],
    "name": [NODE_COLUMNS["name"][0], "label", *NODE_COLUMNS["name"][1:], "entityid|id"],
    "aliases": NODE_COLUMNS["aliases"],
    "description": NODE_COLUMNS["description"],
}
_NEVER_A_RELATION = re.compile(
    f"(edge)?id|weight|value|size|width|strength|colou?r|sourceid|filepath|textunitids|{CITATION}"
)
_NUMBER = re.compile(r"n?\d+(::n\d+)*")  # yEd and Neo4j put an n before it.

Fields = Mapping[str, Any]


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


def from_networkx(graph: Any, name: str = PYTHON_GRAPH) -> Network:
    """A multigraph's key is one more attribute of its edge."""
    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    nodes = {node: graph.graph.get("node_default", {}) | fields for node, fields in graph.nodes(data=True)}
    default = graph.graph.get("edge_default", {})
    keyed = (
        Edge(head, tail, {"key": keys[0] if keys else None} | default | fields) for head, tail, *keys, fields in edges
    )
    return Network(name, nodes, keyed)


def read_network(network: Network, columns: Mapping[str, str], with_nodes: bool) -> EdgeCollector:
    """`columns` names the attributes to read, where they are not the usual ones. Without nodes, edges join ids."""
    attributes = _Attributes(columns)
    collector = EdgeCollector(network.name, network.unit)
    unnamed, unread = 0, dict[str, None]()
    for number, (head, tail, fields, row) in enumerate(network.edges, 1):
        if not is_word(fields.get("key")):  # networkx numbers parallel edges, unless it was given words for them.
            fields = {name: value for name, value in fields.items() if name != "key"}
        place = row or number
        try:
            relations = _relations(attributes, fields, f"{network.name}, {network.unit} {place}")
            is_worded = relations in ((), (DEFAULT_RELATION,)) or "sentence" in columns or "wording" in fields
            sentence = attributes.first("sentence", fields) if is_worded else None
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
            f"{network.name}: found no relation. Its edges have {', '.join(map(excerpt, list(unread)[:20]))}. Give "
            "--columns relation=NAME, or --columns relation= if there is none."
        )
    if unnamed:
        logger.warning(f"{unnamed:,} edges have no `relation` attribute, and are read as {DEFAULT_RELATION}.")
    collector.nodes = _nodes(network, attributes, collector) if with_nodes else None
    unused = [f"{role}={name}" for role, name in columns.items() if name and role in attributes.unused]
    if unused and with_nodes and network.name != PYTHON_GRAPH:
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
            naming = {name: value for name, value in fields.items() if header_key(str(name)) in wanted}
        nodes[key] = Node(
            cell_text(attributes.first("name", naming), place) or key,
            split_aliases(attributes.first("aliases", fields), place),
            cell_text(attributes.first("description", fields), place),
        )
    nodes |= {key: Node(key) for key in collector.ends_missing_from(nodes)[0]}
    nameless = [key for key, node in nodes.items() if node.name == key and _NUMBER.fullmatch(key)]
    if nameless and 2 * len(nameless) <= len(nodes):  # Where most names are ids, another warning says so.
        examples = ", ".join(map(excerpt, nameless[:3]))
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


def is_word(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"[^\W\d]", value))


def _could_be_relation(name: str, value: Any) -> bool:
    is_plain = is_word(value) and not _is_direction(value) and value.lower() not in ("true", "false")
    return is_plain and not _NEVER_A_RELATION.fullmatch(header_key(str(name)))
