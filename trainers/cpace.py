"""All of CPACE in one run. Each stage is a folder in `OUT/checkpoints/stages`, and is skipped if it is up to date."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

from tellapart.data_builders.dataset_folder import DatasetFolder, row_digests
from tellapart.data_builders.questions.records import shuffled
from tellapart.inference.batching import processes
from tellapart.inference.explanation_builder import ExplanationBuilder
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.stages import write_recognized
from tellapart.modeling.kinds import kinds_that_make
from tellapart.storage.digests import digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind, intact_manifest, link_stored
from tellapart.storage.manifests import DatasetManifest
from tellapart.storage.replacing import check_replaceable, replacing_folder
from tellapart.trainers.loop import checkpoints
from tellapart.trainers.new_model import check_backbone
from tellapart.trainers.provenance import defining_fields
from tellapart.trainers.recipes.recipe import (
    Protocol,
    Recipe,
    extended,
    known_fields,
    make_recipe,
    split_notes,
    typed_value,
)
from tellapart.trainers.run import is_trained, run_recipe
from tellapart.trainers.tasks.generator_task import (
    has_verdict,
    nothing_to_learn_message,
    statement_counts,
    with_references,
)
from tellapart.trainers.tasks.task import Sources

logger = logging.getLogger(__name__)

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
    given: dict[str, dict[str, Any]] = {stage: {} for stage in STAGES}
    for key in sorted(overrides.keys() - _OWN_FIELDS.keys(), key=lambda key: ("." in key, key)):
        prefix, _, field = key.rpartition(".")
        if prefix not in ("", *STAGES):
            raise InputError(f"--{key} names no stage. Start it with one of {', '.join(STAGES)}.")
        stages = [prefix] if prefix else [stage for stage in STAGES if field in known_fields(bases[stage]["model"])]
        if key == "backbone":  # An encoder cannot generate.
            stages.remove("generator")
        elif key in ("model", "model_class"):
            stages = ["reader"]
        for stage in stages or ["reader"]:  # Whose error names the field that no stage has.
            given[stage][field] = overrides[key]
    bases["reader"]["explanation_protocol"] = own.get("explanation_protocol", StagedRecipe.explanation_protocol)
    recognizer, generator, reader = (make_recipe(name, bases[stage], given[stage]) for stage in STAGES)
    return StagedRecipe(recognizer, generator, reader, **own)


def _stage_fields(name: str | Path, stage: str, entry: Any) -> dict[str, Any]:
    fields = {"extends": entry} if isinstance(entry, str) else dict(entry or {})
    fields = split_notes(extended(fields, [Path(name).resolve()]))[0]
    if fields.get("model") not in kinds_that_make(STAGES[stage]):
        raise InputError(f"The recipe {name} has no {stage} stage. Add `{stage}: {stage}-small`.")
    return fields


def run_stages(
    recipe: StagedRecipe, dataset: DatasetFolder, out: Path, sources: Sources, facts: dict[str, Any]
) -> None:
    state = processes()
    if out.exists():
        check_replaceable(out / "dataset", "dataset")
    if dataset.path.resolve() == (out / "dataset").resolve():
        raise InputError(f"The explained dataset would replace {dataset.name}. Give --out another folder.")
    stages = out / "checkpoints" / checkpoints.STAGES
    # Before any training, so that missing explanations are reported at once.
    explained_rows = [] if sources.generator else _generators_questions(recipe.generator, dataset, sources)
    if sources.init_from:
        ModelFolder(sources.init_from).require(recipe.reader.run.model)
    elif not folder_kind(out):  # Or a reader that cannot load would be found out hours from now.
        check_backbone(recipe.reader)
    starts = {stage: _start_of(stage, sources.init_from) for stage in ("recognizer", "generator")}
    earlier = sources.generator or starts["generator"]
    if earlier and recipe.explanation_protocol == "folds":
        _refuse_folds(ModelFolder(earlier).require("generator"), dataset)
    identity = stages_identity(recipe) | {"the dataset's digest": dataset.digest}
    identity |= {f"the digest of {flag}": digest for flag, digest in sources.digests().items()}
    with state.main_process_first():
        checkpoints.claim_folder(out, identity, write=state.is_main_process, stages=True)

    def stage(name: str, *inputs: Any) -> Path:
        """In a store that runs share, a stage is known by all that decides it."""
        return sources.stage_store / f"{name}-{digest_value(inputs)}" if sources.stage_store else stages / name

    def trained(name: str, own: Recipe, own_sources: Sources) -> Path:
        given = itemgetter(f"--{own.kind.learns_from}", "--init-from", "the table flags")(own_sources.digests())
        inputs = digest_value([defining_fields(own), dataset.digest, given, sorted(own_sources.unseen)])
        folder = stage(name, inputs)
        # Known without making its examples, which can mean retrieving for half a million rows.
        if not is_trained(folder, inputs):
            run_recipe(own, dataset, folder, own_sources, facts | {"stage_inputs": inputs})
        return folder

    recognizer = sources.recognizer
    if not recognizer and (sources.concept_data or (dataset.question_concepts and "recognizer" not in dataset.parts)):
        logger.info("Stage 1 of 4: the concept recognizer.")
        recognizer = trained("recognizer", recipe.recognizer, replace(sources, init_from=starts["recognizer"]))
    if recognizer:
        model = ModelFolder(recognizer).require("recognizer")
        dataset = write_recognized(dataset, model, stage("knowledge", dataset.digest, model.digest))
    elif "recognizer" not in dataset.parts:
        logger.info("Stage 1 of 4: there is no concept data, so the linker ranks the concepts.")

    generators = [sources.generator] if sources.generator else []
    if not generators:
        for name, unseen in _generator_plan(recipe, row_digests(dataset.split("train")), explained_rows).items():
            logger.info(f"Stage 2 of 4: the explanation generator{name and f' ({name})'}.")
            own_sources = replace(sources, init_from=starts["generator"], unseen=unseen)
            generators.append(trained(f"generator-{name}".rstrip("-"), recipe.generator, own_sources))

    logger.info("Stage 3 of 4: explanations.")
    builder = ExplanationBuilder(
        generators[0],
        dataset.path,
        stand_ins=generators[1:],
        explanations=sources.explanations,
        options=sources.options,
        # It would keep the questions that the generator did not see, which is not that protocol.
        max_train_questions=None if recipe.explanation_protocol == "paper" else recipe.reader.run.max_train_questions,
    )
    _explain(builder, stage("explained", builder.inputs) if sources.stage_store else out / "dataset", out / "dataset")

    logger.info("Stage 4 of 4: the reader.")
    run_recipe(recipe.reader, DatasetFolder(out / "dataset"), out, sources, facts | {"staged": True})


def _refuse_folds(generator: ModelFolder, dataset: DatasetFolder) -> None:
    if seen := generator.count_seen(row_digests(dataset.split("train"))):
        raise InputError(
            f"The generator {generator.name} trained on {seen:,} of these training questions, so no fold can be kept "
            "from it. Give --explanation_protocol disjoint, which leaves those questions out of the reader's training."
        )


def _explain(builder: ExplanationBuilder, folder: Path, own_copy: Path) -> None:
    def is_done(path: Path) -> bool:
        manifest = intact_manifest(path, DatasetManifest)
        return manifest is not None and manifest.explained_from == builder.inputs

    if is_done(folder):
        logger.info(f"{folder} is already explained.")
    else:
        builder.save(folder)
    if processes().is_main_process and not is_done(own_copy):
        with replacing_folder(own_copy, "dataset") as staging:
            link_stored(folder, staging)
    processes().wait_for_everyone()


def stages_identity(recipe: StagedRecipe) -> dict[str, Any]:
    """The fields that decide the explained dataset, which must not change under a reader that trains on it."""
    identity = {
        name: getattr(recipe, name) for name in ("explanation_protocol", "explanation_folds", "generator_share")
    }
    if most := recipe.reader.run.max_train_questions:
        identity["reader.max_train_questions"] = most
    for stage in ("recognizer", "generator"):
        identity |= {f"{stage}.{name}": value for name, value in defining_fields(getattr(recipe, stage)).items()}
    return identity


def _generators_questions(generator: Recipe, dataset: DatasetFolder, sources: Sources) -> list[str]:
    """The digests of the training questions that it can learn from, those that teach it most first."""
    rows, unmatched = with_references(dataset, sources)
    taught = statement_counts(rows["train"], has_verdict(generator))
    digests = sorted(shuffled(taught), key=lambda digest: -taught[digest])
    if not digests and not unmatched:
        raise InputError(nothing_to_learn_message(generator, dataset))
    return digests


def _generator_plan(recipe: StagedRecipe, training: list[str], explained: list[str]) -> dict[str, frozenset[str]]:
    """The generators to train, each with the questions that it must not see. The first is the one that ships."""
    most = recipe.generator.run.max_train_questions or len(explained)
    if recipe.explanation_protocol == "disjoint":
        return {"": frozenset(explained[min(max(int(recipe.generator_share * len(set(training))), 1), most) :])}
    folds = recipe.explanation_folds if recipe.explanation_protocol == "folds" and explained else 0
    if folds and 2 * most <= len(explained):  # The one that ships sees so few that it serves as a fold's.
        return {"": frozenset(explained[most:]), "fold-1": frozenset(explained[:most])}
    return {"": frozenset()} | {f"fold-{fold + 1}": frozenset(explained[fold::folds]) for fold in range(folds)}


def _start_of(stage: str, init_from: str | Path | None) -> Path | None:
    part = ModelFolder(init_from).part(stage) if init_from else None
    return part.path if part and part.kind.name == stage else None  # No weight of a composer is of use.
