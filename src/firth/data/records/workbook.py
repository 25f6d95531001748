"""A sheet of an Excel or OpenDocument workbook, with its cells as text."""

import datetime
import io
import warnings
import zipfile
from typing import IO, Any

from firth.base.errors import InvalidValueError, brief, require_extra
from firth.base.files import listed
from firth.data.records import zero_padding
from firth.data.records.delimited import HEADER_WITHIN
from firth.data.records.grid import Grid, HeaderReading
from firth.data.records.input_file import InputFile
from firth.data.records.table import Rows, places_of

MOST_WORKBOOK_BYTES = 500_000_000  # unpacked
SHOWN_DIGITS = 15  # as in Excel
SEPARATOR = "\t"  # as when a sheet's cells are copied


class SheetGrid(Grid):
    def __init__(self, file: InputFile) -> None:
        require_extra("tables", "python_calamine", f"Reading {file.name}, a workbook,")
        self._rows = _read_sheet(file)
        head = enumerate(self._rows[: 2 * HEADER_WITHIN])
        super().__init__(file.name, "row", [HeaderReading(at, SEPARATOR, cells) for at, cells in head if any(cells)])

    def rows(self, first: HeaderReading, width: int | None = None, ragged: bool = False) -> Rows:
        """All rows are as wide as the sheet."""
        return enumerate(self._rows[first.at :], first.at + 1)


def _read_sheet(file: InputFile) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with file.seekable(MOST_WORKBOOK_BYTES) as stored:
        try:
            _check_size(file, stored)
            stored.seek(0)
            sheet = _chosen_sheet(file, CalamineWorkbook.from_filelike(stored))
            if sheet is None:
                return []
            widths = zero_padding.padded_cells(stored, sheet.name)
        except (CalamineError, zipfile.BadZipFile, SyntaxError) as error:
            cure = "Save it again as .xlsx or .csv, without a password."
            raise file.fault(None, f"this is not a workbook that can be read ({error}). {cure}") from None
    top, left = sheet.start
    rows = [[""] * sheet.width] * top + [list(map(_shown, row)) for row in sheet.to_python()]
    for (row, column), width in widths.items():
        is_within = row < len(rows) and 0 <= column - left < sheet.width
        if is_within and rows[row][column - left].isdecimal():
            rows[row][column - left] = rows[row][column - left].zfill(width)
    while rows and not any(rows[-1]):
        rows.pop()
    return rows


def _check_size(file: InputFile, stored: IO[bytes]) -> None:
    size = stored.seek(0, io.SEEK_END)
    if size <= MOST_WORKBOOK_BYTES and zipfile.is_zipfile(stored):
        size = sum(part.file_size for part in zipfile.ZipFile(stored).infolist())
    if size > MOST_WORKBOOK_BYTES:
        cause = f"a workbook is read whole, so it may have {MOST_WORKBOOK_BYTES // 10**6:,} MB at most when unpacked"
        raise file.fault(None, f"{cause}. Save the sheet as CSV or Parquet, which have no limit.")


def _chosen_sheet(file: InputFile, workbook: Any) -> Any:
    """The one that was named, or the only visible one with cells. None if that is empty."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    if file.sheet is None:
        candidates = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        candidates = [names[place] for place in places_of(file.sheet, names)]
        if not candidates:
            raise _choose_sheet(file, f"it has no sheet {brief(file.sheet)}", names)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of an option that old versions lack
        filled = [sheet for sheet in map(workbook.get_sheet_by_name, candidates) if sheet.start is not None]
    if len(filled) > 1:
        raise _choose_sheet(file, f"it has {len(filled)} sheets with cells", [sheet.name for sheet in filled])
    return filled[0] if filled else None


def _choose_sheet(file: InputFile, cause: str, names: list[str]) -> InvalidValueError:
    example = brief(f"{file.path}/{names[0] if names else 'Sheet1'}", limit=300)
    cure = f"Name one, as in {example}" if file.path.is_file() else "Save it as a file of its own, and name one"
    return file.fault(None, f"{cause}. {cure}. It has {listed(names)}.")


def _shown(cell: object) -> str:
    """Excel stores every number as a float, and every date with a time."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else f"{cell:.{SHOWN_DIGITS}g}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
