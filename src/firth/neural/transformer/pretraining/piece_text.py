"""A corpus as one run of word pieces, with the places where its documents, sentences and words begin."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from firth.base.arrays import Flags, Int32s, Int64s
from firth.data.pieces.piece_tokenizer import Pieced, PieceTokenizer, UnknownTally
from firth.data.text.tokenizer import Tokenizer
from firth.runtime.scratch import Spool, stretches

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
        ids, begins_sentence, begins_word, documents = Spool(np.int32), Spool(bool), Spool(bool), Spool(np.int64)
        ends, last_document = [id for id in map(tokenizer.id_of, SENTENCE_ENDS) if id], -1
        while some := list(islice(remaining, LINES_AT_ONCE)):
            pieced = (tokenizer.split if words else tokenizer.split_quickly)([line for _, line in some])
            for (_, line), found in zip(some, pieced, strict=True):
                tally.add(line, found)
            block = np.concatenate([part for line in pieced for part in (line.ids, ending)]).astype(np.int32)
            lengths = np.array([len(line.ids) + len(ending) for line in pieced])
            starts, numbers = (lengths.cumsum() - lengths)[lengths > 0], np.array([n for n, _ in some])[lengths > 0]
            documents.append(ids.size + starts[np.diff(numbers, prepend=last_document) != 0])
            last_document = numbers.max(initial=last_document)
            follows_end = np.roll(np.isin(block, ends), 1)
            follows_end[starts] = True
            begins_sentence.append(follows_end)
            if words:
                flags = [_word_beginnings(line, found, words) for (_, line), found in zip(some, pieced, strict=True)]
                begins_word.append(np.concatenate(flags) & ~tokenizer.continues_word[block])
            else:
                begins_word.append(np.ones(len(block), bool))
            ids.append(block)
        tally.report()
        documents.append(ids.size)
        return PieceText(ids.finish(), begins_sentence.finish(), begins_word.finish(), documents.finish())

    def split(self) -> "tuple[PieceText, PieceText | None]":
        """The text to train on, and some to validate on: the same in every run."""
        has_documents, size = self.documents >= LEAST_DOCUMENTS, len(self.ids)
        if not has_documents and size < 20 * STRETCHES:
            return self, None
        starts = self.document_starts if has_documents else np.linspace(0, size, STRETCHES + 1).astype(np.int64)
        order = np.random.default_rng(0).permutation(len(starts) - 1)
        enough = np.diff(starts)[order].cumsum().searchsorted(min(HELD_OUT_SHARE * size, MOST_HELD_OUT))
        is_held = np.isin(np.arange(len(order)), order[: max(enough, 2)])
        return self._only(starts, ~is_held), self._only(starts, is_held)

    def _only(self, starts: Int64s, is_kept: Flags) -> "PieceText":
        """Of the stretches between `starts`."""
        columns = self.ids, self.begins_sentence, self.begins_word
        spools = [Spool(column.dtype) for column in columns]
        for part in stretches(len(self.ids)):
            kept = is_kept[starts.searchsorted(np.arange(part.start, part.stop), "right") - 1]
            for spool, column in zip(spools, columns, strict=True):
                spool.append(column[part][kept])
        kept_before = np.append(0, np.cumsum(np.diff(starts) * is_kept))
        documents = np.unique(np.interp(self.document_starts, starts, kept_before).round().astype(np.int64))
        ids, begins_sentence, begins_word = (spool.finish() for spool in spools)
        return PieceText(ids, begins_sentence, begins_word, documents)


def _word_beginnings(line: str, pieced: Pieced, words: Tokenizer) -> Flags:
    """False for each piece that starts inside one of the tokenizer's words."""
    inside = np.zeros(len(line) + 1, bool)
    for start, end in words.split_with_offsets(line)[1]:
        inside[start + 1 : end] = True
    return ~inside[[start for start, _ in pieced.offsets]]
