"""The lines of files or texts as they were written, for models that split text in their own way."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from firth.base.files import STANDARD_INPUT, read_lines
from firth.data.corpus.corpus import Corpus
from firth.data.sources import find_files, names_files
from firth.data.tables import is_table, read_column
from firth.data.text.vocabulary import Text, as_string, as_texts


def written_lines(source: Any, encoding: str | None, column: str | None) -> Iterator[str]:
    """The lines that are not blank. Items are paths if the first names a file, or if a file's options are given."""
    if isinstance(source, Corpus):
        return _lines_of(source)
    several: Any = [source] if isinstance(source, os.PathLike) else source
    items: Any = iter(as_texts(several))
    head = list(islice(items, 1))
    texts = chain(head, items)
    if encoding or column or head == [STANDARD_INPUT] or any(map(names_files, head)):
        files = find_files(list(texts))
        texts = chain.from_iterable(_texts_in(path, encoding, column) for path in files)
    lines = (line.strip() for text in texts for line in as_string(text).splitlines())
    return filter(None, lines)


def _texts_in(path: Path, encoding: str | None, column: str | None) -> Iterator[Text]:
    if path.is_dir():
        return _lines_of(Corpus.read(path))
    if column or is_table(path):
        return read_column(path, column, encoding)
    return read_lines(path, encoding)


def _lines_of(corpus: Corpus) -> Iterator[str]:
    return (line for _, line in corpus.written_lines())
