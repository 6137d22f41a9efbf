"""A sweep's results: each row's mean and spread over seeds, as JSON, Markdown and a plot."""

import re
import statistics
import warnings
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tellapart.data_builders.dataset_folder import DatasetFolder, column, row_digests, table_of, take_rows
from tellapart.data_builders.row_schema import right_choices
from tellapart.evaluation.metrics import accuracy_of
from tellapart.evaluation.stage_scores import NoTargetsError, score_stage
from tellapart.hub_cards.cards import escaped, one_line, shell_block
from tellapart.inference.answering import answerer_for
from tellapart.inference.batching import from_main_process, processes
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.scoring import ensemble, predictions_of
from tellapart.modeling.kinds import OVERLAP_METRICS
from tellapart.storage.folders import read_progress, write_json
from tellapart.storage.migrations import migrated_answers
from tellapart.storage.outputs import replacing_file, write_text

SPLITS = ("validation", "test")
SWEEP_FILE = "sweep.json"
MEASURES = {"validation": "Dev", "test": "Test", **OVERLAP_METRICS, "concepts": "Top-three concepts"}
_SELECTS_BY = ("validation", "rougeL", "concepts")  # All are measured on dev.
_FIGURE = re.compile(r"\d+(\.\d+)?")

Answers = dict[str, list[Any]]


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
    measured = [name for name in stage.kind.metrics if figures.get(name) is not None]
    return {stage.kind.makes if name == "accuracy" else name: figures[name] for name in measured}


def summarise_row(name: str, paper: Mapping[str, str], seeds: Mapping[int, Mapping[str, Any]]) -> dict[str, Any]:
    """`seeds` holds each seed's scores by run: one run, or one for each fold."""
    runs = [scores for own in seeds.values() for scores in own.values()]
    row: dict[str, Any] = {"name": name, "paper": dict(paper), "seeds": list(seeds), "measures": {}}
    row["runs"] = [list(own) for own in seeds.values()]
    if not runs:
        return row
    for split in dict.fromkeys(split for run in runs for split in run["answers"]):
        answers = [joined_folds(list(own.values()), split) for own in seeds.values()]
        together = accuracy_of(ensemble_predictions(answers), answers[0]["right"])
        by_seed = [accuracy_of(ensemble_predictions([it]), it["right"])["accuracy"] for it in answers]
        row["measures"][split] = _over_seeds(by_seed) | {"ensemble": together}
        row["measures"][split]["overlap"] = max(sum(it["seen"]) for it in answers)
    for figure in runs[0]["figures"]:
        values = [statistics.mean(it["figures"][figure] for it in own.values()) for own in seeds.values()]
        row["measures"][figure] = _over_seeds(values)
    return row | {key: runs[0][key] for key in ("oracle", "explanation_protocol")}


def joined_folds(runs: Sequence[Mapping[str, Any]], split: str) -> Answers:
    # A fold may have no unseen question.
    folds = [migrated_answers(run["answers"][split]) for run in runs if split in run["answers"]]
    return {key: [it for fold in folds for it in fold[key]] for key in folds[0]}


def ensemble_predictions(seeds: Sequence[Answers]) -> list[int]:
    return predictions_of(ensemble([list(map(np.array, answers["probabilities"])) for answers in seeds]))


def _over_seeds(values: list[float]) -> dict[str, Any]:
    return {"mean": statistics.mean(values), "std": statistics.stdev(values) if values[1:] else None, "values": values}


def write_report(out: Path, report: Mapping[str, Any]) -> None:
    report = {**report, "selected": _selected(report["rows"])}
    write_json(out / SWEEP_FILE, report)
    write_text(out / "sweep.md", as_markdown(report) + "\n![The same figures](sweep.png)\n")
    _plot(out / "sweep.png", report)


def as_markdown(report: Mapping[str, Any]) -> str:
    rows, columns = report["rows"], {"": [_row_name(row, report["selected"]) for row in report["rows"]]}
    columns["Seeds"] = [str(len(row["seeds"])) for row in rows]
    for name in _measures_of(report):
        measured = [row["measures"].get(name) for row in rows]
        columns[MEASURES[name]] = [_spread(it) if it else "not run" for it in measured]
        if name in SPLITS and any(row["seeds"][1:] for row in rows):
            columns[f"{MEASURES[name]}, ensemble"] = [_interval(it["ensemble"]) if it else "" for it in measured]
        if any(name in row["paper"] for row in rows):
            columns[f"{MEASURES[name]}, paper"] = [escaped(row["paper"].get(name, "")) for row in rows]
    table = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    lines = [f"# {escaped(report['title'])}", "", shell_block(report["command"]), ""]
    lines += ["| " + " | ".join(cells) + " |" for cells in table]
    lines += ["", " ".join(_notes(report))]
    if report["failed"]:
        lines += ["", "These runs failed:", ""]
        lines += [f"- {escaped(it['run'])}: {escaped(it['error'])}" for it in report["failed"]]
    return "\n".join(lines) + "\n"


