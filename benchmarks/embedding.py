"""`embed` of static vectors against model2vec at the same width, and against an earlier commit, taking turns.

Each turn is a process of its own. It first embeds other texts, so that imports and compiles are not timed.
The first pass then meets the sentences for the first time, and the warm one meets them again. firth remembers how it
split each chunk between spaces, which in Chinese is a whole sentence: there, only the first pass shows its work.
"""

import argparse
import json
import re
import statistics
import sys
import time
import warnings
from pathlib import Path

from harness import FIRTH, HERE, header, row, timed, unpacked, workspace
from regression import command_at

DIM = 100
SENTENCES = {"en": 100_000, "zh": 50_000}  # at most
CORPORA = {"en": "enwiki-raw-sample.txt", "zh": "zh-news.txt"}
SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[A-Z])|(?<=[。！？])|\n")
WARM_UP = ["12345 67890 " * 50] * 4000 + ["Some 中文"]
SINGLE_TEXTS = 2000
PIECES = "google/bert_uncased_L-2_H-128_A-2"
CASES = {  # language, method, and whether the vectors are imported from a word2vec file
    "english": ("en", "skipgram", False),
    "chinese": ("zh", "skipgram", False),
    "english-fasttext": ("en", "fasttext", False),
    "english-imported": ("en", "skipgram", True),
    "chinese-imported": ("zh", "skipgram", True),
}


def model2vec_model():
    """With a random table over BERT's pieces, since its speed does not depend on the numbers."""
    import numpy as np
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from tokenizers import BertWordPieceTokenizer, Tokenizer

    tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(hf_hub_download(PIECES, "vocab.txt")).to_str())
    table = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), DIM)).astype(np.float32)
    return StaticModel(table, tokenizer)


def firth_embed(model):
    import firth

    warnings.simplefilter("ignore", firth.FirthWarning)
    return firth.load(model).embed


def turn(model, sentences, output):
    import numpy as np

    texts = Path(sentences).read_text("utf-8").split("\n")
    embed = model2vec_model().encode if model == "model2vec" else firth_embed(model)
    embed(WARM_UP)
    rates = {}
    for name in ("first", "warm"):
        rows = None  # frees the pass before
        started = time.perf_counter()
        rows = embed(texts)
        rates[name] = len(texts) / (time.perf_counter() - started)
    started = time.perf_counter()
    for text in texts[:SINGLE_TEXTS]:
        embed([text])
    rates["single"] = SINGLE_TEXTS / (time.perf_counter() - started)
    np.save(output, rows)
    print(json.dumps(rates))


def compile_kernels():
    import firth

    firth.Vectors(["word"], [[1.0]]).embed(["word " * 100] * 30_000)


def agreement(first, second):
    """The share of texts whose rows are the same. An earlier commit may have had other rules for some."""
    import numpy as np

    print(f"{np.isclose(np.load(first), np.load(second), rtol=0, atol=1e-6).all(axis=1).mean():.2%}")


def write_sentences(corpus, most, output):
    sentences = filter(str.strip, SENTENCE_END.split(Path(corpus).read_text("utf-8")))
    Path(output).write_text("\n".join(list(sentences)[: int(most)]), "utf-8")


def job(function, *arguments, python=(sys.executable,)):
    return timed(*python, HERE / "embedding.py", "--job", function.__name__, *arguments)


def prepared(name, earlier, folder):
    """The sentences, and a model that the earlier commit has trained, so that both can open it."""
    language, method, is_imported = CASES[name]
    sentences = folder / f"{language}.txt"
    if not sentences.exists():
        job(write_sentences, unpacked(CORPORA[language], folder), SENTENCES[language], sentences)
    model = folder / f"{language}-{method}"
    if not model.exists():
        timed(*earlier, "train", method, sentences, "-o", model, f"--dim={DIM}", "--epochs=1", "--json")
    if is_imported:
        timed(*earlier, "convert", model, model.with_suffix(".bin"), "--format=word2vec-binary", "--json")
    return sentences, model.with_suffix(".bin") if is_imported else model


def compare(name, earlier, folder, runs):
    sentences, model = prepared(name, earlier, folder)
    entrants = {"firth": (model, FIRTH), "earlier": (model, earlier), "model2vec": ("model2vec", FIRTH)}
    turns = {entrant: [] for entrant in entrants}
    for _ in range(runs):
        for entrant, (source, command) in entrants.items():
            timing = job(turn, source, sentences, folder / f"{entrant}.npy", python=command[:-2])
            turns[entrant].append(json.loads(timing.output) | {"megabytes": timing.megabytes})
    for measure, title in ("first", "first pass"), ("warm", "warm"), ("single", "one at a time"), ("megabytes", "MB"):
        now, before, peer = (statistics.median(result[measure] for result in own) for own in turns.values())
        row(
            f"{name}, {title}",
            f"{now:,.0f}",
            f"{before:,.0f}",
            f"{peer:,.0f}",
            f"{now / before:.2f}",
            f"{now / peer:.2f}",
        )
    same = job(agreement, folder / "firth.npy", folder / "earlier.npy").output.strip()
    row(f"{name}, the same rows", "", same, "", "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with workspace() as folder:
        earlier = command_at(arguments.commit, folder)
        job(compile_kernels)
        header("texts a second", "firth", "earlier", "model2vec", "times earlier", "times model2vec")
        for case in arguments.cases:
            compare(case, earlier, folder, arguments.runs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        globals()[sys.argv[2]](*sys.argv[3:])
    else:
        main()
