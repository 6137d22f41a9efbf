import pytest
import torch
from transformers import pipeline

from support.models import fresh, logits_of, make_row
from support.running import QUICK
from tellapart import InputError, ReaderModel, predict, train
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.modeling.graph_batch import CENTRAL_NODE
from tellapart.modeling.shared_question import BACKBONES

TEXT = ("input_ids", "attention_mask", "token_type_ids", "choice_starts")
# The last is too long for one sequence.
ROWS = [make_row(2), make_row(3), make_row(5, "Who?"), make_row(30, "Well, " * 9 + "who?")]


@pytest.mark.parametrize("family", BACKBONES)
def test_each_pair_gets_the_states_of_a_pair_whose_question_cannot_read_its_choice(backbone, family):
    model, processor = fresh("reader", backbone(family), shared_question=True)
    inputs = {name: it for name, it in processor(ROWS).items() if name in TEXT}
    read = []
    hook = model.get_input_embeddings().register_forward_hook(lambda _, given, __: read.append(given[0].numel()))
    states = model.encode(**inputs)
    hook.remove()
    mask, starts = inputs.pop("attention_mask").bool(), inputs.pop("choice_starts")
    assert len(read) > 1 and sum(read) < mask.sum()

    in_question = torch.arange(mask.shape[1]) < starts[:, None]
    readable = mask[:, None] & (in_question[:, None] | ~in_question[..., None])
    if family == "distilbert":
        inputs.pop("token_type_ids", None)
    expected = model.backbone(**inputs, attention_mask=~readable[:, None] * -1e9).last_hidden_state
    torch.testing.assert_close(states[mask], expected[mask], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["reader", "dcrn"])
def test_a_question_scores_the_same_alone_and_in_a_batch(backbone, kind):
    loaded = fresh(kind, backbone(), shared_question=True)
    for logits, row in zip(logits_of(loaded, ROWS), ROWS, strict=True):
        torch.testing.assert_close(logits[: len(row["choices"])], logits_of(loaded, [row])[0], atol=1e-5, rtol=1e-4)


def test_the_central_node_starts_from_its_own_choice(backbone):
    model, processor = fresh("dcrn", backbone(), shared_question=True)
    inputs, started = processor(ROWS[:1]), []
    model.task_layers.node_norm.register_forward_hook(lambda _, __, nodes: started.append(nodes))
    model(**inputs)
    assert not torch.allclose(*started[0][inputs["node_types"] == CENTRAL_NODE])


def test_a_trained_model_gives_evidence(world, backbone, tmp_path):
    fields = QUICK | {"backbone": backbone(), "shared_question": True, "knowledge": ["triples"]}
    model = train("dcrn-small", world / "dataset", tmp_path / "model", **fields)
    row = DatasetFolder(world / "dataset").split("test")[0]
    answered = pipeline("multiple-choice", model=str(model), trust_remote_code=True)(
        {"question": row["question"], "choices": row["choices"]}
    )
    assert answered["evidence"]["concepts"]["question"]
    expected = predict(model, world / "test.jsonl")[0]["probabilities"]
    assert answered["probabilities"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("family", "pooling", "fix"),
    [("deberta-v2", "mean", "--shared_question false"), ("bert", "cls", "pooling mean")],
)
def test_settings_that_cannot_share_are_refused(world, backbone, tmp_path, family, pooling, fix):
    fields = QUICK | {"backbone": backbone(family), "pooling": pooling, "shared_question": True}
    with pytest.raises(InputError, match=fix):
        train("reader-small", world / "dataset", tmp_path / "model", **fields)


def test_a_subclass_may_override_encode_without_choice_starts(backbone):
    class Doubled(ReaderModel):
        def encode(self, input_ids, attention_mask, token_type_ids=None):
            return 2 * super().encode(input_ids, attention_mask, token_type_ids)

    model, processor = fresh("reader", backbone())
    plain = model(**processor(ROWS[:1])).logits
    model.__class__ = Doubled
    assert not torch.equal(model(**processor(ROWS[:1])).logits, plain)
