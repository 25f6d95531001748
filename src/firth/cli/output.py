"""Results on standard output: a table for people, or JSON for programs."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence

Cell = str | int | float | None


def print_json(result: object) -> None:
    _print(json.dumps(result, ensure_ascii=not (sys.stdout.encoding or "").lower().startswith("utf"), indent=1))


def print_text(text: str) -> None:
    _print("\n".join(map(_shown, text.split("\n"))))


def print_table(rows: Iterable[Sequence[Cell]], header: Sequence[str] = ()) -> None:
    """Columns that hold numbers stand to the right."""
    body = list(rows)
    lines = [[_shown(cell) for cell in row] for row in ([header] if header else []) + body]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    numeric = [not any(isinstance(row[i], str) for row in body) for i in range(len(widths))]
    for line in lines:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, numeric, strict=True))
        _print("  ".join(cells).rstrip())


def _shown(cell: Cell) -> str:
    if isinstance(cell, str):  # a word from a user's text must not steer the terminal
        return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in cell)
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}"


def _width(text: str) -> int:
    from rich.cells import cell_len

    return len(text) if text.isascii() else cell_len(text)


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
