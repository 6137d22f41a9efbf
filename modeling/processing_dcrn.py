"""Dataset rows to DCRN's inputs."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from transformers.utils import cached_file

from .graph_batch import (
    ANSWER_NODE,
    CENTRAL_NODE,
    CENTRAL_TO_ANSWER,
    CENTRAL_TO_QUESTION,
    CHOICE_NODE,
    FIRST_RELATION,
    QUESTION_NODE,
    SELF_LOOP,
)
from .names import surface_key
from .node_table import NODE_TABLE, NodeTable
from .processing_reader import ReaderProcessor
from .row_processor import Row
from .saving import hub_options, link_over
from .token_layout import length_mask

Integers = NDArray[np.int64]


class DcrnProcessor(ReaderProcessor):
    """The reader's text, and each choice's subgraph with a central node, inverse edges and self-loops added.

    `edge_index` starts with the rows' edges in their order, followed by their inverses in the same order.

    Args:
        relations: The model's relations. A row's are matched to them by name; edges of any other are left out.
        use_node_vectors: Look each name up in the graph's table (B.2), which is saved beside this processor.
    """

    def __init__(
        self,
        tokenizer: Any,
        relations: Sequence[str] = (),
        max_length: int = 128,
        knowledge: Sequence[str] = (),
        oracle: str | None = None,
        use_node_vectors: bool = False,
    ) -> None:
        super().__init__(tokenizer, max_length, knowledge, oracle)
        self.relations = list(relations)
        self.use_node_vectors = use_node_vectors
        self._table: NodeTable | None = None
        self._expected: set[str] = set()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | Path, **kwargs: Any) -> Self:
        processor = super().from_pretrained(pretrained_model_name_or_path, **kwargs)
        if processor.use_node_vectors:
            processor.open_node_vectors(cached_file(pretrained_model_name_or_path, NODE_TABLE, **hub_options(kwargs)))
        return processor

    def save_pretrained(self, save_directory: str | Path, **kwargs: Any) -> Any:
        target = Path(save_directory) / NODE_TABLE
        if self._table and not (target.exists() and target.samefile(self._table.path)):
            link_over(self._table.path, target)
        return super().save_pretrained(save_directory, **kwargs)

    def open_node_vectors(self, path: str | Path) -> None:
        """Use a graph folder's `node_vectors.safetensors`."""
        self.use_node_vectors, self._table = True, NodeTable(path)

    def expect_relations(self, names: Iterable[str]) -> None:
        """Those of the model's own graph. One that no training edge had is still left out, but is no user's mistake."""
        self._expected.update(names)

    def to_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        self.check_columns(rows, ["nodes"])
        return super().to_tensors(rows) | self.graph_tensors(rows)

    def graph_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        graphs = [nodes for row in rows for nodes in row["nodes"]]
        sizes = np.array([len(nodes) + 1 for nodes in graphs])
        node_mask = length_mask(sizes.tolist())
        node_types = _integers(chain([CENTRAL_NODE], types) for row in rows for types in row["node_types"])
        numbers = {"": 0}  # The central node has no name.
        node_names = _integers([0, *(numbers.setdefault(name, len(numbers)) for name in nodes)] for nodes in graphs)
        name_tokens = [[], *self.tokenize([f" {name}" for name in list(numbers)[1:]])]
        arrays = {
            "name_token_ids": _integers(name_tokens),
            "name_offsets": np.cumsum([0, *map(len, name_tokens[:-1])]),
            "node_names": node_names,
            "node_types": np.where((node_types == ANSWER_NODE) & self._is_whole_choice(rows), CHOICE_NODE, node_types),
            "node_slots": np.flatnonzero(node_mask.numpy()),
            **self._edges(rows, sizes, node_types),
        }
        tensors = {"node_mask": node_mask} | {name: torch.from_numpy(array) for name, array in arrays.items()}
        return tensors | {"node_vectors": self._table[list(numbers)]} if self._table else tensors

    def _edges(self, rows: Sequence[Row], sizes: Integers, node_types: Integers) -> dict[str, Integers]:
        centres = np.cumsum(sizes) - sizes
        first_node = np.repeat(centres + 1, [len(heads) for row in rows for heads in row["edge_heads"]])
        relations = self._relation_numbers(rows)
        known = relations >= 0
        heads = (_integers(heads for row in rows for heads in row["edge_heads"]) + first_node)[known]
        tails = (_integers(tails for row in rows for tails in row["edge_tails"]) + first_node)[known]
        types = FIRST_RELATION + 2 * relations[known]

        linked = np.flatnonzero((node_types == QUESTION_NODE) | (node_types == ANSWER_NODE))
        their_centres = np.repeat(centres, sizes)[linked]
        link_types = np.where(node_types[linked] == ANSWER_NODE, CENTRAL_TO_ANSWER, CENTRAL_TO_QUESTION)
        every_node = np.arange(len(node_types))
        sources = np.concatenate([heads, tails, their_centres, linked, every_node])
        targets = np.concatenate([tails, heads, linked, their_centres, every_node])
        edge_types = np.concatenate([types, types + 1, link_types, link_types + 1, np.full_like(every_node, SELF_LOOP)])
        return {"edge_index": np.stack([sources, targets]), "edge_types": edge_types}

    def _relation_numbers(self, rows: Sequence[Row]) -> Integers:
        """Each edge's relation as a position in the model's, or -1."""
        number_of = {name: number for number, name in enumerate(self.relations)}
        numbers, unknown = [], set()
        for row in rows:
            positions = _integers(row["edge_relations"])
            numbers.append(np.array([number_of.get(name, -1) for name in row["relations"]], np.int64)[positions])
            unknown |= {row["relations"][position] for position in positions[numbers[-1] < 0]}
        if unknown := unknown - self._expected:
            self._expected |= unknown  # Or each batch would warn again, with a slightly different list.
            warnings.warn(
                f"The model was not trained on the relations {sorted(unknown)}, so their edges are left out. "
                "Rename them, or fine-tune with `tellapart train --init-from`.",
                stacklevel=2,
            )
        return np.concatenate(numbers)

    def _is_whole_choice(self, rows: Sequence[Row]) -> NDArray[np.bool_]:
        key = cache(surface_key if self.input_version > 1 else lambda text: text.casefold().strip(". "))
        pairs = (it for row in rows for it in zip(map(key, row["choices"]), row["nodes"], strict=True))
        return _integers([False, *(key(name) == choice for name in nodes)] for choice, nodes in pairs).astype(bool)


def _integers(lists: Iterable[Iterable[int]]) -> Integers:
    return np.fromiter(chain.from_iterable(lists), np.int64)
