import json
import os
import shutil
import signal
import statistics
import subprocess
import sys

import pytest
from scipy.stats import ttest_ind

from support.cpace import quick_cpace
from support.running import QUICK, flags, run_cli
from support.training import launch_two, same_weights
from tellapart import InputError, QuestionsBuilder, evaluate, sweep
from tellapart.data_builders.dataset_folder import DatasetFolder, row_digests
from tellapart.evaluation.sweeps.report import _selected
from tellapart.hub_cards import model_code
from tellapart.inference.model_folder import ModelFolder

EDITED = "choice_scoring.py"
# Dies without warning once the second run has saved its second step.
KILLED = """
import os, signal, sys
from tellapart.cli.main import main
from tellapart.trainers.loop import checkpoints

mark_whole = checkpoints.mark_whole
def mark_and_die(path, *arguments, **keywords):
    mark_whole(path, *arguments, **keywords)
    if path.match("seed-1/checkpoints/checkpoint-2"):
        os.kill(os.getpid(), signal.SIGKILL)
checkpoints.mark_whole = mark_and_die
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def fields(backbone):
    return QUICK | {"backbone": backbone(), "save_steps": 2}


@pytest.fixture(scope="module")
def swept(tmp_path_factory, world, fields):
    out = tmp_path_factory.mktemp("swept")
    return out, sweep("dcrn-small", world / "dataset", out, seeds=3, **fields)


def models_of(out, row):
    return [out / "runs" / name for own in row["runs"] for name in own]


def test_the_figures_are_those_of_evaluate_over_the_seeds(swept, world):
    out, report = swept
    (row,) = report["rows"]
    for split in ("validation", "test"):
        together, measure = evaluate(models_of(out, row), world / "dataset", split), row["measures"][split]
        accuracies = [it["accuracy"] for it in together["models"]]
        assert measure["values"] == accuracies and measure["ensemble"]["accuracy"] == together["accuracy"]
        assert (measure["mean"], measure["std"]) == (statistics.mean(accuracies), statistics.stdev(accuracies))
        assert f"{100 * measure['mean']:.1f} ± {100 * measure['std']:.1f}" in (out / "sweep.md").read_text()
    assert not same_weights(*models_of(out, row)[:2])
    assert (out / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert str(world) not in (out / "sweep.md").read_text() and not list(out.rglob("checkpoint-*"))


def test_a_killed_sweep_goes_on_where_it_stopped(swept, world, fields, tmp_path, capsys):
    words = ["sweep", "dcrn-small", "--dataset", world / "dataset", "--out", tmp_path, "--seeds", 3, *flags(fields)]
    killed = subprocess.run([sys.executable, "-c", KILLED, *map(str, words)], capture_output=True, env=os.environ)
    assert killed.returncode == -signal.SIGKILL
    assert json.loads((tmp_path / "sweep.json").read_text())["rows"][0]["seeds"] == [0]
    done = run_cli(capsys, *words)
    assert done.code == 0 and done.err.count("already trained") == 1 and "resuming from step 2" in done.err
    (row,) = swept[1]["rows"]
    assert json.loads((tmp_path / "sweep.json").read_text())["rows"] == [row]
    assert all(map(same_weights, models_of(tmp_path, row), models_of(swept[0], row)))


def test_a_failed_run_does_not_lose_the_others(world, fields, tmp_path, capsys):
    (tmp_path / "grid.yaml").write_text("rows:\n  'a | $b$ <i>': {graph_heads: 5}\n  good: {paper: {test: 12.5 ± 1}}\n")
    words = ["--dataset", world / "dataset", "--out", tmp_path / "out", "--grid", tmp_path / "grid.yaml"]
    done = run_cli(capsys, "sweep", "dcrn-small", *words, *flags(fields))
    report = json.loads((tmp_path / "out/sweep.json").read_text())
    assert done.code == 2 and report["selected"] == "good" and "graph_heads is 5" in report["failed"][0]["error"]
    assert "| a \\| \\$b\\$ &lt;i&gt; | 0 | not run |" in done.out and "12.5 ± 1" in done.out


def test_only_dev_selects_and_never_an_oracle():
    def row(name, dev, test, oracle=None):
        return {"name": name, "oracle": oracle, "measures": {"validation": {"mean": dev}, "test": {"mean": test}}}

    assert _selected([row("test", 0.5, 0.9), row("dev", 0.6, 0.1), row("oracle", 1, 1, "gold_facts")]) == "dev"


def test_folds_score_every_question_once_by_a_model_that_never_saw_it(world, fields, tmp_path):
    (row,) = sweep("text-small", world / "dataset", tmp_path, folds=3, **fields)["rows"]
    data, scored, held_out = DatasetFolder(world / "dataset"), [], []
    for name in row["runs"][0]:
        answers = json.loads((tmp_path / "scores" / f"{name}.json").read_text())["answers"]
        test, dev = (set(answers[split]["questions"]) for split in ("test", "validation"))
        assert ModelFolder(tmp_path / "runs" / name).trained_questions.isdisjoint(test | dev) and test.isdisjoint(dev)
        scored += answers["test"]["questions"]
        held_out += answers["validation"]["questions"]
    assert len(set(held_out)) == len(held_out) == 12
    assert sorted(scored) == sorted(it for split in data.stored_splits for it in row_digests(data.stored(split)))
    assert evaluate(tmp_path, world / "dataset", "test")["n"] == 55


def test_evaluate_compares_two_sweeps_across_seeds(swept, world, fields, tmp_path):
    (text,) = sweep("text-small", world / "dataset", tmp_path, seeds=3, **fields)["rows"]
    first, second = (row["measures"]["test"]["values"] for row in (swept[1]["rows"][0], text))
    (comparison,) = evaluate([swept[0], tmp_path], world / "dataset", "test")["comparisons"]
    assert comparison["difference"] == pytest.approx(statistics.mean(first) - statistics.mean(second))
    assert comparison["p_value"] == pytest.approx(ttest_ind(first, second, equal_var=False).pvalue)
    with pytest.raises(InputError, match="is not a sweep"):
        evaluate([swept[0], models_of(tmp_path, text)[0]], world / "dataset")


def test_a_sweep_that_kept_only_labels_is_compared_all_the_same(swept, world, tmp_path):
    older = shutil.copytree(swept[0], tmp_path / "older", ignore=shutil.ignore_patterns("runs"))
    for path in (older / "scores").rglob("*.json"):
        path.write_text(path.read_text().replace('"right"', '"unread"'))
    (comparison,) = evaluate([older, swept[0]], world / "dataset")["comparisons"]
    assert comparison["ensembles"] == {"difference": 0, "only_first_right": 0, "only_second_right": 0, "p_value": 1}


def test_a_dry_run_checks_and_lists_the_runs_and_writes_nothing(world, tmp_path, capsys):
    words = ["sweep", "dcrn-csqa", "--dataset", world / "dataset", "--out", tmp_path / "out", "--dry-run"]
    done = run_cli(capsys, *words, "--grid", "dcrn-table5", "--seeds", 2, "--seed", 5)
    assert done.code == 0 and len(done.out.splitlines()) == 8 and not (tmp_path / "out").exists()
    assert "--seed 6" in done.out.splitlines()[-1] and "--use_reconstruction false" in done.out.splitlines()[-1]
    assert f"--dataset {world / 'dataset'} --out {tmp_path / 'out/runs'}" in done.out
    for more, message in [
        (["--grid", "dcrn-table5", "--use_sdc_loss", "true"], "Leave --use_sdc_loss out"),
        (["--grid", "table5"], "dcrn-table5"),
        (["--grid", "cpace-table6"], "reader.knowledge is not a field"),
        (["--model_class", "absent.py:Mine"], "does not exist"),
        (["--folds", 1], "--folds 2 or more"),
        (["--push_to_hub"], "push over the last"),
    ]:
        done = run_cli(capsys, *words, *more)
        assert done.code == 2 and message in done.err


@pytest.mark.parametrize("more", [{"reader.learning_rate": 1e-3}, {"reader.seed": 3}])
def test_a_stages_flag_cannot_undo_the_grid_or_the_seeds(world, tmp_path, more):
    with pytest.raises(InputError, match="reader.learning_rate out|set seed"):
        sweep("cpace-small", world / "dataset", tmp_path, grid="cpace-learning-rates", dry_run=True, **more)


def test_other_settings_leave_a_finished_report_alone(swept, world, fields):
    before = (swept[0] / "sweep.json").read_text()
    with pytest.raises(InputError, match="other settings"):
        sweep("dcrn-small", world / "dataset", swept[0], learning_rate=1e-3, **fields)
    assert (swept[0] / "sweep.json").read_text() == before


def test_kept_answers_are_not_given_for_other_labels(swept, world, tmp_path):
    rows = [json.loads(line) for line in (world / "validation.jsonl").read_text().splitlines()]
    changed = [row | {"label": (row["label"] + 1) % len(row["choices"])} for row in rows]
    with pytest.raises(InputError, match="other questions or answers"):
        evaluate(swept[0], QuestionsBuilder(validation=changed, graph=world / "graph").save(tmp_path / "data"))


def test_questions_that_a_start_trained_on_are_not_scored(trained, world, tmp_path):
    (row,) = sweep("text-small", world / "dataset", tmp_path, folds=2, init_from=trained("text"), **QUICK)["rows"]
    assert (row["measures"]["test"]["overlap"], row["measures"]["test"]["ensemble"]["n"]) == (0, 15)


def test_training_questions_that_stand_in_validation_too_count_in_no_score(world, fields, tmp_path):
    train, others = (
        list(map(json.loads, (world / f"{it}.jsonl").read_text().splitlines())) for it in ("train", "test")
    )
    dataset = QuestionsBuilder(train, train[:5] + others, graph=world / "graph").save(tmp_path / "data")
    (row,) = sweep("text-small", dataset, tmp_path / "out", **fields)["rows"]
    assert row["measures"]["validation"]["ensemble"]["n"] == 8
    assert ModelFolder(models_of(tmp_path / "out", row)[0]).manifest.results["n"] == 8


def test_the_seeds_of_a_reader_share_one_recognizer_and_generator(world, backbone, tmp_path):
    fields = quick_cpace(world, backbone) | {"max_steps": 2, "generator.prompt_questions": 0}
    (row,) = sweep("cpace-small", world / "dataset", tmp_path, seeds=2, **fields)["rows"]
    stages = sorted(path.name.split("-")[0] for path in (tmp_path / "stages").iterdir())
    assert stages == ["explained", "generator", "knowledge", "recognizer"]
    assert not same_weights(*models_of(tmp_path, row))


def test_a_layer_that_was_edited_between_seeds_is_named(world, fields, tmp_path, monkeypatch, caplog):
    sweep("text-small", world / "dataset", tmp_path, **fields)
    stock = model_code.source_of
    monkeypatch.setattr(model_code, "source_of", lambda it: stock(it) + "0" * it.__name__.endswith("choice_scoring"))
    assert sweep("text-small", world / "dataset", tmp_path, seeds=2, **fields)["differing_code"] == [EDITED]
    evaluate(tmp_path, world / "dataset")
    assert f"different versions of {EDITED}" in caplog.text


def test_a_row_named_twice_and_a_foreign_folder_are_refused(world, tmp_path):
    (tmp_path / "grid.yaml").write_text("rows:\n  one: {num_layers: 1}\n  one: {num_layers: 2}\n")
    with pytest.raises(InputError, match='"one" stands twice.*line 3'):
        sweep("dcrn-small", world / "dataset", tmp_path / "out", grid=tmp_path / "grid.yaml")
    with pytest.raises(InputError, match="is not a sweep"):
        sweep("dcrn-small", world / "dataset", tmp_path)


@pytest.mark.slow
def test_two_processes_sweep_together(world, fields, tmp_path):
    words = ["sweep", "dcrn-small", "--dataset", world / "dataset", "--out", tmp_path, "--folds", 2]
    done = launch_two("-m", "tellapart.trainers", *words, *flags(fields | {"max_steps": 2}))
    (row,) = json.loads((tmp_path / "sweep.json").read_text())["rows"]
    assert done.stderr.count("world size 2") == 2 and done.stdout.count("| Seeds |") == 1
    assert row["measures"]["test"]["ensemble"]["n"] == 55
