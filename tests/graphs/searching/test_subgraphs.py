import random
from dataclasses import replace

import numpy as np
import pytest

from support.plain_retrieval import PlainGraph, random_triples
from tellapart import InputError, RetrievalSettings, compile_graph
from tellapart.graphs.searching.subgraphs import LinkedChoice, find_subgraphs


@pytest.mark.parametrize("hops", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_retrieval_equals_networkx(tmp_path, seed, hops):
    triples, chance = random_triples(seed, nodes=150, edges=200), random.Random(seed)
    graph, plain = compile_graph(triples, tmp_path / "graph"), PlainGraph(triples)
    for trial in range(12):
        names = chance.sample(sorted(plain.undirected), chance.randint(2, 7))
        names = chance.sample(
            sorted({*names, *["n0x", "n1x"][: trial % 3]}), len({*names, *["n0x", "n1x"][: trial % 3]})
        )
        answers, questions = names[: 1 + trial % 2], names[1 + trial % 2 :]
        for max_nodes in (12, 500):
            settings = RetrievalSettings(max_nodes=max_nodes, hops=hops)
            (found,) = graph.subgraphs(" ".join(questions), [" ".join(answers)], settings)
            expected = [*sorted(answers, key=plain.specificity), *sorted(questions, key=plain.specificity)]
            expected = [*expected, *plain.bridges(answers, questions, hops)][: max_nodes - 1]
            assert found.nodes == expected
            assert found.node_types == [1 if name in answers else 0 if name in questions else 2 for name in expected]
            assert sorted(found.triples) == plain.edges_among(set(expected))


def test_random_pruning_spares_linked_concepts_and_follows_the_question(tmp_path):
    graph = compile_graph([(end, "near", f"b{n}x") for end in ("fish", "river") for n in range(80)], tmp_path / "graph")
    settings = RetrievalSettings(max_nodes=13, prune="random")
    first, again, other = (graph.subgraphs(text, ["river"], settings)[0] for text in ("fish?", "Fish ?", "A fish?"))
    assert first.nodes[:2] == ["river", "fish"] and len(set(first.nodes)) == 12 and len(first.triples) == 20
    assert first == again
    assert set(first.nodes) != set(other.nodes)


def test_the_answer_survives_more_question_concepts_than_fit(tmp_path):
    words = [f"w{number}x" for number in range(20)]
    graph = compile_graph([(word, "near", "river") for word in words], tmp_path / "graph")
    (found,) = graph.subgraphs(" ".join(words), ["river"], RetrievalSettings(max_nodes=8))
    assert found.nodes[0] == "river" and found.node_types == [1] + [0] * 6


@pytest.fixture(scope="module")
def graph_with_a_hub(tmp_path_factory):
    triples = [("hub", "has", f"leaf{number}x") for number in range(100_000)]
    triples += [(f"leaf{number}x", "near", f"leaf{number + 1}x") for number in range(60)]
    return compile_graph(triples, tmp_path_factory.mktemp("hub") / "graph")


@pytest.mark.parametrize("hops", [2, 3])
def test_a_hub_among_linked_concepts_gives_a_bounded_subgraph(graph_with_a_hub, hops):
    text = " ".join(f"leaf{number}x" for number in range(0, 58, 2))
    (found,) = graph_with_a_hub.subgraphs(text, ["hub"], RetrievalSettings(hops=hops))
    assert set(found.nodes) == {"hub", *(f"leaf{number}x" for number in range(58 + (hops == 3)))}


def test_a_hubs_list_is_never_read(graph_with_a_hub):
    walker = graph_with_a_hub.walker
    adjacency = walker._arrays
    hub = len(adjacency.upward) - 1
    leaves = [graph_with_a_hub.linker.link_whole(f"leaf{number}x").nodes[0] for number in (0, 2)]
    choices = [LinkedChoice([hub], leaves)]
    expected = find_subgraphs(walker, choices, RetrievalSettings())
    spoilt = adjacency.neighbours.copy()
    spoilt[adjacency.offsets[hub] :] = 7
    spoilt.flags.writeable = False
    found = find_subgraphs(replace(walker, _arrays=adjacency._replace(neighbours=spoilt)), choices, RetrievalSettings())
    assert len(expected.nodes) == 5
    assert np.array_equal(found.nodes, expected.nodes) and np.array_equal(found.edges, expected.edges)


def test_a_sentence_without_choices_has_one_subgraph(tmp_path):
    graph = compile_graph([("fish", "needs", "water"), ("river", "holds", "water")], tmp_path / "graph")
    (found,) = graph.subgraphs("Fish swim in a river.")
    assert found.node_types == [0, 0, 2]
    assert sorted(found.triples) == [("fish", "needs", "water"), ("river", "holds", "water")]
    with pytest.raises(InputError, match="list of strings"):
        graph.subgraphs("Where do fish live?", "river")


@pytest.mark.parametrize("given", [{"max_nodes": 1}, {"max_nodes": 32_768}, {"max_triples": 0}, {"prune": "best"}])
def test_settings_out_of_range_name_their_flag(given):
    with pytest.raises(InputError, match="--" + next(iter(given)).replace("_", "-")):
        RetrievalSettings(**given)
