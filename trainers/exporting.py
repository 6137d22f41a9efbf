"""Writing a model folder, at the end of a run or from a trainer that a user drives from Python."""

import copy
import json
import logging
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from transformers import PreTrainedModel, Trainer

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.graphs.editing.stored import read_corrections
from tellapart.hub_cards.cards import write_card
from tellapart.hub_cards.model_code import shipped_code
from tellapart.inference.model_folder import LoadedModel, ModelFolder, model_digest, stored_source, unknown_dataset
from tellapart.modeling import pipeline_multiple_choice, saving
from tellapart.modeling.kinds import kind_of, source_of
from tellapart.modeling.saving import ORIGIN, class_reference
from tellapart.storage.digests import is_inside, question_digest
from tellapart.storage.errors import InputError, WriteError
from tellapart.storage.folders import (
    folder_kind,
    link_stored,
    read_inventory,
    read_manifest,
    read_progress,
    write_manifest,
)
from tellapart.storage.manifests import ModelManifest
from tellapart.storage.outputs import MANIFEST, only_writer, write_text, writing
from tellapart.storage.replacing import WORK_FOLDERS, keep_edited_card, replacing_folder
from tellapart.trainers.provenance import describe_run
from tellapart.trainers.recipes.recipe import Recipe

logger = logging.getLogger(__name__)

_SETTINGS = (
    *("num_train_epochs", "max_steps", "optimizer", "learning_rate", "new_layers_learning_rate", "weight_decay"),
    *("warmup_steps", "freeze_encoder_epochs", "freeze_embeddings", "freeze_layers", "seed"),
)


def export_model(
    out: Path,
    trained: LoadedModel,
    facts: Mapping[str, Any],
    trained_questions: Collection[str],
    parts: Mapping[str, Path],
) -> None:
    """Write a whole model folder. `parts` are folders to hold, such as the graph, by the name that they get."""
    kind, config = kind_of(trained.model), trained.model.config
    code = shipped_code(*trained)
    config.auto_map = {auto_class.__name__: class_reference(trained.model) for auto_class in kind.auto_classes}
    config.auto_map["AutoConfig"] = class_reference(config)
    if kind.picks_choice:
        config.custom_pipelines = pipeline_multiple_choice.PIPELINES
        # A model that runs an earlier release's code does not bring these.
        for module in (pipeline_multiple_choice, saving):
            code.setdefault(f"{module.__name__.rpartition('.')[2]}.py", source_of(module))
    with replacing_folder(out, "model", keep=WORK_FOLDERS) as staging:
        with writing(out, Exception):
            PreTrainedModel.save_pretrained(trained.model, staging)  # The manifest and `parts` replace what ours adds.
            trained.processor.save_pretrained(staging)
        for name, source in code.items():
            write_text(staging / name, source)
        for weights in staging.glob("model*.safetensors"):  # They are written for their owner's eyes only.
            shutil.copymode(staging / "config.json", weights)
        write_text(staging / saving.TRAINED_QUESTIONS, json.dumps({"digests": sorted(trained_questions)}))
        for name, folder in parts.items():
            link_stored(folder, staging / name)
        manifest = ModelManifest(
            **facts,
            model=kind.name,
            model_class=getattr(trained.model, "model_class", None),
            backbone=config.backbone_name,
            digest=model_digest(staging),
        )
        write_card(staging, manifest)
        write_manifest(staging, manifest)


class _UnknownDataset(DatasetFolder):
    """Stands for the folder of rows that a trainer was given without it."""

    def __init__(self, model: Any) -> None:
        self.name = "a trainer with no dataset_folder"
        self.manifest = unknown_dataset(getattr(model.config, "relations", None))

    @property
    def parts(self) -> dict[str, Path]:
        return {}


