"""A beam search from left to right, which gives each word a sense and joins the senses into a tree."""

import heapq
from collections.abc import Sequence
from math import inf
from operator import itemgetter

from tellapart.inference.understanding.costs import Costs
from tellapart.inference.understanding.drafts import Draft, Place, extended
from tellapart.inference.understanding.english import Sentence
from tellapart.inference.understanding.places import Ways, places
from tellapart.inference.understanding.senses import Sense


def best_drafts(
    sentence: Sentence, senses: Sequence[Sense], ways: Ways, costs: Costs, width: int, margin: float
) -> list[Draft]:
    """At each word it keeps the best `width` drafts, of those that are at most `margin` behind the best."""
    ends = range(len(sentence.words) + 1)
    starting: list[dict[Sense, tuple[float, Sense]]] = [{} for _ in ends]
    for cost, sense in sorted(((costs.of(it.features), it) for it in senses), key=itemgetter(0)):
        starting[sense.start].setdefault(sense._replace(features=(), guess=""), (cost, sense))
    moves: list[list[tuple[float, Draft, Sense, Place]]] = [[] for _ in ends]
    limits, drafts = [inf for _ in ends], [Draft()]
    for at in ends:
        if at:
            best = heapq.nsmallest(width, moves[at], key=itemgetter(0))
            drafts = [
                extended(draft, sense, place, cost, ways.sorts)
                for cost, draft, sense, place in best
                if cost <= limits[at]
            ]
        for draft in drafts:
            for own, sense in starting[at].values():
                cost, end = draft.cost + own, sense.end
                for place in (
                    places(sentence, draft, sense, ways, costs, limits[end] - cost) if cost <= limits[end] else ()
                ):
                    if (total := cost + costs.of(place.features)) <= limits[end]:
                        moves[end].append((total, draft, sense, place))
                        limits[end] = min(limits[end], total + margin)
            for end in {it.end for it in starting[at] if len(moves[it.end]) > 2 * width}:
                moves[end] = heapq.nsmallest(width, moves[end], key=itemgetter(0))
                limits[end] = min(limits[end], moves[end][-1][0])
    return drafts
