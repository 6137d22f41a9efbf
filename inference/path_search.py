"""The best-scored paths from a topic, found without following all of them."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from math import inf
from typing import Any

from numpy.typing import NDArray

from tellapart.graphs.walking import MAX_STEPS, Fork, Walk, Walker

_MOST_FORKS = 48


@dataclass(frozen=True)
class ScoredPath:
    score: float
    fork: Fork
    step: int

    @cached_property
    def walk(self) -> Walk:
        return self.fork.follow(self.step)


def best_paths(
    walker: Walker,
    start: Walk,
    step_scores: NDArray[Any],
    length_scores: NDArray[Any],
    most: int,
    margin: float,
    least: float = -inf,
) -> list[ScoredPath]:
    """At most `most` paths, the best first, and none that is over `margin` behind it or under `least`.

    The scores are a `Reading`'s.
    A path is followed further only while the best steps that could come next would bring it among those.
    """
    ending = step_scores[:MAX_STEPS] + step_scores[MAX_STEPS] + length_scores[:, None]  # As the last, in each place.
    to_come = ending.max(1).tolist()  # The most that a path can still gain after as many steps.
    for place in reversed(range(MAX_STEPS - 1)):
        to_come[place] = max(to_come[place], step_scores[place].max() + to_come[place + 1])
    order, found, forks = count(), list[ScoredPath](), 0
    # Each entry is a whole path, or the beginning of some with the most that they could score.
    queue: list[tuple[float, int, ScoredPath, bool]] = []

    def branch(walk: Walk, score: float) -> None:
        fork, place = walker.fork(walk), len(walk.steps)
        whole, begun = (score + ending[place, fork.steps]).tolist(), (score + step_scores[place, fork.steps]).tolist()
        for step, final, so_far in zip(fork.steps, whole, begun, strict=True):
            heapq.heappush(queue, (-final, next(order), ScoredPath(final, fork, step), True))
            if place + 1 < MAX_STEPS:
                heapq.heappush(
                    queue, (-so_far - to_come[place + 1], next(order), ScoredPath(so_far, fork, step), False)
                )

    branch(start, 0.0)
    while queue and len(found) < most and -queue[0][0] >= least:
        _, _, path, is_whole = heapq.heappop(queue)
        if is_whole:
            found.append(path)
            least = max(least, path.score - margin)
        elif (forks := forks + 1) <= _MOST_FORKS:
            branch(path.walk, path.score)
    return found
