"""Training with knowledge withheld, so that a missing link is not taken for a wrong answer."""

import random
import warnings
from collections.abc import Callable, Mapping, Sequence
from multiprocessing import RawValue
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from tellapart.modeling.graph_batch import BRIDGE_NODE, QUESTION_NODE
from tellapart.modeling.row_processor import EmptyColumnWarning

_EDGES = ("edge_heads", "edge_tails", "edge_relations")


class Withholding(TrainerCallback):
    """A collator that takes knowledge from a `share` of the questions, without a look at their labels.

    Half of those lose all their edges and their explanation, and some of these their passages too. In the others each
    choice is as likely as not to link to nothing. The draw depends on the seed, the epoch and the question alone, so it
    is the same after a resume and however a batch is split.
    """

    def __init__(self, collate: Callable[[list[Any]], Any], share: float, seed: int, epoch: int = 0) -> None:
        self.collate, self.share, self.seed = collate, share, seed
        self._epoch = RawValue("i", epoch)  # In shared memory, or workers that outlive an epoch would never see it end.

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._epoch.value = int(state.epoch or 0)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> Any:
        withheld = [self.withheld(row) for row in rows]
        if all(new is old for new, old in zip(withheld, rows, strict=True)):
            return self.collate(withheld)
        with warnings.catch_warnings(action="ignore", category=EmptyColumnWarning):
            return self.collate(withheld)

    def withheld(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        chance = random.Random(repr([self.seed, self._epoch.value, row["question"], row["choices"]]))
        if chance.random() >= self.share:
            return row
        # Only the columns that the row has, since users may bring rows of their own.
        changed = {name: list(value) if isinstance(value, list) else value for name, value in row.items()}
        from_all, with_passages = chance.random() < 0.5, chance.random() < 0.5
        if from_all and "explanation" in changed:  # Which is made of that knowledge.
            changed["explanation"] = ""
        for choice in range(len(row["choices"])):
            if from_all:
                _clear(changed, choice, "triples", "facts", *_EDGES, *["passages"] * with_passages)
                _keep_nodes(changed, choice, lambda kind: kind != BRIDGE_NODE)
            elif chance.random() < 0.5:
                _clear(changed, choice, "triples", "facts", "definitions")
                _keep_nodes(changed, choice, lambda kind: kind == QUESTION_NODE)
        return changed


def _clear(row: dict[str, Any], choice: int, *columns: str) -> None:
    for name in columns:
        if name in row:
            row[name][choice] = row[name][choice][:0]


def _keep_nodes(row: dict[str, Any], choice: int, wanted: Callable[[int], bool]) -> None:
    """Cut a choice's subgraph down to the nodes of some types and the edges among them."""
    if "node_types" not in row:
        return
    kept = [node for node, kind in enumerate(row["node_types"][choice]) if wanted(kind)]
    place = {node: position for position, node in enumerate(kept)}
    for name in ("nodes", "node_types"):
        row[name][choice] = [row[name][choice][node] for node in kept]
    edges = zip(*(row[name][choice] for name in _EDGES), strict=True)
    among = [(place[head], place[tail], relation) for head, tail, relation in edges if head in place and tail in place]
    for part, name in enumerate(_EDGES):
        row[name][choice] = [edge[part] for edge in among]
