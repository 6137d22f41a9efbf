import pytest

from support.files import FILES, save
from tellapart.data_builders.questions.reader import read_questions
from tellapart.storage.errors import InputError


def test_a_question_of_several_gaps_is_left_out_with_a_warning(caplog):
    assert [it.choices[it.label] for it in read_questions(FILES / "two-gaps.gift")] == ["honey", "False"]
    assert "line 3" in caplog.text and "left out" in caplog.text


@pytest.mark.parametrize(
    "text", ["A {=cow ~hen} and a {~cat =ewe}.", "A {1:MC:=cow~hen}.\nIts {1:NUMERICAL:=4} legs.", "A {=cow}.\nA {#4}."]
)
def test_gaps_of_any_type_count(tmp_path, text):
    assert len(read_questions(save(tmp_path, "quiz.gift", f"Is it? {{T}}\n\n{text}"))) == 1


@pytest.mark.parametrize("text", ["Is 1 in {1, 2}? {T}", "Cows fly. {F}\nHens lay. {T}", "A? {T} ::Q2:: B? {=a ~b}"])
def test_other_braces_and_questions_that_run_together_are_not_dropped_as_gaps(tmp_path, text):
    with pytest.raises(InputError, match="line 3: a GIFT question has one pair of braces"):
        read_questions(save(tmp_path, "quiz.gift", f"Is it? {{T}}\n\n{text}"))


@pytest.mark.parametrize(
    ("text", "question", "choices"),
    [
        ("[moodle]<p>Is it <b>red</b>?</p>{=<i>yes</i> ~no}", "Is it red?", ("yes", "no")),
        ("Is it <b>red</b><br>or not?{=R &amp; D ~1 &lt; 2}", "Is it red\nor not?", ("R & D", "1 < 2")),
        ("Is a<b and c>d?{=<br> ~</p>}", "Is a<b and c>d?", ("<br>", "</p>")),
        ("[plain]Is <b>x</b> bold?{=<i>y</i> ~&amp;}", "Is <b>x</b> bold?", ("<i>y</i>", "&amp;")),
    ],
)
def test_markup_is_dropped_unless_the_tags_are_the_text(tmp_path, text, question, choices):
    (read,) = read_questions(save(tmp_path, "quiz.gift", text))
    assert (read.question, read.choices) == (question, choices)


def test_xml_is_refused_with_the_format_to_export(tmp_path):
    with pytest.raises(InputError, match="moodle-quiz.xml is Moodle XML.*export the questions as GIFT"):
        read_questions(FILES / "moodle-quiz.xml")
    with pytest.raises(InputError, match="is XML, which is not read.*GIFT"):
        read_questions(save(tmp_path, "quiz", '<?xml version="1.0"?>\n<questestinterop>Why? {=a ~b}</questestinterop>'))
