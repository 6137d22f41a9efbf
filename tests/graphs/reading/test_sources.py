import csv
import gzip
import io
import json
import os
import random
import socket
from pathlib import Path
from urllib.parse import quote

import networkx as nx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tellapart.graphs.reading import conceptnet, sources
from tellapart.graphs.reading.sources import read_triples
from tellapart.storage.errors import InputError
from tellapart.storage.tables.reader import TableOptions

FACTS = [("fish", "lives_in", "fresh water"), ("bee", "makes", "honey"), ("frog", "lives_in", "fresh water")]
ROWS = "fish,lives_in,fresh_water\nbee,makes,honey\nfrog,lives_in,fresh water\n"


def edges(triples):
    columns = zip(triples.heads, triples.relations, triples.tails, strict=True)
    return [(triples.names[head], triples.relation_names[kind], triples.names[tail]) for head, kind, tail in columns]


def assertion(relation, head, tail, weight=1.0):
    details = json.dumps({"dataset": "/d/made-up", "surfaceText": 'a "quoted" text', "weight": weight})
    return f"/a/[/r/{relation}/,{head}/,{tail}/]\t/r/{relation}\t{head}\t{tail}\t{details}\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="facts.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "header",
    [
        "head,relation,tail\n",
        "Subject, Predicate, Object\n",
        "source,type,target\n",
        ":START_ID,:TYPE,:END_ID\n",
        "Facts about animals\n\nfrom,label,to\n",
        "Facts about animals\n",
        "",
    ],
)
def test_usual_headers_or_none_are_read(saved, header):
    triples = read_triples(saved(header + ROWS))
    assert edges(triples) == FACTS
    assert triples.names.count("fresh water") == 1


def test_columns_are_found_by_name_and_repeated_edges_stay(saved):
    triples = read_triples(saved("source;object;weight;subject;predicate\nweb;b;0,5;a;r\nweb;b;;a;r\n"))
    assert edges(triples) == [("a", "r", "b")] * 2
    assert triples.weights.tolist() == [0.5, 1.0]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Source,Target,Type,Id,Label,Weight", "Ada,Notes,Directed,0,wrote,1"),
        ("source,relation,target,subject", "Ada,wrote,Notes,History"),
        ("source,relation,target,start,end", "Ada,wrote,Notes,1842,1843"),
        ("source,relation,target,from,to", "Ada,wrote,Notes,Jan 1842,present"),
        ("from,relation,to,start,end", "Ada,wrote,Notes,1842-01-02,"),
        ("source,relation,object,start,end", "Ada,wrote,Notes,1842,1843"),
        ("subject,relation,object,source", "Ada,wrote,Notes,web"),
    ],
)
def test_columns_about_an_edge_are_not_taken_for_its_parts(saved, caplog, header, row):
    with caplog.at_level("INFO", logger="tellapart"):
        assert edges(read_triples(saved(f"{header}\n{row}\n"))) == [("Ada", "wrote", "Notes")]
    assert f'read as head "{header.split(",")[0]}"' in caplog.text


def test_a_gephi_export_with_no_labels_gets_one_relation(saved):
    path = saved("Source,Target,Type,Id,Label,Weight\na,b,Undirected,0,,1\n")
    assert edges(read_triples(path)) == [("a", "RelatedTo", "b")]


@pytest.mark.parametrize(
    ("content", "flag", "columns"),
    [
        ("source,target,relation,subject,object\na,b,r,c,d", "head=1,tail=2", {"head": "1", "tail": "2"}),
        ("source,target,relation,from,to\na,b,r,Rome,Oslo", "head=1,tail=2", {"head": "source"}),
        ("subject,relation,target,source\na,r,b,web", "head=1,tail=3", {"head": "1"}),
        ("source,target,type,label\na,b,strong,r", "relation=", {"relation": "label"}),
    ],
)
def test_rival_columns_are_refused_until_a_flag_picks(saved, content, flag, columns):
    with pytest.raises(InputError, match=f"--columns {flag}"):
        read_triples(saved(content))
    assert edges(read_triples(saved(content), options=TableOptions(columns=columns))) == [("a", "r", "b")]


def test_a_lone_type_of_directed_may_be_a_relation_or_a_direction(saved):
    path = saved("source,type,target\nLang,directed,Metropolis\n")
    with pytest.raises(InputError, match="--columns relation=2 .* --columns relation= "):
        read_triples(path)
    assert edges(read_triples(path, options=TableOptions(columns={"relation": "2"})))[0][1] == "directed"


