"""A path model's probabilities for questions with choices, with the true graph and with one thing corrupted."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from tellapart.data_builders.row_schema import Row
from tellapart.graphs.adjacency import Adjacency
from tellapart.graphs.walking import Walker
from tellapart.inference.path_answering import PathAnswerer
from tellapart.inference.path_guessing import Clues, find_clues
from tellapart.inference.path_ranking import TopicReading
from tellapart.inference.scoring import Scores

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def path_probabilities(
    answerer: PathAnswerer, rows: Sequence[Row], batch_size: int
) -> Iterator[tuple[str, list[Scores]]]:
    """First under the name "true", and then under each control's. Each is computed only when it is asked for."""

    questions, choices = [row["question"] for row in rows], [row["choices"] for row in rows]
    clues = find_clues(answerer.graph, questions, choices)

    def scored(
        readings: Sequence[Sequence[TopicReading]], walker: Walker = answerer.walker, clues: Sequence[Clues] = clues
    ) -> list[Scores]:
        return [answerer.choice_probabilities(*it, walker) for it in zip(choices, readings, clues, strict=True)]

    readings = list(answerer.read(questions, batch_size))
    yield "true", scored(readings)
    edges = answerer.walker.adjacency
    yield "no_edges", scored(readings, Walker(answerer.graph, edges._replace(offsets=np.zeros_like(edges.offsets))))
    if len(rows) > 1:
        order = random.Random(0).sample(range(len(rows)), len(rows))
        donors = dict(zip(order, order[1:] + order[:1], strict=True))
        moved = [
            [
                it._replace(topic=it.topic._replace(nodes=other.topic.nodes))
                for it, other in zip(own, readings[donors[at]], strict=False)
            ]
            for at, own in enumerate(readings)
        ]
        foreign = [it._replace(mentions=clues[donors[at]].mentions) for at, it in enumerate(clues)]
        yield "shuffled_graph", scored(moved, clues=foreign)
    yield "shuffled_relations", scored(readings, Walker(answerer.graph, with_shuffled_relations(edges)))
    # A path has to start somewhere, so the topic stays and the rest of the question goes.
    bare = [[it.topic._replace(start=0, end=0) for it in own[:1]] for own in readings]
    blank = [Clues(np.zeros(len(own))) for own in choices]
    yield "no_question", scored(list(answerer.read([""] * len(rows), batch_size, bare)), clues=blank)


def with_shuffled_relations(edges: Adjacency) -> Adjacency:
    """Each edge takes the relation of another, picked by a hash that is the same at both of its ends."""
    owners = np.repeat(np.arange(len(edges.offsets) - 1), np.diff(edges.offsets))
    keys = np.zeros(len(owners), np.uint64)
    for part in (np.minimum(owners, edges.neighbours), np.maximum(owners, edges.neighbours), edges.codes // 2):
        keys = (keys + part.astype(np.uint64) + np.uint64(1)) * _MIXER
        keys ^= keys >> np.uint64(29)
    return edges._replace(codes=edges.codes[keys % np.uint64(len(keys))] // 2 * 2 + edges.codes % 2)
