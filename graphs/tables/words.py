"""What the names of tables and columns say, in plain words."""

import re
from functools import lru_cache

from tellapart.graphs.linking.english import is_ordinary, singular_key, zipf
from tellapart.modeling.names import word_relation

_ID = re.compile(r"(?:^| )(?:id|uid|uuid|guid|key|code|number|no|nr|num|ref|fk|pk)$|^(?:id|fk|pk)(?: |$)")
# What programs add to a table's name, such as the date of an export.
_AROUND_A_KIND = re.compile(r"^(?:(?:tbl|tb|dim|dbo|public|all) )+|(?: (?:data|table|tbl|export|info|rows|\d+))+$")
_SAYS_NO_KIND = re.compile(r"(?:data|table|export|record|result|sheet|book|output|untitled|train|test)? ?\d*")
_SHORT_WORDS = {"id", "no", "to", "by", "of", "at", "in", "on", "is"}
_COMMON = 4.0
_LONGEST_RUN = 40  # letters


@lru_cache(4096)
def in_words(name: str) -> str:
    """`UnitPrice`, `UNIT_PRICE` and `unitprice` all read "unit price". An item of a list reads as the list."""
    name = re.sub(r"\[\d+\]", "", name).replace("#", " number ").replace("%", " percent ")
    words = word_relation(re.sub(r"[!-/:-@\[-`{-~]", " ", name)).split()
    return " ".join(part for word in words for part in _taken_apart(word)[1]) or name.strip() or "value"


def singular(words: str) -> str:
    """Of the word before "of", or else of the last."""
    first, of, rest = words.partition(" of ")
    start, space, last = first.rpartition(" ")
    known = "person" if last == "people" else singular_key(last)
    return start + space + (known if zipf(last) else re.sub(r"(?<=\w\w[^siu])s$", "", known)) + of + rest


def without_id(words: str) -> str:
    """The words of a column that holds ids, less the one that says so. Any other words stay as they are."""
    return _ID.sub("", words)


def kind_of(table: str, first_column: str) -> str:
    """A table whose name says nothing, such as `export.csv`, may still start with `employee id`."""
    kind = singular(_AROUND_A_KIND.sub("", in_words(table)))
    if not _SAYS_NO_KIND.fullmatch(kind):
        return kind
    first = in_words(first_column)
    return without_id(first) != first and without_id(first) or (kind if kind in ("book", "train", "test") else "record")


@lru_cache(4096)
def _taken_apart(run: str) -> tuple[float, tuple[str, ...]]:
    """The likeliest words in a run of letters, with the logarithm of their probability."""
    best: tuple[float, tuple[str, ...]] = zipf(run) - 9 if zipf(run) else -99, (run,)
    for end in range(2, len(run) - 1) if len(run) <= _LONGEST_RUN and not is_ordinary(run) else ():
        likelihood, rest = _taken_apart(run[end:])
        are_words = all(it in _SHORT_WORDS or len(it) > 2 and is_ordinary(it) for it in (run[:end], *rest))
        if are_words and zipf(rest[-1]) >= _COMMON:  # The German "Betrag" is no "bet rag".
            best = max(best, (likelihood + zipf(run[:end]) - 9, (run[:end], *rest)))
    return best
