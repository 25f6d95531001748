"""word2vec's binary format: a header line, then each word, a space and its little-endian float32s."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from firth.base.errors import brief
from firth.base.files import fault
from firth.formats.saving.outputs import writing
from firth.formats.word_table import Header, WordTable, check_header, check_words, checked_table

BYTES_PER_NUMBER = 4


def write(path: Path, table: WordTable, overwrite: bool) -> None:
    check_words(table.words, "word2vec-binary", " \t\r\n")
    with writing(path, overwrite) as file:
        file.write(table.header())
        for words, matrix in table.in_blocks():
            rows = zip(words, matrix.astype("<f4"), strict=True)
            file.write(b"".join(b"%s %s\n" % (word.encode(), row.tobytes()) for word, row in rows))


def read(path: Path, header: Header, blocks: Iterator[bytes], encoding: str | None) -> WordTable:
    check_header(path, header, BYTES_PER_NUMBER)
    spellings, numbers = _read_records(path, header, blocks)
    table = checked_table(path, spellings, numbers, encoding)
    _require_finite(path, table)
    return table


def _read_records(path: Path, header: Header, blocks: Iterator[bytes]) -> tuple[list[bytes], bytearray]:
    """The words' bytes, and all their numbers in a row."""
    spellings: list[bytes] = []
    numbers = bytearray()
    vector_bytes = BYTES_PER_NUMBER * header.dim
    buffer = bytearray(next(blocks))
    at = header.length
    while len(spellings) < header.rows:
        space = buffer.find(b" ", at)
        has_whole_record = 0 <= space < len(buffer) - vector_bytes
        if has_whole_record:
            spellings.append(bytes(buffer[at:space]).lstrip(b"\n"))  # the newline after a vector is optional
            at = space + 1 + vector_bytes
            numbers += buffer[space + 1 : at]
            continue
        more = next(blocks, b"")
        if not more:
            cause = f"the header claims {header.rows:,} words, and the file ends after {len(spellings):,}"
            raise fault(path, None, f"{cause}. It is cut off: copy or download it again.")
        del buffer[:at]
        buffer += more
        at = 0
    if buffer[at:].strip() or any(block.strip() for block in blocks):
        cause = f"the header claims {header.rows:,} words of dim {header.dim:,}, and more follows"
        raise fault(path, 1, f"{cause}. Correct it.")
    return spellings, numbers


def _require_finite(path: Path, table: WordTable) -> None:
    rows_before = 0
    for words, matrix in table.in_blocks():
        is_finite = np.isfinite(matrix).all(axis=1)
        if not is_finite.all():
            row = is_finite.argmin()
            cause = f"vector {rows_before + row + 1:,}, of {brief(words[row])}, holds nan or inf"
            raise fault(path, None, f"{cause}. The file is damaged, or its training diverged.")
        rows_before += len(words)
