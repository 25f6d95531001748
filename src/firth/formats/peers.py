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


def read(path: Path, encoding: str | None) -> WordTable | fasttext.Contents:
    encoding = encoding and check_encoding(encoding)
    with reading(path) as stream:
        start = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        blocks = chain([start], iter(partial(stream.read, BLOCK_BYTES), b""))
        if fasttext.recognizes(start):
            return fasttext.read(path, blocks)
        if (header := read_header(start)) and _is_binary(header, start):
            return word2vec_binary.read(path, header, blocks, encoding)

        from firth.formats import word2vec_text  # loads Numba

        if encoding:
            return word2vec_text.read(path, map(str.encode, read_blocks(path, encoding)))
        for signature, description in _OTHER_FILES.items():
            if re.match(signature, start):
                raise fault(path, None, f"this file is {description}")
        return word2vec_text.read(path, blocks)


def write(path: Path, table: WordTable, format: Format, overwrite: bool) -> None:
    if format == "word2vec-binary":
        return word2vec_binary.write(path, table, overwrite)

    from firth.formats import projector, word2vec_text

    if format == "projector":
        return projector.write(path, table, overwrite)
    return word2vec_text.write(path, table, overwrite, header=format == "word2vec-text")


def _is_binary(header: Header, start: bytes) -> bool:
    """In a text file, the first word is followed by numbers, or at least by text."""
    body = start[header.length :].lstrip(b"\r\n")
    rest = re.sub(rb"\A[^ \t]*[ \t]", b"", body)[: 4 * header.dim]
    first_line = re.split(rb"[\r\n]", rest, maxsplit=1)[0]
    if len(first_line) >= 2 * header.dim - 1 and re.fullmatch(rb"[-+.\deE \t]+", first_line):
        return b"\0" in rest
    if re.match(rb"[^\r\n]*[ \t][-+.\deE]{3,}[ \t]+[-+.\deE]{3,}[ \t]*[\r\n]", body):
        return False
    return (
        bool(_CONTROL_BYTE.search(rest))
        or "\ufffd" in rest.decode(errors="replace").rstrip("\ufffd")
        or not first_line.isascii()
    )
