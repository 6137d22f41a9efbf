import pytest
import rdflib

from support.files import FILES, aliases_of, descriptions_of, edges_of, save
from tellapart import compile_graph
from tellapart.graphs.reading.sources import read_triples
from tellapart.storage.errors import InputError

OBO = r"""format-version: 1.2
import: plants.obo

[Term]
id: X:1
name: petal
def: "A \"showy\" leaf ! Really." [PMID:1] {note="x"}
synonym: "corolla lobe" EXACT []
xref: Y:9
is_a: X:3 ! plant organ
relationship: part_of X:2 {source="x"} ! flower
[Term]
id: X:2
name: flower

comment: A bloom.
intersection_of: X:3
intersection_of: part_of X:9

[Term]
id: X:3
name: plant organ

[Term]
id: X:4
name: obsolete frond
is_a: X:3
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""
TURTLE = r"""
@prefix : <http://purl.obolibrary.org/obo/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix o: <http://www.geneontology.org/formats/oboInOwl#> .
:x.owl a owl:Ontology ; rdfs:label "Plants" ; owl:imports <plants.owl> .
:P a owl:ObjectProperty, owl:TransitiveProperty ; rdfs:label "part of" ; rdfs:domain :X_3 .
:X_1 a owl:Class ; rdfs:label "petal" ; :IAO_0000115 "A \"showy\" leaf ! Really." ; o:hasExactSynonym "corolla lobe" ;
  o:hasDbXref "Y:9" ; rdfs:subClassOf :X_3, [ a owl:Restriction ; owl:onProperty :P ; owl:someValuesFrom :X_2 ],
  [ a owl:Restriction ; owl:onProperty :P ; owl:allValuesFrom :X_3 ], [ owl:unionOf ( :X_2 :X_4 ) ] .
[] a owl:Axiom ; owl:annotatedSource :X_1 ; rdfs:comment "Checked." .
:X_2 a owl:Class ; rdfs:label "flower" ; rdfs:comment "A bloom." ;
  owl:equivalentClass [ owl:intersectionOf ( :X_3 [ owl:onProperty :P ; owl:someValuesFrom :X_9 ] ) ] .
:X_3 a owl:Class ; rdfs:label "plant organ" ; rdfs:subClassOf owl:Thing .
:X_4 a owl:Class ; rdfs:label "obsolete frond" ; rdfs:subClassOf :X_3 ; owl:deprecated true .
"""


@pytest.mark.parametrize("form", ["obo", "turtle", "xml", "pretty-xml"])
def test_an_ontology_gives_the_same_graph_in_each_syntax(tmp_path, caplog, form):
    text = OBO if form == "obo" else rdflib.Graph().parse(data=TURTLE).serialize(format=form)
    triples = read_triples(save(tmp_path, "plants", text))
    assert edges_of(triples) == [
        ("flower", "part of", "X 9"),
        ("flower", "subClassOf", "plant organ"),
        ("petal", "part of", "flower"),
        ("petal", "subClassOf", "plant organ"),
    ]
    assert sorted(triples.names) == ["X 9", "flower", "petal", "plant organ"]
    assert aliases_of(triples) == [("petal", "corolla lobe")]
    assert descriptions_of(triples) == {"petal": 'A "showy" leaf ! Really.', "flower": "A bloom."}
    assert form == "obo" or "2 statements about unnamed classes are left out" in caplog.text


def test_the_disease_ontology_is_the_same_as_obo_and_as_owl(real_data):
    obo, owl = (read_triples(real_data / f"diseases/infectious.{form}.gz") for form in ("obo", "owl"))
    assert (len(obo.names), len(edges_of(obo)), obo.relation_names) == (536, 498, ["subClassOf"])
    assert ("Polyomavirus-associated nephropathy", "PVAN") in aliases_of(obo) and len(obo.aliases) > 990
    assert sorted(obo.names) == sorted(owl.names)
    for part in (edges_of, aliases_of, descriptions_of):
        assert part(obo) == part(owl)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OBO[: OBO.index("showy")], "line 7.*cut off"),
        (OBO + "\n[Term]\nname: bud\n", "term 5: it has no id"),
        ('<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "only Turtle, N-Triples, RDF/XML"),
        (f'<r:RDF xmlns:r="{rdflib.RDF}"><r:li/></r:RDF>', "not valid RDF/XML"),
    ],
    ids=lambda _: "",
)
def test_a_faulty_ontology_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"plants.*{message}"):
        read_triples(save(tmp_path, "plants", text))


PREFIXES = """@prefix : <http://example.org/o#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


def read_turtle(folder, text):
    return read_triples(save(folder, "a.ttl", PREFIXES + text))


