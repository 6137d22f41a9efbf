import json

import pytest

from tellapart import Answerer
from tellapart.data_builders.quiz.quizzing import QuizWriter
from tellapart.server.asking import Visit, show_answer
from tellapart.server.question_files import mark, read_upload, show_scores
from tellapart.server.served_model import ServedModel


@pytest.mark.parametrize("name", ["dcrn", "reader", "text", "cpace"])
def test_every_kind_answers_without_a_fact_and_cites_it_nowhere(trained, name):
    served = ServedModel(trained(name))
    question = served.examples[0]
    whole = served.answerer.answer_without(question, [])
    assert whole == Answerer(trained(name))({"question": question.question, "choices": question.choices}, explain=True)

    facts = list(whole.cited())
    without = served.answerer.answer_without(question, facts)
    assert facts and not set(facts) & set(without.cited())
    if name != "cpace":  # Its barely trained generator writes the same from any facts.
        assert (without["probabilities"] == whole["probabilities"]) == (name == "text")
    assert served.answerer.answer_without(question, []) == whole

    html, visit = show_answer(served, Visit(question))
    assert "<mark>" in html and "<svg" in html and html.count('class="reason"') == len(question.choices)
    assert "without 1 unticked fact" in show_answer(served, visit, [0])[0]


def test_a_file_is_scored_by_its_own_answers(trained, world):
    served = ServedModel(trained("reader"))
    rows = list(map(json.loads, (world / "test.jsonl").read_text().splitlines()))
    results = Answerer(trained("reader"))(rows, evidence=False)
    marked = mark(served, read_upload(served, world / "test.jsonl").questions)
    assert [it.right for it in marked] == [a["prediction"] == b["label"] for a, b in zip(results, rows, strict=True)]


def test_a_files_figure_leaves_out_the_questions_that_were_trained_on(trained, world, tmp_path):
    served, seen = ServedModel(trained("reader")), (world / "train.jsonl").read_text().splitlines(True)[:3]
    (tmp_path / "mixed.jsonl").write_text("".join(seen) + (world / "test.jsonl").read_text())
    page = show_scores("mixed.jsonl", mark(served, read_upload(served, tmp_path / "mixed.jsonl").questions), [])
    assert "of 8 (95%" in page and "trained on 3 of them" in page and "gives no answer" not in page


def test_an_example_loses_its_choices_only_if_it_does_not_point_at_them(learnt, monkeypatch):
    texts = ["Who is A?", "Who is B?", "Which of these is C?", "D is which of the following?", "Who is E?", "Who is F?"]
    written = [{"id": it, "question": it, "choices": ["x", "y"], "kind": "1-hop"} for it in texts]
    monkeypatch.setattr(QuizWriter, "questions", lambda *_: written)
    monkeypatch.setattr(ServedModel, "answer", lambda _, asked, options: [{"answer": "x"}] * len(asked))
    examples = ServedModel(learnt).examples
    assert [(it.question[-2], len(it.choices)) for it in examples] == [("A", 2), ("B", 2), ("E", 0), ("F", 0)]
