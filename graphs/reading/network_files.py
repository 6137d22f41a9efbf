"""Node-link JSON, and Neo4j's exports as JSON and CSV, each as a `Network`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tellapart.graphs.reading.networks import OWN_TYPE, Edge, Fields, Network, from_networkx, is_word
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import Row, cell_text, excerpt, is_blank
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import is_json, parse_json
from tellapart.storage.tables.reader import Table

_JSON_KEYS = re.compile(r'"(?:nodes|links|edges|rels)"\s*:|"type"\s*:\s*"(?:node|relationship)"')
_NODE_KEY = "what links call it"  # Not `id`, which may hold the name of a node that links call by its position.
_APOC_EDGE = ("_start", "_end", "_type")


def is_apoc_table(header: Sequence[str]) -> bool:
    return set(_APOC_EDGE) <= set(_untyped(header))


def read_apoc_table(table: Table) -> Network:
    """A row is a node or a relationship. Each fills only its own columns, whose names the other's may repeat."""
    nodes: dict[str, Fields] = {}

    def edges() -> Iterator[Edge]:
        for row in table.rows:
            fields, place = _filled(row), table.place(row.number)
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


def _filled(row: Row) -> dict[str, Any]:
    return {name: cell for name, cell in zip(_untyped(row.header), row.cells, strict=False) if not is_blank(cell)}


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
        document = [item for part in parts for item in (part.values() if isinstance(part, dict) else _listed(part))]
    if isinstance(document, list):
        items = list(map(_object, document))
        is_neo4j = any(item.get("type") == "relationship" and _object(item.get("start")) for item in items)
        return _from_neo4j(contents.name, items) if is_neo4j else None
    nodes, links = (_listed(document.get("nodes")), _listed(document.get("links", document.get("edges"))))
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
            if "id" in end and not nodes.get(str(end["id"])):
                nodes[str(end["id"])] = _object(end.get("properties"))
        if item["type"] == "relationship":
            fields = {**_object(item.get("properties")), OWN_TYPE: item.get("label")}
            edges.append(Edge(ends[0].get("id"), ends[1].get("id"), fields))
    return Network(name, nodes, edges)


def _from_node_link(name: str, listed: list[Any], links: list[Any], ends: tuple[str, str]) -> Network:
    """networkx is given one directed multigraph, since it turns undirected edges round and merges parallel ones."""
    import networkx as nx

    nodes, edges = [node if isinstance(node, dict) else {"id": node} for node in listed], []
    for number, link in enumerate(map(_object, links), 1):
        edge = {**link, **{end: _node_key(link.get(end)) for end in ends}}
        if lacking := [end for end in ends if edge[end] is None]:
            raise InputError(f'{name}, link {number}: it has no "{lacking[0]}". Add it, or remove the link.')
        edges.append(edge | {"key": edge["key"] if is_word(edge.get("key")) else None})
    keys = _node_keys(name, nodes, {str(edge[end]) for edge in edges for end in ends})
    data = {"nodes": [node | {_NODE_KEY: key} for node, key in zip(nodes, keys, strict=True)], "edges": edges}
    try:
        graph = nx.node_link_graph(data, directed=True, source=ends[0], target=ends[1], name=_NODE_KEY, edges="edges")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not valid node-link JSON ({error}). Export it again.") from error
    for edge in (it for it in edges if it["key"]):
        stored = graph.edges[edge[ends[0]], edge[ends[1]], edge["key"]]
        if any(str(value) != str(edge.get(field, value)) for field, value in stored.items()):
            raise InputError(f'{name}: two links of the same nodes have the "key" {excerpt(edge["key"])}. Rename one.')
    return from_networkx(graph, name)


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


def _object(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
