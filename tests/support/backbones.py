"""Tiny backbones with random weights and real tokenizers, made without the network."""

import json

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, PreTrainedTokenizerFast

from tellapart.demo.world import invent_world
from tellapart.modeling.processing_generator import PROMPTS, TASK_PREFIX

_ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
_BART = {"d_model": 32, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48, "init_std": 0.2}
_BART |= {f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads")}
_CONFIGS = {
    "bert": _ENCODER | {"initializer_range": 0.2},
    "roberta": _ENCODER | {"max_position_embeddings": 514, "type_vocab_size": 1},
    "xlm-roberta": _ENCODER | {"max_position_embeddings": 514, "type_vocab_size": 1},
    "electra": _ENCODER | {"embedding_size": 16},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 48},
    "albert": _ENCODER | {"embedding_size": 16},
    "mpnet": _ENCODER | {"max_position_embeddings": 514, "initializer_range": 0.2},
    "deberta-v2": _ENCODER | {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], "pooler_hidden_size": 32},
    "bart": _BART,
    "t5": {"d_model": 32, "d_ff": 48, "d_kv": 16, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 1},
}
_NO_DROPOUT = ("hidden_dropout_prob", "attention_probs_dropout_prob", "dropout", "dropout_rate")


def make_backbone(folder, family="bert", dropout=False):
    tokenizer = make_tokenizer(family)
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **ids, **_CONFIGS[family])
    if not dropout:
        config.update({name: 0.0 for name in _NO_DROPOUT if hasattr(config, name)})
    torch.manual_seed(0)
    (AutoModelForSeq2SeqLM if family in ("bart", "t5") else AutoModel).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def make_tokenizer(family):
    like_bert = family in ("bert", "albert", "deberta-v2")
    start, pad, end, unknown = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"] if like_bert else ["<s>", "<pad>", "</s>", "<unk>"]
    tokenizer = Tokenizer(models.BPE(unk_token=unknown))
    if like_bert:
        tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    text = [TASK_PREFIX, *PROMPTS, *map(json.dumps, invent_world({"train": 200}).questions["train"])]
    alphabet, special = pre_tokenizers.ByteLevel.alphabet(), [start, pad, end, unknown]
    trainer = trainers.BpeTrainer(
        vocab_size=700, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(text, trainer)
    single = f"$A {end}" if family == "t5" else f"{start} $A {end}"
    pair = f"{single} $B:1 {end}:1" if like_bert else f"{single} {end} $B {end}"
    tokenizer.post_processor = processors.TemplateProcessing(single, pair, [(start, 0), (end, 2)])
    separators = {} if family == "t5" else {"cls_token": start, "sep_token": end}
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token=pad,
        eos_token=end,
        unk_token=unknown,
        model_max_length=512,
        model_input_names=["input_ids", "attention_mask"] + ["token_type_ids"] * like_bert,
        **separators,
    )
