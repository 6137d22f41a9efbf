"""What a push uploads, worked out without the network."""

import hashlib
import io
import json
import logging
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any

from tqdm import tqdm

from tellapart.hub_cards.cards import card_text, space_card_text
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
_GRADIO = "6.34.0"  # A Space must name one version. The tests run against this one.
# In an editable install, these do not lie inside the package's own folder.
_ROOMS = ("trainers", "evaluation", "inference", "data_builders", "graphs", "hub_cards", "storage", "modeling")


@dataclass(frozen=True)
class Upload:
    """`stored` holds the files that go up as they are, by their names in the repository."""

    folder: Path
    manifest: SharedManifest
    stored: Mapping[str, Path]
    public: bool
    card_is_edited: bool
    repo_type: str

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
        if self.repo_type == "space":
            return _space_files(self.manifest, repo_id)
        if self.card_is_edited:
            return {CARD: (self.folder / CARD).read_bytes() + _NO_GRAPH_NOTE * self.manifest.without_graph}
        return {CARD: card_text(self.manifest, repo_id, self.folder).encode()}


def plan_upload(
    folder: str | Path, *, public: bool = False, without_graph: bool = False, space: bool = False
) -> Upload:
    """The files that a folder's manifest lists, which leaves out checkpoints and whatever a user put beside them."""
    if space and without_graph:
        raise InputError("A Space answers from the graph. Leave out --without-graph, or --space.")
    folder = Path(folder)
    manifest = _manifest_of(folder)
    if space:
        _refuse_unservable(folder, manifest)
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
    stored = {name: folder / name for name in names if (folder / name).is_file()}  # A part's card may be deleted.
    is_edited = not space and card_is_edited(folder, inventory)  # A Space has a card of its own.
    upload = Upload(folder, manifest, stored, public, is_edited, "space" if space else kind)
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


def _refuse_unservable(folder: Path, model: SharedManifest) -> None:
    from tellapart.modeling.kinds import kinds_that_make  # It needs torch.

    if not isinstance(model, ModelManifest):
        raise InputError(f"{folder} is a dataset, and a Space serves a model. Give a model folder.")
    if model.without_graph or dataset_of(model).without_graph:
        raise InputError(f"{folder} has no graph, and a Space answers from one. Give a model that holds its graph.")
    if model.oracle:
        raise InputError(f"{folder} is an oracle that reads `{model.oracle}`, which visitors lack. Give another model.")
    if model.model not in kinds_that_make("choice"):
        raise InputError(f"{folder} is a {model.model} model, which answers no questions. Give one that does.")


def _space_files(manifest: SharedManifest, repo_id: str) -> dict[str, Content]:
    """What a Space holds beside the model, so that it can run `tellapart serve`."""
    settings = {"sdk": "gradio", "sdk_version": _GRADIO, "python_version": "3.11", "app_file": "app.py"}
    return {
        CARD: space_card_text(manifest, repo_id, settings).encode(),
        "app.py": (files("tellapart.hub_cards") / "templates" / "space_app.py.txt").read_bytes(),
        "requirements.txt": _requirements().encode(),
        "tellapart.zip": _own_code(),
    }


def _requirements() -> str:
    listed = (it.partition(";") for it in distribution("tellapart").requires or ())
    return "".join(f"{name.strip()}\n" for name, _, marker in listed if "extra" not in marker or "serve" in marker)


def _own_code() -> bytes:
    """This very tellapart. Installing it by its name could bring another version, or someone else's package."""
    own = distribution("tellapart")
    described = f"Metadata-Version: 2.1\nName: tellapart\nVersion: {own.version}\n"
    contents = {f"tellapart-{own.version}.dist-info/METADATA": described.encode()}
    for package in ("tellapart", *(f"tellapart.{room}" for room in _ROOMS)):
        root = Path(str(files(package)))
        for path in root.rglob("*"):
            inside = path.relative_to(root)
            if path.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in inside.parts):
                contents[f"{package.replace('.', '/')}/{inside.as_posix()}"] = path.read_bytes()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in sorted(contents.items()):  # Without dates, so that the same code gives the same file.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
