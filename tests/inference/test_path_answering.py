import pytest
from transformers import AutoTokenizer

from support.rivers import FACTS, dictate
from support.topics import topic_encoder
from tellapart import PathsModel, PathsProcessor, compile_graph
from tellapart.data_builders.questions.reader import read_open_questions
from tellapart.data_builders.questions.records import Question
from tellapart.evaluation.open_scores import score_open
from tellapart.inference.model_folder import LoadedModel
from tellapart.inference.path_answering import PathAnswerer
from tellapart.report.page import write_report


@pytest.fixture(scope="module")
def loaded(backbone):
    return LoadedModel(
        PathsModel.from_backbone(backbone()).eval(), PathsProcessor(AutoTokenizer.from_pretrained(backbone()))
    )


@pytest.fixture
def ask(loaded, rivers):
    def answer(question, *paths, choices=(), graph=rivers, most=100, **reading):
        answerer = dictate(PathAnswerer(loaded, graph), *paths, **reading)
        return answerer.answer([Question("", question, choices)], max_answers=most)[0]

    return answer


def names(answered):
    return {it["name"] for it in answered["answers"]}


def test_each_answer_comes_with_a_chain_of_the_graphs_own_facts(ask):
    answered = ask("who runs the towns on Avrel?", ["flowsThrough", "has_mayor"])
    assert (
        names(answered) == {"Ada Quill", "Ada Sarn", "Ada Ulm"} and answered["answer"] == answered["answers"][0]["name"]
    )
    assert answered["topics"] == ["Avrel"] and not answered["cut"] and answered["declined"] is None
    for it in answered["answers"]:
        first, second = (tuple(fact.values())[:3] for fact in it["facts"])
        assert first in FACTS and second in FACTS and it["probability"] > 0.99
        assert (first[0], first[2], second[2]) == ("Avrel", second[0], it["name"])


def test_two_conditions_give_what_meets_both(ask):
    answered = ask("where do Avrel and Corvin meet?", ["flowsThrough"], ["flowsThrough"], joined=True)
    assert names(answered) == {"Ivrith", "Kelmar"}
    assert {fact["head"] for fact in answered["answers"][0]["facts"]} == {"Avrel", "Corvin"}
    apart = ask("where do Avrel and Brask meet?", ["flowsThrough"], ["flowsThrough"], joined=True)
    assert apart["answer"] is None and "both" in apart["note"]


def test_it_declines_and_says_why(ask):
    for reason, answered in {
        "no_topic": ask("who runs Zorbax?", ["has_mayor"]),
        "no_path": ask("who runs Avrel?", ["has_mayor"]),
        "needs_choices": ask("who does not run Galdor?", ["has_mayor"], denied=True),
    }.items():
        assert (answered["answer"], answered["answers"], answered["declined"]) == (None, [], reason)


def test_it_says_when_a_name_was_only_guessed(ask):
    assert ask("who runs Jorvalle?", ["has_mayor"])["note"] == '"Jorvalle" was taken to mean "Jorvale".'


def test_a_possessive_gets_no_note(ask):
    answered = ask("who is Jorvale's mayor?", ["has_mayor"])
    assert answered["answer"] and answered["note"] == ""


def test_a_part_of_a_name_is_a_topic_only_if_one_name_fits(ask, tmp_path):
    graph = compile_graph([("Galdor", "has_mayor", "Ada Quill"), ("Hestin", "has_mayor", "Ada Rusk")], tmp_path / "g")
    assert ask("what does Ms Quill run?", ["~has_mayor"], graph=graph)["answer"] == "Galdor"
    assert ask("what does Ada run?", ["~has_mayor"], graph=graph)["declined"] == "no_topic"


def test_it_says_when_a_name_in_the_question_was_not_used(ask):
    answered = ask("where does Avrel flow, apart from Galdor?", ["flowsThrough"], ["flowsThrough"])
    assert "Galdor" in names(answered) and 'also names "Galdor", which the answer does not' in answered["note"]
    assert not ask("where do Avrel and Corvin meet?", ["flowsThrough"], ["flowsThrough"], joined=True)["note"]


def test_a_cut_list_says_so(ask):
    answered = ask("where does Avrel flow?", ["flowsThrough"], most=2)
    assert len(answered["answers"]) == 2 and answered["cut"] and "first 2 of 3" in answered["note"]


@pytest.mark.parametrize("choices", [(), ("Ada Quill", "Ben Ulm")])
def test_a_question_that_is_too_long_to_read_is_doubted(ask, choices):
    assert not ask("who runs Galdor?", ["has_mayor"], choices=choices)["doubts"]
    (doubt,) = ask("who runs Galdor" + " team" * 100, ["has_mayor"], choices=choices)["doubts"]
    assert doubt["kind"] == "guess" and "read only 64 of" in doubt["text"]


def test_a_new_fact_changes_the_answer(ask, tmp_path):
    graph = compile_graph([*FACTS, ("Avrel", "has_mayor", "Cy Vane")], tmp_path / "graph")
    assert ask("who runs Avrel?", ["has_mayor"], graph=graph)["answer"] == "Cy Vane"


