"""Parts of names, such as "Margaret" for "Margaret Park". Subgraphs and a reader's facts never start from these."""

import calendar
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from tellapart.graphs.linking.english import is_ordinary, zipf
from tellapart.graphs.linking.form_index import FormIndex
from tellapart.graphs.linking.links import LEAST_SCORE, Link, NeverLink
from tellapart.graphs.linking.matching import BREAK, Place
from tellapart.graphs.linking.negation import Denials
from tellapart.graphs.linking.readings import Text
from tellapart.graphs.linking.words import BARE_LETTERS, Word, without_possessive, word_of, words_of
from tellapart.graphs.walking import Walker
from tellapart.modeling.english import ARTICLES
from tellapart.modeling.names import word_relation

_ONLY_FIT, _ONE_OF_SEVERAL = 0.6, 0.3
_MOST_CANDIDATES = 10
_RARE = 3.0  # On the Zipf scale. Above it, a word that the dictionary lacks may still be "typical" or "audio".
_TITLES = frozenset(("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "professor", "sir", "dame"))
_JOINING = frozenset(("of", "the", "de", "van", "von", "der", "den", "da", "di", "del", "du", "la", "le"))
_NAMING = regex.compile(r"name$")
_DATES = frozenset(it.lower() for it in (*calendar.month_name, *calendar.day_name))
_UNSPELT = regex.compile(r"[\u0300-\u036f]|['’](?:s\b)?")
_OTHER_BREAKS = regex.compile(r"[‐-―“”‘«»…]")
_END = b"\xff"  # Of a name. No UTF-8 text has this byte.
# Signs and full stops stay inside a word, so an e-mail address has no parts.
_SPACES = bytes.maketrans(b'\t\n\r,;:!?"/\\|_-', b" " * 14)
_BRACKETS = regex.compile(rb"[()\[\]]")


class NameParts:
    """The first search puts all names into one spelling, and each new word then takes one pass over them."""

    def __init__(self, index: FormIndex, never: NeverLink, walker: Walker) -> None:
        self._index, self._never, self._walker = index, never, walker
        self._rows_with = lru_cache(256)(self._scan)

    def nodes(self, words: str) -> list[int]:
        """The nodes whose name or alias has these whole words in this order, the shortest name first.

        Case, accents, possessives, and a title or article before the words do not count. Everyday words count too.
        """
        return self._nodes(self._rows(words))

    def fitting(self, words: str) -> list[int]:
        """Those of `nodes` whose name opens or ends with the words, as it does with a first name or a surname.

        If there is none, all of `nodes`.
        """
        rows, phrase = self._rows(words), b" +".join(map(_literal, _asked(words)))
        at_an_end = b"^ +(the +)?%b |^[^([]* %b +([([].*)?$" % (phrase, phrase)
        fits = _matches(self._spelt.take(rows), at_an_end)
        return self._nodes(rows[fits] if fits.any() else rows)

    def named(self, name: str) -> list[int]:
        """`fitting` for a text that is meant as a name, unless it is everyday words in lower case."""
        words = words_of(name)
        is_everyday = name.islower() and all(is_ordinary(it.plain) for it in words)
        return [] if is_everyday or self._never.blocks(words) else self.fitting(name)

    def links(self, source: str, found: Sequence[Link]) -> list[Link]:
        """The links of those names in a text that `found` leaves. Where several names fit, each scores under 0.5."""
        text, links = Text(source, word_of), []
        for runs in self._names(text):
            for run in runs:
                start, end = text.bounds(run[0], run[-1])
                around = [it for it in found if it.start <= start and end <= it.end and _is_sure(it)]
                is_whole = all((it.start, it.end) == (start, end) for it in around)
                nodes = self._bearers([it.number for it in around]) if is_whole else []
                if (around and not nodes) or self._never.blocks(text.words[run.start : run.stop]):
                    break
                nodes = nodes or self.fitting(source[start:end])
                names = [self._index.names[it] for it in nodes[:_MOST_CANDIDATES]]
                has_title = run[0] > 0 and text.words[run[0] - 1].plain in _TITLES
                if names and (has_title or any(map(_is_proper, names))):
                    start, negated = text.starts[run[0] - has_title], Denials(source).covers(start, end)
                    score = _ONLY_FIT if len(set(names)) == 1 and len(names) == len(nodes) else _ONE_OF_SEVERAL
                    links += [
                        Link(source[start:end], name, score, "part of a name", negated, start, end, node)
                        for name, node in zip(names, nodes, strict=False)
                    ]
                    break
        return links

    def _bearers(self, values: Sequence[int]) -> list[int]:
        """A table's "Margaret" is a node of its own, as a first name. These are the nodes that have such a name."""
        naming = [2 * at + 1 for at, it in enumerate(self._walker.relations) if _NAMING.search(word_relation(it))]
        owners = {it for value in values for step in naming for it in self._walker.neighbours(value, step).tolist()}
        return [it for it in self.nodes(self._index.names[values[0]]) if it in owners] if owners else []

    def _names(self, text: Text) -> Iterator[list[range]]:
        """Each run of words that is written as a name: with the sentence's first word, which may be one, and without.

        A run links whole or not at all, since "Margaret Thatcher" is no part of "Margaret Park".
        """
        words, at = text.words, 0
        has_lower_case = any(it.text.islower() for it in words)
        is_name = [self._is_name(text, it, has_lower_case) for it in range(len(words))]

        def goes_on(to: int) -> bool:
            before = words[to - 1]
            return to < len(words) and not _is_possessive(before) and not BREAK.search(before.text + text.gap(to))

        while at < len(words):
            end = ahead = at + 1
            while is_name[at] and goes_on(ahead):
                if is_name[ahead] or (ahead == end and words[ahead].plain.isdigit()):
                    end = ahead + 1
                elif words[ahead].text not in _JOINING:
                    break
                ahead += 1
            if is_name[at] and not all(it.plain in self._everyday for it in words[at:end]):
                may_open = at and text.place(at - 1) == Place.OPENING and words[at - 1].has_content and goes_on(at)
                may_open = may_open and words[at - 1].plain not in _TITLES
                yield [range(at - 1, end)] * may_open + [range(at, end)]
            at = end

    def _is_name(self, text: Text, at: int, has_lower_case: bool) -> bool:
        word = text.words[at]
        if not word.has_content or word.plain in _TITLES or not word.plain[:1].isalpha():
            return False
        is_capital = word.text[0].isupper() and has_lower_case
        if (at and text.words[at - 1].plain in _TITLES) or (is_capital and text.place(at) == Place.INSIDE):
            return True
        if is_ordinary(word.plain) or (word.plain.endswith("ly") and not is_capital):
            return is_capital and _is_possessive(word)
        return is_capital or _is_possessive(word) or zipf(word.plain) < _RARE

    @cached_property
    def _everyday(self) -> set[str]:
        """Words whose capital marks no name of a node: "in March", "which Country"."""
        return {*_DATES, *(word for it in self._walker.relations for word in word_relation(it).split())}

    def _rows(self, words: str) -> NDArray[np.int64]:
        if not (asked := _asked(words)):
            return np.zeros(0, np.int64)
        rows = self._rows_with(min(asked, key=lambda it: (zipf(it.decode()), -len(it))))
        for gap in (b" +", b" (.* )?") if len(asked) > 1 else ():  # "John Kennedy" is a part of "John F. Kennedy".
            if (fits := _matches(self._spelt.take(rows), b" %b " % gap.join(map(_literal, asked)))).any():
                return rows[fits]
        return rows if len(asked) == 1 else rows[:0]

    def _scan(self, word: bytes) -> NDArray[np.int64]:
        return np.flatnonzero(_matches(self._spelt, _literal(b" %b " % word)))

    def _nodes(self, rows: NDArray[np.int64]) -> list[int]:
        nodes, lengths = self._index.nodes_of(rows), pc.binary_length(self._spelt.take(rows)).to_numpy()
        return list(dict.fromkeys(nodes[np.lexsort((-nodes, lengths))].tolist()))

    @cached_property
    def _spelt(self) -> pa.Array:
        """A row for each name and then for each alias, with a space on both sides of every word."""
        joined = b" %b " % (b" %b " % _END).join(map(_spelling, self._index.texts()))
        spaced = _spaced(joined).split(_END)
        return pa.array(spaced, pa.large_binary()).cast(pa.large_string())


def _spelling(text: str) -> bytes:
    if not text.isascii() or "'" in text:
        text = _UNSPELT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(BARE_LETTERS)
        text = _OTHER_BREAKS.sub(" ", text)
    return text.encode(errors="replace")


def _spaced(spelt: bytes) -> bytes:
    return _BRACKETS.sub(rb" \g<0> ", spelt.lower().translate(_SPACES, b"."))


def _asked(words: str) -> list[bytes]:
    asked = _BRACKETS.sub(b" ", _spaced(_spelling(words))).split()
    while len(asked) > 1 and asked[0].decode() in {*_TITLES, *ARTICLES}:
        del asked[0]
    return asked


def _literal(word: bytes) -> bytes:
    return rb"\Q%b\E" % word  # No word has a backslash.


def _matches(texts: pa.Array, pattern: bytes) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, pattern.decode()), bool)


def _is_proper(name: str) -> bool:
    """A part of a term is another thing: the sigmoid colon is no "sigmoid colon cancer"."""
    words = [it.text for it in words_of(name.partition("(")[0]) if it.has_content and it.text not in _JOINING]
    return 2 * sum(map(str.islower, words)) < len(words)


def _is_possessive(word: Word) -> bool:
    return without_possessive(word.text) != word.text


def _is_sure(link: Link) -> bool:
    return link.score >= LEAST_SCORE or link.match == "as written"
