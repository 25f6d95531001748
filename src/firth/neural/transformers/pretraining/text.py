"""A corpus as one run of word pieces, with the places where its documents, sentences and words begin."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from firth.arrays import Flags, Int32s, Int64s
from firth.text.pieces import Pieced, PieceTokenizer, UnknownTally
from firth.text.tokenizer import Tokenizer

LINES_AT_ONCE = 2048
SENTENCE_ENDS = ".!?。！？"
HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 400_000  # pieces
LEAST_DOCUMENTS, STRETCHES = 10, 100  # with fewer documents, stretches of the text are held out


@dataclass(frozen=True)
class PieceText:
    ids: Int32s
    begins_sentence: Flags
    begins_word: Flags  # all true, unless words were asked for
    document_starts: Int64s  # and the end of the last

    @property
    def documents(self) -> int:
        return len(self.document_starts) - 1

    @staticmethod
    def of(
        lines: Iterable[tuple[int, str]], tokenizer: PieceTokenizer, line_end: list[int], words: Tokenizer | None
    ) -> "PieceText":
        """`lines` come with the numbers of their documents, and `line_end` is put after each."""
        remaining, tally, ending = iter(lines), UnknownTally(tokenizer), np.array(line_end, np.int64)
        blocks, word_flags, lengths, numbers = [np.zeros(0, np.int32)], [np.zeros(0, bool)], [0], [-1]
        while some := list(islice(remaining, LINES_AT_ONCE)):
            pieced = (tokenizer.split if words else tokenizer.split_quickly)([line for _, line in some])
            blocks.append(np.concatenate([part for line in pieced for part in (line.ids, ending)]).astype(np.int32))
            for (number, line), found in zip(some, pieced, strict=True):
                tally.add(line, found)
                lengths.append(len(found.ids) + len(ending))
                numbers.append(number)
                word_flags += [_word_beginnings(line, found, words)] if words else []
        tally.report()
        ids, line_starts = np.concatenate(blocks), np.cumsum(lengths)
        begins_sentence = np.append(True, np.isin(ids, [id for id in map(tokenizer.id_of, SENTENCE_ENDS) if id]))
        begins_sentence[line_starts] = True
        documents = np.unique(np.append(line_starts[:-1][np.diff(numbers) != 0], len(ids)))
        begins_word = np.concatenate(word_flags) & ~tokenizer.continues_word[ids] if words else np.ones(len(ids), bool)
        return PieceText(ids, begins_sentence[:-1], begins_word, documents)

    def split(self) -> "tuple[PieceText, PieceText | None]":
        """The text to train on, and some to validate on: the same in every run."""
        has_documents, size = self.documents >= LEAST_DOCUMENTS, len(self.ids)
        if not has_documents and size < 20 * STRETCHES:
            return self, None
        starts = self.document_starts if has_documents else np.linspace(0, size, STRETCHES + 1).astype(np.int64)
        order = np.random.default_rng(0).permutation(len(starts) - 1)
        enough = np.diff(starts)[order].cumsum().searchsorted(min(HELD_OUT_SHARE * size, MOST_HELD_OUT))
        is_held = np.isin(np.arange(len(order)), order[: max(enough, 2)])
        held = np.repeat(is_held, np.diff(starts))
        return self._only(~held), self._only(held)

    def _only(self, kept: Flags) -> "PieceText":
        starts = np.unique(np.append(0, np.add.reduceat(kept, self.document_starts[:-1], dtype=np.int64).cumsum()))
        return PieceText(self.ids[kept], self.begins_sentence[kept], self.begins_word[kept], starts)


def _word_beginnings(line: str, pieced: Pieced, words: Tokenizer) -> Flags:
    """False for each piece that starts inside one of the tokenizer's words."""
    inside = np.zeros(len(line) + 1, bool)
    for start, end in words.split_with_offsets(line)[1]:
        inside[start + 1 : end] = True
    return ~inside[[start for start, _ in pieced.offsets]]
