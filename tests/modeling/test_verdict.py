"""The generator that ranks the choices before it writes."""

import pytest
import torch

from support.models import fresh, logits_of, make_row
from tellapart.evaluation.explanation_scores import share_favouring_right
from tellapart.modeling.processing_generator import ANY_BUT, NO_TOKEN, Written
from tellapart.modeling.revising import circle_start, leaves_out
from tellapart.modeling.statements import statements_of
from tellapart.modeling.token_layout import pad_ids

SETTINGS = {"verdict": True, "use_concepts": False, "use_definitions": False, "use_prompt": False}
ROWS = [make_row(2), make_row(4, "Who?", label=3)]
TAUGHT = [ROWS[0] | {"statements": ["It does not.", "It owns it."]}, ROWS[1] | {"statements": ["", "", "", ""]}]


@pytest.fixture(params=["t5", "bart"])
def loaded(request, backbone):
    return fresh("generator", backbone(request.param), SETTINGS)


def likelihood(model, inputs, text, scored):
    """By the bare backbone, of one question's one text."""
    labels = text[text != NO_TOKEN][None]
    logits = model.backbone(input_ids=inputs["input_ids"], labels=labels).logits[0]
    return -torch.nn.functional.cross_entropy(logits, scored[: labels.shape[1]], reduction="sum")


def test_choices_and_statements_score_in_a_batch_as_each_does_alone(loaded):
    model, processor = loaded
    together, losses = model(**processor(TAUGHT)), []
    for row, logits in zip(TAUGHT, together.logits, strict=True):
        one = processor([row])
        alone = torch.stack([likelihood(model, one, it, it) for it in one["choice_ids"][0]])
        torch.testing.assert_close(logits[: len(alone)], alone, atol=1e-3, rtol=1e-4)
        pairs = zip(one["statement_ids"][0], one["statement_labels"][0], strict=True)
        words = sum(likelihood(model, one, *pair) for pair in pairs) if any(row["statements"]) else 0
        losses.append(-alone.log_softmax(0)[row["label"]] - 0.1 * words)
    torch.testing.assert_close(together.loss, torch.stack(losses).mean(), atol=1e-3, rtol=1e-4)
    assert together.logits[0].softmax(0)[2:].sum() == 0


def test_the_verdict_ignores_the_label_the_statements_and_the_order_of_the_choices(loaded):
    row = make_row(4)
    turned = row | {name: row[name][::-1] for name in ("choices", "facts", "triples")}
    turned |= {"label": 0, "statements": ["It owns it.", "", "", "It does not."]}
    assert torch.equal(*(loaded.processor([it])["input_ids"] for it in (row, turned)))
    torch.testing.assert_close(logits_of(loaded, [turned]).flip(1), logits_of(loaded, [row]), atol=1e-3, rtol=1e-4)


def test_facts_that_differ_only_in_their_choice_are_read_once(backbone):
    processor = fresh("generator", backbone("t5"), SETTINGS).processor
    row = {"question": "Where?", "choices": ["river", "desert", "pond"]}
    row["triples"] = ["fish in river\nriver has bed", "", "fish in pond"]
    assert processor.decode(processor([row])["input_ids"][0]) == (
        "question: Where? context: desert, pond, river. fish in pond, river. river has bed.</s>"
    )


def test_neither_a_repeat_of_the_right_choice_nor_a_further_one_is_its_rival(loaded):
    row = {"question": "Who?", "choices": ["a", "b", "a", "c"], "triples": ["x"] * 4, "label": 2, "also_right": [3]}
    inputs = loaded.processor([row | {"statements": [""] * 4}])
    assert inputs["labels"].tolist() == [0] and (inputs["choice_ids"][0, :, 0] >= 0).tolist() == [1, 1, 0, 0]
    assert (loaded.processor([row])["choice_ids"][0, :, 0] >= 0).tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("decoding", [{}, {"no_repeat_ngram_size": 2, "repetition_penalty": 1.5}, {"num_beams": 2}])
def test_each_statement_is_what_the_stock_search_writes_after_its_cue(loaded, decoding):
    model, processor = loaded
    model.generation_config.update(forced_eos_token_id=None)
    written = model.write(**processor(ROWS), rivals=2, max_new_tokens=5, **decoding)
    assert written.choices[0, 2] == -1 and torch.equal(
        written.choices[1], written.logits[1].argsort(descending=True)[:3]
    )
    for row, order, texts, starts in zip(ROWS, *written[1:], strict=True):
        for place, at in enumerate(order[order >= 0]):
            cue = texts[place, : starts[place]]
            assert processor.decode(cue, skip_special_tokens=True) == f"{' not' * (place > 0)} {row['choices'][at]}:"
            if "num_beams" not in decoding:  # Whose lengths would be weighed otherwise.
                start = torch.tensor([[model.backbone.config.decoder_start_token_id, *cue]])
                ids = processor([row])["input_ids"]
                stock = model.generate(input_ids=ids, decoder_input_ids=start, max_new_tokens=5, **decoding)[0, 1:]
                assert torch.equal(texts[place, : len(stock)], stock)


def test_the_stock_call_gives_one_text_for_each_question(loaded):
    model, processor = loaded
    texts = processor.batch_decode(model.generate(**processor(ROWS), max_new_tokens=2), skip_special_tokens=True)
    picks = logits_of(loaded, ROWS).argmax(1)
    assert [it.partition(":")[0] for it in texts] == [f" {row['choices'][at]}" for row, at in zip(ROWS, picks)]  # noqa: B905


