"""How knowledge is retrieved. Datasets and models store it, so that typed questions are treated alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from tellapart.storage.errors import InputError
from tellapart.storage.manifests import GraphManifest
from tellapart.storage.migrations import migrated_settings

_RANGES = {
    "max_nodes": (2, 32_767),
    "hops": (2, 3),
    "max_path_length": (1, 4),
    "max_triples": (1, 64),
    "passages": (0, 64),
    "choice_passages": (0, 64),
}
_CHOICE_PASSAGES = 3


@dataclass(frozen=True, kw_only=True)
class RetrievalSettings:
    """What is retrieved for each question. The fields are the flags of `tellapart build`.

    Args:
        max_nodes: The most nodes in a choice's subgraph, including DCRN's central node.
        hops: The longest path between two linked concepts that a subgraph includes, 2 or 3.
        prune: How a subgraph is cut: by "structure", at "random", or to the "paths" that fit the question.
        max_path_length: The most edges on a path that is written out as triples.
        max_triples: The most such paths for each choice.
        facts: How those paths are chosen, "shortest", "contrastive" or "paths", which fit the question.
        passages: How many passages of the graph's corpus go into `context`, from one search for all the choices.
        rank_facts: "fit", the default, keeps only facts that fit the question. "structure" retrieves as CPACE does.
        choice_passages: How many passages each choice gets. None is 3 if the graph has a corpus, unless `passages` or
            an oracle fills `context`.
    """

    max_nodes: int = 200
    hops: int = 2
    prune: str = "structure"
    max_path_length: int = 1
    max_triples: int = 2
    facts: str = "shortest"
    passages: int = 0
    rank_facts: str | None = None
    choice_passages: int | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if getattr(self, name) is not None and not least <= getattr(self, name) <= most:
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} is {getattr(self, name)}. Give a number from {least} to {most:,}.")
        if self.prune not in ("structure", "random", "paths"):
            raise InputError(f'--prune is "{self.prune}". Give structure, random or paths.')
        if self.facts not in ("shortest", "contrastive", "paths"):
            raise InputError(f'--facts is "{self.facts}". Give shortest, contrastive or paths.')
        if self.rank_facts not in (None, "fit", "structure"):
            raise InputError(f'--rank-facts is "{self.rank_facts}". Give fit or structure.')
        if self.facts == "contrastive" and self.max_path_length > 1:
            raise InputError("--facts contrastive compares single edges. Leave --max-path-length out.")
        if self.facts == "paths" and self.max_path_length > 3:
            raise InputError("--facts paths follows at most three edges. Give --max-path-length 1, 2 or 3.")

    @classmethod
    def stored(cls, build: Mapping[str, Any]) -> Self:
        """The settings in a dataset's or a model's manifest."""
        return cls(**migrated_settings(build))

    def for_graph(self, graph: GraphManifest, has_context: bool = False) -> Self:
        """With none left open, given the graph and whether an oracle fills `context`."""
        searches = graph.corpus and not (self.passages or has_context)
        defaults: dict[str, Any] = {"rank_facts": "fit", "choice_passages": _CHOICE_PASSAGES if searches else 0}
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})
