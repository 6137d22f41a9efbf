"""Training CPACE's explanation generator."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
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
from tellapart.data_builders.explanations.targets import statements_from_reference
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import right_choices
from tellapart.data_builders.rows import SCHEMA, make_rows, question_of, questions_of
from tellapart.evaluation.metrics import ExplanationOverlap
from tellapart.evaluation.stage_scores import score_explanations
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.reasons.reasoner import Reasoner
from tellapart.inference.stages import StoredRecognizer, generate_explanations
from tellapart.modeling.kinds import OVERLAP_METRICS
from tellapart.modeling.processing_generator import PROMPTS
from tellapart.storage.errors import InputError
from tellapart.storage.manifests import GRAPHS_REASONS, OWN_REFERENCES
from tellapart.trainers.recipes.recipe import GenerationSettings, Recipe
from tellapart.trainers.tasks.task import Sources, Task, hold_out, sample_rows

logger = logging.getLogger(__name__)

_MOST_PROMPT_QUESTIONS = 100
_LEAST_FROM_REFERENCES = 0.1  # The share of questions that must have a kind of statement for it to be learnt from them.
_triple = itemgetter("head", "relation", "tail")


class GeneratorTask(Task):
    @classmethod
    def prepare(cls, recipe: Recipe, dataset: DatasetFolder, sources: Sources) -> Self:
        rows, unmatched = with_references(dataset, sources)
        verdict = has_verdict(recipe)
        usable = _with_an_answer if verdict else _with_a_reference
        own = table_of(usable(rows["train"])).cast(SCHEMA)
        if verdict and (unanswered := sum(it.label < 0 for it in unmatched)):
            logger.warning(f"{unanswered:,} explanations fit no question and bring no answer, so they are left out.")
            unmatched = [it for it in unmatched if it.label >= 0]
        train = as_dataset(pa.concat_tables([own, _retrieved(unmatched, dataset)]))
        dropped = _outside_evaluation(_with_a_reference(train), dataset).count(False)
        dropped += sum(len(_with_a_reference(rows[split])) for split in dataset.evaluation_splits)
        logger.info(f"{dropped:,} explanations are of questions in evaluation splits, and are left out of training.")
        train = _without_kept_apart(train, dataset, sources)
        if not len(train):
            raise InputError(nothing_to_learn_message(recipe, dataset))

        validation: Dataset | None = _with_a_reference(usable(rows["validation"])) or usable(rows["validation"])
        if not validation:
            train, validation = hold_out(train)
        validation = validation and sample_rows(validation, recipe.run.max_validation_questions)
        learnt_from = [Path(it).name for it in sources.explanations] or [OWN_REFERENCES]
        if verdict:
            train, validation, learnt_from = _with_statements(train, validation, recipe, dataset, learnt_from)
        else:
            train = _with_targets(sample_rows(train, recipe.run.max_train_questions))
            validation = validation and _with_targets(validation)
        if "prompt" not in recipe.fields:
            prompts = np.random.default_rng(recipe.fields.get("seed", 42)).integers(len(PROMPTS), size=len(train))
            train = with_column(train, "prompt", prompts.tolist())
        return cls(recipe, dataset, train, validation, facts={"training_data": learnt_from})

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
        if trained.processor.verdict:
            trained.model.generation_config.rivals = settings.rivals
            # Or loading would drop that setting without a word, as one that transformers does not know.
            trained.model.generation_config._from_model_config = False  # noqa: SLF001
        if self.validation is None:
            return {}
        validation = self.validation.remove_columns("statements" if trained.processor.verdict else "target")
        processor, results = trained.processor, {}
        if processor.use_prompt and "prompt" not in self.recipe.fields and settings.prompt_questions > 0:
            rows = sample_rows(validation, min(settings.prompt_questions, _MOST_PROMPT_QUESTIONS)).to_list()
            results["rougeL_by_prompt"] = scores = [_rouge_l(trained, rows, prompt) for prompt in range(len(PROMPTS))]
            processor.prompt = scores.index(max(scores))
            logger.info(f'The best prompt on {len(rows)} held-out questions is "{PROMPTS[processor.prompt]}".')
        results |= score_explanations(generate_explanations(trained, validation), validation.to_list())
        measured = [name for name in ("favours_right", *OVERLAP_METRICS) if results.get(name) is not None]
        shown = ", ".join(f"{name} {100 * results[name]:.1f}" for name in measured)
        logger.info(f"On {results['n']:,} held-out questions: {shown}.")
        return results | {"prompt": processor.prompt}


def has_verdict(recipe: Recipe) -> bool:
    return recipe.fields.get("verdict", False)


def with_references(dataset: DatasetFolder, sources: Sources) -> tuple[dict[str, Dataset], list[Question]]:
    """Each split with `reference_explanation` filled from `--explanations`, and the references that fit no row."""
    rows = {split: dataset.split(split) for split in ("train", *dataset.evaluation_splits)}
    if not sources.explanations:
        return rows, []
    splits = {split: questions_of(table_of(split_rows)) for split, split_rows in rows.items()}
    filled, unmatched = fill_references(splits, sources.explanations, sources.options)
    texts = {split: [question.reference_explanation for question in filled[split]] for split in rows}
    return {split: with_column(rows[split], "reference_explanation", texts[split]) for split in rows}, unmatched


def statement_counts(rows: Dataset, verdict: bool) -> dict[str, int]:
    """For the digest of each question that a generator can learn from, how many texts it teaches."""
    if not verdict:
        return dict.fromkeys(row_digests(_with_a_reference(rows)), 1)
    rows = _with_an_answer(rows)
    counts = (len(_filled(statements_from_reference(row))) for row in _texts_of(rows))
    return dict(zip(row_digests(rows), counts, strict=True))


def _without_kept_apart(rows: Dataset, dataset: DatasetFolder, sources: Sources) -> Dataset:
    """Leaves out the questions of evaluation splits, and those that the reader is to train on."""
    pairs = zip(_outside_evaluation(rows, dataset), row_digests(rows), strict=True)
    return take_rows(rows, [is_outside and digest not in sources.unseen for is_outside, digest in pairs])


def nothing_to_learn_message(recipe: Recipe, dataset: DatasetFolder) -> str:
    if has_verdict(recipe):
        return (
            f"No training question of {dataset.name} has an answer and is outside the evaluation splits. See "
            "`tellapart check` on its file."
        )
    return (
        f"No training question of {dataset.name} has a reference explanation for the generator to learn from. Give "
        "--explanations with a file or a set's name (ecqa), --generator with one that was trained elsewhere, or "
        "train generator-small or cpace-small, which need none."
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


def _with_an_answer(rows: Dataset) -> Dataset:
    return take_rows(rows, [label >= 0 for label in column(rows, "label")])


def _with_statements(
    train: Dataset, validation: Dataset | None, recipe: Recipe, dataset: DatasetFolder, references: list[str]
) -> tuple[Dataset, Dataset | None, list[str]]:
    """The examples, and where their words come from. Questions with the most statements are the first to be taken."""
    statements = list(map(statements_from_reference, _texts_of(train)))
    order = np.random.default_rng(0).permutation(len(train)).tolist()
    taken = sorted(sorted(order, key=lambda at: -len(_filled(statements[at])))[: recipe.run.max_train_questions])
    train, statements = take_rows(train, taken), [statements[at] for at in taken]
    sources = references * any(map(any, statements))
    found = Counter(
        at == label for own, label in zip(statements, column(train, "label"), strict=True) for at in _filled(own)
    )
    lacking = [fits for fits in (True, False) if found[fits] < _LEAST_FROM_REFERENCES * len(train)]
    reasoner = Reasoner(dataset.graph) if lacking else None
    if reasoner:
        what = " or ".join("the right choice" if fits else "a wrong choice" for fits in lacking)
        logger.info(f"Too few references speak of {what}, so the generator learns that from {GRAPHS_REASONS}.")
        sources = [*sources, GRAPHS_REASONS]

    def with_statements(rows: Dataset, found: list[list[str]]) -> Dataset:
        if reasoner:
            found = [_with_reasons(*pair, lacking, reasoner) for pair in zip(found, _texts_of(rows), strict=True)]
        return with_column(rows, "statements", found)

    if validation:
        validation = with_statements(validation, list(map(statements_from_reference, _texts_of(validation))))
    return with_statements(train, statements), validation, sources


def _with_reasons(statements: list[str], row: dict[str, Any], lacking: list[bool], reasoner: Reasoner) -> list[str]:
    """A reason that cites a fact which the generator does not read would teach it to invent facts."""
    reasons = reasoner.explain(question_of(row), row["label"])["reasons"]
    read = {_triple(fact) for own in row["facts"] for fact in own}
    usable = [at for at, it in enumerate(reasons) if read.issuperset(map(_triple, it["facts"]))]
    statements, right = list(statements), right_choices(row)
    for fits in set(lacking) - {at == row["label"] for at in _filled(statements)}:
        if own := [at for at in usable if (at == row["label"] if fits else at not in right)]:
            at = random.Random(row["question"]).choice(own)
            statements[at] = reasons[at]["text"]
    return statements


def _filled(statements: list[str]) -> list[int]:
    return [at for at, text in enumerate(statements) if text]


def _texts_of(rows: Dataset) -> list[dict[str, Any]]:
    names = ["id", "question", "context", "choices", "label", "also_right", "facts", "reference_explanation"]
    return table_of(rows).select(names).to_pylist()


def _with_targets(rows: Dataset) -> Dataset:
    return with_column(rows, "target", column(rows, "reference_explanation"))


def _rouge_l(trained: LoadedModel, rows: list[dict[str, Any]], prompt: int) -> float:
    explanations = generate_explanations(trained, [row | {"prompt": prompt} for row in rows])
    references = [row["reference_explanation"] for row in rows]
    return ExplanationOverlap().compute(predictions=explanations, references=references)["rougeL"]
