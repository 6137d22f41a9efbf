"""A draft, hung from the part that the question asks for."""

from collections import defaultdict

from tellapart.inference.understanding.drafts import Draft, Mention
from tellapart.inference.understanding.english import Sentence
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.sorts import Sorts


class Tree:
    """For each part: its parent, the step from there, whether a word `said` that step, and the senses that name it."""

    def __init__(self, sentence: Sentence, draft: Draft, sorts: Sorts, root: int) -> None:
        self.sentence, self.draft, self.sorts, self.root = sentence, draft, sorts, root
        self.mentions, self.parents, self.steps = draft.mentions, list(draft.parents), list(draft.steps)
        self.said = [bool(draft.said >> it & 1) for it in range(len(draft.sorts))]
        part, parent, step, said = root, -1, -1, True
        while part >= 0:
            old = self.parents[part], self.steps[part], self.said[part]
            self.parents[part], self.steps[part], self.said[part] = parent, step, said
            part, parent, step, said = old[0], part, sorts.turned(old[1]) if old[0] >= 0 else -1, old[2]
        self.children: dict[int, list[int]] = defaultdict(list)
        for part, parent in enumerate(self.parents):
            self.children[parent].append(part)
        self.senses: dict[int, list[Sense]] = defaultdict(list)
        for sense, part, _ in draft.mentions:
            if sense.type not in ("verb", "deed"):
                self.senses[part].append(sense)

    def above(self, part: int) -> list[int]:
        """The part itself, and so on up to the root."""
        return [part] if part == self.root else [part, *self.above(self.parents[part])]

    def between(self, top: int, bottom: int) -> list[int]:
        """The parts below `top`, down to `bottom`."""
        above = self.above(bottom)
        return above[: above.index(top)][::-1] if top in above else []

    def lower(self, mention: Mention) -> int:
        """A mention's part, or that end of a verb which is further from the root."""
        is_verb = mention.sense.type == "verb"
        return mention.gap if is_verb and mention.part in self.above(mention.gap) else mention.part

    def is_numeric(self, part: int) -> bool:
        return bool(self.draft.sorts[part] & self.sorts.numeric)

    def is_timely(self, part: int) -> bool:
        return bool(self.draft.sorts[part] & self.sorts.timely)

    def is_plain(self, part: int) -> bool:
        return self.sorts.is_plain(self.draft.sorts[part])

    def is_given(self, part: int) -> bool:
        """Whether the question says which nodes or values it is."""
        return any(it.nodes or it.ranges for it in self.senses[part])
