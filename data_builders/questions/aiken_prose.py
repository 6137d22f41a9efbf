"""The lines between two Aiken questions' choices: the explanation of one, headings, and the stem of the next."""

import logging
import re
from typing import NamedTuple

from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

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


def split_explanation(lines: list[Line], ends_file: bool) -> tuple[str, list[Line]]:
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


def find_stem(lines: list[Line], is_first: bool) -> list[Line]:
    """The question's own lines. Text above them that may or may not belong to it is refused."""
    stem = _without_headings(lines, is_first)
    if len(stem) > 1 and not _NUMBERED.fullmatch(stem[0].text):
        gap = next((index for index, line in enumerate(stem) if index and line.after_gap), 0)
        may_be_title = is_first and gap and _SHORT_PHRASE.fullmatch(stem[0].text)
        if may_be_title or _numbered_line(stem):
            raise _heading_or_question(stem[0].text, stem[0].place)
    return stem


def refuse_title(question: str, place: str) -> None:
    """For a file's first question, if it alone has several lines. A sentence that only runs on is no title."""
    first, second, *_ = question.split("\n")
    if _SHORT_PHRASE.fullmatch(first) and not _NUMBERED.fullmatch(first) and not second[0].islower():
        raise _heading_or_question(first, place)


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
