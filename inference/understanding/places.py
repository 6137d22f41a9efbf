"""Where in a draft the next sense may go, and what counts against each place."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from tellapart.inference.understanding.costs import Costs, Feature, joining
from tellapart.inference.understanding.drafts import GIVEN, Draft, Place
from tellapart.inference.understanding.english import Sentence
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.sorts import Sorts, Way

_MOST_PARTS = 14
_ROUGH = 1.4  # Two words that are this far from a relation do not bear each other out.
_LISTING = ("and", "or", "stop")


def places(sentence: Sentence, draft: Draft, sense: Sense, ways: "Ways", costs: Costs, room: float) -> Iterator[Place]:
    """`room` is the most that a place may cost. It only saves work, so dearer ones may be among them."""
    if sense.type != "word" and draft.mentions:
        yield from _Joint(sentence, draft, sense, ways, costs).places(room)
    elif not sense.names_end:
        yield Place((("unsaid step", 1), ("unsaid node", 1)) * (sense.type in ("value", "number")))


class Ways:
    """The ways between two sets of sorts, each with the features that it has in any draft."""

    def __init__(self, sorts: Sorts) -> None:
        self.sorts, self.between = sorts, cache(self._between)

    def _between(self, start: int, end: int, has_hidden_end: bool, cue: str) -> list[tuple[Way, tuple[Feature, ...]]]:
        return [(it, self._features(it, has_hidden_end, cue)) for it in self.sorts.ways(start, end)]

    def _features(self, way: Way, has_hidden_end: bool, cue: str) -> tuple[Feature, ...]:
        sorts, hidden = self.sorts, way.sorts[1 : len(way.steps) + has_hidden_end]
        amounts = {
            "unsaid step": len(way.steps),
            "unsaid node": len(hidden),
            "unsaid and unnamed": sum(bool(it & sorts.inferred) for it in hidden),
            "unsaid loop": sum(bool(one & other) for one, other in pairwise(way.sorts)),
            "unsaid sibling": sum(sorts.joins_siblings(*it) for it in pairwise(way.steps)),
            "unsaid side date": sorts.is_side_date(way.sorts[-2], way.steps[-1]),
            "fitting preposition": any(cue in sorts.cues.get(step, ()) for step in way.steps),
            f"{cue} >{sorts.relation(way.steps[-1])}": bool(cue),
        }
        return tuple(it for it in amounts.items() if it[1])


class _Joint:
    """A sense and the mention before it. `costs.txt` explains the names of the ways to join."""

    def __init__(self, sentence: Sentence, draft: Draft, sense: Sense, ways: Ways, costs: Costs) -> None:
        self._sentence, self._draft, self._sense, self._ways, self._costs = sentence, draft, sense, ways, costs
        self._last = last = draft.mentions[-1]
        self._between = sentence.gap(last.sense.end, sense.start)
        self._cue, self._is_tied = sentence.cue(last.sense.end, sense.start)
        self._gap = -1 if last.gap < 0 or draft.mentioned >> last.gap & 1 else last.gap
        self._holder = last.gap if last.sense.type == "verb" and self._gap < 0 else -1
        if last.sense.type in (*GIVEN, "field"):
            self._holder = draft.parents[last.part] if last.part else 1
        # Such a sense hangs from a part, where any other says what a part is.
        self._hangs = sense.type == "verb" or sense.names_end

    def places(self, room: float) -> Iterator[Place]:
        draft, sense, sorts = self._draft, self._sense, self._ways.sorts
        for part, own in enumerate(draft.sorts):
            hanging = self._hanging(part)
            is_spent = len(draft.sorts) > 1 and (
                own & sorts.values or (draft.fixed >> part & 1 and sorts.is_plain(own))
            )
            if not own & sense.sorts:
                yield from [Place((("name out of place", 1),), part)] * self._is_literal(part)
            elif self._hangs:
                is_through = own & sorts.values and (part or draft.said & 2) and len(sense.steps) == 1
                yield Place((*hanging, ("through a value", bool(is_through))), part)
            elif not (sense.steps and is_spent and own & sorts.values) and self._may_name(part):
                yield Place(self._merging(part), part)
            is_holderless = (sense.type == "field" and not self._hangs) or sense.role == "except"
            if not (is_spent or is_holderless) and len(draft.sorts) <= _MOST_PARTS and self._costs.of(hanging) < room:
                yield from self._ways_from(part, hanging)
        if len(sense.steps) == 1 and not sense.names_end:
            yield from self._claims()

    def _joined(self, how: str) -> Feature:
        own = "degree" if self._sense.role in ("greatest", "least") else self._sense.type
        between = "of" if how == "fill" and self._last.sense.role == "scale" else self._between  # "Where is Ann?"
        return joining(how, self._last.sense.type, between, own), 1

    def _hanging(self, part: int) -> tuple[Feature, ...]:
        sense, last = self._sense, self._last
        how = (
            "via"
            if part == self._gap
            else "next"
            if part == last.part
            else "holder"
            if part == self._holder
            else "back"
        )
        could_name = sense.type == "kind" and self._draft.sorts[part] & sense.sorts and self._between in ("none", "of")
        if could_name and (how == "via" or (how == "next" and last.sense.type == "name")):
            how = "past"
        return (self._joined(how), ("roughly new", 1))[: 1 + (sense.type == "verb" and sense.likeness > 2)]

    def _merging(self, part: int) -> tuple[Feature, ...]:
        how = "again" if self._draft.mentioned >> part & 1 else "head" if part == self._holder else "hidden"
        how = "same" if part == self._last.part else "fill" if part == self._gap else how
        return (self._joined(how), ("unsaid node", -1))[: 1 + (self._draft.hidden >> part & 1)]

    def _may_name(self, part: int) -> bool:
        """A part has several names only in a list of alternatives."""
        last = self._last
        if self._is_tied and self._draft.mentioned >> part & 1:
            return False  # What is linked to something is not that thing.
        is_listed = part == last.part and self._between in _LISTING and last.sense.type in GIVEN
        is_listed &= not any(self._sentence.has(at, "not") for at in range(last.sense.end, self._sense.start))
        is_free = not (self._sense.type in GIVEN or self._sense.excluded) or not self._draft.fixed >> part & 1
        return is_free or (is_listed and self._sentence.word(last.sense.start - 1) != "both")

    def _is_literal(self, part: int) -> bool:
        """Taken literally, "Who owns Ann?" has no answer, which beats a guess at what else was meant."""
        sense, last = self._sense, self._last
        is_object = sense.type == "name" and part == self._gap and _is_exact(last.sense)
        is_subject = sense.type == "verb" and part == last.part and last.sense.type == "name" and _is_exact(sense)
        is_predicate = sense.kind is not None and not sense.likeness and part == last.part and last.sense.type == "name"
        return (is_object or is_subject or (is_predicate and self._between in ("article", "be"))) and len(
            self._draft.mentions
        ) <= 2

    def _ways_from(self, part: int, hanging: tuple[Feature, ...]) -> Iterator[Place]:
        draft, sense, last, own = self._draft, self._sense, self._last, self._draft.sorts[part]
        if self._hangs and not sense.sorts & ~self._ways.sorts.values:
            return  # To a value and back would join things that only happen to share it.
        if (
            part == self._gap
            and own & sense.sorts
            and (sense.type == "name" or (self._hangs and self._between == "of"))
        ):
            hanging = (self._joined("past"),)
        for way, features in self._ways.between(own, sense.sorts, self._hangs, self._cue):
            if self._is_tied and sense.type == "value" and len(way.steps) == 1 and not own & ~self._ways.sorts.people:
                continue  # Whoever is "related to Smith" is not called Smith.
            if (
                self._between in _LISTING
                and part == draft.parents[last.part]
                and way.steps == (draft.steps[last.part],)
            ):
                features = (("unsaid step", 1),)  # "It borders A and B."
            is_return = part and draft.steps[part] ^ 1 == way.steps[0]
            yield Place((*hanging, *features, ("unsaid return", 1)) if is_return else hanging + features, part, way)

    def _claims(self) -> Iterator[Place]:
        """Where the tree already has the sense's step. What stands before a verb must be on the step's near side."""
        draft, sense = self._draft, self._sense
        for child in range(1, len(draft.sorts)):
            parent, step = draft.parents[child], draft.steps[child]
            for part, other, own in ((parent, child, step), (child, parent, self._ways.sorts.turned(step))):
                if own == sense.steps[0] and sense.type != "verb":
                    yield Place((*self._merging(part), *self._claimed(child)), part, None, other)
                elif own == sense.steps[0] and draft.is_under(self._last.part, child) == (part == child):
                    yield Place((self._joined("claim"), *self._claimed(child)), part, None, other)

    def _claimed(self, child: int) -> Iterator[Feature]:
        draft, sense = self._draft, self._sense
        ends = draft.sorts[child], draft.sorts[draft.parents[child]]
        earlier = [it.sense for it in draft.mentions if it.sense.steps and max(it.part, it.gap) == child]
        if not draft.said >> child & 1:
            yield from (("unsaid step", -1), ("unsaid loop", -bool(ends[0] & ends[1])))
        elif len(earlier) == 1 and _completes(earlier[0], sense):
            yield "completed", self._costs.of((*sense.features[:3], *earlier[0].features[:3])) - 0.3
        elif not any(it.role for it in (sense, *earlier)):
            is_rough = min(it.likeness for it in (sense, *earlier)) > _ROUGH
            yield "said twice", 2.5 if is_rough else 0.5 if self._ways.sorts.values & (ends[0] | ends[1]) else 1


def _is_exact(sense: Sense) -> bool:
    return len(sense.steps) == 1 and sense.likeness < 1.2 and ("wrong direction", 1) not in sense.features


def _completes(earlier: Sense, sense: Sense) -> bool:
    """Whether they are different words of one phrase, as in "the year when it was founded"."""
    are_parts = earlier.is_partial and sense.is_partial and max(earlier.likeness, sense.likeness) <= 2
    return are_parts and earlier.features[1] != sense.features[1]
