"""Fitting the costs by which open questions are read to real questions, of which only the answers are known."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array

from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.evaluation.open_scores import judge_open
from tellapart.inference.open_answers import answer_names
from tellapart.inference.understanding.costs import Costs, Feature, default_costs
from tellapart.inference.understanding.reader import SHARPNESS, Effort, QuestionReader, Reading
from tellapart.storage.progress import progress

# The first round looks far behind the best reading, for words whose meaning is not yet known.
_EFFORTS = (Effort(48, 8.0, 20, 6.0, explores=True), Effort(40, 7.0, 12, 4.0))
_MOST_QUESTIONS = 500
_FOLDS = 5
_ENOUGH_FOR_A_THRESHOLD = 50
_THRESHOLDS = np.arange(0.5, 0.96, 0.05).round(2)
_PRICE_OF_A_WRONG_ANSWER = 2  # In right ones.
# How far a cost may be expected to lie from its default: any, that of a preposition before a step, and that of a word.
_SPREAD, _SPREAD_FOR_A_CUE, _SPREAD_FOR_A_WORD = 0.2, 0.4, 0.7


class Fitted(NamedTuple):
    word_costs: dict[str, float]
    least_probability: float | None


class _Option(NamedTuple):
    """The first of a question's options is to decline. Options with the same `answers` are one answer."""

    features: Sequence[Feature]
    is_right: bool
    answers: Any = None


def fit_reader(reader: QuestionReader, questions: Sequence[OpenQuestion]) -> Fitted:
    learnt: dict[str, float] = {}
    found: list[dict[Any, _Option]] = [{} for _ in questions[:_MOST_QUESTIONS]]
    for effort in _EFFORTS:
        for question, own in progress("Reading your questions", zip(questions, found, strict=False), total=len(found)):
            own |= _options(reader, question, effort)
        examples = [list(own.values()) for own in found]
        reader.costs = Costs(learnt := _fitted(examples))
    return Fitted(learnt, _threshold(examples) if len(examples) >= _ENOUGH_FOR_A_THRESHOLD else None)


def _options(reader: QuestionReader, question: OpenQuestion, effort: Effort) -> dict[Any, _Option]:
    understood, expected = reader.read(question.question, effort), question.answers or ()

    def option(reading: Reading) -> _Option:
        outcome = reader.outcome(reading)
        is_small = reading.query.operation != "list" or len(outcome.found) <= 10 * len(expected)
        names = answer_names(outcome) if is_small else ["", ""]
        answered = {"answers": [{"name": it} for it in names], "answer": None, "declined": None}
        is_right = is_small and judge_open(reader.graph, question, answered)["verdict"] == "right"
        return _Option(reading.features, is_right, frozenset(names) if is_small else outcome.found.tobytes())

    options = {(it.query, it.senses): option(it) for it in understood.readings}
    return {None: _Option(understood.giving_up, not expected)} | options


def _fitted(examples: Sequence[Sequence[_Option]]) -> dict[str, float]:
    """Makes the right options likelier. A question with none is left out: it does not show which word was misread."""
    if not (examples := [own for own in examples if any(it.is_right for it in own)]):
        return {}
    names = sorted({name for own in examples for it in own for name, amount in it.features if amount})
    amounts, defaults = _matrix(examples, names), np.array([default_costs().get(it, 0.0) for it in names])
    spreads = np.array(
        [_SPREAD if it in default_costs() else _SPREAD_FOR_A_WORD if ": " in it else _SPREAD_FOR_A_CUE for it in names]
    )
    owners = np.repeat(np.arange(len(examples)), [len(it) for it in examples])
    is_right = np.array([it.is_right for own in examples for it in own])

    def loss(changes: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        logits = -SHARPNESS * (amounts @ (defaults + changes))
        (total, shares), (right, aims) = (_softmax(it, owners) for it in (logits, np.where(is_right, logits, -np.inf)))
        gradient = -SHARPNESS * (amounts.T @ (shares - aims)) + changes / spreads**2
        return total - right + ((changes / spreads) ** 2).sum() / 2, gradient

    changes = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(it, 2) for name, it in zip(names, changes.tolist(), strict=True) if abs(it) > 0.02}


def _matrix(examples: Sequence[Sequence[_Option]], names: Sequence[str]) -> csr_array:
    columns, options = {name: at for at, name in enumerate(names)}, [it for own in examples for it in own]
    cells = [
        (float(amount), at, columns[name]) for at, it in enumerate(options) for name, amount in it.features if amount
    ]
    amounts, *places = zip(*cells, strict=True)
    return csr_array((amounts, tuple(places)), shape=(len(options), len(names)))


def _softmax(logits: NDArray[Any], owners: NDArray[Any]) -> tuple[float, NDArray[Any]]:
    """The sum of each question's log-sum-exp, and each option's share."""
    totals = np.logaddexp.reduceat(logits, np.flatnonzero(np.diff(owners, prepend=-1)))
    return totals.sum(), np.exp(logits - totals[owners])


def _threshold(examples: Sequence[Sequence[_Option]]) -> float:
    """The one that does best on each fifth of the questions, with costs that were fitted on the rest."""
    verdicts = []
    for fold in range(_FOLDS):
        costs = Costs(_fitted([it for at, it in enumerate(examples) if at % _FOLDS != fold]))
        for own in examples[fold::_FOLDS]:
            best = {it.answers: it for it in sorted(own, key=lambda it: -costs.of(it.features))}.values()
            _, shares = _softmax(
                np.array([-SHARPNESS * costs.of(it.features) for it in best]), np.zeros(len(best), int)
            )
            if (taken := list(best)[shares.argmax()]).answers:
                verdicts.append((shares.max(), 1 if taken.is_right else -_PRICE_OF_A_WRONG_ANSWER))
    return float(max(_THRESHOLDS[::-1], key=lambda least: sum(gain for share, gain in verdicts if share >= least)))
