"""Results on standard output: a table for people, or JSON for programs."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from firth.terminal import Cell, shown, table_lines

SCORE_FIELDS = ("benchmark", "metric", "score", "covered", "total")
MOST_CONFUSED = 30  # labels in a table


def print_json(result: object) -> None:
    _print(json.dumps(result, ensure_ascii=not (sys.stdout.encoding or "").lower().startswith("utf"), indent=1))


def print_text(text: str) -> None:
    _print("\n".join(map(shown, text.split("\n"))))


def print_table(rows: Iterable[Sequence[Cell]], header: Sequence[str] = ()) -> None:
    for line in table_lines(rows, header):
        _print(line)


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


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
