"""The phrases for a graph's kinds and relations, and how near some words of a question come to each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import DamerauLevenshtein
from wordfreq import top_n_list

from tellapart.data_builders.quiz.lexicon import GAP, RelationWords, own_words, thesaurus
from tellapart.graphs.encoder import Vectors, remembering
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.english import is_ordinary, zipf
from tellapart.graphs.literals import ValueType
from tellapart.graphs.querying.predicates import Predicate, forms_of, implied_by, is_a, is_word, name_words, singular
from tellapart.inference.understanding.english import Sentence, is_small, unit_of, without_denial
from tellapart.inference.understanding.sorts import Sorts, bits, union
from tellapart.inference.understanding.synonyms import (
    group_nouns,
    listed_words,
    nouns_meant,
    person_nouns,
    verb_lines,
    words_for,
)
from tellapart.modeling.english import stem
from tellapart.modeling.names import word_relation

FAR = (
    5.5  # A likeness costs nothing for the same words, and this much for words that have nothing to do with each other.
)
_SYNONYM, _IMPLIED, _RESPELT, _MISSING = 1.1, 0.7, 0.5, 0.5
_SAME_MEANING, _PER_COSINE = 0.8, 6.5
_MERELY_NEAR = 1.7
_MOST_KINDS, _KEPT = 300, 2**14
_BARE_NOUNS = frozenset(("name", "id", "no", "number", "code", "date", "year", "type"))
_DOER = re.compile(r"\w{4}(er|or|ee|ist|ant)$")
_PERSONAL = ("first name", "last name", "given name", "family name", "gender", "nationality", "date of birth")


class Meaning(NamedTuple):
    """A kind, or the step from a statement's subject to its object. "any" is a wording that shows no direction."""

    form: str  # "kind", "any", or a `Predicate`'s.
    target: int
    preposition: str = ""
    is_partial: bool = False  # Only some words of the phrase were said.


class _Phrase(NamedTuple):
    words: tuple[str, ...]
    meaning: Meaning
    cost: float


def content(text: str) -> tuple[str, ...]:
    words = Sentence(text).words
    return tuple([it for it in words if not is_small(it)] or words)


@cache
def keys_of(word: str) -> frozenset[str]:
    """Two words are the same if they share one."""
    return forms_of(word) | {stem(word)}


