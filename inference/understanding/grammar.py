"""What a word's neighbours show of it: whether it is a noun or a verb, and which way a verb points."""

from typing import NamedTuple

from tellapart.graphs.querying.predicates import forms_of, inflect, is_a
from tellapart.inference.understanding.english import Sentence, is_small, scales

_CIRCUMSTANCES = ("in", "on", "at", "during", "from", "within")
_BEFORE_A_NOUN = ("link", "have", "not", "most", "fewest", "request", "distinct")


class MayBe(NamedTuple):
    """An adjective counts as a verb, since "is responsible for" says what a verb would."""

    noun: bool
    verb: bool
    likely_noun: bool


def can_be(word: str, part_of_speech: str) -> bool:
    return any(is_a(it, part_of_speech) for it in forms_of(word))


def is_participle(word: str) -> bool:
    return word.endswith("ed") or any(inflect(it, "VBN") == word for it in forms_of(word) if is_a(it, "VERB"))


def may_be(sentence: Sentence, start: int, end: int) -> MayBe:
    word, before = sentence.words[start], start - 1
    if end > start + 1:
        return may_be(sentence, start, start + 1)._replace(noun=True)
    is_inflected = word.endswith(("ed", "ing"))
    is_verb = can_be(word, "VERB") or word.endswith("ed") or is_small(word)
    is_noun = is_a(word, "NOUN") if is_inflected and is_verb else can_be(word, "NOUN")
    is_noun = is_noun or not (is_verb or is_a(word, "ADJ") or word.endswith("ly"))
    if not word.endswith("s") and sentence.has(before, "be") and sentence.has(end, "link"):
        return MayBe(False, True, False)
    if word.endswith("ing") and is_verb and sentence.has(end, "link") and not sentence.has(before, "article", "of"):
        return MayBe(False, True, False)
    is_before_a_degree = sentence.word(end) == "the" and sentence.has(end + 1, "most", "fewest")  # "Costs the most"
    if is_verb and (sentence.word(before) == "who" or (is_before_a_degree and sentence.word(before) != "which")):
        return MayBe(False, True, False)
    is_ranked = sentence.word(before).endswith("est") and sentence.word(before) in scales()
    if is_ranked and not (is_participle(word) or is_small(word)):
        return MayBe(True, False, True)  # "The oldest building"
    is_asked = sentence.word(before) == "which" and (sentence.opens(before) or sentence.has(before - 1, "link"))
    is_determined = sentence.has(before, "article", "whose", "of") and sentence.word(before) not in ("also", "ever")
    is_determined = is_determined or is_asked or sentence.word(before) == "many" or sentence.has(end, "of")
    if (is_noun or (is_verb and not is_small(word))) and not is_inflected and is_determined:
        return MayBe(True, sentence.word(before) == "both" and is_verb, True)
    earlier = sentence.word(before)
    is_likely = not start or sentence.has(before, *_BEFORE_A_NOUN) or earlier.isdigit() or is_a(earlier, "ADJ")
    return MayBe(is_noun, is_verb or not is_noun, is_noun and (is_likely or earlier in ("which", "more")))


def is_kind_noun(sentence: Sentence, at: int) -> bool:
    """Whether a noun may name a kind. One that describes another ("deputy mayor") or adds "in winter" does not."""
    word, after = sentence.words[at], sentence.word(at + 1)
    is_common = after.isalpha() and sentence.tokens[at + 1].text.islower() and not is_small(after)
    describes = is_common and can_be(after, "NOUN") and not after.endswith(("ed", "ing"))
    # After "which team" may come a verb that is also a noun.
    describes = describes and not (can_be(after, "VERB") and sentence.has(at - 1, "ask"))
    return can_be(word, "NOUN") and (word.endswith("s") or not (describes or sentence.word(at - 1) in _CIRCUMSTANCES))


def is_turned(sentence: Sentence, start: int, end: int, form: str) -> bool:
    """Whether what stands before the words is the object of a statement of this form, and not its subject."""
    word, before = sentence.words[start], start - 1
    if form == "copula":  # "A includes B" turns "B is included in A".
        return can_be(word, "VERB") and not (is_participle(word) or can_be(word, "NOUN") or sentence.has(end, "link"))
    while sentence.has(before, "not", "article") or sentence.word(before).endswith("ly"):
        before -= 1
    has_agent = "by" in sentence.words[end : end + 2] or sentence.word(0) == "by"
    return is_participle(word) and (has_agent or sentence.has(before, "be"))


def is_relative(sentence: Sentence, at: int) -> bool:
    """Whether a word such as "who" or "where" goes on from a noun, and does not ask."""
    is_last = at + 1 == len(sentence.words) or sentence.has(at + 1, "stop")
    is_first = all(sentence.has(it, "request", "polite", "article") for it in range(at))
    return sentence.has(at, "ask") and not (is_first or is_last or sentence.has(at - 1, "link", "stop", "of"))
