import pytest
import torch
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import softmax

from tellapart.modeling.graph_attention import GraphSemanticConditioning
from tellapart.modeling.graph_batch import GraphBatch


class MessagePassingTwin(MessagePassing):
    """GSC with one vector for each edge, on the same weights."""

    def __init__(self, layer):
        super().__init__(aggr="add", node_dim=0)
        self.layer = layer

    def forward(self, nodes, edge_index, edge_types):
        layer = self.layer
        query, key, value = (self.by_head(part(nodes)) for part in (layer.query, layer.key, layer.value))
        messages = self.propagate(edge_index, query=query, key=key, value=value, edge_types=edge_types)
        return layer.norm(nodes + layer.output(torch.nn.functional.gelu(messages.flatten(1))))

    def message(self, query_i, key_j, value_j, edge_types, index, size_i):
        keys = key_j + self.by_head(self.layer.relation_keys(edge_types))
        attention = softmax((query_i * keys).sum(-1) / query_i.shape[-1] ** 0.5, index, num_nodes=size_i)
        return attention[..., None] * (value_j + self.by_head(self.layer.relation_values(edge_types)))

    def by_head(self, states):
        return states.view(len(states), self.layer.heads, -1)


@pytest.mark.parametrize("edge_types", [7, 300])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("sizes", "compiling", "blocks"),
    [([1, 9, 4, 17], False, 1), ([70, 3, 33, 32, 64, 1, 65], False, 3), ([70, 3, 33], True, 1)],
    ids=["one block", "three blocks", "as on a GPU"],
)
def test_dense_attention_equals_message_passing_in_outputs_and_gradients(
    sizes, compiling, blocks, seed, edge_types, monkeypatch
):
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: compiling)
    torch.manual_seed(seed)
    sizes = torch.tensor(sizes)
    mask, starts = torch.arange(sizes.max()) < sizes[:, None], sizes.cumsum(0) - sizes
    # Four edges a node among so few make parallel edges and self-loops.
    edge_index = torch.cat(
        [start + torch.randint(size, (2, 4 * size)) for start, size in zip(starts, sizes, strict=True)], 1
    )
    types = torch.randint(edge_types, (edge_index.shape[1],))
    layer = GraphSemanticConditioning(12, heads=3, edge_types=edge_types, dropout=0.0)
    nodes, direction = torch.randn(sizes.sum(), 12, requires_grad=True), torch.randn(sizes.sum(), 12)

    graphs = GraphBatch(mask, mask.flatten().nonzero()[:, 0], edge_index, types)
    assert len(graphs.blocks(3)._shapes) == blocks
    dense = layer(nodes, graphs)
    plain = MessagePassingTwin(layer)(nodes, edge_index, types)
    torch.testing.assert_close(dense, plain, atol=1e-5, rtol=1e-4)
    gradients = [torch.autograd.grad((it * direction).sum(), [nodes, *layer.parameters()]) for it in (dense, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
