"""The model and processor that a run starts from."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn
from transformers import AutoTokenizer

from tellapart.hub_cards.model_code import load_model_class
from tellapart.inference.batching import measure_rows
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.modeling.node_table import NODE_TABLE
from tellapart.modeling.saving import Origin
from tellapart.storage.errors import InputError
from tellapart.storage.manifests import NodeVectors
from tellapart.trainers.loop.backbone_settings import in_lowest_layers
from tellapart.trainers.recipes.recipe import Recipe
from tellapart.trainers.tasks.task import Task

logger = logging.getLogger(__name__)

_LENGTH_STEP = 32


def new_model(task: Task, start: ModelFolder | None) -> LoadedModel:
    recipe, own = task.recipe, task.recipe.run.model_class
    model_class = load_model_class(own, recipe.kind) if own else recipe.kind.model
    vectors = _node_vectors(task, start)
    sizes = {"node_vector_size": vectors.size} if vectors else {}
    with _naming_the_backbone(recipe):
        made = _from_trained(task, model_class, start) if start else _from_backbone(task, model_class, sizes)
    # So that its checkpoints retrieve as it does.
    made.model._origin = Origin(task.dataset.manifest.as_json())  # noqa: SLF001
    made.processor.limit_to(made.model.token_limit)
    if vectors:
        made.processor.open_node_vectors(task.dataset.graph.folder / NODE_TABLE)
    if recipe.kind.reads_subgraphs:
        relations = task.dataset.manifest.graph.relations
        made.processor.expect_relations(relations)
        if rare := sorted(set(relations) - set(made.processor.relations)):
            logger.info(
                f"{len(rare):,} of the graph's {len(relations):,} relations are on no edge of a training question, so "
                f"the model will leave their edges out: {', '.join(rare[:10])}{', ...' * (len(rare) > 10)}."
            )
    return made


def with_fitting_length(task: Task, start: ModelFolder | None) -> Recipe:
    """The task's recipe, with a number in place of `max_length: auto`. The processor's default is the least."""
    recipe, processor_class = task.recipe, task.recipe.kind.processor
    if recipe.fields.get("max_length") != "auto":
        return recipe
    settings = {name: value for name, value in recipe.fields_of(processor_class).items() if name != "max_length"}
    with _naming_the_backbone(recipe):
        tokenizer = AutoTokenizer.from_pretrained(start.path if start else recipe.run.backbone, trust_remote_code=False)
        processor = processor_class(tokenizer, **settings)
    splits = filter(None, (task.train, task.validation))
    lengths = [length for rows in splits for length in measure_rows(processor.whole_lengths, rows)]
    length = min(fitting_length(lengths, processor.max_length), processor.token_limit)
    if length > processor.max_length:
        logger.info(f"The longest input has {max(lengths):,} tokens, so max_length is {length}.")
    return replace(recipe, fields={**recipe.fields, "max_length": length})


def fitting_length(lengths: Sequence[int], least: int) -> int:
    """Room for the longest input, unless it is so far beyond the others that its batch would fill the memory."""
    wanted = min(max(lengths), 2 * np.percentile(lengths, 99, method="lower"))
    return max(least, _LENGTH_STEP * math.ceil(wanted / _LENGTH_STEP))


def check_backbone(recipe: Recipe) -> None:
    with _naming_the_backbone(recipe):
        recipe.kind.model._check_backbone(recipe.run.backbone)  # noqa: SLF001
        AutoTokenizer.from_pretrained(recipe.run.backbone)


@contextmanager
def _naming_the_backbone(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"The backbone {recipe.run.backbone} could not be loaded. Give --backbone a Hub id or a model's folder. "
            f"({str(error).splitlines()[0]})"
        ) from error
    except ValueError as error:
        raise InputError(f"{recipe.name} on {recipe.run.backbone}: {str(error).splitlines()[0]}") from error


def with_lora(model: Any, rank: int, frozen_layers: int = 0) -> Any:
    """Low-rank adapters on the backbone's linear layers above the frozen ones. The new layers still train in full."""
    from peft import LoraConfig, get_peft_model

    # The output layer is tied to the embeddings, so merging an adapter into it would change them too.
    output = model.backbone.get_output_embeddings()
    targets = [
        f"backbone.{name}"
        for name, module in model.backbone.named_modules()
        if isinstance(module, nn.Linear) and module is not output
    ]
    if not (upper := [name for name in targets if not in_lowest_layers(f"{name}.", frozen_layers)]):
        logger.warning(
            f"freeze_layers is {frozen_layers}, which holds all of this backbone, so LoRA has nothing to train. "
            "Give a lower --freeze_layers."
        )
    targets = upper or targets[-1:]  # peft needs one layer to wrap.
    kept = ["task_layers"] if hasattr(model, "task_layers") else None
    return get_peft_model(model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets, modules_to_save=kept))


