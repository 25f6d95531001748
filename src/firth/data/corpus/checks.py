"""Signs that the tokenizer does not suit a text, whose vectors would then mean nothing."""

import re

import numpy as np
import regex

from firth.base.arrays import Flags, Int64s
from firth.base.errors import InvalidValueError, brief, option, warn
from firth.data.corpus.indexed import LONGEST_TOKEN, lengths_of
from firth.data.text.chinese import HAN
from firth.data.text.item_ids import is_numbered_code
from firth.data.text.rules import KANA, UNSEGMENTED, UNSPACED
from firth.data.text.tokenizer import Tokenizer

MOSTLY = 0.9  # a share
FEWEST_IDS = 5

KANA_IN_JAPANESE = 0.2  # at least, as a share of its kana and Han characters
JAPANESE_WORD = 4  # characters between spaces, at most, on average in segmented text
THAI_WORD = 8  # the same for Thai and its neighbours
FEWEST_WORDS_IN_LINE = 1.5  # on average in segmented text
MOST_WORDS_CUT = 0.05  # the share of a segmented text's words that the tokenizer may cut again

UNSEGMENTED_RUN = 8  # Han characters in one token: more than nearly any word has
MOST_IN_RUNS = 0.2  # the share of a text's characters that may stand in such tokens
SEARCHED_CHARACTERS = 100  # of a token

_KANA = regex.compile(f"[{KANA}]")
_UNSEGMENTED = regex.compile(f"[{UNSEGMENTED}]")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_LIST_ITEM = re.compile(r"""[^\s,;|，；、'"()\[\]{}]+""")


def refuse_split_ids(sample: str, tokenizer: Tokenizer, source: str) -> None:
    """Refuse a text that is mostly item ids, if the tokenizer would not keep them as they are."""
    items = _LIST_ITEM.findall(sample)
    ids = list(filter(is_numbered_code, items))
    if len(items) < FEWEST_IDS or len(ids) < MOSTLY * len(items):
        return
    tokens = set(tokenizer.split(sample))
    lost = [item for item in ids if tokenizer.normalize(item) not in tokens]
    if len(lost) < len(ids) / 2:
        return

    harm = "cut apart" if len(tokenizer.split(lost[0])) > 1 else "join into numbers"
    cause = f"There are item ids such as {brief(lost[0])} in {source}, which the words tokenizer would {harm}"
    cure = f"set {option('tokenizer')} to whitespace"
    if len(_filled_lines(sample)) >= MOSTLY * len(items):
        raise InvalidValueError(
            f"{cause}. And with one to a row, an id has no company to be learnt from. For a log of events, set "
            f"{option('group_by')} to the column of the user or the session, and {option('order_by')} to that of the "
            f"time. Or put the ids that belong together on one line, and {cure}."
        )
    between_spaces = list(filter(is_numbered_code, sample.split()))
    if len(between_spaces) < MOSTLY * len(ids):
        raise InvalidValueError(
            f"{cause}. Put spaces between them, with no commas, quotes or brackets, and {cure}. "
            "Or give lists of ids, in Python or in a column of JSON Lines."
        )
    raise InvalidValueError(f"{cause}. To keep them whole, {cure}.")


def refuse_unsegmented_scripts(
    words: list[str], counts: Int64s, *, sample: str, tokenizer: Tokenizer, source: str
) -> None:
    """Refuse a text that is mostly Japanese, Thai or the like, unless it has spaces and the tokenizer keeps to them."""
    if not _UNSEGMENTED.search("".join(words)):
        return
    characters = counts * lengths_of(words)
    has_kana = _holding(_KANA, words)
    has_han = _holding(HAN, words)
    affected = _holding(_UNSEGMENTED, words)
    is_japanese = characters[has_kana].sum() > KANA_IN_JAPANESE * characters[has_kana | has_han].sum()
    if is_japanese:
        affected |= has_han
    if characters[affected].sum() <= characters.sum() / 2:
        return

    segmented_words = _segmented_words(sample, JAPANESE_WORD if is_japanese else THAI_WORD)
    if not segmented_words:
        example = max(filter(_UNSEGMENTED.search, words), key=len)
        raise InvalidValueError(
            f"Most of {source} is Japanese, Thai or another language without spaces, such as {brief(example)}, and the "
            f"words tokenizer would take clauses for words. Segment the text first and set {option('tokenizer')} to "
            "whitespace, or set that to characters."
        )
    cut = [word for word in segmented_words if len(tokenizer.split(word)) > 1]
    if len(cut) > MOST_WORDS_CUT * len(segmented_words):
        raise InvalidValueError(
            f"Most of {source} is segmented already, and the words tokenizer would cut words such as {brief(cut[0])} "
            f"again. To keep them whole, set {option('tokenizer')} to whitespace."
        )


def warn_of_unsegmented_chinese(words: list[str], counts: Int64s, lengths: Int64s) -> None:
    long_ids = np.flatnonzero(lengths >= UNSEGMENTED_RUN).tolist()
    run_ids = [i for i in long_ids if not words[i].isascii() and _is_han_run(words[i])]
    if counts[run_ids] @ lengths[run_ids] > MOST_IN_RUNS * (counts @ lengths):
        warn(
            "This looks like unsegmented Chinese, and the whitespace tokenizer takes whole sentences for words. "
            f"Set {option('tokenizer')} to words, which segments it."
        )


def warn_of_unused_terms(terms: tuple[str, ...], words: list[str], source: str) -> None:
    if terms and set(terms).isdisjoint(words):
        warn(
            f"None of the {len(terms):,} term(s) of the {option('dictionary')} occurs in {source}. The first was read "
            f"as {brief(terms[0])}. Put one term on each line, and any count after a tab."
        )


def warn_of_unused_stop_words(tokenizer: Tokenizer, words: list[str], source: str) -> None:
    if tokenizer.stop_words and tokenizer.stop_set.isdisjoint(words):
        warn(
            f"None of the {len(tokenizer.stop_words):,} {option('stop_words')} occurs in {source}. One was read as "
            f"{brief(tokenizer.stop_words[-1])}. Put one on each line, and check their letter case and encoding."
        )


def warn_of_long_tokens(counts: Int64s, lengths: Int64s, source: str) -> None:
    dropped = counts[lengths > LONGEST_TOKEN].sum()
    if dropped:
        warn(f"Dropped {dropped:,} token(s) longer than {LONGEST_TOKEN:,} characters from {source}.")


def _segmented_words(sample: str, mean_length: int) -> list[str]:
    """The words of scripts that are written without spaces, if the sample has spaces between them. Else none."""
    lines = list(filter(_UNSPACED.search, sample.splitlines()))
    chunks = list(filter(_UNSPACED.search, sample.split()))
    are_short = sum(map(len, chunks)) <= mean_length * len(chunks)
    return chunks if are_short and len(chunks) >= FEWEST_WORDS_IN_LINE * len(lines) else []


def _filled_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _is_han_run(word: str) -> bool:
    return len(HAN.findall(word[:SEARCHED_CHARACTERS])) >= UNSEGMENTED_RUN


def _holding(pattern: "regex.Pattern[str]", words: list[str]) -> Flags:
    found = (not word.isascii() and bool(pattern.search(word)) for word in words)
    return np.fromiter(found, bool, len(words))
