"""A tree of what a question has said so far."""

from typing import NamedTuple

from tellapart.inference.understanding.costs import Feature
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.sorts import Sorts, Way

GIVEN = ("name", "value", "number")  # The types of sense that say which nodes a part is.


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


class Place(NamedTuple):
    """A sense goes to `part`, or to the end of a `way` from it. With `gap` it claims the step that joins the two."""

    features: tuple[Feature, ...] = ()
    part: int = -1
    way: Way | None = None
    gap: int = -1


def extended(draft: Draft, sense: Sense, place: Place, cost: float, known: Sorts) -> Draft:
    features, part, way, gap = place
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
            step = known.step_to_holder(sense.sorts)
            hidden = 1 << added(part, step, known.after(sense.sorts, step))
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
            gap = added(gap, step, known.after(sorts[gap], step))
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
        fixed=fixed | own * (sense.type in GIVEN),
    )
