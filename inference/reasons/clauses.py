"""A fact as an English clause, whatever the style of its relation's name.

Every word of the name is kept and only small words are added, so that "may_treat" never becomes "treats".
"""

from functools import cache

from tellapart.graphs.linking.english import zipf
from tellapart.graphs.querying.predicates import (
    PREPOSITIONS,
    article,
    as_noun,
    inflect,
    is_a,
    name_words,
    singular,
    stated_by,
)
from tellapart.modeling.english import ARTICLES, BE, HAVE, MODALS

# Names from RDF, OBO, SKOS and ConceptNet whose words do not say what they mean.
_STANDARD = {
    "a": "is a kind of",
    "is a": "is a kind of",
    "isa": "is a kind of",
    "sub class of": "is a kind of",
    "subclass of": "is a kind of",
    "broader": "falls under",
    "narrower": "includes",
    "same as": "is the same as",
    "see also": "is related to",
    "antonym": "is the opposite of",
    "synonym": "means the same as",
    "at location": "can be found at",
    "causes desire": "makes one want",
    "has a": "has",
    "has context": "is a term in",
    "has prerequisite": "requires",
    "has subevent": "can involve",
    "has first subevent": "begins with",
    "has last subevent": "ends with",
    "motivated by goal": "is motivated by",
    "receives action": "can be",
}
_BEFORE_A_VERB = {"CapableOf": "can", "NotCapableOf": "cannot"}  # Elsewhere, "capable of" comes before a noun.
_MODALS = MODALS | {"cannot"}
_DONE_ONCE = frozenset(
    "born built composed created designed developed directed discovered educated established filmed formed founded "  # noqa: SIM905
    "invented killed painted produced published released written".split()
)
_ONE_OF_A_KIND = frozenset("author capital ceo director father head mayor mother opposite owner president".split())  # noqa: SIM905


def clause(head: str, relation: str, tail: str) -> str:
    """Such as "Avrel flows through Galdor" or "the capital of France is Paris"."""
    return " ".join(_pattern(relation).format(head=head, tail=tail, relation=relation).split())


def relation_words(relation: str) -> list[str]:
    """Without the type of the head that `disease_has_feature` gives."""
    words = name_words(relation)
    return words[1:] if words[1:2] in (["has"], ["is"]) and words[2:] and words[0] not in ("not", "never") else words


@cache
def _pattern(relation: str) -> str:
    words = relation_words(relation)
    if said := _BEFORE_A_VERB.get(relation) or verb_phrase(words):
        return f"{{head}} {said} {{tail}}"
    if not all(map(_is_english, words)):
        return '{head} has the link "{relation}" to {tail}'
    noun = " ".join(words[1:] if words[0] in ARTICLES else words)
    is_plural = "of" not in words and singular(words[-1]) != words[-1]
    return f"the {noun} of {{head}} {'include' if is_plural else 'is'} {{tail}}"


def verb_phrase(words: list[str]) -> str | None:
    """What stands between head and tail. None for a name that is a noun, a code or not English."""
    name, first, rest = " ".join(words), words[0], words[1:]
    if name in _STANDARD:
        return _STANDARD[name]
    if not all(word.isascii() and word.replace("'", "").isalnum() for word in words):
        return None
    if first in ("not", "never") and rest:
        return _denied(verb_phrase(rest) or f"has the {as_noun(rest).words}", first)
    if first in _MODALS or first in BE:
        return name
    if first in HAVE:
        if rest[1:] and stated_by(name)[0].past:  # "has won prize"
            return " ".join([first, rest[0], *_ending(rest)])
        is_whole = not rest or words[-1] in PREPOSITIONS or rest[0] in ("been", "no", "not") or rest[-1].endswith("ed")
        return name if is_whole else f"{first.replace('have', 'has')} the {as_noun(rest).words}"
    if first.endswith("ly") and rest and (said := verb_phrase(rest)):  # "negatively regulates"
        verb, _, others = said.partition(" ")
        return f"{verb} {first} {others}" if verb in BE else f"{first} {said}"
    if words[-1] == "than" or (not rest and is_a(first, "ADJ") and not is_a(first, "NOUN") and not is_a(first, "VERB")):
        return f"is {name}{' to' * (not rest and first not in PREPOSITIONS)}"
    if not rest and _is_mostly_a_verb(first):
        return inflect(first, "VBZ")
    predicate, ending = stated_by(name)[0], _ending(words)
    if predicate.form == "verb" and not predicate.inverse and not first.endswith("ing"):
        return " ".join([inflect(first, "VBZ") if is_a(first, "VERB") and not predicate.past else first, *ending])
    if not all(map(_is_english, words)) or (predicate.form == "noun" and not _joins(words)):
        return None
    if predicate.form == "noun" and words[-1] == "of" and first not in ("part", *ARTICLES):
        return f"is {'the' if words[-2] in _ONE_OF_A_KIND else article(first)} {name}"
    return " ".join(["was" if first in _DONE_ONCE else "is", first, *ending])


def _is_mostly_a_verb(word: str) -> bool:
    """ "Treated" is about as common as "treat", and "authored" far rarer than "author"."""
    return is_a(word, "VERB") and (past := inflect(word, "VBD")) != word and zipf(past) > zipf(word) - 0.4


def _joins(words: list[str]) -> bool:
    return words[0] in PREPOSITIONS or words[-1] in PREPOSITIONS


def _ending(words: list[str]) -> list[str]:
    """All but the first word. A noun at the end says what the tail is: "located in *the* country"."""
    start = max((at for at, word in enumerate(words) if word in PREPOSITIONS), default=0) + 1
    noun = words[start:]
    return [*words[1:start], "the", as_noun(noun).words] if noun and is_a(singular(noun[-1]), "NOUN") else words[1:]


def _denied(said: str, word: str) -> str:
    verb, _, rest = said.partition(" ")
    if verb in BE or verb in _MODALS:
        return f"{verb} {word} {rest}".replace("can not", "cannot")
    if word == "never":
        return f"never {said}"
    predicate = stated_by(verb)[0]
    if verb in HAVE or predicate.form == "verb":
        return f"{'did' if predicate.past else 'does'} not {'have' if verb in HAVE else predicate.words} {rest}"
    return f"not {said}"


def _is_english(word: str) -> bool:
    if len(word) < 3:
        return word in PREPOSITIONS | ARTICLES | {"id", "or"}
    return word.isalpha() and word.isascii() and (zipf(word) >= 2 or is_a(singular(word), "NOUN"))
