"""Linking what the index leaves, by the vectors of the graph's names."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from tellapart.graphs.encoder import Encode, Vectors, remembering
from tellapart.graphs.linking.english import zipf
from tellapart.graphs.linking.form_index import FormIndex
from tellapart.graphs.linking.links import LEAST_SCORE, NeverLink
from tellapart.graphs.linking.matching import TECHNICAL, Needs
from tellapart.graphs.linking.readings import Hit, Reading
from tellapart.graphs.linking.words import CACHE_SIZE, Word, signed, word_of, words_of
from tellapart.graphs.text_vectors import StoredVectors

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


MOST_WORDS_IN_NAME = 12
_MOST_WORDS_IN_SPAN = 4
_NEIGHBOURS = 8
# The least likeness for a link. A choice is known to name something, and a span of a sentence may not.
_LEAST_FOR_WHOLE, _LEAST_FOR_PHRASE, _LEAST_FOR_WORD = 0.55, 0.83, 0.92
_LEAST_EVIDENCE = 1.33  # for a whole choice, among 10,000 names without aliases
_FULL_VOCABULARY = 2000  # words
_LEAST_FIT = 0.45
# Encoders differ in how alike they find things that have nothing in common. These measure it.
_UNRELATED = ("river", "tax law", "violin", "sodium chloride", "goalkeeper", "Lisbon", "anger", "wheat flour")
_UNRELATED_FOR_MINILM = 0.15


class _Nearest(NamedTuple):
    node: int
    name: str
    cosine: float
    lead: float  # over the next node
    shared: Overlap
    heads: tuple[str, ...]  # of all the nearest names


class Meanings:
    """`encode` may load its encoder when first called, since many texts do without it."""

    def __init__(self, index: FormIndex, vectors: StoredVectors, never: NeverLink, encode: Encode) -> None:
        self._index, self._vectors, self._never, self._encode = index, vectors, never, encode
        self._known: dict[str, _Nearest | None] = {}
        self._encode_heads = remembering(encode)
        # The more names there are, the nearer the nearest is by chance. And where a graph lists its synonyms, a text
        # that matches none of them is less likely to be one.
        aliases = min(len(vectors) / len(index.names) - 1, 1)
        self._least_evidence = _LEAST_EVIDENCE + 0.12 * math.log10(len(vectors) / 10_000) + 0.38 * aliases

    def add_links(self, readings: Sequence[Reading]) -> None:
        self._support(readings)
        left = [{span: it.text.span(*it.text.bounds(*span)) for span in self._worth_encoding(it)} for it in readings]
        nearest = self._nearest([text for spans in left for text in spans.values()])
        spanned = ((it, span, text) for it, spans in zip(readings, left, strict=True) for span, text in spans.items())
        wholes = {text: near for it, span, text in spanned if it.is_whole(*span) and (near := nearest[text])}
        # In one batch, and `_evidence` then finds them remembered.
        self._encode_heads([head for text, near in wholes.items() for head in (head_word(text), *near.heads)])
        for reading, spans in zip(readings, left, strict=True):
            found = [self._hit(reading, *span, text, near) for span, text in spans.items() if (near := nearest[text])]
            kept: list[Hit] = []
            for hit in sorted(filter(None, found), key=lambda it: (not reading.is_whole(it.first, it.last), -it.score)):
                if all(hit.last < other.first or other.last < hit.first for other in kept):
                    kept.append(hit)
            reading.hits += kept

    def _worth_encoding(self, reading: Reading) -> Iterator[tuple[int, int]]:
        for first, last in _left_spans(reading):
            likeliest = 0.92 - self._foreignness(reading.text.words[first : last + 1])
            if reading.is_whole(first, last) or likeliest >= _LEAST_FOR_PHRASE + 0.05:
                yield first, last

    def _foreignness(self, words: Sequence[Word]) -> float:
        """Known words that no name of a large graph holds, such as "perform", say that a span is something else."""
        words = content(words)
        foreign = sum(zipf(it.plain) > 2.5 and not it.is_acronym and not self._index.holds(it) for it in words)
        return 0.19 * foreign / max(len(words), 1) * min(self._index.vocabulary_size / _FULL_VOCABULARY, 1)

    def _support(self, readings: Sequence[Reading]) -> None:
        """A doubtful link holds if its node's name has to do with its sentence."""
        doubtful = [(it.text, hit) for it in readings for hit in it.hits if hit.needs and hit.score >= LEAST_SCORE]
        if doubtful:
            sentences = self._encode([text.sentence_text(hit.first) for text, hit in doubtful])
            fits = self._scaled((sentences * self._vectors.of([hit.node for _, hit in doubtful])).sum(1))
            for (_, hit), fit in zip(doubtful, fits, strict=True):
                if fit >= _LEAST_FIT + 0.1 * (hit.needs == Needs.SUPPORT):
                    hit.support()

    def _hit(self, reading: Reading, first: int, last: int, span: str, near: _Nearest) -> Hit | None:
        words, theirs, is_whole = (
            reading.text.words[first : last + 1],
            words_of(near.name),
            reading.is_whole(first, last),
        )
        name, own = [word.hash for word in theirs], [word.hash for word in words]
        likeness = near.cosine - self._foreignness(words)
        if is_whole:
            if self._evidence(span, words, near) < self._least_evidence:
                return None
            # A phrase whose every word has its own link needs no other, unless that says the very same.
            covered = {at for hit in reading.hits if hit.is_sure for at in range(hit.first, hit.last + 1)}
            is_covered = all(at in covered for at, word in enumerate(words) if word.has_content)
            least = _LEAST_FOR_WORD if is_covered else _LEAST_FOR_WHOLE
        elif len(words) == 1 and words[0].is_acronym:
            least = _LEAST_FOR_PHRASE
        elif len(content(theirs)) > len(words) or set(own) < set(name):
            return None  # "Optic nerve" is near "optic nerve disease", which says more.
        else:
            least = _LEAST_FOR_WORD if len(words) == 1 else _LEAST_FOR_PHRASE
        if likeness < least or self._never.blocks(words, theirs):
            return None
        score = min(max(likeness - 0.17 + 1.5 * near.lead, LEAST_SCORE), 0.95)
        inside = [hit for hit in reading.hits if first <= hit.first and hit.last <= last and hit.node == near.node]
        for hit in inside if is_whole or not reading.is_name else ():
            hit.floor = max(hit.floor, min(score, hit.score))
        # The index has weighed such a name already, and knows of case and blocked words, as the encoder does not.
        if inside or any(own[at : at + len(name)] == name for at in range(len(own))):
            return None
        return Hit(first, last, near.node, score, "meaning")

    def _evidence(self, span: str, words: Sequence[Word], near: _Nearest) -> float:
        """That a whole choice names this node, and is not just on its topic, as an organ is near its diseases.

        The weights come from a logistic regression: synonyms of diseases against the choices of medical questions.
        """
        name = words_of(near.name)
        ours, theirs = _hashes(words), _hashes(name)
        for text in (near.name, self._index.names[near.node]) if near.cosine < _LEAST_FOR_WORD else ():
            if ours < _hashes(words_of(text)) and word_of(head_word(text)).hash not in ours:
                return 0  # "Sigmoid colon" is not "sigmoid colon cancer".
        heads = self._encode_heads([head_word(span), *near.heads])
        same_kind = float(self._scaled(heads[1:] @ heads[0]).max())
        support = near.cosine + 0.33 * near.shared.of_span + 0.23 * near.shared.of_name + 1.7 * near.lead
        doubt = 0.3 * (ours < theirs) + 0.18 * (len(ours) == 1) + 0.13 * (labels(words) != labels(name))
        return support + 0.46 * same_kind - doubt - 2.2 * self._foreignness(words)

    def _nearest(self, spans: Sequence[str]) -> dict[str, _Nearest | None]:
        known = self._known = {} if len(self._known) > CACHE_SIZE else self._known
        if new := [span for span in dict.fromkeys(spans) if span not in known]:
            cosines, rows = self._vectors.nearest(self._encode(new), _NEIGHBOURS)
            for span, own_cosines, own_rows in zip(new, self._scaled(cosines).tolist(), rows.tolist(), strict=True):
                known[span] = self._best(span, own_cosines, own_rows) if own_cosines[0] >= _LEAST_FOR_WHOLE else None
        return known

    def _best(self, span: str, cosines: Sequence[float], rows: Sequence[int]) -> _Nearest | None:
        """Vectors are weak on numbers and on single rare words, so spelling has a say among the nearest names."""
        words, forms, ranked = words_of(span), [self._index.form(row) for row in rows], []
        for cosine, form in zip(cosines, forms, strict=True):
            if not contradict(words, name := words_of(form.text)) and signed(span) == signed(form.text):
                shared = overlap(words, name)
                rank = cosine + 0.16 * shared.of_span + 0.03 * shared.of_name - 0.04 * (labels(words) != labels(name))
                ranked.append((rank, form.node, form.text, cosine, shared))
        if not ranked:
            return None
        rank, node, text, cosine, shared = max(ranked)
        lead = rank - max((it[0] for it in ranked if it[1] != node), default=0)
        return _Nearest(node, text, cosine, min(lead, 0.12), shared, tuple(head_word(it.text) for it in forms))

    def _scaled(self, cosines: Vectors) -> Vectors:
        """On MiniLM's scale, for which the thresholds were chosen."""
        return 1 - (1 - cosines) * self._stretch

    @cached_property
    def _stretch(self) -> float:
        vectors = self._encode(_UNRELATED)
        unrelated = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
        return round((1 - _UNRELATED_FOR_MINILM) / max(1 - unrelated, 1e-3), 1)


