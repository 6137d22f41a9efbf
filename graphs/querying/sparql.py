"""A query in SPARQL 1.1, which gives the same answers on the Turtle that `tellapart export` writes.

A denial is a MINUS, since engines differ on what a subquery means inside NOT EXISTS.
"""

import re
from collections import Counter
from sys import float_info

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.literals import DAY, ValueType
from tellapart.graphs.querying.query import Condition, Extreme, Hop, Measure, Path, Query, Range, Things
from tellapart.graphs.querying.running import value_types
from tellapart.graphs.rdf_terms import IS_OF_KIND, PREFIXES, kind_term, node_term, relation_term, value_literal

Lines = list[str]

_SPANS = {  # What each type can spell.
    ValueType.NUMBER: (-float_info.max, float_info.max),
    ValueType.DATE: (-719_162 * DAY, 2_932_897 * DAY - 1),
    ValueType.TIME: (0, DAY - 1e-6),
}
_TYPE_NAMES = {ValueType.DATE: "xsd:dateTime", ValueType.TIME: "xsd:time"}
_ADDING = {"sum": "SUM", "mean": "AVG"}


def sparql(graph: KnowledgeGraph, query: Query) -> str:
    """A list selects each `?answer` with its `?name`. A count, sum or mean is the one `?answer`, and "whether" asks."""
    text = "\n".join(_Writer(graph).query(query))
    return "".join(f"PREFIX {it}: <{iri}>\n" for it, iri in PREFIXES.items() if re.search(rf"\b{it}:", text)) + text