def test_odd_names_are_kept_as_text(saved):
    names = ["H2O", "vitamin B12", "café", "C++", "St. John's", "null", "nan", "007", "Москва"]
    path = saved("head,relation,tail\n" + "".join(f"{name},is,thing\n" for name in names))
    assert [head for head, _, _ in edges(read_triples(path))] == names


def test_header_like_words_among_the_facts_are_not_a_header(saved):
    assert len(read_triples(saved(ROWS + "head,makes,tail\n" + ROWS)).heads) == 7


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("von,Art,nach", ROWS),
        ("Entity,Relation,Entity", ROWS),
        ("animal,habit,honey", ROWS * 4),
        ("von,Art,nach,Gewicht", ROWS.replace("\n", ",2\n")),
        ("Kopf,Beziehung,Ziel,2020", ROWS.replace("\n", ",2\n")),
    ],
    ids=lambda _: "",
)
def test_a_first_row_that_could_be_a_header_is_refused_until_a_flag_decides(saved, header, rows):
    path, by_number = saved(f"{header}\n{rows}"), {"head": "1", "relation": "2", "tail": "3"}
    for columns in ({}, by_number):
        with pytest.raises(InputError, match="row 1: .* a header or a fact.*--header-row 1 .*--header-row 0"):
            read_triples(path, options=TableOptions(columns))
    assert set(edges(read_triples(path, options=TableOptions(by_number, header_row=1)))) == set(FACTS)
    assert edges(read_triples(path, options=TableOptions(by_number, header_row=0)))[0] == tuple(header.split(",")[:3])


@pytest.mark.parametrize("kind", ["is a", "IsA", "rdf:type", "instance of", "subClassOf"])
def test_a_header_that_names_the_kinds_of_its_nodes_is_not_taken_for_a_fact(saved, kind):
    rows = f"flu,causes,fever\nfever,{kind},finding\nflu,{kind},disease\ncold,causes,cough\n"
    with pytest.raises(InputError, match="row 1.*could be a header or a fact"):
        read_triples(saved(f"disease,symptom of,finding\n{rows}"))
    assert len(read_triples(saved(rows)).heads) == 4


@pytest.mark.parametrize(
    "rows",
    [
        "bee,makes,honey\nbear,eats,honey\nbear,eats,bee",
        "bee,makes,honey,2\nbear,eats,honey,1\nbear,eats,bee,1",
        "bee,makes,honey\nbee,is a,insect\nhoney,is a,food",
        "0,1,2\nbee,makes,honey\ncow,eats,hay",
    ],
)
def test_a_first_row_that_shows_itself_a_fact_needs_no_flag(saved, rows):
    assert edges(read_triples(saved(rows)))[0] == FACTS[1]


def test_a_usual_header_is_no_fact_even_where_the_flag_says_there_is_none(saved):
    with pytest.raises(InputError, match="is a header. Leave out --header-row 0"):
        read_triples(saved("head,relation,tail\n" + ROWS), options=TableOptions(header_row=0))


@pytest.mark.parametrize("separator", ",\t")
def test_a_stray_quote_swallows_no_facts(saved, separator):
    path = saved('head,relation,tail\nsign,says,"Stop\nbee,makes,honey\nnail,measures,2"\n'.replace(",", separator))
    with pytest.raises(InputError, match="row 2: .* looks like a whole row.*--literal-quotes"):
        read_triples(path)
    assert edges(read_triples(path, options=TableOptions(literal_quotes=True)))[1] == FACTS[1]
    path = saved('head,relation,tail\nsign,says,"Stop\nlook, listen, go"\n'.replace(",", separator, 4))
    assert edges(read_triples(path)) == [("sign", "says", "Stop look, listen, go")]


