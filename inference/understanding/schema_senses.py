"""The senses of words that stand for a kind or a relation."""

from collections.abc import Iterator, Mapping
from functools import cache

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.querying.predicates import name_words, singular
from tellapart.inference.understanding.costs import Feature, word_feature
from tellapart.inference.understanding.english import (
    Scale,
    Sentence,
    is_small,
    life_event,
    roles_of,
    scales,
    unit_of,
    without_denial,
)
from tellapart.inference.understanding.grammar import MayBe, can_be, is_kind_noun, is_relative, is_turned, may_be
from tellapart.inference.understanding.senses import Sense, Senses
from tellapart.inference.understanding.sorts import Sorts
from tellapart.inference.understanding.vocabulary import FAR, Meaning, Vocabulary, content
from tellapart.modeling.english import stem

# Likenesses: up to that of a synonym, and from where a word is only near another in meaning.
SURE, ONLY_NEAR = 1.0, 2.15
_MOST_WORDS, _MOST_MEANINGS, _BEHIND_THE_BEST = 4, 6, 3.0
_WITH_MEANINGS = frozenset(("joins", "person", "request", "general", "mutual"))
_EXTREMES = frozenset(("greatest", "least"))
_NEXT_LIKELIEST, _IN_NAMES = 0.5, 0.3
_OF_A_LIFE = 0.8  # The newest member is not the one who was born last.
_UNKNOWN, _MOST_TRIED = 3.6, 60
_GUESSED = 1.65  # From here on, the answer says what a word was taken to mean.


