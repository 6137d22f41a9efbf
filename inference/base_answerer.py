"""What every way of answering offers. Code outside this folder knows no more of an answerer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from pathlib import Path
from typing import Self

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import Row
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking_files import linked_as_trained
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.inference.controls import Control
from tellapart.inference.evidence import Triple
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.reasons.reasoner import Reasoner
from tellapart.inference.results import MAX_ANSWERS, Result
from tellapart.inference.scoring import BATCH_SIZE, Scores
from tellapart.modeling.kinds import kind_of
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import excerpt

NEEDS_LEARN = "`tellapart learn GRAPH --out MODEL` makes a model that answers open questions."


class BaseAnswerer(ABC):
    """A loaded model with its graph. A subclass supplies `_answer` and `score`."""

    def __init__(self, loaded: LoadedModel, graph: KnowledgeGraph | None, folder: ModelFolder | None = None) -> None:
        self.loaded, self._graph, self._folder = loaded, graph, folder
        self.takes_open = kind_of(loaded.model).takes_open
        self._with_other_graph: tuple[tuple[str, Path], Self] | None = None

    @property
    def has_graph(self) -> bool:
        """A model that was shared without its graph can still score a dataset's rows."""
        return self._graph is not None

    @property
    def graph(self) -> KnowledgeGraph:
        if self._graph is None:
            name = self._folder.name if self._folder else "The model"
            raise InputError(f"{name} holds no graph. Give one with --graph, or with graph= in Python.")
        return self._graph

    def with_graph(self, graph: GraphLike) -> Self:
        opened, folder = open_graph(graph), self._folder
        if not self._with_other_graph or self._with_other_graph[0] != (opened.digest, opened.folder):
            other = type(self)(self.loaded, as_trained(opened, folder) if folder else opened, folder)
            self._with_other_graph = (opened.digest, opened.folder), other
        return self._with_other_graph[1]

    def answer(
        self,
        questions: Sequence[Question],
        evidence: bool = True,
        batch_size: int = BATCH_SIZE,
        max_answers: int = MAX_ANSWERS,
        explain: bool = False,
    ) -> list[Result]:
        """A question without choices is an open one."""
        if max_answers < 1:
            raise InputError(f"--max-answers is {max_answers}. Give 1 or more.")
        if not self.takes_open and (bare := next((it for it in questions if not it.choices), None)):
            raise InputError(f"{excerpt(bare.question)} has no choices, and this model needs them. {NEEDS_LEARN}")
        results = self._answer(questions, evidence, batch_size, max_answers)
        return self.with_reasons(results) if explain else results

    def with_reasons(self, results: list[Result]) -> list[Result]:
        """Adds a reason for each choice. An open question has no choices, and its answers have their facts."""
        reasoner = Reasoner(self.graph)
        for it in results:
            if it.question.choices:
                it.update(reasoner.explain(it.question, it["prediction"], it.followed))
        return results

    def answer_without(self, question: Question, facts: Collection[Triple]) -> Result:
        """The result with evidence and reasons, none of which rests on `facts`. Other answers stay as they are."""
        return self._without(facts).answer([question], explain=True)[0]

    def adapted(self, rows: list[Row], dataset: DatasetFolder) -> list[Row]:
        """A dataset's rows, as `score` needs them."""
        return rows

    @abstractmethod
    def score(
        self, rows: list[Row], controls: Iterable[Control] = ("none",), batch_size: int = BATCH_SIZE
    ) -> dict[Control, list[Scores]]:
        """The probabilities of each row's choices, under each control."""

    @abstractmethod
    def _answer(self, questions: Sequence[Question], evidence: bool, batch_size: int, most: int) -> list[Result]: ...

    def _without(self, facts: Collection[Triple]) -> Self:
        smaller = copy(self)
        smaller._graph = self.graph.without(facts)  # noqa: SLF001
        return smaller


def as_trained(graph: KnowledgeGraph, folder: ModelFolder) -> KnowledgeGraph:
    """Another graph than the model's own, linked as that was."""
    origin = folder.manifest.dataset
    return linked_as_trained(graph, origin.graph.linker, folder.path / "graph") if origin.build else graph
