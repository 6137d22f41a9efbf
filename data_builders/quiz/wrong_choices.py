"""What the graph may hold true for a path, and hard choices that it does not."""

import random
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.paths.sampling import DrawnPath, PathSampler
from tellapart.data_builders.quiz.lexicon import Lexicon
from tellapart.graphs.walking import Steps, Walk
from tellapart.modeling.names import surface_key

_RIVALS = 8
_MOST_ROUNDS = 30
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:[, ]\d{3})+(?!\d)")
_NUMBER = re.compile(r"(?:(?<!\w)[+-])?(?:\d+(?:[.,]\d+)?|(?<!\w)\.\d+)(?:[eE][+-]?\d{1,3}\b)?")


def value_key(name: str) -> str:
    """A name with each number written in one way, so that "1.50 kg" is "1.5kg" and "1,000" is "1e3"."""
    plain = _THOUSANDS.sub(lambda it: re.sub(r"\D", "", it[0]), name.replace("−", "-"))
    return surface_key(_NUMBER.sub(lambda it: f" {(Decimal(it[0].replace(',', '.')) + 0).normalize()} ", plain))


def possibly_true(sampler: PathSampler, lexicon: Lexicon, topic: Sequence[int], steps: Steps) -> NDArray[Any] | None:
    """The ends of a path under its widest reading, or None if they are too many to list.

    That reading takes in relations that are worded alike, a mutual one both ways, any chain of one relation, since it
    may be transitive as "is a" is, and walks that pass the topic again.
    """
    walker, nodes = sampler.walker, np.array(topic)
    for step in steps:
        reached, frontier = nodes[:0], nodes
        for _ in range(_MOST_ROUNDS):
            fork = walker.fork(walker.start(frontier))
            walks = [fork.follow(it) for it in lexicon.alike[step]]
            if any(walk.cut for walk in walks):
                return None
            frontier = np.setdiff1d(np.concatenate([walk.nodes for walk in walks]), reached)
            reached = np.union1d(reached, frontier)
            if not (len(frontier) and lexicon.relations[step // 2].chains):
                break
        else:
            return None
        nodes = reached
    return nodes


def hard_choices(
    sampler: PathSampler, paths: Sequence[DrawnPath], true: NDArray[Any], chance: random.Random
) -> Iterator[int]:
    """Nodes outside `true`. The hardest come first: those at the end of a rival path."""

    def some(walk: Walk) -> list[int]:
        nodes = np.setdiff1d(walk.nodes, true, assume_unique=True)
        return [int(nodes[at]) for at in chance.sample(range(len(nodes)), min(len(nodes), 2))]

    walker, kind, (topic, steps, _) = sampler.walker, paths[0].steps[-1] ^ 1, paths[0]
    if len(paths) > 1:  # What meets only one of the two conditions.
        nearest = [node for path in paths for node in some(walker.along([path.topic], path.steps))]
    else:  # Another relation in place of the last.
        fork = walker.fork(walker.along([topic], steps[:-1]))
        others = chance.sample(fork.steps, min(len(fork.steps), _RIVALS))
        nearest = [node for step in others for node in some(fork.follow(step))]
    nearest = [node for node in nearest if kind in sampler.exits(node)]
    chance.shuffle(nearest)
    yield from nearest[:2]
    near = [node for rival in sampler.rivals(topic, steps, _RIVALS) for node in some(walker.along([topic], rival))]
    chance.shuffle(near)
    yield from (node for node in near + nearest if kind in sampler.exits(node))
    others = sampler.some_ends(kind ^ 1, 12)
    if len(others) == 1:  # A node of another kind gives the answer away, so it is only for a relation with one value.
        others += near + sampler.some_ends(kind, 12)
    yield from (node for node, is_true in zip(others, np.isin(others, true), strict=True) if not is_true)
