"""Task data in CSV, TSV or a sheet, with or without a header."""

from collections.abc import Iterator
from itertools import chain, islice

from firth.base.errors import InvalidValueError, option
from firth.data.labelled import item_records
from firth.data.labelled.columns import SAMPLE, Columns, name_key
from firth.data.labelled.exports import label_studio
from firth.data.labelled.records import Record, as_number
from firth.data.labelled.unknown_headers import is_sure_header
from firth.data.records import SEPARATORS, Grid, HeaderReading, Rows


def read(grid: Grid, columns: Columns) -> Iterator[Record]:
    if not grid.readings:
        return iter(())
    exported = next((reading for reading in grid.readings if label_studio.has_own_columns(reading.cells)), None)
    if exported:
        rows = _wanted(islice(grid.rows(exported), 1, None), columns)
        items = ((grid.place(number), dict(zip(exported.cells, cells, strict=False))) for number, cells in rows)
        return item_records.from_items(grid.name, items, columns)

    header = _find_header(grid, columns.known_names)
    rows = grid.rows(header) if header else _rows_from_first_full(grid, columns)
    sample = [] if header else list(islice(rows, SAMPLE))
    filled = [cells for _, cells in sample if any(map(str.strip, cells))]
    rows = chain(sample, rows)
    names: list[str] = []
    if header or is_sure_header(filled):
        _, names = next(rows)
        places = columns.by_name(grid.name, names)
        if columns.labelled:
            rows = (row for row in rows if row[1] != names)  # the header of a file that was joined on
    else:
        places = columns.by_content(grid.name, filled)
    records = (item_records.record_of(grid.place(n), cells, places, names) for n, cells in _wanted(rows, columns))
    return map(item_records.with_tokens, records) if columns.layout.has_tags else records


def _wanted(rows: Rows, columns: Columns) -> Rows:
    """An empty row is no example, but it gets a prediction."""
    return (row for row in rows if not columns.labelled or any(map(str.strip, row[1])))


def _rows_from_first_full(grid: Grid, columns: Columns) -> Rows:
    """The table begins at the first row with several cells, under the separator that gives most such rows."""

    def split_by(separator: str) -> list[HeaderReading]:
        return [reading for reading in grid.readings if reading.separator == separator and _is_row(reading)]

    full = max(map(split_by, SEPARATORS), key=len)
    if len(full) < len({reading.at for reading in grid.readings}) / 2:
        cause = "this is not a table with a header or with tabs, commas or semicolons between cells"
        cure = f"Give it a header, or set {option('column')} to the name in its header."
        if not columns.labelled:
            cure += f" For a text to a line, set {option('input_format')} to text."
        raise InvalidValueError(f"{grid.name}: {cause}. {cure}")
    width = min(len(reading.cells) for reading in full)
    return grid.rows(full[0], width, ragged=full[0].separator == "\t")


def _is_row(reading: HeaderReading) -> bool:
    """A title fills one cell. So does an id beside an empty text, but as a rule with a number."""
    has_id = len(reading.cells) > 1 and reading.cells[0].isdecimal()
    return _filled(reading) > 1 or has_id


def _find_header(grid: Grid, known: set[str]) -> HeaderReading | None:
    """The row with most known names. A single known name among other cells needs more proof."""
    readings = grid.readings

    def rank(reading: HeaderReading) -> tuple[int, bool, int, int]:
        names = _count_names(reading, readings, known)
        return names, _filled(reading) > 1, -reading.at, len(reading.cells)

    possible = grid.possible_headers(lambda cells: any(name_key(cell) in known for cell in cells))
    best = max(possible, key=rank, default=None)
    if best is None:
        return None
    names = _count_names(best, readings, known)
    if names == 0:
        return None
    if names > 1 or _filled(best) == 1:
        return best
    above = [reading for reading in readings if reading.at < best.at and reading.separator == best.separator]
    rows_above = [reading for reading in above if _filled(reading) == _filled(best)]
    has_number = any(as_number(cell) is not None for cell in best.cells)
    return best if len(rows_above) < 2 and not has_number else None


def _count_names(reading: HeaderReading, readings: list[HeaderReading], known: set[str]) -> int:
    """A label such as `question` is no name, because it recurs in its column."""
    others = [other.cells for other in readings if other.separator == reading.separator and other.at != reading.at]
    rows = [cells for cells in others if len(cells) == len(reading.cells)]
    if len(known.intersection(map(name_key, reading.cells))) > 1:
        rows = [cells for cells in rows if cells != reading.cells]  # as where files were joined
    count = 0
    for column, cell in enumerate(reading.cells):
        if name_key(cell) in known and all(row[column] != cell for row in rows):
            count += 1
    return count


def _filled(reading: HeaderReading) -> int:
    return len([cell for cell in reading.cells if cell.strip()])
