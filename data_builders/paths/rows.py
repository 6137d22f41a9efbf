"""Training rows for a path model, from generated questions and from real ones with their answers."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice, product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellapart.data_builders.paths.sampling import PathSampler
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.data_builders.quiz.lexicon import Lexicon
from tellapart.data_builders.quiz.writer import QuestionWriter, Worded
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import Topic, find_topics, named_nodes
from tellapart.graphs.walking import Steps, Walk, Walker
from tellapart.storage.progress import progress

Row = dict[str, Any]

_NUMBERS = pa.list_(pa.int32())
PATH_SCHEMA = pa.schema(
    {
        "question": pa.string(),
        "choices": pa.list_(pa.string()),
        "topics": pa.list_(_NUMBERS),
        "relations": pa.list_(pa.string()),
        "paths": pa.list_(_NUMBERS),
        "path_topics": _NUMBERS,
        "candidates": pa.list_(_NUMBERS),
        "right": _NUMBERS,
        "denied": pa.bool_(),
    }
)
RIVALS = 40
# How often each kind of question is written.
_KINDS = {"1": 24, "2": 22, "3": 22, "both": 8, "not": 8, "foreign": 16}
_FALSE_TOPICS = 0.06
_MOST_FORKS = 200
_ANSWERS_AIMED_AT, _MOST_ANSWERS = 5, 1000


class Branch(NamedTuple):
    """A path from the topic at this position among a question's topics."""

    topic: int
    steps: Steps


Candidate = tuple[Branch, ...]  # One path, or two whose ends are intersected.


def path_row(
    worded: Worded,
    relations: Sequence[str],
    right: Sequence[Candidate],
    rivals: Sequence[Candidate],
    denied: bool = False,
) -> Row:
    """With nothing `right`, the graph does not say. The processor's docstring describes the columns."""
    candidates = list(dict.fromkeys([*right, *rivals]))
    branches = {branch: at for at, branch in enumerate(dict.fromkeys(it for each in candidates for it in each))}
    used = {number: at for at, number in enumerate(dict.fromkeys(it // 2 for _, steps in branches for it in steps))}
    return {
        "question": worded.text,
        "choices": [],
        "topics": [list(span) for span in worded.spans],
        "relations": [relations[number] for number in used],
        "paths": [[2 * used[step // 2] + step % 2 for step in steps] for _, steps in branches],
        "path_topics": [topic for topic, _ in branches],
        "candidates": [[branches[branch] for branch in candidate] for candidate in candidates],
        "right": list(range(len(set(right)))),
        "denied": denied,
    }


class RowWriter:
    """Writes questions about the `allowed` topics, each with its right path and hard rivals."""

    def __init__(
        self, sampler: PathSampler, lexicon: Lexicon, chance: random.Random, allowed: Callable[[int], bool]
    ) -> None:
        self._walker, self._sampler, self._lexicon, self._chance = sampler.walker, sampler, lexicon, chance
        self._allowed, self._writer = allowed, QuestionWriter(lexicon, chance, loose=True)

    def rows(self, count: int) -> Iterator[Row]:
        """Fewer only if the graph has next to no path."""
        kinds = self._chance.choices(list(_KINDS), list(_KINDS.values()), k=20 * count)
        made = (self._both() if kind == "both" else self._single(kind) for kind in kinds)
        return islice(filter(None, made), count)

    def _single(self, kind: str) -> Row | None:
        length = int(kind) if kind.isdigit() else self._chance.choices((1, 2, 3), (6, 2, 1))[0]
        path = self._sampler.draw(length, self._allowed)
        if not path or (kind == "foreign" and not self._lexicon.foreign):
            return None
        foreign_at = self._chance.choice([length - 1, *range(length)]) if kind == "foreign" else None
        worded = self._writer.question(self._walker.names[path.topic], path.steps, kind == "not", foreign_at)
        meant = [(Branch(0, steps),) for steps in self._meant(path.steps)]
        rivals: list[Candidate] = [(Branch(0, it),) for it in self._sampler.rivals(path.topic, path.steps, RIVALS)]
        if self._chance.random() < _FALSE_TOPICS and (span := self._other_word(worded)):
            # Ordinary words are often nodes too, and the model must tell that the question is not about them.
            worded, other = Worded(worded.text, [*worded.spans, span]), self._sampler.draw(1) or path
            false = [path.steps, *self._sampler.rivals(other.topic, other.steps, RIVALS // 2)]
            rivals += [(Branch(1, it),) for it in false] + [(meant[0][0], Branch(1, it)) for it in false]
        right, rivals = ([], meant + rivals) if kind == "foreign" else (meant, rivals)
        return path_row(worded, self._walker.relations, right, rivals, denied=kind == "not")

    def _both(self) -> Row | None:
        if not (pair := self._sampler.draw_pair(2 if self._chance.random() < 0.15 else 1, self._allowed)):
            return None
        worded = self._writer.both([self._walker.names[it.topic] for it in pair], pair[0].steps, pair[1].steps)
        first, second = ([Branch(at, steps) for steps in self._meant(it.steps)] for at, it in enumerate(pair))
        rivals: list[Candidate] = [(first[0],), (second[0],)]
        for at, path in enumerate(pair):
            for steps in [pair[1 - at].steps, *self._sampler.rivals(path.topic, path.steps, RIVALS // 3)]:
                rival = Branch(at, steps)
                rivals += [(rival,), (first[0], rival) if at else (rival, second[0])]
        return path_row(worded, self._walker.relations, list(product(first, second)), rivals)

    def _meant(self, steps: Steps) -> list[Steps]:
        """This path, and those that read the same."""
        return [
            steps,
            *(it for it in product(*(sorted(self._lexicon.alike[step])[:3] for step in steps)) if it != steps),
        ]

    def _other_word(self, worded: Worded) -> tuple[int, int] | None:
        start, end = worded.spans[0]
        words = [it.span() for it in re.finditer(r"\w{4,}", worded.text) if it.end() <= start or it.start() >= end]
        return self._chance.choice(words) if words else None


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
    found = [
        _Found((Branch(at, walk.steps),), walk.nodes)
        for at, topic in enumerate(topics)
        for walk in _walks_to(walker, topic.nodes, aims)
    ]
    direct = [it for it in found if len(it.candidate[0].steps) == 1]
    for one, other in combinations(range(len(topics)), 2):
        if not topics[one].overlaps(topics[other]):
            for first, second in product(
                *([it for it in direct if it.candidate[0].topic == at] for at in (one, other))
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
    for walk in (start, *firsts, *islice(seconds, 25 * _MOST_FORKS)):
        last_steps = np.unique(inward.codes[np.isin(inward.neighbours, walk.nodes)]) ^ 1
        if len(last_steps) and (forks := forks + 1) <= _MOST_FORKS:
            yield from map(walker.fork(walk).follow, last_steps.tolist())
