"""Graph Semantic Conditioning (DCRN, Eq. 3)."""

import torch
from torch import Tensor, nn
from torch_geometric.utils import softmax

from .graph_batch import GraphBatch

_FEW_EDGE_TYPES = 128


class GraphSemanticConditioning(nn.Module):
    """Relation-aware graph attention: [nodes, width] to the same.

    Node i attends over its incoming edges (j, r) by q_i . (k_j + k_r), and receives v_j + v_r.
    """

    def __init__(self, width: int, heads: int, edge_types: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # A bias would cancel in the softmax.
        self.value = nn.Linear(width, width)
        self.relation_keys = nn.Embedding(edge_types, width)
        self.relation_values = nn.Embedding(edge_types, width)
        self.output = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, nodes: Tensor, graphs: GraphBatch) -> Tensor:
        parts = self.query(nodes), self.key(nodes), self.value(nodes)
        tables = self.relation_keys.weight, self.relation_values.weight
        query, key, value, relation_keys, relation_values = (x.unflatten(1, (self.heads, -1)) for x in parts + tables)
        messages = dense_graph_attention(query, key, value, relation_keys, relation_values, graphs)
        return self.norm(nodes + self.dropout(self.output(nn.functional.gelu(messages.flatten(1)))))


def dense_graph_attention(
    query: Tensor, key: Tensor, value: Tensor, relation_keys: Tensor, relation_values: Tensor, graphs: GraphBatch
) -> Tensor:
    """Message passing with only one number per edge and head; all that is as wide as a state is a matrix product.

    `query`, `key`, `value` and the result are [nodes, heads, size]; the relation tables are [edge types, heads, size].
    """
    nodes, heads, size = query.shape
    target, edge_types = graphs.edge_index[1], graphs.edge_types
    if len(relation_keys) > _FEW_EDGE_TYPES:
        present, edge_types = torch.unique(edge_types, return_inverse=True)
        relation_keys, relation_values = relation_keys[present], relation_values[present]
    blocks, relation_cells = graphs.blocks(heads), target * len(relation_keys) + edge_types

    query = query * size**-0.5
    by_pair = blocks.products(query, key)
    by_relation = torch.einsum("nhd,rhd->nrh", query, relation_keys)
    scores = by_pair.gather(0, blocks.edge_cells).view(-1, heads).float()
    scores = scores + by_relation.flatten(0, 1).index_select(0, relation_cells)
    if graphs.edge_bias is not None:
        scores = scores + graphs.edge_bias[:, None]
    attention = softmax(scores, target, num_nodes=nodes)

    pair_mass = torch.zeros_like(by_pair).scatter_add_(0, blocks.edge_cells, attention.flatten().to(by_pair.dtype))
    relation_mass = attention.new_zeros(nodes * len(relation_keys), heads).index_add_(0, relation_cells, attention)
    from_nodes = blocks.weighted_sums(pair_mass, value)
    relation_mass = relation_mass.view_as(by_relation).to(from_nodes.dtype)
    return from_nodes + torch.einsum("nrh,rhd->nhd", relation_mass, relation_values)
