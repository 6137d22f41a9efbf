"""Faults that show in a statement's own words, and for which a generator writes it again."""

import re
from collections import Counter
from collections.abc import Iterable

from .english import BE, main_stems, plain_words, stem

_CLAUSE = re.compile(r"[^,:;.!?]+")
_WORD = re.compile(r"[^\W_]+")
_PRONOUNS = main_stems("i you he she it we they one there this that")
_LONGEST_SUBJECT = 30  # Characters. A longer choice is seldom named, and is no start for a sentence.
_SAME_START = 4  # Letters, as "relax" has with "relaxation".


def circle_start(statement: str, facts: Iterable[str]) -> int | None:
    """Where a clause's whole subject starts to come back, as in "A bridge is a bridge of stone".

    It may if it does so in one of the `facts` too, as in "Mexico is the country of Mexico City".
    """
    doubled = [{it for it, count in Counter(map(stem, plain_words(fact))).items() if count > 1} for fact in facts]
    for clause in _CLAUSE.finditer(statement):
        words = list(_WORD.finditer(statement, *clause.span()))
        if verb := next((it for it in words[1:] if it[0] in BE), None):
            # To bar "not" would turn the sense round.
            subject = main_stems(statement[clause.start() : verb.start()]) - {"not"}
            comes_back = subject <= main_stems(statement[verb.end() : clause.end()])
            if comes_back and not any(subject <= it for it in (_PRONOUNS, *doubled)):
                return next(
                    (it.start() for it in words if it.start() > verb.end() and main_stems(it[0]) & subject), None
                )
    return None


def leaves_out(statement: str, choice: str) -> bool:
    """Whether it has no form of any main word of a short choice."""
    said, wanted = plain_words(statement), main_stems(choice)
    starts = {it[:_SAME_START] for it in plain_words(choice) if stem(it) in wanted}
    is_there = any(stem(it) in wanted or it[:_SAME_START] in starts for it in said)
    return bool(wanted) and len(choice) <= _LONGEST_SUBJECT and not is_there
