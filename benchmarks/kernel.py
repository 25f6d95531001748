"""The training kernel alone: its share of the processor's FMA peak, two threads against one, and Ctrl-C."""

import json
import signal
import statistics
import subprocess
import time

import numpy as np
from harness import FIRTH, SEEDS, header, row, train, unpacked, workspace
from numba import njit

import firth
from firth.kernels.addresses import address
from firth.kernels.simd import LANES, fma, load, store
from firth.static.sgd.losses import objective
from firth.static.sgd.windows import keep_chances

CHAINS = tuple(range(12))  # independent sums: enough to hide an FMA's latency, and they fit 16 registers
CASES = [
    (firth.SkipGram, "negative", 100),
    (firth.SkipGram, "negative", 300),
    (firth.SkipGram, "hierarchical", 100),
    (firth.CBOW, "negative", 100),
    (firth.CBOW, "hierarchical", 100),
]


@njit
def multiply_and_add(matrix, rounds):
    tile = address(matrix, CHAINS)
    sums = load(tile, 0)
    factor = load(address(matrix, len(CHAINS)), 0)
    for _ in range(rounds):
        sums = fma(factor, sums, sums)
    store(tile, 0, sums)


def peak():
    """Multiply-adds a second on one core, from registers."""
    matrix = np.zeros((len(CHAINS) + 1, LANES), np.float32)
    rounds = 10**8
    times = []
    for _ in range(5):
        started = time.perf_counter()
        multiply_and_add(matrix, rounds)
        times.append(time.perf_counter() - started)
    return rounds * len(CHAINS) * LANES / min(times)


def needed_work(method, counts, predictions):
    """A score and two updates for each prediction and output. Padding and CBOW's means do not count."""
    outputs = objective(method, counts, counts * keep_chances(counts, method.sample)).outputs_per_pair
    return 3 * method.dim * outputs * predictions


def interrupt_seconds(corpus, model, loss):
    train("skipgram", corpus, model, loss=loss, epochs=1, max_words=10)  # warms the compile cache
    command = [*FIRTH, "train", "skipgram", corpus, "-o", model, "--overwrite", "--loss", loss]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        time.sleep(5)
        process.send_signal(signal.SIGINT)
        started = time.perf_counter()
    return time.perf_counter() - started


if __name__ == "__main__":
    with workspace() as folder:
        corpus = unpacked("enwiki17m.txt", folder)
        model = folder / "model"
        best = peak()
        counts = firth.Corpus.read(corpus).counts
        print(f"FMA peak: {2 * best / 1e9:.0f} GFLOP/s a core, in vectors of {LANES}\n")
        header("", "M tokens/s, 1 thread", "2 threads", "ratio", "share of FMA peak, 2 threads")
        for kind, loss, dim in CASES:
            settings = {"loss": loss, "dim": dim, "epochs": 1, "sample": 1e-4}
            seconds = {1: [], 2: []}
            for seed in SEEDS:
                for threads, times in seconds.items():
                    result = train(kind.name, corpus, model, **settings, threads=threads, seed=seed)
                    run = json.loads(result.output)["history"][0]
                    times.append(run["seconds"])
            one, two = map(statistics.median, seconds.values())
            share = needed_work(kind(**settings), counts, run["predictions"]) / (2 * best * two)
            rates = (f"{run['tokens'] / 1e6 / taken:.1f}" for taken in (one, two))
            row(f"{kind.name}, {loss}, dim {dim}", *rates, f"{one / two:.2f}", f"{share:.0%}")
        print()
        header("", "seconds from Ctrl-C to exit")
        for loss in ("negative", "softmax"):
            row(loss, f"{interrupt_seconds(corpus, model, loss):.2f}")
