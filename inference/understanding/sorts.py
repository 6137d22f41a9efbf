"""Which steps lead from one sort of node to another. A set of sorts is the bits of an int.

A sort is a node's main kind, or the values of one relation.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from itertools import islice
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import ValueType
from tellapart.graphs.querying.predicates import forms_of, name_words, singular
from tellapart.inference.understanding.english import roles_of

MOST_IN_A_CATEGORY = 40  # A sort with so few values is one of categories, such as a status.
_MOST_KINDS = 200  # The smaller ones share a sort.
_STRAY = 0.03  # Of a relation's facts. So few of an inferred kind come from namesakes.
_LONGEST_WAY, _MOST_WAYS = 5, 8
_SOME = 16
_YEARS = range(1000, 2200)


class Way(NamedTuple):
    """`sorts` has those of the start, and of the end of each step."""

    steps: tuple[int, ...]
    sorts: tuple[int, ...]


class Sorts:
    """`values`, `numeric`, `timely`, `stated`, `inferred`, `unnamed` and `nameless` are sets of sorts.

    `of_values` gives the sort of a relation's values, and `called` the unnamed sorts whose names all have some word.
    The vocabulary fills in the sets `people` and `lifeless`, and in `cues` the prepositions that may stand for a step.
    """

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, kinds, edges = graph, graph.kinds, graph.schema.edges
        sizes = np.bincount(kinds.main[kinds.main >= 0], minlength=1)
        largest = [kind for kind in np.argsort(-sizes, kind="stable")[:_MOST_KINDS].tolist() if sizes[kind]]
        self._of_kind = {kind: 2 << at for at, kind in enumerate(largest)}
        self.kind = {sort: kind for kind, sort in self._of_kind.items()}
        self.of_values: dict[int, int] = {}
        self.people, self.lifeless, self.kind_names = 0, 0, frozenset(kinds.names)
        self.cues: dict[int, set[str]] = defaultdict(set)
        self._pairs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        totals = Counter[int]()
        unstated = {it.relation for it in edges if not kinds.is_stated(it.head)}
        shared = {it.relation for it in edges if it.tail >= 0 and len(kinds.steps(it.tail)) > 1} & unstated
        for edge in edges:
            totals[edge.relation] += edge.facts
        for head, relation, tail, type_, facts in sorted(edges, key=lambda it: -it.facts):
            is_value = type_ > ValueType.TEXT or (type_ == ValueType.TEXT and relation not in shared)
            if is_value := is_value and not (tail >= 0 and kinds.is_stated(tail)):
                self.of_values.setdefault(relation, 2 << (len(largest) + len(self.of_values)))
            ends = self._main(head), self.of_values[relation] if is_value else self._main(tail)
            is_guessed = not kinds.is_stated(head) or not (is_value or kinds.is_stated(tail))
            is_stray = is_guessed and facts < _STRAY * totals[relation] and self._pairs[2 * relation]
            if not is_stray and ends not in self._pairs[2 * relation]:
                self._pairs[2 * relation].append(ends)
                self._pairs[2 * relation + 1].append(ends[::-1])
        self.values = sum(self.of_values.values())
        self.stated = sum(sort for sort, kind in self.kind.items() if kinds.is_stated(kind))
        self.inferred = union(map(self.sources, list(self._pairs))) & ~self.stated & ~self.values
        self.unnamed = self.inferred | union([self.of_values[it] for it in unstated & {*self.of_values}])
        self.numeric = sum(sort for it, sort in self.of_values.items() if graph.values.type(it) > ValueType.TEXT)
        self.timely = sum(sort for it, sort in self.of_values.items() if self._has_dates(it))
        self._heads = union(self.sources(step) for step in self._pairs if step % 2 == 0)
        self._steps = [it for it in self._pairs if not (it % 2 and graph.schema.both_ways(it // 2))]
        self.nameless = sum(filter(self._is_nameless, bits(self.stated)))
        self.called: dict[str, list[int]] = defaultdict(list)
        for sort in bits(self.unnamed & ~self.numeric):
            names = [it.lower().split() for it in self.some_names(sort)]
            for word in set.intersection(*({it[0], it[-1]} for it in names)) if len(names) > 1 else ():
                self.called[word].append(sort)
        self.truths, self.size = cache(self._truths), cache(lambda sort: len(self.members(sort)))
        self.after, self.ways, self.of_kind = cache(self._after), cache(self._ways), cache(self._sorts_of_kind)

    def sources(self, step: int) -> int:
        return union(source for source, _ in self._pairs[step])

    def steps_to(self, sorts: int) -> list[int]:
        return [it for it in self._steps if self.sources(it ^ 1) & sorts and not self.sources(it) & self.values]

    def turned(self, step: int) -> int:
        """The way back. A relation that holds both ways has one step."""
        return step & ~1 if self._graph.schema.both_ways(step // 2) else step ^ 1

    def step_to_holder(self, sorts: int) -> int:
        return next(2 * relation + 1 for relation, own in self.of_values.items() if own & sorts)

    def members(self, sort: int) -> NDArray[Any]:
        if sort & self.values:
            return self._graph.schema.tails(self.step_to_holder(sort) // 2)
        return self._graph.kinds.members(self.kind[sort]) if sort in self.kind else np.zeros(0, int)

    def some_names(self, sort: int) -> list[str]:
        nodes = self.members(sort)
        return [self._graph.names[it][:60] for it in nodes[:: len(nodes) // _SOME + 1].tolist()]

    def label(self, sort: int) -> str:
        return (
            self._graph.kinds.names[self.kind[sort]] if sort in self.kind else self.relation(self.step_to_holder(sort))
        )

    def steps_from(self, sorts: int) -> list[int]:
        return [it for it in self._pairs if self.sources(it) & sorts]

    def leads_to_one(self, step: int) -> bool:
        return self._graph.schema.leads_to_one(step)

    def joins_siblings(self, step: int, then: int) -> bool:
        """Up and down again, as from a city to its country's rivers, which joins things that only share something."""
        is_up, is_down = (self.leads_to_one(it) and not self.leads_to_one(it ^ 1) for it in (step, then ^ 1))
        return (is_up and is_down) or then == step ^ 1

    def is_key(self, relation: int) -> bool:
        return self._words(relation)[-1] in ("id", "no", "number", "key", "code")

    def is_side_date(self, holder: int, step: int) -> bool:
        """Whether it leads to a date such as an order's "shipped date", beside its own "order date"."""
        dates = [it for it in self.steps_from(holder) if self.sources(it ^ 1) & self.timely]
        plain = {"date", "year", "time", "of", *(word for it in bits(holder & self.stated) for word in self.nouns(it))}
        own = [it for it in dates if plain.issuperset(self._words(it // 2))]
        return bool(own) and step in dates and step not in own

    def nouns(self, sort: int) -> list[str]:
        return list(map(singular, name_words(self.label(sort))))

    def is_half_stated(self, step: int) -> bool:
        """Whether the relation's very name says that it holds both ways, and the graph has only one."""
        words = {form for it in self._words(step // 2) for form in forms_of(it)}
        return any("mutual" in roles_of(it) for it in words) and not self._graph.schema.both_ways(step // 2)

    def bearers(self, value: int, step: int) -> int:
        """How many nodes have this value as a part of their name."""
        names, holders = self._graph.names, self._graph.walker.neighbours(value, step)[:_SOME].tolist()
        return sum(names[value] in names[it].split() for it in holders)

    def has_only_values(self, relation: int) -> bool:
        return not self.sources(2 * relation + 1) & ~self.values

    def relation(self, step: int) -> str:
        return self._graph.walker.relations[step // 2]

    def is_plain(self, sorts: int) -> bool:
        """Whether such nodes are only ever tails, with no stated kind: a colour, a surname or a number."""
        return not sorts & (self._heads | self.stated)

    def of_node(self, node: int) -> list[int]:
        """One name may have several roles, such as a town that is also a surname."""
        main = self._main(int(self._graph.kinds.main[node]))
        sources = [self.sources(step) for step in np.unique(self._graph.walker.around(node).steps).tolist()]
        return list(dict.fromkeys(main if main & it else it for it in sources if it))

    def _words(self, relation: int) -> list[str]:
        return name_words(self.relation(2 * relation))

    def _is_nameless(self, sort: int) -> bool:
        """Whether its nodes are called like "invoice 374". Such rows mostly tie other things together."""
        return all(it.lower().startswith(self.label(sort).lower()) and it[-1].isdigit() for it in self.some_names(sort))

    def _truths(self, relation: int) -> tuple[int, ...]:
        """The tails that say yes, if all say yes or no."""
        tails = self._graph.schema.tails(relation).tolist() if relation in self.of_values else []
        roles = [roles_of(self._graph.names[it].lower()) for it in tails[:_SOME]]
        is_flag = (
            len(tails) < _SOME and all(it & {"true", "false"} for it in roles) and any("false" in it for it in roles)
        )
        return tuple(node for node, own in zip(tails, roles, strict=False) if is_flag and "true" in own)

    def _has_dates(self, relation: int) -> bool:
        """Or numbers that the relation's name and their size show to be years."""
        values, words = self._graph.values, self._words(relation)
        is_timely = not {"year", "yr", "date"}.isdisjoint(words) or words[-1] in ("in", "from", "since")
        is_timely = (is_timely or any(it.endswith("ed") or it == "born" for it in words)) and values.type(
            relation
        ) == ValueType.NUMBER
        return values.type(relation) == ValueType.DATE or (
            is_timely and all(it in _YEARS for it in values.extent(relation))
        )

    def _main(self, kind: int) -> int:
        return self._of_kind.get(kind, 1)

    def _sorts_of_kind(self, kind: int) -> int:
        kinds = self._graph.kinds
        return union(map(self._main, np.unique(kinds.main[kinds.members(kind)]).tolist()))

    def _after(self, sorts: int, step: int) -> int:
        return union(end for source, end in self._pairs[step] if source & sorts)

    def _ways(self, start: int, end: int) -> list[Way]:
        """The shortest of at least one step. None passes through a plain node, which would join unrelated things."""
        rings = [end]
        for _ in range(_LONGEST_WAY):
            before = union(self.after(rings[-1], step ^ 1) for step in self._steps)
            if before & start:
                return list(islice(self._descending(start, rings[::-1]), _MOST_WAYS))
            rings.append(before & (self._heads | self.stated) & ~union(rings))
        return []

    def _descending(self, start: int, rings: list[int]) -> Iterator[Way]:
        if not rings:
            yield Way((), (start,))
        for step in self._steps if rings else ():
            if reached := self.after(start, step) & rings[0]:
                for rest in self._descending(reached, rings[1:]):
                    yield Way((step, *rest.steps), (start & self.after(rest.sorts[0], step ^ 1), *rest.sorts))


def union(sets: Iterator[int] | list[int]) -> int:
    return reduce(or_, sets, 0)


def bits(sorts: int) -> Iterator[int]:
    while sorts:
        yield sorts & -sorts
        sorts &= sorts - 1
