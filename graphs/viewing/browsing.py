"""A graph a page at a time: its kinds and relations, their members and facts, and a node's neighbours."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.viewing.lookup import _near_names
from tellapart.graphs.walking import CitedFact, Edge

Item = TypeVar("Item")


class Window(NamedTuple):
    """Which part of a long list is wanted: that page, from 1, of the names that hold `words`."""

    words: str = ""
    page: int = 1
    size: int = 100


class Page(NamedTuple, Generic[Item]):
    """`fitting` of the list's `total` entries hold the words, and `skipped` of those come before `entries`."""

    entries: list[Item]
    skipped: int
    fitting: int
    total: int


class Named(NamedTuple):
    name: str
    kinds: list[str]


class Kind(NamedTuple):
    """`relations` are those that start at its members, the commonest first."""

    name: str
    members: int
    relations: list[str]


class Neighbourhood(NamedTuple):
    """The keys of `groups` are a relation, and whether the node is its head. `source` is the commonest one."""

    name: str
    kinds: list[str]
    aliases: list[str]
    definition: str
    facts: int
    source: str
    groups: dict[tuple[str, bool], Page[CitedFact]]


def stated_kinds(graph: KnowledgeGraph, most: int) -> tuple[list[Kind], int]:
    """The largest kinds that the graph itself names, and how many there are in all."""
    kinds, relations = graph.kinds, defaultdict[int, Counter[str]](Counter)
    sizes = np.bincount(kinds.membership.direct.second, minlength=len(kinds.names))
    stated = [it for it in np.argsort(-sizes, kind="stable").tolist() if kinds.is_stated(it) and sizes[it]]
    for edge in graph.schema.edges if stated else ():
        relations[edge.head][graph.walker.relations[edge.relation]] += edge.facts
    return [
        Kind(kinds.names[it], len(kinds.members(it)), [name for name, _ in relations[it].most_common()])
        for it in stated[:most]
    ], len(stated)


def named_page(graph: KnowledgeGraph, nodes: Sequence[int] | NDArray[Any], window: Window) -> Page[Named]:
    nodes = np.asarray(nodes, np.int32)
    positions, *counts = _window(graph, window, nodes)
    return Page([Named(graph.names[it], graph.kinds.stated_names(it)) for it in nodes[positions].tolist()], *counts)


def relation_page(graph: KnowledgeGraph, relation: int, window: Window) -> Page[CitedFact]:
    heads, tails = graph.schema._edges[relation]
    positions, *counts = _window(graph, window, heads, tails)
    return Page([graph.walker.fact(Edge(int(heads[at]), relation, int(tails[at]))) for at in positions], *counts)


def neighbourhoods(
    graph: KnowledgeGraph, nodes: Sequence[int], window: Window, only: tuple[str, bool] | None = None
) -> list[Neighbourhood]:
    """Each node with a page of each of its groups of facts, or `only` of that one."""
    walker, aliases, found = graph.walker, graph._aliases(), []
    for node in nodes:
        (steps, neighbours, _), groups = walker.around(node), {}
        if graph.values.types[node] and np.isin(neighbours, nodes).all():
            continue  # It is only the cell that gives a row its name.
        for step in sorted(np.unique(steps).tolist(), key=lambda it: (it % 2, walker.relations[it // 2])):
            if only in (None, key := (walker.relations[step // 2], step % 2 == 0)):
                positions, *counts = _window(graph, window, others := neighbours[steps == step])
                edges = (Edge.of_step(node, step, other) for other in others[positions].tolist())
                groups[key] = Page(list(map(walker.fact, edges)), *counts)
        own = [alias for owner, alias in aliases if owner == node]
        kinds, definition = graph.kinds.stated_names(node), graph._definition(node)
        sources = Counter(fact["source"] for page in groups.values() for fact in page.entries)
        source = "" if "" in sources else max(sources, key=sources.__getitem__, default="")
        found.append(Neighbourhood(graph.names[node], kinds, own, definition, len(steps), source, groups))
    return found


def search(graph: KnowledgeGraph, words: str) -> tuple[list[int], bool]:
    """The nodes whose names have these words, and True. If there is none, those that are spelt alike, and False."""
    if nodes := list(dict.fromkeys([*graph.called(words), *graph.linker.parts.nodes(words)])):
        return _without_name_cells(graph, nodes), True
    near = [node for name in _near_names(graph, words) for node in graph.nodes(name)]
    holding = pc.match_substring(graph.names.take(np.arange(len(graph.names), dtype=np.int32)), words, ignore_case=True)
    return _without_name_cells(graph, list(dict.fromkeys([*near, *np.flatnonzero(holding).tolist()]))), False


def _without_name_cells(graph: KnowledgeGraph, listed: list[int]) -> list[int]:
    """A value that is spelt like one of the things would be a second link to the same page."""
    nodes = np.array(listed, np.int32)
    is_value = graph.values.types[nodes] > 0
    is_twin = pc.is_in(graph.names.take(nodes), graph.names.take(nodes[~is_value]))
    return nodes[~(is_value & np.asarray(is_twin, bool))].tolist()


def _window(graph: KnowledgeGraph, window: Window, *columns: NDArray[Any]) -> tuple[list[int], int, int, int]:
    """The positions of the wanted rows of these columns of nodes, in the order of the names, and `Page`'s counts."""
    names = [graph.names.take(it) for it in columns]
    fits = np.any([pc.match_substring(it, window.words, ignore_case=True) for it in names], axis=0)
    rows = np.flatnonzero(fits)
    first = pc.utf8_lower(names[0].take(rows))
    # "Invoice 2" comes before "invoice 10".
    keys = pa.table([pc.utf8_rtrim(first, "0123456789"), pc.utf8_length(first), first], names=["a", "b", "c"])
    order = pc.sort_indices(keys, [(it, "ascending") for it in "abc"]).to_numpy()
    skipped = window.size * max(min(window.page - 1, (len(rows) - 1) // window.size), 0)
    return rows[order[skipped : skipped + window.size]].tolist(), skipped, len(rows), len(fits)
