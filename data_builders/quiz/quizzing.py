"""`tellapart quiz`: multiple-choice questions from a graph alone."""

import json
import logging
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from itertools import islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.paths.sampling import DrawnPath, PathSampler
from tellapart.data_builders.questions.records import GENERATED_ID
from tellapart.data_builders.quiz.lexicon import Lexicon, read_wordings
from tellapart.data_builders.quiz.writer import QuestionWriter
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.walking import MAX_STEPS, Steps, Walk
from tellapart.modeling.names import surface_key
from tellapart.storage.errors import InputError
from tellapart.storage.outputs import check_output, write_text
from tellapart.storage.progress import progress
from tellapart.storage.tables.reader import TableOptions
from tellapart.storage.tables.spreadsheets import write_csv, write_workbook

logger = logging.getLogger(__name__)

_CHOICES = 4
_SUFFIXES = (".jsonl", ".json", ".csv", ".xlsx")
_MOST_FAILURES = 300  # In a row, after which a kind of question is taken to have run out.


def quiz(
    graph: GraphLike,
    out: str | Path | None = None,
    *,
    count: int = 1000,
    hops: int | Sequence[int] = MAX_STEPS,
    seed: int = 0,
    wordings: Any = None,
    options: TableOptions | None = None,
) -> list[dict[str, Any]]:
    """Write multiple-choice questions from a graph, in a file that `build` reads.

    Args:
        graph: A graph or model folder, a file of triples, or tables.
        out: A .jsonl, .json, .csv or .xlsx file. Without one, the questions are only returned.
        count: How many. A small graph may have fewer to give.
        hops: The most edges between a question's topic and its answer, or a list of the lengths that are wanted.
        seed: The same seed gives the same questions.
        wordings: Your own words for relations: a table of `relation` and `wording`, or a dict.
        options: How to read the graph's files.

    >>> quiz("facts.csv", "quiz.jsonl", count=500)[0]["question"]
    'Which of these is a tributary of the Rhine?'
    """
    lengths = list(range(1, hops + 1)) if isinstance(hops, int) else sorted(set(hops))
    if not lengths or not set(lengths) <= set(range(1, MAX_STEPS + 1)):
        raise InputError(f"--hops is {hops}. Give 1, 2 or 3, or a range such as 2..3.")
    if count < 1:
        raise InputError(f"--count is {count}. Give 1 or more.")
    if out is not None and Path(out).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{out} has an ending that `quiz` does not write. Give one of {', '.join(_SUFFIXES)}.")
    check_output(out, "--out", [graph, wordings])
    opened = open_graph(graph, options, for_questions=False)
    questions = QuizWriter(opened, read_wordings(wordings, opened.walker.relations), seed).questions(count, lengths)
    if not questions:
        raise InputError(
            f"The graph has no path of {' or '.join(map(str, lengths))} edges with both a right and a wrong answer. "
            "Give a larger graph, or other --hops."
        )
    if len(questions) < count:
        logger.warning(f"The graph gave only {len(questions):,} different questions.")
    if out is not None:
        write_quiz(Path(out), questions)
        logger.info(f"Wrote {out}: {len(questions):,} generated questions.")
    return questions


