"""Paths drawn at random from a graph, and hard rivals for them."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tellapart.graphs.walking import MAX_STEPS, Steps, Walker

_MOST_EDGES = 2_000_000  # A larger graph is known by a sample of its edges.
_NODES_PER_STEP = 40
_TRIES = 20
_TURNING_BACK = 0.2
_ENOUGH_TO_HOLD_OUT = 100  # nodes


class DrawnPath(NamedTuple):
    """`end` is one of the nodes that the path reaches."""

    topic: int
    steps: Steps
    end: int


def held_out_topics(walker: Walker) -> Callable[[int], bool]:
    """Whether a node is among the tenth that no generated training question is about. A small graph spares none."""
    is_large = len(walker.names) >= _ENOUGH_TO_HOLD_OUT
    return lambda node: is_large and xxh3_64_intdigest(walker.names[node].encode()) % 10 == 0


class PathSampler:
    """Draws rare relations nearly as often as common ones, since people ask about both."""

    def __init__(self, walker: Walker, chance: random.Random) -> None:
        self.walker, self._chance = walker, chance
        self._sample = walker.sample(_MOST_EDGES)
        order = np.argsort(self._sample.steps, kind="stable")
        steps, firsts = np.unique(self._sample.steps[order], return_index=True)
        self._edges: dict[int, NDArray[Any]] = dict(zip(steps.tolist(), np.split(order, firsts[1:]), strict=True))
        self.steps = list(self._edges)
        self._weights = list(accumulate(len(edges) ** 0.2 for edges in self._edges.values()))
        self.exits: Callable[[int], dict[int, list[int]]] = lru_cache(2**16)(self._exits)

    def ends(self, step: int) -> NDArray[Any]:
        """The node at the far end of each edge of this step."""
        return self._sample.neighbours[self._edges.get(step, [])]

    def some_ends(self, step: int, count: int) -> list[int]:
        nodes = np.unique(self.ends(step))
        return [int(nodes[at]) for at in self._chance.sample(range(len(nodes)), min(count, len(nodes)))]

    @cached_property
    def follows(self) -> dict[int, list[int]]:
        """For each step, those that leave the nodes where it ends."""
        follows = defaultdict(list)
        for step in self.steps:
            follows[step] = sorted({it for node in self.some_ends(step, _NODES_PER_STEP) for it in self.exits(node)})
        return follows

    def draw(self, length: int, allowed: Callable[[int], bool] = lambda _: True) -> DrawnPath | None:
        """A path that passes no node twice, from an `allowed` topic. None if the graph seems to have none."""
        for _ in range(_TRIES):
            (step,) = self._chance.choices(self.steps, cum_weights=self._weights)
            position = self._chance.choice(self._edges[step])
            topic = int(self._sample.nodes[position])
            nodes, steps = [topic, int(self._sample.neighbours[position])], [step]
            while len(steps) < length and (exits := self.exits(nodes[-1])):
                # People often ask what shares something with the topic, which is one relation out and back.
                turns_back = steps[-1] ^ 1 in exits and self._chance.random() < _TURNING_BACK
                steps.append(steps[-1] ^ 1 if turns_back else self._chance.choice(list(exits)))
                nodes.append(self._chance.choice(exits[steps[-1]]))
            if len(set(nodes)) == length + 1 and allowed(topic):
                return DrawnPath(topic, tuple(steps), nodes[-1])
        return None

    def draw_pair(self, length: int, allowed: Callable[[int], bool]) -> tuple[DrawnPath, DrawnPath] | None:
        """Two paths from different topics to one node. If they are longer than one step, they take the same steps."""
        for _ in range(_TRIES):
            if not (first := self.draw(length, allowed)):
                return None
            exits = self.exits(node := first.end)
            steps = first.steps if length > 1 or not exits else (self._chance.choice(list(exits)) ^ 1,)
            for step in reversed(steps):
                node = self._chance.choice(self.exits(node).get(step ^ 1) or [first.topic])
            if node not in (first.topic, first.end) and allowed(node):
                return first, DrawnPath(node, steps, first.end)
        return None

    def rivals(self, topic: int, steps: Steps, count: int) -> list[Steps]:
        """Paths that differ from `steps` in one way, then others from the same topic. Some may lead nowhere."""
        firsts = list(self.exits(topic)) or self.steps
        near = [path for path in dict.fromkeys(self._near(firsts, steps)) if path and path != steps]
        found = dict.fromkeys(near if len(near) <= count * 3 // 4 else self._chance.sample(near, count * 3 // 4))
        for _ in range(count - len(found)):
            path = [self._chance.choice(firsts)]
            for _ in range(self._chance.randrange(MAX_STEPS)):
                path.append(self._chance.choice(self.follows[path[-1]] or self.steps))
            found[tuple(path)] = None
        return [path for path in found if path != steps]

    def _near(self, firsts: Sequence[int], steps: Steps) -> Iterator[Steps]:
        def some(options: Sequence[int]) -> Sequence[int]:
            return options if len(options) <= 8 else self._chance.sample(options, 8)

        if not steps:
            yield from ((step,) for step in some(firsts))
            return
        yield steps[::-1]
        for at in range(len(steps) + 1):
            before, after = steps[:at], steps[at + 1 :]
            options = self.follows[steps[at - 1]] if at else firsts
            if at < len(steps):
                yield from (before, before + after, steps[at:], (*before, steps[at] ^ 1, *after))
                yield from ((*before, other, *after) for other in some(options))
                yield from ((*before, other, other ^ 1, *steps[at + 2 :])[: len(steps)] for other in some(options)[:3])
            if len(steps) < MAX_STEPS and at in (0, len(steps)):
                yield from ((*before, other, *steps[at:]) for other in some(options))
            if len(steps) == 1:
                yield from ((*before, other, other ^ 1, *steps[at:]) for other in some(options)[:4])

    def _exits(self, node: int) -> dict[int, list[int]]:
        fork, exits = self.walker.fork(self.walker.start([node])), defaultdict(list)
        stride = len(fork.codes) // 2000 + 1
        for step, neighbour in zip(fork.codes[::stride].tolist(), fork.neighbours[::stride].tolist(), strict=True):
            exits[step].append(neighbour)
        return dict(exits)
