"""Rows as one trained model expects them: made with its own settings, recognizer and generator."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

import torch

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import Row
from tellapart.data_builders.rows import make_rows, question_of
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.inference.base_answerer import as_trained
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.stages import StoredRecognizer, generate_explanations
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)

_FROM_RECOGNIZER = ("concepts", "triples", "facts")
_SETTINGS_OF_COLUMNS = {"rank_facts": {"triples", "explanation"}, "choice_passages": {"passages"}}


class RowPreparer:
    def __init__(self, model: ModelFolder, graph: KnowledgeGraph | None, device: torch.device) -> None:
        self._model, self._device = model, device
        self._settings = RetrievalSettings.stored(model.manifest.dataset.build)
        self._reads = set(model.manifest.knowledge or ())
        self._recognizer = StoredRecognizer(model, device) if model.part("recognizer") else None
        self.graph = graph
        if self.graph and not model.manifest.dataset.build:  # Its rows are not known, so `build`'s defaults hold.
            self._settings = RetrievalSettings().for_graph(self.graph.manifest)
        self.ties_facts = self._settings.rank_facts == "fit"
        self.reads_passages = "passages" in self._reads
        if graph and self.reads_passages and not graph.manifest.corpus:
            logger.warning(f"{model.name} reads passages, and this graph has none. Make it with --corpus.")

    def rows(self, questions: Sequence[Question]) -> list[Row]:
        return self.explained(self._retrieved(questions))

    def explained(self, rows: list[Row]) -> list[Row]:
        """The rows with new explanations, if the model reads any."""
        if "explanation" not in self._reads:
            return rows
        explanations = generate_explanations(self._generator, rows)
        return [row | {"explanation": text} for row, text in zip(rows, explanations, strict=True)]

    def adapted(self, rows: list[Row], dataset: DatasetFolder) -> list[Row]:
        """A dataset's rows, with the columns made again that the model's own recognizer and generator did not make."""
        own, theirs = self._model.manifest.dataset, dataset.manifest
        built = asdict(dataset.settings)
        unread = {key for key, read in _SETTINGS_OF_COLUMNS.items() if not self._reads & read}
        trained = {key: value for key, value in asdict(self._settings).items() if key not in unread}
        differing = [f"{key} {value}" for key, value in trained.items() if built[key] != value]
        if own.build and differing:
            logger.warning(
                f"{self._model.name} trained with {', '.join(differing)}, which {dataset.name} does not have."
            )
        if own.build and "graph" in dataset.parts and not own.graph.linker.works_as(theirs.graph.linker):
            logger.info(f"{dataset.name} was not linked as this model's training data was, so it is linked again.")
            questions, graph = [question_of(row) for row in rows], as_trained(dataset.graph, self._model)
            fresh = make_rows(questions, graph, dataset.settings, self._recognizer).to_pylist()
            return self.explained([row | new for row, new in zip(rows, fresh, strict=True)])
        makers = {"recognizer": (own.recognizer, theirs.recognizer), "generator": (own.generator, theirs.generator)}
        other = {part for part, pair in makers.items() if len({it.digest if it else None for it in pair}) > 1}
        remade: list[str] = []
        if "recognizer" in other and self._reads & {*_FROM_RECOGNIZER, "explanation"}:
            remade += _FROM_RECOGNIZER
        if "explanation" in self._reads and (remade or "generator" in other):
            remade.append("explanation")
        if remade:
            logger.info(
                f"{dataset.name} was not made by this model's own {' and '.join(sorted(other))}, so these columns are "
                f"made again: {', '.join(remade)}."
            )
        if "concepts" in remade:
            fresh, rows = self._retrieved([question_of(row) for row in rows]), [row.copy() for row in rows]
            for position, new in enumerate(fresh):
                rows[position] |= {"concepts": new["concepts"], "triples": new["triples"], "facts": new["facts"]}
        return self.explained(rows) if "explanation" in remade else rows

    def _retrieved(self, questions: Sequence[Question]) -> list[Row]:
        if self.graph is None:
            raise InputError(f"{self._model.name} holds no graph. Give one with --graph, or with graph= in Python.")
        return make_rows(questions, self.graph, self._settings, self._recognizer).to_pylist()

    @cached_property
    def _generator(self) -> LoadedModel:
        return self._model.require("generator").load(self._device)
