"""OBO ontologies, read so that one gives the same graph as its OWL form."""

import io
import logging
import re
from collections.abc import Iterator
from typing import Any

from tellapart.graphs.reading.collector import EdgeCollector, Node
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt
from tellapart.storage.tables.contents import Contents

logger = logging.getLogger(__name__)

_START = re.compile(r"(?:\s++|!.*+)*+(?:format-version:|\[(?:Term|Typedef)\]\s)")
_STANZAS = ("[Term]", "[Typedef]", "[Instance]")
_TAG = re.compile(r"[^\s:]+:")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_QUALIFIED = re.compile(r"([^!{]*+)\{((?:\"(?:[^\"\\]|\\.)*+\"|[^\"}])*+)\}")
_QUALIFIER = re.compile(r'(?<!\w)(\w++) ?= ?("(?:[^"\\]|\\.)*+"|[^, ]*+)')
_SYNONYMS = ("synonym", "exact_synonym", "narrow_synonym", "broad_synonym", "related_synonym")
# The tags that join two terms, with OWL's names for them.
_RELATIONS = {"is_a": "subClassOf", "intersection_of": "subClassOf", "disjoint_from": "disjointWith"}
_RELATIONS |= {"equivalent_to": "equivalentClass", "instance_of": "type", "relationship": ""}


def is_obo(contents: Contents) -> bool:
    return contents.is_text and (contents.suffix == ".obo" or bool(_START.match(contents.head)))


def read_obo(contents: Contents) -> EdgeCollector:
    from obonet.read import get_sections

    typedefs, terms, instances, _ = get_sections(io.StringIO("\n".join(_tidy_lines(contents))))
    relation_names = {it.get("id"): _text(it["name"]) for it in typedefs if it.get("name")}
    collector = EdgeCollector(contents.name, "term")
    collector.nodes = {}
    obsolete = {term.get("id") for term in terms + instances if term.get("is_obsolete") == "true"}
    for number, term in enumerate(terms + instances, 1):
        if not term.get("id"):
            raise InputError(f"{contents.name}, term {number}: it has no id. The file may be cut off.")
        if term["id"] in obsolete:
            continue
        aliases = {_quoted(text) for tag in _SYNONYMS for text in term.get(tag, ())}
        definition = next(map(_quoted, _values(term, "def")), _text(term.get("comment", "")))
        name = _text(term.get("name", "")) or _unnamed(term["id"])
        collector.nodes[term["id"]] = Node(name, tuple(sorted(aliases - {""})), definition)
        for tag, relation in _RELATIONS.items():
            for value in _values(term, tag):
                own, _, other = value.rpartition(" ")
                if other not in obsolete:
                    collector.add(number, term["id"], relation_names.get(own, own) or relation, other)
    collector.nodes |= {key: Node(_unnamed(key)) for key in collector.ends.keys() - collector.nodes.keys()}
    return collector


def _tidy_lines(contents: Contents) -> Iterator[str]:
    """obonet needs an empty line before each stanza and nowhere else, and takes a `!` inside quotes for a comment."""
    yield "remark: header"
    left_out = 0
    for number, line in enumerate(contents.lines(), 1):
        place = f"{contents.name}, line {number}"
        line = " ".join(cell_text(line, place).split())
        tag, _, value = line.partition(": ")
        if line in _STANZAS:
            yield f"\n{line}"
        elif tag in _RELATIONS and (qualified := _QUALIFIED.match(value)):
            if _always_holds({name: text.strip('"') for name, text in _QUALIFIER.findall(qualified[2])}):
                yield f"{tag}: {qualified[1]}"
            else:
                left_out += 1
        elif quoted := _QUOTED.match(value):
            yield f"{tag}: " + quoted[0].replace(" !", " \\!") + value[quoted.end() :]
        elif _TAG.match(line) and not (value.startswith('"') and tag in ("def", *_SYNONYMS)):
            yield line
        elif line and not line.startswith("!"):
            raise InputError(f"{place}: {excerpt(line)} is not OBO's `tag: value`. Mend it; the file may be cut off.")
    if left_out:
        logger.warning(
            f"{contents.name}: {left_out:,} statements are left out, since they hold only under a condition, or say "
            "`only`, `at most` or `none`."
        )


def _always_holds(qualifiers: dict[str, str]) -> bool:
    """Whether a statement with these qualifiers says that the term has at least one such relation, in every case."""
    if "gci_filler" in qualifiers or "gci_relation" in qualifiers:
        return False
    if (least := qualifiers.get("cardinality", qualifiers.get("minCardinality"))) is not None:
        return bool(least.strip("0"))
    is_only = qualifiers.get("all_only") == "true" and qualifiers.get("all_some") != "true"
    return not is_only and "maxCardinality" not in qualifiers


def _values(term: dict[str, Any], tag: str) -> list[str]:
    found = term.get(tag, [])
    return [found] if isinstance(found, str) else found


def _quoted(value: str) -> str:
    return _text(quoted[1] if (quoted := _QUOTED.match(value)) else value)


def _text(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "ntW" else match[1], value).strip()


def _unnamed(key: str) -> str:
    """The end of the term's IRI."""
    return key.rpartition("/")[2].replace(":", "_")