def test_a_table_of_two_columns_gets_one_relation(saved, caplog):
    assert edges(read_triples(saved("source,target\na,b\n"))) == [("a", "RelatedTo", "b")]
    assert "no relation column" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("head,relation,tail\n", "only a header"),
        ("head,relation,tail\n" + ROWS + "cow,mak", "row 5: the tail is missing.*cut off"),
        ("head,relation,tail\na,,b\n", "row 2: the relation is missing"),
        ("head,relation,tail,weight\na,r,b,heavy\n", 'row 2: the weight "heavy"'),
        ("head,relation,tail,weight\na,r,b,nan\n", 'row 2: the weight "nan"'),
        ("head;relation;tail;weight\na;r;b;1,234\n", 'row 2: the weight "1,234"'),
        ("head,kind,tail\na,r,b\n", "row 2: found no relation.*--columns relation=NAME"),
        (ROWS + "cow,makes,milk, cheese\n", "row 4.*quotes"),
        ("AtLocation\tfish\triver\t1.0\n", "row 1.*--preset conceptnet.*relation=1,head=2,tail=3,weight=4"),
        ("in\tfish\triver\t1.0\nin\tbee\thive\t1.0\n", "row 1: cannot tell which column is which"),
        ("fish,river,in\nbee,hive,in\nfrog,pond,in\n", "row 1: cannot tell which column is which"),
        (assertion("IsA", "/c/en/cat", "/c/en/pet"), "--preset conceptnet"),
        ('{"head": "a", "relation": "r", "tail": "b"}\n{"head": "a", "relation": "r"}\n', "line 2: found no tail"),
        ('{"head": "a", "tail": "b"}\n{"head": "a", "relation": "r", "tail": "b"}\n', "line 1: found no relation"),
        ("<http://a.example/a> <http://a.example/r> <http://a.example/b> .\n<http://a.example/a> <ht", "line 2"),
        ('<?xml version="1.0"?>\n<rdf/>', "only Turtle, N-Triples, RDF"),
    ],
    ids=lambda _: "",
)
def test_a_faulty_or_ambiguous_graph_is_named_with_its_row_and_the_fix(saved, content, message):
    with pytest.raises(InputError, match=f"facts.csv.*{message}"):
        read_triples(saved(content))


def test_triples_from_python_are_always_head_relation_tail():
    facts = [("a", "likes", "b"), ("a", "knows", "b")]
    assert edges(read_triples(facts)) == facts


def test_too_many_relations_are_refused():
    with pytest.raises(InputError, match="limit of 16,000 relations"):
        read_triples({"head": "a", "relation": f"r{number}", "tail": "b"} for number in range(16_001))


@pytest.mark.parametrize("header", ["id,name,aliases,description", "id:ID(Thing),name:string,aliases:string[],desc"])
def test_ids_take_names_from_a_second_table_and_namesakes_stay_apart(saved, header):
    rows = ["n_1,Mercury,,a planet", "n_2,Mercury,Hg;quicksilver,a metal", "n_3,Sun,,", "n_4,thermometer,,"]
    links = saved("source,type,target\nn_2,fills,n_4\nn_1,orbits,n_3\n")
    for ordered in (rows, rows[::-1]):
        triples = read_triples(links, nodes=saved("\n".join([header, *ordered]), "nodes.csv"))
        assert edges(triples) == [("Mercury", "fills", "thermometer"), ("Mercury", "orbits", "Sun")]
        assert triples.heads.tolist() == [1, 0]
        assert triples.aliases == [(1, "Hg"), (1, "quicksilver")]
        assert triples.descriptions == {0: "a planet", 1: "a metal"}


def test_one_id_in_two_of_neo4js_id_spaces_is_refused(saved):
    header = ":START_ID(Person),:END_ID(Film),:TYPE\n"
    assert len(read_triples(saved(header + "1,2,MADE\n")).heads) == 1
    with pytest.raises(InputError, match='"2" is in both Film and Person'):
        read_triples(saved(header + "1,2,MADE\n2,3,MADE\n"))


def test_neo4j_labels_are_not_names(saved):
    nodes = saved("movieId:ID,:LABEL,title\nm1,Movie,Up\nm2,Movie,Cars\n", "nodes.csv")
    assert edges(read_triples(saved(":START_ID,:END_ID,:TYPE\nm1,m2,AFTER\n"), nodes=nodes)) == [
        ("Up", "AFTER", "Cars")
    ]


def test_one_json_document_can_hold_both_tables(saved):
    nodes = [{"id": 1, "name": "bee"}, {"id": 2, "name": "honey"}]
    path = saved(json.dumps({"nodes": nodes, "links": [{"source": 1, "target": 2, "type": "makes"}]}))
    assert edges(read_triples(path, nodes=path)) == [FACTS[1]]


def test_ids_without_names_are_pointed_out(saved, caplog):
    links = saved("source,type,target\nQ1,near,Q2\nQ2,near,Q3\n")
    read_triples(links)
    assert "look like ids" in caplog.text
    assert "--nodes" in caplog.text
    read_triples(links, nodes=saved("id,name\nQ1,sun\nQ2,moon\n", "nodes.csv"))
    assert "lacks 1 of the 3 ids in" in caplog.text
    with pytest.raises(InputError, match="none of the ids"):
        read_triples(links, nodes=saved("id,name\n1,sun\n", "nodes.csv"))
    with pytest.raises(InputError, match='row 3: the id "Q1" is already'):
        read_triples(links, nodes=saved("id,name\nQ1,sun\nQ1,moon\n", "nodes.csv"))


