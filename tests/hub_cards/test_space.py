import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import requests
from huggingface_hub import SpaceCard, snapshot_download

from support.running import run_cli
from tellapart import Answerer, InputError, push

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
# As on the Hub, where tellapart is not installed. The dependencies are found by path.
WITHOUT_INSTALL = """
import runpy, sys
sys.meta_path[:] = [it for it in sys.meta_path if "editable" not in repr(it).lower()]
sys.path[:] = [it for it in sys.path if "editable" not in it]
runpy.run_path("app.py", run_name="__main__")
"""


def test_a_pushed_space_runs_from_its_own_files(hub, learnt, capsys, tmp_path):
    outcome = run_cli(capsys, "push", learnt, "someone/demo", "--space")
    assert outcome.code == 0 and outcome.out.endswith(f"{hub.url}/spaces/someone/demo\n")
    assert list(hub.repositories) == [("space", "someone/demo")] and hub.repositories["space", "someone/demo"].private
    push(learnt, "someone/demo", space=True)  # It can be repeated.
    space = Path(snapshot_download("someone/demo", repo_type="space", local_dir=tmp_path / "space"))

    card = SpaceCard.load(space / "README.md").data
    assert (card.sdk, card.app_file) == ("gradio", "app.py")
    assert f"\ngradio=={card.sdk_version}\n" in (ROOT / "constraints.txt").read_text()
    required = {re.match(r"[\w-]+", it)[0] for it in (space / "requirements.txt").read_text().splitlines()}
    assert {"torch", "spacy"} <= required and not {"pytest", "tellapart"} & required
    with closing(zipfile.ZipFile(space / "tellapart.zip")) as code:
        packages = {".".join(Path(it).parent.parts) for it in code.namelist() if it.endswith("__init__.py")}
    assert packages == set(PROJECT["tool"]["setuptools"]["packages"])

    env = os.environ | {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": "0", "SPACE_ID": "someone/demo"}
    command, said = [sys.executable, "-c", WITHOUT_INSTALL], ""
    with subprocess.Popen(command, cwd=space, env=env, stderr=subprocess.PIPE, text=True) as app:
        try:
            while not (found := re.search(r"The page is at (\S+),", said)):
                said += (line := app.stderr.readline())
                assert line, said
            asked = {"question": "Who runs Galdor?", "choices": ["Ada Quill", "Ben Ulm"]}
            assert requests.post(f"{found[1]}/v1/answer", json=asked).json() == Answerer(learnt)(asked)
            assert "A tellapart model" in requests.get(found[1]).text
            assert requests.get(f"{found[1]}/docs", headers={"Host": "demo.example"}).ok and "password" not in said
            app.send_signal(signal.SIGINT)
            assert app.wait(300) == 0
        finally:
            app.kill()


def test_what_could_not_be_served_is_refused_before_any_request(hub, learnt, world, odd):
    for folder, options, said in (
        (world / "dataset", {}, "is a dataset"),
        (odd / "model", {}, "is an oracle"),
        (learnt, {"without_graph": True}, "Leave out --without-graph"),
    ):
        with pytest.raises(InputError, match=said):
            push(folder, "someone/demo", space=True, **options)
    assert hub.requests == []


def test_an_edited_card_is_not_said_to_go_up_to_a_space_which_has_its_own(learnt, tmp_path, caplog):
    model = shutil.copytree(learnt, tmp_path / "model")
    (model / "README.md").write_text("My own words.")
    push(model, "someone/demo", space=True, dry_run=True)
    assert "goes up as it is" not in caplog.text
    push(model, "someone/demo", dry_run=True)
    assert "goes up as it is" in caplog.text


def test_an_owner_without_a_paid_plan_is_told_so_and_what_else_works(hub, learnt, capsys):
    hub.fail("/repos/create", 402)
    outcome = run_cli(capsys, "push", learnt, "someone/demo", "--space")
    assert outcome.code == 2 and "paid plan" in outcome.err and "`tellapart serve`" in outcome.err
    assert "Trying again" not in outcome.err and not hub.repositories
