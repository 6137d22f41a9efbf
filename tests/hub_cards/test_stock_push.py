"""`push_to_hub` on a model, a processor or a pipeline."""

import json

import pytest
from huggingface_hub import HfApi, ModelCard
from transformers import AutoModel, AutoProcessor, pipeline

from support.running import QUICK
from tellapart import QuestionsBuilder, compile_graph, push, train
from tellapart.inference.model_folder import stored_source

REPO = "someone/model"


@pytest.fixture(autouse=True)
def new_client(monkeypatch):
    monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # It keeps the endpoint of its first use.


@pytest.fixture(scope="module")
def licensed(tmp_path_factory, world, backbone):
    folder = tmp_path_factory.mktemp("licensed")
    graph = compile_graph(world / "facts.csv", folder / "graph", license="cc-by-sa-4.0")
    QuestionsBuilder(train=world / "train.jsonl", graph=graph).save(folder / "dataset")
    return train("dcrn-small", folder / "dataset", folder / "model", **QUICK, backbone=backbone())


@pytest.mark.parametrize("way", ["model", "processor first", "pipeline", "while saving", "saved before"])
def test_a_push_is_private_and_keeps_the_licence_and_credit(way, hub, licensed, tmp_path):
    model = AutoModel.from_pretrained(licensed)
    if way == "processor first":
        AutoProcessor.from_pretrained(licensed).push_to_hub(REPO)
    elif way == "pipeline":
        model = pipeline("multiple-choice", model=licensed, trust_remote_code=True)
    elif way == "saved before":
        model.save_pretrained(tmp_path / "saved")
        model = AutoModel.from_pretrained(tmp_path / "saved")
    for _ in range(2):
        if way == "while saving":
            model.save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id=REPO)
        else:
            model.push_to_hub(REPO)
    repository = hub.repositories["model", REPO]
    card = ModelCard(repository.files["README.md"].decode())
    credit = (licensed / "README.md").read_text().partition("## Licence and credit")[2].strip()
    assert repository.private and card.data.license == "cc-by-sa-4.0" and card.text.count(credit) == 1
    assert not [name for name in repository.files if name.startswith("graph/")]


def test_what_is_pushed_while_saving_answers_from_the_hub(hub, trained, world, tmp_path):
    question = json.loads((world / "test.jsonl").read_text().splitlines()[0])
    local = pipeline("multiple-choice", model=trained("cpace"), trust_remote_code=True)
    local.save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id=REPO)
    assert not [name for name in hub.repositories["model", REPO].files if name.startswith("graph/")]
    pushed = pipeline("multiple-choice", model=REPO, trust_remote_code=True, graph=world / "graph")
    assert pushed(question)["probabilities"] == pytest.approx(local(question)["probabilities"])


def test_only_an_explicit_wish_reaches_a_public_repository(hub, licensed):
    model = AutoModel.from_pretrained(licensed)
    model.push_to_hub(REPO, private=False)
    repository = hub.repositories["model", REPO]
    commits = len(repository.commits)
    with pytest.raises(ValueError, match="already public"):
        model.push_to_hub(REPO)
    assert not repository.private and len(repository.commits) == commits


def test_a_model_from_an_earlier_commit_gets_that_commits_graph_and_credit(hub, licensed, trained):
    push(licensed, REPO)
    first = HfApi().repo_info(REPO).sha
    push(trained("dcrn"), REPO)
    model = AutoModel.from_pretrained(REPO, revision=first)
    assert json.loads((stored_source(model) / "graph/tellapart.json").read_text())["license"] == "cc-by-sa-4.0"
    model.push_to_hub("someone/other")
    assert b"license: cc-by-sa-4.0" in hub.repositories["model", "someone/other"].files["README.md"]
