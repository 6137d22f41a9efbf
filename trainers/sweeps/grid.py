"""A grid: the rows of a table, each a few fields that change a recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tellapart.storage.errors import InputError
from tellapart.trainers.recipes.recipe import find_yaml, read_yaml, with_code_beside

_SHIPPED = Path(__file__).with_name("grids")
_LAYOUT = "Write `rows:`, and under it `NAME: {field: value}` for each row."


@dataclass(frozen=True)
class GridRow:
    """`paper` holds the paper's figures, by split or by overlap metric."""

    name: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    paper: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    """`recipe` is the one that the paper's figures belong to. `fields` go to every row, under any flags."""

    title: str
    rows: list[GridRow]
    recipe: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)


def read_grid(name: str | Path) -> Grid:
    path = find_yaml(name, "grid", _SHIPPED, Path())
    written = read_yaml(path)
    if not isinstance(written, dict) or not isinstance(written.get("rows"), dict) or not written["rows"]:
        raise InputError(f"{path} has no rows. {_LAYOUT}")
    if unknown := sorted(written.keys() - {"title", "recipe", "fields", "rows"}):
        raise InputError(f"{path}: a grid has no `{unknown[0]}`, only title, recipe, fields and rows. {_LAYOUT}")
    rows = []
    for row_name, entry in written["rows"].items():
        fields = _fields(entry, path, row_name)
        paper = _fields(fields.pop("paper", None), path, f"{row_name}: paper")
        rows.append(GridRow(row_name, fields, paper))
    shared = _fields(written.get("fields"), path, "fields")
    return Grid(str(written.get("title", path.stem)), rows, str(written.get("recipe", "")), shared)


def _fields(entry: Any, path: Path, place: str) -> dict[str, Any]:
    if entry and not isinstance(entry, dict):
        raise InputError(f"{path}, {place}: {entry!r} is not a set of fields. Write it as {{field: value}}.")
    return with_code_beside(path, entry or {})
