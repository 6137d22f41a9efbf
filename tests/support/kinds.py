"""A graph's kinds and values by name, and a small graph that states both."""

import numpy as np

from tellapart.graphs.literals import ValueType
from tellapart.graphs.triples import Triples


def kinds_of(graph, stated=True):
    kinds = graph.kinds
    own = (kind for kind in range(len(kinds.names)) if kinds.is_stated(kind) == stated)
    return {kinds.names[kind]: sorted(graph.names[node] for node in kinds.members(kind)) for kind in own}


def values_of(graph):
    """The type of each relation that does not lead to things, and the number of each of its tails."""
    found, exits = {}, graph.walker.sample(10_000)
    for relation, name in enumerate(graph.walker.relations):
        if type_ := graph.values.type(relation):
            numbers = {
                graph.names[it]: graph.values.numbers[it] for it in exits.neighbours[exits.steps == 2 * relation]
            }
            found[name] = type_.name, {text: None if np.isnan(it) else it for text, it in numbers.items()}
    return found


def shop():
    """As tables give it. A shelf is called 2, and the code 007 is text."""
    thing, text, number = ValueType.THING, ValueType.TEXT, ValueType.NUMBER
    nodes = [("pen", thing, None), ("ink", thing, None), ("2", thing, None), ("2", number, 2), ("$9.99", number, 9.99)]
    nodes += [("$1,200", number, 1200), ("007", text, None), ("top_left", text, None)]
    edges = [(0, 0, 2), (0, 1, 3), (0, 2, 4), (1, 2, 5), (1, 3, 6), (2, 4, 7)]
    names, types, numbers = zip(*nodes, strict=True)
    return Triples(
        list(names),
        ["shelf", "stock", "price", "code", "place"],
        *np.array(edges, np.int32).T.copy(),
        np.ones(len(edges), np.float32),
        citations=["shop, item", "shop, shelf"],
        cited=np.array([0, 0, 0, 0, 0, 1], np.int32),
        cited_rows=np.array([2, 2, 2, 300, 300, 2], np.int32),
        kinds={"item": np.array([0, 1], np.int32), "shelf": np.array([2], np.int32)},
        value_types=np.array(types, np.uint8),
        values=np.array(numbers, np.float64),
    )
