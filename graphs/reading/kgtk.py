"""KGTK edge files, such as CSKG's. Names come from `;label` columns, or from edges whose relation is `label`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from tellapart.graphs.reading.collector import DEFAULT_RELATION, EdgeCollector, Node
from tellapart.graphs.reading.wikibase import best_ranked, date_text, quantity_text
from tellapart.storage.tables.columns import Schema
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import Table, TableOptions, records_by_role

_HEADER = re.compile(r"\s*(?=(?:.*\t)?node1[\t\n])(?=(?:.*\t)?node2[\t\n])(?=.*[\t;]label[\t\n]|label\t)")
_LIFTED = {"head label": ["node1label"], "tail label": ["node2label"], "relation label": ["(relation|label)label"]}
_LIST_ITEM = re.compile(r"(?:[^|\\]|\\.)++")
_QUOTED = re.compile(r"""(["'])(.*)\1(?:@([a-z]+)[\w-]*)?""", re.DOTALL)
_DATE = re.compile(r"\^([-+]?\d[^/]*)(?:/(\d+))?")
_QUANTITY = re.compile(
    r"([-+]?\d*+\.?\d*+(?<=[\d.])(?:[eE][-+]?\d++)?)(?:\[[-+\d.eE,]*\])?(?:(Q\d+)|([A-Za-z][\w./-]*))?"
)
_CONCEPTNET = re.compile(r"/r/(.+)|/c/\w+/([^/]+).*")
_NO_VALUE = ("somevalue", "novalue")  # Wikidata's claims that a value is unknown, or that there is none.
_ABOUT_A_NODE = ("label", "alias", "description")


def kgtk_options(source: object, options: TableOptions) -> TableOptions:
    """KGTK's quotes mark a string, and never enclose a cell."""
    if isinstance(source, Contents) and source.is_text and _HEADER.match(source.head):
        return replace(options, separator=options.separator or "\t", literal_quotes=True)
    return options


def read_kgtk(table: Table, schema: Schema) -> EdgeCollector:
    schema = replace(schema, usual={**schema.usual, **_LIFTED, "id": ["id"], "rank": ["rank"]})
    rows = (row for row in table.rows if not str(row.cells[0]).startswith("#"))
    texts: dict[str, dict[str, dict[str, None]]] = {kind: defaultdict(dict) for kind in _ABOUT_A_NODE}
    edges, edge_ids = [], set()
    for record in records_by_role(replace(table, rows=rows), schema, ("head", "relation", "tail")):
        head, relation, tail = parts = [record.text(role) for role in ("head", "relation", "tail")]
        edge_ids.add(record.text("id"))
        for part, role in zip(parts, ("head label", "relation label", "tail label"), strict=True):
            if part and (lifted := record.text(role)):
                texts["label"][part] |= dict.fromkeys(_LIST_ITEM.findall(lifted))
        if relation in _ABOUT_A_NODE and head and tail:
            texts[relation][head][tail] = None
        else:
            edge = (record.number, head, relation, tail, record.values.get("weight"))
            edges.append(((head, relation), record.text("rank"), edge))

    def node(key: str) -> Node:
        labels, aliases, descriptions = (_in_english(texts[kind].get(key, ())) for kind in _ABOUT_A_NODE)
        return Node(next(iter(labels), _value(key)), (*labels[1:], *aliases), next(iter(descriptions), ""))

    def literal(key: str) -> str:
        """Dates and quantities as people write them, so that one value is one node."""
        if key in texts["label"]:
            return key
        if date := _DATE.fullmatch(key):
            return date_text(date[1], date[2])
        if quantity := _QUANTITY.fullmatch(key):
            amount, item, symbols = quantity.groups("")
            return quantity_text(amount, item, node(item).name) if item else amount.removeprefix("+") + symbols
        return key

    collector = EdgeCollector(table.name, table.unit)
    collector.nodes = {}
    for number, head, relation, tail, weight in best_ranked(edges):
        is_qualifier = head and head in edge_ids and head not in texts["label"]  # An edge about an edge.
        if not is_qualifier and tail not in _NO_VALUE:
            head, tail = literal(head), literal(tail)
            collector.add(number, head, node(relation).name or DEFAULT_RELATION, tail, weight)
            collector.nodes |= {end: node(end) for end in (head, tail) if end not in collector.nodes}
    return collector


def _in_english(values: Iterable[str]) -> list[str]:
    """Texts in English or in no language, or where there are none, all of them."""
    values = [value.strip() for value in values]
    english = [value for value in values if not (quoted := _QUOTED.fullmatch(value)) or quoted[3] in (None, "en")]
    return [text for value in english or values if (text := _value(value))]


def _value(written: str) -> str:
    if uri := _CONCEPTNET.fullmatch(written):
        return uri[1] or uri[2]
    text = quoted[2] if (quoted := _QUOTED.fullmatch(written)) else written
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], text).strip()
