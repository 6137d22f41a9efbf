"""Multiple-choice questions, answered by a model that reads rows: DCRN, or a reader."""

import logging
import warnings
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import Row
from tellapart.data_builders.rows import make_rows, question_of
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.inference.base_answerer import BaseAnswerer, as_trained
from tellapart.inference.controls import Control, with_others_knowledge, with_shuffled_relations, without_edges
from tellapart.inference.doubts import Doubt, cut_short, guess, left_out
from tellapart.inference.evidence import (
    LEAST_EFFECT,
    FactScale,
    Triple,
    choice_views,
    edges_of,
    question_nodes,
    triple_of,
    weigh_explained,
    without_facts,
)
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.reasons.reasoner import Reasoner
from tellapart.inference.results import Result, choice_result
from tellapart.inference.scoring import BATCH_SIZE, Scores, predictions_of, probabilities_of
from tellapart.inference.stages import StoredRecognizer, generate_explanations
from tellapart.modeling.graph_batch import ANSWER_NODE
from tellapart.modeling.node_table import NODE_TABLE
from tellapart.modeling.row_processor import EmptyColumnWarning
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)

_FACTS_SHOWN = 5
_QUESTIONS_AT_A_TIME = 2048
_FROM_RECOGNIZER = ("concepts", "triples", "facts")
_SETTINGS_OF_COLUMNS = {"rank_facts": {"triples", "explanation"}, "choice_passages": {"passages"}}


