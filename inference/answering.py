"""Typed questions in, answers with evidence out. The pipeline, `ask` and `predict` all answer through here."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tellapart.data_builders.questions.open_questions import read_open_questions, typed_question
from tellapart.data_builders.questions.reader import read_questions
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import Row
from tellapart.data_builders.rows import question_of
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.inference.batching import processes
from tellapart.inference.doubts import Doubt, choice_result, guess, left_out
from tellapart.inference.evidence import LEAST_EFFECT, FactScale, WeighedFact, question_nodes
from tellapart.inference.low_precision import Switch, faster_scoring
from tellapart.inference.model_folder import (
    LoadedModel,
    ModelFolder,
    ModelNames,
    model_names,
    stored_source,
)
from tellapart.inference.open_answers import MAX_ANSWERS
from tellapart.inference.path_answering import NEEDS_LEARN, PathAnswerer, open_answerer
from tellapart.inference.preparation import RowPreparer
from tellapart.inference.reasons.reasoner import Reasoner
from tellapart.inference.scoring import BATCH_SIZE, Scores, ensemble, predictions_of, probabilities_of
from tellapart.modeling.graph_batch import ANSWER_NODE
from tellapart.modeling.kinds import kinds_that_make
from tellapart.modeling.names import word_fact
from tellapart.modeling.node_table import NODE_TABLE
from tellapart.modeling.row_processor import EmptyColumnWarning
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)

_FACTS_SHOWN = 5
_QUESTIONS_AT_A_TIME = 2048


class Answerer:
    """A trained model that answers typed questions, with evidence. `pipeline("multiple-choice")` wraps one.

    Args:
        model: A model folder or a Hub id.
        graph: A graph folder, or a file or list of triples, in place of the model's own graph.
        trust_remote_code: Run the `model_class` in the model's folder, if it has one.

    >>> answerer = Answerer("runs/dcrn")
    >>> answerer({"question": "Where do fish live?", "choices": ["desert", "river"]})["answer"]
    'river'
    """

    def __init__(self, model: str | Path, graph: GraphLike | None = None, *, trust_remote_code: bool = False) -> None:
        self._core = answerer_for(ModelFolder(model, trust_remote_code), graph)

    @classmethod
    def around(cls, model: Any, processor: Any, graph: GraphLike | None = None) -> Self:
        """An answerer for a model and processor that `from_pretrained` has loaded from a model folder."""
        return cls._wrapping(answerer_for(ModelFolder(stored_source(model)), graph, LoadedModel(model, processor)))

    def with_graph(self, graph: GraphLike | None) -> Self:
        """An answerer that shares this one's weights and reads another graph. For None, this one."""
        return self if graph is None else self._wrapping(self._core.with_graph(graph))

    def __call__(
        self,
        inputs: Any,
        evidence: bool = True,
        batch_size: int = BATCH_SIZE,
        max_answers: int = MAX_ANSWERS,
        *,
        explain: bool = False,
    ) -> Any:
        """One dict of `question`, `choices` and perhaps `context` gives one result; a list or `Dataset` gives a list.

        A result has `prediction`, `answer`, `doubts`, `probabilities` and `evidence`. `doubts` lists the reasons not to
        rely on the answer, each with a `kind` and a `text`. Without evidence, a result comes far sooner.
        `explain` adds `reasons`: a `choice`, `text` and `facts` for each choice. If a question comes with its `answer`
        or `label`, they explain that, and the result also has `key` and `agrees_with_key`.

        A model from `learn` also takes an open question: a string, or a dict without choices. Its result has `answer`,
        which is None if the model declines, and at most `max_answers` `answers`, each with the facts that lead to it.
        """
        if isinstance(inputs, Mapping | str):
            return self([inputs], evidence, batch_size, max_answers, explain=explain)[0]
        questions = [typed_question(row, f"Question {number}", explain) for number, row in enumerate(inputs, 1)]
        if isinstance(self._core, PathAnswerer):
            results = self._core.answer(questions, evidence, batch_size, max_answers)
        else:
            results = self._core.answer_rows(self._core.rows(questions), evidence, batch_size) if questions else []
        return with_reasons(self._core, questions, results, batch_size) if explain else results

    @classmethod
    def _wrapping(cls, core: "RowAnswerer | PathAnswerer") -> Self:
        answerer = cls.__new__(cls)
        answerer._core = core
        return answerer


