"""The passages as word ids, from which BM25's terms and the shingles of copies are made."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from firth.base.arrays import Flags
from firth.base.batching import batched
from firth.data.corpus.indexed import count_ids, numbering
from firth.data.corpus.word_counter import WordCounter
from firth.data.text.tokenizer import Tokenizer
from firth.formats.stored import Arrays
from firth.runtime.machine import thread_count
from firth.runtime.progress import Report
from firth.search.ragged import Ragged

TEXTS_AT_ONCE = 2048
MOST_WORDS = 1 << 30  # so that none is forgotten, as the rarest of a corpus may be


@dataclass(frozen=True)
class PassageWords:
    spellings: Ragged  # of the distinct words
    ids: Ragged  # for each passage, its words as places in `spellings`

    @staticmethod
    def of(texts: Iterable[str], tokenizer: Tokenizer, report: Report) -> "PassageWords":
        from firth.data.corpus.indexer import Indexer  # loads Numba

        counter = WordCounter(MOST_WORDS)
        done = 0
        with closing(Indexer(tokenizer, counter, thread_count(None))) as indexer:
            for batch in batched(texts, TEXTS_AT_ONCE):
                indexer.add_text("".join([text.replace("\n", " ") + "\n" for text in batch]))
                done += len(batch)
                report(done, "")
            line_ends, _ = indexer.finish()
        words, _ = counter.words_and_counts()
        ids = counter.renumbered(np.arange(len(words))) if words else np.zeros(0, np.int32)
        return PassageWords(Ragged.of_texts(words), Ragged(ids, np.insert(line_ends, 0, 0)))

    @staticmethod
    def restore(arrays: Arrays) -> "PassageWords":
        return PassageWords(Ragged.restore(arrays, "spellings"), Ragged.restore(arrays, "word_ids"))

    def stored(self) -> Arrays:
        return self.spellings.stored("spellings") | self.ids.stored("word_ids")

    def kept(self, keeps: Flags) -> "PassageWords":
        """A word goes with the last passage that has it."""
        ids = self.ids.kept(keeps)
        is_used = count_ids(ids.values, len(self.spellings)) > 0
        new_ids = np.cumsum(is_used, dtype=np.int32) - 1
        return PassageWords(self.spellings.kept(is_used), Ragged(new_ids[ids.values], ids.starts))

    def joined(self, more: "PassageWords") -> "PassageWords":
        id_of = numbering(list(self.spellings.texts()))
        new_ids = np.array([id_of[word] for word in more.spellings.texts()], np.int32)
        added = Ragged(new_ids[more.ids.values], more.ids.starts)
        return PassageWords(Ragged.of_texts(id_of), self.ids.joined(added))
