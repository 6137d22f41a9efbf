"""No command loses an input or an earlier output: not to a second writer, a closed pipe or a full disk."""

import builtins
import contextlib
import io
import os
import random
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from support.running import QUICK, flags, run_cli
from tellapart import ChoiceTrainer
from tellapart.cli.main import main
from tellapart.inference import explanation_builder
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.outputs import only_writer
from tellapart.trainers import learning
from tellapart.trainers.sweeps import sweeping


@pytest.fixture
def commands(world, trained, backbone, tmp_path_factory):
    """A function from a command's name to its words, up to the name of its output."""
    (corpus := tmp_path_factory.mktemp("corpus") / "book.txt").write_text("Fish swim in rivers.\nBees make honey.\n")
    dataset, quick = ["--dataset", world / "dataset"], flags(QUICK | {"backbone": backbone(), "max_steps": 1})
    brief = {"backbone": backbone(), "max_train_questions": 16, "max_validation_questions": 4, "freeze_layers": 0}
    return lambda name: {
        "graph": lambda: ["graph", world / "facts.csv", "--corpus", corpus, "--out"],
        "export": lambda: ["export", world / "graph", "--out"],
        "quiz": lambda: ["quiz", world / "graph", "--count", 5, "--out"],
        "learn": lambda: ["learn", world / "graph", "--no-link-encoder", *flags(brief | {"bf16": False}), "--out"],
        "build": lambda: ["build", "--train", world / "test.jsonl", "--graph", world / "graph", "--out"],
        "train": lambda: ["train", "text-small", *dataset, *quick, "--out"],
        "sweep": lambda: ["sweep", "text-small", *dataset, *quick, "--out"],
        "explain": lambda: ["explain", trained("cpace"), *dataset, "--out"],
        "evaluate": lambda: ["evaluate", trained("text"), *dataset, "--results"],
        "predict": lambda: ["predict", trained("text"), world / "test.jsonl", "--leaderboard"],
        "ask": lambda: ["ask", trained("text"), "Who?", "one", "two", "--report"],
        "sheet": lambda: ["sheet", trained("cpace") / "dataset", "--out"],
    }[name]()


@pytest.mark.parametrize(
    ("name", "owner", "step"),
    [
        ("train", ChoiceTrainer, "train"),
        ("learn", learning, "run_recipe"),
        ("sweep", sweeping, "score_run"),
        ("explain", explanation_builder, "generate_explanations"),
    ],
)
def test_a_second_run_on_one_output_is_refused_while_the_first_works(
    commands, tmp_path, capsys, monkeypatch, name, owner, step
):
    words, stock, codes = [*map(str, commands(name)), str(tmp_path / "out")], getattr(owner, step), []

    def with_a_rival(*args, **kwargs):
        monkeypatch.setattr(owner, step, stock)
        codes.append(ThreadPoolExecutor().submit(main, words).result())
        return stock(*args, **kwargs)

    monkeypatch.setattr(owner, step, with_a_rival)
    done = run_cli(capsys, *words)
    assert (done.code, codes) == (0, [2]) and "Another run is writing" in done.err
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


@pytest.mark.parametrize("name", ["export", "quiz"])
def test_a_writer_of_one_file_waits_for_another(commands, tmp_path, name):
    out = tmp_path / "out.csv"
    with ThreadPoolExecutor() as pool:
        with only_writer(out):
            rival = pool.submit(main, [*map(str, commands(name)), str(out)])
            assert not wait([rival], timeout=0.5).done and not out.exists()
        assert rival.result() == 0 and list(tmp_path.iterdir()) == [out]


