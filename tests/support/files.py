"""Users' files, and graphs as they were read."""

import json
from pathlib import Path

from tellapart.graphs.editing.stored import stored_triples

FILES = Path(__file__).parents[1] / "files"


def save(folder, name, content):
    """Text as it is; anything else as JSON."""
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return folder / name


def edges_of(triples):
    columns = zip(triples.heads, triples.relations, triples.tails, strict=True)
    return sorted(
        {(triples.names[head], triples.relation_names[it], triples.names[tail]) for head, it, tail in columns}
    )


def aliases_of(triples):
    return sorted((triples.names[node], alias) for node, alias in triples.aliases)


def descriptions_of(triples):
    return {triples.names[node]: text for node, text in triples.descriptions.items()}


def facts_of(graph):
    """Every fact of a compiled graph, with its source."""
    return {fact: graph.source(*fact) for fact in edges_of(stored_triples(graph))}
