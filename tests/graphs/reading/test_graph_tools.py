import tracemalloc

import networkx as nx
import pytest

from support.files import FILES, edges_of, save
from tellapart import TableOptions
from tellapart.graphs.reading.sources import read_triples
from tellapart.storage.errors import InputError

FERRIES = [("Northquay", "ferry to", "Saltby"), ("Saltby", "ferry to", "Eskholm"), ("Varland", "contains", "Northquay")]
OWL = ("owl", "eats", "vole")


def changed(folder, name, *replacements):
    text = (FILES / name).read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return edges_of(read_triples(save(folder, name, text)))


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("gremlin-csv", FERRIES),
        ("yed-arrow.graphml", [OWL]),
        ("yed-group.graphml", [("pilot", "steers", "barge"), ("pilot", "works at", "Harbour")]),
        ("neo4j-type-property.graphml", [("Orlo Mills", "OWNS", "Penn Dyes")]),
        ("apoc-all.csv", [("Ina Roe", "WROTE", "Salt Roads")]),
        ("tinkerpop.graphml", [("Saltby", "ships to", "Eskholm")]),
        ("undeclared-attribute.gexf", [("Tessa", "coaches", "Ulf")]),
    ],
)
def test_a_graph_tools_export_gives_its_facts_with_no_warning(caplog, name, facts):
    triples = read_triples(FILES / name)
    assert edges_of(triples) == facts
    assert sorted(triples.names) == sorted({end for fact in facts for end in fact[::2]})
    assert not [it for it in caplog.records if it.levelname == "WARNING"]


def test_gremlins_own_columns_outrank_properties_and_each_kind_of_node_has_its_name(tmp_path):
    save(tmp_path, "edges.csv", "~id,~from,~to,~label,type:String,relation:String\ne1,v1,v2,wrote,alone,close\n")
    header = "~id,~label,id:Int,name:String(single),title:String(set)[]"
    save(tmp_path, "vertices.csv", f"{header}\nv1,person,7,Ina Roe,Dr\nv2,book;novel,7,,Salt Roads\n")
    assert edges_of(read_triples(tmp_path)) == [("Ina Roe", "wrote", "Salt Roads")]


def test_a_label_that_most_nodes_share_does_not_replace_an_id_that_is_a_word(tmp_path):
    nodes = save(tmp_path, "nodes.csv", (FILES / "gremlin-csv/nodes.csv").read_text().replace("~", ""))
    assert edges_of(read_triples(FILES / "gremlin-csv/edges.csv", nodes=nodes)) == FERRIES


@pytest.mark.parametrize(
    "header",
    ["_id,_labels,id,name,_start,_end,_type", "_id:id,_labels:label,id:long,name,_start:id,_end:id,_type:label"],
)
def test_apocs_own_columns_outrank_properties(tmp_path, header):
    rows = f"{header},name,type,weight\n0,:Bird,1,owl,,,,,,\n,,,,0,1,eats,supper,raw,2\n1,:Beast,0,vole,,,,,,\n"
    triples = read_triples(save(tmp_path, "all.csv", rows))
    assert (edges_of(triples), triples.weights.tolist()) == ([OWL], [2])
    with pytest.raises(InputError, match="row 3: the tail is missing"):
        read_triples(save(tmp_path, "all.csv", rows.replace("0,1,eats", "0,,eats")))


@pytest.mark.parametrize(
    ("source", "target", "is_turned"),
    [
        ("white_delta", "none", True),
        ("standard", "diamond", True),
        ("standard", "standard", False),
        ("none", "none", False),
        ("diamond", "none", False),
        ("crows_foot_many", "none", False),
    ],
)
def test_a_yed_edge_is_turned_only_by_a_lone_arrowhead_at_its_source(tmp_path, source, target, is_turned):
    arrows = ('source="standard" target="none"', f'source="{source}" target="{target}"')
    assert changed(tmp_path, "yed-arrow.graphml", arrows) == [OWL if is_turned else OWL[::-1]]


LANE = '<y:NodeLabel>Lane<y:ModelParameter><y:RowNodeLabelModelParameter id="row_0"/></y:ModelParameter></y:NodeLabel>'
FOLDER = (
    '<y:ProxyAutoBoundsNode><y:Realizers active="1"><y:GroupNode><y:NodeLabel>%s</y:NodeLabel></y:GroupNode>'
    "<y:GroupNode><y:NodeLabel>%s</y:NodeLabel></y:GroupNode></y:Realizers></y:ProxyAutoBoundsNode>"
)


