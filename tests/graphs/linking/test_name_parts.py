import pytest

from tellapart import InputError, compile_graph, link, look_up

NAMES = (
    "Margaret Park",
    "margaret@example.com",
    "Hilary Hahn, Margaret Batjer & Jeffrey Kahane",
    "Tim Goyer",
    "Red Hot Chili Peppers",
    "Frank Harris",
    "Frank Ralston",
    "Bjørn Wichterlová",
    "John F. Kennedy",
    "Amazon Web Services Europe (Frankfurt) 1",
    "The Long Way Home",
    "Typical Situation",
    "March Of The Pigs",
    "Near Light",
    "Apollo 11",
    "Stefani Germanotta|Lady Gaga",
)


@pytest.fixture(scope="module")
def graph(graph_of):
    return graph_of(*NAMES, edges=[("Tim Goyer", "Margaret Park")])


@pytest.mark.parametrize(
    ("text", "span", "name"),
    [
        ("Who does Margaret report to?", "Margaret", "Margaret Park"),
        ("Margaret reports to whom?", "Margaret", "Margaret Park"),
        ("List Margaret’s customers.", "Margaret’s", "Margaret Park"),
        ("Where does Mr. Goyer live?", "Mr. Goyer", "Tim Goyer"),
        ("where does goyer live", "goyer", "Tim Goyer"),
        ("where does mr harris live", "mr harris", "Frank Harris"),
        ("What did the Chili Peppers record?", "Chili Peppers", "Red Hot Chili Peppers"),
        ("Chili Peppers albums, please?", "Chili Peppers", "Red Hot Chili Peppers"),
        ("Where does Bjorn live?", "Bjorn", "Bjørn Wichterlová"),
        ("Who shot John Kennedy?", "John Kennedy", "John F. Kennedy"),
        ("What runs in Frankfurt?", "Frankfurt", "Amazon Web Services Europe (Frankfurt) 1"),
        ("What does Gaga sing?", "Gaga", "Stefani Germanotta"),
    ],
)
def test_a_part_links_when_one_name_fits(graph, text, span, name):
    assert [(it.span, it.node, it.score >= 0.5) for it in link(graph, text)] == [(span, name, True)]


def test_several_names_that_fit_are_candidates(graph):
    found = link(graph, "Where does Frank live?")
    assert {it.node for it in found} == {"Frank Harris", "Frank Ralston"} and all(it.score < 0.5 for it in found)
    with pytest.raises(InputError) as error:
        look_up(graph, "Frank")
    assert error.value.suggestions == ["Frank Harris", "Frank Ralston"]


@pytest.mark.parametrize(
    "text",
    [
        "Which park is a long way from home?",
        "What is a typical price of chili peppers?",
        "Long tracks are which?",
        "What Is The Way Home?",
        "What was sold in March?",
        "What is Near it?",
        "Who was Margaret Thatcher?",
        "Who flew on Apollo 13?",
        "Who is Marg?",
    ],
)
def test_everyday_words_and_other_names_link_to_no_part(graph, text):
    assert link(graph, text) == []


def test_a_first_name_that_is_a_node_also_links_to_its_bearer(tmp_path):
    facts = [("Margaret Park", "first name", "Margaret"), ("Queen Live", "made by", "Queen")]
    graph = compile_graph(facts, tmp_path / "graph")
    assert [it.node for it in link(graph, "Did Margaret see Queen?")] == ["Margaret", "Queen", "Margaret Park"]


def test_a_blocked_word_links_to_no_part(graph):
    assert link(graph, "Who does Margaret report to?", never_link=["Margaret"]) == []


def test_subgraphs_do_not_start_from_a_part(graph):
    assert graph.subgraphs("Who does Margaret report to?")[0].nodes == []


def test_the_nodes_that_have_a_part_come_shortest_first(graph):
    assert [graph.names[it] for it in graph.linker.parts.nodes("margaret")] == [NAMES[0], NAMES[2]]
    assert [graph.linker.parts.nodes(it) for it in ("", "(", "peppers chili", r"\E.*", "\ud800")] == [[]] * 5


def test_facts_are_found_by_a_part(graph):
    assert [look_up(graph, it)[0].name for it in ("Mr Goyer", "frankfurt")] == [NAMES[3], NAMES[9]]


def test_a_possessive_is_the_name_as_written(graph):
    assert [(it.node, it.match) for it in link(graph, "Who is Tim Goyer's agent?")] == [("Tim Goyer", "as written")]