@contextmanager
def exported_in(place: Path, trainer: Trainer, dataset: DatasetFolder, scored: bool = True) -> Iterator[Path]:
    """A passing model folder in `place`, where there is room for weights and the graph can be linked.

    Every process must call it. The trainer's own model is left as it is, so that training can go on.
    """
    trained = LoadedModel(_plain_copy(trainer), trainer.processing_class)
    kind, rows = kind_of(trained.model), trainer.train_dataset or []
    digests = [question_digest(row["question"], row.get("choices") or (), row.get("context_digest")) for row in rows]
    verdict = {"verdict": True} if getattr(trained.processor, "verdict", False) else {}
    recipe = Recipe(kind.name, {name: getattr(trainer.args, name) for name in _SETTINGS} | verdict)
    task = resolve_name(kind.task)(recipe, dataset, rows, None)
    results = task.finish_own_rows(trained, digests, trainer.eval_dataset if scored else None)
    place.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=place) as scratch:
        if trainer.is_world_process_zero():
            start = _starting_model(trained.model)
            earlier = start.trained_questions if start and start.is_whole else trained.model._origin.trained_questions  # noqa: SLF001
            manifest = describe_run(task, trainer, start) | {"results": results, "own_rows": True, "run": None}
            export_model(Path(scratch) / "model", trained, manifest, {*digests, *earlier}, task.parts)
        yield Path(scratch) / "model"


def save_trainer(trainer: Trainer, out: Path) -> bool:
    """Put a model folder's files into `out`, beside any checkpoints. False if the stock files must be written too."""
    # Programs expect an adapter where they saved one, and it would be applied twice beside merged weights.
    has_adapter = hasattr(trainer.accelerator.unwrap_model(trainer.model), "peft_config")
    if not trainer.is_world_process_zero():
        return True
    folder = out / "merged" if has_adapter else out
    _refuse_replacing_edits(folder, trainer.dataset_folder)
    try:
        dataset = DatasetFolder(trainer.dataset_folder) if trainer.dataset_folder else _UnknownDataset(trainer.model)
        scored = trainer.args.world_size == 1  # Scoring would wait for the others, which need not have called this.
        with only_writer(folder / MANIFEST), writing(out), exported_in(folder, trainer, dataset, scored) as exported:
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


def refuse_undoing_edits(start: Path | None, dataset: DatasetFolder) -> None:
    """The model that comes of `start` will hold the dataset's graph, which must not be from before an edit."""
    manifest = read_manifest(start, ModelManifest) if start and folder_kind(start) == "model" else None
    if not (start and manifest and manifest.edited_graph and "graph" in dataset.parts):
        return
    corrections = read_corrections(start / "graph")
    is_unedited = manifest.dataset.graph.digest == dataset.graph.digest != manifest.edited_graph.digest
    if is_unedited or any(dataset.graph.edges(*corrections.fact_now(it)) for it in corrections.removed):
        raise InputError(
            f"The graph of {start} was edited after training, and that of {dataset.name} lacks the edits, so the new "
            f"model would lose them. Build the dataset again with --graph {start / 'graph'}."
        )


def _refuse_replacing_edits(out: Path, dataset_folder: str | Path | None) -> None:
    if not (read_progress(out / MANIFEST).get("edited_graph") and (out / "graph").exists()):
        return
    graph = DatasetFolder(dataset_folder).parts.get("graph") if dataset_folder else None
    if not graph or read_progress(graph / MANIFEST) != read_progress(out / "graph" / MANIFEST):
        raise InputError(
            f"The graph of {out} was edited after training, and would be lost. Save to a new folder, or give the "
            f"trainer a dataset_folder that was built with --graph {out / 'graph'}."
        )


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
        with suppress(OSError):  # An empty folder of corrections would be taken for a damaged one.
            os.removedirs((out / name).parent)
    for name in [*names, MANIFEST]:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (exported / name).replace(out / name)


def _plain_copy(trainer: Trainer) -> Any:
    """With no wrapper for mixed precision, and any LoRA merged."""
    from peft import PeftModel

    model = copy.deepcopy(trainer.accelerator.unwrap_model(trainer.model, keep_torch_compile=False))
    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    return (model.merge_and_unload() if isinstance(model, PeftModel) else model).eval()
