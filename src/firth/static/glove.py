"""GloVe (Pennington, Socher and Manning 2014, "GloVe: Global Vectors for Word Representation").

For each pair of a word `w` and a context `c` that were counted `x` times together, AdaGrad lowers

    ½ · min(1, x / x_max)^alpha · (word[w] · context[c] + bias[w] + context_bias[c] - log x)²

The result is `word + context`. This file sets a run up, and `sgd/glove_steps.py` has the step itself.

That sum gives poor cosines as it is. Pairs that never meet are left out, so a rare word is fitted only to counts that
are higher than chance would give. A bias cannot absorb this, since it holds more for rare contexts than for frequent
ones. So the strongest axis of the vectors is frequency, and rare words are alike for being rare. `center` and
`whitening` play that axis down: see `training/geometry.py`.
"""

import math
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from firth.base.errors import option
from firth.data.corpus.indexed import IndexedText
from firth.kernels.rows import aligned_zeros, padded
from firth.methods.static import GloVe
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.runtime.machine import require_memory
from firth.static.counts.counted_pairs import COUNT, CountedPairs
from firth.static.distributed.rounds import Cadence
from firth.static.sgd.block_schedule import BlockSchedule, WorkBlock, Worker
from firth.static.sgd.glove_steps import GloVeWeights, fit_pairs
from firth.static.sgd.loss_history import LossHistory
from firth.static.training.loop import TRAINING, WARMING_UP, SgdLoop
from firth.static.training.static_run import StaticRun, usual_epochs

LARGEST_BLOCK = 16_384  # pairs
SMALLEST_BLOCK = 64
BLOCKS_PER_THREAD = 32  # at least, in an epoch
CADENCE = Cadence(round_size=128 * LARGEST_BLOCK, size_per_hot_word=512, allowance=0)
USUAL_NORM = 5.0  # of a trained vector
SAMPLED_BLOCKS = 32  # to estimate the loss of untrained weights
WORST_BLOCK = 1e9  # times that loss: a block holds the pairs of a few words, so blocks differ widely


def train(corpus: IndexedText, method: GloVe, run: StaticRun) -> StaticModel:
    words = len(corpus.words)
    dim = run.dim(method.dim)
    _require_memory(words, dim, run)
    counted = run.counts(corpus, method)
    epochs = method.epochs or usual_epochs(corpus, least=15, most=100)
    method = replace(method, dim=dim, window=counted.window, epochs=epochs)

    weights = GloVeWeights.random(words, dim, run.seed, run.copies)
    values, rates = weights.values_and_rates(words, dim)
    scale = 1.0
    if run.start:
        earlier = run.start.earlier(corpus.words)
        scale = earlier.scale_to(USUAL_NORM)
        values[:, earlier.has_vector] = earlier.vectors[earlier.has_vector] * (scale / 2)
        rates[:, earlier.is_old] = 0  # until the biases and the new words have found their places
        _fit_stage(WARMING_UP, weights, counted.pairs, replace(method, epochs=1), run)
        rates[:, earlier.is_old & ~earlier.frozen] = 1
    record = _fit_stage(TRAINING, weights, counted.pairs, method, run)

    matrix = values.sum(axis=0)
    matrix /= scale
    return run.result(corpus, method, Dense(matrix), {"pairs": counted.pairs.size, **record})


def _fit_stage(stage: str, weights: GloVeWeights, pairs: CountedPairs, method: GloVe, run: StaticRun) -> dict[str, Any]:
    by_corpus = pairs.size // (BLOCKS_PER_THREAD * run.workers)
    block_size = run.block_size(min(max(by_corpus, SMALLEST_BLOCK), LARGEST_BLOCK))
    schedule = BlockSchedule(
        size=pairs.size,
        block_size=block_size,
        epochs=method.epochs or 1,
        learning_rate=method.learning_rate,
        seed=run.seed,
        cuts=pairs.cuts(block_size),
    )
    # Until the biases have been fitted to a start's vectors, any finite loss is sound.
    untrained_loss = math.inf if stage == WARMING_UP else _untrained_loss(pairs, schedule, method)

    def make_worker(thread: int) -> Worker:
        own_weights = weights.one_copy(thread % run.copies, run.copies)
        buffer = aligned_zeros(2, block_size)

        def train_block(block: WorkBlock) -> tuple[float, int]:
            records = pairs.read(block.start, block.stop)
            return fit_pairs(own_weights, records, method, buffer), block.size

        return train_block

    return SgdLoop(
        stage=stage,
        run=run,
        history=LossHistory(schedule, untrained_loss, unit="pairs", worst_block=WORST_BLOCK),
        tables=weights.tables(run.copies),
        make_worker=make_worker,
        cadence=CADENCE,
        expect=pairs.expect,
    ).fit()


def _untrained_loss(pairs: CountedPairs, schedule: BlockSchedule, method: GloVe) -> float:
    blocks = islice(schedule.blocks(), SAMPLED_BLOCKS)
    counts = np.concatenate([pairs.read(block.start, block.stop)[:, COUNT] for block in blocks]).view(np.float32)
    pair_weights = np.minimum(counts / method.x_max, 1, dtype=float) ** method.alpha
    squared_errors = np.log(counts) ** 2 + 1  # the 1 leaves room for counts of about 1, which zeros fit already
    return float(np.mean(pair_weights * squared_errors) / 2)


def _require_memory(words: int, dim: int, run: StaticRun) -> None:
    rows_per_word = 4 * run.copies_in_memory + 2  # a word and a context with their rates, and then the result
    require_memory(
        4 * rows_per_word * words * padded(dim),
        f"Training {words:,} words of dim {dim:,}",
        f"Lower {option('dim')} or {option('max_words')}.",
    )
