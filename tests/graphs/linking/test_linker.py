import pytest

from tellapart import compile_graph

ODD_NAMES = ["H2O", "vitamin B12", "café", "C++", "St. John's", "null", "nan", "007", "A-", "Acme Inc.", "Москва"]
OTHERS = ["magazines", "building", "build", "ground", "grind", "apply for job", "ice_cream", "the", "no", "A+", "mouse"]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    lines = ["head,relation,tail", *(f"{name},in,list" for name in ODD_NAMES + OTHERS)]
    (folder / "facts.csv").write_text("\n".join(lines), "utf-8")
    return compile_graph(folder / "facts.csv", folder / "graph")


def linked(graph, text):
    return graph.subgraphs(text, settings=None)[0]


def question_names(graph, text):
    found = linked(graph, text)
    return [name for name, kind in zip(found.nodes, found.node_types, strict=True) if kind == 0]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_odd_names_stay_text_and_link(graph, name):
    assert question_names(graph, f"What is {name} for?") == [name]
    assert question_names(graph, f"Tell me of {name.upper()}.") == [name]
    assert graph.subgraphs("What?", [name])[0].nodes == [name]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Where is a magazine?", ["magazines"]),
        ("On the ground", ["ground"]),
        ("A tall building", ["building"]),
        ("Two buildings", ["building"]),
        ("When applying for a job", ["apply for job"]),
        ("Some ice-cream", ["ice cream"]),
        ("St. John’s  harbour", ["St. John's"]),
        ("cafe\u0301", ["café"]),
        ("Three mice", ["mouse"]),
        ("Is the answer no?", []),
    ],
)
def test_surface_forms_link_before_lemmas_and_stop_words_never(graph, text, names):
    assert question_names(graph, text) == names


def test_a_stop_word_links_as_a_whole_choice(graph):
    assert [found.nodes for found in graph.subgraphs("Is it?", ["no", "no way"])] == [["no"], []]


def test_two_nodes_of_one_name_both_link_and_show_it(tmp_path):
    (tmp_path / "edges.csv").write_text("source,type,target\nQ1,orbits,Q3\nQ2,is a,Q4\n")
    (tmp_path / "nodes.csv").write_text(
        "id,name,aliases,description\nQ1,Mercury,,\nQ2,Mercury,quicksilver,a liquid metal\nQ3,Sun,,\nQ4,metal,,\n"
    )
    graph = compile_graph(tmp_path / "edges.csv", tmp_path / "graph", nodes=tmp_path / "nodes.csv")
    sun, metal = graph.subgraphs("What about Mercury?", ["Sun", "metal"])
    assert sun.nodes == ["Sun", "Mercury", "Mercury"]
    assert (sun.triples, metal.triples) == ([("Mercury", "orbits", "Sun")], [("Mercury", "is a", "metal")])
    assert graph.subgraphs("What is quicksilver?", ["metal"])[0].triples == [("Mercury", "is a", "metal")]
    assert graph._definitions.senses("Quicksilver") == ["quicksilver: a liquid metal"]
