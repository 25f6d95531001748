"""The static methods in this tree against an earlier commit. Taking turns shows losses that noise would hide."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from harness import (
    FIRTH,
    HERE,
    SEEDS,
    THREADS,
    header,
    mean_quality,
    median,
    quality,
    row,
    timed,
    train,
    unpacked,
    warm_up,
    workspace,
)

WORD2VEC = {"dim": 100, "window": 5, "sample": 1e-4, "epochs": 5}
CASES = {
    "skipgram": ("skipgram", WORD2VEC),
    "skipgram-300": ("skipgram", WORD2VEC | {"dim": 300}),
    "cbow": ("cbow", WORD2VEC),
    "skipgram-hierarchical": ("skipgram", WORD2VEC | {"loss": "hierarchical"}),
    "glove": ("glove", {"dim": 100, "window": 10, "epochs": 15}),
    "fasttext": ("fasttext", WORD2VEC | {"learning_rate": 0.05}),
    "lsa": ("lsa", {"dim": 100}),
    "ppmi": ("ppmi", {"dim": 100}),
}
COMPILES = {f"compile-{method}": method for method in ("skipgram", "cbow", "fasttext", "glove")}
PLAIN = {"whitening": 0, "center": False}  # for each side that has these settings


def command_at(commit, folder):
    timed("git", "-C", HERE.parent, "archive", "--output", folder / "earlier.tar", commit, "src")
    timed("tar", "-xf", folder / "earlier.tar", "-C", folder)
    timed(sys.executable, "-m", "compileall", "-q", folder / "src")  # as an install does
    return ["env", f"PYTHONPATH={folder / 'src'}", sys.executable, "-m", "firth"]


def plain_settings(command, method):
    options = timed(*command, "train", method, "--help").output
    return {name: value for name, value in PLAIN.items() if f"--{name}" in options}


def compare(name, commands, corpus, seeds):
    method, common = CASES[name]
    model = corpus.with_name("model")
    settings = [common | plain_settings(command, method) | {"threads": THREADS} for command in commands]
    runs = ([], [])
    scores = ([], [])
    for side, command in enumerate(commands):
        warm_up(method, corpus, corpus.parent, command=command, **settings[side])
    for seed in seeds:
        for side, command in enumerate(commands):
            own_model = model.with_suffix(f".{side}")
            runs[side].append(train(method, corpus, own_model, command, **settings[side], seed=seed))
        for side in range(len(commands)):
            scores[side].append(quality(model.with_suffix(f".{side}")))
    before, now = map(median, runs)
    megabytes = (f"{own[0].megabytes:.0f}" for own in runs)
    row(name, f"{before:.1f}", f"{now:.1f}", f"{before / now:.2f}", *megabytes, *map(mean_quality, scores))


def compile_seconds(method, command, folder):
    """How much longer a tiny run takes with an empty cache of kernels than with a full one."""
    text = folder / "tiny.txt"
    text.write_text("the cat sat on the mat and a dog too\n" * 2000)
    with tempfile.TemporaryDirectory() as cache:
        with_cache = ["env", f"NUMBA_CACHE_DIR={cache}", *command]
        first, second = (train(method, text, Path(cache, "model"), with_cache, epochs=1) for _ in range(2))
    return first.seconds - second.seconds


def compare_compiles(name, commands, folder, rounds):
    turns = [[compile_seconds(COMPILES[name], command, folder) for command in commands] for _ in range(rounds)]
    before, now = map(statistics.median, zip(*turns, strict=True))
    row(name, f"{before:.1f}", f"{now:.1f}", f"{before / now:.2f}", *[""] * 4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("cases", nargs="*", default=[*CASES, *COMPILES], help=", ".join([*CASES, *COMPILES]))
    parser.add_argument("--runs", type=int, default=len(SEEDS))
    arguments = parser.parse_args()
    with workspace() as folder:
        corpus = unpacked("enwiki17m.txt", folder)
        commands = (command_at(arguments.commit, folder), FIRTH)
        header("", "earlier s", "now s", "ratio", "earlier MB", "now MB", "earlier quality", "quality now")
        for case in arguments.cases:
            if case in COMPILES:
                compare_compiles(case, commands, folder, arguments.runs)
            else:
                compare(case, commands, corpus, range(1, arguments.runs + 1))
