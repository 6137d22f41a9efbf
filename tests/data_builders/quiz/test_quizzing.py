import csv
import random
from collections import Counter

import pytest

from support.rivers import FACTS
from support.running import run_cli
from tellapart import InputError, QuestionsBuilder, compile_graph, quiz
from tellapart.data_builders.paths.rows import RowWriter
from tellapart.data_builders.paths.sampling import PathSampler
from tellapart.data_builders.questions.reader import read_questions
from tellapart.data_builders.quiz.lexicon import GAP, Lexicon
from tellapart.data_builders.quiz.quizzing import write_quiz
from tellapart.graphs.querying.predicates import Predicate, stated_by


@pytest.fixture(scope="module")
def questions(rivers):
    return quiz(rivers, count=150)


@pytest.mark.parametrize(
    ("name", "form", "words", "inverse"),
    [
        ("owns", "verb", "own", False),
        ("WRITTEN_BY", "verb", "write", True),
        ("worksFor", "verb", "work for", False),
        ("studied_at", "verb", "study at", False),
        ("may treat", "verb", "treat", False),
        ("phosphorylates", "verb", "phosphorylate", False),
        ("isLocatedIn", "copula", "located in", False),
        ("IsA", "copula", "a kind of", False),
        ("CapableOf", "copula", "capable of", False),
        ("has_symptoms", "noun", "symptom", False),
        ("http://example.org/ontology#birthPlace", "noun", "birth place", False),
        ("capital_of", "noun", "capital", True),
        ("country of origin", "noun", "country of origin", False),
        ("rdfs:subClassOf", "noun", "subclass", True),
        ("coOccursWith", "verb", "co-occur with", False),
        ("OLDER_THAN", "copula", "older than", False),
        ("disjointWith", "copula", "disjoint with", False),
        ("usedToMake", "copula", "used to make", False),
        ("firstRecorded", "copula", "first recorded in", False),
        ("lastModifiedBy", "copula", "last modified by", False),
        ("dateCreated", "copula", "created on", False),
        ("creditsRequired", "noun", "required credit", False),
        ("first name", "noun", "first name", False),
    ],
)
def test_a_relations_name_is_read_in_any_style(name, form, words, inverse):
    first = stated_by(name)[0]
    assert (first.form, first.words, first.inverse) == (form, words, inverse)


def test_every_kind_is_written_in_varied_words_with_facts_of_the_graph(questions):
    assert set(Counter(it["kind"] for it in questions)) == {"1-hop", "2-hop", "3-hop", "not", "both"}
    assert len({it["question"].replace(it["topics"][0], "") for it in questions}) > 90
    assert {it["label"] for it in questions} == {0, 1, 2, 3}
    for it in questions:
        assert all(tuple(fact.values())[:3] in FACTS for fact in it["facts"])
        assert len({*it["choices"], *it["topics"]}) == len(it["choices"]) + len(it["topics"])


def test_no_wrong_choice_is_true_even_by_a_chain_or_the_other_way_round(questions):
    def reached(nodes, relation, forward):
        edges = [(h, t) if forward else (t, h) for h, name, t in FACTS if name == relation]
        edges += [edge[::-1] for edge in edges] * (relation == "borders")
        ends = {end for start, end in edges if start in nodes}
        return ends | reached(ends, relation, forward) if relation == "is a" and ends else ends

    for it in questions:
        true, length = None, int(it["kind"][0]) if it["kind"][0].isdigit() else 1
        for number, topic in enumerate(it["topics"]):
            nodes, at = {topic}, topic
            for head, relation, tail, _ in (fact.values() for fact in it["facts"][number * length :][:length]):
                nodes, at = reached(nodes, relation, head == at), tail if head == at else head
            true = nodes if true is None else true & nodes
        odd_ones = [at for at, choice in enumerate(it["choices"]) if (choice in true) != (it["kind"] == "not")]
        assert odd_ones == [it["label"]], it


