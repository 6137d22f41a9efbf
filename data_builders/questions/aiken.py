"""Aiken text: a question, lines that start `A.` or `A)`, then `ANSWER: B`."""

import logging
import re
from string import ascii_lowercase
from typing import NamedTuple

from tellapart.data_builders.questions.drafts import Choice, Draft
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import is_json

logger = logging.getLogger(__name__)

_CHOICE = re.compile(r"\(?([a-z])[.)]\s*(.*)", re.IGNORECASE)
_ANSWER = re.compile(r"(?:correct\s+)?answer\s*:\s*(.*)", re.IGNORECASE)
_TWO_CHOICES = re.compile(r"^\s*+\(?a[.)](?:.*\n\s*+|.*\S {2,}+)\(?b[.)]", re.IGNORECASE | re.MULTILINE)
_NEXT_ON_LINE = re.compile(r"(?<=\S)(?:\s{2,}+|\t)(?=\(?[a-z][.)]\s)", re.IGNORECASE)
_INNER_LETTER = re.compile(r"\s\(?([a-z])[.)]\s", re.IGNORECASE)
_HOW_TO_WRITE = "Write a question, its choices in order from `A.` with one line each, then `ANSWER:` and a letter."
# Between two questions' choices lie the explanation of one, headings, and the stem of the next.
_EXPLANATION = re.compile(r"(?:(?:general\s+)?feedback|explanation|rationale|reason|solution)\s*:\s*(.*)", re.I)
_NOTE = re.compile(r"(?:points?|marks?|difficulty|level|topic|category|tags?|ref|reference|source|hint)\s*:.*", re.I)
_NUMBERED = re.compile(r"(?:q(?:uestion)?\s*)?(\d{1,5})\s*[.):](?:\s.*)?", re.I)
_BLANK_TO_FILL = re.compile(r"(?:(?:\w+ )?(?:name|date|class|period|score|grade|section|id)\s*:?[\s_./]*)+", re.I)
_SHORT_PHRASE = re.compile(r"(?:\S+\s+){0,9}\S*[^\s.?!:,;]")
_HEADING_WORD = re.compile(
    r"\b(?:quiz|exam|test|worksheet|questions|(?:part|section|chapter|unit|week) \w{1,3})\b", re.I
)


class Line(NamedTuple):
    text: str
    place: str
    after_gap: bool


def is_aiken(contents: Contents) -> bool:
    if not contents.is_text or is_json(contents):
        return False
    found = _TWO_CHOICES.search(contents.head)
    # In a table, such lines lie inside a quoted cell.
    before = contents.head[: found.start()] if found else ""
    return found is not None and not (
        before.count('"') % 2 and re.search(r'(^|[,;\t|\n])"[^"]*$', before.replace('""', ""))
    )


def read_aiken(contents: Contents) -> list[Draft]:
    drafts: list[Draft] = []
    prose: list[Line] = []
    draft, after_gap = None, False
    for number, raw_line in enumerate(contents.lines(), 1):
        place = f"{contents.name}, line {number}"
        line = cell_text(raw_line, place)
        if not line:
            after_gap = True
            continue
        choice, answer = _CHOICE.fullmatch(line), _ANSWER.fullmatch(line)
        if prose and (answer or (choice and choice[1].lower() == "a")):
            draft, prose = _start_question(prose, drafts), []
        if draft and choice and choice[1].lower() == _next_letter(draft):
            parts = filter(None, map(_CHOICE.fullmatch, _NEXT_ON_LINE.split(line)))
            draft.choices += [Choice(part[2], part[1].lower()) for part in parts]
        elif draft and answer:
            draft.answers, draft.answer_format = list(filter(None, [answer[1]])), "letter"
            draft = None
        elif answer or (draft and not after_gap):
            raise InputError(f"{place}: {excerpt(line)} is out of place. {_HOW_TO_WRITE}")
        else:
            draft = None
            prose.append(Line(line, place, after_gap))
        after_gap = False
    if prose and drafts:
        drafts[-1].reference_explanation, prose = _split_explanation(prose, ends_file=True)
    if prose:
        drafts.append(draft := Draft(prose[0].place, prose[0].text, []))
    if draft and any(other.answers for other in drafts):
        raise InputError(
            f"{draft.place}: the last question has no answer line, so the file may be cut off. End it with `ANSWER:` "
            "and a letter, or with `ANSWER:` alone if the answer is not known."
        )
    for draft in drafts:
        _order_choices(draft)
    if [("\n" in draft.question) for draft in drafts] == [True] + [False] * max(1, len(drafts) - 1):
        # Only the first question has several lines, so it may start with a title. A sentence that runs on is none.
        first, second, *_ = drafts[0].question.split("\n")
        if _SHORT_PHRASE.fullmatch(first) and not _NUMBERED.fullmatch(first) and not second[0].islower():
            raise _heading_or_question(first, drafts[0].place)
    return drafts


