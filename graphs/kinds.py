"""What kind of thing each node is: by its label or table, by facts such as `is a`, or else by its relations."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import EdgesByRelation, NumberedGraph, distinct
from tellapart.graphs.inferred_kinds import Nodes, grouped_by_steps, likely_members
from tellapart.graphs.literals import ValueType
from tellapart.graphs.triples import Triples
from tellapart.graphs.values import Values
from tellapart.modeling.names import word_relation
from tellapart.storage.arrays import Strings, load_array, save_array, save_strings

# The relations that state a kind. "Is a" serves for members and for subclasses alike.
_IS_A = re.compile(r"is ?an?")
_INSTANCE_OF = re.compile(r"(is )?(an? )?instance ?of|p31")
_SUBCLASS_OF = re.compile(r"(is )?(an? )?(sub ?class|sub ?type|kind|type) ?of|p279|_?hypernym")
# These may also name a mere property, so they count only for a node that has no other kind.
_TYPE = re.compile(r"(has |is of |of |rdf |entity |node )?(type|kind)|a")
_STATING = (_IS_A, _INSTANCE_OF, _SUBCLASS_OF, _TYPE)
_NONE = np.zeros(0, np.int32)


def write_labels(folder: Path, triples: Triples, graph: NumberedGraph) -> None:
    """Only the kinds that no fact gives. The rest follows from the facts, in folders of any release."""
    if names := sorted(name for name, nodes in triples.kinds.items() if len(nodes)):
        members = [distinct(graph.number_of[triples.kinds[name]]) for name in names]
        save_strings(folder, "labels", names)
        save_array(folder, "labels.nodes", np.concatenate(members))
        save_array(folder, "labels.ends", np.cumsum([*map(len, members)], dtype=np.int64))


def read_labels(folder: Path) -> dict[str, Nodes]:
    if not (folder / "labels.nodes.npy").is_file():
        return {}
    members = np.split(load_array(folder, "labels.nodes"), load_array(folder, "labels.ends")[:-1])
    return dict(zip(Strings(folder, "labels"), members, strict=True))


def _joined(arrays: Iterable[NDArray[Any]]) -> Nodes:
    return np.concatenate([_NONE, *arrays]).astype(np.int32)


class Pairs(NamedTuple):
    """Distinct pairs of numbers, in rising order."""

    first: Nodes
    second: Nodes

    @classmethod
    def of(cls, first: NDArray[Any], second: NDArray[Any]) -> "Pairs":
        keys = distinct(first.astype(np.int64) << 32 | second)
        return cls((keys >> 32).astype(np.int32), keys.astype(np.int32))

    def after(self, first: int) -> Nodes:
        return self.second[slice(*self.first.searchsorted(np.array([first, first + 1], np.int32)))]


class Membership(NamedTuple):
    """`direct` pairs nodes with their own kinds, and `narrower` pairs kinds with their subclasses."""

    names: list[str]
    direct: Pairs
    narrower: Pairs


class Kinds:
    """A kind is a number, and `names[kind]` is its name. The stated ones come first. A node may have several.

    A node with no stated kind joins the stated one that its relations clearly fit. Otherwise it shares an inferred
    kind with the nodes that have the same relations. A number has none.

    >>> graph.kinds.members(graph.kinds.names.index("employee"))
    """

    def __init__(self, labels: dict[str, Nodes], names: Strings, edges: EdgesByRelation, values: Values) -> None:
        self.labels, self._names, self._edges, self._values = labels, names, edges, values
        self.members = lru_cache(256)(self._members)

    @property
    def names(self) -> list[str]:
        """An inferred kind is called after its commonest relation, as in `tail of directed by`."""
        return self.membership.names

    def is_stated(self, kind: int) -> bool:
        return kind < len(self._stated.names)

    def of(self, node: int) -> list[int]:
        """The node's own kinds, the largest first, without those that they are subclasses of."""
        return sorted(self.membership.direct.after(node).tolist(), key=self._rank.__getitem__)

    def stated_names(self, node: int) -> list[str]:
        """Like `of`, without the work of inferring."""
        return [self._stated.names[kind] for kind in self._stated.direct.after(node).tolist()]

    def likely_name(self, node: int) -> str:
        """The stated kind that the node only seems to have, or empty."""
        return self._stated.names[kind] if (kind := self._likely[node]) >= 0 else ""

    def are_stated(self, nodes: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether the graph states the kinds of each node."""
        return np.isin(nodes, self._stated.direct.first)

    def holds(self, nodes: NDArray[Any], kind: int) -> NDArray[np.bool_]:
        """Whether each node is among the kind's `members`."""
        members = self.members(kind)
        return members.take(members.searchsorted(nodes), mode="clip") == nodes if len(members) else nodes != nodes

    def steps(self, kind: int) -> list[int]:
        """The steps that lead away from the members of an inferred kind, the commonest first."""
        return [] if self.is_stated(kind) else self._inferred[kind - len(self._stated.names)][0]

    def at(self, nodes: NDArray[Any], step: int) -> Nodes:
        """Each node's kind when it takes this step: "War" is a film as a head, and a genre as a tail."""
        main = self.main[nodes]
        return np.where(main < len(self._stated.names), main, self._kind_of_step.get(step, -1)).astype(np.int32)

    @cached_property
    def main(self) -> Nodes:
        """The first kind that `of` gives for each node, or -1."""
        return _largest(self.membership.direct, self._edges.nodes)

    @cached_property
    def membership(self) -> Membership:
        names, (nodes, kinds), narrower = self._stated
        names, taken, members = list(names), set(names), [own for _, own in self._inferred]
        numbers = np.repeat(len(names) + np.arange(len(members)), [*map(len, members)] or 0)
        for (step, *_), _ in self._inferred:
            name = f"{'tail' if step % 2 else 'head'} of {self._edges.relations[step // 2]}"
            names.append(name + " (inferred)" * (name in taken))
        likely = np.flatnonzero(self._likely >= 0)
        direct = Pairs.of(_joined([nodes, likely, *members]), _joined([kinds, self._likely[likely], numbers]))
        return Membership(names, direct, narrower)

    def _members(self, kind: int) -> Nodes:
        """In rising order, with those of its subclasses."""
        kinds, waiting = {kind}, [kind]
        while waiting:
            new = {*self.membership.narrower.after(waiting.pop()).tolist()} - kinds
            kinds |= new
            waiting += new
        return distinct(_joined(map(self._by_kind.after, kinds)))

    @cached_property
    def _kind_of_step(self) -> dict[int, int]:
        return {step: kind for kind, (steps, _) in enumerate(self._inferred, len(self._stated.names)) for step in steps}

    @cached_property
    def _by_kind(self) -> Pairs:
        return Pairs.of(*self.membership.direct[::-1])

    @cached_property
    def _rank(self) -> NDArray[np.intp]:
        return _ranks(self.membership.direct.second)

    @cached_property
    def _stated(self) -> Membership:
        count, words = self._edges.nodes, self._words
        others, has_other_facts = set(range(len(words))), np.zeros(count, bool)

        def facts(pattern: re.Pattern[str]) -> NDArray[np.int32]:
            relations = [
                at for at, it in enumerate(words) if pattern.fullmatch(it) and self._values.type(at) <= ValueType.TEXT
            ]
            others.difference_update(relations)
            ends = np.stack([_joined(self._edges[it][end] for it in relations) for end in (0, 1)])
            return ends[:, ends[0] != ends[1]]

        is_a, instances, subclasses, types = map(facts, _STATING)
        types = types[:, ~np.isin(types[0], _joined([is_a[0], instances[0], *self.labels.values()]))]
        heads, tails = np.hstack([is_a, subclasses, instances, types])
        classes = distinct(_joined([tails, subclasses[0]]))
        class_names = self._names.take(classes).to_pylist()
        names = sorted({*class_names, *self.labels})
        number = {name: kind for kind, name in enumerate(names)}
        kind_of = np.full(count, -1, np.int32)
        kind_of[classes] = [number[name] for name in class_names]
        is_subclass = (kind_of[heads] >= 0) & (np.arange(len(heads)) < is_a.shape[1] + subclasses.shape[1])
        for relation in others if is_subclass.any() else ():
            has_other_facts[_joined(self._edges[relation])] = True
        # "Lung cancer" is one of the cancers if the graph says more of it. A bare "manager" is not one of the staff.
        is_member = ~is_subclass | has_other_facts[heads]
        labels = (np.full(len(nodes), number[name]) for name, nodes in self.labels.items())
        direct = Pairs.of(
            _joined([heads[is_member], *self.labels.values()]), _joined([kind_of[tails[is_member]], *labels])
        )
        return Membership(names, direct, Pairs.of(kind_of[tails[is_subclass]], kind_of[heads[is_subclass]]))

    @cached_property
    def _ends(self) -> dict[int, Nodes]:
        """The nodes that can take each step, but for numbers and dates."""
        return {
            2 * relation + is_tail: distinct(nodes)
            for relation in range(len(self._edges.relations))
            for is_tail, nodes in enumerate(self._edges[relation])
            if not (is_tail and self._values.type(relation) > ValueType.TEXT)
        }

    @cached_property
    def _likely(self) -> Nodes:
        """For each node with no stated kind, the stated kind that it fits, or -1. Neither a cell nor a class fits."""
        stated, types = _largest(self._stated.direct, self._edges.nodes), self._values.stated_types
        is_open = (stated < 0) & (types is None or types == ValueType.THING)
        stating = {at for at, it in enumerate(self._words) if any(pattern.fullmatch(it) for pattern in _STATING)}
        is_open[_joined(ends for at in stating for ends in self._edges[at])] = False
        if not (is_open.any() and self._stated.names):
            return np.full_like(stated, -1)
        return likely_members(
            {step: it for step, it in self._ends.items() if step // 2 not in stating}, stated, is_open
        )

    @cached_property
    def _inferred(self) -> list[tuple[list[int], Nodes]]:
        is_open = self._likely < 0
        is_open[self._stated.direct.first] = False
        return grouped_by_steps(self._ends, is_open)

    @cached_property
    def _words(self) -> list[str]:
        return list(map(word_relation, self._edges.relations))


def _ranks(kinds: Nodes) -> NDArray[np.intp]:
    """Each kind's place, from the largest down."""
    return np.argsort(np.argsort(-np.bincount(kinds), kind="stable"))


def _largest(direct: Pairs, nodes: int) -> Nodes:
    ranks = _ranks(direct.second)
    best = np.full(nodes, len(ranks))
    np.minimum.at(best, direct.first, ranks[direct.second])
    return np.append(np.argsort(ranks), -1).astype(np.int32)[best]