class RowAnswerer(BaseAnswerer):
    """It makes rows with the model's own settings, recognizer and generator, and answers them."""

    def __init__(self, loaded: LoadedModel, graph: KnowledgeGraph | None, folder: ModelFolder) -> None:
        super().__init__(_with_vectors_of(graph, folder, loaded), graph, folder)
        self.folder, self._reads = folder, set(folder.manifest.knowledge or ())
        self._settings = RetrievalSettings.stored(folder.manifest.dataset.build)
        if graph and not folder.manifest.dataset.build:  # Its rows are not known, so `build`'s defaults hold.
            self._settings = RetrievalSettings().for_graph(graph.manifest)
        self._recognizer = StoredRecognizer(folder, loaded.model.device) if folder.part("recognizer") else None
        if graph and "passages" in self._reads and not graph.manifest.corpus:
            logger.warning(f"{folder.name} reads passages, and this graph has none. Make it with --corpus.")

    @cached_property
    def _generator(self) -> LoadedModel:
        return self.folder.require("generator").load(self.loaded.model.device)

    def rows(self, questions: Sequence[Question]) -> list[Row]:
        oracle = self.loaded.processor.oracle
        if oracle and not any(question.reference_explanation for question in questions):
            raise InputError(f"{self.folder.name} is an oracle that reads `{oracle}`. Give one with each question.")
        return self._explained(self._retrieved([replace(it, label=-1, also_right=()) for it in questions]))

    def _retrieved(self, questions: Sequence[Question]) -> list[Row]:
        return make_rows(questions, self.graph, self._settings, self._recognizer).to_pylist()

    def _explained(self, rows: list[Row]) -> list[Row]:
        """The rows with new explanations, if the model reads any."""
        if "explanation" not in self._reads:
            return rows
        explanations = generate_explanations(self._generator, rows)
        return [row | {"explanation": text} for row, text in zip(rows, explanations, strict=True)]

    def adapted(self, rows: list[Row], dataset: DatasetFolder) -> list[Row]:
        """A dataset's rows, with the columns made again that the model's own recognizer and generator did not make."""
        own, theirs = self.folder.manifest.dataset, dataset.manifest
        built = asdict(dataset.settings)
        unread = {key for key, read in _SETTINGS_OF_COLUMNS.items() if not self._reads & read}
        trained = {key: value for key, value in asdict(self._settings).items() if key not in unread}
        differing = [f"{key} {value}" for key, value in trained.items() if built[key] != value]
        if own.build and differing:
            logger.warning(
                f"{self.folder.name} trained with {', '.join(differing)}, which {dataset.name} does not have."
            )
        if own.build and "graph" in dataset.parts and not own.graph.linker.works_as(theirs.graph.linker):
            logger.info(f"{dataset.name} was not linked as this model's training data was, so it is linked again.")
            questions, graph = [question_of(row) for row in rows], as_trained(dataset.graph, self.folder)
            fresh = make_rows(questions, graph, dataset.settings, self._recognizer).to_pylist()
            return self._explained([row | new for row, new in zip(rows, fresh, strict=True)])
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
        return self._explained(rows) if "explanation" in remade else rows

    def score(
        self, rows: list[Row], controls: Iterable[Control] = ("none",), batch_size: int = BATCH_SIZE
    ) -> dict[Control, list[Scores]]:
        scores = {}
        for control in controls:
            with warnings.catch_warnings():
                if control != "none":  # The controls blank columns on purpose.
                    warnings.simplefilter("ignore", EmptyColumnWarning)
                scores[control] = probabilities_of(self.loaded, self._corrupted(rows, control), batch_size)
        return scores

    def _corrupted(self, rows: list[Row], control: Control) -> list[Row]:
        """Explanations are generated again from the corrupted knowledge, or they would carry the true knowledge in."""
        match control:
            case "no_edges":
                return self._explained([without_edges(row) for row in rows])
            case "no_passages":
                return [row | {"passages": [""] * len(row["choices"])} for row in rows]
            case "shuffled_graph":
                return with_others_knowledge(rows)
            case "shuffled_relations":
                return self._explained(with_shuffled_relations(rows))
            case "no_question":
                bare = [replace(question_of(row), question="", context="") for row in rows]
                return self._explained(self._retrieved(bare))
        return rows

    def answer_without(self, question: Question, facts: Collection[Triple]) -> Result:
        (row,) = self.rows([question])
        if facts:  # As the effect of a fact is measured: it leaves the row, and no other fact takes its place.
            (row,) = self._explained([without_facts(row, _as_in_row(row, self.graph, facts))])
        smaller = self._without(facts)
        return smaller.with_reasons(smaller._results([question], [row], True, BATCH_SIZE))[0]  # noqa: SLF001

    def _answer(self, questions: Sequence[Question], evidence: bool, batch_size: int, most: int) -> list[Result]:
        parts = (questions[at : at + _QUESTIONS_AT_A_TIME] for at in range(0, len(questions), _QUESTIONS_AT_A_TIME))
        return [it for part in parts for it in self._results(part, self.rows(part), evidence, batch_size)]

    def _results(self, questions: Sequence[Question], rows: list[Row], evidence: bool, batch_size: int) -> list[Result]:
        processor, results = self.loaded.processor, []
        already, reasoner = processor.truncated, Reasoner(self.graph)
        with warnings.catch_warnings():  # A typed question may well have no fact or definition that fits it.
            warnings.filterwarnings("ignore", ".*`(facts|triples|definitions|passages)`", EmptyColumnWarning)
            probabilities = probabilities_of(self.loaded, rows, batch_size)
        lengths = processor.whole_lengths(rows) if processor.truncated > already else [0] * len(rows)
        for question, row, scores, length in zip(questions, rows, probabilities, lengths, strict=True):
            (pick,) = predictions_of([scores])
            result = choice_result(
                question, scores, reasoner.doubts(question_of(row), pick) + self._unread(row, length)
            )
            if evidence:
                result["evidence"], result.views = self._evidence(row, pick), partial(choice_views, self.loaded, row)
            results.append(result)
        return results

    def _unread(self, row: Row, length: int) -> list[Doubt]:
        """What the processor had to keep from the model."""
        processor, doubts = self.loaded.processor, []
        if self.folder.kind.reads_subgraphs:
            used = {row["relations"][at] for at in set().union(*row["edge_relations"])}
            what = "the model was not trained on these relations, and their facts were left out"
            doubts += left_out(what, used.difference(processor.relations))
            if table := getattr(processor, "_table", None):
                known = table._row_of  # noqa: SLF001 (a pipeline runs the folder's own code, which may offer no more)
                missing = (name for nodes in row["nodes"] for name in nodes if name not in known)
                doubts += left_out("the model has no vector for these names", missing)
        if "passages" in self._reads and not self.graph.manifest.corpus:
            doubts.append(guess("The answer is a guess, because the model reads passages and this graph has none."))
        return doubts + cut_short(length, processor.max_length)

    def _evidence(self, row: Row, prediction: int) -> dict[str, Any]:
        if "explanation" in self._reads:
            worths = weigh_explained(self.loaded, self._generator, row, prediction).items()
        else:
            worths = FactScale(self.loaded, row).weigh(prediction).items()
        in_choices = [
            [name for name, kind in zip(nodes, types, strict=True) if kind == ANSWER_NODE]
            for nodes, types in zip(row["nodes"], row["node_types"], strict=True)
        ]
        evidence: dict[str, Any] = {
            "concepts": {"question": question_nodes(row), "choices": in_choices},
            "facts": self._described(it for it in worths if it[1] >= LEAST_EFFECT),
            "facts_against": self._described(it for it in reversed(worths) if it[1] <= -LEAST_EFFECT),
        }
        reads = self.loaded.processor.columns
        if {"definitions", "explanation"} & set(reads):  # The generator has read the definitions.
            evidence["definitions"] = row["definitions"]
        if "passages" in reads:
            evidence["passages"] = [text.splitlines() for text in row["passages"]]
        if "explanation" in reads:
            evidence["explanation"] = row["explanation"]
        return evidence | {"note": self._note(row, evidence["concepts"]["question"], in_choices)}

    def _described(self, facts: Iterable[tuple[Triple, float]]) -> list[dict[str, Any]]:
        return [
            dict(zip(("head", "relation", "tail"), triple, strict=True))
            | {"source": self.graph.source(*triple), "text": self.graph.word(*triple), "worth": worth}
            for triple, worth in list(facts)[:_FACTS_SHOWN]
        ]

    def _note(self, row: Row, in_question: list[str], in_choices: list[list[str]]) -> str:
        if not (self.folder.kind.reads_subgraphs or self.loaded.processor.columns):
            return "This model reads no knowledge, so the answer rests on the text alone."
        # Some nodes have facts and stay out of subgraphs, and passages need no link.
        texts = {"triples": row["triples"], "passages": row["passages"]}
        read = [texts[name] for name in self.loaded.processor.columns if name in texts]
        has_text = [any(column[index] for column in read) for index in range(len(in_choices))]
        if not in_question and not any(in_choices) and not any(has_text):
            return "Nothing links to the graph, so the answer rests on the text alone."
        tied = in_question or (
            "triples" in self.loaded.processor.columns and self._settings.rank_facts == "fit" and any(row["triples"])
        )
        notes = [] if tied else ["No concept of the question is in the graph, so no fact ties it to a choice."]
        known = map(any, zip(in_choices, has_text, strict=True))
        if unlinked := [f'"{choice}"' for choice, is_known in zip(row["choices"], known, strict=True) if not is_known]:
            notes.append(f"Not in the graph, and so scored from the text alone: {', '.join(unlinked)}.")
        return " ".join(notes)


