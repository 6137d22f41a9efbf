import json
from types import SimpleNamespace

import pytest

from tellapart import Answerer, InputError
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.server.asking import Visit, show_answer
from tellapart.server.examples import _worded
from tellapart.server.question_files import FileRun, mark, read_upload, show_scores
from tellapart.server.served_model import ServedModel


@pytest.mark.parametrize("name", ["dcrn", "reader", "text", "cpace"])
def test_every_kind_answers_without_a_fact_and_cites_it_nowhere(trained, name):
    served = ServedModel(trained(name))
    question = served.examples[0].question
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
    page = show_scores(
        FileRun("mixed.jsonl", marked=mark(served, read_upload(served, tmp_path / "mixed.jsonl").questions))
    )
    assert "of 8 (95%" in page and "trained on 3 of them" in page and "gives no answer" not in page


@pytest.mark.parametrize(
    ("relation", "is_head", "which", "text"),
    [
        ("insures", False, "Which of these", "Which of these insures X?"),
        ("insures", True, "Which of these", "What does X insure?"),
        ("directed_by", True, "Who", "Who directed X?"),
        ("reportsTo", True, "Which employee", "Which employee does X report to?"),
        ("located in", True, "What", "What is X located in?"),
        ("support rep", True, "Who", "Who is the support rep of X?"),
        ("album", False, "Which track", None),
        ("hired on", True, "When", "When was X hired?"),
    ],
)
def test_an_example_is_worded_plainly_or_not_at_all(relation, is_head, which, text):
    assert _worded(relation, "X", is_head, which) == text


@pytest.mark.parametrize(
    ("name", "text", "is_open"),
    [
        ("q.csv", "question,answers\nWho?,Ann|Bob\n", True),
        ("q.csv", "Q,A\nWho?,Ann\n", True),
        ("q.csv", "question,answer\nWho?,Ann\n", True),
        ("q.txt", "Who, of Ann, Bob, or Cy, runs it?\nWho else?\n", True),
        ("q.jsonl", '{"question": "Who?", "choices": [], "answers": ["Ann", "Bob"]}', True),
        ("q.csv", "question,A,B,answer\nWho?,Ann,Bob,B\n", False),
        ("q.csv", "question,choices,answer\nWho?,Ann|Bob,Bob\n", False),
        ("q.csv", "question,correct answer,distractor1\nWho?,Ann,Bob\n", False),
        ("q.jsonl", '{"question": "Who?", "answers": ["Ann", "Bob"], "label": 1}', False),
        ("q.txt", "Who?\nA. Ann\nB. Bob\nANSWER: B\n", False),
    ],
)
def test_a_file_itself_shows_whether_its_questions_are_open(tmp_path, name, text, is_open):
    (tmp_path / name).write_text(text)
    first = read_upload(SimpleNamespace(takes_open=True), tmp_path / name).questions[0]
    assert isinstance(first, OpenQuestion) == is_open


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("question,colour\nWho?,red\n", "Add columns such as A, B and C."),
        ("question,A,B,D\nWho?,x,y,z\n", '4 "D". Change the file, and upload it again.'),
        (
            "question,choices\nWho?,use --force. Or not\n",
            '"use --force. Or not". Give at least two, as a list like ["a", "b"] or in a column each.',
        ),
    ],
)
def test_a_files_fault_has_a_remedy_that_needs_no_flag(tmp_path, text, ending):
    (tmp_path / "q.csv").write_text(text)
    with pytest.raises(InputError) as error:
        read_upload(SimpleNamespace(takes_open=False), tmp_path / "q.csv")
    assert str(error.value).startswith("q.csv") and str(error.value).endswith(ending)
