"""From a tree and its operators to a query."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from typing import NamedTuple

from tellapart.graphs.querying.query import Condition, Extreme, Hop, Measure, Path, Query, Range, Things
from tellapart.inference.understanding.asking import Ask
from tellapart.inference.understanding.costs import Feature
from tellapart.inference.understanding.loose_ends import loose_features, loose_words, unclear_names
from tellapart.inference.understanding.operators import Operators
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.tree import Tree

_NOT_ZERO = (Range(-inf, 0, True, False), Range(0, inf, False))  # Who has 0 goals has no goals.


class Built(NamedTuple):
    """`features` are in addition to the draft's, and `left` are the words that the query does not account for."""

    query: Query
    features: tuple[Feature, ...]
    left: tuple[Sense, ...]


class _Senseless(Exception):
    """No query means what the tree says."""


def built(tree: Tree, ask: Ask) -> Iterator[Built]:
    operators = Operators(tree, ask)
    top = _top(tree, operators)
    if operators.operation in ("sum", "mean") and top == tree.root:
        return
    step = None if top == tree.root else tree.sorts.turned(tree.steps[top])
    left = tuple(dict.fromkeys((*operators.left, *loose_words(tree, operators, ask))))
    features = (*operators.features, *loose_features(tree, operators, ask), ("unclaimed", len(left)))
    left += tuple(unclear_names(tree))
    for ranked, own in _ranked_parts(tree, operators, top):
        with suppress(_Senseless):
            yield Built(
                Query(_Builder(tree, operators, ranked).things(top), operators.operation, step), features + own, left
            )


def _top(tree: Tree, operators: Operators) -> int:
    """The root or, where that is a mere value of some things, those things."""
    if not tree.is_plain(tree.root) or len(tree.children[tree.root]) != 1 or tree.is_given(tree.root):
        return tree.root
    (holder,) = tree.children[tree.root]
    is_grouped = any(operators.owner(it) == tree.root for it in operators.added_up)
    step = tree.sorts.turned(tree.steps[holder])
    is_shared = (
        any(tree.steps[it] == step for it in tree.children[holder])
        or tree.senses[tree.root][-1:]
        and tree.senses[tree.root][-1].excluded
    )
    return tree.root if is_grouped or is_shared or holder in operators.denied else holder


def _ranked_parts(tree: Tree, operators: Operators, top: int) -> Iterator[tuple[int, tuple[Feature, ...]]]:
    """Whose extreme it is. "The French client with the largest order" may mean the largest of the French ones."""
    if not (ranked := operators.ranked):
        yield -1, ()
        return
    holder, is_adjective = tree.parents[ranked.part], any(it.role for it in tree.senses[ranked.part])
    if is_adjective and holder >= 0 and not (tree.senses[holder] or tree.said[holder]) and holder != top:
        return  # "The oldest member" has a date of their own, and not that of something they work on.
    own = top if ranked.part == tree.root or ranked.keep is None else operators.owner(ranked.part)
    own = own if top in tree.above(own) else top
    yield own, ()
    if own != top and ranked.how == "value" and operators.operation == "list":
        yield top, (("over all", 1),)


def _is_best(extreme: Extreme, rivals: Things) -> tuple[Condition]:
    """For a named node, which would always be the best among itself."""
    if extreme.measure.how != "value" or len(extreme.measure.path) != 1 or extreme.keep != 1:
        raise _Senseless
    values = Query(rivals, "list", extreme.measure.path[0].step)
    return (Condition(extreme.measure, (Range(low=values) if extreme.greatest else Range(high=values),)),)


