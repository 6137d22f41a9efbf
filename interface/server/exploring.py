"""The Explore tab's view of a node."""

from collections import defaultdict
from typing import NamedTuple

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.viewing.lookup import NodeEntry, UnknownName, look_up
from tellapart.server import limits
from tellapart.server.rendering import fragment

_STARTING_POINTS = 12


class _Neighbour(NamedTuple):
    name: str
    source: str
    sentence: str


def show_node(graph: KnowledgeGraph, name: str) -> str:
    """Without a name, the best connected nodes, which have the highest numbers."""
    if not name.strip():
        numbers = range(len(graph.names))[::-1][:_STARTING_POINTS]
        names = list(dict.fromkeys(graph.names[it] for it in numbers))
        return fragment("names.html", missing="", lead="Or start at one of the best connected nodes:", names=names)
    try:
        entries = look_up(graph, name[: limits.TEXT_CHARACTERS])
    except UnknownName as error:
        lead = "The nearest names are:" if error.suggestions else "No name is close to it."
        return fragment("names.html", missing=name, lead=lead, names=error.suggestions)
    return fragment("node.html", nodes=[(entry, _by_relation(entry)) for entry in entries])


def _by_relation(entry: NodeEntry) -> dict[tuple[str, bool], list[_Neighbour]]:
    """The keys are a relation, and whether the node is its head."""
    groups = defaultdict(list)
    for fact, sentence in zip(entry.facts, entry.sentences, strict=True):
        is_head = fact["head"] == entry.name
        groups[fact["relation"], is_head].append(
            _Neighbour(fact["tail"] if is_head else fact["head"], fact["source"], sentence)
        )
    return groups
