"""Model-written tables as people keep them, and questions on them that once got a wrong answer."""

import numpy as np
import pytest
from pandas import DataFrame

from support.asking import Asker
from tellapart.inference.understanding.reader import QuestionReader


def table(header, *rows):
    return DataFrame([it.split(",") for it in rows], columns=header.split(","))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    tables = {
        "customers": table("id,name,country", "1,Ada Quill,France", "2,Ben Rusk,Spain", "3,Cora Tovey,France"),
        "genres": table("id,name", "1,Thrillers", "2,Sagas"),
        "books": table("id,title,genre_id,price,pages", "1,Zorvex,1,9,120", "2,Kelmar,1,14,300", "3,Tusol,2,30,210"),
        "orders": table(
            "id,customer_id,order_date,shipped_date,ship_country,status,total",
            "11,1,2021-12-30,2022-01-04,Chile,Open,9",
            "12,1,2022-03-01,2022-01-04,Peru,Closed,14",
            "13,2,2021-05-06,2022-02-09,Peru,Open,23",
            "14,3,2021-07-08,2021-07-19,Peru,Closed,30",
        ),
        "lines": table(
            "id,order_id,book_id,quantity", "1,11,1,1", "2,12,2,1", "3,13,1,2", "4,13,2,1", "5,14,3,1", "6,14,1,4"
        ),
        "export": table(
            "employee_id,name,gender,salary,manager",
            "E1,Dev Ulm,M,900,",
            "E2,Eli Vane,F,600,Dev Ulm",
            "E3,Fay Wick,F,950,Dev Ulm",
        ),
    }
    return Asker(tables, tmp_path_factory.mktemp("shop"))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who is the highest paid employee?", "Fay Wick"),
        ("Who earns the most?", "Fay Wick"),
        ("How many women are there?", "2"),
        ("Which customers are French?", "Ada Quill|Cora Tovey"),
        ("What is the longest book?", "Kelmar"),
        ("What is the most expensive thriller?", "Kelmar"),
        ("How many orders were placed in 2022?", "1"),
        ("How many orders were shipped in 2022?", "3"),
        ("How many orders were shipped to Chile?", "1"),
        ("Which customers bought Kelmar?", "Ada Quill|Ben Rusk"),
        ("Which customers ordered both Zorvex and Kelmar?", "Ada Quill|Ben Rusk"),
        ("What is the total of the orders of Ada Quill?", "23"),
        ("What is the total for Ada Quill?", "23"),
        ("How much did Ada Quill spend?", "23"),
        ("How much do the Thrillers books cost?", "9|14"),
        ("Which book costs the most?", "Tusol"),
        ("Which customers bought Zorvex but not Kelmar?", "Cora Tovey"),
        ("Whose manager is Dev Ulm?", "Eli Vane|Fay Wick"),
        ("Whose salary is the highest?", "Fay Wick"),
        ("What are the totals of the orders of Ada Quill?", "9|14"),
    ],
)
def test_an_everyday_question_gets_its_whole_answer(shop, question, expected):
    shop.check(question, expected)


@pytest.mark.parametrize(
    "question",
    [
        "Who handled order 12?",
        "Who is Eli Vane?",
        "What has Ada Quill ordered?",
        "Which orders did Ben Rusk open?",
        "How much do the thrillers cost?",
    ],
)
def test_what_cannot_be_told_is_not_answered_with_a_neighbour(shop, question):
    assert shop(question)["answers"] == []


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    tables = {
        "people": table(
            "id,name,state,grade,age,parent_id,born,joined",
            "1,Ada Quill,CA,A,70,,1950-02-13,2011-01-14",
            "2,Ben Quill,IN,B,45,1,1975-03-14,2020-05-15",
            "3,Cora Quill,CA,B,43,1,1977-04-15,2015-06-16",
        ),
        "pets": table("id,name,species,owner_id,age,weight", "1,Rex,dog,2,4,31000", "2,Bolux,dog,3,7,12000"),
        "shops": table(
            "id,name,type,opened,closed,insured,status,team",
            "1,Zorvex,Bakery,1900-01-15,1990-03-15,yes,For Sale,Reds",
            "2,Kelmar,Florist,1950-02-15,1970-05-15,no,Under Offer,Reds",
        ),
    }
    return Asker(tables, tmp_path_factory.mktemp("family"))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which people are in CA?", "Ada Quill|Cora Quill"),
        ("which people are in ca", "Ada Quill|Cora Quill"),
        ("How many people are in IN?", "1"),
        ("Which people have grade A?", "Ada Quill"),
        ("Which people are NOT in CA?", "Ben Quill"),
        ("Who is the newest person?", "Ben Quill"),
        ("Which is the oldest shop?", "Zorvex"),
        ("Which shop closed first?", "Kelmar"),
        ("Which shops are uninsured?", "Kelmar"),
        ("bakeries opened before 1920", "Zorvex"),
        ("what is for sale", "Zorvex"),
        ("How many are under offer?", "1"),
        ("Who has a dog?", "Ben Quill|Cora Quill"),
        ("Whose pet is Rex?", "Ben Quill"),
    ],
)
def test_a_code_a_date_or_an_adjective_goes_where_it_is_meant(family, question, expected):
    family.check(question, expected)


