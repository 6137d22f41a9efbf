"""A text as the linker reads it: its phrases, sentences and abbreviations, and its links in the making."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import regex

from tellapart.graphs.linking.english import zipf
from tellapart.graphs.linking.links import LEAST_SCORE, Match
from tellapart.graphs.linking.matching import BREAK, Needs, Place
from tellapart.graphs.linking.words import SIGN, WORD, Word

UNSUPPORTED = 0.4  # It takes any score below the least for a link.
# Where a capital may follow. That is wider than the end of a sentence, and stored models' links depend on it.
_STOP = regex.compile(r"[.!?:\n]")
_DEFINITION = regex.compile(r"\(([^()]{2,120})\)")
_BEFORE_A_NOUN = regex.compile(
    "an?|the|my|your|his|her|its|our|their|this|these|those|some|any|no|each|every|of|in|on|at|by|for|from|with|without"
    "|about|into|is|are|was|were|has|have|had|or|and"
)


class Definition(NamedTuple):
    """An abbreviation, and where the text spells it out."""

    short: str
    start: int
    end: int


class Text:
    """A text as words. Spans are given by the positions of their first and last word."""

    def __init__(self, text: str, read: Callable[[str], Word]) -> None:
        found = list(WORD.finditer(text))
        self.text, self.starts, self.ends = text, [it.start() for it in found], [it.end() for it in found]
        self.words = [read(it[0]) for it in found]
        # Capitals mark nothing in a sentence that has only capitals.
        self._is_shouted = len(found) > 3 and text.isupper()

    def bounds(self, first: int, last: int) -> tuple[int, int]:
        """A span's characters, with its sign, and with the bracket that closes one of its own."""
        if not self.words:  # A name may be punctuation alone.
            return 0, len(self.text)
        start, end = self.starts[first], self.ends[last]
        is_open = self.text[end : end + 1] == ")" and "(" in self.text[start:end]
        return self._signs.get(start, start), end + is_open

    @cached_property
    def _signs(self) -> dict[int, int]:
        """From each place in or just after a sign to the sign's start."""
        return {at + 1: it.start() for it in SIGN.finditer(self.text) for at in range(*it.span())}

    def span(self, start: int, end: int) -> str:
        return self.text[start:end].lower() if self._is_shouted else self.text[start:end]

    @property
    def whole(self) -> str:
        return self.span(0, len(self.text)).strip()

    def place(self, first: int) -> Place:
        if not self.words[first].text[0].isupper():
            return Place.INSIDE
        return Place.OPENING if first == 0 or _STOP.search(self.gap(first)) else Place.INSIDE

    def gap(self, position: int) -> str:
        """What stands between this word and the one before."""
        return self.text[self.ends[position - 1] : self.starts[position]] if position else ""

    def reads_as_noun(self, first: int) -> bool:
        before = self.words[first - 1]
        return first == 0 or bool(_BEFORE_A_NOUN.fullmatch(before.plain) or BREAK.search(before.text + self.gap(first)))

    def sentence(self, position: int) -> range:
        first = last = position
        while first and not _STOP.search(self.gap(first)):
            first -= 1
        while last + 1 < len(self.words) and not _STOP.search(self.gap(last + 1)):
            last += 1
        return range(first, last + 1)

    def sentence_text(self, position: int) -> str:
        sentence = self.sentence(position)
        return self.text[self.starts[sentence.start] : self.ends[sentence.stop - 1]]

    @cached_property
    def phrases(self) -> list[range]:
        """For each word, the run of content words that it stands in, unbroken by stop words and punctuation."""
        phrases, first, words = [], 0, self.words
        for at in range(1, len(words) + 1):
            joined = at < len(words) and words[at].has_content and words[at - 1].has_content
            if not joined or ((gap := self.gap(at)) != " " and BREAK.search(words[at - 1].text + gap)):
                phrases += [range(first, at)] * (at - first)
                first = at
        return phrases

    @cached_property
    def information(self) -> list[float]:
        """A running total of how much the words say: a rare word says more."""
        return [0, *accumulate(7.5 - min(max(zipf(it.plain), 2), 7) if it.has_content else 0.1 for it in self.words)]


