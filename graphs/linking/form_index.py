"""The indexes of a graph's names and aliases: by their words in any order, and as a whole in any case."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from tellapart.graphs.linking.english import is_ordinary, lemma_key, zipf
from tellapart.graphs.linking.words import (
    CACHE_SIZE,
    HASH_LIMIT,
    SIGN,
    Word,
    bag_hash,
    counted,
    key_of,
    word_of,
    words_of,
)
from tellapart.modeling.english import ARTICLES
from tellapart.modeling.names import surface_key
from tellapart.storage.arrays import HashIndex, Strings, hash_key, hash_keys, load_array, save_array, save_strings

_LONGEST_SPAN = 24  # words; a longer name links as a whole choice
_BRACKETS = regex.compile(r"\s+(?:\([^()]*\)|\[[^\[\]]*\])")
_AFTER_COMMA = regex.compile(r"([^,]*\p{L}), [^\s,]+(?: [^\s,]+)?")
_HYPHEN = regex.compile(rf"({SIGN.pattern})|-")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_CUT_AT = re.compile(r"[-,(\[]")
_RARE = 3.0


class Variant(IntEnum):
    """Which part of a name an entry stands for."""

    FULL = 0
    UNBRACKETED = 1  # "Mercury" for "Mercury (element)"
    SHORTENED = 2  # "Paris" for "Paris, Texas", and "Matrix" for "The Matrix"
    GAPPED = 3  # "Diabetes type 2" for "Diabetes mellitus type 2"
    JOINED = 4  # "email" for "e-mail"
    INITIALS = 5  # "GDP" for "gross domestic product"


_VARIANTS = tuple(Variant)


class Form(NamedTuple):
    """A name or an alias. `text` is the part of it that the variant leaves."""

    node: int
    text: str
    is_alias: bool
    variant: Variant


def write_form_index(folder: Path, names: Sequence[str], aliases: Sequence[tuple[int, str]]) -> None:
    """Rows are the names in the order of their nodes, and then the aliases."""
    hashes, rows, variants = array("Q"), array("i"), array("B")
    vocabulary, long_rows, longest, cased, capitals = set[int](), [], 1, 0, 0
    initials: dict[str, int] = {}
    texts = [*names, *(alias for _, alias in aliases)]

    def add(total: int, row: int, variant: Variant) -> None:
        hashes.append(total)
        rows.append(row)
        variants.append(variant)

    for row, text in enumerate(texts):
        if _NUMBER.fullmatch(text):  # Most names from a table are, and a number is its own key.
            vocabulary.add(total := hash_key(text))
            add(total, row, Variant.FULL)
            continue
        words = words_of(text)
        vocabulary.update([word.hash for word in words])
        add(bag_hash(counted(words)), row, Variant.FULL)
        if len(words) > 1:
            longest = max(longest, len(words))
            may_be_cut = len(text) < 500 and (words[0].is_filler or _CUT_AT.search(text))
            for variant in (Variant.UNBRACKETED, Variant.SHORTENED, Variant.JOINED) if may_be_cut else ():
                if variant == Variant.SHORTENED and row >= len(names):  # An alias is loose enough as it is.
                    continue
                if (shorter := _cut(text, variant)) != text and (left := words_of(shorter)):
                    add(bag_hash(counted(left)), row, variant)
                    vocabulary.update([word.hash for word in left])
            if len(words) > 2 and row < len(names) and 3 <= len(letters := _initials(words)) <= 6:
                initials[letters] = -1 if letters in initials else row
            if len(words) > 3:
                long_rows.append(row)
        if len(text) > 6:
            cased, capitals = cased + (text.lower() != text.upper()), capitals + text.isupper()
    for row, total in _gapped(texts, long_rows):
        add(total, row, Variant.GAPPED)
    # Where the initials of names fill much of the alphabet's room, an acronym would find one by chance.
    taken = Counter(map(len, initials))
    for letters, row in initials.items():
        if row >= 0 and taken[len(letters)] < 0.1 * 26 ** len(letters) / 3 ** (len(letters) - 3):
            add(word_of.__wrapped__(letters).hash, row, Variant.INITIALS)
    order = np.argsort(np.asarray(hashes), kind="stable")
    for name, values in (("hashes", hashes), ("rows", rows), ("variants", variants)):
        save_array(folder, f"forms.{name}", np.asarray(values)[order])
    save_array(folder, "forms.words", np.sort(np.fromiter(vocabulary, np.uint64)))
    save_array(folder, "forms.traits", np.array([min(longest, _LONGEST_SPAN), 2 * capitals > cased], np.int64))
    write_aliases(folder, aliases)


def write_aliases(folder: Path, aliases: Sequence[tuple[int, str]]) -> None:
    save_array(folder, "aliases.nodes", np.array([node for node, _ in aliases], np.int32))
    save_strings(folder, "aliases", [alias for _, alias in aliases])


def _cut(text: str, variant: Variant) -> str:
    if variant in (Variant.FULL, Variant.GAPPED):
        return text
    if variant == Variant.JOINED:
        return _HYPHEN.sub(r"\1", text) if "-" in text else text
    if variant == Variant.INITIALS:
        return _initials(words_of(text)).upper()
    bare = _BRACKETS.sub("", text) if "(" in text or "[" in text else text
    if variant == Variant.UNBRACKETED:
        return bare
    first, _, rest = bare.partition(" ")
    if first.lower() in ARTICLES and first != "A" and rest:  # "A" may be a letter, as in "A major".
        return rest
    return match[1] if ", " in bare and (match := _AFTER_COMMA.fullmatch(bare)) else text


def _initials(words: Sequence[Word]) -> str:
    return "".join(it.plain if it.plain.isdigit() else it.plain[0] for it in words if it.has_content or it.text == "A")


def _gapped(texts: Sequence[str], long_rows: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each long name less one rare word that adds nothing, since in every long name it follows the same word."""
    follows: dict[int, int | None] = {}
    for row in long_rows:
        for before, word in pairwise([None, *words_of(texts[row])]):
            assert word
            if follows.setdefault(word.hash, before and before.hash) != (before and before.hash):
                follows[word.hash] = None
    for row in long_rows:
        words = counted(words_of(texts[row]))
        if sum(word.has_content for word in words) > 3:
            total = bag_hash(words)
            for before, word in pairwise(words[:-1]):
                is_rare = word.text.islower() and zipf(word.plain) < min(_RARE, zipf(before.plain))
                if follows[word.hash] and is_rare:
                    yield row, (total - word.hash) % HASH_LIMIT


