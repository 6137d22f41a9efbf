"""Which of a term's senses a choice means. Each sense is a line of "term: definition"."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import log1p

import numpy as np

from tellapart.graphs.encoder import Encode, Vectors
from tellapart.graphs.linking.english import singular_key, stop_words, zipf
from tellapart.graphs.walking import Walker
from tellapart.modeling.names import normalise

Senses = Sequence[Sequence[str]]
"""For each choice of a question, its lines."""

# Dictionaries list the commonest sense first. The nth gets 1/n of this, as a share of what the worst fit lacks of 1.
_HEAD_START, _RANKED_HEAD_START = 0.2, 0.5  # The order of `likeliest_senses` says more than a dictionary's.
_SHORTLIST = 3  # Encoding senses is much of a build's time, so a later one must be the pick by words.
_MOST_NEIGHBOURS = 256
_NEIGHBOURS_WEIGHT = 0.25  # Against 1 for a word of the question or the choice.
_PUNCTUATION = str.maketrans(dict.fromkeys("!\"'(),./:;?[]`", " "))


def sense_leads(by_term: Sequence[Sequence[str]], choice: str, nodes: Iterable[int], walker: Walker) -> list[float]:
    """How likely each sense is before any question. The names around its `nodes` say what the graph means by a term."""
    leads = [1 / place for lines in by_term for place in range(1, len(lines) + 1)]
    if len(leads) < 2:
        return leads
    strongest = (it.neighbours[np.argsort(-it.weights, kind="stable")] for it in map(walker.around, nodes))
    neighbours = {node for it in strongest for node in it[:_MOST_NEIGHBOURS].tolist()}
    around = Counter(word for node in neighbours for word in _content_words(walker.names[node]))
    own, senses = _content_words(choice), (it for lines in by_term for it in _words_of_senses(tuple(lines)))
    return [
        lead + sum(_rarity(it) * ((it in own) + _NEIGHBOURS_WEIGHT * log1p(around[it])) for it in sorted(words))
        for lead, words in zip(leads, senses, strict=True)
    ]


def likeliest_senses(lines: Sequence[str], leads: Sequence[float], question: str, by_meaning: bool) -> list[str]:
    """The best by its lead and the question's words, or the best few if an encoder is to choose among them."""
    if len(lines) < 2:
        return list(lines)
    asked, senses = _content_words(question), _words_of_senses(tuple(lines))
    scores = [lead + sum(map(_rarity, sorted(asked & words))) for lead, words in zip(leads, senses, strict=True)]
    order = sorted(range(len(lines)), key=lambda at: -scores[at])
    return [lines[at] for at in order[: _SHORTLIST if by_meaning else 1]]


def senses_by_meaning(
    senses: Sequence[Senses], questions: Sequence[str], vectors: Sequence[Vectors], encode: Encode, are_ranked: bool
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
        first = _RANKED_HEAD_START if are_ranked else _HEAD_START
        head_starts = first * (1 - cosines.min()) / np.arange(1, len(lines) + 1)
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


def _rarity(word: str) -> float:
    """1 for a rare word, and little for one like "people", which senses share with a question by chance."""
    return min(max((6.3 - zipf(word)) / 1.2, 0.1), 1)


@lru_cache(2**16)
def _content_words(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(_content_word, text.translate(_PUNCTUATION).split())))


@lru_cache(2**17)
def _content_word(word: str) -> str:
    word = normalise(word)
    return "" if len(word) < 3 or word in stop_words() else singular_key(word)
