"""Co-occurrence counts as users meet them: counted once, for GloVe, for PPMI, or as a SciPy array."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from firth.base.errors import check_integer, check_number
from firth.base.options import PAIR_MEMORY
from firth.data.corpus.corpus import Corpus, as_corpus
from firth.data.sources import Sources
from firth.data.text.vocabulary import Text
from firth.formats.saving.pickling import Copyable
from firth.methods.base import MOST_WINDOW
from firth.methods.static import PPMI
from firth.runtime.machine import memory_limit, thread_count

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from firth.static.counts.counted_pairs import Pairs


class Cooccurrence(Copyable):
    """How often words stand near each other. Make one with `count`, and give it to `firth.train`."""

    def __init__(self, corpus: Corpus, window: int, pairs: "Pairs") -> None:
        self.corpus, self._window, self.pairs = corpus, window, pairs

    @staticmethod
    def count(
        corpus: Corpus | Sources | Iterable[Text],
        *,
        window: int = PPMI.usual_window,
        memory: float = PAIR_MEMORY,
        threads: int | None = None,
        progress: bool = False,
    ) -> "Cooccurrence":
        """Count each pair of words on a line by 1 / distance. Past `memory` gigabytes, counts go to a file."""
        from firth.static.counts.counter import count_pairs  # loads Numba

        window, threads = check_integer("window", window, most=MOST_WINDOW), thread_count(threads)
        budget = min(check_number("memory", memory, zero=True) * 1e9, memory_limit() / 4)
        read = as_corpus(corpus, progress)
        return Cooccurrence(read, window, count_pairs(read.indexed, window, budget, threads, progress))

    @property
    def words(self) -> list[str]:
        """The word of each row, and of each column."""
        return self.corpus.words

    @property
    def window(self) -> int:
        return self._window

    @property
    def matrix(self) -> "csr_array":
        """The counts as a new, symmetric float32 array."""
        return self.pairs.positive_matrix(lambda words, contexts, counts: counts, thread_count(None))

    def __repr__(self) -> str:
        return f"<Cooccurrence: {len(self.words):,} words, {self.pairs.size:,} pairs, window {self.window}>"
