"""What a question's words say: which relations it names, and whether it asks for what is not so."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from tellapart.data_builders.quiz.lexicon import MUTUAL, thesaurus
from tellapart.graphs.linking.negation import ASKS, Denials, denies
from tellapart.graphs.querying.predicates import NOT, PREPOSITIONS, forms_of, stated_by
from tellapart.inference.reasons.clauses import relation_words, verb_phrase
from tellapart.modeling.english import ARTICLES, BE, plain_words, stem

NAMED, HINTED = 1.0, 0.5

_SMALL_WORDS = PREPOSITIONS | ARTICLES | NOT | {"be", "have", "do", "may", "can"}
_VAGUE = re.compile(r"\b(related|see also|context|etymologically)\b|^(form of|derived from)$")
_CONTRARY = re.compile(r"\b(antonym|opposite|distinct|disjoint)\b")
_HIERARCHY = re.compile(
    r"^(is an?|isa|broader|narrower|has part)$|\b(sub ?class|subtype|kind|type|part) of$|located in$"
)
_OPPOSITION = re.compile(r"\b(opposite|antonym|contrary|instead|rather)\b", re.IGNORECASE)
_FRAME = re.compile(r"\b(all|each|one|some(one|thing)|that|and|both|kinds?|types?|example)\b", re.I)
_FILLERS = ARTICLES | BE | {"not", "never"}


@dataclass(frozen=True)
class Relation:
    """What a relation's name tells of it.

    Args:
        wordings, hints: The words of each way to name it, and of each way that is only close to it.
        phrase: Its words as they would stand between head and tail. Empty for a name that is a noun.
        vague: It says little more than that two things go together.
        contrary: It states what is not so.
        mutual: It holds both ways.
        hierarchy: A chain of it says what one edge of it would.
    """

    wordings: tuple[frozenset[str], ...]
    hints: tuple[frozenset[str], ...]
    phrase: tuple[str, ...]
    vague: bool
    contrary: bool
    mutual: bool
    hierarchy: bool


@cache
def relation_named(name: str) -> Relation:
    words = " ".join(relation_words(name))
    own = stated_by(words)
    keys = {it.key for it in own}
    close = [it for line in thesaurus() if any(it.key in keys for it in line.own) for it in line.own]
    wordings = tuple(filter(None, map(_content, [words, *(it.words for it in own)])))
    parts = [frozenset([word]) for wording in wordings for word in wording]
    return Relation(
        wordings=wordings,
        hints=(*parts, *filter(None, (_content(it.words) for it in close))),
        phrase=_bare(verb_phrase(relation_words(name)) or ""),
        vague=bool(_VAGUE.search(words)),
        contrary=bool(Denials(words).exist or _CONTRARY.search(words)),
        mutual=bool(MUTUAL.search(words) or MUTUAL.search(own[0].words)),
        hierarchy=bool(_HIERARCHY.search(words)),
    )


class Asking:
    """`denies` is true of "which is not" questions, and `contrasts` of any with a negation or an opposite in it."""

    def __init__(self, question: str) -> None:
        self._question = question
        self._words = {form for word in plain_words(question) for form in forms_of(word)}
        self.denies = denies(question)
        self.contrasts = bool(Denials(question).exist or _OPPOSITION.search(question))

    def fit(self, relation: Relation) -> float:
        """NAMED, HINTED or 0."""
        if relation.contrary and not self.contrasts:
            return 0.0
        for fit, wordings in ((NAMED, relation.wordings), (HINTED, relation.hints)):
            if any(all(not self._words.isdisjoint(forms_of(word)) for word in words) for words in wordings):
                return fit
        return 0.0

    def turns_round(self, relation: Relation, start: int, end: int, is_tail: bool) -> bool:
        """Whether the question puts the concept at this span at the other end of the relation than a fact does.

        Only the relation's own words, right beside the concept, count: "What eats mice?" or "What do mice eat?".
        """
        if relation.mutual or not relation.phrase or end > len(self._question):
            return False
        as_tail = _bare(self._question[:start])[-len(relation.phrase) :] == relation.phrase
        as_head = _bare(self._question[end:]) == relation.phrase or self._is_agent(relation, start)
        return as_tail != as_head and as_tail != is_tail

    def says_nothing_but(self, spans: Iterable[tuple[int, int]]) -> bool:
        """Whether it has only small words beside these spans, as in "Which of these is a river?"."""
        rest = self._question
        for start, end in spans:
            rest = rest[:start] + " " * len(rest[start:end]) + rest[end:]
        return not _content(_FRAME.sub(" ", ASKS.sub(" ", Denials(rest).replaced(" "))))

    def _is_agent(self, relation: Relation, start: int) -> bool:
        """As the mice are in "What is eaten by mice?"."""
        *_, verb, last = "", "", *(it for it in plain_words(self._question[:start]) if it not in _FILLERS)
        return last == "by" and any(_bare(it) == relation.phrase for it in forms_of(verb) - {verb})


def _bare(text: str) -> tuple[str, ...]:
    """Its stems. Participles stay, since "owned" turns round what "owns" says."""
    return tuple(it if it.endswith(("ed", "ing")) else stem(it) for it in plain_words(text) if it not in _FILLERS)


def _content(words: str) -> frozenset[str]:
    return frozenset(word for word in plain_words(words) if _SMALL_WORDS.isdisjoint(forms_of(word)))
