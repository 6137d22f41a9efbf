import pytest

from tellapart import link

NAMES = ("-5", "5", ".5", "7", "-3", ".NET", "NET", "ENV", "-OH", "OH", "=O", "O", "fish", "-20 degrees", "charge 9")
LINKS = {
    "Who owns -5?": {"-5"},
    "Who owns 5?": {"5"},
    "Who owns .5?": {".5"},
    "Who owns −5?": {"-5"},
    'Who owns "–5"?': {"-5"},
    "Who owns -7?": set(),
    "Who owns −7?": set(),
    "Who owns -$7?": set(),
    "Who owns 3?": set(),
    "Who owns .NET?": {".NET"},
    "Who owns NET?": {"NET"},
    "Who owns .ENV?": set(),
    "Which has -OH?": {"-OH"},
    "Which has OH?": {"OH"},
    "Which has =O?": {"=O"},
    "Is it 20 degrees?": set(),
    "Is it -20 degrees?": {"-20 degrees"},
    "Which has charge -9?": set(),
    "Is it 5-7 or 5 - 7?": {"5", "7"},
    "Which swim?\n-fish": {"fish"},
    "Which swim...fish?": {"fish"},
    "-5": {"-5"},
    "−5": {"-5"},
    "-7": set(),
    ".NET": {".NET"},
}


@pytest.fixture(scope="module")
def signs(graph_of):
    return graph_of(*NAMES)


@pytest.mark.parametrize("text", LINKS)
def test_a_sign_before_a_word_tells_names_apart_in_a_text_a_question_and_a_choice(signs, text):
    assert {it.node for it in link(signs, text)} == LINKS[text]
    for subgraph in (signs.subgraphs(text)[0], signs.subgraphs("Which?", [text])[0]):
        assert {name for name, kind in zip(subgraph.nodes, subgraph.node_types, strict=True) if kind < 2} == LINKS[text]


def test_a_link_covers_its_sign_and_can_be_denied(signs):
    (found,) = link(signs, "Who does not own .NET?")
    assert (found.span, found.match, found.negated) == (".NET", "as written", True)
