import json

import pyarrow.parquet as pq
import pytest

from support.files import FILES
from support.running import run_cli
from tellapart import QuestionsBuilder, RetrievalSettings, compile_graph, evaluate
from tellapart.data_builders.dataset_folder import DatasetFolder, EvaluationQuestions, column, row_digests
from tellapart.data_builders.questions.records import Question, QuestionSet, wording_of
from tellapart.data_builders.row_schema import checked_rows
from tellapart.storage.digests import question_digest

VALVE = {"question": "Is the valve open?", "choices": ["yes", "no"]}
TWO_PASSAGES = [
    {"id": "a", "context": "The valve was shut at noon.", **VALVE, "label": 1},
    {"id": "b", "context": "The valve was opened at noon.", **VALVE, "label": 0},
]


@pytest.fixture
def build(world, tmp_path):
    def build_(name="dataset", graph=world / "graph", **given):
        return DatasetFolder(QuestionsBuilder(graph=graph, **given).save(tmp_path / name))

    return build_


def test_one_wording_with_two_passages_is_two_questions(build, trained, capsys):
    done = run_cli(capsys, "evaluate", trained("dcrn"), "--dataset", build(train=TWO_PASSAGES).path, "--json")
    assert (done.code, json.loads(done.out)["n"]) == (0, 1)


def test_evaluate_scores_both_passages_of_one_wording(build, trained):
    assert evaluate(trained("dcrn"), build(test=FILES / "two-passages.jsonl").path, split="test")["n"] == 2


def test_a_dataset_of_one_question_is_told_that_it_has_no_validation(build, trained, capsys):
    done = run_cli(capsys, "evaluate", trained("dcrn"), "--dataset", build(train=TWO_PASSAGES[:1] * 2).path)
    assert done.code == 2 and "too few different questions" in done.err


def test_another_passage_is_no_leak_and_the_same_one_is(build, caplog):
    dataset = build(train=TWO_PASSAGES[:1], validation=TWO_PASSAGES[1:])
    assert "also stand in" not in caplog.text
    copies = [
        Question("", **VALVE, context=text) for text in ("The valve was shut.", "the valve was OPENED at noon.", "")
    ]
    splits = [EvaluationQuestions(dataset).split_of("", it.question, it.choices, it.context_digest) for it in copies]
    assert splits == [None, "validation", "validation"]


def test_digests_without_a_passage_still_catch_leaks(build):
    shut, opened = row_digests(build(test=TWO_PASSAGES).stored("test"))
    released = question_digest(**VALVE)
    assert shut in QuestionSet([released]) and released in QuestionSet([shut]) and shut in QuestionSet([shut])
    assert opened not in QuestionSet([shut]) and question_digest("Is it?", ["yes", "no"]) not in QuestionSet([shut])


def test_a_retrieved_passage_is_no_part_of_a_question(build, world, tmp_path):
    (tmp_path / "corpus.txt").write_text("A valve can be open.\nPumps are loud.\n")
    graph = compile_graph(world / "facts.csv", tmp_path / "graph", corpus=tmp_path / "corpus.txt")
    questions = [TWO_PASSAGES[0], {"id": "c", **VALVE, "label": 0}]
    searched = build("searched", graph, test=questions, settings=RetrievalSettings(passages=1)).stored("test")
    assert "can be open" in column(searched, "context")[1]
    assert row_digests(searched) == row_digests(build(test=questions).stored("test"))


def test_passages_move_no_held_out_question_whose_wording_is_its_own(build):
    rows = [{**VALVE, "question": f"Is valve {n} open?", "context": f"Log {n}.", "label": 0} for n in range(30)]
    held_out = row_digests(build(train=rows).split("validation"))
    assert (
        sorted(map(wording_of, held_out)) == sorted(question_digest(it["question"], it["choices"]) for it in rows)[:3]
    )


def test_held_out_questions_are_drawn_across_wordings_that_repeat(build):
    rows = [{**VALVE, "question": f"Is it {'ab'[n % 2]}?", "context": f"Log {n}.", "label": 0} for n in range(100)]
    held_out = column(build(train=rows).split("validation"), "question")
    assert len(held_out) == 10 and len(set(held_out)) == 2


def test_rows_stored_without_a_passages_digest_keep_the_digest_that_they_had(build):
    dataset = build(test=TWO_PASSAGES)
    stored = pq.read_table(dataset.path / dataset.manifest.splits["test"].file).drop_columns("context_digest")
    assert checked_rows(stored, [], "old")["context_digest"].to_pylist() == ["", ""]
