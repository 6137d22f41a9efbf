from random import Random

import pytest

from support.queries import RandomQueries, Staff, random_graph
from tellapart.graphs.literals import DAY
from tellapart.graphs.querying.proving import facts
from tellapart.graphs.querying.query import Condition, Extreme, Query, Range
from tellapart.graphs.querying.running import Runner
from tellapart.graphs.querying.wording import reading


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    return Staff(tmp_path_factory.mktemp("staff") / "graph")


@pytest.mark.parametrize(
    ("name", "relation", "text"),
    [
        ("Ada", "reports to", "the employees that Ada reports to"),
        ("Ada", "^reports to", "the employees that report to Ada"),
        ("Ada", "team", "the team of the employee Ada"),
        ("Labs", "^team", "the employees whose team is Labs"),
        ("Tusol", "owned by", "the teams that Tusol is owned by"),
        ("Labs", "^owned by", "the things that are owned by Labs"),
        ("Sales", "audits", "the things that are audited by Sales"),
        ("Salt and Sand", "^located in", 'the teams that are located in "Salt and Sand"'),
        ("Labs", "located in", "the things that Labs is located in"),
        ("Oslo", "^born in city", 'the employees whose "born in city" is Oslo'),
        ("Go", "^has skill", "the employees whose skills include Go"),
        ("Deal", "^PARTY_TO", "the employees that are party to Deal"),
        ("Ada", "NHS number", "the NHS number of the employee Ada"),
        ("12", "^accelerate", "the things whose accelerate is 12"),
        ("Tusol", "cylinders", "the cylinders of Tusol"),
    ],
)
def test_a_reading_says_which_relation_is_followed_and_which_way(staff, name, relation, text):
    assert reading(staff.graph, Query(staff.named(name), step=staff.step(relation))) == text


def test_a_reading_names_the_operation(staff):
    kind, measure, in_sales = staff.kind, staff.measure, staff.having("team", staff.named("Sales"))
    born_in_1970 = Condition(measure("birth date"), (Range(0, 365 * DAY, has_high=False),))
    expected = {
        Query(kind("employee", in_sales), "count"): "the number of employees whose team is Sales",
        Query(kind("employee"), "mean", staff.step("salary")): "the mean of the salaries of employees",
        Query(kind("employee", born_in_1970)): "the employees whose birth date is in 1970",
        Query(kind("employee", extreme=Extreme(measure("birth date"), False))): (
            "the employee with the earliest birth date"
        ),
        Query(kind("team", extreme=Extreme(measure("^team", "salary", how="sum"), True, 2))): (
            "the 2 teams with the highest sum of salaries of their employees"
        ),
        Query(kind("employee", Condition(measure("^reports to", how="count"), (Range(2),)))): (
            "the employees that have at least 2 employees that report to them"
        ),
        Query(kind("employee", in_sales._replace(denied=True))): "the employees whose team is not Sales, in this graph",
        Query(kind("employee", staff.having("^reports to", kind("employee"), denied=True))): (
            "the employees that no employee reports to, in this graph"
        ),
        Query(staff.named("Bo")._replace(conditions=((in_sales,),)), "whether"): (
            "whether Bo is an employee whose team is Sales, in this graph"
        ),
    }
    assert [reading(staff.graph, it) for it in expected] == list(expected.values())


def test_brackets_say_whose_condition_it_is(staff):
    in_labs, rich = staff.having("team", staff.named("Labs")), Condition(staff.measure("salary"), (Range(100),))

    def under(*bosses, own=()):
        boss = staff.having("reports to", staff.kind("employee", *bosses))
        return reading(staff.graph, Query(staff.kind("employee", boss, *own))).removeprefix("the employees ")

    assert under(in_labs, rich) == "that report to (an employee whose team is Labs and whose salary is at least 100)"
    assert (
        under(in_labs, own=[rich]) == "whose salary is at least 100 and that report to an employee whose team is Labs"
    )


def test_any_query_has_a_reading_and_facts(tmp_path):
    graph = random_graph(chance := Random(1), tmp_path / "graph")
    runner, queries = Runner(graph), RandomQueries(chance, graph)
    for query in (queries.query() for _ in range(100)):
        text = reading(graph, query)
        assert text.count("(") == text.count(")") and "  " not in text
        assert ("in this graph" in text) >= ("denied=True" in repr(query))
        assert all(graph.walker.between(it.head, it.tail) for it in facts(runner, query))
