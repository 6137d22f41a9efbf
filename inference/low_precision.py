"""Scoring in bf16, which a device with instructions for it does several times faster."""

import logging
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from tellapart.inference.batching import processes
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)


def is_fast_at_bf16(on_cpu: bool) -> bool:
    if on_cpu:
        return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def gains_from_bf16(folders: Sequence[ModelFolder]) -> bool:
    """Where bf16 would be slower, the user is told that it is left off."""
    if any(folder.kind.takes_open for folder in folders):
        raise InputError("--bf16 does not speed up a model from `learn`, which encodes little. Leave it out.")
    if not (is_fast := is_fast_at_bf16(processes().device.type == "cpu")):
        logger.warning("This device has no instructions for bf16, which would be slower. It is left off.")
    return is_fast


def switch_to_bf16(model: Any) -> None:
    """For good, so only for a model that nobody else holds. Sums, norms and softmaxes stay in fp32."""
    for layer in model.backbone.modules():
        if type(layer) is nn.Linear:  # Autocast would convert its weights again at each use.
            layer.bfloat16()
    model.forward = torch.autocast(model.device.type, torch.bfloat16)(model.forward)
