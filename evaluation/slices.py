"""The kinds of question that DCRN's Table 6 scores apart, and those that the graph knows nothing of."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tellapart.data_builders.right_choices import right_choices
from tellapart.evaluation.metrics import accuracy_of
from tellapart.inference.evidence import question_nodes

# The paper's list (B.6), kept so that the slice compares with its table. It is no test of what a question asks.
_DCRN_NEGATION_TERMS = re.compile(r"\b(no|not|nothing|never|unlikely|(don|doesn|didn|can|couldn)['’]t)\b", re.I)
_FEW_ENTITIES = 7


def score_slices(rows: Sequence[Mapping[str, Any]], predictions: Sequence[int]) -> dict[str, dict[str, Any]]:
    entities = [len(question_nodes(row)) for row in rows]
    members = {
        "negation": [bool(_DCRN_NEGATION_TERMS.search(row["question"])) for row in rows],
        "at_most_7_entities": [count <= _FEW_ENTITIES for count in entities],
        "over_7_entities": [count > _FEW_ENTITIES for count in entities],
        "no_linked_concept": [count == 0 for count in entities],
    }
    keys = list(map(right_choices, rows))
    return {
        name: accuracy_of(predictions, [key if inside else [] for key, inside in zip(keys, mask, strict=True)])
        for name, mask in members.items()
    }
