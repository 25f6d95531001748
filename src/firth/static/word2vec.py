"""Skip-gram and CBOW (Mikolov et al. 2013, "Efficient Estimation of Word Representations in Vector Space").

Every word has an input vector, which is the result, and an output vector. For each centre word `w` and the
words `c` of its window, stochastic gradient descent lowers

    skip-gram   Σ loss(w | input[c])
    CBOW        loss(w | mean of input[c])

with one of the four losses in `losses.py`.
"""

import math
from dataclasses import replace

import numpy as np

from firth.errors import option
from firth.kernels.rows import SharedRows, merge_hot_rows, padded
from firth.kernels.runner import run_blocks
from firth.machine import require_memory
from firth.methods import Word2Vec
from firth.progress import progress_bar
from firth.static.losses import Objective, objective
from firth.static.run import Run
from firth.static.schedule import Block, History, Schedule
from firth.static.steps import architecture, train_steps
from firth.static.windows import Plan, Text, keep_chances, plan_block, require_pairs
from firth.text.reader import IndexedText
from firth.vectors.model import StaticModel

LARGEST_BLOCK, SMALLEST_BLOCK = 32_768, 8  # tokens
BLOCKS_PER_THREAD = 32  # at least, in an epoch: threads must see each other's work on a small corpus too
BLOCK_WORK = 2e9  # multiplications that all threads' blocks may hold together, so that Ctrl-C is quick
HOT_OUTPUTS = 512  # rows
USUAL_SAMPLE = 1e-4
EMPTY_BLOCK = Block(0, 0, 0, 0.0, 0, 0)


def train(corpus: IndexedText, method: Word2Vec, run: Run) -> StaticModel:
    require_pairs(corpus)
    counts = corpus.counts
    epochs = method.epochs or min(max(round(40 / math.sqrt(len(corpus.ids) / 1e6)), 5), 50)
    # With few words every one of them would count as frequent, and most of the text would be skipped.
    sample = max(USUAL_SAMPLE, 1 / len(counts)) if method.sample is None else method.sample
    method = replace(method, epochs=epochs, sample=sample)
    chances = keep_chances(counts, sample)
    loss = objective(method, counts, counts * chances)
    require_memory(
        4 * (3 * len(counts) * padded(method.dim) + run.threads * 2 * method.window * loss.error_columns),
        f"Training {len(counts):,} words of dim {method.dim:,}",
        f"Lower {option('dim')} or {option('max_words')}.",
    )
    schedule = Schedule(len(corpus.ids), _block_size(corpus, method, loss, run), epochs, method.learning_rate, run.seed)
    inputs = SharedRows(len(counts), method.dim, 0, run.threads)
    outputs = SharedRows(len(counts), method.dim, HOT_OUTPUTS, run.threads)
    inputs.values[:] = (np.random.default_rng(run.seed).random(inputs.values.shape, np.float32) * 2 - 1) / method.dim
    text = Text.of(corpus.ids, corpus.line_starts, chances)
    workers = [
        _Worker(text, method, loss, inputs, outputs, schedule.block_size, thread) for thread in range(run.threads)
    ]
    workers[0](EMPTY_BLOCK)  # compiles here, where Ctrl-C is heard and the clock is not running

    history = History(schedule, loss.untrained_loss)
    with progress_bar("Training", schedule.size * schedule.epochs, run.progress) as report:
        run_blocks(workers, schedule.blocks(), history.record, lambda: report(history.done, history.note()))
    record = history.finish(inputs.values, outputs.values)
    return run.result(corpus, method, inputs.values, record, loss.output_layer(outputs.values))


def _block_size(corpus: IndexedText, method: Word2Vec, loss: Objective, run: Run) -> int:
    work_per_token = padded(method.dim) * (method.window + 1) * loss.outputs_per_pair
    share = min(len(corpus.ids) / BLOCKS_PER_THREAD, BLOCK_WORK / work_per_token) / run.threads
    return min(max(int(share), SMALLEST_BLOCK), LARGEST_BLOCK)


class _Worker:
    """One thread's buffers, and its view of the weights."""

    def __init__(
        self,
        text: Text,
        method: Word2Vec,
        loss: Objective,
        inputs: SharedRows,
        outputs: SharedRows,
        block_size: int,
        thread: int,
    ) -> None:
        self._text, self._window = text, method.window
        self._plan = Plan.for_blocks(block_size, method.window)
        self._inputs = inputs.for_thread(thread)
        self._loss = loss.for_thread(outputs.for_thread(thread), block_size)
        self._model = architecture(method.averages_window, method.window, method.dim, loss.error_columns)
        merge_hot_rows(self._loss.outputs)

    def __call__(self, block: Block) -> tuple[float, int]:
        line = int(self._text.line_starts.searchsorted(block.start, "right")) - 1
        span = len(self._loss.span)
        steps = plan_block(self._text, line, block.start, block.stop, block.epoch_key, self._window, span, self._plan)
        result = train_steps(self._inputs, self._model, self._loss, self._plan, steps, block.key, block.rate)
        merge_hot_rows(self._loss.outputs)
        return result
