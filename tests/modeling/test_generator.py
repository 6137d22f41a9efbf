import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from support.models import fresh, make_row
from tellapart import GeneratorModel

ROWS = [make_row(2) | {"target": "The second owns it."}, make_row(4) | {"target": "No."}]


def text_of(backbone, row, **settings):
    processor = fresh("generator", backbone("bart"), settings).processor
    return processor.decode(processor([row])["input_ids"][0])


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_a_fresh_wrapper_and_a_reloaded_one_equal_the_bare_backbone(backbone, family, tmp_path):
    (model, processor), bare = (
        fresh("generator", backbone(family)),
        AutoModelForSeq2SeqLM.from_pretrained(backbone(family)),
    )
    inputs = processor(ROWS)
    sources = {name: inputs[name] for name in ("input_ids", "attention_mask")}
    model.generation_config.max_new_tokens = 7
    model.save_pretrained(tmp_path)
    for wrapped in (model, GeneratorModel.from_pretrained(tmp_path)):
        torch.testing.assert_close(wrapped(**inputs).loss, bare(**inputs).loss)
        assert torch.equal(wrapped.generate(**sources), bare.generate(**sources, max_new_tokens=7))
        beams = {"num_beams": 3, "num_return_sequences": 3, "max_new_tokens": 12, "no_repeat_ngram_size": 2}
        assert torch.equal(wrapped.generate(**sources, **beams), bare.generate(**sources, **beams))
        assert wrapped.backbone.config._attn_implementation == bare.config._attn_implementation


def test_an_output_layer_that_is_not_tied_stays_so(backbone, tmp_path):
    bare = AutoModelForSeq2SeqLM.from_pretrained(backbone("t5"))
    bare.lm_head.weight = torch.nn.Parameter(torch.randn_like(bare.lm_head.weight))
    bare.save_pretrained(tmp_path / "bare")
    GeneratorModel.from_backbone(tmp_path / "bare").save_pretrained(tmp_path / "wrapped")
    inputs = fresh("generator", backbone("t5")).processor(ROWS)
    torch.testing.assert_close(GeneratorModel.from_pretrained(tmp_path / "wrapped")(**inputs).loss, bare(**inputs).loss)


def test_the_input_is_the_papers_figure(backbone):
    assert text_of(backbone, make_row(2)).split("</s>") == [
        "<s>Generate the contrastive explanation for this question",
        " Who owns the river?; team 0, team very 1",
        " river, team 0, team very 1",
        " team 0 owns river. team very 1 owns river.",
        " team 0: a group. team very 1: a group.",
        " Given concept sets team 0, team very 1, the difference among them is",
        "",
    ]


@pytest.mark.parametrize(
    ("switch", "sections"), [("use_concepts", [2]), ("use_knowledge", [3, 4]), ("use_prompt", [5])]
)
def test_each_switch_removes_its_sections(backbone, switch, sections):
    whole = text_of(backbone, make_row()).split("</s>")
    expected = [text for index, text in enumerate(whole) if index not in sections]
    assert text_of(backbone, make_row(), **{switch: False}).split("</s>") == expected


def test_no_prompt_is_shaped_by_the_label_or_the_reference(backbone):
    texts = [text_of(backbone, make_row(label=0), prompt=prompt) for prompt in range(7)]
    other = make_row(label=2) | {"reference_explanation": "Other.", "explanation": "Other."}
    assert len(set(texts)) == 7 and texts == [text_of(backbone, other, prompt=prompt) for prompt in range(7)]


def test_truncation_drops_knowledge_then_the_start_and_never_the_rest(backbone):
    row = make_row(2) | {"context": "First words.", "definitions": ["early " * 300, "late " * 300]}
    shorter = text_of(backbone, row, max_length=200)
    assert "First words. Who owns" in shorter and "early" in shorter and "late" in shorter
    shortest = text_of(backbone, row | {"context": "First words. " + "More. " * 300}, max_length=200)
    assert "First" not in shortest and "early" not in shortest
    assert shortest.startswith("<s>Generate the contrastive explanation for this question</s>")
    assert shortest.endswith(
        "river?; team 0, team very 1</s> Given concept sets team 0, team very 1, the difference among them is</s>"
    )