@pytest.mark.parametrize(
    "shape",
    [
        FOLDER % ("bird", "owl"),
        FOLDER % ("owl", "Folder 1"),
        "<y:UMLClassNode><y:NodeLabel>owl</y:NodeLabel><y:AttributeLabel>age</y:AttributeLabel></y:UMLClassNode>",
        f"<y:TableNode>{LANE}<y:NodeLabel>owl<y:LabelModel/></y:NodeLabel></y:TableNode>",
        "<y:ShapeNode><y:NodeLabel/><y:NodeLabel>&lt;html>&lt;b>o&lt;/b>wl&lt;br></y:NodeLabel></y:ShapeNode>",
    ],
    ids=["folder", "unnamed folder", "uml", "table", "html"],
)
def test_a_yed_shape_of_any_kind_is_called_what_it_shows(tmp_path, shape):
    node = ("<y:ShapeNode><y:NodeLabel>owl</y:NodeLabel></y:ShapeNode>", shape)
    count = ("<y:EdgeLabel>", "<y:EdgeLabel>0..*</y:EdgeLabel><y:EdgeLabel>")
    assert changed(tmp_path, "yed-arrow.graphml", node, count, ("PolyLineEdge", "GenericEdge")) == [OWL]


@pytest.mark.parametrize("name", ["relation", "label", "undeclared"])
def test_no_property_replaces_the_type_that_a_database_gives_an_edge(tmp_path, name):
    added = ("</edge>", f'<data key="{name}">other</data></edge>')
    assert changed(tmp_path, "neo4j-type-property.graphml", added)[0][1] == "OWNS"
    assert changed(tmp_path, "tinkerpop.graphml", added)[0][1] == "ships to"


def test_a_type_and_a_label_that_differ_are_refused_until_a_flag_picks():
    graph = nx.DiGraph([("owl", "vole", {"type": "raw", "label": "eats"})])
    with pytest.raises(InputError, match='type "raw" and its label "eats".*--columns relation=NAME'):
        read_triples(graph)
    assert edges_of(read_triples(graph, options=TableOptions({"relation": "label"}))) == [OWL]
    assert edges_of(read_triples(nx.DiGraph([("owl", "vole", {"type": "eats", "label": "Eats"})]))) == [OWL]


def test_a_networkx_graph_does_not_lose_a_relation_under_an_unknown_name():
    with pytest.raises(InputError, match='edges have "how". Give --columns relation=NAME'):
        read_triples(nx.DiGraph([("owl", "vole", {"how": "eats"})]))


def test_a_dynamic_gexf_file_gives_each_relation_that_an_edge_ever_has(tmp_path):
    graph = nx.DiGraph(mode="dynamic")
    graph.add_node(0, name=[("owlet", 1, 2), ("owl", 2, 9)], spells=[(1, 9)])
    graph.add_edge(0, "vole", relation=[("hunts", 1, 2), ("eats", 2, 3)], mass=[(1.0, 1, 2), (4.0, 2, 3)])
    graph.add_edge(0, "barn", type="lives in", spells=[(1, 2), (4, 5)])
    triples = read_triples(save(tmp_path, "a.gexf", "\n".join(nx.generate_gexf(graph)).replace("mass", "Weight")))
    assert edges_of(triples) == [OWL, ("owl", "hunts", "vole"), ("owl", "lives in", "barn")]
    assert triples.weights.tolist() == [4, 4, 1]


def test_an_end_that_the_file_does_not_name_is_pointed_out(tmp_path, caplog):
    assert changed(tmp_path, "apoc-all.csv", ('"1","WROTE"', '"7","WROTE"'), ("_start", "_START"))[0][2] == "7"
    assert 'only a number for a name, such as "7"' in caplog.text


def test_graphml_may_list_edges_before_nodes_and_give_defaults(tmp_path):
    text = """\n <?xml version="1.0"?><graphml><key id="r" for="edge" attr.name="relation"><default>eats</default></key>
    <key id="n" attr.name="name"/><graph><edge source="1" target="vole"/><node id="1"><data key="n">owl</data></node>
    </graph></graphml>"""
    assert edges_of(read_triples(save(tmp_path, "a.graphml", text))) == [OWL]
    for old, new, message in [
        ("<edge ", "<hyperedge ", "has a hyperedge"),
        (' target="vole"', "", "edge 1: the tail is missing"),
        (' id="1"', "", "node 1: it has no id"),
        ("<edge ", "<y:edge ", "line 3: not valid XML .unbound prefix"),
        ("</graphml>", "", "line 4: not valid XML"),
    ]:
        with pytest.raises(InputError, match=message):
            read_triples(save(tmp_path, "a.graphml", text.replace(old, new)))


def test_graphml_is_read_in_little_more_memory_than_the_file_takes(tmp_path):
    def peak(count):
        edges = f'<edge source="owl" target="vole"><data key="relation">eats</data>{" " * 40}</edge>\n' * count
        path = save(tmp_path, "a.graphml", f'<graphml><key id="relation"/><graph>{edges}</graph></graphml>')
        tracemalloc.start()
        try:
            assert len(read_triples(path).heads) == count
            return tracemalloc.get_traced_memory()[1], path.stat().st_size
        finally:
            tracemalloc.stop()

    peak(1)  # What is loaded on first use does not count.
    (small, small_file), (large, large_file) = peak(1000), peak(5000)
    assert large - small < 3 * (large_file - small_file)
