"""CPACE's triples for many choices at once."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tellapart.data_builders.row_schema import Fact
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.searching.fitting_paths import fitting_paths
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.searching.subgraphs import LinkedChoice, shortest_paths
from tellapart.graphs.walking import Edge
from tellapart.modeling.names import surface_key

_CANDIDATES = 64


class _Link(NamedTuple):
    """A fact without its choice, so that several choices can share it."""

    concept: int
    relation: int
    concept_is_head: bool


def find_facts(
    graph: KnowledgeGraph,
    choices: Sequence[LinkedChoice],
    choice_offsets: Sequence[int],
    settings: RetrievalSettings,
    ranked: Sequence[list[Edge]] | None = None,
) -> list[list[Fact]]:
    """Each choice's facts, no two of which read the same. Offsets mark off the questions.

    `ranked` holds each choice's edges by their fit, where the graph has an encoder to judge that.
    """
    if settings.facts == "contrastive":
        edges = shortest_paths(graph.walker, choices, 1, _CANDIDATES)
        found = [
            facts[: settings.max_triples]
            for start, end in pairwise(choice_offsets)
            for facts in _contrasted(graph, choices[start:end], edges[start:end])
        ]
    elif settings.facts == "paths":
        found = [_on_fitting_paths(graph, choice, settings) for choice in choices]
    else:
        found = shortest_paths(graph.walker, choices, settings.max_path_length, settings.max_triples)
        if settings.rank_facts == "fit":
            found = list(map(_best_fitting, choices, found, ranked or [[]] * len(choices)))
    return [_named(graph, facts) for facts in found]


def _named(graph: KnowledgeGraph, facts: Sequence[Edge]) -> list[Fact]:
    names, by_wording = graph.names, dict[str, Fact]()
    for head, relation, tail in facts:
        fact = Fact(head=names[head], relation=graph.walker.relations[relation], tail=names[tail])
        words = graph.sentence(**fact) or f"{fact['head']} {graph.relation_words(fact['relation'])} {fact['tail']}"
        by_wording.setdefault(" ".join(words.split()), fact)
    return list(by_wording.values())


def _on_fitting_paths(graph: KnowledgeGraph, choice: LinkedChoice, settings: RetrievalSettings) -> list[Edge]:
    limits = settings.max_path_length, settings.max_triples
    return [
        Edge.of_step(start, step, end)
        for path in fitting_paths(graph.walker, choice.question, choice.answer, choice.relation_fits, *limits)
        for step, (start, end) in zip(path.steps, pairwise(path.nodes), strict=True)
    ]


def _best_fitting(choice: LinkedChoice, paths: list[Edge], ranked: list[Edge]) -> list[Edge]:
    """Where no path reaches the question, `paths` is Eq. 5's edge, which has nothing to do with it."""
    if not paths or not _reaches(choice, paths[0]):
        return ranked
    is_longer = paths[0].head not in choice.answer and paths[0].tail not in choice.answer
    return paths if is_longer else ranked or paths


def _reaches(choice: LinkedChoice, fact: Edge) -> bool:
    return any(node in choice.question and node not in choice.answer for node in (fact.head, fact.tail))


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
            name = _compared(graph, link.concept)
            if not any(name in other or other in name for other in kept):
                kept[name] = own[link]
        chosen.append(list(kept.values()))
    return chosen


def _compared(graph: KnowledgeGraph, node: int) -> str:
    """A name as whole words, since "pen" only echoes "fountain pen" and has nothing to do with "open"."""
    return f" {surface_key(graph.names[node])} "


def _links(choice: LinkedChoice, facts: Sequence[Edge]) -> dict[_Link, Edge]:
    """The facts that join the choice to the question, which Eq. 5's do not."""
    concepts, links = set(choice.question) - set(choice.answer), dict[_Link, Edge]()
    for fact in facts:
        if fact.head in concepts:
            links.setdefault(_Link(fact.head, fact.relation, True), fact)
        elif fact.tail in concepts:
            links.setdefault(_Link(fact.tail, fact.relation, False), fact)
    return links
