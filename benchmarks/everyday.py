"""Loading and scoring against gensim, and the waits that a user meets every day."""

import json
import statistics

from harness import FIRTH, data, header, median, peer, row, timed, train, unpacked, workspace

RUNS = 5


def against_gensim(title, job, *arguments):
    """Each call runs in a fresh process, so firth's time includes the imports that it puts off until then."""
    runs = {
        side: [json.loads(peer(f"{side}_{job}", *arguments).output) for _ in range(3)] for side in ("gensim", "firth")
    }
    theirs, ours = (statistics.median(run["seconds"] for run in side) for side in runs.values())
    same = runs["gensim"][0]["result"] == runs["firth"][0]["result"]
    row(title, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}", "identical" if same else "DIFFERENT")


def compile_seconds(folder, method, loss):
    text = folder / "tiny.txt"
    text.write_text("a b c d e f\n" * 10)
    command = *FIRTH, "train", method, text, "-o", folder / "tiny", "--overwrite", "--loss", loss
    cold, warm = (timed(*command, NUMBA_CACHE_DIR=str(folder / f"cache-{method}-{loss}")) for _ in range(2))
    return cold.seconds - warm.seconds


if __name__ == "__main__":
    with workspace() as folder:
        model = folder / "model"
        text = folder / "vectors.txt"
        train("skipgram", unpacked("enwiki17m.txt", folder), model, epochs=5)
        timed(*FIRTH, "convert", model, text, "--format", "word2vec-text")
        timed(*FIRTH, "info", text)  # warms the compile cache

        header("", "gensim s", "firth s", "ratio", "results")
        against_gensim("load a word2vec text file", "load", text)
        against_gensim("score the Google analogies", "analogies", model, data("words/questions-words.txt"))
        print()
        header("", "seconds")
        for title, command in (("firth --help", ["--help"]), ("firth similar", ["similar", model, "king"])):
            row(f"`{title}`", f"{median(timed(*FIRTH, *command) for _ in range(RUNS)):.2f}")
        for method, loss in (("skipgram", "negative"), ("cbow", "hierarchical"), ("cbow", "softmax")):
            row(f"first run's compile: {method}, {loss}", f"{compile_seconds(folder, method, loss):.1f}")
