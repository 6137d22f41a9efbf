"""Scores for open questions."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.evaluation.metrics import overlap_scores, share_right
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import named_nodes
from tellapart.inference.base_answerer import BaseAnswerer
from tellapart.inference.scoring import BATCH_SIZE
from tellapart.modeling.names import surface_key
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.spreadsheets import write_csv

logger = logging.getLogger(__name__)

_ALL_ANSWERS = 10_000
_QUESTIONS_AT_A_TIME = 256


def score_open(
    answerer: BaseAnswerer,
    questions: Sequence[OpenQuestion],
    batch_size: int = BATCH_SIZE,
    results: str | Path | None = None,
    seen: Sequence[bool] = (),
) -> dict[str, Any]:
    """Hits@1 and F1 count a declined question as wrong. Those with an empty list of answers are scored apart.

    `seen` marks the questions that the model trained on, which are answered and not counted.
    """
    judged = []
    for start in range(0, len(questions), _QUESTIONS_AT_A_TIME):
        part = questions[start : start + _QUESTIONS_AT_A_TIME]
        answers = answerer.answer([it.as_question() for it in part], False, batch_size, _ALL_ANSWERS)
        judged += [judge_open(answerer.graph, *pair) for pair in zip(part, answers, strict=True)]
    if results:
        write_csv(
            Path(results), [list(judged[0]), *(["" if it is None else it for it in row.values()] for row in judged)]
        )
    marked = list(zip(judged, questions, seen or [False] * len(questions), strict=True))
    answerable = [row for row, question, is_seen in marked if question.answers and not is_seen]
    unanswerable = [row for row, question, is_seen in marked if question.answers == () and not is_seen]
    if unlabelled := sum(it.answers is None for it in questions):
        logger.warning(f"{unlabelled:,} of {len(questions):,} questions have no answers, and are not scored.")
    _warn_of_unknown_answers(answerer.graph, [it for it, row in zip(questions, judged, strict=True) if row["f1"] == 0])
    hits = share_right([row["right"] for row in answerable])
    with_seen = share_right([row["right"] for row, question, _ in marked if question.answers])
    return {
        "n": len(answerable),
        "hits_at_1": hits["accuracy"],
        "interval": hits["interval"],
        "f1": fmean(row["f1"] for row in answerable) if answerable else None,
        "coverage": fmean(not row["declined"] for row in answerable) if answerable else None,
        "declined": _reasons(answerable),
        "unanswerable": {"n": len(unanswerable), "declined": _reasons(unanswerable)},
    } | overlap_scores(with_seen, hits)


def judge_open(graph: KnowledgeGraph, question: OpenQuestion, answered: Mapping[str, Any]) -> dict[str, Any]:
    row = {"id": question.id, "question": question.question, "answer": answered["answer"]}
    row |= {"answers": len(answered["answers"]), "declined": answered["declined"]}
    if not question.answers:
        return row | {"right": None if question.answers is None else int(bool(answered["declined"])), "f1": None}
    given = {surface_key(it["name"]) for it in answered["answers"]}
    right = {_as_in_graph(graph, name, given) for name in question.answers}
    hit = bool(given) and surface_key(answered["answer"]) in right
    return row | {"right": int(hit), "f1": 2 * len(given & right) / (len(given) + len(right))}


def _warn_of_unknown_answers(graph: KnowledgeGraph, missed: Sequence[OpenQuestion]) -> None:
    """Answers that were misread, such as a choice's letter, would otherwise pass for the model's mistakes."""
    unknown = [it for it in missed if not any(named_nodes(graph, name, False) for name in it.answers or ())]
    if unknown and (first := unknown[0].answers):
        logger.warning(
            f"Questions that count as wrong because none of their answers is in the graph: {len(unknown):,}. The first "
            f"such answer is {excerpt(first[0])}. If a cell holds several answers, give --choice-separator."
        )


def _as_in_graph(graph: KnowledgeGraph, name: str, given: set[str]) -> str:
    """A right answer may be written as one of its node's aliases."""
    if surface_key(name) in given:
        return surface_key(name)
    nodes = named_nodes(graph, name, by_meaning=False)
    return surface_key(graph.names[nodes[0]] if nodes else name)


def _reasons(rows: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    return dict(Counter(row["declined"] for row in rows if row["declined"]))