def _with_vectors_of(graph: KnowledgeGraph | None, folder: ModelFolder, loaded: LoadedModel) -> LoadedModel:
    """A graph that was edited from the model's own has the same node vectors, and those of its new names."""
    trained = folder.manifest.dataset.graph.node_vectors
    if (
        not (graph and trained and getattr(loaded.processor, "use_node_vectors", False))
        or graph.folder.parent == folder.path
    ):
        return loaded
    given, processor = graph.manifest.node_vectors, copy(loaded.processor)
    holder = graph.folder if given and given.first_table == trained.first_table else folder.path
    processor.open_node_vectors(holder / NODE_TABLE)
    return loaded._replace(processor=processor)


def _as_in_row(row: Row, graph: KnowledgeGraph, facts: Collection[Triple]) -> set[Triple]:
    """A subgraph may hold a fact under a merged relation, or the other way round."""
    stored = {it for fact in facts for it in graph.edges(*fact)}
    ends = {frozenset((graph.names[it.head], graph.names[it.tail])) for it in stored}
    held = {edge for choice in range(len(row["choices"])) for edge in edges_of(row, choice)}
    held |= {triple_of(it) for own in row["facts"] for it in own}
    return {it for it in held if frozenset((it[0], it[2])) in ends and stored.intersection(graph.edges(*it))}
