"""The three operations that every edit is made of: putting graphs side by side, merging nodes and dropping edges."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.sentences import as_one_text
from tellapart.graphs.triples import Triples


def side_by_side(parts: Sequence[Triples]) -> Triples:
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
        whole.names += part.names
        whole.citations += part.citations
        whole.aliases += [(node + nodes, alias) for node, alias in part.aliases]
        whole.descriptions |= {node + nodes: text for node, text in part.descriptions.items()}
        whole.sentences |= {edge + edges: text for edge, text in part.sentences.items()}
        edges += len(part.heads)
    whole.heads, whole.relations, whole.tails, whole.weights, whole.cited = map(
        np.concatenate, zip(*columns, strict=True)
    )
    return whole


def with_nodes(triples: Triples, names: list[str], new_position: NDArray[np.int32]) -> Triples:
    """Nodes that get the same position become one, which has the aliases and descriptions of them all."""
    moved, descriptions = new_position.data, defaultdict(set)
    for node, text in triples.descriptions.items():
        descriptions[moved[node]].add(text)
    return replace(
        triples,
        names=names,
        heads=new_position[triples.heads],
        tails=new_position[triples.tails],
        aliases=sorted({(moved[node], alias) for node, alias in triples.aliases if alias != names[moved[node]]}),
        descriptions={node: as_one_text(texts) for node, texts in descriptions.items()},
        ids=None,
    )


def without_nodes(triples: Triples, dropped: NDArray[np.bool_], into: NDArray[np.int64] | None = None) -> Triples:
    """Whatever a dropped node has goes to the one that `into` gives for it."""
    names = [name for name, is_dropped in zip(triples.names, dropped.tolist(), strict=True) if not is_dropped]
    position = (np.cumsum(~dropped) - 1).astype(np.int32)
    return with_nodes(triples, names, position if into is None else position[into])


def without_edges(triples: Triples, dropped: NDArray[np.bool_]) -> Triples:
    kept = ~dropped
    position = np.cumsum(kept) - 1
    return replace(
        triples,
        **{column: getattr(triples, column)[kept] for column in ("heads", "relations", "tails", "weights")},
        cited=None if triples.cited is None else triples.cited[kept],
        sentences={int(position[edge]): text for edge, text in triples.sentences.items() if kept[edge]},
        rows=None,
    )