@pytest.mark.parametrize(
    "question",
    [
        "How many people are in IT?",
        "How many people are in OK?",
        "How many people joined in may?",
        "Who are the sons of Ada Quill?",
        "Who is the father of Ben Quill?",
        "Which person has the oldest dog?",
        "Which pets weigh over 20 kg?",
    ],
)
def test_a_word_that_narrows_the_question_is_never_dropped(family, question):
    answered = family(question)
    assert answered["answers"] == [] and answered["declined"] != "no_path"


def test_a_superlative_in_a_relations_name_is_not_turned_round_or_dropped(tmp_path):
    peaks = [("Galdor", "Mount Avrel", "900"), ("Hestin", "Mount Brask", "700")]
    facts = [it for land, peak, metres in peaks for it in ((land, "highest point", peak), (peak, "elevation", metres))]
    facts += [it for land, peak, _ in peaks for it in ((land, "is a", "land"), (peak, "is a", "mountain"))]
    ask = Asker(facts, tmp_path)
    ask.check("What is the highest point of Galdor?", "Mount Avrel")
    assert ask("What is the lowest point in Galdor?")["answers"] == []
    assert ask("Which land has the highest point?")["answers"] == []


def test_what_a_thing_lacks_is_not_added_up_from_its_neighbours(tmp_path):
    facts = [(dish, "contains", it) for dish in ("Zorvex", "Kelmar") for it in ("Tusol", "Pemeth")]
    ask = Asker([*facts, ("Zorvex", "calories", "300"), ("Kelmar", "calories", "450")], tmp_path)
    ask.check("How many calories does Zorvex have?", "300")
    assert ask("How many calories does Tusol have?")["answers"] == []


@pytest.mark.parametrize("name", ["Zorvex Inc.", "Kelmar!"])
def test_a_stop_in_a_name_ends_no_sentence(tmp_path, name):
    Asker([("Ada Quill", "owns", name), ("Ben Rusk", "owns", "Tusol")], tmp_path).check(
        f"{name} is owned by whom?", "Ada Quill"
    )


def test_a_word_that_all_names_hold_stands_for_their_kind(tmp_path):
    facts = [("Ada Quill", "member of", "Search Team"), ("Ben Rusk", "member of", "Sales Team")]
    ask = Asker([*facts, ("Ada Quill", "based in", "Galdor"), ("Ben Rusk", "based in", "Hestin")], tmp_path)
    ask.check("Which team is Ada Quill on?", "Search Team")


def test_an_affix_that_changes_the_meaning_is_not_dropped(tmp_path):
    ask = Asker([("Ada Quill", "owns", "Rex"), ("Rex", "team", "Zorvex")], tmp_path)
    ask.graph.encode = lambda texts: np.array([["team" in it, 0.0] for it in texts])
    assert ask("Who is Rex's teammate?", reader=QuestionReader(ask.graph, {}, {}))["answers"] == []


def test_a_noun_that_is_only_near_a_kind_is_not_taken_for_all_of_it(tmp_path):
    def encode(texts):
        near = {"dogs": [1, 0.5, 0], "dog": [1, 0.5, 0], "pet": [1, 0, 0], "pets": [1, 0, 0]}
        return np.array([near.get(it, [0, 0, 0]) for it in texts], float)

    ask = Asker([("Rex", "is a", "pet"), ("Tom", "is a", "pet"), ("Rex", "weight", "9")], tmp_path)
    ask.graph.encode = encode
    reader = QuestionReader(ask.graph, {}, {})
    assert ask("How many pets are there?", reader=reader)["answer"] == "2"
    assert ask("How many dogs are there?", reader=reader)["answers"] == []