@pytest.mark.parametrize(
    "choices",
    [
        ["vitamin C", "vitamin A"],
        ["C++", "C", "C#"],
        ["39", "-39", "3.14", "+"],
        ["St. Louis", "J. K. Rowling", "Boston."],
        ["yes", "no", "perhaps"],
        ["not working", "working", "東京"],
    ],
)
@pytest.mark.parametrize("margin", [0.1, 5])
def test_the_reader_and_the_measures_see_the_models_own_pick(backbone, choices, margin):
    processor, count = fresh("generator", backbone("t5"), SETTINGS).processor, len(choices)
    rows = [{"question": "Which?", "choices": choices, "label": at} for at in range(count)]
    said = torch.tensor(processor.tokenize([f"It is not {choices[0]}"])).expand(count, 2, -1)
    order = torch.stack([torch.arange(count), torch.arange(count).roll(1)], 1)
    texts = processor.explanations(rows, Written(margin * torch.eye(count), order, said, torch.zeros_like(order)))
    assert share_favouring_right(texts, rows) == 1
    for pick, text in enumerate(texts):
        assert [it.startswith("First:") for it in statements_of(text, tuple(choices))].index(True) == pick
        assert (", perhaps." in text) == (margin < 1 and count > 2) and text.count("It is not") == 1


def test_a_statement_that_is_circular_or_turns_against_the_favoured_choice_is_dropped(backbone):
    processor = fresh("generator", backbone("t5"), SETTINGS).processor
    said = ["fish live in a river", "Fish do not live in a river.", "A desert is no river.", "A sea is not a sea."]
    tokens = pad_ids(processor.tokenize(said), processor.tokenizer.pad_token_id)["input_ids"][None]
    order = torch.tensor([[0, 1, 2, 3]])
    written = Written(torch.tensor([[5.0, 1, 0, 0]]), order, tokens, torch.zeros_like(order))
    row = {"question": "Where do fish live?", "choices": ["river", "pond", "desert", "sea"]}
    assert processor.explanations([row], written) == ["River. Fish live in a river. A desert is no river."]


@pytest.mark.parametrize(
    ("statement", "rest"),
    [
        ("Valves are the main part of a valve.", "valve."),
        ("If so, the fuel pump is not a fuel pump of ours.", "fuel pump of ours."),
        ("Not eating is not a time for eating.", "eating."),
        ("A fuel pump is a pump.", None),
        ("He was sure that he knew.", None),
        ('"Ana" is not the answer: the graph says Ana owns it.', None),
        ("Mexico is the country of Mexico City.", None),
    ],
)
def test_a_statement_is_circular_from_where_its_whole_subject_comes_back(statement, rest):
    start = circle_start(statement, ["Mexico City lies in Mexico", "valve part of engine"])
    assert (start and statement[start:]) == rest


def test_a_statement_may_speak_of_its_choice_in_another_form():
    assert not leaves_out("Playing is fun.", "play cards") and not leaves_out("You relax.", "relaxation")
    assert not leaves_out("It is so.", "+") and not leaves_out("It is so.", "A whole sentence that nobody would repeat")
    assert leaves_out("He went to the town.", "to the library")


def test_a_second_try_starts_with_the_missing_choice_or_bars_the_repeated_word(backbone):
    processor, row = fresh("generator", backbone("t5"), SETTINGS).processor, {"choices": ["river"]}
    sound, astray, circular = processor.tokenize(["It is a river.", "It is wet.", "A river is a river."])
    assert processor.fresh_start(row, 0, sound) == []
    assert processor.decode(processor.fresh_start(row, 0, astray)).strip() == "River"
    *kept, barred = processor.fresh_start(row, 0, circular)
    assert processor.decode(kept).strip() == "A river is a" and ANY_BUT - barred == circular[len(kept)]


@pytest.mark.parametrize("decoding", [{}, {"num_beams": 2}])
def test_only_a_statement_with_a_fresh_start_is_written_again(loaded, decoding):
    def fresh_start(question, choice, draft):
        return [draft[0], ANY_BUT - draft[1]] * question

    model, processor = loaded
    first, second = (
        model.write(**processor(ROWS), fresh_start=it, max_new_tokens=4, **decoding) for it in (None, fresh_start)
    )
    assert torch.equal(first.texts[0], second.texts[0])
    for before, after, at in zip(first.texts[1], second.texts[1], first.cue_lengths[1], strict=True):
        assert torch.equal(before[: at + 1], after[: at + 1]) and before[at + 1] != after[at + 1]


def test_explain_makes_each_statement_speak_of_its_choice(loaded):
    row = {"question": "Where?", "choices": ["river", "desert"], "triples": ["fish in river", ""]}
    (text,) = loaded.model.explain([row], loaded.processor, max_new_tokens=6)
    assert sorted(map(text.count, ("River", "Desert"))) == [1, 2]


@pytest.mark.parametrize("fields", [{"target": "It does."}, {"statements": ["", "It does."], "label": -1}])
def test_a_training_row_without_statements_or_a_label_is_refused(loaded, fields):
    with pytest.raises(ValueError, match="`statements`"):
        loaded.processor([make_row(2) | fields])
