"""What a run was: enough to tell it from another, and to describe it on a card with no local path."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transformers import Trainer

from tellapart.data_builders.dataset_folder import column
from tellapart.hub_cards.model_code import read_model_class
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.digests import digest_value
from tellapart.trainers.arguments import TellapartArguments
from tellapart.trainers.recipes.flags import runnable_command
from tellapart.trainers.recipes.recipe import GenerationSettings, Recipe
from tellapart.trainers.tasks.task import Task

# Fields that say how a run is carried out or reported, not what it learns. They may change between its starts.
_OPERATIONAL = (
    *("per_device_", "gradient_accumulation_steps", "activation_checkpointing", "gradient_checkpointing"),
    *("bf16", "fp16", "tf32", "use_cpu", "torch_compile", "ddp_", "dataloader_"),
    *("log_", "logging_", "report_to", "run_name", "project", "disable_tqdm"),
    *("save_steps", "save_minutes", "save_total_limit", "push_to_hub", "hub_"),
)
_PACKAGES = ("tellapart", "torch", "transformers", "torch-geometric", "datasets", "accelerate", "peft")


def is_defining(name: str) -> bool:
    return not name.startswith(_OPERATIONAL)


def defining_fields(recipe: Recipe) -> dict[str, Any]:
    fields = {name: value for name, value in recipe.fields.items() if is_defining(name)}
    if reference := fields.get("model_class"):  # Its text decides, wherever the file lies.
        _, source, name = read_model_class(reference)
        fields["model_class"] = f"{name}, in code of digest {digest_value(source)}"
    return json.loads(json.dumps(fields, default=str))


def run_identity(task: Task, args: TellapartArguments, start: ModelFolder | None) -> dict[str, Any]:
    # The dataset's digest leaves out what other files gave, and which of its questions were kept back.
    names = ("question", "target", "statements", "spans", "paths")
    examples = [column(task.train, name) for name in names if name in task.train.column_names]
    # Decoding is settled after training, so a change to it exports the same weights again.
    decoding = task.recipe.fields_of(GenerationSettings)
    identity = {name: value for name, value in defining_fields(task.recipe).items() if name not in decoding} | {
        "batch_size": args.effective_batch_size,
        "max_steps": args.max_steps,
        "the dataset's digest": task.dataset.digest,
        "the training examples' digest": digest_value(examples),
        "the digest of --init-from": start and start.digest,
    }
    return json.loads(json.dumps(identity, default=str))


def describe_run(task: Task, trainer: Trainer, start: ModelFolder | None) -> dict[str, Any]:
    args, config = trainer.args, trainer.model.config
    # With --init-from, the backbone and the layers are not the recipe's.
    layers = {name: getattr(config, name) for name in task.recipe.fields_of(type(config))}
    settings = {**task.recipe.fields, **layers, "backbone": config.backbone_name}
    return {
        "recipe": task.recipe.name,
        "settings": json.loads(json.dumps(_publishable(settings), default=str)),
        "dataset": task.dataset.manifest,
        "oracle": getattr(trainer.processing_class, "oracle", None) or task.dataset.manifest.oracle,
        "knowledge": getattr(trainer.processing_class, "knowledge", None),
        "init_from": start and {"digest": start.digest, "dataset": start.manifest.dataset},
        "training": {
            "examples": len(task.train),
            "steps": trainer.state.global_step,
            "epochs": trainer.state.epoch,
            "effective_batch_size": args.effective_batch_size,
            "world_size": args.world_size,
            "device": args.device.type,
            "precision": trainer.precision,
        },
        "versions": {package: version(package) for package in _PACKAGES},
        **task.facts,
    }


def command_line(recipe: str | Path, flags: Mapping[str, Any], command: str = "train") -> str:
    """The command of a run, with each path cut down to its last part."""
    return runnable_command(Path(recipe).name, _publishable(flags), command)


def _publishable(fields: Mapping[str, Any]) -> dict[str, Any]:
    files = {name: Path(value) for name, value in fields.items() if name.endswith("model_class") and value}
    return {name: _without_paths(it) for name, it in {**fields, **files}.items() if not name.endswith("hub_token")}


def _without_paths(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_without_paths(item) for item in value]
    is_path = isinstance(value, str) and "/" in value and (Path(value).is_absolute() or Path(value).exists())
    return Path(value).resolve().name if is_path or isinstance(value, Path) else value
