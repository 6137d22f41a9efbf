import json
import shutil
from types import SimpleNamespace

import pytest

from support.running import run_cli
from support.stand_in_hub import DROP, DROP_ANSWER, READ_TOKEN, Answer, Repository
from tellapart import InputError, QuestionsBuilder, push
from tellapart.hub_cards.pushing import check_access
from tellapart.storage.hub import locate_folder

REPO = "someone/quiz"


@pytest.fixture
def dataset(world, tmp_path):
    return shutil.copytree(world / "dataset", tmp_path / "dataset")


def listed(folder):
    return {".gitattributes", "tellapart.json", *json.loads((folder / "tellapart.json").read_text())["files"]}


def forbid(folder, part):
    manifest = json.loads((folder / "tellapart.json").read_text())
    manifest.get("dataset", manifest)[part]["redistributable"] = False
    (folder / "tellapart.json").write_text(json.dumps(manifest))


def test_a_push_is_private_and_one_commit_of_the_exported_files_alone(hub, trained, tmp_path, capsys):
    model = shutil.copytree(trained("cpace"), tmp_path / "cpace")
    (model / "notes.txt").write_text("mine")
    done = run_cli(capsys, "push", model, REPO)
    repository = hub.repositories["model", REPO]
    assert done.code == 0 and done.out.splitlines()[-1] == f"{hub.url}/{REPO}"
    assert repository.private and len(repository.commits) == 2  # The Hub's own first one, and the push.
    assert set(repository.files) == listed(model)
    assert {name.split("/")[0] for name in repository.files if "/" in name} == {"graph", "recognizer", "generator"}
    assert "push it as a dataset" in done.err
    card = repository.files["README.md"].decode()
    assert f'model="{REPO}"' in card and "./dataset" not in card
    sizes = json.loads(repository.files["tellapart.json"])["files"]
    assert sizes == {name: len(repository.files[name]) for name in sizes}
    assert not [name for name, content in repository.files.items() if str(tmp_path.parent).encode() in content]


def test_a_dry_run_lists_the_files_and_counts_the_triples_without_a_request(hub, dataset, capsys):
    done = run_cli(capsys, "push", dataset, REPO, "--dry-run")
    triples = json.loads((dataset / "tellapart.json").read_text())["graph"]["triples"]
    assert done.code == 0 and f"{triples:,} triples" in done.out and "private" in done.out
    assert all(name in done.out for name in listed(dataset) - {".gitattributes"})
    assert push(dataset, REPO, dry_run=True) == done.out.rstrip("\n")
    assert hub.requests == []


def test_a_public_repository_is_refused_without_the_flag(hub, dataset, capsys):
    assert run_cli(capsys, "push", dataset, REPO, "--public").code == 0
    repository = hub.repositories["dataset", REPO]
    done = run_cli(capsys, "push", dataset, REPO, "--without-graph")
    assert done.code == 2 and "already public" in done.err
    assert not repository.private and len(repository.commits) == 2


def test_a_private_repository_stays_private_and_the_push_says_so(hub, dataset, capsys):
    push(dataset, REPO)
    assert "stays so" in run_cli(capsys, "push", dataset, REPO, "--public").err
    assert hub.repositories["dataset", REPO].private


def test_a_name_without_an_owner_goes_under_the_users_own(hub, dataset):
    assert push(dataset, "quiz") == f"{hub.url}/datasets/{REPO}"
    assert f'load_dataset("{REPO}"'.encode() in hub.repositories["dataset", REPO].files["README.md"]


def test_a_second_push_deletes_stale_files_in_its_commit_and_keeps_other_peoples(hub, dataset, world, capsys):
    push(dataset, REPO)
    repository, before = hub.repositories["dataset", REPO], listed(dataset)
    repository.commit(repository.files | {"paper.pdf": b"ours"})
    QuestionsBuilder(train=world / "test.jsonl", graph=world / "graph").save(dataset)
    done = run_cli(capsys, "push", dataset, REPO)
    assert before - listed(dataset) and set(repository.files) == listed(dataset) | {"paper.pdf"}
    assert len(repository.commits) == 4 and "paper.pdf" in done.err
    push(dataset, REPO)
    assert len(repository.commits) == 4


