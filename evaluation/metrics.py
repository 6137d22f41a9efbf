"""Metrics that need no network."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any
from uuid import uuid4

import datasets
import evaluate
from scipy.stats import binomtest

from tellapart.data_builders.right_choices import Key, positions_of
from tellapart.modeling.english import split_sentences


def accuracy_of(predictions: Sequence[int], labels: Sequence[Key]) -> dict[str, Any]:
    """The share of right answers among labelled questions, with its 95% Wilson interval."""
    right = [answer in key for answer, key in zip(predictions, map(positions_of, labels), strict=True) if key]
    if not right:
        return {"accuracy": None, "n": 0, "interval": None}
    interval = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
    return {"accuracy": sum(right) / len(right), "n": len(right), "interval": [*map(float, interval)]}


def overlap_scores(predictions: Sequence[int], whole: Sequence[Key], clean: Sequence[Key]) -> dict[str, Any]:
    """The accuracy with and without the questions that were trained on, whose labels `clean` lacks. Empty if none."""
    if whole == clean:
        return {}
    return {"with_overlap": accuracy_of(predictions, whole), "without_overlap": accuracy_of(predictions, clean)}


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
