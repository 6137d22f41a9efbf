import itertools

import numpy as np
import pytest

from support.rivers import FACTS, node, step
from tellapart import compile_graph
from tellapart.data_builders.paths.rows import label_questions
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.graphs import walking
from tellapart.graphs.linking.topics import find_topics
from tellapart.inference.path_ranking import best_paths


@pytest.fixture(scope="module")
def walker(rivers):
    return rivers.walker


def plain_ends(topic, names):
    nodes = {topic}
    for at, name in enumerate(names):
        edges = [(t, h) if name[0] == "~" else (h, t) for h, relation, t in FACTS if relation == name.lstrip("~")]
        nodes = {end for start, end in edges if start in nodes and not (at and end == topic)}
    return nodes


def all_paths(walker):
    names = [sign + name for name in walker.relations for sign in ("", "~")]
    return [path for length in (1, 2, 3) for path in itertools.product(names, repeat=length)]


def test_a_walk_ends_where_a_plain_search_does_and_proves_each_end(walker):
    for path in all_paths(walker):
        walk = walker.along([node(walker, "Galdor")], tuple(step(walker, name) for name in path))
        assert {walker.names[it] for it in walk.nodes} == plain_ends("Galdor", path)
        for end in walk.nodes.tolist():
            at = "Galdor"
            for name, edge in zip(path, walk.proof(end), strict=True):
                head, relation, tail, _ = walker.fact(edge).values()
                assert (head, relation, tail) in FACTS and at == (tail if name[0] == "~" else head)
                at = head if name[0] == "~" else tail
            assert at == walker.names[end]


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_paths_that_scoring_all_of_them_would(walker, seed):
    chance = np.random.default_rng(seed)
    steps, lengths = chance.normal(size=(4, 2 * len(walker.relations))), chance.normal(size=3)
    paths = [[step(walker, name) for name in path] for path in all_paths(walker) if plain_ends("Galdor", path)]
    scores = [steps[range(len(it)), it].sum() + steps[3, it[-1]] + lengths[len(it) - 1] for it in paths]
    found = best_paths(walker, walker.start([node(walker, "Galdor")]), steps, lengths, 4, 100.0)
    assert [list(it.walk.steps) for it in found] == [paths[at] for at in np.argsort(scores)[::-1][:4]]


def test_a_hub_is_cut_with_a_flag_and_keeps_its_rare_relations(tmp_path, monkeypatch):
    monkeypatch.setattr(walking, "_MOST_PER_STEP", 20)
    monkeypatch.setattr(walking, "_MOST_EDGES", 10)
    facts = [(f"n{number}", "in", "hub") for number in range(200)] + [("hub", "named after", "founder")]
    walker = compile_graph(facts, tmp_path / "graph").walker
    fork = walker.fork(walker.start([node(walker, "hub")]))
    many, one = fork.follow(step(walker, "~in")), fork.follow(step(walker, "named after"))
    assert (len(many.nodes), many.cut, len(one.nodes), one.cut) == (20, True, 1, False)
    assert walker.fork(many).cut


def test_answers_alone_give_the_right_path(rivers, walker):
    def right(question, *answers):
        (labelled,) = label_questions(rivers, [OpenQuestion("", question, answers)])
        return [[branch.steps for branch in candidate] for candidate in labelled.right]

    mayors = plain_ends("Avrel", ["flowsThrough", "has_mayor"])
    assert [(step(walker, "flowsThrough"), step(walker, "has_mayor"))] in right("who runs towns on Avrel", *mayors)
    both = [(step(walker, "flowsThrough"),)] * 2
    assert both in right("where do Avrel and Corvin meet", "Ivrith", "Kelmar")
    assert not label_questions(rivers, [OpenQuestion("", "who runs Galdor", ("Nobody Known",))])


@pytest.mark.parametrize(
    ("question", "topics"),
    [
        ("who is the mayor of Cape Hope?", ["Cape Hope"]),
        ("who is the mayor of cape hope", ["cape hope"]),
        ("who is the mayor of Hope?", ["Hope"]),
        ("who is the mayor of Little Zorbax Hope?", []),
        ("which town is twinned with Zorbax?", []),
        ("what lies between Hope and Cape Hope?", ["Hope", "Cape Hope"]),
    ],
)
def test_the_topic_is_a_whole_name_and_never_a_piece_of_an_unknown_one(tmp_path, question, topics):
    graph = compile_graph([("Cape Hope", "is a", "town"), ("Hope", "is a", "town")], tmp_path / "graph")
    assert [question[it.start : it.end] for it in sorted(find_topics(graph, [question])[0])] == topics
