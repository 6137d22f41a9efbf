import pytest
import torch

from support.models import fresh, logits_of, make_row
from tellapart.modeling.restating import answered, asked_for
from tellapart.modeling.statements import statements_of


@pytest.mark.parametrize(
    ("question", "statement", "asked"),
    [
        ("Where can you find fish?", "X is where you can find fish", "where you can find fish"),
        ("Where do fish live if they can?", "X is where fish live if they can", "where fish live"),
        ("What's a place to swim?", "X is a place to swim", "a place to swim"),
        ("Which drug may treat gout?", "X is which drug may treat gout", "which drug may treat gout"),
        ("It is hot. The fish hid in what?", "It is hot. The fish hid in X", "what the fish hid in"),
        ("When it rains, who is a guest calling?", "When it rains, X is who a guest is calling", None),
        ("Fish ___ in water.", "Fish X in water", "the answer"),
        ("Fish live in", "Fish live in X", "the answer"),
        ("", " X", "the answer"),
    ],
)
def test_a_question_becomes_a_statement(question, statement, asked):
    assert answered(question, "X") == statement and asked in (None, asked_for(question))


def test_the_likeliest_choice_comes_first_and_only_a_plausible_rival_gets_its_fact(backbone):
    row = {"question": "Where do fish live?", "choices": ["desert", "pond", "river"]}
    row["triples"] = ["", "fish in pond", "fish in river\nriver has fish"]
    logits = torch.tensor([[0.0, 1, 5], [0, 0.5, 0.6]])
    assert fresh("composer", backbone()).processor.explanations([row, row], logits) == [
        "River is where fish live. Fish in river. Pond is not. Desert is not.",
        "Perhaps river is where fish live. Fish in river. Pond is not where fish live. Fish in pond. Desert is not.",
    ]


@pytest.mark.parametrize(
    ("question", "choices"),
    [
        ("Which vitamin is in oranges?", ["vitamin C", "vitamin A"]),
        ("Who had six wives?", ["Henry VIII", "Henry VII"]),
        ("Which language has templates?", ["C++", "C", "C#"]),
        ("What is it?", ["39", "-39", "3.14", "14.3", "+", "<"]),
        ("Where is the key?", ["on the box", "in the box"]),
        ("What is in the west?", ["St. Louis", "J. K. Rowling", "Boston."]),
        ("A dog chased a cat. Who was scared?", ["cat", "dog"]),
    ],
)
def test_the_reader_is_told_the_composers_own_pick(backbone, question, choices):
    rows = [{"question": question, "choices": choices, "triples": [""] * len(choices)}] * len(choices)
    texts = fresh("composer", backbone()).processor.explanations(rows, 3 * torch.eye(len(choices)))
    for pick, text in enumerate(texts):
        places = [it.split()[0] for it in statements_of(text, tuple(choices))]
        assert places == ["First:" if at == pick else "Later:" for at in range(len(choices))], text


def test_scores_ignore_the_batch_the_label_and_the_order_of_the_choices(backbone):
    loaded, row = fresh("composer", backbone()), make_row(4)
    row["facts"][0], row["triples"][0] = [], ""
    alone = logits_of(loaded, [row])[0]
    turned = row | {name: row[name][::-1] for name in ("choices", "facts", "triples")} | {"label": -1}
    assert len(set(alone.tolist())) == 4
    assert torch.allclose(logits_of(loaded, [make_row(2, "Who?"), turned])[1].flip(0), alone, atol=1e-5)
    assert loaded.processor(row)["cues"][:2, :4].tolist() == [[0, 0, 0, 0], pytest.approx([1, 1, 2 / 3, 1])]


def test_a_conjunction_just_before_the_word_that_asks_ends_what_came_before():
    assert asked_for("The person changed because what demanded it?") == "what demanded it"
