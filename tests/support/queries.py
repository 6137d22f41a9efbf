"""Random graphs with kinds, namesakes and values, and random queries on them."""

from math import inf

import numpy as np

from tellapart import compile_graph
from tellapart.graphs.literals import DAY, ValueType, plain_text
from tellapart.graphs.querying.query import Condition, Extreme, Hop, Measure, Query, Range, Things
from tellapart.graphs.triples import Triples

NAMES = ["Ann", "Ann", "Ann", "Ann-2", "ann", 'say "hi" \\', "x> } . ?a ?b ?c #", "Zoë\nK.", "a_b", "a b", "50%", "B."]
LINKS = ["knows", "part of", "owned by", "maker", "works at"]
VALUES = {
    "size": (ValueType.NUMBER, [-2, 0, 0.1, 0.2, 0.3, 1, 2, 2.5, 3, 1200]),
    "born on": (ValueType.DATE, [-400 * DAY, 0, 365 * DAY, 12_000 * DAY, 12_000 * DAY + 3600]),
    "start time": (ValueType.TIME, [0, 3600, 45_000]),
}


def random_graph(chance, folder):
    """It has self-loops, a subclass, nodes of several kinds or of none, and a text among the values."""
    names, things = [*NAMES, "tool", "drill", "unknown"], range(len(NAMES))
    tool, drill, text = range(len(NAMES), len(names))
    types, numbers = [ValueType.THING] * text + [ValueType.TEXT], [np.nan] * len(names)
    facts = [(chance.choice(things), link, chance.choice(things)) for link in LINKS for _ in range(14)]
    facts += [(drill, "subclass of", tool), *((it, "is a", chance.choice([tool, drill])) for it in things[::2])]
    for relation, (type_, values) in VALUES.items():
        own = [text, *range(len(names), len(names) + len(values))]
        names += [plain_text(it, type_) for it in values]
        types, numbers = types + [type_] * len(values), numbers + values
        facts += [(chance.choice(things), relation, it) for it in own + chance.choices(own, k=6)]
    heads, relations, tails = zip(*facts, strict=True)
    relation_names = sorted(set(relations))
    columns = (np.array(it, np.int32) for it in (heads, [*map(relation_names.index, relations)], tails))
    kinds = {it: np.array(sorted(chance.sample(things, 7)), np.int32) for it in ("person", "odd } kind")}
    triples = Triples(names, relation_names, *columns, np.ones(len(facts), np.float32), kinds=kinds)
    triples.value_types, triples.values = np.array(types, np.uint8), np.array(numbers, float)
    return compile_graph(triples, folder)


