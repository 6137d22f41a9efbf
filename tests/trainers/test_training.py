import json
import math

import pytest
import torch
from peft import PeftModel
from transformers import set_seed

from support.models import NO_DROPOUT, logits_of
from support.running import QUICK, flags, run_cli, run_python
from support.training import same_weights, weights_of
from tellapart import ChoiceTrainer, DcrnModel, InputError, QuestionsBuilder, evaluate, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.model_folder import LoadedModel, ModelFolder

LOGITS = """
import json
from transformers import AutoModel, AutoProcessor

model, processor = (it.from_pretrained(sys.argv[1], trust_remote_code=True) for it in (AutoModel, AutoProcessor))
print(model(**processor(json.loads(sys.argv[2]))).logits.tolist())
"""


@pytest.fixture
def run(world, backbone, tmp_path):
    def run_(name, recipe="dcrn-small", dataset=world / "dataset", **fields):
        return train(recipe, dataset, tmp_path / name, **QUICK | {"backbone": backbone()} | fields)

    return run_


def state_of(folder, step):
    return json.loads((folder / f"checkpoints/checkpoint-{step}/trainer_state.json").read_text())


def test_one_seed_gives_the_same_weights_and_another_does_not(run, backbone):
    first, again, other = (
        run(name, backbone=backbone("bert", True), seed=seed) for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert same_weights(first, again) and not same_weights(first, other)


@pytest.mark.parametrize("recipe", ["dcrn-small", "generator-small"])
def test_accumulation_gives_the_update_of_the_whole_batch(run, world, backbone, tmp_path, recipe):
    # Seven questions, so that the parts differ in size. RAdam's first step is the gradient times the rate.
    fields = {"batch_size": 8, "max_steps": 1, "max_train_questions": 7, "optimizer": "radam", "warmup_steps": 0}
    fields |= {"learning_rate": 0.1, "max_grad_norm": 0, "bf16": False}
    if recipe == "dcrn-small":
        fields |= NO_DROPOUT | {
            "backbone": backbone(),
            "hidden_size": 16,
            "sdc_weight": 0.1,
            "new_layers_learning_rate": 0.1,
        }
    else:
        fields |= {"backbone": backbone("bart"), "max_new_tokens": 2, "prompt": 0}
    whole, parts, untrained = (
        weights_of(train(recipe, world / "dataset", tmp_path / name, **fields | more))
        for name, more in {"a": {}, "b": {"gradient_accumulation_steps": 4}, "c": {"learning_rate": 0.0}}.items()
    )
    torch.testing.assert_close(parts, whole, atol=1e-5, rtol=1e-4)
    assert max((whole[name] - untrained[name]).abs().max() for name in whole) > 1e-3


def test_frozen_parts_stay_and_the_rest_trains(run, backbone):
    start = weights_of(backbone())

    def changed(folder):
        trained = {name.removeprefix("backbone."): value for name, value in weights_of(folder).items()}
        return {name for name in start if name in trained and not torch.equal(start[name], trained[name])}

    assert changed(run("a", freeze_encoder_epochs=1, max_steps=10)) == set()
    thawed = changed(run("b", freeze_encoder_epochs=1, freeze_layers=1, max_steps=13, eval_strategy="no"))
    assert thawed and all(name.startswith("encoder.layer.1.") for name in thawed)


@pytest.mark.parametrize("optimizer", ["adamw", "radam"])
def test_each_part_has_its_rate_and_decay_is_decoupled(run, optimizer):
    folder = run("a", optimizer=optimizer, learning_rate=1e-5, new_layers_learning_rate=3e-3)
    groups = torch.load(folder / "checkpoints/checkpoint-4/optimizer.pt")["param_groups"]
    assert {(it["initial_lr"], it["weight_decay"]) for it in groups} == {
        (1e-5, 0),
        (1e-5, 0.01),
        (3e-3, 0),
        (3e-3, 0.01),
    }
    assert all(it["decoupled_weight_decay"] and ("amsgrad" in it) == (optimizer == "adamw") for it in groups)


def test_training_stops_early_and_exports_the_best_checkpoint(run, monkeypatch):
    scores = iter([0.2, 0.9, 0.5, 0.4, 1.0])
    monkeypatch.setattr(
        "tellapart.trainers.tasks.choice_task.ChoiceTrainer._accuracy", lambda *_: {"accuracy": next(scores)}
    )
    folder = run("a", max_steps=60, early_stopping_patience=2)
    assert sorted(path.name for path in folder.glob("checkpoints/checkpoint-*")) == ["checkpoint-20", "checkpoint-40"]
    assert same_weights(folder, folder / "checkpoints/checkpoint-20")


def test_a_loss_at_chance_gets_advice(run, caplog):
    run("a", learning_rate=0.0, new_layers_learning_rate=0.0)
    assert "still at chance" in caplog.text and "--sdc_weight" in caplog.text


def test_a_loss_that_is_not_finite_stops_the_run_before_any_save(run, tmp_path):
    with pytest.raises(InputError, match="loss is (nan|inf).*Lower --learning_rate"):
        run("a", sdc_weight=math.inf, save_steps=1)
    assert not list((tmp_path / "a").rglob("*.safetensors"))


def test_lora_with_checkpointing_trains_the_graph_layers_and_merges(run, world, backbone):
    fields = {"lora_rank": 2, "activation_checkpointing": True, "save_adapter": True}
    folder, untrained = run("a", **fields), run("b", **fields, new_layers_learning_rate=0.0)
    trained, start = weights_of(folder), weights_of(untrained)
    assert not any("lora" in name for name in trained)
    changed = {name for name in trained if not torch.equal(trained[name], start[name])}
    assert {name for name in trained if "task_layers" in name} <= changed
    assert "backbone.encoder.layer.0.attention.self.query.weight" in changed
    assert not any("backbone" in name and ("LayerNorm" in name or "bias" in name) for name in changed)

    merged = ModelFolder(folder).load()
    set_seed(0)
    base = DcrnModel(merged.model.config)
    base.backbone = DcrnModel.from_backbone(backbone()).backbone
    adapted = LoadedModel(PeftModel.from_pretrained(base, folder / "adapter").eval(), merged.processor)
    rows = DatasetFolder(world / "dataset").split("test")
    outside = json.loads(run_python(LOGITS, folder, json.dumps(rows.to_list()), without=["peft", "tellapart"]))
    torch.testing.assert_close(torch.tensor(outside), logits_of(adapted, rows), atol=1e-5, rtol=1e-4)


def test_lora_skips_frozen_layers(run, backbone):
    trained = weights_of(run("out", recipe="reader-small", lora_rank=2, freeze_layers=1, optimizer="radam"))
    start = {f"backbone.{name}": it for name, it in weights_of(backbone()).items()}
    lower, upper = (f"backbone.encoder.layer.{it}.attention.self.query.weight" for it in (0, 1))
    assert torch.equal(trained[lower], start[lower]) and not torch.equal(trained[upper], start[upper])


def test_lora_with_every_layer_frozen_warns(run, caplog):
    run("a", "reader-large", max_steps=1)
    assert "Give a lower --freeze_layers" in caplog.text


def test_running_out_of_memory_lowers_the_batch_per_step_only(run, monkeypatch, caplog):
    expected, stock, room = run("a", **NO_DROPOUT, optimizer="radam"), ChoiceTrainer.training_step, [1]

    def step(trainer, model, inputs, *arguments):
        if len(inputs["labels"]) > room[0]:
            torch.empty(2**58)  # More than any machine has.
        return stock(trainer, model, inputs, *arguments)

    monkeypatch.setattr(ChoiceTrainer, "training_step", step)
    torch.testing.assert_close(weights_of(run("b", **NO_DROPOUT, optimizer="radam")), weights_of(expected))
    assert "going on with 1 questions at a time" in caplog.text
    room[0] = 0
    with pytest.raises(InputError, match="--activation_checkpointing, --lora_rank"):
        run("c")


def test_a_small_dataset_trains_for_the_least_number_of_steps(world, backbone, tmp_path):
    folder = train("text-small", world / "dataset", tmp_path / "a", backbone=backbone(), min_steps=14)
    assert [it["step"] for it in state_of(folder, 14)["log_history"] if "eval_accuracy" in it] == [7, 14]


def test_without_a_validation_split_a_part_is_held_out_and_scored(run, world, tmp_path, caplog):
    caplog.set_level("INFO", "tellapart")
    dataset = QuestionsBuilder(world / "train.jsonl", graph=world / "graph").save(tmp_path / "data")
    folder = run("a", dataset=dataset)
    assert "4 of its training questions are held out" in caplog.text
    report = evaluate(folder, dataset)
    assert (report["n"], report["overlap"], len(ModelFolder(folder).trained_questions)) == (4, 0, 36)


def test_fine_tuning_keeps_known_relations_and_adds_new_ones(trained, world, tmp_path):
    (tmp_path / "facts.csv").write_text((world / "facts.csv").read_text().replace(",owns,", ",acquired,"))
    other_questions = {"train": world / "test.jsonl", "validation": world / "validation.jsonl"}
    dataset = QuestionsBuilder(**other_questions, graph=tmp_path / "facts.csv").save(tmp_path / "data")
    still = {"max_steps": 1, "learning_rate": 0.0, "new_layers_learning_rate": 0.0}
    folder = train("dcrn-small", dataset, tmp_path / "out", init_from=trained("dcrn"), **still)
    assert ModelFolder(folder).load().processor.relations == ["audits", "funds", "owns", "tests", "acquired"]
    old, new = weights_of(trained("dcrn")), weights_of(folder)
    assert all(torch.equal(new[name][: len(old[name])], old[name]) for name in old)
    assert {len(new[name]) - len(old[name]) for name in old if ".relation_" in name} == {2}
    before, after = ModelFolder(trained("dcrn")).trained_questions, ModelFolder(folder).trained_questions
    assert before < after and (len(before), len(after)) == (40, 48)
    with pytest.raises(InputError, match="changes the shape"):
        train("dcrn-small", dataset, tmp_path / "wider", init_from=trained("dcrn"), hidden_size=32)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["dcrn-tiny"], "no recipe"),
        (["dcrn-small", "--learning_rte", "1"], "Did you mean learning_rate?"),
        (["dcrn-small", "--num_layers", "two"], "--num_layers is 'two'"),
        (["dcrn-small", "--graph_heads", "5"], "divisor of hidden_size"),
        (["dcrn-small", "--gradient_accumulation_steps", "3"], "--batch_size a multiple of 3"),
        (["dcrn-small", "--generator", "somewhere"], "no use for --generator"),
        (["reader-small", "--knowledge", "explanation"], "Run `tellapart explain`"),
        (["dcrn-small", "--save_steps", "0"], "save_steps is 0"),
        (["dcrn-small", "--metric_for_best_model", "f1"], "Give accuracy or loss"),
        (["dcrn-small", "--report_to", "mlflow"], "not an installed tracker"),
        (["recognizer-small"], "--concept-data"),
        (["cpace-small", "--writer.seed", "1"], "names no stage"),
    ],
)
def test_a_bad_recipe_or_flag_exits_2_and_names_the_fix(world, backbone, tmp_path, capsys, words, message):
    common = ["--dataset", world / "dataset", "--out", tmp_path / "out", "--backbone", backbone()]
    done = run_cli(capsys, "train", *words, *common)
    assert done.code == 2 and message in done.err