class Vocabulary:
    """`people` has the sorts that seem to be people, each with the cost of calling it so."""

    def __init__(self, graph: KnowledgeGraph, sorts: Sorts, wordings: Mapping[str, Sequence[str]]) -> None:
        self._graph, self._sorts, kinds = graph, sorts, graph.kinds
        self._encode = graph.encode and remembering(graph.encode)
        stated = [kind for kind in range(len(kinds.names)) if kinds.is_stated(kind)]
        stated = stated if len(stated) <= _MOST_KINDS else [it for it in sorts.kind.values() if kinds.is_stated(it)]
        own = [_Phrase(content(" ".join(name_words(kinds.names[it]))), Meaning("kind", it), 0) for it in stated]
        own += self._named_by_keys({it.words for it in own})
        loose: list[_Phrase] = []
        for number, name in enumerate(graph.walker.relations):
            words = own_words(name, wordings.get(name, ()))
            said = [self._phrase(it, number, 0) for it in words.own]
            own += [it for it in said if not is_small(it.words[0])] or said
            own += [_asking(it, 2 * number + side, 0) for side in (0, 1) for it in words.questions[side]]
            loose += self._loosely(words, number)
            if len(spelt := content(" ".join(name_words(name)))) > 1:
                own.append(_Phrase(spelt, Meaning("any", 2 * number), _RESPELT))
        loose += [it for phrase in own for it in _other_nouns(phrase)]
        loose = [it for it in loose if it.words and not is_small(it.words[0])]
        self._own, self._phrases = len(own), own + loose
        self._with_key: dict[str, set[int]] = defaultdict(set)
        for at, phrase in enumerate(self._phrases):
            for word in (*phrase.words, "".join(phrase.words)):
                for key in keys_of(word):
                    self._with_key[key].add(at)
        self._words = sorted({word for it in own for word in it.words})
        self._word_with_stem = defaultdict(list)
        for word in self._words:
            self._word_with_stem[stem(singular(word))].append(word)
        if self._encode:
            # Encoders differ in how alike they find things that have nothing in common.
            self._middle = self._encode(top_n_list("en", 5000)[1000::16]).mean(0)
            self._phrase_vectors = self._vectors([" ".join(it.words) for it in own])
            self._word_vectors = self._vectors(self._words)
        self.meanings, self._near = lru_cache(_KEPT)(self._meant), lru_cache(_KEPT)(self._near_words)
        self.fits = lru_cache(_KEPT)(self._fit)
        self._traits = cache(self._traits_of)
        self.people = self._people()
        sorts.people = sum(self.people)
        sorts.lifeless = sum(it for it in bits(sorts.stated & ~sorts.people) if not _may_act(sorts.nouns(it)[-1]))

    def prepare(self, texts: Iterable[str]) -> None:
        """Encodes in one pass what `meanings` would encode one by one."""
        if self._encode and (texts := list(texts)):
            self._encode(texts)

    def _named_by_keys(self, taken: set[tuple[str, ...]]) -> Iterator[_Phrase]:
        """Rows that each have their own "employee id" are employees, whatever their table is called."""
        sorts, stems = self._sorts, {tuple(stem(singular(word)) for word in it) for it in taken}
        for relation in sorts.of_values:
            *words, last = name_words(sorts.relation(2 * relation))
            kind = sorts.kind.get(sorts.sources(2 * relation) & sorts.stated)
            is_own = words and last == "id" and sorts.leads_to_one(2 * relation + 1)
            if is_own and kind is not None and tuple(map(stem, words)) not in stems:
                yield _Phrase(tuple(words), Meaning("kind", kind), 0)

    def _meant(self, words: tuple[str, ...], by_meaning: bool = True) -> dict[Meaning, float]:
        """The cost of each meaning that is not `FAR`."""
        near = [self._near(it, by_meaning) for it in words]
        touched = {at for own in near for word in own for key in keys_of(word) for at in self._with_key.get(key, ())}
        costs = {at: self._aligned(words, near, at) for at in touched}
        aligned = dict(costs)
        for key in keys_of("".join(words)):
            for at in self._with_key.get(key, ()):
                if keys_of("".join(self._phrases[at].words)) & keys_of("".join(words)):
                    costs[at] = min(costs.get(at, FAR), 0)
        for at, phrase in enumerate(self._phrases[: self._own] if len(words) > 1 else ()):
            if _is_initials(phrase.words, words):
                costs[at] = _RESPELT
        if self._encode and by_meaning and len(words) <= 2 and not any(map(is_small, words)):
            whole, *parts = self._vectors([" ".join(words), *words]) @ self._phrase_vectors.T
            # Two words count only if each adds something: "female singers" are not just singers.
            is_better = whole > np.max(parts, 0) + 0.08 if len(words) > 1 else whole > 0
            for at in np.flatnonzero(is_better & (whole > (0.62 if len(words) > 1 else 0))).tolist():
                own = self._phrases[at].words
                cost = _cost(whole[at], " ".join(words), own[-1] * (len(own) == 1)) + _MISSING * (len(own) > len(words))
                costs[at] = min(costs.get(at, FAR), cost)
        found: dict[Meaning, float] = {}
        for at, cost in costs.items():
            own, meaning, own_cost = self._phrases[at]
            meaning = meaning._replace(is_partial=len(own) > len(words) and cost == aligned.get(at))
            is_best = cost + own_cost < found.get(meaning, FAR)
            if is_best and not (cost and any(_is_another(word, it) for word in words for it in own)):
                found[meaning] = cost + own_cost
        return found

    def _aligned(self, words: Sequence[str], near: Sequence[Mapping[str, float]], at: int) -> float:
        """Each word must be one of the phrase's own, in any order. Only the graph's own words have near ones."""
        left, cost = list(self._phrases[at].words), 0.0
        for word, others in zip(words, near, strict=True):
            others = others if at < self._own else {}
            costs = [0 if keys_of(word) & keys_of(it) else others.get(it, FAR) for it in left]
            if not costs or min(costs) >= (FAR if len(words) == 1 else 1.15):
                return FAR
            cost += min(costs)
            del left[costs.index(min(costs))]
        if left and at >= self._own:
            return FAR
        own, meaning, _ = self._phrases[at]
        lacks_verb = meaning.form in ("verb", "copula", "any") and own[0] in left and own[-1] not in left
        lacks_noun = meaning.form in ("noun", "any") and own[-1] in left and own[-1] not in _BARE_NOUNS
        lacks_noun = lacks_noun and not unit_of(own[-1]) and is_a(singular(words[-1]), "NOUN") and is_a(own[-1], "NOUN")
        return cost + _MISSING * (min(len(left), 2) + 2 * lacks_verb + 2 * lacks_noun)

    def _near_words(self, word: str, by_meaning: bool) -> dict[str, float]:
        """The word itself, and those of the graph that mean nearly the same, shorten it or differ by a slip."""
        near = {}
        if self._encode and by_meaning and not is_small(word):
            cosines = self._word_vectors @ self._vectors([word])[0]
            near = {
                self._words[at]: _cost(cosines[at], word, self._words[at])
                for at in np.flatnonzero(cosines > 0.2).tolist()
            }
        for own in self._words if len(word) > 3 and not is_small(word) else ():
            is_slip = zipf(word) < 2.5 and len(own) > 3 and DamerauLevenshtein.distance(stem(word), stem(own)) <= 1
            is_short = len(own) > 2 and not is_ordinary(own) and own[0] == word[0] and _is_within(own, word)
            if is_slip or is_short or (own, stem(word)) == ("no", "number"):
                near[own] = min(near.get(own, FAR), _RESPELT * (1 if is_slip or word.startswith(own) else 3))
        for own, cost in nouns_meant(word).items() if not is_small(word) else ():
            for it in self._word_with_stem.get(own, ()):
                near[it] = min(near.get(it, FAR), cost)
        return near | {word: 0}

    def _fit(self, noun: str) -> dict[int, float]:
        """How near a noun is to each sort that has no stated kind: many names of rivers lie around "river"."""
        unnamed = [it for it in bits(self._sorts.unnamed & ~1) if not self._is_numeric(it)]
        vector = self._vectors([noun])[0] if self._encode else None
        return {it: 0.0 if vector is None else float((self._traits(it) @ vector).max()) for it in unnamed}

    def _is_numeric(self, sort: int) -> bool:
        is_value = sort & self._sorts.values
        return bool(is_value) and self._graph.values.type(self._sorts.step_to_holder(sort) // 2) > ValueType.TEXT

    def _traits_of(self, sort: int) -> Vectors:
        """The mean of its names, and that of the relations which it has: what has a genre and a cast is a film."""
        relations = [word_relation(self._sorts.relation(it)) for it in self._sorts.steps_from(sort) if it % 2 == 0]
        means = np.array([self._vectors(it).mean(0) for it in (self._sorts.some_names(sort), relations) if it])
        return means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-6)

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        assert self._encode
        vectors = self._encode(texts) - self._middle
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)

    def _phrase(self, predicate: Predicate, relation: int, cost: float) -> _Phrase:
        step = 2 * relation + predicate.inverse
        last = predicate.words.split()[-1]
        if (
            predicate.form != "noun"
            and is_small(last)
            and last != "of"
            and (cost in (0, _SYNONYM) or last in ("to", "from"))
        ):
            self._sorts.cues[step].add(last)
        is_class = predicate.words in ("a kind of", "a type of", "category")  # A relation may be called "type" itself.
        return _Phrase(content(predicate.words), Meaning(predicate.form, step, last * is_small(last)), cost + is_class)

    def _loosely(self, words: RelationWords, relation: int) -> Iterator[_Phrase]:
        implied = [it for own in words.own for it in implied_by(own)]
        yield from (self._phrase(it, relation, _IMPLIED) for it in implied)
        for cost, predicates in ((_SYNONYM, words.own), (_SYNONYM + _IMPLIED, implied)):
            for own in predicates:
                for line, shared in _lines_with(content(own.words)):
                    if shared.key != own.key:
                        continue
                    yield from (
                        self._phrase(it.turned(shared.inverse != own.inverse), relation, cost) for it in line.own
                    )
                    yield from (
                        _asking(it, 2 * relation + (shared.inverse != own.inverse), cost) for it in line.questions[0]
                    )

    def _people(self) -> dict[int, float]:
        """Each with the cost of calling it a person."""
        meant = ((it, cost) for noun in _PERSONAL for it, cost in self.meanings(content(noun)).items() if cost < 0.5)
        personal = union([self._sorts.sources(it.target) for it, _ in meant if it.form != "kind"])
        people = {}
        for sort in bits((self._sorts.stated | self._sorts.unnamed) & ~1):
            noun = self._sorts.nouns(sort)[-1] if sort & self._sorts.stated else ""
            if noun in ("person", "people", "human"):
                people[sort] = 0.0
            elif (
                sort & personal or noun in person_nouns() or (not noun and _are_personal(self._sorts.some_names(sort)))
            ):
                people[sort] = _SYNONYM
        for relation, sort in self._sorts.of_values.items():  # A column such as "assignee".
            is_of_things = not self._sorts.sources(2 * relation) & (sum(people) | ~self._sorts.stated)
            if is_of_things and _may_act(self._sorts.nouns(sort)[-1]) and _are_personal(self._sorts.some_names(sort)):
                people[sort] = _SYNONYM
        return people


