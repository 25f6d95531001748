"""Reading more text in the way that a model's own corpus was read."""

from dataclasses import replace
from typing import Any

from firth.base.errors import InvalidValueError, option, warn
from firth.base.options import FIRST_RULES
from firth.data.corpus.indexed import IndexedText
from firth.data.text.tokenizer import Tokenizer


def reading_options(old: Tokenizer, /, **given: Any) -> dict[str, Any]:
    """The reading options that give this tokenizer, unless others are given."""
    options = given | {"model_rules": old.rules, "model_stop_words": old.stop_words}
    if given.get("group_by") and old.name != "whitespace":  # a log's ids stay as they are
        return options
    if given.get("tokenizer") in (None, old.name):
        options["tokenizer"] = old.name
        options["model_terms"] = old.terms
        if given.get("lowercase") is None:
            options["lowercase"] = old.lowercase
    return options


def adopted(text: IndexedText, old: Tokenizer, is_guess: bool = False) -> IndexedText:
    """The text with the model's phrases joined, and its stop words. Its vocabulary must be chosen again afterwards.

    `old` is the model's tokenizer. For imported vectors it `is_guess`, so the text's may differ from it.
    """
    missing = [phrases for phrases in old.phrases if phrases not in text.tokenizer.phrases]
    tokenizer = _agreed(old, text.tokenizer, is_guess).with_stop_tokens([*old.stop_words, *text.tokenizer.stop_words])
    if old.matching == "longest" and tokenizer.name != "characters":  # its words stay, and texts must find them
        tokenizer = replace(tokenizer, matching="longest")
    text = replace(text, tokenizer=tokenizer)
    for phrases in missing:
        from firth.data.corpus.phrases import join_phrases  # loads Numba

        text = join_phrases(text, phrases)
    return text


def with_every_word(text: IndexedText, method: str) -> IndexedText:
    """For a language model, which predicts stop words too."""
    if not text.tokenizer.stop_words:
        return text
    warn_of_kept_stop_words(text, method)
    return replace(text, tokenizer=text.tokenizer.without_stop_words()).rechosen()


def warn_of_kept_stop_words(text: IndexedText, method: str) -> None:
    if text.tokenizer.stop_words:
        warn(f"{method} learns from whole sentences, so it reads the corpus's {option('stop_words')} too.")


def as_in_run(text: IndexedText, run_rules: int) -> IndexedText:
    """A run that began under the first rules ends with the model that it would have made unbroken."""
    if run_rules > FIRST_RULES:
        return text
    return replace(text, tokenizer=replace(text.tokenizer, matching="exact"))


def _agreed(old: Tokenizer, new: Tokenizer, is_guess: bool) -> Tokenizer:
    """The tokenizer for a model that has learnt from both texts."""
    if new.name == "whitespace":  # prepared tokens, which are as the user wants them
        matching = "longest" if old.name == "words" else new.matching
        return replace(old, phrases=new.phrases, matching=matching)
    if new.name == old.name and new.lowercase == old.lowercase and set(new.terms) >= set(old.terms):
        return new
    if is_guess:
        if new.lowercase != old.lowercase:
            warn(f"The start and the corpus differ in letter case. Set {option('lowercase')} to {old.lowercase}.")
        return replace(new, lowercase=new.lowercase and old.lowercase)
    raise InvalidValueError(
        f"The model's text was read with the {old.name} tokenizer, lowercase {old.lowercase} and {len(old.terms):,} "
        "dictionary term(s), and this corpus was not. Read it so, or give its paths and no such options."
    )
