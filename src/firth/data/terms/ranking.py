"""The terms of a text whose punctuation is marked, best first.

1. Count the runs of words that repeat, and that hold no punctuation, number or function word (`sequences.py`).
2. Keep those whose parts belong together, and that have many different neighbours (`variety.py`).
3. Match them as a dictionary would, and drop those that others leave too few places.

    score = association * sqrt(variety * log(count))
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.corpus.indexed import IndexedText
from firth.data.terms.punctuation import BREAK
from firth.data.terms.roles import FIRST, JOINING, LAST, Role, roles_of
from firth.data.terms.sequences import NONE, Sequences, frequent_sequences
from firth.data.terms.variety import variety
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer
from firth.kernels.compiler import kernel
from firth.runtime.scratch import large_zeros, slices_of

MOST_WORDS = 6
MOST_HAN = 8  # characters; more make a clause or a title with its holder
LEAST_VARIETY = 1.0  # nats: about three neighbours that are equally likely
SURE_ASSOCIATION = 0.8  # outweighs a word's tag


class _Candidate(NamedTuple):
    spelling: str
    words: int
    score: float
    shorter: int  # the longest candidate that this one begins with, or NONE


def ranked_terms(text: IndexedText, least: int, threshold: float) -> dict[str, int]:
    """Each term and its count."""
    spellings = [*text.spellings, BREAK]
    ids = _between_breaks(text, break_id=len(text.spellings))
    roles = roles_of(spellings, len(text.words), text.tokenizer.stop_set)

    candidates: list[_Candidate] = []
    longest_at = large_zeros(len(ids), np.int32)  # the longest candidate that starts at each position
    longest_at[:] = NONE
    for sequences in frequent_sequences(ids, np.isin(roles, JOINING), least, MOST_WORDS):
        is_wanted = _is_well_formed(sequences, roles) & (sequences.association > threshold)
        varieties = variety(sequences, is_wanted, ids, roles)
        numbers = np.full(len(is_wanted), NONE, np.int32)
        places = _a_place_of_each(sequences)
        for row in np.flatnonzero(is_wanted & (varieties >= LEAST_VARIETY)).tolist():
            words = [spellings[i] for i in sequences.words[row]]
            spelling = _spelled(words, text.tokenizer)
            if _is_new(spelling, text.tokenizer):
                score = sequences.association[row] * np.sqrt(varieties[row] * np.log(sequences.counts[row]))
                numbers[row] = len(candidates)
                candidates.append(_Candidate(spelling, len(words), score, shorter=longest_at[places[row]]))
        _note_places(longest_at, sequences, numbers)

    counts = _counts_as_dictionary(candidates, longest_at, least)
    terms: dict[str, int] = {}
    for candidate, count in sorted(zip(candidates, counts.tolist(), strict=True), key=_best_first):
        if count:  # the segmenter may cut one term in several ways
            terms[candidate.spelling] = terms.get(candidate.spelling, 0) + count
    return terms


def _best_first(counted: tuple[_Candidate, int]) -> tuple[float, str]:
    candidate, _ = counted
    return -candidate.score, candidate.spelling


def _between_breaks(text: IndexedText, break_id: int) -> Int32s:
    """The ids, with a break before and after each line."""
    ids = large_zeros(len(text.ids) + len(text.line_starts), np.int32)
    ids[:] = break_id
    for part in slices_of(len(text.ids)):
        places = np.arange(part.start, part.stop)
        ids[places + text.line_starts.searchsorted(places, "right")] = text.ids[part]
    return ids


def _is_well_formed(sequences: Sequences, roles: Int32s) -> Flags:
    parts = roles[sequences.words]
    is_fit: Flags = np.isin(parts[:, 0], FIRST) & np.isin(parts[:, -1], LAST)
    is_fit &= ~(parts == Role.UNSURE).any(axis=1) | (sequences.association > SURE_ASSOCIATION)
    if parts.shape[1] > 2:  # a verb beside a phrase makes a clause
        is_fit &= (parts[:, 0] != Role.VERB) & (parts[:, -1] != Role.VERB)
    return is_fit


def _spelled(words: list[str], tokenizer: Tokenizer) -> str:
    """As the text has it."""
    if tokenizer.name == "whitespace":
        return " ".join(words)
    spelling = words[0]
    for before, word in pairwise(words):
        is_unspaced = tokenizer.name == "characters" or HAN.match(before[-1]) or HAN.match(word)
        spelling += word if is_unspaced else f" {word}"
    return spelling


def _is_new(spelling: str, tokenizer: Tokenizer) -> bool:
    """Whether it is a word or phrase that the tokenizer would cut apart."""
    return len(HAN.findall(spelling)) <= MOST_HAN and len(tokenizer.split(spelling)) > 1


def _a_place_of_each(sequences: Sequences) -> Int64s:
    places = np.zeros(len(sequences.counts), np.int64)
    for part in slices_of(len(sequences.starting_at)):
        rows = sequences.starting_at[part]
        found = np.flatnonzero(rows != NONE)
        places[rows[found]] = part.start + found
    return places


def _note_places(longest_at: Int32s, sequences: Sequences, numbers: Int32s) -> None:
    """`numbers` has, for each of the sequences, its number as a candidate or NONE."""
    for part in slices_of(len(longest_at)):
        rows = sequences.starting_at[part]
        found = (rows != NONE) & (numbers[rows] != NONE)
        longest_at[part][found] = numbers[rows[found]]


def _counts_as_dictionary(candidates: list[_Candidate], longest_at: Int32s, least: int) -> Int64s:
    """How often each would be a token, once those that would be too rare are dropped. Those have 0."""
    lengths = np.array([candidate.words for candidate in candidates], np.int64)
    shorter = np.array([candidate.shorter for candidate in candidates], np.int64)
    is_kept = np.ones(len(candidates), bool)
    while True:
        counts = np.zeros(len(candidates), np.int64)
        _match(longest_at, lengths, shorter, is_kept, counts)
        is_rare = is_kept & (counts < least)
        if not is_rare.any():
            return counts
        is_kept &= ~is_rare


@kernel
def _match(longest_at: Int32s, lengths: Int64s, shorter: Int64s, is_kept: Flags, counts: Int64s) -> None:
    """The leftmost and then the longest, as the tokenizer finds terms."""
    position = 0
    while position < len(longest_at):
        candidate = np.int64(longest_at[position])
        while candidate != NONE and not is_kept[candidate]:
            candidate = shorter[candidate]
        if candidate == NONE:
            position += 1
        else:
            counts[candidate] += 1
            position += lengths[candidate]
