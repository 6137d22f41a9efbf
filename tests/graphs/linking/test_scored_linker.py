import json
from random import Random

import pytest

from support.files import FILES
from support.running import run_cli
from tellapart import InputError, KnowledgeGraph, compile_graph, link
from tellapart.graphs.linking import matching
from tellapart.graphs.linking.scored_linker import ScoredLinker

TABLE = {
    "Is ALL curable?": {"ALL"},
    "Are all of them curable?": set(),
    "A PET scan": {"PET", "scan"},
    "my pet": {"pet"},
    "It took 20 ms": set(),
    "Meniere disease": {"Ménière's disease"},
    "systemic hypertension": {"Hypertension, systemic"},
    "type 2 diabetes": {"Diabetes mellitus type 2"},
    "beta blocker": {"β-blocker"},
    "mercury": {"Mercury (element)"},
    "The scan shows a stroke": {"scan", "stroke"},
}


def nodes(graph, text):
    return {it.node for it in link(graph, text)}


@pytest.fixture(
    scope="module", params=[None, pytest.param(True, marks=pytest.mark.pretrained)], ids=["index", "MiniLM"]
)
def cases(request, tmp_path_factory):
    return compile_graph(FILES / "cases.csv", tmp_path_factory.mktemp("cases") / "graph", link_encoder=request.param)


@pytest.mark.parametrize("text", TABLE)
def test_the_table_of_cases_holds_for_a_text_a_question_and_a_choice(cases, text):
    assert nodes(cases, text) == TABLE[text]
    for subgraph in (cases.subgraphs(text)[0], cases.subgraphs("Which?", [text])[0]):
        assert {name for name, kind in zip(subgraph.nodes, subgraph.node_types, strict=True) if kind < 2} == TABLE[text]


@pytest.fixture(scope="module")
def mixed(graph_of):
    return graph_of(
        *(
            "Vaginal show|show",
            "epileptic fit|fit",
            "epilepsy",
            "automobile|car",
            "Lead (element)",
            "AIDS",
            "HIV",
            "CPU",
            "It",
            "C",
            "C++",
        ),
        *("Turkey", "turkey", "anemia", "tumor", "vitamin B12", "World War 2", "e-mail", "TNF-alpha", "rubella"),
        *("lung cancer", "cancer", "dog house", "left to right shunt", "Paris, Texas", "The Matrix", "USA", "child"),
        *("Java (island)", "Java (language)", "compiler", "child's", "gross domestic product", "inflation"),
        *("congestive heart failure", "Swiss franc|CHF", "diabetes mellitus|diabetes", "diabetes insipidus"),
        edges=[("epileptic fit", "epilepsy"), ("Java (language)", "compiler"), ("gross domestic product", "inflation")],
    )


@pytest.mark.parametrize(
    ("text", "names"),
    [
        # Case
        ("Hearing aids help.", []),
        ("Is hiv a cause of AIDS?", ["AIDS", "HIV"]),
        ("Two CPUs?", ["CPU"]),
        ("It is cold. Who wrote It?", ["It"]),
        ("Is it in Turkey?", ["Turkey"]),
        ("Is it a turkey?", ["turkey"]),
        ("WHICH OF THESE AIDS SLEEP?", []),
        ("Is C++ fast?", ["C++"]),
        # Spelling
        ("Anaemia or a tumour?", ["anemia", "tumor"]),
        ("Is it anemai or a tummor?", ["anemia", "tumor"]),
        ("Is it rubeola?", []),
        ("Is vitamin B-12 or TNFα high?", ["TNF-alpha", "vitamin B12"]),
        ("An email of World War II?", ["World War 2", "e-mail"]),
        ("In the U.S.A. or not?", ["USA"]),
        ("Whose is the child's hat?", ["child", "child's"]),
        # Order
        ("Is it cancer of the lungs?", ["cancer", "lung cancer"]),
        ("Is it the lung, cancer or both?", ["cancer"]),
        ("Is it a house dog?", []),
        ("Is it a right to left shunt?", []),
        # Parts of names
        ("Was Matrix shot in Paris?", ["Paris, Texas", "The Matrix"]),
        ("What is Java?", ["Java (island)", "Java (language)"]),
        ("Has Java a compiler?", ["Java (language)", "compiler"]),
        ("Is it diabetes insipidus?", ["diabetes insipidus"]),
        ("GDP", ["gross domestic product"]),
        ("What is GDP?", []),
        ("Does inflation raise GDP?", ["gross domestic product", "inflation"]),
        # Common words
        ("The scan shows a stroke", []),
        ("The shoe is a fit.", []),
        ("She has epilepsy, and had a fit.", ["epilepsy", "epileptic fit"]),
        ("Was the fit epileptic?", ["epileptic fit"]),
        ("show", ["Vaginal show"]),
        ("Where is my car?", ["automobile"]),
        ("Where may it lead?", []),
        ("Is it made of lead?", ["Lead (element)"]),
    ],
)
def test_a_text_links_to_what_it_names_and_nothing_else(mixed, text, names):
    assert sorted(nodes(mixed, text)) == names


def test_the_quick_paths_give_the_links_of_the_full_ones(graph_of, monkeypatch):
    names = (
        "cat,cats,ice,cream,ice cream,drive,driving,drive car,driving cars,car,in house,house,Turkey,turkey,no,C,C++"
    )
    graph = graph_of(*names.split(","), "automobile|motor", "cat's")
    words, chance = [*names.split(","), "a", "the", "of", "non", "motor", "Cats", "drove", "houses", "."], Random(0)
    texts = [" ".join(chance.choices(words, k=chance.randint(1, 6))) for _ in range(400)]

    def linked():
        linker = KnowledgeGraph(graph.folder).linker
        return [(linker.link(it), linker.link_choice(it), linker.link_whole(it), linker.find([it])) for it in texts]

    quick = linked()
    monkeypatch.setattr(matching, "_simple_candidates", lambda *_: None)
    monkeypatch.setattr(ScoredLinker, "_plain_mention", lambda *_: None)
    assert linked() == quick and sum(bool(it[0]) for it in quick) > 300


