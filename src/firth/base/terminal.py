"""Tables and text for a terminal. Control characters are escaped, so that a user's text cannot steer it."""

import shutil
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence

Cell = str | int | float | None

_GAP = "  "  # between columns
_USUAL_SIZE = (120, 24)  # of a terminal that does not tell its own
_CONTROLS_AND_LINE_BREAKS = ("Cc", "Zl", "Zp")  # Unicode's categories


def table_lines(
    rows: Iterable[Sequence[Cell]], header: Sequence[str] = (), to_right: Container[int] = ()
) -> Iterator[str]:
    """Columns that hold numbers stand to the right, and so do those in `to_right`."""
    body = list(rows)
    all_rows = [header, *body] if header else body
    lines = [[shown(cell) for cell in row] for row in all_rows]
    widths = _column_widths(lines)
    is_right = [column in to_right or _is_numeric(body, column) for column in range(len(widths))]
    for line in lines:
        yield _GAP.join(map(_padded, line, widths, is_right)).rstrip()


def stacked_table_lines(rows: Sequence[Sequence[str]], header: Sequence[str]) -> Iterator[str]:
    """A wide table in parts that fit the terminal. Each repeats the first column, and ends with an empty line."""
    lines = [[shown(cell) for cell in row] for row in [header, *rows]]
    room = shutil.get_terminal_size(_USUAL_SIZE).columns
    for columns in _fitting_columns(_column_widths(lines), room):
        names = [header[column] for column in columns]
        body = [[row[column] for column in columns] for row in rows]
        yield from table_lines(body, names, to_right=range(1, len(columns)))
        yield ""


def shown(cell: Cell) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return "".join(map(_escaped, cell))
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:.3f}"


def _escaped(character: str) -> str:
    if unicodedata.category(character) in _CONTROLS_AND_LINE_BREAKS:
        return ascii(character).strip("'")
    return character


def _fitting_columns(widths: list[int], room: int) -> list[list[int]]:
    """The columns of each part of a table. A part has the first column and at least one more."""
    parts = [[0]]
    used = widths[0]
    for column in range(1, len(widths)):
        needed = len(_GAP) + widths[column]
        if len(parts[-1]) > 1 and used + needed > room:
            parts.append([0])
            used = widths[0]
        parts[-1].append(column)
        used += needed
    return parts


def _is_numeric(rows: list[Sequence[Cell]], column: int) -> bool:
    return not any(isinstance(row[column], str) for row in rows)


def _padded(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_right else text + padding


def _column_widths(lines: list[list[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*lines, strict=True)]


def _width(text: str) -> int:
    from rich.cells import cell_len

    return len(text) if text.isascii() else cell_len(text)
