"""The File tab: an uploaded file's questions, answered and scored."""

import json
import logging
import re
import threading
from base64 import b64encode
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tellapart.data_builders.questions.answer_cells import with_answers_apart
from tellapart.data_builders.questions.reader import OpenQuestion, has_choices, read_open_questions, read_questions
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import right_choices
from tellapart.evaluation.metrics import share_right
from tellapart.evaluation.open_scores import judge_open
from tellapart.inference.results import MAX_ANSWERS, Result
from tellapart.server import limits
from tellapart.server.rendering import fragment
from tellapart.server.served_model import ServedModel
from tellapart.storage.errors import InputError
from tellapart.storage.tables.spreadsheets import csv_text

FileQuestion = Question | OpenQuestion

_QUOTED = re.compile(r'"[^"]*"')
_SENTENCE = re.compile(r'(?:"[^"]*"|.)+?(?:\.(?= [A-Z])|$)', re.DOTALL)
_OTHER_WAY = re.compile(r""", or (?=(?:[^"]*"[^"]*")*[^"]*$)""")  # Outside quotes.


class Marked(NamedTuple):
    """`right` is 1 or 0, or None where the file gives no answer. The model trained on a question that `is_seen`."""

    result: Result
    expected: Sequence[str]
    right: int | None
    is_seen: bool

    @property
    def answers(self) -> list[str]:
        return [self.result["answer"]] if self.result.question.choices else self.result.answer_nodes


class Upload(NamedTuple):
    """`warnings` say what had to be guessed in reading the file."""

    questions: Sequence[FileQuestion]
    warnings: list[str]


@dataclass(eq=False)
class FileRun:
    """One file, as far as it has been read and answered."""

    name: str
    number: int = 0
    questions: Sequence[FileQuestion] = ()
    warnings: Sequence[str] = ()
    marked: list[Marked] = field(default_factory=list)
    is_stopped: bool = False


class Uploads:
    """One visitor's files: those that are being answered, and the results of the last few, the newest first."""

    def __init__(self) -> None:
        self.running, self._results, self._count = list[FileRun](), deque[str](maxlen=limits.RESULTS_KEPT), 0

    def start(self, name: str) -> FileRun:
        self._count += 1
        self.running.append(FileRun(name, self._count))
        return self.running[-1]

    def add_result(self, html: str) -> None:
        self._results.appendleft(f'<section class="result">{html}</section>')

    @property
    def progress(self) -> str:
        return fragment("progress.html", running=self.running)

    @property
    def results(self) -> str:
        return "".join(self._results)


def read_upload(served: ServedModel, path: Path) -> Upload:
    try:
        is_open = not has_choices(path)
        with _noting_warnings() as warnings:
            questions: Sequence[FileQuestion] = read_open_questions(path) if is_open else read_questions(path)
    except InputError as error:
        raise InputError(_for_visitor(str(error), path, "Change the file, and upload it again.")) from error
    if is_open and not served.takes_open:
        raise InputError(f"{path.name} has no choices, and this model needs them. Add columns such as A, B and C.")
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


def _for_visitor(said: str, path: Path, advice: str = "") -> str:
    """The visitor knows the file by its name, and can give no flag. `advice` replaces a remedy that needs one."""
    kept = []
    for sentence in _SENTENCE.findall(said.replace(str(path), path.name)):
        ways = _OTHER_WAY.split(sentence.strip())
        usable = [it.rstrip(".") for it in ways if not re.search(r"--[a-z]", _QUOTED.sub("", it))]
        if usable == [it.rstrip(".") for it in ways]:
            kept.append(sentence.strip())
        elif usable:
            kept.append(f"{usable[0][0].upper()}{', or '.join(usable)[1:]}.")
    has_remedy = any(not it.startswith(("Its columns", "No header")) for it in kept[1:])
    return " ".join(kept if has_remedy else [*kept, advice]).strip()


def mark(served: ServedModel, questions: Sequence[FileQuestion]) -> list[Marked]:
    opened = with_answers_apart(served.graph, [it for it in questions if isinstance(it, OpenQuestion)])
    asked = [it.as_question() if isinstance(it, OpenQuestion) else it for it in questions]
    # A list that is cut could not be right, and namesakes make it longer than its key.
    most = max([MAX_ANSWERS, *(2 * len(it.answers or ()) for it in opened)])
    results, marked = served.answerer.answer(asked, evidence=bool(opened), max_answers=most), []
    for it, result, is_seen in zip(opened or questions, results, served.trained_on(asked), strict=True):
        if isinstance(it, OpenQuestion):
            verdict = judge_open(served.graph, it, result)["verdict"]
            expected, right = it.answers or (), None if verdict is None else int(verdict == "right")
        else:
            key = right_choices(vars(it))
            expected, right = tuple(it.choices[at] for at in key), int(result["prediction"] in key) if key else None
        marked.append(Marked(result, expected, right, is_seen))
    return marked


def show_scores(run: FileRun) -> str:
    marked = run.marked
    keyed = [it for it in marked if it.right is not None]
    marks = [int(it.right == 1) for it in keyed if not it.is_seen]
    return fragment(
        "scores.html",
        run=run,
        stem=Path(run.name).stem,
        is_open=any(isinstance(it, OpenQuestion) for it in run.questions[:1]),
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
    for one in marked:
        result, answers, expected = one.result, "|".join(one.answers), "|".join(one.expected)
        doubts, asked = " ".join(it["text"] for it in result["doubts"]), result.question
        probability = round(result.best.probability, 4) if result.best else None
        rows.append((asked.id, asked.question, answers, doubts, probability, expected, one.right))
    lines = "".join(json.dumps({"id": it.result.question.id} | it.result) + "\n" for it in marked)
    # Without the byte order mark, Excel reads the file in the system's code page.
    contents = {"csv": csv_text(rows).encode("utf-8-sig", "replace"), "jsonl": lines.encode()}
    return {suffix: b64encode(data).decode() for suffix, data in contents.items()}
