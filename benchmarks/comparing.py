"""`firth compare` against single runs, distilled BERT-base, the page on a million words, and all twelve methods."""

import argparse
import json
import lzma
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from shutil import which
from urllib.request import urlopen

import numpy as np
from harness import FIRTH, THREADS, data, header, peer, row, timed, train, unpacked, warm_up, workspace

STATIC = ("one-hot", "lsa", "ppmi", "glove", "cbow", "skipgram", "fasttext")
NEURAL = ("nnlm", "rnnlm", "elmo", "gpt", "bert")
BERT = "google-bert/bert-base-uncased"
MINUTES = 2  # for each neural method
WORDS = 1_000_000
DIM = 300
CLIENTS = 20
QUERIES = 10


def compare(*arguments):
    return timed(*FIRTH, "compare", *arguments, "--threads", THREADS, "--json")


def static(folder):
    corpus = unpacked("enwiki17m.txt", folder)
    for method in STATIC:
        warm_up(method, corpus, folder)
    singles = [train(method, corpus, folder / "model", threads=THREADS).seconds for method in STATIC]
    together = compare("--corpus", corpus).seconds
    gensim = peer("gensim_word2vec", corpus, folder / "peer.kv", {"sg": 1, "workers": THREADS}).seconds
    header("seven single runs, s", "compare, s", "ratio", "one skip-gram run of gensim, s", "ratio")
    row(*(f"{x:.2f}" for x in (sum(singles), together, sum(singles) / together, gensim, gensim / together)))


def table(folder):
    tasks = [data(f"tasks/{name}") for name in ("sst2/dev.tsv", "stsb/sts-dev.csv")]
    benchmarks = [part for one in ("google", "ws353", "simlex", "wic", *tasks) for part in ("--benchmark", one)]
    corpus = unpacked("enwiki17m.txt", folder)
    flags = ["--minutes", MINUTES, "--keep", folder / "table"]
    show(json.loads(compare(*STATIC, *NEURAL, "--corpus", corpus, *benchmarks, *flags).output))


def show(rows):
    header("", *(score["benchmark"] for score in rows[0]["scores"]), "training, s", "words/s", "MB")
    for model in rows:
        costs = model["seconds"] or 0, float(f"{model['words_per_second']:.2g}"), model["bytes"] / 1e6
        row(f"`{Path(model['name']).name}`", *map(cell, model["scores"]), *(f"{cost:,.0f}" for cost in costs))


def cell(score):
    text = "none" if score["score"] is None else f"{score['score']:.3f} ±{(score['high'] - score['low']) / 2:.3f}"
    return f"**{text}**" if score["standing"] in ("best", "tied") else text


def distill(folder):
    corpus = unpacked("enwiki17m.txt", folder)
    model = folder / "distilled"
    run = timed(*FIRTH, "distill", BERT, corpus, "-o", model, "--json")
    print(f"{run.seconds / 60:.1f} minutes, {run.megabytes:,.0f} MB, {json.loads(run.output)['history']}\n")
    train("skipgram", corpus, folder / "skipgram")
    names = "ws353", "simlex", "men", "rare-words", data("tasks/stsb/sts-dev.csv")
    show(json.loads(compare(model, folder / "skipgram", *(f"--benchmark={name}" for name in names)).output))
    import firth

    pairs = [line.split("\t") for line in data("tasks/stsb/sts-dev.csv").read_text("utf-8").splitlines()]
    with lzma.open(data("corpora/enwiki-raw-sample.txt.xz"), "rt", encoding="utf-8") as lines:
        paragraphs = list(islice(filter(str.strip, lines), 1000))
    print()
    header("embed", "BERT-base, texts/s", "distilled, texts/s", "ratio")
    for name, texts in (("sentences", [text for pair in pairs for text in pair[5:7]]), ("paragraphs", paragraphs)):
        slow = embed_rate(firth.load(BERT), texts[::20])
        fast = embed_rate(firth.load(model), texts)
        row(name, f"{slow:,.1f}", f"{fast:,.0f}", f"{fast / slow:,.0f}")


def embed_rate(model, texts):
    model.embed(["A first call sets things up, qwzx."])
    started = time.perf_counter()
    model.embed(texts)
    return len(texts) / (time.perf_counter() - started)


def explore(folder):
    from playwright.sync_api import sync_playwright

    import firth

    rows = np.random.default_rng(0).standard_normal((WORDS, DIM), np.float32)
    firth.Vectors([f"w{number}" for number in range(WORDS)], rows).save(folder / "large")
    started = time.perf_counter()
    command = [*FIRTH, "explore", folder / "large", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            print(f"The server is ready after {time.perf_counter() - started:.2f} s.")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=which("chromium"))
                for view, shown in (("neighbors&word=w7", ".ranked li"), ("map&layout=pca", "canvas[data-labels]")):
                    page = browser.new_page()
                    started = time.perf_counter()
                    page.goto(f"{address}#view={view}")
                    page.wait_for_selector(shown)
                    print(f"The page shows {view} after {time.perf_counter() - started:.2f} s.")
                browser.close()
            for clients in (1, CLIENTS):
                with ThreadPoolExecutor(clients) as pool:  # an error ends the run
                    waits = list(pool.map(lambda n: query(address, n), range(max(clients * QUERIES, 50))))
                print(f"{clients} client(s): median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms")
        finally:
            server.terminate()


def query(address, number):
    started = time.perf_counter()
    with urlopen(f"{address}api/neighbors?word=w{number}") as answer:
        assert len(json.load(answer)) == 10
    return 1000 * (time.perf_counter() - started)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (static, table, distill, explore)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--keep", type=Path, help="an empty folder for the models")
    arguments = parser.parse_args()
    with workspace() as folder:
        for case in arguments.cases:
            cases[case](arguments.keep or folder)
            print(flush=True)
