import json
import random

import pytest

from support.rivers import FACTS, MAYORS, RIVERS, TOWNS
from tellapart import TableOptions, compile_graph
from tellapart.data_builders.questions.records import Question
from tellapart.inference.reasons.reasoner import Reasoner


@pytest.fixture
def explain(rivers):
    def run(question, choices, pick=0, graph=rivers, **key):
        return Reasoner(graph).explain(Question("", question, tuple(choices), **key), pick)

    return run


def texts(explained):
    return [it["text"] for it in explained["reasons"]]


def cited(reason):
    return [(it["head"], it["relation"], it["tail"]) for it in reason["facts"]]


def test_each_wrong_choice_is_held_against_the_answer(explain):
    explained = explain("Who is the mayor of Galdor?", ["Ada Quill", "Ada Tovey", "Ben Ulm", "Zed Zorn"])
    assert texts(explained) == [
        '"Ada Quill" is the answer: the graph says Galdor has the mayor Ada Quill.',
        '"Ada Tovey" is not the answer: the graph says Galdor was founded by Ada Tovey, whereas Galdor has the mayor '
        "Ada Quill.",
        '"Ben Ulm" is not the answer: the graph says Pravia has the mayor Ben Ulm, but has no fact that links this '
        'choice to "Galdor".',
        '"Zed Zorn" is not the answer, and it was not found in the graph.',
    ]
    assert [len(it["facts"]) for it in explained["reasons"]] == [1, 2, 1, 0] and "key" not in explained


def test_a_silent_graph_is_said_to_be_silent(explain):
    explained = explain("What is near Galdor?", ["hill", "landform"])
    assert all("the graph has no fact" in it["text"] and not it["facts"] for it in explained["reasons"])
    assert all("nothing in the question" in it for it in texts(explain("What is tall?", ["hill", "canal"])))


def test_a_choice_with_the_same_fact_as_the_answer_is_not_ruled_out(explain):
    _, twin, _ = texts(explain("Which town does Avrel flow through?", ["Galdor", "Ivrith", "Hestin"]))
    assert twin.endswith("the graph does not rule it out: it also says Avrel flows through Ivrith.")


def test_a_second_concept_tells_apart_choices_that_share_the_first(explain):
    right, wrong = texts(explain("Which town do both Avrel and Corvin flow through?", ["Ivrith", "Galdor"]))
    assert "Avrel flows through Ivrith" in right and "Corvin flows through Ivrith" in right
    assert wrong.endswith('Avrel flows through Galdor, but has no fact that links this choice to "Corvin".')


def test_a_key_that_the_graph_contradicts_gets_no_made_up_support(explain):
    explained = explain("Who is the mayor of Galdor?", ["Ada Quill", "Ada Tovey"], label=1)
    assert (explained["key"], explained["agrees_with_key"]) == ("Ada Tovey", False)
    assert texts(explained) == [
        '"Ada Quill", which the model picked, is not the answer, although the graph says Galdor has the mayor '
        "Ada Quill.",
        '"Ada Tovey" is the answer, but the graph says Galdor was founded by Ada Tovey, and does not say that Galdor '
        "has the mayor Ada Tovey.",
    ]


def test_further_right_choices_and_twins_are_answers_too(explain):
    choices = ["Galdor", "Ivrith", "Galdor", "Hestin"]
    explained = explain("Which town does Avrel flow through?", choices, 1, label=0, also_right=(1,))
    assert ["is a right answer" in it for it in texts(explained)] == [True, True, True, False]
    assert explained["agrees_with_key"]


def test_which_is_not_cites_the_others_and_calls_no_missing_fact_false(explain):
    right, *wrong = texts(explain("Which town does Avrel NOT flow through?", ["Hestin", "Galdor", "Ivrith"]))
    assert right.startswith('"Hestin" is the answer: ') and right.endswith("not say that Avrel flows through Hestin.")
    assert wrong[0].endswith("the question asks what is not so, and the graph says Avrel flows through Galdor.")
    mistaken = texts(explain("Which town does Avrel not flow through?", ["Galdor", "Hestin", "Ivrith"]))
    assert mistaken[0] == '"Galdor" is the answer, although the graph says Avrel flows through Galdor.'


def test_chains_of_facts_are_cited_whole(explain):
    right, wrong = explain("Who is the mayor of a town that Avrel flows through?", ["Ada Sarn", "Ada Rusk"])["reasons"]
    assert right["text"].endswith("Avrel flows through Ivrith, which has the mayor Ada Sarn.")
    assert cited(right) == [("Avrel", "flowsThrough", "Ivrith"), ("Ivrith", "has_mayor", "Ada Sarn")]
    assert "does not lead from" in wrong["text"]
    deep, _ = explain("Which of these is a landform?", ["Avrel", "Galdor"])["reasons"]
    assert deep["text"].endswith("Avrel is a kind of landform, by way of canal, waterway.") and len(deep["facts"]) == 3


