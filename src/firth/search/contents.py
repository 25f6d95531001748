"""All that a collection consists of. It never changes: adding and removing make new contents."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.base.options import Layer, SearchMode
from firth.formats import store
from firth.formats.saving.pickling import Copyable
from firth.formats.stored import Kind, Section, Stored
from firth.models import loaders
from firth.models.encoder import Encoder
from firth.models.prompts import document_prompt, query_prompt
from firth.models.vectors.storage import unit
from firth.runtime.progress import progress_bar
from firth.search import ranking
from firth.search.documents import DocumentTable
from firth.search.vectors import PassageVectors
from firth.search.wording import CollectionRules, Wording


@dataclass(frozen=True)
class Contents(Copyable):
    wording: Wording
    model: Encoder
    vectors: PassageVectors

    @staticmethod
    def of(wording: Wording, model: Encoder, progress: bool, layer: Layer | None = None) -> "Contents":
        return Contents(wording, model, _embedded(wording.documents, model, progress, layer))

    @staticmethod
    def restore(folder: Path, stored: Stored, options: loaders.LoadOptions) -> "Contents":
        try:
            (encoder,) = stored.encoders()
            wording = Wording.restore(stored)
            vectors = PassageVectors.restore(folder, stored)
        except (LookupError, TypeError, ValueError) as error:
            raise store.damaged(folder, error) from error
        return Contents(wording, loaders.restore(folder, encoder, options), vectors)

    def stored(self) -> Stored:
        settings = {"kind": Kind.COLLECTION, **self.wording.settings()}
        stored = Stored.with_encoders(settings, self.wording.arrays() | self.vectors.stored(), [self.model.stored()])
        return replace(stored, sections={Section.INDEX: self.vectors.stored_index()})

    def indexed_if_large(self, progress: bool) -> "Contents":
        return replace(self, vectors=self.vectors.indexed_if_large(progress))

    def kept(self, keeps: Flags) -> "Contents":
        """With the documents that `keeps` marks."""
        return Contents(self.wording.changed(keeps, None, progress=False), self.model, self._kept_vectors(keeps))

    def with_added(self, keeps: Flags, added: DocumentTable, rules: CollectionRules, progress: bool) -> "Contents":
        """The same, and then the added documents."""
        wording = replace(self.wording, rules=rules).changed(keeps, added, progress)
        return Contents(wording, self.model, self._kept_vectors(keeps).joined(_embedded(added, self.model, progress)))

    def query_vectors(self, queries: list[str], layer: Layer | None = None) -> Iterator[Float32s]:
        """At unit length. A model warns of unknown words after its last row."""
        blocks = self.model.iter_embed(queries, None, layer, query_prompt(self.model.prompts))
        rows = (row for block in blocks for row in unit(block))
        # A network makes noise of unknown words, so its warning is wanted. Static vectors just leave them out.
        for query, row in zip(queries, rows, strict=self.model.is_contextual):
            yield row if query.strip() else np.zeros_like(row)  # a prompt alone would have a vector

    def ranked(
        self, query: str, vector: Float32s, k: int, mode: SearchMode, exact: bool
    ) -> list[ranking.RankedDocument]:
        wording = self.wording
        if mode == "words" or not wording.documents:
            return wording.ranked(query, k)
        share = ranking.SHARE_BESIDE_NETWORK if self.model.is_contextual else ranking.SHARE_BESIDE_STATIC
        words = ranking.WordScores(wording.scores(query), share) if mode == "hybrid" else None
        return ranking.by_vectors(wording.documents, self.vectors, vector, k, words=words, exact=exact)

    def _kept_vectors(self, keeps: Flags) -> PassageVectors:
        return self.vectors if keeps.all() else self.vectors.kept(self.wording.documents.for_each_passage(keeps))


def _embedded(documents: DocumentTable, model: Encoder, progress: bool, layer: Layer | None = None) -> PassageVectors:
    count = len(documents.passages)
    with progress_bar("Embedding", count, progress) as report:
        blocks = model.iter_embed(documents.passage_texts(), None, layer, document_prompt(model.prompts))
        vectors = PassageVectors.of(blocks, count, report)
    vectors.rows.values[documents.blank_passages()] = 0  # a prompt alone would have a vector
    return vectors
