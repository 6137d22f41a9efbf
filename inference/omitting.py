"""An answer worked out again without some facts. The stored graph, and every other answer, stay as they are."""

from collections.abc import Collection
from copy import copy
from typing import Any

from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import Row
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.walking import Edge
from tellapart.inference.answering import RowAnswerer, with_reasons
from tellapart.inference.evidence import Triple, edges_of, without_facts
from tellapart.inference.path_answering import PathAnswerer


def answer_without(
    answerer: RowAnswerer | PathAnswerer, graph: KnowledgeGraph, question: Question, facts: Collection[Triple]
) -> dict[str, Any]:
    """The result with evidence and reasons, none of which rests on `facts`. `graph` is the answerer's."""
    stored = {it for fact in facts for it in graph.edges(*fact)}
    smaller, answerer = graph.without(facts), copy(answerer)
    if isinstance(answerer, PathAnswerer):
        answerer.graph, answerer.walker = smaller, smaller.walker
        results = answerer.answer([question])
    else:
        (row,) = answerer.rows([question])
        if facts:  # As the effect of a fact is measured: it leaves the row, and no other fact takes its place.
            (row,) = answerer.preparer.explained([without_facts(row, _as_in_row(row, graph, stored))])
        answerer.preparer = copy(answerer.preparer)
        answerer.preparer.graph = smaller
        results = answerer.answer_rows([row])
    return with_reasons(answerer, [question], results)[0]


def _as_in_row(row: Row, graph: KnowledgeGraph, stored: set[Edge]) -> set[Triple]:
    """A subgraph may hold a fact under a merged relation, or the other way round."""
    ends = {frozenset((graph.names[it.head], graph.names[it.tail])) for it in stored}
    held = {edge for choice in range(len(row["choices"])) for edge in edges_of(row, choice)}
    held |= {(it["head"], it["relation"], it["tail"]) for own in row["facts"] for it in own}
    return {it for it in held if frozenset((it[0], it[2])) in ends and stored.intersection(graph.edges(*it))}
