"""XML that is safe to hand to any parser."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile
from typing import Any, NoReturn
from xml.parsers import expat

from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_CELL_CHARACTERS, MAX_NESTING
from tellapart.storage.tables.contents import Contents

_START = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE|[\w.:-]+\s|graphml>|gexf>)")
# Ontology editors abbreviate namespaces with entities, as in &owl;Thing. These cannot expand any further.
_NAMESPACE = re.compile(r"(?:https?|urn|file):[^\s&%<]{0,200}")
_PIECE_CHARACTERS = 2**16
_PIECE_LINES = 200
_NOT_SAFE = "which is not safe to read. Export it without a DOCTYPE"
_TOO_LONG = f"a value is longer than the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it"


def xml_pieces(contents: Contents) -> Iterator[str]:
    """The text from its first tag on, in small pieces, however long its lines are."""
    lines = dropwhile(str.isspace, contents.lines())
    text = next(lines, "").lstrip()
    while text:
        yield from (text[at : at + _PIECE_CHARACTERS] for at in range(0, len(text), _PIECE_CHARACTERS))
        text = "".join(islice(lines, _PIECE_LINES))


def checked_root(contents: Contents) -> str:
    """The outermost element's name without its namespace, or empty if this is not XML.

    XML must be well-formed, keep the limits, expand nothing and point at no other file.
    """
    if not (contents.is_text and _START.match(contents.head)):
        return ""
    root, depth, characters = "", 0, 0
    parser = expat.ParserCreate(namespace_separator="}")

    def refuse(problem: str) -> NoReturn:
        lines_above = sum(1 for _ in takewhile(str.isspace, contents.lines()))
        raise InputError(f"{contents.name}, line {lines_above + parser.CurrentLineNumber}: {problem}.")

    def doctype(name: str, system_id: str | None, *_: Any) -> None:
        if system_id:
            refuse(f"the XML points at an external entity, {_NOT_SAFE}")

    def entity(name: str, is_parameter: bool, value: str | None, *_: Any) -> None:
        if value is None or is_parameter or not _NAMESPACE.fullmatch(value):
            what = "points at an external entity" if value is None else "uses entity expansion"
            refuse(f"the XML {what}, {_NOT_SAFE}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal root, depth, characters
        root, depth, characters = root or tag.rpartition("}")[2], depth + 1, 0
        if depth > MAX_NESTING:
            refuse(f"XML is nested deeper than the limit of {MAX_NESTING}. Export the graph as a table")
        if attributes and max(map(len, attributes.values())) > MAX_CELL_CHARACTERS:
            refuse(_TOO_LONG)

    def end(tag: str) -> None:
        nonlocal depth, characters
        depth, characters = depth - 1, 0

    def text(piece: str) -> None:
        nonlocal characters
        if (characters := characters + len(piece)) > MAX_CELL_CHARACTERS:
            refuse(_TOO_LONG)

    parser.buffer_text = True
    parser.StartDoctypeDeclHandler, parser.EntityDeclHandler = doctype, entity
    parser.AttlistDeclHandler = lambda *_: refuse(f"the XML declares default attributes, {_NOT_SAFE}")
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    try:
        for piece in xml_pieces(contents):
            parser.Parse(piece)
        parser.Parse("", True)
    except expat.ExpatError as error:
        refuse(f"not valid XML ({expat.ErrorString(error.code)}). If it is cut off, export it again")
    return root
