"""What a relation's name says, in forms from which questions can be written."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

import lemminflect

from tellapart.modeling.english import ARTICLES, BE, HAVE, MODALS
from tellapart.modeling.names import word_relation

PREPOSITIONS = frozenset(
    "about above across after against along among around as at before behind below between beyond by during for from "  # noqa: SIM905
    "in inside into near of on onto out outside over through to towards under upon with within".split()
)
NOT = frozenset(("not", "no", "never"))
_BE = BE | {"be", "been"}
# "worked at" is active and "located in" passive, which no dictionary form shows.
_INTRANSITIVE = frozenset(
    "act appear arrive begin belong come compete consist contribute depend die end fight flow go graduate grow happen "  # noqa: SIM905
    "interact lead lie live occur originate participate perform play report reside result retire serve start stay "
    "study travel vote work".split()
)
_PREFIXES = ("sub", "super", "pre", "post", "inter")
_ORDER_WORDS = ("first", "last")
_TIME_WORDS = ("date", "year", "time", "day", "month")
_NOMINAL_ENDINGS = (("ation", "ate"), ("ation", "e"), ("ation", ""), ("ion", "e"), ("ion", ""), ("ment", ""))


@dataclass(frozen=True)
class Predicate:
    """One way to state a fact: "S owns O" (verb), "S is located in O" (copula) or "the owner of S is O" (noun).

    `words` starts with the lemma of a verb, and ends with the singular of a noun. S is the head unless `inverse`.
    """

    form: Literal["verb", "copula", "noun"]
    words: str
    inverse: bool = False
    past: bool = field(default=False, compare=False)

    @property
    def key(self) -> tuple[str, str]:
        return self.form, self.words

    def turned(self, turn: bool = True) -> "Predicate":
        return replace(self, inverse=self.inverse != turn)


def name_words(relation: str) -> list[str]:
    """Without any signs: `dbo:birthPlace` and `BIRTH-PLACE` both give "birth" and "place"."""
    return re.findall(r"[^\W_]+(?:'\w+)?", word_relation(relation)) or [relation]


def stated_by(relation: str) -> list[Predicate]:
    """What the name says. The first is the name itself; the others follow from it, as "owner" from "owns"."""
    first, *others = _parsed(name_words(relation))
    return list(dict.fromkeys([first, *others, *(derived for it in (first, *others) for derived in _derived(it))]))


def implied_by(predicate: Predicate) -> list[Predicate]:
    """Looser ways to say it, which are often poor English and now and then just what people type."""
    words = predicate.words.split()
    if predicate.form == "verb":
        agent = [Predicate("noun", words[0], not predicate.inverse)] if is_a(words[0], "NOUN") else []
        return agent if len(words) == 1 else []
    if predicate.form == "copula":
        verb = _verb_of(words[0], "VBN")
        return [Predicate("verb", " ".join([verb, *words[1:]]), predicate.inverse)] if verb else []
    implied = []
    if len(words) > 1:  # "release year" is also a year, and when something was released.
        parts = [words[0], words[-1]] if "of" in words else [words[-1], words[0]]
        implied.append(replace(predicate, words=singular(parts[0])))
        if verb := _verb_behind(parts[1]):
            implied += [Predicate("copula", f"{inflect(verb, 'VBN')} in", predicate.inverse)] * 2
            implied.append(Predicate("verb", f"{verb} in", predicate.inverse))
        implied.append(replace(predicate, words=" ".join(parts[::-1]) if "of" in words else " of ".join(parts)))
    if not _verb_of_agent(words[-1]) and (verb := _verb_behind(words[-1])):
        implied += [
            Predicate("copula", f"{inflect(verb, 'VBN')} {it}", predicate.inverse) for it in ("as", "in", "with")
        ]
    return implied


@cache
def inflect(word: str, tag: str) -> str:
    if word.startswith("co-"):
        return f"co-{inflect(word[3:], tag)}"
    return next(iter(lemminflect.getInflection(word, tag)), word) if word.isalpha() else word


def plural(noun: str) -> str:
    head, of, rest = noun.partition(" of ")
    *first, last = head.split()
    return " ".join([*first, inflect(last, "NNS")]) + of + rest


def article(noun: str) -> str:
    return "an" if noun[0] in "aeio" else "a"


def singular(word: str) -> str:
    return _lemmas(word).get("NOUN", (word,))[0]


@cache
def forms_of(word: str) -> frozenset[str]:
    """The word and its dictionary forms: "lives" gives "live" and "life"."""
    return frozenset([word, *(lemma for lemmas in _lemmas(word).values() for lemma in lemmas)])


def is_word(word: str) -> bool:
    return bool(_lemmas(word))


def is_a(word: str, part_of_speech: str) -> bool:
    """Whether this is the dictionary form of a NOUN, VERB or ADJ."""
    return word in _lemmas(word).get(part_of_speech, ())


def _parsed(words: list[str]) -> list[Predicate]:
    if words in (["isa"], ["is"], ["is", "a"], ["is", "an"], ["a"]):
        return [*(Predicate("copula", f"a {it} of") for it in ("kind", "type")), Predicate("noun", "category")]
    if compound := _compound(words):
        return compound
    first, rest, last = words[0], words[1:], words[-1]
    if rest and first in MODALS:
        return _parsed(rest) if rest[0] in _BE or not is_a(rest[0], "VERB") else [Predicate("verb", " ".join(rest))]
    if rest and first in NOT:  # Only the name itself is sure to keep its meaning.
        return [Predicate("noun", f"{'-'.join(words)} link")]
    if rest and first in _BE:
        return _parsed(rest) if last in PREPOSITIONS else [Predicate("copula", " ".join(rest))]
    if rest and first in HAVE:
        if rest[0] in _BE or (_verb_of(rest[0], "VBN") and (last in PREPOSITIONS or not is_a(rest[0], "ADJ"))):
            return _parsed(rest)
        return [as_noun(rest)] if last not in PREPOSITIONS else [Predicate("verb", " ".join(["have", *rest]))]
    participle = _verb_of(first, "VBN")
    if participle and rest == ["by"]:
        return [Predicate("verb", participle, inverse=True, past=True)]
    if last == "of" and rest and not participle and not _verb_of(first, "VBZ"):
        is_adjective = len(words) == 2 and is_a(first, "ADJ") and not is_a(first, "NOUN")
        return [*[as_noun(words[:-1]).turned()] * (not is_adjective), Predicate("copula", " ".join(words))]
    if first in PREPOSITIONS:
        is_phrase = last in PREPOSITIONS
        return [Predicate("copula", " ".join(words))] if is_phrase else [as_noun(rest), Predicate("copula", first)]
    verb = _verb_of(first, "VBZ") or _verb_of(first, "VBD") or participle
    verb = verb or (first if is_a(first, "VERB") and (last in PREPOSITIONS or not is_a(first, "NOUN")) else None)
    if last in PREPOSITIONS:
        is_active = verb and (not participle or participle in _INTRANSITIVE)
        if is_active:
            return [Predicate("verb", " ".join([str(verb), *rest]), past=bool(participle))]
        return [Predicate("copula", " ".join(words))]
    if verb and "of" not in rest:
        links = [word for word in rest if word in PREPOSITIONS]
        if links:  # "located in country": the last words say what the tail is.
            end = len(words) - words[::-1].index(links[-1])
            return [*_parsed(words[:end]), as_noun(words[end:])]
        return [
            Predicate("verb", verb, past=bool(_verb_of(first, "VBD") or participle)),
            *([as_noun(rest)] if rest else []),
        ]
    if len(words) == 2 and (verb := _verb_of(last, "VBZ")) and first.endswith("ly"):
        return [Predicate("verb", f"{verb} {first}")]
    if len(words) == 1 and (verb := _verb_of(first, "VBG")) and not is_a(first, "NOUN"):
        return [Predicate("verb", verb)]
    return [as_noun(words)]


def _compound(words: list[str]) -> list[Predicate]:
    """Names whose first word does not tell their form, such as "sub class of", "last edited" and "older than"."""
    first, rest, last = words[0], words[1:], words[-1]
    if not rest or first in _BE | MODALS | HAVE | NOT:
        return []
    if first in _PREFIXES and rest[0] not in PREPOSITIONS and last == "of":
        return _parsed([first + rest[0], *rest[1:]])
    if first == "co":
        return [replace(it, words=f"co-{it.words}") for it in _parsed(rest)]
    is_purpose = words[:2] == ["used", "to"] and len(words) == 3 and is_a(last, "VERB")
    if is_purpose or last == "than" or first == "disjoint":  # The dictionary knows that one only as a verb.
        return [Predicate("copula", " ".join(words))]
    if _verb_of(rest[0], "VBN") in (None, rest[0]) or is_a(rest[0], "NOUN"):
        return []
    if first in _ORDER_WORDS or (first.endswith("ly") and is_a(first, "ADV")):
        if last in PREPOSITIONS:
            return [Predicate("copula", " ".join(words))]
        return [Predicate("copula", f"{first} {last} in")] if len(words) == 2 else []
    if len(words) == 2 and first in _TIME_WORDS:
        return [Predicate("copula", f"{last} {'in' if first in ('year', 'month') else 'on'}"), as_noun([last, first])]
    return [as_noun([last, first])] if len(words) == 2 and is_a(singular(first), "NOUN") else []


def as_noun(words: list[str]) -> Predicate:
    words = words[1:] if words[0] in ARTICLES and words[1:] else words
    return Predicate("noun", " ".join(words if "of" in words else [*words[:-1], singular(words[-1])]))


def _derived(predicate: Predicate) -> list[Predicate]:
    """The one who does a verb, and the verb that such a one does."""
    if predicate.form == "verb" and " " not in predicate.words:
        stem = inflect(predicate.words, "VBG").removesuffix("ing")
        agents = [stem + ending for ending in ("or", "er") if is_a(stem + ending, "NOUN")]
        return [Predicate("noun", agent, not predicate.inverse) for agent in agents[:1]]
    if predicate.form == "noun" and (verb := _verb_of_agent(predicate.words)):
        return [Predicate("verb", verb + " in" * (verb in _INTRANSITIVE), not predicate.inverse)]
    return []


def _verb_of_agent(noun: str) -> str | None:
    if not noun.endswith(("er", "or")) or is_a(noun, "VERB"):
        return None
    return _verb_of(noun[:-2] + "ing", "VBG", guess=False)


def _verb_behind(noun: str) -> str | None:
    stems = [noun, *(noun.removesuffix(ending) + stem for ending, stem in _NOMINAL_ENDINGS if noun.endswith(ending))]
    return _verb_of(noun, "VBG") or next((stem for stem in stems if is_a(stem, "VERB")), None)


def _verb_of(word: str, tag: str, guess: bool = True) -> str | None:
    """The verb of which `word` is this form. A word that the dictionary lacks is judged by its ending."""
    known = _lemmas(word)
    if guess and not known and word.isalpha() and word.endswith(("ed", "ates", "izes", "ises", "fies")):
        known = lemminflect.getAllLemmasOOV(word, "VERB")
    verbs = [verb for verb in known.get("VERB", ()) if verb != word or not is_a(word, "NOUN")]
    return next((verb for verb in verbs if word in lemminflect.getInflection(verb, tag)), None)


@cache
def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    return lemminflect.getAllLemmas(word)