def test_a_repository_of_other_files_is_refused_and_so_is_a_card_that_the_hub_did_not_write(hub, dataset, capsys):
    repository = hub.repositories["dataset", REPO] = Repository(private=True)
    repository.commit({"README.md": b"Ours", "data/train.csv": b"ours"})
    done = run_cli(capsys, "push", dataset, REPO)
    assert done.code == 2 and "data/train.csv" in done.err and len(repository.commits) == 2
    repository.commit({"README.md": b"Ours"})
    done = run_cli(capsys, "push", dataset, REPO)
    assert done.code == 2 and repository.files == {"README.md": b"Ours"}
    repository.commit({"README.md": b"---\r\nlicense: mit\r\n---\r\n"})
    assert run_cli(capsys, "push", dataset, REPO).code == 0


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("README.md", bytes.swapcase),
        ("tellapart.json", lambda it: it.replace(b'"other"', b'"mit"')),
        ("graph/names.bytes.npy", lambda _: None),
    ],
    ids=["an edited card", "an edited manifest", "a deleted file"],
)
def test_a_change_on_the_hub_is_undone_only_when_the_push_is_told_to_overwrite(hub, dataset, capsys, name, change):
    push(dataset, REPO)
    repository = hub.repositories["dataset", REPO]
    first = repository.files
    changed = {name: it for name, it in (first | {name: change(first[name])}).items() if it is not None}
    repository.commit(changed)
    done = run_cli(capsys, "push", dataset, REPO)
    assert done.code == 2 and f"to {name}," in done.err and "--overwrite" in done.err and repository.files == changed
    with pytest.raises(InputError, match="would undo"):  # So a training run is refused before it starts.
        check_access(REPO, "dataset")
    push(dataset, REPO, overwrite=True)
    assert repository.files == first


def test_a_card_that_was_edited_on_the_hub_is_kept_by_copying_it_into_the_folder(hub, dataset):
    push(dataset, REPO)
    repository = hub.repositories["dataset", REPO]
    repository.commit(repository.files | {"README.md": (card := repository.files["README.md"] + b"Our words.\n")})
    (dataset / "README.md").write_bytes(card)
    push(dataset, REPO)
    assert repository.files["README.md"] == card


def test_files_that_were_edited_on_the_hub_are_told_by_content(hub, dataset, world, capsys):
    push(dataset, REPO)
    repository = hub.repositories["dataset", REPO]
    stale = next(name for name in repository.files if name.startswith("data/test-"))
    repository.commit(repository.files | {name: repository.files[name].swapcase() for name in ("README.md", stale)})
    QuestionsBuilder(train=world / "test.jsonl", graph=world / "graph").save(dataset)
    done = run_cli(capsys, "push", dataset, REPO, "--overwrite")
    assert "stay in the history: README.md." in done.err and set(repository.files) == listed(dataset) | {stale}


def test_an_edit_that_keeps_a_files_size_is_noticed(hub, dataset):
    card = (dataset / "README.md").read_text().replace("The graph is", "Our graph is")
    (dataset / "README.md").write_text(card)
    push(dataset, REPO)
    assert hub.repositories["dataset", REPO].files["README.md"].decode() == card
    (edges := dataset / "graph/neighbours.npy").write_bytes(edges.read_bytes()[:-4] + b"junk")
    with pytest.raises(InputError, match="neighbours.npy is damaged"):
        push(dataset, REPO)


def test_a_retry_waits_as_long_as_the_hubs_rate_limit_asks(hub, dataset, monkeypatch):
    waits = []
    monkeypatch.setattr("tellapart.storage.hub.time", SimpleNamespace(sleep=waits.append))
    hub.fail("/commit/", Answer({"error": "Slow down"}, 429, {"RateLimit": '"api";r=0;t=55'}))
    push(dataset, REPO)
    assert waits == [55]
    hub.fail("/repos/create", Answer({"error": "Slow down"}, 429, {"RateLimit": '"api";r=0;t=3600'}))
    with pytest.raises(InputError, match="3,600 seconds"):
        push(dataset, REPO)


def test_an_edited_card_goes_up_as_it_is(hub, dataset):
    card = (dataset / "README.md").read_text() + "\nOur own words.\n"
    (dataset / "README.md").write_text(card)
    push(dataset, REPO)
    assert hub.repositories["dataset", REPO].files["README.md"].decode() == card


