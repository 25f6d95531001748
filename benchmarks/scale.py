"""Corpora larger than memory, and vocabularies of millions. It needs Linux, and 25 GB in the temporary folder."""

import argparse
import json
import lzma
import shutil
import statistics
import sys
import time
from itertools import pairwise

import numpy as np
from harness import FIRTH, HERE, THREADS, data, header, megabytes, row, timed, train, workspace

import firth

CAPPED = ["prlimit", f"--data={2 * 10**9}", *FIRTH]


def generated(millions, folder):
    path = folder / f"generated-{millions}.txt"
    if not path.exists():
        timed(sys.executable, HERE / "generated.py", path, millions)
    return path


def capped_run(method, millions, folder, **settings):
    timing = train(method, generated(millions, folder), folder / "model", CAPPED, **settings)
    facts = json.loads(timing.output)
    return timing.seconds, facts["words"], facts["history"][0]


def skipgram(folder, sizes=(17, 170, 1000)):
    """One epoch, straight from the text. The smallest corpus runs three times."""
    header("M tokens", "words", "whole s", "whole ns/token", "training ns/token", "ratio")
    capped_run("skipgram", 1, folder, epochs=1)
    first = None
    for millions in sizes:
        runs = [capped_run("skipgram", millions, folder, epochs=1) for _ in range(1 if first else 3)]
        seconds, words, run = sorted(runs, key=lambda found: found[2]["seconds"])[len(runs) // 2]
        whole = 1e3 * seconds / millions
        training = 1e3 * run["seconds"] / millions
        first = first or training
        row(millions, f"{words:,}", f"{seconds:.0f}", f"{whole:.0f}", f"{training:.0f}", f"{training / first:.2f}")
    generated(sizes[-1], folder).unlink()


def glove(folder):
    """At the defaults, straight from the text."""
    header("M tokens", "words", "M pairs", "whole s", "whole ns/pair", "fitting ns/pair and epoch")
    capped_run("glove", 1, folder, epochs=1)
    for millions in (17, 170):
        seconds, words, run = capped_run("glove", millions, folder)
        each = (f"{1e9 * part / run['pairs']:.1f}" for part in (seconds, run["seconds"] / len(run["losses"])))
        row(millions, f"{words:,}", f"{run['pairs'] / 1e6:.0f}", f"{seconds:.0f}", *each)


def prepare(folder):
    chinese = folder / "chinese.txt"
    chinese.write_bytes(lzma.decompress(data("corpora/zh-news.txt.xz").read_bytes()) * 5)
    header("", "MB", "1 thread s", f"{THREADS} threads s", "ratio")
    for path in (generated(170, folder), chinese):
        command = *CAPPED, "prepare", path, "-o", folder / "prepared", "--overwrite", "--no-text", "--threads"
        alone, together = (timed(*command, threads).seconds for threads in (1, THREADS))
        row(path.stem, f"{megabytes(path):.0f}", f"{alone:.1f}", f"{together:.1f}", f"{alone / together:.2f}")


def mapped(folder):
    """The matrix takes 3.6 GB, so under the cap no copy of it can be made."""
    matrix = np.random.default_rng(0).random((3_000_000, 300), np.float32)
    firth.Vectors([f"w{i}" for i in range(len(matrix))], matrix).save(folder / "large")
    del matrix
    header("3,000,000 words of dim 300", "s")
    for command in (["similar", "w7"], ["analogy", "w1", "w2", "w3"], ["info"]):
        row(command[0], f"{timed(*CAPPED, command[0], folder / 'large', *command[1:]).seconds:.1f}")
    shutil.rmtree(folder / "large")


def index(folder):
    """Trained vectors for a million words: each token of this corpus is two neighbouring words of Wikipedia."""
    with lzma.open(data("corpora/enwiki17m.txt.xz"), "rt") as lines, (folder / "pairs.txt").open("w") as file:
        file.writelines(" ".join(map("_".join, pairwise(line.split()))) + "\n" for line in lines)
    settings = {"tokenizer": "whitespace", "min_count": 2, "max_words": 1_000_000, "dim": 300, "epochs": 5}
    model = folder / "pairs"
    train("skipgram", folder / "pairs.txt", model, **settings)
    built = timed(*FIRTH, "index", model).seconds
    vectors = firth.load(model)
    words = [vectors.words[i] for i in np.random.default_rng(1).choice(len(vectors), 1000, replace=False)]
    print(f"{len(vectors):,} words, indexed in {built:.0f} s: {vectors.info()['index']}\n")
    for exact in (True, False):  # the first query reads the files
        vectors.most_similar(words[0], exact=exact)
    header("queries", "exact /s", "index /s", "ratio", "recall@10")
    (true, exact), (found, rate) = (rate_of(vectors, words, exact=exact) for exact in (True, False))
    recall = statistics.mean(
        len(dict(ours).keys() & dict(all).keys()) / 10 for ours, all in zip(found, true, strict=True)
    )
    row("1,000 at once", f"{exact:.0f}", f"{rate:.0f}", f"{rate / exact:.1f}", f"{recall:.3f}")
    exact, rate = (
        statistics.harmonic_mean(rate_of(vectors, [word], exact=exact)[1] for word in words[: 50 if exact else None])
        for exact in (True, False)
    )
    row("one at a time", f"{exact:.1f}", f"{rate:.0f}", f"{rate / exact:.1f}", f"{recall:.3f}")


def rate_of(vectors, words, exact):
    started = time.perf_counter()
    return vectors.most_similar_batch(words, exact=exact), len(words) / (time.perf_counter() - started)


CASES = {case.__name__: case for case in (skipgram, glove, prepare, mapped, index)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    names = parser.parse_args().cases
    with workspace() as folder:
        for name in names:
            CASES[name](folder)
            print()
