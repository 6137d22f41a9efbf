"""What the Explore tab shows at each of its addresses."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import ValueType
from tellapart.graphs.viewing.browsing import Window, named_page, neighbourhoods, relation_page, search, stated_kinds
from tellapart.server import limits
from tellapart.server.rendering import fragment
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import excerpt

_KINDS, _RELATIONS, _STARTING_POINTS = 24, 60, 12
_OF_EACH_RELATION = 12  # Until the visitor opens that relation.


class Explorer:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph = graph

    def show(self, address: Mapping[str, str]) -> str:
        """`address` has a `search`, `node`, `kind` or `relation`, and perhaps a `filter` and a `page`."""
        graph, address = self._graph, {key: it[: limits.TEXT_CHARACTERS].strip() for key, it in address.items()}
        page = address.get("page", "")
        window = Window(address.get("filter", ""), int(page[:9]) if page.isdecimal() else 1)
        context: dict[str, Any] = {"graph": graph, "address": address, "window": window}
        if name := address.get("node") or address.get("search"):
            return self._found(name, context)
        if kind := address.get("kind"):
            members = graph.kinds.members(_number(graph.kinds.names, kind, "kind"))
            return fragment("listing.html", title=kind, note="", page=named_page(graph, members, window), **context)
        if relation := address.get("relation"):
            facts = relation_page(graph, _number(graph.walker.relations, relation, "relation"), window)
            return fragment("relation.html", relation=relation, page=facts, **context)
        return self.start

    @cached_property
    def start(self) -> str:
        graph, walker = self._graph, self._graph.walker
        kinds, count = stated_kinds(graph, _KINDS)
        relations = sorted(zip(walker.relations, walker.relation_counts, strict=True), key=lambda it: -it[1])
        # The best connected nodes have the highest numbers. A value, such as a common price, is no place to start.
        things = np.flatnonzero(graph.values.types == ValueType.THING)[::-1][:_STARTING_POINTS]
        names = dict.fromkeys(graph.names[it] for it in things.tolist())
        return fragment("start.html", kinds=kinds, kind_count=count, relations=relations, most=_RELATIONS, names=names)

    def _found(self, name: str, context: dict[str, Any]) -> str:
        """A search lists what it finds, unless that is one name. A link goes straight to its node."""
        graph, address, window = self._graph, context["address"], context["window"]
        nodes, is_found = graph.nodes(name) if "node" in address else [], True
        if not nodes:
            nodes, is_found = search(graph, name)
            if not is_found or len({graph.names[it] for it in nodes[:100]}) > 1:
                title = f"Names with “{name}”" if is_found else "The nearest names" * bool(nodes)
                note = "" if is_found else f"The graph has no node called {excerpt(name, 80)}."
                return fragment(
                    "listing.html", title=title, note=note, page=named_page(graph, nodes, window), **context
                )
        only = (address["relation"], address.get("as") != "tail") if "relation" in address else None
        shown = neighbourhoods(graph, nodes, window if only else window._replace(page=1, size=_OF_EACH_RELATION), only)
        return fragment("node.html", nodes=shown, only=only, **context)


def _number(names: list[str], name: str, what: str) -> int:
    if name not in names:
        raise InputError(f"The graph has no {what} called {excerpt(name, 80)}.")
    return names.index(name)
