import gzip
import io
import json
import os
from contextlib import closing
from pathlib import Path

import datasets
import pytest

from support.running import run_python
from support.stand_in_hub import Repository, StandInHub
from tellapart.data_builders.questions import benchmarks
from tellapart.data_builders.questions.benchmarks import BENCHMARKS, read_benchmark
from tellapart.storage.errors import InputError

FILES = {
    "csqa": ("train_rand_split.jsonl", "dev_rand_split.jsonl", "test_rand_split_no_answers.jsonl"),
    "obqa": tuple(f"Data/Additional/{part}_complete.jsonl" for part in ("train", "dev", "test")),
    "qasc": ("train.jsonl.gz", "dev.jsonl", "test.jsonl"),
    "riddlesense": ("rs_train.jsonl", "rs_dev.jsonl", "rs_test_hidden.jsonl"),
    "medqa": tuple(f"phrases_no_exclude_{part}.jsonl" for part in ("train", "dev", "test")),
}
TEXTS = ["B", "A", "same", "same"]
LETTERS = list("ABCD")


def both_layouts(family, split, number):
    """One made-up question as the original files hold it, and as the Hub does."""
    key, stem, answer = f"{split}-{number}", f"Question {number} of {split}?", LETTERS[number % 4]
    if family == "medqa":
        options = dict(zip(LETTERS, TEXTS, strict=True))
        original = {"question": stem, "answer": options[answer], "options": options, "answer_idx": answer}
        endings = {f"ending{position}": text for position, text in enumerate(TEXTS)}
        return original, {"id": key, "sent1": stem, "sent2": "", **endings, "label": number % 4}
    choices = [{"label": letter, "text": text} for letter, text in zip(LETTERS, TEXTS, strict=True)]
    original = {"id": key, "question": {"stem": stem, "choices": choices}, "answerKey": answer}
    hub = {"id": key, "question": stem, "choices": {"label": LETTERS, "text": TEXTS}, "answerKey": answer}
    facts = dict.fromkeys({"obqa": ["fact1"], "qasc": ["fact1", "fact2", "combinedfact"]}.get(family, []), "a fact")
    if split == "test" and family != "obqa":
        del original["answerKey"]
        hub |= dict.fromkeys(["answerKey", *facts], "")
    else:
        original, hub = original | facts, hub | facts
    if family == "csqa":
        original["question"]["question_concept"] = hub["question_concept"] = "a concept"
    if family == "obqa":
        hub["question_stem"] = hub.pop("question")
    if family == "riddlesense":
        del hub["id"]
        original.setdefault("answerKey", "hidden")
    return original, hub


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Write a benchmark's files into `tmp_path` and stand in for the Hub and for the download."""

    def publish(name):
        family, hub, calls = name.removesuffix("-inhouse"), {}, []
        for split, file in zip(benchmarks.SPLITS, FILES[family], strict=True):
            originals, hub_rows = zip(*(both_layouts(family, split, number) for number in range(5)), strict=True)
            data = "".join(json.dumps(row) + "\n" for row in originals).encode()
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_bytes(gzip.compress(data) if file.endswith(".gz") else data)
            hub[split] = datasets.Dataset.from_list(list(hub_rows))
        (tmp_path / "downloaded.txt").write_text("train-3\ntrain-0\ntrain-1\n")
        monkeypatch.setattr(benchmarks, "download", lambda url: tmp_path / "downloaded.txt")
        monkeypatch.setattr(datasets, "load_dataset", lambda path, **options: calls.append(path) or hub)
        return calls

    return publish


@pytest.mark.parametrize("name", BENCHMARKS)
def test_original_files_and_hub_rows_give_the_same_records(name, publish, tmp_path):
    calls = publish(name)
    splits = read_benchmark(name, tmp_path)
    assert not calls
    assert splits == read_benchmark(name)
    assert calls == [BENCHMARKS[name].hub_id]
    assert list(splits) == ["train", "validation", "test"]
    assert [question.label for question in splits["train"][:2]] == [0, 1]
    assert splits["train"][-1].label in (0, 3)
    assert all(question.choices == tuple(TEXTS) and not question.context for question in splits["train"])
    assert (splits["test"][0].label == -1) == (name in ("csqa", "qasc", "riddlesense"))


