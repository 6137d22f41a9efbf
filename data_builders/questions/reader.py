"""The one reader of questions, with choices or without, for files and for Python objects."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from tellapart.data_builders.questions.aiken import is_aiken, read_aiken
from tellapart.data_builders.questions.answers import ANSWER_FORMATS, find_right_choices
from tellapart.data_builders.questions.drafts import Draft, points_at_others, without_entities, without_letters
from tellapart.data_builders.questions.gift import is_gift, read_gift
from tellapart.data_builders.questions.layouts import (
    draft_from_row,
    find_layout,
    flattened,
    question_schema,
    read_drafts,
)
from tellapart.data_builders.questions.records import NO_LABEL, Question
from tellapart.storage.digests import digest_value, normalise_text, question_digest
from tellapart.storage.errors import InputError, NoTableError
from tellapart.storage.limits import MAX_CHOICES, MIN_CHOICES
from tellapart.storage.tables.cells import Row, cell_text, excerpt, parse_literal
from tellapart.storage.tables.columns import Schema, header_key
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import Record, TableOptions, open_table, records_by_role

logger = logging.getLogger(__name__)

_XML = re.compile(r"\s*<(?:\?xml|quiz[\s>]|questestinterop|assessmentItem)")


@dataclass(frozen=True)
class Quiz:
    """Questions with how they were read: the source's form, its answer formats, and where each question stands."""

    name: str
    form: str
    answer_formats: list[str]
    questions: list[Question]
    places: list[str]
    unread_columns: list[str]


def read_questions(source: Any, options: TableOptions | None = None) -> list[Question]:
    """Read a path, a `datasets.Dataset`, a DataFrame or a list of dicts, keeping every question in order.

    A question with no id is given a digest of its content, so that ids of separate files do not collide.

    >>> read_questions([{"question": "Where do fish live?", "choices": ["desert", "river"], "answer": "B"}])[0].label
    1
    """
    return read_quiz(source, options).questions


def read_quiz(source: Any, options: TableOptions | None = None) -> Quiz:
    """As `read_questions`, with what `tellapart check` reports."""
    options = options or TableOptions()
    if isinstance(source, str | os.PathLike):
        source = Contents(Path(source), options.encoding)
    if isinstance(source, Contents) and source.is_text and _XML.match(source.head):
        _refuse_xml(source)
    schema, unread = question_schema(options), list[str]()
    if isinstance(source, Contents) and not options.separator and is_gift(source, schema):
        name, form, drafts = source.name, f"GIFT text, {source.encoding}", read_gift(source)
    elif isinstance(source, Contents) and not options.separator and is_aiken(source):
        name, form, drafts = source.name, f"Aiken text, {source.encoding}", read_aiken(source)
    else:
        table = open_table(source, schema, options)
        drafts, unread, known = read_drafts(table, options)
        name, form = table.name, table.form + f", in the layout of {known.name}" * bool(known.name)
        if known.labels_file and isinstance(source, Contents) and "answer" not in schema.given:
            _take_labels_file(Path(name), drafts)
    for draft in drafts:
        _check(draft, options.answer_format)
        if (draft.answer_format or options.answer_format) != "extra":
            draft.choices = without_letters(draft.choices)
    rights, formats = find_right_choices(drafts, options.answer_format)
    if "extra" in formats and not options.answer_format and any(draft.in_columns for draft in drafts):
        logger.warning(f"{name}: no answer is among its question's choices, so each is {ANSWER_FORMATS['extra']}.")
    if gaps := [draft.place for draft in drafts if _has_gap(draft)]:
        logger.warning(f"{gaps[0]}: an empty choice is left out, so later ones move up ({len(gaps):,} such in all).")
    made_ids: Counter[str] = Counter()
    questions = [_question(*pair, options.shuffle_seed, made_ids) for pair in zip(drafts, rights, strict=True)]
    return Quiz(name, form, formats, questions, [draft.place for draft in drafts], unread)


def question_from_dict(row: Mapping[str, Any], place: str, uses_answer: bool = False) -> Question:
    """One typed question: `question`, `choices` and perhaps `context`. `place` starts any error message.

    An answer that cannot be read is passed over, unless the caller `uses_answer`.
    """
    if not isinstance(row, Mapping) or not row:
        raise InputError(f'{place}: {excerpt(row)} is not a question. Give {{"question": ..., "choices": [...]}}.')
    options = TableOptions()
    cells = flattened(Row(1, tuple(map(str, row)), list(row.values())))
    try:
        layout = find_layout(cells, question_schema(options).over([cells]), place)
    except InputError as error:
        raise InputError(
            f'{place}: needs the keys "question" and "choices", and has {", ".join(cells.header)}.'
        ) from error
    draft = draft_from_row(cells, layout, place, options)
    if _has_gap(draft):
        raise InputError(f"{place}: one of the choices is empty. Fill it in or remove it.")
    _check(draft, None)
    try:
        (right,), _ = find_right_choices([draft], None)
    except InputError:
        if draft.answer_format or uses_answer:
            raise
        right = []  # One row cannot settle how numbers count, and a question can be asked without its answer.
    return _question(draft, right, options.shuffle_seed, Counter())


