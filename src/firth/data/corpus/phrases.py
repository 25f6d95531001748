"""Collocations such as `new_york`, by normalised pointwise mutual information (Bouma 2009).

    npmi(a, b) = log(p(ab) / (p(a) p(b))) / -log p(ab)

is 0 for words that meet by chance, and 1 for words that are never apart.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import count

import numpy as np

from firth.base.arrays import Int32s, Int64s
from firth.data.corpus.indexed import FORGOTTEN, IndexedText, count_ids
from firth.data.text.tokenizer import Phrases, phrase_of
from firth.kernels.compiler import kernel
from firth.runtime.scratch import large_zeros, stretches

LEAST_COUNT = 5  # of a pair: two words that were seen once, together, would score 1


def learn_phrases(text: IndexedText, threshold: float, rounds: int) -> IndexedText:
    """Each round joins pairs, so a later one makes longer phrases from an earlier one's."""
    for _ in range(rounds):
        if not (phrases := _collocations(text, threshold)):
            break
        text = join_phrases(text, phrases)
    return text.rechosen()


def join_phrases(text: IndexedText, phrases: Phrases) -> IndexedText:
    """Join pairs from left to right, as the tokenizer does. The vocabulary must be chosen again afterwards."""
    id_of = defaultdict(count(len(text.spellings)).__next__, zip(text.spellings, count()))
    table = sorted((id_of[first], id_of[second], id_of[phrase_of(first, second)]) for first, second in phrases)
    firsts, seconds, joined = np.array(table, np.int32).T.copy()
    ids, line_starts = large_zeros(len(text.ids), np.int32), large_zeros(len(text.line_starts), np.int64)
    _join(text.ids, text.line_starts, firsts.searchsorted(np.arange(len(id_of) + 1)), seconds, joined, ids, line_starts)
    document_starts = large_zeros(len(text.document_starts), np.int64)
    for part in stretches(len(document_starts)):
        document_starts[part] = line_starts[text.line_starts.searchsorted(text.document_starts[part])]
    return replace(
        text,
        spellings=list(id_of),
        tokenizer=replace(text.tokenizer, phrases=(*text.tokenizer.phrases, phrases)),
        ids=ids[: line_starts[-1]],
        line_starts=line_starts,
        document_starts=document_starts,
    )


def _collocations(text: IndexedText, threshold: float) -> Phrases:
    size, least = len(text.spellings), max(text.limits.min_count, LEAST_COUNT)
    keys = large_zeros(len(text.ids) - 1, np.int64)
    np.multiply(text.ids[:-1], size, out=keys, dtype=np.int64)
    keys += text.ids[1:]
    for part in stretches(len(inner := text.line_starts[1:-1])):
        keys[inner[part] - 1] = -1
    keys.sort()
    keys = keys[keys.searchsorted(0) :]
    earlier, later = keys[: -(least - 1)], keys[least - 1 :]
    runs = (np.unique(earlier[part][earlier[part] == later[part]]) for part in stretches(len(earlier)))
    frequent = np.unique(np.concatenate([keys[:0], *runs]))
    together = (keys.searchsorted(frequent, "right") - keys.searchsorted(frequent)) / len(text.ids)
    first, second = np.divmod(frequent, size)
    alone = count_ids(text.ids, size) / len(text.ids)
    npmi = np.log(together / (alone[first] * alone[second])) / -np.log(together)
    chosen = zip(first[npmi > threshold].tolist(), second[npmi > threshold].tolist(), strict=True)
    pairs = ((text.spellings[a], text.spellings[b]) for a, b in chosen)
    return tuple(sorted(pair for pair in pairs if FORGOTTEN not in pair))


@kernel
def _join(
    ids: Int32s, lines: Int64s, starts: Int64s, seconds: Int32s, joined: Int32s, new_ids: Int32s, new_lines: Int64s
) -> None:
    """The phrases that begin with `word` are `starts[word]` to `starts[word + 1]`, in the order of their `seconds`."""
    size = 0
    for line in range(1, len(lines)):
        position = lines[line - 1]
        while position < lines[line]:
            word = ids[position]
            position += 1
            low, high = starts[word], starts[word + 1]
            if low < high and position < lines[line]:
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if seconds[middle] <= ids[position] else (low, middle)
                if seconds[low] == ids[position]:
                    word, position = joined[low], position + 1
            new_ids[size] = word
            size += 1
        new_lines[line] = size
