import pytest

from tellapart.data_builders.explanations.targets import statements_from_reference

ROW = {"question": "Where can you buy a magazine?", "choices": ["outside", "bookstore", "doctor"], "label": 1}
FITS, AGAINST = "A bookstore sells many a magazine.", "You cannot buy a magazine from a doctor."


def test_the_sentences_that_tie_a_choice_to_the_question_are_taken():
    reference = f"A bookstore is a shop with books. {FITS.lower()} A doctor does not mend old cars. {AGAINST}"
    assert statements_from_reference(ROW | {"reference_explanation": reference}) == ["", FITS, AGAINST]


@pytest.mark.parametrize(
    "sentence",
    [
        "Outside is not a place.",
        "Outside is not a magazine.",
        "A doctor often keeps an old magazine.",
        "You cannot buy a magazine outside or from a doctor.",
        "You buy a magazine in a bookstore and not from a doctor.",
        f"You cannot buy a magazine from a doctor {'very ' * 20}often.",
        "",
    ],
)
def test_a_sentence_that_says_nothing_against_just_one_choice_is_no_target(sentence):
    assert statements_from_reference(ROW | {"reference_explanation": sentence}) == ["", "", ""]


def test_nothing_is_said_against_a_further_right_choice():
    assert not any(statements_from_reference(ROW | {"reference_explanation": AGAINST, "also_right": [2]}))
