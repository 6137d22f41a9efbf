"""Keys: which column identifies a table's rows, which ones point to other rows, and the rows that they find."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.linking.english import is_ordinary
from tellapart.graphs.literals import ValueType, read_values, sample_of, says_something
from tellapart.graphs.tables.records import Column, Records
from tellapart.graphs.tables.schema import TablePlan
from tellapart.graphs.tables.words import in_words, singular, without_id
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

NOWHERE, SEVERAL = -2, -3
_LEAST_FOUND = 0.5  # Of a column's different texts, where its name already points to the table.
_LEAST_DISTINCT = 0.75
_LEAST_USED = 1 / 3  # Of a table's rows.
# A column often names the part that someone plays, and not the table that lists them.
_SUPERIOR = re.compile(r"\b(?:manager|mgr|boss|supervisor|mentor|reports? to)$")
_ROLE = re.compile(
    rf"{_SUPERIOR.pattern}|\b(?:rep|representative|agent|owner|author|assignee|lead|head|by|assigned to)$"
)
_PLAYS_ROLES = re.compile(r"\b(?:employee|staff|personnel|worker|user|person|member)$")
_CODE, _YEAR = re.compile(r"[\w-]*\d[\w-]*"), re.compile(r"(19|20)\d\d")
_QUANTITY = re.compile(r"(?:number|num|no|n|count|total) ")


@dataclass(eq=False)
class Planned:
    """A table, what is decided about it, and for each column that points to rows, the one that each row points to."""

    records: Records
    plan: TablePlan
    links: dict[str, "Link"] = field(default_factory=dict)


class Target(NamedTuple):
    table: Planned
    column: str

    def __str__(self) -> str:
        return f"{self.table.records.name}.{self.column}"


class Link(NamedTuple):
    """`rows` has, for each row, a row of the target, or `EMPTY`, `NOWHERE` or `SEVERAL`."""

    target: Target
    rows: NDArray[np.int32]


def own_key(table: Planned, tables: Sequence[Planned]) -> str | None:
    """A column called `id` or after the table, or else other ids that are not named for another table or a role."""
    kind, columns = table.plan.kind, table.records.columns
    others = tuple(f" {it.plan.kind}" for it in tables if it.plan.kind != kind)
    ranks = {}
    for at, (name, column) in enumerate(columns.items()):
        words = in_words(name)
        stem, is_id = singular(without_id(words)), words.endswith("id")
        is_named = stem in ("", kind) or stem == kind.split()[-1] and f" {stem}" not in others
        is_free = (is_id or at == 0) and not f" {stem}".endswith(others) and not _ROLE.search(stem)
        # A few repeated or missing ids are faults in a key, which other tables still point to.
        is_distinct = len(column.texts) > (_LEAST_FOUND if is_named else _LEAST_DISTINCT) * len(table.records)
        if without_id(words) != words and (is_named or is_free) and is_distinct:
            ranks[name] = not is_id and at > 0, not is_named, not column.is_unique
    return min(ranks, key=ranks.__getitem__, default=None) or _shared_key(table, tables)


def _shared_key(table: Planned, tables: Sequence[Planned]) -> str | None:
    """A first column of codes such as `SKU` or `Kundennummer`, which another table has too, and not as its own."""
    for name, column in islice(table.records.columns.items(), 1):
        words, sample = in_words(name), sample_of(column.texts)
        if not column.is_unique or all(map(is_ordinary, words.split())) or not all(map(_CODE.fullmatch, sample)):
            return None
        uses = ((at, it) for other in tables for at, it in enumerate(other.records.columns.items()))
        is_used = any(in_words(own) == words and (at or not it.is_unique) for at, (own, it) in uses)
        is_year = all(map(_YEAR.fullmatch, sample))
        return name if is_used and not is_year and read_values(sample).type <= ValueType.NUMBER else None
    return None


def find_target(table: Planned, name: str, tables: Sequence[Planned]) -> Target | None:
    """The column's name proposes tables, and its texts confirm one. In doubt, a warning names the candidates."""
    column, words = table.records.columns[name], in_words(name)
    sample = sample_of(column.texts)
    if not (sample := list(compress(sample, says_something(sample)))):
        return None
    is_own = name in (table.plan.key, table.plan.name)
    is_id = words.endswith(" id") and not is_own
    if named := _named_tables(table, name, [it for it in tables if not (is_own and it is table)]):
        candidates = [it for other in named for it in _best(sample, _columns_to_find_by(other, name, column))]
        # Small numbers agree by chance: a place in an `order` is also the id of one of the first orders.
        is_sure = column.has_words or without_id(words) != words or bool(_ROLE.search(words))
        is_sure = is_sure or all(len(column.texts) > _LEAST_USED * len(it.table.records) for it in candidates)
    else:  # Codes such as E-1001 need no name.
        is_sure = column.has_words and len(sample) > 1 and min(map(len, sample)) > 2 and name != table.plan.key
        keys = [(Target(it, it.plan.key), it.records.columns.get(it.plan.key)) for it in tables if it.plan.key]
        alike = [it for it, key in keys if key and key.has_words == column.has_words and (is_sure or is_id)]
        if is_sure and not is_own and all(" " in it for it in sample):  # Nor do names of several words.
            own_names = table.records.columns.get(table.plan.name or "")
            is_copy = own_names and own_names.texts == column.texts
            alike += [
                Target(it, it.plan.name) for it in tables if it.plan.name not in (None, it.plan.key) and not is_copy
            ]
        candidates = [it for it in alike if _share(sample, it) == 1]
    if len(candidates) == 1 and is_sure:
        return candidates[0]
    if candidates or named and is_id:
        table.plan.columns[name].points_to = None
        shown = " or ".join(map(str, candidates[:4])) + f" or {len(candidates) - 4} more" * (len(candidates) > 4)
        doubt = f"it could be a key into {shown}" if shown else f"most of its ids are not in {named[0].records.name}"
        logger.warning(
            f"{table.records.place}, column {excerpt(name)}: {doubt}, so it is kept as plain values. To follow it, "
            'set its "points_to" in --schema.'
        )
    return None