def test_an_output_that_is_an_input_or_a_folder_is_refused_before_the_work(
    world, trained, backbone, tmp_path, capsys, monkeypatch
):
    model, dataset = (shutil.copytree(it, tmp_path / it.name) for it in (trained("text"), world / "dataset"))
    quiz, facts = (Path(shutil.copy(world / name, tmp_path)) for name in ("test.jsonl", "facts.csv"))
    (link := tmp_path / "link.csv").symlink_to(quiz)
    before, evaluate = contents_of(tmp_path), ["evaluate", model, "--dataset", dataset]
    monkeypatch.setattr(ModelFolder, "load", lambda *_: pytest.fail("The work began."))
    for words, message in [
        (["predict", model, quiz, "--leaderboard", quiz], "would overwrite"),
        (["predict", model, quiz, "--leaderboard", link], "would overwrite"),
        (["ask", model, "Who?", "one", "two", "--graph", facts, "--report", facts], "would overwrite"),
        (["ask", model, "Who?", "one", "two", "--report", model / "config.json"], "is a part of"),
        (["export", facts, "--out", facts], "would overwrite"),
        (["quiz", facts, "--out", facts], "would overwrite"),
        (["quiz", model, "--wordings", facts, "--out", facts], "would overwrite"),
        (["quiz", model, "--out", model / "config.json"], "is a part of"),
        (["learn", facts, "--out", facts], "is a file"),
        (["learn", facts, "--out", tmp_path], "did not write"),
        (["learn", dataset, "--out", dataset], "holds a dataset"),
        (["learn", model, "--no-link-encoder", "--backbone", backbone(), "--out", model], "holds a model"),
        ([*evaluate, "--results", next(dataset.glob("data/*"))], "is a part of"),
        ([*evaluate, "--results", tmp_path / "new.csv", "--leaderboard", tmp_path / "new.csv"], "would overwrite"),
        ([*evaluate, "--results", tmp_path], "is a folder"),
        ([*evaluate, "--results", quiz / "results.csv"], "could not be written"),
    ]:
        done = run_cli(capsys, *words)
        assert done.code == 2 and message in done.err, words
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize("name", ["predict", "ask", "build"])
def test_a_reader_that_leaves_early_costs_no_file(commands, tmp_path, name):
    words, (reading_end, writing_end) = [*map(str, commands(name)), str(tmp_path / "out")], os.pipe()
    os.close(reading_end)
    with (
        os.fdopen(writing_end, "w", buffering=1) as pipe,
        contextlib.redirect_stdout(pipe),
        contextlib.redirect_stderr(pipe),
    ):
        assert main(words) == 0
    assert (tmp_path / "out").exists()


def test_results_that_do_not_fit_on_the_disk_are_an_error(world, tmp_path, capsys):
    with (tmp_path / "out").open("w") as file, contextlib.redirect_stdout(file), disk_full(size=10):
        done = run_cli(capsys, "check", world / "test.jsonl")
    assert done.code == 2 and "Standard output could not be written" in done.err


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def disk_full(size, after=0, under=None):
    """Let no file grow past `size`, once `after` have been opened for writing. It yields those files.

    The system enforces the limit, so the writes of numpy, Arrow, safetensors and torch fail too, each in its own way.
    """
    stock, limits, opened = io.open, resource.getrlimit(resource.RLIMIT_FSIZE), []

    def counting(file, mode="r", *args, **kwargs):
        if "w" in mode and under and str(file).startswith(str(under)):
            opened.append(file)
            if len(opened) == after:
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        return stock(file, mode, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        for owner in (io, builtins):
            patch.setattr(owner, "open", counting)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits if after else (size, limits[1]))
        try:
            yield opened
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("most", [3, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name",
    ["graph", "export", "quiz", "learn", "build", "train", "sweep", "explain", "evaluate", "predict", "ask", "sheet"],
)
def test_each_failed_write_leaves_the_earlier_output_intact(commands, tmp_path, capsys, name, most):
    """The disk fills at each file that Python opens, and within each size of file. The quick form draws a few."""
    out, chance = tmp_path / "work" / ("out.csv" if name == "export" else "out.xlsx"), random.Random(0)
    words = [*commands(name), out]
    starts_afresh = name in ("learn", "train", "sweep", "sheet")  # These never replace an output.
    with disk_full(0, after=-1, under=tmp_path) as opened:
        assert run_cli(capsys, *words).code == 0
    earlier = contents_of(out.parent)
    sizes = sorted({len(content) for path, content in earlier.items() if content and path.stat().st_nlink == 1})
    faults = [(chance.randrange(8), after + 1) for after in range(len(opened))] + [
        (size * 9 // 10, 0) for size in sizes
    ]
    faults = faults if name == "graph" else chance.sample(faults, min(most, len(faults)))
    for size, after in faults:
        if starts_afresh:
            shutil.rmtree(out.parent)
        shutil.rmtree(out.parent / ".out.xlsx.tellapart-explanations", ignore_errors=True)  # It would spare writes.
        with disk_full(size, after, tmp_path):
            done = run_cli(capsys, *words)
        assert done.code == 2 and "could not be written" in done.err + done.out, (size, after, done.err)
        if not starts_afresh:
            assert contents_of(out.parent).items() >= earlier.items(), (size, after)
            assert not list(out.parent.glob(".*-partial"))
        if (starts_afresh and most > 3) or (size, after) == faults[-1]:
            assert run_cli(capsys, *words).code == 0, (size, after)


def test_a_model_that_cannot_be_exported_again_stays_as_it_was(trained, world, backbone, tmp_path, capsys):
    fields = {"backbone": backbone("bart"), "max_steps": 1, "max_new_tokens": 2, "prompt_questions": 0, "bf16": False}
    words = ["train", "generator-small", "--dataset", world / "dataset", "--out", tmp_path / "out", *flags(fields)]
    assert run_cli(capsys, *words).code == 0
    earlier = contents_of(tmp_path)
    with disk_full(len(earlier[tmp_path / "out/model.safetensors"]) - 1):
        done = run_cli(capsys, *words, "--num_beams", 1)
    assert done.code == 2 and "out could not be written" in done.err and contents_of(tmp_path) == earlier
