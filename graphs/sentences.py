"""The sentences that some graphs give their edges in place of a relation, as GraphRAG's and LightRAG's do."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from tellapart.graphs.triples import Triples
from tellapart.modeling.names import word_fact
from tellapart.storage.arrays import HashIndex, Strings, hash_keys, save_array, save_strings


def write_sentences(folder: Path, triples: Triples) -> None:
    """An edge that is given several times keeps all its sentences. A graph with none gets no files."""
    found: dict[str, set[str]] = defaultdict(set)
    for fact, sentence in zip(triples.named(list(triples.sentences)), triples.sentences.values(), strict=True):
        found[_key(*fact)].add(sentence)
    if found:
        hashes, texts = hash_keys(found), list(map(as_one_text, found.values()))
        order = np.argsort(hashes, kind="stable")
        save_array(folder, "sentences.hashes", hashes[order])
        save_strings(folder, "sentences", [texts[position] for position in order.tolist()])


def as_one_text(texts: set[str]) -> str:
    return " ".join(without_repeats({" ".join(text.split()) for text in texts}, " "))


def without_repeats(texts: set[str], separator: str) -> list[str]:
    """Sorted, without a text that only joins others with `separator`, or that another has joined."""
    if len(texts) < 2:
        return list(texts)
    marked = {text: "\n" + text.replace(separator, "\n\n") + "\n" for text in texts}
    longest_first = sorted(texts, key=lambda text: (-len(text), text))
    joining: list[str] = []
    kept = []
    for at, text in enumerate(longest_first):
        if any(marked[text] in longer for longer in joining):
            continue
        if separator in text:
            rest = marked[text]
            for other in longest_first[at + 1 :]:
                rest = rest.replace(marked[other], "")
            if not rest:
                continue
            joining.append(marked[text])
        kept.append(text)
    return sorted(kept)


class Sentences:
    def __init__(self, folder: Path) -> None:
        self._stored = None
        self.exist = (folder / "sentences.hashes.npy").is_file()
        if self.exist:
            self._stored = HashIndex(folder, "sentences.hashes"), Strings(folder, "sentences")

    def of(self, head: str, relation: str, tail: str) -> str:
        """The edge's own sentence, or empty."""
        if self._stored is None:
            return ""
        hashes, texts = self._stored
        return next((texts[position] for position in hashes.find(_key(head, relation, tail))), "")

    def word(self, head: str, relation: str, tail: str) -> str:
        """A fact as people and models read it."""
        return self.of(head, relation, tail) or word_fact(head, relation, tail)


def _key(head: str, relation: str, tail: str) -> str:
    return f"{head}\n{relation}\n{tail}"
