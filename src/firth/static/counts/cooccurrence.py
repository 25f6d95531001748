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

    from firth.static.counts.counted_pairs import CountedPairs


class Cooccurrence(Copyable):
    """How often words stand near each other. Make one with `count`, and give it to `firth.train`."""

    def __init__(self, corpus: Corpus, window: int, pairs: "CountedPairs") -> None:
        """For firth's own use."""
        self.corpus = corpus
        self.pairs = pairs
        self._window = window

    @staticmethod
    def count(
        corpus: Corpus | Sources | Iterable[Text],
        *,
        window: int = PPMI.usual_window,
        memory: float = PAIR_MEMORY,
        threads: int | None = None,
        progress: bool = False,
    ) -> "Cooccurrence":
        """Count each pair of words on a line by 1 / distance.

        Args:
            corpus: A `Corpus`, or paths or texts, which are read with the default options.
            window: The farthest that two words may stand apart.
            memory: Gigabytes of counts to keep in memory, and at most a quarter of what the process may use. The rest
                go to a temporary file.
            threads: By default every core that the process may use.
            progress: Whether to show a progress bar on standard error.

        Returns:
            The counts, from which GloVe and PPMI train without counting again.

        Raises:
            FirthError: If the corpus cannot be read, or an option is out of range.
        """
        from firth.static.counts.counter import count_pairs  # loads Numba

        window = check_integer("window", window, most=MOST_WINDOW)
        threads = thread_count(threads)
        budget = min(check_number("memory", memory, zero=True) * 1e9, memory_limit() / 4)
        read = as_corpus(corpus, progress)
        pairs = count_pairs(read.indexed, window=window, budget=budget, threads=threads, progress=progress)
        return Cooccurrence(read, window, pairs)

    @property
    def words(self) -> list[str]:
        """The word of each row, and of each column."""
        return self.corpus.words

    @property
    def window(self) -> int:
        """The farthest that two counted words stood apart."""
        return self._window

    @property
    def matrix(self) -> "csr_array":
        """The counts as a new, symmetric float32 array."""
        return self.pairs.positive_matrix(lambda words, contexts, counts: counts, thread_count(None))

    def __repr__(self) -> str:
        return f"<Cooccurrence: {len(self.words):,} words, {self.pairs.size:,} pairs, window {self.window}>"
