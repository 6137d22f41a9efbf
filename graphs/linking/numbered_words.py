"""The words of all a graph's names at once, as arrays. Each distinct word is read only once."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellapart.graphs.linking.words import FILLERS, WORD, Word, key_of, word_of
from tellapart.storage.arrays import hash_keys

_SPACED = r"^([A-Za-z0-9]+( [A-Za-z0-9]+)*|[0-9]+\.[0-9]+)$"  # Its spaces alone part its words.
_GAPS = "()_:/.,-"
# Elsewhere, as in dates and e-mail addresses, `_GAPS` only part words.
_NEEDS_THE_RULES = (
    rf"[^A-Za-z0-9 @{_GAPS}]|[0-9][.,][0-9]|(\b|_)[A-Za-z]\.[A-Za-z](\b|_)|-([^A-Za-z0-9]|$)|^[ {_GAPS}]*$"
)
_AT_A_TIME = 2**16


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, pattern), bool)


def changed(texts: pa.Array, where: NDArray[np.bool_], change: Callable[[pa.Array], Any]) -> pa.Array:
    """`change` gets the texts `where` says, and returns what replaces them."""
    return pc.replace_with_mask(texts, where, pa.array(change(texts.filter(where)), texts.type))


def in_batches(texts: pa.Array) -> Iterator[list[str]]:
    """Python's strings for millions of names would take several times the array's memory."""
    for start in range(0, len(texts), _AT_A_TIME):
        yield texts.slice(start, _AT_A_TIME).to_numpy(zero_copy_only=False).tolist()


class NumberedWords:
    """A text's words are its `counts` of `numbers`, from its `starts` on. A number is a position in `distinct`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = pa.array(texts, pa.large_string())
        lists = pc.split_pattern(changed(self.texts, ~matches(self.texts, _SPACED), _spaced), " ")
        self.counts: NDArray[np.int64] = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
        self.starts = self.counts.cumsum() - self.counts
        words = lists.flatten().dictionary_encode()
        self.numbers: NDArray[np.int32] = words.indices.to_numpy()
        self.distinct: pa.Array = words.dictionary
        del lists
        lower = pc.ascii_lower(self.distinct)
        self.are_fillers = np.array(pc.is_in(lower, pa.array(FILLERS, pa.large_string())), bool)
        self.hashes = np.zeros(len(lower), np.uint64)
        is_number = matches(lower, r"^[0-9]+(\.[0-9]+)?$")
        is_plain = np.asarray(pc.ascii_is_alnum(lower), bool) & ~is_number
        self.hashes[is_number] = hash_keys(chain.from_iterable(in_batches(lower.filter(is_number))))
        self.hashes[is_plain] = _plain_hashes(lower.filter(is_plain))
        rest = np.flatnonzero(~(is_number | is_plain))
        for number, word in zip(rest.tolist(), self.read(rest), strict=True):
            self.hashes[number], self.are_fillers[number] = word.hash, word.is_filler

    def read(self, numbers: NDArray[Any]) -> Iterator[Word]:
        return map(word_of, chain.from_iterable(in_batches(self.distinct.take(numbers))))

    def bag_hashes(self) -> NDArray[np.uint64]:
        """`bag_hash` of each text's `counted` words."""
        counts, ends = ~self.are_fillers[self.numbers], self.starts + self.counts
        counts[self.starts[self.counts > 0]] = counts[ends[self.counts > 0] - 1] = True
        running = np.append(np.uint64(0), (self.hashes[self.numbers] * counts).cumsum())
        return running[ends] - running[self.starts]


def _spaced(texts: pa.Array) -> pa.Array:
    """Each text's words with a space between them, or null if it has none."""

    def at_gaps(own: pa.Array) -> pa.Array:
        own = pc.replace_substring_regex(pc.replace_substring(own, "@", " @ "), f"[ {_GAPS}]+", " ")
        return pc.ascii_trim(own, " ")

    def by_the_rules(own: pa.Array) -> list[str | None]:
        return [" ".join(WORD.findall(text)) or None for batch in in_batches(own) for text in batch]

    is_odd = matches(texts, _NEEDS_THE_RULES)
    return changed(changed(texts, ~is_odd, at_gaps), is_odd, by_the_rules)


def _plain_hashes(words: pa.Array) -> NDArray[np.uint64]:
    """Of words of lower-case letters and digits. Each run of either is a key."""
    parts = pc.split_pattern(pc.ascii_trim(pc.replace_substring_regex(words, "[0-9]+", r" \0 "), " "), " ")
    keys = parts.flatten().dictionary_encode()
    hashes = hash_keys(it if it < "a" else key_of(it) for batch in in_batches(keys.dictionary) for it in batch)
    return np.diff(np.append(np.uint64(0), hashes[keys.indices.to_numpy()].cumsum())[parts.offsets.to_numpy()])
