"""The training arguments that act on the backbone itself: freezing, dropout, checkpointing and a CPU's bf16."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn
from transformers.modeling_layers import GradientCheckpointingLayer

from tellapart.trainers.arguments import TellapartArguments

logger = logging.getLogger(__name__)

_LAYER_NUMBER = re.compile(r"(?:encoder|transformer|backbone)\.(?:layers?|block)\.(\d+)\.")
# Position tables that every layer shares would drag the gradient through the frozen layers too.
_BELOW_THE_LAYERS = re.compile(r"\.embeddings\.|encoder\.(?:relative_attention_bias|rel_embeddings|LayerNorm)\.")
# Plain attention keeps a table of tokens by tokens for the backward pass, which is too large for longer inputs.
_SHORT_INPUT = 128


def in_backbone(name: str) -> bool:
    return "task_layers" not in name


def in_lowest_layers(name: str, count: int) -> bool:
    return (match := _LAYER_NUMBER.search(name)) is not None and int(match[1]) < count


def prepare_backbone(model: Any, args: TellapartArguments) -> None:
    if args.freeze_embeddings:
        model.get_input_embeddings().requires_grad_(False)
    if args.freeze_layers:
        _freeze_lowest(model, args.freeze_layers)
    if args.backbone_dropout is not None:
        _set_dropout(model.backbone, args.backbone_dropout)
    if args.activation_checkpointing and not model.backbone.supports_gradient_checkpointing:
        _allow_checkpointing(model.backbone)


def _allow_checkpointing(module: nn.Module) -> None:
    """The layers of ALBERT and MPNet lack the base class through which transformers checkpoints a layer."""
    for child in module.children():
        if not isinstance(module, nn.ModuleList):
            _allow_checkpointing(child)
        elif not isinstance(child, GradientCheckpointingLayer):
            child.__class__ = type(type(child).__name__, (type(child), GradientCheckpointingLayer), {})


def _freeze_lowest(model: nn.Module, count: int) -> None:
    parameters = {name: parameter for name, parameter in model.named_parameters() if in_backbone(name)}
    if not any(map(_LAYER_NUMBER.search, parameters)):
        logger.warning("This backbone has no separate layers to freeze, so freeze_layers holds only its embeddings.")
    for name, parameter in parameters.items():
        if in_lowest_layers(name, count) or _BELOW_THE_LAYERS.search(name):
            parameter.requires_grad_(False)


def _set_dropout(backbone: nn.Module, rate: float) -> None:
    for module in backbone.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
        for name, value in vars(module).items():
            if name.endswith("dropout") and isinstance(value, float):  # BART and T5 keep bare rates.
                setattr(module, name, rate)


@contextmanager
def saving_cpu_time(model: Any, max_length: int | None) -> Iterator[None]:
    """What a CPU is spared while it trains in bf16. Nothing here outlasts the training or changes a stored weight."""
    backbone = model.backbone
    with ExitStack() as undo:
        # Autocast remembers its copy of a weight only if that weight trains, and would copy the others at each use.
        for layer in backbone.modules():
            if type(layer) is nn.Linear and not any(it.requires_grad for it in layer.parameters()):
                layer.forward = _converting_once(layer)  # type: ignore[method-assign]
                undo.callback(delattr, layer, "forward")
        # The fused kernel takes a fifth of a step to go backward.
        if backbone.config._attn_implementation == "sdpa" and max_length and max_length <= _SHORT_INPUT:  # noqa: SLF001
            backbone.set_attn_implementation("eager")
            undo.callback(backbone.set_attn_implementation, "sdpa")
        yield


def _converting_once(layer: nn.Linear) -> Callable[..., torch.Tensor]:
    copies: dict[str, Any] = {}

    def forward(states: torch.Tensor) -> torch.Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return nn.Linear.forward(layer, states)
        if not copies:  # Not sooner, since a run that resumes loads its weights after it starts.
            copies.update((name, it.to(torch.bfloat16)) for name, it in layer.named_parameters())
        return nn.functional.linear(states, **copies)

    return forward
