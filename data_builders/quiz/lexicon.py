"""The words for one graph: for each relation, and for the nodes at either end of it."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.paths.sampling import PathSampler
from tellapart.graphs.linking.english import stop_words
from tellapart.graphs.querying.predicates import (
    PREPOSITIONS,
    Predicate,
    implied_by,
    is_a,
    name_words,
    singular,
    stated_by,
)
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.reader import read_table

logger = logging.getLogger(__name__)

GAP = "\0"  # Where a whole question names the node that it starts from.
_NAMES_LOOKED_AT = 32
_DATE = re.compile(r"(1\d|20)\d\d(s|-\d\d(-\d\d.*)?)?|\d\d?[./]\d\d?[./]\d{4}|\w+ \w+,? (1\d|20)\d\d")
_NUMBER = re.compile(r"[-+$€£]?\d[\d,.]*( ?\S{1,4})?")
_FULL_NAME = re.compile(r"(?!The |A )[A-Z][^\s\d]+( [A-Z][^\s\d]*){1,2}")
MUTUAL = re.compile(
    r"\b(with|spouse|married|sibling|friend|partner|neighbou?r|border|adjacent|next|near|similar|related|connected|"
    r"linked|synonym|antonym|opposite|same|equivalent|distinct|different|equal|rival|colleague|cousin|co)\b"
)
_CLASS_NOUNS = ("kind", "type", "sort", "category")
_IS_A = Predicate("copula", "a kind of")
# For the broader node, and for the narrower ones.
_KIND_QUESTIONS = (
    ("what {n} is {x}", "what {n} of thing is {x}", "{x} is what {n} of thing", "which {n} of item is {x}"),
    ("what are the {n}s of {x}", "list the {n}s of {x}", "what {n}s of {x} are there", "name some {n}s of {x}"),
)


@dataclass
class RelationWords:
    """`own` follow from the name or were given; `loose` are guesses. `questions` ask for the tail, and for the head."""

    own: list[Predicate]
    loose: list[Predicate] = field(default_factory=list)
    questions: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    loose_questions: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    mutual: bool = False  # It may hold both ways, though the graph states one.
    chains: bool = False  # Some of its tails are also its heads, so only the wording can tell its direction.


@dataclass
class Ends:
    """The nodes at the end of a step. `asked_by` is "who", "when", "how many" or "what"; `kinds` are guessed nouns."""

    asked_by: str = "what"
    names: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)


class Lexicon:
    """`wordings` holds the user's own, by relation. `foreign` are relations that the graph does not have."""

    def __init__(self, sampler: PathSampler, wordings: Mapping[str, Sequence[str]]) -> None:
        graph = sampler.walker
        self.relations = [own_words(name, wordings.get(name, ())) for name in graph.relations]
        self.ends = [
            _ends([graph.names[node] for node in sampler.some_ends(step, _NAMES_LOOKED_AT)])
            for step in range(2 * len(graph.relations))
        ]
        for number, words in enumerate(self.relations):
            words.chains = _chains(sampler.ends(2 * number + 1), sampler.ends(2 * number))
            words.mutual = bool(MUTUAL.search(words.own[0].words))
        self._owned = {it.key for words in self.relations for it in words.own}
        self.foreign = list(thesaurus())
        for words in self.relations:
            self.add_loose(words, [implied for it in words.own for implied in implied_by(it)])
            if not self.borrow(words, words.own):
                self.borrow(words, list(words.loose))
        self._name_a_kind(sampler)
        for words in self.relations:
            _part_kinds(words)
        self.alike = self._alike()
        self.nouns: list[str] = []
        self.adjectives: list[str] = []
        if opaque := [name for name in graph.relations if name not in wordings and _is_code(name)]:
            logger.warning(
                f"{len(opaque):,} relations have a code for a name, such as {excerpt(opaque[0])}, so questions cannot "
                "be worded for them. Say what they mean with --wordings FILE."
            )

    def add_loose(self, words: RelationWords, predicates: Iterable[Predicate]) -> None:
        """Adds those that are not some relation's own."""
        words.loose += [it for it in predicates if it.key not in self._owned]

    def borrow(self, words: RelationWords, by: Sequence[Predicate]) -> bool:
        """Adds the lines of the thesaurus that hold one of `by`, and says whether there were any."""
        keys, found = {it.key: it for it in reversed(by) if it.words not in PREPOSITIONS}, False
        for line in thesaurus():
            if shared := next((it for it in line.own if it.key in keys), None):
                turn, found = shared.inverse != keys[shared.key].inverse, True
                self.add_loose(words, [it.turned(turn) for it in line.own])
                words.loose_questions[turn].extend(line.questions[0])
                self.foreign = [other for other in self.foreign if other is not line]
        return found

    def key_words(self, names: Sequence[str]) -> dict[str, str]:
        """The words by which a model knows each relation, besides its name."""
        keys = {}
        for name, words in zip(names, self.relations, strict=True):
            text = " ".join([*(it.words for it in words.own), *words.questions[0], *words.questions[1]]).lower()
            keys[name] = " ".join(dict.fromkeys(it for it in re.findall(r"\w+", text) if it not in PREPOSITIONS))
        return keys

    def _name_a_kind(self, sampler: PathSampler) -> None:
        """If no relation is called "type" or the like, "what kind" asks for the commonest one with few values."""
        if any(it.key == ("noun", "kind") for words in self.relations for it in (*words.own, *words.loose)):
            return
        tails = {
            number: sampler.ends(2 * number)
            for number, words in enumerate(self.relations)
            if words.own[0].form == "noun" and self.ends[2 * number].asked_by == "what" and not words.chains
        }
        few = [number for number, nodes in tails.items() if len(np.unique(nodes)) ** 2 <= len(nodes)]
        if few:
            words = self.relations[max(few, key=lambda number: len(tails[number]))]
            self.add_loose(words, [Predicate("noun", noun) for noun in _CLASS_NOUNS] * 2)

    def _alike(self) -> list[frozenset[int]]:
        """For each step, all that the same words can mean, as "owner" and "owned by" do."""
        meant: dict[Any, set[int]] = defaultdict(set)
        for number, words in enumerate(self.relations):
            for it in words.own:
                for step in (2 * number, 2 * number + 1):
                    meant[it.key, it.inverse != step % 2] |= {step, step ^ words.mutual}
        return [
            frozenset().union(*(meant[it.key, it.inverse != step % 2] for it in self.relations[step // 2].own))
            for step in range(len(self.ends))
        ]


def read_wordings(source: Any, relations: Sequence[str]) -> dict[str, list[str]]:
    """A table of `relation` and `wording`, or a dict from a relation to one wording or several."""
    if isinstance(source, Mapping):
        listed = {name: [given] if isinstance(given, str) else given for name, given in source.items()}
        source = [{"relation": name, "wording": wording} for name, given in listed.items() for wording in given]
    roles = {"relation": ["relation", "predicate", "property"], "wording": ["wording", "phrase", "question", "label"]}
    wordings = defaultdict(list)
    for row in read_table(source, roles, required=list(roles)) if source else ():
        given, wording = row.text("relation"), row.text("wording")
        alike = [name for name in relations if name_words(name) == name_words(given)]
        if not (names := [given] if given in relations else alike):
            raise InputError(
                f"{row.place}: the graph has no relation {excerpt(given)}. It has {', '.join(relations[:20])}"
                + (" and others." if relations[20:] else ".")
            )
        if not re.search(r"\w", rest := re.sub(r"\{(head|tail)\}", "", wording)) or re.search("[{}]", rest):
            raise InputError(
                f'{row.place}: {excerpt(wording)} is no wording. Write a phrase such as "works for", a statement such '
                'as "{tail} employs {head}", or a question such as "Who employs {head}?".'
            )
        for name in names:
            wordings[name].append(wording)
    return dict(wordings)


def own_words(name: str, wordings: Sequence[str]) -> RelationWords:
    words = RelationWords([])
    for wording in wordings:
        head, tail = wording.find("{head}"), wording.find("{tail}")
        phrase = re.sub(r"\{(head|tail)\}('s)?", " ", wording)
        if (head < 0) != (tail < 0):
            words.questions[head < 0].append(re.sub(r"\{(head|tail)\}", GAP, wording))
        elif said := re.fullmatch(r"(?:\{\w+\}'s (.+)|[Tt]he (.+) of \{\w+\}) (?:is|are|was) \{\w+\}\.?", wording):
            words.own += [it.turned(tail < head) for it in stated_by(f"has {said[1] or said[2]}")]
        else:
            words.own += [it.turned(tail < head) for it in stated_by(f" {phrase} ".replace(".", " "))]
    if not (words.own and _is_code(name)):
        words.own += stated_by(name)
    words.own = list(dict.fromkeys(words.own))
    return words


def _part_kinds(words: RelationWords) -> None:
    """In a hierarchy, "what kind is X" asks for what is above X, and "the kinds of X" for what is below it."""
    is_a = next((it for it in (*words.own, *words.loose) if it.key == _IS_A.key), None)
    if is_a and words.chains:
        nouns = _CLASS_NOUNS[:3]
        words.loose = [it for it in words.loose if it.form != "noun" or it.words not in nouns]
        for down, questions in enumerate(_KIND_QUESTIONS):
            words.loose_questions[down != is_a.inverse].extend(it.format(n=n, x=GAP) for it in questions for n in nouns)


def _chains(heads: NDArray[Any], tails: NDArray[Any]) -> bool:
    """A few nodes that happen to share a name do not make a chain."""
    shares = [np.isin(these, those).sum() / max(len(these), 1) for these, those in ((heads, tails), (tails, heads))]
    return bool(min(shares) > 0.02 or max(shares) > 0.5)


def _is_code(name: str) -> bool:
    return not any(re.search(r"[^\W\d]{3}", word) or word in ("is", *PREPOSITIONS) for word in name_words(name))


def _ends(names: list[str]) -> Ends:
    for asked_by, pattern in (("when", _DATE), ("how many", _NUMBER), ("who", _FULL_NAME)):
        if sum(bool(pattern.fullmatch(name)) for name in names) > 0.75 * len(names):
            return Ends(asked_by, names)
    return Ends("what", names)


@cache
def thesaurus() -> list[RelationWords]:
    lines = []
    for line in files("tellapart.data_builders.quiz").joinpath("thesaurus.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            ways = line.split(", ")
            stated = [it.turned(way[0] == "~") for way in ways if "{}" not in way for it in stated_by(way.lstrip("~"))]
            questions = [way.replace("{}", GAP) for way in ways if "{}" in way]
            lines.append(RelationWords(list(dict.fromkeys(stated)), questions=(questions, [])))
    return lines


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
