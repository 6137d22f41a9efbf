"""RDF and OWL, in Turtle, N-Triples or RDF/XML. Labels become names and aliases, and comments descriptions."""

import io
import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote
from xml.sax import InputSource, SAXParseException

import rdflib
import regex
from rdflib import OWL, RDF, RDFS, SKOS, XSD, BNode, Graph, Literal, Namespace, URIRef
from rdflib.plugins.parsers.rdfxml import RDFXMLHandler, create_parser

from tellapart.graphs.literals import ValueType
from tellapart.graphs.reading.collector import ID_LIKE, EdgeCollector, Node, spaced
from tellapart.graphs.reading.published import DERIVED, INFERRED_KIND, OWN_IRI
from tellapart.graphs.reading.wikibase import Statement, wikibase_facts
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_EXPANSION
from tellapart.storage.tables.cells import cell_text
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.xml_text import xml_pieces

logger = logging.getLogger(__name__)

_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_OBO = Namespace("http://www.geneontology.org/formats/oboInOwl#")
_SCHEMA = ("http://schema.org/", "https://schema.org/")
_LABELS = [f"{SKOS}prefLabel", f"{RDFS}label", *(f"{base}name" for base in (*_SCHEMA, "http://xmlns.com/foaf/0.1/"))]
_ALIASES = [f"{SKOS}altLabel", f"{SKOS}hiddenLabel", *(f"{base}alternateName" for base in _SCHEMA)]
_ALIASES += [f"{_OBO}has{scope}Synonym" for scope in ("Exact", "Narrow", "Broad", "Related", "")]
_DESCRIPTIONS = [
    "http://purl.obolibrary.org/obo/IAO_0000115",
    f"{SKOS}definition",
    f"{RDFS}comment",
    *(f"{base}description" for base in (*_SCHEMA, "http://purl.org/dc/terms/")),
]
_ABOUT_A_NODE = {*_LABELS, *_ALIASES, *_DESCRIPTIONS}
_LABEL_RESOURCES = {f"{_SKOS_XL}{kind}Label": f"{SKOS}{kind}Label" for kind in ("pref", "alt", "hidden")}
_ENGLISH = ("en", "mul")  # Wikidata tags a label that serves every language with `mul`.
# Between the words of SmokedCheddar and DNAVirus, and not inside pH or mRNA.
_HUMP = regex.compile(r"(?<=\p{Ll}{2})(?=\p{Lu})|(?<=\p{Lu}{2})(?=\p{Lu}\p{Ll}{2})")
# Relative IRIs would otherwise resolve against the working folder.
_BASE = "http://localhost/"

_OWN_KIND = f"{OWN_IRI}kind:"
_WHOLE = "integer int long short byte nonNegativeInteger positiveInteger nonPositiveInteger negativeInteger gYear"
_VALUE_TYPES: dict[Any, ValueType] = {
    URIRef(f"{XSD}{name}"): type_
    for type_, names in {
        ValueType.NUMBER: f"decimal double float {_WHOLE} unsignedInt unsignedLong unsignedShort unsignedByte",
        ValueType.DATE: "date dateTime dateTimeStamp gYearMonth",
        ValueType.TIME: "time",
    }.items()
    for name in names.split()
}

Texts = dict[str, list[Any]]

_NOT_THINGS = [OWL.Ontology, OWL.Axiom, OWL.AllDisjointClasses, OWL.AllDifferent, RDF.Property, RDFS.Datatype]
_NOT_THINGS += [OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty]
_DECLARATIONS = {OWL.Class, RDFS.Class, OWL.NamedIndividual, OWL.Thing}
_BUILT_IN_NOTES = {RDFS.seeAlso, RDFS.isDefinedBy, OWL.versionInfo, OWL.deprecated}
_AT_LEAST = (OWL.qualifiedCardinality, OWL.minQualifiedCardinality)


