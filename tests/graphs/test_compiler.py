import json
import random

import pytest

from support.plain_retrieval import random_triples
from tellapart import InputError, KnowledgeGraph, compile_graph


def test_row_order_and_repeats_change_no_byte_of_the_graph(tmp_path):
    triples = random_triples(0)
    shuffled = random.Random(1).sample(triples, len(triples)) + [(*triple[:3], 0.5) for triple in triples[:9]]
    first, second = compile_graph(triples, tmp_path / "a"), compile_graph(shuffled, tmp_path / "b")
    assert first.digest == second.digest != compile_graph(triples[1:], tmp_path / "c").digest
    assert json.loads((tmp_path / "b/tellapart.json").read_text())["triples"] == len(triples)


def test_a_cut_off_array_is_named(tmp_path):
    compile_graph(random_triples(0), tmp_path / "graph")
    path = tmp_path / "graph/neighbours.npy"
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="neighbours.npy has .* Copy .*graph again"):
        KnowledgeGraph(tmp_path / "graph")


def test_a_later_format_version_asks_for_an_upgrade(tmp_path):
    compile_graph(random_triples(0), tmp_path / "graph")
    path = tmp_path / "graph/tellapart.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        KnowledgeGraph(tmp_path / "graph")