class FormIndex:
    def __init__(self, folder: Path) -> None:
        self._hashes, self._words = load_array(folder, "forms.hashes"), load_array(folder, "forms.words")
        self._entries, self._vocabulary = HashIndex(folder, "forms.hashes"), HashIndex(folder, "forms.words")
        self._rows, self._variants = load_array(folder, "forms.rows").data, load_array(folder, "forms.variants").data
        self.names, self._aliases = Strings(folder, "names"), Strings(folder, "aliases")
        self._alias_nodes = load_array(folder, "aliases.nodes").data
        self._longest, all_capitals = load_array(folder, "forms.traits").tolist()
        self.is_in_capitals = bool(all_capitals)  # As some exporters write every name. Case then tells nothing.
        self.vocabulary_size = len(self._words)
        self.read = lru_cache(CACHE_SIZE)(self._read)

    def form(self, row: int, variant: Variant = Variant.FULL) -> Form:
        alias = row - len(self.names)
        node, text = (row, self.names[row]) if alias < 0 else (self._alias_nodes[alias], self._aliases[alias])
        return Form(node, _cut(text, variant) if variant else text, alias >= 0, variant)

    def texts(self) -> Iterator[str]:
        """The text of each row."""
        return chain(self.names, self._aliases)

    def nodes_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        nodes, is_alias = rows.copy(), rows >= len(self.names)
        nodes[is_alias] = np.asarray(self._alias_nodes)[rows[is_alias] - len(self.names)]
        return nodes

    def forms(self, words: Sequence[Word]) -> list[Form]:
        entries = self._entries.at(bag_hash(counted(words)))
        return [self.form(self._rows[entry], _VARIANTS[self._variants[entry]]) for entry in entries]

    def spans(self, words: Sequence[Word]) -> list[list[int]]:
        """The first and last word of every span for which `forms` finds something, and perhaps of others."""
        if len(words) < 4:
            return [[first, last] for first in range(len(words)) for last in range(first, len(words))]
        whole = np.array([word.hash for word in words], np.uint64)
        inner = whole * np.array([not word.is_filler for word in words])
        ends = _all_spans(len(words), self._longest)
        first, last, running = ends[:, 0], ends[:, 1], inner.cumsum()
        totals = whole[first] + running[last] - running[first] + (whole - inner)[last] * (first != last)
        return ends[_holds(self._hashes, totals)].tolist()

    def holds(self, word: Word) -> bool:
        """Whether any name or alias has this word."""
        return bool(self._vocabulary.at(word.hash))

    def _read(self, text: str) -> Word:
        """A word of a text. If no name holds it, it gets the key of the word that it is a plural or a slip of."""
        word = word_of(text)
        if len(word.plain) < 3 or not word.plain.isalpha() or self.holds(word):
            return word
        stem = word_of(text[:-1])
        if text.endswith("s") and (stem.is_acronym or zipf(word.plain) < _RARE) and self.holds(stem):
            return word._replace(keys=stem.keys, hash=stem.hash)
        if not 5 <= len(word.plain) <= 30 or not word.plain.isascii() or zipf(word.plain) >= _RARE:
            return word
        if word.is_acronym or is_ordinary(word.plain):
            return word
        meant = self._meant(word.plain)
        return word._replace(keys=meant.keys, hash=meant.hash) if meant else word

    def _meant(self, typed: str) -> Word | None:
        """A slip is far rarer than its word. Two words that are about as common, "ileum" and "ilium", are two words."""
        edits, least = list(_edits(typed)), zipf(typed) and zipf(typed) + 1.8
        held = np.flatnonzero(_holds(self._words, hash_keys(map(key_of, edits))))
        meant = max((edits[at] for at in held), key=lambda it: (zipf(it), it), default=None)
        return word_of(meant) if meant and zipf(meant) >= least else None


def _edits(word: str) -> Iterator[str]:
    """One letter lost, added, swapped or changed. Not at the start, which is seldom mistyped and often a prefix."""
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        rests = (tail, tail[1:]) if at > 2 else (tail,)
        yield from chain.from_iterable((head + letter + rest for letter in ascii_lowercase) for rest in rests)


def _holds(ordered: NDArray[np.uint64], wanted: NDArray[np.uint64] | np.uint64) -> NDArray[np.bool_]:
    return ordered.take(ordered.searchsorted(wanted), mode="clip") == wanted if len(ordered) else wanted != wanted


@lru_cache(256)
def _all_spans(count: int, longest: int) -> NDArray[np.int64]:
    first = np.repeat(np.arange(count), longest + 2)  # Two more, for fillers that the name lacks.
    last = first + np.tile(np.arange(longest + 2), count)
    return np.stack([first, last], 1)[last < count]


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
