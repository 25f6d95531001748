"""The passages that distillation reads: few, but enough to give every word its contexts."""

from collections.abc import Iterator

import numpy as np

from firth.base.arrays import Int64s
from firth.data.corpus.indexed import IndexedText

PASSAGE_WORDS = 12
SPARE_PLACES = 32  # that are sampled for a word beyond its need, since the sample's size is left to chance
TOKENS_AT_ONCE = 1 << 20


def needed_passages(text: IndexedText, contexts: int, seed: int) -> Iterator[slice]:
    """In rounds, each of which gives every word one more context. A run that is cut short has served all alike."""
    starts = np.append(_passage_starts(text.line_starts), len(text.ids))
    places, word_ends = _sampled_places(text, least=2 * contexts, random=np.random.default_rng(seed))
    passage_of_place = starts.searchsorted(places, "right") - 1
    candidates = [iter(numbers.tolist()) for numbers in np.split(passage_of_place, word_ends)]  # for each word

    uses = [0] * len(text.spellings)
    taken = set[int]()
    for wanted in range(1, contexts + 1):
        for word in reversed(range(len(text.words))):  # the rarest first, whose passages serve the others too
            if uses[word] >= wanted:
                continue
            number = next((number for number in candidates[word] if number not in taken), None)
            if number is None:
                continue
            taken.add(number)
            passage = slice(starts[number], starts[number + 1])
            yield passage
            for served in set(text.ids[passage].tolist()):
                uses[served] += 1


def _passage_starts(line_starts: Int64s) -> Int64s:
    """Each line is cut into equal parts."""
    lengths = np.diff(line_starts)
    parts = (lengths + PASSAGE_WORDS - 1) // PASSAGE_WORDS
    parts_before = np.cumsum(parts) - parts
    line = np.repeat(np.arange(len(parts)), parts)
    part = np.arange(len(line)) - parts_before[line]
    return line_starts[line] + part * lengths[line] // parts[line]


def _sampled_places(text: IndexedText, *, least: int, random: np.random.Generator) -> tuple[Int64s, Int64s]:
    """Some places of each word in random order, word after word, and where each word's places end."""
    left_out = len(text.spellings) - len(text.words)
    chances = np.pad((least + SPARE_PLACES) / text.counts, (0, left_out))
    found = []
    for start in range(0, len(text.ids), TOKENS_AT_ONCE):
        ids = text.ids[start : start + TOKENS_AT_ONCE]
        is_sampled = random.random(len(ids)) < chances[ids]
        found.append(start + np.flatnonzero(is_sampled))
    places = np.concatenate(found)
    random.shuffle(places)

    words = text.ids[places]
    word_ends = np.cumsum(np.bincount(words, minlength=len(text.words)))
    return places[np.argsort(words, kind="stable")], word_ends
