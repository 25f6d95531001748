"""firth against gensim at equal settings: the whole process, from a text file to saved vectors."""

import argparse

from harness import SEEDS, THREADS, header, mean_quality, median, peer, quality, row, train, unpacked, workspace

COMMON = {"window": 5, "min_count": 5, "sample": 1e-4, "epochs": 5}
CASES = {
    "skipgram": ("skipgram", "negative", 100),
    "skipgram-300": ("skipgram", "negative", 300),
    "cbow": ("cbow", "negative", 100),
    "skipgram-hierarchical": ("skipgram", "hierarchical", 100),
    "cbow-hierarchical": ("cbow", "hierarchical", 100),
}


def compare(name, corpus, folder, peer_runs):
    method, loss, dim = CASES[name]
    rate = 0.025 if method == "skipgram" else 0.05
    tree = loss == "hierarchical"
    ours = COMMON | {"dim": dim, "loss": loss, "negatives": 5, "learning_rate": rate, "threads": THREADS}
    ours |= {"whitening": 0}  # gensim has none
    theirs = COMMON | {"vector_size": dim, "sg": int(method == "skipgram"), "alpha": rate, "workers": THREADS}
    theirs |= {"hs": int(tree), "negative": 0 if tree else 5}
    train(method, corpus, folder / "model", **ours | {"epochs": 1, "max_words": 10})  # warms the compile cache

    firth_runs = []
    firth_scores = []
    gensim_runs = []
    gensim_scores = []
    for seed in SEEDS:
        firth_runs.append(train(method, corpus, folder / "model", **ours, seed=seed))
        firth_scores.append(quality(folder / "model"))
        if seed in SEEDS[:peer_runs]:
            gensim_runs.append(peer("gensim_word2vec", corpus, folder / "peer.kv", theirs | {"seed": seed}))
            gensim_scores.append(quality(folder / "peer.kv"))
    row(
        name,
        f"{median(gensim_runs):.1f}",
        f"{median(firth_runs):.1f}",
        f"{median(gensim_runs) / median(firth_runs):.1f}",
        mean_quality(gensim_scores),
        mean_quality(firth_scores),
        *(f"{max(run.megabytes for run in runs):.0f}" for runs in (gensim_runs, firth_runs)),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--peer-runs", type=int, default=len(SEEDS), help="seeds for gensim, at minutes each")
    arguments = parser.parse_args()
    with workspace() as folder:
        corpus = unpacked("enwiki17m.txt", folder)
        header("", "gensim s", "firth s", "ratio", "gensim quality", "firth quality", "gensim MB", "firth MB")
        for case in arguments.cases:
            compare(case, corpus, folder, arguments.peer_runs)
