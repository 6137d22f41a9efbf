"""Texts that read in two ways, such as `9.800`: how the rest of their file settles them, and what the log says."""

import logging
import re
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import pyarrow as pa

from tellapart.graphs.literals import Column, Mark, Spelling, ValueType, matches, read_values, sample_of, shown_mark
from tellapart.graphs.triples import Triples
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

Marks = tuple[Mark | None, Mark | None]  # The decimal mark to take for `9.800`, and for `9,800`.

_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}\b")
_MAY_BE_UNCLEAR = r"\d[.,]\d{3}(\D|$)|^(\pL+\.?,? )?\d\d?[-/.]\w+[-/.]\d\d"
_UNCLEAR_CENTURY = r"^\d\d?[-/. ]\w+[-/. ][3-6]\d\b"


def likely_marks(columns: Iterable[pa.Array], separator: str | None) -> Marks:
    """What all the columns of a file show. Any one sign of a decimal comma may mislead: `1,2` may be a list."""
    samples = [it for it in map(sample_of, columns) if len(it)]
    shown = {shown_mark(it) for it in samples if read_values(it).type == ValueType.NUMBER}
    has_free_commas = separator not in (",", None)
    signs = (separator == ";") + ("decimal comma" in shown) * (1 + has_free_commas)
    signs += bool(separator) and any(_DOTTED_DATE.match(it[0].as_py()) for it in samples)
    if "decimal point" in shown:
        return ("decimal point", "decimal point") if signs < 2 and "decimal comma" not in shown else (None, None)
    if signs:
        return ("decimal comma", "decimal comma") if signs > 1 else (None, None)
    return "decimal point", None if has_free_commas else "decimal point"


def read_in_file(texts: pa.Array, marks: Callable[[], Marks], spelling: Spelling | None = None) -> tuple[Column, int]:
    """A column's values, and the position of a text that its file's `marks` had to settle, or -1."""
    read = read_values(texts, spelling, None)
    if read.unclear is None or not (mark := marks()["," in texts[read.unclear].as_py()]):
        return read, -1
    settled = read_values(texts, spelling, mark)
    return settled, read.unclear if settled.unclear is None else -1


def report_doubts(texts: pa.Array, read: Column, settled: int, at: Callable[[int], str], has_schema: bool) -> None:
    """`at` gives a text's place and words. Without a schema, only the file itself can say what it means."""
    if read.unclear is None and settled < 0:
        if read.type == ValueType.DATE and (short := matches(texts, _UNCLEAR_CENTURY) & ~np.isnan(read.numbers)).any():
            year = np.datetime64(int(read.numbers[short.argmax()]), "s").astype("datetime64[Y]")
            logger.warning(f"{at(int(short.argmax()))} is read as a day in {year}. If not, write its year in full.")
        return
    is_date = read.unclear is not None and read_values(texts[read.unclear :][:1]).type != ValueType.NUMBER
    if has_schema:
        choices = '"day first" or "month first"' if is_date else '"decimal point" or "decimal comma"'
        fix = f'set its "spelling" to {choices} in --schema'
    else:
        fix = "write them as in 2020-03-25" if is_date else "write them as in 9800 or 9.8000"
    if read.unclear is None:
        logger.info(f"{at(settled)} is read as {read.numbers[settled]:.15g}. If such numbers mean otherwise, {fix}.")
    else:
        unknown, outcome = ("day", "dates") if is_date else ("decimal mark", "numbers")
        logger.warning(
            f"{at(read.unclear)} reads in two ways. Nothing shows which is the {unknown}, so these {outcome} stay "
            f"text. To compare them, {fix}."
        )


def settle_tails(triples: Triples) -> None:
    """Each relation's tails are a column. A stored graph forgets its file, so it is told what only that shows."""
    names, count = pa.array(triples.names, pa.large_string()), len(triples.names)
    types = np.zeros(count, np.uint8) if triples.value_types is None else triples.value_types.copy()
    numbers = np.full(count, np.nan) if triples.values is None else triples.values.copy()
    is_open = matches(names, _MAY_BE_UNCLEAR) & (types == ValueType.THING)
    if not is_open.any():
        return
    order = np.argsort(triples.relations, kind="stable")
    by_relation = np.split(order, np.cumsum(np.bincount(triples.relations))[:-1])
    separator, weights = (triples.rows.separator, triples.rows.weights) if triples.rows else (None, ())
    columns = (names.take(sample_of(triples.tails[it])) for it in by_relation)
    marks = cache(lambda: likely_marks([*columns, pa.array(weights, pa.large_string())], separator))
    for edges in (it for it in by_relation if is_open[triples.tails[it]].any()):
        tails = triples.tails[edges]
        texts = names.take(tails)
        read, settled = read_in_file(texts, marks)

        def at(text: int, edges: np.ndarray = edges) -> str:
            [(_, relation, tail)] = triples.named(edges[text:][:1])
            return f"{triples.place(edges[text])}, relation {excerpt(relation)}: {excerpt(tail)}"

        report_doubts(texts, read, settled, at, has_schema=False)
        if not np.array_equal(read.numbers, read_values(texts).numbers, equal_nan=True):
            own = is_open[tails]
            types[tails[own]] = np.where(np.isnan(read.numbers[own]), ValueType.TEXT, read.type)
            numbers[tails[own]] = read.numbers[own]
            triples.value_types, triples.values = types, numbers
