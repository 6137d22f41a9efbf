"""The File tab: an uploaded file's questions, answered and scored."""

import json
import logging
import threading
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tellapart.data_builders.questions.open_questions import OpenQuestion, read_open_questions
from tellapart.data_builders.questions.reader import read_questions
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.right_choices import right_choices
from tellapart.evaluation.metrics import accuracy_of
from tellapart.evaluation.open_scores import judge_open
from tellapart.inference.path_answering import PathAnswerer
from tellapart.server import limits
from tellapart.server.rendering import fragment
from tellapart.server.served_model import Options, ServedModel
from tellapart.storage.errors import InputError
from tellapart.storage.tables.spreadsheets import csv_text

_ROWS_SHOWN = 100

FileQuestion = Question | OpenQuestion


@dataclass(frozen=True)
class Marked:
    """`result` is a line of `tellapart predict`. `is_right` is None where the file gives no answer."""

    question: str
    result: dict[str, Any]
    probability: float | None
    expected: str
    is_right: bool | None


class Upload(NamedTuple):
    """`warnings` say what had to be guessed in reading the file."""

    questions: Sequence[FileQuestion]
    warnings: list[str]


class _Download(NamedTuple):
    name: str
    label: str
    url: str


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
    for it, answered in zip(questions, served.answer(asked, Options(evidence=not asked[0].choices)), strict=True):
        if isinstance(it, OpenQuestion):
            assert isinstance(served.answerer, PathAnswerer)
            right = judge_open(served.answerer, it, answered)["right"]
            probability = answered["answers"][0]["probability"] if answered["answers"] else None
            expected, is_right = it.answers or (), None if right is None else bool(right)
        else:
            key = right_choices({"choices": it.choices, "label": it.label, "also_right": it.also_right})
            probability = answered["probabilities"][answered["prediction"]]
            expected, is_right = tuple(it.choices[at] for at in key), answered["prediction"] in key if key else None
        marked.append(Marked(it.question, {"id": it.id} | answered, probability, "; ".join(expected), is_right))
    return marked


def show_scores(name: str, marked: Sequence[Marked], warnings: Sequence[str]) -> str:
    scored = [it for it in marked if it.is_right is not None]
    listed = [it for it in scored if not it.is_right] if scored else marked
    return fragment(
        "scores.html",
        name=name,
        warnings=warnings,
        count=len(marked),
        declined=sum(it.result["answer"] is None for it in marked),
        doubted=sum(bool(it.result["doubts"]) for it in marked),
        scores=accuracy_of([int(bool(it.is_right)) for it in scored], [1] * len(scored)) if scored else None,
        listed=len(listed),
        rows=listed[:_ROWS_SHOWN],
        downloads=_downloads(Path(name).stem, marked),
    )


def _downloads(stem: str, marked: Sequence[Marked]) -> list[_Download]:
    """The answers travel inside the page, so the server keeps no file of them and serves none."""
    rows: list[Sequence[Any]] = [("id", "question", "answer", "doubts", "probability", "expected", "right")]
    for it in marked:
        probability, right = (
            it.probability and round(it.probability, 4),
            None if it.is_right is None else int(it.is_right),
        )
        doubts = " ".join(doubt["text"] for doubt in it.result["doubts"])
        rows.append((it.result["id"], it.question, it.result["answer"], doubts, probability, it.expected, right))
    lines = "".join(json.dumps(it.result) + "\n" for it in marked)
    # Without the byte order mark, Excel reads the file in the system's code page.
    contents = {"csv": ("CSV", csv_text(rows).encode("utf-8-sig", "replace")), "jsonl": ("JSON lines", lines.encode())}
    return [
        _Download(f"{stem}-answers.{suffix}", label, f"data:application/octet-stream;base64,{b64encode(data).decode()}")
        for suffix, (label, data) in contents.items()
    ]
