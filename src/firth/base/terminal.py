"""Tables and text for a terminal, which a word from a user's text must not steer."""

import shutil
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence

Cell = str | int | float | None


def table_lines(
    rows: Iterable[Sequence[Cell]], header: Sequence[str] = (), to_right: Container[int] = ()
) -> Iterator[str]:
    """Columns that hold numbers stand to the right."""
    body = list(rows)
    lines = [[shown(cell) for cell in row] for row in ([header] if header else []) + body]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    numeric = [i in to_right or not any(isinstance(row[i], str) for row in body) for i in range(len(widths))]
    for line in lines:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True))
        yield "  ".join(cells).rstrip()


def stacked_table_lines(rows: Sequence[Sequence[str]], header: Sequence[str]) -> Iterator[str]:
    """A wide table in parts that fit the terminal. Each repeats the first column, and ends with an empty line."""
    widths = [max(_width(shown(cell)) for cell in column) + 2 for column in zip(header, *rows, strict=True)]
    room, parts = shutil.get_terminal_size((120, 24)).columns + 2, [[0]]
    for column in range(1, len(header)):
        if len(parts[-1]) > 1 and sum(widths[i] for i in (*parts[-1], column)) > room:
            parts.append([0])
        parts[-1].append(column)
    for part in parts:
        names, *body = ([row[i] for i in part] for row in (header, *rows))
        yield from (*table_lines(body, names, to_right=range(1, len(part))), "")


def shown(cell: Cell) -> str:
    if isinstance(cell, str):
        return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in cell)
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}"


def _width(text: str) -> int:
    from rich.cells import cell_len

    return len(text) if text.isascii() else cell_len(text)
