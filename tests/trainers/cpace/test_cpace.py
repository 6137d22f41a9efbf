import json

import pytest

from support.cpace import quick_cpace, write_concept_data
from support.running import QUICK, run_cli
from tellapart import ExplanationBuilder, InputError, QuestionsBuilder, evaluate, train
from tellapart.data_builders.dataset_folder import DatasetFolder, column, row_digests
from tellapart.inference import explanation_builder
from tellapart.inference.model_folder import ModelFolder


def questions_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def digests(dataset, split):
    return set(row_digests(DatasetFolder(dataset).split(split)))


@pytest.fixture
def generator_fields(backbone):
    return {"backbone": backbone("bart"), "max_steps": 1, "max_new_tokens": 3, "prompt_questions": 1, "bf16": False}


def test_a_staged_run_keeps_generator_and_reader_apart_and_holds_every_part(trained, world):
    reader = ModelFolder(trained("cpace"))
    generator, recognizer = reader.part("generator"), reader.part("recognizer")
    assert len(generator.trained_questions) == len(reader.trained_questions) == 20
    assert generator.trained_questions | reader.trained_questions == digests(world / "dataset", "train")
    assert recognizer.trained_questions < digests(world / "dataset", "train")
    assert len(recognizer.trained_questions) == 36  # A tenth is held out, as no validation question has a concept.
    assert (
        reader.manifest.explanation_protocol == evaluate(reader.path, reader.path / "dataset")["explanation_protocol"]
    )
    assert reader.manifest.explanation_protocol == "disjoint"


def test_the_prompt_with_the_best_overlap_is_stored(world, tmp_path, generator_fields):
    fields = generator_fields | {"verdict": False, "use_prompt": True}
    generator = ModelFolder(train("generator-small", world / "dataset", tmp_path / "out", **fields))
    results = generator.manifest.results
    assert results["prompt"] == generator.load().processor.prompt
    assert results["rougeL_by_prompt"][results["prompt"]] == max(results["rougeL_by_prompt"])
    assert len(results["rougeL_by_prompt"]) == 7


@pytest.mark.parametrize("protocol", ["folds", "paper"])
def test_other_protocols_give_the_reader_every_question(world, backbone, tmp_path, monkeypatch, protocol):
    def saying_whether_it_saw(builder, writer, rows, split):
        return [str(digest in builder._generators[writer].trained_questions) for digest in row_digests(rows)]

    monkeypatch.setattr(ExplanationBuilder, "_explain", saying_whether_it_saw)
    fields = quick_cpace(world, backbone) | {
        "concept_data": [],
        "max_steps": 1,
        "explanation_folds": 2,
        "generator.prompt": 0,
        "reader.max_train_questions": 40 if protocol == "folds" else 39,
    }
    reader = ModelFolder(
        train("cpace-small", world / "dataset", tmp_path / "out", explanation_protocol=protocol, **fields)
    )
    assert reader.manifest.explanation_protocol == protocol and reader.part("recognizer") is None
    assert len(reader.trained_questions) == fields["reader.max_train_questions"]
    assert len(reader.part("generator").trained_questions) == 40
    explained = DatasetFolder(reader.path / "dataset")
    assert column(explained.split("train"), "explanation") == [str(protocol == "paper")] * 40
    assert set(column(explained.split("test"), "explanation")) == {"False"}


def test_a_validation_question_slipped_in_under_another_id_is_left_out(world, tmp_path, generator_fields, caplog):
    caplog.set_level("INFO", "tellapart")
    training, dev = questions_in(world / "train.jsonl"), questions_in(world / "validation.jsonl")
    disguised = [
        row
        | {"id": f"x{number}", "question": row["question"].upper().replace(" ", "  "), "choices": row["choices"][::-1]}
        for number, row in enumerate(dev[:2])
    ]
    disguised[0]["choices"].append("none of these")
    new = {
        "question": "Who owns Nothing?",
        "choices": ["a", "b"],
        "label": 0,
        "reference_explanation": "Nobody.",
        "question_concept": "nothing",
    }
    extra = tmp_path / "extra.jsonl"
    extra.write_text("\n".join(json.dumps(row | {"question_concept": "who"}) for row in (disguised[1], new)))
    dataset = QuestionsBuilder([*training, disguised[0]], dev, graph=world / "graph").save(tmp_path / "data")
    generator = ModelFolder(
        train("generator-small", dataset, tmp_path / "gen", explanations=[extra], **generator_fields)
    )
    assert len(generator.trained_questions) == 41 and not generator.trained_questions & digests(dataset, "validation")
    assert "8 explanations are of questions in evaluation splits" in caplog.text


