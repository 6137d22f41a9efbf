"""The indexes of a graph's names and aliases: by their words in any order, and as a whole in any case."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from tellapart.graphs.adjacency import distinct
from tellapart.graphs.linking.english import is_ordinary, lemma_key, lemma_keys, zipf
from tellapart.graphs.linking.numbered_words import NumberedWords, changed, in_batches, matches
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
from tellapart.graphs.walking import ranges
from tellapart.modeling.english import ARTICLES
from tellapart.modeling.names import surface_key
from tellapart.storage.arrays import HashIndex, Strings, hash_keys, load_array, save_array, save_strings

_LONGEST_SPAN = 24  # words; a longer name links as a whole choice
_BRACKETS = regex.compile(r"\s+(?:\([^()]*\)|\[[^\[\]]*\])")
_AFTER_COMMA = regex.compile(r"([^,]*\p{L}), [^\s,]+(?: [^\s,]+)?")
_HYPHEN = regex.compile(rf"({SIGN.pattern})|-")
_CUT_AT = r"[-,(\[]"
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


def write_form_index(
    folder: Path, names: Sequence[str], aliases: Sequence[tuple[int, str]], whole_only: Any = ()
) -> None:
    """Rows are the names in the order of their nodes, and then the aliases. The nodes `whole_only` get no variants."""
    texts = [*names, *(alias for _, alias in aliases)]
    words = NumberedWords(texts)
    hashes, rows, variants, vocabulary = array("Q"), array("i"), array("B"), array("Q")

    def add(total: int, row: int, variant: Variant) -> None:
        hashes.append(total)
        rows.append(row)
        variants.append(variant)

    has_mark, counts = matches(words.texts, _CUT_AT), words.counts.copy()
    counts[np.asarray(whole_only, np.intp)] = 0
    several = np.flatnonzero(counts > 1)
    for row in several[has_mark[several] | words.are_fillers[words.numbers[words.starts[several]]]].tolist():
        for variant in (Variant.UNBRACKETED, Variant.SHORTENED, Variant.JOINED) if len(texts[row]) < 500 else ():
            if variant == Variant.SHORTENED and row >= len(names):  # An alias is loose enough as it is.
                continue
            if (shorter := _cut(texts[row], variant)) != texts[row] and (left := words_of(shorter)):
                add(bag_hash(counted(left)), row, variant)
                vocabulary.extend(word.hash for word in left)
    cut = len(texts) + len(rows)
    for row, total in _gapped(texts, words, np.flatnonzero(counts > 3)):
        add(total, row, Variant.GAPPED)
    for row, letters in _rare_initials(words, np.flatnonzero(counts[: len(names)] > 2)):
        add(word_of.__wrapped__(letters).hash, row, Variant.INITIALS)
    whole: Any = words.bag_hashes(), np.arange(len(texts), dtype=np.int32), np.zeros(len(texts), np.uint8)
    columns = [np.concatenate(it) for it in zip(whole, (hashes, rows, variants), strict=True)]
    order = np.concatenate([np.argsort(columns[1][:cut], kind="stable"), np.arange(cut, len(columns[0]))])
    order = order[np.argsort(columns[0][order], kind="stable")]
    for name, values in zip(("hashes", "rows", "variants"), columns, strict=True):
        save_array(folder, f"forms.{name}", values[order])
    save_array(folder, "forms.words", distinct(np.concatenate([words.hashes, vocabulary])))
    longest = min(words.counts.max(initial=1), _LONGEST_SPAN)
    save_array(folder, "forms.traits", np.array([longest, _are_mostly_capitals(words.texts)], np.int64))
    write_aliases(folder, aliases)


def _are_mostly_capitals(texts: pa.Array) -> bool:
    long = texts.filter(pc.greater(pc.utf8_length(texts), 6))
    capitals = np.count_nonzero(pc.utf8_is_upper(long))
    return bool(capitals and 2 * capitals > np.count_nonzero(pc.not_equal(pc.utf8_lower(long), pc.utf8_upper(long))))


def _rare_initials(words: NumberedWords, rows: NDArray[np.intp]) -> Iterator[tuple[int, str]]:
    """The rows whose initials no other name has."""
    numbers = words.numbers[ranges(words.starts[rows], words.counts[rows])]
    is_used = np.bincount(numbers, minlength=len(words.distinct)) > 0
    needs_reading = is_used & ~matches(words.distinct, "^[A-Za-z]*[0-9][A-Za-z0-9]*$")  # A table has many ids.
    first = pc.ascii_lower(pc.utf8_slice_codeunits(words.distinct, 0, 1))
    letters = pc.if_else(pc.ascii_is_decimal(words.distinct), words.distinct, first)
    read = [_initials([it]) for it in words.read(np.flatnonzero(needs_reading))]
    letters = changed(letters, needs_reading, lambda _: read).cast(pa.string()).take(numbers)
    of_rows = pa.LargeListArray.from_arrays(np.append(0, words.counts[rows].cumsum()), letters)
    initials: dict[str, int] = {}
    for row, own in zip(rows.tolist(), chain.from_iterable(in_batches(pc.binary_join(of_rows, ""))), strict=True):
        if 3 <= len(own) <= 6:
            initials[own] = -1 if own in initials else row
    # Where the initials of names fill much of the alphabet's room, an acronym would find one by chance.
    taken = Counter(map(len, initials))
    roomy = {length for length, count in taken.items() if count < 0.1 * 26**length / 3 ** (length - 3)}
    return ((row, own) for own, row in initials.items() if row >= 0 and len(own) in roomy)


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


def _gapped(texts: Sequence[str], words: NumberedWords, rows: NDArray[np.intp]) -> Iterator[tuple[int, int]]:
    """Each long name less one rare word that adds nothing, since in every long name it follows the same word."""
    places, owners = ranges(words.starts[rows], words.counts[rows]), rows.repeat(words.counts[rows])
    hashes = words.hashes[words.numbers[places]]
    befores = np.roll(hashes, 1) * (places > words.starts[owners])
    _, first, same = np.unique(hashes, return_index=True, return_inverse=True)
    is_bound = (np.bincount(same, (befores != befores[first[same]]) | (befores == 0)) == 0)[same]
    is_bound &= places < (words.starts + words.counts - 1)[owners]
    numbers = distinct(words.numbers[places[is_bound]])
    rare = numbers[np.array([it.text.islower() and zipf(it.plain) < _RARE for it in words.read(numbers)], bool)]
    is_bound &= np.isin(words.numbers[places], rare)
    bound = set(hashes[is_bound].tolist())
    for row in distinct(owners[is_bound]).tolist():
        own = counted(words_of(texts[row]))
        for before, word in pairwise(own[:-1]) if sum(word.has_content for word in own) > 3 else ():
            if word.hash in bound and word.text.islower() and zipf(word.plain) < min(_RARE, zipf(before.plain)):
                yield row, (bag_hash(own) - word.hash) % HASH_LIMIT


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
    nodes = np.concatenate([np.arange(len(names), dtype=np.int32), np.array([it for it, _ in aliases], np.int32)])
    keys = surface_keys(pa.array([*names, *(alias for _, alias in aliases)], pa.large_string()))
    hashes, has_words = np.zeros(len(keys), np.uint64), matches(keys, "[^0-9 .:]")
    hashes[has_words] = hash_keys(chain.from_iterable(map(lemma_keys, in_batches(keys.filter(has_words)))))
    hashes[~has_words] = hash_keys(chain.from_iterable(in_batches(keys.filter(~has_words))))
    order = np.argsort(hashes, kind="stable")
    save_array(folder, "index.hashes", hashes[order])
    save_array(folder, "index.nodes", nodes[order])
    save_strings(folder, "index.keys", keys.take(order))


def surface_keys(texts: pa.Array) -> pa.Array:
    """`surface_key` of each. Most need only lower case, and spaces for their hyphens."""
    is_odd = matches(texts, r"[^ -~]|_|  |^ |[. ]$")
    keys = changed(pc.ascii_lower(texts), matches(texts, "-"), lambda it: pc.replace_substring_regex(it, r"\b-\b", " "))
    return changed(keys, is_odd, lambda _: [surface_key(it) for own in in_batches(texts.filter(is_odd)) for it in own])


class NameIndex:
    def __init__(self, folder: Path) -> None:
        self._hashes = HashIndex(folder, "index.hashes")
        self._nodes = load_array(folder, "index.nodes").data
        self._keys = Strings(folder, "index.keys")

    def keyed(self, key: str) -> set[int]:
        """The nodes that have a name or an alias with exactly this key."""
        return {self._nodes[entry] for entry in self._hashes.find(lemma_key(key)) if self._keys[entry] == key}