class RowAnswerer:
    """A loaded model with the graph, recognizer and generator that it needs. It makes rows, and answers them."""

    def __init__(self, folder: ModelFolder, graph: GraphLike | None = None, loaded: LoadedModel | None = None) -> None:
        self.folder = folder.require(*kinds_that_make("choice"))
        self.loaded = folder.adopt(loaded) if loaded else folder.load(processes().device)
        opened = None if graph is None else open_graph(graph)
        self.preparer = RowPreparer(folder, opened, self.loaded.model.device)
        self.loaded = _with_vectors_of(opened, folder, self.loaded)
        self._with_other_graph: tuple[tuple[str, Path], Self] | None = None

    def with_graph(self, graph: GraphLike) -> Self:
        opened = open_graph(graph)
        if not self._with_other_graph or self._with_other_graph[0] != (opened.digest, opened.folder):
            self._with_other_graph = (opened.digest, opened.folder), type(self)(self.folder, opened, self.loaded)
        return self._with_other_graph[1]

    def answer_rows(self, rows: list[Row], evidence: bool = True, batch_size: int = BATCH_SIZE) -> list[dict[str, Any]]:
        processor, graph, results = self.loaded.processor, self.preparer.graph, []
        already, reasoner = processor.truncated, Reasoner(graph) if graph else None
        probabilities = self.probabilities(rows, batch_size)
        # The code that the first release stored cannot measure a row.
        is_cut = processor.truncated > already and hasattr(processor, "whole_lengths")
        lengths = processor.whole_lengths(rows) if is_cut else [0] * len(rows)
        for row, scores, length, pick in zip(rows, probabilities, lengths, predictions_of(probabilities), strict=True):
            doubts = (reasoner.doubts(question_of(row), pick) if reasoner else []) + self._unread(row, length)
            results.append(choice_result(row["choices"], scores, doubts))
            if evidence:
                results[-1]["evidence"] = self.evidence(row, pick)
        return results

    def _unread(self, row: Row, length: int) -> list[Doubt]:
        """What the processor had to keep from the model."""
        processor, doubts = self.loaded.processor, []
        if self.folder.kind.reads_subgraphs:
            used = {row["relations"][at] for at in set().union(*row["edge_relations"])}
            what = "the model was not trained on these relations, and their facts were left out"
            doubts += left_out(what, used.difference(processor.relations))
            if table := getattr(processor, "_table", None):
                missing = (name for nodes in row["nodes"] for name in nodes if name not in table._row_of)
                doubts += left_out("the model has no vector for these names", missing)
        if self.preparer.reads_passages and self.preparer.graph and not self.preparer.graph.manifest.corpus:
            doubts.append(guess("The answer is a guess, because the model reads passages and this graph has none."))
        if length > processor.max_length:
            doubts.append(guess(f"The model read only {processor.max_length:,} of this question's {length:,} tokens."))
        return doubts

    def probabilities(self, rows: list[Row], batch_size: int) -> list[Scores]:
        with warnings.catch_warnings():  # A typed question may well have no fact that fits it.
            warnings.filterwarnings("ignore", ".*`(facts|triples|passages)`", EmptyColumnWarning)
            return probabilities_of(self.loaded, rows, batch_size)

    def rows(self, questions: Sequence[Question]) -> list[Row]:
        if bare := next((it for it in questions if not it.choices), None):
            raise InputError(f"{excerpt(bare.question)} has no choices, and this model needs them. {NEEDS_LEARN}")
        oracle = self.loaded.processor.oracle
        if oracle and not any(question.reference_explanation for question in questions):
            raise InputError(f"{self.folder.name} is an oracle that reads `{oracle}`. Give one with each question.")
        return self.preparer.rows([replace(question, label=-1, also_right=()) for question in questions])

    def evidence(self, row: Row, prediction: int) -> dict[str, Any]:
        facts = FactScale(self.loaded, row).weigh(prediction)
        graph = self.preparer.graph
        in_choices = [
            [name for name, kind in zip(nodes, types, strict=True) if kind == ANSWER_NODE]
            for nodes, types in zip(row["nodes"], row["node_types"], strict=True)
        ]
        evidence: dict[str, Any] = {
            "concepts": {"question": question_nodes(row), "choices": in_choices},
            "facts": [_described(fact, graph) for fact in facts if fact.worth >= LEAST_EFFECT][:_FACTS_SHOWN],
            "facts_against": [_described(fact, graph) for fact in facts[::-1] if fact.worth <= -LEAST_EFFECT][
                :_FACTS_SHOWN
            ],
        }
        reads = self.loaded.processor.columns
        if {"definitions", "explanation"} & set(reads):  # The generator has read the definitions.
            evidence["definitions"] = row["definitions"]
        if "passages" in reads:
            evidence["passages"] = [text.splitlines() for text in row["passages"]]
        if "explanation" in reads:
            evidence["explanation"] = row["explanation"]
        return evidence | {"note": self._note(row, evidence["concepts"]["question"], in_choices)}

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
            "triples" in self.loaded.processor.columns and self.preparer.ties_facts and any(row["triples"])
        )
        notes = [] if tied else ["No concept of the question is in the graph, so no fact ties it to a choice."]
        known = map(any, zip(in_choices, has_text, strict=True))
        if unlinked := [f'"{choice}"' for choice, is_known in zip(row["choices"], known, strict=True) if not is_known]:
            notes.append(f"Not in the graph, and so scored from the text alone: {', '.join(unlinked)}.")
        return " ".join(notes)


