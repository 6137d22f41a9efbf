"""Replacing a stored folder without losing a user's files, and without ever leaving it half written."""

import codecs
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import huggingface_hub
import yaml

from tellapart.storage.digests import digest_file, digest_value
from tellapart.storage.errors import DamagedError, InputError, first_few
from tellapart.storage.folders import (
    CARD,
    card_is_edited,
    files_under,
    folder_kind,
    intact_manifest,
    link_file,
    link_files,
    read_inventory,
    read_manifest,
    write_manifest,
)
from tellapart.storage.manifests import DatasetManifest, GraphManifest, Kind, Manifest, ModelManifest
from tellapart.storage.outputs import MANIFEST, beside, flush_to_disk, holder_of, only_writer, writing
from tellapart.storage.progress import is_main_process

logger = logging.getLogger(__name__)

# What a run keeps in its output folder that is no part of the model.
WORK_FOLDERS = ("checkpoints", "dataset")
_MANIFESTS: dict[str, type[Manifest]] = {"graph": GraphManifest, "dataset": DatasetManifest, "model": ModelManifest}
# What a card's metadata says of the files and the scores, which would be false of any other folder.
_RENEWED = ("configs", "model-index")
_TERMS = re.compile(rb'"(?:license|dictionary_credit)": ".*"')
_METADATA = re.compile(rb"---\r?\n(.*?\n)---\r?\n", re.DOTALL)


def check_replaceable(out: Path, kind: Kind, keep: Sequence[str] = (), inputs: Iterable[object] = ()) -> None:
    """Refuse `out` unless replacing it loses only an older folder of this kind. Sub-folders in `keep` are not lost.

    A damaged folder is moved aside, unless it holds one of the command's `inputs`, of which only paths count.
    """
    target = out.resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{out} is a file. Give --out a new or empty folder.")
    if Path.cwd().is_relative_to(target) or target.is_mount():
        raise InputError(f"{out} is in use as a working folder or mount point. Give --out a new folder inside it.")
    if (holder := holder_of(target / MANIFEST)) not in (None, target):
        raise InputError(f"{out} is a part of {holder}. Give --out a new or empty folder.")
    with only_writer(out):
        restore_if_killed(out)
        try:
            _refuse_others_files(out, kind, keep)
        except DamagedError:
            if any(Path(it).resolve().is_relative_to(target) for it in inputs if isinstance(it, str | Path)):
                raise
            set_aside(out, keep)  # Without a manifest, its files cannot be told from a user's.


def restore_if_killed(out: Path) -> None:
    """Put a folder back if a run died between the two renames of `replacing_folder`."""
    target = out.resolve()
    if is_main_process() and not target.exists() and beside(target, "previous").exists():
        with only_writer(out, wait=True):  # The run may be alive.
            if not target.exists():
                beside(target, "previous").rename(target)


