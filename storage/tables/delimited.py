"""CSV and TSV."""

import csv
import logging
import re
from collections.abc import Iterator
from typing import Literal

from tellapart.storage.errors import InputError, NoTableError
from tellapart.storage.limits import MAX_CELL_CHARACTERS
from tellapart.storage.tables.contents import Contents

logger = logging.getLogger(__name__)

_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
# clevercsv matches each cell against patterns that take quadratic time, and a cell's start tells it as much.
_LONG_STRETCH = re.compile(r'([^,;\t|"\n]{100})[^,;\t|"\n]+')


def find_separator(contents: Contents) -> str:
    import clevercsv  # It is slow to import, and `--help` needs this module.

    if declared := _EXCEL_SEPARATOR_LINE.match(contents.head):
        return declared[1]
    sample = _LONG_STRETCH.sub(r"\1", contents.head.replace("\0", ""))
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|")
    except clevercsv.Error:
        dialect = None
    if dialect is None or not dialect.delimiter:
        first_line = contents.head.strip().partition("\n")[0][:80]
        raise NoTableError(
            f"{contents.name}: cannot tell what separates the columns of {first_line!r}. "
            "If it is a table, name the separator, as in --separator , or --separator tab."
        )
    return dialect.delimiter


def delimited_rows(contents: Contents, separator: str, literal_quotes: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    quoting: Literal[0, 3] = csv.QUOTE_NONE if literal_quotes else csv.QUOTE_MINIMAL
    reader = csv.reader(contents.lines(), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    if _EXCEL_SEPARATOR_LINE.match(contents.head):
        next(reader)
    number, width, warned = reader.line_num + 1, 0, False
    try:
        for cells in reader:
            width = max(width, len(cells))
            if reader.line_num > number and _holds_rows(cells, separator, width):
                raise InputError(
                    f"{contents.name}, row {number}: a quoted cell runs on to line {reader.line_num}, and each of its "
                    "lines looks like a whole row. If quotes in this file are part of the text, give --literal-quotes. "
                    "If it is one cell, take out its line breaks, or save the table as xlsx."
                )
            if reader.line_num > number and not warned:
                warned = True
                logger.warning(
                    f"{contents.name}, row {number}: a quoted cell runs on to line {reader.line_num}. "
                    "If its opening quote is part of the text, give --literal-quotes."
                )
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters, or a quote never closes"
        elif "end of data" in str(error):
            problem = "a quote never closes, so the file may be cut off"
        else:
            problem = "a cell starts with a quote and does not end with one"
        raise InputError(
            f"{contents.name}, row {number}: {problem}. Mend the row, or if quotes in this file are part of the text, "
            "give --literal-quotes."
        ) from error


def _holds_rows(cells: list[str], separator: str, width: int) -> bool:
    """Whether a stray quote has swallowed rows. A separator that a space follows is taken for punctuation."""
    lines = [line for line in separator.join(cells).split("\n") if line.strip()]
    counts = {line.count(separator) - line.count(f"{separator} ") for line in lines}
    return len(lines) > 1 and width > 1 and counts == {width - 1}
