"""Signs that the tokenizer does not suit a text, whose vectors would then mean nothing."""

import numpy as np
import regex

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, brief, option, warn
from firth.data.text.chinese import HAN
from firth.data.text.rules import KANA, UNSEGMENTED
from firth.data.text.spellings import is_item_id
from firth.data.text.tokenizer import Tokenizer

UNSEGMENTED_RUN = 8  # Han characters in one token: more than nearly any word has
KANA_IN_JAPANESE = 0.2  # at least, of its kana and Han characters
MOSTLY_IDS, LEAST_SAMPLE = 0.9, 5  # of the sampled chunks, and chunks
SAMPLE_CHARACTERS, SAMPLE_EVERY, MOST_SAMPLED = 2000, 1 << 18, 1 << 20  # characters
_KANA, _UNSEGMENTED = regex.compile(f"[{KANA}]"), regex.compile(f"[{UNSEGMENTED}]")


class Sample:
    """Some characters after each so many of a text, so that its start does not stand for all of it."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._size = 0
        self._since_start = 0  # of the present stretch

    def add(self, text: str) -> None:
        if self._since_start >= SAMPLE_EVERY:
            self._since_start = 0
        if self._since_start < SAMPLE_CHARACTERS and self._size < MOST_SAMPLED:
            part = text[: SAMPLE_CHARACTERS - self._since_start]
            self._parts.append(part)
            self._size += len(part)
        self._since_start += len(text)

    def lines(self) -> list[list[str]]:
        return [chunks for part in self._parts for line in part.splitlines() if (chunks := line.split())]


def refuse_split_ids(sample: Sample, tokenizer: Tokenizer, source: str) -> None:
    lines = sample.lines()
    chunks = [chunk for line in lines for chunk in line]
    ids = [chunk for chunk in chunks if is_item_id(chunk)]
    cut = [chunk for chunk in ids if len(tokenizer.split(chunk)) > 1]
    if len(chunks) < LEAST_SAMPLE or len(ids) < MOSTLY_IDS * (len(chunks) - 1) or len(cut) < len(ids) / 2:
        return
    cause = f"There are item ids such as {brief(cut[0])} in {source}, which the words tokenizer would cut apart"
    cure = f"set {option('tokenizer')} to whitespace"
    if len(lines) >= MOSTLY_IDS * len(chunks):
        raise InvalidValueError(
            f"{cause}. And with one to a row, an id has no company to be learnt from. Put the ids that belong "
            f"together, such as one user's, on one line, and {cure}."
        )
    raise InvalidValueError(f"{cause}. To keep them whole, {cure}.")


def refuse_unsegmented_scripts(words: list[str], counts: Int64s, source: str) -> None:
    if not _UNSEGMENTED.search("".join(words)):
        return
    sizes = counts * np.fromiter(map(len, words), np.int64, len(words))
    kana, unsegmented, han = (_holding(pattern, words) for pattern in (_KANA, _UNSEGMENTED, HAN))
    is_japanese = sizes[kana].sum() > KANA_IN_JAPANESE * sizes[kana | han].sum()
    affected = unsegmented | han if is_japanese else unsegmented
    if sizes[affected].sum() > sizes.sum() / 2:
        example = words[int(np.argmax(sizes * unsegmented))]
        raise InvalidValueError(
            f"Most of {source} is Japanese, Thai or another language without spaces, such as {brief(example)}, and the "
            f"words tokenizer would take clauses for words. Segment the text first and set {option('tokenizer')} to "
            "whitespace, or set that to characters."
        )


def warn_of_unsegmented_chinese(words: list[str], counts: Int64s, lengths: Int64s) -> None:
    long = [i for i in np.flatnonzero(lengths >= UNSEGMENTED_RUN).tolist() if not words[i].isascii()]
    unsegmented = [i for i in long if len(HAN.findall(words[i][:100])) >= UNSEGMENTED_RUN]
    if counts[unsegmented] @ lengths[unsegmented] > 0.2 * (counts @ lengths):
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


def _holding(pattern: "regex.Pattern[str]", words: list[str]) -> np.ndarray:
    return np.fromiter((not word.isascii() and bool(pattern.search(word)) for word in words), bool, len(words))
