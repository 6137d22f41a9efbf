import numpy as np
import pytest

from tellapart.graphs.adjacency import sort_order


@pytest.mark.parametrize("nodes", [50, 2**26 - 1, 2**27, 2**31 - 1])
def test_edges_sort_alike_however_many_nodes_there_are(nodes):
    chance = np.random.default_rng(0)
    heads, tails = nodes - 1 - chance.choice([0, 1, nodes // 2, nodes - 1], (2, 512)).astype(np.int32)
    relations = chance.integers(0, 8, 512).astype(np.uint16)
    edges = np.stack([heads, tails, relations], 1)
    assert edges[sort_order(heads, tails, relations, nodes, 8)].tolist() == sorted(edges.tolist())
