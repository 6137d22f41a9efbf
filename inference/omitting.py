"""An answer worked out again without some facts. The stored graph, and every other answer, stay as they are."""

from collections.abc import Collection
from copy import copy
from typing import Any

import numpy as np

from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import Row
from tellapart.graphs.adjacency import Adjacency
from tellapart.graphs.finding import StoredFact
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.walking import Walker
from tellapart.inference.answering import RowAnswerer, with_reasons
from tellapart.inference.evidence import Triple, edges_of, without_facts
from tellapart.inference.path_answering import PathAnswerer


def answer_without(
    answerer: RowAnswerer | PathAnswerer, graph: KnowledgeGraph, question: Question, facts: Collection[Triple]
) -> dict[str, Any]:
    """The result with evidence and reasons, none of which rests on `facts`. `graph` is the answerer's."""
    stored = {it for fact in facts for it in graph._finder.facts(*fact)}
    smaller, answerer = _graph_without(graph, stored), copy(answerer)
    if isinstance(answerer, PathAnswerer):
        answerer.graph, answerer.walker = smaller, Walker(smaller)
        results = answerer.answer([question])
    else:
        (row,) = answerer.rows([question])
        if facts:  # As the effect of a fact is measured: it leaves the row, and no other fact takes its place.
            (row,) = answerer.preparer.explained([without_facts(row, _as_in_row(row, graph, stored))])
        answerer.preparer = copy(answerer.preparer)
        answerer.preparer.graph = smaller
        results = answerer.answer_rows([row])
    return with_reasons(answerer, [question], results)[0]


def _as_in_row(row: Row, graph: KnowledgeGraph, stored: set[StoredFact]) -> set[Triple]:
    """A subgraph may hold a fact under a merged relation, or the other way round."""
    ends = {frozenset((graph.names[it.head], graph.names[it.tail])) for it in stored}
    held = {edge for choice in range(len(row["choices"])) for edge in edges_of(row, choice)}
    held |= {(it["head"], it["relation"], it["tail"]) for own in row["facts"] for it in own}
    return {it for it in held if frozenset((it[0], it[2])) in ends and stored.intersection(graph._finder.facts(*it))}


def _graph_without(graph: KnowledgeGraph, stored: Collection[StoredFact]) -> KnowledgeGraph:
    """Only for walking along its edges: it links, and looks up sources, as the whole graph does."""
    if not stored:
        return graph
    offsets, upward, neighbours, codes, weights = graph._facts.adjacency
    entries = {it.entry for it in stored}
    for fact in stored:  # An edge is also listed at its tail.
        own = slice(offsets[fact.tail], offsets[fact.tail + 1])
        back = (neighbours[own] == fact.head) & (codes[own] == codes[fact.entry] + 1)
        entries.update((own.start + np.flatnonzero(back)).tolist())
    gone = np.array(sorted(entries))
    adjacency = Adjacency(
        offsets - gone.searchsorted(offsets),
        upward - gone.searchsorted(upward),
        np.delete(neighbours, gone),
        np.delete(codes, gone),
        np.delete(weights, gone),
    )
    smaller = copy(graph)
    smaller._facts = graph._facts._replace(adjacency=adjacency)
    return smaller