def _left_spans(reading: Reading) -> Iterator[tuple[int, int]]:
    """A whole name, and the phrases around each rare word that no link covers."""
    words, linked = reading.text.words, [hit for hit in reading.hits if hit.is_sure]
    if any(reading.is_whole(hit.first, hit.last) for hit in linked):
        return
    if reading.is_name and len(words) <= MOST_WORDS_IN_NAME and any(map(_is_a_word, words)):
        yield 0, len(words) - 1
    covered = {at for hit in linked for at in range(hit.first, hit.last + 1)}
    for phrase in dict.fromkeys(reading.text.phrases):
        rare = [
            at for at in phrase if at not in covered and _is_a_word(words[at]) and zipf(words[at].plain) < TECHNICAL
        ]
        for first in phrase if rare else ():
            for last in range(first, min(first + _MOST_WORDS_IN_SPAN, phrase.stop)):
                cuts_a_link = any(hit.first < first <= hit.last or hit.first <= last < hit.last for hit in linked)
                if not cuts_a_link and any(first <= at <= last for at in rare):
                    yield first, last


def _is_a_word(word: Word) -> bool:
    return word.has_content and any(map(str.isalpha, word.plain))


def _hashes(words: Sequence[Word]) -> set[int]:
    return {word.hash for word in content(words)}
