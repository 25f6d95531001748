"""Results on standard output: a table for people, or JSON for programs."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from firth.base.errors import FileError, warn
from firth.base.terminal import Cell, shown, table_lines

SCORE_FIELDS = ("benchmark", "metric", "score", "covered", "total")
MOST_CONFUSED = 30  # labels in a table


def print_json(result: object) -> None:
    _print(_as_json(result))


def print_json_list(items: Iterable[object]) -> None:
    """As `print_json` prints a list, but with one item in memory at a time."""
    before = "["
    for item in items:
        _print(before + _as_json([item]).removeprefix("[").removesuffix("\n]"), end="")
        before = ","
    _print("[]" if before == "[" else "\n]")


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
        _print("")
        print_table([[true, *counts.values()] for true, counts in table.items()], header=["true / predicted", *table])
    return None


def print_bytes(lines: Iterable[bytes]) -> None:
    for line in lines:
        with _output_errors():
            sys.stdout.buffer.write(line)


def flush() -> None:
    with _output_errors():
        sys.stdout.flush()


@contextmanager
def after_saving() -> Iterator[None]:
    """The work is safe, so the command has not failed if it cannot say so."""
    try:
        yield
        flush()
    except BrokenPipeError:
        pass
    except FileError as error:
        warn(f"The output is saved. {error}")


def print_saved(line: str, facts: dict[str, Any], as_json: bool) -> None:
    with after_saving():
        print_json(facts) if as_json else print_text(line)


def _as_json(result: object) -> str:
    return json.dumps(result, ensure_ascii=not (sys.stdout.encoding or "").lower().startswith("utf"), indent=1)


def _print(text: str, end: str = "\n") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    with _output_errors():
        print(text.encode(encoding, "backslashreplace").decode(encoding), end=end)


@contextmanager
def _output_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        discard_output()
        if isinstance(error, BrokenPipeError):
            raise
        raise FileError(f"Cannot write to standard output: {error.strerror}.") from error


def discard_output() -> None:
    """Or Python's own last flush fails too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