def set_aside(out: Path, keep: Sequence[str]) -> None:
    """Move a damaged folder out of the way, but for the sub-folders in `keep`."""
    if not is_main_process():
        return
    place = target = out.resolve()
    if (target.parent / MANIFEST).exists() or (target.parent / "checkpoints").is_dir():
        place = target.parent.with_name(f"{target.parent.name}-{target.name}")  # Inside a model, it would be foreign.
    names = (place.with_name(f"{place.name}.damaged-{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    target.rename(aside)
    for name in (name for name in keep if (aside / name).is_dir()):
        target.mkdir(exist_ok=True)
        (aside / name).rename(target / name)
    logger.warning(f"{out} is damaged, so it was moved to {aside}. Delete that, unless it holds files of yours.")


@contextmanager
def replacing_folder(out: Path, kind: Kind, keep: Sequence[str] = ()) -> Iterator[Path]:
    """Yield an empty folder beside `out`, which takes its place if the block ends without error."""
    target = out.resolve()
    with only_writer(out), writing(out):
        check_replaceable(out, kind, keep)
        staging, previous = beside(target, "partial"), beside(target, "previous")
        for leftover in (staging, previous):
            shutil.rmtree(leftover, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            check_replaceable(out, kind, keep)  # Files may have arrived during a long run.
            _refuse_losing_edited_graph(out, staging)
            keep_edited_card(out, staging, kind)
            for name in files_under(staging):
                flush_to_disk(staging / name)
            for name in keep:
                if (target / name).is_dir() and not (staging / name).exists():
                    shutil.copytree(target / name, staging / name, copy_function=link_file)
            if target.exists():
                target.rename(previous)
            staging.rename(target)
        finally:
            if previous.exists() and not target.exists():
                previous.rename(target)
            for leftover in (staging, previous):
                shutil.rmtree(leftover, ignore_errors=True)


def cached_graph(key: object, make: Callable[[Path], object]) -> Path:
    """The folder in the cache for this key, which `make` writes if it is not there whole."""
    out = _graph_cache() / digest_value(key)
    with only_writer(out, wait=True):  # Another command may be making the same one.
        if not intact_manifest(out, GraphManifest):
            make(out)
    return out


def _graph_cache() -> Path:
    """A temporary folder stands in for a cache that cannot be written, since older graphs need one to open at all."""
    with suppress(OSError):
        if os.access(folder := huggingface_hub.cached_assets_path("tellapart", "graphs"), os.W_OK):
            return folder
    return Path(_temporary_cache().name)


@cache
def _temporary_cache() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="tellapart-")


def cached_copy(graph: Path, key: object, add: Callable[[Path, Path], GraphManifest], without: tuple[str, ...]) -> Path:
    """A graph in the cache that shares the files of `graph`, but for names that start as in `without`.

    `add` takes the unfinished copy and its final place, writes the further files, and returns the copy's manifest.
    """
    listed = (name for name in read_inventory(graph, "graph").files if not name.startswith(without))
    names = [name for name in listed if (graph / name).exists()]  # Corrections may be left out.

    def make(out: Path) -> None:
        with replacing_folder(out, "graph") as staging:
            link_files(graph, staging, names)
            write_manifest(staging, add(staging, out))

    return cached_graph([digest_file(graph / MANIFEST), names, key], make)


def _refuse_others_files(out: Path, kind: Kind, keep: Sequence[str]) -> None:
    found = folder_kind(out)
    if found not in (None, kind):
        raise InputError(f"{out} holds a {found}, which a {kind} would replace. Give --out a new or empty folder.")
    if found:
        read_manifest(out, _MANIFESTS[kind])
    ours = {MANIFEST, *read_inventory(out, kind).files} if found else set()
    # A kept folder's own writer may have left its work in progress beside it.
    kept = tuple(start for name in keep for start in (f"{name}/", beside(out / name, "").name))
    if foreign := [name for name in files_under(out) if name not in ours and not f"{name}/".startswith(kept)]:
        raise InputError(
            f"{out} holds files that tellapart did not write ({first_few(foreign)}). Move them, or give --out a new or "
            "empty folder."
        )


def _refuse_losing_edited_graph(out: Path, staging: Path) -> None:
    if folder_kind(out) == "model" and (out / "graph").exists():
        had, has = (read_manifest(folder, ModelManifest).edited_graph for folder in (out, staging))
        if had and not has:
            raise InputError(
                f"The graph of {out} was edited after training, and would be lost. Move {out / 'graph'} elsewhere, "
                "and run this again."
            )


def keep_edited_card(out: Path, staging: Path, kind: Kind) -> None:
    """The manifest goes on describing the fresh card, so the one that takes its place still counts as edited."""
    edited, fresh = out / CARD, staging / CARD
    if folder_kind(out) != kind or not card_is_edited(out, read_inventory(out, kind)):
        return
    (own, text), renewed = _split_card(edited), _split_card(fresh)[0]
    # A licence that was chosen for other sources may be false of these.
    before, after = (set(_TERMS.findall((folder / MANIFEST).read_bytes())) for folder in (out, staging))
    keys = (*_RENEWED, *["license"] * (before != after))
    metadata = {key: value for key, value in (own or renewed).items() if key not in keys}
    metadata |= {key: renewed[key] for key in keys if key in renewed}
    fresh.unlink()  # It may be linked from another folder.
    top = f"---\n{yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)}---\n"
    fresh.write_bytes(top.encode() + text)
    logger.warning(
        f"{edited} was edited, so it is kept, and its text may be out of date. For a new card, delete it before the "
        "next run." + " The sources' terms have changed, so its licence was renewed." * (before != after)
    )


def _split_card(path: Path) -> tuple[dict[str, object], bytes]:
    """A card's metadata and its text. Metadata that cannot be read stays in the text."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    with suppress(yaml.YAMLError):
        if (top := _METADATA.match(content)) and isinstance(metadata := yaml.safe_load(top[1]), dict):
            return metadata, content[top.end() :]
    return {}, content
