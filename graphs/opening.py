"""A graph from whatever `--graph` was given."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from tellapart.graphs.compiler import compile_graph
from tellapart.graphs.editing.gathering import is_several
from tellapart.graphs.editing.stored import open_stored
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.reading.sources import read_triples
from tellapart.graphs.tables.databases import log_of
from tellapart.graphs.tables.files import table_files
from tellapart.graphs.triples import Triples
from tellapart.storage.digests import digest_file
from tellapart.storage.errors import InputError
from tellapart.storage.folders import FORMAT_VERSION
from tellapart.storage.replacing import cached_graph
from tellapart.storage.tables.reader import TableOptions

GraphLike = KnowledgeGraph | str | Path | Iterable[Any]

_CACHE_VERSION = 8  # Raised whenever the same triples compile to another folder.


def open_graph(
    graph: GraphLike,
    options: TableOptions | None = None,
    link_encoder: str | None = None,
    *,
    for_questions: bool = True,
) -> KnowledgeGraph:
    """A graph folder, or a dataset or model folder that holds one. A file or list of triples is compiled into a cache.

    Those are compiled with `link_encoder`. `for_questions` says that `options` describe the command's questions, so
    that only their columns count here.
    """
    if isinstance(graph, KnowledgeGraph):
        return graph
    if options and for_questions:
        options = TableOptions(columns=options.columns, records=options.records, schema=options.schema)
    if isinstance(graph, str | os.PathLike):
        path = Path(graph)
        if not path.is_file() and (stored := open_stored(path)):
            return stored
        if not (files := [path] if path.is_file() else table_files(path) if path.is_dir() else []):
            return KnowledgeGraph(path)  # It says what is wrong.
        others = [log_of(path), Path(options and options.schema or "")]
        digests = [(it.name, digest_file(it)) for it in (*files, *others) if it.is_file()]
        return _cached(path, [path.absolute().name, digests, repr(options)], options, link_encoder)
    if is_several(graph):
        raise InputError("`graph` takes one path or a list of triples. Join several sources with `compile_graph`.")
    triples = read_triples(graph, options=options)
    return _cached(triples, _content(triples), None, link_encoder)


def _cached(source: Any, content: list[Any], options: TableOptions | None, link_encoder: str | None) -> KnowledgeGraph:
    make = partial(compile_graph, source, link_encoder=link_encoder, options=options)
    return KnowledgeGraph(cached_graph([content, link_encoder, FORMAT_VERSION, _CACHE_VERSION], make))


def _content(triples: Triples) -> list[Any]:
    kinds = {kind: it.tolist() for kind, it in triples.kinds.items()}
    fields: dict[str, Any] = {**vars(triples), "rows": triples.rows and triples.rows.weights, "kinds": kinds}
    return [value.tolist() if hasattr(value, "tolist") else value for value in fields.values()]
