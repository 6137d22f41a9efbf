"""How well a span matches the names that share its words, whatever sentence it stands in."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import regex

from tellapart.graphs.linking.english import is_ordinary, lemma_table, singular_key, zipf
from tellapart.graphs.linking.form_index import Form, FormIndex, Variant
from tellapart.graphs.linking.links import Match, NeverLink
from tellapart.graphs.linking.words import (
    WORD,
    Word,
    commonness,
    counted,
    signed,
    without_possessive,
    word_of,
    words_of,
)
from tellapart.modeling.names import surface_key

COMMON = 4.5  # On the Zipf scale: about the 3,000 commonest words.
TECHNICAL = 4.3
# Punctuation that parts two phrases. A full stop after one or two letters, as in "St. Louis", does not.
BREAK = regex.compile(r'[,;:!?()\[\]{}"“”—…/]|(?<=\w{3})\.(?!\d)|\s[-–]+\s|\n\s*\n')
_HEAD_ENDS = regex.compile(r",|\s(?:of\b|\()", regex.IGNORECASE)
_WRONG_CASE = 0.3
_MOST_SENSES = 3


class Place(IntEnum):
    """Where a span stands, which decides what its capitals mean."""

    INSIDE = 0
    OPENING = 1  # of a sentence
    WHOLE = 2  # It is all of a choice.


class Needs(IntEnum):
    """What the sentence must show before a common word links to a rarer node."""

    NOTHING = 0
    A_NOUN = 1
    SUPPORT = 2


class Candidate(NamedTuple):
    node: int
    score: float
    match: Match
    is_own_name: bool
    needs: Needs


class _Likeness(NamedTuple):
    tier: int  # A span links only through the lowest tier that it has.
    score: float
    match: Match


_AS_WRITTEN = _Likeness(0, 1.0, "as written")
_PLURAL = _Likeness(0, 0.95, "lemma")
_RESPELT = _Likeness(0, 0.95, "spelling")
_OTHER_ACCENTS, _OTHER_FILLERS = 1, 2  # The tiers of those two, where more differs.
_INVERTED = _Likeness(2, 0.92, "word order")
_LEMMA = _Likeness(2, 0.85, "lemma")
_REORDERED = _Likeness(3, 0.82, "word order")
_MISSPELT = _Likeness(4, 0.8, "spelling")
_INITIALS = 5


def candidates(index: FormIndex, never: NeverLink, span: str, place: Place) -> tuple[Candidate, ...]:
    """The nodes that `span` may name, the closest first."""
    is_simple = _is_simple(span)
    words = list(map(index.read, span.split() if is_simple else WORD.findall(span)))
    forms, found = index.forms(words), []
    if is_simple and not never and (simple := _simple_candidates(span, words, forms, place)) is not None:
        return simple
    for form in forms:
        if form.variant == Variant.INITIALS:
            if span == form.text and not is_ordinary(words[0].plain) and not never.blocks(words):
                needs = Needs.NOTHING if place == Place.WHOLE else Needs.SUPPORT
                found.append(((False, True, _INITIALS, False), Candidate(form.node, 0.6, "abbreviation", False, needs)))
            continue
        text = form.text.lower() if index.is_in_capitals else form.text
        theirs = words_of(text)
        if not (likeness := _likeness(span, words, text, theirs, form.variant, place)):
            continue
        case = case_agreement(words, theirs, place, index.is_in_capitals)
        if never.blocks(words, theirs) or not _may_link(words, theirs, likeness, case, place):
            continue
        if surface_key(without_possessive(span)) == surface_key(text):
            likeness = likeness._replace(match="as written")
        found.append((_rank(form, likeness, case), _candidate(index, form, words, likeness, case, place)))
    if not found and "−" in span:  # A true minus sign is a word of its own, which a hyphen is not.
        return candidates(index, never, span.replace("−", "-"), place)
    best = min((rank for rank, _ in found), default=None)
    kept = sorted((it for rank, it in found if rank == best), key=lambda it: (-it.score, it.node))
    of_node = {it.node: it for it in reversed(kept)}
    kept = [it for it in kept if of_node[it.node] is it]
    if len(kept) > 1 and kept[0].match == "short name":
        # The span leaves open which is meant. The nodes with the most facts are the likeliest.
        likeliest = sorted(kept, key=lambda it: -it.node)
        sure = _MOST_SENSES if len(kept) <= _MOST_SENSES else 1
        kept = [
            it._replace(score=0.85 * it.score, needs=it.needs if rank < sure else Needs.SUPPORT)
            for rank, it in enumerate(likeliest)
        ]
    return tuple(kept)


def _is_simple(text: str) -> bool:
    return text.isascii() and text.islower() and text.replace(" ", "").isalpha()


def _simple_candidates(
    span: str, words: Sequence[Word], forms: Sequence[Form], place: Place
) -> tuple[Candidate, ...] | None:
    """The commonest case, quickly: plain words that are a name as written, among names of plain words. Else None."""
    if not forms or not (place == Place.WHOLE or any(word.has_content for word in words)):
        return ()
    exact, plural, singular = [], [], singular_key(span)
    for node, text, is_alias, variant in forms:
        if is_alias or (text != span and not _is_simple(text) and variant == Variant.FULL):
            return None
        if variant == Variant.FULL and text == span:
            exact.append(Candidate(node, _AS_WRITTEN.score, _AS_WRITTEN.match, True, Needs.NOTHING))
        elif variant == Variant.FULL and (singular_key(text) == singular or span == f"{text}s"):
            plural.append(Candidate(node, _PLURAL.score, _PLURAL.match, True, Needs.NOTHING))
    return (*exact, *plural) if exact else None


def _rank(form: Form, likeness: _Likeness, case: float) -> tuple[bool, bool, int, bool]:
    return case <= _WRONG_CASE, form.variant != Variant.FULL, likeness.tier, case < 1


def _candidate(
    index: FormIndex, form: Form, words: Sequence[Word], likeness: _Likeness, case: float, place: Place
) -> Candidate:
    score, match = likeness.score * case * (0.95 if form.is_alias else 1), likeness.match
    if form.variant == Variant.JOINED:
        score, match = 0.95 * score, "spelling"
    elif form.variant != Variant.FULL:
        score, match = score * (0.9 if form.variant == Variant.UNBRACKETED else 0.85), "short name"
    if form.is_alias and len(words) == 1 and len(words[0].plain) <= 3:
        score *= 0.85  # A few letters stand for many things.
    is_own_name = not form.is_alias and form.variant == Variant.FULL
    needs = Needs.NOTHING
    if place != Place.WHOLE and not (is_own_name and (case == 1 or likeness.score > _LEMMA.score)):
        needs = _needs(words, words_of(index.names[form.node]), form, likeness, place)
    return Candidate(form.node, score, match, is_own_name, needs)


def _needs(words: Sequence[Word], name: Sequence[Word], form: Form, likeness: _Likeness, place: Place) -> Needs:
    if any(word.is_acronym for word in words) or commonness(words) < COMMON:
        return Needs.NOTHING
    if place == Place.INSIDE and words[0].text[0].isupper() and form.text[0].isupper():
        return Needs.NOTHING  # Its capital marks it as a name.
    if likeness.score <= _LEMMA.score:
        return Needs.SUPPORT
    if commonness(name) > commonness(words) - 0.5:
        return Needs.NOTHING
    is_piece = {word.hash for word in words} < {word.hash for word in name}
    return Needs.SUPPORT if is_piece and form.variant != Variant.UNBRACKETED else Needs.A_NOUN


def _may_link(words: Sequence[Word], theirs: Sequence[Word], likeness: _Likeness, case: float, place: Place) -> bool:
    """Stop words alone link as a whole choice, or by their capitals: "ALL", or "It" inside a sentence."""
    if place == Place.WHOLE or any(word.has_content for word in words):
        return True
    is_marked = any(word.is_acronym or word.text[0].isupper() and len(word.text) > 1 for word in words[1:])
    is_marked |= words[0].is_acronym or (place == Place.INSIDE and words[0].text.istitle() and len(words[0].text) > 1)
    is_marked |= len(words) > 1 and words[0].text.isupper() and not words[1].text.isalnum()  # "A-"
    return is_marked and likeness.match == "as written" and case == 1


def case_agreement(ours: Sequence[Word], theirs: Sequence[Word], place: Place, ignore_case: bool = False) -> float:
    """1 where the case is the name's, a little less where it may be a habit of typing, and little where it matters."""
    if ignore_case:
        return 1.0
    if len(ours) == len(theirs) == 1 and theirs[0].is_acronym:
        word, name = ours[0], theirs[0]
        if word.text.startswith(name.text):
            return 1.0
        is_same = word.plain.removesuffix("s") == name.plain or word.plain == name.plain
        if is_same and word.is_acronym:
            return 0.9
        is_word = is_ordinary(word.plain) or len(name.plain) < 3 and word.plain.isalpha()
        return 0.8 if word.plain == name.plain and not is_word else _WRONG_CASE
    of_hash, agreement = {word.hash: word for word in theirs}, 1.0
    for at, word in enumerate(ours):
        name = of_hash.get(word.hash, word)
        if word.text == name.text:
            continue
        if name.text == "A" and word.text == "a" and place != Place.WHOLE and at == len(ours) - 1:
            agreement = min(agreement, 0.6)  # It may be the article.
        elif word.is_acronym != name.is_acronym:
            agreement = min(agreement, 0.8)
        elif word.text[0].isupper() != name.text[0].isupper():
            opens = at == 0 and place != Place.INSIDE and word.text[0].isupper()
            agreement = min(agreement, 1.0 if opens or (len(theirs) > 1 and name is theirs[0]) else 0.95)
    return agreement


