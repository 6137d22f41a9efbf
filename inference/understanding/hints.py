"""The path model's reading of a question. It has learnt more wordings than the vocabulary has, but ignores words."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tellapart.graphs.querying.predicates import forms_of
from tellapart.graphs.querying.query import Condition, Hop, Measure, Query, Things
from tellapart.graphs.walking import Steps
from tellapart.inference.understanding.english import Sentence, is_small, roles_of, scales
from tellapart.inference.understanding.grammar import is_kind_noun, may_be
from tellapart.inference.understanding.schema_senses import ONLY_NEAR
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.sorts import Sorts
from tellapart.inference.understanding.synonyms import listed_verbs

_CLEAR = 0.6  # A word with a likeness that costs less means just that.
_HARMLESS = frozenset(("light", "joins", "naming", "person", "request", "same", "distinct", "all"))


class Hint(NamedTuple):
    """A path from the topic at these characters. `lead` is how far it beats "the graph does not say", in logits."""

    start: int
    end: int
    nodes: tuple[int, ...]
    steps: Steps
    lead: float
    guessed_from: str = ""


def query_of(hint: Hint, sorts: Sorts) -> Query:
    things = Things(nodes=hint.nodes)
    for at, step in enumerate(hint.steps):
        is_back = at == 1 and step // 2 == hint.steps[0] // 2 and sorts.turned(step) == sorts.turned(hint.steps[0] ^ 1)
        kind = (
            sorts.kind.get(sorts.sources(step ^ 1) & sorts.stated)
            if not sorts.sources(step ^ 1) & ~sorts.stated
            else None
        )
        things = Things(kind, (), hint.nodes * is_back, ((Condition(Measure((Hop(step ^ 1, things),))),),))
    return Query(things)


def unsaid_relations(hint: Hint, sentence: Sentence, senses: Sequence[Sense], sorts: Sorts) -> int | None:
    """How many of the path's relations only the model vouches for.

    None if the path drops a word, goes against a verb, or ends at another kind than is asked for.
    """
    start, end = sentence.span(hint.start, hint.end)
    is_whether = sentence.has(0, "be", "do", "have") and sentence.word(1) != "you"
    if is_whether or any(map(sorts.is_half_stated, hint.steps)):
        return None
    outside = [it for it in senses if it.end <= start or it.start >= end]
    clear = [it for it in outside if it.type != "word" and it.role == "" and not it.nodes and it.likeness < _CLEAR]
    shared = [
        it for it in clear if len(it.steps) == 2 and any(sentence.has(it.start - back, "same") for back in (1, 2))
    ]
    if shared and {it.steps[0] // 2 for it in shared}.isdisjoint(_there_and_back(hint)):
        return None  # "Share an owner" is more than "owner".
    near = [it for it in outside if it.steps and not it.role and it.type != "word" and it.likeness < ONLY_NEAR]
    near = [it for it in near if not any(own.start == it.start for own in clear)]
    ends = [sorts.sources(hint.steps[0]), *(sorts.sources(it ^ 1) for it in hint.steps)]
    fitting = [it for it in clear + near if _is_on(it, hint, ends, it.start >= end, sorts)]
    unsaid = {it // 2 for it in hint.steps} - {it.steps[0] // 2 for it in fitting if it.steps}
    idle = {at for span, phrase in sentence.phrases.items() if roles_of(phrase) & _HARMLESS for at in range(*span)}
    for at, word in enumerate(sentence.words):
        if start <= at < end or is_small(word) or at in idle:
            continue
        own = [it for it in fitting if it.start <= at < it.end]
        if len(hint.steps) == 1 and any(it.type == "verb" and it.start == at and not it.likeness for it in clear):
            own = [it for it in own if it.type == "verb"]
        is_asked = sentence.word(at - 1) in ("which", "what") and not sentence.has(at + 1, "of")
        if own and not (is_asked and all(it.type != "verb" and not _names(it) & ends[-1] for it in own)):
            continue
        is_known = (
            any(it.start <= at < it.end for it in clear)
            or roles_of(word) - {"general", "class", "sort"}
            or word in scales()
            or not word.isalpha()
        )
        if is_known or (sentence.tokens[at].text[0].isupper() and not sentence.opens(at)):
            return None
        speech = may_be(sentence, at, at + 1)
        if speech.verb and not speech.likely_noun and not forms_of(word).isdisjoint(listed_verbs()):
            return None  # A verb with a meaning of its own, which is none of the path's.
        is_near = any(it.start == at for it in near)
        if not unsaid and (is_near or not (sorts.unnamed and is_kind_noun(sentence, at))):
            return None
    return len(unsaid)


def _there_and_back(hint: Hint) -> Iterator[int]:
    return (one // 2 for one, other in pairwise(hint.steps) if one // 2 == other // 2)


def _is_on(sense: Sense, hint: Hint, ends: Sequence[int], follows_topic: bool, sorts: Sorts) -> bool:
    if not sense.steps:
        return any(sense.sorts & it for it in ends)
    steps = [it for it in hint.steps if it // 2 == sense.steps[0] // 2]
    if sense.type != "verb" or len(steps) != 1 or len(hint.steps) > 1:
        return bool(steps)
    is_wrong = any(name == "wrong direction" for name, _ in sense.features)
    return not is_wrong and sense.steps[0] in (steps[0] ^ (not follows_topic), sorts.turned(steps[0] ^ follows_topic))


def _names(sense: Sense) -> int:
    return 0 if sense.names_end else sense.sorts
