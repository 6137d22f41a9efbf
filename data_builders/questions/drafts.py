"""A question between its row and its record, with the answer still as written, and the choices in one cell."""

import html
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any, NamedTuple

from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt, parse_literal
from tellapart.storage.tables.columns import header_key

_HTML_ENTITY = re.compile(r"&(?:[a-zA-Z][a-zA-Z\d]{1,30}|#\d{1,7}|#x[\da-fA-F]{1,6});")


class Choice(NamedTuple):
    """`key` is the letter or number that the file gives the choice, if any. Empty choices keep their place."""

    text: str
    key: str = ""


class OtherAnswer(NamedTuple):
    """A second statement of a row's answer. `source` says where it stands, and `form` how to read it, if known."""

    source: str
    text: str
    form: str | None = None


@dataclass
class Draft:
    """`answers` holds one text for each filled answer column.

    `answer_format` is set where the row itself says how to read them. `in_columns` is true where each choice had a
    column of its own, which is the only layout in which the answer may be a further choice. `other_answers` must
    agree with the answer. `names_position` is true where the answer's header, such as `answer_idx`, says so.
    `more_answers` name further right choices, and `marks` are the choices that say themselves that they are right.
    """

    place: str
    question: str
    choices: list[Choice]
    answers: list[str] = field(default_factory=list)
    answer_format: str | None = None
    in_columns: bool = False
    names_position: bool = False
    other_answers: list[OtherAnswer] = field(default_factory=list)
    more_answers: list[str] = field(default_factory=list)
    marks: Sequence[int] = ()
    id: str = ""
    context: str = ""
    reference_explanation: str = ""
    annotations: Mapping[str, str] = field(default_factory=dict)

    def take_marks(self, marks: Sequence[int]) -> None:
        """Make the choices at these positions the answer."""
        self.answers, self.marks, self.answer_format = [str(mark) for mark in marks[:1]], marks, "from-0"


def without_entities(text: str) -> str:
    """Unlike `html.unescape`, it leaves `a&lt` and `R&copy` alone, which lack the semicolon."""
    return _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


_TEXT_FIELDS = ("text", "content", "option", "choice", "answer", "answertext", "value", "body", "title", "label")
_KEY_FIELDS = ("label", "key", "letter", "id")
_CORRECT_FIELDS = ("correct", "iscorrect", "isanswer", "right")
_DIVIDERS = ("\n", "|", ";")
# Not `A.`, since `A. thaliana` beside `B. subtilis` is a name.
_LETTERED = re.compile(r"[(\[]?([a-z])[)\]]\s*(\S.*)", re.IGNORECASE | re.DOTALL)
_POINTS_AT_OTHERS = re.compile(
    r"(?:all|none|both|neither|either|any)(?: one)?(?: of)? (?:the |these |those )?(?:\w+ )?"
    r"(?:above|below|these|those|them|others?|preceding|previous|listed|mentioned|options|choices|answers)\b.{0,30}"
    r"|both|neither|(?:both |neither |either )?\(?[a-f]\)?(?:(?:,|,? and|,? or| nor| &) \(?[a-f]\)?)+(?: only)?",
    re.IGNORECASE,
)


def choice_key(name: str) -> str:
    """The letter or number that ends a name such as `Option B`, `answer_2` or `C`."""
    found = re.fullmatch(
        r"(?:[a-z]*?(\d+)|(?:options?|opt?|choices?|answers?|ans|alternative)?([a-z]))", header_key(name)
    )
    return (found[1] or found[2]) if found else ""


def points_at_others(text: str) -> bool:
    """True of `None of the above`, `All of these` and `Both A and B`."""
    return bool(_POINTS_AT_OTHERS.fullmatch(text.rstrip(".!")))


def without_letters(choices: list[Choice]) -> list[Choice]:
    """Choices that start `(A)`, `(B)` and so on, with those letters as their keys. Any others are left as they are."""
    filled = [choice for choice in choices if choice.text]
    found = [match for choice in filled if (match := _LETTERED.fullmatch(choice.text))]
    letters, texts = "".join(match[1].lower() for match in found), [match[2] for match in found]
    if len(found) < max(2, len(filled)) or not ascii_lowercase.startswith(letters) or choices[: len(found)] != filled:
        return choices
    # In `(a) only`, `(b) only` and in `(a) and (b)`, the letters are those of statements in the question.
    if len(set(texts)) == 1 or all(re.match(r"(?i)only$|(?:and|or|,) ?\([a-z]\)", text) for text in texts):
        return choices
    return [Choice(text, choice.key or letter) for choice, letter, text in zip(filled, letters, texts, strict=True)]


