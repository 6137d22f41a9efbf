"""From a recipe to `TellapartArguments` for this machine and this dataset."""

import logging
import math
import os
import sys
from pathlib import Path
from typing import Any

import torch
from transformers.integrations import get_available_reporting_integrations

from tellapart.inference.scoring import is_fast_at_bf16
from tellapart.storage.errors import InputError
from tellapart.trainers.arguments import TellapartArguments
from tellapart.trainers.recipes.recipe import Recipe

logger = logging.getLogger(__name__)

_DEFAULTS: dict[str, Any] = {
    "eval_strategy": "epoch",
    "save_strategy": "epoch",
    "save_total_limit": 2,
    "logging_steps": 20,
    "report_to": "none",
}
_FOR_VALIDATION = ("eval_", "early_stopping_patience", "metric_for_best_model", "greater_is_better")


def make_arguments(recipe: Recipe, folder: Path, examples: int, best_by: str | None) -> TellapartArguments:
    """`best_by` names the metric that picks the best checkpoint, or is None where nothing can be validated."""
    fields: dict[str, Any] = _DEFAULTS | {"metric_for_best_model": best_by} | recipe.fields_of(TellapartArguments)
    fields["push_to_hub"] = False  # The stock push would upload checkpoints; the run pushes the exported model.
    fields["auto_find_batch_size"] = False  # The stock search would shrink the effective batch; the run's does not.
    if "eval_steps" in recipe.fields and "eval_strategy" not in recipe.fields:
        fields["eval_strategy"] = "steps"
    if not torch.accelerator.is_available():
        fields["use_cpu"] = True
    if fields.get("use_cpu"):
        fields.setdefault("dataloader_pin_memory", False)
    if not {"bf16", "fp16"} & fields.keys() and os.environ.get("ACCELERATE_MIXED_PRECISION", "no") == "no":
        fields["bf16"] = is_fast_at_bf16(fields.get("use_cpu", False))
    batch_size = _effective_batch_size(recipe)
    fields |= _stretched_for_small_data(recipe, fields, math.ceil(examples / batch_size))
    fields.setdefault("save_steps", 200 if fields["save_strategy"] == "steps" else sys.maxsize)  # The clock decides.
    if best_by is None:
        for name, value in recipe.overrides.items():
            if name.startswith(_FOR_VALIDATION) and value not in (None, 0, "no"):
                logger.warning(f"--{name} has no effect, since this run has nothing to validate on while it trains.")
        fields |= {"eval_strategy": "no", "eval_on_start": False, "metric_for_best_model": None}
    try:
        args = TellapartArguments(output_dir=str(folder), **fields)
    except ValueError as error:
        raise InputError(str(error)) from error
    if fields.get(args.mixed_precision) is False:  # The stock arguments heed a true flag, and else the launcher.
        args.mixed_precision = "no"
    _share_batch(args, batch_size, fields)
    if args.dataloader_num_workers and not args.dataloader_prefetch_factor:
        # The loop takes all parts of a batch at once, so the workers must stay a whole batch ahead.
        parts = math.ceil(args.gradient_accumulation_steps / args.dataloader_num_workers)
        args.dataloader_prefetch_factor = max(parts, 2)
    _check(args, best_by)
    return args


def halve_batch_per_step(args: TellapartArguments) -> bool:
    """Take smaller steps towards the same effective batch, if there are any."""
    share = args.per_device_train_batch_size * args.gradient_accumulation_steps
    if args.per_device_train_batch_size == 1:
        return False
    _split_share(args, share, most=args.per_device_train_batch_size // 2)
    args.per_device_eval_batch_size = min(args.per_device_eval_batch_size, args.per_device_train_batch_size)
    return True


def _check(args: TellapartArguments, best_by: str | None) -> None:
    """Refuse now what the stock loop would stumble over later, perhaps after an epoch."""
    if args.save_steps <= 0:
        raise InputError(f"save_steps is {args.save_steps}. Give a number above 0, or --save_strategy no.")
    if args.dataloader_persistent_workers and not args.dataloader_num_workers:
        raise InputError("dataloader_persistent_workers needs workers. Give --dataloader_num_workers too.")
    if best_by and (args.metric_for_best_model or "loss").removeprefix("eval_") not in (best_by, "loss"):
        known = " or ".join(dict.fromkeys([best_by, "loss"]))
        raise InputError(f'metric_for_best_model is "{args.metric_for_best_model}". Give {known}.')
    if missing := sorted(set(args.report_to) - set(get_available_reporting_integrations())):
        raise InputError(
            f"report_to names {missing[0]}, which is not an installed tracker. Install it, or leave it out."
        )


def _effective_batch_size(recipe: Recipe) -> int:
    given = recipe.overrides
    if "batch_size" not in given and {"per_device_train_batch_size", "gradient_accumulation_steps"} <= given.keys():
        processes = int(os.environ.get("WORLD_SIZE", 1))  # Both stock flags together keep their stock meaning.
        return given["per_device_train_batch_size"] * given["gradient_accumulation_steps"] * processes
    return recipe.run.batch_size


def _share_batch(args: TellapartArguments, batch_size: int, fields: dict[str, Any]) -> None:
    parts = args.world_size * args.gradient_accumulation_steps
    if parts < 1 or batch_size % parts:
        raise InputError(
            f"A batch of {batch_size} cannot be shared evenly among {args.world_size} processes and "
            f"{args.gradient_accumulation_steps} accumulation steps. Give --batch_size a multiple of {max(parts, 1)}."
        )
    most = fields.get("per_device_train_batch_size", batch_size)
    if most > batch_size:
        logger.warning(f"per_device_train_batch_size {most} is over the effective batch. --batch_size raises that.")
    _split_share(args, batch_size // args.world_size, max(min(most, batch_size // parts), 1))
    args.per_device_eval_batch_size = fields.get("per_device_eval_batch_size", args.per_device_train_batch_size)


def _split_share(args: TellapartArguments, share: int, most: int) -> None:
    args.per_device_train_batch_size = next(size for size in range(most, 0, -1) if share % size == 0)
    args.gradient_accumulation_steps = share // args.per_device_train_batch_size


def _stretched_for_small_data(recipe: Recipe, fields: dict[str, Any], steps_per_epoch: int) -> dict[str, Any]:
    """New layers need a number of steps whatever the dataset's size, unless the user set the length of the run."""
    epochs, least = fields.get("num_train_epochs", 3), recipe.run.min_steps
    if "num_train_epochs" in recipe.overrides or "max_steps" in fields or steps_per_epoch * epochs >= least:
        return {}
    logger.info(f"The dataset is small, so training takes min_steps, {least}, in place of {epochs:g} epochs.")
    every = math.ceil(least / math.ceil(epochs))
    by_steps = {"eval_strategy": "steps", "eval_steps": every, "save_strategy": "steps", "save_steps": every}
    return {"max_steps": least} | {name: value for name, value in by_steps.items() if name not in recipe.fields}