class _Builder:
    def __init__(self, tree: Tree, operators: Operators, ranked: int) -> None:
        self._tree, self._operators, self._ranked = tree, operators, ranked

    def things(self, part: int, without: int = -1) -> Things:
        """`without` is a child that lies on the path of a measure."""
        tree, ranked = self._tree, self._operators.ranked if part == self._ranked else None
        measured = tree.between(part, ranked.part) if ranked else []
        conditions = self._conditions(part, [it for it in tree.children[part] if it not in (without, *measured[:1])])
        extreme = None
        if ranked:
            is_above = ranked.part == tree.root != part
            path = (Hop(tree.sorts.turned(tree.steps[part]), Things()),) if is_above else self._path(measured)
            extreme = Extreme(Measure(path, ranked.how), ranked.greatest, ranked.keep)
        nodes = tuple(dict.fromkeys(node for it in tree.senses[part] for node in it.nodes))
        is_bounded = any(all(not it.denied and it.measure.how != "count" for it in group) for group in conditions)
        is_bounded |= part != tree.root or bool(extreme and extreme.measure.path and extreme.measure.how != "count")
        is_tested = part == tree.root and self._operators.operation == "whether"
        kind = self._kind(part, is_bounded) if not nodes else self._said_kind(part) if is_tested else None
        if nodes and extreme:
            conditions, extreme = (
                [*conditions, _is_best(extreme, Things(self._kind(part, True), (), (), tuple(conditions)))],
                None,
            )
        if is_tested and nodes and not conditions and kind is None:
            raise _Senseless
        if not (nodes or is_bounded or kind is not None):  # Every node of the graph would be a candidate.
            if not tree.children[part] or not self._operators.denied.isdisjoint(tree.children[part]):
                raise _Senseless
            conditions.append((Condition(Measure((Hop(tree.steps[tree.children[part][0]], Things()),))),))
        excluded = (*self._topics_shared(part), *(node for it in tree.senses[part] for node in it.excluded))
        return Things(kind, nodes, excluded, tuple(conditions), extreme)

    def _conditions(self, part: int, children: list[int]) -> list[tuple[Condition, ...]]:
        groups: dict[int, list[Condition]] = defaultdict(list)
        for child in children:
            condition = self._condition(part, child)
            own = groups[self._operators.alternatives.get(child, child)]
            own.append(condition)
            if self._tree.sorts.is_half_stated(self._tree.steps[child]):
                (hop,) = condition.measure.path
                own.append(Condition(Measure((hop._replace(step=hop.step ^ 1),))))
        named = [it for it in children if it not in self._operators.denied and len(groups.get(it, ())) == 1]
        steps = [self._tree.steps[it] for it in named if any(own.nodes for own in self._tree.senses[it])]
        if any(steps.count(it) > 1 and self._tree.sorts.leads_to_one(it) for it in steps):
            raise _Senseless  # What has one colour is not both red and blue.
        if ranges := self._ranges(part):
            groups[part].append(Condition(Measure(), ranges))
        conditions: list[tuple[Condition, ...]] = []
        for first, *others in groups.values():  # "Not A or B" denies both.
            is_neither = first.denied and not any(it.denied for it in others)
            conditions += [(it._replace(denied=True),) for it in (first, *others)] if is_neither else [(first, *others)]
        return conditions

    def _condition(self, part: int, child: int) -> Condition:
        tree, is_denied = self._tree, child in self._operators.denied
        for counted, ranges in self._operators.counted.items():
            if self._operators.owner(counted) == part and child in tree.above(counted):
                return Condition(Measure(self._path(tree.between(part, counted)), "count"), ranges)
        is_amount = tree.is_numeric(child) and not tree.is_timely(child) and not tree.is_given(child)
        if (
            (ranges := self._ranges(child) or _NOT_ZERO * is_amount)
            and not tree.children[child]
            and child != self._ranked
        ):
            return Condition(Measure((Hop(tree.steps[child], Things()),)), ranges, is_denied)
        return Condition(Measure((Hop(tree.steps[child], self.things(child)),)), (), is_denied)

    def _path(self, parts: list[int]) -> Path:
        if not self._operators.denied.isdisjoint(parts) or any(it in self._operators.alternatives for it in parts):
            raise _Senseless
        if any(self._tree.sorts.is_half_stated(self._tree.steps[it]) for it in parts):
            raise _Senseless
        return tuple(
            Hop(self._tree.steps[it], self.things(it, below))
            for it, below in zip(parts, [*parts[1:], -1], strict=False)
        )

    def _ranges(self, part: int) -> tuple[Range, ...]:
        """ "2 or 3" are alternatives, and "over 2 and under 5" is one range."""
        senses = [it for it in self._tree.senses[part] if it.ranges]
        ranges = [
            own._replace(low=self._bound(own.low, part), high=self._bound(own.high, part))
            for it in senses
            for own in it.ranges
        ]
        is_open = any(it.high == inf or it.low == -inf for it in ranges)
        if len(ranges) < 2 or not is_open or self._tree.sentence.gap(senses[-2].end, senses[-1].start) == "or":
            return tuple(ranges)
        lower, upper, *others = ranges if ranges[0].high == inf else ranges[::-1]
        if others or lower.high != inf or upper.low != -inf:
            raise _Senseless
        return (Range(lower.low, upper.high, lower.has_low, upper.has_high),)

    def _bound(self, bound: float | Query, part: int) -> float | Query:
        """A relation may belong to several kinds, and "above the average" is that of the kind at hand."""
        if not isinstance(bound, Query) or bound.operation != "mean":
            return bound
        holder = self._tree.children[part][0] if part == self._tree.root else self._tree.parents[part]
        return bound._replace(things=Things(self._kind(holder, True)))

    def _kind(self, part: int, is_bounded: bool) -> int | None:
        """An inferred kind only where nothing else says which nodes are meant."""
        own, sorts = self._tree.draft.sorts[part], self._tree.sorts
        if (said := self._said_kind(part)) is not None:
            return said
        return None if is_bounded and own & sorts.inferred else sorts.kind.get(own)

    def _said_kind(self, part: int) -> int | None:
        return next((it.kind for it in self._tree.senses[part][::-1] if it.kind is not None), None)

    def _topics_shared(self, part: int) -> tuple[int, ...]:
        """What shares something with a node is not that node itself."""
        tree = self._tree
        below = ((child, it) for child in tree.children[part] for it in tree.children[child])
        back = (it for child, it in below if tree.steps[it] == tree.sorts.turned(tree.steps[child]))
        return tuple(node for it in back for sense in tree.senses[it] for node in sense.nodes)
