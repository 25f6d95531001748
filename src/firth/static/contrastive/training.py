"""`Contrastive` on a corpus, from nothing or from static vectors."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from operator import itemgetter
from pkgutil import resolve_name
from typing import Any

import numpy as np

from firth.base.digests import digest
from firth.base.errors import option
from firth.data.corpus.corpus import Corpus, as_corpus
from firth.data.corpus.indexed import IndexedText
from firth.data.text.vocabulary import Vocabulary, Word
from firth.methods.applicability import Purpose, refuse_unused
from firth.methods.static import Contrastive
from firth.models.encoder import Encoder
from firth.models.lookup_tables import table_of
from firth.models.planning import Training
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import unit
from firth.models.vectors.vectors import Vectors
from firth.runtime.run import Run
from firth.static.contrastive.fitting import Lesson, fit, require_room_for_batch
from firth.static.contrastive.loss import BagBatch
from firth.static.contrastive.piece_rows import ContinuedPieceRows
from firth.static.contrastive.rows import RowMap, TrainableRows
from firth.static.contrastive.spans import SpansAndRests, SpanSource, as_passages
from firth.static.contrastive.table import LearningTable
from firth.static.contrastive.token_lists import TokenLists
from firth.static.contrastive.word_rows import MOST_WORDS, ContinuedWordRows, WordRows, uses_stems
from firth.static.training.start import Start

MIN_COUNT = 1  # a word that stands once is the surest way to find its document
DIM = 512
BATCH_SIZE = 512
LEARNING_RATE = 0.3
TEMPERATURE = 0.125

MOST_EPOCHS = 50
MOST_STEPS = 2000  # by default, unless one epoch has more
EPOCHS_UNWATCHED = 5  # if the corpus is too small to hold spans out
EPOCHS_BETWEEN_SCORES = 5
LEAST_STEPS_BETWEEN_SCORES = 25
MOST_STEPS_BETWEEN_SCORES = 200
LEAST_GAIN = 0.002


@dataclass(frozen=True)
class ContrastiveTraining:
    method: Contrastive
    run: Run
    start: Start | None = None

    @classmethod
    def planned(cls, method: Contrastive, run: Run) -> "ContrastiveTraining":
        return cls(method, run)

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> Training:
        if start.is_contextual:
            on_network: Training = resolve_name(self.method.network_trainer).planned(self.method, self.run)
            return on_network.starting_at(start, freeze)
        checked = Start.checked(table_of(start).parts, self.method, freeze)
        if checked.model.piece_means:
            refuse_unused({"stems": self.method.stems}, (), "a model of word pieces", {"stems": Purpose("words")})
        return replace(self, start=checked)

    def reading_options(self, **given: Any) -> dict[str, Any]:
        refuse_unused(self.run.hardware._asdict(), (), "static vectors")
        given["run_rules"] = self.run.checkpoints.text_rules
        if given.get("min_count") is None:
            given["min_count"] = MIN_COUNT
        return self.start.reading_options(**given) if self.start else given

    def train(self, corpus: Any, dev: None) -> Vectors:
        run = self.run
        read = as_corpus(corpus, run.progress, threads=run.threads, **self.reading_options())
        if self.start and self.start.model.piece_means:
            trained, passages = self._by_pieces(read, self.start.model)
        else:
            trained, passages = self._by_words(read.indexed_by_default_at(MIN_COUNT))

        source = SpanSource(passages, run.seed)
        method = self._filled_in(source, trained)
        rows, record = fit(trained, _lesson(source, trained.row_map, method), run)
        scores = record["dev_scores"]
        if scores:
            record |= {"held_out_before": {"mrr": scores[0]}, "held_out": {"mrr": max(scores)}}
        record = {"tokens": len(passages.ids), "passages": passages.size, **record}
        earlier = self.start.model if self.start else None
        return Vectors.from_parts(recorded(trained.model(rows), method, run, record, earlier))

    def _by_words(self, text: IndexedText) -> tuple[TrainableRows, TokenLists]:
        start = self.start
        if start:
            text = start.adopt(text, is_counted=False)
            start = start.without(text.tokenizer.stop_set)
        self.run.checkpoints.require(**text.facts())
        is_one_document = len(text.document_starts) == 2  # a file without blank lines
        passages = as_passages(TokenLists(text.ids, text.line_starts if is_one_document else text.document_starts))
        most_words = text.limits.max_words or MOST_WORDS
        words = WordRows(
            Vocabulary(text.words[:most_words], text.counts[:most_words]),
            passages,
            text.tokenizer,
            dim=start.model.storage.dim if start else self.method.dim or DIM,
            stems=uses_stems(self.method.stems, text.tokenizer, start.model if start else None),
            seed=self.run.seed,
        )
        return ContinuedWordRows(words, start.model) if start else words, passages

    def _by_pieces(self, corpus: Corpus, start: StaticModel) -> tuple[TrainableRows, TokenLists]:
        pieces = ContinuedPieceRows(start)
        passages = as_passages(TokenLists.of(pieces.split(_written_documents(corpus), prompt="")))
        self.run.checkpoints.require(corpus=lambda: digest(list(passages)))
        return pieces, passages

    def _filled_in(self, source: SpanSource, trained: TrainableRows) -> Contrastive:
        method = self.method
        batch_size = method.batch_size or BATCH_SIZE
        require_room_for_batch(min(batch_size, source.size), f"Lower {option('batch_size')}.")
        epochs = EPOCHS_UNWATCHED
        if source.held_out:
            epochs = min(math.ceil(MOST_STEPS / source.steps_in_epoch(batch_size)), MOST_EPOCHS)
        return replace(
            method,
            dim=trained.dim,
            epochs=method.epochs or epochs,
            batch_size=batch_size,
            learning_rate=method.learning_rate or LEARNING_RATE,
            temperature=method.temperature or TEMPERATURE,
        )


def recorded(
    model: StaticModel, method: Contrastive, run: Run, record: dict[str, Any], start: StaticModel | None
) -> StaticModel:
    """The model with its settings, and with this run at the end of its history."""
    record = {"threads": run.threads, "seed": run.seed, **record}
    history = [record]
    if start:
        history = [*start.history, record | {"start": start.method or "imported"}]
    settings = asdict(method) | {"stems": model.has_stems}
    return replace(model, method=method.name, settings=settings, history=history)


def _written_documents(corpus: Corpus) -> Iterator[str]:
    if corpus.documents == 1:
        return (line for _, line in corpus.written_lines())
    documents = groupby(corpus.written_lines(), key=itemgetter(0))
    return ("\n".join(line for _, line in lines) for _, lines in documents)


def _lesson(source: SpanSource, row_map: RowMap, method: Contrastive) -> Lesson:
    assert method.batch_size and method.epochs and method.learning_rate and method.temperature
    batch_size = method.batch_size

    def as_batch(texts: SpansAndRests) -> BagBatch:
        return BagBatch(row_map.bags(texts.spans.followed_by(texts.rests)), targets=np.arange(texts.spans.size))

    held_out = as_batch(source.held_out) if source.held_out else None
    steps_in_epoch = source.steps_in_epoch(batch_size)
    steps_between_scores = max(EPOCHS_BETWEEN_SCORES * steps_in_epoch, LEAST_STEPS_BETWEEN_SCORES)
    return Lesson(
        batches=lambda epoch: map(as_batch, source.batches(epoch, batch_size)),
        steps_in_epoch=steps_in_epoch,
        epochs=method.epochs,
        score=(lambda table: _mean_reciprocal_rank(table, held_out)) if held_out else None,
        steps_between_scores=min(steps_between_scores, MOST_STEPS_BETWEEN_SCORES),
        least_gain=LEAST_GAIN,
        learning_rate=method.learning_rate,
        temperature=method.temperature,
    )


def _mean_reciprocal_rank(table: LearningTable, held_out: BagBatch) -> float:
    """Of each span's own passage, among those of all held-out spans. A tie counts against it."""
    spans, passages = np.split(unit(table.sums(held_out.bags)), 2)
    cosines = spans @ passages.T
    ranks = np.count_nonzero(cosines >= cosines.diagonal()[:, None], axis=1)
    return float(np.mean(1 / ranks))
