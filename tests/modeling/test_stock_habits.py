"""What works with any transformers model works with these."""

import json
import shutil

import numpy as np
import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoConfig, AutoModel, AutoProcessor, Trainer, TrainingArguments, pipeline
from transformers.trainer_pt_utils import LabelSmoother

from support.backbones import make_tokenizer
from support.models import fresh, logits_of, make_row
from support.running import QUICK, run_cli
from tellapart import Answerer, ChoiceTrainer, InputError, QuestionsBuilder, ReaderModel, RetrievalSettings, train

ROWS = [make_row(3), make_row(2, "Who sees the long bridge?", 0), make_row(4)]


def arguments(folder, **fields):
    fields = {"max_steps": 2, "use_cpu": True, "report_to": "none", "remove_unused_columns": False} | fields
    return TrainingArguments(str(folder), save_strategy="no", **fields)


def load(folder):
    return AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)


def answering(folder, **options):
    return pipeline("multiple-choice", model=folder, trust_remote_code=True, **options)


@pytest.fixture
def asked(world):
    row = json.loads((world / "test.jsonl").read_text().splitlines()[0])
    return {"question": row["question"], "choices": row["choices"]}


@pytest.mark.parametrize("name", ["dcrn", "cpace", "paths"])
def test_a_saved_pipeline_answers_as_before(name, trained, asked, tmp_path):
    first = answering(trained(name))
    first.save_pretrained(tmp_path)
    assert answering(tmp_path)(asked) == first(asked)


@pytest.mark.parametrize(("name", "by_trainer"), [("dcrn", True), ("cpace", False), ("paths", False)])
def test_a_saved_model_asks_for_a_graph_and_then_answers_as_before(name, by_trainer, trained, world, asked, tmp_path):
    model, processor = load(trained(name))
    if by_trainer:
        Trainer(model, arguments(tmp_path), processing_class=processor).save_model()
    else:
        model.save_pretrained(tmp_path)
        processor.save_pretrained(tmp_path)
    qa = answering(tmp_path)
    with pytest.raises(InputError, match=r"holds no graph\. Give one with --graph, or with graph="):
        qa(asked)
    assert qa(asked, graph=world / "graph") == answering(trained(name))(asked)


def test_a_saved_model_keeps_its_retrieval_settings(world, backbone, asked, tmp_path):
    settings = RetrievalSettings(max_nodes=2)
    QuestionsBuilder(train=world / "train.jsonl", graph=world / "graph", settings=settings).save(tmp_path / "dataset")
    stored = train("dcrn-small", tmp_path / "dataset", tmp_path / "model", **QUICK, backbone=backbone())
    for part in load(stored):
        part.save_pretrained(tmp_path / "saved")
    assert answering(tmp_path / "saved", graph=world / "graph")(asked) == answering(stored)(asked)


def test_a_new_model_that_is_saved_serves_the_pipeline_and_ask_but_is_not_scored(backbone, world, tmp_path, capsys):
    for part in fresh("dcrn", backbone()):
        part.save_pretrained(tmp_path)
    assert answering(tmp_path, graph=world / "graph")(question="Who?", choices=["a", "b"])["answer"] in "ab"
    assert run_cli(capsys, "ask", tmp_path, "Who?", "a", "b", "--graph", world / "graph").code == 0
    assert "trained on are not known" in run_cli(capsys, "evaluate", tmp_path, "--dataset", world / "dataset").err


def test_a_model_saved_over_its_own_folder_loads_with_the_new_weights(trained, asked, tmp_path):
    folder = shutil.copytree(trained("dcrn"), tmp_path / "model")
    before, model = answering(folder)(asked), AutoModel.from_pretrained(folder)
    model.task_layers.head.score.weight.data *= -1
    model.save_pretrained(folder)
    assert answering(folder)(asked)["probabilities"] != before["probabilities"]


def test_a_saved_subclass_is_not_mistaken_for_its_base(backbone, world, tmp_path):
    model, processor = fresh("reader", backbone())
    model.__class__ = type("Mine", (ReaderModel,), {"_auto_class": None})
    for part in (model, processor):
        part.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="needs the code of Mine"):
        Answerer(tmp_path, world / "graph")


def test_a_saved_model_that_lost_its_generator_says_so(trained, world, asked, tmp_path):
    answering(trained("cpace")).save_pretrained(tmp_path)
    shutil.rmtree(tmp_path / "generator")
    with pytest.raises(InputError, match="lacks its generator"):
        answering(tmp_path)(asked)


@pytest.mark.parametrize("kind", ["dcrn", "reader", "composer", "recognizer"])
def test_the_backbones_states_and_attention_are_given_on_request(kind, backbone):
    model, processor = fresh(kind, backbone())
    inputs = processor(ROWS * 4)  # So many that a CPU would read them in parts.
    plain, output = model(**inputs), model(**inputs, output_attentions=True, output_hidden_states=True)
    sequences, tokens = inputs["input_ids"].shape
    assert [it.shape for it in output.hidden_states] == [(sequences, tokens, 32)] * 3
    assert [it.shape for it in output.attentions] == [(sequences, 2, tokens, tokens)] * 2
    key = "span_probabilities" if kind == "recognizer" else "logits"
    torch.testing.assert_close(output[key], plain[key], atol=1e-4, rtol=1e-4)
    assert plain.attentions is None and model.backbone.config._attn_implementation == "sdpa"


