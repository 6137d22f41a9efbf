"""The paths that lead from a real question's topic to its known answers."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.paths.rows import RIVALS, Branch, Candidate, Row, path_row
from tellapart.data_builders.paths.sampling import PathSampler
from tellapart.data_builders.questions.open_questions import OpenQuestion
from tellapart.data_builders.quiz.writer import Worded
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import Topic, find_topics, named_nodes
from tellapart.graphs.walking import Walk, Walker
from tellapart.storage.progress import progress

_MOST_FORKS = 200
_ANSWERS_AIMED_AT, _MOST_ANSWERS = 5, 1000


class _Found(NamedTuple):
    candidate: Candidate
    nodes: NDArray[Any]


class Labelled(NamedTuple):
    """With nothing `right`, the user has said that the graph cannot answer it."""

    worded: Worded
    topics: list[Topic]
    right: list[Candidate]


def label_questions(graph: KnowledgeGraph, questions: Sequence[OpenQuestion]) -> list[Labelled]:
    """Those questions that have a topic, and a path from it to their answers."""
    labelled = []
    found = zip(questions, find_topics(graph, [it.question for it in questions]), strict=True)
    for question, topics in progress("Finding paths", found, total=len(questions)) if questions else ():
        answers = [nodes for name in (question.answers or ())[:_MOST_ANSWERS] if (nodes := named_nodes(graph, name))]
        right = right_candidates(graph.walker, topics, answers)
        if topics and (right or not question.answers):
            labelled.append(Labelled(Worded(question.question, [(it.start, it.end) for it in topics]), topics, right))
    return labelled


def labelled_row(labelled: Labelled, sampler: PathSampler, chance: random.Random) -> Row:
    """Each call draws other rivals."""
    right = {branch.topic: branch.steps for branch in chance.choice(labelled.right or [()])}
    rivals: list[Candidate] = []
    for at, topic in enumerate(labelled.topics):
        steps = right.get(at, ())
        paths = [steps] * bool(steps) + sampler.rivals(chance.choice(topic.nodes), steps, RIVALS // (1 + (not steps)))
        rivals += [(Branch(at, path),) for path in paths]
        rivals += [(Branch(*other), Branch(at, path)) for other in right.items() if not steps for path in paths[:8]]
    return path_row(labelled.worded, sampler.walker.relations, labelled.right, rivals)


def right_candidates(walker: Walker, topics: Sequence[Topic], answers: Sequence[Sequence[int]]) -> list[Candidate]:
    """Of the paths that reach the most answers, those that reach little else. Each answer is the nodes of one name.

    More than one is usual, and the model is left to choose among them.
    """
    aims = [node for nodes in answers[:_ANSWERS_AIMED_AT] for node in nodes]
    by_topic = [
        [_Found((Branch(at, walk.steps),), walk.nodes) for walk in _walks_to(walker, topic.nodes, aims)]
        for at, topic in enumerate(topics)
    ]
    found = [it for own in by_topic for it in own]
    for (one, its), (other, theirs) in combinations(zip(topics, by_topic, strict=True), 2):
        if one.end <= other.start or other.end <= one.start:
            for first, second in product(
                *([it for it in own if len(it.candidate[0].steps) == 1] for own in (its, theirs))
            ):
                found.append(_Found(first.candidate + second.candidate, np.intersect1d(first.nodes, second.nodes)))
    nodes = np.array([node for named in answers for node in named], np.int64)
    owners = np.repeat(np.arange(len(answers)), [len(named) for named in answers])
    reached = [len(set(owners[np.isin(nodes, it.nodes)].tolist())) for it in found]
    best = [it for it, count in zip(found, reached, strict=True) if count == max(reached) > 0]
    fewest = min((len(it.nodes) for it in best), default=0)
    # With one answer given, there may well be others, so a longer list is no sign of a wrong path.
    most = 2 * fewest + (10 if len(answers) == 1 else 2)
    return [it.candidate for it in best if len(it.nodes) <= most]


def _walks_to(walker: Walker, topic: Sequence[int], aims: Sequence[int]) -> Iterator[Walk]:
    """The walks of up to three steps that end at some aim. The last step is found from the aims' side."""
    if not aims:
        return
    inward = walker.fork(walker.start(aims))
    start = walker.start(topic)
    fork = walker.fork(start)
    firsts = [fork.follow(step) for step in fork.steps[:_MOST_FORKS]]
    seconds = (fork.follow(step) for fork in map(walker.fork, firsts) for step in fork.steps)
    forks = 0
    for walk in (start, *firsts, *(walk for walk, _ in zip(seconds, range(25 * _MOST_FORKS), strict=False))):
        last_steps = np.unique(inward.codes[np.isin(inward.neighbours, walk.nodes)]) ^ 1
        if len(last_steps) and (forks := forks + 1) <= _MOST_FORKS:
            yield from map(walker.fork(walk).follow, last_steps.tolist())
