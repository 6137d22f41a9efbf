import json
import shlex
import shutil

import pytest
import torch
from transformers import AutoModel

from support.docs import blocks, section
from support.running import QUICK, flags, run_cli, run_python
from support.training import weights_of
from tellapart import InputError, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.model_folder import ModelFolder

PAGE = section("training.md", "Change a layer")
BLOCKS = {language: blocks(PAGE, language)[0] for language in ("python", "yaml", "bash")}
OUTSIDE = """
import json
from datasets import load_dataset
from transformers import AutoModel, AutoProcessor

model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)
processor = AutoProcessor.from_pretrained(sys.argv[1], trust_remote_code=True)
print(json.dumps(model(**processor(load_dataset(sys.argv[2], split="test")[:2])).logits.tolist()))
"""


def write_example(folder):
    (folder / "plain_filter.py").write_text(BLOCKS["python"])
    (folder / "plain-filter.yaml").write_text(BLOCKS["yaml"])
    return folder / "plain-filter.yaml"


@pytest.fixture(scope="module")
def custom(tmp_path_factory, world, backbone):
    """The page's model, whose source file is gone."""
    source, out = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("custom") / "model"
    train(write_example(source), world / "dataset", out, **QUICK, backbone=backbone())
    shutil.rmtree(source)
    return out


def test_the_pages_commands_compare_a_new_filter_with_dcrn(tmp_path, monkeypatch, capsys, world, backbone):
    assert len((BLOCKS["python"] + BLOCKS["yaml"]).splitlines()) < 30
    monkeypatch.chdir(tmp_path)
    write_example(tmp_path)
    shutil.copytree(world / "dataset", "dataset")
    for command in BLOCKS["bash"].splitlines():
        quick = flags(QUICK | {"backbone": backbone(), "max_steps": 1}) if " sweep " in command else []
        done = run_cli(capsys, *shlex.split(command)[1:], *quick)
        assert done.code == 0, done.err
    assert "plain against dcrn" in done.out and "seeds: 3" in done.out
    for name, gated in (("plain", False), ("dcrn", True)):
        weights = weights_of(next(tmp_path.glob(f"{name}/runs/*/seed-0")))
        assert any("text_filter.gate" in key for key in weights) == gated


def test_a_subclass_loads_as_itself_with_and_without_tellapart(custom, world):
    model, processor = ModelFolder(custom, trust_remote_code=True).load()
    inputs = processor(DatasetFolder(world / "dataset").split("test")[:2])
    outside = run_python(OUTSIDE, custom, world / "dataset", without=["tellapart"])
    torch.testing.assert_close(torch.tensor(json.loads(outside)), model(**inputs).logits)
    beside_the_installed_class = AutoModel.from_pretrained(custom, trust_remote_code=True)
    torch.testing.assert_close(beside_the_installed_class(**inputs).logits, model(**inputs).logits)
    card = (custom / "README.md").read_text()
    assert "PlainFilterDcrn" in card and "/source" not in card + (custom / "tellapart.json").read_text()


def test_a_folders_own_code_runs_only_when_trusted(custom, world, tmp_path, capsys):
    copy = shutil.copytree(custom, tmp_path / "copy")
    with (copy / "plain_filter.py").open("a") as file:
        file.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    for words in (["evaluate", copy, "--dataset", world / "dataset"], ["ask", copy, "Who?", "one", "two"]):
        refused = run_cli(capsys, *words)
        assert refused.code == 2 and "--trust-remote-code" in refused.err and not (tmp_path / "ran").exists()
    done = run_cli(capsys, *words, "--trust-remote-code")
    assert done.code == 0 and (tmp_path / "ran").exists()
    assert "plain_filter.py was edited" in done.err


def test_fine_tuning_a_subclass_needs_its_class(custom, world, tmp_path):
    with pytest.raises(InputError, match="--model_class .*plain_filter.py:PlainFilterDcrn"):
        train("dcrn-small", world / "dataset", tmp_path / "refused", **QUICK, init_from=custom)
    own = f"{custom}/plain_filter.py:PlainFilterDcrn"
    out = train("dcrn-small", world / "dataset", tmp_path / "tuned", **QUICK, init_from=custom, model_class=own)
    assert weights_of(out).keys() == weights_of(custom).keys()
    assert json.loads((out / "config.json").read_text())["model_type"] == "tellapart-dcrn-custom"


def test_an_edited_subclass_is_another_run(tmp_path, world, backbone):
    recipe, fields = write_example(tmp_path), QUICK | {"backbone": backbone(), "max_steps": 1}
    train(recipe, world / "dataset", tmp_path / "out", **fields)
    (tmp_path / "plain_filter.py").write_text(BLOCKS["python"].replace("GELU", "ReLU"))
    with pytest.raises(InputError, match="another run; model_class"):
        train(recipe, world / "dataset", tmp_path / "out", **fields)


@pytest.mark.parametrize(
    ("file", "source", "message"),
    [
        ("mine.py", "from tellapart import DcrnModel", "line 1: this import would fail"),
        ("mine.py", "\nfrom .helpers import layer", "line 2: this import would fail"),
        ("mine.py", "class Mine: pass", "no class Mine that extends DcrnModel"),
        ("mine.py", "class Mine(", "not valid Python"),
        ("fusion.py", "", "Rename it"),
        ("my-layer.py", "", "Rename it"),
    ],
)
def test_code_that_could_not_ship_is_refused_before_training(tmp_path, world, backbone, file, source, message):
    (tmp_path / file).write_text(source)
    with pytest.raises(InputError, match=message):
        own = f"{tmp_path / file}:Mine"
        train("dcrn-small", world / "dataset", tmp_path / "out", **QUICK, backbone=backbone(), model_class=own)
