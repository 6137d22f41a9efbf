"""A path, worded as a question."""

import random
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from tellapart.data_builders.quiz import patterns
from tellapart.data_builders.quiz.lexicon import GAP, Ends, Lexicon, RelationWords
from tellapart.graphs.querying.predicates import PREPOSITIONS, Predicate, article, inflect, plural, stated_by
from tellapart.graphs.walking import Steps
from tellapart.modeling.english import ARTICLES

_TOPICS = ("\1", "\2")
_FIELD = re.compile(r"\{(\w+)\}")
_THINGS = ("thing", "one", "item", "entity")
_PEOPLE = ("person", "person", "people", "individual")
_TIMES = ("year", "date", "time", "day")
_PLACES = re.compile(r"\b(in|at|from|on|place|location|country|city|region|site|address|home)$")
_OPENINGS = ("can you tell me", "do you know", "please tell me", "I want to know", "so", "I wonder", "remind me")
_FILLERS = {
    "be": ("is", "are", "was", "were"),
    "do": ("does", "do", "did"),
    "that": ("that", "that", "which", "who"),
    "the": ("the", "the", ""),
    "of": ("of", "in", "in", "for", "on"),
    "which": ("which", "what"),
    "said": ("listed", "given", "known", "named", "recorded", "used", "found"),
}
Fields = dict[str, str | Callable[[], str]]


class Worded(NamedTuple):
    """A question, and where each topic's name starts and ends in it."""

    text: str
    spans: list[tuple[int, int]]


class _Leg(NamedTuple):
    """A step as far as its wording goes. `back` is 1 from tail to head."""

    words: RelationWords
    back: int
    ends: Ends
    starts: Ends

    def turned(self) -> "_Leg":
        return _Leg(self.words, 1 - self.back, self.starts, self.ends)


