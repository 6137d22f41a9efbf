"""Training CPACE's concept recognizer."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from datasets import Dataset

from tellapart.data_builders.dataset_folder import DatasetFolder, EvaluationQuestions, as_dataset, column, table_of
from tellapart.data_builders.explanations.concept_data import MarkedText, mark_concepts, read_concept_data
from tellapart.data_builders.questions.records import Question
from tellapart.evaluation.stage_scores import concept_accuracy
from tellapart.inference.model_folder import LoadedModel
from tellapart.inference.stages import recognize_concepts
from tellapart.storage.digests import question_digest
from tellapart.storage.errors import InputError
from tellapart.storage.manifests import OWN_CONCEPTS
from tellapart.trainers.recipes.recipe import Recipe
from tellapart.trainers.tasks.task import Sources, Task, hold_out, sample_rows

logger = logging.getLogger(__name__)


class RecognizerTask(Task):
    @classmethod
    def prepare(cls, recipe: Recipe, dataset: DatasetFolder, sources: Sources) -> Self:
        own = _marked(dataset, "train")
        texts = [
            *own,
            *(text for source in sources.concept_data for text in read_concept_data(source, sources.options)),
        ]
        kept_apart = EvaluationQuestions(dataset)
        train, validation, dropped = dict[str, MarkedText](), dict[str, MarkedText](), 0
        for text in texts:
            digest = question_digest(text.question, text.choices)
            if split := kept_apart.split_of(text.id, text.question, text.choices):
                dropped += 1
                if split == "validation":
                    validation[digest] = text
            elif text.spans:
                train.setdefault(digest, text)
        logger.info(f"{dropped:,} texts are questions of evaluation splits, and are left out of training.")
        if not train:
            raise InputError(
                f"{dataset.name} has no question_concept to train on. Give --concept-data FILE, or a set's name."
            )
        validation |= {question_digest(text.question, text.choices): text for text in _marked(dataset, "validation")}
        train_rows = _rows(list(train.values()))
        train_rows, validation_rows = (
            (train_rows, _rows(list(validation.values()))) if validation else hold_out(train_rows)
        )
        return cls(
            recipe,
            dataset,
            sample_rows(train_rows, recipe.run.max_train_questions),
            validation_rows and sample_rows(validation_rows, recipe.run.max_validation_questions),
            facts={"training_data": [OWN_CONCEPTS] * bool(own) + [Path(it).name for it in sources.concept_data]},
        )

    def finish(self, trained: LoadedModel) -> dict[str, Any]:
        if self.validation is None:
            return {}
        questions = [Question(row["id"], row["question"], row["choices"]) for row in self.validation]
        results = concept_accuracy(recognize_concepts(trained, questions), column(self.validation, "concepts"))
        logger.info(f"One of the top three concepts is right for {results['accuracy']:.1%} of {results['n']:,} texts.")
        return results


def _marked(dataset: DatasetFolder, split: str) -> list[MarkedText]:
    rows = table_of(dataset.split(split)).select(["id", "question", "choices"]).to_pylist()
    concepts = [dataset.question_concepts.get(question_digest(row["question"], row["choices"])) for row in rows]
    return [
        mark_concepts(row["question"], [it], row["choices"], row["id"])
        for row, it in zip(rows, concepts, strict=True)
        if it
    ]


def _rows(texts: list[MarkedText]) -> Dataset:
    return as_dataset(pa.Table.from_pylist([asdict(text) for text in texts]))
