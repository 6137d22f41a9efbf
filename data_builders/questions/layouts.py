"""What the columns of a quiz mean."""

import difflib
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from tellapart.data_builders.questions.answers import MARKS
from tellapart.data_builders.questions.drafts import (
    Choice,
    Draft,
    OtherAnswer,
    choice_key,
    choices_in_cell,
    without_entities,
)
from tellapart.data_builders.questions.published import KNOWN_QUIZZES, KnownQuiz
from tellapart.data_builders.questions.records import GENERATED_ID
from tellapart.storage.errors import ColumnsError, InputError
from tellapart.storage.tables.cells import Row, cell_text, excerpt, is_blank, parse_literal
from tellapart.storage.tables.columns import Schema, header_key, one_cell, recognise, show_columns
from tellapart.storage.tables.reader import Table, TableOptions
from tellapart.storage.tables.spreadsheets import without_guard

logger = logging.getLogger(__name__)

ANNOTATIONS = ("question_concept", "fact1", "fact2", "combinedfact")
_KEY = r"([a-z]|\d\d?)"
# Roles take their columns in this order, so `answers` is a list of choices only where nothing else is.
QUESTION_COLUMNS = {
    "question": [
        "question(text|body)|qtext",
        "questions?",
        "(question)?stem",
        "prompt|query|sent1|riddle",
        "content|text|q",
    ],
    "incorrect": [rf"(incorrect|wrong)(answer|option|choice)?s?{_KEY}?|distractors?{_KEY}?"],
    "choices": [
        "choices|options|answer(choices|options)|alternatives|endings|candidates",
        rf"(answer)?(option|choice|alternative)({_KEY}(text)?)?|(opt?|qop|ending){_KEY}",
        r"(answer|ans|response)([a-rt-z]|\d\d?)",
        "[a-z]",
        r"a\d\d?",
        r"\d\d?",
        "answers",
    ],
    "answer": [
        "answerkey",
        "(correct|correctanswer|correctoption|answer)(idx|index|letter|number|no|id)",
        "(correct|right)(answer|ans|option|choice)s?",
        "correct",
        "answers?|ans|qans",
        "label",
        "key|solution|gold|target|cop|answertext",
    ],
    "id": ["id", "(question|q|item)id|uid|uuid|qno"],
    "context": ["context|passage", "article|paragraph"],
    "explanation": ["referenceexplanation", "explanation", "rationale"],
    **{name: [header_key(name)] for name in ANNOTATIONS},
}
_WHOLE_NUMBER = re.compile(r"-?\d+(\.0+)?")
_SERIAL = re.compile(r"(?:q|question|no|item)?[\s#._-]*\d+(?:[.-]\d+)?[a-z]?[.):]?", re.IGNORECASE)
_COLUMN_NAME = re.compile(r"[^\W\d]++(?: [^\W\d]++)?")
_POSITION_HEADER = re.compile("label|cop|.*(key|idx|index|letter|number|no|id)")
_USUAL_QUIZ = KnownQuiz("", marks=())


@dataclass(frozen=True)
class Layout:
    """Columns by role. `keys` are the letters or numbers in the choices' headers; `label` is the column so named.

    `other_answers` are further columns with an answer's header, or None if the user has said where the answer is.
    """

    columns: Mapping[str, list[int]]
    keys: list[str]
    label: int | None
    answer_is_key: bool
    names_position: bool
    other_answers: list[int] | None
    known: KnownQuiz


def question_schema(options: TableOptions) -> Schema:
    return Schema(QUESTION_COLUMNS, options.columns, _question_header_key, KNOWN_QUIZZES)


def _question_header_key(name: str) -> str:
    # `Question #` holds the questions' numbers.
    name = re.sub(r"(?i)^(question|q)[\s_]*(?:#|\((?:#|no\.?|number)\))$", r"\1 number", name.strip())
    # The nineteenth choice, `Option S`, must not pass for a list of `options`.
    return header_key(re.sub(r"(?<=[\s_])[sS]$|(?<=[a-z])S$", "19", name))


