import csv
import json
from collections import Counter

import pytest

from support.models import make_row
from support.running import run_cli
from tellapart import InputError, QuestionsBuilder, evaluate, predict
from tellapart.evaluation.controls import verdict
from tellapart.evaluation.metrics import score_slices
from tellapart.inference import controls
from tellapart.inference.evidence import edges_of
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.digests import question_digest

ROWS = [make_row(count, f"Who owns {count}?") for count in (2, 3, 5)]
pytestmark = pytest.mark.filterwarnings("ignore:This model reads")


def test_no_edges_leaves_only_linked_concepts():
    row = controls.without_edges(ROWS[1])
    assert row["nodes"] == [[choice, "river"] for choice in row["choices"]]
    assert row["edge_heads"] == [[], [], []] and row["triples"] == ["", "", ""]


def test_a_shuffled_graph_is_always_another_questions():
    marked = [row | {"explanation": row["id"], "triples": [row["id"]] * len(row["choices"])} for row in ROWS]
    for row, changed in zip(marked, controls.with_others_knowledge(marked), strict=True):
        assert (changed["question"], changed["choices"]) == (row["question"], row["choices"])
        assert changed["explanation"] != row["id"] and changed["triples"] == [changed["explanation"]] * len(
            row["choices"]
        )


def test_shuffled_relations_keep_the_edges_and_the_count_of_each_relation():
    def edges(rows):
        return [edge for row in rows for choice in range(len(row["choices"])) for edge in edges_of(row, choice)]

    before, after = edges(ROWS), edges(controls.with_shuffled_relations(ROWS))
    assert before != after and [edge[::2] for edge in before] == [edge[::2] for edge in after]
    assert Counter(edge[1] for edge in before) == Counter(edge[1] for edge in after)


def test_slices_follow_the_papers_list_and_count_linked_concepts():
    def row(question, entities):
        return {
            "question": question,
            "choices": ["a", "b"],
            "label": 0,
            "nodes": [list("abcdefgh"[:entities])],
            "node_types": [[0] * entities],
        }

    slices = score_slices([row("Why can’t it?", 8), row("Is nothing left?", 7), row("A notable knot?", 0)], [0, 1, 0])
    assert {name: (it["n"], it["accuracy"]) for name, it in slices.items()} == {
        "negation": (2, 0.5),
        "at_most_7_entities": (2, 0.5),
        "over_7_entities": (1, 1),
        "no_linked_concept": (1, 1),
    }


@pytest.mark.parametrize(
    ("difference", "p_value", "words"),
    [(0.05, 0.01, "relies on the graph"), (0.05, 0.3, "within noise"), (-0.05, 0.01, "mislead")],
)
def test_the_verdict_follows_the_paired_test(difference, p_value, words):
    assert words in verdict(0.5, {}, {"difference": difference, "p_value": p_value})


def test_a_text_only_model_ignores_every_graph_control(trained, world, capsys):
    done = run_cli(capsys, "evaluate", trained("text"), "--dataset", world / "dataset", "--controls", "--json")
    report = json.loads(done.out)
    assert set(report["controls"]) == {
        "no_edges",
        "shuffled_graph",
        "shuffled_relations",
        "no_question",
        "sibling_rule",
    }
    assert {report["controls"][name] for name in ("no_edges", "shuffled_graph", "shuffled_relations")} == {
        report["accuracy"]
    }
    assert report["n"] == 7 and "within noise" in report["verdict"]


def test_several_models_are_compared_and_joined(trained, world, tmp_path, capsys):
    models = [trained("dcrn"), trained("cpace")]
    questions = [json.loads(line) for line in (world / "validation.jsonl").read_text().splitlines()]
    first, second = ([it["prediction"] for it in predict(model, questions)] for model in models)
    disagreement = sum(one != other for one, other in zip(first, second, strict=True)) / len(questions)
    keyed_to_first = [question | {"label": label} for question, label in zip(questions, first, strict=True)]
    dataset = QuestionsBuilder(validation=keyed_to_first, graph=world / "graph").save(tmp_path / "dataset")
    report = evaluate(models, dataset, controls=True)
    assert disagreement > 0 and report["comparisons"][0]["difference"] == pytest.approx(disagreement)
    assert [it["accuracy"] for it in report["models"]] == pytest.approx([1, 1 - disagreement])
    done = run_cli(capsys, "evaluate", *models, "--dataset", world / "dataset")
    assert "ensemble on validation" in done.out and "paired p" in done.out
    assert "made again: concepts, triples, facts, explanation" in done.err


