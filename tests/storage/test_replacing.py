import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tellapart import InputError, QuestionsBuilder, compile_graph
from tellapart.storage.folders import write_manifest
from tellapart.storage.manifests import GraphManifest
from tellapart.storage.replacing import check_replaceable, replacing_folder

GRAPH = GraphManifest(
    **dict.fromkeys(["digest", "source", "file", "preset", "license", "credit", "dictionary_credit"], ""),
    **dict.fromkeys(["nodes", "triples", "definitions", "redistributable"], 0),
    **dict.fromkeys(["relations", "relation_counts"], ()),
)


def store(out, text, keep=()):
    with replacing_folder(out, "graph", keep) as staging:
        (staging / "data.txt").write_text(text)
        write_manifest(staging, GRAPH)


def test_a_stored_folder_is_replaced_and_nothing_is_left_beside_it(tmp_path):
    store(tmp_path / "out", "old")
    store(tmp_path / "out", "new")
    assert (tmp_path / "out/data.txt").read_text() == "new"
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


@pytest.mark.parametrize("stored_first", [False, True])
def test_someone_elses_files_are_never_lost(tmp_path, stored_first):
    if stored_first:
        store(tmp_path / "out", "old")
    (tmp_path / "out/notes").mkdir(parents=True)
    (tmp_path / "out/notes/mine.txt").write_text("mine")
    with pytest.raises(InputError, match=r"did not write \(notes/mine.txt\).*--out"):
        store(tmp_path / "out", "new")
    assert (tmp_path / "out/notes/mine.txt").read_text() == "mine"


def test_a_folder_of_another_kind_is_not_replaced(tmp_path):
    store(tmp_path / "out", "edges")
    with pytest.raises(InputError, match="holds a graph"):
        check_replaceable(tmp_path / "out", "model")


def test_kept_folders_survive(tmp_path):
    (tmp_path / "out/checkpoints").mkdir(parents=True)
    (tmp_path / "out/checkpoints/state").write_text("kept")
    store(tmp_path / "out", "new", keep=["checkpoints"])
    assert (tmp_path / "out/checkpoints/state").read_text() == "kept"


@pytest.mark.parametrize("when", ["while writing", "between the renames"])
def test_a_killed_writer_leaves_the_previous_folder_whole(tmp_path, when):
    store(tmp_path / "out", "old")
    code = f"""
import os, pathlib
from tellapart.storage.replacing import replacing_folder
rename = pathlib.Path.rename
pathlib.Path.rename = lambda *paths: (rename(*paths), os.kill(os.getpid(), 9))
with replacing_folder(pathlib.Path({str(tmp_path / "out")!r}), "graph") as staging:
    (staging / "data.txt").write_text("half")
    if {when == "while writing"}:
        os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    check_replaceable(tmp_path / "out", "graph")
    assert (tmp_path / "out/data.txt").read_text() == "old"
    store(tmp_path / "out", "new")
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_two_writers_of_one_folder_do_not_mix(tmp_path):
    with replacing_folder(tmp_path / "out", "graph"), pytest.raises(InputError, match="Another run"):
        ThreadPoolExecutor().submit(store, tmp_path / "out", "second").result()


def test_a_part_of_another_folder_is_not_replaced(world, tmp_path):
    dataset = shutil.copytree(world / "dataset", tmp_path / "dataset")
    with pytest.raises(InputError, match="is a part of"):
        store(dataset / "graph", "new")


@pytest.mark.parametrize(
    "edit",
    [
        lambda card: card.replace(b"license: other", b"license: mit") + "Our own wörds.".encode(),
        lambda card: card.replace(b"The graph is", b"Our graph is"),
        lambda card: b"\xef\xbb\xbf" + card.replace(b"\n", b"\r\n") + b"Our own words.",
        lambda card: "Only our own wörds.".encode("cp1252"),
    ],
)
def test_an_edited_card_outlives_each_build_and_lists_the_new_files(world, tmp_path, caplog, edit):
    out = shutil.copytree(world / "dataset", tmp_path / "dataset")
    card = out / "README.md"
    card.write_bytes(edited := edit(card.read_bytes()))
    for name in ("test", "validation"):
        QuestionsBuilder(train=world / f"{name}.jsonl", graph=world / "graph").save(out)
        _, top, text = card.read_bytes().split(b"---\n", 2)
        (file,) = yaml.safe_load(top)["configs"][0]["data_files"]
        assert (out / file["path"]).is_file() and len(text) > 10 and edited.endswith(text)
        assert (b"license: mit" in top) == (b"license: mit" in edited)
    assert caplog.text.count("README.md was edited, so it is kept") == 2
    card.unlink()
    QuestionsBuilder(train=world / "test.jsonl", graph=world / "graph").save(out)
    assert "| train | 8 |" in card.read_text()


def test_an_edited_card_does_not_keep_its_licence_when_the_sources_terms_change(world, tmp_path):
    card = shutil.copytree(world / "dataset", tmp_path / "dataset") / "README.md"
    card.write_text(card.read_text().replace("license: other", "license: mit"))
    graph = compile_graph(world / "facts.csv", tmp_path / "graph", license="cc-by-nc-4.0")
    QuestionsBuilder(train=world / "test.jsonl", graph=graph).save(card.parent)
    assert yaml.safe_load(card.read_text().split("---\n")[1])["license"] == "cc-by-nc-4.0"
