import pytest

from support.files import FILES, edges_of, save
from tellapart.graphs.reading.sources import read_triples

PREFIXES = """
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix schema: <http://schema.org/> .
@prefix prov: <http://www.w3.org/ns/prov#> . @prefix wikibase: <http://wikiba.se/ontology#> .
@prefix wd: <SITE/entity/> . @prefix s: <SITE/entity/statement/> . @prefix v: <SITE/value/> .
@prefix wdt: <SITE/prop/direct/> . @prefix wdtn: <SITE/prop/direct-normalized/> . @prefix p: <SITE/prop/> .
@prefix ps: <SITE/prop/statement/> . @prefix psv: <SITE/prop/statement/value/> . @prefix pq: <SITE/prop/qualifier/> .
@prefix pr: <SITE/prop/reference/> . @prefix ref: <SITE/reference/> . @prefix wdno: <SITE/prop/novalue/> .
wd:Q1 rdfs:label "Tarn Bridge"@mul, "Pont du Tarn"@fr . wd:Q2 rdfs:label "metre"@en .
wd:Q3 rdfs:label "Orlo Mills"@en . wd:Q4 rdfs:label "Penn Dyes"@en .
wd:P1 rdfs:label "length"@en . wd:P2 rdfs:label "opened"@en . wd:P3 rdfs:label "owned by"@en .
"""
DIRECT = """wd:Q1 wdt:P1 "+120"^^xsd:decimal ; wdt:P2 "1850-01-01T00:00:00Z"^^xsd:dateTime ; wdt:P3 wd:Q3 ;
  wdtn:P5 <http://example.org/id/7> ; wdt:P4 <SITE/.well-known/genid/ab12>, [] .
"""
FULL = """
<SITE/wiki/Special:EntityData/Q1> a schema:Dataset ; schema:about wd:Q1 ; schema:version 7 ; wikibase:sitelinks 1 .
<http://example.org/wiki/Tarn_Bridge> a schema:Article ; schema:about wd:Q1 ; schema:name "Tarn Bridge"@en ;
  schema:isPartOf <http://example.org/> . <http://example.org/> wikibase:wikiGroup "wikipedia" .
wd:Q1 a wikibase:Item, wdno:P6 ; p:P1 s:a ; p:P2 s:b, s:c ; p:P3 s:d, s:e ; p:P6 s:f .
s:a a wikibase:Statement, wikibase:BestRank ; wikibase:rank wikibase:NormalRank ; ps:P1 "+120"^^xsd:decimal ;
  psv:P1 v:a ; prov:wasDerivedFrom ref:a . ref:a a wikibase:Reference ; pr:P7 wd:Q4 .
v:a a wikibase:QuantityValue ; wikibase:quantityAmount "+120"^^xsd:decimal ; wikibase:quantityUnit wd:Q2 .
s:b wikibase:rank wikibase:NormalRank ; ps:P2 "1850-01-01T00:00:00Z"^^xsd:dateTime ; psv:P2 v:b .
v:b a wikibase:TimeValue ; wikibase:timePrecision 9 .
s:c wikibase:rank wikibase:DeprecatedRank ; ps:P2 "1805-01-01T00:00:00Z"^^xsd:dateTime .
s:d wikibase:rank wikibase:PreferredRank ; ps:P3 wd:Q3 .
s:e wikibase:rank wikibase:NormalRank ; ps:P3 wd:Q4 ; pq:P8 "1990-01-01T00:00:00Z"^^xsd:dateTime .
s:f a wdno:P6 ; wikibase:rank wikibase:NormalRank .
wd:P3 a wikibase:Property ; wikibase:directClaim wdt:P3 ; wdt:P9 wd:Q4 . wd:P8 a wikibase:Property ; rdfs:label "end" .
wdt:P3 a owl:ObjectProperty . wdno:P6 a owl:Class ;
  owl:complementOf [ a owl:Restriction ; owl:onProperty wdt:P6 ; owl:someValuesFrom owl:Thing ] .
"""


def read_turtle(folder, text, site="http://www.wikidata.org"):
    return read_triples(save(folder, "a.ttl", (PREFIXES + text).replace("SITE", site)))


def test_a_claim_is_one_fact_under_its_propertys_label():
    triples = read_triples(FILES / "wikidata.ttl")
    assert (list(triples.named()), len(triples.names)) == ([("Tarn Bridge", "crosses", "River Oss")], 2)


@pytest.mark.parametrize("site", ["http://www.wikidata.org", "https://bridges.example.org"])
@pytest.mark.parametrize("text", [FULL, DIRECT + FULL], ids=["statements", "both"])
def test_a_full_export_gives_the_best_claims_with_their_units_and_precision(tmp_path, caplog, text, site):
    triples = read_turtle(tmp_path, text, site)
    facts = [("length", "120 metre"), ("opened", "1850"), ("owned by", "Orlo Mills")]
    assert sorted(triples.named()) == [("Tarn Bridge", *fact) for fact in facts]
    assert sorted(triples.names) == ["120 metre", "1850", "Orlo Mills", "Penn Dyes", "Tarn Bridge", "metre"]
    assert not caplog.text


def test_direct_claims_are_read_alone_and_beside_other_rdf(tmp_path):
    more = 'wd:Q1 <http://example.org/near> wd:Q4 ; wdt:P10 wd:Q4 . wdt:P10 rdfs:label "painted by" .'
    assert [edge[1:] for edge in edges_of(read_turtle(tmp_path, DIRECT + more))] == [
        ("length", "120"),
        ("near", "Penn Dyes"),
        ("opened", "1850-01-01"),
        ("owned by", "Orlo Mills"),
        ("painted by", "Penn Dyes"),
    ]


def test_a_kgtk_quantity_has_its_units_name():
    assert edges_of(read_triples(FILES / "kgtk-quantity.tsv")) == [("Tarn Bridge", "length", "120 metre")]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("-1.2e+2[-1.0,+1.0]Q2", "-1.2e+2 metre"),
        ("+3Q199", "3"),
        ("+3Q77", "3 Q77"),
        ("+10m/s2", "10m/s2"),
        ("+.5[0,1]", ".5"),
        ("007", "007"),
        ('"+44Q2"', "+44Q2"),
        ("^1839-00-00T00:00:00Z", "1839"),
        ("^-0320-03-01T00:00:00Z/10", "-0320-03"),
        ("^1900-01-01T00:00:00Z/7", "about 1900"),
        ("^2020-02-24T17:05:30", "2020-02-24T17:05:30"),
    ],
)
def test_kgtk_values_read_as_people_write_them(tmp_path, written, name):
    text = (FILES / "kgtk-quantity.tsv").read_text().replace("+120Q2", written)
    assert edges_of(read_triples(save(tmp_path, "a.tsv", text))) == [("Tarn Bridge", "length", name)]


def test_kgtk_keeps_the_best_claims_that_have_a_value(tmp_path):
    rows = ["node1 label node2 rank", "fort owner Orlo preferred", "fort owner Penn normal", "fort moat +5 normal"]
    rows += ["fort towers +4 deprecated", "fort towers +5[+4,+6] normal", "fort builder somevalue normal"]
    triples = read_triples(save(tmp_path, "a.tsv", "\n".join(rows).replace(" ", "\t")))
    assert edges_of(triples) == [("fort", "moat", "5"), ("fort", "owner", "Orlo"), ("fort", "towers", "5")]
    assert triples.names.count("5") == 1
