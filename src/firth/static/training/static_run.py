"""A run as a static method's `train` function gets it, and what the result remembers of it."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from firth.base.errors import InvalidValueError, option
from firth.data.corpus.corpus import Corpus
from firth.data.corpus.indexed import IndexedText
from firth.data.text.vocabulary import Vocabulary
from firth.methods.base import Method
from firth.methods.static import DIM, PairMethod
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Storage
from firth.runtime.run import Run
from firth.static.counts.cooccurrence import Cooccurrence
from firth.static.training.start import Start

EPOCHS_FOR_A_MILLION_TOKENS = 40


@dataclass(frozen=True, kw_only=True)
class StaticRun(Run):
    start: Start | None = None
    counted: Cooccurrence | None = None  # if the user gave counts in place of a corpus

    @property
    def workers(self) -> int:
        """The threads of all processes."""
        return self.threads * self.cluster.size

    @property
    def copies(self) -> int:
        """How many copies of the weights this process trains."""
        return self.threads if self.deterministic else 1

    @property
    def merges(self) -> bool:
        """Whether there are several copies, here or in other processes."""
        return self.copies * self.cluster.size > 1

    @property
    def copies_in_memory(self) -> int:
        """Merging needs one more, to measure the changes against."""
        return self.copies + 1 if self.merges else self.copies

    def block_size(self, usual: int) -> int:
        """A resumed run keeps its blocks, on any number of workers."""
        return self.checkpoints.saved["block_size"] if self.checkpoints.saved else usual

    def dim(self, asked: int | None) -> int:
        usual = self.start.model.storage.dim if self.start else DIM
        return asked or usual

    def counts(self, corpus: IndexedText, method: PairMethod) -> Cooccurrence:
        """Those that the user gave, or fresh ones."""
        if self.counted is None:
            return Cooccurrence.count(
                Corpus(corpus),
                window=method.window or method.usual_window,
                memory=method.memory,
                threads=self.threads,
                progress=self.progress,
            )
        if method.window not in (None, self.counted.window):
            raise InvalidValueError(
                f"These pairs were counted with window {self.counted.window}, not {method.window}. "
                f"Leave out {option('window')}, or count again."
            )
        return self.counted

    def result(
        self, corpus: IndexedText, method: Method, storage: Storage, record: dict[str, Any], **parts: Any
    ) -> StaticModel:
        """`record` is what the history keeps of the run, and `parts` are further fields of the model."""
        history = [{"tokens": len(corpus.ids), "threads": self.threads, "seed": self.seed, **record}]
        vocabulary = Vocabulary(corpus.words, corpus.counts)
        return StaticModel(vocabulary, storage, corpus.tokenizer, method.name, asdict(method), history, **parts)


def usual_epochs(corpus: IndexedText, *, least: int, most: int) -> int:
    """A small corpus needs more passes."""
    epochs = round(EPOCHS_FOR_A_MILLION_TOKENS / math.sqrt(len(corpus.ids) / 1e6))
    return min(max(epochs, least), most)