def test_rdf_labels_become_names_and_no_connection_is_opened(saved, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "socket", lambda *args, **_: attempts.append(args))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **_: attempts.append(args))
    turtle = """# Made up.
        @prefix : <http://a.example/> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        :q1 rdfs:label "Merkur"@de, "Mercury"@en ; skos:altLabel "Hermes" ; rdfs:comment "a planet" ; :p1 :The_Sun .
        :q2 rdfs:label "Mercury" ; :costs "0.50"^^<http://www.w3.org/2001/XMLSchema#double> .
        :p1 rdfs:label "orbits" .
        :q2 <http://www.w3.org/2002/07/owl#imports> <http://b.example/more> .
    """
    triples = read_triples(saved(turtle))
    expected = [("Mercury", "costs", "0.50"), ("Mercury", "imports", "more"), ("Mercury", "orbits", "The Sun")]
    assert sorted(edges(triples)) == expected
    assert triples.names.count("Mercury") == 2
    ((planet, alias),) = triples.aliases
    assert (alias, triples.descriptions) == ("Hermes", {planet: "a planet"})
    assert not attempts


def test_a_networkx_graph_brings_its_names_and_weights():
    graph = nx.MultiDiGraph()
    graph.add_node(1, name="bee", aliases=["honeybee"], description="an insect")
    graph.add_edge(1, "honey", relation="makes", weight=2)
    graph.add_edge(1, "honey", key="eats")
    triples = read_triples(graph)
    assert edges(triples) == [("bee", "makes", "honey"), ("bee", "eats", "honey")]
    assert (triples.weights.tolist(), triples.aliases) == ([2, 1], [(0, "honeybee")])
    assert triples.descriptions == {0: "an insect"}


CONCEPTNET = [
    ("IsA", "cat/n/wn/animal", "house_pet", 2.0),
    ("HasA", "cat", "tail", 1.0),
    ("MotivatedByGoal", "eat", "hunger", 0.5),
    ("LocatedNear", "h2o", "null", 1.0),
    ("FormOf", "cats", "cat", 1.0),
    ("HasContext", "cat", "zoology", 1.0),
    ("Synonym", "cat/n", "cat/v", 1.0),
    ("Desires", "person", "cake", 1.0),
]
WHOLE = [
    ("cat", "IsA", "house pet"),
    ("cat", "HasA", "tail"),
    ("eat", "MotivatedByGoal", "hunger"),
    ("h2o", "LocatedNear", "null"),
    ("cat", "HasContext", "zoology"),
    ("person", "Desires", "cake"),
]
MERGED = [
    ("cat", "IsA", "house pet"),
    ("tail", "PartOf", "cat"),
    ("hunger", "Causes", "eat"),
    ("h2o", "AtLocation", "null"),
]
DUMP = "".join(assertion(kind, f"/c/en/{head}", f"/c/en/{tail}", weight) for kind, head, tail, weight in CONCEPTNET)
TSV = "".join(f"{kind}\t{head.split('/')[0]}\t{tail.split('/')[0]}\t{w}\n" for kind, head, tail, w in CONCEPTNET)


@pytest.mark.parametrize(
    "content",
    [DUMP + assertion("IsA", "/c/fr/chat", "/c/en/pet"), gzip.compress(DUMP.encode()), TSV, TSV.replace("\n", "\r\n")],
    ids=["dump", "gzipped dump", "tsv", "windows tsv"],
)
def test_the_conceptnet_preset_keeps_every_edge_and_cuts_down_those_of_subgraphs(saved, content):
    whole = read_triples(saved(content), preset="conceptnet")
    assert edges(whole) == WHOLE
    triples = conceptnet.for_subgraphs(whole)
    assert edges(triples) == MERGED
    assert triples.weights.tolist() == [2.0, 1.0, 0.5, 1.0]
    assert "cats" not in whole.names


def test_a_long_dump_is_streamed_and_a_fault_is_placed(saved):
    assert len(read_triples(saved(DUMP * 2000), preset="conceptnet").heads) == 12000
    for content in (DUMP * 2000)[:-5], (DUMP * 2000)[:-100], (TSV * 2000)[:-6], (TSV * 2000)[:-4]:
        with pytest.raises(InputError, match="facts.csv, line 16000"):
            read_triples(saved(content), preset="conceptnet")
    with pytest.raises(InputError, match="no English edge.*leave out --preset"):
        read_triples(saved("fish\tin\triver\t1.0\n"), preset="conceptnet")


