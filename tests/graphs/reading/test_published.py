import io
import json

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.files import FILES, aliases_of, descriptions_of, edges_of, save
from tellapart import TableOptions
from tellapart.graphs.reading.sources import read_triples
from tellapart.storage.errors import InputError

PUMP, VALVE = ("pump", "part of", "cooling loop"), ("valve", "part of", "cooling loop")


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("kgtk.tsv", [("oar", "used for", "rowing"), ("skiff", "is a", "boat")]),
        ("pandas-triples.csv", [PUMP, VALVE]),
        ("positions.json", [PUMP, VALVE]),
        ("restriction.ttl", [("petal", "part of", "flower"), ("petal", "subClassOf", "plant organ")]),
        ("gephi.graphml", [PUMP]),
        ("neo4j.jsonl", [("pump", "PART_OF", "cooling loop")]),
        ("sentences-as-edges.csv", [("PUMP", "RelatedTo", "COOLING LOOP"), ("VALVE", "RelatedTo", "COOLING LOOP")]),
    ],
)
def test_a_published_layout_gives_its_facts_and_no_other_node(name, facts):
    triples = read_triples(FILES / name)
    assert edges_of(triples) == facts
    assert sorted(triples.names) == sorted({end for fact in facts for end in fact[::2]})
    assert aliases_of(triples) == ([("skiff", "small boat")] if name == "kgtk.tsv" else [])


@pytest.mark.parametrize(("header", "index"), [("0,1,2", ""), ('"","V1","V2","V3"', "1,"), ("Parts\n,0,1,2", "0,")])
def test_a_header_that_only_counts_is_not_a_fact(tmp_path, header, index):
    rows = "".join(f"{index}{','.join(fact)}\n" for fact in (PUMP, VALVE))
    assert edges_of(read_triples(save(tmp_path, "a.csv", f"{header}\n{rows}"))) == [PUMP, VALVE]


def test_a_first_edge_between_ids_0_and_2_is_a_fact(tmp_path):
    assert len(read_triples(save(tmp_path, "a.csv", "0,1,2\n3,1,4\n")).heads) == 2


def test_an_empty_column_hides_no_relation(tmp_path):
    path = save(tmp_path, "a.csv", "source,target,relation,label\npump,cooling loop,,part of\n")
    assert edges_of(read_triples(path)) == [PUMP]


@pytest.mark.parametrize(("tail", "columns"), [("target", {}), ("enzyme", {}), ("enzyme", {"tail": "enzyme"})])
def test_a_closing_source_column_does_not_stand_in_for_an_unknown_head(tmp_path, tail, columns):
    path = save(tmp_path, "a.csv", f"drug,relation,{tail},source\naspirin,inhibits,COX-1,a handbook\n")
    with pytest.raises(InputError, match="found no head.*--columns head=NAME"):
        read_triples(path, options=TableOptions(columns))
    triples = read_triples(path, options=TableOptions({"head": "drug", "tail": tail}))
    assert edges_of(triples) == [("aspirin", "inhibits", "COX-1")] and "a handbook" in triples.citations
    path = save(tmp_path, "b.csv", "id,relation,target,source\n1,part of,cooling loop,pump\n")
    assert edges_of(read_triples(path)) == [PUMP]


def test_kgtk_takes_names_from_label_edges_and_leaves_out_qualifiers(tmp_path):
    rows = [
        "id node1 label node2",
        "# A comment",
        "e1 Q1 P31 Q2",
        "e2 e1 P580 ^1999-01-01T00:00:00Z/9",
        "e3 Q1 P571 ^1850-01-01T00:00:00Z/9",
        "e4 Q1 label 'Ruder'@de",
        "e5 Q1 label 'oar'@en",
        r"e6 Q1 alias 'rower\'s_pole'@en",
        r'e7 Q1 description "a_\"long\"_pole"',
        'e8 Q2 label "tool"',
        "e9 P31 label 'is_a'@en",
    ]
    triples = read_triples(save(tmp_path, "a.tsv", "\n".join(rows).replace(" ", "\t").replace("_", " ")))
    assert edges_of(triples) == [("oar", "P571", "1850"), ("oar", "is a", "tool")]
    assert (aliases_of(triples), descriptions_of(triples)) == ([("oar", "rower's pole")], {"oar": 'a "long" pole'})


