import pytest

from support.asking import Asker, names
from support.rivers import FACTS


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("Which boats are haunted?", "haunted"),
        ("Who is the bravest sailor?", "bravest"),
        ("Which wooden boats are in Eskholm?", "wooden"),
        ("Who painted Petrel?", "painted"),
        ("Who frobs Petrel?", "frobs"),
        ("What is the religion of Ben Rusk?", "religion"),
        ("Why is Petrel red?", "Why"),
        ("How many boats are in each port?", "each"),
        ("What are the colour and length of Petrel?", "colour"),
    ],
)
def test_a_word_that_nothing_accounts_for_is_named(harbour, question, word):
    answered = harbour(question)
    assert (answered["declined"], answered["answer"], answered["answers"]) == ("not_understood", None, [])
    assert word in " ".join(answered["not_understood"]) and word in answered["note"]


@pytest.mark.parametrize(
    "question",
    [
        "Who owns Tusol in winter?",
        "Who secretly owns Tusol?",
        "Who owned Tusol in 1990?",
        "When did Bolux audit Quilmar?",
        "Which is the oldest thing that Nazen owns?",
        "What is the address of Nazen?",
    ],
)
def test_triples_do_not_answer_a_question_less_one_of_its_words(firms, question):
    assert firms(question)["answers"] == []


def test_an_unknown_noun_is_named_and_not_taken_for_any_relation_to_a_person(tmp_path):
    assert Asker(FACTS, tmp_path)("Who is the dentist of Oskel?").get("not_understood") == ["dentist"]


@pytest.mark.parametrize("question", ["", "?", "the of and", "boat " * 81, "\x00 ☃ {} %s \\"])
def test_what_is_no_question_is_declined_with_a_note(harbour, question):
    answered = harbour(question)
    assert answered["declined"] and answered["note"] and answered["answer"] is None


def test_a_missing_fact_is_told_apart_from_a_question_that_was_not_understood(harbour):
    answered = harbour("Who does Ada Quill report to?")
    assert (answered["declined"], answered["note"]) == ("no_path", "The graph has no such fact.")
    assert "Ada Quill" in answered["reading"] and "not_understood" not in answered


@pytest.mark.parametrize("name", ["Zorbax", "Ben Zorbax"])
def test_an_unknown_name_is_named(harbour, name):
    answered = harbour(f"Who reports to {name}?")
    assert answered["declined"] == "no_topic" and f'"{name}"' in answered["note"]


def test_a_part_of_a_name_that_fits_several_gives_a_question_for_each(tmp_path):
    ask = Asker([("Ada Quill", "owns", "Kelmar"), ("Ada Sarn", "owns", "Tusol")], tmp_path)
    ask.check("What does Ms Quill own?", "Kelmar")
    answered = ask("What does Ada own?")
    assert answered["declined"] == "ambiguous"
    asked_back = {it["text"]: ask(it["question"])["answer"] for it in answered["suggestions"]}
    assert asked_back == {"Ada Quill": "Kelmar", "Ada Sarn": "Tusol"}


def test_a_misspelt_name_gets_a_note_and_a_possessive_gets_none(harbour):
    answered = harbour("Which boats are in Varmuth?")
    assert names(answered) == {"Gannet", "Dunlin"} and answered["note"] == '"Varmuth" was taken to mean "Varmouth".'
    assert harbour("What is Cora Tovey's salary?")["note"] == ""


def test_a_question_with_two_readings_gives_a_question_for_each(tmp_path):
    ask = Asker([("Nazen", "home city", "Galdor"), ("Nazen", "work city", "Hestin")], tmp_path)
    answered = ask("What is the city of Nazen?")
    assert answered["declined"] == "ambiguous"
    asked_back = {it["text"]: ask(it["question"]) for it in answered["suggestions"]}
    assert sorted(it["answer"] for it in asked_back.values()) == ["Galdor", "Hestin"]
    assert all(it["reading"] == text for text, it in asked_back.items())
    assert ask(answered["suggestions"][0]["question"] + " or so")["declined"] == "not_understood"


def test_a_synonym_without_its_preposition_is_another_verb(tmp_path):
    ask = Asker(FACTS, tmp_path)
    ask.check("What runs through Galdor?", "Avrel")
    assert ask("Who runs Galdor?")["not_understood"] == ["runs"]
