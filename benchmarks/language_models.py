"""NNLM and RNNLM on the Penn Treebank, RNNLM's speed, and what ELMo's layers know."""

import argparse
import json

from harness import FIRTH, THREADS, data, evaluate, header, row, shown, timed, train, unpacked, workspace
from neural_peers import part_of_speech_accuracy, plain_lstm_speed

import firth

PTB = {"tokenizer": "whitespace", "min_count": 1, "threads": THREADS}
SPEED_SECONDS = 15


def ptb(split):
    return data(f"corpora/ptb/ptb.{split}.txt")


def perplexity(folder, minutes):
    header("", "minutes", "epochs", "tokens/s", "validation", "test", "test tokens")
    for method in ("nnlm", "rnnlm"):
        model = folder / method
        run = train(method, ptb("train"), model, **PTB, dev=ptb("valid"))
        history = json.loads(run.output)["history"][0]
        scores = [json.loads(timed(*FIRTH, "perplexity", model, ptb(s), "--json").output) for s in ("valid", "test")]
        costs = f"{run.seconds / 60:.1f}", f"{history['epochs'][-1]:.0f}", f"{history['tokens_per_second']:,}"
        row(method, *costs, *(f"{score['perplexity']:.1f}" for score in scores), f"{scores[1]['tokens']:,}")


def speed(folder, minutes):
    corpus = firth.Corpus.read(ptb("train"), tokenizer="whitespace", min_count=1)
    header("LSTM", "plain tokens/s", "firth tokens/s", "ratio", "firth in float32", "ratio")
    for layers in (1, 2):
        method = firth.RNNLM(dim=256, layers=layers, batch_tokens=1024)
        plain = plain_lstm_speed(ptb("train"), method, SPEED_SECONDS)
        cells = [f"{plain:,.0f}"]
        for precision in (None, "float32"):
            model = firth.train(corpus, method, minutes=SPEED_SECONDS / 60, dev=["the"], precision=precision)
            rate = model.info()["history"][0]["tokens_per_second"]
            cells += [f"{rate:,}", f"{rate / plain:.1f}"]
        row(f"{layers} by 256", *cells)


def elmo(folder, minutes):
    path = folder / "elmo"
    run = train("elmo", unpacked("enwiki17m.txt", folder), path, minutes=minutes, threads=THREADS)
    history = json.loads(run.output)["history"][0]
    print(f"{minutes:g} minutes: {history['epochs'][-1]:.2f} epochs at {history['tokens_per_second']:,} tokens/s\n")
    header("layer", "part of speech", "WiC")
    for layer, accuracy in enumerate(part_of_speech_accuracy(firth.load(path), data("tasks/conll2003"))):
        row(layer, f"{100 * accuracy:.1f}", shown(*evaluate(path, ["wic"], "--layer", layer)))


if __name__ == "__main__":
    cases = {case.__name__: case for case in (perplexity, speed, elmo)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--minutes", type=float, default=5, help="for ELMo")
    arguments = parser.parse_args()
    with workspace() as folder:
        for case in arguments.cases:
            cases[case](folder, arguments.minutes)
            print()
