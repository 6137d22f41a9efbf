"""The facts, and short chains of facts, that tie a question's concepts to each of its choices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tellapart.graphs.linking.topics import Topic
from tellapart.graphs.walking import MAX_STEPS, Edge, Steps, Walk, Walker
from tellapart.inference.reasons.asking import NAMED, Asking, relation_named

_TOPICS_OF_CHAINS = 3
_MOST_MIDDLES = 200
_MOST_LEVELS, _NARROW = 8, 12  # A hierarchy is climbed only while it stays narrow, as a clean one does.
_MOST_NAMED = 4
_FEW = 3
# What a tie's strength is multiplied by.
_EACH_FURTHER_STEP, _UNNAMED_CHAIN, _LOOSE, _FOLLOWED = 0.75, 0.5, 0.25, 100.0


class Route(NamedTuple):
    """A concept of the question, and the relations that lead on from it."""

    topic: int
    steps: Steps


@dataclass(frozen=True)
class Tie:
    """`edges` lead from the route's topic to `end`, a node of a choice.

    Ties that say the same of different choices have equal routes. `fit` is how surely the question names the least
    fitting of the relations. A `loose` tie is too vague to be a reason, and a `contrary` one says what is not so.
    A `backward` one is what the question asks with its ends exchanged, and is loose too.
    """

    route: Route
    edges: tuple[Edge, ...]
    end: int
    fit: float
    strength: float
    loose: bool
    contrary: bool
    backward: bool


class TieFinder:
    """For one question. `followed` are the routes that a path model took, which count for more than any other."""

    def __init__(self, walker: Walker, asking: Asking, topics: Mapping[int, Topic], followed: Sequence[Route]) -> None:
        self._walker, self._asking, self._topics = walker, asking, topics
        self._main = sorted(topics, key=lambda node: -topics[node].score)[:_TOPICS_OF_CHAINS]
        # If a graph knows most words of a question, two steps lead from nearly anything to anything.
        self.has_few_topics = len({it[:2] for it in topics.values()}) <= 2
        self.relations = [relation_named(name) for name in walker.relations]
        self.fits = [asking.fit(it) for it in self.relations]
        self.followed = {self._route(*it) for it in followed}
        self._walks = [walker.along([it.topic], it.steps) for it in followed]

    def ties(self, choices: Sequence[Sequence[int]]) -> list[list[Tie]]:
        """For each choice's nodes, the strongest tie of each route, the strongest first."""
        found = [[it for node in nodes for it in self._short_ties(node)] for nodes in choices]
        walks = self._walks
        if not any(it.fit == NAMED and len(it.edges) == 1 for own in found for it in own):
            walks = [*walks, *(it for topic in self._main for it in self._named_walks(self._walker.start([topic])))]
        best = []
        for nodes, own in zip(choices, found, strict=True):
            own += [self._tie(int(it.topic[0]), it.proof(node)) for it in walks for node in nodes if node in it.nodes]
            by_route: dict[Route, Tie] = {}
            for tie in sorted(own, key=lambda it: (-it.strength, it.edges)):
                # A choice may repeat a concept of the question, but two nodes for the same words say nothing.
                own_words = self._topics.get(tie.end)
                if not (tie.route.topic in nodes and own_words and own_words.overlaps(self._topics[tie.route.topic])):
                    by_route.setdefault(tie.route, tie)
            best.append(list(by_route.values()))
        return best

    def elsewhere(self, nodes: Sequence[int], like: Tie) -> Edge | None:
        """What a choice has in place of `like`: "Paris is the capital of France", when Spain's is asked for."""
        last = like.edges[-1]
        code = 2 * last.relation + (last.tail == like.end)
        for node in nodes if not like.loose and (like.fit == NAMED or self.has_few_topics) else ():
            steps, others, weights = self._walker.around(node)
            found = np.flatnonzero((steps == code) & (others != node))
            if 0 < len(found) <= _FEW:  # One of many would be an arbitrary pick.
                return Edge.of_step(node, code, int(others[found[weights[found].argmax()]]))
        return None

    def _short_ties(self, node: int) -> Iterator[Tie]:
        for topic in self._topics.keys() - {node}:
            yield from (self._tie(topic, [edge]) for edge in self._walker.between(topic, node))
        for topic in set(self._main) - {node}:
            middles = np.intersect1d(self._walker.neighbours(topic), self._walker.neighbours(node))[
                :_MOST_MIDDLES
            ].tolist()
            for middle in (it for it in middles if it not in (topic, node)):
                for first in self._walker.between(topic, middle):
                    chains = ([first, second] for second in self._walker.between(middle, node))
                    yield from (self._tie(topic, it) for it in chains if self._says_something(*it))
            yield from (self._tie(topic, it) for it in self._climbs(topic, node))
            yield from (self._tie(topic, it[::-1]) for it in self._climbs(node, topic))

    def _says_something(self, first: Edge, second: Edge) -> bool:
        pair = first.relation, second.relation
        if any(self.relations[it].vague or self.relations[it].contrary for it in pair):
            return False
        return self.has_few_topics or sum(self.fits[it] for it in pair) > NAMED

    def _climbs(self, start: int, goal: int) -> Iterator[list[Edge]]:
        for number in (number for number, it in enumerate(self.relations) if it.hierarchy):
            for step in (2 * number, 2 * number + 1):
                chains: dict[int, list[Edge]] = {start: []}
                for _ in range(_MOST_LEVELS if self.fits[number] or self.has_few_topics else 0):
                    onward = {node: self._walker.neighbours(node, step) for node in chains}
                    if not 0 < sum(map(len, onward.values())) <= _NARROW:
                        break
                    chains = {
                        other: [*chains[node], Edge.of_step(node, step, other)]
                        for node, others in onward.items()
                        for other in others.tolist()
                    }
                    if goal in chains:
                        yield chains[goal]
                        break

    def _named_walks(self, walk: Walk) -> Iterator[Walk]:
        """Paths of the greatest length, of which the question names every relation."""
        named = [at for at, fit in enumerate(self.fits) if fit == NAMED and not self.relations[at].vague]
        if len(walk.steps) == MAX_STEPS:
            yield from [walk] * (len({step // 2 for step in walk.steps}) > 1)
        elif 1 < len(named) <= _MOST_NAMED:
            fork = self._walker.fork(walk)
            for step in (step for step in fork.steps if step // 2 in named):
                yield from self._named_walks(fork.follow(step))

    def _tie(self, topic: int, edges: Sequence[Edge]) -> Tie:
        steps, node = [], topic
        for edge in edges:
            steps.append(2 * edge.relation + (edge.head != node))
            node = edge.tail if edge.head == node else edge.head
        route = self._route(topic, steps)
        is_followed = route in self.followed
        relations = {edge.relation: self.relations[edge.relation] for edge in edges}
        backward = not is_followed and len(route.steps) == 1 and self._is_backward(topic, route.steps[0])
        fits = [NAMED if is_followed else 0.0 if backward else self.fits[number] for number in relations]
        contrary = any(it.contrary for it in relations.values())
        vague = any(it.vague for it in relations.values())
        unfit = backward or (vague and min(fits) < NAMED) or (contrary and not self._asking.contrasts)
        loose = unfit and not is_followed
        strength = self._topics[topic].score * (1 + sum(fits)) * _EACH_FURTHER_STEP ** (min(len(edges), MAX_STEPS) - 1)
        strength *= _UNNAMED_CHAIN if len(edges) > 1 and not min(fits) else 1
        strength *= _FOLLOWED if is_followed else _LOOSE if loose else 1
        return Tie(route, tuple(edges), node, min(fits), strength, loose, contrary, backward)

    def _is_backward(self, topic: int, step: int) -> bool:
        return self._asking.turns_round(self.relations[step // 2], *self._topics[topic][:2], is_tail=bool(step % 2))

    def _route(self, topic: int, steps: Sequence[int]) -> Route:
        same_way = (step & ~1 if self.relations[step // 2].mutual else step for step in steps)
        runs = ([step] if self.relations[step // 2].hierarchy else list(run) for step, run in groupby(same_way))
        return Route(topic, tuple(step for run in runs for step in run))
