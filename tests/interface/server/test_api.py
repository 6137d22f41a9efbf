import json
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import requests
from starlette.testclient import TestClient

from support.rivers import dictate
from support.running import run_cli
from support.serving import running
from tellapart import Answerer, InputError, look_up
from tellapart.server import limits
from tellapart.server.served_model import ServedModel

GOOD = {"question": "Who owns it?", "choices": ["this", "that"], "evidence": False}


@pytest.fixture(scope="module")
def served(trained):
    return ServedModel(trained("dcrn"))


@pytest.fixture(scope="module")
def url(served):
    with running(served) as url:
        yield url


@pytest.fixture(scope="module")
def questions(world):
    rows = map(json.loads, (world / "test.jsonl").read_text().splitlines())
    return [{"question": row["question"], "choices": row["choices"]} for row in rows]


def post(url, body, **options):
    return requests.post(f"{url}/v1/answer", **{"data" if isinstance(body, bytes) else "json": body}, **options)


@contextmanager
def held(served, monkeypatch, url):
    """The model is stuck on a first question until the block ends. It gives the sizes of the batches."""
    sizes, entered, released, rows = [], threading.Event(), threading.Event(), served.answerer.rows

    def slow_rows(asked):
        sizes.append(len(asked))
        entered.set()
        released.wait(60)
        if any(it.question == "fails" for it in asked):
            raise InputError("This one fails.")
        return rows(asked)

    monkeypatch.setattr(served.answerer, "rows", slow_rows)
    with ThreadPoolExecutor(12) as pool:
        pool.submit(post, url, GOOD)
        assert entered.wait(60)
        try:
            yield pool, sizes
        finally:
            released.set()


def wait_for_queue(url, length):
    deadline = time.monotonic() + 60
    while requests.get(f"{url}/health").json() != {"status": "ok", "waiting": length}:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_it_returns_what_the_pipeline_returns(url, trained, questions):
    answerer, first = Answerer(trained("dcrn")), questions[0]
    assert post(url, first).json() == answerer(first)
    assert post(url, first | {"explain": True}).json() == answerer(first, explain=True)
    assert post(url, [it | {"evidence": False} for it in questions]).json() == answerer(questions, evidence=False)
    assert post(url, []).json() == []


def test_a_learnt_model_takes_open_questions_beside_others(learnt):
    served, answerer = ServedModel(learnt), Answerer(learnt)
    for core in (served.answerer, answerer._core):
        dictate(core, ["has_mayor"])
    asked = [{"question": "Who administers Galdor?", "choices": it} for it in (None, ["Ben Ulm", "Ada Quill"])]
    asked.append({"question": "What of nothing?"})
    with running(served) as url:
        results = post(url, asked).json()
    assert results == answerer(asked) and [it["answer"] for it in results] == ["Ada Quill", "Ada Quill", None]


def test_requests_that_wait_share_a_batch_and_each_gets_its_own_answer(served, url, questions, monkeypatch):
    alone = [post(url, it | {"evidence": False}).json() for it in questions]
    with held(served, monkeypatch, url) as (pool, sizes):
        waiting = [pool.submit(post, url, it | {"evidence": False}) for it in questions]
        wait_for_queue(url, len(questions))
    assert sizes == [1, len(questions)]
    for future, own in zip(waiting, alone, strict=True):
        assert future.result().json() == own | {"probabilities": pytest.approx(own["probabilities"], abs=1e-6)}


def test_a_question_that_fails_in_a_batch_fails_alone(served, url, monkeypatch):
    with held(served, monkeypatch, url) as (pool, _):
        waiting = [pool.submit(post, url, GOOD | {"question": it}) for it in ("Who?", "fails", "What?")]
        wait_for_queue(url, 3)
    assert [it.result().status_code for it in waiting] == [200, 422, 200]


