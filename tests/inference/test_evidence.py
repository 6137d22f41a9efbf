import pytest

from support.models import fresh, logits_of, make_row
from tellapart.inference.evidence import FactScale, weigh_explained


def margin(loaded, row, answer):
    logits = logits_of(loaded, [row])[0].tolist()
    return logits.pop(answer) - max(logits)


@pytest.mark.parametrize(("kind", "knowledge"), [("dcrn", []), ("dcrn", ["triples"]), ("reader", ["triples"])])
def test_a_facts_worth_is_the_fall_in_margin_when_it_is_deleted(backbone, kind, knowledge):
    loaded, row = fresh(kind, backbone(), {"knowledge": knowledge}), make_row(2)
    without = row | {"edge_heads": [[0], [1]], "edge_tails": [[1], [2]], "edge_relations": [[0], [2]]}
    without["triples"] = [row["triples"][0], ""]
    worths = FactScale(loaded, row).weigh(1)
    expected = margin(loaded, row, 1) - margin(loaded, without, 1)
    assert abs(expected) > 1e-4 and worths["team very 1", "owns", "river"] == pytest.approx(expected, abs=1e-5)
    assert list(worths.values()) == sorted(worths.values(), reverse=True)


def test_the_facts_of_an_explained_answer_are_weighed_by_the_stage_that_decided(backbone):
    reader = fresh("reader", backbone(), {"knowledge": ["triples", "explanation"]})
    generator, row = fresh("generator", backbone("t5"), {"verdict": True}), make_row(2)
    without, fact = row | {"triples": [row["triples"][0], ""]}, ("team very 1", "owns", "river")
    favoured = int(logits_of(generator, [row]).argmax())
    for answer, decider in ((favoured, generator), (1 - favoured, reader)):
        expected = margin(decider, row, answer) - margin(decider, without, answer)
        assert abs(expected) > 1e-4
        assert weigh_explained(reader, generator, row, answer)[fact] == pytest.approx(expected, rel=0.01)
    assert weigh_explained(reader, fresh("generator", backbone("t5")), row, favoured) == {}


def test_the_gradient_shortlists_the_weightiest_of_many_facts(backbone):
    loaded, row = fresh("dcrn", backbone()), make_row(9)
    answer = int(logits_of(loaded, [row]).argmax())
    scale = FactScale(loaded, row)
    facts = list(dict.fromkeys(scale.edge_facts()))
    margins = scale.margins(answer, [[fact] for fact in facts])
    shortlisted = list(scale.weigh(answer))
    assert len(shortlisted) == 12 < len(facts) and shortlisted[0] == facts[margins.index(min(margins))]
    assert all(parameter.grad is None for parameter in loaded.model.parameters())
