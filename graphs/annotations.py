"""What a graph keeps beside a fact: where it came from, and any sentence of its own."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import NumberedGraph, sort_order
from tellapart.graphs.triples import Triples
from tellapart.modeling.names import word_fact
from tellapart.storage.arrays import HashIndex, Strings, hash_keys, load_array, save_array, save_strings
from tellapart.storage.manifests import GraphManifest


def write_citations(folder: Path, triples: Triples, graph: NumberedGraph) -> str | None:
    """A fact that is given several times keeps all its citations. If every fact has the same, it is only returned."""
    has_rows = triples.cited_rows is not None and triples.cited_rows.any()
    if not has_rows and (triples.cited is None or not np.ptp(triples.cited)):
        return triples.citations[0 if triples.cited is None else triples.cited[0]]
    order, is_first = _in_stored_order(triples, graph)
    cited, rows = (
        np.zeros(len(order), np.int32) if it is None else it[order] for it in (triples.cited, triples.cited_rows)
    )
    del order
    texts, of_fact, row_of_fact = list(triples.citations), cited[is_first], rows[is_first]
    repeats = np.flatnonzero(~is_first)
    facts = repeats - np.arange(len(repeats)) - 1
    differs = (cited[repeats] != of_fact[facts]) | (rows[repeats] != row_of_fact[facts])
    further: dict[int, set[tuple[str, int]]] = defaultdict(set)
    for edge, fact in zip(repeats[differs].tolist(), facts[differs].tolist(), strict=True):
        further[fact] |= {(texts[cited[edge]], rows[edge]), (texts[of_fact[fact]], row_of_fact[fact])}
    for fact, found in further.items():
        if len(found) > 1:
            texts.append("\n".join(_distinct(with_row(*it) for it in found)))
            of_fact[fact], row_of_fact[fact] = len(texts) - 1, 0
    used = sorted({texts[position] for position in np.flatnonzero(np.bincount(of_fact)).tolist()})
    if len(used) == 1 and not has_rows:
        return used[0]
    number, own = {text: position for position, text in enumerate(used)}, graph.adjacency.codes % 2 == 0

    def save(name: str, by_fact: NDArray[np.int32], most: int) -> None:
        entries = np.zeros(len(own), np.min_scalar_type(most))
        entries[own] = by_fact
        save_array(folder, f"citations.{name}", entries)

    save("entries", np.array([number.get(text, 0) for text in texts], np.int32)[of_fact], len(used))
    if has_rows:
        save("rows", row_of_fact, row_of_fact.max())
    save_strings(folder, "citations", used)
    return None


def _in_stored_order(triples: Triples, graph: NumberedGraph) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The edges as the lists of heads have them, and whether each is the first of its fact."""
    number = {name: position for position, name in enumerate(graph.relation_names)}
    relations = np.array([number.get(name, 0) for name in triples.relation_names], np.uint16)[triples.relations]
    heads, tails = graph.number_of[triples.heads], graph.number_of[triples.tails]
    order = sort_order(heads, tails, relations, len(graph.names), len(number))
    differs = np.any([np.diff(it[order]) != 0 for it in (heads, tails, relations)], axis=0)
    return order, np.concatenate([[True], differs])


def with_row(citation: str, row: int) -> str:
    return f"{citation}, row {row}".removeprefix(", ") if row else citation


class Citations:
    """Each of `texts` has a citation on each line. `entries` has a position in it for each entry of a head's list.

    `rows` has each entry's row in its table, so that a table needs only one text.
    """

    def __init__(self, folder: Path, manifest: GraphManifest) -> None:
        self.entries: NDArray[np.uint32] | None = None
        self.texts: Strings | list[str] = [manifest.citation or ""]
        if (folder / "citations.entries.npy").is_file():
            self.entries, self.texts = load_array(folder, "citations.entries"), Strings(folder, "citations")
        self.rows = load_array(folder, "citations.rows") if (folder / "citations.rows.npy").is_file() else None

    def of(self, entries: Iterable[int]) -> str:
        return shown(map(self._text, entries))

    def _text(self, entry: int) -> str:
        text = self.texts[0 if self.entries is None else int(self.entries[entry])]
        return text if self.rows is None else with_row(text, self.rows[entry])


def shown(texts: Iterable[str]) -> str:
    return "; ".join(_distinct(texts))


def _distinct(texts: Iterable[str]) -> list[str]:
    """An export has a fact's citations on one line, which must not become a further one."""
    return without_repeats({line for text in texts for line in text.splitlines()}, "; ")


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