def test_capitals_do_not_count_in_a_graph_that_has_only_capitals(graph_of):
    assert nodes(graph_of("PUMP", "COOLING LOOP"), "Is the pump in the cooling loop?") == {"PUMP", "COOLING LOOP"}


@pytest.mark.parametrize("defined", ["congestive heart failure (CHF)", "CHF (congestive heart failure)"])
def test_an_abbreviation_means_what_the_text_says_there_and_in_the_choices(mixed, defined):
    text = f"He has {defined}. What makes CHF worse?"
    assert nodes(mixed, "What makes CHF worse?") == {"Swiss franc"}
    assert nodes(mixed, text) == {"congestive heart failure"}
    assert ("CHF", "abbreviation") in {(it.span, it.match) for it in link(mixed, text) if it.start > 40}
    assert mixed.subgraphs(text, ["CHF"])[0].nodes == ["congestive heart failure"]


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("There is no anemia. A tumor is seen.", {"anemia"}),
        ("She denies anemia, rubella or a tumor, and has cancer.", {"anemia", "rubella", "tumor"}),
        ("It isn't anemia but a tumor.", {"anemia"}),
        ("With no anemia, a tumor is unlikely.", {"anemia"}),
        ("Anemia is absent and he is cancer-free.", {"anemia", "cancer"}),
        ("It is not only anemia.", set()),
    ],
)
def test_a_mention_under_negation_is_marked(mixed, text, denied):
    assert {it.node for it in link(mixed, text) if it.negated} == denied


def test_scores_fall_with_looser_matches_and_spans_are_the_texts_own(mixed):
    texts = ["lung cancer", "lung cancers", "cancer of the lung", "lung cancr"]
    best = [links[0] for links in link(mixed, texts)]
    assert [it.match for it in best] == ["as written", "lemma", "word order", "spelling"]
    assert 1 == best[0].score > best[1].score > best[2].score > best[3].score >= 0.5
    text = "İs  it  Lung\u00a0cancer, or ＡＩＤＳ?"
    assert [(it.node, text[it.start : it.end]) for it in link(mixed, text)][0] == ("lung cancer", "Lung\u00a0cancer")


@pytest.mark.parametrize("text", ["", " ", "?!", "()", "'s", "\u0301", "a " * 3000, "(" * 3000, "x" * 9000, "😀 中文"])
def test_a_text_that_names_nothing_has_no_links(mixed, text):
    assert link(mixed, text) == [] and mixed.linker.link_choice(text) == []


def test_a_blocked_word_and_its_inflections_never_link_but_longer_names_and_acronyms_do(graph_of, tmp_path):
    (tmp_path / "never.txt").write_bytes("Scan\r\n\r\n pet \r\nMS\r\n".encode("utf-16"))
    graph = graph_of("scan", "bone scan", "pet", "PET", "MS", "ms", never_link=tmp_path / "never.txt")
    assert nodes(graph, "Did the scans of my pet show MS?") == set() == nodes(graph, "scan")
    assert nodes(graph, "Does a bone scan or PET take 20 ms?") == {"bone scan", "PET", "ms"}


def test_the_command_shows_each_link_with_its_match_and_score(capsys):
    words = ["link", FILES / "cases.csv", "No Meniere disease, but a stroke.", "It took 20 ms"]
    assert run_cli(capsys, *words).out.splitlines() == [
        "No Meniere disease, but a stroke.",
        "  1.00  stroke -> stroke  (as written)",
        "  0.95  Meniere disease -> Ménière's disease  (spelling, negated)",
        "It took 20 ms",
        "  No links.",
    ]
    first, second = map(json.loads, run_cli(capsys, *words, "--json").out.splitlines())
    assert first["links"][0].items() >= {"span": "stroke", "node": "stroke", "score": 1.0}.items()
    assert second == {"text": "It took 20 ms", "links": []}
    done = run_cli(capsys, *words, "--never-link", "absent.txt")
    assert done.code == 2 and "absent.txt does not exist. Give --never-link a file" in done.err
    with pytest.raises(InputError, match="Text 2 is float"):
        link(FILES / "cases.csv", ["stroke", float("nan")])


def test_blocked_words_that_share_a_line_are_refused(tmp_path, capsys):
    for text, refused in (("stroke\nbone scan\n1,000\n", False), ("stroke, scan\n", True)):
        (tmp_path / "never.txt").write_text(text)
        done = run_cli(capsys, "link", FILES / "cases.csv", "stroke", "--never-link", tmp_path / "never.txt")
        assert ("could be a list" in done.err) == refused == (done.code == 2) and "-> stroke" not in done.out


def test_the_command_takes_the_flag_that_its_error_suggests(tmp_path, capsys):
    (tmp_path / "drugs.csv").write_text("drug,effect,illness,year\naspirin,prevents,stroke,1978\n")
    words = ["link", tmp_path / "drugs.csv", "stroke"]
    assert "--columns" in run_cli(capsys, *words).err
    done = run_cli(capsys, *words, "--columns", "head=drug,relation=effect,tail=illness")
    assert "stroke -> stroke" in done.out
