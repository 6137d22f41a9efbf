"""Where a few facts go in a drawing: in layers, by their distance from the question's nodes."""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from tellapart.inference.evidence import Triple
from tellapart.modeling.names import word_fact, word_relation

_BOX_HEIGHT, _PADDING = 40, 10
_GAPS_ACROSS, _GAPS_DOWN = (124, 16), (16, 64)  # Between boxes, in x and y, for each direction of the layers.
_LINE_WIDTH, _LABEL_WIDTH = 136, 150

Point = tuple[float, float]


class Box(NamedTuple):
    name: str
    lines: list[tuple[str, float]]  # Each with its width.
    role: str
    weight: float | None
    x: float
    y: float


class Arrow(NamedTuple):
    path: str
    text: str
    label: str
    role: str
    x: float
    y: float


class FactMap(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    view: tuple[float, float, float, float]
    box_width: int
    box_height: int = _BOX_HEIGHT


def draw(
    roles: Mapping[Triple, str], topics: Collection[str], answers: Collection[str], weights: Mapping[str, float]
) -> FactMap | None:
    """The facts in the colours of their `roles`, and the nodes that have `weights`. None if there are neither."""
    graph = nx.Graph((head, tail) for head, _, tail in roles)
    graph.add_nodes_from(weights)
    if not graph:
        return None
    lines = {name: [(it, _width(it)) for it in own] for name, own in _labels(graph).items()}
    width = 14 + round(max([46, *(it for own in lines.values() for _, it in own)]))
    places, is_across = _places(graph, topics, width)
    boxes = [
        Box(it, lines[it], "topic" if it in topics else "answer" if it in answers else "other", weights.get(it), *at)
        for it, at in places.items()
    ]
    arrows = _arrows(roles, places, is_across, width)
    reach = [(it.x, it.y, width / 2, _BOX_HEIGHT / 2) for it in boxes]
    reach += [(it.x, it.y, _width(it.label) / 2, 10) for it in arrows]
    left, top = min(x - dx for x, _, dx, _ in reach) - _PADDING, min(y - dy for _, y, _, dy in reach) - _PADDING
    right, bottom = max(x + dx for x, _, dx, _ in reach) + _PADDING, max(y + dy for _, y, _, dy in reach) + _PADDING
    # The answer's facts are painted last.
    return FactMap(boxes, arrows[::-1], (left, top, right - left, bottom - top), width)


def _places(graph: nx.Graph, topics: Collection[str], width: int) -> tuple[dict[str, Point], bool]:
    """Layers run across or down, whichever is narrower, so that the drawing suits a phone."""
    starts = [name for name in graph if name in topics]
    starts += [
        next(it for it in graph if it in part) for part in nx.connected_components(graph) if part.isdisjoint(starts)
    ]
    layers, ranks = list(nx.bfs_layers(graph, starts)), dict[str, float]()
    widest = max(map(len, layers))
    for layer in layers:  # Each node goes as near to those that lead to it as the widest layer leaves room for.
        wanted = {
            it: fmean([ranks[other] for other in graph[it] if other in ranks] or [0]) for it in graph if it in layer
        }
        spare = (widest - len(layer)) / 2
        first = min(max(fmean(wanted.values()), -spare), spare) - (len(layer) - 1) / 2
        ranks |= {name: first + at for at, name in enumerate(sorted(wanted, key=wanted.__getitem__))}
    across, down = ((width + x, _BOX_HEIGHT + y) for x, y in (_GAPS_ACROSS, _GAPS_DOWN))
    depths = {name: depth for depth, layer in enumerate(layers) for name in layer}
    if len(layers) < 3 or (len(layers) - 1) * across[0] <= (widest - 1) * down[0]:
        return {name: (depths[name] * across[0], ranks[name] * across[1]) for name in depths}, True
    return {name: (ranks[name] * down[0], depths[name] * down[1]) for name in depths}, False


def _arrows(roles: Mapping[Triple, str], places: Mapping[str, Point], is_across: bool, width: int) -> list[Arrow]:
    arrows, drawn, degrees = list[Arrow](), Counter[frozenset[str]](), Counter(it for h, _, t in roles for it in (h, t))
    for (head, relation, tail), role in roles.items():
        earlier = drawn[pair := frozenset((head, tail))]
        drawn[pair] += 1
        curve = _curve(places[head], places[tail], earlier, is_across, width)
        label = (
            words if _width(words := word_relation(relation)) <= _LABEL_WIDTH else _fitting(words, _LINE_WIDTH) + "…"
        )
        # Labels have more room at the end where fewer arrows meet.
        shares = (0.6, 0.4, 0.75, 0.25) if degrees[head] > degrees[tail] else (0.4, 0.6, 0.25, 0.75)
        spots = [_along(curve, share) for share in ((0.5, *shares) if degrees[head] == degrees[tail] else shares)]
        spot = next((it for it in spots if not any(_covers(it, label, other) for other in arrows)), spots[0])
        path = "M{:.0f} {:.0f}C{:.0f} {:.0f} {:.0f} {:.0f} {:.0f} {:.0f}".format(*(it for xy in curve for it in xy))
        arrows.append(Arrow(path, word_fact(head, relation, tail), label, role, *spot))
    return arrows


def _curve(start: Point, end: Point, earlier: int, is_across: bool, width: int) -> list[Point]:
    """The four points of a Bézier curve from one box's side to another's. Parallel facts bow apart."""
    turn, half, reach, spread = (1, width / 2, 70, 1) if is_across else (-1, _BOX_HEIGHT / 2, 36, 3)
    (x1, y1), (x2, y2) = start[::turn], end[::turn]  # As if the layers ran across.
    if x1 == x2:  # Within a layer, it goes round the outside.
        side, out = (-1 if x1 == 0 else 1), half + reach + 25 * earlier
        y1, y2 = (y1 - 12, y2 + 12) if y1 == y2 else (y1, y2)
        points = [(x1 + side * half, y1), (x1 + side * out, y1), (x2 + side * out, y2), (x2 + side * half, y2)]
    else:
        side, middle, bow = (1 if x2 > x1 else -1), (x1 + x2) / 2, 26 * spread * ((earlier + 1) // 2) * (-1) ** earlier
        points = [(x1 + side * half, y1), (middle, y1 + bow), (middle, y2 + bow), (x2 - side * half, y2)]
    return points if is_across else [(y, x) for x, y in points]


def _along(curve: Sequence[Point], t: float) -> Point:
    weights = (1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3
    x, y = (sum(weight * it for weight, it in zip(weights, axis, strict=True)) for axis in zip(*curve, strict=True))
    return x, y


def _covers(spot: Point, label: str, other: Arrow) -> bool:
    return abs(spot[0] - other.x) < 0.9 * _width(label + other.label) / 2 and abs(spot[1] - other.y) < 14


def _labels(names: Collection[str]) -> dict[str, list[str]]:
    """Two lines at most. A name that is cut keeps its end, less the words that all with its first line share."""
    wrapped, labels = {name: _wrapped(name) for name in names}, {}
    for name, lines in wrapped.items():
        alike = [set(other.split()) for other, own in wrapped.items() if other != name and own[:1] == lines[:1]]
        telling = [word for word in name.split() if any(word not in other for other in alike)]
        end = _fitting(" ".join(telling or name.split())[::-1], _LINE_WIDTH - _width("…"))[::-1]
        labels[name] = lines if len(lines) <= 2 else [lines[0], f"…{end}"]
    return labels


def _wrapped(name: str) -> list[str]:
    """The first three lines."""
    rest, lines = " ".join(name.split()), list[str]()
    while rest and len(lines) < 3:
        lines.append(_fitting(rest, _LINE_WIDTH))
        rest = rest[len(lines[-1]) :].strip()
    return lines


def _fitting(text: str, room: float) -> str:
    """As much of its start as has room, in whole words unless that leaves the line half empty."""
    start = text[: bisect_right(list(accumulate(map(_width, text[:200]))), room)]
    words = text[: len(start) + 1].rpartition(" ")[0]
    return words if start != text and 2 * len(words) >= len(start) else start


def _width(text: str) -> float:
    """In pixels, in a wide font. The reader's own font is not known here."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 15
    return 13.5 if letter in "MWmw@%…" else 5.5 if letter in " .,:;'!|()ijlftrI" else 10.3 if letter.isupper() else 8.4
