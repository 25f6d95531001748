"""Files that users may take for vectors, and what to tell them."""

import re
from pathlib import Path

from firth.base.errors import option
from firth.base.files import content_suffix, fault

_GENSIM_EXPORT = 'KeyedVectors.load(path).save_word2vec_format("vectors.bin", binary=True)'
_NO_MODEL = (
    "not a model. If it holds texts, train on it, or name a model before it. "
    "If it holds vectors, read it in Python and use firth.Vectors(words, matrix)."
)
_BY_START = {
    rb"\x80[\x02-\x05]": "a Python pickle, which firth never opens, as it can run code. If it is a gensim model that "
    f"you trust, export it there: {_GENSIM_EXPORT}, or Word2Vec.load(path).wv for a whole model.",
    rb"(?i)\s*(<!doctype\s+html|<html[\s>]\D|<\?xml\s+v|<head>\s*<)": "an HTML page. Download the file again.",
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself. Fetch that with `git lfs pull`.",
    rb"\x93NUMPY": "a NumPy array, which has no words. Use firth.Vectors(words, numpy.load(path)).",
    rb"(?s).{257}ustar(\0| +\0)": "a tar archive. Unpack it, and name the file of vectors inside.",
    rb"PAR1[\x15\x19]": f"a Parquet table, {_NO_MODEL}",
    rb"ARROW1\0|\xff{4}": f"an Arrow table, {_NO_MODEL}",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": f"a workbook or a document, {_NO_MODEL}",  # other archives are unpacked
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*(\[|"[^"\n]*",)': f"JSON, {_NO_MODEL}",
    rb"\s*\Z": "empty.",
}
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_TABLES = {".csv": "CSV", ".tsv": "TSV"}
_ENDS_IN_NUMBER = re.compile(r"[ \t][-+]?\.?\d[-+.\deE]*\s*$")


def refuse_other_file(path: Path, start: bytes, encoding: str | None) -> None:
    """`start` is the file's first block."""
    for signature, description in _BY_START.items():
        if re.match(signature, start):
            raise fault(path, None, f"this file is {description}")
    if start.startswith(_UTF_16) and not encoding:
        raise fault(path, None, f"this file is UTF-16 text. Set {option('encoding')} to utf-16.")

    kind = _TABLES.get(content_suffix(path))
    if kind:  # vectors may have such a name too, and then their first line ends in a space or tab and a number
        text = start.decode(encoding or "utf-8", "replace")
        first_line = text.lstrip().replace("\r", "\n").partition("\n")[0]
        if not _ENDS_IN_NUMBER.search(first_line):
            raise fault(path, 1, f"this is no word with its numbers, so the file is a {kind} table, {_NO_MODEL}")
