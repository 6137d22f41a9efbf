"""The facts that show why a query gives its answers."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tellapart.graphs.querying.query import Condition, Hop, Measure, Path, Query, Range, Things
from tellapart.graphs.querying.running import Runner
from tellapart.graphs.walking import Edge, Steps

MOST_FACTS = 30
_MOST_CHAINS = 3  # Of those behind one node's count, sum or mean.


class Leaf(NamedTuple):
    """Nodes that a query names, and the steps from them to its answers."""

    nodes: tuple[int, ...]
    steps: Steps


def facts(runner: Runner, query: Query, node: int | None = None) -> list[Edge]:
    """Why `node` is an answer, from the named nodes towards it. With no node, the first facts behind all the answers.

    A denial has no facts.
    """
    path = () if query.step is None else (Hop(query.step ^ 1, query.things),)
    nodes = runner.run(query).nodes[:MOST_FACTS].tolist() if node is None else [node]
    most = MOST_FACTS if node is None and query.operation in ("sum", "mean") else 1
    found: dict[Edge, None] = {}
    for answer in nodes:
        for chain in islice(_chains(runner, path, (), answer), most) if path else [_why(runner, query.things, answer)]:
            if len(found) >= MOST_FACTS:
                return list(found)
            found |= dict.fromkeys(chain)
    return list(found)


def paths(query: Query) -> list[Leaf]:
    return list(dict.fromkeys(_leaves(query.things, () if query.step is None else (query.step,))))


def _leaves(things: Things, onward: Steps) -> Iterator[Leaf]:
    if things.nodes:
        yield Leaf(things.nodes, onward)
    sorting = [Condition(things.extreme.measure)] if things.extreme else []
    for measure, ranges, _ in (it for group in (*things.conditions, sorting) for it in group):
        steps = onward
        for step, to in measure.path:
            steps = (step ^ 1, *steps)
            yield from _leaves(to, steps)
        for bound in _queries(ranges):
            yield from (Leaf(it.nodes, it.steps + steps) for it in paths(bound))


def _why(runner: Runner, things: Things, node: int) -> list[Edge]:
    edges, own = [], np.array([node])
    for group in things.conditions:
        met = next(it for it in group if len(group) == 1 or runner.meeting(it).has(own)[0])
        if not met.denied:
            edges += _measured(runner, met.measure, met.ranges, node)
            edges += [
                edge for bound in _queries(met.ranges) if bound.operation == "list" for edge in facts(runner, bound)
            ]
    if extreme := things.extreme:
        best = float(runner.ranks(extreme, own)[0]) * (-1 if extreme.greatest else 1)
        edges += [] if np.isnan(best) else _measured(runner, extreme.measure, (Range(best, best),), node)
    return edges


def _measured(runner: Runner, measure: Measure, ranges: tuple[Range, ...], node: int) -> list[Edge]:
    most = 1
    if ranges and measure.how != "value":
        most, ranges = _MOST_CHAINS, () if measure.how == "count" else (Range(),)
    return [edge for chain in islice(_chains(runner, measure.path, ranges, node), most) for edge in chain]


def _chains(runner: Runner, path: Path, ranges: tuple[Range, ...], node: int) -> Iterator[list[Edge]]:
    """Each way along the path, from its far end to `node`, with why each node on the way fits."""
    if not path:
        yield []
        return
    step, to = path[0]
    ends = runner.graph.walker.across(np.array([node]), step)[1]
    for end in map(int, ends[runner.onward(path, ranges).has(ends)]):
        last = [*_why(runner, to, end), Edge.of_step(node, step, end)]
        yield from (chain + last for chain in _chains(runner, path[1:], ranges, end))


def _queries(ranges: tuple[Range, ...]) -> list[Query]:
    return [bound for it in ranges for bound in it[:2] if isinstance(bound, Query)]
