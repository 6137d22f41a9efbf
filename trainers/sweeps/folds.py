"""Cross-validation: a dataset's questions dealt into folds, each of which is the test split once."""

import logging
from pathlib import Path

import pyarrow as pa

from tellapart.data_builders.dataset_folder import (
    HELD_OUT_SHARE,
    DatasetFolder,
    as_dataset,
    column,
    row_digests,
    table_of,
    take_rows,
    write_dataset,
)
from tellapart.data_builders.questions.records import shuffled
from tellapart.inference.batching import processes
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.errors import InputError
from tellapart.storage.folders import intact_manifest
from tellapart.storage.manifests import DatasetManifest

logger = logging.getLogger(__name__)


def write_folds(dataset: DatasetFolder, count: int, out: Path) -> list[DatasetFolder]:
    """Pools the answered questions of every split."""
    rows = as_dataset(pa.concat_tables(table_of(dataset.stored(split)) for split in dataset.stored_splits))
    rows = take_rows(rows, [label >= 0 for label in column(rows, "label")])
    digests = row_digests(rows)
    for part in sorted(dataset.parts.keys() - {"graph"}):
        ModelFolder(dataset.parts[part]).refuse_seen(digests, "cross-validated")
    # A repeated question stays in one fold.
    fold_of = {digest: position % count for position, digest in enumerate(shuffled(digests))}
    if len(fold_of) < max(count, 4):
        raise InputError(f"{dataset.name} has {len(fold_of)} answered questions, too few for {count} folds.")
    logger.info(f"Cross-validating all {len(rows):,} answered questions of {', '.join(dataset.stored_splits)}.")
    folders = [fold_folder(out, fold, count) for fold in range(count)]
    for fold, folder in enumerate(folders):
        written = (earlier := intact_manifest(folder, DatasetManifest)) and earlier.folded_from == dataset.digest
        if not written and processes().is_main_process:
            split_of = _splits_of(fold_of, fold, count)
            splits = {
                split: [table_of(take_rows(rows, [split_of[it] == split for it in digests]))]
                for split in ("train", "validation", "test")
            }
            questions = dataset.manifest.questions
            questions = questions.changed(title=f"{questions.title}, fold {fold + 1} of {count} of all its splits")
            origin = dataset.manifest.changed(questions=questions, folded_from=dataset.digest)
            write_dataset(folder, splits, origin, dataset.parts, dataset.question_concepts)
    processes().wait_for_everyone()
    return [DatasetFolder(folder) for folder in folders]


def fold_folder(out: Path, fold: int, count: int) -> Path:
    return out / f"fold-{fold + 1}-of-{count}"


def _splits_of(fold_of: dict[str, int], fold: int, count: int) -> dict[str, str]:
    """Validation comes from the next fold, so that no question counts twice when the folds' figures are joined."""
    splits = {digest: "test" if own == fold else "train" for digest, own in fold_of.items()}
    size = max(round(HELD_OUT_SHARE * sum(own != fold for own in fold_of.values())), 1)
    following = [digest for digest, own in fold_of.items() if own == (fold + 1) % count]
    return splits | dict.fromkeys(following[:size], "validation")
