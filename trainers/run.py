"""One model's run, from a recipe and a dataset folder to a model folder."""

import gc
import logging
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from transformers import set_seed

from tellapart.data_builders.dataset_folder import DatasetFolder, row_digests, take_rows
from tellapart.inference.batching import is_out_of_memory, token_counts
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.storage.digests import digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import intact_manifest
from tellapart.storage.manifests import ModelManifest
from tellapart.storage.outputs import writing
from tellapart.storage.replacing import WORK_FOLDERS, check_replaceable
from tellapart.trainers.arguments import TellapartArguments
from tellapart.trainers.exporting import export_model
from tellapart.trainers.loop import checkpoints
from tellapart.trainers.loop.base_trainer import TellapartTrainer
from tellapart.trainers.new_model import new_model, with_fitting_length, with_lora
from tellapart.trainers.provenance import describe_run, run_identity
from tellapart.trainers.recipes.recipe import GenerationSettings, Recipe
from tellapart.trainers.schedule import halve_batch_per_step, make_arguments
from tellapart.trainers.tasks.task import Sources, Task

logger = logging.getLogger(__name__)


def run_recipe(recipe: Recipe, dataset: DatasetFolder, out: Path, sources: Sources, facts: dict[str, Any]) -> None:
    """Train, or go on training, and export. `facts` go into the model's manifest."""
    check_replaceable(out, "model", keep=WORK_FOLDERS)
    start = ModelFolder(sources.init_from).require(_role(recipe)) if sources.init_from else None
    if start and start.kind != recipe.kind:
        raise InputError(f"{start.name} is a {start.kind.name} model. Give --init-from a {recipe.kind.name} model.")
    if start and not start.kind.picks_choice:
        for split in dataset.evaluation_splits:
            start.refuse_seen(row_digests(dataset.split(split)), split)
    task: Task = resolve_name(recipe.kind.task).prepare(recipe, dataset, sources)
    args = make_arguments(recipe, out / "checkpoints", len(task.train), task.best_by if task.validation else None)
    task.recipe = with_fitting_length(task, start)
    identity = run_identity(task, args, start)
    run = digest_value([identity, recipe.fields_of(GenerationSettings)])
    if is_trained(out, run):
        return
    with args.main_process_first(local=False):
        checkpoints.claim_folder(out, identity, write=args.should_save)

    trainer = _train(task, args, start)
    model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False, keep_torch_compile=False)
    parts = dict(task.parts)
    if recipe.run.lora_rank:
        if recipe.run.save_adapter and args.should_save:
            parts["adapter"] = out / "checkpoints" / "adapter"
            with writing(parts["adapter"]):
                model.save_pretrained(parts["adapter"])
        model = model.merge_and_unload()
    trained = LoadedModel(model.eval(), trainer.processing_class)
    # Token by token, casting the weights again costs a generator more than it saves.
    with trainer.accelerator.autocast() if recipe.kind.picks_choice else nullcontext():
        results = task.finish(trained)
    if args.should_save:
        seen = {*row_digests(task.train), *(start.trained_questions if start else ())}
        manifest = describe_run(task, trainer, start) | facts | {"results": results, "run": run}
        export_model(out, trained, manifest, seen, parts)
        logger.info(f"Wrote {out}.")
    trainer.accelerator.wait_for_everyone()


def _role(recipe: Recipe) -> str:
    """The name under which a CPACE folder holds a model of this kind."""
    return "generator" if recipe.kind.makes == "explanation" else recipe.run.model


def is_trained(out: Path, inputs: str) -> bool:
    """Whether `out` holds a whole model whose manifest has this digest of its inputs. Says so if it does."""
    manifest = intact_manifest(out, ModelManifest)
    if not manifest or inputs not in (manifest.run, manifest.stage_inputs):
        return False
    logger.info(f"{out} is already trained with these inputs.")
    return True


def _train(task: Task, args: TellapartArguments, start: ModelFolder | None) -> TellapartTrainer:
    while True:
        trainer = _new_trainer(task, args, start)
        try:
            trainer.train_to_best()
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            # One process cannot change its batch alone: the others are waiting for its gradients.
            if args.world_size > 1 or not halve_batch_per_step(args):
                raise InputError(
                    f"Out of memory with {args.per_device_train_batch_size} questions at a time. These help: a lower "
                    "--per_device_train_batch_size (the effective batch stays), --activation_checkpointing, "
                    "--lora_rank 8, a lower --max_length, or a dataset built with a lower --max-nodes."
                ) from error
            logger.warning(f"Out of memory: going on with {args.per_device_train_batch_size} questions at a time.")
        else:
            return trainer
        del trainer
        gc.collect()
        torch.cuda.empty_cache()


def _new_trainer(task: Task, args: TellapartArguments, start: ModelFolder | None) -> TellapartTrainer:
    set_seed(args.seed)
    model, processor = new_model(task, start)
    if task.recipe.run.lora_rank:
        model = with_lora(model, task.recipe.run.lora_rank, args.freeze_layers)
    trainer = resolve_name(task.recipe.kind.trainer)(
        model, args, processing_class=processor, train_dataset=task.train, eval_dataset=task.validation
    )
    if task.validation:  # Sorted by length, it needs little padding.
        order = np.argsort(token_counts(processor, task.validation), kind="stable")
        trainer.eval_dataset = take_rows(task.validation, order.tolist())
    return trainer
