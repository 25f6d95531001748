"""Tables that end in the start of a document's text."""

import shutil
from collections.abc import Sequence

from firth.base.terminal import Cell, table_lines
from firth.cli.output import print_table

USUAL_SIZE = (120, 24)  # of a terminal that does not tell its own
LEAST_ROOM = 40  # for a text
MOST_SHOWN = 1000  # characters of a text


def print_with_texts(rows: Sequence[Sequence[Cell]], texts: list[str]) -> None:
    """A table whose last column has as much of each text as fits the line."""
    from rich.cells import cell_len, set_cell_size

    used = max(map(cell_len, table_lines([(*row, "|") for row in rows])))
    room = max(shutil.get_terminal_size(USUAL_SIZE).columns - used, LEAST_ROOM)
    lines = [" ".join(text[:MOST_SHOWN].split()) for text in texts]
    starts = [line if cell_len(line) <= room else set_cell_size(line, room - 3).rstrip() + "..." for line in lines]
    print_table((*row, start) for row, start in zip(rows, starts, strict=True))
