import csv
import json
import re
import threading
import time

import pytest
from playwright.sync_api import expect

from support.rivers import FACTS, dictate
from support.serving import running
from tellapart import compile_graph
from tellapart.inference.doubts import guess
from tellapart.inference.results import Result
from tellapart.server import page as page_module
from tellapart.server.examples import find_examples
from tellapart.server.served_model import ServedModel

ODD = "<img src=x onerror=alert(1)> **b** [c](d) {{7*7}} ${7*7} `e`"
WIDE = [
    "WWWWWWWWWWWWWWW MMMMMMMMMMMMMMM",
    "東京都千代田区丸の内一丁目九番二号",
    "ШЖЩЮШЖЩЮШЖЩЮ",
    *(f"Her Worship the Lord Mayor of the {it} Ward of the Old Town" for it in ("North", "South")),
]
MAYORS = [("Wexford", "has_mayor", name) for name in WIDE]
PHONE = {"viewport": {"width": 375, "height": 600}, "color_scheme": "dark"}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def served(learnt, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    rows = [(*fact, "atlas") for fact in FACTS] + [("Zorbury", "has_mayor", ODD, ODD), ("Zorbury", ODD, "Galdor", "")]
    rows += [(f"Boat {number}", "moors at", "Port Ulm", "atlas") for number in range(1, 451)]
    rows += [(f"Boat {number}", "price", "0.99", "atlas") for number in range(1, 21)]
    rows += [(*fact, "atlas") for fact in MAYORS]
    rows += [("Amazon Web Services Europe (Frankfurt) 1", "hosts", "Port Ulm", "atlas")]
    with (folder / "facts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("head", "relation", "tail", "source"), *rows])
    served = ServedModel(learnt, compile_graph(folder / "facts.csv", folder / "graph"), title=ODD)
    dictate(served.answerer, ["has_mayor"])
    served.examples = find_examples(served.answerer)
    return served


@pytest.fixture(scope="module")
def visit(browser, served):
    """Opens the page as a new visitor, and notes every fault and every request to another host."""
    trouble, contexts = [], []

    def open_page(address="", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("request", lambda it: it.url.startswith((f"{url}/", "data:", "blob:")) or trouble.append(it.url))
        page.on("console", lambda it: it.type == "error" and trouble.append(it.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda it: trouble.append(it))
        page.goto(f"{url}/{address}")
        page.wait_for_function("window.tellapart")
        return page

    with running(served) as url:
        open_page.trouble = trouble
        yield open_page
        for context in contexts:
            context.close()


@pytest.fixture(scope="module")
def page(visit):
    return visit()


@pytest.fixture(scope="module")
def phone(visit):
    """It comes by a link to a node."""
    phone = visit("#node=Pravia", **PHONE)
    expect(phone.locator("#node h2:visible")).to_contain_text("Pravia")
    tab(phone, "Ask")
    return phone


@pytest.fixture(autouse=True)
def asks_no_other_host_and_has_no_fault(visit):
    yield
    assert visit.trouble == []


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def ask(page, question, *choices):
    tab(page, "Ask")
    page.get_by_label("Question", exact=True).fill(question)
    page.get_by_label("Choices").fill("\n".join(choices))
    page.click("#ask")


def upload(page, name, text):
    tab(page, "A file of questions")
    with page.expect_file_chooser() as chooser:
        page.click("#upload")
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def newest(page, selector):
    return page.locator(".result").first.locator(selector)


def downloaded(page, form):
    with page.expect_download() as download:
        newest(page, f"a:has-text('{form}')").click()
    return download.value.path().read_text("utf-8-sig").splitlines()


def explore(page, name):
    tab(page, "Explore")
    page.get_by_label("Name of a node").fill(name)
    page.keyboard.press("Enter")


def assert_examples_are_right(page, served, facts):
    """The key is worked out again from the facts: the question names one end of a fact, and its relation."""
    expect(page.locator("#examples .example")).to_have_count(len(served.examples))
    assert served.examples
    for link, example in zip(page.locator("#examples .example").all(), served.examples, strict=True):
        link.click()
        expect(page.locator(".asked")).to_have_text(text := example.question.question)
        ends = [
            pair for head, relation, tail in facts if relation == example.about for pair in ((head, tail), (tail, head))
        ]
        key = {other for named, other in ends if re.search(rf"\b{named}\b", text)}
        if text.startswith("How many"):
            key = {str(sum(it[1:] == ("is a", example.about) for it in facts))}
        assert page.inner_text("#answer h2").partition(" and ")[0] in key and "something" not in text.lower()
        expect(page.locator("#answer .verdict")).to_have_class("verdict")


def test_the_examples_of_an_open_model_get_their_keys(page, served):
    assert [bool(it.question.choices) for it in served.examples] == [False, False, False, True]
    assert_examples_are_right(page, served, [*FACTS, *MAYORS])


@pytest.mark.parametrize("name", ["dcrn", "cpace"])
def test_the_examples_of_a_model_that_guesses_get_their_keys(page, trained, world, name):
    served, other = ServedModel(trained(name)), page.context.browser.new_page()
    with running(served) as url:
        other.goto(url)
        assert_examples_are_right(other, served, list(csv.reader((world / "facts.csv").open(encoding="utf-8-sig"))))
        expect(other.locator(".explanation")).to_have_count(int(name == "cpace"))
        other.close()


def test_an_examples_choices_go_when_its_question_is_replaced(page, served):
    page.locator("#examples .example").last.click()
    expect(choices := page.get_by_label("Choices")).to_have_value(
        own := "\n".join(served.examples[-1].question.choices)
    )
    page.get_by_label("Question", exact=True).fill("Who administers Nerith?")
    expect(choices).to_have_value("")
    page.click("#ask")
    expect(page.locator("#answer h2")).to_have_text("Ben Sarn")
    page.click("#restore")
    page.get_by_label("Question", exact=True).fill("Who administers Oskel?")
    expect(choices).to_have_value(own)


def test_an_answer_has_its_links_reasons_facts_and_sources(page):
    ask(page, "Who administers Galdor?", "Ben Ulm", "Ada Quill")
    expect(page.locator(".asked")).to_have_text("Who administers Galdor?")
    expect(page.locator("#answer .verdict")).to_have_text(re.compile(r"Ada Quill\s+\d\d\.\d%"))
    expect(page.locator("#answer mark")).to_have_text(["Galdor"])
    expect(page.locator(".reason")).to_contain_text(["not the answer", "is the answer"])
    expect(page.locator(".facts li").first).to_have_text(re.compile(r"Galdor has mayor Ada Quill\s+\[atlas\]"))
    assert {"Galdor", "Ada Quill"} <= set(page.locator(".fact-map .box title").all_text_contents())


def test_unticking_a_fact_changes_the_answer_for_that_visitor_only(page, phone):
    ask(page, "Who administers Hestin?")
    expect(page.locator("#answer h2")).to_have_text("Ada Rusk")
    page.get_by_label("Hestin has mayor Ada Rusk").uncheck()
    expect(page.locator(".changed")).to_contain_text("the answer was Ada Rusk")
    expect(page.locator("#answer h2")).to_have_text("No answer")

    # The other visitor has a phone, in dark mode, and uses only keys.
    other = phone
    other.get_by_label("Choices").fill("")
    other.get_by_label("Question", exact=True).fill("Who administers Hestin?")
    other.keyboard.press("Enter")
    expect(other.locator("#answer h2")).to_have_text("Ada Rusk")
    expect(other.locator("#answer h2")).to_be_in_viewport()
    expect(other.locator("#answer h2")).to_have_css("color", "rgb(232, 236, 242)")
    assert other.evaluate("document.documentElement.scrollWidth") <= 375
    other.locator("#fact-0").press("Space")
    expect(other.locator("#answer h2")).to_have_text("No answer")
    expect(other.locator("#fact-0")).to_be_focused()

    page.get_by_label("Hestin has mayor Ada Rusk").check()
    expect(page.locator("#answer h2")).to_have_text("Ada Rusk")
    expect(page.locator(".changed")).to_have_count(0)


def test_what_cannot_be_answered_gets_a_plain_message(page):
    for asked, said in (
        (["What is it?"], "Nothing in the question links to the graph"),
        (["What borders Pravia?"], "The graph has no"),
        (["Who administers Avrel?", "only one"], "Give two or more choices"),
        ([" "], "Type a question"),
    ):
        ask(page, *asked)
        expect(page.locator(".note:visible")).to_contain_text([said])


def test_exploring_goes_from_a_misspelt_name_to_a_neighbour(page):
    tab(page, "Explore")
    page.get_by_label("Name of a node").fill("Avrell")
    page.keyboard.press("Enter")
    expect(page.locator("#node .note")).to_contain_text("no node called")
    for name, facts in (("Avrel", "canal, 4"), ("Kelmar", 6)):
        page.locator("#node").get_by_role("link", name=name).first.click()
        expect(page.locator("#node h2")).to_have_text(f"{name} {facts} facts")
    expect(page.locator("#node")).to_contain_text("Source, where no other is given: atlas")


def test_names_that_hold_markup_stay_text(page):
    expect(page.locator("h1")).to_have_text(ODD)
    ask(page, f"Who administers Zorbury? {ODD[:30]}", ODD, "Ada Quill")
    expect(page.locator("#answer h2")).to_have_text(ODD)
    expect(page.locator(".asked")).to_have_text(f"Who administers Zorbury? {ODD[:30]}")
    expect(page.locator(".facts li").first).to_contain_text(f"Zorbury has mayor {ODD} [{ODD}]")
    assert ODD in page.locator(".fact-map .box title").all_text_contents()
    page.locator("#answer mark", has_text="Zorbury").click()
    page.locator("#node").get_by_role("link", name=ODD).first.click()
    expect(page.locator("#node h2")).to_have_text(f"{ODD} 1 fact")
    explore(page, f"No {ODD[:30]}")
    expect(page.locator("#node .note")).to_contain_text(f"No {ODD[:28]}")
    upload(
        page, "odd.jsonl", json.dumps({"question": "Who administers Zorbury?", "choices": [ODD, f"{ODD}!"], "label": 1})
    )
    expect(newest(page, "td").last).to_have_text(f"{ODD}!")
    assert page.locator(".shown :is(img, strong, a[href=d])").count() == 0


def test_a_file_shows_progress_then_accuracy_misses_and_downloads(page, monkeypatch):
    seen, mark = threading.Event(), page_module.mark
    monkeypatch.setattr(page_module, "mark", lambda *given: seen.wait(60) and mark(*given))
    rows = ["Who administers Galdor?,Ada Quill,=1+1,A", "Who administers Hestin?,Ada Rusk,=1+1,B"]
    upload(page, "quiz.csv", "\n".join(["question,A,B,answer", *rows]))
    expect(page.locator("#progress")).to_contain_text("Answering quiz.csv: 0 of 2")
    seen.set()
    expect(newest(page, "h2")).to_contain_text("50.0% right")
    expect(newest(page, "td")).to_contain_text(["Who administers Hestin?", "Ada Rusk", "=1+1"])
    texts = [downloaded(page, it) for it in ("CSV", "JSON lines")]
    assert [(it["right"], it["expected"]) for it in csv.DictReader(texts[0])] == [("1", "Ada Quill"), ("0", "'=1+1")]
    assert [json.loads(line)["answer"] for line in texts[1]] == ["Ada Quill", "Ada Rusk"]


def test_what_was_guessed_in_reading_a_file_is_shown(page):
    upload(page, "gap.csv", "question,A,B,C\nWho administers Galdor?,Ada Quill,,Ben Ulm\n")
    expect(newest(page, ".note")).to_have_text(re.compile(r"^gap\.csv, row 2: an empty choice is left out"))
    expect(newest(page, "h2")).to_have_text("gap.csv: 1 question done")


def test_a_bad_file_is_named_with_its_fault_and_no_flag(page):
    upload(page, "bad.csv", "question,A,B,answer\nWho?,this,that,E\n")
    expect(newest(page, ".note")).to_have_text(re.compile(r'^bad\.csv, row 2: .*"E".* not known\.$'))


def test_a_file_of_open_questions_is_scored_by_all_its_answers(page):
    rows = [f'Who administers Wexford?,"{divider.join(WIDE)}"' for divider in "|;,"]
    upload(
        page,
        "open.csv",
        "\n".join(["question,answers", *rows, f"Who administers Wexford?,{WIDE[0]}", "Who administers Avrel?,x"]),
    )
    expect(newest(page, "h2")).to_contain_text("open.csv: 60.0% right")
    expect(newest(page, ".hint")).to_contain_text(["The model declined 1."])
    expect(newest(page, "td").first).to_contain_text("Read as the")
    assert all(name in newest(page, "td").nth(1).inner_text() for name in WIDE)
    assert set(next(csv.DictReader(downloaded(page, "CSV")))["answer"].split("|")) == set(WIDE)


def test_a_run_can_be_stopped_and_earlier_results_stay(page, monkeypatch):
    upload(page, "first.csv", "question\nWho administers Galdor?\n")
    expect(newest(page, "h2")).to_have_text("first.csv: 1 question done")
    runs, mark, start = [], page_module.mark, page_module.Uploads.start
    monkeypatch.setattr(page_module.Uploads, "start", lambda *given: runs.append(start(*given)) or runs[-1])

    def once_stopped(*given):
        deadline = time.monotonic() + 30
        while not runs[0].is_stopped and time.monotonic() < deadline:
            time.sleep(0.02)
        return mark(*given)

    monkeypatch.setattr(page_module, "mark", once_stopped)
    upload(page, "long.csv", "question,answers\n" + "Who administers Galdor?,Ada Quill\n" * 99)
    expect(page.locator("#progress")).to_contain_text("0 of 99")
    page.get_by_role("button", name="Stop").click()
    expect(newest(page, ".note")).to_have_text("It was stopped after 16 of 99 questions.")
    expect(page.locator("#scores h2").nth(1)).to_have_text("first.csv: 1 question done")
    expect(page.locator("#progress")).to_be_hidden()


def test_a_phone_shows_an_error_on_the_screen(phone):
    ask(phone, "Who administers Avrel?", "only one")
    expect(phone.locator("#ask-status .note")).to_be_in_viewport(ratio=0.9)


def test_a_part_of_a_name_finds_its_node_or_lists_them(page):
    explore(page, "frankfurt")
    expect(page.locator("#node h2")).to_have_text("Amazon Web Services Europe (Frankfurt) 1 1 fact")
    explore(page, "Ulm")
    expect(page.locator("#node .nodes a")).to_have_text(["Ada Ulm", "Ben Ulm", "Port Ulm"])


def test_every_fact_of_a_large_node_is_reached_by_page_or_filter(page):
    explore(page, "Port Ulm")
    page.get_by_role("link", name="Show all 450").click()
    for start in (1, 101, 201, 301):
        expect(page.locator("#node .nodes a").first).to_have_text(f"Boat {start}")
        page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_have_text(re.compile(r"^\s*401 to 450 of 450\s+Previous\s*$"))
    page.get_by_label("Filter by name").fill("boat 44")
    page.keyboard.press("Enter")
    expect(page.locator("#node .nodes a")).to_have_text(["Boat 44", *(f"Boat {it}" for it in range(440, 450))])


def test_explore_starts_from_kinds_and_relations(page):
    explore(page, "")
    expect(page.locator("#node a[href^='#node=']")).to_have_count(12)
    expect(page.locator("#node").get_by_role("link", name="0.99")).to_have_count(0)
    page.locator(".kinds a", has_text="canal").click()
    expect(page.locator("#node .nodes a")).to_have_text(["Avrel", "Corvin", "Eskel"])
    page.get_by_role("link", name="All kinds and relations").click()
    page.get_by_role("link", name="borders 3").click()
    expect(page.locator(".listed li").first).to_have_text("Galdor borders Hestin [atlas]")


def test_questions_and_nodes_have_addresses_that_back_and_links_follow(page, visit):
    ask(page, "Who administers Ivrith?")
    page.locator("#answer h2 a", has_text="Ada Sarn").click()
    page.locator("#node").get_by_role("link", name="Pravia").click()
    expect(page.locator("#node h2")).to_contain_text("Pravia")
    ask(page, "Who administers Lothin?")
    expect(page.locator("#answer h2")).to_have_text("Ben Quill")
    shared = visit("#" + page.url.partition("#")[2])
    expect(shared.locator("#answer h2")).to_have_text("Ben Quill")
    shared.locator("#answer mark").click()  # Its Explore tab has never been open.
    expect(shared.locator("#node h2")).to_contain_text("Lothin")
    shared.close()
    for part, name in (("answer", "Ada Sarn"), ("node", "Pravia"), ("node", "Ada Sarn"), ("answer", "Ada Sarn")):
        page.go_back()
        expect(page.locator(f"#{part} h2:visible")).to_contain_text(name)
    expect(page.get_by_label("Question", exact=True)).to_have_value("Who administers Ivrith?")


def test_the_drawings_names_fit_their_boxes_and_differ(page):
    ask(page, "Who administers Wexford?")
    expect(boxes := page.locator(".fact-map .box")).to_have_count(1 + len(WIDE))
    spare = "(boxes) => boxes.map((it) => it.querySelector('rect').getBBox().width - it.getBBox().width)"
    assert min(boxes.evaluate_all(spare)) > -0.01
    labels = ["".join(it.locator("text").all_text_contents()) for it in boxes.all()]
    assert len(set(labels)) == len(labels)


def test_a_count_has_its_reading_above_it_and_what_it_counted_below(page):
    ask(page, "How many things moor at Port Ulm?")
    expect(page.locator(".reading + .verdict h2")).to_have_text("450")
    expect(page.locator(".reading")).to_contain_text("Read as the number of")
    expect(page.locator("#answer h3").first).to_have_text("What was counted the first 30")
    expect(page.locator(".facts li")).to_have_count(30)
    expect(page.locator("#answer pre")).to_contain_text("COUNT")
    ask(page, "How many canals are there?")
    expect(page.locator("#answer .nodes a")).to_have_text(["Avrel", "Corvin", "Eskel"])


def test_a_yes_has_its_fact_and_a_no_says_why_it_has_none(page):
    ask(page, "Does Galdor border Hestin?")
    expect(page.locator(".reading + .verdict h2")).to_have_text("yes")
    expect(page.locator(".facts li")).to_contain_text(["Galdor borders Hestin"])
    ask(page, "Does Galdor border Pravia?")
    expect(page.locator("#answer h2")).to_have_text("no")
    expect(page.locator(".unproved")).to_contain_text("what the graph does not say")


def test_a_long_list_shows_its_answers_and_says_that_it_is_cut(page):
    ask(page, "What moors at Port Ulm?")
    expect(page.locator("#answer h2")).to_have_text("Boat 1 and over 99 more")
    expect(page.locator("#answer .nodes a:visible")).to_have_count(30)
    page.get_by_text("70 more").click()
    expect(page.locator("#answer .nodes a:visible")).to_have_count(100)
    expect(page.locator(".facts li, .further li")).to_have_count(100)


@pytest.fixture
def answer_with(served, monkeypatch):
    """Makes the next open question get a result with these keys."""

    def next_result(**keys):
        def once(question, _):
            monkeypatch.undo()
            usual = {"answer": None, "answers": [], "doubts": [], "topics": [], "paths": [], "note": ""}
            return Result(question, **usual | keys)

        monkeypatch.setattr(served.answerer, "answer_without", once)

    return next_result


def test_a_decline_marks_its_words_and_a_suggestion_can_be_pressed(page, answer_with):
    suggestions = [{"text": "Morvan, the town", "question": "Who administers Morvan?"}]
    answer_with(declined="not_understood", not_understood=["run", "Mor (van)"], suggestions=suggestions, reading=ODD)
    ask(page, "Who may run or runs Mor (van)?")
    expect(page.locator("mark.unknown")).to_have_text(["run", "Mor (van)"])
    expect(page.locator(".reading")).to_have_text(f"Read as {ODD}")
    page.get_by_role("link", name="Morvan, the town").click()
    expect(page.locator("#answer h2")).to_have_text("Ben Rusk")
    expect(page.get_by_label("Question", exact=True)).to_have_value("Who administers Morvan?")


def test_a_doubtful_answer_is_not_green(page, answer_with):
    answer_with(answer="no", answers=[{"name": "no", "probability": 0.98, "facts": []}], doubts=[guess("A guess.")])
    ask(page, "Is Galdor large?")
    expect(page.locator("#answer h2")).to_have_text("no")
    expect(page.locator("#answer .verdict")).to_have_css("background-color", "rgb(255, 247, 224)")
