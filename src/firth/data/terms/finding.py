"""`firth.terms`."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from firth.base.errors import check_number, option, optional_integer, warn
from firth.base.files import PathLike
from firth.base.options import PHRASE_THRESHOLD, InputFormat, TokenizerName
from firth.data.corpus import prepared
from firth.data.corpus.corpus import Corpus, read_source
from firth.data.corpus.indexed import IndexedText
from firth.data.corpus.written import KeptText
from firth.data.sources import Sources
from firth.data.terms.punctuation import MarkingOptions
from firth.data.text.stop_words import StopWords
from firth.data.text.vocabulary import Frame, Text

TOKENS_PER_COUNT = 1_000_000  # so the table of repeated runs stops growing with the corpus


def terms(
    corpus: Corpus | Sources | Iterable[Text] | Frame,
    *,
    k: int | None = None,
    tokenizer: TokenizerName | None = None,
    lowercase: bool | None = None,
    dictionary: PathLike | Iterable[str] | None = None,
    stop_words: StopWords | None = None,
    encoding: str | None = None,
    input_format: InputFormat | None = None,
    column: str | None = None,
    min_count: int | None = None,
    max_words: int | None = None,
    phrase_threshold: float = PHRASE_THRESHOLD,
    threads: int | None = None,
    progress: bool = False,
) -> dict[str, int]:
    """Find the phrases and the new Chinese words that a corpus holds.

    Args:
        corpus: Files, folders or globs, texts, a frame, or a `Corpus`.
        k: The most terms to return. By default all.
        tokenizer: `words` (the default), `whitespace` or `characters`.
        lowercase: Whether to lower the case. By default that is done for all tokenizers but `whitespace`.
        dictionary: Terms that you have already. Each counts as one word, and is not found again.
        stop_words: More words that no term may hold, as a list or as a file. Those such as `of` may stand inside one.
        encoding: The encoding of the files, the dictionary and the stop words. By default UTF-8.
        input_format: The kind of the files. By default their extension or their signature tells.
        column: The column of a table that holds the text.
        min_count: Rarer terms are left out. By default 5, or one for each million tokens if that is more.
        max_words: Only so many of the most frequent words may be in a term.
        phrase_threshold: The normalised pointwise mutual information that a term's parts must exceed.
        threads: The most threads or processes that split the text. By default one for each core.
        progress: Whether to show a progress bar on a terminal.

    Returns:
        Each term and its count, best first. It can be given as a `dictionary`.

    Raises:
        FirthError: If the corpus cannot be read, is a prepared one without its text, or an option is out of range.
    """
    from firth.data.terms.ranking import ranked_terms  # loads Numba

    most = optional_integer("k", k)
    threshold = check_number("phrase_threshold", phrase_threshold, most=1)
    options = MarkingOptions(
        tokenizer=tokenizer,
        lowercase=lowercase,
        dictionary=dictionary,
        stop_words=stop_words,
        encoding=encoding,
        input_format=input_format,
        column=column,
        min_count=min_count,
        max_words=max_words,
        threads=threads,
        progress=progress,
    )
    text = _marked_text(corpus, options)
    least = max(text.limits.min_count, 2)  # what occurs once has no variety of neighbours
    if min_count is None:
        least = max(least, len(text.ids) // TOKENS_PER_COUNT)
    found = ranked_terms(text, least, threshold)
    if not found:
        warn(
            f"No term occurs {least:,} times among different neighbours. Add text, or lower {option('min_count')} or "
            f"{option('phrase_threshold')}. For Chinese that is segmented, set {option('tokenizer')} to whitespace."
        )
    return dict(islice(found.items(), most))


def _marked_text(source: Any, options: MarkingOptions) -> IndexedText:
    if isinstance(source, Corpus):
        tokenizer = options.new_tokenizer(source.indexed.tokenizer)
        options = replace(options, **asdict(options.limits(source.indexed.limits)))
        return prepared.split_again("the corpus", KeptText.of(source.written_lines()), tokenizer, options)
    return read_source(source, options).indexed