class SchemaSenses:
    def __init__(self, graph: KnowledgeGraph, sorts: Sorts, vocabulary: Vocabulary) -> None:
        self._graph, self._sorts, self._vocabulary = graph, sorts, vocabulary
        self.measured_by = cache(self._measured_by)
        self.numeric, self.dates = (
            [it for it, sort in sorts.of_values.items() if sort & own] for own in (sorts.numeric, sorts.timely)
        )

    def of(self, sentence: Sentence, names: list[Sense], taught: Mapping[str, set[str]] | None) -> list[Sense]:
        """The words of a sure name are not looked up by meaning.

        `taught` has further relations for some words. With None, an unknown word may be any relation.
        """
        named = {at for it in names if it.role == "sure" for at in it.tokens}
        spans = {span: words for span, words in _spans(sentence) if named.isdisjoint(range(*span)) or len(words) == 1}
        short = (words for span, words in spans.items() if len(words) <= 2 and span[0] not in named)
        self._vocabulary.prepare(" ".join(it) for it in short if not is_small(it[0]))
        single = (it for it in names if len(it.tokens) == 1 and not it.guess)
        named |= {it.start for it in single if it.likeness < (1.5 if it.type == "value" else 0.5)}
        meant = {span: self._likeliest(sentence, span, words, span[0] in named) for span, words in spans.items()}
        for at, word in enumerate(sentence.words):
            if at not in named and word.isalpha() and not roles_of(word):
                meant[at, at + 1] = {**self._taught(word, taught, meant[at, at + 1]), **meant[at, at + 1]}
        senses = [it for span, words in spans.items() for it in self._meant(sentence, span, words, meant[span])]
        compound = {it.start for it in senses if len(it.tokens) > 1 and it.likeness <= SURE}  # "Last name"
        senses += [it for it in self._scales(sentence) if it.start not in compound or len(it.tokens) > 1]
        senses += (*self._people(sentence), *self._in_names(sentence, named), *self._denied_flags(sentence))
        known = {at for it in (*senses, *names) if it.likeness < (0.5 if it.nodes else SURE) for at in it.tokens}
        for at in (it for it in range(len(sentence.words)) if it not in known):
            nearness = ("guess of a known word", max(2.6 - min(meant.get((at, at + 1), {}).values(), default=9), 0))
            senses += [it._replace(features=(*it.features, nearness)) for it in self._guessed(sentence, at)]
        for (start, _), phrase in sentence.phrases.items():
            if "same" in roles_of(phrase) and phrase != "shared":
                is_for_verbs = not phrase.startswith("shar")
                fitting = (
                    it
                    for it in senses
                    if it.start > start or phrase == "in common" or (is_for_verbs and it.type == "verb")
                )
                senses += [it for sense in list(fitting) for it in self._shared(sense)]
        return senses

    def _meant(
        self, sentence: Sentence, span: tuple[int, int], words: tuple[str, ...], meanings: Mapping[Meaning, float]
    ) -> Senses:
        least, speech = min(meanings.values(), default=0), may_be(sentence, *span)
        has_own = any(not cost or (it.is_partial and cost == least <= SURE) for it, cost in meanings.items())
        as_a_kind = min((cost for it, cost in meanings.items() if it.form == "kind"), default=FAR)
        is_a_kind = not as_a_kind
        for meaning, cost in meanings.items():
            is_kind = meaning.form == "kind"
            is_cell = not is_kind and self._sorts.has_only_values(meaning.target // 2)
            is_key = is_cell and as_a_kind <= cost and self._sorts.is_key(meaning.target // 2)
            if is_cell and meaning.is_partial and (is_a_kind or is_key):
                continue  # "Order" is not short for "order id".
            if not is_kind and self._lacks_a_word(sentence, span, meaning, cost):
                continue
            label = self._graph.kinds.names[meaning.target] if is_kind else self._sorts.relation(meaning.target)
            features = (
                # Nouns lie near to much that they do not mean.
                ("likeness", cost + 1.2 * (cost > ONLY_NEAR and speech.noun and not words[0].endswith("ing"))),
                (word_feature(" ".join(map(stem, words)), label), 1.0),
                ("second meaning", (has_own and cost > least) + (least <= SURE and cost > 1.6)),
                ("also a kind", is_a_kind > is_kind),
            )
            sense = Sense(*span, "kind", features, guess=label * (cost > _GUESSED), is_partial=meaning.is_partial)
            if is_kind:
                sense = sense._replace(sorts=self._sorts.of_kind(meaning.target))
                # A noun that is only near a kind may be one sort of it, as "dogs" are of pets.
                is_same = cost < _GUESSED or sentence.has(span[0], "general")
                yield from [_typed(sense._replace(kind=meaning.target), "kind")] * (speech.noun and is_same)
                yield from [_typed(sense, "deed")] * (speech.verb and not (speech.likely_noun and cost < SURE))
                continue
            if truths := self._sorts.truths(meaning.target // 2):
                flag = _typed(sense, "value", ("flag", 1))
                yield flag._replace(sorts=self._sorts.of_values[meaning.target // 2], nodes=truths, role="flag")
                continue
            rivals = {it.form for it, own in meanings.items() if _subject(it) == _subject(meaning) and own <= cost}
            is_noun = speech.noun and (
                meaning.form == "noun" or (speech.likely_noun or not speech.verb) and "noun" not in rivals
            )
            if (is_noun or (not cost and is_cell)) and not (is_a_kind and is_cell and meaning.form != "noun"):
                yield from self._nouns(sense, meaning)
            has_better = any(
                it.form == "verb" and _subject(it) == _subject(meaning) and own < cost for it, own in meanings.items()
            )
            is_text = is_cell and meaning.target // 2 not in self.numeric
            has_better |= is_text and meaning.is_partial and meaning.form in ("noun", "any") and not speech.noun
            if speech.verb and not has_better and not (meaning.form == "noun" and speech.likely_noun and cost > 2):
                yield from self._verbs(sentence, sense, meaning, speech)

    def _lacks_a_word(self, sentence: Sentence, span: tuple[int, int], meaning: Meaning, cost: float) -> bool:
        """ "Work" is not short for "work as", nor "lowest point" for "highest point"."""
        own = roles_of(name_words(self._sorts.relation(meaning.target))[0]) & _EXTREMES
        if own and sentence.has(span[0] - 1, *_EXTREMES):
            return True
        return cost > SURE and meaning.form == "noun" and meaning.preposition not in ("", "of", *sentence.words)

    def _likeliest(
        self, sentence: Sentence, span: tuple[int, int], words: tuple[str, ...], is_name: bool
    ) -> Mapping[Meaning, float]:
        first, roles = sentence.tokens[span[0]], roles_of(sentence.phrases.get(span, ""))
        is_name |= first.text[0].isupper() and not sentence.opens(span[0]) and not sentence.text.isupper()
        is_name |= first.word in scales()
        is_literal = is_name or not first.word.isalpha() or not (roles <= _WITH_MEANINGS or "class" in roles)
        scale = scales().get(sentence.phrases.get(span, ""))
        is_degree = scale and scale.degree != "plain"  # "Longest" says more than "long".
        may_be_a_synonym = first.text.islower() and roles <= {"light"} and not is_degree
        meanings = self._vocabulary.meanings(words, not is_literal)
        meanings = {it: cost for it, cost in meanings.items() if not is_literal or cost < SURE + may_be_a_synonym}
        if "count" in roles_of(sentence.phrases.get((span[0], span[1] + 1), "")):  # "Number of" is no "page number".
            meanings = {it: cost for it, cost in meanings.items() if not cost}
        if len(range(*span)) > len(words):  # Words with others between them must be all of a noun.
            meanings = {
                it: cost for it, cost in meanings.items() if not it.is_partial or (it.form != "noun" and cost <= SURE)
            }
        if "general" in roles and (kinds := [it for it in meanings if it.form == "kind"]):
            nearest = min(kinds, key=meanings.__getitem__)
            meanings[nearest] = min(meanings[nearest], ONLY_NEAR)
        best: dict[tuple[bool, int], float] = {}
        for meaning, cost in sorted(meanings.items(), key=lambda it: it[1]):
            if len(best) < _MOST_MEANINGS and cost < min(best.values(), default=cost) + _BEHIND_THE_BEST:
                best.setdefault(_subject(meaning), cost)
        return {it: cost for it, cost in meanings.items() if cost < best.get(_subject(it), -9) + 1.2}

    def _taught(
        self, word: str, taught: Mapping[str, set[str]] | None, known: Mapping[Meaning, float]
    ) -> dict[Meaning, float]:
        relations = self._graph.walker.relations
        is_unknown = taught is None and min(known.values(), default=_UNKNOWN) >= _UNKNOWN
        meant = relations[:_MOST_TRIED] if is_unknown else taught.get(stem(word), ()) if taught else ()
        return {Meaning("any", 2 * at): _UNKNOWN for at, it in enumerate(relations if meant else ()) if it in meant}

    def _nouns(self, sense: Sense, meaning: Meaning) -> Senses:
        """Each both ways: for after the things that have it, and for before them."""
        steps = {meaning.target: 0.0}
        if self._sorts.has_only_values(meaning.target // 2):
            steps = {meaning.target & ~1: 0}
        elif meaning.form != "noun" and not self._graph.schema.both_ways(meaning.target // 2):
            steps = {meaning.target: 0.5, meaning.target ^ 1: 1}
        for step, looseness in steps.items():
            ends = self._sorts.sources(step ^ 1)
            # One column's name may be a key in one table and a value in another.
            for type_, own in (("field", ends & self._sorts.values), ("noun", ends & ~self._sorts.values)):
                if own:
                    typed = _typed(sense, type_, ("loose direction", looseness))
                    yield self._along(typed, step)._replace(names_end=True, sorts=self._sorts.after(own, step ^ 1))
                    yield self._along(typed, step ^ 1)._replace(sorts=own)

    def _verbs(self, sentence: Sentence, sense: Sense, meaning: Meaning, speech: MayBe) -> Senses:
        """Each with the step from what stands before it to what stands after it."""
        sorts, relation, after = self._sorts, meaning.target // 2, sentence.word(sense.end)
        turned = is_turned(sentence, sense.start, sense.end, meaning.form)
        step, is_lacking = (
            meaning.target ^ turned,
            not (turned or {meaning.preposition, "where", "when"} & {*sentence.words}),
        )
        is_other = meaning.preposition not in ("", "by", after) and (is_lacking or sentence.has(sense.end, "link"))
        if is_other and sense.likeness > SURE and not sentence.has(sense.end, "link"):
            return  # Only "run through" is a synonym of "flow through", and "run" alone is not.
        is_noun = meaning.form == "noun" and speech.noun and sense.likeness < SURE
        sense = _typed(sense, "verb", *[("other preposition", 1)] * is_other, ("noun as a verb", is_noun))
        if self._graph.schema.both_ways(relation):
            costs: dict[int, Feature] = {step: ("loose direction", 0)}
        elif _is_opposite(meaning.preposition, after):
            costs = {step ^ 1: ("loose direction", 3)}
        elif meaning.form in ("noun", "any"):
            costs = dict.fromkeys((step, step ^ 1), ("loose direction", not sorts.has_only_values(relation)))
        else:
            # Between two sorts, a rough word may point either way, as may "the play stars Ann", "Ann stars in it".
            is_loose = sense.likeness > 2 or relation in self.numeric
            is_loose |= not meaning.preposition and after in ("in", "with", "together")
            is_loose &= not sorts.sources(step) & sorts.sources(step ^ 1)
            costs = {step: ("loose direction", 0), step ^ 1: ("loose direction" if is_loose else "wrong direction", 1)}
        yield from (self._along(sense._replace(features=(*sense.features, it)), own) for own, it in costs.items())

    def _along(self, sense: Sense, *steps: int) -> Sense:
        if self._graph.schema.both_ways(steps[0] // 2):
            steps = tuple(it & ~1 for it in steps)
        return sense._replace(sorts=self._sorts.sources(steps[0]), steps=steps)

    def _shared(self, sense: Sense) -> Senses:
        """There and back, as in "the same owner as"."""
        steps = list(sense.steps) if sense.names_end or sense.type == "verb" else []
        steps = self._sorts.steps_to(sense.sorts) if sense.kind is not None else steps
        features = tuple(it for it in sense.features if not it[0].endswith(("direction", "preposition")))
        verb = sense._replace(type="verb", names_end=False, kind=None, features=features)
        for step in steps if not sense.role and len(sense.steps) < 2 else ():
            if not self._graph.schema.both_ways(step // 2):
                yield self._along(verb, step, step ^ 1)

    def _scales(self, sentence: Sentence) -> Senses:
        """Words such as "oldest", "how long" and "when"."""
        for (start, end), phrase in sentence.phrases.items():
            scale = scales().get(phrase)
            if not scale or scale.degree == "more" or (end == start + 1 and is_relative(sentence, start)):
                continue
            if phrase in ("last", "first") and (
                unit_of(sentence.word(end)) or sentence.word(end) in ("month", "quarter")
            ):
                continue  # "Last year" depends on today's date.
            if phrase == "where":
                yield from self._kinds_guessed(start, "place", 0.5)
            has_number = any(it[0].isdigit() for it in sentence.words[:start][-2:])  # "3 years old"
            if scale.degree == "plain" and not sentence.has(start, "ask") and not has_number:
                continue
            for relation, (cost, sign) in self.measured_by(scale, phrase == "where").items():
                if sign < 0 and sentence.word(start + 1) == "old":
                    continue  # A date of birth is not how old somebody is.
                features = (("likeness", cost), (word_feature(phrase, self._sorts.relation(2 * relation)), 1.0))
                role = "scale" if scale.degree == "plain" else "greatest" if sign > 0 else "least"
                yield from self._nouns(Sense(start, end, "field", features, role=role), Meaning("noun", 2 * relation))
            for at, (noun, _) in enumerate(scale.nouns if phrase == "where" else ()):
                for (form, kind, *_), cost in self._vocabulary.meanings((noun,)).items():
                    if form == "kind" and cost < SURE:
                        yield Sense(
                            start, end, "kind", (("likeness", cost + 0.3 * at),), self._sorts.of_kind(kind), kind=kind
                        )

    def _measured_by(self, scale: Scale, of_any_type: bool = False) -> dict[int, tuple[float, int]]:
        """The relations that an adjective may measure, each with a cost and the adjective's sign."""
        found: dict[int, tuple[float, int]] = {}
        events = {it: life_event(name_words(self._sorts.relation(2 * it))) for it in self.dates}
        is_ranking = scale.degree != "plain"
        dates = {it: _OF_A_LIFE * (is_ranking and bool(event)) for it, event in events.items()}
        of_things = (it for it in self.dates if not self._sorts.sources(2 * it) & self._sorts.people)
        origins = {it: 0.0 for it in of_things if is_ranking and events[it] != "ending"}
        for noun, sign in scale.nouns:
            behind = _NEXT_LIKELIEST * bool(found)
            if noun.islower():
                behind += max((cost + _NEXT_LIKELIEST for cost, _ in found.values()), default=0)
                meanings = sorted(self._vocabulary.meanings(content(noun)).items(), key=lambda it: -it[1])
                costs = {it.target // 2: cost for it, cost in meanings if it.form != "kind" and cost < 1.15}
            else:
                costs = dates if noun == "DATE" else origins
            found = {
                it: (cost + behind, sign) for it, cost in costs.items() if of_any_type or it in self.numeric
            } | found
        return found

    def _people(self, sentence: Sentence) -> Senses:
        for at, word in enumerate(sentence.words):
            if sentence.has(at, "person") and not is_relative(sentence, at):
                for sort, cost in self._vocabulary.people.items():
                    features = (("likeness", cost / 2), (word_feature(stem(word), self._sorts.label(sort)), 1.0))
                    yield Sense(at, at + 1, "kind", features, sort, role="person")

    def _denied_flags(self, sentence: Sentence) -> Senses:
        """What is "unpaid" has a no under "paid"."""
        for at, word in enumerate(sentence.words):
            meanings = self._vocabulary.meanings((rest,), False) if (rest := without_denial(word)) != word else {}
            for relation in {it.target // 2 for it, cost in meanings.items() if it.form != "kind" and not cost}:
                if truths := self._sorts.truths(relation):
                    noes = tuple(it for it in self._graph.schema.tails(relation).tolist() if it not in truths)
                    features = (("likeness", 0), ("value", 1), ("flag", 1))
                    yield Sense(at, at + 1, "value", features, self._sorts.of_values[relation], role="flag", nodes=noes)

    def _in_names(self, sentence: Sentence, named: set[int]) -> Senses:
        """Where the graph states no kinds, "Sales Team" and "Search Team" still show what a team is."""
        for at, word in enumerate(sentence.words):
            is_noun = at not in named and sentence.tokens[at].text.islower() and can_be(word, "NOUN")
            for sort in self._sorts.called.get(singular(word), ()) if is_noun else ():
                yield Sense(at, at + 1, "kind", (("likeness", _IN_NAMES),), sort)

    def _guessed(self, sentence: Sentence, at: int) -> Senses:
        """Where the graph states no kind, a noun may be its name, unless it may describe or do something."""
        word, is_common = sentence.words[at], sentence.tokens[at].text.islower() or sentence.opens(at)
        is_noun = can_be(word, "NOUN") and not word.endswith("ed") and may_be(sentence, at, at + 1).noun
        is_deed = can_be(word, "VERB") and at and sentence.tokens[at - 1].text.istitle() and not sentence.opens(at - 1)
        is_free = roles_of(word) <= {"person", "request", "general"} and word not in scales()
        is_free &= singular(word) not in ("year", "month", "day", "date")  # Those would be values.
        if (
            is_noun
            and is_common
            and is_free
            and not (is_deed and not word.endswith("s"))
            and is_kind_noun(sentence, at)
        ):
            yield from self._kinds_guessed(at, word, 1)

    def _kinds_guessed(self, at: int, noun: str, doubt: float) -> Senses:
        fits = self._vocabulary.fits(noun)
        for sort in sorted(fits, key=lambda it: -fits[it])[:_MOST_MEANINGS]:
            own = (word_feature(stem(noun), self._sorts.label(sort)), 1.0)
            misfit = ("misfit", max(max(fits.values()) - fits[sort] - 0.05, 0))
            yield Sense(at, at + 1, "kind", (("guessed kind", doubt), own, misfit), sort, role="guessed")


def _is_opposite(preposition: str, other: str) -> bool:
    roles = roles_of(preposition) & {"towards", "away"}, roles_of(other) & {"towards", "away"}
    return all(roles) and roles[0] != roles[1]


def _subject(meaning: Meaning) -> tuple[bool, int]:
    return (True, meaning.target) if meaning.form == "kind" else (False, meaning.target // 2)


def _typed(sense: Sense, type_: str, *features: Feature) -> Sense:
    return sense._replace(type=type_, features=(*sense.features, (type_, 1), *features))


def _spans(sentence: Sentence) -> Iterator[tuple[tuple[int, int], tuple[str, ...]]]:
    """Each span that may be a phrase, with the words of it that count. A relation may be called just "in"."""
    for start, first in enumerate(sentence.words):
        if is_small(first):
            yield from [((start, start + 1), (first,))] * sentence.has(start, "link", "have", "be")
            continue
        words: tuple[str, ...] = ()
        for end, word in enumerate(sentence.words[start:], start + 1):
            if len(words) == _MOST_WORDS or (
                is_small(word) and word != "the" and not sentence.has(end - 1, "of", "link")
            ):
                break
            if not is_small(word):
                yield (start, end), (words := (*words, word))
