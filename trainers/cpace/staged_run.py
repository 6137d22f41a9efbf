"""All of CPACE in one run. Each stage is a folder in `OUT/checkpoints/stages`, and is skipped if it is up to date."""

import logging
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

from tellapart.data_builders.dataset_folder import DatasetFolder, column, row_digests
from tellapart.data_builders.questions.identity import shuffled
from tellapart.inference.batching import processes
from tellapart.inference.explanation_builder import ExplanationBuilder
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.recognized_dataset import write_recognized
from tellapart.storage.digests import digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind, intact_manifest, link_stored
from tellapart.storage.manifests import DatasetManifest
from tellapart.storage.replacing import check_replaceable, replacing_folder
from tellapart.trainers.cpace.staged_recipe import StagedRecipe
from tellapart.trainers.loop import checkpoints
from tellapart.trainers.new_model import check_backbone
from tellapart.trainers.provenance import defining_fields
from tellapart.trainers.recipes.recipe import Recipe
from tellapart.trainers.run import is_trained, run_recipe
from tellapart.trainers.tasks.generator_task import no_references_message, with_references
from tellapart.trainers.tasks.task import Sources

logger = logging.getLogger(__name__)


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
    identity = stages_identity(recipe) | {"the dataset's digest": dataset.digest}
    identity |= {f"the digest of {flag}": digest for flag, digest in sources.digests().items()}
    with state.main_process_first():
        checkpoints.claim_folder(out, identity, write=state.is_main_process, stages=True)
    starts = {stage: _start_of(stage, sources.init_from) for stage in ("recognizer", "generator")}

    def stage(name: str, *inputs: Any) -> Path:
        """In a store that runs share, a stage is known by all that decides it."""
        return sources.stage_store / f"{name}-{digest_value(inputs)}" if sources.stage_store else stages / name

    def trained(name: str, own: Recipe, own_sources: Sources) -> Path:
        flags = [f"--{own.kind.learns_from}"] * bool(own.kind.learns_from) + ["--init-from", "the table flags"]
        given = itemgetter(*flags)(own_sources.digests())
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
    references: dict[str, Any] = {"explanations": sources.explanations, "options": sources.options}
    bf16 = not sources.generator and _judges_in_bf16(ModelFolder(generators[0]))
    builder = ExplanationBuilder(generators[0], dataset.path, stand_ins=generators[1:], bf16=bf16, **references)
    _explain(builder, stage("explained", builder.inputs) if sources.stage_store else out / "dataset", out / "dataset")

    logger.info("Stage 4 of 4: the reader.")
    run_recipe(recipe.reader, DatasetFolder(out / "dataset"), out, sources, facts | {"staged": True})


def _judges_in_bf16(generator: ModelFolder) -> bool:
    """Rounding only turns a composer's close verdicts, while one changed word sends a written text another way."""
    return not generator.kind.learns_from and generator.manifest.training.precision == "bf16"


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
    for stage in ("recognizer", "generator"):
        identity |= {f"{stage}.{name}": value for name, value in defining_fields(getattr(recipe, stage)).items()}
    return identity


def _generators_questions(generator: Recipe, dataset: DatasetFolder, sources: Sources) -> list[str]:
    """The digests of the training questions that have what it learns from: a reference, or else an answer."""
    if not generator.kind.learns_from:
        if sources.explanations:
            with_references(dataset, sources)
            logger.warning(
                f"A {generator.kind.name} learns from answers, so --explanations are only kept for scoring. For a "
                "generator that learns to write like them, give --generator.model generator."
            )
        train = dataset.split("train")
        return shuffled(it for it, label in zip(row_digests(train), column(train, "label"), strict=True) if label >= 0)
    rows, unmatched = with_references(dataset, sources)
    pairs = zip(row_digests(rows["train"]), column(rows["train"], "reference_explanation"), strict=True)
    digests = shuffled(digest for digest, reference in pairs if reference)
    if not digests and not unmatched:
        raise InputError(no_references_message(dataset))
    return digests


def _generator_plan(recipe: StagedRecipe, training: list[str], explained: list[str]) -> dict[str, frozenset[str]]:
    """The generators to train, each with the questions that it must not see. The first is the one that ships."""
    if recipe.explanation_protocol == "disjoint":
        return {"": frozenset(explained[max(int(recipe.generator_share * len(set(training))), 1) :])}
    folds = recipe.explanation_folds if recipe.explanation_protocol == "folds" and explained else 0
    return {"": frozenset()} | {f"fold-{fold + 1}": frozenset(explained[fold::folds]) for fold in range(folds)}


def _start_of(stage: str, init_from: str | Path | None) -> Path | None:
    part = ModelFolder(init_from).part(stage) if init_from else None
    return part.path if part else None
