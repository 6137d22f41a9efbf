import gzip
import sys
import time
from contextlib import suppress

import pytest

from support.files import edges_of, save
from tellapart.data_builders.questions.reader import read_questions
from tellapart.graphs.reading.sources import read_triples
from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_CELL_CHARACTERS

RDF = 'xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="http://a.example/"'
XML = {
    "graphml": '<graphml><key id="label"/><graph><edge source="a" target="b"><data key="label">%s</data></edge></graph>'
    "</graphml>",
    "gexf": '<gexf><graph><edges><edge source="a" target="b" label="%s"/></edges></graph></gexf>',
    "r:RDF": f'<r:RDF {RDF}><r:Description r:about="a"><x:is>%s</x:is></r:Description></r:RDF>',
}
GRAPHS = {
    **XML,
    "obo": "[Term]\nid: a\nname: %s\nis_a: b\n",
    "kgtk": "node1\tlabel\tnode2\na\tis\t%s\n",
    "node-link": '{"nodes": [{"name": "%s"}], "links": [{"source": 0, "target": 0}]}',
    "neo4j": '[{"type": "relationship", "label": "%s", "start": {"id": "0"}, "end": {"id": "1"}}]',
}
QUIZZES = {
    "gift": "::a:: [html]%s {=a ~b}",
    "aiken": "Why %s\nA. x\nB. y\nANSWER: A\n",
    "csv": "question,A,B,answer\nWhy?,%s,y,B\n",
    "lists": '{"question": "Why?", "correct_answers": "%s", "incorrect_answers": ["y"]}',
}
LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.fixture(scope="module")
def opened():
    paths = []
    sys.addaudithook(lambda event, args: paths.append(str(args[0])) if event == "open" and paths else None)
    yield paths
    paths.clear()  # An audit hook cannot be removed, and an empty list turns this one off.


@pytest.mark.parametrize("root", XML)
@pytest.mark.parametrize(
    ("doctype", "message"),
    [
        (f"[{LAUGHS}]", "entity expansion"),
        (f'[<!ENTITY e9 "{"a" * 5000}">]', "entity expansion"),
        ('[<!ENTITY e9 SYSTEM "OTHER">]', "external entity"),
        ('[<!ENTITY % p SYSTEM "OTHER"> %p;]', "external entity"),
        ('SYSTEM "OTHER"', "external entity"),
        ('[<!ATTLIST edge note CDATA "x">]', "default attributes"),
    ],
    ids=lambda _: "",
)
def test_xml_that_expands_or_points_elsewhere_is_refused_at_once(tmp_path, opened, root, doctype, message):
    other = save(tmp_path, "other.txt", "private")
    path = save(tmp_path, "graph", f"<!DOCTYPE {root} {doctype.replace('OTHER', str(other))}>" + XML[root] % "&e9;")
    opened[:], start = ["on"], time.process_time()
    with pytest.raises(InputError, match=f"graph, line 1: .*{message}"):
        read_triples(path)
    assert time.process_time() - start < 2
    assert str(path) in opened and not any("other.txt" in name for name in opened)


def test_an_entity_may_abbreviate_a_namespace(tmp_path):
    body = f'<r:RDF {RDF}><r:Description r:about="&x;bee"><x:makes r:resource="&x;honey"/></r:Description></r:RDF>'
    path = save(tmp_path, "a.owl", f'<!DOCTYPE r:RDF [<!ENTITY x "http://a.example/#">]>{body}')
    assert edges_of(read_triples(path)) == [("bee", "makes", "honey")]


@pytest.mark.parametrize("form", ["graphml", "r:RDF", "node-link", "neo4j"])
def test_deep_nesting_is_refused(tmp_path, form):
    deep = "<a>" * 101 + "</a>" * 101 if form in XML else '", "x": ' + "[" * 101 + "]" * 101 + ', "y": "'
    with pytest.raises(InputError, match="nested deeper than the limit of 100"):
        read_triples(save(tmp_path, "graph", GRAPHS[form] % deep))


@pytest.mark.parametrize("form", [*GRAPHS, "gift"])
def test_a_long_value_and_a_file_that_unpacks_too_far_are_refused(tmp_path, form):
    read, template = (read_triples, GRAPHS[form]) if form in GRAPHS else (read_questions, QUIZZES[form])
    assert read(save(tmp_path, "file", template % "x"))
    with pytest.raises(InputError, match="limit of 1,000,000 characters"):
        read(save(tmp_path, "file", template % ("x" * (MAX_CELL_CHARACTERS + 1))))
    (tmp_path / "file").write_bytes(gzip.compress((template % "x" + "\n" * 2**21).encode()))
    with pytest.raises(InputError, match="limit of 200 times"):
        read(tmp_path / "file")


@pytest.mark.parametrize("form", [*GRAPHS, *QUIZZES])
def test_a_long_run_of_one_mark_takes_no_long_time(tmp_path, form):
    read, template = (read_triples, GRAPHS[form]) if form in GRAPHS else (read_questions, QUIZZES[form])
    read(save(tmp_path, "file", template % "x"))
    for mark in "= <(1":
        start = time.process_time()
        with suppress(InputError):
            read(save(tmp_path, "file", template % f"a{mark * 40_000}b"))
        assert time.process_time() - start < 2, mark
