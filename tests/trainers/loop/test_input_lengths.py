import shutil

import pytest
from transformers import AutoTokenizer

from support.running import QUICK
from tellapart import GeneratorProcessor, QuestionsBuilder, ReaderProcessor, RecognizerProcessor, predict, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.model_folder import ModelFolder
from tellapart.trainers.new_model import fitting_length
from tellapart.trainers.recipes.recipe import read_recipe


@pytest.fixture(scope="module")
def long_questions(world, tmp_path_factory):
    rows = [{"question": f"{'which team ' * 90}is {n}?", "choices": ["one", "two"], "label": n % 2} for n in range(5)]
    return QuestionsBuilder(rows[:4], rows[4:], graph=world / "graph").save(tmp_path_factory.mktemp("long") / "data")


def test_max_length_grows_to_fit_the_data(long_questions, backbone, tmp_path, caplog):
    folder = ModelFolder(train("text-small", long_questions, tmp_path / "a", **QUICK | {"backbone": backbone()}))
    processor = folder.load().processor
    length = processor(DatasetFolder(long_questions).split("train").to_list())["input_ids"].shape[1]
    assert 128 < length <= processor.max_length < length + 32 and not processor.truncated
    assert folder.manifest.settings["max_length"] == processor.max_length and "cut to fit" not in caplog.text


def test_a_max_length_that_cuts_is_kept_and_warned_of_before_the_first_step(
    long_questions, backbone, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr("tellapart.ChoiceTrainer.training_step", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train("text-small", long_questions, tmp_path / "a", backbone=backbone(), max_length=64)
    assert "4 of the 4 training examples are cut to fit 64 tokens" in caplog.text


def test_a_very_long_choice_is_cut_where_the_tokenizer_states_no_limit(world, backbone, tmp_path):
    folder = shutil.copytree(backbone(), tmp_path / "backbone")
    AutoTokenizer.from_pretrained(folder, model_max_length=int(1e30)).save_pretrained(folder)
    rows = [{"question": f"Which is {n}?", "choices": ["team " * 600, "two"], "label": n} for n in range(2)]
    dataset = QuestionsBuilder(rows, graph=world / "graph").save(tmp_path / "data")
    model = train("text-small", dataset, tmp_path / "a", backbone=folder, max_steps=1, max_length=2000)
    assert len(predict(model, rows)) == 2 and ModelFolder(model).load().processor.max_length == 512


def test_one_very_long_input_does_not_set_the_length():
    assert fitting_length([100] * 200 + [5000], 128) == 224
    assert fitting_length([100] * 200 + [150], 128) == 160 and fitting_length([20], 128) == 128


@pytest.mark.parametrize("recipe", ["dcrn-base", "reader-small", "recognizer-small", "generator-small"])
def test_recipes_for_any_dataset_measure_it(recipe):
    assert read_recipe(recipe)["max_length"] == "auto"


@pytest.mark.parametrize(
    ("kind", "family", "settings"),
    [
        (ReaderProcessor, "bert", {"knowledge": ["concepts", "triples"]}),
        (ReaderProcessor, "roberta", {"knowledge": ["triples"]}),
        (RecognizerProcessor, "bert", {}),
        (GeneratorProcessor, "bart", {}),
    ],
)
def test_a_rows_whole_length_is_the_least_that_cuts_nothing(world, backbone, kind, family, settings):
    tokenizer, row = AutoTokenizer.from_pretrained(backbone(family)), DatasetFolder(world / "dataset").split("test")[0]
    (length,) = kind(tokenizer, **settings).whole_lengths([row])
    enough, short = (kind(tokenizer, max_length=it, **settings) for it in (length, length - 1))
    enough(row), short(row)
    assert (enough.truncated, short.truncated) == (0, 1)
