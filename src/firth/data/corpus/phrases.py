"""Collocations such as `new_york`, by normalised pointwise mutual information (Bouma 2009).

    npmi(a, b) = log(p(ab) / (p(a) p(b))) / -log p(ab)

is 0 for words that meet by chance, and 1 for words that are never apart.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float64s, Int32s, Int64s
from firth.data.corpus.indexed import FORGOTTEN, IndexedText, count_ids, numbering
from firth.data.text.tokenizer import Phrases, phrase_of
from firth.kernels.compiler import inline, kernel
from firth.runtime.scratch import large_zeros, slices_of

LEAST_COUNT = 5  # of a pair: two words that were seen once, together, would score 1
_ACROSS_LINES = -1  # the key of a bigram that does not count
_NO_PHRASE = -1


class _PhraseTable(NamedTuple):
    """The phrases that begin with `word` are `starts[word]` to `starts[word + 1]`, in the order of their `seconds`."""

    starts: Int64s
    seconds: Int32s
    phrase_ids: Int32s


def learn_phrases(text: IndexedText, threshold: float, rounds: int) -> IndexedText:
    """Each round joins pairs, so a later one makes longer phrases from an earlier one's."""
    for _ in range(rounds):
        phrases = _collocations(text, threshold)
        if not phrases:
            break
        text = join_phrases(text, phrases)
    return text.rechosen()


def join_phrases(text: IndexedText, phrases: Phrases) -> IndexedText:
    """Join pairs from left to right, as the tokenizer does. The vocabulary must be chosen again afterwards."""
    id_of = numbering(text.spellings)
    table = _phrase_table(phrases, id_of)
    ids = large_zeros(len(text.ids), np.int32)
    line_starts = large_zeros(len(text.line_starts), np.int64)
    _join(text.ids, text.line_starts, table, ids, line_starts)

    document_starts = large_zeros(len(text.document_starts), np.int64)
    for part in slices_of(len(document_starts)):
        first_lines = text.line_starts.searchsorted(text.document_starts[part])
        document_starts[part] = line_starts[first_lines]
    return replace(
        text,
        spellings=list(id_of),
        tokenizer=replace(text.tokenizer, phrases=(*text.tokenizer.phrases, phrases)),
        ids=ids[: line_starts[-1]],
        line_starts=line_starts,
        document_starts=document_starts,
    )


def npmi(together: Int64s, first: Int64s, second: Int64s, tokens: int) -> Float64s:
    """From the counts of pairs and of their two parts, in a text of so many tokens."""
    share = together / tokens
    scores: Float64s = np.log(share / ((first / tokens) * (second / tokens))) / -np.log(share)
    return scores


def frequent_keys(keys: Int64s, least: int) -> tuple[Int64s, Int64s]:
    """Those of the sorted `keys` that occur `least` times or more, and their counts. `least` is 2 or more."""
    # In sorted order, such a key is the same as the one `least - 1` places further on.
    earlier = keys[: -(least - 1)]
    later = keys[least - 1 :]
    found = [np.zeros(0, np.int64)]
    for part in slices_of(len(earlier)):
        repeats = earlier[part] == later[part]
        found.append(np.unique(earlier[part][repeats]))
    frequent = np.unique(np.concatenate(found))
    return frequent, keys.searchsorted(frequent, "right") - keys.searchsorted(frequent)


def _collocations(text: IndexedText, threshold: float) -> Phrases:
    tokens = len(text.ids)
    words = len(text.spellings)
    keys, counts = frequent_keys(_sorted_bigram_keys(text), least=max(text.limits.min_count, LEAST_COUNT))
    firsts, seconds = np.divmod(keys, words)
    alone = count_ids(text.ids, words)

    is_phrase = npmi(counts, alone[firsts], alone[seconds], tokens) > threshold
    chosen = zip(firsts[is_phrase].tolist(), seconds[is_phrase].tolist(), strict=True)
    pairs = ((text.spellings[first], text.spellings[second]) for first, second in chosen)
    never_joined = text.tokenizer.stop_set | {FORGOTTEN}
    return tuple(sorted(filter(never_joined.isdisjoint, pairs)))


def _sorted_bigram_keys(text: IndexedText) -> Int64s:
    """`first * words + second` for each two ids that stand side by side in a line."""
    keys = large_zeros(len(text.ids) - 1, np.int64)
    np.multiply(text.ids[:-1], len(text.spellings), out=keys, dtype=np.int64)
    keys += text.ids[1:]
    inner_starts = text.line_starts[1:-1]
    for part in slices_of(len(inner_starts)):
        keys[inner_starts[part] - 1] = _ACROSS_LINES
    keys.sort()
    return keys[keys.searchsorted(0) :]


def _phrase_table(phrases: Phrases, id_of: defaultdict[str, int]) -> _PhraseTable:
    """`id_of` gains the phrases, and any of their words that it lacks."""
    rows = sorted((id_of[first], id_of[second], id_of[phrase_of(first, second)]) for first, second in phrases)
    firsts, seconds, phrase_ids = np.array(rows, np.int32).T.copy()
    starts = firsts.searchsorted(np.arange(len(id_of) + 1))
    return _PhraseTable(starts, seconds, phrase_ids)


@inline
def _find_phrase(table: _PhraseTable, first: int, second: int) -> int:
    low = table.starts[first]
    high = table.starts[first + 1]
    if low == high:
        return _NO_PHRASE
    while high - low > 1:
        middle = (low + high) // 2
        if table.seconds[middle] <= second:
            low = middle
        else:
            high = middle
    return table.phrase_ids[low] if table.seconds[low] == second else _NO_PHRASE


@kernel
def _join(ids: Int32s, line_starts: Int64s, table: _PhraseTable, new_ids: Int32s, new_line_starts: Int64s) -> None:
    size = 0
    for line in range(1, len(line_starts)):
        position = line_starts[line - 1]
        end = line_starts[line]
        while position < end:
            word = ids[position]
            phrase = _find_phrase(table, word, ids[position + 1]) if position + 1 < end else _NO_PHRASE
            if phrase == _NO_PHRASE:
                new_ids[size] = word
                position += 1
            else:
                new_ids[size] = phrase
                position += 2
            size += 1
        new_line_starts[line] = size