def test_hetionets_folder_gives_names_and_worded_relations(tmp_path):
    edges = "source\tmetaedge\ttarget\nCompound::D1\tCdG\tGene::7\nDisease::X:2\tDdG\tGene::7\n"
    save(tmp_path, "hetionet-v1.0-edges.sif", edges)
    nodes = "id\tname\tkind\nCompound::D1\tZed\tCompound\nGene::7\tABC1\tGene\nDisease::X:2\tgout\tDisease\n"
    save(tmp_path, "hetionet-v1.0-nodes.tsv", nodes)
    triples = read_triples(tmp_path)
    assert edges_of(triples) == [("Zed", "downregulates", "ABC1"), ("gout", "downregulates", "ABC1")]
    assert triples.relation_names == ["downregulates"]


def test_primekg_reads_the_same_from_one_table_or_two(tmp_path):
    ends = ",".join(f"{end}_{field}" for end in "xy" for field in ("index", "id", "type", "name", "source"))
    whole = f"relation,display_relation,{ends}\ndrug_protein,target,0,1,drug,Zed,DB,1,0,gene/protein,ABC1,NCBI\n"
    save(tmp_path, "edges.csv", "relation,display_relation,x_index,y_index\ndrug_protein,target,0,1\n")
    save(
        tmp_path, "nodes.csv", "node_index,node_id,node_type,node_name,node_source\n0,1,drug,Zed,DB\n1,0,x,ABC1,NCBI\n"
    )
    for source in (save(tmp_path, "kg.csv", whole), tmp_path):
        assert edges_of(read_triples(source)) == [("Zed", "target", "ABC1")]


def test_openke_lists_the_relation_last(tmp_path):
    edges = save(tmp_path, "train2id.txt", "1\n0 1 0\n")
    with pytest.raises(InputError, match="names are in entity2id.txt"):
        read_triples(edges)
    save(tmp_path, "entity2id.txt", "3\npump\t0\ncooling loop\t1\nvalve\t2\n")
    save(tmp_path, "relation2id.txt", "1\npart of\t0\n")
    save(tmp_path, "test2id.txt", "1\n2\t1\t0\n")
    assert (edges_of(read_triples(edges)), edges_of(read_triples(tmp_path))) == ([PUMP], [PUMP, VALVE])
    for text, message in [("2\n0 1 0\n", "count 2 and has 1"), ("1\n0 0 1\n", "line 2"), ("1\n0 1", "line 2")]:
        with pytest.raises(InputError, match=message):
            read_triples(save(tmp_path, "train2id.txt", text))


def test_graphrags_folder_gives_sentences_and_descriptions(tmp_path):
    shared = {"id": "7f", "human_readable_id": 0, "text_unit_ids": ["a"]}
    edge = shared | {"source": "PUMP", "target": "LOOP", "description": "It drives\nthe loop.", "weight": 9.0}
    nodes = [shared | {"title": "PUMP", "type": kind, "description": f"A {kind}."} for kind in ("part", "machine")]
    pq.write_table(pa.Table.from_pylist([edge]), tmp_path / "relationships.parquet")
    pq.write_table(pa.Table.from_pylist(nodes), tmp_path / "entities.parquet")
    triples = read_triples(tmp_path)
    assert (edges_of(triples), triples.sentences) == ([("PUMP", "RelatedTo", "LOOP")], {0: "It drives the loop."})
    assert (descriptions_of(triples), triples.weights.tolist()) == ({"PUMP": "A machine. A part."}, [9])


@pytest.mark.parametrize("quote", ["", '"'])
def test_lightrags_folder_gives_sentences_and_descriptions(tmp_path, quote):
    graph = nx.Graph()
    graph.add_node(f"{quote}Pump{quote}", source_id="chunk-1", description=f"{quote}A part.{quote}<SEP>It is red.")
    graph.add_edge(f"{quote}Pump{quote}", "Loop", description="It drives it.", keywords="flow", source_id="chunk-1")
    nx.write_graphml(graph, tmp_path / "graph_chunk_entity_relation.graphml")
    triples = read_triples(tmp_path)
    assert (edges_of(triples), triples.sentences) == ([("Pump", "RelatedTo", "Loop")], {0: "It drives it."})
    assert descriptions_of(triples) == {"Pump": "A part. It is red."}


