"""Search beside bm25s: quality on three BEIR folders, a million short documents, and planted copies."""

import argparse
import json
import lzma
import random
import re
import statistics
import sys
import time
import warnings
from itertools import combinations, islice
from pathlib import Path

from harness import FIRTH, THREADS, data, header, megabytes, row, timed, workspace

SETS = ("scifact", "cranfield", "cmrc2018")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SIZES = (100_000, 1_000_000)
SHORT = 17  # words, so that Wikipedia's sample makes a million documents
QUERIES = 200
QUERY_WORDS = 5
PARAGRAPHS = 100_000
COPIES = 2_000
CHANGED = 0.1


def job(function, *arguments):
    """Run a function of this file in a process of its own, so that this one stays small."""
    run = timed(sys.executable, __file__, "--job", function.__name__, json.dumps(arguments, default=str))
    return run, json.loads(run.output)


def collect(source, output, *flags):
    return timed(*FIRTH, "collect", source, "-o", output, "--overwrite", "--threads", THREADS, *flags)


def warm_up(folder):
    """Fill the compile cache."""
    collect(data("search/cranfield"), folder / "warm")
    timed(*FIRTH, "duplicates", folder / "warm", "--json")


def ndcg(collection, name):
    rows = json.loads(timed(*FIRTH, "eval", collection, data(f"search/{name}"), "--json").output)
    scores = {row["metric"]: row["score"] for row in rows}
    return [f"{scores[metric]:.3f}" for metric in ("ndcg@10/bm25", "ndcg@10/vectors", "ndcg@10")]


def quality(folder):
    warm_up(folder)
    header("no model, nDCG@10", "bm25s", "words", "vectors", "hybrid", "bm25s, s", "collect, s", "MB on disk")
    for name in SETS:
        source = data(f"search/{name}")
        _, (peer_score, peer_seconds) = job(bm25s_quality, source)
        seconds = collect(source, folder / name).seconds
        costs = f"{peer_seconds:.1f}", f"{seconds:.1f}", f"{megabytes(folder / name):.0f}"
        row(name, f"{peer_score:.3f}", *ndcg(folder / name, name), *costs)


def minilm(folder):
    """A collection that `--keep` holds already is scored as it is."""
    header("MiniLM, nDCG@10", "words", "vectors", "hybrid")
    for name in SETS[:2]:
        collection = folder / f"{name}-minilm"
        if not collection.exists():
            collect(data(f"search/{name}"), collection, "--model", MINILM)
        row(name, *ndcg(collection, name))


def scale(folder):
    warm_up(folder)
    header("documents", "", "build, s", "peak, MB", "query, ms", "95th percentile", "of the exact 10 best")
    for size in SIZES:
        source = folder / f"short-{size}.txt"
        job(write_short_documents, source, size)
        peer, (seconds, waits) = job(bm25s_speed, source)
        row(f"{size:,}", "bm25s", f"{seconds:.1f}", f"{peer.megabytes:,.0f}", *milliseconds(waits), "")
        built = collect(source, folder / f"short-{size}")
        _, by_mode = job(firth_speed, folder / f"short-{size}", source)
        for mode, (waits, recall) in by_mode.items():
            costs = f"{built.seconds:.1f}", f"{built.megabytes:,.0f}"
            row(f"{size:,}", mode, *costs, *milliseconds(waits), f"{recall:.3f}")


def copies(folder):
    header("", "paragraphs", "planted", "recall", "precision", "pairs there before", "with those as wrong", "seconds")
    for language in ("English", "Chinese"):
        _, (paragraphs, recall, precision, natural, strict, seconds) = job(planted_copies, language)
        shares = f"{recall:.3f}", f"{precision:.3f}", natural, f"{strict:.3f}"
        row(language, f"{paragraphs:,}", f"{COPIES:,}", *shares, f"{seconds:.1f}")


def milliseconds(waits):
    return [f"{1000 * wait:.1f}" for wait in (statistics.median(waits), statistics.quantiles(waits, n=20)[-1])]


def corpus_lines(name):
    with lzma.open(data(f"corpora/{name}.xz"), "rt", encoding="utf-8") as lines:
        yield from filter(None, map(str.strip, lines))


