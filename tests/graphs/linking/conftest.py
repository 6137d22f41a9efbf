import networkx as nx
import pytest

from tellapart import compile_graph


@pytest.fixture(scope="session")
def graph_of(tmp_path_factory):
    """A function from names, each perhaps as "name|alias", and edges between them, to a graph."""

    def compiled(*entries, edges=(), **options):
        source = nx.MultiDiGraph()
        for name, *aliases in (entry.split("|") for entry in entries):
            source.add_node(name, aliases=aliases)
        source.add_edges_from((head, tail, "is near") for head, tail in edges)
        source.add_edges_from([(name, "ZZZZZZZ" if name.isupper() else "zzz", "is in") for name in source])
        return compile_graph(source, tmp_path_factory.mktemp("linked") / "graph", **options)

    return compiled
