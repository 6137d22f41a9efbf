"""Which controls a model is put to, a baseline to set beside them, and what they show."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from tellapart.inference.controls import Control
from tellapart.storage.digests import normalise_text

_SIGNIFICANT = 0.05
_SHARED_CHOICES = 3


def controls_for(reads: Sequence[str], has_graph: bool, questions: int) -> list[Control]:
    """Those that can act on a model that `reads` these columns."""
    possible = {"no_passages": "passages" in reads, "shuffled_graph": questions > 1}
    possible |= {"shuffled_relations": has_graph, "no_question": has_graph}
    return [it for it in get_args(Control) if possible.get(it, True)]


def sibling_rule(train: Sequence[Mapping[str, Any]], rows: Sequence[Mapping[str, Any]]) -> list[int]:
    """Leave out the answers of training questions that share three choices, and pick what most of them offer.

    It never reads the question. CommonsenseQA's questions come in groups that share choices, each with another answer,
    and its splits cut across them.
    """
    known = [[normalise_text(choice) for choice in row["choices"]] for row in train]
    offering = defaultdict(set)
    for position, choices in enumerate(known):
        for choice in choices:
            offering[choice].add(position)
    predictions = []
    for row in rows:
        choices = [normalise_text(choice) for choice in row["choices"]]
        shared = Counter(position for choice in set(choices) for position in offering[choice])
        siblings = {position for position, count in shared.items() if count >= _SHARED_CHOICES}
        taken = {known[position][train[position]["label"]] for position in siblings if train[position]["label"] >= 0}
        merit = [(choice not in taken, len(siblings & offering[choice])) for choice in choices]
        predictions.append(merit.index(max(merit)))
    return predictions


def verdict(accuracy: float, controls: Mapping[str, float], against_no_edges: Mapping[str, Any]) -> str:
    """One sentence on what the controls show."""
    points, p_value = 100 * against_no_edges["difference"], against_no_edges["p_value"]
    if p_value >= _SIGNIFICANT:
        sentence = f"Removing the graph's edges changes accuracy by {-points:+.1f} points, which is within noise"
    elif points > 0:
        sentence = f"The model relies on the graph: without its edges, accuracy falls by {points:.1f} points"
    else:
        sentence = f"The graph's edges mislead the model: without them, accuracy rises by {-points:.1f} points"
    sentence += f" (p = {p_value:.2g})"
    if controls.get("sibling_rule", 0) >= accuracy:
        sentence += ", but a rule that never reads the question does at least as well as the model"
    return sentence + "."
