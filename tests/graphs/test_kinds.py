import networkx as nx
import pytest
import rdflib

from support.files import FILES, facts_of, save
from support.kinds import kinds_of, shop, values_of
from support.running import run_cli
from tellapart import compile_graph, export_graph, look_up
from tellapart.graphs.rdf_terms import IS_OF_KIND, PREFIXES, kind_term
from tellapart.storage.tables.reader import TableOptions


def compiled(tmp_path, source, **flags):
    return compile_graph(source, tmp_path / "graph", **flags)


@pytest.mark.parametrize("relation", ["is a", "IsA", "rdf:type", "INSTANCE_OF", "type", "has type"])
def test_a_fact_states_a_kind(tmp_path, relation):
    graph = compiled(tmp_path, [("Rex", relation, "dog"), ("Rex", "blood type", "A"), ("Tom", "chases", "Rex")])
    assert kinds_of(graph) == {"dog": ["Rex"]}


def test_type_is_a_mere_property_of_a_node_that_has_a_kind_or_if_it_is_a_number(tmp_path):
    facts = [("case 1", "is a", "case"), ("case 1", "type", "theft"), ("Rex", "type", "dog"), ("Tom", "kind", "2")]
    assert kinds_of(compiled(tmp_path, facts)) == {"case": ["case 1"], "dog": ["Rex"]}


def test_members_of_subclasses_count_and_a_bare_subclass_does_not(tmp_path):
    facts = [("Ann", "is a", "manager"), ("manager", "is a", "employee"), ("intern", "subClassOf", "employee")]
    facts += [("flu", "is a", "infection"), ("infection", "is a", "disease"), ("infection", "causes", "fever")]
    facts += [("Rex", "instance of", "dog"), ("dog", "instance of", "species")]
    facts += [("egg", "is a", "hen"), ("hen", "is a", "egg"), ("Dot", "is a", "hen")]
    kinds = kinds_of(compiled(tmp_path, facts))
    assert [kinds[it] for it in ("employee", "disease", "species", "egg")] == [
        ["Ann"],
        ["flu", "infection"],
        ["dog"],
        ["Dot"],
    ]


FILMS = [
    *((f"film {it}", "directed by", f"maker {it}") for it in range(5)),
    *((f"film {it}", "written by", f"maker {it + 2}") for it in range(1, 5)),
    *((f"film {it}", "has genre", genre) for it, genre in enumerate(["War", "Drama", "Epic", "Noir"], 2)),
    ("War", "released in", "1999"),
    ("film 0", "released in", "2001"),
    ("maker 1", "knows", "maker 2"),
    ("maker 2", "knows", "maker 1"),
]


def test_nodes_with_the_same_relations_are_of_one_kind(tmp_path):
    graph = compiled(tmp_path, FILMS)
    assert kinds_of(graph) == {} and kinds_of(graph, stated=False) == {
        "head of directed by": ["War", *(f"film {it}" for it in range(6))],
        "tail of directed by": [f"maker {it}" for it in range(7)],
        "tail of has genre": ["Drama", "Epic", "Noir", "War"],
    }
    war, year = graph.nodes("War")[0], graph.nodes("1999")[0]
    assert (graph.kinds.of(war), graph.kinds.of(year), graph.kinds.main[[war, year]].tolist()) == ([0, 2], [], [0, -1])


def test_the_schema_counts_facts_by_kinds_and_says_which_relations_hold_both_ways(tmp_path):
    graph = compiled(tmp_path, FILMS)
    relations = graph.walker.relations
    assert [(it.head, relations[it.relation], it.tail, it.type.name, it.facts) for it in graph.schema.edges] == [
        (0, "directed by", 1, "TEXT", 5),
        (0, "has genre", 2, "TEXT", 4),
        (1, "knows", 1, "THING", 2),
        (0, "released in", -1, "NUMBER", 2),
        (0, "written by", 1, "TEXT", 4),
    ]
    assert [name for at, name in enumerate(relations) if graph.schema.both_ways(at)] == ["knows"]
    ring = compile_graph([("a", "r", "b"), ("b", "r", "c"), ("c", "r", "a")], tmp_path / "ring")
    assert not ring.schema.both_ways(0)


