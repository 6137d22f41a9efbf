import pytest
from transformers import AutoTokenizer

from support.asking import names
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
    def answer(question, *paths, choices=(), graph=rivers, **reading):
        answerer = dictate(PathAnswerer(loaded, graph), *paths, **reading)
        return answerer.answer([Question("", question, choices)])[0]

    return answer


def test_the_model_proposes_a_reading_for_a_word_that_the_reader_lacks(ask):
    assert ask("who frobs Galdor?")["answer"] is None
    answered = ask("who frobs Galdor?", ["has_mayor"])
    assert (answered["answer"], answered["reading"]) == ("Ada Quill", "the mayor of Galdor")
    assert ask("who frobs Galdor in 1990?", ["has_mayor"])["answer"] is None


def test_the_model_does_not_overrule_a_plain_question(ask):
    assert ask("who founded Galdor?", ["has_mayor"])["answer"] == "Ada Tovey"


def test_an_answer_and_a_decline_have_the_same_keys(ask):
    answered, declined = ask("who is the mayor of Galdor?"), ask("who is the mayor of Zorbax?")
    assert answered["sparql"] and declined["declined"] == "no_topic" and set(answered) == set(declined)


def test_a_lower_decline_margin_declines_more(ask, loaded, monkeypatch):
    assert ask("who established Galdor?")["answer"] == "Ada Tovey"
    monkeypatch.setattr(loaded.model.config, "decline_margin", -5.0)
    assert ask("who established Galdor?")["answer"] is None


def test_an_open_question_is_answered_again_without_a_fact(loaded, rivers):
    answerer, question = dictate(PathAnswerer(loaded, rivers)), Question("", "What does Avrel flow through?", ())
    assert names(answerer.answer([question])[0]) == {"Galdor", "Ivrith", "Kelmar"}
    assert names(answerer.answer_without(question, FACTS[:1])) == {"Ivrith", "Kelmar"}
    assert len(answerer.answer([question], max_answers=2)[0]["answers"]) == 2


def test_a_question_with_choices_that_is_too_long_to_read_is_doubted(ask):
    choices = ("Ada Quill", "Ben Ulm")
    assert not ask("who runs Galdor?", ["has_mayor"], choices=choices)["doubts"]
    (doubt,) = ask("who runs Galdor" + " team" * 100, ["has_mayor"], choices=choices)["doubts"]
    assert doubt["kind"] == "guess" and "read only 64 of" in doubt["text"]


def test_a_new_fact_changes_the_answer(ask, tmp_path):
    graph = compile_graph([*FACTS, ("Avrel", "has_mayor", "Cy Vane")], tmp_path / "graph")
    assert ask("who is the mayor of Avrel?", graph=graph)["answer"] == "Cy Vane"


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
        "Question,Answers\nwhat does Avrel flow through,\"['Galdor', 'ivrith', 'Kelmar']\"\n"
        "what does Brask flow through,Pravia\nwhat does Zorbax flow through,Galdor\n"
        "what does Corvin flow through,\"['Ivrith', 'Kelmar', 'Morvan', 'Oskel', 'Pravia']\"\n"
        "what does Galdor flow through,[]\nwhat does Dulmar flow through,\n"
    )
    report = score_open(
        dictate(PathAnswerer(loaded, rivers), ["flowsThrough"]), read_open_questions(tmp_path / "q.csv")
    )
    assert (report["n"], report["hits_at_1"], report["coverage"]) == (4, 0.5, 0.75)
    assert report["f1"] == pytest.approx((1 + 0.75) / 4) and report["declined"] == {"no_topic": 1}
    assert (report["right"], report["wrong"]) == (1, 2)
    assert report["unanswerable"] == {"n": 1, "declined": {"no_path": 1}}


def test_scoring_warns_of_answers_that_are_not_in_the_graph(loaded, rivers, caplog):
    rows = [
        {"question": "what does Avrel flow through", "answers": it}
        for it in ("Galdor", "Pravia", "Oskel|Pravia", "Zed")
    ]
    score_open(dictate(PathAnswerer(loaded, rivers), ["flowsThrough"]), read_open_questions(rows))
    assert 'is in the graph: 1. The first such answer is "Zed"' in caplog.text


def test_the_report_shows_names_as_text(ask, tmp_path):
    graph = compile_graph([("Galdor", "has_mayor", "<script>x</script>")], tmp_path / "graph")
    write_report(tmp_path / "page.html", graph, ask("who is the mayor of Galdor?", graph=graph))
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;x" in page and "has mayor" in page and "<script" not in page
    write_report(tmp_path / "page.html", graph, ask("who is the <blink> of Galdor?", graph=graph))
    assert "&lt;" in (page := (tmp_path / "page.html").read_text()) and "<blink" not in page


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
