"""Skip-gram and CBOW (Mikolov et al. 2013, "Efficient Estimation of Word Representations in Vector Space").

Every word has an input vector, which is the result, and an output vector. For each centre word `w` and the
words `c` of its window, stochastic gradient descent lowers

    skip-gram   Σ loss(w | input[c])
    CBOW        loss(w | mean of input[c])

with one of the four losses in `losses.py`.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from firth.base.arrays import Flags
from firth.base.errors import option
from firth.data.corpus.indexed import IndexedText
from firth.kernels.rows import SharedRows, merge_hot_rows, padded
from firth.methods.static import Word2Vec
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks
from firth.runtime.machine import require_memory
from firth.static.distributed.rounds import Cadence, Worker
from firth.static.sgd import loop
from firth.static.sgd.block_schedule import BlockSchedule, History, WorkBlock
from firth.static.sgd.inputs import ComposedRows, OwnRows, Pieces
from firth.static.sgd.losses import Objective, objective
from firth.static.sgd.steps import architecture, train_steps
from firth.static.sgd.windows import Text, WindowPlan, keep_chances, plan_block, require_pairs
from firth.static.training.start import Earlier
from firth.static.training.static_run import StaticRun

LARGEST_BLOCK, SMALLEST_BLOCK = 32_768, 8  # tokens
BLOCKS_PER_THREAD = 32  # at least, in an epoch: threads must see each other's work on a small corpus too
BLOCK_WORK = 2e9  # multiplications that all threads' blocks may hold together, so that Ctrl-C is quick
HOT_OUTPUTS = 512  # rows
CADENCE = Cadence(round=8 * LARGEST_BLOCK, spread=512, allowance=60)
USUAL_SAMPLE = 1e-4
USUAL_NORM = 3.0  # of a trained input vector; the default rates suit vectors of about this length
START_LEEWAY = 3  # on text of another kind, trained vectors can have a higher loss than untrained ones

Settings = TypeVar("Settings", bound=Word2Vec)


def train(corpus: IndexedText, method: Word2Vec, run: StaticRun) -> StaticModel:
    trainer = Word2VecTrainer(corpus, method := with_defaults(corpus, method, run), run)
    inputs = trainer.random_rows(len(corpus.words), hot=0)
    if earlier := trainer.earlier:
        inputs.values[earlier.has_vector] = earlier.vectors[earlier.has_vector]
    record, output = trainer.fit(inputs, lambda frozen: Pieces.one_each(frozen) if frozen.any() else None)
    return run.result(corpus, method, Dense(inputs.finish(1 / trainer.scale)), record, output=output)


def with_defaults(corpus: IndexedText, method: Settings, run: StaticRun) -> Settings:
    epochs = method.epochs or min(max(round(40 / math.sqrt(len(corpus.ids) / 1e6)), 5), 50)
    # With few words every one of them would count as frequent, and most of the text would be skipped.
    sample = max(USUAL_SAMPLE, 1 / len(corpus.words)) if method.sample is None else method.sample
    return replace(method, dim=run.dim(method.dim), epochs=epochs, sample=sample)


class Word2VecTrainer:
    """Trains input rows, whatever they stand for, against output rows of its own."""

    def __init__(self, corpus: IndexedText, method: Word2Vec, run: StaticRun) -> None:
        require_pairs(corpus)
        self._method, self._run, self._dim, counts = method, run, run.dim(method.dim), corpus.counts
        chances = keep_chances(counts, method.sample or 0)
        self._text = Text.of(corpus.ids, corpus.line_starts, chances, len(corpus.spellings) - len(counts))
        self._objective, self._words = objective(method, counts, counts * chances), len(counts)
        self._block_size = run.block_size(_block_size(corpus, method, self._objective, run))
        self._old_output = run.start and run.start.output_for(method.loss)
        self.earlier: Earlier | None = None  # multiplied by `scale`
        self.scale = 1.0
        if run.start:
            earlier = run.start.earlier(corpus.words)
            self.scale = 1.0 if self._old_output else earlier.scale_to(USUAL_NORM)
            self.earlier = earlier._replace(vectors=earlier.vectors * self.scale)

    def random_rows(self, rows: int, hot: int) -> SharedRows:
        run = self._run
        errors = run.threads * 2 * self._method.window * self._objective.error_columns
        require_memory(
            4
            * (
                max(2 * rows + self._words, (run.copies + run.merges) * (rows + self._words)) * padded(self._dim)
                + errors
            ),
            f"Training {self._words:,} words of dim {self._dim:,}",
            f"Lower {option('dim')} or {option('max_words')}.",
        )
        inputs, random = SharedRows(rows, self._dim, hot, run.threads, run.copies), np.random.default_rng(run.seed)
        for block in in_blocks(rows, self._dim):
            inputs.values[block] = (random.random(inputs.values[block].shape, np.float32) * 2 - 1) / self._dim
        return inputs

    def fit(self, inputs: SharedRows, pieces: Callable[[Flags], Pieces | None]) -> tuple[dict[str, Any], OutputLayer]:
        """`pieces` tells which rows make up each word while some are frozen, or None for a row each."""
        outputs = SharedRows(self._words, self._dim, HOT_OUTPUTS, self._run.threads, self._run.copies)
        frozen = np.zeros(self._words, bool)
        if self.earlier:
            frozen = self.earlier.frozen
            if self._old_output:
                outputs.values[:] = self._old_output.weights_of(self.earlier.rows)
            else:  # the old vectors would be pulled apart by output rows that have not learnt them yet
                self._epochs(loop.WARMING_UP, 1, inputs, pieces(np.ones_like(frozen)), outputs)
        record = self._epochs(loop.TRAINING, self._method.epochs or 1, inputs, pieces(frozen), outputs)
        return record, self._objective.output_layer(outputs.finish(self.scale))

    def _epochs(
        self, stage: str, epochs: int, inputs: SharedRows, pieces: Pieces | None, outputs: SharedRows
    ) -> dict[str, Any]:
        run = self._run
        schedule = BlockSchedule(len(self._text.ids), self._block_size, epochs, self._method.learning_rate, run.seed)
        history = History(schedule, self._objective.untrained_loss * (START_LEEWAY if run.start else 1))
        tables = [inputs.table, outputs.table]
        return loop.fit(
            stage, history, tables, lambda thread: self._worker(thread, inputs, pieces, outputs), CADENCE, run
        )

    def _worker(self, thread: int, inputs: SharedRows, pieces: Pieces | None, outputs: SharedRows) -> Worker:
        """One thread's buffers, and its view of the weights."""
        text, window, table = self._text, self._method.window, inputs.for_thread(thread)
        plan = WindowPlan.for_blocks(self._block_size, window)
        rows = OwnRows(table.matrix, table.vectors) if pieces is None else ComposedRows.of(table, pieces, plan, window)
        loss = self._objective.for_thread(outputs.for_thread(thread), self._block_size)
        model = architecture(self._method.averages_window, window, self._dim, self._objective.error_columns)

        def merge() -> None:
            merge_hot_rows(loss.outputs)
            merge_hot_rows(table)

        def work(block: WorkBlock) -> tuple[float, int]:
            line = int(text.line_starts.searchsorted(block.start, "right")) - 1
            steps = plan_block(text, line, block.start, block.stop, block.epoch_key, window, len(loss.span), plan)
            result = train_steps(rows, model, loss, plan, steps, block.key, block.rate)
            merge()
            return result

        merge()
        return work


def _block_size(corpus: IndexedText, method: Word2Vec, loss: Objective, run: StaticRun) -> int:
    work_per_token = padded(run.dim(method.dim)) * (method.window + 1) * loss.outputs_per_pair
    share = min(len(corpus.ids) / BLOCKS_PER_THREAD / run.workers, BLOCK_WORK / work_per_token / run.threads)
    return min(max(int(share), SMALLEST_BLOCK), LARGEST_BLOCK)
