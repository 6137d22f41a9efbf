"""Graph, dataset and model folders: their manifest, and checking their files against it."""

import errno
import json
import os
import shutil
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from tellapart.storage.digests import checksum, difference, is_inside, is_sound_text
from tellapart.storage.errors import DamagedError, InputError
from tellapart.storage.manifests import Inventory, Kind, Manifest, Record
from tellapart.storage.outputs import MANIFEST, holder_of, write_text

R = TypeVar("R", bound=Record)
M = TypeVar("M", bound=Manifest)
CARD = "README.md"
CORRECTIONS = "corrections"  # In a graph folder. It holds what was removed, so a shared copy goes without it.
CORRECTIONS_RECORD = "corrections.json"  # In that folder.
FORMAT_VERSION = 1
_COMMAND = {"graph": "tellapart graph", "dataset": "tellapart build", "model": "tellapart train"}
_SYSTEM_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}


def folder_kind(folder: Path) -> str | None:
    """What tellapart stored in `folder`, or None if it stored nothing there."""
    if not (folder / MANIFEST).is_file():
        return None
    if not isinstance(kind := read_json(folder / MANIFEST).get("kind"), str):
        raise damaged(folder / MANIFEST, "is damaged (it names no kind)")
    return kind


def read_inventory(folder: Path, kind: Kind) -> Inventory:
    """The files of a stored folder, after checking its kind and format version."""
    found = folder_kind(folder)
    if found != kind:
        state = f"is a {found} folder" if found else f"has no {MANIFEST}" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {state}. Give a {kind} folder, as written by `{_COMMAND[kind]}`.")
    fields = read_json(folder / MANIFEST)
    if fields.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {fields.get('format_version')}, and this tellapart reads version "
            f"{FORMAT_VERSION}. Upgrade tellapart."
        )
    inventory = _checked(Inventory, fields, folder)
    if outside := [name for name in inventory.files if not is_inside(name)]:
        raise damaged(folder / MANIFEST, f"is damaged (it lists {outside[0]}, which is outside its folder)")
    return inventory


def read_manifest(folder: Path, manifest_class: type[M]) -> M:
    return _checked(manifest_class, read_inventory(folder, manifest_class.kind).model_extra, folder)


def intact_manifest(folder: Path, manifest_class: type[M]) -> M | None:
    """For a run that skips what is done: None unless the folder is there, and whole with all that it holds."""
    try:
        if folder_kind(folder) != manifest_class.kind:
            return None
        check_whole(folder, manifest_class.kind, with_parts=True)
        return read_manifest(folder, manifest_class)
    except DamagedError:
        return None


def check_whole(folder: Path, kind: Kind, with_parts: bool = False) -> None:
    """Refuse a folder in which a file is missing or has changed. Cards, settings and code may have been edited.

    The folders that it holds check their own content when they are opened, so only `with_parts` reads them now.
    """
    inventory = read_inventory(folder, kind)
    parts = tuple(name.removesuffix(MANIFEST) for name in inventory.files if name.endswith(f"/{MANIFEST}"))
    for name, size in inventory.files.items():
        path, own = folder / name, with_parts or not name.startswith(parts)
        if is_correction(name) and not (folder / name.partition(f"{CORRECTIONS}/")[0] / CORRECTIONS).exists():
            continue
        if path.name == CARD or not (state := difference(path, size, inventory.checksums.get(name) if own else None)):
            continue
        if not is_sound_text(path):
            raise damaged(path, state)
        if own:
            warnings.warn(f"{path} was edited, so results may differ from those of the stored {kind}.", stacklevel=1)


def is_correction(name: str) -> bool:
    return CORRECTIONS in PurePosixPath(name).parts[:-1]


def card_is_edited(folder: Path, inventory: Inventory) -> bool:
    card = folder / CARD
    if CARD not in inventory.files or not card.is_file() or not card.read_bytes().strip():
        return False
    return bool(difference(card, inventory.files[CARD], inventory.checksums.get(CARD)))


def damaged(path: Path, state: str) -> DamagedError:
    folder = holder_of(path) or path.parent
    return DamagedError(f"{path} {state}. Copy {folder} again, or make it again with the command that made it.")


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Describe `folder`. Call it last: it lists the files, which is how they are later told from a user's own."""
    files = {name: folder / name for name in files_under(folder) if name != MANIFEST}
    for name in (name for name in files if name.endswith(".npy")):
        try:
            np.load(files[name], mmap_mode="r")
        except (ValueError, EOFError) as error:  # On a full disk, numpy can write an array short without a word.
            raise OSError(errno.ENOSPC, f"{PurePosixPath(name).name} was cut short") from error
    write_json(folder / MANIFEST, manifest_fields(manifest, files))


def manifest_fields(manifest: Manifest, files: Mapping[str, Path | bytes]) -> dict[str, Any]:
    sizes, sums = ({name: measure(content) for name, content in files.items()} for measure in (size_of, checksum))
    inventory = {"kind": manifest.kind, "format_version": FORMAT_VERSION, "files": sizes, "checksums": sums}
    return manifest.as_json() | inventory


def size_of(content: Path | bytes) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, f"is damaged ({error})") from error
    if not isinstance(value, dict):
        raise damaged(path, "is not a file that tellapart wrote")
    return value


def read_progress(path: Path) -> dict[str, Any]:
    """What an earlier run noted of its work. Where the note is missing or damaged, that work is done again."""
    try:
        return read_json(path)
    except (DamagedError, FileNotFoundError):
        return {}


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def link_stored(source: Path, target: Path) -> None:
    """Put a folder's own files in `target`, without its checkpoints or anything that a user added."""
    kind: Any = folder_kind(source)
    if kind:
        check_whole(source, kind, with_parts=True)  # Or the new manifest would vouch for the damage.
    link_files(source, target, [MANIFEST, *read_inventory(source, kind).files] if kind else files_under(source))


def link_files(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        if (source / name).exists():  # A card may have been deleted.
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            link_file(source / name, target / name)


def link_file(source: str | Path, target: str | Path) -> None:
    try:
        # The Hub's cache is made of relative symbolic links, which would dangle anywhere else.
        os.link(Path(source).resolve(), target)
    except OSError:
        shutil.copyfile(source, target)


def files_under(folder: Path) -> list[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.as_posix() for path in paths if _SYSTEM_LITTER.isdisjoint(path.parts))


def _checked(record_class: type[R], fields: Any, folder: Path) -> R:
    try:
        return record_class.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise damaged(folder / MANIFEST, f"is damaged ({'.'.join(map(str, fault['loc']))}: {fault['msg']})") from error
