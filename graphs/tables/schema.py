"""What is decided about each table, as the file that `--schema` takes. A field that is left out is worked out."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from tellapart.graphs.literals import Spelling
from tellapart.storage.errors import InputError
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


def read_schema(path: Path) -> dict[str, TablePlan]:
    try:
        return _PLANS.validate_python(*parse_json("".join(Contents(path).lines()), str(path))[:1] or [{}])
    except ValidationError as error:
        fault = error.errors()[0]
        problem = "there is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise InputError(
            f"{path}, {' > '.join(map(str, fault['loc'])) or 'at its start'}: {problem}. A table has the fields "
            f"{', '.join(TablePlan.model_fields)}, and a column has {', '.join(ColumnPlan.model_fields)}."
        ) from error


def schema_text(plans: dict[str, TablePlan]) -> str:
    return json.dumps(_PLANS.dump_python(plans, exclude_unset=True), indent=2, ensure_ascii=False) + "\n"