def read_drafts(table: Table, options: TableOptions) -> tuple[list[Draft], list[str], KnownQuiz]:
    """A draft of each row, the headers of the columns that are not read, and the first row's known layout."""
    rows = list(map(flattened, table.rows))
    schema = question_schema(options).over(rows)
    layouts: dict[tuple[str, ...], Layout] = {}
    drafts, ends_early, first = [], [], rows[0]
    for row in rows:
        place = table.place(row.number)
        if row.header not in layouts:
            layouts[row.header] = find_layout(row, schema, place)
        layout = layouts[row.header]
        if layout.known.unused_rows and all(is_blank(row.cell(at)) for at in chain(*layout.columns.values())):
            continue
        drafts.append(draft := draft_from_row(row, layout, place, options))
        if draft.id.startswith(GENERATED_ID):
            _as_quiz_wrote(draft, options, is_csv=", separator " in table.form)
        if len(row.cells) <= min(layout.columns.get("answer", [-1])):
            ends_early.append(place)
    if not drafts:
        raise InputError(f"{table.name} is a template with no question filled in. Write at least one.")
    if not first.header and options.header_row is None:
        _check_first_is_question(drafts, first.number)
    if 0 < len(ends_early) < len(drafts):
        raise InputError(
            f"{ends_early[0]}: the row ends before the answer column, so a cell is missing or the file is cut off. "
            "Give the row a cell, empty or not, for every column."
        )
    if "question" not in schema.given and all(_SERIAL.fullmatch(draft.question) for draft in drafts):
        _refuse_numbers_for_questions(first, layouts[first.header], schema, drafts[0])
    unread: dict[str, None] = {}
    for header, layout in layouts.items():
        read = {layout.label, *chain(*layout.columns.values())}
        unread |= {name: None for position, name in enumerate(header) if name and position not in read}
    return drafts, list(unread), layouts[first.header].known


def _as_quiz_wrote(draft: Draft, options: TableOptions, is_csv: bool) -> None:
    """Its answers are letters, and in CSV it guards formulas. In anyone else's rows, as in `'+'`, those may be text."""
    if not (draft.answer_format or options.answer_format) and re.fullmatch("[A-D]", "".join(draft.answers)):
        draft.answer_format = "letter"
    if is_csv:
        draft.question = without_guard(draft.question)
        draft.choices = [Choice(without_guard(text), key) for text, key in draft.choices]


def _check_first_is_question(drafts: list[Draft], number: int) -> None:
    """A header in another language is not known by its names, but it is a word or two above whole questions."""
    first, *others = (bool(_COLUMN_NAME.fullmatch(draft.question)) for draft in drafts)
    if first and 2 * sum(others) < len(others):
        raise InputError(
            f"{drafts[0].place}: {excerpt(drafts[0].question)} could be a header or a question. Give --header-row "
            f"{number} if the row is a header, or --header-row 0 if it is a question."
        )
    logger.warning(f"{drafts[0].place} is taken for a question. If it is a header, give --header-row {number}.")


def _refuse_numbers_for_questions(row: Row, layout: Layout, schema: Schema, draft: Draft) -> None:
    """A column of 1, 2, 3 is hardly the questions if another that is not read could be."""
    read = {*chain(*layout.columns.values()), *(layout.other_answers or [])}
    named = schema.candidates("question", row.header)
    worded = [at for at, cell in enumerate(row.cells) if isinstance(cell, str) and re.search(r"\w \w|\?", cell)]
    if others := [position for position in named + worded if position not in read]:
        raise ColumnsError(
            f"{draft.place}: the questions are only numbers, such as {excerpt(draft.question)}. {show_columns(row)} "
            f"Say which holds their text, as in --columns question={others[0] + 1}."
        )


