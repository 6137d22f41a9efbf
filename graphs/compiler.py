"""`tellapart graph`: facts in, graph folder out. `stored` are the graph folders that a new one is made of."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tellapart.graphs.adjacency import Adjacency, NumberedGraph, number_graph
from tellapart.graphs.annotations import write_citations, write_sentences
from tellapart.graphs.definitions import Entry, write_definitions
from tellapart.graphs.editing.corrections import Edit, corrected, read_pairs, remembered
from tellapart.graphs.editing.gathering import (
    gather,
    is_path,
    is_several,
    joined_credit,
    open_sources,
    origin_fields,
    read_unwanted,
)
from tellapart.graphs.editing.stored import (
    RECORD,
    SCHEMA_FILE,
    check_model_can_read,
    read_corrections,
    replacing_graph_of,
    uncorrected,
)
from tellapart.graphs.kinds import write_labels
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.form_index import write_aliases, write_form_index, write_name_index
from tellapart.graphs.linking_files import LinkEncoderLike, NeverLinkLike, plan_linking, work_folder
from tellapart.graphs.literals import ValueType
from tellapart.graphs.reading.conceptnet import for_subgraphs
from tellapart.graphs.reading.dictionaries import Dictionary, read_dictionary
from tellapart.graphs.searching.passages import read_corpus, write_corpus
from tellapart.graphs.tables.schema import corrected_schema
from tellapart.graphs.triples import Triples
from tellapart.graphs.values import write_values
from tellapart.storage.arrays import save_array, save_strings
from tellapart.storage.digests import digest_files, digest_value
from tellapart.storage.errors import DamagedError, InputError
from tellapart.storage.folders import CORRECTIONS, folder_kind, write_json, write_manifest
from tellapart.storage.manifests import FactEdges, GraphManifest
from tellapart.storage.outputs import only_writer
from tellapart.storage.replacing import WORK_FOLDERS, check_replaceable, replacing_folder, restore_if_killed
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)


def compile_graph(
    source: Any,
    out: str | Path,
    *,
    remove: Any = None,
    same: Any = None,
    restore: Any = None,
    split: Any = None,
    preset: str | None = None,
    nodes: str | Path | None = None,
    dictionary: str | Path | None = None,
    corpus: str | Path | None = None,
    node_vectors: str | None = None,
    encoder: str | Path | None = None,
    link_encoder: LinkEncoderLike = None,
    never_link: NeverLinkLike = None,
    license: str | None = None,
    options: TableOptions | None = None,
) -> KnowledgeGraph:
    """Compile a graph's file, tables, a list of triples, a networkx graph or "conceptnet" into the folder `out`.

    Tables of records are an SQLite file, a folder, a workbook or a dict of DataFrames. A single table, DataFrame or
    `Dataset` of them needs `options=TableOptions(records=True)`.
    `source` may also be a graph or model folder, or a list of several sources. `out` may be one of them,
    and if it is a model, the graph that it holds is changed.
    `remove` is a file or list of triples to leave out, and `same` a file or list of (name, other name) to merge.
    The folder remembers them, until the same rows are given as `restore` or `split`. Each may be a list of files.
    `link_encoder` also links by meaning: True for all-MiniLM-L6-v2, or another encoder's Hub id or folder.
    `never_link` blocks words and phrases: a list, or a file with one a line.

    >>> graph = compile_graph([("fish", "lives in", "river")], "runs/graph")
    >>> graph.subgraphs("Where do fish live?", ["river"])[0].triples
    [('fish', 'lives in', 'river')]
    >>> compile_graph([graph, [("fish", "lives in", "sea")]], "runs/graph", remove=[("fish", "lives in", "river")])
    KnowledgeGraph(2 nodes, 1 triples)
    """
    out, options = Path(out), options or TableOptions()
    given = [it.folder if isinstance(it, KnowledgeGraph) else it for it in _each(source)]
    fixes = [it for files in (remove, same, restore, split) for it in _each(files)]
    is_model = _is_model_to_edit(out, given)
    inputs = [*given, *fixes, nodes, dictionary, corpus, encoder, link_encoder, never_link]
    check_replaceable(out, "model" if is_model else "graph", WORK_FOLDERS * is_model, inputs)
    with only_writer(out):  # From before `out` is read as a source, so that no other run's edit is lost.
        sources, target = open_sources(source, preset, is_corrected=bool(fixes)), out / "graph" if is_model else out
        stored, given_schema = [it.stored for it in sources if it.stored], options.schema
        options = replace(options, schema=given_schema or corrected_schema(target))
        origin = origin_fields(sources, license)
        node_encoder = _node_encoder(node_vectors, encoder, stored)
        plan = plan_linking(link_encoder, never_link, options.encoding, stored)
        if is_model:
            check_model_can_read(out, plan.linking, _has_new_vectors(node_vectors, target, stored))
        passages = read_corpus(Path(corpus), options) if corpus else []
        glossary = read_dictionary(dictionary, options) if dictionary else Dictionary()
        merged, parted = ([pair for it in _each(files) for pair in read_pairs(it, options)] for files in (same, split))
        removed, restored = (
            [read_unwanted(it, sources, options) for it in _each(files)] for files in (remove, restore)
        )
        earlier = remembered([*map(read_corrections, [target, *(it.folder for it in stored)])], parted)
        is_own = bool(stored) and {*read_corrections(stored[0].folder).removed} >= {*earlier.removed}
        whole, earlier = gather(sources, Path(nodes) if nodes else None, options, earlier)
        if given_schema and (not whole.schema or len(stored) == len(sources)):
            raise InputError("--schema is for tables of records. Give those tables, with --records for a single one.")
        bases, entries = list(map(uncorrected, stored)), glossary.entries
        edit = Edit(merged, removed, restored, merges=origin["preset"] == "conceptnet")
        known = sum(bases[0].walker.relation_counts) if is_own else 0
        triples, corrections = corrected(whole, earlier, edit, known)
        if not len(triples.heads):
            raise InputError("The graph would have no triples. Give or keep at least one head, relation and tail.")
        with replacing_graph_of(out) if is_model else replacing_folder(out, "graph") as staging:
            if corrections:
                (kept := staging / CORRECTIONS).mkdir()
                write_json(staging / RECORD, corrections.as_json())
                fields = write_arrays(kept, whole, entries, bases, None, for_linking=False)
                write_manifest(kept, GraphManifest(**fields, **origin, dictionary_credit=""))
                bases, entries = [KnowledgeGraph(kept)], []
            manifest = GraphManifest(
                corpus=write_corpus(staging, corpus, passages, {it.folder: it.manifest.corpus for it in stored}),
                **write_arrays(staging, triples, entries, bases, origin["preset"]),
                **origin,
                dictionary_credit=joined_credit([glossary.credit, *(it.manifest.dictionary_credit for it in stored)]),
                retrieval_version=max((it.manifest.retrieval_version for it in stored), default=4),
                linker=plan.linking,
            )
            plan.write_vectors(staging, out, [it.folder for it in stored])
            manifest = manifest.changed(digest=digest_value([manifest.digest, plan.linking.as_json()]))
            write_manifest(staging, manifest)
            if node_encoder:
                vectors = node_encoder.write(KnowledgeGraph(staging), out)
                digest = digest_value([manifest.digest, vectors.digest])
                write_manifest(staging, manifest.changed(node_vectors=vectors, digest=digest))
        if plan.encoder or node_encoder:
            shutil.rmtree(work_folder(out), ignore_errors=True)
        logger.info(f"Wrote {target}: {_summary(manifest)}")
        if whole.schema and not stored:
            logger.info(f"To correct this, give an edited copy of {target / SCHEMA_FILE} as --schema.")
        return KnowledgeGraph(target)


def _is_model_to_edit(out: Path, given: list[Any]) -> bool:
    restore_if_killed(out)
    with suppress(DamagedError):
        if folder_kind(out) == "model":
            if not any(is_path(it) and Path(it).resolve() in (out.resolve(), out.resolve() / "graph") for it in given):
                raise InputError(
                    f"{out} holds a model, which a graph would replace. To change that model's graph, give {out} as a "
                    "source too. Otherwise give --out a new folder."
                )
            return True
    return False


def _has_new_vectors(method: str | None, own: Path, stored: Sequence[KnowledgeGraph]) -> bool:
    """Whether any node vectors would come from elsewhere than the graph in `own`."""
    return bool(method) or any(it.manifest.node_vectors for it in stored if it.folder.resolve() != own.resolve())


def _each(given: Any) -> list[Any]:
    """The files or lists of rows in an argument that takes one or several."""
    if given is None or (isinstance(given, list | tuple) and not given):
        return []
    return list(given) if is_several(given) else [given]


def _summary(manifest: GraphManifest) -> str:
    corpus, edges = manifest.corpus, manifest.fact_edges
    return (
        f"{manifest.nodes:,} nodes, {manifest.triples:,} triples, "
        f"{len(manifest.relations):,} relations, {manifest.definitions:,} definitions"
        + (f", {corpus.passages:,} passages." if corpus else ".")
        + (f" Facts in text come from all its {sum(edges.relation_counts):,} triples." if edges else "")
    )


def _node_encoder(method: str | None, encoder: str | Path | None, stored: Sequence[KnowledgeGraph]) -> Any:
    is_kept = method is None and any(graph.manifest.node_vectors for graph in stored)
    if method is None and encoder is None and not is_kept:
        return None
    if not is_kept and (method not in ("mentions", "names") or not encoder):
        raise InputError("Node vectors need both --node-vectors (mentions or names) and --encoder MODEL.")
    # These need torch, which nothing else here does.
    from tellapart.graphs.node_vectors import KeptVectors, NodeEncoder

    return NodeEncoder(method, encoder) if method and encoder else KeptVectors(stored, encoder)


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
    write_labels(folder, triples, graph)
    write_values(folder, triples, graph)
    if triples.schema:
        (folder / SCHEMA_FILE).write_text(triples.schema, "utf-8")
    if preset == "conceptnet":
        _write_edges(folder, graph, "facts.")
        fact_edges = FactEdges(relations=graph.relation_names, relation_counts=graph.relation_counts)
        graph = number_graph(for_subgraphs(triples), like=graph)
    _write_edges(folder, graph)
    graph = replace(graph, adjacency=Adjacency._make(it[:0].copy() for it in graph.adjacency))  # Frees memory.
    save_strings(folder, "names", graph.names)
    aliases = sorted({(int(graph.number_of[node]), alias) for node, alias in triples.aliases})
    if for_linking:
        types = np.zeros(0) if triples.value_types is None else triples.value_types
        write_form_index(folder, graph.names, aliases, graph.number_of[np.flatnonzero(types > ValueType.TEXT)])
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
