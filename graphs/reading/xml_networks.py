"""GraphML and GEXF as a `Network`, read one element at a time. networkx would hold the document and the graph whole."""

import html
import re
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from tellapart.graphs.reading.edge_tables import DIRECTIONS
from tellapart.graphs.reading.networks import OWN_TYPE, Edge, Fields, Network, OverTime
from tellapart.storage.errors import InputError
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.xml_text import xml_pieces

# yEd's other line ends, such as diamonds and crow's feet, point nowhere.
_ARROWHEADS = {"standard", "delta", "white_delta", "plain", "short", "concave", "convex", "t_shape"}
_LANES = ("}RowNodeLabelModelParameter", "}ColumnNodeLabelModelParameter")  # These label a part of a table.
_NO_NAME = re.compile(r"(Group|Folder) \d+|[\d*nNmM]+((\.\.|:)[\d*nNmM]+)?")  # yEd's defaults, and multiplicities.


def read_xml_network(contents: Contents) -> Network:
    reader = _Reader()
    return Network(contents.name, reader.nodes, reader.edges(contents))


class _Reader:
    def __init__(self) -> None:
        self.nodes: dict[str, Fields] = {}
        self._names: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self._defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self._is_lightrag = False

    def edges(self, contents: Contents) -> Iterator[Edge]:
        """The edges in the file's order, those of nested graphs too. `nodes` fills as they are read."""
        for tag, element, parent in _elements(contents):
            if tag == "edge":
                yield self._edge(element)
            elif tag == "node":
                if (key := self._plain(element.get("id"))) is None:
                    raise InputError(f"{contents.name}, node {len(self.nodes) + 1}: it has no id. Export it again.")
                self.nodes[key] = {**self.nodes.get(key, {}), **self._fields("node", element)}
            elif tag == "hyperedge":
                raise InputError(f"{contents.name} has a hyperedge, and a fact has two ends. Write it as edges.")
            else:
                self._declare(element, element.get("for") or parent.get("class") or "all")

    def _declare(self, element: Element, owner: str) -> None:
        key = element.get("id", "")
        name = element.get("attr.name") or element.get("title") or key
        for kind in self._names.keys() if owner == "all" else self._names.keys() & {owner}:
            self._names[kind][key] = "key" if name == "networkx_key" else name
            self._is_lightrag |= (kind, name) == ("node", "source_id")
            if default := element.findtext("{*}default", "").strip():
                self._defaults[kind][name] = default

    def _edge(self, element: Element) -> Edge:
        head, tail = self._plain(element.get("source")), self._plain(element.get("target"))
        fields = self._fields("edge", element)
        label = element.get("label")
        # Neo4j writes the relationship's type twice. Its properties, which may have any name, follow.
        if label and any(it.get("key") == "label" and it.text == label for it in element):
            fields[OWN_TYPE] = label
        elif fields.get(OWN_TYPE) == "edge":  # TinkerPop's word for an edge that was given no label.
            del fields[OWN_TYPE]
        if element.get("type", "directed") not in DIRECTIONS:  # networkx writes an attribute `type` in this place.
            fields["type"] = element.get("type")
        return Edge(tail, head, fields) if _points_at_source(element) else Edge(head, tail, fields)

    def _fields(self, kind: str, element: Element) -> dict[str, Any]:
        """An attribute that the file did not declare goes by its id."""
        names, fields = self._names[kind], dict[str, Any](self._defaults[kind])
        for name in ("label", "labels", "kind", "weight"):
            if name in element.attrib:
                fields[name] = element.get(name)
        for child in element:
            if (key := child.get("key")) and not len(child):
                fields[names.get(key, key)] = self._plain(child.text)
            elif key and (label := _drawn_label(child)):
                fields["label"] = label
            elif child.tag.endswith("attvalues"):
                values: dict[str, dict[str, None]] = {}
                for it in child:
                    key = it.get("for") or it.get("id", "")
                    values.setdefault(names.get(key, key), {})[self._plain(it.get("value", ""))] = None
                fields |= {name: OverTime(it) if len(it) > 1 else min(it) for name, it in values.items()}
        return fields

    def _plain(self, text: Any) -> Any:
        """LightRAG joins descriptions with <SEP>. Its early versions, and GraphRAG's, keep quotes around every text."""
        if not (text and self._is_lightrag):
            return text
        return " ".join(dict.fromkeys(re.sub(r'(?s)^"(.*)"$', r"\1", part.strip()) for part in text.split("<SEP>")))


def _elements(contents: Contents) -> Iterator[tuple[str, Element, Element]]:
    """Each finished node, edge and declaration, with its tag and its parent. It then leaves the tree."""
    path: list[Element] = []
    tags: dict[str, str] = {}
    pieces = xml_pieces(contents)
    file: Any = SimpleNamespace(read=lambda size: next(pieces, ""))
    for event, element in iterparse(file, ("start", "end")):
        if event == "start":
            if not path:
                namespace = element.tag[: element.tag.rfind("}") + 1]
                tags = {namespace + tag: tag for tag in ("node", "edge", "hyperedge", "key", "attribute")}
            path.append(element)
        elif path.pop().tag in tags:
            yield tags[element.tag], element, path[-1]
            path[-1].remove(element)


def _drawn_label(drawing: Element) -> str:
    """The text that yEd shows on a shape of any kind. A group has one shape for open and one for closed."""
    if (shapes := drawing.find(".//{*}Realizers")) is not None and shapes.get("active") == "1":
        shapes[:] = shapes[::-1]
    labels = [it for it in drawing.iter() if it.tag.endswith(("}NodeLabel", "}EdgeLabel"))]
    texts = [_label_text(label) for label in labels if not any(it.tag.endswith(_LANES) for it in label.iter())]
    return min(filter(None, texts), key=lambda text: bool(_NO_NAME.fullmatch(text)), default="")


def _label_text(label: Element) -> str:
    text = "".join(label.itertext()).strip()
    if text.lower().startswith("<html>"):
        text = html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"(?i)<(?=br|/?(p|div|li|t[dr])\b)", " <", text)))
    return " ".join(text.split())


def _points_at_source(edge: Element) -> bool:
    arrows = (it for data in edge if len(data) for it in data.iterfind(".//{*}Arrows"))
    return any(it.get("source") in _ARROWHEADS and it.get("target") not in _ARROWHEADS for it in arrows)