class _Writer:
    """Its methods return patterns that bind `node`. `arrival` is the step that has bound it already, if one has."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, self._used = graph, Counter[str]()

    def query(self, query: Query) -> Lines:
        if query.operation == "whether":
            return _block("ASK", self._answers(query, "?answer")[0])
        if query.operation != "list":
            return self._number(query, "?answer")
        (lines, source), extreme, order = self._answers(query, "?answer"), query.things.extreme, ""
        if extreme and extreme.keep != 1:
            measured, value = self._measure(source, extreme.measure, self._base(source, query.things))
            lines += _block("OPTIONAL", measured)
            order = f" ORDER BY DESC(BOUND({value})) {_order(extreme, value)}"
        return _block("SELECT DISTINCT ?answer ?name WHERE", [*lines, "?answer rdfs:label ?name ."], order)

    def _answers(self, query: Query, node: str) -> tuple[Lines, str]:
        """Also the term for the query's `things`."""
        if query.step is None:
            return self._things(node, query.things), node
        lines, terms = self._path(node, (Hop(query.step ^ 1, query.things),), query.operation not in _ADDING)
        return lines, terms[-1]

    def _number(self, query: Query, name: str) -> Lines:
        lines, source = self._answers(query, node := self._new("node"))
        if query.operation == "count":
            return _block(f"SELECT (COUNT(DISTINCT {node}) AS {name}) WHERE", lines)
        edges, value = self._numbers(lines, [source, node])
        return _block(f"SELECT ({_ADDING[query.operation]}({value}) AS {name}) WHERE", edges, " HAVING (COUNT(*) > 0)")

    def _things(self, node: str, things: Things, arrival: int | None = None) -> Lines:
        if (extreme := things.extreme) and extreme.keep is not None:
            return self._best(node, things._replace(extreme=None), extreme, arrival)
        lines, denials = self._named(node, things), []
        for first, *others in things.conditions:
            if first.denied and not others:
                denials += _block("MINUS", self._condition(node, first._replace(denied=False), things, arrival))
                continue
            blocks = [self._condition(node, it, things, arrival) for it in (first, *others)]
            union = [it for at, own in enumerate(blocks) for it in _block("UNION" * (at > 0), own)]
            lines += union if others else blocks[0]
        if not lines and arrival is None:
            lines = self._base(node, things)
        if things.excluded:
            lines.append(f"FILTER ({node} NOT IN ({', '.join(node_term(self._graph, it) for it in things.excluded)}))")
        return lines + denials

    def _named(self, node: str, things: Things) -> Lines:
        terms = " ".join(node_term(self._graph, it) for it in things.nodes)
        lines = [f"VALUES {node} {{ {terms} }}"] if terms else []
        if things.kind is not None:
            lines.append(f"{node} {IS_OF_KIND} {kind_term(self._graph.kinds.names[things.kind])} .")
        return lines

    def _base(self, node: str, things: Things) -> Lines:
        """At least these things, for a pattern that holds of nodes without any fact."""
        any_node = [f"{node} rdfs:label [] .", f'FILTER (STRSTARTS(STR({node}), "{PREFIXES["node"]}"))']
        return self._named(node, things) or any_node

    def _condition(self, node: str, condition: Condition, things: Things, arrival: int | None) -> Lines:
        measure, ranges, denied = condition
        if denied:
            affirmed = self._condition(node, condition._replace(denied=False), things, arrival)
            return self._base(node, things) + _block("MINUS", affirmed)
        if not ranges:
            return self._path(node, measure.path, True)[0] or self._base(node, things)
        lines, value = self._measure(node, measure, self._base(node, things), is_compared=True)
        tests, types = [], value_types(self._graph, measure, things, arrival)
        for range_ in ranges:
            (lower, low), (higher, high) = self._bound(range_.low, "MAX"), self._bound(range_.high, "MIN")
            lines += lower + higher
            tests += [_test(value, low, high, range_, it) for it in types]
        return [*lines, f"FILTER ({' || '.join(dict.fromkeys(tests))})"]

    def _bound(self, bound: float | Query, aggregate: str) -> tuple[Lines, float | str]:
        if not isinstance(bound, Query):
            return [], bound
        name = self._new("bound")
        if bound.operation != "list":
            return _block("OPTIONAL", self._number(bound, name)), name
        lines, _ = self._answers(bound, node := self._new("node"))
        own, value = self._measure(node, Measure(), [])
        return _block("", _block(f"SELECT ({aggregate}({value}) AS {name}) WHERE", lines + own)), name

    def _best(self, node: str, things: Things, extreme: Extreme, arrival: int | None) -> Lines:
        def measured(node: str, arrival: int | None) -> tuple[Lines, str]:
            lines, value = self._measure(node, extreme.measure, self._base(node, things))
            return self._things(node, things, arrival) + lines, value

        best, worst = ("MAX", "MIN") if extreme.greatest else ("MIN", "MAX")
        (lines, value), (rivals, theirs) = measured(node, arrival), measured(rival := self._new("rival"), None)
        if extreme.keep != 1:
            own = self._new("best")
            ending = f" GROUP BY {rival} ORDER BY {_order(extreme, own)} LIMIT {extreme.keep}"
            rivals, theirs, best = (
                _block(f"SELECT {rival} ({best}({theirs}) AS {own}) WHERE", rivals, ending),
                own,
                worst,
            )
        limit = _block(f"SELECT ({best}({theirs}) AS {(last := self._new('limit'))}) WHERE", rivals)
        return [*lines, *_block("", limit), f"FILTER ({value} {'>=' if extreme.greatest else '<='} {last})"]

    def _measure(self, node: str, measure: Measure, base: Lines, is_compared: bool = False) -> tuple[Lines, str]:
        """Also the variable that holds it."""
        lines, terms = self._path(node, measure.path, measure.how == "value")
        if measure.how == "value":
            value = self._new("value")
            no_text = [f"FILTER (DATATYPE({value}) != xsd:string)"] * (not is_compared)
            return [*lines, f"{terms[-1]} rdf:value {value} .", *no_text], value
        if measure.how == "count":
            lines, total = base + _block("OPTIONAL", lines), f"COUNT(DISTINCT {terms[-1]})"
        else:
            lines, value = self._numbers(lines, [node, *terms[-2:]])
            total = f"{_ADDING[measure.how]}({value})"
        name = self._new(measure.how)
        return _block("", _block(f"SELECT {node} ({total} AS {name}) WHERE", lines, f" GROUP BY {node}")), name

    def _numbers(self, lines: Lines, terms: list[str]) -> tuple[Lines, str]:
        """The number of the last term, once for each binding of all of them."""
        value = self._new("value")
        lines = [*lines, f"{terms[-1]} rdf:value {value} .", f"FILTER (isNumeric({value}))"]
        return _block(f"SELECT DISTINCT {' '.join(dict.fromkeys(terms))} {value} WHERE", lines), value

    def _path(self, node: str, path: Path, with_constants: bool) -> tuple[Lines, list[str]]:
        """Also the term for each node along it."""
        lines, terms = [], [node]
        for step, to in path:
            is_constant = with_constants and to == Things(nodes=to.nodes) and len(to.nodes) == 1
            terms.append(node_term(self._graph, to.nodes[0]) if is_constant else self._new("node"))
            head, tail = terms[-2:][:: -1 if step % 2 else 1]
            lines.append(f"{head} {relation_term(self._graph.walker.relations[step // 2])} {tail} .")
            lines += [] if is_constant else self._things(terms[-1], to, step)
        return lines, terms

    def _new(self, word: str) -> str:
        self._used[word] += 1
        return f"?{word}{self._used[word]}"


def _test(value: str, low: float | str, high: float | str, range_: Range, type_: ValueType) -> str:
    """A bound is a number, or the variable of a query. A value of another type makes a comparison fail."""
    (least, most), tests = _SPANS[type_], []
    for bound, sign in ((low, ">" + "=" * range_.has_low), (high, "<" + "=" * range_.has_high)):
        if isinstance(bound, str) or least <= bound <= most:
            tests.append(f"{value} {sign} {bound if isinstance(bound, str) else value_literal(bound, type_)}")
        elif (bound > most) == sign.startswith(">"):
            return "false"
    is_typed = f"isNumeric({value})" if type_ == ValueType.NUMBER else f"DATATYPE({value}) = {_TYPE_NAMES[type_]}"
    return " && ".join(tests) or is_typed


def _order(extreme: Extreme, value: str) -> str:
    return f"{'DESC' if extreme.greatest else 'ASC'}({value})"


def _block(opening: str, lines: Lines, ending: str = "") -> Lines:
    return [f"{opening} {{".lstrip(), *(f"  {it}" for it in lines), f"}}{ending}"]
