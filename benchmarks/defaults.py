"""firth's defaults against gensim's, on a large and a small corpus, and on more threads than cores."""

from harness import SEEDS, THREADS, data, header, mean_quality, median, peer, quality, row, train, unpacked, workspace

MANY_THREADS = 32


def compare(corpus, method, folder):
    ours, theirs = folder / "model", folder / "peer.kv"
    run = peer("gensim_word2vec", corpus, theirs, {"sg": int(method == "skipgram"), "workers": THREADS})
    cells = [f"{run.seconds:.0f}", mean_quality([quality(theirs)])]
    for threads in (THREADS, MANY_THREADS):
        runs, scores = [], []
        for seed in SEEDS:
            runs.append(train(method, corpus, ours, threads=threads, seed=seed, tokenizer="whitespace"))
            scores.append(quality(ours))
        cells += [f"{median(runs):.0f}"] * (threads == THREADS) + [mean_quality(scores)]
    row(f"{corpus.name}, {method}", *cells)


if __name__ == "__main__":
    with workspace() as folder:
        header("", "gensim s", "gensim quality", "firth s", "firth quality", f"on {MANY_THREADS} threads")
        for corpus in (data("corpora/ptb/ptb.train.txt"), unpacked("enwiki17m.txt", folder)):
            for method in ("skipgram", "cbow"):
                compare(corpus, method, folder)