def answerer_for(
    folder: ModelFolder, graph: GraphLike | None = None, loaded: LoadedModel | None = None
) -> RowAnswerer | PathAnswerer:
    return (PathAnswerer.of if folder.kind.follows_paths else RowAnswerer)(folder, graph, loaded)


def with_reasons(
    answerer: RowAnswerer | PathAnswerer,
    questions: Sequence[Question],
    results: Sequence[dict[str, Any]],
    batch_size: int = BATCH_SIZE,
) -> list[dict[str, Any]]:
    """The results with a reason for each choice. An open question has no choices, and its answers have their facts."""
    graph = _graph_of(answerer)
    closed, explained = [at for at, it in enumerate(questions) if it.choices], list(results)
    if graph is None or not closed:
        return explained
    reasoner, asked = Reasoner(graph), [questions[at] for at in closed]
    paths = answerer.followed(asked, batch_size) if isinstance(answerer, PathAnswerer) else [None] * len(asked)
    for at, followed in zip(closed, paths, strict=True):
        explained[at] = results[at] | reasoner.explain(questions[at], results[at]["prediction"], followed)
    return explained


def predict(
    models: ModelNames,
    questions: Any,
    *,
    graph: GraphLike | None = None,
    options: TableOptions | None = None,
    batch_size: int = BATCH_SIZE,
    trust_remote_code: bool = False,
    open: bool = False,
    max_answers: int = MAX_ANSWERS,
    explain: bool = False,
    bf16: bool = False,
    int8: bool = False,
) -> list[dict[str, Any]]:
    """Answer a file, `Dataset`, DataFrame or list of questions with one model or an ensemble, without evidence.

    With `open`, the questions have no choices, and each gets at most `max_answers` answers with their facts.
    `explain` adds `reasons` from the first model's graph. They explain a question's own answer, where it has one.
    `bf16` or `int8` makes DCRN or a reader faster, on a device that supports it. A few close answers will differ.

    >>> predict("runs/dcrn", [{"question": "Where do fish live?", "choices": ["desert", "river"]}])[0]["answer"]
    'river'
    """
    folders = [ModelFolder(name, trust_remote_code) for name in model_names(models)]
    switch = faster_scoring(folders, bf16, int8)
    if open:
        asked = [it.as_question() for it in read_open_questions(questions, options)]
        answerer = open_answerer(models, None if graph is None else open_graph(graph, options), trust_remote_code)
        answers = answerer.answer(asked, True, batch_size, max_answers)
        return [{"id": it.id} | answered for it, answered in zip(asked, answers, strict=True)]
    records, opened = read_questions(questions, options), None if graph is None else open_graph(graph, options)
    first = answerer_for(folders[0], opened)
    members = [_results(first, records, batch_size, switch)]
    members += [_results(answerer_for(folder, opened), records, batch_size, switch) for folder in folders[1:]]
    together = _together(first, records, members) if members[1:] else members[0]
    results = [{"id": it.id} | answered for it, answered in zip(records, together, strict=True)]
    if doubted := sum(bool(it["doubts"]) for it in results):
        logger.warning(f"{doubted:,} of {len(results):,} answers are doubtful. Their `doubts` say why.")
    if explain:
        results = with_reasons(first, records, results, batch_size)
        if differing := [it["id"] for it in results if it.get("agrees_with_key") is False]:
            logger.warning(
                f"The model's pick is not the given answer in {len(differing):,} of {len(results):,} questions: "
                f"{', '.join(differing[:5])}{', ...' * (len(differing) > 5)}. The reasons explain the given answer."
            )
    return results