def test_choices_are_told_apart_by_the_path_and_deleting_its_fact_removes_the_lead(ask):
    answered = ask("who runs Galdor?", ["has_mayor"], choices=("Ada Tovey", "Ada Quill", "nobody"))
    (fact,) = answered["evidence"]["facts"]
    assert answered["answer"] == "Ada Quill" and answered["probabilities"][1] > 0.99
    assert (
        fact["text"] == "Galdor has mayor Ada Quill"
        and fact["worth"] > 5
        and '"nobody"' in answered["evidence"]["note"]
    )
    denied = ask("where does Avrel not flow?", ["flowsThrough"], choices=("Galdor", "Hestin", "Kelmar"), denied=True)
    assert denied["answer"] == "Hestin" and {it["tail"] for it in denied["evidence"]["facts"]} == {"Galdor", "Kelmar"}
    assert "guess" in ask("who runs Zorbax?", ["has_mayor"], choices=("Ada Quill", "Ada Rusk"))["evidence"]["note"]


def test_scores_count_a_declined_question_as_wrong(loaded, rivers, tmp_path):
    (tmp_path / "q.csv").write_text(
        "Question,Answers\nwhere does Avrel flow,\"['Galdor', 'ivrith', 'Kelmar']\"\nwhere does Brask flow,Pravia\n"
        "where does Corvin flow,\"['Ivrith', 'Kelmar', 'Morvan', 'Oskel', 'Pravia']\"\nwhere does Zorbax flow,Galdor\n"
        "where does Galdor flow,[]\nwhere does Dulmar flow,\n"
    )
    report = score_open(
        dictate(PathAnswerer(loaded, rivers), ["flowsThrough"]), read_open_questions(tmp_path / "q.csv")
    )
    assert (report["n"], report["hits_at_1"], report["coverage"]) == (4, 0.5, 0.75)
    assert report["f1"] == pytest.approx((1 + 0.75) / 4) and report["declined"] == {"no_topic": 1}
    assert (report["right"], report["wrong"]) == (1, 2)
    assert report["unanswerable"] == {"n": 1, "declined": {"no_path": 1}}


def test_scoring_warns_of_answers_that_are_not_in_the_graph(loaded, rivers, caplog):
    rows = [{"question": "where does Avrel flow", "answers": it} for it in ("Galdor", "Pravia", "Oskel|Pravia", "Zed")]
    score_open(dictate(PathAnswerer(loaded, rivers), ["flowsThrough"]), read_open_questions(rows))
    assert 'is in the graph: 1. The first such answer is "Zed"' in caplog.text


def test_the_report_shows_names_as_text(ask, tmp_path):
    graph = compile_graph([("Galdor", "has_mayor", "<script>x</script>")], tmp_path / "graph")
    write_report(tmp_path / "page.html", graph, ask("who runs Galdor? <b>", ["has_mayor"], graph=graph))
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;x" in page and "has mayor" in page and "<script" not in page and "<b>" not in page


def test_reasons_follow_the_path_that_the_model_took(loaded, rivers):
    question = Question("", "Who comes to mind for Avrel?", ("Ada Ulm", "Ben Quill", "Ben Ulm"))
    for relation, said in (("has_mayor", "has the mayor"), ("FOUNDED_BY", "was founded by")):
        answerer = dictate(PathAnswerer(loaded, rivers), ["flowsThrough", relation])
        (answered,) = answerer.answer([question], explain=True)
        assert said in answered["reasons"][answered["prediction"]]["text"]


@pytest.fixture
def guessing(loaded, monkeypatch):
    monkeypatch.setattr(loaded.model.config, "guess_by_meaning", 7.0)
    monkeypatch.setattr(loaded.model.config, "guess_by_edges", 2.0)


def test_where_no_path_fits_an_edge_to_the_question_decides_and_is_shown(ask, guessing):
    answered = ask("who matters to Galdor?", choices=("Ben Ulm", "Ada Quill"))
    assert answered["probabilities"] == pytest.approx([0.2, 0.8]) and "guess" in answered["evidence"]["note"]
    assert [(it["head"], it["tail"]) for it in answered["evidence"]["facts"]] == [("Galdor", "Ada Quill")]
    for denying in ("Who is not the mayor of Galdor?", "Which of them is not the mayor of Galdor?"):
        assert ask(denying, choices=("Ada Quill", "Ben Ulm"))["answer"] == "Ben Ulm"


def test_meaning_decides_a_guess_but_not_against_a_path_that_fits(ask, guessing, monkeypatch, backbone, tmp_path):
    encoder = topic_encoder(monkeypatch, backbone, "swims fish", "runs ben")
    graph = compile_graph(FACTS, tmp_path / "graph", link_encoder=encoder)
    assert ask("what swims?", choices=("table", "fish"), graph=graph)["probabilities"][1] > 0.9
    assert ask("which never swims?", choices=("table", "fish"), graph=graph)["probabilities"][0] > 0.9
    answered = ask("who runs Avrel?", ["flowsThrough", "has_mayor"], choices=("Ben Ulm", "Ada Ulm"), graph=graph)
    assert answered["probabilities"][1] > 0.99
