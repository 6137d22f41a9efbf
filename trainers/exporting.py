"""Writing a model folder."""

import json
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel

from tellapart.hub_cards.cards import write_card
from tellapart.hub_cards.model_code import shipped_code
from tellapart.inference.model_folder import LoadedModel, model_digest
from tellapart.modeling import pipeline_multiple_choice, saving
from tellapart.modeling.code_digests import digest_code, source_of
from tellapart.modeling.kinds import kind_of
from tellapart.storage.folders import link_stored, write_manifest
from tellapart.storage.manifests import ModelManifest
from tellapart.storage.outputs import write_text, writing
from tellapart.storage.replacing import WORK_FOLDERS, replacing_folder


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
    config.code_digests = {name: digest_code(source) for name, source in code.items()}
    config.auto_map = {auto_class.__name__: _reference(trained.model) for auto_class in kind.auto_classes}
    config.auto_map["AutoConfig"] = _reference(config)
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


def _reference(instance: Any) -> str:
    return f"{type(instance).__module__.rpartition('.')[2]}.{type(instance).__name__}"