class QuizWriter:
    """Writes questions about the `allowed` topics."""

    def __init__(
        self,
        graph: KnowledgeGraph,
        wordings: Mapping[str, Sequence[str]],
        seed: int,
        allowed: Callable[[int], bool] = lambda _: True,
    ) -> None:
        self._graph, self._seed, self._allowed, self._chance = graph, seed, allowed, random.Random(seed)
        self._sampler = PathSampler(graph.walker, self._chance)
        self._lexicon = Lexicon(self._sampler, wordings)
        self._writer = QuestionWriter(self._lexicon, self._chance, loose=False)
        self._tried: set[Any] = set()
        self._of_value: dict[str, list[int]] = {}
        for node, name in enumerate(graph.names):
            if re.search(r"\d", name):
                self._of_value.setdefault(value_key(name), []).append(node)

    def questions(self, count: int, lengths: Sequence[int] = (1, 2, 3)) -> list[dict[str, Any]]:
        """The kinds take turns, so any part of the list has all of them."""
        kinds = (
            [(f"{length}-hop", length) for length in lengths] + [("not", lengths[0])] + [("both", 1)] * (1 in lengths)
        )
        streams, questions = [self._stream(*kind) for kind in kinds], list[dict[str, Any]]()
        with progress("Writing questions", total=count) as bar:
            while len(questions) < count and (made := [it for stream in streams if (it := next(stream, None))]):
                questions += made
                bar.update(len(made))
        return [{"id": f"{GENERATED_ID}{self._seed}-{at}", **it} for at, it in enumerate(questions[:count], 1)]

    def _stream(self, kind: str, length: int) -> Iterator[dict[str, Any]]:
        failures = 0
        while (failures := failures + 1) <= _MOST_FAILURES:
            if kind == "both":
                paths: Sequence[DrawnPath] = self._sampler.draw_pair(1, self._allowed) or ()
            else:
                paths = [path] if (path := self._sampler.draw(length, self._allowed)) else []
            key = kind, frozenset((self._graph.names[it.topic], it.steps) for it in paths)
            if paths and key not in self._tried:
                self._tried.add(key)
                if question := self._question(kind, paths):
                    failures = 0
                    yield question

    def _question(self, kind: str, paths: Sequence[DrawnPath]) -> dict[str, Any] | None:
        topics = [self._graph.names[it.topic] for it in paths]
        # A reader cannot tell apart two nodes of one name, so what holds for either counts as true.
        listed = [possibly_true(self._sampler, self._lexicon, self._namesakes(it.topic), it.steps) for it in paths]
        if len(widest := [nodes for nodes in listed if nodes is not None]) < len(paths):
            return None
        true = reduce(np.intersect1d, widest)
        if kind == "both" and len(true) == min(map(len, widest)) > 1:
            return None  # One condition alone would settle it.
        walks = [self._sampler.walker.along([it.topic], it.steps) for it in paths]
        stated, taken = reduce(np.intersect1d, (it.nodes for it in walks)).tolist(), set(map(value_key, topics))
        self._chance.shuffle(stated)
        holding = self._distinct(stated, taken, _CHOICES - 1 if kind == "not" else 1)
        hard = hard_choices(self._sampler, paths, true, self._chance)
        false = (node for node in hard if not np.isin(self._namesakes(node), true).any())
        failing = self._distinct(false, taken, 1 if kind == "not" else _CHOICES - 1)
        if not failing or len(holding) < (2 if kind == "not" else 1):
            return None
        answer, nodes = (failing if kind == "not" else holding)[0], holding + failing
        self._chance.shuffle(nodes)
        if kind == "both":
            worded = self._writer.both(topics, *(it.steps for it in paths))
        else:
            worded = self._writer.question(topics[0], paths[0].steps, denied=kind == "not")
        return {
            "question": worded.text,
            "choices": [self._graph.names[node] for node in nodes],
            "label": nodes.index(answer),
            "kind": kind,
            "topics": topics,
            "facts": [
                self._sampler.walker.fact(edge) for node in holding for walk in walks for edge in walk.proof(node)
            ],
        }

    def _distinct(self, nodes: Iterable[int], taken: set[str], most: int) -> list[int]:
        """The first nodes whose names are not `taken`, which they then are."""

        def is_new(node: int) -> bool:
            key, before = value_key(self._graph.names[node]), len(taken)
            taken.add(key)
            return bool(key) and len(taken) > before

        return list(islice(filter(is_new, nodes), most))

    def _namesakes(self, node: int) -> list[int]:
        name = self._graph.names[node]
        (links,) = self._graph.linker.find([name], meaning=False)
        linked = (it.number for it in links if surface_key(it.span) == surface_key(name))
        return list({node, *linked, *self._of_value.get(value_key(name), ())})


def write_quiz(path: Path, questions: Sequence[Mapping[str, Any]]) -> None:
    suffix = path.suffix.lower()
    if suffix == ".jsonl":
        return write_text(path, "".join(json.dumps(it, ensure_ascii=False) + "\n" for it in questions))
    if suffix == ".json":
        return write_text(path, json.dumps(questions, ensure_ascii=False, indent=1) + "\n")
    rows = [["id", "question", *ascii_uppercase[:_CHOICES], "answerKey", "kind"]]
    for it in questions:
        choices = [*it["choices"], *[""] * _CHOICES][:_CHOICES]
        rows.append([it["id"], it["question"], *choices, ascii_uppercase[it["label"]], it["kind"]])
    return write_csv(path, rows) if suffix == ".csv" else write_workbook(path, rows, [14, 70, *[24] * _CHOICES, 10, 8])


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
