"""A graph folder's dictionary: the senses of each term, whether or not it is a node."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa

from tellapart.graphs.linking.english import lemma_key, singular_key, stop_words
from tellapart.graphs.linking.numbered_words import matches
from tellapart.modeling.names import surface_key
from tellapart.storage.arrays import HashIndex, Strings, hash_key, save_array, save_strings

Entry = tuple[str, str]
"""A term as it is written, and one of its definitions."""

_ByTerm = dict[tuple[int, bool], list[Entry]]  # By the hash of a term's key, and whether it is an acronym.
_MOST_SENSES = 8  # Each may have to be encoded, and later ones are seldom meant.
_LONGEST_ENDING = 4  # words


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
        return self._first_known([choice, whole_node, _head(choice), concept_node, concept, _head(concept)])[1]

    def senses_by_term(self, choice: str, whole_node: str, concept: str, concept_node: str) -> list[list[str]]:
        """`senses`, with a phrase's main words in place of its last. A plural is followed by its singular."""
        if not len(self._texts):
            return []
        phrases = [choice, whole_node, *_endings(choice), concept_node, concept, *_endings(concept)]
        phrase, lines = self._first_known(phrases)
        singular = singular_key(key := surface_key(phrase))
        more = self._lines(singular, self._hashes.find(singular), phrase) if lines and singular != key else []
        return [it for it in (lines, [] if more == lines or is_acronym(phrase) else more) if it]

    def _first_known(self, phrases: Iterable[str]) -> tuple[str, list[str]]:
        for phrase in phrases:
            key = surface_key(phrase)
            for term in (key, singular_key(key), lemma_key(key)) if key else ():
                if positions := self._hashes.find(term):
                    return phrase, self._lines(term, positions, phrase)
        return "", []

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
    likely = matches(pa.array(names, pa.large_string()), "[^ _-][A-Z]|[^ -~]")
    acronyms = {name.lower(): name for name in compress(names, likely.data) if is_acronym(name)}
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


def _endings(phrase: str) -> list[str]:
    """The runs of its words that end at the last main one, the longest first."""
    words = _words(phrase.rstrip(". "))
    main = [at for at, word in enumerate(words) if is_acronym(word) or _is_main(word.lower())]
    return [" ".join(words[at : main[-1] + 1]) for at in main if main[-1] - at < _LONGEST_ENDING]


def _is_main(word: str) -> bool:
    return len(word) > 1 and not word.isdigit() and word not in stop_words()
