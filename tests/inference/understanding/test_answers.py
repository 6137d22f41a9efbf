"""The questions are model-written. An empty answer is a query that is understood and finds nothing."""

import pytest

from support.asking import Asker, names
from support.harbour import TRIPLES
from tellapart.graphs import walking

OF_A_DATABASE = {
    "one step": {
        "What is the colour of Petrel?": "red",
        "What is Cora Tovey's salary?": "400",
        "Which city does Ben Rusk live in?": "Tarnby",
        "When was Dev Ulm born?": "1998-07-09",
        "What is the salary of Mr Ulm?": "300",
    },
    "direction": {
        "Who does Ben Rusk report to?": "Ada Quill",
        "Who reports to Ben Rusk?": "Cora Tovey|Dev Ulm",
        "Who does Ada Quill report to?": "",
        "Who reports to Dev Ulm?": "",
    },
    "the kind decides": {
        "Which boats are in Norway?": "Petrel|Skua|Fulmar",
        "Which ports are in Norway?": "Eskholm|Saltby",
        "Which sailors have the Radar licence?": "Ada Quill|Ben Rusk|Cora Tovey",
        "Which boats are in Northquay?": "",
    },
    "no named node": {
        "List all ports.": "Eskholm|Saltby|Varmouth|Northquay",
        "What are the names of the licences?": "Pilotage|Radar|Towing",
        "What are the different colours of boats?": "red|blue|green",
    },
    "conditions, and steps after them": {
        "Which red boats are in Eskholm?": "Petrel",
        "Which sailors in Tarnby have a salary over 700?": "Ada Quill",
        "What is the length of the blue boats in Varmouth?": "6",
        "Which sailors are on the red boats in Saltby?": "Cora Tovey",
    },
    "count, sum and mean": {
        "How many boats are there?": "5",
        "How many sailors report to Ada Quill?": "2",
        "How many boats are in Northquay?": "0",
        "What is the total salary of all sailors?": "3300",
        "What is the average length of the red boats?": "15",
    },
    "greatest and least": {
        "Who is the oldest sailor?": "Ada Quill",
        "Who is the youngest sailor?": "Dev Ulm",
        "Which boat is the longest?": "Skua",
        "Which sailor has the lowest salary?": "Dev Ulm",
        "What is the highest salary?": "900",
        "Which boat has the most sailors?": "Petrel",
        "What are the two longest boats?": "Skua|Gannet",
        "What is the colour of the shortest boat?": "blue",
    },
    "comparisons": {
        "Which boats are longer than 18?": "Skua|Gannet",
        "Which boats have a length of at least 18?": "Skua|Gannet|Fulmar",
        "Which sailors have a salary between 400 and 500?": "Ada Sarn|Cora Tovey",
        "Which boats are longer than Gannet?": "Skua",
        "Which sailors have a salary above the average?": "Ada Quill|Ben Rusk|Eli Vane",
        "Which ports have at least two boats?": "Eskholm|Varmouth",
        "Who was hired after 2003-10-17?": "Cora Tovey|Dev Ulm",
        "Who was hired in 2003?": "Ben Rusk|Ada Sarn",
        "Which sailors were born before March 1980?": "Ada Quill|Ben Rusk|Ada Sarn",
    },
    "yes or no": {
        "Does Ben Rusk report to Ada Quill?": "yes",
        "Does Ada Quill report to Ben Rusk?": "no",
        "Is Petrel red?": "yes",
        "Is Skua in Saltby?": "no",
    },
    "not and or": {
        "Which boats are not red?": "Skua|Gannet|Dunlin",
        "Which ports have no boats?": "Northquay",
        "Which sailors do not have a licence?": "Ada Sarn|Dev Ulm",
        "Which boats are red or green?": "Petrel|Fulmar|Gannet",
        "Which ports are in Brazil or Chile?": "Varmouth|Northquay",
        "Which boats are green or longer than 25?": "Gannet|Skua",
    },
}
OF_TRIPLES = {
    "direction": {
        "Who owns Zorvex?": "Nazen",
        "What does Zorvex own?": "Quilmar",
        "What is owned by Zorvex?": "Quilmar",
        "Who is the owner of Zorvex?": "Nazen",
        "What borders Hestin?": "Galdor",
    },
    "steps": {
        "Who audits the things that Nazen owns?": "Vesk|Dravik",
        "Where is the owner of Tusol located?": "Hestin",
        "What has the same owner as Kelmar?": "Zorvex",
    },
    "conditions": {"What is owned by Nazen and audited by Vesk?": "Kelmar"},
    "numbers": {
        "How many things does Vesk audit?": "2",
        "What has a population over 2,000?": "Hestin",
        "What has the smallest population?": "Galdor",
    },
    "yes or no": {"Does Nazen own Zorvex?": "yes", "Does Zorvex own Nazen?": "no"},
    "not and or": {
        "What is owned by Nazen but not audited by Vesk?": "Zorvex",
        "Who owns Tusol or Quilmar?": "Bolux|Zorvex",
    },
}


