import pytest

from support.files import save
from tellapart.data_builders.questions.reader import read_questions
from tellapart.storage.errors import InputError

AIKEN = "A. river\nB. sky\nANSWER: A\n\nWhere do birds fly?\nA. river\nB. sky\nANSWER: B\n"


def test_a_title_does_not_become_part_of_the_first_question(tmp_path):
    with pytest.raises(InputError, match='line 1: "Animal homes" could be a heading'):
        read_questions(save(tmp_path, "quiz.txt", f"Animal homes\nWhere do fish live?\n{AIKEN}"))


@pytest.mark.parametrize("stem", ["Where do most\nfish live?", "Fish swim.\nWhere?", "1. Animal homes\nWhere?"])
def test_a_first_question_may_have_several_lines(tmp_path, stem):
    assert read_questions(save(tmp_path, "quiz.txt", f"{stem}\n{AIKEN}"))[0].question == stem
