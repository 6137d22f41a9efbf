"""What a push uploads, worked out without the network."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from tqdm import tqdm

from tellapart.hub_cards.cards import card_text
from tellapart.storage.digests import DIGEST_LENGTH, digest_file, digest_value
from tellapart.storage.errors import InputError, printable
from tellapart.storage.folders import (
    CARD,
    card_is_edited,
    check_whole,
    folder_kind,
    is_correction,
    manifest_fields,
    read_inventory,
    read_manifest,
    size_of,
)
from tellapart.storage.manifests import DatasetManifest, Kind, ModelManifest, SharedManifest, dataset_of
from tellapart.storage.outputs import MANIFEST

logger = logging.getLogger(__name__)

Content = Path | bytes

_LARGEST_IN_GIT = 2**24  # The Hub takes no file over 10 MB into git itself.
_NODE_VECTORS = "node_vectors.safetensors"
_NO_GRAPH_NOTE = b"\n**This copy was shared without its graph.** Make your own with `tellapart graph`.\n"


@dataclass(frozen=True)
class Upload:
    """`stored` holds the files that go up as they are, by their names in the repository."""

    folder: Path
    manifest: SharedManifest
    stored: Mapping[str, Path]
    public: bool
    card_is_edited: bool

    @property
    def repo_type(self) -> str:
        return self.manifest.kind

    def files(self, repo_id: str, with_hub_ids: bool = False) -> dict[str, Content]:
        """Everything to upload, with a card and a manifest that are true of the repository."""
        files: dict[str, Content] = {**self._written(repo_id), **self.stored}
        fields = manifest_fields(self.manifest, files)
        if with_hub_ids:
            ids = {name: hub_ids(content) for name, content in files.items()}
            fields["hub_ids"] = ids | {MANIFEST: [manifest_digest(fields)]}
        return files | {MANIFEST: (json.dumps(fields, indent=2, ensure_ascii=False) + "\n").encode()}

    def listing(self, repo_id: str) -> str:
        sizes = {name: size_of(content) for name, content in sorted(self.files(repo_id).items())}
        graph = dataset_of(self.manifest).graph
        place = f"the Space {repo_id}" if self.repo_type == "space" else repo_id
        lines = [f"The {self.manifest.kind} {self.folder} goes to {place}, {'public' if self.public else 'private'}:"]
        lines += [f"  {_shown(size):>8}  {name}" for name, size in sizes.items()]
        lines.append(f"{len(sizes):,} files, {_shown(sum(sizes.values()))}.")
        if f"graph/{MANIFEST}" in sizes:
            lines.append(f"They hold the whole graph: {graph.triples:,} triples, licence {graph.license}.")
        elif isinstance(self.manifest, DatasetManifest):
            lines.append("They hold no graph folder, but the rows still quote its names, triples and definitions.")
        elif _NODE_VECTORS in sizes:
            lines.append("They hold no graph folder, but the node vectors name every node of it.")
        else:
            lines.append("They hold no graph.")
        if isinstance(self.manifest, DatasetManifest):
            questions = sum(split.rows for split in self.manifest.splits.values())
            lines.append(f"They hold {questions:,} questions, with any answers.")
        return printable("\n".join(lines))

    def _written(self, repo_id: str) -> dict[str, Content]:
        """The files that are made for the repository."""
        if self.card_is_edited:
            return {CARD: (self.folder / CARD).read_bytes() + _NO_GRAPH_NOTE * self.manifest.without_graph}
        return {CARD: card_text(self.manifest, repo_id).encode()}


def plan_upload(folder: str | Path, *, public: bool = False, without_graph: bool = False) -> Upload:
    """The files that a folder's manifest lists, which leaves out checkpoints and whatever a user put beside them."""
    folder = Path(folder)
    manifest = _manifest_of(folder)
    kind, dataset, inventory = manifest.kind, dataset_of(manifest), read_inventory(folder, manifest.kind)
    names = [name for name in inventory.files if name != CARD and not is_correction(name)]
    graph_files = {name for name in names if "graph" in PurePosixPath(name).parts[:-1]}
    if without_graph and graph_files:
        names, manifest = [name for name in names if name not in graph_files], manifest.changed(without_graph=True)
        if isinstance(manifest, ModelManifest) and manifest.example:  # It names a node.
            manifest = manifest.changed(example=None)
    if public:
        refuse_forbidden(dataset, kind, with_graph=not graph_files.isdisjoint(names))
        if _NODE_VECTORS in names and not dataset.graph.redistributable:
            raise InputError(
                "The model's node vectors name every node of a graph that may not be redistributed. Push it privately."
            )
    check_whole(folder, kind, with_parts=True)
    names = [name for name in names if (folder / name).is_file()]  # A part's card may have been deleted.
    upload = Upload(
        folder, manifest, {name: folder / name for name in names}, public, card_is_edited(folder, inventory)
    )
    _warn_of_surprises(upload)
    return upload


