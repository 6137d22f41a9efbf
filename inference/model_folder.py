"""A stored model: its manifest, the models that it holds, and loading it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch

from tellapart.data_builders.questions.records import QuestionSet
from tellapart.graphs.encoder import without_loading_bars
from tellapart.hub_cards.model_code import load_model_class
from tellapart.modeling.kinds import KINDS
from tellapart.modeling.saving import ORIGIN, TRAINED_QUESTIONS, Origin
from tellapart.storage.digests import digest_file, digest_files, question_digest
from tellapart.storage.errors import InputError
from tellapart.storage.folders import check_whole, folder_kind, read_json, read_manifest
from tellapart.storage.hub import locate_folder
from tellapart.storage.manifests import DatasetManifest, ModelManifest, ModelSummary, TrainingRun
from tellapart.storage.migrations import migrate_stored_code, refuse_zeroed_weights

_DECISIVE_FILES = ("*.safetensors", "processor_config.json", "generation_config.json")

ModelNames = str | Path | Sequence[str | Path]


class LoadedModel(NamedTuple):
    model: Any
    processor: Any


class ModelFolder:
    """A trained model, by path or Hub id. Weights are read only by `load`.

    A folder from the stock `save_pretrained` has no manifest, or that of other weights, and so not `is_whole`.
    """

    def __init__(self, name: str | Path, trust_remote_code: bool = False) -> None:
        self.name, self._trusted = str(name), trust_remote_code
        self.path = locate_folder(name, "model")
        self.is_whole = not (self.path / ORIGIN).is_file() or _has_its_manifest(self.path)
        if self.is_whole:
            self.manifest = read_manifest(self.path, ModelManifest)
            check_whole(self.path, "model")
        else:
            self.manifest = _manifest_of_saved(self.path)
        if self.manifest.model not in KINDS:
            raise InputError(f'{name} is a "{self.manifest.model}" model, which is unknown here. Upgrade tellapart.')
        self.kind, self.digest = KINDS[self.manifest.model], self.manifest.digest

    @property
    def summary(self) -> ModelSummary:
        return ModelSummary(**self.manifest.model_dump(include=set(ModelSummary.model_fields)))

    def part(self, kind: str) -> "ModelFolder | None":
        """The model of this kind that the folder holds, if any."""
        if folder_kind(self.path / kind):
            return ModelFolder(self.path / kind, self._trusted)
        if not self.is_whole and getattr(self.manifest.dataset, kind, None):
            raise InputError(
                f"{self.name} lacks its {kind}. Copy the folder `{kind}` from the model that it came from."
            )
        return None

    def require(self, *kinds: str) -> "ModelFolder":
        """This model if it is one of `kinds`, or else the one that it holds. Whatever explains is a "generator"."""
        if self.kind.name in kinds or ("generator" in kinds and self.kind.makes == "explanation"):
            return self
        if held := next(filter(None, map(self.part, kinds)), None):
            return held
        raise InputError(f"{self.name} is a {self.kind.name} model. Give a {' or '.join(kinds)} model.")

    @cached_property
    def trained_questions(self) -> QuestionSet:
        """The digests of the questions that it trained on."""
        self.refuse_unknown_training()
        return QuestionSet(read_json(self.path / TRAINED_QUESTIONS)["digests"])

    def refuse_unknown_training(self) -> None:
        if not self.is_whole:
            raise InputError(
                f"{self.name} was written by save_pretrained, so the questions that it trained on are not known. Give "
                "the model, its training rows and their dataset_folder to a ChoiceTrainer, and call its save_model."
            )

    def trained_on(self, questions: Iterable[str], digests: Iterable[str] = ()) -> list[bool]:
        """A model that takes open questions knows them by their text, and any other by their `digests`."""
        known_as = (question_digest(it, ()) for it in questions) if self.kind.takes_open else digests
        return [digest in self.trained_questions for digest in known_as]

    def count_seen(self, digests: Iterable[str]) -> int:
        return sum(digest in self.trained_questions for digest in digests)

    def refuse_seen(self, digests: Iterable[str], split: str) -> None:
        """For a generator or recognizer, whose output for a question that it trained on can give the answer away."""
        if seen := self.count_seen(digests):
            kind = self.kind.name
            raise InputError(
                f"The {kind} {self.name} trained on {seen:,} of the questions in the {split} split, so its output "
                f"could give their answers away. Train a {kind} on this dataset, which leaves those questions out."
            )

    @property
    def code_digests(self) -> dict[str, str]:
        return {path.name: digest_file(path) for path in self.path.glob("*.py")}

    def load(self, device: torch.device | None = None, model_class: Any = None) -> LoadedModel:
        """The installed classes with this folder's weights, ready to infer. Its own code runs only if trusted."""
        if self.is_whole:
            refuse_zeroed_weights(self.path, lambda: model_digest(self.path) == self.digest)
        with without_loading_bars():
            model = (model_class or self._model_class()).from_pretrained(self.path).to(device)
        return self.adopt(LoadedModel(model, self.kind.processor.from_pretrained(self.path, trust_remote_code=False)))

    def adopt(self, loaded: LoadedModel) -> LoadedModel:
        """Tell a processor that was loaded from this folder what only the model and the manifest know."""
        migrate_stored_code(*loaded, Origin())
        loaded.processor.limit_to(getattr(loaded.model, "token_limit", None))
        if self.kind.reads_subgraphs:
            loaded.processor.expect_relations(self.manifest.dataset.graph.relations)
        return loaded

    def _model_class(self) -> Any:
        if not (own := self.manifest.model_class):
            return self.kind.model
        if not self._trusted:
            raise InputError(
                f"{self.name} has code of its own, {own}. Read that file, then give --trust-remote-code to run it."
            )
        return load_model_class(str(self.path / Path(own).name), self.kind)