def test_every_benchmark_reads_the_same_from_a_hub_on_loopback(publish, tmp_path):
    compare = """
import datasets
from tellapart.data_builders.questions.benchmarks import read_benchmark

datasets.config.USE_PARQUET_EXPORT = False
for name in sys.argv[2:]:
    from_hub = read_benchmark(name)
    print(len(from_hub) == 3 and from_hub == read_benchmark(name, sys.argv[1]))
"""
    with closing(StandInHub()) as hub:
        for name in FILES:
            publish(name)
            hub.repositories["dataset", BENCHMARKS[name].hub_id] = repository = Repository(private=False)
            repository.commit(hub_files(name))
            if revision := BENCHMARKS[name].hub_options.get("revision"):
                repository.branches[revision.replace("/", "-")] = repository.head
                repository.commit({"riddle_sense.py": b""})  # Its main branch has only a loading script.
        assert run_python(compare, tmp_path, *FILES, env=hub.environment(tmp_path / "hf")).split() == ["True"] * 5


def hub_files(family):
    """Parquet files, laid out as in that dataset's repository."""
    layout = {"obqa": "additional/{}-00000-of-00001.parquet", "riddlesense": "default/{}/0000.parquet"}
    files = {}
    for split in benchmarks.SPLITS:
        rows = datasets.Dataset.from_list([both_layouts(family, split, number)[1] for number in range(5)])
        rows.to_parquet(buffer := io.BytesIO())
        files[layout.get(family, "data/{}-00000-of-00001.parquet").format(split)] = buffer.getvalue()
    if family == "obqa":
        paths = [{"split": split, "path": f"additional/{split}-*"} for split in benchmarks.SPLITS]
        card = json.dumps({"configs": [{"config_name": "additional", "data_files": paths}]})
        files["README.md"] = f"---\n{card}\n---\n".encode()
    return files


def test_the_inhouse_split_follows_the_list_in_the_folder_and_keeps_the_order(publish, tmp_path):
    publish("csqa")
    (tmp_path / "inhouse_split_qids.txt").write_text("train-4\r\ntrain-2\r\n")
    splits = read_benchmark("csqa-inhouse", tmp_path)
    assert [question.id for question in splits["train"]] == ["train-2", "train-4"]
    assert [question.id for question in splits["test"]] == ["train-0", "train-1", "train-3"]
    (tmp_path / "inhouse_split_qids.txt").write_text("train-4\ntrain-9\n")
    with pytest.raises(InputError, match="train-9.*cut off"):
        read_benchmark("csqa-inhouse", tmp_path)


def test_riddlesense_inhouse_cuts_dev_in_two(publish, tmp_path):
    publish("riddlesense")
    dev, splits = read_benchmark("riddlesense", tmp_path)["validation"], read_benchmark("riddlesense-inhouse", tmp_path)
    assert (splits["validation"], splits["test"]) == (dev[:2], dev[2:])


def test_an_absent_split_is_left_out_with_a_warning(publish, tmp_path, caplog):
    publish("medqa")
    (tmp_path / FILES["medqa"][0]).unlink()
    assert list(read_benchmark("medqa", tmp_path)) == ["validation", "test"]
    assert "no train split" in caplog.text


def test_a_wrong_name_folder_or_connection_names_the_fix(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("offline")

    monkeypatch.setattr(datasets, "load_dataset", offline)
    with pytest.raises(InputError, match="tau/commonsense_qa.*offline.*--from"):
        read_benchmark("csqa")
    with pytest.raises(InputError, match="holds none of.*train_rand_split.jsonl"):
        read_benchmark("csqa", tmp_path)
    with pytest.raises(InputError, match="csqa-inhouse"):
        read_benchmark("cqsa")


@pytest.mark.skipif("TELLAPART_TEST_DATA" not in os.environ, reason="TELLAPART_TEST_DATA names no folder of real data")
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("csqa-inhouse", {"train": 8500, "validation": 1221, "test": 1241}),
        ("obqa", {"train": 4957, "validation": 500, "test": 500}),
        ("qasc", {"train": 8134, "validation": 926, "test": 920}),
        ("medqa", {"validation": 1272, "test": 1273}),
    ],
)
def test_real_benchmarks_have_their_published_sizes(name, sizes):
    splits = read_benchmark(name, Path(os.environ["TELLAPART_TEST_DATA"]) / name.removesuffix("-inhouse"))
    assert {split: len(splits[split]) for split in sizes} == sizes
    assert all(question.label >= 0 for question in splits["validation"])
