"""The data model of Wikidata and other Wikibase sites: ranked claims, quantities with units, dates with a precision."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

_ONTOLOGY = "http://wikiba.se/ontology#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_PAGES = ("http://schema.org/Article", "http://schema.org/Dataset")
# One property has many predicates, told apart by the part after /prop/: `direct/`, `statement/`, `qualifier/`...
_PREDICATE = re.compile(r"(.+/)prop/([a-z/-]*)(P\d+)")
_ENTITY = re.compile(r".+/entity/[QPL]\d+")
_THINGS = {f"{_ONTOLOGY}{kind}" for kind in ("Item", "Lexeme", "Form", "Sense", "Mediainfo")}
_DATE = re.compile(r"\+?(-?\d+)(-\d\d)(-\d\d)T00:00:00Z?")
_YEAR, _MONTH = 9, 10  # Precisions. Those below a year are decades, centuries and so on.
_NO_UNIT = "Q199"

Statement = tuple[Any, Any, Any]
Claim = TypeVar("Claim")


def quantity_text(amount: str, unit: str, unit_name: str) -> str:
    """`+120` and the item for metres are `120 metre`."""
    return amount.removeprefix("+") + ("" if unit.rpartition("/")[2] == _NO_UNIT else f" {unit_name}")


def date_text(written: str, precision: str | None) -> str:
    """A date without the padding that its precision does not cover: a year is stored as its first of January."""
    if not (date := _DATE.fullmatch(written)):
        return written
    known = int(precision) if precision and precision.isdecimal() and len(precision) < 3 else _MONTH + 1
    parts = date.groups()[: max(1, known - _YEAR + 1)]
    return "about " * (known < _YEAR) + "".join(part for part in parts if part != "-00")


def best_ranked(claims: Iterable[tuple[Hashable, str, Claim]]) -> list[Claim]:
    """Of (subject and property, rank, claim): no deprecated claim, and no other where one is preferred."""
    claims = list(claims)
    preferred = {about for about, rank, _ in claims if rank == "preferred"}
    return [it for about, rank, it in claims if rank == "preferred" or not (rank == "deprecated" or about in preferred)]


def wikibase_facts(edges: list[Statement], name_of: Callable[[Any], str]) -> tuple[list[Statement], set[Any]]:
    """The edges with one fact for each claim that holds, and the terms that are no nodes. Other RDF stays as it is."""
    from rdflib import Literal, URIRef

    predicates = {predicate for _, predicate, _ in edges}
    parts = {predicate: found for predicate in predicates if (found := _PREDICATE.fullmatch(predicate))}
    if not any(it[2] in ("direct/", "statement/") for it in parts.values()):
        return edges, set()
    hidden = _bookkeeping(edges, parts)
    fields: dict[Any, dict[str, Any]] = defaultdict(dict)
    for subject, predicate, value in edges:
        if subject in hidden:
            fields[subject][parts[predicate][2] if predicate in parts else predicate.removeprefix(_ONTOLOGY)] = value

    def worded(value: Any, details: dict[str, Any]) -> Any:
        if (unit := details.get("quantityUnit")) is not None:
            return Literal(quantity_text(str(value), str(unit), name_of(unit)))
        kind = str(getattr(value, "datatype", "")).rpartition("#")[2]
        if kind == "dateTime":
            return Literal(date_text(str(value), str(details.get("timePrecision", ""))))
        return Literal(str(value).removeprefix("+")) if kind == "decimal" else value

    def relation(predicate: Any) -> Any:
        """The property's own IRI has its label, unless a query's result put that on the predicate."""
        base, _, key = parts[predicate].groups()
        direct = URIRef(f"{base}prop/direct/{key}")
        return direct if name_of(direct) != key else URIRef(f"{base}entity/{key}")

    relations = {predicate: relation(predicate) for predicate in parts}
    facts, ranked, stated = [], [], set()
    for subject, predicate, value in edges:
        if predicate in parts and not parts[predicate][2]:
            claim, about = fields[value], (subject, relations[predicate])
            rank = str(claim.get("rank", "")).removeprefix(_ONTOLOGY).removesuffix("Rank").lower()
            end = worded(claim.get("statement/"), fields[claim.get("statement/value/")])
            ranked.append((about, rank, (*about, end)))
            stated.add((*about, claim.get("statement/")))
    for subject, predicate, value in edges:
        if predicate not in parts:
            facts += [(subject, predicate, value)] * (not predicate.startswith(_ONTOLOGY))
        # A direct statement repeats a full one, without its unit and precision.
        elif parts[predicate][2] == "direct/" and (subject, relations[predicate], value) not in stated:
            facts.append((subject, relations[predicate], worded(value, {})))
    facts += best_ranked(ranked)
    hidden |= set(relations.values())
    return [it for it in facts if it[0] not in hidden and it[2] is not None and it[2] not in hidden], hidden


def _bookkeeping(edges: list[Statement], parts: dict[Any, re.Match[str]]) -> set[Any]:
    """Statement, reference and value nodes, properties, the pages about an item, and stand-ins for unknown values."""
    from rdflib import BNode, URIRef

    pages = {subject for subject, predicate, value in edges if str(predicate) == _TYPE and str(value) in _PAGES}
    hidden = set()
    for subject, predicate, value in edges:
        if predicate in parts:
            form = parts[predicate][2]
            is_unknown = isinstance(value, BNode) or (isinstance(value, URIRef) and "/.well-known/genid/" in value)
            if not form or "value" in form or is_unknown:
                hidden.add(value)
            if form and not form.startswith("direct"):
                hidden.add(subject)
        elif str(predicate) == _TYPE and (value.startswith(_ONTOLOGY) or _PREDICATE.fullmatch(value)):
            hidden.add(value)
            if value.startswith(_ONTOLOGY) and str(value) not in _THINGS:
                hidden.add(subject)
        elif (
            _PREDICATE.fullmatch(subject)
            or str(predicate) == f"{_ONTOLOGY}wikiGroup"
            or (subject in pages and str(predicate) == "http://schema.org/about" and _ENTITY.fullmatch(value))
        ):
            hidden.add(subject)
    return hidden