def _may_act(noun: str) -> bool:
    return noun in person_nouns() | group_nouns() or not is_word(noun) or bool(_DOER.search(noun))


def _are_personal(names: Sequence[str]) -> bool:
    """Two or three capitalised words, of which the first is in no dictionary."""
    named = (it.split() for it in names if it.istitle() and not any(map(str.isdigit, it)))
    return 2 * sum(1 < len(it) < 4 and not is_word(it[0].lower()) for it in named) > len(names)


def _cost(cosine: float, word: str, other: str) -> float:
    """Opposites lie near each other too, so only words of one root, such as "invest" and "investment", come cheap.

    Two words that are both listed, and not as synonyms, are known to differ, as "hire" and "fire" do.
    """
    cost = _PER_COSINE * (_SAME_MEANING - float(cosine))
    if word[:5] == other[:5]:
        return max(cost, _RESPELT)
    are_listed = all(any(stem(it) in listed_words() for it in forms_of(own)) for own in (word, other))
    return max(cost, _MERELY_NEAR) * (1 + are_listed)


def _is_another(word: str, other: str) -> bool:
    """Whether an affix makes one the opposite of the other, or a "teammate" of a "team"."""
    pairs = (
        (it, without_denial(it).removesuffix("s").removesuffix("mate"), own)
        for it, own in ((word, other), (other, word))
    )
    return any(rest != it.removesuffix("s") and keys_of(rest) & keys_of(own) for it, rest, own in pairs)


