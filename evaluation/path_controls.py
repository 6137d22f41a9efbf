"""A path model's probabilities for questions with choices, with the true graph and with one thing corrupted."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from tellapart.data_builders.row_schema import Row
from tellapart.graphs.walking import Walker
from tellapart.inference.path_answering import PathAnswerer
from tellapart.inference.path_guessing import Clues, find_clues
from tellapart.inference.path_ranking import TopicReading
from tellapart.inference.scoring import Scores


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
    yield "no_edges", scored(readings, answerer.walker.without_edges())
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
    yield "shuffled_relations", scored(readings, answerer.walker.with_shuffled_relations())
    # A path has to start somewhere, so the topic stays and the rest of the question goes.
    bare = [[it.topic._replace(start=0, end=0) for it in own[:1]] for own in readings]
    blank = [Clues(np.zeros(len(own))) for own in choices]
    yield "no_question", scored(list(answerer.read([""] * len(rows), batch_size, bare)), clues=blank)
