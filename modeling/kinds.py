"""Each kind of model, described once. Whatever differs between kinds is looked up here."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModel, AutoModelForMultipleChoice, AutoModelForSeq2SeqLM, AutoProcessor

from .modeling_composer import ComposerModel
from .modeling_dcrn import DcrnModel
from .modeling_generator import GeneratorModel
from .modeling_paths import PathsModel
from .modeling_reader import ReaderModel
from .modeling_recognizer import RecognizerModel
from .processing_composer import ComposerProcessor
from .processing_dcrn import DcrnProcessor
from .processing_generator import GeneratorProcessor
from .processing_paths import PathsProcessor
from .processing_reader import ReaderProcessor
from .processing_recognizer import RecognizerProcessor

OVERLAP_METRICS = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "rougeLsum": "ROUGE-Lsum",
    "bleu1": "BLEU-1",
}
_FAVOURS_RIGHT = {"favours_right": "Explanations that favour the right choice"}


@dataclass(frozen=True, kw_only=True)
class ModelKind:
    """The defaults are those of a model that picks a choice.

    `task`, `trainer` and `scorer` lie in the rooms above, so they are given as "module:name", and only those rooms
    resolve them. A kind with no `task` is retired: its stored models open, and no new one is trained.

    Args:
        name: A recipe's `model`. The config's `model_type` is "tellapart-NAME".
        makes: "choice" for a model that `ask`, `predict` and the pipeline can use; else a word for its output.
        reads_subgraphs: Its config and processor take `relations`.
        takes_open: It also answers open questions, which have no choices.
        learns_from: The flag of `tellapart train` that brings its targets, if the dataset may not.
        scorer: For a model that makes no choice, a function from its folder, rows and a dataset to `metrics`.
        metrics: The results that stand for it on the Hub and in a sweep, with their titles.
        card: Its template in `hub_cards/templates`.
    """

    name: str
    model: Any
    processor: Any
    auto_classes: tuple[Any, ...] = (AutoModel, AutoModelForMultipleChoice)
    makes: str = "choice"
    reads_subgraphs: bool = False
    takes_open: bool = False
    learns_from: str | None = None
    task: str = "tellapart.trainers.tasks.choice_task:ChoiceTask"
    trainer: str = "tellapart.trainers.tasks.choice_task:ChoiceTrainer"
    scorer: str = ""
    metrics: Mapping[str, str] = field(default_factory=lambda: {"accuracy": "Accuracy"})
    card: str = "choice_model"
    hub_task: str = "multiple-choice"
    hub_tags: tuple[str, ...] = ()

    @property
    def config(self) -> Any:
        return self.model.config_class

    @property
    def picks_choice(self) -> bool:
        return self.makes == "choice"

    @property
    def generates(self) -> bool:
        return AutoModelForSeq2SeqLM in self.auto_classes


KINDS: dict[str, ModelKind] = {}


def register(kind: ModelKind) -> None:
    """Also with the Auto classes, so that the installed package needs no trust_remote_code."""
    KINDS[kind.name] = kind
    AutoConfig.register(kind.config.model_type, kind.config, exist_ok=True)
    AutoProcessor.register(kind.config, kind.processor, exist_ok=True)
    for auto_class in kind.auto_classes:
        auto_class.register(kind.config, kind.model, exist_ok=True)
    # So that saving also writes the code.
    kind.config.register_for_auto_class()
    kind.model.register_for_auto_class("AutoModel")
    kind.processor.register_for_auto_class()
    # Read now, so that a file edited during a long run does not ship as the code that trained.
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}."):
            source_of(module)


@cache
def source_of(module: object) -> str:
    """A module's text when it was first asked for, which a later edit of its file does not change."""
    return vars(module).get("__source__") or Path(vars(module)["__file__"]).read_text("utf-8")


def kind_of(model: Any) -> ModelKind:
    return KINDS[model.config.model_type.removeprefix("tellapart-").removesuffix("-custom")]


def kinds_that_make(output: str) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.makes == output]


register(ModelKind(name="dcrn", model=DcrnModel, processor=DcrnProcessor, reads_subgraphs=True, card="dcrn"))
register(ModelKind(name="reader", model=ReaderModel, processor=ReaderProcessor, card="reader"))
register(
    ModelKind(
        name="paths",
        model=PathsModel,
        processor=PathsProcessor,
        takes_open=True,
        task="tellapart.trainers.tasks.path_task:PathTask",
        trainer="tellapart.trainers.tasks.path_task:PathTrainer",
        card="paths",
        hub_tags=("knowledge-graph-question-answering",),
    )
)
register(
    ModelKind(
        name="recognizer",
        model=RecognizerModel,
        processor=RecognizerProcessor,
        auto_classes=(AutoModel,),
        makes="concepts",
        learns_from="concept-data",
        task="tellapart.trainers.tasks.recognizer_task:RecognizerTask",
        trainer="tellapart.trainers.tasks.stage_trainers:RecognizerTrainer",
        scorer="tellapart.evaluation.stage_scores:score_recognizer",
        metrics={"accuracy": "Top-three concept accuracy"},
        card="recognizer",
        hub_task="token-classification",
        hub_tags=("cpace",),
    )
)
register(
    ModelKind(
        name="generator",
        model=GeneratorModel,
        processor=GeneratorProcessor,
        auto_classes=(AutoModel, AutoModelForSeq2SeqLM),
        makes="explanation",
        learns_from="explanations",
        task="tellapart.trainers.tasks.generator_task:GeneratorTask",
        trainer="tellapart.trainers.tasks.stage_trainers:GeneratorTrainer",
        scorer="tellapart.evaluation.stage_scores:score_generator",
        metrics=OVERLAP_METRICS | _FAVOURS_RIGHT,
        card="generator",
        hub_task="text-generation",
        hub_tags=("cpace",),
    )
)
register(
    ModelKind(
        name="composer",
        model=ComposerModel,
        processor=ComposerProcessor,
        auto_classes=(AutoModel,),
        makes="explanation",
        task="",
        scorer="tellapart.evaluation.stage_scores:score_generator",
        metrics=_FAVOURS_RIGHT,
        card="composer",
        hub_task="text-generation",
        hub_tags=("cpace",),
    )
)
