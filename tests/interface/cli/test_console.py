import json
import logging
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub.utils import tqdm as hub_bar
from transformers.utils import logging as transformers_logging

from support.running import QUICK, run_cli
from tellapart import QuestionsBuilder, compile_graph, evaluate, predict, train
from tellapart.cli.console import run_command
from tellapart.storage.progress import progress

STEERING = "\x1b\x7f\x9b\u202e\u2067\u200f"


def test_check_prints_control_characters_as_escapes_that_json_reads_back(tmp_path, capsys):
    row = {"question": f"Wh{STEERING}ich café?", "choices": ["a", "b"], "label": 0}
    (tmp_path / "quiz.jsonl").write_text(json.dumps(row))
    done = run_cli(capsys, "check", tmp_path / "quiz.jsonl")
    assert json.loads(done.out)["question"] == row["question"] and "café" in done.out
    assert set(STEERING).isdisjoint(done.out + done.err)


def test_no_command_or_argument_can_steer_the_terminal(capsys):
    assert run_command(lambda: print(f"a{STEERING}\tb")) == 0
    assert capsys.readouterr().out == "a\\x1b\\u007f\\u009b\\u202e\\u2067\\u200f\tb\n"
    with pytest.raises(SystemExit):
        run_cli(capsys, "check", "quiz.csv", f"other{STEERING}.csv")
    assert set(STEERING).isdisjoint(capsys.readouterr().err)


def test_a_librarys_notice_to_its_callers_is_not_shown(capsys):
    run_command(lambda: warnings.warn("Use the new name.", FutureWarning, stacklevel=1))
    assert not capsys.readouterr().err


def test_a_logged_line_does_not_bring_out_the_bar_of_a_short_step(capsys):
    def command():
        for _ in progress("Scoring", range(1)):
            logging.getLogger("tellapart").info("A note.")

    run_command(command)
    assert capsys.readouterr().err == "A note.\n"


def test_evaluate_and_predict_are_quiet_on_the_models_own_graph(backbone, tmp_path, capsys, caplog, monkeypatch):
    caplog.set_level("INFO", "tellapart")
    triples = [("fish", "lives in", "river"), ("cow", "lives in", "barn"), ("bee", "makes", "honey")]
    graph = compile_graph(triples, tmp_path / "graph")
    homes = [{"question": f"Where is the {it}?", "choices": ["river", "barn"], "label": 0} for it in ("fish", "cow")]
    other = [{"question": "What about a bee?", "choices": ["honey", "barn"], "label": 0}]
    dataset = QuestionsBuilder(homes, other, graph=graph).save(tmp_path / "dataset")
    monkeypatch.setattr(transformers_logging, "_tqdm_active", True)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*not trained on")
        model = train("dcrn-small", dataset, tmp_path / "model", **QUICK | {"backbone": backbone(), "max_steps": 1})
        assert "1 of the graph's 2 relations are on no edge of a training question" in caplog.text
        capsys.readouterr()
        evaluate(model, dataset), predict(model, other)
        assert capsys.readouterr() == ("", "")
    with pytest.warns(UserWarning, match="not trained on the relations .'sells'."):
        predict(model, other, graph=compile_graph([("bee", "sells", "honey")], tmp_path / "other"))


def test_the_threads_of_an_upload_can_warn_while_others_open_their_bars(capsys):
    def upload(number):
        with hub_bar(total=1, file=sys.stderr):
            logging.getLogger("tellapart").warning(f"File {number} is slow.")

    def push():
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(upload, range(300)))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        assert run_command(push) == 0
    finally:
        sys.setswitchinterval(interval)
    assert capsys.readouterr().err.count("is slow.") == 300