def unknown_dataset(relations: Sequence[str] | None) -> DatasetManifest:
    """Stands for the dataset of rows that were given in Python. It has no retrieval settings, so the defaults hold."""
    terms = {"license": "unknown", "credit": "", "redistributable": True}
    graph = terms | dict.fromkeys(("nodes", "triples", "definitions"), 0) | dict.fromkeys(("file", "preset"))
    graph |= {"digest": "", "source": "a graph that is not known", "dictionary_credit": "", "relation_counts": []}
    graph["relations"] = relations or ["RelatedTo"]
    fields = {"questions": terms | {"title": "Rows given in Python"}, "graph": graph, "build": {}, "splits": {}}
    return DatasetManifest.model_validate(fields | {"digest": "", "without_graph": True})


def _has_its_manifest(folder: Path) -> bool:
    try:
        check_whole(folder, "model")
    except InputError:
        return False
    return True


def _manifest_of_saved(folder: Path) -> ModelManifest:
    """As much as the files of `save_pretrained` tell."""
    if not (folder / "processor_config.json").is_file():
        raise InputError(f"{folder} holds a model without its processor. Call processor.save_pretrained on it too.")
    origin, config, processor = (read_json(folder / it) for it in (ORIGIN, "config.json", "processor_config.json"))
    kind = config["model_type"].removeprefix("tellapart-").removesuffix("-custom")
    (saved_class,) = config["architectures"]
    if kind in KINDS and not origin["model_class"] and saved_class != KINDS[kind].model.__name__:
        raise InputError(f"{folder} needs the code of {saved_class}. Train that class through a recipe's model_class.")
    run = dict.fromkeys(("examples", "steps", "epochs", "effective_batch_size", "world_size"), 0)
    return ModelManifest(
        model=kind,
        model_class=origin["model_class"],
        backbone=config["backbone_name"],
        digest=model_digest(folder),
        dataset=origin["dataset"] or unknown_dataset(config.get("relations")),
        knowledge=processor.get("knowledge"),
        oracle=processor.get("oracle"),
        recipe="",
        results={},
        settings={},
        versions={},
        training=TrainingRun.model_validate(run | {"device": "", "precision": ""}),
        own_rows=True,
    )


def model_digest(folder: Path) -> str:
    """Of the weights, and of the settings that shape the model's output."""
    return digest_files(path for pattern in _DECISIVE_FILES for path in folder.glob(pattern))


def model_names(models: ModelNames) -> Sequence[str | Path]:
    names = [models] if isinstance(models, str | Path) else models
    if not names:
        raise InputError("No model was given. Give a model folder or a Hub id.")
    return names


def stored_source(model: Any) -> Path:
    """The folder that `from_pretrained` read `model` from."""
    return locate_folder(model.name_or_path, "model", getattr(model.config, "_commit_hash", None))
