"""The second table of a graph whose edges join ids: each id's name, aliases, description and kinds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Number
from pathlib import Path
from typing import Any

from tellapart.graphs.reading.collector import ID_LIKE, Node
from tellapart.graphs.reading.published import KNOWN_NODES
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt, parse_literal
from tellapart.storage.tables.columns import Schema, header_key
from tellapart.storage.tables.reader import TableOptions, open_table, records_by_role

NODE_COLUMNS = {
    "id": ["neo4jid", "id", "(node|entity|concept|item)id", "identifier|key|uid|uuid|uri|qid|code"],
    "name": ["name", "(node|entity|concept|display|full|preferred)name|preflabel", "title", "label", "term|text"],
    "aliases": ["alias(es)?|synonyms?|altlabels?|(alt|alternative|other)names?|aka|alsoknownas"],
    "description": ["description|desc", "definition", "summary|comment|gloss"],
}
KIND_COLUMNS = ["neo4jlabel", "neo4jtype", "labelv", "labels", "kind", "nodetype", "entitytype", "type"]
_NEO4J_FIELD = re.compile(
    r"(?P<name>.*?):(?:(?P<role>ID|START_ID|END_ID|TYPE|LABEL|IGNORE)|string|int|long|float|double|bool(?:ean)?)"
    r"(?:\[\])?(?:\(.*\))?(?:\[\])?(?:\{.*\})?",
    re.IGNORECASE,
)
# Gremlin CSV's own columns, as Neo4j calls them. `~label` is an edge's relation, and a node's kind.
_GREMLIN = {"~id": ":ID", "~from": ":START_ID", "~to": ":END_ID", "~label": ":TYPE"}


def graph_header_key(name: str) -> str:
    """Also reads Neo4j's and Gremlin's headers: `personId:ID(Person)` is `neo4jid` and `name:string` is `name`."""
    if typed := _NEO4J_FIELD.fullmatch(_GREMLIN.get(name.strip().lower(), name.strip())):
        return header_key(f"neo4j{typed['role']}" if typed["role"] else typed["name"])
    return header_key(name)


def read_nodes(path: Path, options: TableOptions) -> dict[str, Node]:
    # A row number or a sheet is said of the table of edges.
    options = replace(options, header_row=None, sheet=None)
    # One kind of node may have a name, and another a title.
    roles = NODE_COLUMNS | {"title": ["title"], "kind": KIND_COLUMNS}
    schema = Schema(roles, options.columns, graph_header_key, KNOWN_NODES)
    table = open_table(path, schema, options)
    # Neo4j allows several columns of labels.
    if len(labels := schema.positions(table.first, table.name).get("kind", [])) > 1:
        columns = {f"kind {at}": str(at + 1) for at in labels}
        schema = replace(
            schema, usual=roles | dict.fromkeys(columns, ()), given={**schema.given, "kind": "", **columns}
        )
    nodes: dict[str, Node] = {}
    for record in records_by_role(table, schema, required=()):
        # A table of names and descriptions serves edges that are written by name.
        key = record.text("id" if "id" in record.values else "name")
        if not key:
            raise InputError(
                f"{record.place}: found no id. Fill it in, or say which columns to read with --columns id=NAME,"
                "name=NAME (numbers counted from 1 if there is no header)."
            )
        aliases = split_aliases(record.values.get("aliases"), record.place)
        name = record.text("name") or (record.text("title") if ID_LIKE.fullmatch(key) else "")
        kinds = tuple(it for role, cell in record.values.items() if role.startswith("kind") for it in split_kinds(cell))
        node = Node(name or key, aliases, record.text("description"), kinds)
        if "id" not in record.values and (same := nodes.get(key)):  # Two rows about one name add up.
            descriptions = " ".join(dict.fromkeys(filter(None, sorted([same.description, node.description]))))
            kinds = tuple(sorted({*same.kinds, *kinds}))
            node = nodes[key] = Node(key, tuple(sorted({*same.aliases, *aliases})), descriptions, kinds)
        if nodes.setdefault(key, node) != node:
            raise InputError(
                f"{record.place}: the id {excerpt(key)} is already that of {excerpt(nodes[key].name)}. "
                "Give each node one row and an id of its own."
            )
    naming = [] if "name" in options.columns else schema.positions(table.first, table.name).get("name", [])
    is_label = naming and schema.key(table.first.header[naming[0]]) == "label"
    if is_label and are_kinds([it.name for it in nodes.values()]):
        return {
            key: node if ID_LIKE.fullmatch(key) or key == node.name else node._replace(name=key, kinds=(node.name,))
            for key, node in nodes.items()
        }
    return nodes


def are_kinds(labels: Sequence[str]) -> bool:
    """Labels that most nodes share with others say what a node is, and not what it is called."""
    return 2 * len(set(labels)) <= len(labels)


def split_kinds(cell: Any) -> tuple[str, ...]:
    """As aliases are divided, or as in Neo4j's `:Person:Actor`. A cell that holds no words gives none."""
    if isinstance(cell, str) and cell.startswith(":"):
        cell = cell.split(":")
    with suppress(InputError):
        return () if isinstance(cell, Number) else split_aliases(cell, "")
    return ()


def split_aliases(cell: Any, place: str) -> tuple[str, ...]:
    """A list, or text divided by `;` or `|`. Commas do not divide, since names hold them."""
    cell = parse_literal(cell)
    parts = cell if isinstance(cell, list | tuple | set) else re.split(r"[;|\n]", cell_text(cell, place))
    return tuple(sorted({cell_text(part, place) for part in parts} - {""}))
