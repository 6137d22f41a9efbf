"""Writing files that people will open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from tellapart.storage.errors import InputError
from tellapart.storage.outputs import replacing_file, write_text
from tellapart.storage.printable import printable
from tellapart.storage.tables.cells import excerpt

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_LONGEST_CELL = 32_767  # Excel's limit, at which openpyxl cuts a text without a word.


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    write_text(path, csv_text(rows))


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return "".join(map(_csv_line, rows))


def with_guard(text: str) -> str:
    """Text that a spreadsheet will not compute. `without_guard` always gives it back."""
    return f"'{text}" if _FORMULA.match(text.lstrip("'")) else text


def without_guard(cell: Any) -> Any:
    is_guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell.lstrip("'"))
    return cell[1:] if is_guarded else cell


def write_workbook(path: Path, rows: Sequence[Sequence[str]], widths: Sequence[int]) -> None:
    """Every cell is stored as wrapped text, and the header stays in view."""
    import openpyxl
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook()
    sheet = book.active
    for number, row in enumerate(rows, 1):
        for position, text in enumerate(row, 1):
            if len(text := printable(text)) > _LONGEST_CELL:
                raise InputError(
                    f"{path}, row {number}: a workbook's cell holds at most {_LONGEST_CELL:,} characters, and "
                    f"{excerpt(text)} has more. Shorten it, or write another kind of file."
                )
            cell = sheet.cell(number, position, text)
            cell.data_type, cell.alignment = "s", Alignment(wrap_text=True, vertical="top")
    for position, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(position)].width = width
    sheet.freeze_panes = "A2"
    with replacing_file(path) as partial:
        partial.write_bytes(_packed(book))


def _packed(book: Any) -> bytes:
    """`book.save` passes each sheet through a temporary file, which on a full disk ends in tracebacks."""
    from openpyxl.worksheet._writer import WorksheetWriter
    from openpyxl.writer.excel import ExcelWriter

    class InMemory(ExcelWriter):
        def write_worksheet(self, sheet: Any) -> None:
            writer = WorksheetWriter(sheet, io.BytesIO())
            writer.write()
            self._archive.writestr(sheet.path[1:], writer.read())
            self.manifest.append(sheet)

    InMemory(book, ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED)).save()
    return packed.getvalue()


def _csv_line(row: Sequence[Any]) -> str:
    line = io.StringIO()
    # The writer quotes only those line breaks that are in its own line ending, so it keeps the default of both.
    csv.writer(line).writerow(map(_as_text, row))
    return line.getvalue().removesuffix("\r\n") + "\n"


def _as_text(cell: Any) -> Any:
    return with_guard(cell) if isinstance(cell, str) and not _NUMBER.fullmatch(cell) else cell
