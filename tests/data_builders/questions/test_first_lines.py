import pytest

from support.files import save
from tellapart.data_builders.questions.reader import read_questions
from tellapart.storage.errors import InputError
from tellapart.storage.tables.reader import TableOptions

AIKEN = "A. river\nB. sky\nANSWER: A\n\nWhere do birds fly?\nA. river\nB. sky\nANSWER: B\n"


def test_a_title_does_not_become_part_of_the_first_question(tmp_path):
    with pytest.raises(InputError, match='line 1: "Animal homes" could be a heading'):
        read_questions(save(tmp_path, "quiz.txt", f"Animal homes\nWhere do fish live?\n{AIKEN}"))


@pytest.mark.parametrize("stem", ["Where do most\nfish live?", "Fish swim.\nWhere?", "1. Animal homes\nWhere?"])
def test_a_first_question_may_have_several_lines(tmp_path, stem):
    assert read_questions(save(tmp_path, "quiz.txt", f"{stem}\n{AIKEN}"))[0].question == stem


def test_a_header_of_unknown_names_does_not_become_a_question(tmp_path):
    rows = "Wo leben Fische?,im Fluss,im Sand\nWo fliegen Vögel?,am Himmel,im Fels\n"
    path, columns = (
        save(tmp_path, "quiz.csv", f"Frage,Richtig,Falsch\n{rows}"),
        {"question": "1", "answer": "2", "incorrect": "3"},
    )
    with pytest.raises(InputError, match='row 1: "Frage" could be a header.*--header-row 1'):
        read_questions(path, TableOptions(columns=columns))
    assert [len(read_questions(path, TableOptions(columns=columns, header_row=row))) for row in (1, 0)] == [2, 3]
    assert len(read_questions(save(tmp_path, "quiz.csv", rows), TableOptions(columns=columns))) == 2
