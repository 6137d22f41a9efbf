"""Which column plays which role: by the usual header names, or as `--columns` says."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self, TypeVar

from tellapart.storage.errors import ColumnsError
from tellapart.storage.tables.cells import Row, excerpt, is_blank

_NUMBERS = re.compile(r"(\d{1,4})(?:-(\d{1,4}))?")
_REMARK = re.compile(r"(?<=\w)\s*\([^()]{2,}\)\s*$")
_JOINER = re.compile(r"[+,]")
_SHOWN_COLUMNS = 30


@lru_cache(4096)  # Nested rows bring the same keys again and again.
def header_key(name: str) -> str:
    """A header without case, spaces, punctuation or a closing remark: `Answer (A-D)` is `answer`."""
    return re.sub(r"[\W_]+", "", _REMARK.sub("", unicodedata.normalize("NFKC", name)).casefold())


@dataclass(frozen=True)
class KnownTable:
    """A published layout. Each of `marks` matches one of its headers, and `columns` replace those roles' usual ones."""

    name: str
    marks: Sequence[str]
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)


Known = TypeVar("Known", bound=KnownTable)


def recognise(known: Sequence[Known], names: Sequence[str]) -> Known | None:
    keys = [header_key(name) for name in names]
    fitting = (it for it in known if all(any(re.fullmatch(mark, key) for key in keys) for mark in it.marks))
    return next(fitting, None)


@dataclass(frozen=True)
class Schema:
    """The roles in one kind of table.

    `usual` gives each role's header names, as regular expressions over `key(header)`; the first that any column
    matches wins. `given` is the user's `--columns`, of which roles that belong to other tables are ignored.
    A column whose key is in `empty` has a role only where no filled column could.
    """

    usual: Mapping[str, Sequence[str]]
    given: Mapping[str, str]
    key: Callable[[str], str] = header_key
    known: Sequence[KnownTable] = ()
    empty: frozenset[str] = frozenset()

    def over(self, rows: Iterable[Row]) -> Self:
        """This schema, knowing which columns are empty in all of `rows`."""
        filled: dict[str, bool] = {}
        for row in rows:
            for position, name in enumerate(row.header):
                if not filled.get(name):
                    filled[name] = not is_blank(row.cell(position))
        keys = {self.key(name) for name in filled}
        return replace(self, empty=frozenset(keys - {self.key(name) for name in filled if filled[name]}))

    def is_header(self, names: Sequence[str]) -> bool:
        """Whether these cells name two roles or more. One could be chance."""
        keys = [self.key(name) for name in names]
        named = [role for role in self.usual if self._usual(self.usual[role], keys) or self._given_by_name(role, names)]
        return len(named) >= min(2, len(self.usual)) or recognise(self.known, names) is not None

    def leading_column(self, names: Sequence[str]) -> int | None:
        """The column of the first role, which no row can do without."""
        role = next(iter(self.usual))
        keys = [self.key(name) for name in names]
        positions = _named(self.given.get(role, ""), names) or self._usual(self._patterns(names)[role], keys)
        return positions[0] if positions else None

    def positions(self, row: Row, place: str) -> dict[str, list[int]]:
        """The columns of each role that `row` has. A column has one role, unless the user gave it several."""
        found = {role: self._given(role, row, place) for role in self.usual if role in self.given}
        taken = {position for positions in found.values() for position in positions}
        keys = ["" if position in taken else self.key(name) for position, name in enumerate(row.header)]
        for role, patterns in self._patterns(row.header).items():
            if role not in found and (positions := self._usual(patterns, keys)):
                found[role] = positions
                keys = ["" if position in positions else key for position, key in enumerate(keys)]
        return {role: positions for role, positions in found.items() if positions}

    def candidates(self, role: str, names: Sequence[str]) -> list[int]:
        """Every column with one of the role's usual names, the likeliest first."""
        keys = [self.key(name) for name in names]
        patterns = self._patterns(names)[role]
        matches = (at for pattern in patterns for at, key in enumerate(keys) if re.fullmatch(pattern, key))
        return list(dict.fromkeys(matches))

    def _patterns(self, names: Sequence[str]) -> Mapping[str, Sequence[str]]:
        known = recognise(self.known, names)
        return {**self.usual, **known.columns} if known else self.usual

    def _usual(self, patterns: Sequence[str], keys: Sequence[str]) -> list[int]:
        first: list[int] = []
        for pattern in patterns:
            positions = [position for position, key in enumerate(keys) if re.fullmatch(pattern, key)]
            if any(keys[position] not in self.empty for position in positions):
                return positions
            first = first or positions
        return first

    def _given_by_name(self, role: str, names: Sequence[str]) -> bool:
        parts = [self.given.get(role, ""), *_JOINER.split(self.given.get(role, ""))]
        return any(_named(part, names) for part in parts if not _NUMBERS.fullmatch(part.strip()))

    def _given(self, role: str, row: Row, place: str) -> list[int]:
        wanted = self.given[role].strip()
        if not wanted:
            return []
        if positions := _named(wanted, row.header):
            return positions
        for part in _JOINER.split(wanted):
            numbers = _NUMBERS.fullmatch(part.strip())
            if named := _named(part, row.header):
                positions += named
            elif numbers and 1 <= int(numbers[1]) <= max(len(row.header), len(row.cells)):
                positions += range(int(numbers[1]) - 1, int(numbers[2] or numbers[1]))
            else:
                raise ColumnsError(
                    f'{place}: --columns {role}={wanted}, but there is no column "{part}". {show_columns(row)} '
                    "Give one of their names, or a number counted from 1."
                )
        return positions


def show_columns(row: Row) -> str:
    """A sentence that lists a table's columns by the numbers that `--columns` takes."""
    shown = [f"{n} {excerpt(cell)}" for n, cell in enumerate(row.header or row.cells, 1) if not is_blank(cell)]
    listed = ", ".join(shown[:_SHOWN_COLUMNS]) + (", ..." if len(shown) > _SHOWN_COLUMNS else "")
    return f"Its columns are {listed}." if row.header else f"No header was recognised; the columns hold {listed}."


def one_cell(row: Row, positions: Sequence[int], role: str, place: str, has_flag: bool = True) -> object:
    """A role's value. A header that occurs twice is harmless as long as the two columns do not disagree."""
    if len(positions) == 1:
        return row.cell(positions[0])
    values = [row.cell(position) for position in positions if not is_blank(row.cell(position))]
    if any(value != values[0] for value in values):
        numbers = " and ".join(str(position + 1) for position in positions)
        fix = f"Pick one, as in --columns {role}={positions[0] + 1}" if has_flag else "Rename or remove one"
        raise ColumnsError(f"{place}: columns {numbers} could each be the {role}, and they differ. {fix}.")
    return values[0] if values else None


def _named(wanted: str, names: Sequence[str]) -> list[int]:
    exact = [position for position, name in enumerate(names) if name and name == wanted.strip()]
    key = header_key(wanted)
    return exact or [position for position, name in enumerate(names) if key and header_key(name) == key]
