"""The vectors of a graph's names or passages: encoded once, stored as bytes, and compared with questions."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.encoder import Encode, Vectors, remembering
from tellapart.storage.arrays import hash_keys, load_array, save_array
from tellapart.storage.progress import progress

logger = logging.getLogger(__name__)

_TEXTS_BETWEEN_SAVES = 4096
_ROWS_AT_A_TIME = 16_384
_QUERIES_AT_A_TIME = 512
_SAMPLE = 1024
_MOST_ROWS_KEPT = 8 * _ROWS_AT_A_TIME  # 200 MB as MiniLM's floats.


def write_vectors(
    folder: Path,
    name: str,
    texts: Sequence[str],
    encode: Encode,
    *,
    identity: str,
    work: Path,
    earlier: Iterable[Path] = (),
) -> None:
    """Store a vector for each text, encoding only those that neither `work` nor a graph folder in `earlier` holds.

    A row's key covers its text and the encoder's `identity`. New rows are saved in `work` as they are made, so that a
    stopped run goes on. The caller removes `work` once the graph is in place.
    """
    keys = hash_keys(f"{identity}\n{text}" for text in texts)
    found = _Found(keys)
    for place in earlier:
        found.add(place, name)
    for path in sorted(work.glob(f"{name}-*.vectors.npy")):
        found.add(work, path.name.removesuffix(".vectors.npy"))
    missing = np.flatnonzero(found.source < 0)
    missing = np.sort(missing[np.unique(keys[missing], return_index=True)[1]])
    if done := int((found.source >= 0).sum()):
        logger.info(f"{done:,} of the {len(texts):,} {name} are already encoded.")
    with progress(f"Encoding {name}", total=done + len(missing), initial=done, unit=f" {name}") as bar:
        for start in range(0, len(missing), _TEXTS_BETWEEN_SAVES):
            rows = missing[start : start + _TEXTS_BETWEEN_SAVES]
            part = f"{name}-{keys[rows[0]]:016x}"
            work.mkdir(parents=True, exist_ok=True)
            save_array(work, f"{part}.keys", keys[rows])
            save_array(work, "partial", _as_bytes(encode([texts[row] for row in rows.tolist()])))
            (work / "partial.npy").replace(work / f"{part}.vectors.npy")
            found.add(work, part)
            bar.update(len(rows))
    save_array(folder, f"{name}.keys", keys)
    found.write(folder / f"{name}.vectors.npy")


class _Found:
    """For each key, the stored table and the row that hold its vector."""

    def __init__(self, keys: NDArray[np.uint64]) -> None:
        self._keys = keys
        self._tables: list[Path] = []
        self._size = 0
        self.source, self._row = np.full(len(keys), -1), np.zeros(len(keys), np.int64)

    def add(self, folder: Path, name: str) -> None:
        try:
            keys, vectors = load_array(folder, f"{name}.keys"), load_array(folder, f"{name}.vectors")
        except (OSError, ValueError, EOFError):  # Whatever is absent or cut off is encoded again.
            return
        wanted = np.flatnonzero((self.source < 0) & np.isin(self._keys, keys))
        if len(wanted):
            order = np.argsort(keys)
            self._row[wanted] = order[np.searchsorted(keys, self._keys[wanted], sorter=order)]
            self.source[wanted], self._size = len(self._tables), vectors.shape[1]
            self._tables.append(folder / f"{name}.vectors.npy")

    def write(self, path: Path) -> None:
        """A block at a time, so that memory does not follow the size of the table."""
        with path.open("wb") as file:
            header = {"descr": "|i1", "fortran_order": False, "shape": (len(self._keys), self._size)}
            np.lib.format.write_array_header_1_0(file, header)
            for start in range(0, len(self._keys), _ROWS_AT_A_TIME):
                sources, rows = (it[start : start + _ROWS_AT_A_TIME] for it in (self.source, self._row))
                block = np.empty((len(rows), self._size), np.int8)
                for source in np.unique(sources):
                    block[sources == source] = np.load(self._tables[source], mmap_mode="r")[rows[sources == source]]
                file.write(block.tobytes())


def _as_bytes(vectors: Vectors) -> NDArray[np.int8]:
    """Only a vector's direction counts, so each is stretched to fill a byte. A cosine moves by less than 0.002."""
    return np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True).clip(1e-9)).astype(np.int8)


