"""Reading xlsx cells as a spreadsheet shows them, and writing files that people will open in one."""

import csv
import io
import logging
import re
import warnings
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from tellapart.storage.errors import InputError, printable
from tellapart.storage.limits import check_expansion
from tellapart.storage.outputs import replacing_file, write_text
from tellapart.storage.tables.cells import StoredNumber, UnreadableCell, excerpt, listed
from tellapart.storage.tables.contents import Contents

logger = logging.getLogger(__name__)

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_PLAIN_NUMBER = re.compile(r'(?P<sign>"?[$€£]"?)?(?P<commas>#,##)?(?P<digits>0+)(?:\.(?P<decimals>0+))?(?P<percent>%)?')
_RETYPE = "Format the column as Text and type the cell again, or save the sheet as CSV."
_MOST_COLUMNS_PADDED = 256

Grid = list[tuple[int, list[Any]]]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_LONGEST_CELL = 32_767  # Excel's limit, at which openpyxl cuts a text without a word.


def read_sheets(contents: Contents, as_records: bool = False) -> dict[str, Grid]:
    """The numbered rows of every visible sheet that holds anything.

    With `as_records`, no number is rounded, and a cell that is merged with those below it stands in each of their rows.
    """
    import openpyxl  # It takes longer to import than most tables take to read.

    try:
        with ZipFile(io.BytesIO(contents.data)) as archive:
            check_expansion(contents.name, len(contents.data), sum(part.file_size for part in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):
            # Only the workbook with formulas tells a formula that was never calculated from an empty cell.
            typed = openpyxl.load_workbook(io.BytesIO(contents.data), read_only=True)
            calculated = openpyxl.load_workbook(io.BytesIO(contents.data), read_only=True, data_only=True)
            visible = [sheet for sheet in typed.worksheets if sheet.sheet_state == "visible"]
            if as_records and (hidden := [it.title for it in typed.worksheets if it not in visible]):
                logger.info(f"{contents.name}: hidden sheets are left out: {listed(hidden)}.")
            grids = {it.title: _grid(it, calculated[it.title], contents, as_records) for it in visible}
            return {title: grid for title, grid in grids.items() if grid}
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(
            f"{contents.name} is cut off, or is an archive that is not an xlsx workbook ({error}). Save it again as "
            "xlsx or CSV."
        ) from error


def _grid(sheet: Any, calculated: Any, contents: Contents, as_records: bool) -> Grid:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    calculated.reset_dimensions()
    results = enumerate(calculated.iter_rows(), 1)
    grid, size = [], 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        # Any number of cells can share one stored text, and empty cells and rows are not stored at all.
        size += 1 + len(cells) + sum(len(cell.value) for cell in cells if isinstance(cell.value, str))
        check_expansion(contents.name, len(contents.data), size)
        if any(cell.data_type == "f" for cell in cells):
            values = next(row for result_number, row in results if result_number == number)
            shown = [_shown(it, cell.data_type == "f", as_records) for cell, it in zip(cells, values, strict=True)]
        else:
            shown = [_shown(cell, False, as_records) for cell in cells]
        if any(shown):
            grid.append((number, shown))
    # A sheet stores no empty cells at the end of a row, which must not make the row look cut off.
    width = min(max((len(cells) for _, cells in grid), default=0), _MOST_COLUMNS_PADDED)
    grid = [(number, cells + [""] * (width - len(cells))) for number, cells in grid]
    if as_records:
        _fill_merged(grid, sheet)
    return grid


def _fill_merged(grid: Grid, sheet: Any) -> None:
    from openpyxl.utils import column_index_from_string

    # A sheet that openpyxl only reads does not tell its merged cells.
    with sheet._get_source() as source:  # noqa: SLF001
        found = _MERGED.findall(source.read())
    ends = {(int(start), column_index_from_string(it.decode()) - 1): int(end) for it, start, end in found}
    spanning: dict[int, tuple[int, Any]] = {}
    for number, cells in grid if ends else ():
        for at, cell in enumerate(cells):
            if (number, at) in ends:
                spanning[at] = ends[number, at], cell
            elif at in spanning and number <= spanning[at][0]:
                cells[at] = spanning[at][1]


def _shown(cell: Any, is_formula: bool, is_exact: bool) -> str | UnreadableCell:
    value = cell.value
    if value is None:
        if is_formula and cell.data_type == "n":
            return UnreadableCell(
                f"cell {cell.coordinate} is a formula with no stored result. Open the workbook and save it again."
            )
        return ""
    if isinstance(value, str):
        return value.replace("_x000D_", "")  # How a workbook stores the carriage return of a pasted line break.
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    number_format = cell.number_format.replace("\\", "").lower()
    is_day = isinstance(value, datetime) and "h" not in number_format
    if isinstance(value, datetime) and number_format == "yyyy-mm-dd":
        return value.date().isoformat()
    if isinstance(value, int | float) and (text := _number(value, cell.number_format, is_exact)):
        return StoredNumber(text) if is_exact and not text.isdecimal() else text
    return UnreadableCell(
        f'cell {cell.coordinate} holds {value} in the format "{cell.number_format}", so its shown text is not known. '
        + _RETYPE,
        str(value.date() if is_day else value),
    )


def _number(value: float, number_format: str, is_exact: bool) -> str | None:
    if plain := _PLAIN_NUMBER.fullmatch(re.sub(r"\\(?!%)", "", number_format)):
        return _formatted(value, plain, is_exact)
    if is_exact and "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return f"{value * 100:.15g}%"
    if is_exact or number_format.lower() in ("general", "@"):
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    return None


def _formatted(value: float, form: re.Match[str], is_exact: bool) -> str:
    number = Decimal(f"{abs(value):.15g}" if isinstance(value, float) else abs(value)).scaleb(2 * bool(form["percent"]))
    places = max(len(form["decimals"] or ""), is_exact * -int(number.normalize().as_tuple().exponent))
    rounded = number.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    width = len(form["digits"]) + (places + 1 if places else 0)
    digits = f"{rounded:{',' if form['commas'] else ''}.{places}f}".zfill(width)
    return ("-" if value < 0 else "") + (form["sign"] or "").strip('"') + digits + (form["percent"] or "")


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
    csv.writer(line).writerow(with_guard(it) if isinstance(it, str) and not _NUMBER.fullmatch(it) else it for it in row)
    return line.getvalue().removesuffix("\r\n") + "\n"