def places(stated):
    """Six towns and six hills, of which the first few say what they are. The camp could be either."""
    facts = [(f"{kind} {it}", "is a", kind) for kind in ("town", "hill") for it in range(stated)]
    facts += [(f"{kind} {it}", "lies in", "Wold") for kind in ("town", "hill") for it in range(6)]
    facts += [
        (f"{kind} {it}", fact, str(it)) for kind, fact in (("town", "people"), ("hill", "height")) for it in range(6)
    ]
    return [*facts, ("camp", "lies in", "Wold"), ("ship", "people", "9"), ("ship", "sails to", "Wold")]


def test_a_node_joins_the_one_stated_kind_that_its_relations_fit(tmp_path):
    graph = compiled(tmp_path, places(3))
    assert kinds_of(graph) == {kind: [f"{kind} {it}" for it in range(6)] for kind in ("town", "hill")}
    assert [look_up(graph, it)[0].kinds for it in ("town 0", "town 5", "camp")] == [["town"], ["town (inferred)"], []]
    file = export_graph(graph, tmp_path / "g.ttl")
    turtle, again = rdflib.Graph().parse(file), compile_graph(file, tmp_path / "again")
    for name, members in (kinds_of(graph) | kinds_of(graph, stated=False)).items():
        rows = turtle.query(f"SELECT ?n {{ [] {IS_OF_KIND} {kind_term(name)} ; rdfs:label ?n }}", initNs=PREFIXES)
        assert sorted(str(row.n) for row in rows) == members
    assert len([*turtle.subjects(rdflib.RDF.type)]) == 6
    assert facts_of(again).keys() == facts_of(graph).keys() and not again.kinds.labels


def test_a_kind_that_few_have_or_that_has_a_mark_of_its_own_takes_in_no_others(tmp_path):
    assert kinds_of(compiled(tmp_path, places(2)))["town"] == ["town 0", "town 1"]
    heads = [(f"p{it}", "is a", "head") for it in range(3)]
    leading = [(f"p{it}", "leads", "Sales") for it in range(3)]
    for staff, marks in ((20, []), (6, leading)):
        facts = [*heads, *marks, *((f"p{it}", "works in", "Sales") for it in range(staff))]
        assert kinds_of(compiled(tmp_path, facts)) == {"head": ["p0", "p1", "p2"]}


def test_the_schema_tells_apart_the_columns_that_share_a_relation(tmp_path):
    (tables := tmp_path / "tables").mkdir()
    save(tables, "cars.csv", "id,name,size\n1,Ace,12\n2,Bee,7.5\n3,Cob,12\n")
    save(tables, "hats.csv", "id,name,size\n1,Cap,large\n2,Fez,small\n")
    graph = compiled(tmp_path, tables)
    size = graph.walker.relations.index("size")
    edges = [(graph.kinds.names[it.head], it.type.name, it.facts) for it in graph.schema.edges if it.relation == size]
    assert edges == [("car", "NUMBER", 3), ("hat", "TEXT", 2)]
    assert (graph.values.type(size).name, graph.values.extent(size)) == ("NUMBER", (7.5, 12))
    assert graph.schema.leads_to_one(2 * size) and not graph.schema.leads_to_one(2 * size + 1)


@pytest.mark.parametrize(
    ("file", "kinds"),
    [
        ("apoc-all.csv", {"Book": ["Salt Roads"], "Person": ["Ina Roe"]}),
        ("neo4j-type-property.graphml", {"Firm": ["Orlo Mills", "Penn Dyes"]}),
        ("tinkerpop.graphml", {"port": ["Eskholm", "Saltby"]}),
        ("gremlin-csv", {"country": ["Varland"], "port": ["Eskholm", "Northquay", "Saltby"]}),
    ],
)
def test_a_graph_tools_labels_are_kinds(tmp_path, file, kinds):
    assert kinds_of(compiled(tmp_path, FILES / file)) == kinds


