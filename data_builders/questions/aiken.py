"""Aiken text: a question, lines that start `A.` or `A)`, then `ANSWER: B`."""

import re
from string import ascii_lowercase

from tellapart.data_builders.questions.aiken_prose import Line, find_stem, refuse_title, split_explanation
from tellapart.data_builders.questions.drafts import Choice, Draft
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import is_json

_CHOICE = re.compile(r"\(?([a-z])[.)]\s*(.*)", re.IGNORECASE)
_ANSWER = re.compile(r"(?:correct\s+)?answer\s*:\s*(.*)", re.IGNORECASE)
_TWO_CHOICES = re.compile(r"^\s*+\(?a[.)](?:.*\n\s*+|.*\S {2,}+)\(?b[.)]", re.IGNORECASE | re.MULTILINE)
_NEXT_ON_LINE = re.compile(r"(?<=\S)(?:\s{2,}+|\t)(?=\(?[a-z][.)]\s)", re.IGNORECASE)
_INNER_LETTER = re.compile(r"\s\(?([a-z])[.)]\s", re.IGNORECASE)
_HOW_TO_WRITE = "Write a question, its choices in order from `A.` with one line each, then `ANSWER:` and a letter."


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
        drafts[-1].reference_explanation, prose = split_explanation(prose, ends_file=True)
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
        refuse_title(drafts[0].question, drafts[0].place)
    return drafts


def _start_question(prose: list[Line], drafts: list[Draft]) -> Draft:
    if drafts:
        drafts[-1].reference_explanation, prose = split_explanation(prose, ends_file=False)
    stem = find_stem(prose, is_first=not drafts)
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
