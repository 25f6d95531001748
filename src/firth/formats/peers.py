"""Tells a peer's file by its content, and finds the writer for a format."""

import codecs
import re
from functools import partial
from itertools import chain
from pathlib import Path

from firth.base.files import BLOCK_BYTES, check_encoding, decoded, reading
from firth.base.options import Format
from firth.formats import fasttext, word2vec_binary
from firth.formats.not_vectors import refuse_other_file
from firth.formats.word_table import Header, WordTable, read_header

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FIRST_WORD = re.compile(rb"\A[^ \t]*[ \t]")
_ONLY_NUMBERS = re.compile(rb"[-+.\deE \t]+")
_LINE_THAT_ENDS_IN_TWO_NUMBERS = re.compile(rb"[^\r\n]*[ \t][-+.\deE]{3,}[ \t]+[-+.\deE]{3,}[ \t]*[\r\n]")


def read(path: Path, encoding: str | None) -> WordTable | fasttext.FastTextFile:
    if encoding:
        check_encoding(encoding)
    with reading(path) as stream:
        start = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        blocks = chain([start], iter(partial(stream.read, BLOCK_BYTES), b""))
        if fasttext.recognizes(start):
            return fasttext.read(path, blocks)
        header = read_header(start)
        if header and _is_binary(header, start):
            return word2vec_binary.read(path, header, blocks, encoding)

        from firth.formats import word2vec_text  # loads Numba

        refuse_other_file(path, start, encoding)
        if encoding:
            return word2vec_text.read(path, map(str.encode, decoded(path, blocks, encoding)))
        return word2vec_text.read(path, blocks)


def write(path: Path, table: WordTable, format: Format, overwrite: bool) -> None:
    if format == "word2vec-binary":
        return word2vec_binary.write(path, table, overwrite)

    from firth.formats import projector, word2vec_text  # these load Numba

    if format == "projector":
        return projector.write(path, table, overwrite)
    return word2vec_text.write(path, table, overwrite, header=format == "word2vec-text")


def _is_binary(header: Header, start: bytes) -> bool:
    """In a text file, the first word is followed by numbers, or at least by text."""
    body = start[header.length :].lstrip(b"\r\n")
    first_vector = _FIRST_WORD.sub(b"", body)[: word2vec_binary.BYTES_PER_NUMBER * header.dim]  # if it is binary
    rest_of_line = re.split(rb"[\r\n]", first_vector, maxsplit=1)[0]
    shortest_row = 2 * header.dim - 1  # single digits with spaces between them
    if len(rest_of_line) >= shortest_row and _ONLY_NUMBERS.fullmatch(rest_of_line):
        return b"\0" in first_vector
    if _LINE_THAT_ENDS_IN_TWO_NUMBERS.match(body):
        return False
    if _CONTROL_BYTE.search(first_vector) or not rest_of_line.isascii():
        return True
    as_text = first_vector.decode(errors="replace").rstrip("\ufffd")  # the last character may be cut in two
    return "\ufffd" in as_text
