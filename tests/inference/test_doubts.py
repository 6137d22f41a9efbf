import json

import pytest
from transformers import pipeline

from support.rivers import FACTS
from support.running import run_cli
from tellapart import Answerer, compile_graph, predict
from tellapart.data_builders.questions.records import Question
from tellapart.inference.reasons.reasoner import Reasoner
from tellapart.server.asking import Visit, show_answer
from tellapart.server.question_files import FileRun, mark, show_scores
from tellapart.server.served_model import Options, ServedModel

pytestmark = pytest.mark.filterwarnings("ignore:This model reads", "ignore:The model was not trained on")

TEAMS = [("Newco", "owns", "Gizmo"), ("Oldco", "funds", "Gizmo")]
AGAINST, NONE_FITS = ["contradicted"], ["unsupported"]


@pytest.fixture(scope="module")
def reasoner(tmp_path_factory):
    facts = [*FACTS, *TEAMS, ("owl", "eats", "mouse"), ("mouse", "eats", "grain"), ("penguin", "cannot", "fly")]
    return Reasoner(compile_graph(facts, tmp_path_factory.mktemp("mixed") / "graph"))


def kinds(doubts):
    return [it["kind"] for it in doubts]


@pytest.mark.parametrize(
    ("question", "choices"),
    [
        ("Which team owns Gizmo?", {"Newco": [], "Oldco": AGAINST, "Zed": AGAINST}),
        ("Who pays for Gizmo?", {"Oldco": [], "Newco": AGAINST}),
        ("Which team does not own Gizmo?", {"Oldco": [], "Newco": AGAINST, "Zed": []}),
        ("Who founded Gizmo?", {"Newco": NONE_FITS, "Oldco": NONE_FITS}),
        ("Who did not paint Gizmo?", {"Newco": NONE_FITS, "Oldco": NONE_FITS}),
        ("Who owns Zorbax?", {"Newco": NONE_FITS, "none of the above": NONE_FITS}),
        ("What does Gizmo own?", {"Newco": NONE_FITS, "Oldco": NONE_FITS}),
        ("What is eaten by a mouse?", {"grain": [], "owl": AGAINST}),
        ("What does a mouse not eat?", {"owl": [], "grain": AGAINST}),
        ("Which bird can fly?", {"penguin": AGAINST, "owl": NONE_FITS}),
        ("Which of these is a canal?", {"Avrel": [], "Brask": AGAINST}),
        ("Which of these isn't a canal?", {"Brask": [], "Avrel": AGAINST}),
        ("Which town do both Avrel and Corvin flow through?", {"Ivrith": [], "Galdor": AGAINST}),
        ("Who is the mayor of a town that Avrel flows through?", {"Ada Sarn": [], "Ivrith": AGAINST}),
    ],
)
def test_each_pick_is_held_against_the_facts_that_fit_the_question(reasoner, question, choices):
    asked = Question("", question, tuple(choices))
    assert {it: kinds(reasoner.doubts(asked, at)) for at, it in enumerate(choices)} == choices


@pytest.mark.parametrize("models", [["dcrn"], ["reader"], ["dcrn", "reader"]])
def test_an_answer_is_doubted_just_where_the_graph_is_against_it(trained, world, models):
    asked = [json.loads(line) for line in (world / "train.jsonl").read_text().splitlines()]
    asked = [it for it in asked if it["reference_explanation"].split()[1] in it["question"]]
    results = predict([*map(trained, models)], asked)
    wrong = [result["prediction"] != it["label"] for result, it in zip(results, asked, strict=True)]
    assert any(wrong) and not all(wrong)
    assert [kinds(it["doubts"]) for it in results] == [AGAINST * it for it in wrong]


def test_every_display_gives_the_doubt_before_the_probability(trained, tmp_path, capsys):
    model, graph = trained("dcrn"), compile_graph([*TEAMS, ("Midco", "owns", "Gizmo")], tmp_path / "graph").folder
    question = Question("1", "Which team does not own Gizmo?", ("Newco", "Midco"))
    typed = {"question": question.question, "choices": list(question.choices)}
    (tmp_path / "q.jsonl").write_text(json.dumps(typed))
    ask, served = ["ask", model, question.question, *question.choices, "--graph", graph], ServedModel(model, graph)
    qa = pipeline("multiple-choice", model=str(model), trust_remote_code=True)
    said, result = "The facts speak against this answer", qa(typed, graph=graph, evidence=False)
    assert f"{result['answer']} owns Gizmo" in result["doubts"][0]["text"]
    for text in (
        json.dumps(result),
        json.dumps(served.answer([question], Options())),
        run_cli(capsys, *ask, "--json").out,
        run_cli(capsys, "predict", model, tmp_path / "q.jsonl", "--graph", graph).out,
    ):
        assert text.index(said) < text.index("probabilities")
    for text in (
        run_cli(capsys, *ask, "--report", tmp_path / "page.html").out,
        (tmp_path / "page.html").read_text().partition("<body")[2],
        show_answer(served, Visit(question))[0],
        show_scores(FileRun("q.jsonl", questions=[question], marked=mark(served, [question]))),
    ):
        assert text.index(said) < text.index("%")


def test_an_edge_that_dcrn_cannot_read_makes_only_its_own_questions_guesses(trained):
    graph = [*TEAMS, ("Newco", "sells", "Widget"), ("Oldco", "buys", "Widget")]
    asked = [{"question": it, "choices": ["Newco", "Oldco"]} for it in ("Who sells Widget?", "Who owns Gizmo?")]
    touched, other = (it["doubts"] for it in predict(trained("dcrn"), asked, graph=graph))
    assert touched[-1]["kind"] == "guess" and '"buys", "sells"' in touched[-1]["text"] and "guess" not in kinds(other)


def test_a_question_that_was_cut_to_fit_is_a_guess(trained):
    asked = [{"question": "Who owns Gizmo?", "choices": ["Newco", "Oldco"], "context": it} for it in ("", "so " * 600)]
    whole, cut = (it["doubts"] for it in Answerer(trained("dcrn"), TEAMS)(asked, evidence=False))
    assert "guess" not in kinds(whole) and cut[-1]["text"].startswith("The model read only")


def test_predict_says_that_a_path_model_guessed(trained):
    (result,) = predict(trained("paths"), [{"question": "Who owns Zorbax?", "choices": ["Newco", "Oldco"]}])
    assert kinds(result["doubts"]) == ["guess"]


def test_an_open_question_says_that_its_passage_was_not_read(trained, capsys):
    said, model = "This model does not read the passage.", trained("paths")
    assert said in run_cli(capsys, "ask", model, "Who owns Gizmo?", "--context", "Oldco does.").out
    asked = [{"question": "Who owns Gizmo?", "context": it} for it in ("Oldco does.", "")]
    assert [it["doubts"] for it in predict(model, asked, open=True)] == [[{"kind": "guess", "text": said}], []]
