"""What a CPU is spared while it trains. Nothing here outlasts the training or changes a stored weight."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

from tellapart.inference.int8_layers import multiply_in_int8

# Plain attention keeps a table of tokens by tokens for the backward pass, which is too large for longer inputs.
_SHORT_INPUT = 128


@contextmanager
def frozen_in_int8(model: Any) -> Iterator[None]:
    layers = multiply_in_int8(model.backbone)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


@contextmanager
def saving_cpu_time(model: Any, max_length: int | None) -> Iterator[None]:
    """In bf16."""
    backbone = model.backbone
    with ExitStack() as undo:
        # Autocast remembers its copy of a weight only if that weight trains, and would copy the others at each use.
        for layer in backbone.modules():
            if type(layer) is nn.Linear and not any(it.requires_grad for it in layer.parameters()):
                undo.enter_context(_converted_once(layer))
        # The fused kernel takes a fifth of a step to go backward.
        if backbone.config._attn_implementation == "sdpa" and max_length and max_length <= _SHORT_INPUT:
            backbone.set_attn_implementation("eager")
            undo.callback(backbone.set_attn_implementation, "sdpa")
        yield


@contextmanager
def _converted_once(layer: nn.Linear) -> Iterator[None]:
    copies: dict[str, Any] = {}

    def forward(states: torch.Tensor) -> torch.Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return nn.Linear.forward(layer, states)
        if not copies:  # Not sooner, since a run that resumes loads its weights after it starts.
            copies.update((name, it.to(torch.bfloat16)) for name, it in layer.named_parameters())
        return nn.functional.linear(states, **copies)

    layer.forward = forward  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        del layer.forward