def _with_vectors_of(graph: KnowledgeGraph | None, folder: ModelFolder, loaded: LoadedModel) -> LoadedModel:
    """A graph that was edited from the model's own has the same node vectors, and those of its new names."""
    trained = folder.manifest.dataset.graph.node_vectors
    if not (graph and trained and getattr(loaded.processor, "use_node_vectors", False)):
        return loaded
    given, processor = graph.manifest.node_vectors, copy(loaded.processor)
    holder = graph.folder if given and given.first_table == trained.first_table else folder.path
    processor.open_node_vectors(holder / NODE_TABLE)
    return loaded._replace(processor=processor)


def _graph_of(answerer: RowAnswerer | PathAnswerer) -> KnowledgeGraph | None:
    return answerer.graph if isinstance(answerer, PathAnswerer) else answerer.preparer.graph


def _results(
    answerer: RowAnswerer | PathAnswerer, questions: Sequence[Question], batch_size: int, switch: Switch | None
) -> list[dict[str, Any]]:
    if isinstance(answerer, PathAnswerer):
        return answerer.answer(questions, False, batch_size)
    if switch:
        switch(answerer.loaded.model)
    parts = (questions[at : at + _QUESTIONS_AT_A_TIME] for at in range(0, len(questions), _QUESTIONS_AT_A_TIME))
    return [it for part in parts for it in answerer.answer_rows(answerer.rows(part), False, batch_size)]


def _together(
    first: RowAnswerer | PathAnswerer, questions: Sequence[Question], members: Sequence[Sequence[dict[str, Any]]]
) -> list[dict[str, Any]]:
    """An ensemble's results. The facts are held against its own pick, and any member's guess is part of it."""
    means = ensemble([[np.array(it["probabilities"]) for it in own] for own in members])
    reasoner, results = Reasoner(graph) if (graph := _graph_of(first)) else None, []
    for question, scores, pick, *answers in zip(questions, means, predictions_of(means), *members, strict=True):
        guesses = [doubt for it in answers for doubt in it["doubts"] if doubt["kind"] == "guess"]
        doubts = reasoner.doubts(question, pick) if reasoner else []
        results.append(choice_result(question.choices, scores, doubts + guesses))
    return results


def _described(fact: WeighedFact, graph: KnowledgeGraph | None) -> dict[str, Any]:
    head, relation, tail = fact.triple
    text, source = (graph.word(*fact.triple), graph.source(*fact.triple)) if graph else (word_fact(*fact.triple), "")
    return {"head": head, "relation": relation, "tail": tail, "source": source, "text": text, "worth": fact.worth}
