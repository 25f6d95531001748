"""The options by which a corpus is read."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast, get_args

from firth.base.errors import InvalidValueError, brief, check_choice, check_integer, check_number, option
from firth.base.files import PathLike
from firth.base.options import PHRASE_THRESHOLD, RULES, Documents, InputFormat, TokenizerName
from firth.data.corpus.indexed import IndexedText, VocabularyLimits
from firth.data.text.dictionary import read_terms
from firth.data.text.stop_words import StopWords, read_stop_words
from firth.data.text.tokenizer import Tokenizer
from firth.methods.applicability import Purpose, refuse_unused

MOST_PHRASE_ROUNDS = 5

_PURPOSES = {
    "order_by": Purpose("the events of a log"),
    "tokenizer": Purpose("text", default="whitespace"),
    "dictionary": Purpose("text"),
    "documents": Purpose("text", default="blank-lines"),
}


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """The options of `Corpus.read`, and what a model or a checkpoint adds. All are checked before any reading."""

    tokenizer: TokenizerName | None = None
    lowercase: bool | None = None
    dictionary: PathLike | Iterable[str] | None = None
    stop_words: StopWords | None = None
    encoding: str | None = None
    input_format: InputFormat | None = None
    column: str | None = None
    group_by: str | None = None
    order_by: str | None = None
    documents: Documents = "blank-lines"
    min_count: int | None = None
    max_words: int | None = None
    phrases: bool = False
    phrase_threshold: float = PHRASE_THRESHOLD
    phrase_rounds: int = 1
    threads: int | None = None
    progress: bool = False

    model_terms: tuple[str, ...] = ()  # of the model that the text is read for
    model_stop_words: tuple[str, ...] = ()  # of that model
    model_rules: int = RULES  # of that model
    run_rules: int = RULES  # of the version that began the run, if it goes on from a checkpoint
    learns_words: bool = True  # False if the text is only scored, or is read as word pieces

    def __post_init__(self) -> None:
        self.limits()  # checks min_count and max_words
        check_choice("documents", self.documents, get_args(Documents))
        self._check_columns()
        self._check_phrases()
        if self.stop_words is not None:  # read once, since they may come from an iterator or a pipe
            object.__setattr__(self, "stop_words", tuple(read_stop_words(self.stop_words, self.encoding)))

    def _check_columns(self) -> None:
        for keyword, name in {"column": self.column, "group_by": self.group_by, "order_by": self.order_by}.items():
            if name is not None and not isinstance(name, str):
                raise InvalidValueError(f"{option(keyword)} is the name of a column, not {brief(name)}.")
        if self.group_by is None:
            refuse_unused({"order_by": self.order_by}, (), f"a corpus without {option('group_by')}", _PURPOSES)
            return
        unused = {"tokenizer": self.tokenizer, "dictionary": self.dictionary, "documents": self.documents}
        refuse_unused(unused, (), f"{option('group_by')}, which takes ids as they are", _PURPOSES)
        if self.column is not None and self.column.casefold() == self.group_by.casefold():
            cure = "Group by the column of the user, the session or the basket."
            raise InvalidValueError(f"{option('column')} and {option('group_by')} are the same. {cure}")

    def _check_phrases(self) -> None:
        if not isinstance(self.phrases, bool):
            cure = f"To keep given terms whole, use {option('dictionary')}."
            raise InvalidValueError(f"{option('phrases')} is True or False, not {brief(self.phrases)}. {cure}")
        threshold = check_number("phrase_threshold", self.phrase_threshold, most=1)
        rounds = check_integer("phrase_rounds", self.phrase_rounds, most=MOST_PHRASE_ROUNDS)
        if not self.phrases and (threshold != PHRASE_THRESHOLD or rounds != 1):
            raise InvalidValueError(f"The threshold and rounds of phrases need {option('phrases')} to be set too.")

    @property
    def rules(self) -> int:
        return min(self.model_rules, self.run_rules)

    @property
    def describes_files(self) -> bool:
        """Then strings are paths, and never texts."""
        return bool(self.encoding or self.input_format or self.column)

    @property
    def stop_entries(self) -> tuple[str, ...]:
        return cast(tuple[str, ...], self.stop_words or ())

    @property
    def has_dictionary_file(self) -> bool:
        return isinstance(self.dictionary, str | os.PathLike)

    def limits(self, usual: VocabularyLimits | None = None) -> VocabularyLimits:
        return (usual or VocabularyLimits()).unless_given(self.min_count, self.max_words)

    def new_tokenizer(self, usual: Tokenizer | None = None) -> Tokenizer:
        """A tokenizer without the model's terms and stop words. What is not given is as in `usual`."""
        tokenizer = self._splitting_tokenizer(usual)
        if self.stop_words is not None or usual is None:
            return tokenizer.with_stop_words(self.stop_entries)
        if (tokenizer.name, tokenizer.lowercase) == (usual.name, usual.lowercase):
            return tokenizer.with_stop_tokens(usual.stop_words)
        return tokenizer.with_stop_words(usual.stop_words)

    def _splitting_tokenizer(self, usual: Tokenizer | None) -> Tokenizer:
        """The letter case and the terms of `usual` hold only for a tokenizer of its kind."""
        if usual is None or self.tokenizer not in (None, usual.name):
            usual = Tokenizer.create("words" if self.tokenizer is None else self.tokenizer)
        lowercase = usual.lowercase if self.lowercase is None else bool(self.lowercase)
        plain = Tokenizer(usual.name, lowercase, rules=self.rules)
        if self.dictionary is not None:
            return plain.with_terms(read_terms(self.dictionary, self.encoding, self.run_rules))
        if usual.terms and not self.model_terms:
            return plain.with_terms(usual.terms)
        return plain

    def with_model_words(self, tokenizer: Tokenizer) -> Tokenizer:
        tokenizer = tokenizer.with_stop_tokens(self.model_stop_words)
        return tokenizer.with_terms(self.model_terms) if self.model_terms else tokenizer

    def with_learnt_phrases(self, text: IndexedText) -> IndexedText:
        if not self.phrases or text.tokenizer.phrases:
            return text

        from firth.data.corpus.phrases import learn_phrases  # loads Numba

        return learn_phrases(text, float(self.phrase_threshold), int(self.phrase_rounds))