def read_rdf(contents: Contents, is_xml: bool) -> Triples:
    statements = _parse_xml(contents) if is_xml else _parse(contents)
    texts, edges = _texts_and_edges(statements)
    edges, kinds, literals = _exported_kinds_and_values(edges, texts)

    def node(term: Any) -> Node:
        found = _node(term, texts.get(term, {}), contents.name)._replace(kinds=tuple(kinds.get(term, ())))
        literal = literals.get(term, term)
        type_ = _VALUE_TYPES.get(getattr(literal, "datatype", None), ValueType.TEXT if term in literals else None)
        return found._replace(type=type_, number=str(literal).strip()) if type_ else found

    edges, hidden = wikibase_facts(edges, lambda term: node(term).name)
    if any((None, RDF.type, kind) in statements for kind in (OWL.Ontology, OWL.Class, OWL.Restriction)):
        edges, not_things = _ontology_facts(statements, edges, contents.name)
        hidden |= not_things
    predicates = {predicate for _, predicate, _ in edges}
    relation_names = {term: node(term).name for term in predicates}
    terms = {term for subject, _, value in edges for term in (subject, value)} | (texts.keys() - predicates - hidden)
    nodes = {term: node(term) for term in terms}
    keys = _stable_keys(nodes, edges)
    collector = EdgeCollector(contents.name, "statement")
    keyed_edges = sorted((keys[subject], relation_names[predicate], keys[value]) for subject, predicate, value in edges)
    for number, edge in enumerate(keyed_edges, 1):
        collector.add(number, *edge)
    # Literals of one text are one node, which has a type if any of them has.
    collector.nodes = {keys[term]: it for term, it in sorted(nodes.items(), key=lambda item: item[1].type)}
    return collector.triples()


def _exported_kinds_and_values(
    edges: list[Statement], texts: dict[Any, Texts]
) -> tuple[list[Statement], dict[Any, list[str]], dict[Any, Any]]:
    """The facts, and each node's labels and value, where `tellapart export` wrote them. Its kinds leave `texts`."""
    names = {term: texts.pop(term)[f"{RDFS}label"] for term in list(texts) if term.startswith(_OWN_KIND)}
    derived = {subject for subject, predicate, _ in edges if str(predicate) == DERIVED}
    facts, kinds, literals = [], defaultdict[Any, list[str]](list), {}
    for subject, predicate, value in edges:
        if predicate == RDF.type and value in names:
            kinds[subject] += () if value in derived else map(str, names[value])
        elif predicate == RDF.value and subject.startswith(OWN_IRI) and isinstance(value, Literal):
            literals[subject] = value
        elif subject not in names and str(predicate) != INFERRED_KIND:
            facts.append((subject, predicate, value))
    return facts, kinds, literals


def _texts_and_edges(statements: Any) -> tuple[dict[Any, Texts], list[Statement]]:
    """SKOS-XL's labels, and some thesauri's definitions, are resources that hold the text. They are no nodes."""
    holding = (URIRef(f"{_SKOS_XL}literalForm"), RDF.value)
    holders = {*statements.subjects(holding[0]), *statements.subjects(RDF.type, URIRef(f"{_SKOS_XL}Label"))}
    texts: dict[Any, Texts] = defaultdict(lambda: defaultdict(list))
    edges = []
    for subject, predicate, value in statements:
        kind, found = _LABEL_RESOURCES.get(str(predicate), str(predicate)), []
        if kind in _ABOUT_A_NODE:
            held = (text for link in holding for text in statements.objects(value, link))
            found = [text for text in (value, *held) if isinstance(text, Literal)]
        if found or str(predicate) in _LABEL_RESOURCES:
            texts[subject][kind] += found
            holders |= set() if isinstance(value, Literal) else {value}
        elif str(value).strip() and (predicate, value) != (RDF.type, SKOS.Concept):
            edges.append((subject, predicate, value))
    edges = [edge for edge in edges if edge[0] not in holders and edge[2] not in holders]
    return {term: found for term, found in texts.items() if term not in holders}, edges


