"""A corpus on disk, in firth's own format. It is mapped, so it opens at once and takes no memory."""

import codecs
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Bytes
from firth.base.errors import InvalidValueError, option
from firth.base.files import as_lines
from firth.base.options import Documents
from firth.data.corpus.indexed import IndexedText, Limits
from firth.data.corpus.reader import CorpusReader
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.text.tokenizer import Tokenizer
from firth.formats import store
from firth.formats.saving.checksums import verify
from firth.formats.stored import Kind, Section, Stored
from firth.runtime.progress import progress_bar
from firth.runtime.scratch import Spool, stretches

_ARRAYS = "counts", "ids", "line_starts", "document_starts"
CHARACTERS_AT_ONCE = 1 << 20


class KeptText(NamedTuple):
    """The text as it was written, in UTF-8, with a blank line between documents."""

    data: Bytes

    @staticmethod
    def of(lines: Iterator[tuple[int, str]]) -> "KeptText":
        data, waiting, last = Spool(np.uint8), bytearray(), 0
        for document, line in lines:
            waiting += (f"{line}\n" if document == last else f"\n{line}\n").encode(errors="replace")
            last = document
            if len(waiting) > CHARACTERS_AT_ONCE:
                data.append(waiting)
                waiting = bytearray()
        data.append(waiting)
        return KeptText(data.finish())

    def blocks(self) -> Iterator[str]:
        verify(self.data)
        return codecs.iterdecode((self.data[part].tobytes() for part in stretches(len(self.data))), "utf-8", "replace")

    def lines(self) -> Iterator[tuple[int, str]]:
        document = 0
        for line in as_lines(self.blocks()):
            document += not line
            if line:
                yield document, line


def save(folder: Path, text: IndexedText, kept: KeptText | None, overwrite: bool) -> None:
    settings = {"kind": Kind.CORPUS, "tokenizer": text.tokenizer.settings(), "limits": asdict(text.limits)}
    arrays = {name: getattr(text, name) for name in _ARRAYS}
    sections = {Section.TEXT: {"text": kept.data}} if kept else {}
    store.save(folder, Stored(settings, text.spellings, arrays, sections), overwrite)


def among(files: list[Path]) -> Path | None:
    folder = next((path for path in files if path.is_dir()), None)
    if folder and len(files) > 1:
        raise InvalidValueError(f"{folder} is {store.described(folder)}, and cannot be read together with other text.")
    return folder


def load(folder: Path, documents: Documents) -> tuple[IndexedText, KeptText | None]:
    stored = store.load(folder)
    if stored.settings.get("kind") != Kind.CORPUS:
        raise InvalidValueError(f"{folder} is {store.described(folder)}, not a corpus. Name the text instead.")
    try:
        text = IndexedText(
            spellings=stored.words,
            tokenizer=Tokenizer.from_settings(stored.settings["tokenizer"]),
            limits=Limits(**stored.settings["limits"]),
            **{name: stored.arrays[name] for name in _ARRAYS},
        )
        _check(text)
        kept = KeptText(stored.sections[Section.TEXT]["text"]) if Section.TEXT in stored.sections else None
    except (LookupError, TypeError, ValueError) as error:
        raise store.damaged(folder, error) from error
    if documents != "blank-lines" and (documents, len(text.document_starts)) != ("lines", len(text.line_starts)):
        raise InvalidValueError(f"The documents of {folder} are fixed. Leave out {option('documents')}.")
    return text, kept


def split_again(source: str, kept: KeptText | None, tokenizer: Tokenizer, options: ReadingOptions) -> IndexedText:
    if kept is None:
        raise lacks_text("Another way to split words")
    reader = CorpusReader(replace(options, documents="blank-lines"), tokenizer)
    with closing(reader), progress_bar("Reading", None, options.progress) as reader.report:
        reader.add_file(kept.blocks())
        return reader.finish(source)


def lacks_text(purpose: str) -> InvalidValueError:
    return InvalidValueError(
        f"{purpose} needs the text as it was written, and this corpus was prepared without it (--no-text). "
        "Prepare it again, or name its files."
    )


def _check(text: IndexedText) -> None:
    """Kernels trust these numbers."""
    if text.ids.dtype != np.int32 or text.ids.view(np.uint32).max() >= len(text.spellings):
        raise ValueError("an id has no word")
    if len(text.counts) > len(text.spellings) or text.counts.min() < 1 or text.counts.sum() > len(text.ids):
        raise ValueError("the counts do not fit the text")
    for starts in (text.line_starts, text.document_starts):
        rises = all((starts[1:][part] > starts[:-1][part]).all() for part in stretches(len(starts) - 1))
        if not (rises and starts[0] == 0 and starts[-1] == len(text.ids)):
            raise ValueError("the lines do not fit the text")
