"""A CPACE recipe: one recipe for each stage, and how the generator is kept from handing the reader its answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tellapart.modeling.kinds import KINDS, kinds_that_make
from tellapart.storage.errors import InputError
from tellapart.trainers.recipes.recipe import (
    Protocol,
    Recipe,
    extended,
    known_fields,
    make_recipe,
    split_notes,
    typed_value,
)

STAGED = "cpace"  # The `model` of a recipe that has stages.
STAGES = {"recognizer": "concepts", "generator": "explanation", "reader": "choice"}  # With what each makes.
_OWN_FIELDS: dict[str, Any] = {"explanation_protocol": Protocol, "explanation_folds": int, "generator_share": float}


@dataclass(frozen=True)
class StagedRecipe:
    """`generator_share` is the most of the training questions that a disjoint generator takes from the reader."""

    recognizer: Recipe
    generator: Recipe
    reader: Recipe
    explanation_protocol: Protocol = "disjoint"
    explanation_folds: int = 3
    generator_share: float = 0.5

    def __post_init__(self) -> None:
        if self.explanation_folds < 2:
            raise InputError(f"explanation_folds is {self.explanation_folds}. Give 2 or more.")
        if not 0 < self.generator_share < 1:
            raise InputError(f"generator_share is {self.generator_share}. Give a number between 0 and 1.")


def make_staged_recipe(name: str | Path, fields: Mapping[str, Any], overrides: Mapping[str, Any]) -> StagedRecipe:
    """`--generator.learning_rate` sets one stage's field, and `--learning_rate` that of every stage that has it."""
    own = {key: value for key, value in fields.items() if key not in (*STAGES, "model")}
    own |= {key: value for key, value in overrides.items() if key in _OWN_FIELDS}
    own = {key: typed_value(f"{name}: {key}", key, value, _OWN_FIELDS) for key, value in own.items()}
    bases = {stage: _stage_fields(name, stage, fields.get(stage)) for stage in STAGES}
    if _asks_for_a_writer(bases, overrides):
        bases["generator"] = _stage_fields(name, "generator", "generator-small")
    given: dict[str, dict[str, Any]] = {stage: {} for stage in STAGES}
    for key in sorted(overrides.keys() - _OWN_FIELDS.keys(), key=lambda key: ("." in key, key)):
        prefix, _, field = key.rpartition(".")
        if prefix not in ("", *STAGES):
            raise InputError(f"--{key} names no stage. Start it with one of {', '.join(STAGES)}.")
        stages = [prefix] if prefix else [stage for stage in STAGES if field in known_fields(bases[stage]["model"])]
        if key == "backbone" and KINDS[bases["generator"]["model"]].generates:  # An encoder cannot generate.
            stages.remove("generator")
        elif key in ("model", "model_class"):
            stages = ["reader"]
        for stage in stages or ["reader"]:  # Whose error names the field that no stage has.
            given[stage][field] = overrides[key]
    bases["reader"]["explanation_protocol"] = own.get("explanation_protocol", StagedRecipe.explanation_protocol)
    recognizer, generator, reader = (make_recipe(name, bases[stage], given[stage]) for stage in STAGES)
    return StagedRecipe(recognizer, generator, reader, **own)


def _asks_for_a_writer(bases: Mapping[str, Mapping[str, Any]], overrides: Mapping[str, Any]) -> bool:
    """Whether the flags are meant for BART or T5, in a recipe whose generator is neither."""
    if KINDS[bases["generator"]["model"]].generates:
        return False
    if "generator.model" in overrides:
        return overrides["generator.model"] == "generator"
    own = known_fields("generator").keys() - known_fields(bases["generator"]["model"]).keys()
    return "generator.backbone" in overrides or any(key.removeprefix("generator.") in own for key in overrides)


def _stage_fields(name: str | Path, stage: str, entry: Any) -> dict[str, Any]:
    fields = {"extends": entry} if isinstance(entry, str) else dict(entry or {})
    fields = split_notes(extended(fields, [Path(name).resolve()]))[0]
    if fields.get("model") not in kinds_that_make(STAGES[stage]):
        raise InputError(f"The recipe {name} has no {stage} stage. Add `{stage}: {stage}-small`.")
    return fields
