"""firth's defaults, but no whitening, against gensim's: on two corpora, and on more threads than cores."""

from harness import SEEDS, THREADS, data, header, mean_quality, peer, quality, row, train, unpacked, workspace

MANY_THREADS = 32


def compare(corpus, method, folder):
    ours = folder / "model"
    theirs = folder / "peer.kv"
    peer("gensim_word2vec", corpus, theirs, {"sg": int(method == "skipgram"), "workers": THREADS})
    cells = [mean_quality([quality(theirs)])]
    for threads in (THREADS, MANY_THREADS):
        scores = []
        for seed in SEEDS:
            train(method, corpus, ours, threads=threads, seed=seed, tokenizer="whitespace", whitening=0)
            scores.append(quality(ours))
        cells.append(mean_quality(scores))
    row(f"{corpus.name}, {method}", *cells)


if __name__ == "__main__":
    with workspace() as folder:
        header("", "gensim", "firth", f"firth on {MANY_THREADS} threads")
        for corpus in (data("corpora/ptb/ptb.train.txt"), unpacked("enwiki17m.txt", folder)):
            for method in ("skipgram", "cbow"):
                compare(corpus, method, folder)
