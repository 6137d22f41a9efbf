"""Sentences, stems and small words. Stored models depend on them, and may not need spaCy, so they are plain rules."""

import re
from collections.abc import Iterable
from itertools import pairwise

from .names import normalise

ARTICLES = frozenset(("a", "an", "the"))
BE = frozenset(("is", "are", "was", "were"))
HAVE = frozenset(("has", "have", "had"))
MODALS = frozenset("do does did can could will would shall should may might must".split())  # noqa: SIM905

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_WORD = re.compile(r"[^\W_]+")
_SMALL_WORDS = frozenset("a an the to of in on at for with by and or be is are his her their your its".split())  # noqa: SIM905
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$|(?<=^[dg]o)ing$")


def split_sentences(text: str, unbroken: re.Pattern[str] | None = None) -> list[str]:
    """Each with single spaces. No sentence ends inside a match of `unbroken`, such as the name "St. Louis"."""
    inside = {at for it in unbroken.finditer(text) for at in range(*it.span())} if unbroken else ()
    ends = [it.start() for it in _SENTENCE_END.finditer(text) if it.start() not in inside]
    parts = (text[start:end].split() for start, end in pairwise([0, *ends, len(text)]))
    return [" ".join(words) for words in parts if words]


def join_sentences(parts: Iterable[str]) -> str:
    """One text, with a full stop after each part that lacks one."""
    return " ".join(it if it.endswith((".", "?", "!")) else f"{it}." for it in parts if it)


def plain_words(text: str) -> list[str]:
    return _WORD.findall(normalise(text))


def stem(word: str) -> str:
    """The same for "carry", "carries" and "carried"."""
    return re.sub(r"(?<=\w\w)([a-z])\1$", r"\1", _ENDING.sub("", re.sub(r"(?<=\w\w)y$", "i", word)))


def main_stems(text: str) -> set[str]:
    words = plain_words(text)
    return set(map(stem, [it for it in words if it not in _SMALL_WORDS] or words))