def rows(table):
    return [pytest.param(*it, id=f"{kind}: {it[0]}") for kind, own in table.items() for it in own.items()]


@pytest.mark.parametrize(("question", "expected"), rows(OF_A_DATABASE))
def test_a_question_on_a_database_gets_its_whole_answer(harbour, question, expected):
    harbour.check(question, expected)


@pytest.mark.parametrize(("question", "expected"), rows(OF_TRIPLES))
def test_a_question_on_triples_with_no_kinds_gets_its_whole_answer(firms, question, expected):
    firms.check(question, expected)


def test_an_answer_gives_its_reading_and_a_chain_of_the_graphs_own_facts(firms):
    answered = firms("Who audits the things that Nazen owns?")
    assert all(it in answered["reading"] for it in ("audit", "Nazen", "own"))
    assert answered["topics"] == ["Nazen"] and answered["answer"] == answered["answers"][0]["name"]
    assert answered["paths"] == [[{"relation": "owns", "inverse": False}, {"relation": "audits", "inverse": True}]]
    assert {it["name"]: [tuple(fact.values())[:3] for fact in it["facts"]] for it in answered["answers"]} == {
        "Vesk": [("Nazen", "owns", "Kelmar"), ("Vesk", "audits", "Kelmar")],
        "Dravik": [("Nazen", "owns", "Zorvex"), ("Dravik", "audits", "Zorvex")],
    }


def test_a_count_comes_with_the_facts_behind_it(firms):
    (answer,) = firms("How many things does Vesk audit?")["answers"]
    assert {it["tail"] for it in answer["facts"]} == {"Kelmar", "Tusol"}


def test_a_count_of_rows_names_them(harbour):
    assert harbour("How many licences are there?")["counted"] == ["Pilotage", "Radar", "Towing"]


def test_a_cut_list_says_so(harbour):
    answered = harbour("List all ports.", most=3)
    assert len(answered["answers"]) == 3 and answered["cut"] and "first 3 of 4" in answered["note"]
    assert not harbour("List all ports.", most=4)["cut"]


def test_a_noun_that_the_graph_cannot_check_gets_a_note(firms):
    answered = firms("Which company owns Tusol?")
    assert names(answered) == {"Bolux"} and 'no kind "company"' in answered["note"]


def test_a_search_is_not_cut_at_a_hub(tmp_path, monkeypatch):
    monkeypatch.setattr(walking, "_MOST_PER_STEP", 5)
    monkeypatch.setattr(walking, "_MOST_EDGES", 10)
    owned = [("Nazen", "owns", f"unit{number}") for number in range(40)]
    ask = Asker([*owned, ("Vesk", "audits", "unit20")], tmp_path)
    ask.check("Who audits the things that Nazen owns?", "Vesk")
    ask.check("How many things does Nazen own?", "40")


@pytest.mark.parametrize(
    ("wording", "question"),
    [
        ("is owned by", "Who owns Zorvex?"),
        ("{tail} is responsible for {head}", "Who is responsible for Zorvex?"),
        ("Whose property is {head}?", "Whose property is Zorvex?"),
    ],
)
def test_a_wording_names_a_relation_and_its_direction(tmp_path, wording, question):
    facts = [("Zorvex", "P127", "Nazen"), ("Quilmar", "P127", "Zorvex")]
    assert Asker(facts, tmp_path / "bare")(question)["answer"] is None
    Asker(facts, tmp_path / "worded", {"P127": [wording]}).check(question, "Nazen")


def test_a_graph_less_some_facts_answers_without_them_and_leaves_the_whole_one_alone(firms):
    less = firms.reader.on(firms.graph.without(TRIPLES[:1]))
    assert names(firms("What does Nazen own?", reader=less)) == {"Kelmar"}
    assert firms("Who owns Zorvex?", reader=less)["declined"] == "no_path"
    assert names(firms("What does Nazen own?")) == {"Kelmar", "Zorvex"}
