import dataclasses
from itertools import product

import pytest
import torch
from transformers import AutoTokenizer, TrainingArguments

from support.running import QUICK, run_cli
from tellapart import ChoiceTrainer, InputError, ReaderModel, ReaderProcessor, TellapartArguments, train
from tellapart.trainers.arguments import IN_A_RECIPE
from tellapart.trainers.recipes.recipe import make_recipe, read_recipe
from tellapart.trainers.schedule import make_arguments

# The stock loop or ours reads each of these. A name that ends in _ stands for all that start so.
ACTING = """
output_dir per_device_ num_train_epochs max_steps learning_rate lr_scheduler_ warmup_steps optim optim_args weight_decay
adam_ gradient_ max_grad_norm label_smoothing_factor bf16 fp16 tf32 activation_checkpointing activation_checkpointing_
torch_compile torch_ neftune_noise_alpha logging_strategy logging_steps logging_first_step log_on_each_node disable_tqdm
include_num_input_tokens_seen report_to run_name project trackio_ eval_strategy eval_steps eval_delay eval_on_start
eval_accumulation_steps save_ enable_jit_checkpoint push_to_hub hub_token hub_private_repo hub_model_id hub_revision
metric_for_best_model greater_is_better ignore_data_skip full_determinism seed data_seed use_cpu accelerator_config
dataloader_ ddp_ skip_memory_metrics local_rank
""".split()  # noqa: SIM905
ROWS = [
    {"question": "Who runs it?", "choices": ["one", "two", "three"], "label": 2},
    {"question": "Who owns that?", "choices": ["four", "five"], "label": 0},
]


@pytest.fixture
def trainer(backbone, tmp_path):
    def make(family="bert", **fields):
        folder = backbone(family)
        torch.manual_seed(0)
        model = ReaderModel.from_backbone(folder, hidden_size=8, mlp_dropout=0.0)
        processor = ReaderProcessor(AutoTokenizer.from_pretrained(folder))
        args = TellapartArguments(tmp_path, use_cpu=True, max_steps=1, save_strategy="no", **fields)
        return ChoiceTrainer(model, args, processing_class=processor, train_dataset=ROWS)

    return make


def test_every_stock_field_is_known_to_act_or_is_limited():
    prefixes = tuple(name for name in ACTING if name.endswith("_"))
    names = {it.name for it in dataclasses.fields(TrainingArguments)} - {*ACTING, *IN_A_RECIPE}
    assert not [name for name in names if not name.startswith(prefixes)]


@pytest.mark.parametrize(
    "flag", ["use_liger_kernel true", "hub_strategy checkpoint", "do_predict true", "resume_from_checkpoint old"]
)
def test_a_flag_that_could_not_act_is_refused_before_any_work(flag, capsys, tmp_path):
    done = run_cli(capsys, "train", "cpace-small", "--dataset", "none", "--out", tmp_path, *f"--{flag}".split())
    assert done.code == 2 and f"{flag.split()[0]} cannot be" in done.err


def test_a_flag_that_asks_for_what_happens_anyway_is_accepted(caplog):
    given = {"do_train": "true", "load_best_model_at_end": "true", "remove_unused_columns": "false", "run_name": "a"}
    assert make_recipe("text-small", read_recipe("text-small"), given).fields["do_train"] is True
    assert "--run_name has no effect without --report_to" in caplog.text


@pytest.mark.parametrize(
    ("recipe", "field"),
    [
        *product(["recognizer-small", "paths-small"], ["label_smoothing_factor", "withhold_knowledge"]),
        *product(["generator-small"], ["freeze_encoder_epochs", "withhold_knowledge"]),
    ],
)
def test_a_flag_that_cannot_act_on_one_kind_of_model_is_refused_there(recipe, field):
    with pytest.raises(InputError, match=f"{field} cannot be"):
        make_recipe(recipe, read_recipe(recipe), {field: 1})


def test_a_recipe_given_another_model_drops_its_fields_that_cannot_act_there():
    assert "withhold_knowledge" in (fields := read_recipe("reader-small"))
    assert "withhold_knowledge" not in make_recipe("reader-small", fields, {"model": "recognizer"}).fields


def test_a_flag_for_validation_is_named_in_a_run_that_has_none(tmp_path, caplog):
    given = {"early_stopping_patience": 2, "eval_on_start": True, "eval_strategy": "no"}
    args = make_arguments(make_recipe("paths-small", read_recipe("paths-small"), given), tmp_path, 100, None)
    assert not args.eval_on_start  # The stock loop would fail for want of rows.
    assert "--early_stopping_patience has no effect" in caplog.text and "--eval_strategy" not in caplog.text


def test_optim_picks_the_optimizer_and_keeps_both_learning_rates(trainer):
    optimizer = trainer(optim="sgd", learning_rate=0.1, new_layers_learning_rate=0.5).create_optimizer()
    assert type(optimizer) is torch.optim.SGD and {it["lr"] for it in optimizer.param_groups} == {0.1, 0.5}
    with pytest.raises(ValueError, match="while optimizer is radam"):
        trainer(optim="sgd", optimizer="radam")
    with pytest.raises(InputError, match="takes nothing from optim_args"):
        trainer(optim_args="momentum=0.9").create_optimizer()
    with pytest.raises(InputError, match="optim lomo cannot"):
        trainer(optim="lomo").create_optimizer()


def test_label_smoothing_spreads_over_a_questions_own_choices(trainer):
    made = trainer(label_smoothing_factor=0.3)
    inputs = made.processing_class(ROWS)
    expected = [
        torch.nn.functional.cross_entropy(logits[: len(row["choices"])], label, label_smoothing=0.3)
        for logits, label, row in zip(made.model(**inputs).logits, inputs["labels"], ROWS, strict=True)
    ]
    torch.testing.assert_close(made.compute_loss(made.model, inputs), torch.stack(expected).mean())


def test_dropping_the_last_batch_leaves_validation_whole(trainer):
    assert [len(it["labels"]) for it in trainer(dataloader_drop_last=True).get_eval_dataloader(ROWS)] == [2]


def test_a_schedule_that_lacks_a_setting_is_bad_input(trainer):
    with pytest.raises(InputError, match="cosine_with_min_lr does not fit lr_scheduler_kwargs"):
        trainer(lr_scheduler_type="cosine_with_min_lr").train()


def test_the_sampling_strategy_can_keep_the_datasets_order(trainer):
    made = trainer(train_sampling_strategy="sequential", per_device_train_batch_size=8)
    made.train_dataset = [ROWS[0] | {"label": label} for label in (0, 0, 1, 1, 1, 2, 2, 2)]
    assert next(iter(made.get_train_dataloader()))["labels"].tolist() == [0, 0, 1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("family", ["albert", "mpnet"])
def test_activation_checkpointing_runs_each_layer_again_and_changes_no_weight(trainer, family):
    def one_step(checkpointing):
        made, calls = trainer(family, activation_checkpointing=checkpointing), []
        attention = next(it for name, it in made.model.named_modules() if name.endswith(".attention"))
        attention.register_forward_pre_hook(lambda *_: calls.append(1))
        made.train()
        return made.model.state_dict(), len(calls)

    (plain, once), (checkpointed, twice) = one_step(False), one_step(True)
    assert twice == 2 * once
    torch.testing.assert_close(checkpointed, plain)


def test_eval_steps_alone_sets_when_a_run_validates(world, backbone, tmp_path, caplog):
    caplog.set_level("INFO", "tellapart")
    train("text-small", world / "dataset", tmp_path / "a", **QUICK, backbone=backbone(), eval_steps=2)
    assert caplog.text.count("validation: accuracy") == 2
