import io
import json
import sys

import pytest

from tellapart.cli.main import main

QUIZ = "id;Question;A;B;C;Answer\n1;Où?;café;mer;mer;A\n2;Why?;x;y;;B\n3;où?;mer;mer;café;\n"


@pytest.fixture
def check(tmp_path, capsys):
    def check(content, *flags):
        if content is not None:
            (tmp_path / "quiz.csv").write_text(content, "utf-8")
        status = main(["check", str(tmp_path / "quiz.csv"), *flags])
        output = capsys.readouterr()
        return status, [json.loads(line) for line in output.out.splitlines()], output.err

    return check


def test_questions_go_to_standard_output_and_notes_to_standard_error(check):
    status, rows, notes = check(QUIZ)
    assert status == 0
    assert rows[1] == {"id": "2", "question": "Why?", "choices": ["x", "y"], "label": 1}
    assert [row["label"] for row in rows] == [0, 1, -1]
    for note in (
        "utf-8 text, separator ';'",
        "3 questions of 2 to 3 choices: 2 with an answer",
        "read as the choice's letter",
        "Answers by position: A 1, B 1, C 0",
        "Repeated questions: 1 (row 4)",
        "repeated choice: 2 (row 2, row 4)",
    ):
        assert note in notes


def test_a_mistyped_choice_header_is_refused_and_other_unread_columns_are_named(check):
    status, rows, notes = check("Question,Option A,Option B,Optoin C,Answer\nWhy?,x,y,z,A\n")
    assert (status, rows) == (2, []) and '"Optoin C"' in notes and "--columns choices=" in notes
    assert 'not read: "Topic"' in check("Question,Option A,Option B,Topic,Answer\nWhy?,x,y,z,A\n")[2]


def test_output_is_utf8_whatever_the_locale(check, monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    assert check(QUIZ)[0] == 0
    assert "café" in output.buffer.getvalue().decode()


def test_answers_that_are_all_in_one_position_get_a_warning(check):
    _, _, notes = check("question,a,b,answer\n" + "".join(f"Q{number}?,x,y,A\n" for number in range(10)))
    assert "100% of the answers are A" in notes


def test_the_flags_that_a_message_suggests_read_the_file(check):
    content = "nature\tWhere do fish live?\triver\tdesert\tsky\nfood\tWhat do bees make?\thoney\tmilk\tsilk\n"
    status, _, message = check(content)
    assert status == 2
    suggested = message.split("--columns ")[2].split()[0]
    status, rows, _ = check(content, "--columns", suggested, "--separator", "tab", "--header-row", "0")
    assert [row["choices"][row["label"]] for row in rows] == ["river", "honey"]


def test_columns_are_mapped_by_name(check):
    flags = [
        "--columns",
        "question=Frage,choices=Eins,Zwei",
        "--columns",
        "answer=Lösung",
        "--answer-format",
        "from-1",
    ]
    _, rows, _ = check("Frage,Eins,Zwei,Lösung\nWo?,hier,dort,1\n", *flags)
    assert (rows[0]["choices"], rows[0]["label"]) == (["hier", "dort"], 0)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (None, [], "quiz.csv does not exist"),
        ("", [], "quiz.csv is empty"),
        ('{"question": "Why?", "choices": ["x", "y"]}\n{"question": "H', [], "quiz.csv, line 2: not valid JSON"),
        (QUIZ.replace(";B\n", ";E\n"), [], 'quiz.csv, row 3: answer "E" is not one of A-B. Correct it'),
        (QUIZ, ["--columns", "qestion=A"], "The roles are question"),
        (QUIZ, ["--columns", "question=Prompt"], 'no column "Prompt". Its columns are 1 "id"'),
        (QUIZ, ["--separator", "::"], "one character"),
    ],
    ids=lambda _: "",
)
def test_bad_input_exits_2_with_a_message_and_no_rows(check, content, flags, message):
    status, rows, errors = check(content, *flags)
    assert (status, rows) == (2, [])
    assert message in errors
