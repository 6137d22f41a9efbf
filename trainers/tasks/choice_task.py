"""Training DCRN or a reader on a dataset folder."""

import logging
import random
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from multiprocessing import RawValue
from typing import Any, Self, cast

import pyarrow.compute as pc
import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import EvalPrediction, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from tellapart.data_builders.dataset_folder import DatasetFolder, column, row_digests, table_of, take_rows
from tellapart.data_builders.explanations.references import warn_of_blank_references
from tellapart.data_builders.row_schema import right_choices, with_one_right
from tellapart.evaluation.metrics import accuracy_of, calibration_error, fit_temperature
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.scoring import predictions_of, score_rows, to_probabilities
from tellapart.modeling.choice_scoring import answer_losses
from tellapart.modeling.graph_batch import BRIDGE_NODE, QUESTION_NODE
from tellapart.modeling.row_processor import EmptyColumnWarning
from tellapart.storage.errors import InputError
from tellapart.trainers.exporting import refuse_undoing_edits
from tellapart.trainers.loop.base_trainer import TellapartTrainer
from tellapart.trainers.recipes.recipe import Protocol, Recipe
from tellapart.trainers.tasks.task import Sources, Task, sample_rows

logger = logging.getLogger(__name__)

_EDGES = ("edge_heads", "edge_tails", "edge_relations")


