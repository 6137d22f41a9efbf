"""The header of a table of records, which may take two rows, leave columns unnamed, or be missing."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from tellapart.graphs.tables.records import Records
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import Row, listed
from tellapart.storage.tables.reader import Table, header_names

logger = logging.getLogger(__name__)

_NUMBER = re.compile(r"(?!(19|20)\d\d$)[-+$€£]?\d[\d.,]*%?")  # A year may head a column.


def under_whole_header(table: Table) -> Iterator[Row]:
    """A cell such as `Sales` may span several columns, which the row below it names `2023` and `2024`."""
    header, first = table.first.header, header_names(table.first.cells)
    if table.has_header and _goes_on(header, first):
        next(table.rows)
        whole = _joined(header, first)
    elif _needs(header, table.above):
        whole = _joined(table.above, header)
    else:
        return table.rows
    logger.info(f"{table.name}: its header takes two rows, and is read as {listed(whole, 30)}.")
    return (row._replace(header=whole) for row in table.rows)


def _goes_on(header: Sequence[str], below: Sequence[str]) -> bool:
    """Whether `below` names each column of a span, and no other."""
    pairs = [it for it in zip_longest(header, below, fillvalue="") if any(it)]
    in_span = [not all(upper for upper, _ in pairs[at : at + 2]) for at in range(len(pairs))]
    adds_a_name = [lower not in ("", upper) for upper, lower in pairs]
    has_numbers = any(map(_NUMBER.fullmatch, below))
    return in_span == adds_a_name and len(set(in_span)) == 2 and bool(pairs[0][0]) and not has_numbers


def _needs(header: Sequence[str], above: Sequence[str]) -> bool:
    """Whether the row above is more than a title: it tells equal names apart, or gives a missing one."""
    names, pairs = [*filter(None, header)], zip(above, header, strict=False)
    return sum(map(bool, above)) > 1 and (len(set(names)) < len(names) or any(it and not own for it, own in pairs))


def _joined(upper: Sequence[str], lower: Sequence[str]) -> tuple[str, ...]:
    names, span = [], ""
    for above, own in zip_longest(upper, lower, fillvalue=""):
        span = above or span
        is_whole = own == span or own.lower().endswith("name") and lower.count(own) == 1
        names.append(own if is_whole else f"{span} {own}".strip() if own else above)
    return tuple(names)


def check_header(records: Records) -> None:
    like_cells = [it for it, column in records.columns.items() if _NUMBER.fullmatch(it) or it in column.texts[:20]]
    if any(map(_NUMBER.fullmatch, like_cells)) or 3 * len(like_cells) >= len(records.columns):
        raise InputError(
            f"{records.place} seems to have no header, since its first row holds {listed(like_cells)}. Add a row that "
            "names the columns or, if it has one, give its number with --header-row."
        )


def drop_unnamed(records: Records) -> None:
    """Spreadsheets save empty columns, and pandas and R write the rows' numbers in a first one."""
    for at, (header, column) in enumerate(list(records.columns.items())):
        if header not in (f"column {at + 1}", f"Unnamed: {at}"):
            continue
        cells = list(column)
        if not column.texts or at == 0 and cells in ([*map(str, range(it, it + len(cells)))] for it in (0, 1)):
            del records.columns[header]
        else:
            logger.warning(
                f"{records.place}: column {at + 1} has no header, though it holds {listed(column.texts, 1)}. Give it "
                'one, or set its "relation" in --schema.'
            )
