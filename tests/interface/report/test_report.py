import csv
import re

import pytest

from support.running import run_cli
from tellapart.cli.display import format_answer
from tellapart.data_builders.questions.records import Question
from tellapart.inference.results import Result
from tellapart.report.page import write_report

HOSTILE = '<img src=x onerror="alert(1)"> {{ 7*7 }}'


def open_report(browser, path):
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.goto(path.as_uri())
    return page, trouble


@pytest.mark.parametrize("method", ["dcrn", "cpace"])
def test_the_report_needs_nothing_shows_text_as_text_and_switches_graphs(
    browser, trained, tmp_path, capsys, monkeypatch, method
):
    monkeypatch.setattr(
        "tellapart.inference.row_answering.LEAST_EFFECT", 1e-6
    )  # A model this small hardly minds a fact.
    triples = [(HOSTILE, "owns", "Gizmo"), ("Oldco", "funds", "Gizmo")]
    triples += [(end, "tests", f"part{number}") for number in range(300) for end in ("Oldco", "Gizmo")]
    with (tmp_path / "facts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("head", "relation", "tail", "source"), *((*it, HOSTILE) for it in triples)])
    words = [f"Who owns Gizmo, </h1>{HOSTILE}?", HOSTILE, "Oldco", "--graph", tmp_path / "facts.csv"]
    asked = run_cli(capsys, "ask", trained(method), *words, "--report", tmp_path / "report.html")
    assert asked.code == 0 and f"Gizmo  [{HOSTILE}]" in asked.out

    page, trouble = open_report(browser, tmp_path / "report.html")
    assert page.inner_text("h1") == words[0] and page.locator("img").count() == 0
    for index, name in enumerate([HOSTILE, "Oldco"]):
        page.click(f"label[for=pick-{index}]")
        assert page.locator(".choice svg:visible").count() == 1 and page.is_visible(f"#choice-{index} svg")
        assert name in page.locator(f"#choice-{index} svg g title").all_text_contents()
    assert page.locator("#choice-1 svg g").count() < 20
    assert ("All 199 nodes" in page.inner_text("#choice-1")) == (method == "dcrn")
    assert ("generated, and possibly wrong" in page.inner_text("body")) == (method == "cpace")
    assert f"Gizmo [{HOSTILE}]" in page.inner_text("body") and trouble == []


@pytest.mark.parametrize(
    ("keys", "in_order"),
    [
        ({"answer": "17", "answers": [{"name": "17", "probability": 1, "facts": []}]}, ["Read as", "the towns", "17"]),
        (
            {"not_understood": ["odd"], "suggestions": [{"text": "Galdor", "question": "Who runs Galdor?"}]},
            ["the towns", "No answer", "Did you mean", "Who runs Galdor?"],
        ),
    ],
)
def test_a_report_and_the_terminal_give_the_reading_first(rivers, tmp_path, keys, in_order):
    usual = {"answer": None, "answers": [], "doubts": [], "topics": [], "paths": [], "note": "", "reading": "the towns"}
    result = Result(Question("", "Count the odd ones", ()), **usual | keys)
    write_report(tmp_path / "report.html", rivers, result)
    for shown in ((tmp_path / "report.html").read_text().partition("<body")[2], format_answer(result)):
        assert re.search(".*".join(map(re.escape, in_order)), shown, re.DOTALL)
        assert bool(re.search('Not understood(">|: ")odd', shown)) == ("not_understood" in keys)
