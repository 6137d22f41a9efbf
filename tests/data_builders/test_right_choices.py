import csv

import numpy as np
import pytest

from support.models import fresh, logits_of, make_row
from tellapart import ChoiceTrainer, QuestionsBuilder, TellapartArguments, evaluate
from tellapart.data_builders.row_schema import PER_CHOICE, right_choices, with_one_right
from tellapart.evaluation.metrics import calibration_error, fit_temperature, paired_test
from tellapart.inference.evidence import FactScale


def test_a_right_choices_twin_is_right_and_a_wrong_ones_is_not():
    row = {"choices": ["a", "b", "a", "c", "b", "A"], "label": 2}
    assert right_choices(row) == [2, 0]
    assert right_choices(row | {"also_right": [3]}) == [2, 0, 3]
    assert right_choices(row | {"label": -1}) == []


def test_evaluate_scores_whichever_right_choice_is_picked(tmp_path, world, trained):
    several = {"question": "Who?", "choices": {"red team": 1, "blue team": 1}}
    twins = {"question": "Which?", "choices": ["red team", "red team"], "label": 1}
    # Both orders, so that one of them has its label on the choice that the model does not pick.
    rows = [several, several | {"choices": {"blue team": 1, "red team": 1}}, twins]
    data = QuestionsBuilder(test=rows, graph=world / "graph").save(tmp_path / "data")
    report = evaluate(trained("reader"), data, "test", results=tmp_path / "results.csv", controls=True)
    assert (report["accuracy"], report["n"], report["controls"]["no_edges"]) == (1, 3, 1)
    with (tmp_path / "results.csv").open() as file:
        results = list(csv.DictReader(file))
    assert [it["right"] for it in results] == ["1"] * 3
    assert sum(it["prediction"] != it["label"] for it in results) == 2


def test_statistics_count_every_right_choice():
    logits, keys = [np.array([0.0, 2.0, 0.0])] * 4, [[0, 1]] * 4
    assert fit_temperature(logits, keys) < 1 < fit_temperature(logits, [0] * 4)
    assert calibration_error([np.array([0.1, 0.9])], keys[:1]) == pytest.approx(0.1)
    assert paired_test([1, 0, 0], [2, 1, 0], [[0, 1], [0, 1], []])["difference"] == 0.5


def test_training_leaves_out_the_further_right_choices_and_validation_counts_them(tmp_path, backbone):
    loaded, row = fresh("reader", backbone()), make_row(4)
    best, second = logits_of(loaded, [row])[0].argsort(descending=True)[:2].tolist()
    row |= {"label": second, "also_right": [best]}
    alone = with_one_right(row)
    assert alone["choices"][alone["label"]] == row["choices"][second] and row["choices"][best] not in alone["choices"]
    assert alone["concepts"] == ["river", *alone["choices"]]
    arguments = TellapartArguments(tmp_path, use_cpu=True, bf16=False)
    trainer = ChoiceTrainer(loaded.model, arguments, processing_class=loaded.processor, train_dataset=[row])
    assert next(iter(trainer.get_train_dataloader()))["choice_mask"].sum() == 3
    assert trainer.evaluate([row])["eval_accuracy"] == 1


@pytest.mark.parametrize(("kind", "count"), [("dcrn", 9), ("reader", 2)])
def test_an_answer_that_is_listed_twice_keeps_its_facts(backbone, kind, count):
    loaded, row = fresh(kind, backbone(), {"knowledge": ["triples"]}), make_row(count)
    answer = int(logits_of(loaded, [row]).argmax())
    twice = row | {name: [*row[name], row[name][answer]] for name in ("choices", *PER_CHOICE) if name in row}
    once, both = (FactScale(loaded, it).weigh(answer) for it in (row, twice))
    assert max(map(abs, once.values())) > 1e-4 and both == pytest.approx(once, abs=1e-5)
