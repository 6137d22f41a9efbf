from random import Random

import pytest
from pyoxigraph import RdfFormat, Store

from support.queries import RandomQueries, random_graph
from tellapart import export_graph
from tellapart.graphs import walking
from tellapart.graphs.querying import sets
from tellapart.graphs.querying.running import Runner
from tellapart.graphs.querying.sparql import sparql
from tellapart.graphs.rdf_terms import PREFIXES, node_term


@pytest.mark.parametrize("seed", range(4))
def test_an_outside_engine_gives_our_answers_on_the_exported_turtle(seed, tmp_path, monkeypatch):
    if seed % 2:  # As in a large graph.
        monkeypatch.setattr(walking, "_MOST_SIFTED", 5)
        monkeypatch.setattr(sets, "_FEW", 2)
    graph, store = random_graph(chance := Random(seed), tmp_path / "graph"), Store()
    store.load(path=export_graph(graph, tmp_path / "graph.ttl"), format=RdfFormat.TURTLE)
    runner, queries, answered = Runner(graph), RandomQueries(chance, graph), 0
    for _ in range(150):
        outcome = runner.run(query := queries.query())
        theirs = store.query(text := sparql(graph, query))
        if query.operation == "whether":
            assert bool(theirs) == outcome.holds, text
        elif query.operation == "list":
            found = [(it["answer"].value.replace(PREFIXES["node"], "node:"), it["name"].value) for it in theirs]
            assert sorted(found) == sorted((node_term(graph, it), graph.names[it]) for it in outcome.nodes), text
        else:
            numbers = [float(it["answer"].value) for it in theirs]
            assert numbers == pytest.approx([] if outcome.number is None else [outcome.number]), text
        answered += not outcome.is_empty
    assert 50 < answered < 140