def flattened(row: Row) -> Row:
    """Lift the fields of CommonsenseQA's inner `question` object to the top."""
    for position, cell in enumerate(row.cells[: len(row.header)]):
        if isinstance(cell, Mapping) and header_key(row.header[position]) == "question":
            header = (*row.header[:position], *row.header[position + 1 :], *map(str, cell))
            return Row(row.number, header, [*row.cells[:position], *row.cells[position + 1 :], *cell.values()])
    return row


def find_layout(row: Row, schema: Schema, place: str) -> Layout:
    columns = schema.positions(row, place)
    keys = [header_key(name) for name in row.header]
    if "choices" not in columns and "incorrect" not in columns and keys.count("answer") > 1:
        columns["choices"] = [position for position, key in enumerate(keys) if key == "answer"]
        columns["answer"] = [position for position in columns.get("answer", []) if keys[position] != "answer"]
    answer = columns.get("answer", [])
    if set(answer) & set(columns.get("choices", [])):
        columns["incorrect"] = [position for position in columns.pop("choices") if position not in answer]
    if "choices" in columns and "incorrect" in columns:
        del columns["choices" if "incorrect" in schema.given else "incorrect"]
    if "question" not in columns or not ("choices" in columns or ("incorrect" in columns and answer)):
        raise ColumnsError(_unmapped(row, columns, place))
    choice_keys = _header_keys(row, columns.get("choices", []))
    if all(choice_keys) and "choices" in columns and "choices" not in schema.given:
        ordered = sorted(zip(choice_keys, columns["choices"], strict=True), key=lambda pair: (len(pair[0]), pair[0]))
        choice_keys, columns["choices"] = [key for key, _ in ordered], [position for _, position in ordered]
        if len(choice_keys) > 1:
            _check_consecutive(choice_keys, columns, row, place)
    label = keys.index("label") if "label" in keys else None
    if "answer" in schema.given and label not in answer:
        label = None
    answer_is_key = any(key in ("answerkey", "answeridx") for position, key in enumerate(keys) if position in answer)
    names_position = any(_POSITION_HEADER.fullmatch(key) for position, key in enumerate(keys) if position in answer)
    read = set(chain(*columns.values()))
    others = [position for position in schema.candidates("answer", row.header) if position not in read]
    known = recognise(KNOWN_QUIZZES, row.header) or _USUAL_QUIZ
    return Layout(
        columns, choice_keys, label, answer_is_key, names_position, None if "answer" in schema.given else others, known
    )


def draft_from_row(row: Row, layout: Layout, place: str, options: TableOptions) -> Draft:
    def text(role: str) -> str:
        return cell_text(one_cell(row, layout.columns[role], role, place), place) if role in layout.columns else ""

    known, separator = layout.known, options.choice_separator or layout.known.choice_separator
    answers = [_answers_in(row, position, layout, place, separator) for position in layout.columns.get("answer", [])]
    draft = Draft(
        place=place,
        question=text("question"),
        choices=[],
        answers=[own[0] for own in answers if own],
        more_answers=[answer for own in answers for answer in own[1:]],
        answer_format=None if options.answer_format else known.answer_format,
        names_position=layout.names_position,
        other_answers=_other_answers(row, layout.other_answers or [], place),
        id=text("id"),
        context=text("context"),
        reference_explanation=text("explanation"),
        annotations={name: value for name in ANNOTATIONS if (value := text(name))},
    )
    if "incorrect" in layout.columns:
        for position in layout.columns["incorrect"]:
            draft.choices += _wrong_choices(row, position, layout, draft, separator)
        draft.answer_format = "extra"
    elif len(layout.columns["choices"]) > 1:
        texts = [cell_text(row.cell(position), place) for position in layout.columns["choices"]]
        draft.choices, draft.in_columns = list(map(Choice, texts, layout.keys)), True
    else:
        _take_choice_list(draft, row, layout, options)
    if known.html_entities:
        _unescape(draft)
    return draft


