"""A question and all its choices as one sequence, so that the question is encoded once."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

# These can be told a token's place by its position id. DeBERTa counts the distance in the sequence.
BACKBONES = ("albert", "bert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")
_LONGEST = 512  # Beyond it, attention would cost more than the sharing saves.


class Packing(NamedTuple):
    """Where the tokens of [pairs, tokens] stand in [sequences, slots], and back. Both count through all rows."""

    sources: Tensor  # [sequences, slots]
    parts: Tensor  # [sequences, slots]: 1 for the question, 2 and up for the choices, and 0 for padding.
    slots: Tensor  # [pairs, tokens]


def pack(input_ids: Tensor, attention_mask: Tensor, choice_starts: Tensor) -> Packing:
    """Neighbouring pairs that begin with the same tokens share them."""
    width = input_ids.shape[1]
    sources, parts, sequences, places, last = list[list[int]](), list[list[int]](), [], [], None
    pairs = zip(input_ids.tolist(), attention_mask.sum(1).tolist(), choice_starts.tolist(), strict=True)
    for pair, (tokens, length, start) in enumerate(pairs):
        own = range(pair * width, pair * width + length)
        if tokens[:start] != last or len(sources[-1]) + length - start > _LONGEST:
            last = tokens[:start]
            sources.append(list(own[:start]))
            parts.append([1] * start)
        first = len(sources[-1])
        places.append([*range(start), *range(first, first + length - start), *[0] * (width - length)])
        sequences.append([len(sources) - 1])
        sources[-1] += own[start:]
        parts[-1] += [parts[-1][-1] + 1] * (length - start)
    padded = [pad_sequence(list(map(torch.tensor, it)), batch_first=True) for it in (sources, parts)]
    slots = torch.tensor(places) + torch.tensor(sequences) * padded[0].shape[1]
    return Packing(*(it.to(input_ids.device) for it in (*padded, slots)))


def unpack(states: Tensor, slots: Tensor) -> Tensor:
    """[sequences, slots, width] to [pairs, tokens, width]."""
    return states.flatten(0, 1).index_select(0, slots.flatten()).unflatten(0, slots.shape)


def unpack_attention(weights: Tensor, slots: Tensor, attention_mask: Tensor) -> Tensor:
    """[sequences, heads, slots, slots] to [pairs, heads, tokens, tokens]."""
    sequences, places = slots[:, :1, None] // weights.shape[-1], slots % weights.shape[-1]
    own = weights[sequences, :, places[:, :, None], places[:, None, :]].permute(0, 3, 1, 2)
    return own * attention_mask[:, None, None, :]


def attention_bias(parts: Tensor, dtype: torch.dtype) -> Tensor:
    """[sequences, 1, slots, slots]. A token reads the question and its own part, so no choice affects another."""
    readable = (parts[:, None, :] == 1) | (parts[:, None, :] == parts[:, :, None])
    return (~readable[:, None]).to(dtype) * torch.finfo(dtype).min


def distance_correction(encoder: Any, position_ids: Tensor) -> Tensor:
    """[sequences, heads, slots, slots]. MPNet adds a bias for the distance in slots; this makes it one in positions."""
    slots = torch.arange(position_ids.shape[1], device=position_ids.device)[None]
    wanted, added = (
        encoder.relative_attention_bias(encoder.relative_position_bucket(it[:, None, :] - it[:, :, None]))
        for it in (position_ids, slots)
    )
    return (wanted - added).permute(0, 3, 1, 2)