def test_an_unknown_table_is_read_as_sentences_only_when_asked(tmp_path):
    path = save(tmp_path, "a.csv", "source,target,description\npump,loop,The pump drives the loop.\n")
    with pytest.raises(InputError, match="--columns relation=NAME, or --columns sentence=NAME"):
        read_triples(path)
    assert read_triples(path, options=TableOptions({"sentence": "3"})).sentences == {0: "The pump drives the loop."}
    path = save(tmp_path, "a.csv", "head,relation,tail,sentence\na,likes,b,Seen here.\na,RelatedTo,c,A met C.\n")
    assert read_triples(path).sentences == {1: "A met C."}


def written(graph, form):
    if form == "json":
        return json.dumps(nx.node_link_data(graph))
    getattr(nx, f"write_{form}")(graph, file := io.BytesIO())
    return file.getvalue().decode()


@pytest.mark.parametrize("form", ["graphml", "gexf", "json"])
def test_networkxs_files_bring_names_aliases_descriptions_and_parallel_edges(tmp_path, form):
    graph = nx.MultiDiGraph()
    graph.add_node(7, name="café & <b>", aliases="bistro|007", description="a place")
    graph.add_edge(7, "tea", relation="sells", weight=2.5)
    graph.add_edge(7, "tea", relation="brews")
    triples = read_triples(save(tmp_path, "graph", written(graph, form)))
    assert edges_of(triples) == [("café & <b>", "brews", "tea"), ("café & <b>", "sells", "tea")]
    assert [alias for _, alias in aliases_of(triples)] == ["007", "bistro"]
    assert (descriptions_of(triples), triples.weights.tolist()) == ({"café & <b>": "a place"}, [2.5, 1])


@pytest.mark.parametrize("form", ["graphml", "gexf", "json"])
def test_an_unknown_attribute_needs_columns(tmp_path, form):
    path = save(tmp_path, "graph", written(nx.DiGraph([("pump", "cooling loop", {"how": "part of"})]), form))
    with pytest.raises(InputError, match='edges have "how". Give --columns relation=NAME'):
        read_triples(path)
    assert edges_of(read_triples(path, options=TableOptions({"relation": "how"}))) == [PUMP]
    with pytest.raises(InputError, match="relation=who, but nothing has that attribute"):
        read_triples(path, options=TableOptions({"relation": "who"}))


YED = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
<key for="node" id="d0" yfiles.type="nodegraphics"/><key for="edge" id="d1" yfiles.type="edgegraphics"/>
<graph edgedefault="undirected">
<node id="n0"><data key="d0"><y:ShapeNode><y:NodeLabel>cooling loop</y:NodeLabel></y:ShapeNode></data>
<graph><node id="n0::n1"><data key="d0"><y:ShapeNode><y:NodeLabel>pump</y:NodeLabel></y:ShapeNode></data></node>
<edge source="n0::n1" target="n0"><data key="d1"><y:PolyLineEdge><y:EdgeLabel>part of</y:EdgeLabel></y:PolyLineEdge>
</data></edge></graph></node></graph></graphml>"""
GEXF = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph>
<nodes><node id="1" label="cooling loop"/><node id="0" label="pump"/></nodes>
<edges><edge id="0" source="0" target="1" type="undirected" kind="part of"/></edges></graph></gexf>"""
NODES = [{"id": at, "name": name} for at, name in ((1, "pump"), (0, "cooling loop"))]
APOC = [json.loads(line) for line in (FILES / "neo4j.jsonl").read_text().replace("PART_OF", "part of").splitlines()]


