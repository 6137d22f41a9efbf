"""Moodle's GIFT text: `::title:: question {=right ~wrong ~wrong}`, with an empty line between questions."""

import html
import logging
import re
from collections.abc import Iterator
from itertools import groupby

from tellapart.data_builders.questions.drafts import Choice, Draft, without_entities
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt
from tellapart.storage.tables.columns import Schema
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import is_json

logger = logging.getLogger(__name__)

_OWN_START = re.compile(r"(?:\s++|//.*+)*+(?:::|\$CATEGORY:)")
_ANSWERS = re.compile(r"\{\s*+(?:=[^{}~]*+~|~[^{}=%]*+[=%])|[\s.?]\{(?:T|F|TRUE|FALSE)(?:#|\}[ \t]*$)", re.MULTILINE)
_ESCAPE = re.compile(r"\\([\\~=#{}:n])")
# While a question is taken apart, its escaped characters wait as Unicode noncharacters, which no text holds.
_HIDDEN = {character: chr(0xFDD0 + index) for index, character in enumerate("\\~=#{}:n")}
_SHOWN = str.maketrans({hidden: character.replace("n", "\n") for character, hidden in _HIDDEN.items()})
_FORMAT = re.compile(r"\s*(?:\[(html|moodle|plain|markdown)\])?(.*)", re.DOTALL)
_CHOICE = re.compile(r"([=~])\s*(?:%(-?\d+(?:\.\d+)?)%)?([^=~#]*)[^=~]*")
_TRUTH = {"T": 0, "TRUE": 0, "F": 1, "FALSE": 1}
# The answers of a gap, in GIFT's own way or as in Moodle's cloze questions: {1:MULTICHOICE:=a~b}.
_GAP = re.compile(r"\s*+(?:[=~#]|\d*+:[A-Z_]++:|(?:T|F|TRUE|FALSE)\s*+(?:#|$))")
_LINE_TAG = re.compile(r"</?(?:p|br|div|li|tr|h\d)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[a-z/!][^<>]*>", re.IGNORECASE)
_TAG_NAME = re.compile(r"<(/?)([a-z]\w*+)[^<>]*+>")


def is_gift(contents: Contents, table: Schema) -> bool:
    if not contents.is_text or is_json(contents):
        return False
    if contents.suffix == ".gift" or _OWN_START.match(contents.head):
        return True
    found = _ANSWERS.search(contents.head)
    if not found or contents.suffix in (".csv", ".tsv"):
        return False
    return not any(table.is_header(re.split(r"[,;\t|]", line)) for line in contents.head[: found.start()].split("\n"))


def read_gift(contents: Contents) -> list[Draft]:
    """The multiple-choice and true-or-false questions. Those of other types have no choices, and are left out."""
    drafts, left_out = [], []
    for place, text in _blocks(contents):
        if draft := _draft(_ESCAPE.sub(lambda match: _HIDDEN[match[1]], text), place):
            drafts.append(draft)
        else:
            left_out.append(place)
    if not drafts:
        raise InputError(f"{contents.name} has no question with choices. Write them like `Why? {{=right ~wrong}}`.")
    if left_out:
        logger.warning(
            f"{left_out[0]}: this is not a multiple-choice or true-or-false question, and is left out "
            f"({len(left_out):,} such in all)."
        )
    return drafts


def _blocks(contents: Contents) -> Iterator[tuple[str, str]]:
    numbered = ((number, line.strip()) for number, line in enumerate(contents.lines(), 1))
    for _, group in groupby(numbered, lambda pair: not pair[1]):
        if lines := [(number, line) for number, line in group if line and not line.startswith(("//", "$CATEGORY:"))]:
            place = f"{contents.name}, line {lines[0][0]}"
            yield place, cell_text("\n".join(line for _, line in lines), place)


def _draft(text: str, place: str) -> Draft | None:
    if text.startswith("::") and "::" in text[2:]:
        text = text[2:].partition("::")[2]
    braces = re.findall("[{}]", text)
    if not braces or _has_several_gaps(text, braces):
        return None
    if braces != ["{", "}"]:
        raise InputError(
            f"{place}: a GIFT question has one pair of braces, with no empty line inside and one after it. Write "
            "other braces as \\{ and \\}. If this is the last question, the file may be cut off."
        )
    before, answers, after = re.split("[{}]", text)
    answers, _, feedback = (part.strip() for part in answers.partition("####"))
    stem = f"{before}_____{after}" if after else before
    stem_format = _FORMAT.findall(stem)[0][0]
    if (truth := answers.partition("#")[0].strip().upper()) in _TRUTH:
        choices, right = [Choice("True"), Choice("False")], [_TRUTH[truth]]
    elif "~" not in answers or answers.startswith("#"):
        return None
    elif answers[0] not in "=~":
        raise InputError(f"{place}: the choice {excerpt(answers)} starts with neither = nor ~. Add one.")
    else:
        found = _CHOICE.findall(answers)
        choices = [Choice(_plain(choice, stem_format, place)) for _, _, choice in found]
        credits = [float(weight or 100 * (mark == "=")) for mark, weight, _ in found]
        # Beside a choice that earns full marks, partial credit is for a wrong one.
        right = [at for at, credit in enumerate(credits) if credit >= 100 or credit > 0 and max(credits) < 100]
    draft = Draft(place, _plain(stem, "", place), choices, reference_explanation=_plain(feedback, stem_format, place))
    draft.take_marks(right)
    return draft


def _has_several_gaps(text: str, braces: list[str]) -> bool:
    """Gaps with choices on separate lines may be questions that lack the empty line between them, and do not count."""
    pieces = re.split("[{}]", text)
    gaps, between = pieces[1::2], "".join(pieces[2:-1:2])
    if len(gaps) < 2 or braces != ["{", "}"] * len(gaps) or not all(map(_GAP.match, gaps)):
        return False
    has_choices = any(gap.strip()[0] in "TF" or (gap.strip()[0] in "=~" and "~" in gap) for gap in gaps)
    return not (has_choices and ("\n" in between or "::" in between))


def _plain(text: str, stem_format: str, place: str) -> str:
    """A part of a question, which may name its own format, as plain text."""
    own_format, text = _FORMAT.findall(text)[0]
    form, text = own_format or stem_format, text.translate(_SHOWN)
    # Moodle shows all but [plain] text as HTML, and its exports leave [moodle] unsaid.
    if form in ("html", "moodle") or (form != "plain" and _has_markup(text)):
        text = _LINE_TAG.sub("\n", (" ".join(text.split()) if form == "html" else text).replace("<sup>", "^"))
        text = "\n".join(filter(None, map(str.strip, html.unescape(_TAG.sub("", text)).split("\n"))))
    elif form != "plain":
        text = without_entities(text)
    return cell_text(text, place)


def _has_markup(text: str) -> bool:
    """Whether tags enclose or part some text. In `a<b and c>d`, or in the choice `<br>`, they are the text."""
    tags = set(_TAG_NAME.findall(text.lower()))
    return any(name == "br" or (slash and ("", name) in tags) for slash, name in tags) and bool(
        _TAG.sub("", text).strip()
    )
