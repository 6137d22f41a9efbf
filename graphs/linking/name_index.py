"""From a phrase to the nodes that bear it as a name or an alias."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from tellapart.graphs.arrays import HashIndex, Strings, hash_keys, load_array, save_array, save_strings
from tellapart.graphs.linking.keys import lemma_key, lemma_prefix, singular_key
from tellapart.modeling.names import surface_key

LONGEST_MENTION = 64  # tokens


def write_name_index(folder: Path, names: Sequence[str], aliases: Sequence[tuple[int, str]]) -> None:
    aliases = sorted(set(aliases))
    nodes = np.array([*range(len(names)), *(node for node, _ in aliases)], np.int32)
    keys = [surface_key(name) for name in (*names, *(alias for _, alias in aliases))]
    lemmas = [lemma_key(key) for key in keys]
    hashes = hash_keys(lemmas)
    order = np.argsort(hashes, kind="stable")
    save_array(folder, "index.hashes", hashes[order])
    save_array(folder, "index.nodes", nodes[order])
    save_strings(folder, "index.keys", [keys[position] for position in order.tolist()])
    save_array(folder, "index.prefixes", np.unique(hash_keys(prefix for it in lemmas for prefix in _prefixes(it))))


def _prefixes(lemma: str) -> Iterator[str]:
    """Only those that a mention can reach. All the prefixes of a long name would grow with the square of its length."""
    return accumulate(lemma.split(" ", LONGEST_MENTION)[:-1], "{} {}".format)


class NameIndex:
    def __init__(self, folder: Path) -> None:
        self._hashes = HashIndex(folder, "index.hashes")
        self._prefixes = HashIndex(folder, "index.prefixes")
        self._nodes = load_array(folder, "index.nodes").data
        self._keys = Strings(folder, "index.keys")

    def __len__(self) -> int:
        return len(self._nodes)

    def nodes(self, key: str) -> tuple[int, ...]:
        """The nodes named `key` and then its singular or plural; failing those, the nodes that share its lemma."""
        found = [(self._keys[entry], self._nodes[entry]) for entry in self._hashes.find(lemma_key(key))] if key else []
        if len(found) > 1:
            singular = singular_key(key)
            found = [(name, node) for name, node in found if singular_key(name) == singular] or found
            found.sort(key=lambda entry: entry[0] != key)
        return tuple(dict.fromkeys(node for _, node in found))

    def entries(self) -> list[tuple[int, str]]:
        """Every node with each of its keys."""
        return list(zip(self._nodes, self._keys, strict=True))

    def keyed(self, key: str) -> set[int]:
        """The nodes that have a name or an alias with exactly this key."""
        return {self._nodes[entry] for entry in self._hashes.find(lemma_key(key)) if self._keys[entry] == key}

    def continues(self, text: str) -> bool:
        """Whether some name starts with these words and has more."""
        return bool(self._prefixes.find(" ".join(lemma_prefix(text.split()))))
