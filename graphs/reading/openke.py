"""OpenKE's id files. Each starts with its number of lines, and an edge is `head tail relation`."""

from collections.abc import Iterator
from pathlib import Path

from tellapart.graphs.reading.collector import EdgeCollector
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.contents import Contents

_EDGE_FILES = ("train2id.txt", "valid2id.txt", "test2id.txt", "triple2id.txt")


def openke_files(path: Path) -> list[Path]:
    """The files of edges that `path` stands for: itself, or all those in a folder."""
    if path.is_dir():
        return [found for name in _EDGE_FILES if (found := _find(path, name))]
    return [path] if path.name.removesuffix(".gz") in _EDGE_FILES else []


def read_openke(paths: list[Path], encoding: str | None) -> EdgeCollector:
    entities, relations = (_names(paths[0], name, encoding) for name in ("entity2id.txt", "relation2id.txt"))
    collector = EdgeCollector(str(paths[0]), "line")
    for path in paths:
        for number, (head, tail, relation) in _lines(path, 3, encoding):
            if head not in entities or tail not in entities or relation not in relations:
                raise InputError(
                    f"{path}, line {number}: {excerpt(f'{head} {tail} {relation}')} is not two ids of entity2id.txt "
                    "and then one of relation2id.txt. Use the files of one data set."
                )
            collector.add(number, entities[head], relations[relation], entities[tail])
    return collector


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def _names(edges: Path, name: str, encoding: str | None) -> dict[str, str]:
    if not (path := _find(edges.parent, name)):
        raise InputError(f"{edges} holds OpenKE's ids, whose names are in {name}. Put that file beside it.")
    return {key: text for _, (text, key) in _lines(path, 2, encoding)}


def _lines(path: Path, width: int, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    stated, count = None, 0
    for number, line in enumerate(Contents(path, encoding).lines(), 1):
        cells = line.strip().rsplit(None, width - 1)
        if len(cells) == width:
            count += 1
            yield number, cells
        elif len(cells) == 1 and cells[0].isdecimal() and stated is None and not count:
            stated = cells[0]
        elif cells:
            raise InputError(f"{path}, line {number}: {excerpt(line)} is not {width} values. The file may be cut off.")
    if stated not in (None, str(count)):
        raise InputError(f"{path} starts with the count {stated} and has {count:,} lines. Copy it again, or mend that.")
