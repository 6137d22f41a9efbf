"""Strings and look-up tables as plain arrays, which open at once however large they are."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest


def save_array(folder: Path, name: str, array: NDArray[Any]) -> None:
    np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_array(folder: Path, name: str) -> NDArray[Any]:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))


def save_strings(folder: Path, name: str, strings: Sequence[str] | pa.Array) -> None:
    _, offsets, text = pa.array(strings, pa.large_string()).buffers()
    offsets = np.frombuffer(offsets, np.int64, len(strings) + 1)
    save_array(folder, f"{name}.offsets", offsets)
    save_array(folder, f"{name}.bytes", np.frombuffer(text, np.uint8, offsets[-1]))


class Strings:
    """A memory-mapped list of strings."""

    def __init__(self, folder: Path, name: str) -> None:
        self._offsets = load_array(folder, f"{name}.offsets").data
        self._bytes = load_array(folder, f"{name}.bytes").data

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, position: int) -> str:
        return str(self._bytes[self._offsets[position] : self._offsets[position + 1]], "utf-8")

    def __iter__(self) -> Iterator[str]:
        whole = self._bytes
        return (str(whole[start:end], "utf-8") for start, end in pairwise(self._offsets))

    def take(self, positions: NDArray[np.int32]) -> pa.Array:
        """The strings at `positions`, with no Python object for any of them."""
        whole = pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self._offsets), pa.py_buffer(self._bytes))
        return whole.take(positions).cast(pa.string())


def hash_key(key: str) -> int:
    return xxh3_64_intdigest(key.encode())


def hash_keys(keys: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, keys)), np.uint64)


class HashIndex:
    """Sorted 64-bit hashes of keys. A key's positions here are its positions in the arrays stored alongside."""

    def __init__(self, folder: Path, name: str) -> None:
        self._hashes = load_array(folder, name).data

    def __iter__(self) -> Iterator[int]:
        return iter(self._hashes)

    def find(self, key: str) -> range:
        return self.at(xxh3_64_intdigest(key.encode()))

    def at(self, wanted: int) -> range:
        start = end = bisect_left(self._hashes, wanted)
        while end < len(self._hashes) and self._hashes[end] == wanted:
            end += 1
        return range(start, end)
