"""`OUT/checkpoints`: which run it belongs to, and where that run can go on from."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tellapart.storage.digests import checksum, difference
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind, intact_manifest, read_json, read_progress, write_json
from tellapart.storage.manifests import ModelManifest
from tellapart.storage.replacing import set_aside

STAGES = "stages"
_RUN = "run.json"
_WHOLE = "whole.json"


class Checkpoint(NamedTuple):
    path: Path
    step: int
    is_last: bool  # Training ended here, at its last step or early.
    is_unscored: bool  # The evaluation that was due here never ended.


def claim_folder(out: Path, run: Mapping[str, Any], write: bool, stages: bool = False) -> None:
    """Record the run (or CPACE's earlier `stages`) in `out`, or check that it is what was begun there."""
    folder = out / "checkpoints"
    record = folder / STAGES / _RUN if stages else folder / _RUN
    if folder.exists() and not (folder / _RUN).is_file() and any(it.name != STAGES for it in folder.glob("[!.]*")):
        raise InputError(f"{folder} holds files that tellapart did not write. Give --out a new or empty folder.")
    begun = read_progress(record) or None
    if not begun and folder_kind(out) and not intact_manifest(out, ModelManifest):
        set_aside(out, keep=[folder.name])  # Nothing shows whether this is the run that made it.
    if begun != run and (folder_kind(out) or last_checkpoint(folder)):
        changed = sorted(key for key in {*begun, *run} if begun.get(key) != run.get(key)) if begun else []
        differences = "".join(
            f"; {key} was {_shown(begun or {}, key)} and is now {_shown(run, key)}" for key in changed
        )
        raise InputError(f"{out} holds another run{differences}. Give --out a new folder, or delete this one first.")
    if write:
        write_json(record, run)


def mark_cut_off(checkpoint: Path) -> None:
    (checkpoint / _WHOLE).unlink(missing_ok=True)


def mark_whole(checkpoint: Path, is_last: bool, is_unscored: bool) -> None:
    files = [path for path in checkpoint.iterdir() if path.is_file()]
    sizes, sums = {it.name: it.stat().st_size for it in files}, {it.name: checksum(it, sampled=True) for it in files}
    write_json(checkpoint / _WHOLE, {"is_last": is_last, "is_unscored": is_unscored, "sizes": sizes, "checksums": sums})


def last_checkpoint(folder: Path) -> Checkpoint | None:
    """The latest checkpoint whose save finished."""
    marks = {path: read_json(path / _WHOLE) for path in folder.glob("checkpoint-*") if _is_whole(path)}
    found = [
        Checkpoint(path, int(path.name.removeprefix("checkpoint-")), mark["is_last"], mark.get("is_unscored", False))
        for path, mark in marks.items()
    ]
    return max(found, key=lambda checkpoint: checkpoint.step, default=None)


def remove_cut_off(folder: Path) -> None:
    """Left in place, a cut-off checkpoint would count towards `save_total_limit` and push out a whole one."""
    for path in folder.glob("checkpoint-*"):
        if not _is_whole(path):
            shutil.rmtree(path)


def _is_whole(checkpoint: Path) -> bool:
    whole = read_progress(checkpoint / _WHOLE)
    sizes, sums = whole.get("sizes", {}), whole.get("checksums", {})
    return bool(sizes) and not any(difference(checkpoint / it, sizes[it], sums.get(it), sampled=True) for it in sizes)


def _shown(run: Mapping[str, Any], key: str) -> str:
    return "unset" if run.get(key) is None else str(run[key])