def test_labels_and_definitions_that_are_resources_give_their_text_and_no_nodes(tmp_path):
    assert edges_of(read_triples(FILES / "skos-xl.ttl")) == [("spelt", "broader", "cereals")]
    more = """:c_11 xl:altLabel [ xl:literalForm "dinkel wheat"@en ] ; xl:prefLabel :xl_de_1, :xl_elsewhere ;
        skos:definition :def_1 . :def_1 rdf:value "A hulled wheat."@en ; :created "2011" .
        :xl_de_1 xl:literalForm "Dinkel"@de ; :created "2011" ; rdfs:comment "Checked." ."""
    text = (FILES / "skos-xl.ttl").read_text() + more
    triples = read_turtle(tmp_path, text)
    assert (edges_of(triples), triples.names) == ([("spelt", "broader", "cereals")], ["spelt", "cereals"])
    assert aliases_of(triples) == [("spelt", "dinkel wheat")]
    assert descriptions_of(triples) == {"spelt": "A hulled wheat."}


@pytest.mark.parametrize(
    ("name", "question", "choice", "fact"),
    [
        ("foreign-labels.owl", "What is bread?", "food", ("Pao", "subClassOf", "Comida")),
        ("camel-case.ttl", "What is smoked cheddar?", "cheddar", ("SmokedCheddar", "subClassOf", "Cheddar")),
    ],
)
def test_the_words_of_an_iri_link_where_no_english_label_does(tmp_path, name, question, choice, fact):
    (subgraph,) = compile_graph(FILES / name, tmp_path / "graph").subgraphs(question, [choice])
    assert subgraph.triples == [fact]


@pytest.mark.parametrize(
    ("statement", "aliases"),
    [
        (":DNAVirus :near :mRNA, :pH, 'PayPal'", [("DNAVirus", "DNA Virus")]),
        (":CaféCrème rdfs:label 'CaféCrème'@en", [("CaféCrème", "Café Crème")]),
        (":RyeBread rdfs:label 'Roggenbrot'@de", [("Roggenbrot", "Rye Bread")]),
        (":c_11 rdfs:label 'Dinkel'@de", []),
        (":me rdfs:label 'Ina Roe'", []),
        (":c_1 rdfs:label 'poison'@en ; skos:altLabel 'Gift'@de", []),
        (":c_1 rdfs:label 'Gift'@de ; skos:altLabel 'Toxin'@de", [("Gift", "Toxin")]),
        (":c_1 rdfs:label 'Gray'@en-US, 'Grey'@en", [("Grey", "Gray")]),
    ],
)
def test_aliases_follow_the_language_of_the_labels(tmp_path, statement, aliases):
    assert aliases_of(read_turtle(tmp_path, f"{statement} . :sun :near :moon .")) == aliases


def test_literals_that_python_cannot_convert_are_read_quietly(tmp_path, caplog, recwarn):
    assert edges_of(read_triples(FILES / "bce-date.ttl")) == [("fort", "founded", "-0320-01-01T00:00:00Z")]
    triples = read_turtle(tmp_path, ':fort :held "yes"^^xsd:boolean ; :towers "four"^^xsd:integer .')
    assert edges_of(triples) == [("fort", "held", "yes"), ("fort", "towers", "four")]
    assert not caplog.text and not [it for it in recwarn if "boolean" in str(it.message)]


def test_a_conditional_statement_is_no_fact(caplog):
    assert edges_of(read_triples(FILES / "conditional.obo")) == [("spur", "subClassOf", "outgrowth")]
    assert "1 statements are left out" in caplog.text


@pytest.mark.parametrize(
    ("line", "holds"),
    [
        ('is_a: X:2 {gci_filler="X:3", gci_relation="part_of"} ! flower', False),
        ('relationship: has X:2 {cardinality="0"}', False),
        ("relationship: has X:2 {minCardinality=0, maxCardinality=2}", False),
        ('relationship: has X:2 {maxCardinality="2"}', False),
        ('intersection_of: has X:2 {all_only="true"}', False),
        ("relationship: has X:4", False),
        ('relationship: has X:2 {all_only="true", all_some="true"}', True),
        ('relationship: has X:2 {minCardinality="10", maxCardinality="20"}', True),
        ('relationship: has X:2 {comment="not {cardinality=0} ! here"} ! flower', True),
        ("relationship: has X:2 ! flower {gci_filler=X:3}", True),
    ],
)
def test_an_obo_statement_is_a_fact_only_if_it_always_holds(tmp_path, line, holds):
    triples = read_triples(save(tmp_path, "a.obo", f"{OBO}\n[Term]\nid: X:5\nname: fern\n{line}\n"))
    assert [edge[2] for edge in edges_of(triples) if edge[0] == "fern"] == ["flower"] * holds