def _refuse_xml(contents: Contents) -> None:
    if "<quiz" in contents.head:
        raise InputError(f"{contents.name} is Moodle XML, which is not read. In Moodle, export the questions as GIFT.")
    raise InputError(f"{contents.name} is XML, which is not read. Export the questions as GIFT, Aiken, CSV or xlsx.")


def _take_labels_file(questions: Path, drafts: list[Draft]) -> None:
    """The Allen Institute's data sets keep the answers of `dev.jsonl` in `dev-labels.lst`, one a line."""
    path = questions.with_name(f"{Path(questions.name.removesuffix('.gz')).stem}-labels.lst")
    if path.is_file() and not any(draft.answers for draft in drafts):
        labels = "".join(Contents(path).lines()).split()
        if len(labels) != len(drafts):
            raise InputError(f"{path} has {len(labels):,} answers for {len(drafts):,} questions. Copy both again.")
        logger.info(f"{questions}: its answers are read from {path}.")
        for draft, label in zip(drafts, labels, strict=True):
            draft.answers = [label]


def _check(draft: Draft, answer_format: str | None) -> None:
    if not draft.question:
        raise InputError(f"{draft.place}: the question is empty. Write it, or remove the row.")
    while draft.choices and not draft.choices[-1].text:
        draft.choices.pop()
    is_extra = (draft.answer_format or answer_format) == "extra"
    if is_extra and not draft.answers:
        raise InputError(f"{draft.place}: the correct choice is empty. Write it, or remove the row.")
    count = sum(bool(choice.text) for choice in draft.choices) + is_extra
    if count < MIN_CHOICES:
        raise InputError(
            f"{draft.place}: {excerpt(draft.question)} has {'only one choice' if count else 'no choices'}. "
            f"Give it at least {MIN_CHOICES}, or remove it if it is not a question."
        )
    if len(draft.choices) + is_extra > MAX_CHOICES:
        raise InputError(f"{draft.place}: {count} choices are over the limit of {MAX_CHOICES}. Remove some.")


def _has_gap(draft: Draft) -> bool:
    filled = [bool(choice.text) for choice in draft.choices]
    return filled != sorted(filled, reverse=True)


def _question(draft: Draft, right: list[int], seed: int, made_ids: Counter[str]) -> Question:
    texts = [choice.text for choice in draft.choices]
    order = [position for position, text in enumerate(texts) if text]
    if len(texts) in right:
        texts += dict.fromkeys([draft.answers[0], *draft.more_answers])
        right = list(range(len(draft.choices), len(texts)))
        order = sorted([*order, *right], key=lambda position: _shuffled(texts[position], draft.question, seed))
        if len(order) > MAX_CHOICES:
            raise InputError(f"{draft.place}: {len(order)} choices are over the limit of {MAX_CHOICES}. Remove some.")
    choices = tuple(texts[position] for position in order)
    return Question(
        id=draft.id or _made_id(draft.question, choices, made_ids),
        question=draft.question,
        choices=choices,
        label=order.index(right[0]) if right else NO_LABEL,
        context=draft.context,
        reference_explanation=draft.reference_explanation,
        annotations=draft.annotations,
        also_right=tuple(sorted(map(order.index, right[1:]))),
    )


def _made_id(question: str, choices: Sequence[str], made: Counter[str]) -> str:
    """A digest of the content, which is numbered if it has been `made` before."""
    made[digest := question_digest(question, choices)] += 1
    return digest if made[digest] == 1 else f"{digest}-{made[digest]}"


def _shuffled(choice: str, question: str, seed: int) -> tuple[bool, str]:
    """A place by content alone, so that neither the answer's column nor the row's place shows in the result."""
    return (True, choice.casefold()) if points_at_others(choice) else (False, digest_value([seed, question, choice]))


_FEWEST_TO_JUDGE_BALANCE = 10
_LOPSIDED_SHARE = 0.8


