"""Scores for open questions."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from tellapart.data_builders.questions.answer_cells import with_answers_apart
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.evaluation.metrics import overlap_scores, share_right
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import named_nodes
from tellapart.graphs.literals import ValueType, read_values
from tellapart.inference.base_answerer import BaseAnswerer
from tellapart.inference.scoring import BATCH_SIZE
from tellapart.modeling.names import surface_key
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.spreadsheets import write_csv

logger = logging.getLogger(__name__)

_ALL_ANSWERS = 10_000
_QUESTIONS_AT_A_TIME = 256
_DECIMALS = re.compile(r"\.(\d+)")
_TRUTHS = {"true": "yes", "false": "no"}
_WORKED_OUT = re.compile(r"(?i)yes|no|true|false|-?[\d.,]+")  # An answer that need be no node.


def score_open(
    answerer: BaseAnswerer,
    questions: Sequence[OpenQuestion],
    batch_size: int = BATCH_SIZE,
    results: str | Path | None = None,
    seen: Sequence[bool] = (),
) -> dict[str, Any]:
    """Hits@1 and F1 count a declined question as wrong. Those with an empty list of answers are scored apart.

    `right` and `wrong` count questions by their whole set of answers, and with those `declined` they add up to `n`.
    `seen` marks the questions that the model trained on, which are answered and not counted.
    """
    questions, judged = with_answers_apart(answerer.graph, questions), []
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
        "right": sum(row["verdict"] == "right" for row in answerable),
        "wrong": sum(row["verdict"] == "wrong" for row in answerable),
        "declined": _reasons(answerable),
        "unanswerable": {"n": len(unanswerable), "declined": _reasons(unanswerable)},
    } | overlap_scores(with_seen, hits)


def judge_open(graph: KnowledgeGraph, question: OpenQuestion, answered: Mapping[str, Any]) -> dict[str, Any]:
    """`right` is about the first answer, and `verdict` about the whole set: "right", "wrong" or "declined"."""
    names = [it["name"] for it in answered["answers"]]
    row = {"id": question.id, "question": question.question, "answer": answered["answer"]}
    row |= {"answers": len(names), "declined": answered["declined"]}
    if question.answers:
        keys = _keys(graph, question.answers, names)
        given, right = {keys.get(it, surface_key(it)) for it in names}, {keys[it] for it in question.answers}
        hit = bool(names) and keys.get(names[0]) in right
        row |= {"right": int(hit), "f1": 2 * len(given & right) / (len(given) + len(right))}
        verdict = "declined" if not names else "right" if given == right else "wrong"
    elif question.answers is None:
        row, verdict = row | {"right": None, "f1": None}, None
    else:
        row, verdict = row | {"right": int(not names), "f1": None}, "wrong" if names else "right"
    return row | {"verdict": verdict, "all_answers": "|".join(names), "expected": "|".join(question.answers or ())}


def _keys(graph: KnowledgeGraph, expected: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """A key for each expected answer, and the same key for each of the given `names` that stands for it."""
    given = {surface_key(it) for it in names}
    keys = {it: _as_in_graph(graph, it, given) for it in expected}
    # A row that was renamed to tell it from its namesakes has its plain name as an alias.
    meant = {surface_key(graph.names[node]): key for it, key in keys.items() for node in graph.called(it)}
    meant |= {key: key for key in keys.values()}
    found = {it: meant[surface_key(it)] for it in names if surface_key(it) in meant}
    missed = set(keys.values()) - set(found.values())
    values = _same_values([it for it in names if it not in found], [it for it in expected if keys[it] in missed])
    return keys | found | {name: keys[it] for name, it in values}


def _same_values(names: Sequence[str], expected: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The pairs that are one number or date in two spellings."""
    ours, theirs = ([it for it in own if re.search(r"\d", it)] for own in (names, expected))
    if not ours or not theirs:
        return
    given, wanted = read_values(ours), read_values(theirs)
    if given.type != wanted.type or given.type == ValueType.TEXT:
        return
    for name, number in zip(ours, given.numbers, strict=True):
        gaps = np.nan_to_num(abs(wanted.numbers - number), nan=np.inf)
        nearest = theirs[gaps.argmin()]
        if gaps.min() <= (_rounding(name, nearest, number) if given.type == ValueType.NUMBER else 0):
            yield name, nearest


def _rounding(one: str, other: str, number: float) -> float:
    """How far two spellings of a number may differ: 5.65 and 5.7 are 5.6519 rounded, but 6 is not, nor 1.5 1.54."""
    fewer, more = sorted(len(found[1]) if (found := _DECIMALS.search(it)) else 0 for it in (one, other))
    is_rounded = fewer < more and fewer >= 1 and more >= 3
    return 1e-15 * abs(number) + (0.5001 * 10**-fewer if is_rounded else 0) + 1e-9


def _warn_of_unknown_answers(graph: KnowledgeGraph, missed: Sequence[OpenQuestion]) -> None:
    """Answers that were misread, such as a choice's letter, would otherwise pass for the model's mistakes."""

    def is_known(name: str) -> bool:
        return bool(_WORKED_OUT.fullmatch(name) or named_nodes(graph, name, by_meaning=False))

    unknown = [it for it in missed if not any(map(is_known, it.answers or ()))]
    if unknown and (first := unknown[0].answers):
        logger.warning(
            f"Questions that count as wrong because none of their answers is in the graph: {len(unknown):,}. The first "
            f"such answer is {excerpt(first[0])}."
        )


def _as_in_graph(graph: KnowledgeGraph, name: str, given: set[str]) -> str:
    """A right answer may be written as one of its node's aliases."""
    key = surface_key(name)
    if key in given:
        return key
    if _TRUTHS.get(key) in given:
        return _TRUTHS[key]
    nodes = named_nodes(graph, name, by_meaning=False)
    return surface_key(graph.names[nodes[0]]) if nodes else key


def _reasons(rows: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    return dict(Counter(row["declined"] for row in rows if row["declined"]))
