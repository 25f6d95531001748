"""Tells a peer's file by its content, and finds the writer for a format."""

import codecs
import re
from functools import partial
from itertools import chain
from pathlib import Path

from firth.base.errors import option
from firth.base.files import BLOCK_BYTES, check_encoding, fault, read_blocks, reading
from firth.base.options import Format
from firth.formats import fasttext, word2vec_binary
from firth.formats.word_table import Header, WordTable, read_header

_GENSIM_EXPORT = 'KeyedVectors.load(path).save_word2vec_format("vectors.bin", binary=True)'
# How the files begin that users may take for vectors, and what to tell them.
_OTHER_FILES = {
    rb"\x80[\x02-\x05]": "a Python pickle, which firth never opens, as it can run code. If it is a gensim model that "
    f"you trust, export it there: {_GENSIM_EXPORT}, or Word2Vec.load(path).wv for a whole model.",
    rb"(?i)\s*(<!doctype\s+html|<html[\s>]\D|<\?xml\s+v|<head>\s*<)": "an HTML page. Download the file again.",
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself. Fetch that with `git lfs pull`.",
    rb"\x1f\x8b": "compressed with gzip. End its name in .gz.",
    rb"BZh\d1AY": "compressed with bzip2. End its name in .bz2.",
    rb"\xfd7zXZ": "compressed with xz. End its name in .xz.",
    rb"PK\x03\x04": "a zip archive. Unpack it, and name the file of vectors inside.",
    rb"\x93NUMPY": "a NumPy array, which has no words. Use firth.Vectors(words, numpy.load(path)).",
    rb"\xff\xfe|\xfe\xff": f"UTF-16 text. Set {option('encoding')} to utf-16.",
    rb"\s*\Z": "empty.",
}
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

        if encoding:
            return word2vec_text.read(path, map(str.encode, read_blocks(path, encoding)))
        _refuse_other_file(path, start)
        return word2vec_text.read(path, blocks)


def write(path: Path, table: WordTable, format: Format, overwrite: bool) -> None:
    if format == "word2vec-binary":
        return word2vec_binary.write(path, table, overwrite)

    from firth.formats import projector, word2vec_text  # these load Numba

    if format == "projector":
        return projector.write(path, table, overwrite)
    return word2vec_text.write(path, table, overwrite, header=format == "word2vec-text")


def _refuse_other_file(path: Path, start: bytes) -> None:
    for signature, description in _OTHER_FILES.items():
        if re.match(signature, start):
            raise fault(path, None, f"this file is {description}")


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