class Withholding(TrainerCallback):
    """A collator that takes knowledge from a `share` of the questions, without a look at their labels.

    Half of those lose all their edges and their explanation, and some of these their passages too. In the others each
    choice is as likely as not to link to nothing. The draw depends on the seed, the epoch and the question alone, so it
    is the same after a resume and however a batch is split.
    """

    def __init__(self, collate: Callable[[list[Any]], Any], share: float, seed: int, epoch: int = 0) -> None:
        self.collate, self.share, self.seed = collate, share, seed
        self._epoch = RawValue("i", epoch)  # In shared memory, or workers that outlive an epoch would never see it end.

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._epoch.value = int(state.epoch or 0)

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> Any:
        withheld = [self.withheld(row) for row in rows]
        if all(new is old for new, old in zip(withheld, rows, strict=True)):
            return self.collate(withheld)
        with warnings.catch_warnings(action="ignore", category=EmptyColumnWarning):
            return self.collate(withheld)

    def withheld(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        chance = random.Random(repr([self.seed, self._epoch.value, row["question"], row["choices"]]))
        if chance.random() >= self.share:
            return row
        # Only the columns that the row has, since users may bring rows of their own.
        changed = {name: list(value) if isinstance(value, list) else value for name, value in row.items()}
        from_all, with_passages = chance.random() < 0.5, chance.random() < 0.5
        if from_all and "explanation" in changed:  # Which is made of that knowledge.
            changed["explanation"] = ""
        for choice in range(len(row["choices"])):
            if from_all:
                _clear(changed, choice, "triples", "facts", *_EDGES, *["passages"] * with_passages)
                _keep_nodes(changed, choice, lambda kind: kind != BRIDGE_NODE)
            elif chance.random() < 0.5:
                _clear(changed, choice, "triples", "facts", "definitions")
                _keep_nodes(changed, choice, lambda kind: kind == QUESTION_NODE)
        return changed


def _clear(row: dict[str, Any], choice: int, *columns: str) -> None:
    for name in columns:
        if name in row:
            row[name][choice] = row[name][choice][:0]


def _keep_nodes(row: dict[str, Any], choice: int, wanted: Callable[[int], bool]) -> None:
    """Cut a choice's subgraph down to the nodes of some types and the edges among them."""
    if "node_types" not in row:
        return
    kept = [node for node, kind in enumerate(row["node_types"][choice]) if wanted(kind)]
    place = {node: position for position, node in enumerate(kept)}
    for name in ("nodes", "node_types"):
        row[name][choice] = [row[name][choice][node] for node in kept]
    edges = zip(*(row[name][choice] for name in _EDGES), strict=True)
    among = [(place[head], place[tail], relation) for head, tail, relation in edges if head in place and tail in place]
    for part, name in enumerate(_EDGES):
        row[name][choice] = [edge[part] for edge in among]


_STEPS_TO_LEAVE_CHANCE = 200
_MADE_BY = {
    "explanation": "Run `tellapart explain` on it first, or train cpace-small",
    "passages": "Build it from a graph made with --corpus",
    "reference_explanation": "Build it with --explanations",
}


class ChoiceTrainer(TellapartTrainer):
    """Trains DCRN or a reader on dataset rows, and reports accuracy.

    >>> ChoiceTrainer(model, TellapartArguments("out"), processing_class=processor, train_dataset=rows).train()
    """

    def __init__(self, model: nn.Module, args: TrainingArguments, *, processing_class: Any, **kwargs: Any) -> None:
        kwargs.setdefault("compute_metrics", self._accuracy)
        super().__init__(model, args, processing_class=processing_class, **kwargs)
        if self.dataset_folder:
            refuse_undoing_edits(getattr(model, "_source", None), dataset := DatasetFolder(self.dataset_folder))
            cast(Any, model)._trains_on(dataset.path)  # noqa: SLF001
        self._loss_and_chance = torch.zeros(2, device=self.args.device)
        self._warned_of_chance = False
        self._right_choices: list[list[int]] = []

    def get_train_dataloader(self) -> Any:
        collate = self.data_collator
        self.data_collator: Callable[..., Any] = partial(_collate_for_training, collate)
        if share := self.args.withhold_knowledge:
            self.data_collator = withholding = Withholding(self.data_collator, share, self.args.seed)
            self.remove_callback(Withholding)
            self.add_callback(withholding)
        try:
            return super().get_train_dataloader()
        finally:
            self.data_collator = collate

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        self._right_choices = list(map(right_choices, dataloader.dataset))
        return super().evaluation_loop(dataloader, *args, **kwargs)

    def compute_loss(
        self, model: nn.Module, inputs: Any, return_outputs: bool = False, num_items_in_batch: Tensor | None = None
    ) -> Any:
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if model.training:
            answer_loss = answer_losses(outputs.logits.detach(), inputs["labels"]).sum()
            recent = torch.stack([answer_loss, inputs["choice_mask"].sum(1).log().sum()])
            self._loss_and_chance = 0.98 * self._loss_and_chance + recent
        # Only logits go on: the other outputs are ragged, and gathering those would abort a distributed run.
        return (loss, {"logits": outputs.logits}) if return_outputs else loss

    def prediction_step(self, model: nn.Module, inputs: Any, prediction_loss_only: bool, **_: Any) -> Any:
        # A batch may have no labelled row, and every batch must give the same outputs.
        inputs = {"labels": torch.full((len(inputs["choice_mask"]),), -1), **inputs}
        return super().prediction_step(model, inputs, prediction_loss_only)

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs and self.state.global_step >= min(_STEPS_TO_LEAVE_CHANCE, self.state.max_steps):
            loss, chance = self._loss_and_chance.tolist()
            if loss > 0.98 * chance and not self._warned_of_chance:
                self._warned_of_chance = True
                logger.warning(
                    f"After {self.state.global_step} steps the loss is still at chance, ln(number of choices). Try "
                    "another --learning_rate or --new_layers_learning_rate, a lower --sdc_weight or more steps, and "
                    "see with `tellapart check` that the answers were read correctly."
                )
        super().log(logs, *args, **kwargs)

    def _accuracy(self, prediction: EvalPrediction) -> dict[str, Any]:
        labels = prediction.label_ids.tolist()
        in_order = labels == [next(iter(right), -1) for right in self._right_choices]  # A user's sampler may not be.
        result = accuracy_of(prediction.predictions.argmax(1).tolist(), self._right_choices if in_order else labels)
        return {"accuracy": result["accuracy"]} if result["n"] else {}


def _collate_for_training(collate: Callable[..., Any], rows: list[Any]) -> Any:
    return collate(list(map(with_one_right, rows)))


class ChoiceTask(Task):
    @classmethod
    def prepare(cls, recipe: Recipe, dataset: DatasetFolder, sources: Sources) -> Self:
        train = _labelled(dataset.split("train"), "train")
        if train is None:
            raise InputError(
                f"No training question of {dataset.name} has an answer. See `tellapart check` on its file."
            )
        recipe = _with_passages_if_any(recipe, dataset)
        for name in (*recipe.fields.get("knowledge", ()), recipe.fields.get("oracle")):
            if name in _MADE_BY and not any(map(any, column(train, name))):
                raise InputError(f"{recipe.name} reads `{name}`, which is empty in {dataset.name}. {_MADE_BY[name]}.")
        facts = {}
        # A protocol that is asked for holds whatever the model reads, so that the rows of a table share questions.
        asked = recipe.run.explanation_protocol and "generator" in dataset.parts
        if asked or "explanation" in recipe.fields.get("knowledge", ()):
            train, facts["explanation_protocol"] = _without_leaks(train, dataset, recipe.run.explanation_protocol)
        train = sample_rows(train, recipe.run.max_train_questions)
        earlier = ModelFolder(sources.init_from).trained_questions if sources.init_from else ()
        validation = _labelled(dataset.unseen("validation", earlier), "validation")
        if recipe.fields.get("oracle"):
            for split, rows in (("train", train), ("validation", validation)):
                warn_of_blank_references(column(rows, "reference_explanation") if rows else [], split)
        return cls(
            recipe,
            dataset,
            train,
            validation and sample_rows(validation, recipe.run.max_validation_questions),
            best_by="accuracy",
            relations=_relations_on_edges(train),
            facts=facts,
            parts=dataset.parts,
        )

    def finish_own_rows(self, trained: LoadedModel, digests: Sequence[str], eval_rows: Any) -> dict[str, Any]:
        if "explanation" in trained.processor.knowledge:
            if "generator" not in self.dataset.parts:
                raise InputError(f"The model reads explanations, and {self.dataset.name} has none. Give its dataset.")
            folds = self.dataset.manifest.explanation_protocol == "folds"
            seen = ModelFolder(self.dataset.parts["generator"]).count_seen(digests)
            self.facts = {"explanation_protocol": "folds" if folds else "paper" if seen else "disjoint"}
        # Of several named sets, none is the obvious one.
        labelled = (
            [] if isinstance(eval_rows, dict) else [it for it in eval_rows or () if it.get("label") not in (None, -1)]
        )
        self.validation, self.parts = Dataset.from_list(labelled) if labelled else None, self.dataset.parts
        return self.finish(trained)

    def finish(self, trained: LoadedModel) -> dict[str, Any]:
        if self.validation is None:
            return {}
        logits, labels = score_rows(trained, self.validation), list(map(right_choices, self.validation))
        temperature = trained.model.config.calibration_temperature = fit_temperature(logits, labels)
        probabilities = to_probabilities(logits, temperature)
        results = accuracy_of(predictions_of(probabilities), labels)
        logger.info(f"Validation accuracy: {results['accuracy']:.1%} of {results['n']:,} questions.")
        return results | {"calibration_error": calibration_error(probabilities, labels), "temperature": temperature}


def _with_passages_if_any(recipe: Recipe, dataset: DatasetFolder) -> Recipe:
    """One recipe serves graphs with and without a corpus, and the model says truly what it reads."""
    knowledge = recipe.fields.get("knowledge", ())
    if dataset.settings.choice_passages or "passages" not in knowledge or "knowledge" in recipe.overrides:
        return recipe
    return replace(recipe, fields={**recipe.fields, "knowledge": [name for name in knowledge if name != "passages"]})


def _relations_on_edges(rows: Dataset) -> list[str]:
    """Any other relation's weights would stay random, and be used without a word."""
    table, used = table_of(rows), set()
    for names, edges in zip(table["relations"], table["edge_relations"], strict=True):
        used.update(names.values.take(pc.unique(edges.values.flatten())).to_pylist())
    return sorted(used)


def _without_leaks(train: Dataset, dataset: DatasetFolder, asked: Protocol | None) -> tuple[Dataset, str]:
    """The rows whose explanations came from a generator that never saw them, and the protocol that this amounts to."""
    if dataset.manifest.explanation_protocol == "folds":
        return train, "folds"
    generator = ModelFolder(dataset.parts["generator"])
    unseen = [digest not in generator.trained_questions for digest in row_digests(train)]
    if all(unseen):
        return train, "disjoint"
    if asked == "paper":
        return train, "paper"
    if asked == "folds" or not any(unseen):
        raise InputError(
            f"The generator of {dataset.name} trained on {unseen.count(False):,} of its {len(unseen):,} training "
            "questions. Train cpace-small, which keeps the two apart, or give --explanation_protocol paper."
        )
    logger.info(
        f"{unseen.count(False):,} questions that the generator trained on are left out of the reader's training."
    )
    return take_rows(train, unseen), "disjoint"


def _labelled(rows: Dataset, split: str) -> Dataset | None:
    labelled = [label >= 0 for label in column(rows, "label")]
    if not all(labelled):
        logger.warning(f"{labelled.count(False):,} questions of {split} have no answer, and are left out.")
        rows = take_rows(rows, labelled)
    return rows if len(rows) else None