def test_a_full_queue_refuses_at_once_and_recovers(served, url, monkeypatch):
    monkeypatch.setattr(limits, "QUESTIONS_WAITING", 2)
    with held(served, monkeypatch, url) as (pool, _):
        admitted = pool.submit(post, url, [GOOD] * 2)
        wait_for_queue(url, 2)
        refused = post(url, GOOD)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert admitted.result().ok and post(url, GOOD).ok


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (b"", 422, "body"),
        (b'{"question": "caf\xe9"}', 422, "body"),
        (b'{"question": "\\ud800", "choices": ["a", "b"]}', 422, "body"),
        (b"[" * 5000, 422, "body"),
        ("Who?", 422, "body"),
        ({"choices": ["a", "b"]}, 422, "question"),
        (GOOD | {"question": " "}, 422, "question"),
        (GOOD | {"question": "x" * 2001}, 422, "question"),
        ({"question": "Who?"}, 422, "choices"),
        (GOOD | {"choices": "a, b"}, 422, "choices"),
        (GOOD | {"choices": ["a"]}, 422, "choices"),
        (GOOD | {"choices": ["a", None]}, 422, "choices[1]"),
        (GOOD | {"evidence": "no"}, 422, "evidence"),
        (GOOD | {"options": ["a", "b"]}, 422, "options"),
        ([GOOD, GOOD | {"choices": ["a"]}], 422, "[1].choices"),
        ([GOOD, {}], 422, "[1].question"),
        ([GOOD] * 257, 413, "body"),
        (b" " * 1_000_001, 413, "body"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_a_4xx_that_names_the_field(url, body, status, field):
    answer = post(url, body)
    assert (answer.status_code, answer.json()["field"]) == (status, field)
    assert answer.json()["detail"].startswith(f"{field}: ")


def test_a_wrong_method_is_told_the_right_one(url):
    for answer, right in ((requests.get(f"{url}/v1/answer"), "POST"), (requests.post(f"{url}/v1/facts"), "GET")):
        assert (answer.status_code, answer.headers["Allow"]) == (405, right)
    assert requests.head(f"{url}/health").ok


def test_a_body_of_undeclared_length_has_the_same_limit(url):
    assert requests.post(f"{url}/v1/answer", data=iter([b" " * 600_000] * 2)).status_code == 413


def test_facts_are_the_commands_and_a_misspelt_name_gets_suggestions(url, served, questions):
    name = questions[0]["choices"][0]
    assert requests.get(f"{url}/v1/facts", {"name": name}).json()["facts"] == look_up(served.graph, name)[0].facts
    missing = requests.get(f"{url}/v1/facts", {"name": name + "x"})
    assert missing.status_code == 404 and name in missing.json()["suggestions"]
    assert requests.get(f"{url}/v1/facts").json()["field"] == "name"


def test_the_openapi_page_lists_the_routes_with_an_example_that_works(url):
    routes = requests.get(f"{url}/openapi.json").json()["paths"]
    assert set(routes) == {"/v1/answer", "/v1/facts", "/health"}
    assert post(url, routes["/v1/answer"]["post"]["requestBody"]["content"]["application/json"]["example"]).ok
    assert "POST /v1/answer" in requests.get(f"{url}/docs").text


def test_it_serves_no_file_and_reads_only_uploads(url, tmp_path):
    (own := tmp_path / "quiz.csv").write_text("question,A,B\nWho?,a,b\n")
    (uploaded,) = requests.post(f"{url}/gradio_api/upload", files={"files": ("quiz.csv", own.read_bytes())}).json()
    for path in (own, uploaded):
        assert requests.get(f"{url}/gradio_api/file={path}").status_code == 404
    for path in (str(own), f"{url}/health"):
        event = {"data": [{"path": path, "meta": {"_type": "gradio.FileData"}}], "fn_index": 0, "session_hash": "a"}
        assert requests.post(f"{url}/gradio_api/queue/join", json=event).status_code == 400


def test_without_a_token_it_answers_only_as_localhost(url):
    assert post(url, GOOD, headers={"Host": "localhost"}).ok
    assert post(url, GOOD, headers={"Host": "other.example"}).status_code == 403


def test_a_token_guards_all_but_health(served):
    with running(served, token="s3cret") as url:
        for path in ("", "docs", "config", "v1/facts?name=a"):
            assert requests.get(f"{url}/{path}").status_code == 401
        assert post(url, GOOD, headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert post(url, GOOD, headers={"Authorization": "Bearer s3cret"}).ok
        assert requests.get(url, auth=("anyone", "s3cret")).ok and requests.get(f"{url}/health").ok


def test_without_the_extra_the_command_says_how_to_get_it(capsys, monkeypatch):
    monkeypatch.setattr("tellapart.server.serving.find_spec", lambda _: None)
    outcome = run_cli(capsys, "serve", "model")
    assert outcome.code == 2 and 'pip install "tellapart[serve]"' in outcome.err


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run_cli(capsys, "serve", "model", "--port", taken.getsockname()[1])
    assert outcome.code == 2 and "Give another --port" in outcome.err


@pytest.fixture
def start(served, capsys, monkeypatch):
    """From the flags of `serve` to a client of its app, and what it printed. Its socket never listens."""
    apps = []
    monkeypatch.delenv("TELLAPART_TOKEN", raising=False)
    monkeypatch.setattr("tellapart.server.served_model.ServedModel", lambda *_: served)
    monkeypatch.setattr(socket.socket, "listen", lambda _: None)
    monkeypatch.setattr("uvicorn.Config", lambda app, **_: apps.append(app))
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)

    def started(*words):
        said = run_cli(capsys, "serve", "model", "--port", 0, *words).err
        return TestClient(apps[-1], "http://localhost"), said

    return started


def test_a_server_for_other_machines_makes_a_new_token_and_asks_for_it(start):
    client, said = start("--host", "0.0.0.0")
    assert client.get("/v1/facts?name=a").status_code == client.get("/docs").status_code == 401
    token = re.search(r"password: (\w{32})\n", said)[1]
    assert client.get("/docs", auth=("anyone", token)).status_code == 200
    assert token not in start("--host", "0.0.0.0")[1]


@pytest.mark.parametrize(
    ("words", "status"),
    [([], 200), (["--host", "0.0.0.0", "--public"], 200), (["--host", "0.0.0.0", "--public", "--token", "t"], 401)],
)
def test_no_token_is_made_for_this_machine_or_for_a_public_server_and_a_given_one_holds(start, words, status):
    client, said = start(*words)
    assert client.get("/docs").status_code == status and "password" not in said
