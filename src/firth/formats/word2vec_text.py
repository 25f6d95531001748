"""word2vec's text format, and GloVe's, which is the same without the header: a word and its numbers on each line."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import brief, warn
from firth.base.files import fault
from firth.formats.decimals import format_rows, read_rows
from firth.formats.saving.outputs import writing
from firth.formats.word_table import Header, WordTable, check_header, check_words, checked_table, read_header
from firth.runtime.machine import thread_count

SAMPLE_LINES = 20  # from which the number of dimensions is judged
LEAST_BYTES_PER_FIELD = 2  # one character and a separator
_BLANK_LINES = re.compile(rb"\A[ \t\n]*\n")
_INDENTS = (b" ", b"\t")
_INDEX_AND_VALUE = re.compile(rb"\d+:[-+]?[\d.][-+.\deE]*")
_FIELD = re.compile(rb"[^ \t]+")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE)


class _ParsedBlock(NamedTuple):
    spellings: list[bytes]
    matrix: Float32s
    doubtful: list[bytes]  # words whose last part is a number with a point


def write(path: Path, table: WordTable, overwrite: bool, header: bool = True) -> None:
    check_words(table.words, "word2vec-text" if header else "glove", " \t\r\n")
    with writing(path, overwrite) as file:
        if header:
            file.write(table.header())
        for words, matrix in table.in_blocks():
            lines = format_rows(matrix, b" ").splitlines(keepends=True)
            file.write(b"".join(b"%s %s" % (word.encode(), line) for word, line in zip(words, lines, strict=True)))


def read(path: Path, data: Iterable[bytes]) -> WordTable:
    """`data` is the file in UTF-8, in blocks that end anywhere."""
    blocks = _whole_lines(data)
    first = next(blocks, b"")
    body = _BLANK_LINES.sub(b"", first)
    line = 1 + first.count(b"\n", 0, len(first) - len(body))  # on which `body` begins
    header = read_header(body)
    if header:
        body = body[header.length :] or next(blocks, b"")
        line += 1
    sample = [row for row in body.split(b"\n", SAMPLE_LINES)[:SAMPLE_LINES] if row.strip()]
    _refuse_sparse_rows(path, sample)
    if header:
        check_header(path, header, LEAST_BYTES_PER_FIELD)
    else:
        _refuse_rows_without_words(path, sample)
    dim = _dimension(path, sample, line, claimed=header.dim if header else None)

    spellings: list[bytes] = []
    numbers = bytearray()
    doubtful: list[bytes] = []
    for parsed in _parse_on_threads(path, chain([body], blocks), line, dim):
        spellings += parsed.spellings
        numbers += parsed.matrix.data
        doubtful += parsed.doubtful
    if header:
        _check_count(path, header, line=line - 1, found=len(spellings))
    if doubtful:
        example = brief(doubtful[0].decode(errors="replace"))
        warn(f"{path}: {len(doubtful):,} row(s) have more than {dim} numbers. The first went into the word: {example}.")
    return checked_table(path, spellings, numbers, encoding=None)


def _check_count(path: Path, header: Header, line: int, found: int) -> None:
    if header.rows != found:
        cure = "The file is cut off, or the header is wrong." if header.rows > found else "Correct or delete it."
        raise fault(path, line, f"the header claims {header.rows:,} words, and {found:,} follow. {cure}")


def _count_numbers(line: bytes) -> int:
    """How many numbers end a line, after at least one field for the word."""
    fields = _FIELD.findall(line)[1:]
    return len(list(takewhile(_NUMBER.fullmatch, reversed(fields))))


def _refuse_sparse_rows(path: Path, sample: list[bytes]) -> None:
    ends = [fields[-1] for fields in map(_FIELD.findall, sample) if len(fields) > 1]
    if ends and all(map(_INDEX_AND_VALUE.fullmatch, ends)):
        cause = f"these are sparse vectors, in index:value pairs such as {brief(ends[0].decode())}"
        raise fault(path, None, f"{cause}, and firth reads only dense ones. Use the dense version of these vectors.")


def _refuse_rows_without_words(path: Path, sample: list[bytes]) -> None:
    """Ids and codes such as 250.01 may be words, but they are not negative and do not repeat."""
    firsts = [_FIELD.findall(row)[0] for row in sample]
    if not firsts or not all(map(_NUMBER.fullmatch, firsts)):
        return
    are_values = len(set(firsts)) < len(firsts) or any(first.startswith(b"-") for first in firsts)
    cure = "If the first column does hold the words, put a line above it with their number and the dim."
    if b"\t" in sample[0] and (are_values or not all(map(bytes.isdigit, firsts))):
        cause = "this is the embedding projector's TSV, which has no words, and which firth only writes"
        raise fault(path, None, f"{cause}. Load the model that it came from. {cure}")
    if are_values:
        cause = "these rows are numbers without words. Use firth.Vectors(words, numpy.loadtxt(path))"
        raise fault(path, None, f"{cause}. {cure}")


def _dimension(path: Path, rows: list[bytes], line: int, claimed: int | None) -> int:
    """The header's number of dimensions, or else the one that most of the first lines have."""
    with_words = [row for row in rows if not row.startswith(_INDENTS)]  # an indented row's word may be blank
    sample = list(map(_count_numbers, with_words or rows))
    usual = Counter(sample).most_common(1)[0][0] if sample else 0
    if claimed is None and not usual:
        cure = "Each line should hold a word and its numbers, with spaces between them and a point for decimals."
        raise fault(path, line, f"this is not a file of word vectors. {cure}")
    if claimed and usual > claimed and claimed not in sample:
        cause = f"the header claims dim {claimed}, and the rows have {usual}"
        raise fault(path, line - 1, f"{cause}. Correct or delete it.")
    return claimed or usual


