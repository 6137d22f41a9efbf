import pytest

from tellapart import KnowledgeGraph, link

pytestmark = pytest.mark.pretrained
NAMES = [
    "hypertension",
    "doctor",
    "bicycle",
    "type 1 diabetes",
    "optic nerve disease",
    "kidney failure",
    "common cold|cold",
    "sigmoid colon cancer",
    "selective IgG deficiency",
    "non-toxic goiter",
    "central nervous system teratoma",
]


@pytest.fixture(scope="module")
def graph(graph_of):
    return graph_of(*NAMES, link_encoder=True)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("high blood pressure", ["hypertension"]),
        ("physician", ["doctor"]),
        ("a bike", ["bicycle"]),
        ("Does renal failure hurt?", ["kidney failure"]),
        ("CNS teratoma", ["central nervous system teratoma"]),
        ("banana", []),
        ("Sigmoid colon", []),
        ("selective IgA deficiency", []),
        ("toxic goiter", []),
        ("type 2 diabetes", []),
        ("Is the optic nerve long?", []),
    ],
)
def test_what_the_index_leaves_links_by_meaning_if_it_is_near_enough(graph, text, names):
    assert [(it.node, it.match) for it in link(graph, text)] == [(name, "meaning") for name in names]
    assert graph.linker.find([text], meaning=False) == [[]]


def test_a_common_word_links_where_its_sentence_is_about_the_node(graph):
    texts = ["Did he catch a cold with a runny nose?", "Why did the deal go cold in the boardroom?"]
    assert [[it.node for it in links] for links in link(graph, texts)] == [["common cold"], []]


def test_a_blocked_word_does_not_link_by_meaning(graph):
    assert link(graph, ["physician", "the doctor"], never_link=["physician", "doctor"]) == [[], []]


def test_a_choice_links_the_same_alone_and_in_a_batch(graph):
    choices, linker = ["physician", "banana", "acute renal failure"], KnowledgeGraph(graph.folder).linker
    linker.prepare([], choices)
    assert [*map(linker.link_choice, choices)] == [*map(KnowledgeGraph(graph.folder).linker.link_choice, choices)]
    assert graph.subgraphs("Who?", choices)[0].nodes == ["doctor"]