def follow(column: Column, target: Target) -> Link:
    return Link(target, column.by_row(_find(column.texts, target.table.records.column(target.column))))


def _named_tables(table: Planned, name: str, tables: list[Planned]) -> list[Planned]:
    column, words = table.records.columns[name], in_words(name)
    stem = re.sub(r" ?\d+$| name$", "", without_id(re.sub(r" ?\d+$", "", words)))
    # `home team` may hold ids, whereas `number of teams` holds counts.
    if not column.has_words and _QUANTITY.match(stem) or not stem:
        return []
    if stem != words or column.has_words:
        stem = singular(stem)
    if stem == table.plan.kind:
        return []
    others = [it for it in tables if it is not table]
    rules: list[list[Planned]] = [
        [it for it in others if stem == it.plan.kind],
        [it for it in others if it.plan.key and words == in_words(it.plan.key) and name != table.plan.key],
        # Into its own table, `parent order id` repeats or has gaps, whereas `old order id` does not.
        [it for it in (others if column.is_unique else tables) if stem.endswith(f" {it.plan.kind}")],
        [it for it in others if it.plan.kind.endswith(f" {stem}")],
        [it for it in tables if it is table and stem == "parent"],
        [it for it in tables if _ROLE.search(stem) and _PLAYS_ROLES.search(it.plan.kind)],
        [it for it in tables if it is table and _SUPERIOR.search(stem)],
    ]
    return next(filter(None, rules), [])


def _columns_to_find_by(table: Planned, name: str, column: Column) -> Iterator[Target]:
    """People fill in a row's name as readily as its key."""
    alike = [it for it, own in table.records.columns.items() if in_words(it) == in_words(name) and own.is_unique]
    # `track number` may be a place on an album, unless the tracks' key is a number too.
    is_other_number = not column.has_words and _is_number(name) and not _is_number(table.plan.key or "")
    for it in (None if is_other_number else table.plan.key, *[table.plan.name] * column.has_words, *alike):
        if it and table.records.columns.get(it) is not column:
            yield Target(table, it)


def _is_number(name: str) -> bool:
    return in_words(name).endswith((" number", " no", " nr", " num"))


def _best(texts: list[str], targets: Iterator[Target]) -> list[Target]:
    shares = {target: _share(texts, target) for target in targets}
    return sorted((it for it in shares if shares[it] >= _LEAST_FOUND), key=lambda it: -shares[it])[:1]


def _share(texts: list[str], target: Target) -> float:
    return float(np.mean(_find(texts, target.table.records.column(target.column)) != NOWHERE))


def _find(texts: list[str], column: Column) -> NDArray[np.int32]:
    """Each text's row. `7`, `007` and `7.0` are one key, as are `ab` and `AB`, unless the column tells them apart."""
    found = np.full(len(texts), NOWHERE, np.int32)
    for form in (str, _loosely):
        if len(missing := np.flatnonzero(found == NOWHERE)):
            rows = _rows_by_text(column, form)
            found[missing] = [rows.get(form(texts[at]), NOWHERE) for at in missing.data]
    return found


def _rows_by_text(column: Column, form: Callable[[str], str]) -> dict[str, int]:
    if form not in column.indexes:
        rows = column.indexes[form] = {}
        for row, text in enumerate(map(form, column)):
            rows[text] = SEVERAL if text in rows else row
    return column.indexes[form]


def _loosely(text: str) -> str:
    if "\t" in text:
        return "\t".join(map(_loosely, text.split("\t")))
    number = text.removesuffix(".0")
    return number.lstrip("0") or "0" if number.isdecimal() else text.casefold()
