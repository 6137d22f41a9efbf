"""Gathers edges one at a time into arrays, so that memory follows the number of nodes and not the text's length."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.literals import ValueType, read_typed
from tellapart.graphs.triples import Rows, Triples
from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_RELATIONS, check_graph_size
from tellapart.storage.tables.cells import cell_text, excerpt

DEFAULT_RELATION = "RelatedTo"
ID_LIKE = re.compile(r"(?:[A-Za-z]{1,8}[ _:.-]?)?\d+|(?=.*\d)[0-9a-fA-F:-]{8,}|/[mg]/.+|https?://\S+|[^:]+::.*\d")
_WEIGHTS_KEPT = 100
_LARGEST_WEIGHT = float(np.finfo(np.float32).max)


class Node(NamedTuple):
    """What is known of a node that edges call by its id. A value's `number` is text that `read_typed` reads."""

    name: str
    aliases: tuple[str, ...] = ()
    description: str = ""
    kinds: tuple[str, ...] = ()
    type: ValueType = ValueType.THING
    number: str = ""


class EdgeCollector:
    """`name` and `unit` place a row in a message, as in `facts.csv, row 14`.

    A format whose edges join ids sets `nodes`, and one that abbreviates its relations sets `relation_words`.
    """

    def __init__(self, name: str, unit: str) -> None:
        self.name, self._unit = name, unit
        self.separator: str | None = None
        self.nodes: dict[str, Node] | None = None
        self.relation_words: Mapping[str, str] = {}
        self.ends: dict[str, int] = {}  # Every head and tail so far, numbered.
        self._sentences: dict[int, str] = {}
        self._relations: dict[str, int] = {}
        self._edges = array("i")
        self._weights = array("f")
        self._written: list[str] = []  # The first weights that were text.
        self._numbers = array("q")
        self._citations = {"": 0}
        self._cited = array("i")

    def __len__(self) -> int:
        return len(self._weights)

    def add(self, number: int, head: Any, relation: Any, tail: Any, weight: Any = None, sentence: Any = None) -> None:
        if sentence is not None and (text := cell_text(sentence, f"{self.name}, {self._unit} {number}")):
            self._sentences[len(self)] = " ".join(text.split())
        nodes, relations = self.ends, self._relations
        self._edges.extend(
            (
                self._position(nodes, head, "head", number),
                self._position(relations, relation, "relation", number),
                self._position(nodes, tail, "tail", number),
            )
        )
        self._weights.append(1.0 if weight is None else self._weight(weight, number))
        self._numbers.append(number)
        self._cited.append(0)

    def cite(self, citation: Any) -> None:
        """Say where the last edge came from. A cell that is neither text nor a list of texts says nothing."""
        with suppress(InputError):
            parts = citation if isinstance(citation, list | tuple) else [citation]
            text = "\n".join(sorted({" ".join(cell_text(part, "").split()) for part in parts} - {""}))
            self._cited[-1] = self._citations.setdefault(text, len(self._citations))

    def triples(self, table: Mapping[str, Node] | None = None) -> Triples:
        """The edges so far. With `nodes` or a `table` of them, ends are ids, and two ids of one name stay two nodes."""
        if not len(self):
            raise InputError(f"{self.name} holds no edges. Give at least one head, relation and tail.")
        if self.nodes is None and table is None:
            names: dict[str, int] = {}
            positions = [names.setdefault(spaced(key), len(names)) for key in self.ends]
            return self._renumbered(list(names), positions)
        nodes = {**(self.nodes or {}), **(table or {})}
        known = {key: nodes.get(key) or Node(key) for key in sorted(self.ends.keys() | nodes.keys())}
        position_of = {key: position for position, key in enumerate(known)}
        # In the export of a graph of tables, rows keep their underscores, as their cells do.
        spell = str if any(it.type == ValueType.TEXT for it in known.values()) else spaced
        spelt = [node.name if node.type else spell(node.name) for node in known.values()]
        triples = self._renumbered(spelt, [*map(position_of.get, self.ends)])
        triples.kinds = by_kind(enumerate(known.values()))
        triples.value_types, triples.values = _typed(list(known.values()))
        for position, node in enumerate(known.values()):
            triples.aliases += [(position, spell(it)) for it in node.aliases if it != node.name and not is_no_name(it)]
            if node.description:
                triples.descriptions[position] = node.description
        triples.ids = None if table is None else list(known)
        return triples

    def _renumbered(self, names: list[str], positions: list[Any]) -> Triples:
        check_graph_size(self.name, len(names), len(self._relations))
        heads, relations, tails = np.frombuffer(self._edges, dtype=np.int32).reshape(-1, 3).T
        renumber = np.array(positions, dtype=np.int32)
        weights = np.array(self._weights, dtype=np.float32)
        words: dict[str, int] = {}
        merged = [words.setdefault(self.relation_words.get(name, name), len(words)) for name in self._relations]
        relations = np.array(merged, dtype=np.int32)[relations]
        return Triples(
            names,
            list(words),
            renumber[heads],
            relations,
            renumber[tails],
            weights,
            sentences=self._sentences,
            citations=list(self._citations),
            cited=np.frombuffer(self._cited, np.int32) if len(self._citations) > 1 else None,
            rows=Rows(
                f"{self.name}, {self._unit}", np.frombuffer(self._numbers, np.int64), self.separator, (*self._written,)
            ),
        )

    def _position(self, known: dict[str, int], value: Any, role: str, number: int) -> int:
        if type(value) is str and (position := known.get(value)) is not None:
            return position
        place = f"{self.name}, {self._unit} {number}"
        text = cell_text(value, place)
        if not text:
            raise InputError(
                f"{place}: the {role} is missing. Fill it in or remove the row; if it is the last, the file may be "
                "cut off."
            )
        if role == "relation" and len(known) >= MAX_RELATIONS and text not in known:
            check_graph_size(self.name, len(self.ends), len(known) + 1)
        return known.setdefault(text, len(known))

    def _weight(self, value: Any, number: int) -> float:
        place = f"{self.name}, {self._unit} {number}"
        text = cell_text(value, place)
        if isinstance(value, str) and len(self._written) < _WEIGHTS_KEPT:
            self._written.append(text)
        whole, comma, decimals = text.partition(",")
        # 0,5 can only be a decimal comma, whereas 1,234 could be either and is refused.
        is_decimal_comma = comma and (len(decimals) != 3 or whole == "0")
        try:
            weight = float(f"{whole}.{decimals}" if is_decimal_comma else text or 1)
        except ValueError:
            weight = math.nan
        if not abs(weight) <= _LARGEST_WEIGHT:
            raise InputError(
                f"{place}: the weight {excerpt(text)} is not a plain number. Write it like 1234.5, "
                "or leave weights out with --columns weight=."
            )
        return weight


