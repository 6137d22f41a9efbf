"""What a run needs to know about one kind of model."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from datasets import Dataset

from tellapart.data_builders.dataset_folder import HELD_OUT_SHARE, DatasetFolder, row_digests, take_rows
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.data_builders.questions.records import shuffled
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.storage.digests import digest_file
from tellapart.storage.tables.reader import TableOptions
from tellapart.trainers.recipes.flags import flags_of
from tellapart.trainers.recipes.recipe import Recipe

logger = logging.getLogger(__name__)

_MOST_HELD_OUT = 500


@dataclass(frozen=True)
class Sources:
    """What a run learns from besides its dataset. `unseen` holds digests of training questions that it must not see.

    `stage_store` is a folder in which several CPACE runs share the stages that they have in common. `questions` and
    `wordings` are what `tellapart learn` has read.
    """

    init_from: str | Path | None = None
    explanations: Sequence[str | Path] = ()
    concept_data: Sequence[str | Path] = ()
    generator: str | Path | None = None
    recognizer: str | Path | None = None
    options: TableOptions | None = None
    unseen: Collection[str] = ()
    stage_store: Path | None = None
    questions: Sequence[OpenQuestion] = ()
    wordings: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def digests(self) -> dict[str, Any]:
        """What each flag brings, wherever its files lie. A public set is known by its name."""
        files = {"--explanations": self.explanations, "--concept-data": self.concept_data}
        models = {"--init-from": self.init_from, "--generator": self.generator, "--recognizer": self.recognizer}
        digests: dict[str, Any] = {
            flag: [digest_file(Path(it)) if Path(it).is_file() else str(it) for it in given]
            for flag, given in files.items()
        }
        for flag, name in models.items():
            model = ModelFolder(name) if name else None
            digests[flag] = model and (model if flag == "--init-from" else model.require(flag[2:])).digest
        return digests | {"the table flags": flags_of(self.options)}


@dataclass
class Task:
    """What a kind of model trains on. `facts` go into its manifest, and `parts` are the folders that it holds."""

    recipe: Recipe
    dataset: DatasetFolder
    train: Dataset
    validation: Dataset | None
    best_by: str = "loss"
    relations: Sequence[str] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, Path] = field(default_factory=dict)
    processor_settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def prepare(cls, recipe: Recipe, dataset: DatasetFolder, sources: Sources) -> Self:
        """Make the examples of a run."""
        raise NotImplementedError

    def finish_own_rows(self, trained: LoadedModel, digests: Sequence[str], eval_rows: Any) -> dict[str, Any]:
        """`finish`, for a trainer that a user gave rows of their own. `digests` are those of the training rows."""
        return {}

    def finish(self, trained: LoadedModel) -> dict[str, Any]:
        """Settle what is chosen on validation, and return the results measured there."""
        raise NotImplementedError


def hold_out(rows: Dataset) -> tuple[Dataset, Dataset | None]:
    """Training and validation rows, for a stage whose targets no question of the validation split has."""
    digests = row_digests(rows)
    held = set(shuffled(digests)[: min(int(HELD_OUT_SHARE * len(set(digests))), _MOST_HELD_OUT)])
    if not held:
        return rows, None
    logger.info(f"No validation question has a target, so {len(held):,} training examples are held out.")
    return take_rows(rows, [it not in held for it in digests]), take_rows(rows, [it in held for it in digests])


def sample_rows(rows: Dataset, most: int | None) -> Dataset:
    """The same rows for every recipe and seed, so that runs on a part of a dataset can be compared."""
    if most is None or most >= len(rows):
        return rows
    return take_rows(rows, sorted(np.random.default_rng(0).permutation(len(rows))[:most].tolist()))