def test_without_graph_uploads_none_and_warns_of_the_rows_and_of_the_history(hub, dataset, capsys):
    before = {path: path.read_bytes() for path in dataset.rglob("*") if path.is_file()}
    push(dataset, REPO)
    done = run_cli(capsys, "push", dataset, REPO, "--without-graph")
    files = hub.repositories["dataset", REPO].files
    manifest = json.loads(files["tellapart.json"])
    assert not [name for name in [*files, *manifest["files"]] if "graph/" in name]
    assert manifest["without_graph"] and b"shared without its graph" in files["README.md"]
    assert "no graph" in done.err and "rows still quote" in done.err and "Earlier commits" in done.err
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("part", ["questions", "graph"])
def test_a_dataset_that_may_not_be_redistributed_is_pushed_only_privately(hub, dataset, part):
    forbid(dataset, part)
    with pytest.raises(InputError, match="redistribut.*privately"):
        push(dataset, REPO, public=True, without_graph=True)
    assert hub.requests == []
    push(dataset, REPO)
    assert hub.repositories["dataset", REPO].private


def test_a_model_whose_graph_may_not_be_redistributed_goes_public_only_without_it(hub, trained, tmp_path):
    forbid(model := shutil.copytree(trained("dcrn"), tmp_path / "dcrn"), "graph")
    with pytest.raises(InputError, match="--without-graph"):
        push(model, REPO, public=True)
    push(model, REPO, public=True, without_graph=True)
    assert not [name for name in hub.repositories["model", REPO].files if name.endswith(".npy")]


@pytest.mark.parametrize(
    ("where", "fault"),
    [("/repos/create", 429), ("/commit/", 429), ("/commit/", 503), ("/commit/", DROP), ("/commit/", DROP_ANSWER)],
)
def test_a_passing_fault_is_retried_and_makes_one_commit(hub, dataset, capsys, where, fault):
    hub.fail(where, fault)
    done = run_cli(capsys, "push", dataset, REPO)
    repository = hub.repositories["dataset", REPO]
    assert done.code == 0 and "Trying again" in done.err
    assert set(repository.files) == listed(dataset) and len(repository.commits) == 2


def test_a_connection_dropped_during_a_large_file_is_retried(hub, dataset):
    hub.fail("/blobs/", DROP)
    push(dataset, REPO)
    files = hub.repositories["dataset", REPO].files
    assert all(files[f"data/{path.name}"] == path.read_bytes() for path in (dataset / "data").iterdir())


@pytest.mark.parametrize(
    ("fault", "advice"), [(401, "hf auth login"), (429, "Wait a few"), (DROP, "Check the network")]
)
def test_a_lasting_fault_gets_advice_and_the_push_can_be_repeated(hub, dataset, capsys, fault, advice):
    hub.fail("/commit/", fault, times=9)  # Or one lost answer would use the fault up, and the retry would get through.
    done = run_cli(capsys, "push", dataset, REPO)
    repository = hub.repositories["dataset", REPO]
    assert done.code == 2 and advice in done.err and "can be repeated" in done.err, done.err
    assert len(repository.commits) == 1 and "(401). Trying again" not in done.err
    hub.recover()
    again = run_cli(capsys, "push", dataset, REPO)
    assert again.code == 0 and set(repository.files) == listed(dataset), again.err


def test_access_is_refused_for_no_token_a_wrong_one_a_read_only_one_and_another_owner(hub, monkeypatch):
    assert check_access("quiz", "model") == REPO
    for repo_id, token, message in [(REPO, "hf_wrong", "401"), (REPO, READ_TOKEN, "403"), ("other/quiz", None, "403")]:
        with pytest.raises(InputError, match=message):
            check_access(repo_id, "model", token=token)
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(InputError, match="needs a token"):
        check_access(REPO, "model")


def test_bad_folders_and_ids_are_refused_before_any_request(hub, dataset, world, capsys):
    next((dataset / "data").iterdir()).write_bytes(b"cut off")
    for folder, repo_id, message in [
        (world / "graph", REPO, "is a graph folder"),
        (world / "absent", REPO, "does not exist"),
        (world / "dataset", "a/b/c", "OWNER/NAME"),
        (dataset, REPO, "7 bytes in place of"),
    ]:
        done = run_cli(capsys, "push", folder, repo_id)
        assert done.code == 2 and message in done.err
    assert hub.requests == []


@pytest.mark.parametrize(("fault", "advice"), [(401, "hf auth login"), (404, "Check the name"), (DROP, "network")])
def test_a_failed_download_gets_advice(hub, fault, advice):
    hub.fail(REPO, fault, times=9)
    with pytest.raises(InputError, match=advice):
        locate_folder(REPO, "model")
