"""The lines of files or texts as they were written, for models that split text in their own way."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from firth.base.files import STANDARD_INPUT
from firth.data.corpus.corpus import Corpus
from firth.data.corpus.inputs import open_files, open_frame
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.records import is_frame, read_texts
from firth.data.sources import find_files, names_files
from firth.data.text.vocabulary import Text, as_string, as_texts


def written_lines(source: Any, options: ReadingOptions) -> Iterator[str]:
    """The lines that are not blank."""
    if isinstance(source, Corpus):
        return _lines_of(source)
    lines = (line.strip() for text in _texts_of(source, options) for line in as_string(text).splitlines())
    return filter(None, lines)


def _texts_of(source: Any, options: ReadingOptions) -> Iterator[Text]:
    """Items are paths if the first names a file, or if a file's options are given."""
    if is_frame(source):
        return read_texts(open_frame(source, options), options.column)
    several: Any = [source] if isinstance(source, os.PathLike) else source
    items: Any = iter(as_texts(several))
    head = list(islice(items, 1))
    texts = chain(head, items)
    if options.describes_files or head == [STANDARD_INPUT] or any(map(names_files, head)):
        return _texts_in_files(list(texts), options)
    return texts


def _texts_in_files(sources: list[Any], options: ReadingOptions) -> Iterator[Text]:
    paths = find_files(sources)
    files = iter(open_files([path for path in paths if not path.is_dir()], options))
    for path in paths:
        yield from _lines_of(Corpus.read(path)) if path.is_dir() else read_texts(next(files), options.column)


def _lines_of(corpus: Corpus) -> Iterator[str]:
    return (line for _, line in corpus.written_lines())
