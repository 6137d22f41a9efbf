"""What kind of thing each node is: by its label or table, by facts such as `is a`, or else by its relations."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.adjacency import EdgesByRelation, NumberedGraph
from tellapart.graphs.literals import ValueType
from tellapart.graphs.triples import Triples
from tellapart.graphs.values import Values
from tellapart.modeling.names import word_relation
from tellapart.storage.arrays import Strings, load_array, save_array, save_strings

Nodes = NDArray[np.int32]

# The relations that state a kind. "Is a" serves for members and for subclasses alike.
_IS_A = re.compile(r"is ?an?")
_INSTANCE_OF = re.compile(r"(is )?(an? )?instance ?of|p31")
_SUBCLASS_OF = re.compile(r"(is )?(an? )?(sub ?class|sub ?type|kind|type) ?of|p279|_?hypernym")
# These may also name a mere property, so they count only for a node that has no other kind.
_TYPE = re.compile(r"(has |is of |of |rdf |entity |node )?(type|kind)|a")
_LEAST_OVERLAP = 0.3  # Of the nodes at one end of a relation, with a kind that it joins.
_NONE = np.zeros(0, np.int32)


def write_labels(folder: Path, triples: Triples, graph: NumberedGraph) -> None:
    """Only the kinds that no fact gives. The rest follows from the facts, in folders of any release."""
    if names := sorted(name for name, nodes in triples.kinds.items() if len(nodes)):
        members = [np.unique(graph.number_of[triples.kinds[name]]) for name in names]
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
        keys = np.sort(first.astype(np.int64) << 32 | second)
        keys = keys[np.diff(keys, prepend=-1) > 0]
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

    A node with no stated kind shares an inferred one with the nodes that have the same relations. A number has none.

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
        nodes, kinds = self.membership.direct
        best = np.full(self._edges.nodes, len(self.names))
        np.minimum.at(best, nodes, self._rank[kinds])
        return np.append(np.argsort(self._rank), -1).astype(np.int32)[best]

    @cached_property
    def membership(self) -> Membership:
        names, (nodes, kinds), narrower = self._stated
        names, taken, members = list(names), set(names), [own for _, own in self._inferred]
        numbers = np.repeat(len(names) + np.arange(len(members)), [*map(len, members)] or 0)
        for (step, *_), _ in self._inferred:
            name = f"{'tail' if step % 2 else 'head'} of {self._edges.relations[step // 2]}"
            names.append(name + " (inferred)" * (name in taken))
        return Membership(names, Pairs.of(_joined([nodes, *members]), _joined([kinds, numbers])), narrower)

    def _members(self, kind: int) -> Nodes:
        """In rising order, with those of its subclasses."""
        kinds, waiting = {kind}, [kind]
        while waiting:
            new = {*self.membership.narrower.after(waiting.pop()).tolist()} - kinds
            kinds |= new
            waiting += new
        return np.unique(_joined(map(self._by_kind.after, kinds)))

    @cached_property
    def _kind_of_step(self) -> dict[int, int]:
        return {step: kind for kind, (steps, _) in enumerate(self._inferred, len(self._stated.names)) for step in steps}

    @cached_property
    def _by_kind(self) -> Pairs:
        return Pairs.of(*self.membership.direct[::-1])

    @cached_property
    def _rank(self) -> NDArray[np.intp]:
        sizes = np.bincount(self.membership.direct.second, minlength=len(self.names))
        return np.argsort(np.argsort(-sizes, kind="stable"))

    @cached_property
    def _stated(self) -> Membership:
        count, words = self._edges.nodes, list(map(word_relation, self._edges.relations))
        others, has_other_facts = set(range(len(words))), np.zeros(count, bool)

        def facts(pattern: re.Pattern[str]) -> NDArray[np.int32]:
            relations = [
                at for at, it in enumerate(words) if pattern.fullmatch(it) and self._values.type(at) <= ValueType.TEXT
            ]
            others.difference_update(relations)
            ends = np.stack([_joined(self._edges[it][end] for it in relations) for end in (0, 1)])
            return ends[:, ends[0] != ends[1]]

        is_a, instances, subclasses, types = map(facts, (_IS_A, _INSTANCE_OF, _SUBCLASS_OF, _TYPE))
        types = types[:, ~np.isin(types[0], _joined([is_a[0], instances[0], *self.labels.values()]))]
        heads, tails = np.hstack([is_a, subclasses, instances, types])
        classes = np.unique(_joined([tails, subclasses[0]]))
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
    def _inferred(self) -> list[tuple[list[int], Nodes]]:
        """Each kind's steps and members. The commonest step goes first, so that a rare one cannot tie two kinds."""
        is_open = np.ones(self._edges.nodes, bool)
        is_open[self._stated.direct.first] = False
        ends = {}
        for relation in range(len(self._edges.relations)):
            has_numbers = self._values.type(relation) > ValueType.TEXT
            for is_tail, nodes in enumerate(self._edges[relation][: 1 if has_numbers else 2]):
                if len(own := np.unique(nodes[is_open[nodes]])):
                    ends[2 * relation + is_tail] = own
        first_kind = np.full(self._edges.nodes, -1, np.int32)
        kinds: list[list[int]] = []
        for step in sorted(ends, key=lambda step: -len(ends[step])):
            known = first_kind[ends[step]]
            shared = np.bincount(known[known >= 0], minlength=1)
            kind = int(shared.argmax()) if shared.max() >= _LEAST_OVERLAP * len(known) else len(kinds)
            kinds += [[]] if kind == len(kinds) else []
            kinds[kind].append(step)
            first_kind[ends[step][known < 0]] = kind
        return [(steps, np.unique(_joined(ends[step] for step in steps))) for steps in kinds]
