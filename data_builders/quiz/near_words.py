"""More words for a graph, found with a sentence encoder: near synonyms, and nouns for its kinds of node."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.quiz.lexicon import Lexicon, RelationWords
from tellapart.data_builders.quiz.predicates import PREPOSITIONS, Predicate, is_a, singular
from tellapart.graphs.linking.english import stop_words

Encode = Callable[[Sequence[str]], NDArray[Any]]  # Texts to vectors of length 1.

_MOST_WORDS = 5000
_MOST_NAMES = 3000
_SYNONYMS, _KINDS = 6, 6
# Cosines: from which two words may mean the same, and under which they surely do not.
_NEAR, _FAR = 0.6, 0.5


def add_near_words(lexicon: Lexicon, vocabulary: Sequence[str], encode: Encode) -> None:
    """`vocabulary` holds English words, the commonest first."""
    usable = [word for word in vocabulary if len(word) > 2 and word not in stop_words() and singular(word) == word]
    words = [word for word in usable if is_a(word, "NOUN") or is_a(word, "VERB")][:_MOST_WORDS]
    lexicon.adjectives = [word for word in usable if is_a(word, "ADJ") and not is_a(word, "VERB")][:300]
    if not words:
        return
    vectors = encode(words)
    is_noun, is_verb = (np.array([is_a(word, part) for word in words]) for part in ("NOUN", "VERB"))
    own = [(number, it) for number, relation in enumerate(lexicon.relations) for it in relation.own]
    own = [(number, it) for number, it in own if _content(it)] or own
    own_vectors = encode([_content(it) for _, it in own])
    cosines = own_vectors @ vectors.T
    nearest = np.array([number for number, _ in own])[cosines.argmax(0)]
    for (number, predicate), row in zip(own, cosines, strict=True):
        if predicate.form != "copula":
            fits = (is_noun if predicate.form == "noun" else is_verb) & (nearest == number) & (row > _NEAR)
            near = [_with_word(predicate, words[at]) for at in np.argsort(-row * fits)[:_SYNONYMS] if fits[at]]
            lexicon.add_loose(lexicon.relations[number], near)

    taken = {
        word for relation in lexicon.relations for it in relation.own + relation.loose for word in it.words.split()
    }
    free = np.array([word not in taken for word in words])
    _guess_kinds(lexicon, [words[at] for at in np.flatnonzero(is_noun & free)], vectors[is_noun & free], encode)
    far = free & (cosines.max(0) < _FAR)
    lexicon.nouns = [words[at] for at in np.flatnonzero(is_noun & far)]
    verbs = [words[at] for at in np.flatnonzero(is_verb & far & ~is_noun)]
    taken |= {kind for ends in lexicon.ends for kind in ends.kinds}
    lines = [[it for it in line.own if _content(it) and _content(it) not in taken] for line in lexicon.foreign]
    texts = sorted({_content(it) for line in lines for it in line})
    is_far = dict(zip(texts, (encode(texts) @ own_vectors.T).max(1) < _NEAR, strict=True)) if texts else {}
    lexicon.foreign = [
        replace(line, own=kept)
        for line, predicates in zip(lexicon.foreign, lines, strict=True)
        if (kept := [it for it in predicates if is_far[_content(it)]])
    ]
    stray = [Predicate("noun", noun) for noun in lexicon.nouns if noun not in taken]
    stray += [Predicate("verb", verb, inverse) for verb in verbs for inverse in (False, True)]
    lexicon.foreign += [RelationWords(stray)] * (len(lexicon.foreign) // 2 + 1) * bool(stray)


def _guess_kinds(lexicon: Lexicon, nouns: Sequence[str], vectors: NDArray[Any], encode: Encode) -> None:
    """The nouns nearest to the mean of some names: many names of rivers lie around "river"."""
    each = max(_MOST_NAMES // len(lexicon.ends), 3)
    names = sorted({name[:60] for ends in lexicon.ends for name in ends.names[:each]})
    vector_of = dict(zip(names, encode(names), strict=True))
    for ends in lexicon.ends:
        if ends.names and nouns:
            cosines = vectors @ np.mean([vector_of[name[:60]] for name in ends.names[:each]], 0)
            best = [nouns[at] for at in np.argsort(-cosines)[: 3 * _KINDS]]
            own_names = {word for name in ends.names for word in name.lower().split()[:-1] or [name.lower()]}
            ends.kinds = [noun for noun in best if noun not in own_names][:_KINDS]


def _content(predicate: Predicate) -> str:
    return " ".join(word for word in predicate.words.split() if word not in PREPOSITIONS and word != "a")


def _with_word(predicate: Predicate, word: str) -> Predicate:
    rest = predicate.words.split()[1:] if predicate.form == "verb" else []
    return replace(predicate, words=" ".join([word, *rest]))
