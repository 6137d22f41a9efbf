"""From questions and their topics to the paths that a model finds likely."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, count, product
from math import inf, log
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from tellapart.graphs.linking.topics import Topic
from tellapart.graphs.walking import MAX_STEPS, Edge, Fork, Walk, Walker
from tellapart.inference.model_folder import LoadedModel

_MOST_FORKS = 48
_PATHS_PER_TOPIC, _PATHS_PER_CONDITION = 5, 3
_MARGIN = 5.0  # Logits. A path that is further behind has no weight to speak of.
_LINK_WEIGHT = 2.0
_LONG_PATH_SLACK = 1.5  # A longer question has more words that the model may know only roughly.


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


class TopicReading(NamedTuple):
    """One topic's part of the model's `Reading`."""

    topic: Topic
    steps: NDArray[Any]
    lengths: NDArray[Any]
    joined: NDArray[Any]
    denied: NDArray[Any]


@dataclass(frozen=True)
class Candidate:
    """One path from one topic, or one from each of two, whose ends are intersected."""

    topics: tuple[Topic, ...]
    paths: tuple[ScoredPath, ...]
    score: float

    @cached_property
    def nodes(self) -> NDArray[Any]:
        return reduce(np.intersect1d, (path.walk.nodes for path in self.paths))

    @property
    def cut(self) -> bool:
        return any(path.walk.cut for path in self.paths)

    def proof(self, node: int) -> list[Edge]:
        return list(dict.fromkeys(edge for path in self.paths for edge in path.walk.proof(node)))


@dataclass(frozen=True)
class Ranking:
    """`candidates` come best first, and `probabilities` are theirs.

    `silence` is the probability that the graph does not say, and `denied` that the question asks what is not so.
    """

    topics: Sequence[Topic]
    candidates: Sequence[Candidate] = ()
    probabilities: Sequence[float] = ()
    silence: float = 1.0
    denied: float = 0.0


class PathRanker:
    def __init__(self, loaded: LoadedModel, relations: Sequence[str]) -> None:
        self._model, self._processor = loaded
        with torch.inference_mode():
            self._keys = self._model.relation_keys(**self._on_device(self._processor.name_relations(relations)))

    def read(self, questions: Sequence[str], topics: Sequence[Sequence[Topic]]) -> list[list[TopicReading]]:
        """One pass of the encoder serves all the questions."""
        hidden = [(text, (it.start, it.end)) for text, own in zip(questions, topics, strict=True) for it in own]
        if not hidden:
            return [[] for _ in questions]
        with torch.inference_mode():
            reading = self._model.read(**self._on_device(self._processor.hide_topics(hidden)), keys=self._keys)
        parts = zip(*(part.cpu().numpy() for part in reading), strict=True)
        return [[TopicReading(topic, *next(parts)) for topic in own] for own in topics]

    def rank(self, readings: Sequence[TopicReading], walker: Walker, effort: int = 1) -> Ranking:
        """For one question. A greater `effort` also keeps paths that are far behind."""
        candidates, conditions, margin, best = list[Candidate](), [], effort * _MARGIN, -inf
        for topic, steps, lengths, joined, _ in readings:
            alone, with_other = (joined + _LINK_WEIGHT * log(topic.score / readings[0].topic.score)).tolist()
            least = min(best - margin - alone, -_MARGIN - with_other)
            most = effort * _PATHS_PER_TOPIC
            paths = best_paths(walker, walker.start(topic.nodes), steps, lengths, most, margin, least)
            candidates += [Candidate((topic,), (path,), path.score + alone) for path in paths]
            conditions.append(
                [Candidate((topic,), (it,), it.score + with_other) for it in paths[:_PATHS_PER_CONDITION]]
            )
            best = max((it.score for it in candidates), default=best)
        for one, other in (pair for both in combinations(conditions, 2) for pair in product(*both)):
            if not one.topics[0].overlaps(other.topics[0]):
                candidates.append(
                    Candidate(one.topics + other.topics, one.paths + other.paths, one.score + other.score)
                )
        topics = [reading.topic for reading in readings]
        if not candidates:
            return Ranking(topics)
        candidates.sort(key=lambda it: -it.score)
        candidates = [it for it in candidates if it.score > candidates[0].score - margin]
        slack = self._model.config.decline_margin + _LONG_PATH_SLACK * bool(candidates[0].paths[0].fork.walk.steps)
        scores = np.array([-slack, *(it.score for it in candidates)])
        weights = np.exp(scores - scores.max())
        silence, *probabilities = (weights / weights.sum()).tolist()
        denied = expit(readings[topics.index(candidates[0].topics[0])].denied)
        return Ranking(topics, candidates, probabilities, silence, float(denied))

    def _on_device(self, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {name: tensor.to(self._model.device) for name, tensor in tensors.items()}
