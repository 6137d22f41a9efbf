import json
import shutil

import pytest
import torch
from transformers import AutoModel, AutoProcessor, pipeline

from support.rivers import FACTS, MAYORS, TOWNS
from support.running import QUICK, flags, run_cli
from tellapart import Answerer, InputError, QuestionsBuilder, evaluate, learn, sweep, train
from tellapart.demo.world import invent_world
from tellapart.graphs.linking.topics import Topic
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.path_ranking import PathRanker
from tellapart.storage.tables.spreadsheets import write_csv

# Words that no generated question has, so only these labels can teach what they mean.
REAL = [
    {"question": f"{words} {town}", "answers": MAYORS[(at + shift) % 10]}
    for words, shift in (("zq zq zq", 0), ("xj xj xj", 3))
    for at, town in enumerate(TOWNS)
]
ASKED = "Who is the mayor of Oskel?"
TINY = {"max_train_questions": 640, "num_train_epochs": 3, "learning_rate": 3e-3, "new_layers_learning_rate": 5e-3}
TINY |= {"freeze_layers": 0, "hidden_size": 16, "max_validation_questions": 20, "bf16": False, "link_encoder": False}


@pytest.fixture(scope="module")
def model(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("learnt")
    write_csv(folder / "facts.csv", [("head", "relation", "tail"), *FACTS])
    return learn(folder / "facts.csv", folder / "model", questions=REAL[:8] + REAL[10:18], backbone=backbone(), **TINY)


def test_a_few_real_questions_teach_new_words_for_other_topics(model):
    assert evaluate(model, REAL[8:10] + REAL[18:], open=True)["hits_at_1"] == 1


def test_it_loads_with_the_auto_classes_and_the_search_scores_paths_as_the_model_does(model, rivers):
    loaded, processor = AutoModel.from_pretrained(model), AutoProcessor.from_pretrained(model)
    walker, text = rivers.walker, "who runs Galdor and Hestin"
    ranker = PathRanker((loaded, processor), walker.relations)
    topics = [Topic(9, 15, (3,), 1.0), Topic(20, 26, (4,), 1.0)]
    found = ranker.rank(ranker.read([text], [topics])[0], walker, effort=20).candidates
    assert {len(it.paths) for it in found} == {1, 2}
    branches = [(topics.index(topic), path) for it in found for topic, path in zip(it.topics, it.paths, strict=True)]
    numbers = iter(range(len(branches)))
    row = {"question": text, "topics": [it[:2] for it in topics], "relations": walker.relations}
    row |= {"paths": [path.walk.steps for _, path in branches], "path_topics": [at for at, _ in branches]}
    row["candidates"] = [[next(numbers) for _ in it.paths] for it in found]
    logits = loaded(**processor([row])).logits[0]
    torch.testing.assert_close(logits, torch.tensor([0, *(it.score for it in found)]), atol=1e-4, rtol=0)


def test_the_pipeline_takes_open_and_multiple_choice_questions(model):
    qa = pipeline("multiple-choice", model=str(model), trust_remote_code=True)
    assert qa(ASKED)["answer"] == qa(question=ASKED)["answer"] == MAYORS[8]
    assert qa({"question": "xj xj xj Oskel", "choices": [MAYORS[8], MAYORS[1]]})["prediction"] == 1


def test_the_commands_take_open_questions(model, tmp_path, capsys):
    asked = run_cli(capsys, "ask", model, ASKED, "--report", tmp_path / "page.html")
    assert "Read as: the mayor of Oskel" in asked.out and f"Oskel has mayor {MAYORS[8]}  [facts.csv]" in asked.out
    assert f'{MAYORS[8]}</span> <span class="hint">[facts.csv]' in (tmp_path / "page.html").read_text()
    assert 'is called "Zorbax"' in run_cli(capsys, "ask", model, "Who is the mayor of Zorbax?").out
    (tmp_path / "q.csv").write_text(f"question\n{ASKED}\nWho is the mayor of Zorbax?\n")
    lines = [json.loads(it) for it in run_cli(capsys, "predict", model, tmp_path / "q.csv", "--open").out.splitlines()]
    assert [it["answer"] for it in lines] == [MAYORS[8], None] and all(it["id"] for it in lines)
    proof = {"head": "Oskel", "relation": "has_mayor", "tail": MAYORS[8], "source": "facts.csv"}
    assert lines[0]["answers"][0]["facts"] == [proof]
    (tmp_path / "q.jsonl").write_text(json.dumps(REAL[8]))
    assert "hits@1" in run_cli(capsys, "evaluate", model, "--dataset", tmp_path / "q.jsonl").out


def test_the_card_says_that_generated_questions_flatter_and_gives_the_measured_figure(model):
    report, card = evaluate(model, model / "dataset", controls=True), (model / "README.md").read_text()
    assert f"| Accuracy | {report['accuracy']:.1%} |" in card and "Generated questions flatter" in card
    assert "16 real ones" in card and "tellapart learn facts.csv" in card and str(model.parent) not in card
    assert report["controls"]["no_edges"] < report["accuracy"] > report["controls"]["shuffled_relations"]


def test_learn_scores_itself_on_open_questions_and_the_card_gives_the_counts(backbone, tmp_path):
    facts = invent_world({"train": 320}).triples
    asked = [{"question": f"Who {relation} {tail}?", "answers": [head]} for head, relation, tail in facts[:50]]
    fields = TINY | {"max_steps": 1, "max_validation_questions": 8}
    model = learn(facts, tmp_path / "model", questions=asked, backbone=backbone(), **fields)
    results, card = ModelFolder(model).manifest.results, (model / "README.md").read_text()
    assert results["real"]["right"] == 5 and results["open"]["n"] > 0
    for own in (results["open"], results["real"]):
        assert f"| {own['right']} right, {own['wrong']} wrong, {sum(own['declined'].values())} declined |" in card


def test_a_sweep_scores_a_path_model_as_evaluate_does(model, backbone, tmp_path):
    fields = QUICK | {"backbone": backbone(), "max_train_questions": 16}
    report = sweep("paths-small", model / "dataset", tmp_path, **fields)
    assert report["failed"] == []
    (row,) = report["rows"]
    scored, swept = evaluate(tmp_path / "runs" / row["runs"][0][0], model / "dataset"), row["measures"]["validation"]
    assert (swept["mean"], swept["ensemble"]["n"]) == (scored["accuracy"], 20)


def test_a_model_that_needs_choices_says_what_to_do(trained, capsys):
    assert "tellapart learn" in run_cli(capsys, "ask", trained("dcrn"), "Who owns it?").err
    with pytest.raises(InputError, match="tellapart learn"):
        evaluate(trained("dcrn"), REAL, open=True)


def test_questions_without_answers_are_refused_before_any_training(rivers, backbone, tmp_path, capsys):
    (tmp_path / "q.csv").write_text("question\nwho runs Galdor\n")
    given = flags({"questions": tmp_path / "q.csv", "out": tmp_path / "model", "backbone": backbone()})
    done = run_cli(capsys, "learn", rivers.folder, *given)
    assert done.code == 2 and "Add a column `answers`" in done.err and not (tmp_path / "model").exists()


def test_scoring_on_the_questions_that_it_learnt_from_leaves_them_out(model, trained, world, caplog):
    report = evaluate(model, REAL[6:10], open=True)
    assert (report["overlap"], report["n"], report["with_overlap"]["n"]) == (2, 2, 4)
    assert "trained on 2 of the 4 questions" in caplog.text
    assert evaluate(trained("paths"), world / "dataset", "train")["overlap"] > 0


def test_questions_that_ask_what_is_not_so_do_not_train_as_positives(rivers, backbone, tmp_path):
    forms = (
        "Who isn't the mayor of {}?",
        "Who cannot be mayor of {}?",
        "All are mayors of {}, except",
        "Who founded {}?",
    )
    asked = [{"question": it.format("Galdor"), "choices": [MAYORS[3], MAYORS[0]], "label": 0} for it in forms]
    held_out = [asked[0] | {"question": "Who founded Hestin?"}]
    dataset = QuestionsBuilder(asked, validation=held_out, graph=rivers).save(tmp_path / "data")
    fields = QUICK | {"backbone": backbone(), "max_train_questions": 16}
    assert ModelFolder(train("paths-small", dataset, tmp_path / "trained", **fields)).manifest.learnt_from.real == 1
    opened = [{"question": it["question"], "answers": [MAYORS[3]]} for it in asked]
    assert ModelFolder(learn(rivers, tmp_path / "learnt", questions=opened, **fields)).manifest.learnt_from.real == 1


@pytest.mark.parametrize("lost", ["dataset/graph/neighbours.npy", "dataset"])
def test_the_same_command_mends_its_held_out_questions_and_refuses_another_graph(model, backbone, tmp_path, lost):
    out, weights = shutil.copytree(model, tmp_path / "model"), (model / "model.safetensors").stat().st_mtime_ns
    shutil.rmtree(out / lost) if lost == "dataset" else (out / lost).write_bytes(b"")
    with pytest.raises(InputError, match="a model of another graph"):
        learn(FACTS[1:], out, backbone=backbone(), **TINY)
    learn(model.parent / "facts.csv", out, questions=REAL[:8] + REAL[10:18], backbone=backbone(), **TINY)
    assert (out / "model.safetensors").stat().st_mtime_ns == weights and evaluate(out, out / "dataset")["n"] == 20


def test_a_users_own_dataset_in_the_output_folder_is_not_replaced(world, rivers, backbone, tmp_path):
    manifest = (shutil.copytree(world / "dataset", tmp_path / "dataset") / "tellapart.json").read_bytes()
    with pytest.raises(InputError, match="would be replaced"):
        learn(rivers, tmp_path, backbone=backbone(), max_steps=1, **TINY)
    assert (tmp_path / "dataset/tellapart.json").read_bytes() == manifest


def test_a_long_question_is_measured_before_it_is_cut(model):
    row = {"question": "Galdor" + " team" * 100, "topics": [[0, 6]]}
    processor = ModelFolder(model).load().processor
    (length,) = processor.whole_lengths([row])
    processor.max_length = 1000
    assert processor.hide_topics([(row["question"], [0, 6])])["input_ids"].shape[1] == length > 100


@pytest.mark.slow
@pytest.mark.pretrained
def test_with_no_labels_it_answers_questions_in_other_words(rivers, tmp_path):
    answerer = Answerer(learn(rivers, tmp_path / "model", max_train_questions=8000))
    assert ModelFolder(tmp_path / "model").manifest.results["accuracy"] > 0.8
    assert answerer("Who established Galdor?")["answer"] == MAYORS[3]
    assert answerer("What is the population of Galdor?")["not_understood"] == ["population"]