def _node_vectors(task: Task, start: ModelFolder | None) -> NodeVectors | None:
    """What the graph's manifest says of its node vectors, if the model is to read them."""
    wanted = task.recipe.fields.get("use_node_vectors")
    vectors = task.dataset.manifest.graph.node_vectors if wanted else None
    if wanted and not vectors:
        raise InputError(
            f"{task.recipe.name} reads node vectors, and the graph of {task.dataset.name} has none. Make the graph "
            "with --node-vectors and --encoder and build again, or give --use_node_vectors false."
        )
    if start:
        had = start.manifest.dataset.graph.node_vectors if (start.path / NODE_TABLE).exists() else None
        before, now = (f"{it.method} under {it.encoder}" if it else "word embeddings" for it in (had, vectors))
        if before != now:
            raise InputError(
                f"{start.name} knows nodes by {before}, and this run by {now}. Set --use_node_vectors and the graph's "
                "--node-vectors and --encoder as they were."
            )
    return vectors


def _from_backbone(task: Task, model_class: Any, sizes: dict[str, int]) -> LoadedModel:
    recipe = task.recipe
    kind, backbone = recipe.kind, recipe.run.backbone
    shared = {"relations": list(task.relations)} if kind.reads_subgraphs else {}
    model = model_class.from_backbone(backbone, **recipe.fields_of(kind.config), **shared, **sizes)
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    return LoadedModel(
        model, kind.processor(tokenizer, **recipe.fields_of(kind.processor), **shared, **task.processor_settings)
    )


def _from_trained(task: Task, model_class: Any, start: ModelFolder) -> LoadedModel:
    """The layers are the trained model's, unless a flag overrides them. What they read is the recipe's."""
    recipe, relations, kind = task.recipe, task.relations, task.recipe.kind
    if "backbone" in recipe.overrides:
        raise InputError(f"--init-from {start.name} brings its own backbone. Leave --backbone out.")
    if (own := start.manifest.model_class) and not recipe.run.model_class:
        raise InputError(f"{start.name} has code of its own. Read it, then give --model_class {start.path / own}.")
    start.refuse_unknown_training()
    old, old_processor = start.load(model_class=model_class if own else None)
    old.config.name_or_path = ""  # A saved adapter would publish this local path.
    shared = {}
    if kind.reads_subgraphs:
        added = [name for name in relations if name not in old.config.relations]
        logger.info(f"{len(relations) - len(added)} relations keep their weights, and {len(added)} are new.")
        shared = {"relations": [*old.config.relations, *added]}
    settings = old.config.to_dict() | recipe.fields_of(kind.config, only_overrides=True) | shared
    model = model_class(model_class.config_class(**settings | {"model_type": model_class.config_class.model_type}))
    model.backbone, model.config.text_config = old.backbone, old.backbone.config
    if hasattr(old, "task_layers"):
        _copy_task_layers(old.task_layers, model.task_layers, start.name)
    else:
        model.generation_config = old.generation_config
    processor = kind.processor(
        old_processor.tokenizer, **recipe.fields_of(kind.processor), **shared, **task.processor_settings
    )
    processor.input_version = old_processor.input_version
    return LoadedModel(model.train(), processor)


def _copy_task_layers(old: nn.Module, new: nn.Module, name: str) -> None:
    trained, fresh = old.state_dict(), new.state_dict()
    for key in trained.keys() | fresh.keys():
        # The rows of new relations follow the known ones, and keep their random start.
        grows = ".relation_" in key
        if key not in trained or key not in fresh or trained[key].shape[grows:] != fresh[key].shape[grows:]:
            raise InputError(
                f"This run changes the shape of {name} (at {key}). Leave out the flags that set its layers."
            )
        fresh[key][: len(trained[key])] = trained[key]
