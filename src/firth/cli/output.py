"""Results on standard output: a table for people, or JSON for programs."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

Cell = str | int | float | None
SCORE_FIELDS = ("benchmark", "metric", "score", "covered", "total")
MOST_CONFUSED = 30  # labels in a table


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


def print_scores(scores: list[dict[str, Any]], as_json: bool = False) -> None:
    """Each is a `Score` as a mapping."""
    rows = [
        {name: part[name] for name in (*SCORE_FIELDS, *["confusion"] * (as_json and bool(part["confusion"])))}
        for score in scores
        for part in (score, *score["details"])
    ]
    if as_json:
        return print_json(rows)
    print_table([list(row.values()) for row in rows], header=SCORE_FIELDS)
    for table in (score["confusion"] for score in scores if 0 < len(score["confusion"] or ()) <= MOST_CONFUSED):
        print()
        print_table([[true, *counts.values()] for true, counts in table.items()], header=["true / predicted", *table])
    return None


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