def by_kind(nodes: Iterable[tuple[int, Node]]) -> dict[str, NDArray[np.int32]]:
    members = defaultdict(list)
    for position, node in nodes:
        for kind in filterfalse(is_no_name, node.kinds):
            members[spaced(kind)].append(position)
    return {kind: np.array(positions, np.int32) for kind, positions in members.items()}


def _typed(nodes: list[Node]) -> tuple[NDArray[np.uint8], NDArray[np.float64]] | tuple[None, None]:
    """A node whose text is not of its type, such as a date before year 1, gets none."""
    types, numbers = np.array([node.type for node in nodes], np.uint8), np.full(len(nodes), np.nan)
    for type_ in (ValueType.NUMBER, ValueType.DATE, ValueType.TIME):
        own = np.flatnonzero(types == type_)
        numbers[own] = read_typed([nodes[at].number for at in own.data], type_)
        types[own[~np.isfinite(numbers[own])]] = ValueType.THING
    return (types, np.where(types, numbers, np.nan)) if types.any() else (None, None)


def is_no_name(text: str) -> bool:
    """Whether this is what tables hold in place of a name that is missing."""
    return text.lower() in ("n/a", "#n/a", "n.a.", "-", "--", "\u2013", "\u2014", "?")


def spaced(name: str) -> str:
    return " ".join(name.replace("_", " ").split()) or name
