import pytest

from support.running import QUICK, run_cli
from support.topics import topic_encoder
from tellapart import (
    BenchmarkBuilder,
    InputError,
    QuestionsBuilder,
    RetrievalSettings,
    compile_graph,
    evaluate,
    predict,
    train,
)
from tellapart.data_builders.dataset_folder import DatasetFolder, column
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import make_rows
from tellapart.inference.answering import answerer_for
from tellapart.inference.model_folder import ModelFolder

TRIPLES = [("bee", "visits", "flower")]
BOOK = ["a bee carries pollen to a flower", "magnets attract iron, not wood", "bees sting", "café au lait is a drink"]
BEES = "bees sting. a bee carries pollen to a flower."
QUESTIONS = [
    {"question": "What do bees carry?", "choices": ["pollen", "sand"], "label": 0, "fact1": "bees carry pollen"},
    {"question": "Why?", "choices": ["zebra", "okapi"], "label": 1, "fact1": "one", "fact2": "two!"},
    {"question": "What do bees do?", "choices": ["sting", "swim"], "label": 0, "context": "Given."},
]


def build(tmp_path, corpus, **settings):
    graph = compile_graph(TRIPLES, tmp_path / "graph", corpus=corpus)
    builder = QuestionsBuilder(QUESTIONS, QUESTIONS, graph=graph, settings=RetrievalSettings(**settings))
    return DatasetFolder(builder.save(tmp_path / "dataset"))


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("book.txt", "\n".join(BOOK), "utf-8"),
        ("book.txt", "".join(f'"{line}"\r\n\r\n' for line in BOOK * 2), "utf-16"),
        ("book.csv", "id,Text\n" + "".join(f'{number},"{line}"\n' for number, line in enumerate(BOOK)), "utf-8-sig"),
        ("book.txt", "id\tText\n" + "".join(f"{number}\t{line}\n" for number, line in enumerate(BOOK)), "utf-16"),
        ("book.txt", "".join(f'{{"context": "biology", "text": "{line}"}}\n' for line in BOOK), "utf-8"),
        ("book.jsonl", "".join(f'{{"passage": "{line}"}}\n' for line in BOOK), "utf-8"),
    ],
)
def test_passages_are_the_matching_ones_with_the_best_last(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    dataset = build(tmp_path, tmp_path / name, passages=3)
    assert column(dataset.split("train"), "context") == [BEES, "", "Given."]
    assert dataset.manifest.graph.corpus.passages == 4


def test_context_stays_empty_unless_passages_are_asked_for(tmp_path):
    (tmp_path / "book.txt").write_text("\n".join(BOOK))
    assert column(build(tmp_path, tmp_path / "book.txt").split("train"), "context") == ["", "", "Given."]
    with pytest.raises(InputError, match="tellapart graph --corpus"):
        build(tmp_path, None, passages=1)


def test_a_typed_question_gets_the_passages_that_training_had(tmp_path, backbone):
    (tmp_path / "book.txt").write_text("\n".join(BOOK))
    dataset = build(tmp_path, tmp_path / "book.txt", passages=2)
    out = train("text-small", dataset.path, tmp_path / "model", **QUICK, backbone=backbone())
    (row,) = answerer_for(ModelFolder(out)).rows([Question("", "What do bees carry?", ("sand", "pollen"))])
    assert row["context"] == BEES


def test_gold_facts_make_an_oracle_of_the_dataset_and_its_models(tmp_path, backbone, trained, capsys):
    graph = compile_graph(TRIPLES, tmp_path / "graph")
    dataset = QuestionsBuilder(QUESTIONS, QUESTIONS, graph=graph, oracle="gold_facts").save(tmp_path / "dataset")
    assert column(DatasetFolder(dataset).split("train"), "context") == ["bees carry pollen.", "one. two!", "Given."]
    assert "--oracle gold_facts" in (dataset / "README.md").read_text()
    model = train("text-small", dataset, tmp_path / "model", **QUICK, backbone=backbone())
    assert "This model is an oracle" in (model / "README.md").read_text()
    assert evaluate(trained("text"), dataset)["oracle"] == "gold_facts"
    assert (
        run_cli(capsys, "evaluate", model, model, "--dataset", dataset, "--split", "train").out.count(
            "This is an oracle"
        )
        == 3
    )
    with pytest.raises(InputError, match="No question has a gold fact"):
        QuestionsBuilder(QUESTIONS[2:], graph=graph, oracle="gold_facts")


@pytest.mark.parametrize(
    ("name", "sizes"), [("obqa", [4957, 500, 500]), ("qasc", [8134, 926, 920]), ("medqa", [1272, 1273])]
)
def test_real_benchmarks_build_with_no_context(real_data, tmp_path, name, sizes):
    builder = BenchmarkBuilder(name, real_data / name, graph=compile_graph(TRIPLES, tmp_path / "graph"))
    dataset = DatasetFolder(builder.save(tmp_path / "dataset"))
    splits = [dataset.stored(split) for split in dataset.stored_splits]
    assert [len(rows) for rows in splits] == sizes and not any(any(column(rows, "context")) for rows in splits)
    if name == "medqa":
        assert max(len(text.split()) for rows in splits for text in column(rows, "question")) > 500


def test_each_choice_gets_its_own_passages_and_none_sooner_than_an_unrelated_one(tmp_path):
    (tmp_path / "book.txt").write_text("\n".join(BOOK))
    graph = compile_graph(TRIPLES, tmp_path / "graph", corpus=tmp_path / "book.txt")
    questions = [Question("", "What can bees do?", ("sting", "carry pollen")), Question("", "Why?", ("iron", "okapi"))]
    passages = make_rows(questions, graph, RetrievalSettings())["passages"].to_pylist()
    assert passages == [[f"{BOOK[2]}\n{BOOK[0]}", f"{BOOK[0]}\n{BOOK[2]}"], [BOOK[1], ""]]


def test_passages_are_found_by_meaning_too(tmp_path, monkeypatch, backbone):
    (tmp_path / "book.txt").write_text("\n".join(BOOK))
    encoder = topic_encoder(monkeypatch, backbone, "beverage drink café", "magnets iron lodestone")
    graph = compile_graph(TRIPLES, tmp_path / "graph", corpus=tmp_path / "book.txt", link_encoder=encoder)
    questions = [Question("", "Which one?", ("beverage", "lodestone", "sting", "okapi"))]
    assert make_rows(questions, graph, RetrievalSettings())["passages"].to_pylist() == [[BOOK[3], BOOK[1], BOOK[2], ""]]


def test_a_reader_uses_a_corpus_with_no_flags_and_shows_what_it_read(tmp_path, backbone, trained, capsys):
    (tmp_path / "book.txt").write_text("\n".join(BOOK))
    dataset = build(tmp_path, tmp_path / "book.txt")
    model = train("reader-small", dataset.path, tmp_path / "model", **QUICK, backbone=backbone())
    assert ModelFolder(model).manifest.knowledge == ["triples", "passages"]
    assert ModelFolder(trained("reader")).manifest.knowledge == ["triples"]
    assert f"Passages read for it:\n  {BOOK[0]}" in run_cli(capsys, "ask", model, "Pollen?", "flower", "carry").out
    assert "no_passages" in evaluate(model, dataset.path, "train", controls=True)["controls"]
    question = [{"question": "What do bees carry?", "choices": ["pollen", "iron"]}]
    without = predict(model, question, graph=compile_graph(TRIPLES, tmp_path / "bare"))
    assert without[0]["probabilities"] != predict(model, question)[0]["probabilities"]
