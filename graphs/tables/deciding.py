"""Fills in what the user's schema leaves open: each table's kind, key and name, and each column's relation."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tellapart.graphs.literals import says_something
from tellapart.graphs.tables.keys import NOWHERE, SEVERAL, Planned, Target, find_target, follow, own_key
from tellapart.graphs.tables.naming import name_column
from tellapart.graphs.tables.records import Records
from tellapart.graphs.tables.schema import ColumnPlan, TablePlan, read_schema
from tellapart.graphs.tables.words import in_words, kind_of, singular, without_id
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import excerpt, listed

logger = logging.getLogger(__name__)

_SECRET = re.compile(
    r"(.* )?(pass ?word|passwd|pwd|(api|secret|private) key|(api|client) secret|(access|auth|refresh|api|reset) token)"
    r"( hash| digest| salt)?"
)


def decide(found: Sequence[Records], schema: Path | None) -> list[Planned]:
    """Every table, in the order of their names. The log says what was decided."""
    given, names = read_schema(schema) if schema else {}, Counter[str]()
    for records in found:  # Two workbooks may have a sheet of one name.
        names[records.name] += 1
        records.name += f" {names[records.name]}" * (names[records.name] > 1)
    every = [Planned(it, given.pop(it.name, TablePlan())) for it in sorted(found, key=lambda it: it.name)]
    if given:
        shown = listed((it.name for it in found), 30)
        raise InputError(f"{schema} has {listed(given)}, but the tables are {shown}. Mend that file, or delete it.")
    if schema:
        logger.info(f"The tables are read as {schema} says.")
    tables = [it for it in every if not it.plan.skip]
    for table in tables:
        _start(table, schema)
    unnamed = [it for it in tables if it.plan.lacks("name")]
    for table in tables:
        if table.plan.lacks("key"):
            table.plan.key = table.records.key or own_key(table, tables)
    for table in unnamed:
        table.plan.name = name_column(table, tables)
    for table in tables:
        for name, column in table.plan.columns.items():
            if not column.skip and (target := _target(table, name, tables)):
                _link(table, name, target)
    for table in (it for it in unnamed if it.plan.name in it.links):  # It names another table's row.
        table.plan.name = None
    for table in tables:
        _finish(table, tables)
    for table in every:
        logger.info(_summary(table))
        for cells in table.records.columns.values():
            cells.indexes.clear()
    return every


def _start(table: Planned, schema: Path | None) -> None:
    records, plan = table.records, table.plan
    for name in filter(None, (plan.key, plan.name, *plan.columns, *(plan.edges or ()))):
        if unknown := [it for it in records.parts(name) if it not in records.columns]:
            raise InputError(
                f"{records.place} has no column {excerpt(unknown[0])}, only {listed(records.columns, 30)}. Mend "
                f"{schema}, or delete it."
            )
    names = [*records.columns, *records.points_to, *plan.columns]
    plan.columns = {name: plan.columns.get(name, ColumnPlan()) for name in names}
    for name, column in plan.columns.items():
        if column.lacks("skip") and _SECRET.fullmatch(in_words(name)) and name in records.columns:
            column.skip = True
            logger.warning(
                f"{records.place}, column {excerpt(name)}: it may hold secrets, so it is left out. To keep it, set its "
                '"skip" to false in --schema.'
            )
        if column.skip:
            records.columns.pop(name, None)
    # Nothing of a skipped column stays, not even in a name.
    plan.columns = {name: it for name, it in plan.columns.items() if it.skip or records.has(name)}
    records.key = records.key if records.has(records.key) else None
    for field in ("key", "name"):
        if getattr(plan, field) and not records.has(getattr(plan, field)):
            setattr(plan, field, None)
    if plan.lacks("kind"):
        plan.kind = kind_of(records.name, next(iter(records.columns), ""))


def _target(table: Planned, name: str, tables: list[Planned]) -> Target | None:
    """As the user says, or else as the database declares, or else as the column shows."""
    column, place = table.plan.columns[name], f"{table.records.place}, column {excerpt(name)}"
    if not column.lacks("points_to"):
        if column.points_to and not (target := _written(column.points_to, tables)):
            raise InputError(
                f"{place}: --schema points it to {excerpt(column.points_to)}, which is not among the tables and "
                'columns that are read. Write it as "Table.Column", or as null.'
            )
        return target if column.points_to else None
    if name not in table.records.points_to:
        return find_target(table, name, tables) if name in table.records.columns else None
    declared = ".".join(filter(None, table.records.points_to[name]))
    if not (target := _written(declared, tables)):
        logger.warning(f"{place}: it is a key into {declared}, which is missing, so it is kept as plain values.")
    return target


def _written(text: str, tables: list[Planned]) -> Target | None:
    """Case does not count, as in SQL."""
    for table in tables:
        name, key = table.records.name.lower(), table.plan.key
        if text.lower() == name and key:
            return Target(table, key)
        if text.lower().startswith(f"{name}."):
            columns, wanted = {it.lower(): it for it in table.records.columns}, text.lower().removeprefix(f"{name}.")
            if columns.keys() >= set(parts := [wanted] if wanted in columns else wanted.split("+")):
                return Target(table, "+".join(map(columns.__getitem__, parts)))
    return None


def _link(table: Planned, name: str, target: Target) -> None:
    column = table.records.column(name)
    link = table.links[name] = follow(column, target)
    is_said = column.by_row(says_something(column.texts)) > 0
    table.plan.columns[name].points_to = str(target)
    for fault, problem in ((NOWHERE, "no row"), (SEVERAL, "several rows")):
        if len(rows := np.flatnonzero((link.rows == fault) & is_said)):
            logger.warning(
                f"{table.records.at(name, rows[0])}: {excerpt(column.texts[column.codes[rows[0]]])} is in {problem} of "
                f"{target}, so it is kept as a plain value." + f" So are {len(rows) - 1:,} more." * (len(rows) > 1)
            )


def _finish(table: Planned, tables: list[Planned]) -> None:
    plan, links = table.plan, table.links
    is_pointed_to = any(it.target.table is table for other in tables for it in other.links.values())
    if plan.lacks("edges"):
        is_pair = len(links) == 2 and links.keys() == table.records.columns.keys()
        if is_pair and not is_pointed_to and not _has_repeats(table):
            # The table's name may say which end comes first, as `singer in concert` does.
            first, second = sorted(
                links, key=lambda it: not plan.kind.startswith(f"{links[it].target.table.plan.kind} ")
            )
            plan.edges = first, second
    elif plan.edges and (is_pointed_to or not {*plan.edges} == links.keys() == table.records.columns.keys()):
        raise InputError(
            f'{table.records.place}: "edges" in --schema is for a table of just two keys, to which no key points. '
            "Skip its other columns, or set it to null."
        )
    plain = Counter(in_words(name) for name in plan.columns)
    for name, column in plan.columns.items():
        words = in_words(name)
        # A column that the user has made a key still has the relation that was written for its values.
        if column.relation in ("", words) and not column.skip:
            if plan.edges and name == plan.edges[1]:
                words = _edge_relation(table, *plan.edges)
            elif name in links:
                kind = links[name].target.table.plan.kind
                short = without_id(words) if name in table.records.columns else ""
                words = words if plain[short or kind] and short != words else short or kind
                plain[words] += "[" not in name
            elif plain[words] > 1 and "[" not in name:  # Only signs tell `<18` from `>18`.
                words = name
            column.relation = words


def _has_repeats(table: Planned) -> bool:
    """Rows that say the same would be one edge, and could no longer be counted."""
    pairs = np.stack([it.rows for it in table.links.values()], 1)
    pairs = pairs[(pairs >= 0).all(1)].view(np.int64)
    if repeats := len(pairs) - len(np.unique(pairs)):
        logger.info(f"{table.records.place}: {repeats:,} of its rows repeat others, so rows are nodes and not edges.")
    return bool(repeats)


def _edge_relation(table: Planned, first: str, second: str) -> str:
    head, tail = (table.links[it].target.table.plan.kind for it in (first, second))
    words = in_words(table.records.name)
    rest = re.sub(rf"^{re.escape(head)}(e?s)? (to |2 |x )?", "", words)
    return tail if singular(rest) == tail else rest


def _summary(table: Planned) -> str:
    plan, start = table.plan, f"{table.records.name}: {len(table.records):,} row{'s' * (len(table.records) != 1)}"
    if plan.skip:
        return f"{start}, skipped."
    if plan.edges:
        head, tail = (f"{it} ({table.links[it].target})" for it in plan.edges)
        return f'{start}, as edges "{plan.columns[plan.edges[1]].relation}" from {head} to {tail}.'
    name = f"named by {plan.name}" if plan.name else f"named by kind and {'key' if plan.key else 'position'}"
    links = (f'\n  {it} -> {link.target}, as "{plan.columns[it].relation}"' for it, link in table.links.items())
    return f'{start} of kind "{plan.kind}", {name}, with {f"key {plan.key}" if plan.key else "no key"}.' + "".join(
        links
    )
