"""Of a choice's definitions, the one that fits its question."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tellapart.graphs.encoder import Encode, Vectors
from tellapart.graphs.linking.english import singular_key, stop_words
from tellapart.modeling.names import normalise

Senses = Sequence[Sequence[str]]
"""For each choice of a question, its lines of "term: definition"."""

# Dictionaries list the commonest sense first. The nth gets 1/n of this, as a share of what the worst fit lacks of 1.
_HEAD_START = 0.2
_SHORTLIST = 3  # Encoding senses is much of a build's time, so a later one must be the pick by words.
_PUNCTUATION = str.maketrans(dict.fromkeys("!\"'(),./:;?[]`", " "))


def senses_by_meaning(
    senses: Sequence[Senses], questions: Sequence[str], vectors: Sequence[Vectors], encode: Encode
) -> list[list[str]]:
    """For each question and choice, the sense that lies nearest to the question's vector."""
    shortlists = [
        [
            list(dict.fromkeys([*lines[:_SHORTLIST], pick]))
            for lines, pick in zip(own, senses_by_words(own, text), strict=True)
        ]
        for own, text in zip(senses, questions, strict=True)
    ]
    encoded = iter(encode([line for own in shortlists for lines in own if len(lines) > 1 for line in lines]))

    def nearest(lines: Sequence[str], question: Vectors) -> str:
        if len(lines) == 1:
            return lines[0]
        cosines = np.array([next(encoded) for _ in lines]) @ question
        head_starts = _HEAD_START * (1 - cosines.min()) / np.arange(1, len(lines) + 1)
        return lines[int(np.argmax(cosines + head_starts))]

    return [[nearest(lines, vector) for lines in own] for own, vector in zip(shortlists, vectors, strict=True)]


def senses_by_words(senses: Senses, question: str) -> list[str]:
    """For each choice, the sense that shares the most words with the question (Lesk 1986), and of those the first."""
    asked = _content_words(question) if any(len(lines) > 1 for lines in senses) else frozenset()

    def pick(lines: Sequence[str]) -> str:
        if len(lines) < 2:
            return "".join(lines)
        shared = [len(asked & words) for words in _words_of_senses(tuple(lines))]
        return lines[shared.index(max(shared))]

    return [pick(lines) for lines in senses]


@lru_cache(2**16)
def _words_of_senses(lines: tuple[str, ...]) -> list[frozenset[str]]:
    term = _content_words(lines[0].partition(": ")[0])
    return [_content_words(line) - term for line in lines]


def _content_words(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(_content_word, text.translate(_PUNCTUATION).split())))


@lru_cache(2**17)
def _content_word(word: str) -> str:
    word = normalise(word)
    return "" if len(word) < 3 or word in stop_words() else singular_key(word)