def bm25s_quality(folder):
    """With English stems and stop words, or rjieba; scored by ir-measures."""
    import bm25s
    import ir_measures
    import rjieba
    import Stemmer

    def tokens(texts):
        if "cmrc" in folder:
            return [[word for word in rjieba.cut(text.lower()) if re.search(r"\w", word)] for text in texts]
        return bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), return_ids=False, show_progress=False)

    started = time.perf_counter()
    with lzma.open(f"{folder}/corpus.jsonl.xz") as lines:
        documents = list(map(json.loads, lines))
    index = bm25s.BM25()
    index.index(tokens([f"{document['title']} {document['text']}" for document in documents]), show_progress=False)
    seconds = time.perf_counter() - started

    qrels = {}
    for line in Path(folder, "qrels/test.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        qrels.setdefault(query, {})[document] = int(grade)
    queries = map(json.loads, Path(folder, "queries.jsonl").read_text("utf-8").splitlines())
    texts = {query["_id"]: query["text"] for query in queries if query["_id"] in qrels}
    found, scores = index.retrieve(tokens(list(texts.values())), k=10, show_progress=False)
    ids = [[documents[number]["_id"] for number in numbers] for numbers in found]
    run = {query: dict(zip(ids[at], scores[at].tolist(), strict=True)) for at, query in enumerate(texts)}
    measure = ir_measures.nDCG @ 10
    return ir_measures.calc_aggregate([measure], qrels, run)[measure], seconds


def write_short_documents(path, size):
    words = (word for line in corpus_lines("enwiki17m.txt") for word in line.split())
    with open(path, "w") as file:
        file.writelines(" ".join(islice(words, SHORT)) + "\n" for _ in range(size))


def queries_among(texts):
    """Runs of words from the documents."""
    chosen = random.Random(0).sample(texts, QUERIES)
    return [" ".join(text.split()[QUERY_WORDS : 2 * QUERY_WORDS]) for text in chosen]


def waits_of(search, queries):
    search(queries[0])
    waits = []
    for query in queries:
        started = time.perf_counter()
        search(query)
        waits.append(time.perf_counter() - started)
    return waits


def bm25s_speed(path):
    import bm25s
    import Stemmer

    options = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    started = time.perf_counter()
    texts = Path(path).read_text().splitlines()
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, **options), show_progress=False)
    seconds = time.perf_counter() - started

    def search(query):
        return index.retrieve(bm25s.tokenize(query, return_ids=False, **options), k=10, show_progress=False)

    return seconds, waits_of(search, queries_among(texts))


def firth_speed(folder, path):
    import firth

    collection = firth.load(folder)
    queries = queries_among(Path(path).read_text().splitlines())
    checked = queries[: QUERIES // 10]

    def measured(mode):
        waits = waits_of(lambda query: collection.search(query, mode=mode), queries)
        near, exact = (collection.search_batch(checked, mode=mode, exact=exact) for exact in (False, True))
        shared = [{hit.id for hit in a} & {hit.id for hit in b} for a, b in zip(near, exact, strict=True)]
        return waits, sum(map(len, shared)) / sum(map(len, exact))

    return {mode: measured(mode) for mode in ("words", "vectors", "hybrid")}


def paragraphs_of(language):
    """Lists of words. The news has too few paragraphs, so its long ones are cut at sentence ends."""
    if language == "English":
        paragraphs = (line.split() for line in dict.fromkeys(corpus_lines("enwiki17m.txt")))
    else:
        import rjieba

        parts = (part for line in corpus_lines("zh-news.txt") for part in re.findall(r".{40,}?。", line))
        paragraphs = map(rjieba.cut, dict.fromkeys(parts))
    return list(islice((words for words in paragraphs if len(words) >= 20), PARAGRAPHS))


def planted_copies(language):
    """Real text has near-copies of its own. They are what is found before any is planted."""
    import firth

    paragraphs = paragraphs_of(language)
    generator = random.Random(0)
    planted = set()
    copied = []
    for original in generator.sample(range(len(paragraphs)), COPIES):
        words = list(paragraphs[original])
        for place in generator.sample(range(len(words)), round(CHANGED * len(words))):
            words[place] = generator.choice(generator.choice(paragraphs))
        planted.add((original, len(paragraphs) + len(copied)))
        copied.append(words)

    def pairs(groups):
        return {pair for group in groups for pair in combinations(map(int, group), 2)}

    join = (" " if language == "English" else "").join
    warnings.simplefilter("ignore", firth.FirthWarning)  # vectors play no part, so a few random ones will do
    known = list(dict.fromkeys(word for words in paragraphs[:1000] for word in words if word.isalpha()))
    any_model = firth.Vectors(known, [[generator.gauss() for _ in range(8)] for _ in known])
    collection = firth.Collection.build(map(join, paragraphs), model=any_model, threads=THREADS)
    before = collection.duplicates()
    collection.add(map(join, copied))
    started = time.perf_counter()
    groups = collection.duplicates()
    seconds = time.perf_counter() - started

    found = pairs(groups)
    natural = pairs(before)
    original_of = {copy: original for original, copy in planted}
    new = {
        tuple(sorted(original_of.get(number, number) for number in pair)): pair for pair in found - natural - planted
    }
    wrong = [pair for originals, pair in new.items() if originals not in natural]
    right = len(found & planted)
    return len(paragraphs), right / COPIES, right / (right + len(wrong)), len(natural), right / len(found), seconds


if __name__ == "__main__":
    cases = {case.__name__: case for case in (quality, minilm, scale, copies)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--keep", type=Path, help="a folder for the collections")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        name, given = arguments.job
        print(json.dumps(globals()[name](*json.loads(given))))
        sys.exit()
    with workspace() as folder:
        for case in arguments.cases:
            cases[case](arguments.keep or folder)
            print(flush=True)
