"""How the wording of a span compares with that of a name whose vector is near its own."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from tellapart.graphs.linking.english import zipf
from tellapart.graphs.linking.words import CACHE_SIZE, Word, words_of

_HEAD_ENDS = regex.compile(r"[,;:]|\s(?:(?:of|in|with|without|due|to|from|for|by|on|at|type)\b|[-–]\s|\()", regex.I)


class Overlap(NamedTuple):
    """The share of each side that is spelt like the other. A rare word counts for more."""

    of_span: float
    of_name: float


def overlap(span: Sequence[Word], name: Sequence[Word]) -> Overlap:
    ours, theirs = content(span), content(name)
    if not ours or not theirs:
        return Overlap(0, 0)
    alike = [[_spelt_alike(word.keys, other.keys) for other in theirs] for word in ours]
    initials = "".join(word.plain[:1] or " " for word in theirs)
    for word, row in zip(ours, alike, strict=True):
        if word.is_acronym and len(word.plain) > 2 and (at := initials.find(word.plain)) >= 0:
            row[at : at + len(word.plain)] = [1.0] * len(word.plain)
    columns = zip(*alike, strict=True)
    return Overlap(_weighted(ours, [*map(max, alike)]), _weighted(theirs, [*map(max, columns)]))


def contradict(span: Sequence[Word], name: Sequence[Word]) -> bool:
    """However alike their vectors are, "type 1" is not "type 2", "IgA" not "IgG" and "toxic" not "non-toxic"."""
    for ours, theirs in ((labels(span), labels(name)), (_acronyms(span), _acronyms(name))):
        if ours - theirs and theirs - ours:
            return True
    shared = {word.hash for word in span} & {word.hash for word in name}
    return bool(shared & (_denied(span) ^ _denied(name)))


def labels(words: Sequence[Word]) -> set[str]:
    """The numbers and single letters that tell the members of a series apart."""
    keys = (key for word in words if word.text != "a" for key in word.keys)
    return {key for key in keys if key.isdigit() or (len(key) == 1 and key.isalpha())}


@lru_cache(CACHE_SIZE)
def head_word(text: str) -> str:
    """The word that says what kind of thing is named: "cancer" in "colon cancer" and in "cancer of the colon"."""
    words = content(words_of(_HEAD_ENDS.split(text, 1)[0]))
    words = [it for it in words if it.plain.isalpha() and len(it.plain) > 2 and not it.keys[0].isdigit()]
    words = [it for it in words if not it.is_acronym] or words
    return words[-1].plain if words else text.lower()


def content(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.has_content]


def _acronyms(words: Sequence[Word]) -> set[int]:
    if len(words) > 1 and all(word.text.isupper() for word in words):
        return set()
    return {word.hash for word in words if word.is_acronym and not word.keys[0].isdigit()}


def _denied(words: Sequence[Word]) -> set[int]:
    return {word.hash for before, word in pairwise(words) if before.plain == "non"}


def _weighted(words: Sequence[Word], shares: Sequence[float]) -> float:
    weights = [7.5 - min(max(zipf(word.plain), 2), 7) for word in words]
    return sum(weight * share for weight, share in zip(weights, shares, strict=True)) / sum(weights)


def _spelt_alike(keys: tuple[str, ...], others: tuple[str, ...]) -> float:
    ours, theirs = _trigrams(keys), _trigrams(others)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


@lru_cache(CACHE_SIZE)
def _trigrams(keys: tuple[str, ...]) -> frozenset[str]:
    text = f" {''.join(keys)} "
    return frozenset(text[at : at + 3] for at in range(max(len(text) - 2, 1)))
