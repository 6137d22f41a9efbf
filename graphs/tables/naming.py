"""What the rows of tables are called."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.reading.collector import is_no_name
from tellapart.graphs.tables.keys import Planned
from tellapart.graphs.tables.records import Column
from tellapart.graphs.tables.words import in_words, without_id

_FIRST_NAME = r"(first|given|fore|f|vor) ?name|first|pr[ée]nom|voornaam|nombre|nome"
_LAST_NAME = r"(last|family|sur|l|nach) ?name|last|nom|achternaam|apellidos?|cognome|sobrenome"
_LONGEST_NAME = 60  # characters


def name_column(table: Planned, tables: list[Planned]) -> str | None:
    kind, columns = table.plan.kind, table.records.columns
    others = {it.plan.kind for it in tables} - {kind}
    own = "|".join(re.escape(it) for it in (kind, *kind.split()) if it not in others)
    texts = {
        name: in_words(name) for name, it in columns.items() if it.has_words and name not in table.records.points_to
    }

    def called(pattern: str) -> str | None:
        return next((name for name, it in texts.items() if re.fullmatch(f"(({own})s? )?({pattern})", it)), None)

    first, last = called(_FIRST_NAME) or called("name"), called(_LAST_NAME)
    whole = called("full ?name") or (first and last and f"{first}+{last}") or called("name|display name")
    if named := whole or called(own) or called("title") or called("label|user ?name") or first or last:
        return named
    # The first text may be a name under a header of its own: a customer's `company name`, the only column beside the
    # keys, or all that tells the rows apart.
    plain = [it for it in columns if without_id(in_words(it)) == in_words(it) and it != table.plan.key]
    name = next((it for it in plain if it in texts and texts[it].removesuffix(" name") not in others), None)
    if not name or max(map(len, columns[name].texts)) > _LONGEST_NAME:
        return None
    if [it for it in plain if it not in table.records.points_to] == [name]:
        return name if 2 * len(columns[name].texts) > len(table.records) else None
    is_leading = not table.plan.key and name in list(columns)[:2]
    return name if columns[name].is_unique and (texts[name].endswith("name") or is_leading) else None


def row_names(rows: dict[Planned, NDArray[np.intp]]) -> tuple[list[str], list[tuple[int, str]]]:
    """A name for each row that no other row has, and as aliases the plain names of those that shared one."""
    plain = {table: _cells(table, table.plan.name, own) for table, own in rows.items()}
    everywhere = Counter(name for own in plain.values() for name in own)
    names, aliases = list[str](), []
    for table, own in plain.items():
        kind, here = table.plan.kind, Counter(name for name in own if everywhere[name] > 1)
        for row, name, key in zip(rows[table].data, own, _cells(table, table.plan.key, rows[table]), strict=True):
            if not name:
                name = f"{kind} {key or f'#{row + 1}'}"
            elif everywhere[name] > 1:
                aliases.append((len(names), name))
                name = f"{name} ({kind} {key or f'#{row + 1}'})" if here[name] > 1 else f"{name} ({kind})"
            names.append(name)
    del everywhere
    # Keys may repeat, and two tables may be of one kind.
    while len(set(names)) < len(names):
        counts, seen = Counter(names), Counter[str]()
        for at, name in enumerate(names):
            seen[name] += 1
            if counts[name] > 1:
                names[at] = f"{name} (#{seen[name]})"
    return names, aliases


def _cells(table: Planned, name: str | None, rows: NDArray[np.intp]) -> list[str]:
    """What these rows have in a column or, with spaces between, in several."""
    if not name:
        return [""] * len(rows)
    columns = [table.records.columns[part] for part in table.records.parts(name)]
    cells = [Column(["" if is_no_name(text) else text for text in it.texts], it.codes[rows]) for it in columns]
    return list(cells[0]) if len(cells) == 1 else [" ".join(filter(None, it)) for it in zip(*cells, strict=True)]
