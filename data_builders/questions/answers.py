"""Which choice an answer names. The whole file decides how its answers are written, and nothing is guessed."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from tellapart.data_builders.questions.drafts import Choice, Draft, OtherAnswer
from tellapart.data_builders.questions.records import NO_LABEL
from tellapart.storage.digests import normalise_text
from tellapart.storage.errors import ColumnsError, InputError
from tellapart.storage.tables.cells import excerpt

ANSWER_FORMATS = {
    "letter": "the choice's letter or label",
    "text": "the choice's text",
    "from-0": "a number counted from 0",
    "from-1": "a number counted from 1",
    "extra": "a further choice, shuffled in among the others",
}
MARKS = "the mark among the choices"
_UNKNOWN = ("hidden", "-1", "-1.0", "?")
_BEFORE_MARKER = r"(?:(?:option|choice|answer|ans|opt)[\s_:.-]*)?[(\[]?"
_MARKER = re.compile(_BEFORE_MARKER + r"([a-z]|\d{1,3})(?:[.,]0+)?(?:e\+?0+)?\s*[)\].:]?", re.IGNORECASE)
_MARKED_TEXT = re.compile(r"[(\[]?([a-z]|\d{1,2})\s*[)\].:-]\s+(.+)", re.IGNORECASE | re.DOTALL)
_MARKED_LOOSELY = re.compile(_BEFORE_MARKER + r"([a-z]|\d{1,2})(?!\w)\s*[)\].:=,–—-]*\s*(.+)", re.I | re.DOTALL)
_NUMBER = re.compile(r"\W{0,2}\d")
_POSITIONS = re.compile(r"(?i:([a-z]|[12]?\d)(\s*(,|;|/|&|\||and|or| )\s*([a-z]|[12]?\d))+)|[A-F]{2,4}")
_COMPARED_CHARACTERS = 200
_WORD = re.compile(r"\d*\.?\d+|[^\W\d_]+")
_STANDS_FOR_A_CHOICE = re.compile(
    r"(?:(?:the|correct|right|answer|option|choice|is|no)\b\W*)*"
    r"(?:[a-z]|x{0,2}(?:ix|iv|v?i{1,3}|v)|first|second|third|fourth|fifth|last|\d(?:st|nd|rd|th))"
    r"(?:\W+(?:one|option|choice|answer|is|correct))*|true|false|yes|no"
)
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

# The position that an answer names under each format that can read it.
Readings = dict[str, int]


class _Answer(NamedTuple):
    draft: Draft
    text: str
    readings: Readings


def find_right_choices(drafts: Sequence[Draft], given_format: str | None) -> tuple[list[list[int]], list[str]]:
    """The positions of each draft's right choices, and the formats used.

    A position one past the last choice says that the answer is itself a further choice.
    """
    further = [replace(draft, answers=[answer], other_answers=[]) for draft in drafts for answer in draft.more_answers]
    labels, formats = _find_labels([*drafts, *further], given_format)
    more, found = iter(labels[len(drafts) :]), []
    for draft, label in zip(drafts, labels, strict=False):
        right = [label, *(next(more) for _ in draft.more_answers), *draft.marks]
        if draft.marks and label not in (NO_LABEL, *draft.marks):
            raise InputError(_disagreement(draft, OtherAnswer(MARKS, str(draft.marks[0]), "from-0"), label))
        found.append([position for position in dict.fromkeys(right) if position != NO_LABEL])
    return found, formats


def position_of(answer: str, choices: Sequence[str], flag: str) -> int:
    """The choice that a typed answer names, by its text or else its letter. A number could count from 0 or from 1."""
    found = _readings(list(map(Choice, choices)), answer.strip())
    if (position := found.get("text", found.get("letter"))) is None:
        listed = ", ".join(map(excerpt, choices))
        raise InputError(f"{flag} {excerpt(answer)} is none of the choices: {listed}. Give one of them, or its letter.")
    return position


def _find_labels(drafts: Sequence[Draft], given_format: str | None) -> tuple[list[int], list[str]]:
    if given_format is not None and given_format not in ANSWER_FORMATS:
        raise InputError(f'"{given_format}" is not an answer format. Give one of {", ".join(ANSWER_FORMATS)}.')
    labels = [NO_LABEL] * len(drafts)
    used: dict[str, None] = {}
    for column in range(max(len(draft.answers) for draft in drafts)):
        filled = [index for index, draft in enumerate(drafts) if _has_answer(draft, column)]
        answers = [_answer(drafts[index], column, given_format) for index in filled]
        for index, (form, label) in zip(filled, _read_column(answers, given_format), strict=True):
            if labels[index] not in (NO_LABEL, label):
                raise ColumnsError(
                    f"{drafts[index].place}: the answer columns disagree "
                    f"({', '.join(map(excerpt, drafts[index].answers))}). Pick one with --columns answer=NUMBER."
                )
            labels[index], used[form] = label, None
    for draft, label in zip(drafts, labels, strict=True):
        for other in draft.other_answers:
            if label != NO_LABEL and _contradicts(draft, other, label):
                raise ColumnsError(_disagreement(draft, other, label))
    return labels, list(used)


def _contradicts(draft: Draft, other: OtherAnswer, label: int) -> bool:
    if other.text.lower() in _UNKNOWN:
        return False
    readings = _readings(draft.choices, other.text)
    if label == len(draft.choices):
        # Positions mean nothing in a list that lacks the right choice.
        return "text" in readings or (draft.in_columns and "letter" in readings)
    named = [draft.choices[at].text for form, at in readings.items() if other.form in (None, form)]
    # A column such as `solution` or `label` may hold prose or a topic, which says nothing either way.
    return draft.choices[label].text not in named and bool(named or re.fullmatch("[A-Za-z]", other.text))


def _has_answer(draft: Draft, column: int) -> bool:
    if column >= len(draft.answers):
        return False
    answer = draft.answers[column]
    if answer.lower() not in _UNKNOWN or draft.answer_format == "extra":
        return True
    return draft.answer_format != "from-0" and _by_text(draft.choices, answer) is not None


def _answer(draft: Draft, column: int, given_format: str | None) -> _Answer:
    text, form = draft.answers[column], draft.answer_format or given_format
    readings = {"extra": len(draft.choices)} if form == "extra" else _readings(draft.choices, text)
    if form and form not in readings:
        raise InputError(_names_no_choice(draft, text, form))
    if not form and draft.in_columns and draft.choices[0].key not in ("", "a", "0", "1"):
        # Where the headers start at B, there is no telling where counting starts.
        readings = {form: at for form, at in readings.items() if form in ("letter", "text")}
    return _Answer(draft, text, readings)


def _read_column(answers: list[_Answer], given_format: str | None) -> Iterator[tuple[str, int]]:
    """The format and position of each answer."""
    unsettled = [it for it in answers if not (it.draft.answer_format or given_format)]
    if _are_further_choices(unsettled):
        forms = {"extra"}
    else:
        forms = _possible_formats(unsettled)
        forms = _confirmed(unsettled, forms) or forms
        _refuse_numbers_that_may_be_choices(unsettled)
    for draft, text, readings in answers:
        own = draft.answer_format or given_format
        readings = readings | {"extra": len(draft.choices)}
        possible = {form: at for form, at in readings.items() if form in ([own] if own else forms)}
        if not possible:
            raise InputError(_names_no_choice(draft, text, _commonest(unsettled)))
        if len(set(possible.values())) > 1:
            raise InputError(_ambiguous(draft, text, possible))
        yield next(iter(possible.items()))


def _confirmed(answers: list[_Answer], forms: set[str]) -> set[str]:
    """Of formats that read every answer, those that no other answer column contradicts."""
    if not all(forms <= set(it.readings) for it in answers):
        return forms
    others = [(it, other) for it in answers for other in it.draft.other_answers]
    return {form for form in forms if not any(_contradicts(it.draft, other, it.readings[form]) for it, other in others)}


def _refuse_numbers_that_may_be_choices(answers: list[_Answer]) -> None:
    """Beside the choices 5, 6 and 7, an answer of 2 is the second of them or a fourth."""
    for draft, text, readings in answers:
        if not readings or "text" in readings or not draft.in_columns or draft.names_position:
            return
        if any(_readings(draft.choices, other.text) for other in draft.other_answers):
            return
        if not (
            _NUMBER.match(text) and _MARKER.fullmatch(text) and any(_NUMBER.match(it.text) for it in draft.choices)
        ):
            return
    if answers:
        draft, text, readings = answers[0]
        everywhere = {form: at for form, at in readings.items() if all(form in it.readings for it in answers)}
        raise InputError(_ambiguous(draft, text, (everywhere or readings) | {"extra": -1}))


def _readings(choices: list[Choice], answer: str) -> Readings:
    marker = _marker(choices, answer)
    number = int(marker) if marker.isdecimal() and len(marker) < 4 else None
    found = {
        "letter": _by_key(choices, marker),
        "text": _by_text(choices, answer),
        "from-0": number,
        "from-1": None if number is None else number - 1,
    }
    return {form: at for form, at in found.items() if at is not None and 0 <= at < len(choices) and choices[at].text}


def _marker(choices: list[Choice], answer: str) -> str:
    """The letter or number in `b)`, `Option 2` or `B. Paris`; otherwise the answer itself, which may be a label."""
    if bare := _MARKER.fullmatch(answer):
        return bare[1].lower()
    # `1.5` and `1/2` are numbers, and `a cat` may be a choice as it stands.
    is_whole = re.match(r"\d+\W\d", answer) or _by_text(choices, answer) is not None
    marked = _MARKED_TEXT.fullmatch(answer) or (None if is_whole else _MARKED_LOOSELY.fullmatch(answer))
    if marked:
        key, inner = marked[1].lower(), re.sub(r'^[(\["](.*)[)\]"]$', r"\1", marked[2])
        for position in (_by_text(choices, marked[2]), _by_text(choices, inner)):
            if position is not None and (key == str(position + 1) or _by_key(choices, key) == position):
                return choices[position].key or ascii_lowercase[position]
    return answer.lower()


def _by_key(choices: list[Choice], marker: str) -> int | None:
    keys = [choice.key for choice in choices]
    if marker in keys:
        return keys.index(marker)
    has_letters = any(key.isalpha() for key in keys)
    return ascii_lowercase.index(marker) if not has_letters and len(marker) == 1 and marker in ascii_lowercase else None


def _by_text(choices: list[Choice], answer: str) -> int | None:
    texts = [choice.text for choice in choices]
    if answer in texts:
        return texts.index(answer)
    unmarked = [marked[2] if (marked := _MARKED_TEXT.fullmatch(text)) else text for text in texts]
    loose = normalise_text(answer)
    for candidates in (texts, unmarked):
        matches = [position for position, text in enumerate(candidates) if normalise_text(text) == loose]
        if len({texts[position] for position in matches}) == 1:
            return matches[0]
    return None


def _possible_formats(answers: list[_Answer]) -> set[str]:
    """The formats that read every answer, or in a file of mixed habits, all that do not contradict it."""
    if forms := {form for form in ANSWER_FORMATS if all(form in it.readings for it in answers)}:
        # Choices labelled 1 to 4 say what an answer of 2 means.
        return forms - {"from-0", "from-1"} if "letter" in forms else forms
    if any(set(it.readings) == {"text"} and it.text.isdecimal() for it in answers):
        return {"letter", "text"}  # Where numbers are texts, one that matches no text is a slip and not a position.
    zero, top = (next((it for it in answers if set(it.readings) == {form}), None) for form in ("from-0", "from-1"))
    if zero and top:
        raise InputError(
            f"{top.draft.place}: answer {excerpt(top.text)} is out of range if numbers count from 0, as "
            f"{excerpt(zero.text)} at {zero.draft.place} says they do. Correct one of the two."
        )
    if zero:
        return {"text", "from-0"} | (set() if any(it.key.isdecimal() for it in zero.draft.choices) else {"letter"})
    has_numbers = any(it.readings and it.readings.keys().isdisjoint(("letter", "text")) for it in answers)
    return {"letter", "text"} | ({"from-1"} if top else {"from-0", "from-1"} if has_numbers else set())


def _are_further_choices(answers: list[_Answer]) -> bool:
    """Whether the answer column holds the right choice, and the choice columns only wrong ones."""
    if len(answers) < 2 or any("text" in it.readings or not it.draft.in_columns for it in answers):
        return False
    unlike_choices = sum(not it.readings and not _resembles_a_choice(it.draft, it.text) for it in answers)
    # A true further choice now and then resembles a wrong one, so a few such rows are allowed.
    return 3 * unlike_choices > 2 * len(answers)


def _resembles_a_choice(draft: Draft, answer: str) -> bool:
    """Whether it is a position out of range, `ii`, or a choice that is mistyped, shortened or stripped of its unit."""
    marker = _MARKER.fullmatch(answer)
    if (marker and (marker[1].isalpha() or int(marker[1]) <= 26)) or _POSITIONS.fullmatch(answer):
        return True
    if _MARKED_TEXT.fullmatch(answer) or re.match(r"(?i)(option|choice|answer)\W+\w\b|\(?[a-z](\)| \()", answer):
        return True
    answer, texts = answer[:_COMPARED_CHARACTERS], [it.text[:_COMPARED_CHARACTERS] for it in draft.choices]
    if _STANDS_FOR_A_CHOICE.fullmatch(answer.lower().strip("()[]. ")):
        return True
    words = _words(answer)
    if any(_is_within(words, other) or _is_within(other, words) for other in map(_words, texts)):
        return True
    loose = normalise_text(answer)
    return not loose.isdecimal() and bool(difflib.get_close_matches(loose, [*map(normalise_text, texts)], 1, 0.9))


def _words(text: str) -> list[str]:
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKD", text).casefold())
    words = _WORD.findall("".join(character for character in plain if not unicodedata.combining(character)))
    words = [str(_NUMBER_WORDS.index(word)) if word in _NUMBER_WORDS else word for word in words]
    return [str(float(word)) if word[-1].isdecimal() else word for word in words if word not in ("the", "a", "an")]


def _is_within(part: list[str], whole: list[str]) -> bool:
    return bool(part) and all(any(_shortens(word, other) for other in whole) for word in part)


def _shortens(word: str, other: str) -> bool:
    if not word.isascii():
        return word in other  # Some scripts put no spaces between words.
    return word == other or (word.isalpha() and len(word) > 2 and other.startswith(word))


def _commonest(answers: list[_Answer]) -> str | None:
    counts = {form: sum(form in it.readings for it in answers) for form in ANSWER_FORMATS}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _names_no_choice(draft: Draft, answer: str, form: str | None) -> str:
    filled = [position for position, choice in enumerate(draft.choices) if choice.text]
    if form is None and (marker := _MARKER.fullmatch(answer)) and marker[1].isalpha():
        form = "letter"
    if form in ("letter", "from-0", "from-1"):
        names = [
            draft.choices[at].key.upper() or ascii_uppercase[at] if form == "letter" else str(at + (form == "from-1"))
            for at in filled
        ]
        allowed = f"{names[0]}-{names[-1]}" if filled == list(range(len(filled))) else ", ".join(names)
    else:
        allowed = "the choices " + ", ".join(excerpt(draft.choices[position].text) for position in filled)
    may_be_extra = form in (None, "text") or (draft.in_columns and not draft.names_position)
    hint = " If this column is a further choice, give --answer-format extra." if may_be_extra else ""
    return (
        f"{draft.place}: answer {excerpt(answer)} is not one of {allowed}. Correct it, or leave it empty if it is "
        f"not known.{hint}"
    )


def _disagreement(draft: Draft, other: OtherAnswer, label: int) -> str:
    meaning = f", which is {excerpt(draft.choices[label].text)}" if label < len(draft.choices) else ""
    said = draft.choices[int(other.text)].text if other.form else other.text
    marks = ", or go by the marks with --columns answer=" if other.form else ""
    return (
        f"{draft.place}: the answers disagree. One is {excerpt(draft.answers[0])}{meaning}, but {other.source} says "
        f"{excerpt(said)}. Correct one, or pick a column with --columns answer=NAME{marks}."
    )


def _ambiguous(draft: Draft, answer: str, possible: Readings) -> str:
    texts = {form: answer if form == "extra" else draft.choices[label].text for form, label in possible.items()}
    meanings = [f"{excerpt(text)} as {ANSWER_FORMATS[form]}" for form, text in texts.items()]
    flags = " or ".join(f"--answer-format {form}" for form in possible)
    return (
        f"{draft.place}: answer {excerpt(answer)} means {', but '.join(meanings)}, and the other rows do not settle "
        f"it. Give {flags}."
    )
