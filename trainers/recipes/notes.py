"""What a recipe says besides its settings: how its data is made, and what its paper measured."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.storage.errors import InputError
from tellapart.trainers.recipes.flags import parse_overrides

logger = logging.getLogger(__name__)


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
