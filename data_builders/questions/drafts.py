"""A question between its row and its record: the answer is still as it was written."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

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