def test_a_shared_question_gives_each_pair_its_own_states_and_attention(backbone):
    model, processor = fresh("reader", backbone(), shared_question=True)
    inputs = processor(ROWS)
    output, real = model(**inputs, output_attentions=True, output_hidden_states=True), inputs["attention_mask"].bool()
    text = {name: inputs[name] for name in ("input_ids", "attention_mask", "token_type_ids", "choice_starts")}
    torch.testing.assert_close(output.hidden_states[-1][real], model.encode(**text)[real], atol=1e-4, rtol=1e-4)
    weights, start = output.attentions[0], inputs["choice_starts"][1]
    torch.testing.assert_close(weights.sum(-1).mT[real], torch.ones(real.sum(), 2))
    assert not weights[1, :, :start, start:].any() and weights[1, :, start, :start].all()


def test_a_generator_gives_its_states_and_attention(backbone):
    model, ids = fresh("generator", backbone("bart")).model, torch.tensor([[0, 5, 6, 2]])
    output = model(input_ids=ids, labels=ids, output_attentions=True, output_hidden_states=True)
    assert len(output.cross_attentions) == 2 and len(output.decoder_hidden_states) == 3


@pytest.mark.parametrize("kind", ["dcrn", "reader"])
@pytest.mark.parametrize("lora", [{}, {"modules_to_save": ["task_layers"]}, {"target_modules": ["query", "value"]}])
def test_lora_for_classification_trains_a_new_model_and_its_adapter_holds_all_that_it_learnt(
    kind, lora, backbone, tmp_path
):
    model, processor = fresh(kind, backbone())
    start = {name: value.clone() for name, value in model.task_layers.state_dict().items()}
    model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", **lora))
    Trainer(model, arguments(tmp_path, learning_rate=0.01), data_collator=processor, train_dataset=ROWS).train()
    model.eval().save_pretrained(tmp_path)
    learnt, other = model(**processor(ROWS)).logits, fresh(kind, backbone()).model
    for parameter in other.task_layers.parameters():  # Another start, as in another process.
        torch.nn.init.normal_(parameter)
    torch.testing.assert_close(PeftModel.from_pretrained(other, tmp_path)(**processor(ROWS)).logits, learnt)
    merged = model.merge_and_unload()
    torch.testing.assert_close(merged(**processor(ROWS)).logits, learnt, atol=1e-4, rtol=1e-4)
    now = merged.task_layers.state_dict()
    assert now.keys() == start.keys() and not any(torch.equal(now[it], start[it]) for it in now if "hidden" in it)


def test_an_adapter_from_the_stock_trainer_serves_the_pipeline(trained, world, asked, tmp_path):
    model, processor = load(trained("dcrn"))
    model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False))
    Trainer(model, arguments(tmp_path / "adapter"), processing_class=processor).save_model()
    for part in (model.merge_and_unload(), processor):
        part.save_pretrained(tmp_path / "merged")
    got, merged = (answering(tmp_path / it, graph=world / "graph")(asked) for it in ("adapter", "merged"))
    assert got["probabilities"] == pytest.approx(merged["probabilities"], abs=1e-4)


@pytest.mark.parametrize("kind", ["dcrn", "reader"])
def test_the_stock_trainers_predictions_are_the_logits(kind, backbone, tmp_path):
    loaded = fresh(kind, backbone())
    trainer = Trainer(loaded.model, arguments(tmp_path), data_collator=loaded.processor)
    np.testing.assert_allclose(trainer.predict(ROWS).predictions, logits_of(loaded, ROWS), atol=1e-5)


def test_choice_trainer_takes_stock_arguments_and_their_one_learning_rate(backbone, tmp_path):
    model, processor = fresh("dcrn", backbone())
    args = TrainingArguments(str(tmp_path), max_steps=2, use_cpu=True, learning_rate=3e-5, save_strategy="no")
    trainer = ChoiceTrainer(model, args, processing_class=processor, train_dataset=Dataset.from_list(ROWS))
    assert trainer.train().global_step == 2 and "eval_accuracy" in trainer.evaluate(ROWS)
    assert {group["initial_lr"] for group in trainer.optimizer.param_groups} == {3e-5}


@pytest.mark.parametrize("collates", [True, False])
def test_columns_that_the_stock_trainer_dropped_are_put_down_to_its_setting(collates, backbone, tmp_path):
    model, processor = fresh("dcrn" if collates else "reader", backbone())
    args, rows = arguments(tmp_path, remove_unused_columns=True), Dataset.from_list(ROWS)
    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        Trainer(model, args, data_collator=processor if collates else None, train_dataset=rows).train()


def test_stock_label_smoothing_does_not_push_all_of_a_short_questions_scores_down(backbone):
    model, processor = fresh("reader", backbone())
    scores = []
    model.task_layers.register_forward_hook(lambda _, __, output: scores.append(output))
    inputs = processor(ROWS)
    (gradient,) = torch.autograd.grad(LabelSmoother(0.1)(model(**inputs), inputs["labels"]), scores)
    assert [float(it.sum()) for it in gradient.split([3, 2, 4])] == pytest.approx([0, 0, 0], abs=1e-6)


@pytest.mark.parametrize(("family", "fields"), [("gpt2", {}), ("qwen3", {}), ("bert", {"is_decoder": True})])
def test_a_decoder_only_backbone_is_refused_before_its_weights_are_read(family, fields, world, tmp_path):
    AutoConfig.for_model(family, **fields).save_pretrained(folder := tmp_path / family)
    make_tokenizer("roberta").save_pretrained(folder)
    with pytest.raises(ValueError, match="decoder-only"):
        ReaderModel.from_backbone(folder)
    with pytest.raises(InputError, match="decoder-only"):
        train("dcrn-small", world / "dataset", tmp_path / "out", **QUICK, backbone=folder)
