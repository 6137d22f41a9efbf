"""Which part of a tree each operator word speaks of: "how many", "not", "or", "the most" and the like."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tellapart.graphs.querying.query import Operation, Range
from tellapart.inference.understanding.asking import Ask
from tellapart.inference.understanding.costs import Feature
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.sorts import bits
from tellapart.inference.understanding.tree import Tree

_SUPERLATIVES = frozenset(("greatest", "least", "most", "fewest", "commonest", "rarest"))
_ADDING = frozenset(("sum", "mean"))

Taken = Sequence[Sense] | None  # The further operators that one takes in, or None if it has no place.


class Ranked(NamedTuple):
    """An `Extreme` whose measure ends at this part."""

    part: int
    how: Any
    greatest: bool
    keep: int | None = 1


class Operators:
    """`denied` are the parts whose step is denied, and `counted` those whose number is compared.

    `alternatives` gives a part the sibling that it is an alternative to. `left` are the words that have no place.
    """

    def __init__(self, tree: Tree, ask: Ask) -> None:
        self._tree, self._ask, self._sentence = tree, ask, tree.sentence
        self.operation: Operation = "whether" if ask.is_whether else "list"
        self.denied, self.alternatives, self.counted = set[int](), dict[int, int](), dict[int, tuple[Range, ...]]()
        self.ranked: Ranked | None = None
        self.features, self.left, self._kept = list[Feature](), list[Sense](), 1
        self._words = [it for it in tree.draft.words if not it.is_idle and it.role != "request"]
        self._roles = {it.role for it in self._words}
        for sense, part, _ in tree.mentions:
            if sense.role in _SUPERLATIVES and not self._rank(part, "value", sense.role == "greatest"):
                self.left.append(sense)
            elif sense.role in _SUPERLATIVES:
                self.features.append(("adjective out of place", self._ranks_another(sense, part)))
        used = set[Sense]()
        for word in self._words:
            if word not in used:
                if (taken := self._placed(word)) is None:
                    self.left.append(word)
                used.update(taken or ())
        if self.operation == "list" and not self.ranked and self._is_a_total():
            self.operation = "sum"
        if self.ranked and self.ranked.keep:
            self.ranked = self.ranked._replace(keep=self._kept)

    @property
    def added_up(self) -> list[int]:
        """The parts that are counted or summed for each node of a part above them."""
        return [*self.counted, *([self.ranked.part] if self.ranked and self.ranked.how != "value" else [])]

    def owner(self, part: int) -> int:
        """The nearest part above that a word names. For one that is added up, it must be able to have several."""
        tree, has_one = self._tree, part in self.added_up
        for below, above in pairwise(tree.above(part)):
            has_one = has_one and tree.sorts.leads_to_one(tree.steps[below])
            if tree.senses[above] and not has_one:
                return above
        return tree.root

    def _is_a_total(self) -> bool:
        """ "The total of the bills" and "how much did Ann pay" are one number, even if each bill has a "total"."""
        tree, sentence, holders = self._tree, self._sentence, self._tree.children[self._tree.root]
        if not tree.is_numeric(tree.root) or "each" in self._roles:
            return False
        is_total = any(sentence.has(it.start, "sum") and len(it.tokens) == 1 for it in tree.senses[tree.root])
        is_amount = "much" in sentence.words and any(
            tree.sorts.nouns(it)[-1] in ("total", "amount") for it in bits(tree.draft.sorts[tree.root])
        )
        said = [it for part in holders for it in tree.senses[part]]
        is_plural = any(sentence.word(it.end - 1).endswith("s") and not it.nodes for it in said)
        are_rows = not said and all(tree.draft.sorts[it] & tree.sorts.nameless for it in holders)
        return (is_total and is_plural) or ((is_total or is_amount) and are_rows)

    def _ranks_another(self, adjective: Sense, value: int) -> bool:
        """In "Who has the oldest dog?" the age is that of the dog."""
        tree, noun = self._tree, self._target(adjective)
        if (
            noun is None
            or value == tree.root
            or tree.is_numeric(noun)
            or any(it.type == "name" for it in tree.senses[noun])
        ):
            return False
        is_value = tree.is_plain(noun) and not tree.draft.sorts[noun] & tree.sorts.people
        meant = [tree.parents[noun], *tree.children[noun]] if is_value else [noun]
        return tree.parents[value] not in meant

    def _placed(self, word: Sense) -> Taken:
        target = self._target(word)
        following = [it for it in self._words if word.end <= it.start < self._next_start(word)]
        match word.role:
            case "distinct" | "descending":
                return ()
            case "not":
                return () if self._deny(word) else None
            case "or":
                return () if self._either(word) else None
            case "each":
                return () if self._only_lists(target) else None
            case "all":
                return () if self._is_idle_all(word) else None
            case "same":
                return () if self._shares(word) else None
            case "sort":
                return self._sort()
            case "counted":
                return () if self._count_or_keep(word, target) else None
            case "count" | "amount":
                return () if self._count(word, target) else None
            case "sum" | "mean":
                return self._add_up(word, target, following)
        return self._superlative(word, target, following)

    def _target(self, word: Sense) -> int | None:
        """The part that the phrase after the word is about. Of nouns side by side, it is the last."""
        end, target = word.end, None
        for sense, part, _ in (it for it in self._tree.mentions if it.sense.start >= word.end):
            joints = ("none", "of", "article") if target is None else ("none",)
            if sense.type in ("verb", "deed") or self._sentence.gap(end, sense.start) not in joints:
                break
            end, target = sense.end, part
            if sense.type == "field" and self._tree.is_numeric(part):
                break
        return target

    def _next_start(self, word: Sense) -> int:
        starts = (it.sense.start for it in self._tree.mentions if it.sense.start >= word.end)
        return next(starts, len(self._sentence.words))

    def _rank(self, part: int, how: str, greatest: bool, keep: int | None = 1) -> bool:
        """A query has one extreme."""
        self.ranked = self.ranked or Ranked(part, how, greatest, keep)
        return self.ranked[:3] == (part, how, greatest)

    def _superlative(self, word: Sense, target: int | None, following: Sequence[Sense]) -> Taken:
        tree, greatest = self._tree, word.role in ("greatest", "most", "commonest")
        if word.role in ("commonest", "rarest"):
            holders = tree.children[tree.root if target is None else target]
            return () if len(holders) == 1 and self._rank(holders[0], "count", greatest) else None
        if target is None:  # "Whose salary is the highest?", "Who earns the most?"
            earlier = (it for it in tree.mentions if it.sense.end <= word.start)
            fields = [tree.lower(it) for it in earlier if it.sense.type == "field" or tree.is_numeric(tree.lower(it))]
            if not fields or any(word.end <= it.sense.start <= word.end + 1 for it in tree.mentions):
                return None
            target = fields[-1]
        taken = [it for it in following if it.role in ("count", "amount", *_ADDING)]
        inner = {it.role for it in taken}
        is_many = word.role in ("most", "fewest") or "count" in inner
        if tree.is_numeric(target) and not (is_many and tree.is_timely(target)):
            is_added = word.role in ("most", "fewest") and target != tree.root
            how = "sum" if is_added and self.owner(target) != tree.parents[target] else "value"
            return taken if self._rank(target, min(inner & _ADDING, default=how), greatest) else None
        may_count = is_many and target != tree.root and not inner & _ADDING
        return taken if may_count and self._rank(target, "count", greatest) else None

    def _sort(self) -> Taken:
        own, last = [it for it in self._words if it.role in ("sort", "descending")], self._tree.mentions[-1]
        is_descending = "descending" in self._roles
        if any(it.startswith("alphabet") for it in self._sentence.words) and not is_descending:
            return own
        taken = [it for it in self._words if it.role == "count" and it.start > own[0].start]
        how = "value" if self._tree.is_numeric(last.part) else "count"
        is_measure = last.sense.start > own[0].start and (how == "value" or (taken and last.part != self._tree.root))
        return (
            own + taken if is_measure and not self.ranked and self._rank(last.part, how, is_descending, None) else None
        )

    def _count_or_keep(self, word: Sense, target: int | None) -> bool:
        """As in "at least two clients", or in "the three oldest"."""
        tree, (own,) = self._tree, word.ranges
        superlatives = [it for it in (*self._words, *(it.sense for it in tree.mentions)) if it.role in _SUPERLATIVES]
        is_beside = any(word.end == it.start or word.start == it.end for it in superlatives)
        if superlatives and (is_beside or target == tree.root) and own.low == own.high and isinstance(own.low, float):
            self._kept = int(own.low)
            return self._kept >= 1
        if target is None or target == tree.root or tree.is_numeric(target) or tree.is_given(target):
            return False
        self.counted[target] = word.ranges
        return self._next_start(word) <= word.end + 1

    def _count(self, word: Sense, target: int | None) -> bool:
        """How many of a number, such as "how many seats", is that number."""
        tree, first = self._tree, self._tree.mentions[0].sense
        opens = word.start <= max(self._ask.at, first.start) or word.start == first.end
        if not opens or self._ask.is_whether:
            return target is not None and tree.is_numeric(target)
        if not tree.is_numeric(tree.root) or tree.is_timely(tree.root) or "distinct" in self._roles:
            self.operation = "count"
            return word.role == "count"
        is_named = any(it.type == "name" for part in tree.children[tree.root] for it in tree.senses[part])
        if word.role == "count" and not (is_named or self.ranked or self._roles & (_ADDING | _SUPERLATIVES)):
            self.operation = "sum"
            is_total = "total" in self._sentence.words or any(map(tree.is_given, [*tree.senses]))
            self.features.append(("loose value", 3 * (not is_total)))  # "How many grades are there?"
        return True

    def _add_up(self, word: Sense, target: int | None, following: Sequence[Sense]) -> Taken:
        tree = self._tree
        is_for_root = target in (None, tree.root)
        if tree.is_numeric(tree.root) and not tree.is_timely(tree.root) and is_for_root and not self._ask.is_whether:
            self.operation = "sum" if word.role == "sum" else "mean"
            return [it for it in following if it.role in ("count", "amount")]
        return () if word.role == "sum" and "count" in self._roles and is_for_root else None  # "How many in total"

    def _only_lists(self, target: int | None) -> bool:
        """ "The age of each client" is a list. A count for each, or what holds of every one, has no query."""
        tree = self._tree
        is_asked = target == tree.root or (target in tree.children[tree.root] and tree.is_plain(tree.root))
        is_list = self.operation == "list" and not self.ranked and self._roles.isdisjoint(("count", "not", *_ADDING))
        return is_asked and is_list

    def _is_idle_all(self, word: Sense) -> bool:
        """ "List all clients" and "the mean of all prices" are plain. "Clients who bought all items" has no query."""
        is_first = word.start < self._tree.mentions[0].sense.start or self._sentence.word(word.start - 1) == "of"
        is_over = self._sentence.word(word.start - 1) in ("of", "for", "in", "across", "among", "over", "by")
        return not self._ask.is_whether and (is_first or (is_over and self._tree.is_plain(self._tree.root)))

    def _shares(self, word: Sense) -> bool:
        """With no step there and back, "shared by" only joins two things."""
        senses = [it.sense for it in self._tree.mentions]
        if any(len(it.steps) == 2 for it in senses):
            return True
        self.features.append(("shared", 1))
        has_other = any(it.type == "name" and it.start > word.start for it in senses)
        return self._sentence.word(word.start).startswith("shar") and not has_other

    def _deny(self, word: Sense) -> bool:
        """The highest step under which everything was said after the word, or else the step to the next mention."""
        tree, senses = self._tree, (*self._words, *(it.sense for it in self._tree.mentions))
        is_ranking = any(it.role in _SUPERLATIVES and word.end <= it.start <= word.end + 1 for it in senses)
        if is_ranking or (self._ask.is_whether and word.start == self._ask.at + 1):  # "Isn't it?" expects a yes.
            return False
        mentions = [it for it in tree.mentions if it.sense.type != "deed" or not tree.senses[it.part]]
        later = [it for it in mentions if it.sense.start >= word.end and tree.lower(it) != tree.root] or mentions[-1:]
        if not later or (part := tree.lower(later[0])) == tree.root:
            return False
        for above in tree.above(part)[1:-1]:
            if any(it.start < word.start and it.type != "name" for it in tree.senses[above]):
                break
            part = above
        is_new = part not in self.denied
        self.denied.add(part)
        return is_new

    def _either(self, word: Sense) -> bool:
        tree = self._tree
        before = next((it for it in tree.mentions[::-1] if it.sense.end <= word.start), None)
        later = [it for it in tree.mentions if it.sense.start >= word.end]
        if not before or not later:
            return False
        after = next((it for it in later if it.sense.nodes or it.sense.ranges), later[0])
        if before.part == after.part and before.sense.type != "verb":
            return all(it.sense.nodes or it.sense.ranges for it in (before, after))
        ways = zip(*(tree.above(tree.lower(it))[::-1] for it in (before, after)), strict=False)
        if fork := next(((one, other) for one, other in ways if one != other), None):
            self.alternatives[fork[1]] = self.alternatives.get(fork[0], fork[0])
        return bool(fork)
