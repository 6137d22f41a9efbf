"""Other words for the common names of tables, columns and relations, from `synonyms.txt`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from tellapart.data_builders.quiz.lexicon import RelationWords
from tellapart.graphs.querying.predicates import Predicate, forms_of, singular, stated_by
from tellapart.inference.understanding.costs import data_lines
from tellapart.inference.understanding.english import is_small
from tellapart.modeling.english import stem

_ALIKE, _POINTING = 1.0, 1.6  # The costs of a synonym, and of a word that only points at a noun.


def _lines(type_: str) -> Iterator[list[list[str]]]:
    """The words before each line's bar, and those after it."""
    for own, line in data_lines("synonyms.txt", ": "):
        if own == type_:
            yield [part.split(", ") if part else [] for part in line.partition(" | ")[::2]]


def _key(phrase: str) -> str:
    return " ".join(stem(singular(it)) for it in phrase.split() if not is_small(it))


@cache
def _nouns() -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """The words for each noun, and the nouns that each word may mean."""
    words: dict[str, dict[str, float]] = defaultdict(dict)
    meant: dict[str, dict[str, float]] = defaultdict(dict)
    for nouns, pointing in _lines("noun"):
        for noun in map(_key, nouns):
            for word, cost in (*((it, _POINTING) for it in pointing), *((it, _ALIKE) for it in nouns)):
                words[noun][word] = meant[word][noun] = min(cost, words[noun].get(word, cost))
    return dict(words), dict(meant)


def words_for(noun: str) -> dict[str, float]:
    return _nouns()[0].get(_key(noun), {})


def nouns_meant(word: str) -> dict[str, float]:
    """By their stems."""
    return {noun: cost for form in sorted(forms_of(word)) for noun, cost in _nouns()[1].get(form, {}).items()}


@cache
def verb_lines() -> list[RelationWords]:
    return [
        RelationWords(
            [
                *(stated_by(it)[0] if " " in it else Predicate("verb", it) for it in verbs),
                *(Predicate("noun", it, True) for it in doers),
            ]
        )
        for verbs, doers in _lines("verb")
    ]


@cache
def listed_words() -> frozenset[str]:
    """The stems of the single words that have a line."""
    lines = (*_lines("noun"), *_lines("verb"))
    return frozenset(stem(it) for alike, _ in lines for it in alike if " " not in it)


@cache
def listed_verbs() -> frozenset[str]:
    return frozenset(it for verbs, _ in _lines("verb") for it in verbs if " " not in it)


@cache
def person_nouns() -> frozenset[str]:
    return frozenset(it for nouns, _ in _lines("person") for it in nouns)


@cache
def group_nouns() -> frozenset[str]:
    """What "who" may ask for besides people."""
    return frozenset(it for nouns, _ in _lines("group") for it in nouns)


@cache
def value_lines() -> dict[str, list[str]]:
    """Each word for a value, with all those of its line."""
    return {it: words for words, _ in _lines("value") for it in words}