def _unescape(draft: Draft) -> None:
    def plain(text: str) -> str:
        return cell_text(without_entities(text), draft.place)

    draft.question, draft.choices = plain(draft.question), [Choice(plain(text), key) for text, key in draft.choices]
    draft.answers, draft.more_answers = list(map(plain, draft.answers)), list(map(plain, draft.more_answers))


def _take_choice_list(draft: Draft, row: Row, layout: Layout, options: TableOptions) -> None:
    cell = row.cell(layout.columns["choices"][0])
    draft.choices, marked = choices_in_cell(cell, draft.place, options.choice_separator, layout.known.scored_choices)
    label = None if layout.label is None else row.cell(layout.label)
    keys = [choice.key for choice in draft.choices]
    is_index = _WHOLE_NUMBER.fullmatch(str(label).strip()) and not (isinstance(label, str) and label in keys)
    if is_index:
        if options.answer_format not in (None, "from-0"):
            raise InputError(
                f"{draft.place}: a `label` beside a list of choices always counts from 0. Leave out --answer-format, "
                "or call the column `answer`."
            )
        columns = [] if layout.other_answers is None else layout.columns.get("answer", []) + layout.other_answers
        draft.other_answers = _other_answers(row, [at for at in columns if at != layout.label], draft.place)
        draft.answers, draft.more_answers, draft.answer_format = [cell_text(label, draft.place)], [], "from-0"
    elif marked and not draft.answers:
        draft.take_marks(marked)
    elif layout.answer_is_key and draft.answers and draft.answers[0].lower() in keys and not options.answer_format:
        draft.answer_format = "letter"
    if marked and layout.other_answers is not None:
        if len(marked) > 1:
            draft.marks = marked
        else:  # One mark also settles how the answers' numbers count.
            draft.other_answers.append(OtherAnswer(MARKS, str(marked[0]), "from-0"))


def _other_answers(row: Row, positions: list[int], place: str) -> list[OtherAnswer]:
    cells = [(row.header[position], row.cell(position)) for position in positions]
    return [
        OtherAnswer(f"column {excerpt(name)}", cell_text(cell, place))
        for name, cell in cells
        if isinstance(cell, str | int | float) and not is_blank(cell)
    ]


def _wrong_choices(row: Row, position: int, layout: Layout, draft: Draft, separator: str | None) -> list[Choice]:
    written, cell = row.cell(position), parse_literal(row.cell(position))
    key = header_key(row.header[position]) if position < len(row.header) else ""
    is_plural = key.endswith("s")
    if not isinstance(cell, list | tuple):
        holds_several = is_plural and bool(re.search(r"[,;|\n]", str(cell)))
    elif not isinstance(written, str):
        holds_several = True
    elif draft.answers and type(parse_literal(draft.answers[0])) is type(cell):
        # Beside the right choice `(0, 0)`, `(1, 2)` is one wrong choice, whereas `['(1, 2)']` is a list of them.
        holds_several = is_plural and any(isinstance(parse_literal(item), list | tuple) for item in cell)
    else:
        is_alone = len(layout.columns["incorrect"]) == 1 and not key[-1:].isdecimal()
        holds_several = is_plural or (is_alone and isinstance(cell, list))
    if holds_several:
        return [choice for choice in choices_in_cell(cell, draft.place, separator)[0] if choice.text]
    return [] if is_blank(written) else [Choice(cell_text(written, draft.place))]


