"""The corrections that a graph folder remembers. It keeps them beside the graph as it would be without them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.storage.errors import InputError
from tellapart.storage.folders import CORRECTIONS, CORRECTIONS_RECORD
from tellapart.storage.manifests import Record
from tellapart.storage.tables.cells import excerpt

Fact = tuple[str, str, str]
RECORD = f"{CORRECTIONS}/{CORRECTIONS_RECORD}"


class Corrections(Record):
    """By exact names. `merged` gives the name that each merged one has now, and `aliases` are (name, alias).

    All the nodes that have a name in `united` are one.
    """

    removed: list[Fact] = []
    merged: dict[str, str] = {}
    aliases: list[tuple[str, str]] = []
    united: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.removed or self.merged or self.aliases or self.united)

    def now(self, name: str) -> str:
        return self.merged.get(name, name)

    def fact_now(self, fact: Fact) -> Fact:
        return self.now(fact[0]), fact[1], self.now(fact[2])

    def then(self, later: "Corrections") -> Self:
        """These, and then those that were made to their result."""
        merged = {other: later.now(name) for other, name in self.merged.items()} | later.merged
        return self.changed(
            removed=sorted({*self.removed, *later.removed}),
            merged={other: name for other, name in sorted(merged.items()) if other != name},
            aliases=sorted({*self.aliases, *later.aliases}),
            united=sorted({*self.united, *later.united}),
        )

    def joined(self, others: "Corrections") -> Self:
        """With those of another graph."""
        later = {other: self.now(name) for other, name in others.merged.items()}
        later = {other: name for other, name in later.items() if name != self.now(other)}
        if clash := sorted(later.keys() & self.merged.keys()):
            raise InputError(
                f"One graph merged {excerpt(clash[0])} into {excerpt(self.now(clash[0]))}, and another into "
                f"{excerpt(later[clash[0]])}. Undo one of these with --split."
            )
        return self.then(others.changed(merged=later))

    def renamed(self, names: Mapping[str, str]) -> Self:
        """For a graph whose nodes have been given other `names`."""

        def new(name: str) -> str:
            return names.get(name, name)

        return self.changed(
            removed=[(new(head), relation, new(tail)) for head, relation, tail in self.removed],
            merged={new(other): new(name) for other, name in self.merged.items() if new(other) != new(name)},
            aliases=[(new(name), alias) for name, alias in self.aliases],
            united=list(map(new, self.united)),
        )


def read_corrections(folder: Path) -> Corrections:
    try:
        return Corrections.model_validate_json((folder / RECORD).read_bytes())
    except FileNotFoundError:
        return Corrections()
    except ValidationError as error:
        raise InputError(
            f"{folder / RECORD} is damaged. Copy it again, or delete {folder / CORRECTIONS} to forget the corrections."
        ) from error


def uncorrected(graph: KnowledgeGraph) -> KnowledgeGraph:
    return KnowledgeGraph(graph.folder / CORRECTIONS) if (graph.folder / CORRECTIONS).is_dir() else graph
