from support.files import edges_of
from tellapart.graphs.reading.conceptnet import for_subgraphs
from tellapart.graphs.reading.sources import read_triples


def test_own_facts_joined_to_conceptnet_stay_in_subgraphs_at_the_nodes_that_it_prunes():
    joined = read_triples([("Orlo Mills", "ships to", "uk"), ("london", "PartOf", "uk")])
    assert edges_of(for_subgraphs(joined)) == [("Orlo Mills", "ships to", "uk")]