def log_summary(quiz: Quiz) -> None:
    questions = quiz.questions
    sizes = sorted({len(question.choices) for question in questions})
    labels = Counter(question.label for question in questions if question.label != NO_LABEL)
    logger.info(f"{quiz.name}: {quiz.form}.")
    logger.info(
        f"{len(questions):,} question{'' if len(questions) == 1 else 's'} of "
        f"{sizes[0] if len(sizes) == 1 else f'{sizes[0]} to {sizes[-1]}'} choices: {labels.total():,} with an answer, "
        f"{sum(bool(question.context) for question in questions):,} with a passage, "
        f"{sum(bool(question.reference_explanation) for question in questions):,} with an explanation."
    )
    if quiz.unread_columns:
        logger.info(f"Columns that are not read: {', '.join(map(excerpt, quiz.unread_columns[:20]))}.")
    if labels:
        _log_answers(quiz, labels, sizes[-1])
    else:
        logger.warning("No question has an answer. If a column holds them, name it with --columns answer=NAME.")
    contents = (normalise_text(item.context) + question_digest(item.question, item.choices) for item in questions)
    repeated_questions = _repeats(contents)
    _warn(quiz, "Repeated questions", repeated_questions)
    _warn(quiz, "Repeated ids", sorted(set(_repeats(item.id for item in questions)) - set(repeated_questions)))
    with_repeats = [index for index, item in enumerate(questions) if _repeats(map(str.casefold, item.choices))]
    _warn(quiz, "Questions with a repeated choice", with_repeats)
    texts = (" ".join([item.question, *item.choices]) for item in questions)
    _warn(quiz, "Questions with HTML entities", [at for at, text in enumerate(texts) if without_entities(text) != text])


def _log_answers(quiz: Quiz, labels: Counter[int], most_choices: int) -> None:
    logger.info(f"Each answer is read as {' or '.join(ANSWER_FORMATS[form] for form in quiz.answer_formats)}.")
    counts = ", ".join(f"{ascii_uppercase[position]} {labels[position]:,}" for position in range(most_choices))
    logger.info(f"Answers by position: {counts}.")
    if several := sum(bool(question.also_right) for question in quiz.questions):
        logger.info(f"Questions with several right choices, any of which scores as right: {several:,}.")
    position, count = labels.most_common(1)[0]
    if labels.total() >= _FEWEST_TO_JUDGE_BALANCE and count >= _LOPSIDED_SHARE * labels.total():
        logger.warning(
            f"{count / labels.total():.0%} of the answers are {ascii_uppercase[position]}, so position gives them "
            "away. Shuffle the choices."
        )


def _repeats(values: Iterable[str]) -> list[int]:
    first_seen: dict[str, int] = {}
    return [index for index, value in enumerate(values) if first_seen.setdefault(value, index) != index]


def _warn(quiz: Quiz, what: str, indexes: list[int]) -> None:
    if indexes:
        places = ", ".join(quiz.places[index].removeprefix(f"{quiz.name}, ") for index in indexes[:5])
        logger.warning(f"{what}: {len(indexes):,} ({places}{', ...' if len(indexes) > 5 else ''}). All are kept.")


_OPEN_COLUMNS = {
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


def has_choices(path: Path) -> bool:
    """Whether a file's questions come with choices. A lone column `answers` holds those of open questions."""
    contents, schema = Contents(path), question_schema(TableOptions())
    if is_gift(contents, schema) or is_aiken(contents) or (contents.is_text and _XML.match(contents.head)):
        return True
    try:
        rows = list(map(flattened, islice(open_table(contents, schema, TableOptions()).rows, 100)))
    except NoTableError:  # As a list of questions is.
        return False
    first = rows[0]
    if not first.header:
        return len(first.cells) > 3 and not contents.head.strip().partition("\n")[0].strip().endswith("?")
    columns = schema.over(rows).positions(first, str(path))
    choices, answers = columns.get("choices", []) + columns.get("incorrect", []), columns.get("answer", [])
    if len(choices) == 1 and not answers and header_key(first.header[choices[0]]) in ("answers", "a"):
        return False
    return len(answers) > 1 or any(row.cell(at) not in (None, "", [], "[]") for row in rows for at in choices)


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
    schema = _OneColumnIsEnough(_OPEN_COLUMNS, options.columns)
    questions, made_ids = [], Counter[str]()
    for row in records_by_role(open_table(source, schema, options), schema, ["question"]):
        if not (text := row.text("question")):
            raise InputError(f"{row.place}: the question is empty. Write it, or remove the row.")
        made = _made_id(text, (), made_ids)
        answers = _open_answers(row, options.choice_separator)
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


def _open_answers(row: Record, separator: str | None) -> tuple[str, ...] | None:
    given = parse_literal(row.values.get("answers"))
    if isinstance(given, list | tuple):
        return tuple(dict.fromkeys(filter(None, (cell_text(it, row.place) for it in given))))
    text = row.text("answers")
    return tuple(filter(None, map(str.strip, text.split(separator) if separator else [text]))) or None
