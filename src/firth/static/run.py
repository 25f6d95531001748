"""How one training run is carried out, and what its result remembers of it."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from firth.checkpoints import Checkpoints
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
    deterministic: bool = False
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    start: Start | None = None
    counted: "Cooccurrence | None" = None

    @property
    def workers(self) -> int:
        """The threads of all processes."""
        return self.threads * self.checkpoints.cluster.size

    @property
    def copies(self) -> int:
        """Of the weights, that this process trains."""
        return self.threads if self.deterministic else 1

    @property
    def merges(self) -> bool:
        return self.copies * self.checkpoints.cluster.size > 1

    def block_size(self, usual: int) -> int:
        """A resumed run keeps its blocks, on any number of workers."""
        return self.checkpoints.saved["block_size"] if self.checkpoints.saved else usual

    def dim(self, asked: int | None) -> int:
        return asked or (self.start.model.storage.dim if self.start else DIM)

    def result(
        self, corpus: IndexedText, method: Method, storage: Storage, record: dict[str, Any], **parts: Any
    ) -> StaticModel:
        history = [{"tokens": len(corpus.ids), "threads": self.threads, "seed": self.seed, **record}]
        vocabulary = Vocabulary(corpus.words, corpus.counts)
        return StaticModel(vocabulary, storage, corpus.tokenizer, method.name, asdict(method), history, **parts)