def _answers_in(row: Row, position: int, layout: Layout, place: str, separator: str | None) -> list[str]:
    """The answers in one cell. Text holds several only under a plural header, or where a known layout says so."""
    cell = row.cell(position)
    is_plural = position < len(row.header) and header_key(row.header[position]).endswith(
        ("answers", "options", "choices")
    )
    if is_plural and isinstance(cell, str):
        if isinstance(listed := parse_literal(cell), list):
            cell = listed
        elif "incorrect" in layout.columns and re.search(re.escape(separator) if separator else r"[;|\n]", cell):
            cell = [choice.text for choice in choices_in_cell(cell, place, separator)[0]]
    items = cell if isinstance(cell, list | tuple) else [cell]
    texts = [text for item in items if (text := cell_text(item, place))]
    marker = layout.known.answer_marker
    if len(texts) > 1 and not (is_plural or marker or layout.other_answers is None):
        raise InputError(
            f"{place}: this question has {len(texts)} answers. Give it one, or if each of them is right by itself, "
            f"call the column correct_answers or give --columns answer={position + 1}."
        )
    if marker and len(texts) == 1 and re.fullmatch(rf"{marker}(?:[\s,;.]*{marker})+", texts[0]):
        return re.findall(marker, texts[0])
    return texts


def _header_keys(row: Row, positions: list[int]) -> list[str]:
    keys = [choice_key(row.header[position]) if position < len(row.header) else "" for position in positions]
    # Headers that repeat or lack a letter leave only the columns' order to go by.
    return keys if all(keys) and len(set(keys)) == len(keys) else [""] * len(keys)


def _check_consecutive(keys: list[str], columns: Mapping[str, list[int]], row: Row, place: str) -> None:
    """A stray column named `x` or `10` is not a choice, and a gap may be a choice whose header is mistyped."""
    numbers = [int(key) if key.isdecimal() else ord(key) - ord("a") + 1 for key in keys]
    # In `Correct Answer, Option 2, Option 3`, the answer stands where the first choice would.
    follows_answer = numbers[0] == 2 and columns["choices"][0] - 1 in columns.get("answer", [])
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        fault = "with a gap"
    elif numbers[0] > 1 and not follows_answer:
        fault = "without a first"
    elif mistyped := _mistyped_header(keys, columns, row):
        fault = f"and {excerpt(mistyped)} may be one more"
    else:
        return
    raise ColumnsError(
        f"{place}: the choices' headers run {', '.join(keys).upper()}, {fault}. {show_columns(row)} "
        "Say which are the choices, as in --columns choices=2-5."
    )


def _mistyped_header(keys: list[str], columns: Mapping[str, list[int]], row: Row) -> str | None:
    """An unread header that is nearly that of the choice before the first or after the last."""
    stem = header_key(row.header[columns["choices"][0]]).removesuffix(keys[0])
    ends = [str(int(key) + by) if key.isdecimal() else chr(ord(key) + by) for key, by in ((keys[0], -1), (keys[-1], 1))]
    read = set(chain(*columns.values()))
    for position, name in enumerate(row.header):
        key = header_key(name)
        stems = [key.removesuffix(end) for end in ends if key.endswith(end)]
        if stem and position not in read and key != stem + "id" and difflib.get_close_matches(stem, stems, 1, 0.8):
            return name
    return None


def _unmapped(row: Row, columns: Mapping[str, list[int]], place: str) -> str:
    missing = "question" if "question" not in columns else "answer" if "incorrect" in columns else "choices"
    start = f"{place}: found no {missing}. {show_columns(row)}"
    if row.header:
        return f"{start} Add it, or name the columns, as in --columns question=NAME,choices=NAME+NAME,answer=NAME."
    filled = [number for number, cell in enumerate(row.cells, 1) if not is_blank(cell)]
    question = max(filled[:-2] or filled[:1], key=lambda number: len(str(row.cells[number - 1])))
    last = max(filled[-1], question + 3)
    return (
        f"{start} Give them by number: --columns question={question},choices={question + 1}-{last - 1},answer={last} "
        f"if the last column holds the answer, or --columns question={question},answer={question + 1},"
        f"incorrect={question + 2}-{max(filled[-1], question + 2)} if the first choice is always right. "
        f"If that row is a header, add --header-row {row.number}."
    )