class RandomQueries:
    """`plain` leaves out what no single fact can prove: denials, extremes, counts, sums and means."""

    def __init__(self, chance, graph, plain=False):
        self.chance, self.graph, self.plain = chance, graph, plain
        self.named = [node for node, name in enumerate(graph.names) if name in NAMES]
        self.kinds = range(len(graph.kinds.names))

    def query(self):
        operation = "list" if self.plain else self.chance.choice(["list"] * 4 + ["count", "sum", "mean", "whether"])
        if operation in ("sum", "mean"):
            return Query(self.things(2), operation, self.step("size"))
        if self.sometimes(0.15):  # The values themselves.
            relation = self.chance.choice([*VALUES])
            having = Condition(Measure((Hop(self.step(relation) ^ 1, self.things(1)),)))
            return Query(self.values(relation, having), operation)
        return Query(self.things(2), operation, self.chance.choice([None, None, self.link(), self.step("born on")]))

    def things(self, depth):
        groups = [
            self.some(lambda: self.condition(depth - 1)) for _ in range(self.chance.choice([0, 1, 1, 2]) * (depth > 0))
        ]
        return Things(
            self.chance.choice(self.kinds) if self.sometimes(0.3) else None,
            self.some(lambda: self.chance.choice(self.named)) if self.sometimes(0.1 if groups else 0.35) else (),
            self.some(lambda: self.chance.choice(self.named)) if self.sometimes(0.15) else (),
            tuple(groups),
            self.extreme(self.measure(depth - 1)[0]) if depth > 0 and self.sometimes(0.3) else None,
        )

    def values(self, relation, *conditions):
        conditions += (Condition(Measure(), self.ranges(relation, 0), self.denied()),) * self.sometimes(0.5)
        extreme = self.extreme(Measure()) if self.sometimes(0.5) and conditions[0].measure.path else None
        return Things(conditions=tuple((it,) for it in conditions), extreme=extreme)

    def extreme(self, measure):
        return None if self.plain else Extreme(measure, self.sometimes(0.5), self.chance.choice([1, 1, 2, 3, None]))

    def condition(self, depth):
        if self.sometimes(0.55):
            return Condition(Measure(self.path(depth)), (), self.denied())
        measure, relation = self.measure(depth)
        return Condition(measure, self.ranges(relation, depth), self.denied())

    def measure(self, depth):
        """Also the relation whose values it can be compared with."""
        how = "value" if self.plain else self.chance.choice(["value", "value", "count", "count", "sum", "mean"])
        if how == "count":
            return Measure(self.path(depth), how), "size"
        relation = self.chance.choice([*VALUES]) if how == "value" else "size"
        in_range = Condition(Measure(), self.ranges(relation, 0))
        last = Hop(self.step(relation), self.values(relation, in_range) if self.sometimes(0.15) else Things())
        return Measure((*(self.path(depth) if self.sometimes(0.4) else ()), last), how), relation

    def ranges(self, relation, depth):
        def bound(unbounded):
            if depth > 0 and self.sometimes(0.3) and not self.plain:
                operation = self.chance.choice(["list", "count", "sum", "mean"]) if relation == "size" else "list"
                return Query(self.things(depth - 1), operation, self.step(relation))
            return unbounded if self.sometimes(0.45) else self.chance.choice(VALUES[relation][1])

        return self.some(lambda: Range(bound(-inf), bound(inf), self.sometimes(0.6), self.sometimes(0.6)))

    def path(self, depth):
        return self.some(lambda: Hop(self.link(), self.things(depth)))

    def link(self):
        return self.step(self.chance.choice(LINKS)) + self.sometimes(0.5)

    def step(self, relation):
        return 2 * self.graph.walker.relations.index(relation)

    def denied(self):
        return self.sometimes(0.25) and not self.plain

    def some(self, make):
        return tuple(make() for _ in range(self.chance.choice([1, 1, 1, 1, 2, 2, 3])))

    def sometimes(self, share):
        return self.chance.random() < share


class Staff:
    """A small graph, and the parts of queries on it by name. "^team" goes from tail to head."""

    def __init__(self, folder):
        rows = [
            ("Ada", "Sales", "300", "1970-01-31", None),
            ("Bo", "Sales", "100.5", "1961-05-02", "Ada"),
            ("Cy", "Sales", "90", "1990-12-24", "Ada"),
            ("Di", "Labs", "90", None, "Cy"),
        ]
        relations = ("team", "salary", "birth date", "reports to")
        facts = [(name, *it) for name, *cells in rows for it in zip(relations, cells, strict=True) if it[1]]
        facts += [(it[0], "is a", "employee") for it in rows] + [(it, "is a", "team") for it in ("Sales", "Labs")]
        facts += [("Tusol", "owned by", "Labs"), ("Sales", "audits", "Tusol"), ("Labs", "located in", "Salt and Sand")]
        facts += [("Ada", "born in city", "Oslo"), ("Ada", "born in country", "Norway")]
        facts += [("Ada", "PARTY_TO", "Deal"), ("Ada", "NHS number", "A17")]
        facts += [("Tusol", "accelerate", "12"), ("Tusol", "cylinders", "4")]
        facts += [("Ada", "has skill", "Go"), ("Ada", "has skill", "SQL")]
        self.graph = compile_graph(facts, folder)

    def step(self, name):
        return 2 * self.graph.walker.relations.index(name.lstrip("^")) + name.startswith("^")

    def named(self, *names):
        return Things(nodes=tuple(self.graph.nodes(it)[0] for it in names))

    def kind(self, name, *conditions, **fields):
        groups = tuple((it,) if isinstance(it, Condition) else it for it in conditions)
        return Things(self.graph.kinds.names.index(name), conditions=groups, **fields)

    def measure(self, *relations, how="value"):
        return Measure(tuple(Hop(self.step(it), Things()) for it in relations), how)

    def having(self, relation, to, denied=False):
        return Condition(Measure((Hop(self.step(relation), to),)), denied=denied)