def test_a_recognizer_and_a_generator_are_scored_by_their_own_metrics(trained, world, capsys):
    done = run_cli(capsys, "evaluate", trained("cpace") / "generator", "--dataset", world / "dataset")
    assert done.code == 0 and "rougeLsum" in done.out and "template" in done.out
    done = run_cli(capsys, "evaluate", trained("cpace") / "recognizer", "--dataset", world / "dataset")
    assert done.code == 2 and "no question_concept" in done.err


@pytest.fixture
def partly_seen(trained, world):
    """40 questions that the model trained on and gets right, then 8 new ones that it gets wrong."""
    rows = [json.loads(it) for name in ("train", "test") for it in (world / f"{name}.jsonl").read_text().splitlines()]
    picks = [it["prediction"] for it in predict(trained("dcrn"), rows)]
    return [row | {"label": (picks[at] + (at >= 40)) % 4} for at, row in enumerate(rows)]


def test_questions_that_were_trained_on_are_left_out_of_the_figures(trained, world, partly_seen, tmp_path, capsys):
    dataset = QuestionsBuilder(validation=partly_seen, graph=world / "graph").save(tmp_path / "data")
    report = evaluate(trained("dcrn"), dataset, controls=True, results=tmp_path / "results.csv")
    assert (report["accuracy"], report["n"], report["overlap"]) == (0, 8, 40)
    assert report["with_overlap"]["accuracy"] == 40 / 48 and report["slices"]["at_most_7_entities"]["n"] == 8
    assert len((tmp_path / "results.csv").read_text().splitlines()) == 49
    done = run_cli(capsys, "evaluate", trained("dcrn"), trained("reader"), "--dataset", dataset)
    assert done.out.count("40 questions were trained on, and are left out") == 3


def test_a_split_that_was_all_trained_on_has_no_accuracy(trained, world, tmp_path, capsys):
    dataset = QuestionsBuilder(validation=world / "train.jsonl", graph=world / "graph").save(tmp_path / "data")
    done = run_cli(capsys, "evaluate", trained("dcrn"), "--dataset", dataset, "--controls")
    assert "no question is new to the model" in done.out and "trained on 40 of the 40" in done.err


def test_a_benchmark_keeps_its_split_with_the_clean_figure_beside_it(trained, world, partly_seen, tmp_path):
    dataset = QuestionsBuilder(validation=partly_seen, graph=world / "graph").save(tmp_path / "data")
    manifest = json.loads((path := tmp_path / "data/tellapart.json").read_text())
    manifest["questions"]["benchmark"] = "csqa"
    path.write_text(json.dumps(manifest))
    report = evaluate(trained("dcrn"), dataset)
    assert (report["n"], report["without_overlap"]["n"], report["without_overlap"]["accuracy"]) == (48, 8, 0)


def test_a_simulator_that_knows_the_answers_is_refused(trained, world, tmp_path):
    cpace = trained("cpace")
    reader, generator = ModelFolder(cpace).trained_questions, ModelFolder(cpace / "generator").trained_questions
    rows = [json.loads(line) for line in (world / "train.jsonl").read_text().splitlines()]
    rows = [it for it in rows if question_digest(it["question"], it["choices"]) in reader - generator]
    dataset = QuestionsBuilder(validation=rows, graph=world / "graph").save(tmp_path / "data")
    with pytest.raises(InputError, match="simulator .* knows their answers"):
        evaluate(cpace / "generator", dataset, simulator=cpace)


def test_rows_with_no_answer_get_predictions_and_no_accuracy_and_formulas_stay_text(trained, world, tmp_path):
    rows = [
        {"id": "=1+1", "question": "@SUM(A1)", "choices": ["-2+3", "=cmd"], "answerKey": key} for key in ("", "hidden")
    ]
    rows.append({"id": "plain", "question": "How cold?", "choices": ["-5", "-5"]})
    dataset = QuestionsBuilder(test=rows, graph=world / "graph").save(tmp_path / "data")
    files = {"results": tmp_path / "results.csv", "leaderboard": tmp_path / "board.csv"}
    report = evaluate(trained("dcrn"), dataset, "test", controls=True, **files)
    assert (report["accuracy"], report["n"]) == (None, 0)
    results, board = (list(csv.reader(path.read_text().splitlines())) for path in files.values())
    assert (
        results[1][:2] == ["'=1+1", "'@SUM(A1)"] and results[1][3] in ("'-2+3", "'=cmd") and results[1][5:] == [""] * 3
    )
    assert results[3][3] == "-5" and board[0][0] == "'=1+1" and board[2] == ["plain", "A"]