def test_wrong_choices_are_of_the_right_kind_and_near_the_topic(rivers):
    asked = [it for it in quiz(rivers, count=90, hops=1) if it["kind"] == "1-hop"]
    asked = [it for it in asked if it["facts"][0]["relation"] == "has_mayor" and it["facts"][0]["head"] in it["topics"]]
    founders = {head: tail for head, relation, tail in FACTS if relation == "FOUNDED_BY"}
    assert asked and all(choice in founders.values() for it in asked for choice in it["choices"])
    assert sum(founders[it["topics"][0]] in it["choices"] for it in asked) > len(asked) / 2


def test_a_relation_with_few_values_gets_fewer_choices_and_none_of_another_kind(tmp_path):
    soils = {"peat", "chalk"}
    facts = [(f"plot {n}", *it) for n in range(8) for it in [("soil", sorted(soils)[n % 2]), ("team", f"team {n}")]]
    asked = quiz(compile_graph(facts, tmp_path / "graph"), count=40, hops=1)
    choices = [set(it["choices"]) for it in asked if it["choices"][it["label"]] in soils]
    assert choices and all(it == soils for it in choices)


@pytest.mark.parametrize(
    ("relation", "sound", "broken"),
    [
        ("GROWS_IN", "grow in", "in by"),
        ("subClassOf", "a subclass of", "is subclass"),
        ("sameAs", "the same", "is same"),
    ],
)
def test_a_quiz_is_in_sound_english(tmp_path, relation, sound, broken):
    facts = [(f"left {n}", relation, f"right {(n + step) % 9}") for n in range(9) for step in range(3)]
    text = " ".join(it["question"] for it in quiz(compile_graph(facts, tmp_path / "graph"), count=40))
    assert sound in text and broken not in text


def test_an_ontologys_subclass_relation_is_also_asked_for_in_everyday_words(tmp_path):
    graph = compile_graph([("oak", "subClassOf", "tree"), ("tree", "subClassOf", "plant")], tmp_path / "graph")
    (words,) = Lexicon(PathSampler(graph.walker, random.Random(0)), {}).relations
    assert Predicate("copula", "a kind of") in words.loose and Predicate("noun", "type") not in words.loose
    upward, downward = words.loose_questions
    assert f"what type is {GAP}" in upward and f"what are the types of {GAP}" in downward


def test_the_seed_decides_the_questions_and_hops_their_length(rivers, questions):
    assert quiz(rivers, count=20) == questions[:20] != quiz(rivers, count=20, seed=1)
    assert {it["kind"] for it in quiz(rivers, count=9, hops=[2, 3])} == {"2-hop", "3-hop", "not"}


@pytest.mark.parametrize("ending", ["jsonl", "json", "csv", "xlsx"])
def test_each_kind_of_file_reads_back_as_written(rivers, questions, tmp_path, capsys, ending):
    assert run_cli(capsys, "quiz", rivers.folder, "--out", tmp_path / f"q.{ending}", "--count", 40).code == 0
    read = [(it.question, list(it.choices), it.label) for it in read_questions(tmp_path / f"q.{ending}")]
    assert read == [(it["question"], it["choices"], it["label"]) for it in questions[:40]]


def test_the_card_calls_such_questions_generated(rivers, questions, tmp_path, caplog):
    caplog.set_level("INFO", "tellapart")
    card = (QuestionsBuilder(train=questions[:8], graph=rivers).save(tmp_path / "data") / "README.md").read_text()
    assert "**The questions are generated**" in card and "synthetic" in card
    assert "the given rows" not in caplog.text


def test_a_users_wordings_replace_a_code_and_keep_its_direction(tmp_path):
    graph = compile_graph([(f"Firm{n}", "P127", f"Holder{n}") for n in range(12)], tmp_path / "graph")
    wordings = {"P127": ["{tail} owns {head}", "Whose property is {head}?"]}
    asked = [it for it in quiz(graph, count=60, hops=1, wordings=wordings) if it["kind"] == "1-hop"]
    texts = {it["question"].replace(it["topics"][0], it["topics"][0].rstrip("0123456789")) for it in asked}
    assert "Whose property is Firm?" in texts and not any("p127" in text.lower() for text in texts)
    assert any("Holder own" in text or "by Holder" in text for text in texts)
    assert not any("Firm own" in text or "owns Holder" in text for text in texts)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"wordings": {"flows into": "feeds"}}, 'item 1: the graph has no relation "flows into". It has'),
        ({"wordings": {"borders": "Who touches {x}?"}}, "is no wording"),
        ({"wordings": [{"relation": "borders", "text": "touches"}]}, 'a column with the header "wording"'),
        ({"hops": 4}, "--hops is 4"),
        ({"count": 0}, "--count is 0"),
        ({"out": "quiz.docx"}, "Give one of .jsonl"),
    ],
)
def test_bad_input_is_named(rivers, given, message):
    with pytest.raises(InputError, match=message):
        quiz(rivers, **given)


