"""Co-occurrence counts as users meet them: counted once, for GloVe, for PPMI, or as a SciPy array."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from firth.copying import Copyable
from firth.errors import InvalidValueError, check_integer, check_number, option
from firth.machine import memory_limit, thread_count
from firth.methods.base import MOST_WINDOW
from firth.methods.static import PPMI, PairMethod
from firth.options import PAIR_MEMORY
from firth.static.run import Run
from firth.text.corpus import Corpus, as_corpus
from firth.text.indexed import IndexedText
from firth.text.sources import Sources
from firth.text.vocabulary import Text

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from firth.static.pairs import Pairs


class Cooccurrence(Copyable):
    """How often words stand near each other. Make one with `count`, and give it to `firth.train`."""

    def __init__(self, corpus: Corpus, window: int, pairs: "Pairs") -> None:
        self._corpus, self._window, self._pairs = corpus, window, pairs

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
        from firth.static.counter import count_pairs  # loads Numba

        window, threads = check_integer("window", window, most=MOST_WINDOW), thread_count(threads)
        budget = min(check_number("memory", memory, zero=True) * 1e9, memory_limit() / 4)
        read = as_corpus(corpus, progress)
        return Cooccurrence(read, window, count_pairs(read._text, window, budget, threads, progress))

    @property
    def words(self) -> list[str]:
        """The word of each row, and of each column."""
        return self._corpus.words

    @property
    def window(self) -> int:
        return self._window

    @property
    def matrix(self) -> "csr_array":
        """The counts as a new, symmetric float32 array."""
        return self._pairs.positive_matrix(lambda words, contexts, counts: counts, thread_count(None))

    def __repr__(self) -> str:
        return f"<Cooccurrence: {len(self.words):,} words, {self._pairs.size:,} pairs, window {self.window}>"


def counts_for(corpus: IndexedText, method: PairMethod, run: Run) -> Cooccurrence:
    if run.counted is None:
        window = method.window or method.usual_window
        return Cooccurrence.count(
            Corpus(corpus), window=window, memory=method.memory, threads=run.threads, progress=run.progress
        )
    if method.window not in (None, run.counted.window):
        raise InvalidValueError(
            f"These pairs were counted with window {run.counted.window}, not {method.window}. "
            f"Leave out {option('window')}, or count again."
        )
    return run.counted
