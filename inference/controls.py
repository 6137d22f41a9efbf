"""The controls. Each corrupts one thing, which shows how much of a model's accuracy rests on that thing."""

import random
from collections.abc import Sequence
from itertools import compress
from typing import Any, Literal

from tellapart.data_builders.row_schema import PER_CHOICE, Row
from tellapart.modeling.graph_batch import BRIDGE_NODE
from tellapart.modeling.names import word_fact
from tellapart.modeling.row_processor import question_concepts

Control = Literal["none", "no_edges", "no_passages", "shuffled_graph", "shuffled_relations", "no_question"]


def donors(knowledge: Sequence[Any]) -> list[Any]:
    """For each question, what belongs to another."""
    order = random.Random(0).sample(range(len(knowledge)), len(knowledge))
    return [knowledge[donor] for _, donor in sorted(zip(order, order[1:] + order[:1], strict=True))]


def without_edges(row: Row) -> Row:
    """What a graph with the same nodes and no edge would give. Bridges go too, since each betrays two edges."""
    linked = [[kind != BRIDGE_NODE for kind in types] for types in row["node_types"]]
    empty: list[Any] = [[] for _ in linked]
    return row | {
        "nodes": [list(compress(*it)) for it in zip(row["nodes"], linked, strict=True)],
        "node_types": [list(compress(*it)) for it in zip(row["node_types"], linked, strict=True)],
        "edge_heads": empty,
        "edge_tails": empty,
        "edge_relations": empty,
        "facts": empty,
        "triples": [""] * len(linked),
    }


def with_others_knowledge(rows: list[Row]) -> list[Row]:
    corrupted = []
    for row, donor in zip(rows, donors(rows), strict=True):
        picks = [index % len(donor["choices"]) for index in range(len(row["choices"]))]
        borrowed: Any = {name: [donor[name][index] for index in picks] for name in PER_CHOICE}
        choice_concepts = donor["concepts"][-len(donor["choices"]) :]
        borrowed["concepts"] = question_concepts(donor) + [choice_concepts[index] for index in picks]
        corrupted.append(row | borrowed | {"relations": donor["relations"], "explanation": donor["explanation"]})
    return corrupted


def with_shuffled_relations(rows: list[Row]) -> list[Row]:
    """Edges and triples stay where they are, and swap relations with others anywhere in the split."""
    on_edges = [row["relations"][index] for row in rows for edges in row["edge_relations"] for index in edges]
    on_facts = [fact["relation"] for row in rows for own in row["facts"] for fact in own]
    for pool in (on_edges, on_facts):
        random.Random(0).shuffle(pool)
    corrupted = []
    for row in rows:
        names: dict[str, int] = {}
        edges = [[names.setdefault(on_edges.pop(), len(names)) for _ in edges] for edges in row["edge_relations"]]
        facts = [[fact | {"relation": on_facts.pop()} for fact in own] for own in row["facts"]]
        triples = ["\n".join(word_fact(**fact) for fact in own) for own in facts]
        corrupted.append(row | {"edge_relations": edges, "relations": list(names), "facts": facts, "triples": triples})
    return corrupted
