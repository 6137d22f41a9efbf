"""Runs queries exactly, starting from whichever part has the fewest nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import Numbers, ValueType
from tellapart.graphs.querying.query import Condition, Extreme, Measure, Path, Query, Range, Things
from tellapart.graphs.querying.sets import Mask, Nodes, NodeSet, all_of, any_of, distinct, leading_to, listed, passing
from tellapart.graphs.walking import matches

_KEPT = 256  # Parts of queries.
_MOST_PAIRS = 20_000_000
_DIGITS = 13  # Of a sum. The rest is noise that depends on the order of adding, and would break ties.


class TooLarge(Exception):
    """Measuring so many nodes along a path through hubs would take gigabytes."""


class Measured(NamedTuple):
    """Each measure with the position of its node."""

    positions: NDArray[Any]
    numbers: Numbers


@dataclass(frozen=True, eq=False)
class Outcome:
    """`found` holds the answers by rising number. `number` is the count, or the sum or mean if there is one."""

    runner: "Runner"
    query: Query
    found: Nodes
    number: float | None

    @property
    def is_empty(self) -> bool:
        """Nothing was found, which makes a count 0 and "whether" no."""
        return self.number is None if self.query.operation in ("sum", "mean") else not len(self.found)

    @property
    def holds(self) -> bool:
        return not self.is_empty

    @cached_property
    def nodes(self) -> Nodes:
        """The answers by the root's extreme, then by name, or by value if all have one. A long list takes time."""
        graph, (things, _, step) = self.runner.graph, self.query
        ranks, numbers = np.full(len(self.found), np.nan), graph.values.numbers[self.found]
        if things.extreme:
            sources = self.runner.things(things).nodes
            positions, ends = (slice(None), sources) if step is None else graph.walker.across(sources, step)
            np.fmin.at(ranks, self.found.searchsorted(ends), self.runner.ranks(things.extreme, sources)[positions])
        own = pc.utf8_lower(graph.names.take(self.found)) if np.isnan(numbers).any() else numbers
        table = pa.table({"rank": ranks, "own": own})
        return self.found[pc.sort_indices(table, [(it, "ascending") for it in table.column_names]).to_numpy()]


