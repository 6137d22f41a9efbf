"""A query in plain English, by which users check its answers.

A clause belongs to the nearest noun before it. Wherever that would not hold, the inner phrase has brackets.
"""

import re
from dataclasses import replace
from functools import cache
from math import isinf
from typing import NamedTuple

import numpy as np
from wordfreq import word_frequency

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import ValueType, plain_text
from tellapart.graphs.querying.predicates import (
    PREPOSITIONS,
    Predicate,
    article,
    inflect,
    is_a,
    name_words,
    plural,
    singular,
    stated_by,
)
from tellapart.graphs.querying.query import Condition, Extreme, Hop, Measure, Path, Query, Range, Things
from tellapart.graphs.querying.running import required_steps, value_types

_MOST_NAMES = 5
_SAMPLED = 1000  # Edges of a step.
_RARE_PAST = 0.03  # A word whose past tense is this much rarer is seldom a verb.
_JOINING = re.compile(r"\b(and|or|not|of|that|whose|with)\b")  # A name with one of these needs quotes.
_OPENINGS = {"count": "the number of", "sum": "the sum of", "mean": "the mean of", "whether": "whether there is"}
_COMPARISONS = {  # Above, from, below and up to.
    ValueType.NUMBER: ("more than", "at least", "less than", "at most"),
    ValueType.DATE: ("after", "on or after", "before", "on or before"),
    ValueType.TIME: ("after", "at or after", "before", "at or before"),
}


class _Phrase(NamedTuple):
    """`clauses` counts those that follow its noun."""

    text: str
    clauses: int = 0

    def inside(self, is_last: bool) -> str:
        return f"({self.text})" if self.clauses > is_last else self.text


def reading(graph: KnowledgeGraph, query: Query) -> str:
    """As in "the number of customers whose country is Brazil"."""
    writer = _Writer(graph)
    text = writer.query(query).text
    if (extreme := query.things.extreme) and extreme.keep is None and query.operation == "list":
        amount, first = writer.amount(extreme.measure, True), writer.superlative(query.things, extreme)
        text += f", sorted by {amount.text}, {first} first"
    return text + ", in this graph" * (writer.has_denied or query.operation == "whether")


