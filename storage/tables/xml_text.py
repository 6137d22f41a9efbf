"""XML that is safe to hand to any parser."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile
from typing import Any, NamedTuple, NoReturn
from xml.parsers import expat

from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_CELL_CHARACTERS, MAX_NESTING
from tellapart.storage.tables.contents import Contents

_START = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE|[\w.:-]+\s|graphml>|gexf>)")
# Ontology editors abbreviate namespaces with entities, as in &owl;Thing. These cannot expand any further.
_NAMESPACE = re.compile(r"(?:https?|urn|file):[^\s&%<]{0,200}")
_PIECE_CHARACTERS = 2**16
_PIECE_LINES = 200


class Xml(NamedTuple):
    """`root` is the name of the outermost element, without its prefix."""

    name: str
    root: str
    contents: Contents

    @property
    def text(self) -> str:
        return "".join(self.pieces())

    def pieces(self) -> Iterator[str]:
        """The text from its first tag on, in small pieces, however long its lines are."""
        lines = dropwhile(str.isspace, self.contents.lines())
        text = next(lines, "").lstrip()
        while text:
            yield from (text[at : at + _PIECE_CHARACTERS] for at in range(0, len(text), _PIECE_CHARACTERS))
            text = "".join(islice(lines, _PIECE_LINES))


def is_xml(contents: Contents) -> bool:
    return contents.is_text and bool(_START.match(contents.head))


def checked_xml(contents: Contents) -> Xml:
    """Well-formed XML that keeps the limits, expands nothing and points at no other file."""
    xml = Xml(contents.name, "", contents)
    check = _Check(contents.name, sum(1 for _ in takewhile(str.isspace, contents.lines())))
    try:
        for piece in xml.pieces():
            check.parser.Parse(piece)
        check.parser.Parse("", True)
    except expat.ExpatError as error:
        check.refuse(f"not valid XML ({expat.ErrorString(error.code)}). If it is cut off, export it again")
    return xml._replace(root=check.root)


class _Check:
    def __init__(self, name: str, lines_above: int) -> None:
        self._name, self._lines_above = name, lines_above
        self.root, self._depth, self._characters = "", 0, 0
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler, parser.EntityDeclHandler = self._doctype, self._entity
        parser.AttlistDeclHandler = lambda *_: self._refuse_declaration("declares default attributes")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self._name}, line {self._lines_above + self.parser.CurrentLineNumber}: {problem}.")

    def _refuse_declaration(self, what: str) -> NoReturn:
        self.refuse(f"the XML {what}, which is not safe to read. Export it without a DOCTYPE")

    def _doctype(self, name: str, system_id: str | None, *_: Any) -> None:
        if system_id:
            self._refuse_declaration("points at an external entity")

    def _entity(self, name: str, is_parameter: bool, value: str | None, *_: Any) -> None:
        if value is None:
            self._refuse_declaration("points at an external entity")
        if is_parameter or not _NAMESPACE.fullmatch(value):
            self._refuse_declaration("uses entity expansion")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.root = self.root or tag.rpartition(":")[2]
        self._depth, self._characters = self._depth + 1, 0
        if self._depth > MAX_NESTING:
            self.refuse(f"XML is nested deeper than the limit of {MAX_NESTING}. Export the graph as a table")
        self._check_length(max(map(len, attributes.values()), default=0))

    def _end(self, tag: str) -> None:
        self._depth, self._characters = self._depth - 1, 0

    def _text(self, text: str) -> None:
        self._characters += len(text)
        self._check_length(self._characters)

    def _check_length(self, characters: int) -> None:
        if characters > MAX_CELL_CHARACTERS:
            self.refuse(f"a value is longer than the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it")
