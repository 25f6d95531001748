"""Every method at its defaults, in English and Chinese, and what shrinking costs."""

import argparse

from harness import FIRTH, evaluate, header, megabytes, row, shown, timed, train, unpacked, warm_up, workspace

METHODS = ("one-hot", "lsa", "ppmi", "glove", "cbow", "skipgram", "fasttext")
BENCHMARKS = {
    "enwiki17m.txt": (["google"], ["ws353", "simlex", "men", "rare-words"]),
    "zh-news.txt": (["cwe", "ca8-semantic", "ca8-morphological"], ["ws240", "ws297"]),
}
# But dim 100, as for every other row.
STANFORD_DEFAULTS = {"window": 15, "x_max": 100, "epochs": 25, "center": False, "whitening": 0}
SHRINKS = (
    "",
    "--precision float16",
    "--precision int8",
    "--dim 75",
    "--dim 50",
    "--max-words 30000",
    "--max-words 30000 --dim 50 --precision int8",
)


def scores(model, analogies, similarities):
    """Without fastText's unseen words, so that all methods are scored on the same items."""
    return evaluate(model, analogies, "--restrict", 30_000) + evaluate(model, similarities, "--no-subwords")


def compare_methods(name, folder, methods):
    corpus = unpacked(name, folder)
    benchmarks = BENCHMARKS[name]
    header(name, "seconds", "peak MB", "MB on disk", *benchmarks[0], *benchmarks[1])
    for method in methods:
        warm_up(method, corpus, folder)
        model = folder / f"{method}-{name}"
        run = train(method, corpus, model)
        costs = (f"{cost:.0f}" for cost in (run.seconds, run.megabytes, megabytes(model)))
        found = scores(model, *benchmarks)
        row(method, *costs, *map(shown, found))
    if "glove" in methods:
        model = folder / "stanford"
        costs = train("glove", corpus, model, **STANFORD_DEFAULTS)
        row("glove at Stanford's defaults", f"{costs.seconds:.0f}", "", "", *map(shown, scores(model, *benchmarks)))
    row("items covered", "", "", "", *(f"{score['covered']:,} of {score['total']:,}" for score in found))
    print()


def compare_shrinks(name, folder):
    benchmarks = BENCHMARKS[name]
    small = folder / "small"
    header("skipgram", "MB on disk", *benchmarks[0], *benchmarks[1], "rare-words covered")
    for flags in SHRINKS:
        options = flags.split() or ["--precision", "float32"]  # every copy is without the output weights
        timed(*FIRTH, "convert", folder / f"skipgram-{name}", small, "--overwrite", *options)
        found = scores(small, *benchmarks)
        row(f"`{' '.join(options)}`", f"{megabytes(small):.1f}", *map(shown, found), found[-1]["covered"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=METHODS, help=", ".join(METHODS))
    methods = parser.parse_args().methods
    with workspace() as folder:
        for name in BENCHMARKS:
            compare_methods(name, folder, methods)
        if "skipgram" in methods:
            compare_shrinks("enwiki17m.txt", folder)
