"""The sources of `tellapart graph`: read, joined, and named with their licences in the manifest."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tellapart.graphs.editing.corrections import describe_nodes
from tellapart.graphs.editing.joining import join, join_by_id
from tellapart.graphs.editing.stored import Corrections, open_stored, stored_triples, uncorrected
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.reading.collector import spaced
from tellapart.graphs.reading.edge_tables import UnclearOrder
from tellapart.graphs.reading.node_tables import read_nodes
from tellapart.graphs.reading.sources import PRESETS, UnrelatedNodes, find_preset, read_triples
from tellapart.graphs.spellings import settle_tails
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind
from tellapart.storage.manifests import GraphOrigin
from tellapart.storage.tables.cells import listed
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)


_TITLES_SHOWN = 4


@dataclass(frozen=True)
class Source:
    """`name` is for messages. A graph folder is `stored`, and anything else is still to be read."""

    name: str
    given: Any
    preset: str | None = None
    stored: KnowledgeGraph | None = None

    @property
    def file(self) -> str | None:
        """Without the folders above it, which would mean nothing to others."""
        return Path(self.given).absolute().name if is_path(self.given) else None


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_several(value: Any) -> bool:
    """Whether this is a list of sources, and not of triples."""
    first = value[0] if isinstance(value, list | tuple) and value else None
    if isinstance(first, list | tuple):
        return bool(first) and isinstance(first[0], list | tuple | Mapping)
    is_whole = any(hasattr(first, mark) for mark in ("is_multigraph", "itertuples", "features"))
    return is_whole or is_path(first) or isinstance(first, KnowledgeGraph)


def open_sources(given: Any, preset: str | None, is_corrected: bool) -> list[Source]:
    """Graph folders come first, the largest of them at the front. The order in which they were given is not kept."""
    items = list(given) if is_several(given) else [given]
    is_edit = is_corrected or len(items) > 1
    sources = [_opened(item, number, is_edit) for number, item in enumerate(items, 1)]
    sources = sorted({source.name: source for source in sources}.values(), key=_rank)
    if preset is None:
        return sources
    fits = find_preset(preset).fits
    if len(sources) == 1 and not sources[0].stored:
        return [replace(sources[0], preset=preset)]
    sources = [replace(it, preset=preset) if is_path(it.given) and fits(Path(it.given)) else it for it in sources]
    if not any(preset == (it.stored.manifest.preset if it.stored else it.preset) for it in sources):
        raise InputError(
            f"--preset {preset} reads that graph's own files, and no source is one of them. Add them, or leave it out."
        )
    return sources


def _opened(item: Any, number: int, is_edit: bool) -> Source:
    if isinstance(item, KnowledgeGraph):
        item.require_stored()
        item = item.folder  # It may have been replaced since.
    if not is_path(item):
        return Source(f"source {number}", item)
    # An edit of a folder of this name must not start again from the download.
    if item == "conceptnet" and not (is_edit and folder_kind(Path(item))):
        return Source(item, item, preset="conceptnet")
    return Source(str(Path(item)), item, stored=open_stored(Path(item)))


def _rank(source: Source) -> tuple[int, str]:
    return (-sum(it.walker.relation_counts), it.digest) if (it := source.stored) else (0, source.name)


def gather(
    sources: list[Source], nodes: Path | None, options: TableOptions, corrections: Corrections
) -> tuple[Triples, Corrections]:
    """The uncorrected graph, and the corrections under any new names that its nodes get.

    `nodes` names the ids of the tables of edges that use them, and describes the nodes of the other sources.
    """
    parts, by_id = {}, {}
    files = [it for it in sources if is_path(it.given) and not (it.stored or it.preset)]
    if options.records and len(files) > 1:  # Their keys may point to each other.
        sources = [*(it for it in sources if it not in files), Source(files[0].name, [Path(it.given) for it in files])]
    for source in sources:
        if nodes and not (source.stored or source.preset):
            try:
                by_id[source.name] = _read(source, nodes, options)
                continue
            except UnrelatedNodes:
                if len(sources) == 1:
                    raise
                logger.info(f"{source.name} uses no id of {nodes}, so it is read by its own names.")
        parts[source.name] = stored_triples(uncorrected(it)) if (it := source.stored) else _read(source, None, options)
    for source in (it for it in sources if not (it.stored or it.preset)):
        if not (triples := (parts | by_id)[source.name]).schema:
            settle_tails(triples)
    if nodes and parts:
        parts, renamed = _described(parts, nodes, options, bool(by_id), corrections)
        corrections = corrections.renamed(renamed)
    if by_id:
        parts[min(by_id)] = join_by_id([*by_id.values()]) if len(by_id) > 1 else by_id[min(by_id)]
    if len(parts) == 1:
        return parts.popitem()[1], corrections
    return join(parts, base=sources[0].name if sources[0].stored else None), corrections


def read_unwanted(given: Any, sources: list[Source], options: TableOptions) -> Triples:
    """The facts of a correction. The flags for tables are meant for it only if no source needs them, or it does."""
    source, plain = _opened(given, 1, True), TableOptions(encoding=options.encoding)
    if options == plain or all(it.stored for it in sources):
        return _read_in_order(source, options)
    try:
        return _read(source, None, plain)
    except InputError:
        return _read_in_order(source, options)


def _read_in_order(source: Source, options: TableOptions) -> Triples:
    """A few lines cannot show their order. A wrong one does not go unseen: lines that match nothing are named."""
    try:
        return _read(source, None, options)
    except UnclearOrder:
        return _read(source, None, replace(options, header_row=0, columns={"head": "1", "relation": "2", "tail": "3"}))


def _read(source: Source, nodes: Path | None, options: TableOptions) -> Triples:
    if source.stored:
        return stored_triples(source.stored)
    triples = read_triples(source.given, preset=source.preset, nodes=nodes, options=options)
    file = " ".join((source.file or "").split()).encode(errors="replace").decode()
    triples.citations = [text or file for text in triples.citations]
    return triples


def _described(
    parts: dict[str, Triples], path: Path, options: TableOptions, has_own_edges: bool, corrections: Corrections
) -> tuple[dict[str, Triples], dict[str, str]]:
    """With the nodes' new names. Ids of the table's own edges may equal those of other sources by chance."""
    table, (first, base) = read_nodes(path, options), next(iter(parts.items()))
    # A name that only --same gave gets a node to describe, which the merge then joins to the others.
    given = {spaced(name) for key, row in table.items() for name in (key, row.name)} & {*corrections.merged.values()}
    parts = parts | {first: replace(base, names=[*base.names, *sorted(given.difference(base.names))])}
    described = {name: describe_nodes(part, table, by_id=not has_own_edges) for name, part in parts.items()}
    used = set().union(*(keys for _, keys in described.values()))
    if not has_own_edges:
        unused = [table[key].name for key in table if key not in used]
        if not used:
            raise InputError(
                f"{path} names no node of {', '.join(parts)}: it has {listed(unused)}. Use the graph's own names, or "
                "say which column holds them with --columns name=NAME."
            )
        logger.info(f"{path} describes {len(used):,} of the graph's nodes.")
        if unused:
            logger.warning(f"{path}: no node is called {listed(unused)}, so those rows are left out.")
    names = (pair for name, (it, _) in described.items() for pair in zip(parts[name].names, it.names, strict=True))
    return {name: triples for name, (triples, _) in described.items()}, {old: new for old, new in names if old != new}


def origin_fields(sources: list[Source], license: str | None) -> dict[str, Any]:
    """`license` is that of the user's own files. Where there are none, it is that of the whole graph."""
    own = [it for it in sources if not (it.stored or it.preset)] or sources
    found = [
        origin.changed(license=license) if license and any(source is it for it in own) else origin
        for source in sources
        for origin in _origins(source)
    ]
    # A file that is added again, with no licence given, keeps the one that it had.
    known = {it.source for it in found if it.license != "other"}
    distinct = {repr(it): it for it in found if it.license != "other" or it.source not in known}
    origins = sorted(distinct.values(), key=lambda it: (it.preset is None, it.source, repr(it)))
    if len(origins) == 1:
        return origins[0].as_json()
    titles, licenses = list(dict.fromkeys(it.source for it in origins)), {it.license for it in origins} - {"other"}
    more = f" and {len(titles) - _TITLES_SHOWN:,} more" if len(titles) > _TITLES_SHOWN else ""
    return {
        "source": ", ".join(titles[:_TITLES_SHOWN]) + more,
        "file": None,
        "preset": min((it.preset for it in origins if it.preset), key=list(PRESETS).index, default=None),
        "license": licenses.pop() if len(licenses) == 1 else "other",
        "credit": joined_credit(it.credit for it in origins),
        "redistributable": all(it.redistributable for it in origins),
        "origins": origins,
    }


def joined_credit(credits: Iterable[str]) -> str:
    distinct = set(filter(None, credits))
    return " ".join(sorted(it for it in distinct if not any(it in other for other in distinct - {it})))


def _origins(source: Source) -> list[GraphOrigin]:
    if source.stored:
        return source.stored.manifest.parts
    preset = PRESETS.get(source.preset or "")
    origin = GraphOrigin(
        source=preset.title if preset else source.file or "triples given in Python",
        file=source.file,
        preset=source.preset,
        license=preset.license if preset else "other",
        credit=preset.credit if preset else "",
        redistributable=preset.redistributable if preset else True,
    )
    return [origin]
