"""Several graphs as one, and the three steps of every edit: graphs side by side, nodes merged, and edges dropped."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.annotations import as_one_text
from tellapart.graphs.literals import ValueType
from tellapart.graphs.triples import Triples
from tellapart.storage.limits import check_graph_size
from tellapart.storage.tables.cells import listed

logger = logging.getLogger(__name__)

_Facts = frozenset[tuple[bool, int, str]]  # Of a node: whether it is the head, the relation, and the other name.


def join_by_id(parts: Sequence[Triples]) -> Triples:
    """For tables of edges that share one table of nodes."""
    whole = _side_by_side(parts)
    ids = [key for part in parts for key in part.ids or ()]
    name_of = dict(sorted(zip(ids, whole.names, strict=True)))
    position = dict(zip(name_of, count()))
    return _with_nodes(whole, list(name_of.values()), np.array([position[key] for key in ids], np.int32))


def join(parts: Mapping[str, Triples], base: str | None) -> Triples:
    """`parts` go by the names that messages give them. The log says what the others add to the one called `base`.

    Nodes of the same name are the same node, and the order of the parts does not matter.
    Where nodes of one part share a name, only facts in common show which of them another part means.
    """
    ordered = [parts[name] for name in sorted(parts, key=lambda name: name != base)]
    whole = _side_by_side(ordered)
    starts = np.cumsum([0, *(len(part.names) for part in ordered)]).tolist()
    keys = _join_keys(whole)
    name_of = dict(zip(keys, whole.names, strict=True))
    position = dict(zip(name_of, count()))
    names, moved = list(name_of.values()), np.fromiter(map(position.__getitem__, keys), np.int32)
    repeated = np.zeros(len(names), bool)
    for start, end in pairwise(starts):
        repeated |= np.bincount(moved[start:end], minlength=len(names)) > 1
    unclear = set()
    for key, by_part in _namesakes(whole, keys, repeated[moved], starts).items():
        name, groups = name_of[key], _alike(by_part)
        unclear |= {name} if len(groups) > max(map(len, by_part)) else set()
        for group in groups[1:]:
            moved[group] = len(names)
            names.append(name)
    if unclear:
        logger.warning(
            f"Several nodes of one source are called {listed(sorted(unclear))}, so what another says about such a name "
            "is kept on a node of its own. To add to one of them, repeat one of its facts beside the new ones."
        )
    joined = _with_nodes(whole, names, moved)
    check_graph_size("The joined graph", len(joined.names), len(joined.relation_names))
    if base is not None:
        _report_additions(joined, ordered[0], moved[: starts[1]], base)
    return joined


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def _join_keys(whole: Triples) -> Sequence[Hashable]:
    """Nodes of one key may be one node. The value 2 is not the row called 2.

    A node with no label and no type is the labelled one of its name, unless there is none or it is a number as a tail.
    """
    if whole.value_types is None or whole.values is None:
        return whole.names
    keys, names, types = list[Hashable](whole.names), whole.names, whole.value_types
    numbers, value_of = np.nan_to_num(whole.values).data, dict[str, tuple[str, int, float]]()
    for node in np.flatnonzero(types).tolist():
        keys[node] = key = names[node], types.data[node], numbers[node]
        value_of[key[0]] = max(key, value_of.get(key[0], key))
    is_thing = np.zeros(len(names), bool)
    for nodes in whole.kinds.values():
        is_thing[nodes] = True
    things = {names[node] for node in np.flatnonzero(is_thing).tolist()}
    is_head = np.bincount(whole.heads, minlength=len(names)) > 0
    for node in np.flatnonzero((types == ValueType.THING) & ~is_thing).tolist():
        if value := value_of.get(names[node]):
            is_meant = names[node] not in things or (value[1] > ValueType.TEXT and not is_head[node])
            keys[node] = value if is_meant else names[node]
    return keys


def _namesakes(
    whole: Triples, keys: Sequence[Hashable], is_wanted: np.ndarray, starts: list[int]
) -> dict[Hashable, list[dict[int, _Facts]]]:
    """For the key of each wanted node, the nodes that each part has of it, with their facts."""
    facts: dict[int, set[tuple[bool, int, str]]] = {node: set() for node in np.flatnonzero(is_wanted).tolist()}
    for head, relation, tail in whole.distinct(is_wanted[whole.heads] | is_wanted[whole.tails]):
        for is_head, own, other in ((True, head, tail), (False, tail, head)):
            facts.get(own, set()).add((is_head, relation, whole.names[other]))
    found: dict[Hashable, dict[int, dict[int, _Facts]]] = defaultdict(lambda: defaultdict(dict))
    for node, own_facts in facts.items():
        found[keys[node]][bisect_right(starts, node)][node] = frozenset(own_facts)
    return {name: list(by_part.values()) for name, by_part in found.items()}


def _alike(by_part: list[dict[int, _Facts]]) -> list[list[int]]:
    """Groups of one node from a part at most. A node joins one with the same facts, or the only one with some fact."""
    groups: list[list[int]] = []
    facts_of: list[_Facts] = []
    for part in by_part:
        twins, holders, taken = defaultdict(list), defaultdict(list), set[int]()
        for group, facts in enumerate(facts_of):
            twins[facts].append(group)
            for fact in facts:
                holders[fact].append(group)
        for node, facts in sorted(part.items(), key=lambda item: item[1] not in twins):
            telling = {holders[fact][0] for fact in facts if len(holders[fact]) == 1}
            meant = {twins[facts].pop(0)} if twins.get(facts) else telling
            if len(meant) != 1 or (group := meant.pop()) in taken:
                group = len(groups)
                groups.append([])
                facts_of.append(frozenset())
            taken.add(group)
            groups[group].append(node)
            facts_of[group] |= facts
    return groups


def _report_additions(joined: Triples, base: Triples, base_nodes: np.ndarray, name: str) -> None:
    """The base's edges and relations come first in `joined`."""
    start = len(base.heads)
    near = np.flatnonzero(np.isin(joined.heads[:start], joined.heads[start:]))
    near = near[np.isin(joined.tails[near], joined.tails[start:])]
    given = joined.distinct(slice(start, None))
    added = given - joined.distinct(near)
    is_new = np.bincount(base_nodes, minlength=len(joined.names)) == 0
    new_nodes = [joined.names[node] for node in np.flatnonzero(is_new).tolist()]
    logger.info(
        f"Added {counted(len(added), 'fact')} and {counted(len(new_nodes), 'node')} to {name}."
        + f" It already had {len(given) - len(added):,} of the facts given." * (len(given) > len(added))
    )
    relations = {relation for _, relation, _ in added if relation >= len(base.relation_names)}
    if new_relations := sorted(joined.relation_names[relation] for relation in relations):
        logger.info(f"New relations: {listed(new_relations)}. A DCRN model must be trained before it can use them.")
    wanted, alike = defaultdict(list), []
    for new in new_nodes:
        wanted[new.lower()].append(new)
    for node, text in chain(enumerate(base.names), base.aliases) if wanted else ():
        if (key := text.lower()) in wanted:
            alike += [(base.names[node], new) for new in wanted.pop(key) if new != base.names[node]]
    if alike:
        logger.warning(
            f"Some new names are an alias of a node of {name}, or differ from its name only in case: "
            f"{listed(f'{old}, {new}' for old, new in sorted(alike))}. Give those that mean the same to --same."
        )


