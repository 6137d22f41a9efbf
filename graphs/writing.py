"""The arrays of a graph folder. `stored` are the graph folders that it is made of."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tellapart.graphs.adjacency import NumberedGraph, number_graph
from tellapart.graphs.citations import write_citations
from tellapart.graphs.definitions import Entry, write_definitions
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.form_index import write_aliases, write_form_index
from tellapart.graphs.linking.name_index import write_name_index
from tellapart.graphs.reading.conceptnet import for_subgraphs
from tellapart.graphs.searching.passages import copy_passages, write_passages
from tellapart.graphs.sentences import write_sentences
from tellapart.graphs.triples import Triples
from tellapart.storage.arrays import Strings, save_array, save_strings
from tellapart.storage.digests import digest_files, digest_value
from tellapart.storage.manifests import Corpus, FactEdges


def write_corpus(folder: Path, file: Any, passages: Sequence[str], stored: Sequence[KnowledgeGraph]) -> Corpus | None:
    """The passages of the stored graphs, and then those of `file`."""
    kept = {graph.folder: corpus for graph in stored if (corpus := graph.manifest.corpus)}
    if len(kept) == 1 and not passages:
        source, corpus = kept.popitem()
        copy_passages(source, folder)
        return corpus
    if not (whole := list(dict.fromkeys([*(text for it in kept for text in Strings(it, "passages")), *passages]))):
        return None
    write_passages(folder, whole)
    files = [*(name for corpus in kept.values() for name in corpus.file.split(", ")), *[file] * bool(passages)]
    return Corpus(file=", ".join(dict.fromkeys(files)), passages=len(whole))


def write_arrays(
    folder: Path,
    triples: Triples,
    glossary: Iterable[Entry],
    stored: Sequence[KnowledgeGraph],
    preset: str | None,
    for_linking: bool = True,
) -> dict[str, Any]:
    """Returns the manifest's fields that describe them. Its digest covers all the arrays in `folder`."""
    write_sentences(folder, triples)
    graph, fact_edges = number_graph(triples), None
    citation = write_citations(folder, triples, graph)
    if preset == "conceptnet":
        _write_edges(folder, graph, "facts.")
        fact_edges = FactEdges(relations=graph.relation_names, relation_counts=graph.relation_counts)
        graph = number_graph(for_subgraphs(triples), like=graph)
    _write_edges(folder, graph)
    save_strings(folder, "names", graph.names)
    aliases = sorted({(int(graph.number_of[node]), alias) for node, alias in triples.aliases})
    if for_linking:
        write_form_index(folder, graph.names, aliases)
    else:
        write_aliases(folder, aliases)
    write_name_index(folder, graph.names, aliases)
    described = {int(graph.number_of[node]): " ".join(text.split()) for node, text in triples.descriptions.items()}
    if described:
        save_array(folder, "descriptions.nodes", np.array(sorted(described), np.int32))
        save_strings(folder, "descriptions", [described[node] for node in sorted(described)])
    own = [(graph.names[node], described[node]) for node in sorted(described, reverse=True)]
    own += [(alias, described[node]) for node, alias in aliases if node in described]
    definitions = write_definitions(folder, own, glossary, graph.names, [it._definitions for it in stored])
    return {
        "digest": digest_value(
            [digest_files(folder.glob("*.npy")), graph.relation_names, fact_edges and fact_edges.relations]
        ),
        "nodes": len(graph.names),
        "triples": sum(graph.relation_counts),
        "relations": graph.relation_names,
        "relation_counts": graph.relation_counts,
        "definitions": definitions,
        "described": len(described),
        "citation": citation,
        "fact_edges": fact_edges,
    }


def _write_edges(folder: Path, graph: NumberedGraph, prefix: str = "") -> None:
    for name, array in graph.adjacency._asdict().items():
        save_array(folder, prefix + name, array)
