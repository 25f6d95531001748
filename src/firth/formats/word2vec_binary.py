"""word2vec's binary format: a header line, then each word, a space and its little-endian float32s."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from firth.base.errors import brief
from firth.base.files import fault
from firth.formats.saving.outputs import writing
from firth.formats.word_table import ROWS_AT_ONCE, Header, WordTable, check_header, check_words, checked_table


def write(path: Path, table: WordTable, overwrite: bool) -> None:
    check_words(table.words, "word2vec-binary", " \t\r\n")
    with writing(path, overwrite) as file:
        file.write(table.header())
        for words, matrix in table.in_blocks():
            rows = zip(words, matrix.astype("<f4"), strict=True)
            file.write(b"".join(b"%s %s\n" % (word.encode(), row.tobytes()) for word, row in rows))


def read(path: Path, header: Header, blocks: Iterator[bytes], encoding: str | None) -> WordTable:
    check_header(path, header, bytes_per_number=4)
    spellings: list[bytes] = []
    numbers, buffer, at, size = bytearray(), bytearray(next(blocks)), header.length, 4 * header.dim
    while len(spellings) < header.rows:
        space = buffer.find(b" ", at)
        if 0 <= space < len(buffer) - size:
            spellings.append(bytes(buffer[at:space]).lstrip(b"\n"))  # the newline after a vector is optional
            at = space + 1 + size
            numbers += buffer[space + 1 : at]
        elif more := next(blocks, b""):
            del buffer[:at]
            buffer += more
            at = 0
        else:
            cause = f"the header claims {header.rows:,} words, and the file ends after {len(spellings):,}"
            raise fault(path, None, f"{cause}. It is cut off: copy or download it again.")
    if buffer[at:].strip() or any(map(bytes.strip, blocks)):
        raise fault(
            path,
            1,
            f"the header claims {header.rows:,} words of dim {header.dim:,}, and more follows. Correct it.",
        )
    table = checked_table(path, spellings, numbers, encoding)
    for block, (words, matrix) in enumerate(table.in_blocks()):
        if not (finite := np.isfinite(matrix).all(axis=1)).all():
            row = finite.argmin()
            cause = f"vector {block * ROWS_AT_ONCE + row + 1:,}, of {brief(words[row])}, holds nan or inf"
            raise fault(path, None, f"{cause}. The file is damaged, or its training diverged.")
    return table