def _start_question(prose: list[Line], drafts: list[Draft]) -> Draft:
    if drafts:
        drafts[-1].reference_explanation, prose = _split_explanation(prose, ends_file=False)
    stem = _without_headings(prose, is_first=not drafts)
    if len(stem) > 1 and not _NUMBERED.fullmatch(stem[0].text):
        may_be_title = not drafts and any(line.after_gap for line in stem[1:]) and _SHORT_PHRASE.fullmatch(stem[0].text)
        if may_be_title or _numbered_line(stem):
            raise _heading_or_question(stem[0].text, stem[0].place)
    drafts.append(Draft(stem[0].place, "\n".join(line.text for line in stem), []))
    return drafts[-1]


def _next_letter(draft: Draft) -> str:
    return min(set(ascii_lowercase) - {choice.key for choice in draft.choices}, default="")


def _order_choices(draft: Draft) -> None:
    """Choices set side by side may run down the page or across it."""
    draft.choices.sort(key=lambda choice: choice.key)
    keys = "".join(choice.key for choice in draft.choices)
    if not ascii_lowercase.startswith(keys):
        raise InputError(f"{draft.place}: the choices run {', '.join(keys.upper())}. {_HOW_TO_WRITE}")
    # After a single space, one such letter is likely an initial, but several that carry the run on are not.
    inner = sorted(letter.lower() for choice in draft.choices for letter in _INNER_LETTER.findall(choice.text))
    if len(inner) > 1 and ascii_lowercase.startswith(keys + "".join(inner)):
        raise InputError(f"{draft.place}: choices {', '.join(inner).upper()} seem to share lines. {_HOW_TO_WRITE}")


def _split_explanation(lines: list[Line], ends_file: bool) -> tuple[str, list[Line]]:
    """The explanation that follows an answer line, and the lines that are left for the next question."""
    texts: list[str] = []
    end = 0
    for line in lines:
        if explanation := _EXPLANATION.fullmatch(line.text):
            texts.append(explanation[1])
        elif _NOTE.fullmatch(line.text) and not line.after_gap and (ends_file or end + 1 < len(lines)):
            logger.warning(f"{line.place}: {excerpt(line.text)} is taken for a note, and left out.")
        elif texts and (not line.after_gap or not texts[-1]) and not _NUMBERED.fullmatch(line.text):
            if not ends_file and line is lines[-1] and _EXPLANATION.fullmatch(lines[end - 1].text):
                break
            texts.append(line.text)
        else:
            break
        end += 1
    rest = lines[end:]
    if texts and not ends_file:
        stem = _without_headings(rest, is_first=False, quietly=True)
        if not stem or not (_NUMBERED.fullmatch(stem[0].text) or not any(line.after_gap for line in stem[1:])):
            raise InputError(
                f"{lines[0].place}: cannot tell where this explanation ends and the next question starts. Write the "
                "explanation as one paragraph with an empty line after it, or number the questions."
            )
    return "\n".join(filter(None, texts)), rest


def _heading_or_question(text: str, place: str) -> InputError:
    return InputError(
        f"{place}: {excerpt(text)} could be a heading or part of the question below. Remove it, or start it with the "
        "question's number, as in `1.`."
    )


def _without_headings(lines: list[Line], is_first: bool, quietly: bool = False) -> list[Line]:
    if not lines or _NUMBERED.fullmatch(lines[0].text):
        return lines
    # Whatever stands above a blank for the student's name is the top of the page.
    blanks = [index for index, line in enumerate(lines[:-1]) if is_first and _BLANK_TO_FILL.fullmatch(line.text)]
    start = blanks[-1] + 1 if blanks else 0
    numbered = _numbered_line(lines)
    while start + 1 < len(lines) and _SHORT_PHRASE.fullmatch(text := lines[start].text):
        below = lines[start + 1]
        stands_apart = below.after_gap or below.text[0].isupper()
        if _NUMBERED.fullmatch(text) or not (start < numbered or (stands_apart and _HEADING_WORD.search(text))):
            break
        start += 1
    if start and not quietly:
        above = " ".join(line.text for line in lines[:start])
        logger.warning(f"{lines[0].place}: {excerpt(above, 80)} is taken for a heading, and left out.")
    return lines[start:]


def _numbered_line(lines: list[Line]) -> int:
    """The index of the line with the question's number, or 0. Several numbered lines are a list within a question."""
    numbered = [index for index, line in enumerate(lines) if _NUMBERED.fullmatch(line.text)]
    return numbered[0] if len(numbered) == 1 else 0
