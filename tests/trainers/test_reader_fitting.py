import pytest

from support.asking import Asker, names
from support.rivers import FACTS, MAYORS, TOWNS
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.inference.understanding.reader import QuestionReader
from tellapart.trainers.tasks.reader_fitting import fit_reader


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    return Asker(FACTS, tmp_path_factory.mktemp("rivers"))


def labelled(form, shift, count=8):
    return [OpenQuestion("", form.format(it), (MAYORS[(at + shift) % 10],)) for at, it in enumerate(TOWNS[:count])]


def fitted(ask, questions):
    return fit_reader(QuestionReader(ask.graph, {}, {}), questions)


def test_a_few_questions_teach_a_new_word_for_other_topics(ask):
    assert ask("Who is the reeve of Oskel?")["answer"] is None
    costs, _ = fitted(ask, labelled("Who is the reeve of {}?", 0) + labelled("Who is the patron of {}?", 3))
    reader = QuestionReader(ask.graph, {}, costs)
    assert names(ask("Who is the reeve of Oskel?", reader=reader)) == {MAYORS[8]}
    assert names(ask("Who is the patron of Oskel?", reader=reader)) == {MAYORS[1]}
    assert ask("Who is the dentist of Oskel?", reader=reader)["answer"] is None


def test_questions_with_no_answer_teach_what_to_decline(ask):
    assert ask("Who established Oskel?")["answer"] == MAYORS[1]
    costs, _ = fitted(ask, [OpenQuestion("", f"Who established {it}?", ()) for it in TOWNS[:8]])
    reader = QuestionReader(ask.graph, {}, costs)
    assert ask("Who established Oskel?", reader=reader)["answer"] is None
    assert ask("Who founded Oskel?", reader=reader)["answer"] == MAYORS[1]


def test_the_threshold_for_declining_is_fitted_from_fifty_questions_on(ask):
    forms = ("Who is the mayor of {}?", "Who is {}'s mayor?", "Name the mayor of {}.", "mayor of {}", "{} mayor?")
    questions = [it for form in forms for it in labelled(form, 0, 10)]
    assert fitted(ask, questions[:49]).least_probability is None
    assert 0.5 <= fitted(ask, questions).least_probability < 1