def _notes(report: Mapping[str, Any]) -> list[str]:
    notes = [
        f"{escaped(report['recipe'])} on {escaped(report['dataset'])}, in percent.",
        "± is the standard deviation over seeds, and brackets are 95% intervals over questions.",
    ]
    if report["folds"]:
        notes.append(f"Test joins the {report['folds']} folds, and dev joins a part held out for each.")
    if report["rows"][1:]:
        shared = "each fold's dev is in another's test, so its test figure is slightly optimistic"
        caveat = shared if report["folds"] else "test played no part in that"
        notes.append(f"The row in bold is the best on dev, oracles aside; {caveat}.")
    for split in SPLITS:
        if seen := max((row["measures"].get(split, {}).get("overlap", 0) for row in report["rows"]), default=0):
            notes.append(f"**The models trained on {seen:,} of the questions of {MEASURES[split].lower()}.**")
    if report["differing_code"]:
        notes.append(
            f"**The runs trained under different versions of {escaped(', '.join(report['differing_code']))}.**"
        )
    if protocols := sorted({row.get("explanation_protocol") for row in report["rows"]} - {None}):
        notes.append(f"The explanation protocol is {' and '.join(protocols)}.")
    if any(row["paper"] for row in report["rows"]):
        if not report["as_in_paper"]:
            notes.append("The paper's figures are for other settings or data, so they do not compare.")
        if report["smaller_graph_than_papers"]:
            notes.append("The graph is smaller than the papers'.")
    return notes


def _measures_of(report: Mapping[str, Any]) -> list[str]:
    return [name for name in MEASURES if any(name in row["measures"] for row in report["rows"])]


def _selected(rows: Sequence[Mapping[str, Any]]) -> str | None:
    fair = [row for row in rows if row["measures"] and not row["oracle"]] or rows
    for measure in _SELECTS_BY:
        if scored := [row for row in fair if measure in row["measures"]]:
            return max(scored, key=lambda row: row["measures"][measure]["mean"])["name"]
    return None


def _row_name(row: Mapping[str, Any], selected: str | None) -> str:
    name = escaped(row["name"]) + " (oracle)" * bool(row.get("oracle"))
    return f"**{name}**" if row["name"] == selected else name


def _spread(measure: Mapping[str, Any]) -> str:
    if measure["std"] is not None:
        return f"{100 * measure['mean']:.1f} ± {100 * measure['std']:.1f}"
    return _interval(measure["ensemble"]) if "ensemble" in measure else f"{100 * measure['mean']:.1f}"


def _interval(scores: Mapping[str, Any]) -> str:
    return "{:.1f} [{:.1f}, {:.1f}]".format(*(100 * it for it in (scores["accuracy"], *scores["interval"])))


def _plot(path: Path, report: Mapping[str, Any]) -> None:
    from matplotlib.figure import Figure

    rows, names = report["rows"], _measures_of(report)
    figure = Figure(figsize=(3 + 3 * len(names), 1.6 + 0.35 * len(rows)), layout="constrained")
    figure.suptitle(one_line(report["title"]), parse_math=False)
    panels = figure.subplots(1, max(len(names), 1), sharey=True, squeeze=False)[0]
    panels[0].set_yticks(range(len(rows)), [one_line(row["name"]) for row in rows], parse_math=False)
    panels[0].set_ylim(max(len(rows), 1) - 0.5, -0.5)
    for panel, name in zip(panels, names, strict=False):
        panel.set_xlabel(f"{MEASURES[name]} (%)")
        panel.grid(axis="x", alpha=0.3)
        for place, row in enumerate(rows):
            if measure := row["measures"].get(name):
                _draw(panel, place, measure)
            if paper := _FIGURE.match(str(row["paper"].get(name, ""))):
                panel.plot(float(paper[0]), place, "D", color="tab:orange", label="the paper")
    named = {label: it for panel in panels for it, label in zip(*panel.get_legend_handles_labels(), strict=True)}
    if named:
        figure.legend(named.values(), named.keys(), loc="outside lower center", ncols=len(named), frameon=False)
    with warnings.catch_warnings(), replacing_file(path) as partial:
        warnings.filterwarnings("ignore", "Glyph")  # The tables have the names whole.
        figure.savefig(partial, format="png", dpi=120)


def _draw(panel: Any, place: int, measure: Mapping[str, Any]) -> None:
    mean = 100 * measure["mean"]
    if measure["std"] is not None:
        panel.errorbar(mean, place, xerr=100 * measure["std"], fmt="o", color="tab:blue", label="mean and deviation")
    elif "ensemble" in measure:
        reach = [[abs(100 * end - mean)] for end in measure["ensemble"]["interval"]]
        panel.errorbar(mean, place, xerr=reach, fmt="s", color="tab:blue", label="one seed, 95% interval")
    else:
        panel.plot(mean, place, "s", color="tab:blue", label="one seed")