def test_a_tiny_graph_gives_what_it_can_or_says_why_not(tmp_path, caplog):
    graph = compile_graph([("cat", "eats", "fish"), ("cow", "eats", "grass")], tmp_path / "two")
    assert 0 < len(quiz(graph)) < 10 and "gave only" in caplog.text
    with pytest.raises(InputError, match="no path"):
        quiz(compile_graph([("cat", "eats", "fish")], tmp_path / "one"))


def test_training_questions_mark_their_topics_whatever_the_names_hold(tmp_path):
    names = ["{x}", "a|b", "50% \\1", "Zoë"]
    relations = ["has {wh}", "of", "by", "42", "is", "has", "not", "导演", "-", "in the"]
    facts = [(names[at % 4], relation, names[(at + 1 + at // 4) % 4]) for at, relation in enumerate(relations)]
    chance = random.Random(0)
    sampler = PathSampler(compile_graph(facts, tmp_path / "graph").walker, chance)
    rows = list(RowWriter(sampler, Lexicon(sampler, {}), chance, lambda _: True).rows(400))
    assert len(rows) == 400 and all(row["question"][slice(*row["topics"][0])] in names for row in rows)
    assert 30 < sum(not row["right"] for row in rows) < 110 and any(row["denied"] for row in rows)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize(
    "names", [["-OH", "=O", "-NH2", "@me", "+x", "'+'", "'=y", "-5", "'tis"], ["A", "B", "C", "D"], ["1", "2", "3"]]
)
def test_a_quiz_reads_back_as_it_was_written_and_holds_no_formula(tmp_path, suffix, names):
    facts = [(f"Thing {letter}", "has group", name) for letter, name in zip("PQRSTUVWX", names, strict=False)]
    written = quiz(facts, out := tmp_path / f"quiz.{suffix}", count=30, hops=1)
    assert {choice for it in written for choice in it["choices"]} >= set(names)
    for some in (written, *([it] for it in written[:8])):
        write_quiz(out, some)
        read = [(it.question, list(it.choices), it.label) for it in read_questions(out)]
        assert read == [(it["question"], it["choices"], it["label"]) for it in some]
        cells = [cell for row in csv.reader(out.read_text().splitlines()) for cell in row] if suffix == "csv" else []
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@")) and cell != "-5"]


def test_an_apostrophe_in_a_users_own_quiz_is_text(tmp_path):
    (path := tmp_path / "own.csv").write_text("id,question,A,B,answerKey\n1,Which character adds?,'+','-',A\n")
    assert read_questions(path)[0].choices == ("'+'", "'-'")


@pytest.mark.parametrize(
    "same", [("1.5", "1.50"), ("1,000", "1000.0"), ("0.5 kg", ".50kg"), ("−2e3", "-2000"), ("07", "+7"), ("2,5", "2.5")]
)
def test_another_spelling_of_the_right_number_is_never_a_wrong_choice(same):
    sizes = dict(zip(["Bolux", "Vesk", "Nazen", "Defix"], [*same, "15", "-1.5"], strict=True))
    questions = quiz([(name, "has size", size) for name, size in sizes.items()], count=50, hops=1)
    alike = {*same, "Bolux", "Vesk"}
    about = [it for it in questions if it["kind"] == "1-hop" and it["topics"][0] in alike]
    assert len(about) > 1
    for it in about:
        assert alike.intersection(it["choices"]) == {it["choices"][it["label"]]}, it
