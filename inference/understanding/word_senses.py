"""The senses of words that add nothing to the tree: operators, requests, and words that may be passed over."""

from tellapart.graphs.querying.predicates import is_a
from tellapart.inference.understanding.costs import word_feature
from tellapart.inference.understanding.english import Sentence, is_small, roles_of, scales
from tellapart.inference.understanding.grammar import may_be
from tellapart.inference.understanding.schema_senses import SURE
from tellapart.inference.understanding.senses import Sense, Senses
from tellapart.modeling.english import stem

_OPERATORS = {"count", "amount", "sum", "mean", "distinct", "each", "all", "not", "or", "same", "sort", "descending"}
_OPERATORS |= {"greatest", "least", "most", "fewest", "commonest", "rarest"}
_IDLE = frozenset(("light", "joins", "naming", "person", "and"))


def with_word_senses(sentence: Sentence, senses: list[Sense]) -> list[Sense]:
    """Every token can be passed over, if only at a cost that makes the question one that was not understood."""
    requests = [Sense(*span, "word", (), role="request") for span in sentence.phrases if _is_request(sentence, *span)]
    senses = [it for it in senses if all(it.start != own.start for own in requests)]
    known = {at for it in senses if not it.nodes and it.role != "guessed" and it.likeness < SURE for at in it.tokens}
    labelled = [it for name in senses if name.type == "value" for it in _labelled(sentence, name, known)]
    return [
        *senses,
        *requests,
        *labelled,
        *(it for span in sentence.phrases for it in _own(sentence, *span, senses, known)),
    ]


def _own(sentence: Sentence, start: int, end: int, senses: list[Sense], known: set[int]) -> Senses:
    phrase, is_one = sentence.phrases[start, end], end == start + 1
    roles = roles_of(phrase)
    if not (roles or is_one):
        return
    is_inside = "count" in roles and any(
        it.start < start < it.end and it.likeness <= SURE for it in senses if not it.nodes
    )
    if not is_inside and sentence.phrases.get((start, end + 1)) not in scales():  # "Phone number of", "most recent"
        yield from (Sense(start, end, "word", (), role=it) for it in sorted(roles & _OPERATORS))
    is_code = is_one and sentence.is_code(start)
    if is_one and is_small(phrase) and not is_code:
        yield Sense(start, end, "word", ())
        return
    own = (word_feature(stem(phrase), "nothing"), 1.0)
    exact = [it.steps[0] for it in senses if it[:2] == (start, end) and it.type == "verb" and not it.likeness]
    if not is_code and (feature := _passing_over(sentence, start, end, senses, start in known and is_one)):
        yield Sense(start, end, "word", ((feature, 1), own), steps=tuple(exact), role="joins" * ("joins" in roles))
    elif is_one:
        yield Sense(start, end, "word", (("unclaimed", 1), own), role="unclaimed")


def _passing_over(sentence: Sentence, start: int, end: int, senses: list[Sense], has_meaning: bool) -> str | None:
    """The feature of words that may say nothing."""
    phrase = sentence.phrases[start, end]
    roles = roles_of(phrase)
    if phrase in ("name", "names"):  # An answer is a name anyway, but "the name and age" are two.
        return None if "and" in (sentence.word(start - 1), sentence.word(end)) else "vague"
    if phrase == "used" and sentence.word(end) == "to" and not sentence.has(start - 1, "be"):
        return None
    is_beside = "label" in roles and any(it.start == end and it.role == "sure" for it in senses)  # "The number A-12"
    is_general = "general" in roles and not any(sentence.has(at, "do") for at in range(start))  # "Does Ann work?"
    if (is_beside and phrase != "no") or (is_general and any(it.end == start and it.nodes for it in senses)):
        return "vague"
    is_noun = end == start + 1 and roles - {"general"} == {"joins"} and not may_be(sentence, start, end).verb
    if not roles & _IDLE or (is_noun and not sentence.has(end, "of")):
        return None
    if not has_meaning:
        return "light"
    return "nobody" if "person" in roles else "vague" if roles & {"joins", "naming"} else "light with a meaning"


def _labelled(sentence: Sentence, value: Sense, known: set[int]) -> Senses:
    """The value itself shows what an unknown word before it means, as in `with the status "open"`."""
    at = value.start - 1 - sentence.has(value.start - 1, "of")
    is_unknown = at not in known and is_a(sentence.word(at), "NOUN") and not roles_of(sentence.word(at))
    if is_unknown and value.role == "sure" and "with" in (sentence.word(at - 1), sentence.word(at - 2)):
        yield value._replace(start=at, features=(*value.features, ("unknown label", 1)))


def _is_request(sentence: Sentence, start: int, end: int) -> bool:
    if "request" not in roles_of(sentence.phrases[start, end]) or sentence.has(end, "of"):
        return False
    while not sentence.opens(start) and sentence.has(start - 1, "polite"):
        start -= 1
    return sentence.opens(start) or sentence.word(start - 1) == ","