def test_an_edge_with_a_sentence_of_its_own_is_quoted(explain, tmp_path):
    edges = [{"source": "Avrel", "target": "Galdor", "description": "Avrel floods Galdor each spring.", "weight": 1}]
    (tmp_path / "relationships.jsonl").write_text("".join(json.dumps(it) + "\n" for it in edges))
    options = TableOptions(columns={"sentence": "description"})
    graph = compile_graph(tmp_path / "relationships.jsonl", tmp_path / "graph", options=options)
    right, _ = texts(explain("What does Avrel flood?", ["Galdor", "none of the above"], graph=graph))
    assert right.endswith('"Avrel floods Galdor each spring".')


def test_every_cited_fact_is_in_the_graph_and_named_in_its_sentence(explain):
    chance, names, count = random.Random(0), [*RIVERS, *TOWNS, *MAYORS, "stream", "waterway", "landform"], 0
    forms = ["What borders {}?", "Which is not in {} or {}?", "Who founded a town that {} flows through?", "{}, {}?"]
    for _ in range(150):
        question, choices = chance.choice(forms).format(*chance.sample(names, 2)), chance.sample(names, 5)
        explained = explain(question, choices, chance.randrange(5), label=chance.randrange(-1, 5))
        assert [it["choice"] for it in explained["reasons"]] == choices
        for reason in explained["reasons"]:
            assert reason["facts"] or "not " in reason["text"].split("answer", 1)[1] or "no fact" in reason["text"]
            for head, relation, tail in cited(reason):
                assert (head, relation, tail) in FACTS and head in reason["text"] and tail in reason["text"]
                count += 1
    assert count > 200


def test_two_nodes_for_one_word_of_the_question_count_as_one(explain, tmp_path):
    graph = compile_graph([("humans", "CapableOf", "die"), ("human", "CapableOf", "write")], tmp_path / "graph")
    _, other = texts(explain("We are all human, and we all what?", ["die", "write"], graph=graph))
    assert "does not rule it out" in other and "no fact" not in other


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    facts = [("Paris", "capital_of", "France"), ("Lyon", "city_in", "France"), ("penguin", "cannot", "fly")]
    facts += [("Jupiter", "larger_than", "Earth"), ("Earth", "larger_than", "Mars")]
    facts += [("owl", "eats", "mouse"), ("mouse", "eats", "grain")]
    facts += [("France", "borders", "Switzerland"), ("Spain", "borders", "France")]
    return compile_graph(facts, tmp_path_factory.mktemp("atlas") / "graph")


def test_a_choice_may_repeat_a_concept_of_the_question(explain, atlas):
    right, _ = texts(explain("What is the capital of France?", ["Paris, France", "Lyon, France"], graph=atlas))
    assert right.endswith("is the answer: the graph says Paris is the capital of France.")
    _, wrong = texts(explain("Which is larger, Jupiter or Earth?", ["Jupiter", "Earth"], graph=atlas))
    assert wrong == '"Earth" is not the answer: the graph says Jupiter is larger than Earth.'


@pytest.mark.parametrize(
    ("question", "right", "backward"),
    [
        ("Which is larger than Earth?", "Jupiter", "Mars"),
        ("What is Earth larger than?", "Mars", "Jupiter"),
        ("What eats a mouse?", "owl", "grain"),
        ("What does a mouse eat?", "grain", "owl"),
    ],
)
def test_a_fact_the_wrong_way_round_supports_no_answer(explain, atlas, question, right, backward):
    assert texts(explain(question, [right, backward], graph=atlas))[0].startswith(f'"{right}" is the answer: the graph')
    mistaken, overruled = texts(explain(question, [backward, right], graph=atlas))
    assert "is the answer, but" in mistaken and "is not the answer, although" in overruled
    assert "is the answer, although" in texts(explain(question, [backward, "Lyon"], graph=atlas))[0]


def test_a_mutual_relation_counts_either_way_and_a_denial_counts_against(explain, atlas):
    assert "does not rule it out" in texts(explain("What borders France?", ["Spain", "Switzerland"], graph=atlas))[1]
    mistaken, _ = texts(explain("Which bird can fly?", ["penguin", "owl"], graph=atlas))
    assert mistaken == '"penguin" is the answer, although the graph says penguin cannot fly.'
