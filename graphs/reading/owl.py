"""An ontology's statements as facts. OWL spends most of them on declarations, bookkeeping and unnamed classes."""

import logging
from collections.abc import Iterator
from typing import Any

from rdflib import OWL, RDF, RDFS, BNode, Graph, Literal, Namespace

from tellapart.graphs.reading.wikibase import Statement
from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_EXPANSION

logger = logging.getLogger(__name__)

_OBO = Namespace("http://www.geneontology.org/formats/oboInOwl#")
_NOT_THINGS = [OWL.Ontology, OWL.Axiom, OWL.AllDisjointClasses, OWL.AllDifferent, RDF.Property, RDFS.Datatype]
_NOT_THINGS += [OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty]
_DECLARATIONS = {OWL.Class, RDFS.Class, OWL.NamedIndividual, OWL.Thing}
_BUILT_IN_NOTES = {RDFS.seeAlso, RDFS.isDefinedBy, OWL.versionInfo, OWL.deprecated}
_AT_LEAST = (OWL.qualifiedCardinality, OWL.minQualifiedCardinality)


def is_ontology(graph: Graph) -> bool:
    return any((None, RDF.type, kind) in graph for kind in (OWL.Ontology, OWL.Class, OWL.Restriction))


def ontology_facts(graph: Graph, edges: list[Statement], name: str) -> tuple[list[Statement], set[Any]]:
    """The facts among `edges`, and the terms that are no nodes of the graph, such as properties and retired classes."""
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
