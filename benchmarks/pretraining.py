"""BERT's training speed against transformers, GPT and BERT from nothing, and a Chinese BERT adapted to news."""

import argparse
import json
from itertools import islice

import numpy as np
import torch
from harness import FIRTH, THREADS, data, header, row, timed, train, unpacked, workspace
from neural_peers import bert_pretraining_speed
from tokenizers import Tokenizer

import firth

TINY = "google/bert_uncased_L-2_H-128_A-2"
BASE = "google-bert/bert-base-uncased"
CHINESE = "google-bert/bert-base-chinese"
SAMPLE_LINES = 6000


def last_run(timing):
    return json.loads(timing.output)["history"][-1]


def work(run):
    rate = f"{run['tokens_per_second']:,} tokens/s in {run['precision']}"
    return f"{run['seconds'] / 60:.0f} minutes, {run['epochs'][-1]:.2f} epochs, {rate}"


def speed(folder, minutes):
    """Both sides go on from one model, so firth does not begin with its short examples."""
    with unpacked("enwiki-raw-sample.txt", folder).open(encoding="utf-8") as lines:
        sample = folder / "sample.txt"
        sample.write_text("".join(islice(lines, SAMPLE_LINES)), "utf-8")
    corpus = firth.Corpus.read(sample)
    method = firth.BERT(window=128, batch_tokens=2048)
    dev = ["a b", "c d"]
    firth.train(corpus, firth.BERT(pieces=8000), minutes=0.01).export(folder / "own")
    header("", "precision", "transformers, tokens/s", "firth, tokens/s", "ratio")
    for name, start, seconds in (("tiny, 8,000 pieces", folder / "own", 10), ("tiny", TINY, 10), ("base", BASE, 30)):
        theirs = bert_pretraining_speed(start, sample, method, seconds)
        run = firth.train(corpus, method, start=start, dev=dev, minutes=seconds / 60).info()["history"][-1]
        ours = run["tokens_per_second"]
        row(name, run["precision"], f"{theirs:,.0f}", f"{ours:,}", f"{ours / theirs:.1f}")


def gpt(folder, minutes):
    splits = {split: data(f"corpora/ptb/ptb.{split}.txt") for split in ("train", "valid", "test")}
    settings = {"tokenizer": "whitespace", "dev": splits["valid"], "minutes": minutes or 4, "threads": THREADS}
    print(work(last_run(train("gpt", splits["train"], folder / "gpt", **settings))))
    for split in ("valid", "test"):
        score = json.loads(timed(*FIRTH, "perplexity", folder / "gpt", splits[split], "--json").output)
        print(f"{split}: perplexity {score['word_perplexity']:.1f} over {score['words']:,} words and line ends")


def bert(folder, minutes):
    corpus = unpacked("enwiki17m.txt", folder)
    model = folder / "bert"
    run = last_run(train("bert", corpus, model, pieces=8000, minutes=minutes or 25, threads=THREADS))
    firth.load(model).export(folder / "export")
    tokenizer = Tokenizer.from_file(str(folder / "export/tokenizer.json"))
    lines = corpus.read_text().splitlines()[::10]
    counts = np.bincount([id for line in tokenizer.encode_batch(lines, add_special_tokens=False) for id in line.ids])
    print(work(run), run["held_out"], f"the commonest piece: {counts.max() / counts.sum():.1%}", sep="\n")


def adapt(folder, minutes):
    corpus = unpacked("zh-news.txt", folder)
    settings = {"start": CHINESE, "minutes": minutes or 20, "next_sentence": False, "mask_rate": 0.4}
    run = last_run(train("bert", corpus, folder / "news", **settings, threads=THREADS))
    print(work(run), end="\n\n")
    header("", "before", "after")
    for name, score in run["held_out"].items():
        row(name, f"{run['held_out_before'][name]:.3f}", f"{score:.3f}")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (speed, gpt, bert, adapt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--minutes", type=float, help="of training, in place of each case's own")
    arguments = parser.parse_args()
    with workspace() as folder:
        torch.set_num_threads(THREADS)
        for case in arguments.cases:
            cases[case](folder, arguments.minutes)
            print(flush=True)
