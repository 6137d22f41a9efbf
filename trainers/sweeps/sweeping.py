"""`tellapart sweep` as a function: one recipe over seeds, a grid's rows and folds."""

import gc
import logging
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.evaluation.sweeps.report import SWEEP_FILE, score_run, summarise_row, write_report
from tellapart.hub_cards.cards import is_smaller_than_papers
from tellapart.hub_cards.model_code import differing_code
from tellapart.inference.batching import from_main_process, processes
from tellapart.storage.digests import digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import FORMAT_VERSION, folder_kind, read_json, read_progress, write_json
from tellapart.storage.outputs import MANIFEST, only_writer
from tellapart.storage.tables.reader import TableOptions
from tellapart.trainers.cpace import STAGED
from tellapart.trainers.provenance import command_line, is_defining
from tellapart.trainers.recipes.flags import runnable_command
from tellapart.trainers.recipes.recipe import known_fields, read_recipe, split_notes, warn_of_other_data
from tellapart.trainers.sweeps.folds import fold_folder, write_folds
from tellapart.trainers.sweeps.grid import Grid, GridRow, read_grid
from tellapart.trainers.tasks.task import Sources
from tellapart.trainers.training import TrainingPlan, plan_training

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    row: str
    seed: int
    fold: int | None
    plan: TrainingPlan

    @property
    def name(self) -> str:
        """Its folder under `runs`. The digest keeps apart rows whose names differ only in punctuation."""
        row = "-".join([*re.findall(r"[a-z0-9]+", self.row.lower())[:8], digest_value(self.row)[:4]])
        return f"{row}/seed-{self.seed}" + ("" if self.fold is None else f"-fold-{self.fold + 1}")


def sweep(
    recipe: str | Path,
    dataset: str | Path,
    out: str | Path,
    *,
    seeds: int = 1,
    grid: str | Path | None = None,
    folds: int | None = None,
    dry_run: bool = False,
    init_from: str | Path | None = None,
    explanations: Sequence[str | Path] = (),
    concept_data: Sequence[str | Path] = (),
    generator: str | Path | None = None,
    recognizer: str | Path | None = None,
    options: TableOptions | None = None,
    **overrides: Any,
) -> dict[str, Any]:
    """Train and score every run that is not finished, and return what `out/sweep.json` then holds.

    A run that fails is listed under `failed`, and the others go on. With `dry_run`, only `runs` is returned: each
    one's folder and `train` command. The other arguments are those of `train`.

    >>> sweep("dcrn-small", "runs/csqa", "runs/table5", seeds=3, grid="dcrn-table5")["selected"]
    """
    out, name = Path(out), Path(recipe).name
    if seeds < 1 or (folds is not None and folds < 2):
        raise InputError("Give --seeds 1 or more, and --folds 2 or more.")
    if (out.is_file() or (out.is_dir() and any(out.glob("[!.]*")))) and not (out / SWEEP_FILE).is_file():
        raise InputError(f"{out} is not a sweep. Give --out a new or empty folder.")
    fields, notes = split_notes(read_recipe(recipe))
    table = read_grid(grid) if grid else Grid(name, [GridRow(name, paper=notes.paper)], name)
    sources = Sources(init_from, explanations, concept_data, generator, recognizer, options, stage_store=out / "stages")
    rows = {row.name: _overrides(row, table, fields.get("model", ""), overrides) for row in table.rows}
    first_seed = plan_training(recipe, sources, {"seed": 0} | rows[table.rows[0].name]).final.fields["seed"]
    rows = {row: given | {"seed": first_seed} for row, given in rows.items()}
    # CPACE's earlier stages cost many times what its reader does, so all of the reader's seeds share them.
    seeded = "reader.seed" if fields.get("model") == STAGED else "seed"
    runs = [
        _Run(row, seed, fold, _checked(plan_training(recipe, sources, given | {seeded: seed}), table))
        for seed in range(first_seed, first_seed + seeds)  # Seed by seed, so that a sweep cut short has whole rows.
        for row, given in rows.items()
        for fold in (range(folds) if folds else [None])
    ]
    data = DatasetFolder(dataset)
    other_data = warn_of_other_data(name, notes, data)
    plans = {run.name: run.plan.digest(data) for run in runs}
    for run_name, digest in plans.items():  # Every run would be refused, and the report left empty.
        if read_progress(out / "scores" / f"{run_name}.json").get("plan", digest) != digest:
            raise InputError(
                f"{out} holds a sweep with other settings, code or data: see its sweep.md. Give --out a new folder."
            )
    if dry_run:
        return {"runs": [_planned(run, data, out, folds) for run in runs]}

    flags = {"dataset": dataset, "out": out, "seeds": seeds, "grid": grid, "folds": folds}
    flags = {key: value for key, value in flags.items() if value} | _own_flags(runs[0], rows, overrides)
    changed = any(is_defining(key.rpartition(".")[2]) and key != "seed" for key in overrides)
    report = {
        "format_version": FORMAT_VERSION,
        "title": table.title,
        "command": command_line(recipe, flags, "sweep"),
        "recipe": name,
        "as_in_paper": table.recipe in ("", name) and not (other_data or changed or folds or init_from),
        "dataset_digest": data.digest,
        "dataset": data.manifest.questions.title,
        "smaller_graph_than_papers": is_smaller_than_papers(data.manifest.graph),
        "folds": folds,
        "rows": [],
        "failed": [],
        "differing_code": [],
    }
    runs[0].plan.join_processes()
    processes().wait_for_everyone()  # The others have looked at `out` before it changes.
    with only_writer(out / SWEEP_FILE):  # The lock lies inside, since `out` may be a mount point.
        if processes().is_main_process and not (out / SWEEP_FILE).exists():
            write_report(out, report)
        datasets = write_folds(data, folds, out / "folds") if folds else [data]
        return _run_all(runs, plans, datasets, table, report, out)


