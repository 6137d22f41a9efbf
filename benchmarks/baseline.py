"""The retrieval baseline: QA-GNN's method (Yasunaga et al. 2021), written from its description."""

import gzip
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import networkx as nx

from tellapart.graphs.reading import conceptnet

# A relation's merged number, and whether its ends change places.
_MERGED = {
    name: (conceptnet.RELATIONS.index(merged), backwards)
    for name in conceptnet.ORIGINAL_RELATIONS
    for merged, backwards in [conceptnet.merged_into(name)]
    if name not in conceptnet._NOT_IN_SUBGRAPHS
}
_DROPPED = conceptnet._NODES_NOT_IN_SUBGRAPHS

Edge = tuple[int, int, int]


class NetworkxGraph:
    """A multigraph of integer ids and its undirected twin, from ConceptNet's dump or a TSV of it."""

    def __init__(self, path: Path) -> None:
        self.ids: dict[str, int] = {}
        self.directed, self.undirected = nx.MultiDiGraph(), nx.Graph()
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                relation, head, tail = _fields(line)
                if relation in _MERGED and head and tail and head != tail and _DROPPED.isdisjoint((head, tail)):
                    number, backwards = _MERGED[relation]
                    first, second = (self.ids.setdefault(name, len(self.ids)) for name in (head, tail))
                    self.directed.add_edge(*((second, first) if backwards else (first, second)), key=number)
                    self.undirected.add_edge(first, second)

    def subgraph(self, linked: Sequence[int], most_nodes: int | None = None) -> tuple[list[int], list[Edge]]:
        bridges: set[int] = set()
        for first, second in combinations(linked, 2):
            bridges |= set(self.undirected[first]) & set(self.undirected[second])
        nodes = [*linked, *bridges.difference(linked)][:most_nodes]
        edges = [
            (head, tail, relation)
            for head in nodes
            for tail in nodes
            if self.directed.has_edge(head, tail)
            for relation in self.directed[head][tail]
        ]
        return nodes, edges


def _fields(line: str) -> tuple[str, str, str]:
    cells = line.split("\t")
    if not line.startswith("/a/"):
        return cells[0], cells[1], cells[2]
    head, tail = (uri.split("/")[3] if uri.startswith("/c/en/") else "" for uri in cells[2:4])
    return cells[1].removeprefix("/r/"), head, tail
