"""A batch of subgraphs, one for each (question, choice) pair."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

# Rows hold the first three. A CHOICE_NODE is an answer concept that is the whole choice, not a word of it.
NODE_TYPES = 5
QUESTION_NODE, ANSWER_NODE, BRIDGE_NODE, CENTRAL_NODE, CHOICE_NODE = range(NODE_TYPES)

# Edge types. Each but the self-loop is followed by its inverse, and relation r is FIRST_RELATION + 2 * r.
SELF_LOOP, CENTRAL_TO_QUESTION, CENTRAL_TO_ANSWER, FIRST_RELATION = 0, 1, 3, 5

_BLOCK_STEP = 32


def count_edge_types(relations: int) -> int:
    return FIRST_RELATION + 2 * relations


@dataclass
class GraphBatch:
    """Node states are packed, [nodes, width], so that linear layers spend nothing on padding.

    Attributes:
        mask: [graphs, most nodes], true at real nodes. A graph's central node is its first.
        slots: [nodes], each node's position in the flattened `mask`.
        edge_index: [2, edges], the packed positions of each edge's source and target.
        edge_types: [edges].
        edge_bias: [edges], added to attention scores. Its gradient says how much each edge matters.
    """

    mask: Tensor
    slots: Tensor
    edge_index: Tensor
    edge_types: Tensor
    edge_bias: Tensor | None = None
    graph_of_node: Tensor = field(init=False)
    _blocks: dict[int, "Blocks"] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.graph_of_node = self.slots // self.mask.shape[1]

    def pad(self, packed: Tensor) -> Tensor:
        """[nodes, ...] to [graphs, most nodes, ...]."""
        padded = packed.new_zeros(self.mask.numel(), *packed.shape[1:]).index_copy_(0, self.slots, packed)
        return padded.unflatten(0, self.mask.shape)

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.slots)

    def blocks(self, heads: int) -> "Blocks":
        if heads not in self._blocks:
            self._blocks[heads] = Blocks(self, heads)
        return self._blocks[heads]


class Blocks:
    """The graphs in blocks of like size, as one matrix for each graph and head, so that few products go to padding.

    Attributes:
        edge_cells: [edges * heads], each edge's cells among the flattened [target, source] matrices of all blocks.
    """

    def __init__(self, graphs: GraphBatch, heads: int) -> None:
        count, most = graphs.mask.shape
        every_head = torch.arange(heads, device=graphs.mask.device)
        sizes, self._shapes = graphs.slots.new_full([count], most), [(count * heads, most)]
        # A GPU gains more from one large product, and a traced shape cannot depend on the data.
        if sizes.device.type == "cpu" and not (torch.compiler.is_compiling() or torch.jit.is_tracing()):
            ends = (graphs.mask * torch.arange(1, most + 1)).amax(1)
            sizes = (ends + -ends % _BLOCK_STEP).clamp(max=most)
            distinct, counts = sizes.unique(return_counts=True)
            self._shapes = list(zip((counts * heads).tolist(), distinct.tolist(), strict=True))
        order = sizes.argsort(stable=True)
        first_row, first_cell = ((it[order].cumsum(0)[order.argsort()] - it) * heads for it in (sizes, sizes**2))

        graph, place, (source, target) = graphs.graph_of_node, graphs.slots % most, graphs.edge_index
        size = sizes[graph, None]
        rows = every_head * size + place[:, None]  # [nodes, heads], within the node's graph
        self._rows = (first_row[graph, None] + rows).flatten()
        self.edge_cells = ((first_cell[graph, None] + rows * size)[target] + place[source, None]).flatten()

    def products(self, left: Tensor, right: Tensor) -> Tensor:
        """The dot product of every two nodes of a graph, from [nodes, heads, size], flattened."""
        pairs = zip(self._pad(left), self._pad(right), strict=True)
        return torch.cat([(first @ second.transpose(1, 2)).flatten() for first, second in pairs])

    def weighted_sums(self, weights: Tensor, values: Tensor) -> Tensor:
        """Each target's sum of its sources' `values` [nodes, heads, size], by `weights` laid out as `products` are."""
        parts = weights.split([count * size**2 for count, size in self._shapes])
        blocks = zip(parts, self._shapes, self._pad(values), strict=True)
        sums = torch.cat([(part.view(count, size, size) @ it).flatten(0, 1) for part, (count, size), it in blocks])
        return sums.index_select(0, self._rows).view(values.shape)

    def _pad(self, packed: Tensor) -> list[Tensor]:
        lengths = [count * size for count, size in self._shapes]
        padded = packed.new_zeros(sum(lengths), packed.shape[-1]).index_copy_(0, self._rows, packed.flatten(0, 1))
        return [it.unflatten(0, shape) for it, shape in zip(padded.split(lengths), self._shapes, strict=True)]
