"""A path model's readings, here dictated, must pass the reader's checks."""

import pytest

from support.asking import names
from support.rivers import step
from tellapart.inference.understanding.hints import Hint
from tellapart.inference.understanding.reader import QuestionReader


def hinted(ask, question, topic, *path, lead=10):
    start, steps = question.index(topic), tuple(step(ask.graph.walker, it) for it in path)
    hint = Hint(start, start + len(topic), tuple(ask.graph.nodes(topic)), steps, lead)
    return ask(question, reader=QuestionReader(ask.graph, {}, {}, lambda *_: [hint]))


def test_a_sure_hint_gives_a_meaning_to_a_word_that_the_reader_lacks(firms):
    assert firms("Who frobs Zorvex?")["answer"] is None
    assert names(hinted(firms, "Who frobs Zorvex?", "Zorvex", "~audits")) == {"Dravik"}
    assert hinted(firms, "Who frobs Zorvex?", "Zorvex", "~audits", lead=-5)["answer"] is None


@pytest.mark.parametrize(
    ("question", "path"),
    [
        ("Who bought Zorvex?", "~owns"),
        ("Who owns Zorvex in winter?", "~owns"),
        ("Who owns Zorvex in 1990?", "~owns"),
        ("Who owns Zorvex in Zorbax?", "~owns"),
        ("Who is the oldest owner of Zorvex?", "~owns"),
        ("Who does not frob Zorvex?", "~audits"),
        ("How many frob Zorvex?", "~audits"),
        ("Who frobs the owner of Zorvex?", "~audits"),
        ("Does Vesk frob Zorvex?", "~audits"),
    ],
)
def test_a_hint_that_drops_a_word_is_refused(firms, question, path):
    assert hinted(firms, question, "Zorvex", path)["answers"] == []


def test_a_hint_against_the_direction_of_a_verb_is_refused(firms):
    assert hinted(firms, "Who owns Nazen?", "Nazen", "owns")["declined"] == "no_path"


def test_a_hint_that_ends_at_another_kind_is_refused(harbour):
    assert hinted(harbour, "Which boat frobs Ben Rusk?", "Ben Rusk", "reports to")["answer"] != "Ada Quill"


def test_a_hint_that_drops_the_sharing_is_refused(firms):
    question = "Who frobs the things that share an owner with Zorvex?"
    assert names(hinted(firms, question, "Zorvex", "~owns", "owns", "~audits")) == {"Vesk"}
    assert hinted(firms, question, "Zorvex", "~owns", "located in")["answers"] == []
