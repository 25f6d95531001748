"""`embed` of a model2vec folder against model2vec itself, taking turns. Imports and compiles are not timed."""

import argparse
import statistics
import time
import warnings

import numpy as np
from embedding import CORPORA, SENTENCES, WARM_UP, compile_kernels, model2vec_model, write_sentences
from harness import header, row, unpacked, workspace

import firth


def compare(language, peer, folder, runs):
    sentences = folder / f"{language}.txt"
    write_sentences(unpacked(CORPORA[language], folder), SENTENCES[language], sentences)
    texts = sentences.read_text("utf-8").split("\n")
    entrants = {"firth": firth.load(folder / "model").embed, "model2vec": lambda texts: peer(texts, max_length=None)}
    rates = {name: [] for name in entrants}
    rows = {}
    for _ in range(runs):
        for name, embed in entrants.items():
            embed(WARM_UP)
            started = time.perf_counter()
            rows[name] = embed(texts)
            rates[name].append(len(texts) / (time.perf_counter() - started))
    own, theirs = map(statistics.median, rates.values())
    difference = np.abs(rows["firth"] - rows["model2vec"]).max()
    row(language, f"{own:,.0f}", f"{theirs:,.0f}", f"{own / theirs:.2f}", f"{difference:.0e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", firth.FirthWarning)
    with workspace() as folder:
        compile_kernels()
        peer = model2vec_model()
        peer.save_pretrained(folder / "model")
        header("texts a second", "firth", "model2vec", "times model2vec", "largest difference")
        for language in CORPORA:
            compare(language, peer.encode, folder, arguments.runs)


if __name__ == "__main__":
    main()
