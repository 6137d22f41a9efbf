"""CPACE's triples for many choices at once."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.row_schema import Fact
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.english import lemma_key
from tellapart.graphs.reading.conceptnet import SYMMETRIC
from tellapart.graphs.searching.fitting_paths import fitting_paths
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.searching.subgraphs import LinkedChoice, shortest_paths
from tellapart.graphs.text_vectors import Asked
from tellapart.graphs.walking import Around, Edge
from tellapart.modeling.names import surface_key

_CANDIDATES = 64
_SPARE = 3  # Times as many single facts are fetched, so that a repeated one leaves no place empty.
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
    joins_forms = graph.manifest.retrieval_version >= 4
    # "magazines" is "magazine". A capital keeps two names apart, as it does the films "Alien" and "Aliens".
    form = cache(lambda node: lemma_key(graph.names[node]) if joins_forms else str(node))
    most *= _SPARE if joins_forms and longest == 1 else 1
    if settings.facts == "contrastive":
        edges = iter(shortest_paths(walker, choices, 1, _CANDIDATES))
        kept = (_contrasted(graph, it.choices, [next(edges) for _ in it.choices], form) for it in questions)
        found = [facts for own in kept for facts in own]
    elif settings.facts == "paths":
        paths = (fitting_paths(walker, it.question, it.answer, it.relation_fits, longest, most) for it in choices)
        found = [[edge for path in own for edge in path] for own in paths]
    else:
        found = shortest_paths(walker, choices, longest, most)
        if settings.rank_facts == "fit":
            ranked = (_ranked(graph, it, choice, most) for it in questions for choice in range(len(it.choices)))
            found = list(map(_best_fitting, choices, found, ranked))
    if joins_forms:
        found = [_unrepeated(facts, walker.relations, form) if len(facts) > 1 else facts for facts in found]
    return [_named(graph, facts[: settings.max_triples * longest]) for facts in found]


def _unrepeated(facts: Sequence[Edge], relations: Sequence[str], form: Callable[[int], str]) -> list[Edge]:
    kept = dict[tuple[int | str, ...], Edge]()
    for fact in facts:
        ends = [form(fact.head), form(fact.tail)]
        kept.setdefault((fact.relation, *(sorted(ends) if relations[fact.relation] in SYMMETRIC else ends)), fact)
    return list(kept.values())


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
    graph: KnowledgeGraph, choices: Sequence[LinkedChoice], edges: Sequence[list[Edge]], form: Callable[[int], str]
) -> list[list[Edge]]:
    """The link that most of a question's choices share, then one fact from each other concept.

    Where there is such a link, it names the kind of thing that is asked for, and a choice without it gets no facts.
    """
    ranks, links = choices[0].question, [dict[_Link, Edge]() for _ in choices]
    first_of = {form(concept): concept for concept in reversed(ranks)}
    for own, choice, facts in zip(links, choices, edges, strict=True):
        for link, fact in _links(choice, facts).items():
            own.setdefault(link._replace(concept=first_of[form(link.concept)]), fact)
    counts = Counter(link for own in links for link in own)
    # Ties go to the question's first concept, so that the order of the choices changes nothing.
    shared = [link for link, count in counts.items() if 2 * count > len(choices)]
    anchor = sorted(shared, key=lambda link: (-counts[link], ranks.index(link.concept), link))[:1]
    chosen = []
    for own in links:
        kept: dict[str, Edge] = {}
        for link in [*anchor, *own] if all(link in own for link in anchor) else ():
            # Whole words, since "pen" only echoes "fountain pen" and has nothing to do with "open".
            whole = form(link.concept) if graph.manifest.retrieval_version >= 4 else graph.names[link.concept]
            name = f" {surface_key(whole)} "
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
