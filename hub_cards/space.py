"""What a Space holds beside the model, so that it can run `tellapart serve`."""

import io
import zipfile
from dataclasses import dataclass
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from tellapart.hub_cards.cards import space_card_text
from tellapart.hub_cards.upload import Content, Upload, plan_upload
from tellapart.storage.errors import InputError
from tellapart.storage.manifests import ModelManifest, dataset_of

_GRADIO = "6.34.0"  # A Space must name one version. The tests run against this one.
# In an editable install, these do not lie inside the package's own folder.
_ROOMS = ("trainers", "evaluation", "inference", "data_builders", "graphs", "hub_cards", "storage", "modeling")


@dataclass(frozen=True)
class SpaceUpload(Upload):
    @property
    def repo_type(self) -> str:
        return "space"

    def _written(self, repo_id: str) -> dict[str, Content]:
        settings = {"sdk": "gradio", "sdk_version": _GRADIO, "python_version": "3.11", "app_file": "app.py"}
        return {
            "README.md": space_card_text(self.manifest, repo_id, settings).encode(),
            "app.py": (files("tellapart.hub_cards") / "templates" / "space_app.py.txt").read_bytes(),
            "requirements.txt": _requirements().encode(),
            "tellapart.zip": _own_code(),
        }


def plan_space(folder: str | Path, *, public: bool = False, without_graph: bool = False) -> Upload:
    """The model's files and the Space's own. What could not be served is refused before it is uploaded."""
    from tellapart.modeling.kinds import kinds_that_make  # It needs torch.

    if without_graph:
        raise InputError("A Space answers from the graph. Leave out --without-graph, or --space.")
    upload = plan_upload(folder, public=public)
    model = upload.manifest
    if not isinstance(model, ModelManifest):
        raise InputError(f"{folder} is a dataset, and a Space serves a model. Give a model folder.")
    if model.without_graph or dataset_of(model).without_graph:
        raise InputError(f"{folder} has no graph, and a Space answers from one. Give a model that holds its graph.")
    if model.oracle:
        raise InputError(f"{folder} is an oracle that reads `{model.oracle}`, which visitors lack. Give another model.")
    if model.model not in kinds_that_make("choice"):
        raise InputError(f"{folder} is a {model.model} model, which answers no questions. Give one that does.")
    return SpaceUpload(upload.folder, model, upload.stored, public, card_is_edited=False)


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
