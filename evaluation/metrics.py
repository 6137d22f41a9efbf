"""The figures of an evaluation: accuracy, calibration, their uncertainty, and the slices of DCRN's Table 6."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any
from uuid import uuid4

import datasets
import evaluate
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp
from scipy.stats import binomtest

from tellapart.data_builders.row_schema import Key, positions_of, right_choices
from tellapart.inference.evidence import question_nodes
from tellapart.inference.scoring import Scores, predictions_of
from tellapart.modeling.english import split_sentences

# A validation set with no mistake would otherwise drive the temperature to zero.
_TEMPERATURES = (0.5, 20.0)
_BINS = 10


def fit_temperature(logits: Sequence[Scores], labels: Sequence[Key]) -> float:
    """The divisor of the logits under which the right answers are likeliest."""
    padded = np.full((len(logits), max(map(len, logits))), -np.inf)
    is_right = np.zeros(padded.shape, bool)
    for row, (scores, key) in enumerate(zip(logits, labels, strict=True)):
        padded[row, : len(scores)], is_right[row, positions_of(key)] = scores, True

    def loss(log_temperature: float) -> float:
        return -logsumexp(log_softmax(padded / np.exp(log_temperature), axis=1), axis=1, b=is_right).mean()

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded").x))


def calibration_error(probabilities: Sequence[Scores], labels: Sequence[Key]) -> float | None:
    """Expected calibration error: the gap between confidence and accuracy, averaged over ten bins of confidence."""
    if not (right := _marks(predictions_of(probabilities), labels)):
        return None
    confidence = np.array([row.max() for row, key in zip(probabilities, labels, strict=True) if positions_of(key)])
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def paired_test(first: Sequence[int], second: Sequence[int], labels: Sequence[Key]) -> dict[str, Any]:
    """McNemar's exact test of two sets of predictions. `difference` is the first's accuracy less the second's."""
    pairs = list(zip(_marks(first, labels), _marks(second, labels), strict=True))
    only_first, only_second = pairs.count((True, False)), pairs.count((False, True))
    return {
        "difference": (only_first - only_second) / len(pairs),
        "only_first_right": only_first,
        "only_second_right": only_second,
        "p_value": float(binomtest(only_first, only_first + only_second).pvalue) if only_first + only_second else 1.0,
    }


def _marks(predictions: Sequence[int], labels: Sequence[Key]) -> list[bool]:
    """Whether each labelled question was answered rightly."""
    return [answer in key for answer, key in zip(predictions, map(positions_of, labels), strict=True) if key]


def accuracy_of(predictions: Sequence[int], labels: Sequence[Key]) -> dict[str, Any]:
    return share_right(_marks(predictions, labels))


def share_right(right: Sequence[int]) -> dict[str, Any]:
    """The accuracy, with its 95% Wilson interval, from a mark of 1 or 0 for each question."""
    if not right:
        return {"accuracy": None, "n": 0, "interval": None}
    interval = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
    return {"accuracy": sum(right) / len(right), "n": len(right), "interval": [*map(float, interval)]}


def overlap_scores(whole: dict[str, Any], clean: dict[str, Any]) -> dict[str, Any]:
    """The accuracy with and without the questions that were trained on. Empty if there are none."""
    return {"with_overlap": whole, "without_overlap": clean} if clean["n"] < whole["n"] else {}


class ExplanationOverlap(evaluate.Metric):
    """Mean ROUGE-1, -2, -L and -Lsum F-scores with stemming, and corpus BLEU-1, all from 0 to 1."""

    def __init__(self) -> None:
        super().__init__(keep_in_memory=True, experiment_id=uuid4().hex)

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features({"predictions": datasets.Value("string"), "references": datasets.Value("string")})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
        from rouge_score.rouge_scorer import RougeScorer
        from rouge_score.tokenizers import DefaultTokenizer
        from sacrebleu import BLEU

        # Left to choose its tokenizer, it logs that through absl, which gives the root logger a handler.
        scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], tokenizer=DefaultTokenizer(use_stemmer=True))
        scores = [scorer.score(*map(_one_sentence_a_line, pair)) for pair in zip(references, predictions, strict=True)]
        bleu = BLEU(max_ngram_order=1, lowercase=True, force=True).corpus_score(predictions, [references])
        rouge = {name: fmean(score[name].fmeasure for score in scores) for name in scorer.rouge_types}
        return rouge | {"bleu1": bleu.score / 100}


def _one_sentence_a_line(text: str) -> str:
    return "\n".join(split_sentences(text))  # ROUGE-Lsum takes lines for sentences.


# The paper's list (B.6), kept so that the slice compares with its table. It is no test of what a question asks.
_DCRN_NEGATION_TERMS = re.compile(r"\b(no|not|nothing|never|unlikely|(don|doesn|didn|can|couldn)['’]t)\b", re.I)
_FEW_ENTITIES = 7


def score_slices(rows: Sequence[Mapping[str, Any]], predictions: Sequence[int]) -> dict[str, dict[str, Any]]:
    entities = [len(question_nodes(row)) for row in rows]
    members = {
        "negation": [bool(_DCRN_NEGATION_TERMS.search(row["question"])) for row in rows],
        "at_most_7_entities": [count <= _FEW_ENTITIES for count in entities],
        "over_7_entities": [count > _FEW_ENTITIES for count in entities],
        "no_linked_concept": [count == 0 for count in entities],
    }
    keys = list(map(right_choices, rows))
    return {
        name: accuracy_of(predictions, [key if inside else [] for key, inside in zip(keys, mask, strict=True)])
        for name, mask in members.items()
    }
