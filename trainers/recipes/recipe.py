"""Recipes: flat YAML whose fields, and the flags that override them, go to the run, model, processor or trainer.

A recipe's notes say how its data is made, and what its paper measured.
"""

import difflib
import inspect
import logging
import shlex
import typing
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.modeling.backbone import BackboneConfig
from tellapart.modeling.kinds import KINDS, ModelKind
from tellapart.storage.errors import InputError
from tellapart.trainers.arguments import IN_A_RECIPE, TellapartArguments, refuse_unusable, warn_of_idle
from tellapart.trainers.recipes.flags import parse_overrides

logger = logging.getLogger(__name__)

_SHIPPED = Path(__file__).parent
_NOT_SETTINGS = {
    "self",
    "kwargs",
    "tokenizer",
    "relations",
    "relation_words",
    "output_dir",
    "calibration_temperature",
    "node_vector_size",
}
_LEAST = {"batch_size": 1, "max_train_questions": 1, "max_validation_questions": 1, "lora_rank": 0, "rivals": 0}

Protocol = Literal["disjoint", "folds", "paper"]


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """A recipe's fields that belong to neither model, processor nor `TellapartArguments`. The docs list them."""

    model: str
    backbone: str
    model_class: str | None = None
    batch_size: int = 16
    min_steps: int = 0
    max_train_questions: int | None = None
    max_validation_questions: int | None = None
    lora_rank: int = 0
    save_adapter: bool = False
    explanation_protocol: Protocol | None = None


@dataclass(frozen=True, kw_only=True)
class GenerationSettings:
    """A generator's further fields: how it decodes, and on how many held-out questions its prompt is picked."""

    max_new_tokens: int = 256
    num_beams: int = 1
    no_repeat_ngram_size: int = 0
    repetition_penalty: float = 1.0
    prompt_questions: int = 100
    rivals: int = 1


@dataclass(frozen=True)
class Recipe:
    """`fields` holds every setting, typed. `overrides` holds those that the user gave on top of the recipe's."""

    name: str
    fields: Mapping[str, Any]
    overrides: Mapping[str, Any] = field(default_factory=dict)

    @property
    def run(self) -> RunSettings:
        return RunSettings(**self.fields_of(RunSettings))

    @property
    def kind(self) -> ModelKind:
        return KINDS[self.fields["model"]]

    def fields_of(self, owner: type, only_overrides: bool = False) -> dict[str, Any]:
        fields = self.overrides if only_overrides else self.fields
        return {name: fields[name] for name in field_types(owner) if name in fields}


def read_recipe(name: str | Path, within: Sequence[Path] = ()) -> dict[str, Any]:
    """A recipe's fields as text, over those of the recipe that it `extends`. `within` are the files that led here."""
    path = find_yaml(name, "recipe", _SHIPPED, within[-1].parent if within else Path())
    if path.resolve() in within:
        raise InputError(f"{path} extends itself. Remove one `extends`.")
    fields = read_yaml(path)
    if not isinstance(fields, dict):
        raise InputError(f"{path} holds no recipe. Write `field: value` lines, such as `extends: dcrn-small`.")
    return extended(fields, [*within, path.resolve()])


def find_yaml(name: str | Path, noun: str, shipped: Path, beside: Path) -> Path:
    """One of the `shipped` folder's files by its bare name, or else a user's."""
    names = sorted(path.stem for path in shipped.glob("*.yaml"))
    path = shipped / f"{name}.yaml" if name in names else beside / name
    if not path.is_file():
        raise InputError(f'There is no {noun} "{name}". Give a YAML file, or one of: {", ".join(names)}.')
    return path