class _Writer:
    """`arrival` is the step that leads to the things in hand, if one does. `many` asks for the plural."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, self.has_denied = graph, False

    def query(self, query: Query) -> _Phrase:
        things, operation, step = query
        if step is not None:
            things = Things(conditions=((Condition(Measure((Hop(step ^ 1, things),))),),))
        if operation == "list":
            return self._things(things, "the", not self._is_one(things))
        if operation == "whether" and things.nodes and not things.extreme:
            rest = self._things(things._replace(nodes=()), "a", False)
            return _Phrase(f"whether {self._names(things.nodes)} is {rest.text}")
        determiner = {"count": "different" * (step is not None), "whether": "any"}.get(operation, "the")
        text, clauses = self._things(things, determiner, operation != "whether")
        return _Phrase(f"{_OPENINGS[operation]} {text}", clauses)

    def _things(
        self, things: Things, determiner: str, many: bool, arrival: int | None = None, onward: Condition | None = None
    ) -> _Phrase:
        """`onward` is the rest of a path that goes through them."""
        if (extreme := things.extreme) and extreme.keep is not None:
            best = self._best(things._replace(extreme=None), extreme)
            rest = onward and self._things(Things(conditions=((onward,),)), "a", False, arrival).text
            return _Phrase(f"({best.text}), if that is {rest}", 2) if rest else best
        groups = [*things.conditions, *([(onward,)] if onward else [])]
        groups.sort(key=lambda it: repr(it).count("Hop"))  # The longest goes last, where it may need no brackets.
        if things.nodes and not groups and not things.excluded:
            return _Phrase(
                self._names(things.nodes, things.kind), len({self._graph.names[it] for it in things.nodes}) > 1
            )
        noun, clauses = self._noun(things, arrival), []
        named = (("called", things.nodes), ("other than", things.excluded))
        words = [f"{word} {self._names(nodes)}" for word, nodes in named if nodes]
        if owner := next((it for it in groups if self._owned_as(it) == noun and not words), None):
            groups.remove(owner)  # "The artists of albums", for "the artists that are the artist of an album".
            words.append(f"of {self._owner(owner[0], many).inside(not groups)}")
        for group in groups:
            own = [self._clause(it, things, arrival, many, group is groups[-1] and it is group[-1]) for it in group]
            clauses.append(f"({' or '.join(own)})" if len(own) > 1 and len(groups) > 1 else " or ".join(own))
        text = _spaced(article(noun) if determiner == "a" else determiner, _counted(noun, many), *words)
        return _Phrase(_spaced(text, " and ".join(clauses)), bool(words) + sum(map(len, groups)))

    def _best(self, things: Things, extreme: Extreme) -> _Phrase:
        measure, many, best = extreme.measure, extreme.keep != 1, self.superlative(things, extreme)
        may_lack_it = not measure.path or (measure.how == "count" and not extreme.greatest)
        arrival = None if may_lack_it else measure.path[0].step ^ 1
        the, rivals = f"the {extreme.keep}" if many else "the", self._things(things, "the", True, arrival)
        if not measure.path:
            return _Phrase(f"{the} {best} of {rivals.inside(True)}", 1)
        best = ("fewest", "most")[extreme.greatest] if measure.how == "count" else best
        text = (
            f"{the} {_counted(self._noun(things, arrival), many)} with the {best} {self._measure(measure, many).text}"
        )
        return _Phrase(text, 1) if things == Things(things.kind) else _Phrase(f"{text}, among {rivals.text}", 2)

    def superlative(self, things: Things, extreme: Extreme) -> str:
        is_number = value_types(self._graph, extreme.measure, things, None)[0] == ValueType.NUMBER
        return (("earliest", "latest"), ("lowest", "highest"))[is_number][extreme.greatest]

    def amount(self, measure: Measure, many: bool) -> _Phrase:
        text, clauses = self._measure(measure, many)
        return _Phrase("number of " * (measure.how == "count") + text, clauses)

    def _measure(self, measure: Measure, many: bool) -> _Phrase:
        text, clauses = self._ends(measure.path, measure.how in ("count", "sum"), "them" if many else "it")
        return _Phrase({"sum": "sum of ", "mean": "mean "}.get(measure.how, "") + text, clauses)

    def _ends(self, path: Path, many: bool, pronoun: str) -> _Phrase:
        """What a path reaches from "it", as in "tracks of its albums"."""
        if not path:
            return _Phrase("value")
        (step, to), source = path[-1], pronoun
        if len(path) > 1:
            text, clauses = self._ends(path[:-1], not self._leads_to_one(path[-2].step), pronoun)
            owner = {"it": "its", "them": "their"}[pronoun] if len(path) == 2 and self._is_plain(path[0]) else "the"
            source = _Phrase(f"{owner} {text}", clauses).inside(False)
        link = f"of {source}" * (len(path) > 1) if self._is_plain(path[-1]) else self._link(step ^ 1, source, many)
        text = _spaced(_counted(self._noun(to, step), many), link)
        if to == Things(to.kind):
            return _Phrase(text, bool(link))
        if link or to.nodes or to.extreme:
            return _Phrase(f"{text}, counting only {self._things(to, 'the', True, step).inside(False)}", 2)
        return self._things(to, "", many, step)

    def _clause(self, condition: Condition, things: Things, arrival: int | None, many: bool, is_last: bool) -> str:
        measure, ranges, denied = condition
        self.has_denied |= denied
        type_ = value_types(self._graph, measure, things, arrival)[0] if ranges else ValueType.NUMBER
        span, has_queries = self._ranges(ranges, type_), any(isinstance(bound, Query) for it in ranges for bound in it)
        if ranges and measure.how == "count" and not has_queries:
            number = re.sub(r"^(?=\d)", "exactly ", span.text).replace("less than", "fewer than")
            return f"that {_verb('have', many, denied)} {number} {self._measure(measure, many).inside(is_last)}"
        if ranges and measure.how != "value":
            return f"whose {self.amount(measure, many).inside(False)} is {'not ' * denied}{span.inside(is_last)}"
        if not measure.path:
            return f"that {_verb('be', many, denied)} {span.inside(is_last) or 'anything'}"
        (step, to), onward = measure.path[0], _onward(condition)
        predicate, is_subject = self._predicate(step)
        if predicate.form == "noun" and is_subject and not (to.nodes or to.extreme):
            if ranges and measure.path == (Hop(step, Things()),):
                return self._link(step, span.inside(is_last), many, denied)
            is_owned = predicate.words in map(self._owned_as, [*to.conditions, *([(onward,)] if onward else [])])
            if self._noun(to, step) == predicate.words and not is_owned:
                other = self._things(to, "no" if denied else "a", False, step, onward)
                return f"that {_verb('have', many)} {other.inside(is_last)}"
        if is_subject or predicate.form == "noun" or _has_passive(predicate):
            other = self._things(to, "any" if denied else "a", False, step, onward)
            return self._link(step, other.inside(is_last), many, denied)
        is_none = denied and not (to.nodes or (to.extreme and to.extreme.keep))  # "That no employee reports to".
        other = self._things(to, "no" if is_none else "the" if to.nodes else "a", False, step, onward)
        return self._link(step, other.inside(False), many, denied and not is_none)

    def _owner(self, condition: Condition, many: bool) -> _Phrase:
        """What the condition's first step must lead to, as it follows "of"."""
        step, to = condition.measure.path[0]
        if to.kind is None and len(kinds := {*map(self._kind_of, to.nodes)}) == 1:
            to = to._replace(kind=kinds.pop())
        if self._is_one(to):
            return self._things(to, "the", False, step, _onward(condition))
        return self._things(to, "" if many else "a", many, step, _onward(condition))

    def _link(self, step: int, other: str, many: bool, denied: bool = False) -> str:
        """A clause on the nodes from which this step leads to `other`."""
        predicate, is_subject = self._predicate(step)
        words, subject = predicate.words, "they" if other == "them" else other
        own_be, others_be = _verb("be", many, denied), _verb("be", other == "them", denied)
        if predicate.form == "noun" and is_subject:
            if other in ("it", "them"):
                return f"whose {words} {subject} {others_be}"
            if self._leads_to_one(step) or self._graph.values.type(step // 2) > ValueType.TEXT:
                return f"whose {words} {others_be} {other}"
            return f"whose {_counted(words, True)} {_verb('include', True, denied)} {other}"
        if predicate.form == "noun":
            return f"that {own_be} {'the' if self._leads_to_one(step ^ 1) else article(words)} {words} of {other}"
        if predicate.form == "copula":
            return f"that {own_be} {words} {other}" if is_subject else f"that {subject} {others_be} {words}"
        if is_subject:
            return f"that {_verb(words, many, denied, predicate.past)} {other}"
        if _has_passive(predicate):
            return f"that {_verb('be', many, denied, predicate.past)} {inflect(words, 'VBN')} by {other}"
        return f"that {subject} {_verb(words, other == 'them', denied, predicate.past)}"

    def _ranges(self, ranges: tuple[Range, ...], type_: ValueType) -> _Phrase:
        (above, start, below, end), texts = _COMPARISONS[type_], []
        for low, high, has_low, has_high in ranges:
            sides = [(start if has_low else above, low), (end if has_high else below, high)]
            words = [(word, self._bound(it, type_)) for word, it in sides if isinstance(it, Query) or not isinf(it)]
            if len(words) == 2 and has_low and has_high:
                texts.append(words[0][1] if low == high else f"from {words[0][1]} to {words[1][1]}")
            elif type_ == ValueType.DATE and has_low and not has_high and (period := _period(low, high)):
                texts.append(period)
            else:
                texts.append(" but ".join(map(" ".join, words)) or f"any {type_.name.lower()}")
        return _Phrase(" or ".join(texts), len(texts) > 1)

    def _bound(self, bound: float | Query, type_: ValueType) -> str:
        if not isinstance(bound, Query):
            return plain_text(bound, type_).removesuffix("T00:00:00").replace("T", " ")
        phrase = self.query(bound)
        return phrase.inside(not (bound.things.conditions or bound.things.extreme))

    def _names(self, nodes: tuple[int, ...], kind: int | None = None) -> str:
        names = [*dict.fromkeys(self._graph.names[it] for it in nodes)]
        shown = [f'"{it}"' if _JOINING.search(it) else it for it in names[:_MOST_NAMES]]
        shown += [f"{len(names) - _MOST_NAMES} more"] * (len(names) > _MOST_NAMES)
        noun = self._kind_noun(kind)
        return f"the {noun} " * (noun.lower() not in names[0].lower()) + " or ".join(shown)

    def _noun(self, things: Things, arrival: int | None) -> str:
        """Their stated kind, or else what a relation that leads to them calls them, or the kind that it leads to."""
        if noun := self._kind_noun(things.kind):
            return noun
        steps = required_steps(things, arrival)
        steps = steps or [it ^ 1 for it in ([] if things.kind is None else self._graph.kinds.steps(things.kind))]
        nouns = (it.words for it, is_subject in map(self._predicate, steps) if it.form == "noun" and is_subject)
        return next(nouns, "") or next(filter(None, map(self._kind_reached, steps)), "thing")

    def _kind_reached(self, step: int) -> str:
        """The stated kind, or the type of value, of all the step's ends. Empty if they have none in common."""
        if not step % 2 and (type_ := self._graph.values.type(step // 2)) > ValueType.TEXT:
            return type_.name.lower()
        kinds = {it.head if step % 2 else it.tail for it in self._graph.schema.edges if it.relation == step // 2}
        return self._kind_noun(*kinds) if len(kinds) == 1 else ""

    def _kind_noun(self, kind: int | None) -> str:
        """Empty for an inferred kind, whose name is not for users."""
        if kind is None or kind < 0 or not self._graph.kinds.is_stated(kind):
            return ""
        *first, last = name_words(name := self._graph.kinds.names[kind])
        return _with_capitals(" ".join([*first, last if "of" in first else singular(last)]), name)

    def _kind_of(self, node: int) -> int | None:
        return next(filter(self._graph.kinds.is_stated, self._graph.kinds.of(node)), None)

    def _owned_as(self, group: tuple[Condition, ...]) -> str | None:
        """The noun N, if the group only says that a node is the N of something."""
        measure, ranges, denied = group[0]
        if len(group) > 1 or denied or not measure.path or (ranges and measure.how != "value"):
            return None
        predicate, is_subject = self._predicate(measure.path[0].step)
        return predicate.words if predicate.form == "noun" and not is_subject else None

    def _is_plain(self, hop: Hop) -> bool:
        """Whether the noun for its ends says it all, as "albums" does for a relation `artist` that leads to artists."""
        (predicate, is_subject), noun = self._predicate(hop.step), self._noun(hop.to, hop.step)
        is_said = noun == predicate.words if is_subject else noun != predicate.words == self._kind_reached(hop.step ^ 1)
        return predicate.form == "noun" and is_said

    def _is_one(self, things: Things) -> bool:
        if things.extreme and things.extreme.keep:
            return things.extreme.keep == 1
        paths = [it[0].measure.path for it in things.conditions if self._owned_as(it)]
        hops = [it[0] for it in paths if len(it) == 1]
        return len(things.nodes) == 1 or any(self._is_one(to) and self._leads_to_one(step ^ 1) for step, to in hops)

    def _leads_to_one(self, step: int) -> bool:
        """Nodes are numbered by degree, so those with several such edges tend to come last."""
        return bool(np.diff(self._graph.walker.of_step(step)[0][-_SAMPLED:]).all())

    def _predicate(self, step: int) -> tuple[Predicate, bool]:
        """Also whether the node that takes the step is its subject."""
        walker, values, relation = self._graph.walker, self._graph.values, step // 2
        has_values = values.type(relation) > ValueType.TEXT or values.types[walker.of_step(2 * relation)[1][:9]].all()
        is_a_kind = (name := walker.relations[relation]) in self._graph.kinds.labels  # A key, such as "vet".
        predicate = _said_by(name, bool(has_values) or is_a_kind)
        if any(it[:3] == name[:3] and it != name and _said_by(it, False) == predicate for it in walker.relations):
            predicate = Predicate("noun", f'"{name}"')  # "Born in city" and "born in state" must not read the same.
        return predicate, bool(step % 2) == predicate.inverse


@cache
def _said_by(relation: str, has_values: bool) -> Predicate:
    predicate, words = stated_by(relation)[0], name_words(relation)
    takes_object = predicate.words.split()[-1] in PREPOSITIONS | {"than"}
    if has_values and words[-1] not in PREPOSITIONS:  # As a column is headed: "bytes", "accelerate".
        predicate = Predicate("noun", " ".join(words[words[0] == "has" and len(words) > 1 :]))
    elif predicate.form == "verb" and predicate.inverse:  # "Owned by" does not say whether that is past.
        predicate = Predicate("copula", f"{inflect(predicate.words, 'VBN')} by")
    elif predicate.form == "verb" and takes_object and predicate.words == " ".join(words):  # "Party to", "ship to".
        past, own = (word_frequency(it, "en") for it in (inflect(words[0], "VBD"), words[0]))
        predicate = Predicate("copula", predicate.words) if past < _RARE_PAST * own else predicate
    elif predicate.form == "copula" and not takes_object:
        predicate = Predicate("noun", f'"{relation}"')
    return replace(predicate, words=_with_capitals(predicate.words, relation))


def _with_capitals(words: str, name: str) -> str:
    """As in "NHS number". A name that is all in capitals does not tell which words need them."""
    capitals = (
        {} if name.isupper() and len(name) > 3 else {it.lower(): it for it in re.findall(r"[A-Z]{2,}(?![a-z])", name)}
    )
    return " ".join(capitals.get(it, it) for it in words.split())


def _has_passive(predicate: Predicate) -> bool:
    return predicate.form == "verb" and " " not in predicate.words and predicate.words != "have"


def _onward(condition: Condition) -> Condition | None:
    """What must hold after its first step."""
    rest = condition.measure.path[1:]
    return Condition(Measure(rest), condition.ranges) if rest or condition.ranges else None


def _counted(noun: str, many: bool) -> str:
    """A word stays as it is if it is plural already, or is known to be no noun."""
    word = noun.partition(" of ")[0].split()[-1]
    is_other = word.endswith(("s", "ed")) or len(word) <= 3 or not word.islower()  # Such as a unit.
    is_other |= any(is_a(word, it) for it in ("VERB", "ADJ"))
    if not many or singular(word) != word or (is_other and not is_a(word, "NOUN")):
        return noun
    return "people" if noun == "person" else plural(noun)


def _spaced(*texts: str) -> str:
    return " ".join(filter(None, texts))


def _verb(words: str, many: bool, denied: bool = False, past: bool = False) -> str:
    if words == "be":
        return (("is", "are"), ("was", "were"))[past][many] + " not" * denied
    if denied:
        return f"{'did' if past else 'do' if many else 'does'} not {words}"
    first, *rest = words.split()
    return " ".join([inflect(first, "VBD") if past else first if many else inflect(first, "VBZ"), *rest])


def _period(low: float | Query, high: float | Query) -> str:
    """As in "in 2003", if the range is one whole year, month or day."""
    if isinstance(low, Query) or isinstance(high, Query) or isinf(high - low):
        return ""
    for unit, word in (("Y", "in "), ("M", "in "), ("D", "")):
        start = np.datetime64(int(low), "s").astype(f"datetime64[{unit}]")
        if np.array([start, start + 1]).astype("datetime64[s]").astype(float).tolist() == [low, high]:
            return f"{word}{start}"
    return ""
