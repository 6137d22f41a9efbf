"""Each kind of model learns a planted rule from random weights, and falls to chance without the input that holds it."""

import random
from itertools import product

import pytest

from tellapart import QuestionsBuilder, compile_graph, evaluate, train

RELATIONS = ["owns", "audits", "funds", "tests"]
SIZES = {"train": 128, "validation": 8, "test": 64}
FROM_SCRATCH = {
    "batch_size": 8,
    "learning_rate": 3e-3,
    "new_layers_learning_rate": 1e-2,
    "freeze_embeddings": False,
    "eval_strategy": "no",
    "bf16": False,
}
LEARNT, GUESSING = 0.9, 0.5  # Chance is one in four throughout.
NAMES = ["".join(letters) for letters in product("bdgkmpv", "aeiou", "bdgkmpv", "aeiou", "xz")]


def unique_names():
    """In a random order and never repeated, so that a name says nothing about its role."""
    return iter(random.Random(0).sample(NAMES, len(NAMES)))


def build(folder, questions, facts):
    return QuestionsBuilder(**questions, graph=compile_graph(facts, folder / "graph")).save(folder / "dataset")


@pytest.fixture(scope="module")
def owners(tmp_path_factory):
    """Four teams each have one edge to a service. The answer is the team whose relation is `owns`."""
    names, chance, facts = unique_names(), random.Random(0), []

    def question():
        service, teams, relations = next(names), [next(names) for _ in RELATIONS], chance.sample(RELATIONS, 4)
        facts.extend((team, relation, service) for team, relation in zip(teams, relations, strict=True))
        return {"question": f"Who is responsible for {service}?", "choices": teams, "label": relations.index("owns")}

    questions = {split: [question() for _ in range(size)] for split, size in SIZES.items()}
    return build(tmp_path_factory.mktemp("owners"), questions, facts)


@pytest.mark.filterwarnings("ignore:This model reads")
@pytest.mark.parametrize("recipe", ["reader-small", "dcrn-small"])
def test_a_choice_model_learns_which_relation_marks_the_answer(recipe, owners, backbone, tmp_path):
    fields = FROM_SCRATCH | {"backbone": backbone(), "hidden_size": 16, "similarity_weight": 0, "max_steps": 60}
    report = evaluate(train(recipe, owners, tmp_path / "model", **fields), owners, "test", controls=True)
    assert report["accuracy"] > LEARNT
    assert report["controls"]["no_edges"] < GUESSING
    assert report["controls"]["shuffled_relations"] < GUESSING


def test_a_recognizer_learns_that_a_prefix_marks_the_concept(backbone, tmp_path):
    chance, facts = random.Random(0), [("yes", "is not", "no")]

    def question(prefix):
        words, place = chance.sample(NAMES, 12), chance.randrange(12)  # Its top three are a quarter of the words.
        words[place] = prefix + words[place]
        return {"question": " ".join(words), "choices": ["yes", "no"], "label": 0, "question_concept": words[place]}

    questions = {split: [question("team") for _ in range(size)] for split, size in SIZES.items()}
    marked = build(tmp_path / "marked", questions, facts)
    unmarked = build(tmp_path / "unmarked", {"test": [question("") for _ in range(SIZES["test"])]}, facts)
    model = train("recognizer-small", marked, tmp_path / "model", **FROM_SCRATCH, backbone=backbone(), max_steps=40)
    assert evaluate(model, marked, "test")["accuracy"] > LEARNT
    assert evaluate(model, unmarked, "test")["accuracy"] < GUESSING


def test_a_generator_learns_to_name_the_relation_of_the_retrieved_fact(backbone, tmp_path):
    names, facts = unique_names(), []

    def question(relation):
        service, team = next(names), next(names)
        facts.append((team, relation, service))
        return {"question": f"{service}?", "choices": [team, "nobody"], "label": 0, "explanation": relation}

    questions = {split: [question(RELATIONS[it % 4]) for it in range(size)] for split, size in SIZES.items()}
    told = build(tmp_path / "told", questions, facts)
    untold = build(tmp_path / "untold", questions, [(team, "knows", service) for team, _, service in facts])
    fields = FROM_SCRATCH | {"backbone": backbone("t5"), "learning_rate": 1e-2, "max_steps": 160}
    model = train(
        "generator-small", told, tmp_path / "model", **fields, verdict=False, freeze_layers=0, max_new_tokens=8
    )
    # Each reference is one word, so ROUGE-1 is the share of relations that it names rightly.
    assert evaluate(model, told, "test")["rouge1"] > LEARNT
    assert evaluate(model, untold, "test")["rouge1"] < GUESSING