def test_a_users_recipe_extends_a_shipped_one_and_flags_override_it(world, backbone, tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("extends: dcrn-small\nlearning_rate: 5e-5\neval_strategy: no\nnum_layers: 3\n")
    words = [*flags(QUICK), "--backbone", backbone(), "--num-layers=1", "--knowledge", "triples", "concepts"]
    done = run_cli(
        capsys, "train", tmp_path / "mine.yaml", "--dataset", world / "dataset", "--out", tmp_path / "out", *words
    )
    assert (done.code, done.out) == (0, "") and "world size 1" in done.err and "effective batch 4" in done.err
    manifest = ModelFolder(tmp_path / "out").manifest
    assert (manifest.settings["learning_rate"], manifest.settings["num_layers"]) == (5e-5, 1)
    assert manifest.knowledge == ["concepts", "triples"]
    assert str(tmp_path.parent) not in manifest.model_dump_json()


def test_stock_trackers_get_the_metrics(run, monkeypatch):
    from transformers import TrainerCallback
    from transformers.integrations import integration_utils

    logged = {}

    class Tracker(TrainerCallback):
        def on_log(self, *_, logs, **__):
            logged.update(logs)

    monkeypatch.setitem(integration_utils.INTEGRATION_TO_CALLBACK, "tensorboard", Tracker)
    monkeypatch.setattr("tellapart.trainers.schedule.get_available_reporting_integrations", lambda: ["tensorboard"])
    run("a", report_to="tensorboard")
    assert {"loss", "eval_accuracy"} <= logged.keys()


def test_fine_tuning_reads_what_the_recipe_says_and_records_the_real_backbone(trained, world, tmp_path):
    folder = ModelFolder(
        train("reader-small", world / "dataset", tmp_path / "a", init_from=trained("text"), max_steps=1)
    )
    assert folder.load().processor.knowledge == ["triples"]
    assert (folder.manifest.settings["backbone"], folder.manifest.settings["hidden_size"]) == (
        folder.manifest.backbone,
        16,
    )
    folder = ModelFolder(
        train("text-small", world / "dataset", tmp_path / "b", init_from=trained("cpace"), max_steps=1)
    )
    assert folder.load().processor.columns == []


def test_a_relation_on_no_training_edge_is_unknown_to_the_model(run, world, tmp_path):
    (tmp_path / "facts.csv").write_text((world / "facts.csv").read_text() + "Someone,sues,Another\n")
    dataset = QuestionsBuilder(world / "train.jsonl", graph=tmp_path / "facts.csv").save(tmp_path / "data")
    assert ModelFolder(run("a", dataset=dataset)).load().processor.relations == ["audits", "funds", "owns", "tests"]


def test_a_generators_backbone_is_refused_for_an_encoder(run, backbone):
    with pytest.raises(InputError, match="--generator.backbone"):
        run("a", backbone=backbone("t5"))