def _likeness(
    span: str, words: Sequence[Word], text: str, theirs: Sequence[Word], variant: Variant, place: Place
) -> _Likeness | None:
    key, their_key = surface_key(span), surface_key(text)
    if key == their_key:
        return _AS_WRITTEN
    if not words or (place != Place.WHOLE and not set(BREAK.findall(span)) <= set(BREAK.findall(text))):
        return None
    if signed(span) != signed(text):
        return None
    if _letters(words) != _letters(theirs) and not (span.islower() and any(it.plain == "a" for it in words)):
        return None
    has_other_fillers = sum(it.is_filler for it in words) != sum(it.is_filler for it in theirs)
    has_other_marks = key.isascii() != their_key.isascii() or signed(span, dashes=True) != signed(text, dashes=True)
    tier = _OTHER_FILLERS if has_other_fillers else _OTHER_ACCENTS * has_other_marks
    ours, theirs = counted(words), counted(theirs)
    if variant == Variant.GAPPED:
        theirs = [word for word in theirs if any(word.hash == own.hash for own in ours)]
    keys, their_keys = ([key for word in it for key in word.keys] for it in (ours, theirs))
    is_misspelt = any(word.hash != word_of(word.text).hash and not _is_plural(word) for word in ours)
    if keys == their_keys:
        if is_misspelt:
            return _MISSPELT
        plain, their_plain = (" ".join(word.plain for word in it) for it in (ours, theirs))
        if plain.replace(" ", "") == their_plain.replace(" ", ""):
            return _RESPELT._replace(tier=tier)
        if singular_key(plain) == singular_key(their_plain) or plain.removesuffix("s") == their_plain:
            return _PLURAL._replace(tier=tier)
        if len(keys) == 1 and keys[0].isdigit():  # "I" and "IV" are numbers only beside other words.
            return None
        differing = [pair for pair in zip(plain.split(), their_plain.split(), strict=False) if pair[0] != pair[1]]
        is_inflected = any(_lemma(one) == _lemma(other) for one, other in differing)
        return _LEMMA if is_inflected else _RESPELT._replace(tier=max(tier, _OTHER_ACCENTS))
    if len(ours) < 2 or [key for key in keys if key.isdigit()] != [key for key in their_keys if key.isdigit()]:
        return None
    is_rotation = any(keys[at:] + keys[:at] == their_keys for at in range(len(keys)))
    # "Left to right shunt" is not "right to left shunt", nor "dog house" "house dog".
    if not (is_rotation or all(word.has_content for word in ours)) or not (
        ours[0].has_content and ours[-1].has_content
    ):
        return None
    if _head(span) == _head(text) and is_rotation:
        return _MISSPELT if is_misspelt else _INVERTED
    is_technical = min(zipf(word.plain) for word in ours) < TECHNICAL
    if is_technical and not is_misspelt and (len(ours) > 2 or place == Place.WHOLE):
        return _REORDERED
    return None


def _lemma(plain: str) -> str:
    return lemma_table().get(plain, plain)


def _is_plural(word: Word) -> bool:
    return word.text.endswith("s") and word_of(word.text[:-1]).hash == word.hash


def _letters(words: Sequence[Word]) -> int:
    """How many times "A" stands as a letter and not as an article, as in "influenza A virus"."""
    return sum(word.text == "A" for word in words[1:-1])


def _head(text: str) -> int:
    """The word that the others describe: "cancer" in "lung cancer", "cancer of the lung" and "cancer, lung"."""
    words = words_of(_HEAD_ENDS.split(text, 1)[0])
    return words[-1].hash if words else 0