def _parse(contents: Contents) -> Graph:
    text = "".join(contents.lines())
    try:
        # N-Triples is a subset of Turtle. Given text and this one syntax, rdflib has nothing to fetch.
        with _literals_as_typed():
            return Graph(store="SimpleMemory").parse(data=text + "\n", format="turtle", publicID=_BASE)
    except RecursionError as error:
        raise InputError(f"{contents.name} is nested deeper than the limit. Export it as N-Triples.") from error
    except Exception as error:  # The parser also fails with IndexError and AssertionError on a file that is cut off.
        line = min(getattr(error, "lines", len(text)), text.rstrip().count("\n")) + 1
        reason = getattr(error, "_why", "it ends in the middle of a statement")
        raise InputError(
            f"{contents.name}, line {line}: not valid Turtle or N-Triples ({reason}). Mend it, or export it again."
        ) from error


class _WholeTexts(RDFXMLHandler):
    """rdflib copies a text again for each of its lines, unless it is given them together."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.pieces: list[str] = []

    def characters(self, content: str) -> None:
        self.pieces.append(content)

    def startElementNS(self, *element: Any) -> None:
        self.pass_on()
        super().startElementNS(*element)

    def endElementNS(self, *element: Any) -> None:
        self.pass_on()
        super().endElementNS(*element)

    def pass_on(self) -> None:
        if self.pieces:
            super().characters("".join(self.pieces))
            self.pieces.clear()


def _parse_xml(contents: Contents) -> Graph:
    graph, source = Graph(store="SimpleMemory"), InputSource()
    source.setCharacterStream(io.StringIO("".join(xml_pieces(contents))))
    source.setPublicId(_BASE)
    parser = create_parser(source, graph)  # type: ignore[arg-type]
    parser.setContentHandler(_WholeTexts(graph))
    try:
        with _literals_as_typed():
            parser.parse(source)
    except (SAXParseException, rdflib.exceptions.Error, ValueError, TypeError, KeyError) as error:
        raise InputError(f"{contents.name} is not valid RDF/XML ({error}). Export it again, or as Turtle.") from error
    return graph


@contextmanager
def _literals_as_typed() -> Iterator[None]:
    """Only a literal's text is used, so it is no fault if Python has no value for it, as for a date before year 1."""
    conversions = logging.getLogger("rdflib.term")
    before = rdflib.NORMALIZE_LITERALS, conversions.disabled
    rdflib.NORMALIZE_LITERALS, conversions.disabled = False, True
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="rdflib.term")
            yield
    finally:
        rdflib.NORMALIZE_LITERALS, conversions.disabled = before


def _node(term: Any, texts: Texts, place: str) -> Node:
    labels, aliases, descriptions = (_ranked(texts, kind) for kind in (_LABELS, _ALIASES, _DESCRIPTIONS))
    if labels and labels[0].language and _is_english(labels[0]):
        # Another language's word for the thing may be an English word for something else.
        aliases = list(filter(_is_english, aliases))
    if isinstance(term, URIRef):
        own = unquote(re.split(r"[/#]" if "/" in term else ":", term.rstrip("/#"))[-1]) or str(term)
        # Labels that only repeat a web address's end, or are in another language, leave its words to be found.
        if not ID_LIKE.fullmatch(own) and all(not _is_english(it) or (str(it) == own and "/" in term) for it in labels):
            words = _HUMP.sub(" ", own)
            aliases += [words] * (spaced(words) != spaced(str(labels[0]) if labels else own))
    else:
        own = str(term) if isinstance(term, Literal) else "unnamed node"
    name, *others = (cell_text(str(text), place) for text in (*(labels or [own]), *aliases))
    return Node(name, tuple(sorted(set(others))), cell_text(str(descriptions[0]), place) if descriptions else "")


def _ranked(texts: Texts, predicates: list[str]) -> list[Any]:
    """English or untagged text in order of preference, or where there is none, text in any language."""

    def plain_english_first(text: Any) -> tuple[bool, str]:
        return text.language not in (None, "en"), str(text)

    found = [it for kind in predicates for it in sorted(texts.get(kind, ()), key=plain_english_first) if it.strip()]
    return list(filter(_is_english, found)) or found


def _is_english(text: Any) -> bool:
    return (text.language or "en").lower().split("-")[0] in _ENGLISH