def _asking(question: str, step: int, cost: float) -> _Phrase:
    step ^= question.lower().startswith("whose")  # Its noun is for the topic, and not for the answer.
    return _Phrase(
        content(re.sub(r"(?i)^how (many|much)", "", question).replace(GAP, " ")), Meaning("noun", step), cost
    )


def _other_nouns(phrase: _Phrase) -> Iterator[_Phrase]:
    """Synonyms of the whole phrase. `_near_words` has those of its single words."""
    if phrase.meaning.form in ("kind", "noun"):
        yield from (_Phrase((*phrase.words, it), phrase.meaning, 1.0) for it in ("number", "address"))
        for words, cost in words_for(" ".join(phrase.words)).items():
            last = words.split()[-1]
            yield _Phrase(content(words), phrase.meaning._replace(preposition=last * is_small(last)), cost)


def _lines_with(words: tuple[str, ...]) -> list[tuple[RelationWords, Predicate]]:
    """The lines of the thesaurus that have these words, each with the predicate that has them."""
    return _thesaurus_index().get(tuple(map(stem, words)), [])


@cache
def _thesaurus_index() -> dict[tuple[str, ...], list[tuple[RelationWords, Predicate]]]:
    index = defaultdict(list)
    for line in (*thesaurus(), *verb_lines()):
        for predicate in line.own:
            index[tuple(map(stem, content(predicate.words)))].append((line, predicate))
    return dict(index)


def _is_initials(short: Sequence[str], words: Sequence[str]) -> bool:
    return len(short) == 1 and len(words) > 2 and short[0] == "".join(it[0] for it in words)


def _is_within(short: str, word: str) -> bool:
    """Whether the word has these letters in this order, as "quantity" has "qty"."""
    letters = iter(word)
    return len(short) < len(word) and all(it in letters for it in short)