def _own_flags(run: _Run, rows: Mapping[str, Mapping[str, Any]], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The user's own flags: those of a run, less what its row and seed added."""
    added = {"reader.seed", *rows[run.row]}
    return {name: value for name, value in run.plan.flags.items() if name not in added} | dict(overrides)


def _overrides(row: GridRow, grid: Grid, model: str, given: Mapping[str, Any]) -> dict[str, Any]:
    own = {**row.fields}
    shared = {**grid.fields}
    if model != STAGED:  # A grid of CPACE's also serves one of its stages alone.
        own, shared = ({name.removeprefix(f"{model}."): it for name, it in part.items()} for part in (own, shared))
    if clash := sorted(flag for flag in given if any(_set_the_same(flag, name) for name in own)):
        raise InputError(f'The grid sets {clash[0]} in its row "{row.name}". Leave --{clash[0]} out, or copy the grid.')
    if any(_set_the_same("seed", name) for name in (*own, *shared, *(given.keys() - {"seed"}))):
        raise InputError("Neither a grid nor a stage can set seed. Give --seeds, and --seed for the first.")
    shared |= given
    if model != STAGED and own.get("model", model) != model:  # A baseline's row has no use for the graph's flags.
        lacking = known_fields(model).keys() - known_fields(own["model"]).keys() | {"model_class"}
        shared = {name: value for name, value in shared.items() if name not in lacking}
    return shared | own


def _set_the_same(first: str, second: str) -> bool:
    """A field with no stage before it is that of every stage, but a plain `backbone` is not the generator's."""
    plain, named = sorted((first, second), key=len)
    return plain == named or (plain == named.rpartition(".")[2] and named != "generator.backbone")


def _checked(plan: TrainingPlan, grid: Grid) -> TrainingPlan:
    if plan.final.fields.get("push_to_hub"):
        raise InputError("Each run would push over the last. Leave --push_to_hub out, and `tellapart push` the best.")
    varied = {name.partition(".")[0] for it in grid.rows for name in it.fields}
    for stage in ("generator", "recognizer"):
        if stage in varied and getattr(plan.sources, stage):
            raise InputError(f"The grid changes the {stage}, so it has to train one. Leave --{stage} out.")
    return plan


def _planned(run: _Run, data: DatasetFolder, out: Path, folds: int | None) -> dict[str, Any]:
    folder = out / "runs" / run.name
    dataset = fold_folder(out / "folds", run.fold or 0, folds) if folds else data.name
    command = runnable_command(run.plan.name, {"dataset": dataset, "out": folder, **run.plan.flags})
    return {"folder": str(folder), "trained": bool(folder_kind(folder)), "command": command}


def _run_all(
    runs: list[_Run],
    plans: dict[str, str],
    datasets: list[DatasetFolder],
    grid: Grid,
    report: dict[str, Any],
    out: Path,
) -> dict[str, Any]:
    scores: dict[str, dict[str, Any]] = {}
    # A run that has taken the whole process down twice goes last, so that it cannot hold up the others.
    deaths = from_main_process(lambda: {run.name: _starts(out, run) for run in runs})
    for number, run in enumerate(sorted(runs, key=lambda run: deaths[run.name] >= 2), 1):
        logger.info(f"Run {number} of {len(runs)}: {run.row}, {run.name.rpartition('/')[2]}.")
        _count_starts(out, run, deaths[run.name] + 1)
        try:
            scores[run.name] = _train_and_score(run, datasets[run.fold or 0], out, plans[run.name])
        except Exception as error:
            if processes().num_processes > 1 and not isinstance(error, InputError):
                raise  # It may be this process's alone, and the others would wait for it for ever.
            reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            logger.error(f"{run.name} failed, and the other runs go on. {reason}")
            report["failed"].append({"run": run.name, "error": reason})
        _count_starts(out, run, 0)
        gc.collect()
        torch.cuda.empty_cache()
        report["rows"] = [summarise_row(row.name, row.paper, _whole_seeds(row, runs, scores)) for row in grid.rows]
        report["differing_code"] = differing_code(it["code"] for it in scores.values())
        if processes().is_main_process:
            write_report(out, report)
    return from_main_process(lambda: read_json(out / SWEEP_FILE))


def _train_and_score(run: _Run, dataset: DatasetFolder, out: Path, plan: str) -> dict[str, Any]:
    folder = out / "runs" / run.name
    run.plan.run(dataset, folder)
    if processes().is_main_process:  # Nothing resumes from these, and they would fill the disk.
        for model in [folder, *(out / "stages").glob("[!.]*")]:
            for checkpoint in model.glob("checkpoints/checkpoint-*") if (model / MANIFEST).is_file() else ():
                shutil.rmtree(checkpoint)
    scored_on = DatasetFolder(folder / "dataset") if run.plan.staged else dataset
    return score_run(folder, scored_on, out / "scores" / f"{run.name}.json", plan)


def _whole_seeds(row: GridRow, runs: list[_Run], scores: Mapping[str, Any]) -> dict[int, dict[str, Any]]:
    """The scores by run name, for each of the row's seeds whose every fold is done."""
    names: dict[int, list[str]] = {}
    for run in runs:
        if run.row == row.name:
            names.setdefault(run.seed, []).append(run.name)
    return {seed: {it: scores[it] for it in own} for seed, own in names.items() if all(it in scores for it in own)}


def _starts(out: Path, run: _Run) -> int:
    return read_progress(out / "scores" / f"{run.name}.unfinished").get("starts", 0)


def _count_starts(out: Path, run: _Run, starts: int) -> None:
    path = out / "scores" / f"{run.name}.unfinished"
    if processes().is_main_process:
        write_json(path, {"starts": starts}) if starts else path.unlink()
