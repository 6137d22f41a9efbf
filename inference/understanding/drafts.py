"""A beam search from left to right, which gives each word a sense and joins the senses into a tree."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from tellapart.inference.understanding.costs import Costs, Feature, joining
from tellapart.inference.understanding.english import Sentence
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.sorts import Sorts, Way

_MOST_PARTS = 14
_LISTING = ("and", "or", "stop")
_NAMED = ("name", "value", "number")


class Mention(NamedTuple):
    """A sense in its place. `part` is the part of the tree that it speaks of, and `gap` the other end of its steps."""

    sense: Sense
    part: int
    gap: int = -1


class Draft(NamedTuple):
    """A tree with no root yet. Each part after the first was reached from its parent by its step.

    The sets of parts are bits: those whose step was `said`, that a word `mentioned`, that only join others (`hidden`),
    and that can take no name (`fixed`). `words` are the senses that add no part.
    """

    cost: float = 0.0
    features: tuple[Feature, ...] = ()
    sorts: tuple[int, ...] = ()
    parents: tuple[int, ...] = ()
    steps: tuple[int, ...] = ()
    mentions: tuple[Mention, ...] = ()
    words: tuple[Sense, ...] = ()
    said: int = 0
    mentioned: int = 0
    hidden: int = 0
    fixed: int = 0

    def is_under(self, part: int, top: int) -> bool:
        while part > top:
            part = self.parents[part]
        return part == top


class _Move(NamedTuple):
    """The sense goes to `part`, or to the end of a `way` from it. With `gap` it claims the step that joins the two."""

    cost: float
    draft: Draft
    sense: Sense
    features: tuple[Feature, ...] = ()
    part: int = -1
    way: Way | None = None
    gap: int = -1


class Search:
    """`width` is how many drafts it keeps at each word, and `margin` how far behind the best they may be."""

    def __init__(self, sorts: Sorts, costs: Costs, width: int, margin: float) -> None:
        self._sorts, self._costs, self._width, self._margin = sorts, costs, width, margin

    def drafts(self, sentence: Sentence, senses: Sequence[Sense]) -> list[Draft]:
        ends = range(len(sentence.words) + 1)
        starting: list[dict[Sense, tuple[float, Sense]]] = [{} for _ in ends]
        for cost, sense in sorted(((self._costs.of(it.features), it) for it in senses), key=lambda it: it[0]):
            starting[sense.start].setdefault(sense._replace(features=(), guess=""), (cost, sense))
        moves: list[list[_Move]] = [[] for _ in ends]
        limits, drafts = [inf for _ in ends], [Draft()]
        for at in ends:
            if at:
                drafts = list(map(self._moved, heapq.nsmallest(self._width, moves[at], key=lambda it: it.cost)))
            for draft in drafts:
                for cost, sense in starting[at].values():
                    if (cost := draft.cost + cost) > limits[sense.end]:
                        continue
                    for features, *place in self._places(sentence, draft, sense):
                        if (total := cost + self._costs.of(features)) <= limits[sense.end]:
                            moves[sense.end].append(_Move(total, draft, sense, features, *place))
                            limits[sense.end] = min(limits[sense.end], total + self._margin)
        return drafts

    def _places(self, sentence: Sentence, draft: Draft, sense: Sense) -> Iterator[tuple]:
        """The fields of each `_Move` from `features` on."""
        if sense.type == "word" or not draft.mentions:
            is_value = sense.type in ("value", "number")
            yield from [((("unsaid step", 1), ("unsaid node", 1)) * is_value,)] * (not sense.names_end)
            return
        last, sorts = draft.mentions[-1], self._sorts
        between = sentence.gap(last.sense.end, sense.start)
        cue = next((it for it in sentence.words[last.sense.end : sense.start][::-1] if it not in ("the", "a")), "")
        gap = -1 if last.gap < 0 or draft.mentioned >> last.gap & 1 else last.gap
        holder = -1
        if last.sense.type in (*_NAMED, "field"):
            holder = draft.parents[last.part] if last.part else int(len(draft.sorts) > 1) or -1
        is_anchor = sense.type == "verb" or sense.names_end
        is_rough = [("roughly new", 1)] * (sense.type == "verb" and sense.likeness > 2)

        def joined(how: str) -> Feature:
            return joining(how, last.sense.type, between, sense.type), 1

        def merged(part: int) -> tuple[Feature, ...]:
            is_new = not draft.mentioned >> part & 1
            how = "same" if part == last.part else "fill" if part == gap else "again" if not is_new else "hidden"
            how = "head" if how == "hidden" and part == holder else how
            return (joined(how), ("unsaid node", -1)) if draft.hidden >> part & 1 else (joined(how),)

        for part, own in enumerate(draft.sorts):
            how = "via" if part == gap else "next" if part == last.part else "holder" if part == holder else "back"
            is_past = sense.type == "kind" and own & sense.sorts and between in ("none", "of")
            how = "past" if is_past and (part == gap or (part == last.part and last.sense.type == "name")) else how
            is_spent = len(draft.sorts) > 1 and (
                own & sorts.values or (draft.fixed >> part & 1 and sorts.is_plain(own))
            )
            if own & sense.sorts and is_anchor:
                is_through = bool(own & sorts.values and (part or draft.said & 2) and len(sense.steps) == 1)
                yield (joined(how), *is_rough, ("through a value", is_through)), part
            elif own & sense.sorts and not is_anchor and not (sense.steps and is_spent and own & sorts.values):
                is_listed = part == last.part and between in _LISTING and last.sense.type in _NAMED
                is_listed = is_listed and sentence.word(last.sense.start - 1) != "both"
                if not (sense.type in _NAMED and draft.fixed >> part & 1) or is_listed:
                    yield merged(part), part
            # Taken literally, "Who owns Ann?" has no answer, which beats a guess at what else was meant.
            is_filled = sense.type == "name" and part == gap and _is_exact(last.sense)
            is_subject = is_anchor and _is_exact(sense) and part == last.part and last.sense.type == "name"
            if not own & sense.sorts and (is_filled or is_subject):
                yield (("name out of place", 1),), part
            if is_spent or len(draft.sorts) > _MOST_PARTS or (sense.steps and not is_anchor and sense.type == "field"):
                continue
            for way in sorts.ways(own, sense.sorts):
                yield (
                    (joined(how), *is_rough, *self._unsaid(draft, part, way, is_anchor, cue, between in _LISTING)),
                    part,
                    way,
                )
        if len(sense.steps) == 1 and not sense.names_end:
            for part, other, child in self._steps_like(draft, sense.steps[0]):
                if sense.type != "verb" or draft.is_under(last.part, child) == (part == child):
                    features = (joined("claim"),) if sense.type == "verb" else merged(part)
                    yield (*features, *self._claimed(draft, sense, child)), part, None, other

    def _unsaid(
        self, draft: Draft, part: int, way: Way, is_anchor: bool, cue: str, is_listed: bool
    ) -> Iterator[Feature]:
        yield "unsaid step", len(way.steps)
        if hidden := len(way.steps) - 1 + is_anchor:
            yield "unsaid node", hidden
        if len(way.steps) > 1 or is_anchor:
            yield (
                "unsaid and unnamed",
                sum(bool(it & self._sorts.inferred) for it in way.sorts[1 : len(way.steps) + is_anchor]),
            )
        is_repeated = (
            is_listed and part == draft.parents[last := draft.mentions[-1].part] and way.steps == (draft.steps[last],)
        )
        yield "unsaid loop", sum(bool(one & other) for one, other in pairwise(way.sorts)) * (not is_repeated)
        yield "unsaid sibling", sum(self._sorts.joins_siblings(*it) for it in pairwise(way.steps))
        if part and draft.steps[part] ^ 1 == way.steps[0]:
            yield "unsaid return", 1
        if any(cue in self._sorts.cues.get(step, ()) for step in way.steps):
            yield "fitting preposition", 1
        if cue:
            yield f"{cue} >{self._sorts.relation(way.steps[-1])}", 1

    def _claimed(self, draft: Draft, sense: Sense, child: int) -> Iterator[Feature]:
        if not draft.said >> child & 1:
            yield "unsaid step", -1
            yield "unsaid loop", -bool(draft.sorts[child] & draft.sorts[draft.parents[child]])
        elif sense.is_partial and (other := self._partial(draft, sense, child)):
            yield "completed", self._costs.of((*sense.features[:3], *other.features[:3])) - 0.3
        elif not (sense.role or any(it.sense.role and it.part == child for it in draft.mentions)):
            yield (
                "said twice",
                0.5 if self._sorts.values & (draft.sorts[child] | draft.sorts[draft.parents[child]]) else 1,
            )

    def _partial(self, draft: Draft, sense: Sense, child: int) -> Sense | None:
        """The other words of the same phrase, as in "the year when it was founded"."""
        earlier = [it.sense for it in draft.mentions if it.sense.steps and max(it.part, it.gap) == child]
        is_other = len(earlier) == 1 and earlier[0].is_partial and earlier[0].features[1] != sense.features[1]
        return earlier[0] if is_other and max(earlier[0].likeness, sense.likeness) <= 2 else None

    def _steps_like(self, draft: Draft, step: int) -> Iterator[tuple[int, int, int]]:
        """Where the tree has this step: its start, its end, and the later of the two."""
        for child in range(1, len(draft.sorts)):
            if draft.steps[child] == step:
                yield draft.parents[child], child, child
            if self._sorts.turned(draft.steps[child]) == step:
                yield child, draft.parents[child], child

    def _moved(self, move: _Move) -> Draft:
        cost, draft, sense, features, part, way, gap = move
        draft = draft._replace(cost=cost, features=draft.features + sense.features + features)
        if sense.type == "word":
            return draft._replace(words=(*draft.words, sense)) if sense.role or sense.features else draft
        sorts, parents, steps = list(draft.sorts), list(draft.parents), list(draft.steps)
        said, hidden, fixed = draft.said, draft.hidden, draft.fixed

        def added(parent: int, step: int, own: int) -> int:
            sorts.append(own)
            parents.append(parent)
            steps.append(step)
            return len(sorts) - 1

        if part < 0:
            part = added(-1, -1, sense.sorts)
            fixed = int(sense.type == "verb")  # What stands before a first verb is what is asked for.
            if sense.type in ("value", "number"):
                step = self._sorts.step_to_holder(sense.sorts)
                hidden = 1 << added(part, step, self._sorts.after(sense.sorts, step))
        if way:
            sorts[part] = way.sorts[0]
            for step, own in zip(way.steps, way.sorts[1:], strict=True):
                part = added(part, step, own)
                hidden |= 1 << part
        sorts[part] = sorts[part] & sense.sorts or (sense.sorts if sense.steps else sorts[part])
        if gap >= 0:
            said |= 1 << max(part, gap)
        elif sense.steps:
            gap = part
            for step in sense.steps:
                gap = added(gap, step, self._sorts.after(sorts[gap], step))
                said |= 1 << gap
        part, gap = (gap, part) if sense.names_end else (part, gap)
        own = 0 if sense.type in ("verb", "deed") else 1 << part
        return draft._replace(
            sorts=tuple(sorts),
            parents=tuple(parents),
            steps=tuple(steps),
            mentions=(*draft.mentions, Mention(sense, part, gap)),
            said=said,
            mentioned=draft.mentioned | own,
            hidden=hidden & ~(own or (1 << part) * (sense.type == "deed")),
            fixed=fixed | own * (sense.type in _NAMED),
        )


def _is_exact(sense: Sense) -> bool:
    return len(sense.steps) == 1 and sense.likeness < 1.2 and ("wrong direction", 1) not in sense.features
