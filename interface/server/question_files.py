"""The File tab: an uploaded file's questions, answered and scored."""

import json
import logging
import threading
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tellapart.data_builders.questions.reader import OpenQuestion, read_open_questions, read_questions
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import right_choices
from tellapart.evaluation.metrics import share_right
from tellapart.evaluation.open_scores import judge_open
from tellapart.inference.results import Result
from tellapart.server import limits
from tellapart.server.rendering import fragment
from tellapart.server.served_model import Options, ServedModel
from tellapart.storage.errors import InputError
from tellapart.storage.tables.spreadsheets import csv_text

FileQuestion = Question | OpenQuestion


class Marked(NamedTuple):
    """`right` is 1 or 0, or None where the file gives no answer. The model trained on a question that `is_seen`."""

    result: Result
    expected: str
    right: int | None
    is_seen: bool


class Upload(NamedTuple):
    """`warnings` say what had to be guessed in reading the file."""

    questions: Sequence[FileQuestion]
    warnings: list[str]


def read_upload(served: ServedModel, path: Path, is_open: bool = False) -> Upload:
    """The visitor must say whether the questions are open, since a column `answers` could also hold choices."""
    try:
        with _noting_warnings() as warnings:
            questions: Sequence[FileQuestion] = read_open_questions(path) if is_open else read_questions(path)
    except InputError as error:
        said = _for_visitor(str(error), path)
        if served.takes_open and not is_open and "choice" in said:
            said += " If its questions have no choices, tick the box above."
        raise InputError(said) from error
    if len(questions) > limits.QUESTIONS_IN_A_FILE:
        raise InputError(
            f"{path.name} has {len(questions):,} questions, and the limit is {limits.QUESTIONS_IN_A_FILE:,}. "
            "Split it, or use `tellapart predict`."
        )
    for number, it in enumerate(questions, 1):
        texts, context = ([it.question, *it.choices], it.context) if isinstance(it, Question) else ([it.question], "")
        if max(map(len, texts)) > limits.TEXT_CHARACTERS or len(context) > limits.CONTEXT_CHARACTERS:
            raise InputError(f"{path.name}: question {number:,} is too long for this page. Use `tellapart predict`.")
    return Upload(questions, [_for_visitor(it, path) for it in dict.fromkeys(warnings)])


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """Those of this thread only, since other visitors' files are read at the same time."""
    noted, thread = list[str](), threading.get_ident()

    class Noting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                noted.append(record.getMessage())

    logging.getLogger("tellapart").addHandler(handler := Noting(logging.WARNING))
    try:
        yield noted
    finally:
        logging.getLogger("tellapart").removeHandler(handler)


def _for_visitor(said: str, path: Path) -> str:
    """The visitor knows the file by its name, and need not learn the server's folders."""
    said = said.replace(str(path), path.name)
    return said + " Such flags are for `tellapart predict`. Here, change the file." * (" --" in said)


def mark(served: ServedModel, questions: Sequence[FileQuestion]) -> list[Marked]:
    asked = [it.as_question() if isinstance(it, OpenQuestion) else it for it in questions]
    marked = []
    results = served.answer(asked, Options(evidence=not asked[0].choices))
    for it, result, is_seen in zip(questions, results, served.trained_on(asked), strict=True):
        if isinstance(it, OpenQuestion):
            expected, right = it.answers or (), judge_open(served.graph, it, result)["right"]
        else:
            key = right_choices(vars(it))
            expected, right = tuple(it.choices[at] for at in key), int(result["prediction"] in key) if key else None
        marked.append(Marked(result, "; ".join(expected), right, is_seen))
    return marked


def show_scores(name: str, marked: Sequence[Marked], warnings: Sequence[str]) -> str:
    keyed = [it for it in marked if it.right is not None]
    marks = [int(it.right == 1) for it in keyed if not it.is_seen]
    return fragment(
        "scores.html",
        name=name,
        stem=Path(name).stem,
        warnings=warnings,
        count=len(marked),
        keyed=len(keyed),
        seen=len(keyed) - len(marks),
        declined=sum(it.result["answer"] is None for it in marked),
        doubted=sum(bool(it.result["doubts"]) for it in marked),
        scores=share_right(marks) if marks else None,
        listed=[it for it in marked if it.right == 0 and not it.is_seen] if marks else marked,
        downloads=_downloads(marked),
    )


def _downloads(marked: Sequence[Marked]) -> dict[str, str]:
    """In base64, by suffix. The answers travel inside the page, so the server keeps no file of them and serves none."""
    rows: list[Sequence[Any]] = [("id", "question", "answer", "doubts", "probability", "expected", "right")]
    for result, expected, right, _ in marked:
        doubts, asked = " ".join(it["text"] for it in result["doubts"]), result.question
        probability = round(result.best.probability, 4) if result.best else None
        rows.append((asked.id, asked.question, result["answer"], doubts, probability, expected, right))
    lines = "".join(json.dumps({"id": it.result.question.id} | it.result) + "\n" for it in marked)
    # Without the byte order mark, Excel reads the file in the system's code page.
    contents = {"csv": csv_text(rows).encode("utf-8-sig", "replace"), "jsonl": lines.encode()}
    return {suffix: b64encode(data).decode() for suffix, data in contents.items()}
