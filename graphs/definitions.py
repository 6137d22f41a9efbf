"""A graph folder's dictionary: the senses of each term, whether or not it is a node, and which fits a question."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from tellapart.graphs.encoder import Encode, Vectors
from tellapart.graphs.linking.english import lemma_key, singular_key, stop_words
from tellapart.modeling.names import normalise, surface_key
from tellapart.storage.arrays import HashIndex, Strings, hash_key, save_array, save_strings

Entry = tuple[str, str]
"""A term as it is written, and one of its definitions."""

Senses = Sequence[Sequence[str]]
"""For each choice of a question, its lines of "term: definition"."""

_ByTerm = dict[tuple[int, bool], list[Entry]]  # By the hash of a term's key, and whether it is an acronym.
_MOST_SENSES = 8  # Each may have to be encoded, and later ones are seldom meant.
# Dictionaries list the commonest sense first. The nth gets 1/n of this, as a share of what the worst fit lacks of 1.
_HEAD_START = 0.2
_SHORTLIST = 3  # Encoding senses is much of a build's time, so a later one must be the pick by words.
_PUNCTUATION = str.maketrans(dict.fromkeys("!\"'(),./:;?[]`", " "))


def write_definitions(
    folder: Path,
    own: Iterable[Entry],
    dictionary: Iterable[Entry],
    names: Sequence[str],
    kept: Sequence["Definitions"] = (),
) -> int:
    """Store each term's senses in their order, and return how many terms have any.

    A node's `own` description beats a general dictionary's entries for the same word, and both beat those `kept` from
    the graphs that this one is made of. `names` are the graph's.
    """
    senses: _ByTerm = {}
    for key, term, text in (entry for earlier in kept for entry in earlier.entries()):
        _add_sense(senses.setdefault((key, bool(term) and is_acronym(term)), []), term, text)
    senses |= _grouped(dictionary)
    # An export gives a node's first sense as its description. Joined back, that must not cost the other senses.
    senses |= {key: it for key, it in _grouped(own).items() if _texts(it) != _texts(senses.get(key, [])[:1])}
    count = len(senses)
    for name in _told_apart_by_case(names):  # An empty sense keeps "pet" from borrowing the definition of "PET".
        senses.setdefault((hash_key(surface_key(name)), is_acronym(name)), [(name, "")])
    entries = [(key[0], term, text) for key in sorted(senses) for term, text in senses[key]]
    save_array(folder, "definitions.hashes", np.array([key for key, _, _ in entries], np.uint64))
    save_strings(folder, "definitions", [text for _, _, text in entries])
    save_strings(folder, "definitions.terms", ["" if term.islower() else term for _, term, _ in entries])
    return count


def is_acronym(term: str) -> bool:
    """Whether it has a capital that neither a sentence nor a name would give it, as in "PET" and "mRNA"."""
    return not term.islower() and any(word[1:] != word[1:].lower() for word in _words(term))


class Definitions:
    def __init__(self, folder: Path) -> None:
        self._hashes = HashIndex(folder, "definitions.hashes")
        self._texts = Strings(folder, "definitions")
        self._terms = Strings(folder, "definitions.terms")

    def senses(self, choice: str, whole_node: str = "", concept: str = "", concept_node: str = "") -> list[str]:
        """Lines of "term: definition", the commonest first, by CPACE's fall-backs: as written, lemma, last word.

        Then come those of the `concept` that the choice mentions. A node is what the choice or concept links to.
        """
        if not len(self._texts):
            return []
        for phrase in (choice, whole_node, _head(choice), concept_node, concept, _head(concept)):
            key = surface_key(phrase)
            for term in (key, singular_key(key), lemma_key(key)) if key else ():
                if positions := self._hashes.find(term):
                    return self._lines(term, positions, phrase)
        return []

    def of(self, name: str) -> str:
        """The commonest sense of exactly this term, or empty."""
        key = surface_key(name)
        return next((text for _, text in self._senses(key, self._hashes.find(key), name)), "")

    def entries(self) -> Iterator[tuple[int, str, str]]:
        """Each sense with the hash of its key. The term is empty where it is in lower case."""
        return (entry for entry in zip(self._hashes, self._terms, self._texts, strict=True) if entry[2])

    def _lines(self, key: str, positions: range, written: str) -> list[str]:
        return [f"{term if is_acronym(term) else key}: {text}" for term, text in self._senses(key, positions, written)]

    def _senses(self, key: str, positions: range, written: str) -> list[Entry]:
        entries = [(self._terms[at] or key, self._texts[at]) for at in positions]
        if len(entries) > 1:
            acronym = is_acronym(written)
            exact = [entry for entry in entries if entry[0] == written]
            entries = exact or [entry for entry in entries if is_acronym(entry[0]) == acronym] or entries
        return [entry for entry in entries if entry[1]]


def _grouped(entries: Iterable[Entry]) -> _ByTerm:
    senses: _ByTerm = {}
    for term, definition in entries:
        if (text := " ".join(definition.split())) and (key := surface_key(term)):
            listed = senses.setdefault((hash_key(key), is_acronym(term)), [])
            _add_sense(listed, " ".join(term.replace("_", " ").split()), text)
    return senses


def _texts(entries: list[Entry]) -> list[str]:
    return [text for _, text in entries]


def _add_sense(listed: list[Entry], term: str, text: str) -> None:
    if not listed or (len(listed) < _MOST_SENSES and all(text != other for _, other in listed)):
        listed.append((term, text))


def _told_apart_by_case(names: Sequence[str]) -> Iterator[str]:
    acronyms = {name.lower(): name for name in names if is_acronym(name)}
    for name in names if acronyms else ():
        if name.lower() in acronyms and not is_acronym(name):
            yield from (name, acronyms[name.lower()])


def _words(text: str) -> list[str]:
    return text.replace("_", " ").replace("-", " ").split()


def _head(phrase: str) -> str:
    """Its last word, unless that is one like the "at" of "yell at", which a dictionary takes for astatine."""
    key, written = surface_key(phrase).rpartition(" ")[2], "".join(_words(phrase.rstrip(". "))[-1:])
    word = written if written.lower() == key else key  # In its own case, where that is plain.
    return "" if len(word) <= 2 and not is_acronym(word) and word.lower() in stop_words() else word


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