def _side_by_side(parts: Sequence[Triples]) -> Triples:
    """One graph in which the parts share their relations, and no node."""
    relation_names = list(dict.fromkeys(name for part in parts for name in part.relation_names))
    number = {name: position for position, name in enumerate(relation_names)}
    none = np.zeros(0, np.int32)
    whole = Triples([], relation_names, none, none, none, none.astype(np.float32), citations=[])
    columns, edges = [], 0
    for part in parts:
        nodes = len(whole.names)
        relations = np.array([number[name] for name in part.relation_names], np.int32)[part.relations]
        cited = (np.zeros_like(part.heads) if part.cited is None else part.cited) + len(whole.citations)
        columns.append((part.heads + nodes, relations, part.tails + nodes, part.weights, cited))
        for kind, members in part.kinds.items():
            whole.kinds[kind] = np.concatenate([whole.kinds.get(kind, none), members + nodes])
        whole.schema = part.schema or whole.schema
        whole.names += part.names
        whole.citations += part.citations
        whole.aliases += [(node + nodes, alias) for node, alias in part.aliases]
        whole.descriptions |= {node + nodes: text for node, text in part.descriptions.items()}
        whole.sentences |= {edge + edges: text for edge, text in part.sentences.items()}
        edges += len(part.heads)
    whole.heads, whole.relations, whole.tails, whole.weights, whole.cited = map(
        np.concatenate, zip(*columns, strict=True)
    )

    def column(name: str, beside: str, blank: np.generic) -> Any:
        """None if no part has it."""
        if all(getattr(part, name) is None for part in parts):
            return None
        arrays = ((getattr(part, name), len(getattr(part, beside))) for part in parts)
        return np.concatenate([np.full(length, blank) if it is None else it for it, length in arrays])

    whole.cited_rows = column("cited_rows", "heads", np.int32(0))
    whole.value_types = column("value_types", "names", np.uint8(ValueType.THING))
    whole.values = column("values", "names", np.float64(np.nan))
    return whole


