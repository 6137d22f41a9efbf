"""What a question asks for: which part of a draft's tree is its root."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tellapart.graphs.querying.predicates import is_a
from tellapart.inference.understanding.costs import Feature
from tellapart.inference.understanding.drafts import Draft, Mention
from tellapart.inference.understanding.english import Sentence, is_small
from tellapart.inference.understanding.grammar import is_participle


class Ask(NamedTuple):
    """The token that asks, such as "which" or "list". With `is_whether`, the question wants yes or no."""

    at: int
    is_whether: bool = False


def ask_of(sentence: Sentence, draft: Draft) -> Ask:
    """Of several sentences, the last that asks for something counts: "Who won? Give me the name." asks for names."""
    inside = {at for it in draft.mentions if it.sense.type in ("name", "value") for at in range(*it.sense[:2])}
    ends = {it.sense.end: it.sense.type for it in draft.mentions}
    openers = {it.start for it in draft.words if it.role in ("request", "sort", "count")}
    asks: list[Ask] = []
    has_asked = False
    for at in range(len(sentence.words)):
        is_after_a_name = not inside.isdisjoint((at - 2, at - 1)) and sentence.tokens[at].text.islower()
        opens = sentence.opens(at) and at not in inside and not is_after_a_name  # "Acme Inc. is owned by whom?"
        has_asked = has_asked and not opens
        is_relative = ends.get(at, "verb") != "verb" and sentence.has(at, "clause", "whose")
        is_relative = is_relative and at + 1 < len(sentence.words) and not sentence.has(at + 1, "stop")
        is_request = at in openers and not any(it.sense.end <= at and not asks for it in draft.mentions[:1])
        if at in inside or has_asked:
            continue
        if is_request or (sentence.has(at, "ask") and not is_relative):
            asks, has_asked = [*asks, Ask(at)], True
        elif opens and sentence.has(at, "be", "do", "have") and sentence.word(at + 1) not in ("you", "i"):
            asks, has_asked = [*asks, Ask(at, True)], True
    asks = [it for it in asks if any(own.sense.start >= it.at for own in draft.mentions)] or asks
    is_whether = any(it in ("whether", "if") for it in sentence.words[:6]) and not sentence.has(0, "ask")
    return (asks[-1] if asks else Ask(-1))._replace(**({"is_whether": True} if is_whether else {}))


def roots(sentence: Sentence, draft: Draft, ask: Ask) -> Iterator[tuple[int, tuple[Feature, ...]]]:
    """The parts that may be asked for, each with what counts against it."""
    if ask.is_whether:
        yield next((it.part for it in draft.mentions if it.sense.type == "name"), draft.mentions[0].part), ()
        return
    named = {it.part for it in draft.mentions if it.sense.nodes or any(own.low == own.high for own in it.sense.ranges)}
    for part, feature in _askable(sentence, draft, ask).items():
        if part not in named:
            yield part, ((feature, 1),) * bool(feature)


def _askable(sentence: Sentence, draft: Draft, ask: Ask) -> dict[int, str]:
    later = [it for it in draft.mentions if it.sense.start >= ask.at and it.sense.type != "deed"]
    deeds = [it.sense.start for it in draft.mentions if it.sense.type == "deed"]
    phrase, has_ask_word = _first_phrase(sentence, later, deeds), sentence.has(ask.at, "ask")
    between = range(ask.at + 1, phrase[0].sense.start if phrase else 0)
    if has_ask_word and any(sentence.has(at, "do", "have") for at in between):  # "What does the owner audit?"
        phrase = []
    nouns, is_adjacent = list(filter(_is_noun, phrase)), not any(sentence.has(at, "be") for at in between)
    if sentence.word(ask.at) == "whose" and phrase and phrase[0].sense.start > ask.at:  # Not the noun, but its holder.
        return {it.gap: "" for it in nouns[-1:] if it.gap >= 0}
    is_value = (
        phrase and not nouns and phrase[-1].sense.type == "value" and (ask.at >= 0 or phrase[-1].sense.role != "sure")
    )
    # "What is for sale?", where the small word may be a part of the value.
    is_said_of = any(sentence.has(at, "link") or sentence.word(at) == "many" for at in (*between, between.stop))
    # "How many Fords" asks for what has that value.
    if is_value and (is_adjacent or is_said_of or sentence.word(ask.at) == "who" or phrase[-1].sense.role == "flag"):
        return {draft.parents[phrase[-1].part] if phrase[-1].part else 1: ""}
    # "Which rivers" and "how many rivers" ask for rivers and nothing else.
    is_fixed = bool(nouns) and is_adjacent and has_ask_word
    found = {it.part: "asked later" for it in later if _is_noun(it) and not is_fixed}
    found |= {it.part: "asked in a compound" for it in nouns}
    is_dated = len(nouns) > 1 and any(it.part == nouns[-1].part and it.sense.type == "number" for it in later)
    if nouns and phrase[-1].sense.type != "name":
        found[nouns[-1 - is_dated].part] = ""  # "Tasks due in May" are tasks.
    found |= {it.part: "" for it in nouns if it.sense.start == ask.at}  # "When", "who".
    if not is_fixed and (ask.at >= 0 or not nouns):
        is_gapless = nouns and not _ends_in_of(sentence, phrase[-1].sense.end)
        gaps = (part for it in draft.mentions for part in (it.gap, it.part) if part >= 0)
        found |= {
            it: "asked by a gap" + " after a noun" * bool(is_gapless) for it in gaps if not draft.mentioned >> it & 1
        }
    is_before_a_verb = draft.mentions[0].sense.type == "verb" and draft.mentions[0] in later  # "Who owns"
    # "Who placed order 7?" does not ask for the order, even if "placed" is passed over.
    is_passed = sentence.word(ask.at) == "who" and not is_small(sentence.word(ask.at + 1))
    objects = {it.part for it in phrase if is_passed and it.sense.start > ask.at + 1 and it.sense.type == "kind"}
    return {part: it for part, it in found.items() if not (is_before_a_verb and part) and part not in objects}


def _first_phrase(sentence: Sentence, mentions: list[Mention], deeds: list[int]) -> list[Mention]:
    """The mentions that stand side by side at the start, as in "oldest French client"."""
    phrase = mentions[:1] if mentions and mentions[0].sense.type != "verb" else []
    for before, mention in pairwise(mentions if phrase else ()):
        is_joined = sentence.gap(before.sense.end, mention.sense.start) == "none"
        is_joined &= not any(before.sense.end <= it < mention.sense.start for it in deeds)
        if (
            not is_joined
            or before.sense.role in ("person", "scale")
            or (mention.sense.type == "verb" and _is_noun(before))
            or ((_is_noun(before) or before.sense.type == "value") and _is_past(sentence, mention))
        ):
            break
        phrase.append(mention)
    return phrase


def _is_past(sentence: Sentence, mention: Mention) -> bool:
    """As "closed" is in "Which shop closed first?", even where a column has that name."""
    word = sentence.word(mention.sense.end - 1)
    return mention.sense.type == "field" and is_participle(word) and not is_a(word, "NOUN")


def _is_noun(mention: Mention) -> bool:
    return mention.sense.type in ("kind", "noun", "field") and mention.sense.role not in ("greatest", "least", "except")


def _ends_in_of(sentence: Sentence, end: int) -> bool:
    """As "what is Ann the manager of?" does."""
    return sentence.word(end) == "of" and all(sentence.has(at, "stop") for at in range(end + 1, len(sentence.words)))