def _stable_keys(nodes: dict[Any, Node], edges: list[Statement]) -> dict[Any, str]:
    """Number the terms by content, since the parser gives blank nodes new ids on every run."""
    around: dict[Any, list[str]] = defaultdict(list)
    for subject, predicate, value in edges:
        for end, other, arrow in ((subject, value, ">"), (value, subject, "<")):
            if isinstance(end, BNode):
                around[end].append(f"{arrow} {predicate} {'' if isinstance(other, BNode) else other}")

    def identity(term: Any) -> tuple[str, str]:
        if isinstance(term, BNode):
            return "blank", repr((nodes[term], sorted(around[term]), str(term)))
        return ("literal" if isinstance(term, Literal) else "iri"), str(term)

    identities = {term: identity(term) for term in nodes}
    numbers = {found: f"{number:010}" for number, found in enumerate(sorted(set(identities.values())))}
    return {term: numbers[found] for term, found in identities.items()}


def _ontology_facts(graph: Graph, edges: list[Statement], name: str) -> tuple[list[Statement], set[Any]]:
    """The facts among `edges`, and the terms that are no nodes of the graph, such as properties and retired classes."""
    # OWL spends most of its statements on declarations, bookkeeping and unnamed classes.
    hidden = {term for kind in _NOT_THINGS for term in graph.subjects(RDF.type, kind)} | _DECLARATIONS
    hidden |= {term for term, value in graph.subject_objects(OWL.deprecated) if str(value).lower() in ("true", "1")}
    notes = set(graph.subjects(RDF.type, OWL.AnnotationProperty)) | _BUILT_IN_NOTES
    described = set(graph.subjects())
    hidden |= {term for term in described if isinstance(term, BNode) and (term, RDFS.label, None) not in graph}
    facts, unread, steps = [], 0, 0
    for subject, predicate, value in edges:
        # An annotation is a fact only if it joins two things that the file describes.
        is_note = (predicate in notes or predicate in _OBO) and value not in described
        if subject in hidden or is_note:
            continue
        if value not in hidden:
            facts.append((subject, predicate, value))
        elif isinstance(value, BNode):
            parts = list(_implied(graph, predicate, value))
            found = [(subject, relation, end) for relation, end in parts if end is not None and end not in hidden]
            facts += found
            unread, steps = unread + (not found), steps + len(parts)
            if steps > MAX_EXPANSION * len(edges):
                raise InputError(f"{name}: its class expressions expand past the limit of {MAX_EXPANSION} times.")
    if unread:
        logger.warning(
            f"{name}: {unread:,} statements about unnamed classes are left out, since `only`, `or` and `not` state "
            "no single fact."
        )
    return facts, hidden


def _implied(graph: Graph, predicate: Any, expression: Any) -> Iterator[tuple[Any, Any]]:
    """The relation and tail of each fact that belonging to an unnamed class implies; None for each step on the way."""
    if predicate not in (RDFS.subClassOf, OWL.equivalentClass, RDF.type, OWL.intersectionOf):
        return
    belongs = RDF.type if predicate == RDF.type else RDFS.subClassOf
    waiting: list[tuple[Any, Any]] = [(belongs, expression)]
    seen = set()
    while waiting:
        relation, term = step = waiting.pop()
        if step in seen or term == RDF.nil:
            continue
        seen.add(step)
        yield relation, None if isinstance(term, BNode) else term
        if isinstance(term, BNode):
            members = (OWL.intersectionOf, RDF.first, RDF.rest)
            waiting += [(relation, inner) for link in members for inner in graph.objects(term, link)]
            # A restriction inside another is about the filler, and not about the subject.
            if relation == belongs and not isinstance(on := graph.value(term, OWL.onProperty), BNode | None):
                waiting += [(on, filler) for filler in _fillers(graph, term)]


def _fillers(graph: Graph, restriction: Any) -> list[Any]:
    counts = [count for link in _AT_LEAST for count in graph.objects(restriction, link)]
    exists = any(isinstance(count, Literal) and count.strip("0") for count in counts)
    links = (OWL.someValuesFrom, OWL.hasValue, *[OWL.onClass] * exists)
    return [filler for link in links for filler in graph.objects(restriction, link)]
