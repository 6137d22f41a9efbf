"""`tellapart train` as a function."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.batching import processes
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.digests import digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.outputs import only_writer
from tellapart.storage.replacing import WORK_FOLDERS, check_replaceable
from tellapart.storage.tables.reader import TableOptions
from tellapart.trainers.arguments import TellapartArguments
from tellapart.trainers.cpace import STAGED, StagedRecipe, make_staged_recipe, run_stages, stages_identity
from tellapart.trainers.exporting import refuse_undoing_edits
from tellapart.trainers.provenance import command_line, defining_fields
from tellapart.trainers.publishing import check_before_training, push_after_training
from tellapart.trainers.recipes.flags import flags_of
from tellapart.trainers.recipes.recipe import (
    Recipe,
    RecipeNotes,
    make_recipe,
    read_recipe,
    split_notes,
    warn_of_other_data,
)
from tellapart.trainers.run import run_recipe
from tellapart.trainers.tasks.task import Sources

_SOURCES = ("init_from", "generator", "recognizer", "explanations", "concept_data")


def train(
    recipe: str | Path,
    dataset: str | Path,
    out: str | Path,
    *,
    init_from: str | Path | None = None,
    explanations: Sequence[str | Path] = (),
    concept_data: Sequence[str | Path] = (),
    generator: str | Path | None = None,
    recognizer: str | Path | None = None,
    options: TableOptions | None = None,
    **overrides: Any,
) -> Path:
    """Train a recipe on a dataset folder into the model folder `out`. The same call goes on after a crash.

    `overrides` are fields of the recipe or of `TrainingArguments`.

    >>> train("dcrn-small", "runs/csqa", "runs/dcrn", num_train_epochs=2)
    """
    sources = Sources(init_from, explanations, concept_data, generator, recognizer, options)
    plan, folder = plan_training(recipe, sources, overrides), DatasetFolder(dataset)
    warn_of_other_data(plan.final.name, plan.notes, folder)
    plan.run(folder, Path(out))
    return Path(out)


@dataclass(frozen=True)
class TrainingPlan:
    """A run whose recipe and flags have been checked. `final` is the recipe of the model that it ends with."""

    name: str | Path
    final: Recipe
    staged: StagedRecipe | None
    notes: RecipeNotes
    sources: Sources
    flags: Mapping[str, Any]

    def digest(self, dataset: DatasetFolder) -> str:
        """Of all that decides the model, as far as that is known without making its examples."""
        stages = self.staged and stages_identity(self.staged)
        return digest_value([defining_fields(self.final), stages, self.sources.digests(), dataset.digest])

    def join_processes(self) -> None:
        """Call it before any other work: a group of processes keeps the settings that it started with."""
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            recipes = [self.final, *([self.staged.recognizer, self.staged.generator] if self.staged else [])]
            seconds = max(it.fields.get("ddp_timeout", TellapartArguments.ddp_timeout) for it in recipes)
            fields = self.final.fields
            processes(
                fields.get("use_cpu", False), backend=fields.get("ddp_backend"), timeout=timedelta(seconds=seconds)
            )

    def run(self, dataset: DatasetFolder, out: Path) -> None:
        self.join_processes()
        facts = {"command": command_line(self.name, {"dataset": dataset.name, "out": out, **self.flags})}
        if dataset.path != Path(dataset.name):  # It came from the Hub, so the card can link to it.
            facts["dataset_id"] = dataset.name
        check_before_training(self.final.fields, dataset.manifest, out)
        if self.sources.init_from:
            refuse_undoing_edits(ModelFolder(self.sources.init_from).path, dataset)
        models = [self.sources.init_from, self.sources.generator, self.sources.recognizer]
        check_replaceable(out, "model", keep=WORK_FOLDERS, inputs=models)
        with only_writer(out):
            if self.staged:
                run_stages(self.staged, dataset, out, self.sources, facts)
            else:
                run_recipe(self.final, dataset, out, self.sources, facts)
            push_after_training(self.final.fields, out)


def plan_training(recipe: str | Path, sources: Sources, overrides: Mapping[str, Any]) -> TrainingPlan:
    fields, notes = split_notes(read_recipe(recipe))
    sources = replace(sources, explanations=_listed(sources.explanations), concept_data=_listed(sources.concept_data))
    flags = {name.replace("_", "-"): value for name in _SOURCES if (value := getattr(sources, name))}
    if fields.get("model") == STAGED:
        staged = make_staged_recipe(recipe, fields, overrides)
        final = staged.reader
    else:
        staged, final = None, make_recipe(recipe, fields, overrides)
        if unused := sorted(flags.keys() - {"init-from", final.kind.learns_from}):
            raise InputError(f"{recipe} has no use for --{unused[0]}. Leave it out, or train cpace-small.")
    if not (sources.explanations or sources.generator):
        sources = replace(sources, explanations=_listed(notes.explanations))
    if not (sources.concept_data or sources.recognizer):
        sources = replace(sources, concept_data=_listed(notes.concept_data))
    return TrainingPlan(recipe, final, staged, notes, sources, flags | flags_of(sources.options) | dict(overrides))


def _listed(sets: Any) -> list[Any]:
    return [sets] if isinstance(sets, str | Path) else list(sets)
