"""How one training run is carried out, and what its result remembers of it."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from firth.methods.base import Method
from firth.methods.static import DIM
from firth.static.start import Start
from firth.text.indexed import IndexedText
from firth.text.vocabulary import Vocabulary
from firth.vectors.model import StaticModel
from firth.vectors.storage import Storage

if TYPE_CHECKING:
    from firth.static.cooccurrence import Cooccurrence


@dataclass(frozen=True)
class Run:
    threads: int
    seed: int
    progress: bool
    start: Start | None = None
    counted: "Cooccurrence | None" = None

    def dim(self, asked: int | None) -> int:
        return asked or (self.start.model.storage.dim if self.start else DIM)

    def result(
        self, corpus: IndexedText, method: Method, storage: Storage, record: dict[str, Any], **parts: Any
    ) -> StaticModel:
        history = [{"tokens": len(corpus.ids), "threads": self.threads, "seed": self.seed, **record}]
        vocabulary = Vocabulary(corpus.words, corpus.counts)
        return StaticModel(vocabulary, storage, corpus.tokenizer, method.name, asdict(method), history, **parts)
