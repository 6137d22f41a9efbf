"""Training CPACE's explanation generator."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from datasets import Dataset

from tellapart.data_builders.dataset_folder import (
    DatasetFolder,
    EvaluationQuestions,
    as_dataset,
    column,
    row_digests,
    table_of,
    take_rows,
    with_column,
)
from tellapart.data_builders.explanations.references import fill_references
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import SCHEMA, make_rows, questions_of
from tellapart.evaluation.metrics import ExplanationOverlap
from tellapart.evaluation.stage_scores import score_explanations
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.stages import StoredRecognizer, generate_explanations
from tellapart.modeling.kinds import OVERLAP_METRICS
from tellapart.modeling.processing_generator import PROMPTS
from tellapart.storage.errors import InputError
from tellapart.storage.manifests import OWN_REFERENCES
from tellapart.trainers.recipes.recipe import GenerationSettings, Recipe
from tellapart.trainers.tasks.task import Sources, Task, hold_out, sample_rows

logger = logging.getLogger(__name__)

_MOST_PROMPT_QUESTIONS = 100


class GeneratorTask(Task):
    @classmethod
    def prepare(cls, recipe: Recipe, dataset: DatasetFolder, sources: Sources) -> Self:
        rows, unmatched = with_references(dataset, sources)
        own = table_of(_with_a_reference(rows["train"])).cast(SCHEMA)
        train = as_dataset(pa.concat_tables([own, _retrieved(unmatched, dataset)]))
        dropped = _outside_evaluation(train, dataset).count(False)
        dropped += sum(len(_with_a_reference(rows[split])) for split in dataset.evaluation_splits)
        logger.info(f"{dropped:,} explanations are of questions in evaluation splits, and are left out of training.")
        train = without_kept_apart(train, dataset, sources)
        if not len(train):
            raise InputError(no_references_message(dataset))

        validation: Dataset | None = _with_a_reference(rows["validation"])
        if not validation:
            train, validation = hold_out(train)
        train = _with_targets(sample_rows(train, recipe.run.max_train_questions))
        if "prompt" not in recipe.fields:
            prompts = np.random.default_rng(recipe.fields.get("seed", 42)).integers(len(PROMPTS), size=len(train))
            train = with_column(train, "prompt", prompts.tolist())
        return cls(
            recipe,
            dataset,
            train,
            validation and _with_targets(sample_rows(validation, recipe.run.max_validation_questions)),
            facts={"training_data": [Path(it).name for it in sources.explanations] or [OWN_REFERENCES]},
        )

    def finish_own_rows(self, trained: LoadedModel, digests: Sequence[str], eval_rows: Any) -> dict[str, Any]:
        decodes = trained.model.generation_config.max_new_tokens is not None
        return {} if decodes else self.finish(trained)  # Which sets the default decoding.

    def finish(self, trained: LoadedModel) -> dict[str, Any]:
        settings = GenerationSettings(**self.recipe.fields_of(GenerationSettings))
        trained.model.generation_config.update(
            max_new_tokens=settings.max_new_tokens,
            max_length=None,
            min_length=None,
            num_beams=settings.num_beams,
            early_stopping=settings.num_beams > 1,
            no_repeat_ngram_size=settings.no_repeat_ngram_size,
            repetition_penalty=settings.repetition_penalty,
            length_penalty=1.0,
            do_sample=False,
        )
        if self.validation is None:
            return {}
        validation = self.validation.remove_columns("target")
        processor, results = trained.processor, {}
        if processor.use_prompt and "prompt" not in self.recipe.fields and settings.prompt_questions > 0:
            rows = sample_rows(validation, min(settings.prompt_questions, _MOST_PROMPT_QUESTIONS)).to_list()
            results["rougeL_by_prompt"] = scores = [_rouge_l(trained, rows, prompt) for prompt in range(len(PROMPTS))]
            processor.prompt = scores.index(max(scores))
            logger.info(f'The best prompt on {len(rows)} held-out questions is "{PROMPTS[processor.prompt]}".')
        results |= score_explanations(generate_explanations(trained, validation), validation.to_list())
        shown = ", ".join(f"{name} {100 * results[name]:.1f}" for name in OVERLAP_METRICS)
        logger.info(f"On {results['n']:,} held-out questions: {shown}.")
        return results | {"prompt": processor.prompt}


def with_references(dataset: DatasetFolder, sources: Sources) -> tuple[dict[str, Dataset], list[Question]]:
    """Each split with `reference_explanation` filled from `--explanations`, and the references that fit no row."""
    rows = {split: dataset.split(split) for split in ("train", *dataset.evaluation_splits)}
    if not sources.explanations:
        return rows, []
    splits = {split: questions_of(table_of(split_rows)) for split, split_rows in rows.items()}
    filled, unmatched = fill_references(splits, sources.explanations, sources.options)
    texts = {split: [question.reference_explanation for question in filled[split]] for split in rows}
    return {split: with_column(rows[split], "reference_explanation", texts[split]) for split in rows}, unmatched


def without_kept_apart(rows: Dataset, dataset: DatasetFolder, sources: Sources) -> Dataset:
    """Leaves out the questions of evaluation splits, and those that the reader is to train on."""
    pairs = zip(_outside_evaluation(rows, dataset), row_digests(rows), strict=True)
    return take_rows(rows, [is_outside and digest not in sources.unseen for is_outside, digest in pairs])


def no_references_message(dataset: DatasetFolder) -> str:
    return (
        f"No training question of {dataset.name} has a reference explanation for the generator to learn from. Give "
        "--explanations with a file or a set's name (ecqa), or --generator with one that was trained elsewhere."
    )


def _outside_evaluation(rows: Dataset, dataset: DatasetFolder) -> list[bool]:
    kept_apart, questions = EvaluationQuestions(dataset), questions_of(table_of(rows))
    return [not kept_apart.split_of(it.id, it.question, it.choices, it.context_digest) for it in questions]


def _retrieved(questions: list[Question], dataset: DatasetFolder) -> pa.Table:
    if not questions:
        return SCHEMA.empty_table()
    recognize = StoredRecognizer(ModelFolder(dataset.parts["recognizer"])) if "recognizer" in dataset.parts else None
    # The generator reads no subgraph, and e-SNLI's half a million would fill the memory.
    settings = replace(dataset.settings, max_nodes=2)
    return make_rows(questions, dataset.graph, settings, recognize)


def _with_a_reference(rows: Dataset) -> Dataset:
    return take_rows(rows, [bool(text) for text in column(rows, "reference_explanation")])


def _with_targets(rows: Dataset) -> Dataset:
    return with_column(rows, "target", column(rows, "reference_explanation"))


def _rouge_l(trained: LoadedModel, rows: list[dict[str, Any]], prompt: int) -> float:
    explanations = generate_explanations(trained, [row | {"prompt": prompt} for row in rows])
    references = [row["reference_explanation"] for row in rows]
    return ExplanationOverlap().compute(predictions=explanations, references=references)["rougeL"]
