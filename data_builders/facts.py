"""CPACE's triples for many choices at once."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.row_schema import Fact
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.searching.fitting_paths import fitting_paths
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.searching.subgraphs import LinkedChoice, shortest_paths
from tellapart.graphs.text_vectors import Asked
from tellapart.graphs.walking import Around, Edge
from tellapart.modeling.names import surface_key

_CANDIDATES = 64
# An edge to a node that the question does not name must fit it this well.
_LEAST_FIT = 0.5
# What each part adds to the fit of the edge's far end to the question.
_NAMED, _RECOGNIZED, _CHOICE_FIT, _RELATION_FIT = 0.2, 1.0, 0.5, 0.25
_MOST_NEIGHBOURS = 2000  # Of a hub, only the most specific are compared by meaning.


class LinkedQuestion(NamedTuple):
    """`recognized` are the nodes that a recognizer picked. A graph without an encoder gives no `asked`."""

    choices: list[LinkedChoice]
    recognized: list[int]
    asked: Asked | None


class _Link(NamedTuple):
    """A fact without its choice, so that several choices can share it."""

    concept: int
    relation: int
    concept_is_head: bool


def find_facts(
    graph: KnowledgeGraph, questions: Sequence[LinkedQuestion], settings: RetrievalSettings
) -> list[list[Fact]]:
    """The facts of every question's choices, one choice after another. No two of a choice read the same."""
    walker, longest, most = graph.walker, settings.max_path_length, settings.max_triples
    choices = [choice for it in questions for choice in it.choices]
    if settings.facts == "contrastive":
        edges = iter(shortest_paths(walker, choices, 1, _CANDIDATES))
        kept = (_contrasted(graph, it.choices, [next(edges) for _ in it.choices]) for it in questions)
        found = [facts[:most] for own in kept for facts in own]
    elif settings.facts == "paths":
        paths = (fitting_paths(walker, it.question, it.answer, it.relation_fits, longest, most) for it in choices)
        found = [[edge for path in own for edge in path] for own in paths]
    else:
        found = shortest_paths(walker, choices, longest, most)
        if settings.rank_facts == "fit":
            ranked = (_ranked(graph, it, choice, most) for it in questions for choice in range(len(it.choices)))
            found = list(map(_best_fitting, choices, found, ranked))
    return [_named(graph, facts) for facts in found]


def _named(graph: KnowledgeGraph, facts: Sequence[Edge]) -> list[Fact]:
    names, by_wording = graph.names, dict[str, Fact]()
    for head, relation, tail in facts:
        fact = Fact(head=names[head], relation=graph.walker.relations[relation], tail=names[tail])
        words = graph.sentence(**fact) or f"{fact['head']} {graph.relation_words(fact['relation'])} {fact['tail']}"
        by_wording.setdefault(" ".join(words.split()), fact)
    return list(by_wording.values())


def _ranked(graph: KnowledgeGraph, question: LinkedQuestion, position: int, most: int) -> list[Edge]:
    """The best edges at a choice's nodes, of those whose far end the question names or means.

    It reads only stored vectors of names, since encoding every candidate would cost more than training on it.
    """
    choice, asked = question.choices[position], question.asked
    if not (graph.meaning and asked and choice.answer):
        return []
    fit, vectors_of = graph.meaning.names.fit, graph.meaning.names.of
    concepts = np.array(sorted(set(choice.question) - set(choice.answer)), np.int32)
    per_node = [_candidates(graph.walker.around(node), concepts) for node in choice.answer]
    steps, others, weights = map(np.concatenate, zip(*per_node, strict=True))
    owners = np.repeat(np.arange(len(per_node)), [len(it.steps) for it in per_node])
    fits, named = fit(vectors_of(others), asked.question), _among(others, concepts)
    kept = np.flatnonzero(named | ((fits >= _LEAST_FIT) & ~_among(others, sorted(choice.answer))))
    steps, owners, others = steps[kept], owners[kept], others[kept].tolist()
    scores = fits[kept] + _NAMED * named[kept] + _RECOGNIZED * _among(others, sorted(question.recognized))
    scores += _CHOICE_FIT * fit(vectors_of(choice.answer), asked.choices[position])[owners]
    scores += _RELATION_FIT * fit(graph.meaning.relations[steps >> 1], asked.question)
    best = _in_turns(np.lexsort((-weights[kept], -scores)).tolist(), others)[:most]
    return [Edge.of_step(choice.answer[owners[at]], int(steps[at]), others[at]) for at in best]


def _in_turns(order: Sequence[int], concepts: Sequence[int]) -> list[int]:
    """Every concept offers its best edge before any offers a second, which would mostly say the same again."""
    offered, turns = Counter[int](), {}
    for at in order:
        turns[at] = offered[concepts[at]] = offered[concepts[at]] + 1
    return sorted(order, key=turns.__getitem__)


def _candidates(edges: Around, concepts: NDArray[np.int32]) -> Around:
    if len(edges.steps) <= _MOST_NEIGHBOURS:
        return edges
    kept = _among(edges.neighbours, concepts)
    kept[:_MOST_NEIGHBOURS] = True
    return Around(*(it[kept] for it in edges))


def _among(values: Any, ordered: Any) -> NDArray[np.bool_]:
    """`np.isin`, which takes many times longer on arrays as short as these."""
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)


def _best_fitting(choice: LinkedChoice, paths: list[Edge], ranked: list[Edge]) -> list[Edge]:
    """Where no path reaches the question, `paths` is Eq. 5's edge, which has nothing to do with it."""
    if not _links(choice, paths[:1]):
        return ranked
    is_longer = paths[0].head not in choice.answer and paths[0].tail not in choice.answer
    return paths if is_longer else ranked or paths


def _contrasted(
    graph: KnowledgeGraph, choices: Sequence[LinkedChoice], edges: Sequence[list[Edge]]
) -> list[list[Edge]]:
    """The link that most of a question's choices share, then one fact from each other concept.

    Where there is such a link, it names the kind of thing that is asked for, and a choice without it gets no facts.
    """
    links = [_links(choice, facts) for choice, facts in zip(choices, edges, strict=True)]
    counts = Counter(link for own in links for link in own)
    # Ties go to the question's first concept, so that the order of the choices changes nothing.
    ranks = choices[0].question
    shared = [link for link, count in counts.items() if 2 * count > len(choices)]
    anchor = sorted(shared, key=lambda link: (-counts[link], ranks.index(link.concept), link))[:1]
    chosen = []
    for own in links:
        kept: dict[str, Edge] = {}
        for link in [*anchor, *own] if all(link in own for link in anchor) else ():
            # Whole words, since "pen" only echoes "fountain pen" and has nothing to do with "open".
            name = f" {surface_key(graph.names[link.concept])} "
            if not any(name in other or other in name for other in kept):
                kept[name] = own[link]
        chosen.append(list(kept.values()))
    return chosen


def _links(choice: LinkedChoice, facts: Sequence[Edge]) -> dict[_Link, Edge]:
    """The facts that join the choice to the question, which Eq. 5's do not."""
    concepts, links = set(choice.question) - set(choice.answer), dict[_Link, Edge]()
    for fact in facts:
        if fact.head in concepts:
            links.setdefault(_Link(fact.head, fact.relation, True), fact)
        elif fact.tail in concepts:
            links.setdefault(_Link(fact.tail, fact.relation, False), fact)
    return links
