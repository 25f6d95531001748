"""Skip-gram and CBOW (Mikolov et al. 2013, "Efficient Estimation of Word Representations in Vector Space").

Every word has an input vector, which is the result, and an output vector. For each centre word `w` and the
words `c` of its window, stochastic gradient descent lowers

    skip-gram   Σ loss(w | input[c])
    CBOW        loss(w | mean of input[c])

with one of the four losses in `sgd/losses.py`. This file sets a run up, and `sgd/steps.py` has the step itself.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from firth.base.arrays import Flags
from firth.base.errors import option
from firth.data.corpus.indexed import IndexedText
from firth.kernels.rows import padded
from firth.kernels.shared_rows import SharedRows, merge_hot_rows
from firth.methods.static import Word2Vec
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks
from firth.runtime.machine import require_memory
from firth.static.counts.any_pair import require_pairs
from firth.static.distributed.rounds import Cadence
from firth.static.sgd.block_schedule import BlockSchedule, WorkBlock, Worker
from firth.static.sgd.inputs import ComposedRows, Composition, InputRows, OwnRows
from firth.static.sgd.loss_history import LossHistory
from firth.static.sgd.losses import objective
from firth.static.sgd.steps import centres_in_step, train_steps, window_model
from firth.static.sgd.windows import SubsampledText, WindowPlan, keep_chances, plan_block
from firth.static.training.loop import TRAINING, WARMING_UP, SgdLoop
from firth.static.training.start import EarlierVectors
from firth.static.training.static_run import StaticRun, usual_epochs

LARGEST_BLOCK = 32_768  # tokens
SMALLEST_BLOCK = 8
BLOCKS_PER_THREAD = 32  # at least, in an epoch: threads must see each other's work on a small corpus too
BLOCK_WORK = 2e9  # multiplications that all threads' blocks may hold together, so that Ctrl-C is quick
HOT_OUTPUTS = 512  # rows
CADENCE = Cadence(round_size=8 * LARGEST_BLOCK, size_per_hot_word=512, allowance=60)
USUAL_SAMPLE = 1e-4
USUAL_NORM = 3.0  # of a trained input vector; the default rates suit vectors of about this length
START_LEEWAY = 3  # on text of another kind, trained vectors can have a higher loss than untrained ones

AnyWord2Vec = TypeVar("AnyWord2Vec", bound=Word2Vec)


def train(corpus: IndexedText, method: Word2Vec, run: StaticRun) -> StaticModel:
    method = with_defaults(corpus, method, run)
    trainer = Word2VecTrainer(corpus, method, run)
    inputs = trainer.random_inputs(len(corpus.words), hot=0)
    earlier = trainer.earlier
    if earlier:
        inputs.values[earlier.has_vector] = earlier.vectors[earlier.has_vector]
    record, output = trainer.fit(inputs, compose=_composition)
    return run.result(corpus, method, Dense(inputs.finish(1 / trainer.scale)), record, output=output)


def _composition(frozen: Flags) -> Composition | None:
    """The step would move a word's own row in place. So with frozen words it has to train copies."""
    return Composition.one_row_each(frozen) if frozen.any() else None


def with_defaults(corpus: IndexedText, method: AnyWord2Vec, run: StaticRun) -> AnyWord2Vec:
    """Fill in the settings that depend on the corpus or the start."""
    epochs = method.epochs or usual_epochs(corpus, least=5, most=50)
    # With few words every one of them would count as frequent, and most of the text would be skipped.
    sample = max(USUAL_SAMPLE, 1 / len(corpus.words)) if method.sample is None else method.sample
    return replace(method, dim=run.dim(method.dim), epochs=epochs, sample=sample)


