"""How one training run is carried out, and what its result remembers of it."""

from dataclasses import asdict, dataclass
from typing import Any

from firth.arrays import Float32s
from firth.errors import check_integer
from firth.machine import thread_count
from firth.methods import Method
from firth.text.reader import IndexedText
from firth.text.vocabulary import Vocabulary
from firth.vectors.model import StaticModel
from firth.vectors.output_layer import OutputLayer


@dataclass(frozen=True)
class Run:
    threads: int
    seed: int
    progress: bool

    @staticmethod
    def checked(threads: int | None, seed: int, progress: bool) -> "Run":
        return Run(thread_count(threads), check_integer("seed", seed, least=0), progress)

    def result(
        self,
        corpus: IndexedText,
        method: Method,
        matrix: Float32s,
        record: dict[str, Any],
        output: OutputLayer | None,
    ) -> StaticModel:
        history = [{"tokens": len(corpus.ids), "threads": self.threads, "seed": self.seed, **record}]
        vocabulary = Vocabulary(corpus.words, corpus.counts)
        return StaticModel(vocabulary, matrix.copy(), corpus.tokenizer, method.name, asdict(method), history, output)