def hub_ids(content: Content) -> list[str]:
    """The Hub knows a large file by its SHA-256, and a small one by its git object's id. These are their starts."""
    if isinstance(content, Path) and size_of(content) > _LARGEST_IN_GIT:
        return [digest_file(content)]
    data = content if isinstance(content, bytes) else content.read_bytes()
    digests = hashlib.sha256(data), hashlib.sha1(b"blob %d\0" % len(data) + data)
    return [digest.hexdigest()[:DIGEST_LENGTH] for digest in digests]


def manifest_digest(fields: Mapping[str, Any]) -> str:
    """A file cannot hold its own id, so a pushed manifest holds this."""
    return digest_value({name: value for name, value in fields.items() if name != "hub_ids"})


def refuse_forbidden(dataset: DatasetManifest, kind: Kind, with_graph: bool) -> None:
    """Refuse to make public what may not be redistributed. `dataset` describes the dataset, or a model's."""
    questions, graph = dataset.questions, dataset.graph
    if kind == "dataset" and not questions.redistributable:
        raise InputError(f"The terms of {questions.title} forbid redistribution. Push the dataset privately.")
    if not graph.redistributable:
        if kind == "dataset":
            raise InputError(
                f"{graph.source} may not be redistributed, and a dataset's rows quote it even with "
                "--without-graph. Push the dataset privately."
            )
        if with_graph:
            raise InputError(
                f"{graph.source} may not be redistributed, and the model folder holds all of it. Push the model "
                "privately, or with `tellapart push --public --without-graph`."
            )
    if not questions.redistributable:
        logger.warning(f"The model holds no question of {questions.title}, but check that its terms allow this.")


def _manifest_of(folder: Path) -> SharedManifest:
    found = folder_kind(folder)
    if found == "graph":
        raise InputError(f"{folder} is a graph folder. Push a dataset or a model, which holds its graph.")
    if found not in ("dataset", "model"):
        state = f"has no {MANIFEST}" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {state}. Give a folder that `tellapart build` or `tellapart train` wrote.")
    return read_manifest(folder, DatasetManifest) if found == "dataset" else read_manifest(folder, ModelManifest)


def _warn_of_surprises(upload: Upload) -> None:
    if upload.manifest.without_graph and upload.manifest.kind == "model":
        logger.info("The graph is left out. The names of its relations stay in the model and its card.")
    if upload.card_is_edited:
        logger.warning(f"{upload.folder / CARD} was edited, so it goes up as it is. Check the paths in its snippets.")
    if upload.manifest.kind == "model" and folder_kind(upload.folder / "dataset"):
        logger.info(f"{upload.folder / 'dataset'} is no part of the model. To share it, push it as a dataset.")


def _shown(size: int) -> str:
    return f"{size}B" if size < 1000 else tqdm.format_sizeof(size, "B")
