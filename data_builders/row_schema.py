"""A dataset's row: its columns, their types, and the checks that stored rows must pass."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict, get_type_hints

import pyarrow as pa
import pyarrow.compute as pc

from tellapart.storage.errors import InputError
from tellapart.storage.migrations import migrated_rows


class Fact(TypedDict):
    """A fact in the graph's own names."""

    head: str
    relation: str
    tail: str


_Text = Annotated[str, pa.string()]
_Texts = Annotated[list[str], pa.list_(pa.string())]
_Positions = Annotated[list[list[int]], pa.list_(pa.list_(pa.int16()))]
_FACTS = pa.list_(pa.list_(pa.struct(dict.fromkeys(Fact.__annotations__, pa.string()))))


class Row(TypedDict):
    """One question with its knowledge. A choice's `triples` has one line for each of its `facts`, in their order."""

    id: _Text
    question: _Text
    choices: _Texts
    label: Annotated[int, pa.int64()]
    also_right: Annotated[list[int], pa.list_(pa.int64())]
    nodes: Annotated[list[list[str]], pa.list_(pa.list_(pa.string()))]
    node_types: Annotated[list[list[int]], pa.list_(pa.list_(pa.int8()))]
    edge_heads: _Positions
    edge_tails: _Positions
    edge_relations: _Positions
    relations: _Texts
    concepts: _Texts
    triples: _Texts
    definitions: _Texts
    explanation: _Text
    context: _Text
    reference_explanation: _Text
    facts: Annotated[list[list[Fact]], _FACTS]
    context_digest: _Text
    passages: _Texts


SCHEMA = pa.schema({name: hint.__metadata__[0] for name, hint in get_type_hints(Row, include_extras=True).items()})
PER_CHOICE = (
    *("nodes", "node_types", "edge_heads", "edge_tails", "edge_relations"),
    *("triples", "definitions", "facts", "passages"),
)


def checked_rows(table: pa.Table, relations: Sequence[str], place: str) -> pa.Table:
    """A stored table as today's rows. `relations` are those of the graph that it was built from."""
    table = migrated_rows(table, relations)
    if missing := [name for name in SCHEMA.names if name not in table.column_names]:
        raise InputError(f'{place} has no column "{missing[0]}". Build the dataset again.')
    try:
        table = table.select(SCHEMA.names).cast(SCHEMA)
    except pa.ArrowException as error:
        raise InputError(f"{place} has a column of the wrong type ({error}). Build the dataset again.") from error
    counts = pc.list_value_length(table["choices"])
    sound = {name: pc.equal(pc.list_value_length(table[name]), counts) for name in PER_CHOICE}
    sound["label"] = pc.and_(pc.greater_equal(table["label"], -1), pc.less(table["label"], counts))
    for name, fits in sound.items():
        if (position := pc.index(fits.fill_null(False), False).as_py()) >= 0:
            raise InputError(
                f'{place}, row {position + 1}: "{name}" does not fit the choices. Build the dataset again.'
            )
    return table


# A question's label, which is -1 if unknown, or all its right choices.
Key = int | Sequence[int]


def right_choices(row: Mapping[str, Any]) -> list[int]:
    """The label first. Empty if the answer is not known."""
    if (label := row.get("label")) is None or label < 0:
        return []
    choices = row["choices"]
    texts = {choices[position] for position in (label, *(row.get("also_right") or ()))}
    return [label, *(position for position, text in enumerate(choices) if text in texts and position != label)]


def positions_of(key: Key) -> list[int]:
    return list(key) if isinstance(key, Sequence) else [key] if key >= 0 else []


def with_one_right(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """The row without its further right choices, so that training does not teach that they are wrong."""
    dropped = set(row.get("also_right") or ()) - {row.get("label")}
    if not dropped or len(dropped) + 1 == (count := len(row["choices"])):
        return row
    kept = [position for position in range(count) if position not in dropped]
    changed = {name: [row[name][at] for at in kept] for name in ("choices", *PER_CHOICE) if row.get(name)}
    if concepts := row.get("concepts"):
        changed["concepts"] = concepts[:-count] + [concepts[position - count] for position in kept]
    return {**row, **changed, "label": kept.index(row["label"]), "also_right": []}
