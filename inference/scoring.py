"""A choice model's scores for rows, and the answers that follow from them."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import nn

from tellapart.inference.batching import map_batches, processes, token_counts
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)

BATCH_SIZE = 16

Scores = NDArray[np.float64]


def probabilities_of(loaded: LoadedModel, rows: Any, batch_size: int = BATCH_SIZE) -> list[Scores]:
    return to_probabilities(score_rows(loaded, rows, batch_size), loaded.model.config.calibration_temperature)


def score_rows(loaded: LoadedModel, rows: Any, batch_size: int = BATCH_SIZE) -> list[Scores]:
    """The logits: one array for each of `rows` (a list or a `Dataset`), as long as its choices."""
    model, processor = loaded

    def score(batch: list[dict[str, Any]]) -> list[Scores]:
        inputs = processor(batch).to(model.device)
        inputs.pop("labels", None)
        logits = model(**inputs).logits.cpu().double().numpy()
        return [scores[: len(row["choices"])] for row, scores in zip(batch, logits, strict=True)]

    already = processor.truncated
    logits = map_batches(score, rows, token_counts(processor, rows), batch_size, "Scoring")
    if cut := processor.truncated - already:
        logger.warning(f"{cut:,} of {len(rows):,} questions were cut to fit {processor.max_length} tokens.")
    return logits


def to_probabilities(logits: Sequence[Scores], temperature: float) -> list[Scores]:
    return [softmax(scores / temperature) for scores in logits]


def predictions_of(scores: Sequence[Scores]) -> list[int]:
    # Rounded, so that a repeated choice goes to its first position and not to the noise of one batch size.
    return [int(np.argmax(row >= row.max() - 1e-6)) for row in scores]


def ensemble(members: Sequence[Sequence[Scores]]) -> list[Scores]:
    """The mean of several models' probabilities for each question."""
    return [np.mean(probabilities, axis=0) for probabilities in zip(*members, strict=True)]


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
