"""Replacing the graph that a model holds. Its weights stay as they are."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tellapart.graphs.editing.record import read_corrections
from tellapart.hub_cards.cards import write_card
from tellapart.storage.errors import InputError
from tellapart.storage.folders import CARD, link_file, link_stored, read_manifest, write_manifest
from tellapart.storage.manifests import GraphManifest, Linking, ModelManifest
from tellapart.storage.outputs import MANIFEST
from tellapart.storage.replacing import WORK_FOLDERS, replacing_folder


def check_model_can_read(model: Path, linking: Linking, has_new_vectors: bool) -> None:
    own = read_manifest(model / "graph", GraphManifest)
    if has_new_vectors or not linking.means_as(own.linker):
        raise InputError(
            f"This edit changes the graph's {'node vectors' if has_new_vectors else 'linker'}, and {model} was trained "
            "with what it has. Give --out a new folder, and train on that."
        )


@contextmanager
def replacing_graph_of(model: Path) -> Iterator[Path]:
    """Yield an empty folder for the new graph. The whole model is replaced in one step."""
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
