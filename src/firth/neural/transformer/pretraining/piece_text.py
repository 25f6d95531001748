"""A corpus as one run of word pieces, with the places where its documents, sentences and words begin."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.base.batching import batched
from firth.data.pieces.piece_tokenizer import Pieced, PieceTokenizer, UnknownTally
from firth.data.text.tokenizer import Tokenizer
from firth.runtime.scratch import Spool, slices_of

LINES_AT_ONCE = 2048
SENTENCE_ENDS = ".!?。！？"
HELD_OUT_SHARE = 0.05
MOST_HELD_OUT_PIECES = 400_000
LEAST_HELD_OUT_PARTS = 2  # so that a pair can have a text from another one
LEAST_DOCUMENTS = 10  # with fewer, the text is cut into equal parts, and some of those are held out
EQUAL_PARTS = 100
LEAST_PART_SIZE = 20

NumberedLine = tuple[int, str]
"""A line, after the number of its document."""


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
        lines: Iterable[NumberedLine], tokenizer: PieceTokenizer, *, line_end: list[int], words: Tokenizer | None
    ) -> "PieceText":
        """`line_end` is put after each line. Where the beginnings of words are needed, `words` finds them."""
        writer = _PieceTextWriter(tokenizer, line_end, words)
        for block in batched(lines, LINES_AT_ONCE):
            writer.add(block)
        return writer.finish()

    def split(self) -> "tuple[PieceText, PieceText | None]":
        """The text to train on, and some to validate on: the same in every run."""
        size = len(self.ids)
        if self.documents >= LEAST_DOCUMENTS:
            starts = self.document_starts
        elif size >= LEAST_PART_SIZE * EQUAL_PARTS:
            starts = np.linspace(0, size, EQUAL_PARTS + 1).astype(np.int64)
        else:
            return self, None
        sizes = np.diff(starts)
        order = np.random.default_rng(0).permutation(len(sizes))
        count = sizes[order].cumsum().searchsorted(min(HELD_OUT_SHARE * size, MOST_HELD_OUT_PIECES))
        is_held_out = np.zeros(len(sizes), bool)
        is_held_out[order[: max(count, LEAST_HELD_OUT_PARTS)]] = True
        return self._only(starts, ~is_held_out), self._only(starts, is_held_out)

    def _only(self, starts: Int64s, is_kept: Flags) -> "PieceText":
        """Keeps some of the parts between `starts`."""
        ids = Spool(np.int32)
        begins_sentence = Spool(bool)
        begins_word = Spool(bool)
        for stretch in slices_of(len(self.ids)):
            part_of_piece = starts.searchsorted(np.arange(stretch.start, stretch.stop), "right") - 1
            kept = is_kept[part_of_piece]
            ids.append(self.ids[stretch][kept])
            begins_sentence.append(self.begins_sentence[stretch][kept])
            begins_word.append(self.begins_word[stretch][kept])
        new_starts = np.append(0, np.cumsum(np.diff(starts) * is_kept))
        moved = np.interp(self.document_starts, starts, new_starts).round().astype(np.int64)
        document_starts = np.unique(moved)  # without the documents that have lost all their pieces
        return PieceText(ids.finish(), begins_sentence.finish(), begins_word.finish(), document_starts)


class _PieceTextWriter:
    def __init__(self, tokenizer: PieceTokenizer, line_end: list[int], words: Tokenizer | None) -> None:
        self._tokenizer = tokenizer
        self._line_end = np.array(line_end, np.int64)
        self._words = words
        self._sentence_ends = [id for id in map(tokenizer.id_of, SENTENCE_ENDS) if id]
        self._unknown = UnknownTally(tokenizer)
        self._last_document = -1
        self._ids = Spool(np.int32)
        self._begins_sentence = Spool(bool)
        self._begins_word = Spool(bool)
        self._document_starts = Spool(np.int64)

    def add(self, block: list[NumberedLine]) -> None:
        documents = np.array([document for document, _ in block])
        lines = [line for _, line in block]
        pieced_lines = self._tokenizer.split(lines) if self._words else self._tokenizer.split_quickly(lines)
        parts = []
        for line, pieced in zip(lines, pieced_lines, strict=True):
            self._unknown.add(line, pieced)
            parts += [pieced.ids, self._line_end]
        ids = np.concatenate(parts).astype(np.int32)

        lengths = np.array([len(pieced.ids) + len(self._line_end) for pieced in pieced_lines])
        has_pieces = lengths > 0
        line_starts = (lengths.cumsum() - lengths)[has_pieces]
        self._add_document_starts(line_starts, documents[has_pieces])
        self._begins_sentence.append(self._sentence_beginnings(ids, line_starts))
        self._begins_word.append(self._word_beginnings(ids, lines, pieced_lines))
        self._ids.append(ids)

    def finish(self) -> PieceText:
        self._unknown.report()
        self._document_starts.append(self._ids.size)
        return PieceText(
            ids=self._ids.finish(),
            begins_sentence=self._begins_sentence.finish(),
            begins_word=self._begins_word.finish(),
            document_starts=self._document_starts.finish(),
        )

    def _add_document_starts(self, line_starts: Int64s, documents: Int64s) -> None:
        begins_document = np.diff(documents, prepend=self._last_document) != 0
        self._document_starts.append(self._ids.size + line_starts[begins_document])
        self._last_document = documents.max(initial=self._last_document)

    def _sentence_beginnings(self, ids: Int32s, line_starts: Int64s) -> Flags:
        begins = np.roll(np.isin(ids, self._sentence_ends), 1)
        begins[line_starts] = True
        return begins

    def _word_beginnings(self, ids: Int32s, lines: list[str], pieced_lines: list[Pieced]) -> Flags:
        if not self._words:
            return np.ones(len(ids), bool)
        by_line = [_starts_outside_words(*pair, self._words) for pair in zip(lines, pieced_lines, strict=True)]
        return np.concatenate(by_line) & ~self._tokenizer.continues_word[ids]


def _starts_outside_words(line: str, pieced: Pieced, words: Tokenizer) -> Flags:
    """False for each piece that starts inside one of the tokenizer's words, or inside a character of several pieces."""
    inside = np.zeros(len(line) + 1, bool)
    _, offsets = words.split_with_offsets(line)
    for start, end in offsets:
        inside[start + 1 : end] = True
    starts, ends = np.array(pieced.offsets, np.int64).reshape(-1, 2).T
    begins = ~inside[starts]
    begins[1:] &= starts[1:] >= ends[:-1]
    return begins
