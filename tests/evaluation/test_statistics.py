import numpy as np
import pytest
from scipy.stats import binom, norm

from tellapart.evaluation.controls import sibling_rule
from tellapart.evaluation.metrics import (
    ExplanationOverlap,
    accuracy_of,
    calibration_error,
    fit_temperature,
    paired_test,
)
from tellapart.inference.scoring import ensemble


@pytest.mark.parametrize(("right", "total"), [(81, 263), (0, 20), (29, 29)])
def test_the_interval_is_wilsons(right, total):
    result = accuracy_of([1] * right + [0] * (total - right), [1] * total)
    z, share = norm.ppf(0.975), right / total
    spread = z * (share * (1 - share) / total + z**2 / (4 * total**2)) ** 0.5
    expected = [(share + z**2 / (2 * total) + sign * spread) / (1 + z**2 / total) for sign in (-1, 1)]
    assert result == {"accuracy": share, "n": total, "interval": pytest.approx(expected, abs=1e-12)}


def test_questions_with_no_answer_never_count_as_choice_zero():
    assert accuracy_of([0, 0, 1], [-1, -1, 1])["accuracy"] == 1
    assert accuracy_of([0], [-1]) == {"accuracy": None, "n": 0, "interval": None}


def test_the_paired_test_is_mcnemars_exact_one():
    first, second = [1] * 15 + [0] * 5 + [1] * 30, [0] * 15 + [1] * 5 + [1] * 30
    result = paired_test([*first, 0], [*second, 1], [1] * 50 + [-1])
    assert (result["difference"], result["p_value"]) == pytest.approx((0.2, 2 * binom.cdf(5, 20, 0.5)))
    assert paired_test(first, first, [1] * 50)["p_value"] == 1


def test_the_fitted_temperature_undoes_overconfidence():
    chance = np.random.default_rng(0)
    logits = [chance.normal(size=2 + index % 3) for index in range(4000)]
    labels = [int(np.argmax(scores + chance.gumbel(size=len(scores)))) for scores in logits]
    assert fit_temperature([3 * scores for scores in logits], labels) == pytest.approx(3, rel=0.1)


def test_calibration_error_weighs_each_bin_by_its_size():
    probabilities = [np.array([0.95, 0.05])] * 3 + [np.array([0.45, 0.55])] * 2
    assert calibration_error(probabilities, [0, 0, 1, 1, -1]) == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.45)


def test_an_ensemble_averages_probabilities():
    assert ensemble([[np.array([1.0, 0.0])], [np.array([0.2, 0.8])]])[0].tolist() == [0.6, 0.4]


def test_overlap_scores_match_a_worked_case():
    scores = ExplanationOverlap().compute(
        predictions=["Cats mew. Dogs bark loudly."], references=["A dog barks. Cats mew."]
    )
    # Four of five stems and two of four pairs are shared; the longest common run is two, or four by sentence.
    expected = {"rouge1": 0.8, "rouge2": 0.5, "rougeL": 0.4, "rougeLsum": 0.8, "bleu1": 4 / 7}
    assert scores == pytest.approx(expected)


def test_the_sibling_rule_picks_the_shared_choice_that_no_sibling_took():
    train = [
        {"choices": list("abcx"), "label": 0},
        {"choices": list("abcy"), "label": 1},
        {"choices": list("cdzw"), "label": 0},
    ]
    assert sibling_rule(train, [{"choices": list("dabc")}]) == [3]
