"""A question's words, and the roles that `english.txt` gives them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tellapart.graphs.querying.predicates import forms_of, inflect, plural
from tellapart.inference.understanding.costs import data_lines

_TOKEN = re.compile(r"n['’]t\b|['’]s\b|(?<=s)['’](?= )|[^\W_]+?(?=n['’]t\b)|[^\W_]+|[,;:.?!<>=≥≤+]", re.IGNORECASE)
_SMALL = frozenset(("article", "be", "do", "have", "of", "link", "clause", "whose", "and", "stop", "ask"))
_DENYING = re.compile(r"^(un|non|in|im|ir|dis)(?=...)|(?<=...)less$")
_CLITICS = ("ca", "wo", "d", "ll", "m", "re", "ve")
_LONGEST_PHRASE = 5
# What the words between two mentions are like. The first role that one of them has decides.
_GAPS = ("or", "and", "whose", "naming", "stop", "of", "link", "have", "joins", "be", "clause", "do", "article")


class Token(NamedTuple):
    text: str
    word: str  # In lower case.
    start: int
    end: int


class Scale(NamedTuple):
    """What an adjective may measure. `nouns` have -1 where more of the adjective is a lower value."""

    nouns: tuple[tuple[str, int], ...]
    degree: str  # "plain", "more" or "most"


@cache
def _lines() -> dict[str, list[str]]:
    return {role: phrases.split(", ") for role, phrases in data_lines("english.txt", ": ")}


def _lines_of(start: str) -> dict[str, list[str]]:
    return {role.removeprefix(start): phrases for role, phrases in _lines().items() if role.startswith(start)}


@cache
def _roles() -> dict[str, set[str]]:
    roles: dict[str, set[str]] = defaultdict(set, {**{it: {"stop"} for it in ",;:.?!"}, "'s": {"whose"}})
    for role, phrases in _lines().items():
        for phrase in phrases if not role.startswith(("scale ", "asks ", "dates ", "units ")) else ():
            first, _, rest = phrase.partition(" ")
            tags = ("VBZ", "VBD", "VBN", "VBG") if role == "joins" else ()
            for form in (phrase, *(f"{inflect(first, tag)} {rest}".strip() for tag in tags)):
                roles[form].add(role)
            if role in ("light", "general", "class", "literal") and (len(phrase) > 3 or role == "literal"):
                roles[plural(phrase)].add(role)
    return dict(roles)


def roles_of(phrase: str) -> set[str]:
    return _roles().get(phrase, set())


def is_small(word: str) -> bool:
    return not _SMALL.isdisjoint(roles_of(word))


@cache
def scales() -> dict[str, Scale]:
    """By phrase, such as "oldest", "least expensive", "older", "how old" or "when"."""
    found: dict[str, Scale] = {}
    for adjective, listed in _lines_of("scale ").items():
        nouns = tuple((it.lstrip("-"), -1 if it[0] == "-" else 1) for it in listed)
        turned = tuple((noun, -sign) for noun, sign in nouns)
        found |= {f"how {adjective}": Scale(nouns, "plain"), adjective: Scale(nouns, "plain")}
        found |= {inflect(adjective, "JJR"): Scale(nouns, "more"), inflect(adjective, "JJS"): Scale(nouns, "most")}
        found |= {f"more {adjective}": Scale(nouns, "more"), f"less {adjective}": Scale(turned, "more")}
        found |= {f"most {adjective}": Scale(nouns, "most"), f"least {adjective}": Scale(turned, "most")}
        if adjective in ("first", "initial", "last"):
            found[adjective] = Scale(nouns, "most")
        if adjective == "recent":
            found["most recently"] = Scale(nouns, "most")
    found["eldest"] = found["oldest"]
    asks = _lines_of("asks ").items()
    return found | {phrase: Scale(tuple((it, 1) for it in nouns), "plain") for phrase, nouns in asks}


def without_denial(word: str) -> str:
    """As "paid" is of "unpaid", and "cord" of "cordless"."""
    return _DENYING.sub("", word)


def life_event(words: Sequence[str]) -> str:
    """What the date of this name is: "birth", "ending" or neither."""
    return next((event for event, own in _lines_of("dates ").items() if not {*own}.isdisjoint(words)), "")


@cache
def _units() -> dict[str, tuple[str, float]]:
    listed = ((measured, *it.split()) for measured, own in _lines_of("units ").items() for it in own)
    return {unit: (measured, float(size)) for measured, unit, size in listed}


def unit_of(word: str) -> tuple[str, float] | None:
    """What it measures, and its size."""
    return next((_units()[it] for it in (word, word.removesuffix("s"), *forms_of(word)) if it in _units()), None)


class Sentence:
    """A question as tokens. A span is the position of its first token and that after its last."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [Token(it[0], _word(it[0]), *it.span()) for it in _TOKEN.finditer(text)]
        self.words = [it.word for it in self.tokens]
        ends = range(len(self.words) + 1)
        self.phrases = {
            (start, end): " ".join(self.words[start:end])
            for start in ends
            for end in ends[start + 1 : start + 1 + _LONGEST_PHRASE]
        }
        self.gap, self.cue = cache(self._gap), cache(self._cue)

    def has(self, at: int, *roles: str) -> bool:
        return 0 <= at < len(self.words) and not roles_of(self.words[at]).isdisjoint(roles)

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The tokens that these characters touch."""
        inside = [at for at, it in enumerate(self.tokens) if it.start < end and start < it.end]
        return (inside[0], inside[-1] + 1) if inside else (0, 0)

    def typed(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[end - 1].end]

    def opens(self, at: int) -> bool:
        """Whether a sentence starts here."""
        return at == 0 or self.words[at - 1] in ".?!:"

    def is_code(self, at: int) -> bool:
        """Whether a small word is typed like a name, as "IT", "Will" and the "ca" of "in ca" are."""
        text, word, start, end = self.tokens[at]
        if word in _CLITICS and not {"'", "’"} & {*self.text[max(start - 1, 0) : end + 2]}:
            return True
        is_capital = text.isupper() or (text.istitle() and self.has(at, "do") and not self.text.istitle())
        return is_capital and word not in ("i", "and") and not (self.opens(at) or self.text.isupper())

    def _cue(self, start: int, end: int) -> tuple[str, bool]:
        """The last small word that is no article, and whether the words tie two things, as "linked to" does."""
        is_tied = any(self.has(at, "joins") and self.word(at + 1) in ("to", "with") for at in range(start, end))
        return next((it for it in self.words[start:end][::-1] if is_small(it) and it not in ("the", "a")), ""), is_tied

    def _gap(self, start: int, end: int) -> str:
        roles = {role for word in self.words[start:end] for role in roles_of(word)}
        if "as" in self.words[start:end] or (roles - {"article", "clause", "person", "ask", "not"} == {"be"}):
            return "be"
        found = next((it for it in _GAPS if it in roles), "none")
        return {"naming": "be", "have": "link", "joins": "link", "do": "link"}.get(found, found)


def _word(text: str) -> str:
    word = text.lower().replace("’", "'")
    return "'s" if word == "'" else word
