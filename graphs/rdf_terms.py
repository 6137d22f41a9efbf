"""What a graph's nodes, relations, kinds and values are called in its Turtle, and so in SPARQL."""

import re
from urllib.parse import quote

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import ValueType, plain_text
from tellapart.graphs.reading.published import INFERRED_KIND, OWN_IRI

PREFIXES = {
    **{name: f"{OWN_IRI}{name}:" for name in ("node", "relation", "kind")},
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
IS_OF_KIND = f"(a|<{INFERRED_KIND}>)/rdfs:subClassOf*"  # The path from each of a kind's `members` to the kind.


def node_term(graph: KnowledgeGraph, node: int) -> str:
    name = graph.names[node]
    return named_node_term(name, sum(other < node and graph.names[other] == name for other in graph.nodes(name)))


def named_node_term(name: str, earlier_namesakes: int) -> str:
    return f"node:{_local_name(name)}" + f"-{earlier_namesakes + 1}" * bool(earlier_namesakes)


def relation_term(name: str) -> str:
    return f"relation:{_local_name(name)}"


def kind_term(name: str) -> str:
    return f"kind:{_local_name(name)}"


def value_literal(number: float, type_: ValueType) -> str:
    """What `rdf:value` gives for a node with this number."""
    text = plain_text(number, type_)
    if type_ == ValueType.NUMBER:
        return text  # Turtle and SPARQL take it as an integer, a decimal or a double, as it is spelt.
    return f'"{text}"^^xsd:{"dateTime" if type_ == ValueType.DATE else "time"}'


def _local_name(key: str) -> str:
    escaped = re.sub(r"[_.~-]", lambda match: f"%{ord(match[0]):02X}", quote(key, safe=" "))
    return escaped.replace(" ", "_")
