"""A model folder from a trainer that a user drives from Python, with no recipe."""

import copy
import logging
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from transformers import Trainer

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.questions.records import question_digest
from tellapart.inference.model_folder import LoadedModel, ModelFolder, stored_source, unknown_dataset
from tellapart.modeling.kinds import kind_of
from tellapart.modeling.saving import ORIGIN, Origin
from tellapart.storage.errors import InputError, WriteError
from tellapart.storage.file_checks import is_inside
from tellapart.storage.folders import folder_kind, read_inventory, read_progress
from tellapart.storage.outputs import MANIFEST, only_writer, writing
from tellapart.storage.replacing import keep_edited_card
from tellapart.trainers.exporting import export_model
from tellapart.trainers.provenance import describe_run
from tellapart.trainers.recipes.recipe import Recipe

logger = logging.getLogger(__name__)

_SETTINGS = (
    *("num_train_epochs", "max_steps", "optimizer", "learning_rate", "new_layers_learning_rate", "weight_decay"),
    *("warmup_steps", "freeze_encoder_epochs", "freeze_embeddings", "freeze_layers", "seed"),
)


class _UnknownDataset(DatasetFolder):
    """Stands for the folder of rows that a trainer was given without it."""

    def __init__(self, model: Any) -> None:
        self.name = "a trainer with no dataset_folder"
        self.manifest = unknown_dataset(getattr(model.config, "relations", None))

    @property
    def parts(self) -> dict[str, Path]:
        return {}


def export_trainer(trainer: Trainer, dataset: DatasetFolder, out: Path, scored: bool = True) -> None:
    """Every process must call it. The trainer's own model is left as it is, so that training can go on."""
    trained = LoadedModel(_plain_copy(trainer), trainer.processing_class)
    kind, rows = kind_of(trained.model), trainer.train_dataset or []
    digests = [question_digest(row["question"], row.get("choices") or (), row.get("context_digest")) for row in rows]
    recipe = Recipe(kind.name, {name: getattr(trainer.args, name) for name in _SETTINGS})
    task = resolve_name(kind.task)(recipe, dataset, rows, None)
    results = task.finish_own_rows(trained, digests, trainer.eval_dataset if scored else None)
    if trainer.is_world_process_zero():
        start = _starting_model(trained.model)
        origin = getattr(trained.model, "_origin", Origin())  # Earlier releases' stored code has none.
        earlier = start.trained_questions if start and start.is_whole else origin.trained_questions
        manifest = describe_run(task, trainer, start) | {"results": results, "own_rows": True, "run": None}
        export_model(out, trained, manifest, {*digests, *earlier}, task.parts)


def save_trainer(trainer: Trainer, out: Path) -> bool:
    """Put a model folder's files into `out`, beside any checkpoints. False if the stock files must be written too."""
    # Programs expect an adapter where they saved one, and it would be applied twice beside merged weights.
    has_adapter = hasattr(trainer.accelerator.unwrap_model(trainer.model), "peft_config")
    if not trainer.is_world_process_zero():
        return True
    try:
        dataset = DatasetFolder(trainer.dataset_folder) if trainer.dataset_folder else _UnknownDataset(trainer.model)
        folder = out / "merged" if has_adapter else out
        with only_writer(folder / MANIFEST), writing(out), TemporaryDirectory(prefix=".export-", dir=folder) as scratch:
            # Scoring would wait for the other processes, which need not have called this.
            export_trainer(trainer, dataset, exported := Path(scratch) / "model", trainer.args.world_size == 1)
            _move_files(exported, folder)
    except WriteError:
        raise
    except InputError as error:
        logger.warning(f"{out} loads with from_pretrained, but tellapart's commands cannot use it. {error}")
        (out / MANIFEST).unlink(missing_ok=True)  # It would describe the weights of an earlier save.
        return False
    if not trainer.dataset_folder:
        logger.warning(
            f"{out} holds no graph, so `ask` and `predict` need --graph, and retrieve with the default settings. To "
            "store those that the rows were made with, give the trainer dataset_folder=DIR."
        )
    if has_adapter:
        logger.warning(f"{out} holds the adapter alone. The model for tellapart's commands is {folder}.")
    return not has_adapter


def _starting_model(model: Any) -> ModelFolder | None:
    if not model.name_or_path:
        return None
    source = stored_source(model)
    is_saved = all((source / name).is_file() for name in (ORIGIN, "processor_config.json"))
    return ModelFolder(source) if is_saved or folder_kind(source) == "model" else None


def _move_files(exported: Path, out: Path) -> None:
    """The manifest goes last, so that a move that is cut short is seen as damage."""
    keep_edited_card(out, exported, "model")
    earlier, names = read_progress(out / MANIFEST).get("files", ()), read_inventory(exported, "model").files
    for name in filter(is_inside, {*earlier, ORIGIN} - set(names)):
        (out / name).unlink(missing_ok=True)
    for name in [*names, MANIFEST]:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (exported / name).replace(out / name)


def _plain_copy(trainer: Trainer) -> Any:
    """With no wrapper for mixed precision, and any LoRA merged."""
    from peft import PeftModel

    model = copy.deepcopy(trainer.accelerator.unwrap_model(trainer.model, keep_torch_compile=False))
    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    return (model.merge_and_unload() if isinstance(model, PeftModel) else model).eval()