class Runner:
    """It remembers the parts that queries share, so keep one for each graph."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self.graph = graph
        self.things = lru_cache(_KEPT)(self._things)
        self.meeting = lru_cache(_KEPT)(self._meeting)
        self.run = lru_cache(_KEPT)(self._run)
        self._everything = passing(lambda nodes: np.ones(len(nodes), bool), len(graph.names))

    def _run(self, query: Query) -> Outcome:
        things, walker = self.things(query.things), self.graph.walker
        found = (things if query.step is None else leading_to(walker, query.step ^ 1, things)).nodes
        number = float(len(found)) if query.operation == "count" else None
        if query.operation in ("sum", "mean") and query.step is not None:
            ends = walker.across(things.nodes, query.step)[1]
            number = next(iter(self._added(np.zeros(len(ends), int), ends, query.operation).numbers.tolist()), None)
        return Outcome(self, query, found, number)

    def _things(self, things: Things) -> NodeSet:
        if things.extreme:
            others = self.things(things._replace(extreme=None))
            return others if things.extreme.keep is None else listed(self._best(things.extreme, others))
        parts = [listed(np.array(sorted({*things.nodes}), np.int32))] if things.nodes else []
        if things.kind is not None:
            parts.append(listed(self.graph.kinds.members(things.kind)))
        if things.excluded:
            parts.append(self._passing(lambda nodes: ~np.isin(nodes, things.excluded)))
        parts += [any_of(list(map(self.meeting, group))) for group in things.conditions]
        return all_of(parts or [self._everything])

    def _meeting(self, condition: Condition) -> NodeSet:
        """The nodes of which it holds."""
        measure, ranges, denied = condition
        if denied:
            affirmed = self.meeting(condition._replace(denied=False))
            return self._passing(lambda nodes: ~affirmed.has(nodes))
        ranges = tuple(map(self._settled, ranges))
        if ranges and measure.how != "value":

            def is_in_range(asked: Nodes) -> Mask:
                nodes = distinct(asked)
                positions, numbers = self.measures(measure, nodes)
                return np.isin(asked, nodes[positions[_within(numbers, ranges)]])

            needs_path = measure.how != "count" or not _within(np.zeros(1), ranges).any()
            return all_of([self.meeting(Condition(Measure(measure.path)))] * needs_path + [self._passing(is_in_range)])
        if measure.path:
            return leading_to(self.graph.walker, measure.path[0].step, self.onward(measure.path, ranges))
        return self._passing(lambda it: _within(self.graph.values.numbers[it], ranges)) if ranges else self._everything

    def onward(self, path: Path, ranges: tuple[Range, ...] = ()) -> NodeSet:
        """Where the first hop may end, so that the rest of the path leads somewhere, or to a value in these ranges."""
        parts = [self.things(path[0].to), self.meeting(Condition(Measure(path[1:]), ranges))]
        return all_of([it for it in parts if it is not self._everything] or [self._everything])

    def measures(self, measure: Measure, nodes: Nodes) -> Measured:
        positions, ends, size = np.arange(len(nodes)), nodes, len(self.graph.names)
        for at, (step, to) in enumerate(measure.path):
            near, far = self.graph.walker.across(reached := distinct(ends) if at else nodes, step)
            is_fit = self.things(to).has(far)
            near, far = near[is_fit], far[is_fit]
            if at:
                starts = reached.searchsorted(ends)
                if np.bincount(near, minlength=len(reached))[starts].sum() > _MOST_PAIRS:
                    raise TooLarge
                pairs, edges = matches(near, starts)
                positions, ends = positions[pairs], far[edges]
            else:
                positions, ends = near, far
            if at and (at < len(measure.path) - 1 or measure.how == "count"):
                positions, ends = np.divmod(distinct(positions * size + ends), size)
        if measure.how == "count":
            return Measured(np.arange(len(nodes)), np.bincount(positions, minlength=len(nodes)).astype(float))
        if measure.how != "value":
            return self._added(positions, ends, measure.how)
        has_value = ~np.isnan(numbers := self.graph.values.numbers[ends])
        return Measured(positions[has_value], numbers[has_value])

    def ranks(self, extreme: Extreme, nodes: Nodes) -> Numbers:
        """Each node's best measure, negated if the greatest is best. NaN where it has none."""
        positions, numbers = self.measures(extreme.measure, nodes)
        ranks = np.full(len(nodes), np.nan)
        np.fmin.at(ranks, positions, -numbers if extreme.greatest else numbers)
        return ranks

    def bounds(self, query: Query) -> Numbers:
        """The different numbers or dates that a query gives as the bound of a range, in rising order."""
        outcome = self.run(query)
        numbers = self.graph.values.numbers[outcome.found] if query.operation == "list" else [outcome.number]
        numbers = np.array(numbers, float)
        return distinct(numbers[~np.isnan(numbers)])

    def _settled(self, range_: Range) -> Range:
        low, high = (self.bounds(it).tolist() if isinstance(it, Query) else [it] for it in range_[:2])
        return range_._replace(low=low[-1], high=high[0]) if low and high else Range(np.inf, -np.inf)

    def _best(self, extreme: Extreme, things: NodeSet) -> Nodes:
        if extreme.measure.how != "count":
            things = all_of([things, self.meeting(Condition(Measure(extreme.measure.path)))])
        ranks = self.ranks(extreme, things.nodes)
        last = np.sort(ranks[~np.isnan(ranks)])[: extreme.keep].max(initial=-np.inf)
        return things.nodes[ranks <= last]

    def _added(self, positions: NDArray[Any], ends: Nodes, how: str) -> Measured:
        is_number = self.graph.values.types[ends] == ValueType.NUMBER
        positions, numbers = positions[is_number], self.graph.values.numbers[ends[is_number]]
        counts = np.bincount(positions)
        used = np.flatnonzero(counts)
        sums = _rounded(np.bincount(positions, numbers)[used], np.bincount(positions, abs(numbers))[used])
        return Measured(used, sums if how == "sum" else _rounded(means := sums / counts[used], abs(means)))

    def _passing(self, test: Callable[[Nodes], Mask]) -> NodeSet:
        return passing(test, len(self.graph.names))


def required_steps(things: Things, arrival: int | None) -> list[int]:
    """Steps that lead to every one of these things, as `arrival` does."""
    needed = [it for it, *others in things.conditions if not (others or it.denied or it.measure.how == "count")]
    steps = [it.measure.path[0].step ^ 1 for it in needed if it.measure.path]
    return steps if arrival is None else [arrival, *steps]


def value_types(graph: KnowledgeGraph, measure: Measure, things: Things, arrival: int | None) -> list[ValueType]:
    """What the measure's values may be, the commonest first, for these things that the step `arrival` leads to."""
    if measure.how != "value":
        return [ValueType.NUMBER]
    steps = [it.step for it in measure.path[-1:]] + required_steps(things, arrival)
    nodes = graph.walker.of_step(steps[0])[1] if steps else list(things.nodes) or slice(None)
    counts = np.bincount(graph.values.types[nodes], minlength=len(ValueType))
    found = [it for it in ValueType if it > ValueType.TEXT and counts[it]]
    return sorted(found, key=lambda it: -counts[it]) or [ValueType.NUMBER]


def number_name(number: float) -> str:
    """With four decimals at most, or four significant digits if that is more.

    >>> number_name(3.0), number_name(28.86231884), number_name(0.000012345678)
    ('3', '28.8623', '0.00001235')
    """
    return np.format_float_positional(number + 0.0, precision=4, fractional=abs(number) >= 1, trim="-")


def _within(numbers: Numbers, ranges: tuple[Range, ...]) -> Mask:
    inside = np.zeros(len(numbers), bool)
    for low, high, has_low, has_high in ranges:
        inside |= (numbers >= low if has_low else numbers > low) & (numbers <= high if has_high else numbers < high)
    return inside


def _rounded(numbers: NDArray[Any], sizes: NDArray[Any]) -> Numbers:
    """To `_DIGITS` of these sizes, though no whole digit is lost."""
    scale = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(sizes + 1e-99)), 0, 22)
    return np.round(numbers * scale) / scale