def _as_units(rows: NDArray[np.int8]) -> Vectors:
    vectors = rows.astype(np.float32)
    vectors /= np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None].clip(1e-9)
    return vectors


class Nearest(NamedTuple):
    """Both are `[queries, count]`, the nearest first."""

    cosines: Vectors
    rows: NDArray[np.int64]


class StoredVectors:
    """A memory-mapped table that `write_vectors` made."""

    def __init__(self, folder: Path, name: str) -> None:
        self._table = load_array(folder, f"{name}.vectors")

    def __len__(self) -> int:
        return len(self._table)

    def of(self, rows: Any) -> Vectors:
        """The unit vectors at these positions."""
        return _as_units(self._table[np.asarray(rows, np.int64)])

    def fit(self, vectors: Vectors, query: Vectors) -> Vectors:
        """Cosines as fits, `[rows]`: 0 for an average row of the table and 1 for the query itself.

        Encoders differ widely in the cosine of unrelated texts (about 0.1 for MiniLM, 0.75 for E5), so no weight or
        threshold could be given in cosines.
        """
        usual = min(float(self._average @ query), 0.9)
        return np.asarray((vectors @ query - usual) / (1 - usual), np.float32)

    @cached_property
    def _average(self) -> Vectors:
        return self.of(np.linspace(0, len(self) - 1, min(len(self), _SAMPLE)).astype(np.int64)).mean(0)

    def nearest(self, queries: Vectors, count: int) -> Nearest:
        import torch

        count, wanted = min(count, len(self)), torch.from_numpy(queries)
        cosines, rows = torch.full((len(wanted), count), -2.0), torch.zeros((len(wanted), count), dtype=torch.int64)
        for number, block in enumerate((self._kept or self._blocks()) if len(wanted) else ()):
            for start in range(0, len(wanted), _QUERIES_AT_A_TIME):
                part = slice(start, start + _QUERIES_AT_A_TIME)
                new = (wanted[part] @ torch.from_numpy(block).T).topk(min(count, len(block)))
                cosines[part], best = torch.cat([cosines[part], new.values], 1).topk(count)
                rows[part] = torch.cat([rows[part], new.indices + number * _ROWS_AT_A_TIME], 1).gather(1, best)
        return Nearest(cosines.numpy(), rows.numpy())

    def _blocks(self) -> Iterable[Vectors]:
        starts = range(0, len(self), _ROWS_AT_A_TIME)
        return (_as_units(self._table[start : start + _ROWS_AT_A_TIME]) for start in starts)

    @cached_property
    def _kept(self) -> list[Vectors]:
        """A small table stays in memory as floats, which saves most of the time of a single search."""
        return list(self._blocks()) if len(self) <= _MOST_ROWS_KEPT else []


class Asked(NamedTuple):
    """The vectors of one question, `[size]`, and of its choices, `[choices, size]`."""

    question: Vectors
    choices: Vectors


class Meaning:
    """A graph's encoder, with the vectors of its names and relations."""

    def __init__(self, encode: Encode, names: StoredVectors, relation_words: Sequence[str]) -> None:
        self._encode = encode
        self.encode = remembering(encode)
        self.names = names
        self.relations = encode(relation_words)

    def of_questions(self, questions: Sequence[str], choices: Sequence[Sequence[str]]) -> list[Asked]:
        """A question and its choices are encoded apart, which costs a quarter of encoding each pair."""
        vectors, of_choices = self._encode(questions), self.encode([text for own in choices for text in own])
        return list(map(Asked, vectors, np.split(of_choices, np.cumsum([len(own) for own in choices[:-1]], dtype=int))))