def _whole_lines(data: Iterable[bytes]) -> Iterator[bytes]:
    """The same text in blocks that end in a newline, which is what the kernel needs."""
    unfinished: list[bytes] = []
    for block in data:
        cut = block.rfind(b"\n") + 1
        if not cut:
            cut = block.rfind(b"\r", 0, -1) + 1  # one at the very end may have its newline in the next block
        if cut:
            yield _with_newlines(b"".join([*unfinished, memoryview(block)[:cut]]))
            unfinished.clear()
        unfinished.append(block[cut:])
    yield _with_newlines(b"".join([*unfinished, b"\n"]))


def _with_newlines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _parse_on_threads(path: Path, blocks: Iterable[bytes], line: int, dim: int) -> Iterator[_ParsedBlock]:
    threads = thread_count(None)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[_ParsedBlock]] = deque()
        for block in blocks:
            waiting.append(pool.submit(_parse, path, block, line, dim))
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if len(waiting) > 2 * threads:  # enough to keep all busy, and few enough to need little memory
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _parse(path: Path, block: bytes, first_line: int, dim: int) -> _ParsedBlock:
    # No more whole rows fit in the block. If there are more lines, one of these is short and gets refused.
    most = len(block) // (LEAST_BYTES_PER_FIELD * (dim + 1)) + 1
    matrix = np.empty((most, min(dim, len(block))), np.float32)  # a header may claim a dim that no memory holds
    spans = np.empty((most, 2), np.int64)
    parsed = np.empty(most, bool)
    rows = read_rows(np.frombuffer(block, np.uint8), matrix, spans, parsed)
    spellings = [block[start:end] for start, end in spans[:rows].tolist()]
    doubtful = []
    for row in np.flatnonzero(~parsed[:rows]).tolist():
        start = block.rfind(b"\n", 0, spans[row, 0]) + 1
        end = block.index(b"\n", start)
        try:
            spellings[row], matrix[row] = _parse_slowly(block[start:end], dim)
        except ValueError as error:
            line = first_line + block.count(b"\n", 0, start)
            raise fault(path, line, f"{error} Mend or delete that line.") from None
        if _count_numbers(spellings[row]) and b"." in spellings[row].split()[-1]:
            doubtful.append(spellings[row])
    return _ParsedBlock(spellings, matrix[:rows], doubtful)


def _parse_slowly(line: bytes, dim: int) -> tuple[bytes, Float32s]:
    """The word is all that stands before the last `dim` numbers. If that is only white space, the word is empty."""
    fields = list(_FIELD.finditer(line))
    has_blank_word = len(fields) == dim and line.startswith(_INDENTS) and _NUMBER.fullmatch(fields[0][0])
    if len(fields) <= dim and not has_blank_word:
        raise ValueError(
            f"a word and {dim} numbers are expected, and there are {len(fields) - 1}. Is the file cut off?"
        )
    numbers = [field[0] for field in fields[-dim:]]
    with np.errstate(over="ignore"):
        vector = np.array([float(number) if _NUMBER.fullmatch(number) else np.nan for number in numbers], np.float32)
    if not np.isfinite(vector).all():
        bad = numbers[np.isfinite(vector).argmin()].decode(errors="replace")
        raise ValueError(f"{brief(bad)} stands where one of {dim} finite numbers is expected.")
    return line[: fields[-dim].start()].strip(b" \t"), vector
