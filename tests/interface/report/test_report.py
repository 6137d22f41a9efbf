import csv

import pytest

from support.running import run_cli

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
