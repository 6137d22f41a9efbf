"""A graph folder, taken apart again."""

from pathlib import Path

import numpy as np

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind
from tellapart.storage.replacing import restore_if_killed


def open_stored(path: Path) -> KnowledgeGraph | None:
    """The graph in a graph, dataset or model folder. None for any other path."""
    restore_if_killed(path)
    if (kind := folder_kind(path)) not in ("dataset", "model"):
        return KnowledgeGraph(path) if kind else None
    if not (path / "graph").exists():
        raise InputError(f"The {kind} {path} holds no graph. Give a graph folder or a file of triples.")
    return KnowledgeGraph(path / "graph")


def stored_triples(graph: KnowledgeGraph) -> Triples:
    """Each fact once. A node's position is its number."""
    edges, names, relation_names = graph.walker._for_kernels, list(graph.names), list(graph.walker.relations)
    own = edges.codes % 2 == 0
    heads = np.repeat(np.arange(len(names), dtype=np.int32), np.diff(edges.offsets))[own]
    triples = Triples(
        names,
        relation_names,
        heads,
        (edges.codes[own] // 2).astype(np.int32),
        edges.neighbours[own],
        edges.weights[own],
        aliases=list(graph._aliases()),
        descriptions=dict(graph._descriptions),
        citations=list(graph._citations.texts),
        cited=None if (entries := graph._citations.entries) is None else entries[own].astype(np.int32),
    )
    if graph._sentences.exist:
        sentences = (graph._sentences.of(*fact) for fact in triples.named())
        triples.sentences = {edge: sentence for edge, sentence in enumerate(sentences) if sentence}
    return triples
