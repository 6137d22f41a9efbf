"""`tellapart demo`: every step on an invented company, by the same commands that users type."""

import logging
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tellapart.cli.display import format_answer
from tellapart.demo.world import invent_world
from tellapart.storage.errors import InputError
from tellapart.storage.outputs import only_writer

logger = logging.getLogger(__name__)

# CPACE has fewer, because it generates an explanation for each.
_SIZES = {"dcrn": {"train": 960, "validation": 64, "test": 200}, "cpace": {"train": 400, "validation": 32, "test": 64}}
_MARK = ".tellapart-demo"
_ANSWERS_SHOWN = 3
_LEARNING = ["--max_train_questions", "4000", "--max_validation_questions", "100"]
_TRAINING = {
    # "Not" takes many steps, which are cheap with the encoder frozen. Its likeness of two made-up names is only noise.
    "dcrn": [
        *("dcrn-small", "--max_steps", "700", "--freeze_layers", "6", "--similarity_weight", "0"),
        *("--new_layers_learning_rate", "2e-3", "--sdc_weight", "0"),
        *("--embedding_dropout", "0", "--reconstruction_dropout", "0", "--mlp_dropout", "0"),
    ],
    # T5-small is enough for so few forms of question, and is a quarter of the recipe's own.
    "cpace": [
        *("cpace-small", "--generator.backbone", "google-t5/t5-small", "--generator.learning_rate", "1e-3"),
        *("--generator.batch_size", "8", "--generator.max_steps", "75", "--generator.freeze_layers", "0"),
        *("--generator.max_validation_questions", "16", "--recognizer.max_steps", "12"),
        *("--reader.max_train_questions", "160", "--reader.max_steps", "40"),
    ],
}


def run_demo(method: str, out: Path, run: Callable[[Sequence[str]], None]) -> None:
    """`run` carries out one tellapart command."""
    if out.exists() and not (out / _MARK).exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} holds files that the demo did not write. Give --out a new or empty folder.")
    with only_writer(out / _MARK):
        (out / _MARK).touch()
        _run_steps(method, out, run)


def _run_steps(method: str, out: Path, run: Callable[[Sequence[str]], None]) -> None:
    world = invent_world(_SIZES.get(method, _SIZES["dcrn"]), varied=method != "cpace")
    world.write(out)
    graph, dataset, model, test = (str(out / name) for name in ("graph", "dataset", method, "test.jsonl"))
    logger.info(f"Invented a company in {out}: {len(world.triples):,} facts on its teams, services and suppliers.")
    splits = [word for split in world.questions for word in (f"--{split}", str(out / f"{split}.jsonl"))]

    def show_and_run(words: Sequence[str]) -> None:
        logger.info(f"\n$ {shlex.join(['tellapart', *words])}")
        run(words)

    learning = ["learn", str(out / "facts.csv"), "--out", open_model := str(out / "open"), *_LEARNING]
    if method == "open":
        show_and_run(learning)
        return
    for words in (
        ["graph", str(out / "facts.csv"), "--dictionary", str(out / "glossary.csv"), "--out", graph],
        ["build", *splits, "--graph", graph, "--out", dataset],
        ["train", *_TRAINING[method], "--dataset", dataset, "--out", model],
    ):
        show_and_run(words)

    if method == "cpace":  # Its run has explained the test questions already.
        dataset = str(out / method / "dataset")
    example = world.questions["test"][0]
    _show_results(model, dataset)
    question = [example["question"], *example["choices"]]
    to_try = [
        ["ask", model, *question, "--report", str(out / "report.html")],
        ["evaluate", model, "--dataset", dataset, "--split", "test", "--controls"],
        ["predict", model, test],
    ]
    if method == "cpace":
        _suggest(to_try)
        return
    sys.stdout.flush()
    logger.info("\nA graph alone is enough, too. The next model gets no labelled question, and needs no choices.")
    show_and_run(learning)
    _suggest([*to_try, ["ask", open_model, example["question"]]])
    owner = next(head for head, relation, _ in world.triples if relation == "owns")
    show_and_run(["ask", open_model, f"Who pays for the services that {owner} owns?"])


def _suggest(commands: Sequence[Sequence[str]]) -> None:
    print("\nTo try next:")
    for words in commands:
        print(f"  {shlex.join([*_program(), *words])}", flush=True)


def _show_results(model: str, dataset: str) -> None:
    from tellapart.data_builders.dataset_folder import DatasetFolder
    from tellapart.data_builders.rows import question_of
    from tellapart.evaluation.metrics import accuracy_of
    from tellapart.inference.answering import answerer_for
    from tellapart.inference.model_folder import ModelFolder
    from tellapart.inference.scoring import predictions_of

    answerer, data = answerer_for(ModelFolder(model)), DatasetFolder(dataset)
    rows = answerer.adapted(data.split("test").to_list(), data)
    print(f"\nAccuracy on {len(rows)} questions about services that the model never saw:")
    scored = answerer.score(rows, ["none", "no_edges"]).values()
    for title, scores in zip(("with the graph", "without the graph"), scored, strict=True):
        print(f"  {title:<18}{accuracy_of(predictions_of(scores), [row['label'] for row in rows])['accuracy']:7.1%}")
    for answered in answerer.answer([question_of(row) for row in rows[:_ANSWERS_SHOWN]]):
        print(f"\n{answered.question.question}\n{format_answer(answered)}")


def _program() -> list[str]:
    """How to start this installation, whose environment may not be activated."""
    script = Path(sys.executable).with_name("tellapart")
    if shutil.which("tellapart") == str(script):
        return ["tellapart"]
    return [str(script)] if script.exists() else [sys.executable, "-m", "tellapart"]