class Word2VecTrainer:
    """Trains input rows, whatever they stand for, against output rows of its own."""

    def __init__(self, corpus: IndexedText, method: Word2Vec, run: StaticRun) -> None:
        require_pairs(corpus)
        self._method = method
        self._run = run
        self._dim = run.dim(method.dim)
        self._words = len(corpus.words)
        chances = keep_chances(corpus.counts, method.sample or 0)
        self._text = SubsampledText.of(corpus.ids, corpus.line_starts, chances)
        kept_counts = corpus.counts * chances
        self._loss = objective(method, corpus.counts, kept_counts)
        self._centres = centres_in_step(method, self._loss, kept_counts)
        self._block_size = run.block_size(self._usual_block_size())

        self.scale = 1.0  # of the vectors while they are trained
        self.earlier: EarlierVectors | None = None  # multiplied by `scale`
        self._earlier_output: OutputLayer | None = None
        if run.start:
            earlier = run.start.earlier(corpus.words)
            self._earlier_output = run.start.output_for(method.loss)
            if not self._earlier_output:
                self.scale = earlier.scale_to(USUAL_NORM)
            self.earlier = earlier._replace(vectors=earlier.vectors * self.scale)

    def random_inputs(self, rows: int, *, hot: int) -> SharedRows:
        """Uniform within ±1 / dim."""
        self._require_memory(rows)
        inputs = self._zeros(rows, hot=hot)
        random = np.random.default_rng(self._run.seed)
        for block in in_blocks(rows, self._dim):
            uniform = random.random(inputs.values[block].shape, np.float32)
            inputs.values[block] = (uniform * 2 - 1) / self._dim
        return inputs

    def fit(
        self, inputs: SharedRows, compose: Callable[[Flags], Composition | None]
    ) -> tuple[dict[str, Any], OutputLayer]:
        """Returns the run's record, and its output layer.

        `compose` is told which words are frozen, and says which rows make up each word, or None for a row each.
        """
        outputs = self._zeros(self._words, hot=HOT_OUTPUTS)
        if self.earlier and self._earlier_output:
            outputs.values[:] = self._earlier_output.weights_of(self.earlier.rows)
        elif self.earlier:  # the old vectors would be pulled apart by output rows that have not learnt them yet
            all_frozen = np.ones(self._words, bool)
            self._fit_stage(WARMING_UP, inputs, outputs, compose(all_frozen), epochs=1)
        frozen = self.earlier.frozen if self.earlier else np.zeros(self._words, bool)
        record = self._fit_stage(TRAINING, inputs, outputs, compose(frozen), epochs=self._method.epochs or 1)
        return record, self._loss.output_layer(outputs.finish(self.scale))

    def _fit_stage(
        self, stage: str, inputs: SharedRows, outputs: SharedRows, composition: Composition | None, *, epochs: int
    ) -> dict[str, Any]:
        schedule = BlockSchedule(
            size=len(self._text.ids),
            block_size=self._block_size,
            epochs=epochs,
            learning_rate=self._method.learning_rate,
            seed=self._run.seed,
        )
        leeway = START_LEEWAY if self._run.start else 1
        return SgdLoop(
            stage=stage,
            run=self._run,
            history=LossHistory(schedule, self._loss.untrained_loss * leeway),
            tables={"inputs": inputs.table, "outputs": outputs.table},
            make_worker=partial(self._worker, inputs, outputs, composition),
            cadence=CADENCE,
        ).fit()

    def _worker(self, inputs: SharedRows, outputs: SharedRows, composition: Composition | None, thread: int) -> Worker:
        """One thread's buffers, and its view of the weights."""
        text = self._text
        window = self._method.window
        table = inputs.for_thread(thread)
        plan = WindowPlan.for_blocks(self._block_size, window)
        rows: InputRows = OwnRows(table.matrix, table.compiled_width)
        if composition:
            rows = ComposedRows.of(table, composition, plan, window)
        loss = self._loss.for_thread(outputs.for_thread(thread), len(plan.words))
        model = window_model(self._method, self._loss, dim=self._dim, centres=self._centres)

        def merge() -> None:
            merge_hot_rows(loss.outputs)
            merge_hot_rows(table)

        def train_block(block: WorkBlock) -> tuple[float, int]:
            steps = plan_block(
                text,
                line=text.line_of(block.start),
                start=block.start,
                stop=block.stop,
                key=block.epoch_key,
                window=window,
                span=self._centres,
                plan=plan,
            )
            result = train_steps(rows, model, loss, plan, steps, key=block.key, rate=block.rate)
            merge()
            return result

        merge()  # takes the first copy of the hot rows
        return train_block

    def _zeros(self, rows: int, *, hot: int) -> SharedRows:
        return SharedRows(rows, self._dim, hot=hot, threads=self._run.threads, copies=self._run.copies)

    def _usual_block_size(self) -> int:
        work_per_token = padded(self._dim) * (self._method.window + 1) * self._loss.outputs_per_pair
        by_corpus = len(self._text.ids) / BLOCKS_PER_THREAD / self._run.workers
        by_work = BLOCK_WORK / work_per_token / self._run.threads
        return min(max(int(min(by_corpus, by_work)), SMALLEST_BLOCK), LARGEST_BLOCK)

    def _require_memory(self, input_rows: int) -> None:
        rows_in_training = self._run.copies_in_memory * (input_rows + self._words)
        rows_at_the_end = 2 * input_rows + self._words
        errors = self._run.threads * 2 * self._method.window * self._loss.error_columns
        floats = max(rows_in_training, rows_at_the_end) * padded(self._dim) + errors
        require_memory(
            4 * floats,
            f"Training {self._words:,} words of dim {self._dim:,}",
            f"Lower {option('dim')} or {option('max_words')}.",
        )
