"""`tellapart evaluate` as a function."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import torch

from tellapart.data_builders.dataset_folder import DatasetFolder, row_digests, table_of
from tellapart.data_builders.explanations.references import warn_of_blank_references
from tellapart.data_builders.questions.reader import read_open_questions
from tellapart.data_builders.row_schema import Row, right_choices
from tellapart.evaluation.controls import controls_for, sibling_rule, verdict
from tellapart.evaluation.explanation_scores import Simulator, explanation_read_by, load_simulator, measure_explanations
from tellapart.evaluation.metrics import accuracy_of, calibration_error, overlap_scores, paired_test, score_slices
from tellapart.evaluation.open_scores import score_open
from tellapart.evaluation.result_files import write_leaderboard, write_results
from tellapart.evaluation.stage_scores import score_generator, score_stage
from tellapart.evaluation.sweeps.comparison import compare_sweeps, is_sweep
from tellapart.inference.answering import answerer_for, open_answerer
from tellapart.inference.batching import processes
from tellapart.inference.controls import Control
from tellapart.inference.model_folder import ModelFolder, ModelNames, model_names
from tellapart.inference.scoring import BATCH_SIZE, Scores, ensemble, predictions_of, switch_to_bf16
from tellapart.storage.errors import InputError
from tellapart.storage.outputs import check_output
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)

_Scored = dict[Control, list[Scores]]


def evaluate(
    models: ModelNames,
    dataset: Any,
    split: str = "validation",
    *,
    controls: bool = False,
    batch_size: int = BATCH_SIZE,
    bf16: bool = False,
    results: str | Path | None = None,
    leaderboard: str | Path | None = None,
    trust_remote_code: bool = False,
    open: bool = False,
    options: TableOptions | None = None,
    simulator: str | Path | None = None,
) -> dict[str, Any]:
    """Score a model on a split. Given several, the top level is their ensemble, with `models` and `comparisons`.

    Questions that a model trained on are left out of the figures, except in a benchmark or the train split. If there
    are any, `with_overlap` and `without_overlap` give the accuracy both ways.

    `results` and `leaderboard` name CSV files to write. A recognizer or generator is scored by its own metrics.
    Sweep folders are compared across their seeds, under `sweeps` and `comparisons`.

    For a generator, or a model that reads explanations, `explanations` has their measures. `simulator` is a reader of
    explanations, with which those also get their leakage-adjusted simulatability.

    With `open`, `dataset` is a file or rows of open questions with their `answers`, which `options` say how to read.
    The report then has `hits_at_1`, `f1` and `coverage`. A model from `learn` takes any file to be such questions.

    >>> evaluate("runs/dcrn", "runs/csqa", controls=True)["controls"]["no_edges"]
    """
    names = model_names(models)
    check_output(results, "--results", [dataset])
    check_output(leaderboard, "--leaderboard", [results])
    if simulator and (open or any(map(is_sweep, names)) or not any(_explains(ModelFolder(it)) for it in names)):
        raise InputError("--simulator measures explanations. Give a generator, or a model that reads explanations.")
    is_file = isinstance(dataset, str | Path) and Path(dataset).is_file()
    if open or (is_file and ModelFolder(names[0]).kind.takes_open):
        if controls or leaderboard:
            raise InputError("--controls and --leaderboard need questions with choices. Give a dataset folder.")
        questions, folders = read_open_questions(dataset, options), [ModelFolder(it, trust_remote_code) for it in names]
        answerer = open_answerer(folders)
        seen = _seen(folders[0], [it.question for it in questions], (), "given")
        scores = score_open(answerer, questions, batch_size, results, seen)
        return {"model": str(names[0]), "overlap": sum(seen), **scores}
    if any(map(is_sweep, names)):
        if controls or results or leaderboard:
            raise InputError("--controls, --results and --leaderboard need models. Name those in the sweep's `runs`.")
        return compare_sweeps(names, DatasetFolder(dataset), split)
    folders, data = [ModelFolder(name, trust_remote_code) for name in names], DatasetFolder(dataset)
    stored = data.split(split)
    if not len(stored):
        raise InputError(
            f"{data.name} has too few different questions to hold some out as {split}. Build it with --validation "
            "FILE, or give --split train."
        )
    digests, rows = row_digests(stored), table_of(stored).to_pylist()
    seen_by = partial(_seen, questions=[row["question"] for row in rows], digests=digests, which=f"of {split}")
    for folder in folders:
        for feeder in (folder, folder.part("recognizer"), folder.part("generator")):
            if feeder and not feeder.kind.picks_choice and split != "train":
                feeder.refuse_seen(digests, split)
    # A benchmark's figure must compare with published ones, and whoever asks for train knows what it holds.
    keeps_seen = bool(data.manifest.questions.benchmark) or split == "train"
    reader = None
    if simulator:
        reader = load_simulator(stored_reader := ModelFolder(simulator, trust_remote_code), batch_size)
        if any(seen_by(stored_reader)) and not keeps_seen:
            raise InputError(
                f"The simulator {simulator} trained on questions of {split}, so it knows their answers without any "
                "explanation. Train a simulator on this dataset, which leaves those questions out."
            )
    if len(folders) == 1 and not folders[0].kind.picks_choice:
        seen_by(folders[0])
        own = score_generator(folders[0], rows, data, reader) if reader else score_stage(folders[0], rows, data)
        return {"model": folders[0].name, "split": split, **own}
    if not any(map(right_choices, rows)):
        logger.warning(f"No question of {split} has an answer, so there is no accuracy. --leaderboard writes answers.")
    seen_by_each = [seen_by(it) for it in folders]
    seen = list(map(any, zip(*seen_by_each, strict=True)))  # All models are scored on the same questions.
    clean: list[Row] = [row | {"label": -1} if is_seen else row for row, is_seen in zip(rows, seen, strict=True)]
    counted = rows if keeps_seen else clean
    labels = list(map(right_choices, counted))
    controls = controls and any(labels)

    if any(folder.manifest.oracle == "reference_explanation" for folder in folders):
        warn_of_blank_references([row["reference_explanation"] for row in rows], split)

    baselines: dict[str, float] = {}
    if controls and split != "train" and "train" in data.stored_splits:
        train = table_of(data.split("train")).select(["choices", "label"]).to_pylist()
        baselines["sibling_rule"] = accuracy_of(sibling_rule(train, rows), labels)["accuracy"]

    def summary_of(scores: _Scored, measures: dict[str, Any]) -> dict[str, Any]:
        both_ways = (accuracy_of(predictions_of(scores["none"]), list(map(right_choices, it))) for it in (rows, clean))
        return _summary(scores, counted, baselines) | measures | overlap_scores(*both_ways)

    reports, scored = [], list[_Scored]()
    for folder, own_seen in zip(folders, seen_by_each, strict=True):
        # bf16 acts on any device, so that a model can be scored in the precision that it trained in.
        with torch.autocast(processes().device.type, torch.bfloat16, enabled=bf16):
            own_scores, measures = _score(folder, data, rows, controls, batch_size, reader, bf16)
        reports.append(_about(folder, data, split, sum(own_seen)) | summary_of(own_scores, measures))
        scored.append(own_scores)
    together = {name: ensemble([it[name] for it in scored]) for name in scored[0] if all(name in it for it in scored)}
    if processes().is_main_process:
        if results:
            write_results(Path(results), rows, together["none"])
        if leaderboard:
            write_leaderboard(Path(leaderboard), [row["id"] for row in rows], predictions_of(together["none"]))
    if len(folders) == 1:
        return reports[0]
    named = [(folder.name, predictions_of(it["none"])) for folder, it in zip(folders, scored, strict=True)]
    comparisons = [
        {"first": first, "second": second, **paired_test(its, theirs, labels)}
        for (first, its), (second, theirs) in combinations(named, 2)
        if any(labels)
    ]
    summary = {"overlap": sum(seen)} | summary_of(together, {})
    if oracles := [report["oracle"] for report in reports if "oracle" in report]:
        summary["oracle"] = oracles[0]
    return {"model": "ensemble", "split": split, **summary, "models": reports, "comparisons": comparisons}


def _explains(folder: ModelFolder) -> bool:
    return folder.kind.makes == "explanation" or explanation_read_by(folder) is not None


def _score(
    folder: ModelFolder,
    data: DatasetFolder,
    rows: list[Row],
    controls: bool,
    batch_size: int,
    simulator: Simulator | None,
    bf16: bool,
) -> tuple[_Scored, dict[str, Any]]:
    """The probabilities, and the measures of any explanations that the model read."""
    answerer, measures = answerer_for(folder, data.graph if "graph" in data.parts else None), {}
    if bf16:
        switch_to_bf16(answerer.loaded.model)
    rows = answerer.adapted(rows, data)
    if read := explanation_read_by(folder):
        explained: list[Any] = [row for row in rows if dict(row)[read]]
        graph = answerer.graph if answerer.has_graph else None
        measures["explanations"] = measure_explanations([row[read] for row in explained], explained, graph, simulator)
    wanted = controls_for(folder.manifest.knowledge or (), answerer.has_graph, len(rows))
    return answerer.score(rows, wanted if controls else ["none"], batch_size), measures


def _seen(folder: ModelFolder, questions: Sequence[str], digests: Sequence[str], which: str) -> list[bool]:
    if any(seen := folder.trained_on(questions, digests)):
        logger.warning(f"{folder.name} trained on {sum(seen):,} of the {len(seen):,} questions {which}.")
    return seen


def _about(folder: ModelFolder, data: DatasetFolder, split: str, overlap: int) -> dict[str, Any]:
    about = {"model": folder.name, "split": split, "overlap": overlap}
    caveats = {"oracle": folder.manifest.oracle or data.manifest.oracle}
    caveats["explanation_protocol"] = folder.manifest.explanation_protocol
    return about | {key: value for key, value in caveats.items() if value}


def _summary(scored: _Scored, rows: list[Row], baselines: dict[str, float]) -> dict[str, Any]:
    labels, picks = list(map(right_choices, rows)), {name: predictions_of(it) for name, it in scored.items()}
    summary = accuracy_of(true := picks.pop("none"), labels)
    summary |= {"calibration_error": calibration_error(scored["none"], labels), "slices": score_slices(rows, true)}
    if picks:
        controls = {str(name): accuracy_of(it, labels)["accuracy"] for name, it in picks.items()} | baselines
        against_no_edges = paired_test(true, picks["no_edges"], labels)
        summary |= {"controls": controls, "verdict": verdict(summary["accuracy"], controls, against_no_edges)}
    return summary
