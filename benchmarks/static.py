"""GloVe, PPMI, fastText and LSA against their peers at equal settings: from a text file to saved vectors."""

import argparse
import json

from harness import (
    FIRTH,
    SEEDS,
    THREADS,
    Timing,
    data,
    header,
    mean_quality,
    median,
    megabytes,
    peer,
    quality,
    row,
    timed,
    train,
    unpacked,
    warm_up,
    workspace,
)

# Measured with the same settings on two cores of a Zen 4. A ratio to it means little on another machine.
RECORDED_GLOVE = Timing(698, float("nan"), ""), [0.293, 0.432, 0.221]


def ours(method, corpus, folder, score=quality, **settings):
    warm_up(method, corpus, folder, **settings)
    runs = []
    scores = []
    for seed in SEEDS:
        runs.append(train(method, corpus, folder / "model", **settings, threads=THREADS, seed=seed))
        scores.append(score(folder / "model"))
    return runs, scores


def report(title, theirs, their_score, runs, scores, note=""):
    times = f"{theirs.seconds:.1f}", f"{median(runs):.1f}", f"{theirs.seconds / median(runs):.1f}"
    memory = f"{theirs.megabytes:.0f}", f"{max(run.megabytes for run in runs):.0f}"
    row(title, *times, mean_quality([their_score]), mean_quality(scores), *memory, note)


def glove(corpus, folder, programs):
    settings = {"dim": 100, "window": 10, "x_max": 10, "epochs": 15, "learning_rate": 0.05}
    runs, scores = ours("glove", corpus, folder, **settings, center=False, whitening=0)
    middle = sorted(runs)[len(runs) // 2]
    report("PPMI, against firth's GloVe", middle, scores[0], *ours("ppmi", corpus, folder, dim=100, window=10))
    if programs is None:
        return report("GloVe, against a recorded run of Stanford's", *RECORDED_GLOVE, runs, scores)
    settings = {"vector-size": 100, "x-max": 10, "iter": 15, "eta": 0.05, "threads": THREADS}
    theirs = peer("stanford_glove", programs, corpus, folder / "stanford.txt", 10, settings)
    return report("GloVe, against Stanford's programs", theirs, quality(folder / "stanford.txt"), runs, scores)


def fasttext(corpus, folder, programs):
    def score(model):
        if model.is_dir():
            exported = folder / "exported.bin"
            timed(*FIRTH, "convert", model, exported, "--format", "fasttext", "--overwrite")
            model = exported
        return [*quality(model), json.loads(peer("rare_words", model, data("words")).output)]

    settings = {"dim": 100, "window": 5, "epochs": 5, "negatives": 5, "sample": 1e-4, "learning_rate": 0.05}
    runs, scores = ours("fasttext", corpus, folder, score, **settings, min_n=3, max_n=6, whitening=0)
    # With fewer than ten threads, version 0.9.3 leaves part of its input matrix uninitialised.
    settings = {"dim": 100, "ws": 5, "epoch": 5, "neg": 5, "t": 1e-4, "lr": 0.05, "minn": 3, "maxn": 6, "thread": 10}
    model = folder / "facebook.bin"
    theirs = peer("facebook_fasttext", corpus, model, settings)
    note = f"{megabytes(model):.0f} and {megabytes(folder / 'model'):.0f} MB on disk"
    report("fastText, against the fasttext package", theirs, score(model), runs, scores, note)


def lsa(corpus, folder, programs):
    for weighting, name, job in (("log-entropy", "gensim", "gensim_lsa"), ("tf-idf", "scikit-learn", "sklearn_lsa")):
        runs, scores = ours("lsa", corpus, folder, dim=100, weighting=weighting)
        theirs = peer(job, corpus, folder / "lsa.npz")
        exact = json.loads(peer("exact_singular_values", corpus, weighting).output)
        found = json.loads(theirs.output), json.loads(runs[0].output)["history"][0]["singular_values"]
        errors = [max(abs(value / truth - 1) for value, truth in zip(side, exact, strict=True)) for side in found]
        note = f"singular values off by up to {errors[0]:.1%} and {errors[1]:.3%}"
        report(f"LSA, {weighting}, against {name}", theirs, quality(folder / "lsa.npz"), runs, scores, note)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (glove, fasttext, lsa)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--glove", metavar="FOLDER", help="where Stanford's four compiled programs are")
    arguments = parser.parse_args()
    with workspace() as folder:
        corpus = unpacked("enwiki17m.txt", folder)
        header("", "peer s", "firth s", "ratio", "peer quality", "firth quality", "peer MB", "firth MB", "")
        for case in arguments.cases:
            cases[case](corpus, folder, arguments.glove)
