"""What a sweep keeps of one trained run: its answer to each question, so that nothing is scored twice."""

from itertools import compress
from pathlib import Path
from typing import Any

import torch

from tellapart.data_builders.dataset_folder import DatasetFolder, column, row_digests, table_of, take_rows
from tellapart.data_builders.right_choices import right_choices
from tellapart.evaluation.stage_scores import NoTargetsError, score_stage
from tellapart.inference.answering import answerer_for
from tellapart.inference.batching import from_main_process, processes
from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.folders import read_progress, write_json

SPLITS = ("validation", "test")


def score_run(folder: Path, dataset: DatasetFolder, saved: Path, plan: str) -> dict[str, Any]:
    """`answers` has each answered split's questions, labels and probabilities; `figures` has a stage's own metrics.

    `plan` is the digest of the run's settings, which is kept with them.
    """
    model = ModelFolder(folder, trust_remote_code=True)  # The sweep has just trained it, from the user's own recipe.
    inputs = [model.digest, dataset.digest]
    scores = from_main_process(lambda: read_progress(saved))
    if scores.get("inputs") != inputs:
        # In the precision of training, so that dev agrees with the model's card.
        with torch.autocast(processes().device.type, torch.bfloat16, model.manifest.training.precision == "bf16"):
            answers = _answers(model, dataset) if model.kind.picks_choice else {}
        scores = {"inputs": inputs, "answers": answers, "figures": _stage_figures(model, dataset)}
        scores |= {"plan": plan, "code": model.code_digests}
        scores |= {"oracle": model.manifest.oracle, "explanation_protocol": model.manifest.explanation_protocol}
        if processes().is_main_process:
            write_json(saved, scores)
    return scores


def _answers(model: ModelFolder, dataset: DatasetFolder) -> dict[str, Any]:
    answerer, answers = answerer_for(model), {}
    for split in dataset.evaluation_splits:
        digests = row_digests(whole := dataset.split(split))
        seen = set(compress(digests, model.trained_on(column(whole, "question"), digests)))
        kept = dataset.unseen(split, seen)
        kept = take_rows(kept, [label >= 0 for label in column(kept, "label")])
        if rows := table_of(kept).to_pylist():
            answers[split] = {
                "ids": column(kept, "id"),
                "questions": row_digests(kept),
                "seen": [digest in seen for digest in row_digests(kept)],
                "labels": column(kept, "label"),
                "right": list(map(right_choices, rows)),
                "probabilities": [scores.tolist() for scores in answerer.score(rows)["none"]],
            }
    return answers


def _stage_figures(model: ModelFolder, dataset: DatasetFolder) -> dict[str, float]:
    """On the validation split where it has targets, or else on what the stage held out of its training."""
    stage = model.part("generator") if model.kind.picks_choice else model
    if stage is None:
        return {}
    try:
        figures = score_stage(stage, table_of(dataset.split("validation")).to_pylist(), dataset)
    except NoTargetsError:
        figures = stage.manifest.results
    # A stage's accuracy goes by the name of what it makes, to keep it apart from that of answers.
    return {stage.kind.makes if name == "accuracy" else name: figures[name] for name in stage.kind.metrics if figures}
