"""A question as a statement: "Where can you find fish?" and "river" give "River is where you can find fish."

Only stored composers use it. Their readers learnt from this wording, so it must not change.
"""

import re

from .english import BE, HAVE, MODALS

_ASKING = re.compile(
    r"\b(what|where|which|who|whom|why|how|when(?= (?:is|are|was|were|do|does|did|can|will)\b))\b", re.I
)
_CLAUSE_START = re.compile(r"(?:^|[.,!?;]|\b(?:so|and|but|then))\s*$", re.I)
_ASIDE = re.compile(r"[,;]|\s(?:if|when|because|while|after|before|but|so)\s", re.I)
_SENTENCE_END = re.compile(r"[.!?]\s+")  # `split_sentences` would trim the spaces that `_ASIDE` looks for.
_BLANK = re.compile(r"_{2,}")
_HELPERS = BE | HAVE | MODALS
_DETERMINERS = frozenset("a an the this that these those my your his her its our their some most many".split())  # noqa: SIM905
_PRONOUNS = frozenset("i you he she it we they one people someone somebody there".split())  # noqa: SIM905
_AFTER_A_SUBJECT = re.compile(r"be|have|do|get|go|not|often|\w+ly|\w{3,}(?:ed|ing)")
_LONGEST_SUBJECT = 4
_MOST_WORDS = 14


def answered(question: str, choice: str) -> str:
    """The whole question, with the choice in place of what it asks for."""
    before, word, after = _split(question)
    if word.isalpha() and _CLAUSE_START.search(before):
        return f"{before}{choice} is {' '.join(_as_statement(word, after.split()))}"
    return f"{before}{choice}{after}"


def asked_for(question: str) -> str:
    """Only the clause that asks, to follow "CHOICE is not"."""
    before, word, after = _split(question)
    if not word.isalpha():
        return "the answer"
    words = _as_statement(word, _ASIDE.split(after)[0].split())
    if not _CLAUSE_START.search(before):  # "Fish live in what?"
        first, *others = _ASIDE.split(_SENTENCE_END.split(before)[-1])[-1].split() or [""]
        words += [first.lower() if first.lower() in (_DETERMINERS | _PRONOUNS) - {"i"} else first, *others]
    return " ".join(words[:_MOST_WORDS]).strip()


def _split(question: str) -> tuple[str, str, str]:
    """The text before the word that asks, that word or a blank, and the text after it."""
    text = re.sub(r"\b(what|where|who)['’]s\b", r"\1 is", " ".join(question.split()), flags=re.I).rstrip(" .!?:")
    matches = list(_BLANK.finditer(text)) or list(_ASKING.finditer(text))
    if not matches:
        return f"{text} ", "", ""
    start = max((it.end() for it in _SENTENCE_END.finditer(text, 0, matches[-1].start())), default=0)
    match = next(it for it in matches if it.start() >= start)
    return text[: match.start()], match[0].lower(), text[match.end() :]


def _as_statement(word: str, after: list[str]) -> list[str]:
    """The helping verb goes back behind the subject."""
    at = next((at for at, it in enumerate(after[:-1][:_LONGEST_SUBJECT]) if it.lower() in _HELPERS), None)
    if at is None:
        return [word, *after]
    kind, helper, rest = after[:at], after[at].lower(), after[at + 1 :]
    first, may_be_subject = rest[0].lower(), word in ("what", "which", "who")
    if helper in ("do", "does") and first != "not":
        return [word, *kind, *rest]
    ends = (
        at
        for at, it in enumerate(rest[: _LONGEST_SUBJECT + 1])
        if at and _AFTER_A_SUBJECT.fullmatch(it) and rest[at - 1] not in (*_DETERMINERS, "to")
    )
    if first in _PRONOUNS:
        subject = 1
    elif first not in _DETERMINERS:
        subject = 0 if may_be_subject else next(ends, 1)
    elif not (subject := next(ends, 0 if helper in BE and may_be_subject else 2)):
        return rest  # "What is a place to swim?"
    return [word, *kind, *rest[:subject], helper, *rest[subject:]]
