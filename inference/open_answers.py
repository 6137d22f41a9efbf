"""The answer to an open question, from the paths that the model ranked."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tellapart.graphs.linking.topics import Topic
from tellapart.graphs.walking import Walker
from tellapart.inference.path_ranking import Candidate, Ranking

_TWIN_SHARE = 0.25
_SURELY_A_NAME = 0.4  # An ordinary word that happens to be a node scores less as a topic.


def open_answer(ranking: Ranking, walker: Walker, most: int, with_facts: bool = True) -> dict[str, Any]:
    """At most `most` answers: the ends of the best path, each with the facts that lead to it."""
    if not ranking.topics:
        return _declined("no_topic", "Nothing in the question links to the graph, so it has no topic.", [])
    best = ranking.candidates[0] if ranking.candidates else None
    topics = [walker.names[topic.nodes[0]] for topic in (best.topics if best else ranking.topics[:1])]
    named = " and ".join(f'"{name}"' for name in topics)
    if best is None or ranking.silence > ranking.probabilities[0]:
        return _declined("no_path", f"The graph does not say: no path from {named} fits the question.", topics)
    if ranking.denied > 0.5:
        note = "The question asks what is not so, which a graph cannot list. Give it choices."
        return _declined("needs_choices", note, topics)
    weighed = list(zip(ranking.candidates, ranking.probabilities, strict=True))
    # A relation such as "borders" holds both ways, so the model splits its vote between the two directions.
    twins = [it for it, share in weighed if share >= _TWIN_SHARE * weighed[0][1] and _route(it) == _route(best)]
    nodes = best.nodes if len(twins) == 1 else np.unique(np.concatenate([it.nodes for it in twins]))
    if not len(nodes):
        return _declined("no_path", f"The graph does not say: nothing meets the conditions on both {named}.", topics)
    probabilities = np.sum([share * _among(nodes, it.nodes) for it, share in weighed], axis=0)
    walk = best.paths[0].walk
    routes = np.where(_among(nodes, walk.nodes), walk.routes[walk.nodes.searchsorted(nodes) % len(walk.nodes)], 0)
    order = np.lexsort((nodes, routes, np.round(probabilities, 2)))[::-1]
    answers: dict[str, dict[str, Any]] = {}
    for node, probability in zip(nodes[order[:most]].tolist(), probabilities[order[:most]].tolist(), strict=True):
        source = next(it for it in twins if len(twins) == 1 or node in it.nodes)
        facts = [walker.fact(edge) for edge in source.proof(node)] if with_facts else []
        name = walker.names[node]
        answers.setdefault(name, {"name": name, "probability": min(probability, 1.0), "facts": facts})
    at_hub = any(it.cut for it in twins)
    notes = [f"The list is cut to the first {most:,} of {len(nodes):,} answers."] * (len(nodes) > most)
    notes += ["The search was cut at a node with very many edges, so there may be more answers."] * at_hub
    return {
        "answer": next(iter(answers)),
        "answers": list(answers.values()),
        "cut": bool(notes),
        "topics": topics,
        "paths": described_paths(best, walker),
        "declined": None,
        "note": " ".join(guesses(best.topics, walker) + _unused(ranking.topics, best.topics, walker) + notes),
    }


def guesses(topics: Sequence[Topic], walker: Walker) -> list[str]:
    return [f'"{it.guessed_from}" was taken to mean "{walker.names[it.nodes[0]]}".' for it in topics if it.guessed_from]


def described_paths(candidate: Candidate, walker: Walker) -> list[list[dict[str, Any]]]:
    """For each topic, its steps. An `inverse` one goes from tail to head."""
    steps = (path.walk.steps for path in candidate.paths)
    return [[{"relation": walker.relations[step // 2], "inverse": bool(step % 2)} for step in own] for own in steps]


def _unused(topics: Sequence[Topic], used: Sequence[Topic], walker: Walker) -> list[str]:
    """A condition that was dropped would otherwise look as if the answers met it."""
    left = [it for it in topics if it.score >= _SURELY_A_NAME and not any(map(it.overlaps, used))]
    names = dict.fromkeys(walker.names[it.nodes[0]] for it in left if all(it.nodes != own.nodes for own in used))
    return [f'The question also names "{name}", which the answer does not take into account.' for name in names]


def _declined(reason: str, note: str, topics: list[str]) -> dict[str, Any]:
    return {
        "answer": None,
        "answers": [],
        "cut": False,
        "topics": topics,
        "paths": [],
        "declined": reason,
        "note": note,
    }


def _route(candidate: Candidate) -> Any:
    return candidate.topics, [[step // 2 for step in (*it.fork.walk.steps, it.step)] for it in candidate.paths]


def _among(nodes: Any, ordered: Any) -> Any:
    return ordered.searchsorted(nodes, "right") > ordered.searchsorted(nodes)
