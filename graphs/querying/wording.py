"""A query in plain English, by which users check its answers.

A clause belongs to the nearest noun before it. Wherever that would not hold, the inner phrase has brackets.
"""

import re
from dataclasses import replace
from math import isinf
from typing import NamedTuple

import numpy as np

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import ValueType, plain_text
from tellapart.graphs.querying.predicates import (
    PREPOSITIONS,
    Predicate,
    article,
    inflect,
    name_words,
    plural,
    singular,
    stated_by,
)
from tellapart.graphs.querying.query import Condition, Extreme, Hop, Measure, Path, Query, Range, Things
from tellapart.graphs.querying.running import value_types

_MOST_NAMES = 5
_SAMPLED = 1000  # Edges of a step.
_JOINING = re.compile(r"\b(and|or|not|of|that|whose|with)\b")  # A name with one of these needs quotes.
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
        text += f", {writer.sorting(query.things, extreme)}"
    return text + ", in this graph" * (writer.has_denied or query.operation == "whether")


class _Writer:
    """`arrival` is the step that leads to the things in hand, if one does. `many` asks for the plural."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, self.has_denied = graph, False

    def query(self, query: Query) -> _Phrase:
        things, operation, step = query
        if step is not None:
            things = Things(conditions=((Condition(Measure((Hop(step ^ 1, things),))),),))
        if operation == "whether" and things.nodes:
            rest = things._replace(nodes=())
            return _Phrase(f"whether {self._names(things.nodes)} is {self._things(rest, 'a', False).text}")
        if operation == "list":
            return self._things(things, "the", not self._is_one(things))
        opening, determiner, many = {
            "whether": ("whether there is", "any", False),
            "count": ("the number of", "different" if step is not None else "", True),
            "sum": ("the sum of", "the", True),
            "mean": ("the mean of", "the", True),
        }[operation]
        text, clauses = self._things(things, determiner, many)
        return _Phrase(f"{opening} {text}", clauses)

    def sorting(self, things: Things, extreme: Extreme) -> str:
        amount = self._amount(extreme.measure, True).inside(False)
        return f"sorted by {amount}, {self._superlative(things, extreme, None)} first"

    def _things(
        self, things: Things, determiner: str, many: bool, arrival: int | None = None, onward: Condition | None = None
    ) -> _Phrase:
        """`onward` is the rest of a path that goes through them."""
        if (extreme := things.extreme) and extreme.keep is not None:
            best = self._best(things._replace(extreme=None), extreme, arrival)
            rest = onward and self._things(Things(conditions=((onward,),)), "a", False, arrival).text
            return _Phrase(f"({best.text}), if that is {rest}", 2) if rest else best
        groups = sorted([*things.conditions, *[(onward,)] * bool(onward)], key=lambda it: len(str(it).split("Hop")))
        if things.nodes and not groups and not things.excluded:
            return _Phrase(self._names(things.nodes, things.kind), len(things.nodes) > 1)
        noun, words, clauses = self._noun(things, arrival), [], []
        if things.nodes:
            words.append(f"called {self._names(things.nodes)}")
        if things.excluded:
            words.append(f"other than {self._names(things.excluded)}")
        owner = next((it for it in groups if self._owned_as(it) == noun), None)
        if owner:  # "The artists of albums", for "the artists that are the artist of an album".
            groups.remove(owner)
            words.append(f"of {self._object(owner[0], '', many).inside(not groups)}")
        for at, group in enumerate(groups):
            is_last = at == len(groups) - 1
            own = [self._clause(it, things, arrival, many, is_last and it is group[-1]) for it in group]
            clauses.append(f"({' or '.join(own)})" if len(own) > 1 and len(groups) > 1 else " or ".join(own))
        noun = plural(noun) if many else noun
        text = " ".join(
            filter(None, [article(noun) if determiner == "a" else determiner, noun, *words, " and ".join(clauses)])
        )
        return _Phrase(text, bool(words) + sum(map(len, groups)))

    def _best(self, things: Things, extreme: Extreme, arrival: int | None) -> _Phrase:
        many, best = extreme.keep != 1, self._superlative(things, extreme, arrival)
        the = f"the {extreme.keep}" if many else "the"
        if not extreme.measure.path:
            return _Phrase(f"{the} {best} of {self._things(things, 'the', True, arrival).inside(True)}", 1)
        noun, best = (
            self._noun(things, arrival),
            ("fewest", "most")[extreme.greatest] if extreme.measure.how == "count" else best,
        )
        text = f"{the} {plural(noun) if many else noun} with the {best} {self._measure(extreme.measure, many).text}"
        if things == Things(things.kind):
            return _Phrase(text, 1)
        return _Phrase(f"{text}, among {self._things(things, 'the', True, arrival).text}", 2)

    def _superlative(self, things: Things, extreme: Extreme, arrival: int | None) -> str:
        is_number = value_types(self._graph, extreme.measure, things, arrival)[0] == ValueType.NUMBER
        return (("earliest", "latest"), ("lowest", "highest"))[is_number][extreme.greatest]

    def _amount(self, measure: Measure, many: bool) -> _Phrase:
        text, clauses = self._measure(measure, many)
        return _Phrase("number of " * (measure.how == "count") + text, clauses)

    def _measure(self, measure: Measure, many: bool) -> _Phrase:
        text, clauses = self._ends(measure.path, measure.how in ("count", "sum"), "them" if many else "it")
        return _Phrase({"sum": "sum of ", "mean": "mean "}.get(measure.how, "") + text, clauses)

    def _ends(self, path: Path, many: bool, pronoun: str) -> _Phrase:
        """What a path reaches from "it", as in "tracks of its albums"."""
        if not path:
            return _Phrase("own value")
        step, to = path[-1]
        noun, source = self._noun(to, step), _Phrase(pronoun)
        if len(path) > 1:
            earlier = self._ends(path[:-1], not self._leads_to_one(path[-2].step), pronoun)
            is_own = len(path) == 2 and self._is_plain(path[0])
            source = _Phrase(
                f"{('its' if pronoun == 'it' else 'their') if is_own else 'the'} {earlier.text}", earlier.clauses
            )
        if not self._is_plain(path[-1]):
            link = self._link(step ^ 1, source.inside(False), many, False)
            link = re.sub(
                r"^(whose .*) is (it|them)$", lambda it: f"{it[1]} {'it is' if it[2] == 'it' else 'they are'}", link
            )
            link = re.sub(r"^that them (is )?", lambda it: "that they " + "are " * bool(it[1]), link)
        else:
            link = f"of {source.inside(False)}" if len(path) > 1 else ""
        text = " ".join(filter(None, [plural(noun) if many else noun, link]))
        if to._replace(kind=None) == Things():
            return _Phrase(text, bool(link))
        if link or to.nodes or to.extreme:
            return _Phrase(f"{text} among {self._things(to, 'the', True, step).inside(False)}", 1)
        return self._things(to, "", many, step)

    def _clause(self, condition: Condition, things: Things, arrival: int | None, many: bool, is_last: bool) -> str:
        measure, ranges, denied = condition
        self.has_denied |= denied
        have = _verb("have", many, denied)
        if ranges and measure.how != "value":
            amount, what = self._ranges(ranges, ValueType.NUMBER), self._measure(measure, many)
            if measure.how == "count" and not any(isinstance(bound, Query) for it in ranges for bound in it):
                text = re.sub(r"^(?=\d)", "exactly ", amount.text).replace("less than", "fewer than")
                return f"that {have} {text} {what.inside(is_last)}"
            return f"whose {self._amount(measure, many).inside(False)} is {'not ' * denied}{amount.inside(is_last)}"
        if not measure.path:
            type_ = value_types(self._graph, measure, things, arrival)[0]
            return f"that {_verb('be', many, denied)} {self._ranges(ranges or (Range(),), type_).inside(is_last)}"
        (step, to), *rest = measure.path
        predicate, is_subject = self._predicate(step)
        if predicate.form == "noun" and is_subject and not to.nodes and not (to.extreme and to.extreme.keep):
            if ranges and not rest and to == Things():
                amount = self._ranges(ranges, value_types(self._graph, measure, things, arrival)[0])
                return self._link(step, amount.inside(is_last), many, denied)
            is_owned = predicate.words in map(self._owned_as, [*to.conditions, (Condition(Measure(tuple(rest))),)])
            if self._noun(to, step) == predicate.words and not is_owned:
                return f"that {_verb('have', many)} {self._object(condition, 'no' if denied else 'a', False).inside(is_last)}"
        is_ending = is_last and (is_subject or predicate.form == "noun" or self._has_passive(predicate))
        other = self._object(condition, "any" if denied else "a", False)
        return self._link(step, other.inside(is_ending), many, denied)

    def _object(self, condition: Condition, determiner: str, many: bool) -> _Phrase:
        """What the condition's first step must lead to. With no determiner, it follows "of"."""
        (step, to), *rest = condition.measure.path
        onward = Condition(Measure(tuple(rest)), condition.ranges) if rest or condition.ranges else None
        if determiner:
            return self._things(to, determiner, many, step, onward)
        if to.nodes and to.kind is None and len(kinds := {*map(self._kind_of, to.nodes)}) == 1:
            to = to._replace(kind=kinds.pop())
        is_one = self._is_one(to)
        return self._things(to, "the" if is_one else "" if many else "a", many and not is_one, step, onward)

    def _link(self, step: int, other: str, many: bool, denied: bool) -> str:
        """A clause on the nodes from which this step leads to `other`."""
        predicate, is_subject = self._predicate(step)
        words, be, is_ = predicate.words, _verb("be", many, denied), _verb("be", False, denied)
        if predicate.form == "noun":
            return (
                f"whose {words} {is_} {other}"
                if is_subject
                else f"that {be} {'the' if self._leads_to_one(step ^ 1) else article(words)} {words} of {other}"
            )
        if predicate.form == "copula":
            return f"that {be} {words} {other}" if is_subject else f"that {other} {is_} {words}"
        if is_subject:
            return f"that {_verb(words, many, denied, predicate.past)} {other}"
        if self._has_passive(predicate):
            return f"that {_verb('be', many, denied, predicate.past)} {inflect(words, 'VBN')} by {other}"
        return f"that {other} {_verb(words, other == 'them', denied, predicate.past)}"

    def _ranges(self, ranges: tuple[Range, ...], type_: ValueType) -> _Phrase:
        texts = []
        for low, high, has_low, has_high in ranges:
            above, start, below, end = _COMPARISONS[type_]
            sides = [(start if has_low else above, low), (end if has_high else below, high)]
            words = [(word, self._bound(it, type_)) for word, it in sides if isinstance(it, Query) or not isinf(it)]
            if low == high and has_low and has_high:
                texts.append(words[0][1])
            elif type_ == ValueType.DATE and has_low and not has_high and (period := _period(low, high)):
                texts.append(period)
            elif len(words) == 2 and has_low and has_high:
                texts.append(f"from {words[0][1]} to {words[1][1]}")
            else:
                texts.append(" but ".join(map(" ".join, words)) or f"a {type_.name.lower()}")
        return _Phrase(" or ".join(texts), len(texts) > 1)

    def _bound(self, bound: float | Query, type_: ValueType) -> str:
        if isinstance(bound, Query):
            phrase = self.query(bound)
            return phrase.inside(
                phrase.text.count(" of ") == 1 and not _JOINING.search(phrase.text.replace(" of ", " "))
            )
        return plain_text(bound, type_).removesuffix("T00:00:00").replace("T", " ")

    def _names(self, nodes: tuple[int, ...], kind: int | None = None) -> str:
        names = [*dict.fromkeys(self._graph.names[it] for it in nodes)]
        shown = [f'"{it}"' if _JOINING.search(it) else it for it in names[:_MOST_NAMES]]
        shown += [f"{len(names) - _MOST_NAMES} more"] * (len(names) > _MOST_NAMES)
        noun = "" if kind is None else self._kind_noun(kind)
        return f"the {noun} " * bool(noun and noun not in names[0].lower()) + " or ".join(shown)

    def _noun(self, things: Things, arrival: int | None) -> str:
        """Their kind, or else what a relation that leads to them calls them, or else the kind that it leads to."""
        if things.kind is not None:
            return self._kind_noun(things.kind)
        needed = [it for it, *others in things.conditions if it.measure.path and not (others or it.denied)]
        steps = ([] if arrival is None else [arrival]) + [it.measure.path[0].step ^ 1 for it in needed]
        for predicate, is_subject in map(self._predicate, steps):
            if predicate.form == "noun" and is_subject:
                return predicate.words
        return next(filter(None, map(self._kind_reached, steps)), "thing")

    def _kind_reached(self, step: int) -> str:
        """The stated kind or the type of value of all the step's ends, or nothing."""
        own = [it for it in self._graph.schema.edges if it.relation == step // 2]
        kinds = {it.head if step % 2 else it.tail for it in own}
        if kinds == {-1} and own[0].type > ValueType.TEXT:
            return own[0].type.name.lower()
        return (
            self._kind_noun(*kinds)
            if len(kinds) == 1 and min(kinds) >= 0 and self._graph.kinds.is_stated(*kinds)
            else ""
        )

    def _kind_noun(self, kind: int) -> str:
        *first, last = name_words(self._graph.kinds.names[kind])
        return " ".join([*first, last if "of" in first else singular(last)])

    def _kind_of(self, node: int) -> int | None:
        return next((it for it in self._graph.kinds.of(node) if self._graph.kinds.is_stated(it)), None)

    def _owned_as(self, group: tuple[Condition, ...]) -> str | None:
        """The noun N, if the group only says that a node is the N of something."""
        measure, ranges, denied = group[0]
        if len(group) > 1 or denied or not measure.path or (ranges and measure.how != "value"):
            return None
        predicate, is_subject = self._predicate(measure.path[0].step)
        return predicate.words if predicate.form == "noun" and not is_subject else None

    def _is_plain(self, hop: Hop) -> bool:
        """Whether the noun for its ends says it all, as "albums" does for a relation `artist` that leads to artists."""
        predicate, is_subject = self._predicate(hop.step)
        said = self._noun(hop.to, hop.step) if is_subject else self._kind_reached(hop.step ^ 1)
        return predicate.form == "noun" and said == predicate.words

    def _is_one(self, things: Things) -> bool:
        if things.nodes or (things.extreme and things.extreme.keep == 1):
            return len(things.nodes) <= 1 or bool(things.extreme)
        hops = [it.measure.path for it, *others in things.conditions if self._owned_as((it, *others))]
        return any(len(it) == 1 and self._is_one(it[0].to) and self._leads_to_one(it[0].step ^ 1) for it in hops)

    def _leads_to_one(self, step: int) -> bool:
        """Nodes are numbered by degree, so those with several such edges come last."""
        return bool(np.diff(self._graph.walker.of_step(step)[0][-_SAMPLED:]).all())

    def _predicate(self, step: int) -> tuple[Predicate, bool]:
        """Also whether the node that takes the step is its subject."""
        name = self._graph.walker.relations[step // 2]
        predicate = stated_by(name)[0]
        if predicate.form == "copula" and predicate.words.split()[-1] not in PREPOSITIONS | {"than"}:
            predicate = Predicate("noun", f'"{" ".join(name_words(name))}"')
        if (
            plural(predicate.words) == " ".join(name_words(name))
            and self._graph.values.type(step // 2) == ValueType.NUMBER
        ):
            predicate = replace(predicate, words=plural(predicate.words))  # Such as "bytes".
        return predicate, bool(step % 2) == predicate.inverse

    @staticmethod
    def _has_passive(predicate: Predicate) -> bool:
        return predicate.form == "verb" and " " not in predicate.words and predicate.words != "have"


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
    for unit, word in (("Y", "in"), ("M", "in"), ("D", "on")):
        start = np.datetime64(int(low), "s").astype(f"datetime64[{unit}]")
        if np.array([start, start + 1]).astype("datetime64[s]").astype(float).tolist() == [low, high]:
            return f"{word} {start}"
    return ""
