"""word2vec's text format, and GloVe's, which is the same without the header: a word and its numbers on each line."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import brief, warn
from firth.base.files import fault
from firth.formats.decimals import format_rows, read_rows
from firth.formats.saving.outputs import writing
from firth.formats.word_table import WordTable, check_header, check_words, checked_table, read_header
from firth.runtime.machine import thread_count

SAMPLE_LINES = 20
_FIELD = re.compile(rb"[^ \t]+")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE)


class _Rows(NamedTuple):
    spellings: list[bytes]
    matrix: Float32s
    doubtful: list[bytes]  # words whose last part is a number with a point


def write(path: Path, table: WordTable, overwrite: bool, header: bool = True) -> None:
    check_words(table.words, "word2vec-text" if header else "glove", " \t\r\n")
    with writing(path, overwrite) as file:
        file.write(table.header() if header else b"")
        for words, matrix in table.in_blocks():
            lines = format_rows(matrix, b" ").splitlines(keepends=True)
            file.write(b"".join(b"%s %s" % (word.encode(), line) for word, line in zip(words, lines, strict=True)))


def read(path: Path, data: Iterable[bytes]) -> WordTable:
    """`data` is the file in UTF-8, in blocks that end anywhere."""
    blocks = _whole_lines(data)
    first = next(blocks, b"")
    body = first.lstrip(b" \t\n")
    line = 1 + first.count(b"\n", 0, len(first) - len(body))
    if header := read_header(body):
        check_header(path, header, bytes_per_number=2)
        body, line = body[header.length :] or next(blocks, b""), line + 1
    dim = _dimension(path, body, line, header and header.dim)

    spellings: list[bytes] = []
    numbers, doubtful = bytearray(), []
    for rows in _parse_on_threads(path, chain([body], blocks), line, dim):
        spellings += rows.spellings
        numbers += rows.matrix.data
        doubtful += rows.doubtful
    if header and header.rows != len(spellings):
        cure = (
            "The file is cut off, or the header is wrong." if header.rows > len(spellings) else "Correct or delete it."
        )
        raise fault(path, line - 1, f"the header claims {header.rows:,} words, and {len(spellings):,} follow. {cure}")
    if doubtful:
        example = brief(doubtful[0].decode(errors="replace"))
        warn(f"{path}: {len(doubtful):,} row(s) have more than {dim} numbers. The first went into the word: {example}.")
    return checked_table(path, spellings, numbers, None)


def count_numbers(line: bytes) -> int:
    """How many numbers end a line, after at least one field for the word."""
    fields = _FIELD.findall(line)[1:]
    return next((i for i, field in enumerate(reversed(fields)) if not _NUMBER.fullmatch(field)), len(fields))


def _dimension(path: Path, body: bytes, line: int, claimed: int | None) -> int:
    sample = [count_numbers(row) for row in body.split(b"\n", SAMPLE_LINES)[:SAMPLE_LINES] if row.strip()]
    usual = Counter(sample).most_common(1)[0][0] if sample else 0
    if claimed is None and not usual:
        cure = "Each line should hold a word and its numbers, with spaces between them and a point for decimals."
        raise fault(path, line, f"this is not a file of word vectors. {cure}")
    if claimed and usual > claimed and claimed not in sample:
        raise fault(
            path,
            line - 1,
            f"the header claims dim {claimed}, and the rows have {usual}. Correct or delete it.",
        )
    return claimed or usual


def _whole_lines(data: Iterable[bytes]) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    for block in data:
        # A carriage return at the very end may have its newline in the next block.
        cut = (block.rfind(b"\n") + 1) or (block.rfind(b"\r", 0, -1) + 1)
        if cut:
            yield _with_newlines(b"".join([*unfinished, memoryview(block)[:cut]]))
            unfinished.clear()
        unfinished.append(block[cut:])
    yield _with_newlines(b"".join([*unfinished, b"\n"]))


def _with_newlines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _parse_on_threads(path: Path, blocks: Iterable[bytes], line: int, dim: int) -> Iterator[_Rows]:
    threads = thread_count(None)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[_Rows]] = deque()
        for block in blocks:
            waiting.append(pool.submit(_parse, path, block, line, dim))
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _parse(path: Path, block: bytes, first_line: int, dim: int) -> _Rows:
    # No more whole rows fit in the block. If there are more lines, one of these is short and gets refused.
    most = len(block) // (2 * dim + 2) + 1
    matrix = np.empty((most, min(dim, len(block))), np.float32)
    spans, parsed = np.empty((most, 2), np.int64), np.empty(most, bool)
    rows = read_rows(np.frombuffer(block, np.uint8), matrix, spans, parsed)
    spellings, doubtful = [block[start:end] for start, end in spans[:rows].tolist()], []
    for row in np.flatnonzero(~parsed[:rows]).tolist():
        start = spans[row, 0]
        try:
            spellings[row], matrix[row] = _parse_slowly(block[start : block.index(b"\n", start)], dim)
        except ValueError as error:
            raise fault(path, first_line + block.count(b"\n", 0, start), f"{error} Mend or delete that line.") from None
        if count_numbers(spellings[row]) and b"." in spellings[row].split()[-1]:
            doubtful.append(spellings[row])
    return _Rows(spellings, matrix[:rows], doubtful)


def _parse_slowly(line: bytes, dim: int) -> tuple[bytes, Float32s]:
    """The word is all that stands before the last `dim` numbers."""
    fields = list(_FIELD.finditer(line))
    if len(fields) <= dim:
        raise ValueError(
            f"a word and {dim} numbers are expected, and there are {len(fields) - 1}. Is the file cut off?"
        )
    numbers = [field[0] for field in fields[-dim:]]
    with np.errstate(over="ignore"):
        vector = np.array([float(number) if _NUMBER.fullmatch(number) else np.nan for number in numbers], np.float32)
    if not np.isfinite(vector).all():
        bad = numbers[np.isfinite(vector).argmin()].decode(errors="replace")
        raise ValueError(f"{brief(bad)} stands where one of {dim} finite numbers is expected.")
    return line[: fields[-dim - 1].end()], vector