def test_a_node_may_have_several_labels(tmp_path):
    ann = {"type": "node", "id": "1", "labels": ["Cook", "Person"], "properties": {"name": "Ann"}}
    bob = {"type": "node", "id": "2", "labels": ["Person"], "properties": {"name": "Bob"}}
    knows = {"type": "relationship", "label": "KNOWS", "start": {"id": "1", "labels": ["Cook", "Person"]}, "end": bob}
    nodes = save(tmp_path, "nodes.csv", "id:ID,name,:LABEL,job:LABEL\n1,Ann,Person,Cook\n2,Bob,Person,\n")
    for source, table in (
        (save(tmp_path, "all.json", [knows, ann, bob]), None),
        ([("1", "knows", "2")], nodes),
        (compile_graph([("Ann", "knows", "Bob")], tmp_path / "stored"), nodes),
    ):
        assert kinds_of(compiled(tmp_path, source, nodes=table)) == {"Cook": ["Ann"], "Person": ["Ann", "Bob"]}


def test_a_label_is_a_kind_only_if_most_nodes_share_theirs(tmp_path):
    graph = nx.DiGraph([("Ann", "Bob", {"relation": "knows"})])
    for labels, kinds in (("cook", "cook"), {"cook": ["Ann", "Bob"]}), (("Ann Lee", "Bob Ray"), {}):
        nx.set_node_attributes(graph, dict(zip(graph, labels, strict=True)), "label")
        assert kinds_of(compiled(tmp_path, graph)) == kinds


def test_another_attribute_can_be_named_as_the_kind(tmp_path):
    graph = nx.DiGraph([("Ann", "Bob", {"relation": "knows"})])
    graph.add_node("Ann", job="cook", type="circle")
    assert kinds_of(compiled(tmp_path, graph, options=TableOptions(columns={"kind": "job"}))) == {"cook": ["Ann"]}


def test_kinds_values_and_rows_last_through_edits_and_their_undoing(tmp_path):
    first = compiled(tmp_path, shop())
    before = kinds_of(first), values_of(first), facts_of(first)
    assert before[2]["ink", "price", "$1,200"] == "shop, item, row 300"
    removed, same = [("ink", "price", "$1,200"), ("ink", "code", "007")], [("biro", "pen")]
    edited = compiled(tmp_path, first, remove=removed, same=same)
    assert kinds_of(edited) == {"item": ["biro", "ink"], "shelf": ["2"]}
    assert values_of(edited)["price"] == ("NUMBER", {"$9.99": 9.99})
    assert facts_of(edited)["biro", "stock", "2"] == "shop, item, row 2"
    undone = compiled(tmp_path, edited, restore=removed, split=same)
    assert (kinds_of(undone), values_of(undone), facts_of(undone)) == before


def test_a_fact_in_several_rows_cites_them_all(tmp_path):
    other = shop()
    other.cited_rows[3] = 7
    stored = [compile_graph(it, tmp_path / name) for name, it in (("a", shop()), ("b", other))]
    sources = facts_of(compiled(tmp_path, stored))
    assert sources["ink", "price", "$1,200"] == "shop, item, row 300; shop, item, row 7"
    assert sources["ink", "code", "007"] == "shop, item, row 300" and len(sources) == 6


def test_facts_shows_the_kind_of_a_node_and_the_type_of_a_value(tmp_path, capsys):
    said = run_cli(capsys, "facts", compiled(tmp_path, shop()).folder, "2").out
    assert "2\nKind: shelf\n" in said and "2\nKind: number\nstock (1)\n  pen -> 2  [shop, item, row 2]" in said
