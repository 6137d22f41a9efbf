"""From a name or an alias, in any case, to the nodes that bear it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tellapart.graphs.linking.english import lemma_key
from tellapart.modeling.names import surface_key
from tellapart.storage.arrays import HashIndex, Strings, hash_keys, load_array, save_array, save_strings


def write_name_index(folder: Path, names: Sequence[str], aliases: Sequence[tuple[int, str]]) -> None:
    aliases = sorted(set(aliases))
    nodes = np.array([*range(len(names)), *(node for node, _ in aliases)], np.int32)
    keys = [surface_key(name) for name in (*names, *(alias for _, alias in aliases))]
    hashes = hash_keys(map(lemma_key, keys))
    order = np.argsort(hashes, kind="stable")
    save_array(folder, "index.hashes", hashes[order])
    save_array(folder, "index.nodes", nodes[order])
    save_strings(folder, "index.keys", [keys[position] for position in order.tolist()])


class NameIndex:
    def __init__(self, folder: Path) -> None:
        self._hashes = HashIndex(folder, "index.hashes")
        self._nodes = load_array(folder, "index.nodes").data
        self._keys = Strings(folder, "index.keys")

    def keyed(self, key: str) -> set[int]:
        """The nodes that have a name or an alias with exactly this key."""
        return {self._nodes[entry] for entry in self._hashes.find(lemma_key(key)) if self._keys[entry] == key}