def test_the_word_conceptnet_downloads_the_dump(saved, monkeypatch, tmp_path, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "download", {conceptnet.DUMP_URL: saved(gzip.compress(DUMP.encode()))}.get)
    assert edges(read_triples("conceptnet")) == WHOLE and "./conceptnet" not in caplog.text
    (tmp_path / "conceptnet").mkdir()
    assert edges(read_triples("conceptnet")) == WHOLE and "./conceptnet" in caplog.text


def test_the_medical_preset_keeps_aliases(saved, tmp_path, caplog):
    saved(json.dumps({"ASA": ["1", "0"], "Aspirin": ["1", "1"], "Fever": ["2", "1"]}), "ddb_names.json")
    with pytest.raises(InputError, match="ddb_relas.json does not exist"):
        read_triples(tmp_path, preset="ddb")
    saved(json.dumps({"1": ["1", "2", "233"], "2": ["1", "9", "2"]}), "ddb_relas.json")
    triples = read_triples(tmp_path, preset="ddb")
    assert edges(triples) == [("Aspirin", "may treat", "Fever")]
    assert triples.aliases == [(0, "ASA")]
    assert "left out 1 of 2 edges" in caplog.text


def graph_bytes(facts, form, rng):
    header = rng.choice(
        [("head", "relation", "tail"), ("subject", "predicate", "object"), ("source", "type", "target")]
    )
    records = [dict(zip(header, fact, strict=True)) for fact in facts]
    grid = rng.choice([facts, [header, *facts]])
    binary, text = io.BytesIO(), io.StringIO()
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(records), binary)
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for row in grid:
            book.active.append(row)
        book.save(binary)
    elif form == "json":
        json.dump(rng.choice([records, grid, {"triples": records}]), text, indent=rng.choice([None, 1]))
    elif form == "jsonl":
        text.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rng.choice([records, facts]))
    elif form == "rdf":
        text.writelines(" ".join(f"<http://a.example/{quote(part)}>" for part in fact) + " .\n" for fact in facts)
    else:
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(text, delimiter=form, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])).writerows(grid)
    data = binary.getvalue() or text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    return gzip.compress(data) if rng.random() < 0.3 else data


@pytest.mark.parametrize("form", [",", ";", "\t", "|", "xlsx", "json", "jsonl", "parquet", "rdf"])
def test_random_graphs_read_back_from_every_format(saved, form):
    names = ["café", "H2O", "C++", "St. John's", 'a 12" nail', "red, ripe", "this; that", "null", "007", "Москва"]
    for seed in range(12):
        rng = random.Random(seed)
        facts = sorted({(rng.choice(names), rng.choice(["is a", "near"]), rng.choice(names)) for _ in range(30)})
        rng.shuffle(facts)
        assert sorted(edges(read_triples(saved(graph_bytes(facts, form, rng), "graph")))) == sorted(facts), seed
        assert edges(read_triples(facts)) == facts


@pytest.mark.skipif("TELLAPART_TEST_DATA" not in os.environ, reason="TELLAPART_TEST_DATA names no folder of real data")
def test_real_conceptnet_files_are_read_only_with_the_preset():
    folder = Path(os.environ["TELLAPART_TEST_DATA"]) / "conceptnet"
    for name, fewest in (("conceptnet-en.tsv.gz", 700_000), ("assertions-sample.csv", 100)):
        triples = read_triples(folder / name, preset="conceptnet")
        assert len(triples.heads) > fewest
        assert not any("_" in node or node.startswith("/c/") for node in triples.names)
        with pytest.raises(InputError, match="--preset conceptnet"):
            read_triples(folder / name)


def test_without_a_header_the_first_weight_may_be_empty(saved):
    text = "fish,lives_in,fresh_water,\nbee,makes,honey,0.5\nfrog,lives_in,fresh water,2\n"
    rows = [FACTS[0], (*FACTS[1], 0.5), (*FACTS[2], 2)]
    for triples in (read_triples(saved(text)), read_triples(rows)):
        assert edges(triples) == FACTS and list(triples.weights) == [1, 0.5, 2]


@pytest.mark.parametrize(("end", "last_end"), [("", ""), (",", ","), (",", "")])
def test_an_unquoted_thousand_is_not_taken_for_a_weight(saved, end, last_end):
    text = ROWS.replace("\n", f"{end}\n") + f"hive,makes,1,000{last_end}\n"
    with pytest.raises(InputError, match="row 4: this row has 4 cells .* Put quotes .* give the table a header"):
        read_triples(saved(text))
