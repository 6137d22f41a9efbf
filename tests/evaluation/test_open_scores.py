import networkx as nx
import pytest

from tellapart import compile_graph
from tellapart.data_builders.questions.answer_cells import with_answers_apart
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.evaluation.open_scores import judge_open


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    source = nx.MultiDiGraph()
    source.add_nodes_from(["Intro (track 1)", "Intro (track 2)"], aliases=["Intro"])
    source.add_nodes_from(["Tusol", "Pemeth", "Earth, Wind & Fire", "Earth", "Stop; Go", "Intro", "Song (Live)"])
    source.add_edges_from([(name, "music", "is in") for name in source])
    return compile_graph(source, tmp_path_factory.mktemp("scored") / "graph")


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        *((f"Tusol{it}Pemeth", ("Tusol", "Pemeth")) for it in ("|", " ; ", ",", ", ", "\n")),
        ("Earth, Wind & Fire", ("Earth, Wind & Fire",)),
        ("Tusol, Earth, Wind & Fire, Earth", ("Tusol", "Earth, Wind & Fire", "Earth")),
        ("Earth, Wind & Fire|Unknown, The|", ("Earth, Wind & Fire", "Unknown, The")),
        ("Stop; Go, Tusol", ("Stop; Go", "Tusol")),
        ("Smith, John", ("Smith, John",)),
        ("March 3, 2020", ("March 3, 2020",)),
        ("1,200.50", ("1,200.50",)),
        ("3, 14", ("3", "14")),
        ("|", ("|",)),
    ],
)
def test_the_graph_decides_where_a_cells_answers_part(graph, cell, answers):
    assert with_answers_apart(graph, [OpenQuestion("", "Who?", (cell,))])[0].answers == answers


@pytest.mark.parametrize(
    ("expected", "names", "verdict"),
    [
        (["Tusol", "Pemeth"], ["Pemeth", "Tusol"], "right"),
        (["Tusol", "Pemeth"], ["Tusol"], "wrong"),
        (["Tusol"], ["Tusol", "Pemeth"], "wrong"),
        (["Tusol"], [], "declined"),
        (["Intro"], ["Intro (track 1)", "Intro (track 2)"], "right"),
        (["Intro (track 1)"], ["Intro (track 2)"], "wrong"),
        (["Song"], ["Tusol"], "wrong"),
        (["3.0", "1200"], ["1,200", "3"], "right"),
        (["5.651941747572825"], ["5.65"], "right"),
        (["5.7"], ["5.6519"], "right"),
        (["6"], ["5.6519"], "wrong"),
        (["1.5"], ["1.54"], "wrong"),
        (["1000000001"], ["1000000002"], "wrong"),
        (["-5"], ["5"], "wrong"),
        (["2009-01-01 00:00:00"], ["2009-01-01"], "right"),
        (["True"], ["yes"], "right"),
        ([], [], "right"),
    ],
)
def test_the_verdict_is_on_the_whole_set_of_answers(graph, expected, names, verdict):
    answered = {"answer": next(iter(names), None), "answers": [{"name": it} for it in names], "declined": None}
    row = judge_open(graph, OpenQuestion("", "Who?", tuple(expected)), answered)
    assert (row["verdict"], row["all_answers"]) == (verdict, "|".join(names))
