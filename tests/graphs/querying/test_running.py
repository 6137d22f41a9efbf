from random import Random

import numpy as np
import pytest

from support.queries import RandomQueries, Staff, random_graph
from tellapart import compile_graph
from tellapart.graphs import walking
from tellapart.graphs.querying import running
from tellapart.graphs.querying.proving import MOST_FACTS, Leaf, facts, paths
from tellapart.graphs.querying.query import Condition, Extreme, Hop, Measure, Query, Range, Things
from tellapart.graphs.querying.running import Runner, TooLarge, number_name
from tellapart.graphs.walking import Edge


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    return Staff(tmp_path_factory.mktemp("staff") / "graph")


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """One hub, with more edges than a walk follows."""
    triples = [(f"p{it}", "lives in", "Metro") for it in range(walking._MOST_PER_STEP + 5)]
    return compile_graph(triples, tmp_path_factory.mktemp("crowd") / "graph")


def names(graph, query):
    return [graph.names[it] for it in Runner(graph).run(query).nodes]


def shown(graph, query, name=None):
    node = graph.nodes(name)[0] if name else None
    return [tuple(graph.walker.fact(it).values())[:3] for it in facts(Runner(graph), query, node)]


def test_answers_come_by_name_by_value_or_in_the_order_asked_for(staff):
    assert names(staff.graph, Query(staff.kind("employee"))) == ["Ada", "Bo", "Cy", "Di"]
    assert names(staff.graph, Query(staff.kind("employee"), step=staff.step("salary"))) == ["90", "100.5", "300"]
    by_age = staff.kind("employee", extreme=Extreme(staff.measure("birth date"), greatest=True, keep=None))
    assert names(staff.graph, Query(by_age)) == ["Cy", "Ada", "Bo", "Di"]
    assert names(staff.graph, Query(by_age, step=staff.step("team"))) == ["Sales", "Labs"]


def test_a_sum_counts_an_equal_value_for_each_node_that_has_it(staff):
    run, salary = Runner(staff.graph).run, staff.step("salary")
    assert run(Query(staff.kind("employee"), "sum", salary)).number == 580.5
    assert run(Query(staff.kind("employee"), "count", salary)).number == 3
    payroll, everyone = staff.measure("^is a", "salary", how="sum"), np.array(staff.named("employee").nodes)
    assert Runner(staff.graph).measures(payroll, everyone).numbers.tolist() == [580.5]


def test_finding_nothing_gives_a_count_of_zero_and_no_mean(staff):
    run, nobody = Runner(staff.graph).run, staff.kind("employee", staff.having("^reports to", staff.named("Ada")))
    count, mean, whether = (run(Query(nobody, it, staff.step("salary"))) for it in ("count", "mean", "whether"))
    assert (count.number, mean.number, whether.holds) == (0, None, False)
    assert count.is_empty and mean.is_empty and whether.is_empty


def test_a_removed_fact_gives_no_answer(staff):
    query = Query(staff.named("Ada"), step=staff.step("^reports to"))
    assert names(staff.graph, query) == ["Bo", "Cy"]
    assert names(staff.graph.without([("Bo", "reports to", "Ada")]), query) == ["Cy"]


def test_a_hub_is_not_cut_and_the_facts_behind_a_count_are_few(crowd):
    query = Query(Things(nodes=tuple(crowd.nodes("Metro"))), "count", step=1)
    assert Runner(crowd).run(query).number == walking._MOST_PER_STEP + 5
    assert len(shown(crowd, query)) == MOST_FACTS
    assert Runner(crowd.without([("p7", "lives in", "Metro")])).run(query).number == walking._MOST_PER_STEP + 4


def test_a_small_query_does_not_list_a_hub(crowd, monkeypatch):
    monkeypatch.setattr(crowd.walker, "of_step", None)
    in_metro = Condition(Measure((Hop(0, Things(nodes=tuple(crowd.nodes("Metro")))),)))
    assert Runner(crowd).run(Query(Things(nodes=tuple(crowd.nodes("p7")), conditions=((in_metro,),)), "whether")).holds


def test_a_measure_that_would_fill_the_memory_is_refused(crowd):
    assert walking._MOST_PER_STEP**2 > running._MOST_PAIRS
    neighbours = Measure((Hop(0, Things()), Hop(1, Things())), "count")
    with pytest.raises(TooLarge):
        Runner(crowd).run(Query(Things(extreme=Extreme(neighbours, greatest=True))))


def test_a_path_is_shown_from_the_named_node_to_the_answer(staff):
    members = staff.kind("employee", staff.having("team", staff.named("Labs")))
    query = Query(members, step=staff.step("reports to"))
    assert shown(staff.graph, query, "Cy") == [("Di", "team", "Labs"), ("Di", "reports to", "Cy")]
    assert paths(query) == [Leaf(staff.named("Labs").nodes, (staff.step("^team"), staff.step("reports to")))]


def test_the_facts_have_the_values_that_were_compared(staff):
    oldest = staff.kind("employee", extreme=Extreme(staff.measure("birth date"), greatest=False))
    assert shown(staff.graph, Query(oldest), "Bo") == [("Bo", "birth date", "1961-05-02")]
    above_cy = Range(Query(staff.named("Cy"), step=staff.step("salary")), has_low=False)
    query = Query(staff.kind("employee", Condition(staff.measure("salary"), (above_cy,))))
    assert shown(staff.graph, query, "Bo") == [("Bo", "salary", "100.5"), ("Cy", "salary", "90")]


def test_an_answer_follows_from_its_facts_alone(tmp_path):
    graph = random_graph(chance := Random(0), tmp_path / "graph")
    walker, runner, queries, proved = graph.walker, Runner(graph), RandomQueries(chance, graph, plain=True), 0
    edges = {
        Edge(head, it, tail)
        for it in range(len(walker.relations))
        for head, tail in np.transpose(walker.of_step(2 * it)).tolist()
    }
    for query in (queries.query() for _ in range(60)):
        for node in runner.run(query).nodes[:1].tolist():
            own = set(facts(runner, query, node))
            assert own <= edges
            assert node in Runner(graph._changed("", lambda it, own=own: it.without(edges - own))).run(query).found
            proved += len(own) > 1
    assert proved > 10


@pytest.mark.parametrize(
    ("number", "name"),
    [
        (3.0, "3"),
        (28.86231884, "28.8623"),
        (0.1 + 0.2, "0.3"),
        (-0.0, "0"),
        (1.2e-7, "0.00000012"),
        (1e15, "1" + "0" * 15),
    ],
)
def test_a_number_is_named_without_noise(number, name):
    assert number_name(number) == name
