"""Training the composer, which learns from answers and needs no reference explanations."""

import logging
from typing import Any, Self

from tellapart.data_builders.dataset_folder import DatasetFolder, column, take_rows
from tellapart.evaluation.stage_scores import score_explanations
from tellapart.inference.model_folder import LoadedModel
from tellapart.inference.stages import generate_explanations
from tellapart.storage.errors import InputError
from tellapart.trainers.recipes.recipe import Recipe
from tellapart.trainers.tasks.generator_task import without_kept_apart
from tellapart.trainers.tasks.task import Sources, Task, sample_rows

logger = logging.getLogger(__name__)


class ComposerTask(Task):
    @classmethod
    def prepare(cls, recipe: Recipe, dataset: DatasetFolder, sources: Sources) -> Self:
        train, validation = (
            take_rows(rows, [label >= 0 for label in column(rows, "label")])
            for rows in map(dataset.split, ("train", "validation"))
        )
        train = without_kept_apart(train, dataset, sources)
        if not len(train):
            raise InputError(
                f"No training question of {dataset.name} has an answer and is outside the evaluation splits. See "
                "`tellapart check` on its file."
            )
        scored = sample_rows(validation, recipe.run.max_validation_questions) if len(validation) else None
        return cls(recipe, dataset, sample_rows(train, recipe.run.max_train_questions), scored)

    def finish(self, trained: LoadedModel) -> dict[str, Any]:
        if self.validation is None:
            return {}
        results = score_explanations(generate_explanations(trained, self.validation), self.validation.to_list())
        logger.info(f"On {results['n']:,} held-out questions, {results['favours_right']:.1%} favour the right choice.")
        return results
