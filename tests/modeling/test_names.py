import json

import pytest
import torch

from support.models import fresh, make_row
from tellapart.modeling.names import word_relation

WORDS = {
    "AtLocation": "at location",
    "BIRTH_PLACE": "birth place",
    "dbo:birthPlace": "birth place",
    "<http://dbpedia.org/ontology/birthPlace>": "birth place",
    "http://localhost:8080/terms#birthPlace": "birth place",
    "/people/person/birth_place": "birth place",
    "ns:people.person.birth_place": "birth place",
    "Compound::treats::Disease": "treats",
    "hasURLPrefix": "has url prefix",
    "input/output": "input/output",
    "no.of_rooms": "no.of rooms",
    "ratio of 2:1 to": "ratio of 2:1 to",
    "-regulates": "-regulates",
    "<=": "<=",
    "/": "/",
    "राजधानी": "राजधानी",
}


@pytest.mark.parametrize("relation", WORDS)
def test_a_relation_loses_its_prefix_and_nothing_else(relation):
    assert word_relation(relation) == WORDS[relation]


def stored_with(processor, version, folder):
    processor.save_pretrained(folder)
    path = folder / "processor_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"input_version": version}))
    return type(processor).from_pretrained(folder)


@pytest.mark.parametrize("built", ["birth place", "dbo:birth place"])
def test_a_model_reads_the_wording_that_it_trained_on_whatever_the_dataset_has(backbone, tmp_path, built):
    facts = [[{"head": "team", "relation": "dbo:birthPlace", "tail": it}] for it in ("river", "bridge")]
    row = make_row(2) | {"facts": facts, "triples": [f"team {built} river", "A sentence of its own."]}
    new = fresh("reader", backbone(), {"knowledge": ["triples"]}).processor
    for processor, words in ((new, "birth place"), (stored_with(new, 3, tmp_path), "dbo:birth place")):
        expected = {name: it for name, it in row.items() if name != "facts"}
        expected["triples"] = [f"team {words} river", "A sentence of its own."]
        assert torch.equal(processor(row)["input_ids"], processor(expected)["input_ids"])


def test_a_stored_path_model_keeps_its_words_for_a_relation(backbone, tmp_path):
    new = fresh("paths", backbone()).processor
    for processor, words in ((new, "owns"), (stored_with(new, 3, tmp_path), "river")):
        named, expected = (processor.name_relations([it])["relation_ids"] for it in ("team::owns::river", words))
        assert torch.equal(named, expected)
