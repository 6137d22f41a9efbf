"""`evaluate` on sweeps: their rows that were best on dev, compared across seeds from the answers that they keep."""

import logging
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from scipy.stats import ttest_ind_from_stats

from tellapart.data_builders.dataset_folder import DatasetFolder, column, row_digests
from tellapart.evaluation.metrics import paired_test
from tellapart.evaluation.sweeps.report import SWEEP_FILE, Answers, ensemble_predictions, joined_folds
from tellapart.hub_cards.model_code import differing_code
from tellapart.storage.errors import InputError
from tellapart.storage.folders import read_json

logger = logging.getLogger(__name__)


def is_sweep(name: str | Path) -> bool:
    return (Path(name) / SWEEP_FILE).is_file()


def compare_sweeps(names: Sequence[str | Path], dataset: DatasetFolder, split: str) -> dict[str, Any]:
    """The top level is the first sweep. A comparison has Welch's test over seeds, and McNemar's of the ensembles."""
    if others := [name for name in names if not is_sweep(name)]:
        raise InputError(f"{others[0]} is not a sweep. Give only sweeps, or only models, such as those in SWEEP/runs.")
    opened = [_open(Path(name), dataset, split) for name in names]
    if files := differing_code(it for name in names for it in _code_of(Path(name))):
        logger.warning(f"These runs trained under different versions of {', '.join(files)}.")
    comparisons = []
    for (first, its), (second, theirs) in combinations(opened, 2):
        if _asked(its[0]) != _asked(theirs[0]):
            raise InputError(
                f"{first['model']} and {second['model']} scored different questions on {split}. Sweep both on the "
                "same questions, with the same --folds."
            )
        ensembles = paired_test(ensemble_predictions(its), ensemble_predictions(theirs), its[0]["right"])
        comparisons.append(
            {"first": first["model"], "second": second["model"], "difference": first["accuracy"] - second["accuracy"]}
            | {"p_value": _welch(first, second), "ensembles": ensembles}
        )
    return opened[0][0] | {"sweeps": [summary for summary, _ in opened], "comparisons": comparisons}


def _open(folder: Path, dataset: DatasetFolder, split: str) -> tuple[dict[str, Any], list[Answers]]:
    report = read_json(folder / SWEEP_FILE)
    row = next((row for row in report["rows"] if row["name"] == report["selected"]), None)
    if row is None or split not in row["measures"]:
        raise InputError(f"{folder} has no finished run with answers on {split}. See {folder / 'sweep.md'}.")
    seeds = [joined_folds([read_json(folder / "scores" / f"{it}.json") for it in own], split) for own in row["runs"]]
    splits = map(dataset.stored, dataset.stored_splits) if report["folds"] else [dataset.split(split)]
    offered = {pair for rows in splits for pair in zip(row_digests(rows), column(rows, "label"), strict=True)}
    rescore = f"To score it on {dataset.name}, name models in {folder / 'runs'}."
    if not offered.issuperset(_asked(seeds[0])):
        raise InputError(f"{folder} was swept on other questions or answers. {rescore}")
    if report["dataset_digest"] != dataset.digest:
        logger.warning(f"The figures of {folder} are from another build of these questions. {rescore}")
    measure = row["measures"][split]
    if seen := measure["overlap"]:
        logger.warning(f"The models of {folder} trained on {seen:,} of the questions of {split}.")
    summary = {"model": str(folder), "split": split, "row": row["name"], "accuracy": measure["mean"]}
    summary |= {"std": measure["std"], "by_seed": measure["values"], "n": len(seeds[0]["labels"]), "overlap": seen}
    summary["ensemble"] = measure["ensemble"]
    return summary | {key: row[key] for key in ("oracle", "explanation_protocol") if row[key]}, seeds


def _asked(answers: Answers) -> list[tuple[str, int]]:
    return list(zip(answers["questions"], answers["labels"], strict=True))


def _code_of(folder: Path) -> list[dict[str, str]]:
    names = [name for row in read_json(folder / SWEEP_FILE)["rows"] for own in row["runs"] for name in own]
    return [read_json(folder / "scores" / f"{name}.json")["code"] for name in names]


def _welch(first: dict[str, Any], second: dict[str, Any]) -> float | None:
    """None where there is no spread to measure: a single seed, or seeds that all agree."""
    if first["std"] is None or second["std"] is None or not first["std"] + second["std"]:
        return None
    moments = [value for it in (first, second) for value in (it["accuracy"], it["std"], len(it["by_seed"]))]
    return float(ttest_ind_from_stats(*moments, equal_var=False).pvalue)
