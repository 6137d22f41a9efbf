"""What a question's words say: which relations it names, and whether it asks for what is not so."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import lemminflect

from tellapart.data_builders.quiz.lexicon import MUTUAL, thesaurus
from tellapart.data_builders.quiz.predicates import PREPOSITIONS, stated_by
from tellapart.inference.reasons.clauses import relation_words, verb_phrase

NAMED, HINTED = 1.0, 0.5

_SMALL_WORDS = PREPOSITIONS | set("a an the be have do may can not no never".split())  # noqa: SIM905
_VAGUE = re.compile(r"\b(related|see also|context|etymologically)\b|^(form of|derived from)$")
_CONTRARY = re.compile(r"\b(not|no|never|cannot|lacks?|antonym|opposite|distinct|disjoint)\b")
_HIERARCHY = re.compile(
    r"^(is an?|isa|broader|narrower|has part)$|\b(sub ?class|subtype|kind|type|part) of$|located in$"
)
_NEGATION = re.compile(
    r"\b(not|never|cannot|except|neither|ha(?:s|ve|d) no|false|incorrect|untrue|least likely|unlikely)\b|n['’]t\b", re.I
)
_OPPOSITION = re.compile(r"\b(no|opposite|antonym|contrary|instead|rather|without|lacks?)\b", re.IGNORECASE)
_ASKS = re.compile(r"\b(which|what|who|whom|whose|where|following|these|name|pick|choose|select)\b", re.IGNORECASE)
_FRAME = re.compile(r"\b(all|each|one|some(one|thing)|that|and|both|kinds?|types?|example)\b", re.I)
_CLAUSE_END = re.compile(
    r"[,;]|\b(?-i:if|when|because|since|but|so|while|although|though|unless|after|before)\b"
    r"|\b(?:and|or)(?= (?:(?:is|are|was|were|do|does|did|can|will|has|have) ?)?(?:not|never|n['’]t)\b)",
    re.IGNORECASE,
)
_FILLERS = frozenset("a an the is are was were not never".split())  # noqa: SIM905
_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.?!])\s+(?=[A-Z])")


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
        contrary=bool(_CONTRARY.search(words)),
        mutual=bool(MUTUAL.search(words) or MUTUAL.search(own[0].words)),
        hierarchy=bool(_HIERARCHY.search(words)),
    )


class Asking:
    """`denies` is true of "which is not" questions, and `contrasts` of any with a negation or an opposite in it."""

    def __init__(self, question: str) -> None:
        self._question = question
        self._words = {form for word in _words(question) for form in _forms(word)}
        self.denies = denies(question)
        self.contrasts = bool(_NEGATION.search(question) or _OPPOSITION.search(question))

    def fit(self, relation: Relation) -> float:
        """NAMED, HINTED or 0."""
        if relation.contrary and not self.contrasts:
            return 0.0
        for fit, wordings in ((NAMED, relation.wordings), (HINTED, relation.hints)):
            if any(all(not self._words.isdisjoint(_forms(word)) for word in words) for words in wordings):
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
        return not _content(" ".join(_words(_FRAME.sub(" ", _ASKS.sub(" ", _NEGATION.sub(" ", rest))))))

    def _is_agent(self, relation: Relation, start: int) -> bool:
        """As the mice are in "What is eaten by mice?"."""
        *_, verb, last = "", "", *(it for it in _words(self._question[:start]) if it not in _FILLERS)
        return last == "by" and any(_bare(it) == relation.phrase for it in _forms(verb) - {verb})


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _bare(text: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in _words(text) if word not in _FILLERS)


def denies(question: str) -> bool:
    """Only the clause that asks counts: "Where do you go if you do not feel well?" asks for what is so."""
    if re.search(r"\b(NOT|EXCEPT)\b", question) and not question.isupper() or re.search(r"\bexcept\W*$", question):
        return True
    sentences = _SENTENCE_END.split(question.strip())
    asking = next((it for it in reversed(sentences) if it.endswith("?")), sentences[-1])
    # After the word that asks, a comma before a capital is inside a name or a list of them. So is a "But".
    start = found.start() if (found := _ASKS.search(asking)) else len(asking)
    clauses = _CLAUSE_END.split(asking[:start] + re.sub(r",(?= [A-Z])", "", asking[start:]))
    return any(_NEGATION.search(it) for it in [it for it in clauses if _ASKS.search(it)] or clauses[-1:])


def _content(words: str) -> frozenset[str]:
    return frozenset(word for word in words.split() if _SMALL_WORDS.isdisjoint(_forms(word)))


@cache
def _forms(word: str) -> frozenset[str]:
    return frozenset([word, *(lemma for lemmas in lemminflect.getAllLemmas(word).values() for lemma in lemmas)])
