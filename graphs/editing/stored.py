"""A stored graph under an edit: taken apart again, the corrections that it remembers, and its place in a model."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.triples import Triples
from tellapart.hub_cards.cards import write_card
from tellapart.storage.errors import InputError
from tellapart.storage.folders import (
    CARD,
    CORRECTIONS,
    CORRECTIONS_RECORD,
    folder_kind,
    link_file,
    link_stored,
    read_manifest,
    write_manifest,
)
from tellapart.storage.manifests import GraphManifest, Linking, ModelManifest, Record
from tellapart.storage.outputs import MANIFEST
from tellapart.storage.replacing import WORK_FOLDERS, replacing_folder, restore_if_killed
from tellapart.storage.tables.cells import excerpt

Fact = tuple[str, str, str]
SCHEMA_FILE = "schema.json"
RECORD = f"{CORRECTIONS}/{CORRECTIONS_RECORD}"


def open_stored(path: Path) -> KnowledgeGraph | None:
    """The graph in a graph, dataset or model folder. None for any other path."""
    restore_if_killed(path)
    if (kind := folder_kind(path)) not in ("dataset", "model"):
        return KnowledgeGraph(path) if kind else None
    if not (path / "graph").exists():
        raise InputError(f"The {kind} {path} holds no graph. Give a graph folder, a file of triples, or tables.")
    return KnowledgeGraph(path / "graph")


def stored_triples(graph: KnowledgeGraph) -> Triples:
    """Each fact once. A node's position is its number."""
    graph.require_stored()  # Its citations are in the order of the stored edges.
    edges, names, relation_names = graph.walker._arrays, list(graph.names), list(graph.walker.relations)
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
        cited_rows=None if (rows := graph._citations.rows) is None else rows[own].astype(np.int32),
        kinds=dict(graph.kinds.labels),
        value_types=graph.values.stated_types,
        values=graph.values.stated_numbers,
        schema=path.read_text("utf-8") if (path := graph.folder / SCHEMA_FILE).is_file() else "",
    )
    if graph._sentences.exist:
        sentences = (graph._sentences.of(*fact) for fact in triples.named())
        triples.sentences = {edge: sentence for edge, sentence in enumerate(sentences) if sentence}
    return triples


class Corrections(Record):
    """What a folder keeps beside the graph as it would be without them, by exact names.

    `merged` gives the name that each merged one has now, and `aliases` are (name, alias).
    All the nodes that have a name in `united` are one.
    """

    removed: list[Fact] = []
    merged: dict[str, str] = {}
    aliases: list[tuple[str, str]] = []
    united: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.removed or self.merged or self.aliases or self.united)

    def now(self, name: str) -> str:
        return self.merged.get(name, name)

    def fact_now(self, fact: Fact) -> Fact:
        return self.now(fact[0]), fact[1], self.now(fact[2])

    def then(self, later: "Corrections") -> Self:
        """These, and then those that were made to their result."""
        merged = {other: later.now(name) for other, name in self.merged.items()} | later.merged
        return self.changed(
            removed=sorted({*self.removed, *later.removed}),
            merged={other: name for other, name in sorted(merged.items()) if other != name},
            aliases=sorted({*self.aliases, *later.aliases}),
            united=sorted({*self.united, *later.united}),
        )

    def joined(self, others: "Corrections") -> Self:
        """With those of another graph."""
        later = {other: self.now(name) for other, name in others.merged.items()}
        later = {other: name for other, name in later.items() if name != self.now(other)}
        if clash := sorted(later.keys() & self.merged.keys()):
            raise InputError(
                f"One graph merged {excerpt(clash[0])} into {excerpt(self.now(clash[0]))}, and another into "
                f"{excerpt(later[clash[0]])}. Undo one of these with --split."
            )
        return self.then(others.changed(merged=later))

    def renamed(self, names: Mapping[str, str]) -> Self:
        """For a graph whose nodes have been given other `names`."""

        def new(name: str) -> str:
            return names.get(name, name)

        return self.changed(
            removed=[(new(head), relation, new(tail)) for head, relation, tail in self.removed],
            merged={new(other): new(name) for other, name in self.merged.items() if new(other) != new(name)},
            aliases=[(new(name), alias) for name, alias in self.aliases],
            united=list(map(new, self.united)),
        )


def read_corrections(folder: Path) -> Corrections:
    try:
        return Corrections.model_validate_json((folder / RECORD).read_bytes())
    except FileNotFoundError:
        return Corrections()
    except ValidationError as error:
        raise InputError(
            f"{folder / RECORD} is damaged. Copy it again, or delete {folder / CORRECTIONS} to forget the corrections."
        ) from error


def uncorrected(graph: KnowledgeGraph) -> KnowledgeGraph:
    return KnowledgeGraph(graph.folder / CORRECTIONS) if (graph.folder / CORRECTIONS).is_dir() else graph


def check_model_can_read(model: Path, linking: Linking, has_new_vectors: bool) -> None:
    own = read_manifest(model / "graph", GraphManifest)
    if has_new_vectors or not linking.means_as(own.linker):
        raise InputError(
            f"This edit changes the graph's {'node vectors' if has_new_vectors else 'linker'}, and {model} was trained "
            "with what it has. Give --out a new folder, and train on that."
        )


@contextmanager
def replacing_graph_of(model: Path) -> Iterator[Path]:
    """Yield an empty folder for the new graph. The whole model is replaced in one step, with the same weights."""
    from tellapart.modeling.node_table import NODE_TABLE  # It needs torch, as a model's card does.

    with replacing_folder(model, "model", keep=WORK_FOLDERS) as staging:
        link_stored(model, staging)
        shutil.rmtree(graph := staging / "graph")
        graph.mkdir()
        for name in (CARD, MANIFEST):
            (staging / name).unlink(missing_ok=True)
        yield graph
        if (staging / NODE_TABLE).exists():
            (staging / NODE_TABLE).unlink()
            link_file(graph / NODE_TABLE, staging / NODE_TABLE)
        manifest = read_manifest(model, ModelManifest)
        manifest = manifest.changed(edited_graph=read_manifest(graph, GraphManifest).as_json())
        removed = {name.lower() for fact in read_corrections(graph).removed for name in fact[::2]}
        if any(name in (manifest.example or "").lower() for name in removed):  # The card must not ask for it.
            manifest = manifest.changed(example=None)
        write_card(staging, manifest)
        write_manifest(staging, manifest)
