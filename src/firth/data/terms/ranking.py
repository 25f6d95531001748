"""The terms of a text whose punctuation is marked, best first.

1. Count the runs of words that repeat, and that hold no punctuation, number or function word (`sequences.py`).
2. Keep those whose parts belong together, and that have many different neighbours (`variety.py`).
3. Match them as a dictionary would, and drop those that others leave too few places (`recount.py`).

    score = association * sqrt(variety * log(count))
"""

from itertools import pairwise

import numpy as np

from firth.base.arrays import Flags, Int32s
from firth.data.corpus.indexed import IndexedText
from firth.data.terms.punctuation import BREAK
from firth.data.terms.recount import counts_as_dictionary
from firth.data.terms.roles import FIRST, JOINING, LAST, Role, roles_of
from firth.data.terms.sequences import Sequences, frequent_sequences
from firth.data.terms.variety import variety
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer
from firth.runtime.scratch import large_zeros, slices_of

MOST_WORDS = 6
MOST_HAN = 8  # characters; more make a clause or a title with its holder
LEAST_VARIETY = 1.0  # nats: about three neighbours that are equally likely
SURE_ASSOCIATION = 0.8  # outweighs a word's tag


def ranked_terms(text: IndexedText, least: int, threshold: float) -> dict[str, int]:
    """Each term and its count."""
    spellings = [*text.spellings, BREAK]
    ids = _between_breaks(text, break_id=len(text.spellings))
    roles = roles_of(spellings, len(text.words), text.tokenizer)
    may_join = np.isin(roles, JOINING)

    scores: dict[str, float] = {}
    words_of: dict[str, list[int]] = {}
    for sequences in frequent_sequences(ids, may_join, least, MOST_WORDS):
        is_wanted = _is_well_formed(sequences, roles) & (sequences.association > threshold)
        varieties = variety(sequences, is_wanted, ids, roles)
        for row in np.flatnonzero(is_wanted & (varieties >= LEAST_VARIETY)).tolist():
            words = sequences.words[row].tolist()
            term = _spelled([spellings[word] for word in words], text.tokenizer)
            if _is_new(term, text.tokenizer):
                score = sequences.association[row] * np.sqrt(varieties[row] * np.log(sequences.counts[row]))
                scores[term] = max(score, scores.get(term, 0))  # the segmenter may cut one term in several ways
                words_of[term] = words

    counts = counts_as_dictionary(words_of, ids, spellings, may_join, least)
    best_first = sorted(counts, key=lambda term: (-scores[term], term))
    return {term: counts[term] for term in best_first}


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