def test_the_recognizer_never_trains_on_evaluation_questions(world, backbone, tmp_path):
    rows = [
        row | {"id": f"x{number}", "question_concept": row["question"].split()[1]}
        for number, row in enumerate(questions_in(world / "validation.jsonl"))
    ]
    rows[0]["choices"].pop(rows[0].pop("label") - 1)
    (tmp_path / "more.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sources = [write_concept_data(world), tmp_path / "more.jsonl"]
    folder = train(
        "recognizer-small", world / "dataset", tmp_path / "out", concept_data=sources, backbone=backbone(), max_steps=1
    )
    assert ModelFolder(folder).trained_questions == digests(world / "dataset", "train")
    assert ModelFolder(folder).manifest.results["n"] == 7


def test_a_model_that_saw_an_evaluation_split_is_refused(trained, world, tmp_path, capsys):
    splits = ["--train", world / "test.jsonl", "--validation", world / "train.jsonl", "--graph", world / "graph"]
    assert run_cli(capsys, "build", *splits, "--out", tmp_path / "turned").code == 0
    for words in (
        ["explain", trained("cpace"), "--dataset", tmp_path / "turned", "--out", tmp_path / "out"],
        ["evaluate", trained("cpace"), "--dataset", tmp_path / "turned"],
        ["build", *splits, "--recognizer", trained("cpace"), "--out", tmp_path / "out"],
    ):
        done = run_cli(capsys, *words)
        assert done.code == 2 and "of the questions in the validation split" in done.err


def test_explain_fills_every_row_counts_those_seen_and_goes_on_after_a_stop(
    trained, world, tmp_path, monkeypatch, caplog
):
    def builder():
        return ExplanationBuilder(trained("cpace"), world / "dataset", batch_size=8, cache_dir=tmp_path / "cache")

    expected = DatasetFolder(builder().save(tmp_path / "whole"))
    assert "trained on 20 of the 40 training questions" in caplog.text
    stock, generated = explanation_builder.generate_explanations, []

    def stopping_once(generator, rows, batch_size):
        generated.append(len(rows))
        if len(generated) == 3:
            raise KeyboardInterrupt
        return stock(generator, rows, batch_size)

    monkeypatch.setattr(explanation_builder, "generate_explanations", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        builder().save(tmp_path / "resumed")
    assert DatasetFolder(builder().save(tmp_path / "resumed")).digest == expected.digest
    assert sum(generated) == 55 + 8 and not list(tmp_path.glob(".*"))
    prepared = builder()
    prepared.download_and_prepare()
    assert list(prepared.as_dataset("test")["explanation"]) == column(expected.split("test"), "explanation")
    assert all(column(expected.split("test"), "explanation"))


def test_without_references_a_staged_run_names_both_ways_out(trained, world, backbone, tmp_path):
    bare = [{key: row[key] for key in ("question", "choices", "label")} for row in questions_in(world / "train.jsonl")]
    dataset = QuestionsBuilder(bare, world / "test.jsonl", graph=world / "graph").save(tmp_path / "data")
    with pytest.raises(InputError, match="--explanations .* --generator"):
        train("cpace-small", dataset, tmp_path / "out", **{"generator.verdict": False})
    reused = {"generator": trained("cpace"), "recognizer": trained("cpace")}
    folder = ModelFolder(train("cpace-small", dataset, tmp_path / "out", backbone=backbone(), **reused, **QUICK))
    assert all(folder.part(name).digest == ModelFolder(trained("cpace")).part(name).digest for name in reused)


@pytest.mark.parametrize(("verdict", "counts"), [(False, (36, 4)), (True, (40, 7))])
def test_without_validation_references_some_are_held_out_unless_answers_will_do(
    world, tmp_path, generator_fields, verdict, counts
):
    bare = [row | {"reference_explanation": ""} for row in questions_in(world / "validation.jsonl")]
    dataset = QuestionsBuilder(world / "train.jsonl", bare, graph=world / "graph").save(tmp_path / "data")
    generator = ModelFolder(train("generator-small", dataset, tmp_path / "out", verdict=verdict, **generator_fields))
    assert (len(generator.trained_questions), generator.manifest.results["n"]) == counts


def test_a_staged_run_keeps_the_references_that_it_was_given(trained, world, backbone, tmp_path):
    bare = [row | {"reference_explanation": ""} for row in questions_in(world / "train.jsonl")]
    dataset = QuestionsBuilder(bare, world / "test.jsonl", graph=world / "graph").save(tmp_path / "data")
    given = {"generator": trained("cpace"), "explanations": [world / "train.jsonl"], "oracle": "reference_explanation"}
    out = train("cpace-small", dataset, tmp_path / "out", backbone=backbone(), **given, **QUICK)
    assert all(column(DatasetFolder(out / "dataset").split("train"), "reference_explanation"))
    assert evaluate(out, out / "dataset")["oracle"] == "reference_explanation"


def test_other_decoding_exports_the_same_weights_as_another_generator(world, tmp_path, generator_fields, caplog):
    caplog.set_level("INFO", "tellapart")
    first = ModelFolder(train("generator-small", world / "dataset", tmp_path / "out", **generator_fields))
    decoding = {"num_beams": 2, "rivals": 3}
    second = ModelFolder(train("generator-small", world / "dataset", tmp_path / "out", **generator_fields, **decoding))
    assert "already finished" in caplog.text and first.digest != second.digest
    assert decoding.items() <= second.load().model.generation_config.to_dict().items()
