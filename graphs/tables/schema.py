"""What is decided about each table, as the file that `--schema` takes. A field that is left out is worked out."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from tellapart.graphs.editing.stored import SCHEMA_FILE
from tellapart.graphs.literals import Spelling
from tellapart.storage.digests import checksum
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind, read_inventory
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import parse_json


class _Decisions(BaseModel):
    model_config = ConfigDict(extra="forbid", str_min_length=1)

    skip: bool = False

    def lacks(self, field: str) -> bool:
        """A field that is null was decided: there is none."""
        return field not in self.model_fields_set


class ColumnPlan(_Decisions):
    """`points_to` is `Table.Column`, or a table alone for its key."""

    relation: str = ""
    points_to: str | None = None
    spelling: Spelling | None = None


class TablePlan(_Decisions):
    """With `edges`, each row is an edge from the first of these columns to the second, under the second's relation."""

    kind: str = ""
    name: str | None = None
    key: str | None = None
    edges: tuple[str, str] | None = None
    columns: dict[str, ColumnPlan] = {}


_PLANS = TypeAdapter(dict[str, TablePlan])
_CORRECTED = "$corrected"  # Marks a file that holds a user's decisions.


def read_schema(path: Path) -> dict[str, TablePlan]:
    [value, *_] = parse_json("".join(Contents(path, "utf-8").lines()), str(path)) or [{}]
    if isinstance(value, dict):
        value.pop(_CORRECTED, None)
    try:
        return _PLANS.validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = "there is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise InputError(
            f"{path}, {' > '.join(map(str, fault['loc'])) or 'at its start'}: {problem}. A table has the fields "
            f"{', '.join(TablePlan.model_fields)}, and a column has {', '.join(ColumnPlan.model_fields)}."
        ) from error


def schema_text(plans: dict[str, TablePlan], is_corrected: bool) -> str:
    value = ({_CORRECTED: True} if is_corrected else {}) | _PLANS.dump_python(plans, exclude_unset=True)
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def corrected_schema(graph: Path) -> Path | None:
    """A graph folder's schema, if it was edited there or made from a user's. Compiling again must not lose that."""
    path = graph / SCHEMA_FILE
    if not path.is_file() or folder_kind(graph) != "graph":
        return None
    is_edited = checksum(path) != read_inventory(graph, "graph").checksums.get(SCHEMA_FILE)
    return path if is_edited or _CORRECTED.encode() in path.read_bytes() else None