@pytest.mark.parametrize(
    "content",
    [
        YED,
        GEXF,
        {"nodes": NODES, "links": [{"source": 1, "target": 0, "label": "part of"}]},
        {"nodes": NODES, "edges": [{"from": NODES[0], "to": NODES[1], "key": "part of"}]},
        {
            "nodes": [{"id": it, "label": "Part", "title": "Hover"} for it in PUMP[::2]],
            "links": [{"source": "pump", "target": "cooling loop", "type": "part of"}],
        },
        {"nodes": [{"id": it} for it in PUMP[::2]], "links": [{"source": 0, "target": 1, "type": "part of"}]},
        {"nodes": [{"name": it} for it in PUMP[::2]], "links": [{"source": 0.0, "target": 1.0, "type": "part of"}]},
        "node1\trelation\tnode2\trelation;label\n/c/en/pump/n\t/r/PartOf\t/c/en/cooling_loop\tpart of\n",
        APOC,
        {"nodes": APOC[:2], "rels": APOC[2:]},
        {"nodes": {it["id"]: it for it in APOC[:2]}, "rels": {"0": APOC[2]}},
        [APOC[2] | {"start": APOC[0], "end": {"id": "1", "properties": {"id": "cooling loop"}}}],
    ],
    ids=lambda _: "",
)
def test_each_tools_way_of_naming_an_edges_ends_keeps_its_direction(tmp_path, content):
    assert edges_of(read_triples(save(tmp_path, "graph", content))) == [PUMP]


def test_a_link_to_a_position_past_the_last_node_is_refused(tmp_path):
    path = save(tmp_path, "a.json", {"nodes": [{"name": "a"}], "links": [{"source": 0, "target": 1}]})
    with pytest.raises(InputError, match='joins node "1", which `nodes` lacks'):
        read_triples(path)


def test_json_that_calls_itself_a_simple_undirected_graph_keeps_every_link(tmp_path, caplog):
    links = [{"source": 0, "target": 1, "type": it, "key": 0} for it in ("cools", "has")]
    content = {"directed": False, "multigraph": False, "nodes": [*NODES, {"id": 5}], "links": links}
    triples = read_triples(save(tmp_path, "a.json", content))
    assert edges_of(triples) == [("cooling loop", "cools", "pump"), ("cooling loop", "has", "pump")]
    assert 'only a number for a name, such as "5"' in caplog.text


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"target": None}, 'link 2: it has no "target"'),
        ({"key": "other", "weight": "much"}, 'not a plain number.*goes from "1" to "0"'),
    ],
)
def test_a_damaged_link_is_named(tmp_path, second, message):
    link = {"source": 1, "target": 0, "type": "part of", "key": "k"}
    with pytest.raises(InputError, match=message):
        read_triples(save(tmp_path, "a.json", {"nodes": NODES, "links": [link, link | second]}))


def test_links_that_share_their_ends_and_their_key_are_both_facts(tmp_path):
    links = [{"source": 0, "target": 1, "type": it, "key": "k"} for it in ("cools", "has")]
    triples = read_triples(save(tmp_path, "a.json", {"nodes": NODES, "links": links}))
    assert edges_of(triples) == [("cooling loop", "cools", "pump"), ("cooling loop", "has", "pump")]


def test_a_node_whose_id_is_null_is_refused(tmp_path):
    content = {"nodes": [{"id": None}, {"id": 5}, *NODES], "links": [{"source": 5, "target": 1, "type": "cools"}]}
    with pytest.raises(InputError, match="it has no id"):
        read_triples(save(tmp_path, "a.json", content))


@pytest.mark.parametrize("form", ["graphml", "gexf", "json", None])
def test_an_edges_number_or_correlation_is_not_its_relation(tmp_path, form):
    graph = nx.MultiDiGraph([("a", "b", {"r": 0.5}), ("a", "b", {"r": 0.25})])
    source = save(tmp_path, "graph", written(graph, form)) if form else graph
    assert edges_of(read_triples(source)) == [("a", "RelatedTo", "b")]


def test_a_damaged_item_of_a_neo4j_export_is_named(tmp_path):
    with pytest.raises(InputError, match='item 2: its "type"'):
        read_triples(save(tmp_path, "a.json", [APOC[0], {"id": "1"}, APOC[2]]))