def read_yaml(path: Path) -> Any:
    """All values are text, because YAML would take 1e-4 for a string and `no` for false. A field's type decides."""
    try:
        return yaml.load(path.read_bytes(), _StrictLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML. Mend it: {' '.join(str(error).split())}") from error


class _StrictLoader(yaml.BaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:  # The stock loader would keep the last without a word.
                raise yaml.MarkedYAMLError(problem=f'"{key.value}" stands twice', problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def extended(fields: dict[str, Any], within: Sequence[Path]) -> dict[str, Any]:
    """`fields` over those of the recipe that they extend. They stand in the last file of `within`."""
    fields = with_code_beside(within[-1], fields)
    base = fields.pop("extends", None)
    inherited = read_recipe(base, within) if base else {}
    dropped = {"paper"}  # A changed recipe is no longer what the paper measured.
    models = [str(it.get("model")) for it in (inherited, fields)]
    if all(it in KINDS for it in models):  # Another kind of model leaves behind what only the first one has.
        dropped |= known_fields(models[0]).keys() - known_fields(models[1]).keys()
    return {name: value for name, value in inherited.items() if name not in dropped} | fields


def with_code_beside(file: Path, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The code of a `model_class` is looked for beside the file that names it."""
    own = (name for name, it in fields.items() if name.endswith("model_class") and isinstance(it, str) and ".py:" in it)
    return {**fields, **{name: str(file.parent / fields[name]) for name in own}}


def make_recipe(name: str | Path, fields: Mapping[str, Any], overrides: Mapping[str, Any]) -> Recipe:
    if overrides.get("model", fields.get("model")) != fields.get("model"):  # The same schedule, for another model.
        kept = known_fields(overrides["model"]).keys() - {"model_class"}
        kept -= resolve_name(KINDS[overrides["model"]].trainer).limits.keys()
        fields = {key: value for key, value in fields.items() if key in kept}
    merged = {**fields, **overrides}
    for required in ("model", "backbone"):
        if not isinstance(merged.get(required), str | Path):
            raise InputError(f"The recipe {name} names no {required}. Add it, or add `extends: dcrn-small`.")
    types = known_fields(merged["model"])
    typed = {
        key: typed_value(f"--{key}" if key in overrides else f"{name}: {key}", key, value, types)
        for key, value in merged.items()
    }
    recipe = Recipe(Path(name).name, typed, {key: typed[key] for key in overrides})
    for key, least in _LEAST.items():
        if typed.get(key) is not None and typed[key] < least:
            raise InputError(f"{key} is {typed[key]}. Give {least} or more.")
    refuse_unusable(typed, IN_A_RECIPE | resolve_name(recipe.kind.trainer).limits)
    if "optim" in typed and typed.get("optimizer") == "radam":
        raise InputError("optim cannot act while optimizer is radam. Leave it out, or give --optimizer adamw too.")
    warn_of_idle(recipe.overrides, typed)
    return recipe


def known_fields(model: str) -> dict[str, Any]:
    if model not in KINDS:
        trainable = ", ".join(name for name, kind in KINDS.items() if kind.task)
        raise InputError(f'model is "{model}". Give one of {trainable} or cpace.')
    if not KINDS[model].task:
        raise InputError(
            f"A {model} can no longer be trained. Use generator-small, or give a stored one to --generator."
        )
    owners = [TellapartArguments, KINDS[model].processor, KINDS[model].config, RunSettings]
    owners += [GenerationSettings] * KINDS[model].generates
    return {name: annotation for owner in owners for name, annotation in field_types(owner).items()}


def field_types(owner: type) -> dict[str, Any]:
    """The arguments of a class. Those that every config has are no settings of a run."""
    common = inspect.signature(BackboneConfig).parameters if issubclass(owner, BackboneConfig) else ()
    classes = owner.__mro__[: owner.__mro__.index(BackboneConfig)] if common else [owner]
    parameters = [parameter for cls in classes for parameter in inspect.signature(cls).parameters.values()]
    return {it.name: it.annotation for it in parameters if it.name not in _NOT_SETTINGS and it.name not in common}


def typed_value(place: str, key: str, value: Any, types: Mapping[str, Any]) -> Any:
    if key not in types:
        close = difflib.get_close_matches(key, types, n=1)
        hint = f"Did you mean {close[0]}?" if close else "The training page of the docs lists them."
        raise InputError(f"{place} is not a field of this recipe or of TrainingArguments. {hint}")
    annotation = types[key]
    if (key, value) == ("max_length", "auto"):  # The run measures its data.
        return value
    if isinstance(value, Path):
        value = str(value)
    if isinstance(value, str):
        if typing.get_origin(annotation) is Sequence:
            value = [] if value.lower() in ("", "none") else [part.strip() for part in value.split(",")]
        elif (
            value.lower() in ("null", "none", "~") and type(None) in typing.get_args(annotation) and key != "report_to"
        ):
            value = None
    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True)).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{place} is {value!r}. {error.errors()[0]['msg']}.") from error


@dataclass(frozen=True, kw_only=True)
class RecipeNotes:
    """`graph` and `build` are whole commands. `explanations` and `concept_data` stand in for those flags."""

    graph: str = ""
    build: str = ""
    explanations: Sequence[str] = ()
    concept_data: Sequence[str] = ()
    paper: Mapping[str, str] = field(default_factory=dict)


def split_notes(recipe: Mapping[str, Any]) -> tuple[dict[str, Any], RecipeNotes]:
    notes = {it.name: recipe[it.name] for it in fields(RecipeNotes) if it.name in recipe}
    for name, value in notes.items():
        if name in ("graph", "build") and not (
            isinstance(value, str) and _words(value)[:2] in ([], ["tellapart", name])
        ):
            raise InputError(f"The recipe's {name} is {value!r}. Give a whole `tellapart {name}` command.")
        if name == "paper" and not isinstance(value, dict):
            raise InputError(f"The recipe's paper is {value!r}. Give figures by split, as in {{test: 76.5}}.")
    return {name: value for name, value in recipe.items() if name not in notes}, RecipeNotes(**notes)


def warn_of_other_data(name: str, notes: RecipeNotes, dataset: DatasetFolder) -> bool:
    """Whether the dataset was built otherwise than the recipe says."""
    graph, wanted = dataset.manifest.graph, dict[str, Any]()
    vectors = graph.node_vectors
    found = asdict(dataset.settings) | {
        "benchmark": dataset.manifest.questions.benchmark,
        "oracle": dataset.manifest.oracle,
        "preset": graph.preset,
        "node_vectors": vectors and vectors.method,
        "encoder": vectors and vectors.encoder,
        "dictionary": "some" if graph.definitions else None,
    }
    if notes.build:
        benchmark, flags = _parsed(notes.build)
        defaults = {key: value for key, value in asdict(RetrievalSettings()).items() if value is not None}
        wanted |= defaults | {"benchmark": benchmark, "oracle": None} | flags
    if notes.graph:
        source, flags = _parsed(notes.graph)
        wanted |= {"preset": "conceptnet" if source == "conceptnet" else None} | flags
        wanted |= {"dictionary": "some"} if "dictionary" in flags else {}
    differing = [
        f"{key.replace('_', '-')} {_shown(found[key])} in place of {_shown(value)}"
        for key, value in wanted.items()
        if key in found and _shown(found[key]) != _shown(value)
    ]
    if differing:
        commands = "".join(f"\n  {command}" for command in (notes.graph, notes.build) if command)
        logger.warning(f"{dataset.name} has {', '.join(differing)}. {name} was written for:{commands}")
    return bool(differing)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"The recipe's command {command!r} cannot be read ({error}). Mend its quotes.") from error


def _parsed(command: str) -> tuple[str | None, dict[str, Any]]:
    words = _words(command)[2:]
    subject = words.pop(0) if words and not words[0].startswith("--") else None
    return subject, parse_overrides(words)


def _shown(value: Any) -> str:
    return "none" if value is None else str(value)
