"""The check that a corpus has a pair of words to learn from."""

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.base.errors import InvalidValueError, brief, option
from firth.data.corpus.indexed import IndexedText
from firth.runtime.scratch import slices_of


def require_pairs(corpus: IndexedText) -> None:
    """Refuse text in which no word keeps the company of another."""
    if len(corpus.words) == 1:
        cure = f"Lower {option('min_count')}, or add text."
        raise InvalidValueError(f"The vocabulary has only 1 word, {brief(corpus.words[0])}. {cure}")
    if not _has_pair(corpus.ids, corpus.line_starts, len(corpus.words)):
        raise InvalidValueError(
            "No line has two words of the vocabulary, and a word is learnt from those beside it. "
            f"Put a whole sentence on each line, check the {option('tokenizer')}, or lower {option('min_count')}. "
            f"For a log with a row for each event, set {option('group_by')}."
        )


def _has_pair(ids: Int32s, line_starts: Int64s, words: int) -> bool:
    """A slice at a time, and the first usually tells."""
    lines = np.zeros(0, np.int64)  # of each known word
    for part in slices_of(len(ids)):
        positions = part.start + np.flatnonzero(ids[part] < words)
        lines = np.append(lines[-1:], line_starts.searchsorted(positions, "right"))
        if (lines[1:] == lines[:-1]).any():
            return True
    return False
