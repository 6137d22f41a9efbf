"""The words of all a graph's names at once, as arrays. Each distinct word is read only once."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellapart.graphs.linking.words import FILLERS, WORD, key_of, word_of
from tellapart.storage.arrays import hash_keys

_SPACED = r"^([A-Za-z0-9]+( [A-Za-z0-9]+)*|[0-9]+\.[0-9]+)$"  # Its spaces alone part its words.
_ONE_KEY = r"^([A-Za-z]+|[0-9]+(\.[0-9]+)?)$"


class NumberedWords:
    """A text's words are its `counts` of `numbers`, from its `starts` on. A number is a position in `distinct`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = pa.array(texts, pa.large_string())
        is_odd = pc.invert(pc.match_substring_regex(self.texts, _SPACED))
        spaced = [" ".join(WORD.findall(text)) or None for text in self.texts.filter(is_odd).to_pylist()]
        lists = pc.split_pattern(pc.replace_with_mask(self.texts, is_odd, pa.array(spaced, pa.large_string())), " ")
        self.counts: NDArray[np.int64] = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
        self.starts = self.counts.cumsum() - self.counts
        words = lists.flatten().dictionary_encode()
        self.numbers: NDArray[np.int32] = words.indices.to_numpy()
        self.distinct: list[str] = words.dictionary.to_pylist()
        self.hashes = hash_keys(map(key_of, map(str.lower, self.distinct)))
        is_filler = pc.is_in(pc.ascii_lower(words.dictionary), pa.array(FILLERS, pa.large_string()))
        self.are_fillers = np.array(is_filler, bool)
        for number in np.flatnonzero(~np.asarray(pc.match_substring_regex(words.dictionary, _ONE_KEY), bool)).tolist():
            word = word_of(self.distinct[number])
            self.hashes[number], self.are_fillers[number] = word.hash, word.is_filler

    def bag_hashes(self) -> NDArray[np.uint64]:
        """`bag_hash` of each text's `counted` words."""
        counts, ends = ~self.are_fillers[self.numbers], self.starts + self.counts
        counts[self.starts[self.counts > 0]] = counts[ends[self.counts > 0] - 1] = True
        running = np.append(np.uint64(0), (self.hashes[self.numbers] * counts).cumsum())
        return running[ends] - running[self.starts]
