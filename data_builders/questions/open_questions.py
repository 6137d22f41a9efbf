"""Questions without choices, with any known answers."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tellapart.data_builders.questions.reader import made_id, question_from_dict
from tellapart.data_builders.questions.records import Question
from tellapart.storage.digests import question_digest
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, parse_literal
from tellapart.storage.tables.columns import Schema
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import Record, TableOptions, open_table, records_by_role

_ROLES = {
    "question": ["questions?", "questiontext", "query", "prompt", "q", "text"],
    "answers": ["answers", "answer", "correctanswers?", "goldanswers?", "a"],
    "id": ["id", "qid", "questionid"],
    "context": ["context", "passage"],
}
_OPEN_KEYS = ("question", "id", "answers", "answer", "context")


@dataclass(frozen=True)
class OpenQuestion:
    """`answers` is None if they are not known, and empty for a question that the graph cannot answer."""

    id: str
    question: str
    answers: tuple[str, ...] | None = None
    context: str = ""

    def as_question(self) -> Question:
        return Question(self.id, self.question, (), context=self.context)


class _OneColumnIsEnough(Schema):
    def is_header(self, names: Any) -> bool:
        return self.leading_column(names) is not None


def read_open_questions(source: Any, options: TableOptions | None = None) -> list[OpenQuestion]:
    """Read a table with `question` and perhaps `id` and `answers`, a list of strings, or a file of one question a line.

    A cell holds one answer or a list of them. With `options.choice_separator`, that parts several.
    """
    options = options or TableOptions()
    if isinstance(source, str | os.PathLike) and not options.separator:
        source = Contents(Path(source), options.encoding)
        if source.name.lower().removesuffix(".gz").endswith((".txt", ".csv", ".tsv")):
            first = source.head.strip().partition("\n")[0].strip()
            if re.fullmatch(r'(?i)"?(questions?|query)"?', first):  # One column has no separator to detect.
                options = replace(options, separator="\t")
            elif first.endswith("?"):
                source = [line for line in source.lines() if line.strip()]
    if isinstance(source, list | tuple):
        source = [{"question": row} if isinstance(row, str) else row for row in source]
    schema = _OneColumnIsEnough(_ROLES, options.columns)
    questions, made_ids = [], Counter[str]()
    for row in records_by_role(open_table(source, schema, options), schema, ["question"]):
        if not (text := row.text("question")):
            raise InputError(f"{row.place}: the question is empty. Write it, or remove the row.")
        made = made_id(text, (), made_ids)
        answers = _answers(row, options.choice_separator)
        questions.append(OpenQuestion(row.text("id") or made, text, answers, row.text("context")))
    return questions


def typed_question(row: Any, place: str, uses_answer: bool = False) -> Question:
    """One typed question. It is an open one if it is a string, or has `question` and nothing that could be choices."""
    given = {"question": row} if isinstance(row, str) else row
    if not isinstance(given, Mapping) or "question" not in given:
        return question_from_dict(row, place)
    if not all(
        key in _OPEN_KEYS or (key == "choices" and (it is None or isinstance(it, list | tuple) and not it))
        for key, it in given.items()
    ):
        return question_from_dict(row, place, uses_answer)
    if not (text := cell_text(given["question"], place)):
        raise InputError(f"{place}: the question is empty. Write it.")
    return Question(question_digest(text, ()), text, (), context=cell_text(given.get("context"), place))


def _answers(row: Record, separator: str | None) -> tuple[str, ...] | None:
    given = parse_literal(row.values.get("answers"))
    if isinstance(given, list | tuple):
        return tuple(dict.fromkeys(filter(None, (cell_text(it, row.place) for it in given))))
    text = row.text("answers")
    return tuple(filter(None, map(str.strip, text.split(separator) if separator else [text]))) or None
