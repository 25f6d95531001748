"""A corpus on disk, in firth's own format. It is mapped, so it opens at once and takes no memory."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, option
from firth.base.options import Documents
from firth.data.corpus.adoption import adopted
from firth.data.corpus.indexed import IndexedText, VocabularyLimits
from firth.data.corpus.reader import open_reader
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.corpus.written import KeptText, lacks_text
from firth.data.text.tokenizer import Tokenizer
from firth.formats import store
from firth.formats.stored import Kind, Section, Stored
from firth.runtime.scratch import slices_of

_ARRAYS = ("counts", "ids", "line_starts", "document_starts")


def save(folder: Path, text: IndexedText, kept: KeptText | None, overwrite: bool) -> None:
    settings = {"kind": Kind.CORPUS, "tokenizer": text.tokenizer.settings(), "limits": asdict(text.limits)}
    arrays = {name: getattr(text, name) for name in _ARRAYS}
    sections = {Section.TEXT: {"text": kept.data}} if kept else {}
    store.save(folder, Stored(settings, text.spellings, arrays, sections), overwrite)


def folder_among(files: list[Path]) -> Path | None:
    """One of firth's own folders, if the files of a corpus are just that."""
    folder = next((path for path in files if path.is_dir()), None)
    if folder and len(files) > 1:
        raise InvalidValueError(f"{folder} is {store.described(folder)}, and cannot be read together with other text.")
    return folder


def load(folder: Path, options: ReadingOptions) -> tuple[IndexedText, KeptText | None]:
    """The corpus as the options ask for it. Those that are not given stay as it was prepared."""
    text, kept = _load_as_saved(folder)
    _check_documents(folder, text, options.documents)
    limits = options.limits(text.limits)
    tokenizer = options.new_tokenizer(text.tokenizer)
    wanted = options.with_model_words(tokenizer)
    if wanted.choices() != replace(text.tokenizer, phrases=()).choices():
        if tokenizer.name == text.tokenizer.name:
            tokenizer = replace(tokenizer, matching=text.tokenizer.matching)
        text = split_again(str(folder), kept, tokenizer, replace(options, **asdict(limits)))
    elif wanted.stop_words != text.tokenizer.stop_words:
        text = _with_other_stop_words(str(folder), replace(text, limits=limits), kept, wanted, options)
    elif limits != text.limits:
        text = replace(text, limits=limits).rechosen()
    return text, kept


def _with_other_stop_words(
    source: str, text: IndexedText, kept: KeptText | None, wanted: Tokenizer, options: ReadingOptions
) -> IndexedText:
    """The ids serve as they are, unless a stop word has several words or stands in a phrase."""
    old = text.tokenizer
    new = replace(old, stop_words=wanted.stop_words)
    phrases = old.phrases
    if options.stop_words:  # else they are a model's, whose phrases may hold them
        rounds = (tuple(filter(new.stop_set.isdisjoint, pairs)) for pairs in old.phrases)
        phrases = tuple(filter(None, rounds))
    if new.kept_whole == old.kept_whole and phrases == old.phrases:
        return replace(text, tokenizer=new).rechosen()
    again = split_again(source, kept, replace(new, phrases=()), replace(options, **asdict(text.limits)))
    return adopted(again, replace(again.tokenizer, phrases=phrases)).rechosen()


def split_again(source: str, kept: KeptText | None, tokenizer: Tokenizer, options: ReadingOptions) -> IndexedText:
    if kept is None:
        raise lacks_text("Another way to split words")
    with open_reader(replace(options, documents="blank-lines"), tokenizer) as reader:
        reader.add_file(kept.blocks())
        return reader.finish(source)


def _load_as_saved(folder: Path) -> tuple[IndexedText, KeptText | None]:
    stored = store.load(folder)
    if stored.settings.get("kind") != Kind.CORPUS:
        raise InvalidValueError(f"{folder} is {store.described(folder)}, not a corpus. Name the text instead.")
    try:
        text = IndexedText(
            spellings=stored.words,
            tokenizer=Tokenizer.from_settings(stored.settings["tokenizer"]),
            limits=VocabularyLimits(**stored.settings["limits"]),
            **{name: stored.arrays[name] for name in _ARRAYS},
        )
        _check_numbers(text)
        kept = KeptText(stored.sections[Section.TEXT]["text"]) if Section.TEXT in stored.sections else None
    except (LookupError, TypeError, ValueError) as error:
        raise store.damaged(folder, error) from error
    return text, kept


def _check_documents(folder: Path, text: IndexedText, documents: Documents) -> None:
    is_default = documents == "blank-lines"
    is_met = documents == "lines" and len(text.document_starts) == len(text.line_starts)
    if not (is_default or is_met):
        raise InvalidValueError(f"The documents of {folder} are fixed. Leave out {option('documents')}.")


def _check_numbers(text: IndexedText) -> None:
    """Kernels trust these numbers. Read as unsigned, a negative id is too large as well."""
    if text.ids.dtype != np.int32 or text.ids.view(np.uint32).max() >= len(text.spellings):
        raise ValueError("an id has no word")
    if len(text.counts) > len(text.spellings) or text.counts.min() < 1 or text.counts.sum() > len(text.ids):
        raise ValueError("the counts do not fit the text")
    for starts in (text.line_starts, text.document_starts):
        if not (_rises(starts) and starts[0] == 0 and starts[-1] == len(text.ids)):
            raise ValueError("the lines do not fit the text")


def _rises(starts: Int64s) -> bool:
    earlier = starts[:-1]
    later = starts[1:]
    return all((later[part] > earlier[part]).all() for part in slices_of(len(later)))
