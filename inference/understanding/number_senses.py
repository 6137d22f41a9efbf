"""The numbers and dates of a question, each with any comparison that it stands in."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import ValueType
from tellapart.graphs.querying.predicates import name_words
from tellapart.graphs.querying.quantities import Reading, find_quantities
from tellapart.graphs.querying.query import Query, Range, Things
from tellapart.inference.understanding.costs import Feature
from tellapart.inference.understanding.english import Scale, Sentence, is_small, roles_of, scales, unit_of
from tellapart.inference.understanding.schema_senses import SchemaSenses
from tellapart.inference.understanding.senses import Sense, Senses
from tellapart.inference.understanding.sorts import Sorts

_SIGNS = (">", ">=", "<", "<=")
_TURNED = dict(zip(_SIGNS, ("<", "<=", ">", ">="), strict=True))
_WORDS_BETWEEN = 3  # As in "above the age of 20".
_FEW_MEASURES = 3
_SIZES = {"bigger": "big", "larger": "big", "smaller": "big", "higher": "high", "lower": "high"}
_MEASURED_BY = {"time": ["duration"], "length": ["length", "height", "distance"], "mass": ["weight"], "data": ["size"]}
_CURRENCIES = "$€£¥₹"


class _Bound(NamedTuple):
    """How a value is compared. `spans` are the words that say so, and `scale` is that of a word such as "older"."""

    sign: str = "="
    spans: tuple[tuple[int, int], ...] = ()
    scale: Scale | None = None
    of_dates: bool = False
    hint: Scale | None = None  # For "bigger than", which may also follow the name of any measure.


class NumberSenses:
    def __init__(self, graph: KnowledgeGraph, sorts: Sorts, schema: SchemaSenses) -> None:
        self._graph, self._sorts, self._schema = graph, sorts, schema

    def added_to(self, sentence: Sentence, senses: list[Sense]) -> list[Sense]:
        """A number, and a name after "than", lose the senses that would let their comparison be dropped."""
        said = {it.steps[0] // 2 for it in senses if it.steps and it.type != "word"} & {*self._schema.numeric}
        found, gone = list[Sense](), set[Sense]()
        long = [it for it in senses if it.role == "sure" and it.end - it.start > 1]
        gone |= {it for it in senses for name in long if _is_inside(it[:2], name[:2]) and not it.is_last_resort}
        for span, readings, bound in _quantities(sentence):
            if any(_is_inside(span, it[:2]) for it in long):
                continue
            if sentence.word(span[0]) == "one" and sentence.word(span[0] - 1) in ("the", "which"):
                continue
            if bound.spans and bound.spans[0][0] == span[1]:
                span, bound = (span[0], bound.spans[0][1]), bound._replace(spans=())
                gone |= _within(senses, [span])
            own = list(self._numbers(sentence, span, readings, bound, said))
            found += own + [Sense(*it, "word", ()) for it in bound.spans if own]
            gone |= _within(senses, bound.spans if own else ())
            inside = (it for it in senses if span[0] <= it.start and it.end <= span[1] and not it.is_last_resort)
            is_number = sum(self._sorts.of_values[it] for it in self._schema.numeric)
            gone |= {it for it in inside if (bound.spans and own) or it.sorts & is_number and not it.steps}
        for sense in senses:
            if (
                (sense.type == "name" or sense.role == "mean")
                and sense not in gone
                and (bound := _bound(sentence, sense.start, sense.end)).spans
            ):
                own = list(self._compared(sense, bound, said))
                found += own + [Sense(*it, "word", ()) for it in bound.spans if own]
                gone |= _within(senses, (sense[:2], *bound.spans) if own else ())
        return [it for it in senses if it not in gone] + found

    def _compared(self, sense: Sense, bound: _Bound, said: set[int]) -> Senses:
        """With the mean of a relation, or with what a node has of it."""
        for relation, features, sign, role in self._relations(bound, said, False):
            if not sense.nodes or sense.sorts & self._sorts.sources(2 * relation):
                query = Query(Things(nodes=sense.nodes), "list" if sense.nodes else "mean", 2 * relation)
                features, ranges = (*features, *sense.features[:1]), (_range(sign, query, query),)
                sort = self._sorts.of_values[relation]
                yield Sense(
                    sense.start, sense.end, "number", features, sort, role=role, ranges=ranges, guess=sense.guess
                )

    def _numbers(
        self, sentence: Sentence, span: tuple[int, int], readings: Sequence[Reading], bound: _Bound, said: set[int]
    ) -> Senses:
        unit, before = unit_of(sentence.word(span[1])), sentence.text[: sentence.tokens[span[0]].start]
        currency = (
            before[-1] if before.endswith(tuple(_CURRENCIES)) else {"dollar": "$", "euro": "€"}.get((unit or ("",))[0])
        )
        is_money = bool(currency)
        types = {it.type for it in readings}
        for type_, low, high in readings:
            if type_ == ValueType.NUMBER and not (bound.scale or bound.of_dates) and low % 1 == 0:
                role, ranges = "counted", (_range(bound.sign, low, high),)
                yield Sense(*span, "word", (("as a count", 1),), role=role, ranges=ranges)
            is_when = type_ > ValueType.NUMBER or ((ValueType.DATE in types or 1500 < low < high < 2200) and not unit)
            more = {it for it in self._schema.numeric if is_when and self._is_timely(it, type_)}
            more |= {it for it in self._schema.numeric if unit and unit[0] == (self._unit(it) or ("",))[0]}
            if unit and unit[0] in _MEASURED_BY and not more and sentence.word(span[1])[:4] != "year":
                more = {*self._schema.measured_by(Scale(tuple((it, 1) for it in _MEASURED_BY[unit[0]]), "plain"))}
            for relation, features, sign, role in self._relations(bound, said | more, is_money):
                if self._graph.values.type(relation) != type_ or (currency and self._currencies(relation) - {currency}):
                    continue
                if type_ > ValueType.NUMBER or relation in more:
                    role = "implied"
                elif ValueType.DATE in types:
                    features += (("year as a number", float(bound.sign == "=" or bound.of_dates)),)
                end, size, own = span[1], 1.0, self._unit(relation)
                if own and own[0] == "count":
                    size = 1 / own[1]
                if unit and not (own and own[0] not in (unit[0], "count")):
                    end, size = end + 1, unit[1] / own[1] if own and own[0] == unit[0] else size
                    features += (("unit not stated", float(not own and not is_money)),)
                least, most = self._graph.values.extent(relation)
                is_outside = high * size < least or low * size > most
                if is_outside and end > span[1] and not (own or is_money):
                    continue  # The column is likely in another unit.
                features += (("out of range", is_outside * (1.0 if len(readings) > 1 and type_ > 2 else 0.2)),)
                ranges, sort = (
                    (_range(sign, *(float(f"{it * size:.12g}") for it in (low, high))),),
                    self._sorts.of_values[relation],
                )
                guess = self._graph.walker.relations[relation] * (end > span[1] and not own and not is_money)
                yield Sense(span[0], end, "number", features, sort, role=role, ranges=ranges, guess=guess)

    def _relations(
        self, bound: _Bound, said: set[int], is_money: bool
    ) -> Iterator[tuple[int, tuple[Feature, ...], str, str]]:
        """Those that a number may be a value of, each with its sign, and "implied" if no word need name it."""
        scale = bound.scale or bound.hint or (scales()["how much"] if is_money else None)
        hinted = self._schema.measured_by(scale) if scale else {}
        for relation, (cost, sign) in hinted.items():
            yield relation, (("likeness", cost),), _TURNED[bound.sign] if sign < 0 else bound.sign, "implied"
        if bound.of_dates:
            yield from ((it, (), bound.sign, "implied") for it in self._schema.dates)
        elif not bound.scale:
            measures = {it for it in self._schema.numeric if not self._sorts.is_key(it)}
            keys = {*self._schema.numeric} - measures if bound.sign == "=" else set()
            few = measures if len(measures) <= _FEW_MEASURES and not bound.hint else ()
            others = sorted({*keys, *few} - {*hinted} | said)
            yield from ((it, (), bound.sign, "key" * (it in keys)) for it in others)

    def _currencies(self, relation: int) -> set[str]:
        return {*self._graph.names[int(self._graph.schema.tails(relation)[0])]} & {*_CURRENCIES}

    def _is_timely(self, relation: int, type_: ValueType) -> bool:
        return relation in self._schema.dates or self._graph.values.type(relation) == type_ == ValueType.TIME

    def _unit(self, relation: int) -> tuple[str, float] | None:
        words = name_words(self._graph.walker.relations[relation])
        return next(
            filter(None, (unit_of(it) for it in words if it != "year" and relation not in self._schema.dates)), None
        )


def _is_inside(inner: Sequence[int], outer: Sequence[int]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1] and inner != outer


def _within(senses: Sequence[Sense], spans: Sequence[tuple[int, int]]) -> set[Sense]:
    return {it for it in senses for start, end in spans if start <= it.start < end and not it.is_last_resort}


def _quantities(sentence: Sentence) -> Iterator[tuple[tuple[int, int], Sequence[Reading], _Bound]]:
    """Two that stand in "between 3 and 5" are one."""
    found = [(sentence.span(it.start, it.end), it.readings) for it in find_quantities(sentence.text)]
    while found:
        (start, end), readings = found.pop(0)
        joint = (sentence.word(start - 1), sentence.word(end))
        if found and found[0][0][0] == end + 1 and joint in (("between", "and"), ("from", "to")):
            (_, end), others = found.pop(0)
            pairs = [sorted((one, other)) for one in readings for other in others if one.type == other.type]
            # A span of numbers takes in its end, and one of dates the whole of its last day.
            for is_closed in (True, False):
                spans = [Reading(it.type, it.low, to.high) for it, to in pairs if (to.low == to.high) == is_closed]
                yield from [((start - 1, end), spans, _Bound(".." if is_closed else "="))] * bool(spans)
        else:
            yield (start, end), readings, _bound(sentence, start, end)


def _bound(sentence: Sentence, start: int, end: int) -> _Bound:
    for after in range(end, end + 2):  # "3 or more", "3 years or more"
        for stop in (after + 2, after + 1):
            for role in roles_of(sentence.phrases.get((after, stop), "")):
                if role.startswith("then ") and sentence.word(stop) != "than":
                    return _Bound(role.removeprefix("then "), ((after, stop),))
    for stop in range(start, max(start - _WORDS_BETWEEN - 1, 0), -1):
        if found := _comparison(sentence, stop):
            return found
        word = sentence.word(stop - 1)
        if not word.isalpha() or (is_small(word) and not sentence.has(stop - 1, "article", "of")) or word == "or":
            break
    return _Bound()


def _comparison(sentence: Sentence, end: int) -> _Bound | None:
    """The longest that ends here. "Than" may stand apart, as in "a larger area than"."""
    for start in range(max(end - 4, 0), end):
        for role in roles_of(sentence.phrases[start, end]):
            if role.removeprefix("date ") in _SIGNS:
                hint = scales().get(_SIZES.get(sentence.words[start], ""))
                return _Bound(role.removeprefix("date "), ((start, end),), None, role.startswith("date "), hint)
    for stop in range(end - 1, max(end - 2 - _WORDS_BETWEEN, 0), -1) if sentence.word(end - 1) == "than" else ():
        for start in (stop - 2, stop - 1):
            phrase, spans = sentence.phrases.get((start, stop), ""), ((start, stop), (end - 1, end))
            if sign := next((it for it in _SIGNS if it in roles_of(f"{phrase} than")), None):
                return _Bound(sign, spans)
            if (scale := scales().get(phrase)) and scale.degree == "more":
                return _Bound(">", spans, scale)
    return None


def _range(sign: str, low: float | Query, high: float | Query) -> Range:
    """`low` and `high` are one value, or a span that leaves `high` out."""
    is_span = low != high
    return {
        "..": Range(low, high),
        "=": Range(low, high, True, not is_span),
        ">": Range(high, inf, is_span),
        ">=": Range(low, inf),
        "<": Range(-inf, low, True, False),
        "<=": Range(-inf, high, True, not is_span),
    }[sign]