def definitions(text: str) -> Iterator[Definition]:
    """Abbreviations given as "long form (LF)" or "LF (long form)", by the rule of Schwartz and Hearst (2003)."""
    for inside in _DEFINITION.finditer(text) if "(" in text else ():
        offset = max(inside.start() - 200, 0)
        before = list(WORD.finditer(text, offset, inside.start()))
        if not before:
            continue
        if _is_short(short := inside[1]):
            start = before[-min(len(before), len(short) + 5, 2 * len(short))].start()
            end = before[-1].end()
        elif _is_short(short := before[-1][0]):
            start, end = inside.span(1)
        else:
            continue
        if (found := _spelling_out(short, text, start, end)) is not None and end - found > len(short):
            yield Definition(short, found, end)


def _is_short(text: str) -> bool:
    return 2 <= len(text) <= 10 and text[0].isalpha() and " " not in text and text[1:] != text[1:].lower()


def _spelling_out(short: str, text: str, start: int, end: int) -> int | None:
    """Where the long form starts: it has the short one's letters in order, and the first of them opens a word."""
    letters, at = [letter for letter in short.removesuffix("s").lower() if letter.isalnum()], end
    for number, letter in reversed(list(enumerate(letters))):
        at -= 1
        while at >= start and (text[at].lower() != letter or (number == 0 and at and text[at - 1].isalnum())):
            at -= 1
        if at < start:
            return None
    return at


@dataclass(slots=True)
class Hit:
    """`first` and `last` are positions of words. `floor` is the score that meaning alone would give it."""

    first: int
    last: int
    node: int
    score: float
    match: Match
    is_own_name: bool = False
    needs: Needs = Needs.NOTHING
    is_supported: bool = False
    floor: float = LEAST_SCORE

    @property
    def is_sure(self) -> bool:
        return self.score >= LEAST_SCORE and not self.needs

    def support(self) -> None:
        self.score *= 0.85 if self.needs else 1
        self.needs, self.is_supported = Needs.NOTHING, True


@dataclass(slots=True)
class Reading:
    """`is_name` says that the text may be one name as a whole, as a choice may."""

    text: Text
    is_name: bool
    hits: list[Hit]

    def is_whole(self, first: int, last: int) -> bool:
        return self.is_name and last - first == len(self.text.words) - 1

    def settle(self) -> None:
        """Weigh each link against the others."""
        longer: dict[int, list[Hit]] = {}
        decided = set()
        for hit in self.hits:
            if hit.needs:
                hit.score *= UNSUPPORTED
            elif hit.is_supported and hit.match == "short name":
                decided.add((hit.first, hit.last))
            if hit.last > hit.first and hit.score >= LEAST_SCORE:
                for at in range(hit.first, hit.last + 1):
                    longer.setdefault(at, []).append(hit)
        if len(self.text.words) < 2:
            return
        for hit in sorted(self.hits, key=lambda it: it.first - it.last):
            if hit.score < LEAST_SCORE:
                continue
            size = hit.last - hit.first
            around = [it for it in longer.get(hit.first, ()) if it.last >= hit.last and it.last - it.first > size]
            is_other_sense = hit.match == "short name" and not hit.is_supported and (hit.first, hit.last) in decided
            if is_other_sense or (around and self._is_swallowed(hit, around)):
                hit.score *= UNSUPPORTED
            else:
                ceiling = min([hit.score, *(max(it.score, LEAST_SCORE) for it in around)])
                hit.score = max(hit.floor, LEAST_SCORE + (ceiling - LEAST_SCORE) * self._share(hit))

    def _share(self, hit: Hit) -> float:
        """How much of its term a link covers: "syndrome" is little of "Lloyd's syndrome", and so a weak link."""
        text = self.text
        whole = range(len(text.words))
        term = whole if self.is_name else range(text.phrases[hit.first].start, text.phrases[hit.last].stop)
        said = text.information
        return (said[hit.last + 1] - said[hit.first]) / (said[term.stop] - said[term.start])

    def _is_swallowed(self, hit: Hit, around: Sequence[Hit]) -> bool:
        """Inside a longer name, only a node's own name still links: "cream" in "ice cream", but not "C" in "C++"."""
        if all(it.match == "meaning" for it in around):
            return False
        words, after = self.text.words, hit.last + 1
        has_sign = after < len(words) and not words[after].text[0].isalnum() and not self.text.gap(after)
        has_sign |= hit.first > 0 and not words[hit.first - 1].text[0].isalnum() and not self.text.gap(hit.first)
        is_denied = hit.first > 0 and words[hit.first - 1].plain == "non"
        return not hit.is_own_name or has_sign or is_denied or any(it.node == hit.node for it in around)
