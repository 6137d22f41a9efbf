"""Typed questions in, answers with evidence out: `Answerer` and `predict`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from tellapart.data_builders.questions.reader import read_open_questions, read_questions, typed_question
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.inference.base_answerer import NEEDS_LEARN, BaseAnswerer, as_trained
from tellapart.inference.batching import processes
from tellapart.inference.model_folder import LoadedModel, ModelFolder, ModelNames, model_names, stored_source
from tellapart.inference.path_answering import PathAnswerer
from tellapart.inference.reasons.reasoner import Reasoner
from tellapart.inference.results import MAX_ANSWERS, Result, choice_result
from tellapart.inference.row_answering import RowAnswerer
from tellapart.inference.scoring import BATCH_SIZE, ensemble, gains_from_bf16, predictions_of, switch_to_bf16
from tellapart.modeling.kinds import kinds_that_make
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)

_ANSWERERS: dict[str, Callable[..., BaseAnswerer]] = {"paths": PathAnswerer}  # Other kinds of model read rows.


class Answerer:
    """A trained model that answers typed questions, with evidence. `pipeline("multiple-choice")` wraps one.

    Args:
        model: A model folder or a Hub id.
        graph: A graph folder, a file or list of triples, or tables, in place of the model's own graph.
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
        `reading` and `sparql` say what was looked up. `declined`, `not_understood` and `suggestions` explain a decline.
        """
        if isinstance(inputs, Mapping | str):
            return self([inputs], evidence, batch_size, max_answers, explain=explain)[0]
        questions = [typed_question(row, f"Question {number}", explain) for number, row in enumerate(inputs, 1)]
        return list(map(dict, self._core.answer(questions, evidence, batch_size, max_answers, explain)))

    @classmethod
    def _wrapping(cls, core: BaseAnswerer) -> Self:
        answerer = cls.__new__(cls)
        answerer._core = core  # noqa: SLF001
        return answerer


def answerer_for(
    folder: ModelFolder, graph: GraphLike | None = None, loaded: LoadedModel | None = None
) -> BaseAnswerer:
    """`graph` stands in for the model's own, and `loaded` spares loading the model again."""
    folder = folder.require(*kinds_that_make("choice"))
    if graph is not None:
        opened: KnowledgeGraph | None = as_trained(open_graph(graph), folder)
    else:
        opened = KnowledgeGraph(folder.path / "graph") if folder_kind(folder.path / "graph") else None
    loaded = folder.adopt(loaded) if loaded else folder.load(processes().device)
    return _ANSWERERS.get(folder.kind.name, RowAnswerer)(loaded, opened, folder)


def open_answerer(folders: Sequence[ModelFolder], graph: GraphLike | None = None) -> BaseAnswerer:
    if folders[1:]:
        raise InputError("Open questions take one model, not an ensemble. Give one.")
    if not folders[0].kind.takes_open:
        raise InputError(f"{folders[0].name} needs choices. {NEEDS_LEARN}")
    return answerer_for(folders[0], graph)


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
) -> list[dict[str, Any]]:
    """Answer a file, `Dataset`, DataFrame or list of questions with one model or an ensemble, without evidence.

    With `open`, the questions have no choices, and each gets at most `max_answers` answers with their facts.
    `explain` adds `reasons` from the first model's graph. They explain a question's own answer, where it has one.
    `bf16` makes DCRN or a reader faster, on a device that supports it. A few close answers will differ.

    >>> predict("runs/dcrn", [{"question": "Where do fish live?", "choices": ["desert", "river"]}])[0]["answer"]
    'river'
    """
    folders = [ModelFolder(name, trust_remote_code) for name in model_names(models)]
    bf16, opened = bf16 and gains_from_bf16(folders), None if graph is None else open_graph(graph, options)
    if open:
        asked = [it.as_question() for it in read_open_questions(questions, options)]
        answers = open_answerer(folders, opened).answer(asked, True, batch_size, max_answers)
        return [{"id": it.question.id} | it for it in answers]
    records = read_questions(questions, options)

    def answered_by(answerer: BaseAnswerer) -> list[Result]:
        if bf16:
            switch_to_bf16(answerer.loaded.model)
        return answerer.answer(records, False, batch_size)

    results = answered_by(first := answerer_for(folders[0], opened))
    if folders[1:]:
        results = _together(first.graph, [results, *(answered_by(answerer_for(it, opened)) for it in folders[1:])])
    if doubted := sum(bool(it["doubts"]) for it in results):
        logger.warning(f"{doubted:,} of {len(results):,} answers are doubtful. Their `doubts` say why.")
    if explain:
        results = first.with_reasons(results)
    if differing := [it.question.id for it in results if it.get("agrees_with_key") is False]:
        logger.warning(
            f"The model's pick is not the given answer in {len(differing):,} of {len(results):,} questions: "
            f"{', '.join(differing[:5])}{', ...' * (len(differing) > 5)}. The reasons explain the given answer."
        )
    return [{"id": it.question.id} | it for it in results]


def _together(graph: KnowledgeGraph, members: Sequence[Sequence[Result]]) -> list[Result]:
    """An ensemble's results. The facts are held against its own pick, and any member's guess is part of it."""
    means = ensemble([[np.array(it["probabilities"]) for it in own] for own in members])
    reasoner, results = Reasoner(graph), []
    for scores, pick, answers in zip(means, predictions_of(means), zip(*members, strict=True), strict=True):
        guesses = [doubt for it in answers for doubt in it["doubts"] if doubt["kind"] == "guess"]
        result = choice_result(answers[0].question, scores, reasoner.doubts(answers[0].question, pick) + guesses)
        result.followed = answers[0].followed
        results.append(result)
    return results
