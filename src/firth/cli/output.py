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
MOST_CONFUSED = 30  # labels; a larger confusion matrix is not printed


def print_json(result: object) -> None:
    _print(_as_json(result))


def print_json_list(items: Iterable[object]) -> None:
    """As `print_json` prints a list, but with one item in memory at a time."""
    is_first = True
    for item in items:
        indented = _as_json([item]).removeprefix("[").removesuffix("\n]")
        _print(("[" if is_first else ",") + indented, end="")
        is_first = False
    _print("[]" if is_first else "\n]")


def print_text(text: str) -> None:
    _print("\n".join(map(shown, text.split("\n"))))


def print_table(rows: Iterable[Sequence[Cell]], header: Sequence[str] = ()) -> None:
    for line in table_lines(rows, header):
        _print(line)


def print_scores(scores: list[dict[str, Any]], as_json: bool = False) -> None:
    """Each is a `Score` as a mapping."""
    with_details = [part for score in scores for part in (score, *score["details"])]
    if as_json:
        print_json([_score_record(score) for score in with_details])
        return
    print_table([[score[name] for name in SCORE_FIELDS] for score in with_details], header=SCORE_FIELDS)
    for score in scores:
        if score["confusion"] and len(score["confusion"]) <= MOST_CONFUSED:
            _print_confusion(score["confusion"])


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
        if as_json:
            print_json(facts)
        else:
            print_text(line)


def _score_record(score: dict[str, Any]) -> dict[str, Any]:
    record = {name: score[name] for name in SCORE_FIELDS}
    if score["confusion"]:
        record["confusion"] = score["confusion"]
    return record


def _print_confusion(confusion: dict[str, dict[str, int]]) -> None:
    rows: list[list[Cell]] = [[true, *counts.values()] for true, counts in confusion.items()]
    _print("")
    print_table(rows, header=["true / predicted", *confusion])


def _as_json(result: object) -> str:
    takes_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    return json.dumps(result, ensure_ascii=not takes_unicode, indent=1)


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
    """After a failed write, so that Python's own last flush does not fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