def choices_in_cell(
    cell: Any, place: str, separator: str | None, scored: bool = False
) -> tuple[list[Choice], list[int]]:
    """The choices, and the positions of those that mark themselves as correct.

    `scored` says that an object's keys are the choices, even where they look like labels.
    """
    cell = parse_literal(cell)
    if isinstance(cell, Mapping):
        return _with_scores(cell, place, scored) or (_from_mapping(cell, place), [])
    items = cell if isinstance(cell, list | tuple) else _divided(cell_text(cell, place), place, separator)
    choices, marked = [], []
    for position, item in enumerate(items):
        if not isinstance(item, Mapping):
            choices.append(Choice(cell_text(item, place)))
            continue
        fields = {header_key(str(name)): value for name, value in item.items()}
        text_field = next((name for name in _TEXT_FIELDS if name in fields), None)
        if text_field is None:
            raise InputError(f'{place}: the choice {excerpt(item)} has no "text". Give each choice one.')
        key = next((fields[name] for name in _KEY_FIELDS if name in fields and name != text_field), None)
        choices.append(Choice(cell_text(fields[text_field], place), _key(key, place)))
        if any(str(fields.get(name)).lower() in ("true", "1", "yes") for name in _CORRECT_FIELDS):
            marked.append(position)
    return choices, marked


def _with_scores(cell: Mapping[Any, Any], place: str, scored: bool) -> tuple[list[Choice], list[int]] | None:
    """Read `{"pear": 1, "leek": 0}`, or the same as two lists, which is how the Hub stores it."""
    texts, values = parse_literal(cell.get("choices")), parse_literal(cell.get("labels"))
    if isinstance(texts, list | tuple) and isinstance(values, list | tuple) and len(texts) == len(values):
        scored = True
    else:  # Arrow gives every row the keys of all the others, with no value.
        texts = [text for text, value in cell.items() if value is not None]
        values = [cell[text] for text in texts]
    scores = list(map(_number, values))
    if not scored and not all(isinstance(value, bool) for value in values):
        scores = [score if 0 <= score <= 1 else math.nan for score in scores]
        if _are_labels(texts) or 2 * sum(map(math.isfinite, scores)) <= len(scores):
            return None
    for text, value, score in zip(texts, values, scores, strict=True):
        if not math.isfinite(score):
            raise InputError(f"{place}: the choice {excerpt(text)} has the score {excerpt(value)}. Give it 1 or 0.")
    best = max(scores, default=0)
    return [Choice(cell_text(text, place)) for text in texts], [at for at, it in enumerate(scores) if 0 < it == best]


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _are_labels(names: Sequence[Any]) -> bool:
    keys = {choice_key(str(name)) for name in names}
    runs = (ascii_lowercase[: len(names)], map(str, range(len(names))), map(str, range(1, len(names) + 1)))
    return any(keys == set(run) for run in runs)


def _from_mapping(cell: Mapping[Any, Any], place: str) -> list[Choice]:
    fields = {header_key(str(name)): parse_literal(value) for name, value in cell.items()}
    texts = fields.get("text")
    if not isinstance(texts, list | tuple):
        choices = [Choice(cell_text(text, place), _key(key, place)) for key, text in cell.items()]
        # JSON objects have no order, so letters and numbers give it.
        in_order = all(len(choice.key) == 1 or choice.key.isdecimal() for choice in choices)
        return sorted(choices, key=lambda choice: (len(choice.key), choice.key)) if in_order else choices
    keys = fields.get("label") or [None] * len(texts)
    if not isinstance(keys, list | tuple) or len(keys) != len(texts):
        raise InputError(f"{place}: the choices' labels do not match their {len(texts)} texts. Give each text one.")
    return [Choice(cell_text(text, place), _key(key, place)) for key, text in zip(keys, texts, strict=True)]


def _key(value: Any, place: str) -> str:
    text = cell_text(value, place).lower()
    return text if len(text) < 2 else choice_key(text) or text


def _divided(text: str, place: str, separator: str | None) -> list[str]:
    if separator or not text:
        return text.split(separator)
    dividers = [divider for divider in _DIVIDERS if divider in text]
    if len(dividers) != 1 or text.startswith(("[", "{")):
        raise InputError(
            f"{place}: cannot tell the choices apart in {excerpt(text)}. Give at least two, as a list like "
            '["a", "b"] or in a column each, or say what divides them with --choice-separator.'
        )
    return text.split(dividers[0])
