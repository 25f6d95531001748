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
    """Those that are not blank. Items are paths if the first names a file, or if a file's options are given."""
    if isinstance(source, Corpus):
        return (line for _, line in source.written_lines())
    several: Any = [source] if isinstance(source, os.PathLike) else source
    items: Any = iter(as_texts(several))
    head = list(islice(items, 1))
    texts = chain(head, items)
    if encoding or column or (head and (names_files(head[0]) or head == [STANDARD_INPUT])):
        texts = chain.from_iterable(_texts_in(path, encoding, column) for path in find_files(list(texts)))
    return (line for text in texts for part in as_string(text).splitlines() if (line := part.strip()))


def _texts_in(path: Path, encoding: str | None, column: str | None) -> Iterator[Text]:
    if path.is_dir():
        return written_lines(Corpus.read(path), None, None)
    return read_column(path, column, encoding) if column or is_table(path) else read_lines(path, encoding)