def _with_nodes(triples: Triples, names: list[str], new_position: NDArray[np.int32]) -> Triples:
    """Nodes that get the same position become one, which has the aliases, descriptions and kinds of them all."""
    moved, descriptions = new_position.data, defaultdict(set)
    for node, text in triples.descriptions.items():
        descriptions[moved[node]].add(text)
    types = numbers = None
    if triples.value_types is not None and triples.values is not None:
        own = np.flatnonzero(triples.value_types)
        types, numbers = np.zeros(len(names), np.uint8), np.full(len(names), np.nan)
        types[new_position[own]], numbers[new_position[own]] = triples.value_types[own], triples.values[own]
    return replace(
        triples,
        names=names,
        kinds={kind: new_position[nodes] for kind, nodes in triples.kinds.items()},
        value_types=types,
        values=numbers,
        heads=new_position[triples.heads],
        tails=new_position[triples.tails],
        aliases=sorted({(moved[node], alias) for node, alias in triples.aliases if alias != names[moved[node]]}),
        descriptions={node: as_one_text(texts) for node, texts in descriptions.items()},
        ids=None,
    )


def without_nodes(triples: Triples, dropped: NDArray[np.bool_], into: NDArray[np.int64] | None = None) -> Triples:
    """Whatever a dropped node has goes to the one that `into` gives for it, except its value."""
    names = [name for name, is_dropped in zip(triples.names, dropped.tolist(), strict=True) if not is_dropped]
    position = (np.cumsum(~dropped) - 1).astype(np.int32)
    if triples.value_types is not None:
        triples = replace(triples, value_types=triples.value_types * ~dropped)
    return _with_nodes(triples, names, position if into is None else position[into])


def without_edges(triples: Triples, dropped: NDArray[np.bool_]) -> Triples:
    kept = ~dropped
    position = np.cumsum(kept) - 1
    return replace(
        triples,
        **{column: getattr(triples, column)[kept] for column in ("heads", "relations", "tails", "weights")},
        cited=None if triples.cited is None else triples.cited[kept],
        cited_rows=None if triples.cited_rows is None else triples.cited_rows[kept],
        sentences={int(position[edge]): text for edge, text in triples.sentences.items() if kept[edge]},
        rows=None,
    )
