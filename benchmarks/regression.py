"""The static methods in this tree against an earlier commit. Taking turns shows losses that noise would hide."""

import argparse
import sys

from harness import FIRTH, HERE, SEEDS, THREADS, header, median, row, timed, train, unpacked, warm_up, workspace

WORD2VEC = {"dim": 100, "window": 5, "sample": 1e-4, "epochs": 5}
CASES = {
    "skipgram": ("skipgram", WORD2VEC),
    "skipgram-300": ("skipgram", WORD2VEC | {"dim": 300}),
    "cbow": ("cbow", WORD2VEC),
    "skipgram-hierarchical": ("skipgram", WORD2VEC | {"loss": "hierarchical"}),
    "glove": ("glove", {"dim": 100, "window": 10, "epochs": 15}),
    "fasttext": ("fasttext", WORD2VEC),
    "lsa": ("lsa", {"dim": 100}),
    "ppmi": ("ppmi", {"dim": 100}),
}


def command_at(commit, folder):
    timed("git", "-C", HERE.parent, "archive", "--output", folder / "earlier.tar", commit, "src")
    timed("tar", "-xf", folder / "earlier.tar", "-C", folder)
    timed(sys.executable, "-m", "compileall", "-q", folder / "src", HERE.parent / "src")  # as an install does
    return ["env", f"PYTHONPATH={folder / 'src'}", sys.executable, "-m", "firth"]


def compare(name, commands, corpus, seeds):
    method, settings = CASES[name]
    model = corpus.with_name("model")
    runs = ([], [])
    for command in commands:
        warm_up(method, corpus, corpus.parent, command=command, **settings, threads=THREADS)
    for seed in seeds:
        for command, own in zip(commands, runs, strict=True):
            own.append(train(method, corpus, model, command, **settings, threads=THREADS, seed=seed))
    before, now = map(median, runs)
    row(name, f"{before:.1f}", f"{now:.1f}", f"{before / now:.2f}", *(f"{own[0].megabytes:.0f}" for own in runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=len(SEEDS))
    arguments = parser.parse_args()
    with workspace() as folder:
        corpus = unpacked("enwiki17m.txt", folder)
        commands = (command_at(arguments.commit, folder), FIRTH)
        header("", "earlier s", "now s", "ratio", "earlier MB", "now MB")
        for case in arguments.cases:
            compare(case, commands, corpus, SEEDS[: arguments.runs])