class QuestionWriter:
    """Writes sound English for a quiz or, if `loose`, the many ways in which people type, for training."""

    def __init__(self, lexicon: Lexicon, chance: random.Random, loose: bool) -> None:
        self._lexicon, self._chance, self._loose = lexicon, chance, loose

    def question(self, name: str, steps: Steps, denied: bool = False, foreign_at: int | None = None) -> Worded:
        """`denied` asks what is not so. The step at `foreign_at` is worded as a relation that the graph lacks."""
        legs = [self._leg(step) for step in steps]
        if foreign_at is not None:
            ends = self._chance.choice([Ends("what"), Ends("what"), Ends("who"), Ends("when")])
            back = int(self._sometimes(0.3))
            legs[foreign_at] = _Leg(self._chance.choice(self._lexicon.foreign), back, ends, legs[foreign_at].starts)
        return self._finished(self._question(legs, self._topic(legs[0], _TOPICS[0]), denied), [name])

    def both(self, names: Sequence[str], first: Steps, second: Steps) -> Worded:
        """A question for what meets two conditions. Paths of several steps must be the same."""
        legs, other = [self._leg(step) for step in first], self._leg(second[0])
        if first == second and (len(first) > 1 or self._sometimes(0.7, plain=0.7)):
            pair = f"{'both ' if len(first) > 1 or self._sometimes(0.6, plain=1) else ''}{_TOPICS[0]} and {_TOPICS[1]}"
            return self._finished(self._question(legs, pair, False), names)
        fields = self._fields(legs[0], self._predicate(legs[0]), _TOPICS[0]) | {
            "first": lambda: self._say("condition", legs[0], _TOPICS[0]),
            "second": lambda: self._say("condition", other, _TOPICS[1]),
            "x": lambda: self._say("phrase", legs[0], _TOPICS[0]),
            "bare": lambda: re.sub(r"^(the|an?) ", "", self._say("phrase", legs[0], _TOPICS[0])),
        }
        return self._finished(self._fill(patterns.BOTH, fields), names)

    def _leg(self, step: int) -> _Leg:
        return _Leg(self._lexicon.relations[step // 2], step % 2, *(self._lexicon.ends[it] for it in (step, step ^ 1)))

    def _question(self, legs: Sequence[_Leg], topic: str, denied: bool) -> str:
        last = legs[-1]
        if self._sometimes(0.2, plain=0.3 * denied):
            around = patterns.DENIALS if denied else patterns.REQUESTS
            return self._fill(around, self._fields(last, self._predicate(last), self._phrase(legs, topic)))
        if not denied and (together := self._there_and_back(legs, topic, as_question=True)):
            return together
        known = self._phrase(legs[:-1], topic)
        if denied:
            return self._say("denial", last, known)
        given, guessed = last.words.questions[last.back], last.words.loose_questions[last.back]
        if given and self._sometimes(0.4, plain=0.6):
            return self._chance.choice(given).replace(GAP, known)
        if guessed and self._sometimes(0.15):
            return self._chance.choice(guessed).replace(GAP, known)
        return self._say("question", last, known)

    def _phrase(self, legs: Sequence[_Leg], topic: str) -> str:
        if not legs:
            return topic
        together = self._there_and_back(legs, topic, as_question=False)
        return together or self._say("phrase", legs[-1], self._phrase(legs[:-1], topic))

    def _there_and_back(self, legs: Sequence[_Leg], topic: str, as_question: bool) -> str | None:
        """English has short forms for a relation followed out and back again."""
        if len(legs) < 2 or legs[-1].words is not legs[-2].words or legs[-1].back == legs[-2].back:
            return None
        if not self._sometimes(0.55, plain=0.7):
            return None
        there, back, known = legs[-2], legs[-1], self._phrase(legs[:-2], topic)
        shared, fellow = self._noun_for(there), self._noun_for(back)
        doing = [it for it in back.words.own + back.words.loose if it.form == "verb" and it.inverse != back.back]
        if self._loose and fellow and doing and not (shared and self._sometimes(0.5)):
            fields = self._fields(back, self._chance.choice(doing[:2] if self._sometimes(0.7) else doing), known)
            options = patterns.FELLOW_QUESTIONS if as_question else patterns.FELLOWS
            return self._fill(options, fields | {"n": self._counted(fellow)})
        if not shared:
            return None
        fields = self._fields(back, self._predicate(back), known) | self._noun_fields(shared)
        fields["condition"] = lambda: self._say("condition", there, known)
        return self._fill(patterns.SHARING_QUESTIONS if as_question else patterns.SHARING, fields)

    def _say(self, part: str, leg: _Leg, known: str) -> str:
        predicate = self._predicate(leg)
        options = getattr(patterns.PATTERNS[predicate.form, predicate.inverse != leg.back], part)
        fields = self._fields(leg, predicate, known)
        if part == "question" and predicate.inverse == leg.back and (adverb := self._adverb(leg, predicate)):
            if predicate.form == "noun":
                return f"{adverb} {self._chance.choice(_FILLERS['be'])} {self._say('phrase', leg, known)}"
            fields |= {"wh": adverb, "p": ""}
        if predicate.past and not self._loose:
            options = options.replace("{vs}", "{vd}").replace("does", "did").replace(" is ", " was ")
        if predicate.form == "verb" and not self._loose and not _has_passive(predicate):
            active = [it for it in _choices(options, False, True) if "{vn}" not in it]
            options = "|".join(active) or patterns.ACTIVE_CONDITION
        if part == "question" and " " in known and self._sometimes(0.08):
            options = re.sub(r"(\{v[sd]?\})", r"also \1", options)
        return self._fill(options, fields)

    def _adverb(self, leg: _Leg, predicate: Predicate) -> str | None:
        """ "When", "where" or "how much", in place of a preposition and its object."""
        if predicate.form == "noun" and not self._sometimes(0.3):
            return None
        if leg.ends.asked_by == "when" and self._sometimes(0.6, plain=0.6):
            return "when"
        if leg.ends.asked_by == "how many" and self._sometimes(0.5):
            return "how much"
        is_place = leg.ends.asked_by != "when" and _PLACES.search(predicate.words)
        return "where" if is_place and self._sometimes(0.2) else None

    def _predicate(self, leg: _Leg) -> Predicate:
        words = leg.words
        predicate = self._chance.choice(words.loose if words.loose and self._sometimes(0.4) else words.own)
        if predicate.form == "verb" and " " not in predicate.words and not words.chains and self._sometimes(0.15):
            # Many verbs also work the other way round: an issue features a story, which features in the issue.
            return Predicate(
                "verb", f"{predicate.words} {self._chance.choice(('in', 'in', 'on'))}", not predicate.inverse
            )
        return predicate

    def _noun_for(self, leg: _Leg) -> str | None:
        """What the relation calls the nodes at the end of this step."""
        for predicates in (
            leg.words.loose if self._sometimes(0.3) else (),
            leg.words.own,
            leg.words.loose * self._loose,
        ):
            if nouns := [it.words for it in predicates if it.form == "noun" and it.inverse == leg.back]:
                return self._chance.choice(nouns)
        return None

    def _kind(self, leg: _Leg, predicate: Predicate | None = None) -> str:
        """A noun for the nodes at the end of a step. It is often wrong, so that a model learns not to count on it."""
        says_it = predicate and predicate.form == "noun" and predicate.inverse == leg.back
        if not says_it and self._sometimes(0.45) and (noun := self._noun_for(leg)):
            return noun
        if leg.ends.asked_by in ("who", "when") and self._sometimes(0.7):
            return self._chance.choice(_PEOPLE if leg.ends.asked_by == "who" else _TIMES)
        if leg.ends.kinds and self._sometimes(0.7):
            return self._chance.choice(leg.ends.kinds[: self._chance.randint(1, len(leg.ends.kinds))])
        return self._chance.choice(self._lexicon.nouns if self._lexicon.nouns and self._sometimes(0.7) else _THINGS)

    def _topic(self, leg: _Leg, mark: str) -> str:
        if not self._sometimes(0.25):
            return mark
        return f"the {self._kind(leg.turned())} {mark}"

    def _fields(self, leg: _Leg, predicate: Predicate, known: str) -> Fields:
        first, *rest = words = predicate.words.split()
        is_person = leg.ends.asked_by == "who"
        could_be_person = is_person or (leg.ends.asked_by == "what" and self._sometimes(0.15))

        def who() -> str:
            return "who" if could_be_person and not self._sometimes(0.15) else "what"

        def kind() -> str:
            return self._counted(self._kind(leg, predicate))

        def wh() -> str:
            if self._sometimes(0.35 if is_person else 0.7):
                return f"{self._chance.choice(_FILLERS['which'])} {kind()}"
            if self._sometimes(0.15, plain=0.4):
                return self._chance.choice(("which of these", "which of the following", "which one"))
            return who()

        def it() -> str:
            if not self._loose or self._sometimes(0.05):
                return "someone" if is_person else "something"
            return f"{self._chance.choice(('the', 'the', 'the', '', '', 'a', 'other', 'all the'))} {kind()}"

        fields: Fields = {"x": known, "who": who, "wh": wh, "it": it, "kind": kind, "p": ""}
        fields["known"] = lambda: self._counted(self._kind(leg.turned()))
        fields["any"] = lambda: self._chance.choice(self._lexicon.nouns or _THINGS)
        if known in _TOPICS:
            fields["X"] = known
        if predicate.form == "noun":
            return fields | self._noun_fields(predicate.words)
        if predicate.form == "copula":
            has_preposition = words[-1] in PREPOSITIONS
            words = words if self._loose else _with_article(words)
            return fields | {"c": " ".join(words[: len(words) - has_preposition]), "p": words[-1] * has_preposition}
        tags = {"vs": "VBZ", "vd": "VBD", "vn": "VBN", "vg": "VBG"}
        return fields | {"v": first, "p": " ".join(rest)} | {name: inflect(first, tag) for name, tag in tags.items()}

    def _noun_fields(self, noun: str) -> Fields:
        counted = self._counted(noun)
        is_definite = counted != noun or self._sometimes(0.6, plain=0.3)
        return {"n": counted, "a_n": f"{'the' if is_definite else article(noun)} {counted}"}

    def _counted(self, noun: str) -> str:
        noun = plural(noun) if self._sometimes(0.5) else noun
        if self._lexicon.adjectives and self._sometimes(0.06):
            return f"{self._chance.choice(self._lexicon.adjectives)} {noun}"
        return noun

    def _fill(self, options: str, fields: Fields) -> str:
        def value(field: re.Match[str]) -> str:
            found = fields[field[1]] if field[1] in fields else self._chance.choice(_FILLERS[field[1]])
            return found if isinstance(found, str) else found()

        listed = _choices(options, self._loose, "X" in fields)
        if "X" not in fields and self._sometimes(0.3, plain=1):  # A long phrase reads best at the end.
            listed = [it for it in listed if it.endswith("{x}")] or listed
        return _FIELD.sub(value, self._chance.choice(listed))

    def _finished(self, text: str, names: Sequence[str]) -> Worded:
        if self._sometimes(0.04):
            text = f"{self._chance.choice(_OPENINGS)} {text}"
        text = " ".join(text.split()).rstrip("?. ")
        if not self._sometimes(0.5):
            text = f"{text[0].upper()}{text[1:]}?"
        whole, spans = "", {}
        for piece in re.split(f"({'|'.join(_TOPICS)})", text):
            if piece in _TOPICS:
                topic = _TOPICS.index(piece)
                piece = names[topic]
                spans[topic] = (len(whole), len(whole) + len(piece))
            whole += piece
        return Worded(whole, [spans[topic] for topic in range(len(names))])

    def _sometimes(self, share: float, plain: float = 0.0) -> bool:
        """True with a chance of `share` in loose wording, and of `plain` in a quiz."""
        return self._chance.random() < (share if self._loose else plain)


def _with_article(words: list[str]) -> list[str]:
    """A name leaves out the article of "a member of" and "the same as"."""
    if words == ["same", "as"]:
        return ["the", *words]
    is_noun = Predicate("noun", " ".join(words[:-1]), inverse=True) in stated_by(" ".join(words))
    return [article(words[0]), *words] if is_noun and words[0] not in (*ARTICLES, "part") else words


def _has_passive(predicate: Predicate) -> bool:
    """A town is "owned by" someone, but hardly "lived in by" or "had by" them."""
    return " " not in predicate.words and predicate.words != "have"


@cache
def _choices(options: str, loose: bool, has_name: bool) -> list[str]:
    sound, _, others = options.partition("||")
    listed = [it.strip() for it in (f"{sound}|{others}" if loose else sound).split("|")]
    return [it for it in listed if it and (has_name or "{X}" not in it)]
