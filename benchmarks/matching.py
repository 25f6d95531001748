"""Training a sentence encoder's own vectors: `Match` on SciFact, its rate, and `Similarity` on STS-B.

Every run has the default settings, and the test files are scored only at its end.
"""

import argparse
import json
import lzma
import random
import time
import warnings

import numpy as np
import torch
from harness import THREADS, data, header, row, workspace
from published import cosines
from scipy.stats import spearmanr
from sklearn.metrics import ndcg_score

import firth
from firth.data import beir

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
STEPS = 30
BATCH_SIZE = 32
RATED_PAIRS = 800


def scifact_documents():
    with lzma.open(data("search/scifact/corpus.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return {record["_id"]: f"{record['title']}\n{record['text']}" for record in map(json.loads, lines)}


def scifact_ndcg(model):
    """Of the test queries, by the cosines of whole abstracts, as scikit-learn scores it."""
    documents = scifact_documents()
    queries = beir.read_queries(data("search/scifact"), "test")
    scores = model.embed([query.text for query in queries]) @ model.embed(list(documents.values())).T
    grades = [[query.grades.get(document, 0) for document in documents] for query in queries]
    return ndcg_score(grades, scores, k=10)


def match(folder):
    start = firth.load(MODEL, device="cpu")
    started = time.perf_counter()
    matcher = firth.finetune(start, firth.Match(), train=data("search/scifact"), device="cpu", threads=THREADS)
    seconds = time.perf_counter() - started
    matcher.save(folder / "matcher", overwrite=True)
    (run,) = matcher.info()["history"]
    header("Match, SciFact", "pairs", "seconds", "nDCG@10 before", "after")
    row(
        "held out", run["examples"], f"{seconds:.0f}", f"{run['dev_before']['score']:.3f}", f"{run['dev']['score']:.3f}"
    )
    row("test queries", "", "", f"{scifact_ndcg(start):.3f}", f"{scifact_ndcg(matcher):.3f}")


def own_seconds(pairs):
    """Of the steps. With `dev` given, no pair is held out."""
    task = firth.Match(epochs=1, batch_size=BATCH_SIZE)
    matcher = firth.finetune(MODEL, task, train=pairs, dev=pairs[:2], device="cpu", threads=THREADS)
    (run,) = matcher.info()["history"]
    return run["tokens"] / run["tokens_per_second"], run["precision"]


def peer_seconds(pairs, folder, precision):
    """Its trainer as its manual sets it up, with the same loss, window and pairs."""
    import sentence_transformers as library
    from datasets import Dataset
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss
    from transformers import PrinterCallback

    model = library.SentenceTransformer(MODEL, device="cpu")
    arguments = library.SentenceTransformerTrainingArguments(
        str(folder / "trainer"),
        per_device_train_batch_size=BATCH_SIZE,
        max_steps=STEPS,
        use_cpu=True,
        bf16=precision == "bfloat16",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    questions, answers = zip(*pairs, strict=True)
    table = Dataset.from_dict({"anchor": questions, "positive": answers})
    loss = MultipleNegativesRankingLoss(model)
    trainer = library.SentenceTransformerTrainer(model, arguments, train_dataset=table, loss=loss)
    trainer.remove_callback(PrinterCallback)
    return trainer.train().metrics["train_runtime"]


def rate(folder):
    """The peer runs at its default, and in bfloat16 too where firth chooses that."""
    documents = scifact_documents()
    queries = beir.read_queries(data("search/scifact"), "train")
    pairs = [(query.text, documents[document]) for query in queries for document in query.relevant]
    pairs = (pairs * 2)[: STEPS * BATCH_SIZE]
    own, precision = own_seconds(pairs)
    header(f"{STEPS} steps of {BATCH_SIZE} pairs", "pairs/s", "ratio")
    row(f"firth, {precision}", f"{len(pairs) / own:.1f}", "")
    for peer_precision in ["float32", "bfloat16"] if precision == "bfloat16" else ["float32"]:
        peer = peer_seconds(pairs, folder, peer_precision)
        row(f"sentence-transformers, {peer_precision}", f"{len(pairs) / peer:.1f}", f"{peer / own:.2f}")


def rated_pairs(part):
    lines = data(f"tasks/stsb/sts-{part}.csv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    return [(cells[5], cells[6], float(cells[4])) for cells in rows]


def spearman(model, pairs):
    firsts, seconds, scores = zip(*pairs, strict=True)
    return spearmanr(cosines(model.embed(firsts), model.embed(seconds)), scores).statistic


def similarity(folder):
    """The file is sorted by source, so its first pairs are of one kind."""
    train = rated_pairs("train")
    test = rated_pairs("test")
    start = firth.load(MODEL, device="cpu")
    header("Similarity, STS-B test", "seconds", "Spearman of embed", "mean error of predict")
    row("the start", "", f"{spearman(start, test):.3f}", "")
    samples = {"first": train[:RATED_PAIRS], "random": random.Random(1).sample(train, RATED_PAIRS)}
    for name, pairs in samples.items():
        started = time.perf_counter()
        rater = firth.finetune(start, firth.Similarity(), train=pairs, device="cpu", threads=THREADS)
        seconds = time.perf_counter() - started
        predicted = [result.score for result in rater.predict([pair[:2] for pair in test])]
        error = np.abs(np.subtract(predicted, [pair[2] for pair in test])).mean()
        row(f"{RATED_PAIRS} {name} pairs", f"{seconds:.0f}", f"{spearman(rater, test):.3f}", f"{error:.2f}")


JOBS = {"match": match, "rate": rate, "similarity": similarity}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(longer than the window|also stand in train)")
    with workspace() as scratch:
        torch.set_num_threads(THREADS)
        for job in arguments.jobs:
            JOBS[job](scratch)
            print()
