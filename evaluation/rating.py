"""Human rating of explanations (CPACE, Table 7): a blinded sheet out, and a summary of the filled-in copies."""

import logging
import random
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tellapart.data_builders.dataset_folder import DatasetFolder, row_digests, table_of
from tellapart.storage.digests import digest_file, digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import FORMAT_VERSION, read_json, write_json
from tellapart.storage.outputs import check_output, replacing_file
from tellapart.storage.tables.reader import TableOptions, read_table
from tellapart.storage.tables.spreadsheets import write_workbook

logger = logging.getLogger(__name__)

CRITERIA = {
    "relevant": "it is about this question",
    "factual": "it holds true evidence",
    "distinguishing": "it helps to tell the choices apart",
    "grammatical": "it is grammatical",
}
_MARKS = dict.fromkeys(("1", "1.0", "yes", "y", "true"), 1) | dict.fromkeys(("0", "0.0", "no", "n", "false"), 0)
_SHOWN = ("question", "context", "choices", "explanation")

_Marks = dict[str, dict[int, int]]  # By item, then by rater.


def write_rating_sheet(
    datasets: Sequence[str | Path], out: Path, split: str = "validation", questions: int = 100, seed: int = 0
) -> Path:
    """Write the same sample of questions from each explained dataset, shuffled, and return the path of the key."""
    key = out.with_suffix(".key.json")
    if out.suffix.lower() != ".xlsx":
        raise InputError(f"The sheet is a workbook, so {out} needs the ending .xlsx.")
    if taken := [path for path in (out, key) if path.exists()]:
        raise InputError(f"{taken[0]} exists, and ratings may depend on it. Give --out a new name.")
    check_output(out, "--out")
    systems = {str(name): _explained(DatasetFolder(name), split) for name in datasets}
    shared = sorted(set.intersection(*map(set, systems.values())))
    if not shared:
        raise InputError(f"These datasets share no question of {split}. Explain one dataset with each generator.")
    draw = random.Random(seed)
    items = [(name, digest) for digest in draw.sample(shared, min(questions, len(shared))) for name in systems]
    draw.shuffle(items)
    # Each name carries the sheet's digest, so that ratings cannot be read against another sheet's key.
    sheet = digest_value([[digest, name, systems[name][digest]["explanation"]] for name, digest in items])[:6]
    named = {f"item-{sheet}-{number}": item for number, item in enumerate(items, 1)}
    header = [
        "item",
        "question",
        "choices",
        "explanation",
        *(f"{it} (1 if {why}, else 0)" for it, why in CRITERIA.items()),
    ]
    lines = [[name, *_cells(systems[system][digest])] for name, (system, digest) in named.items()]
    owners = {name: system for name, (system, _) in named.items()}
    with replacing_file(key) as partial:  # It is put in place last, so that a failure leaves neither file.
        write_json(partial, {"format_version": FORMAT_VERSION, "systems": list(systems), "items": owners})
        write_workbook(out, [header, *lines], widths=[16, 45, 22, 75, 16, 16, 16, 16])
    logger.info(f"Wrote {out}: {len(items):,} explanations. Give each rater a copy, and keep {key} from them.")
    return key


def summarise_ratings(sheets: Sequence[str | Path], key: Path, options: TableOptions | None = None) -> dict[str, Any]:
    """Each system's share of yes by criterion, and Krippendorff's alpha among the raters. One sheet is one rater."""
    written = read_json(key)
    if "items" not in written:
        raise InputError(
            f"{key} is not a sheet's key. Give --key the .key.json file that was written beside the sheet."
        )
    marks: dict[str, _Marks] = {criterion: defaultdict(dict) for criterion in CRITERIA}
    for rater, sheet in enumerate(sheets):
        for item, criterion, mark in _read_marks(Path(sheet), written["items"], options):
            marks[criterion][item][rater] = mark
    if len({digest_file(Path(sheet)) for sheet in sheets}) < len(sheets):
        logger.warning("Two sheets are the same byte for byte. A copy counts as a rater who agrees with everything.")
    systems = {
        system: {name: _share(own, written["items"], system) for name, own in marks.items()}
        for system in written["systems"]
    }
    return {"raters": len(sheets), "systems": systems, "alpha": {name: _alpha(own) for name, own in marks.items()}}


def _explained(dataset: DatasetFolder, split: str) -> dict[str, dict[str, Any]]:
    if not dataset.manifest.generator:
        raise InputError(f"{dataset.name} has no explanations. Run `tellapart explain` on it first.")
    rows = dataset.split(split)
    return dict(zip(row_digests(rows), table_of(rows).select(_SHOWN).to_pylist(), strict=True))


def _cells(row: dict[str, Any]) -> list[str]:
    return [f"{row['context']} {row['question']}".strip(), "\n".join(row["choices"]), row["explanation"]]


def _read_marks(sheet: Path, items: dict[str, str], options: TableOptions | None) -> list[tuple[str, str, int]]:
    roles = {name: [name] for name in ("item", *CRITERIA)}
    marks, seen = [], set()
    for record in read_table(sheet, roles, required=list(roles), options=options):
        item = record.text("item")
        if item not in items or item in seen:
            fault = "stands twice. Keep one row" if item in seen else "is not in the key. Give this sheet's own --key"
            raise InputError(f'{record.place}: the item "{item}" {fault}.')
        seen.add(item)
        for criterion in CRITERIA:
            if (typed := record.text(criterion)) and typed.lower() not in _MARKS:
                raise InputError(f'{record.place}: {criterion} is "{typed}". Write 1 or 0, or leave it empty.')
            marks += [(item, criterion, _MARKS[typed.lower()])] if typed else []
    if not marks:
        raise InputError(f"{sheet} has no ratings. Give the filled-in copies.")
    if missing := len(items) * len(CRITERIA) - len(marks):
        logger.warning(f"{sheet} lacks {missing:,} of its {len(items) * len(CRITERIA):,} ratings, which are left out.")
    return marks


def _share(marks: _Marks, owners: dict[str, str], system: str) -> float | None:
    """Each explanation counts once, however many rated it."""
    means = [statistics.mean(own.values()) for item, own in marks.items() if owners[item] == system]
    return statistics.mean(means) if means else None


def _alpha(marks: _Marks) -> float | None:
    """None where it is undefined: no item was rated twice, or all such ratings are the same."""
    from nltk.metrics.agreement import AnnotationTask

    compared = [(rater, item, mark) for item, own in marks.items() if len(own) > 1 for rater, mark in own.items()]
    return AnnotationTask(compared).alpha() if len({mark for _, _, mark in compared}) > 1 else None
