"""Scoring in bf16 or int8, which a device with instructions for it does several times faster."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from tellapart.inference.batching import processes
from tellapart.inference.int8_layers import is_fast_at_int8, multiply_in_int8
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)

Switch = Callable[[Any], None]


def is_fast_at_bf16(on_cpu: bool) -> bool:
    if on_cpu:
        return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def faster_scoring(folders: Sequence[ModelFolder], bf16: bool, int8: bool) -> Switch | None:
    """What to do to each loaded model. Where the precision would be slower, the user is told that it is left off."""
    if not (bf16 or int8):
        return None
    if bf16 and int8:
        raise InputError("--bf16 and --int8 cannot act together. Give one of them.")
    name, device = "bf16" if bf16 else "int8", processes().device
    if any(folder.kind.follows_paths for folder in folders):
        raise InputError(f"--{name} does not speed up a model from `learn`, which encodes little. Leave it out.")
    if is_fast_at_bf16(device.type == "cpu") if bf16 else is_fast_at_int8(device):
        return switch_to_bf16 if bf16 else _switch_to_int8
    logger.warning(f"This device has no instructions for {name}, which would be slower. It is left off.")
    return None


def _switch_to_int8(model: Any) -> None:
    multiply_in_int8(model.backbone.requires_grad_(False))


def switch_to_bf16(model: Any) -> None:
    """For good, so only for a model that nobody else holds. Sums, norms and softmaxes stay in fp32."""
    for layer in model.backbone.modules():
        if type(layer) is nn.Linear:  # Autocast would convert its weights again at each use.
            layer.bfloat16()
    model.forward = torch.autocast(model.device.type, torch.bfloat16)(model.forward)
