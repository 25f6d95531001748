"""The linear head beside tuned fastText and scikit-learn's SVM.

    python benchmarks/classifying.py [accuracy] [goemotions] [minilm] [million] [--sets NAME...]

Training is timed as a whole process, from the file to the saved model. Predicting is timed on the raw training texts,
in a process that has loaded its model.
"""

import argparse
import csv
import json
import lzma
import pickle
import random
import re
import statistics
import sys
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from harness import FIRTH, SEEDS, THREADS, data, header, megabytes, row, timed, workspace

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SETS = {  # the training file and the one that is scored
    "banking77": ("train.csv", "test.csv"),
    "thucnews": ("train.txt", "test.txt"),
    "sst2": ("train.tsv", "dev.tsv"),
    "chnsenticorp": ("train.tsv", "test.tsv"),
}
CHINESE = ("thucnews", "chnsenticorp")
MOST_TIMED_TEXTS = 10_000
SHRUNK = ["--precision=int8", "--max-features=20000"]
BINS = 15
ENGLISH_TOKEN = re.compile(r"\w+|[^\w\s]")


def examples_of(name, file):
    """Each text with the list of its labels."""
    with data(f"tasks/{name}/{file}").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.reader(stream)) if file.endswith(".csv") else [line.rstrip("\n").split("\t") for line in stream]
    if name in ("banking77", "sst2", "chnsenticorp"):
        del rows[0]
    if name == "chnsenticorp":
        return [(text, [label]) for label, text in rows]
    return [(cells[0], cells[1].split(",")) for cells in rows]


def written(examples, path):
    """The one file from which all three train."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["text", "label"])
        writer.writerows((text, ",".join(labels)) for text, labels in examples)
    return path


def read(path):
    with open(path, encoding="utf-8", newline="") as stream:
        _, *rows = csv.reader(stream)
    return [text for text, _ in rows], [labels.split(",") for _, labels in rows]


def words_of(text, name):
    if name not in CHINESE:
        return ENGLISH_TOKEN.findall(text.lower())
    import rjieba

    return [word for word in rjieba.cut(text.lower()) if word.strip()]


def train_fasttext(name, file, output):
    import fasttext

    examples = list(zip(*read(file), strict=True))
    random.Random(0).shuffle(examples)  # fastText reads in order, and Banking77 is sorted by label
    with open(f"{output}.txt", "w", encoding="utf-8") as lines:
        for text, labels in examples:
            print(*(f"__label__{label}" for label in labels), *words_of(text, name), file=lines)
    loss = "ova" if name == "goemotions" else "softmax"
    settings = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "loss": loss, "thread": THREADS, "verbose": 0}
    fasttext.train_supervised(f"{output}.txt", **settings).save_model(output)


def train_svm(name, file, output):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    tf_idf = partial(TfidfVectorizer, sublinear_tf=True)
    if name in CHINESE:
        words = tf_idf(ngram_range=(1, 2), tokenizer=partial(words_of, name=name), token_pattern=None)
        features = make_union(words, tf_idf(analyzer="char", ngram_range=(1, 2)))
    else:
        features = make_union(tf_idf(ngram_range=(1, 2)), tf_idf(analyzer="char_wb", ngram_range=(2, 5)))
    texts, labels = read(file)
    if name == "goemotions":
        binarizer = MultiLabelBinarizer()
        pipeline = make_pipeline(features, OneVsRestClassifier(LinearSVC(C=0.1)))
        model = pipeline.fit(texts, binarizer.fit_transform(labels)), binarizer.classes_
    else:
        model = make_pipeline(features, LinearSVC(C=0.5)).fit(texts, [label for (label,) in labels])
    Path(output).write_bytes(pickle.dumps(model))


def predictor(tool, name, path):
    """A function from raw texts to each one's labels. Of several labels, the best is always given."""
    several = name == "goemotions"
    if tool == "firth":
        import firth

        model = firth.load(path)
        return lambda texts: [own.labels if several else [own.label] for own in model.predict(texts, threads=THREADS)]
    if tool == "fasttext":
        import fasttext

        model = fasttext.load_model(path)

        def predict(texts):
            lines = [" ".join(words_of(text, name)) for text in texts]
            labels, _ = model.predict(lines)
            if several:
                likely, _ = model.predict(lines, k=-1, threshold=0.5)
                labels = [own or best for own, best in zip(likely, labels, strict=True)]
            return [[label.removeprefix("__label__") for label in own] for own in labels]

        return predict
    model = pickle.loads(Path(path).read_bytes())
    if not several:
        return lambda texts: [[label] for label in model.predict(texts)]
    pipeline, labels = model
    return lambda texts: [labels[(own > 0) | (own == own.max())] for own in pipeline.decision_function(texts)]


def measure(tool, name, path, train, test):
    """Prints micro F1, which is the accuracy where a text has one label; and the texts a second."""
    predict = predictor(tool, name, path)
    texts, true = read(test)
    given = predict(texts)
    right = sum(len(set(own) & set(labels)) for own, labels in zip(given, true, strict=True))
    f1 = 2 * right / sum(map(len, [*given, *true]))
    texts = read(train)[0][:MOST_TIMED_TEXTS]
    seconds = []
    for _ in range(1 if tool == "svm" else 4):
        started = time.perf_counter()
        predict(texts)
        seconds.append(time.perf_counter() - started)
    print(json.dumps([f1, len(texts) / min(seconds)]))


def judge(path, test):
    """Prints firth's accuracy and its expected calibration error."""
    import firth

    texts, true = read(test)
    gaps = defaultdict(float)
    right = 0
    for result, (label,) in zip(firth.load(path).predict(texts), true, strict=True):
        hit = 1 if result.label == label else 0
        right += hit
        gaps[min(int(result.probability * BINS), BINS - 1)] += result.probability - hit
    print(json.dumps([right / len(texts), sum(map(abs, gaps.values())) / len(texts)]))


def job(function, *arguments):
    """In a process of its own."""
    return timed(sys.executable, __file__, "--job", function.__name__, *arguments)


def result_of(function, *arguments):
    return json.loads(job(function, *arguments).output)


def train_firth(file, output, *arguments):
    options = ["--train", file, "-o", output, f"--threads={THREADS}", "--overwrite", "--json"]
    return timed(*FIRTH, "finetune", "classify", *arguments, *options)


def side_by_side(name, files, folder):
    train, test = (written(examples_of(name, file), folder / f"{name}-{Path(file).stem}.csv") for file in files)
    flags = ["--multi-label"] if name == "goemotions" else []
    timings = {
        "firth": train_firth(train, folder / "firth", *flags),
        "fasttext": job(train_fasttext, name, train, folder / "fasttext"),
        "svm": job(train_svm, name, train, folder / "svm"),
    }
    for tool, timing in timings.items():
        score, rate = result_of(measure, tool, name, folder / tool, train, test)
        cost = [f"{timing.seconds:.1f}", f"{timing.megabytes:,.0f}", f"{megabytes(folder / tool):,.1f}"]
        row(name, tool, f"{100 * score:.1f}", *cost, f"{rate:,.0f}")
    return test


def side_by_side_header(metric):
    header("Set", "Tool", metric, "Training, s", "Peak, MB", "Model, MB", "Texts a second")


def accuracy(folder, sets):
    side_by_side_header("Accuracy")
    notes = []
    for name in sets:
        test = side_by_side(name, SETS[name], folder)
        _, error = result_of(judge, folder / "firth", test)
        notes.append(f"{name}: calibration error {error:.3f}")
        if name == "banking77":
            timed(*FIRTH, "convert", folder / "firth", folder / "small", *SHRUNK)
            score, error = result_of(judge, folder / "small", test)
            size = megabytes(folder / "small")
            notes.append(f"{name}, {' '.join(SHRUNK)}: {size:.2f} MB, accuracy {100 * score:.1f}, error {error:.3f}")
    print("", *notes, sep="\n")


def goemotions(folder, sets):
    side_by_side_header("Micro F1")
    side_by_side("goemotions", ("train.tsv", "test.tsv"), folder)


def few_of_each(examples, count, seed):
    taken = Counter()
    kept = []
    for text, (label,) in random.Random(seed).sample(examples, len(examples)):
        taken[label] += 1
        if taken[label] <= count:
            kept.append((text, [label]))
    return kept


def minilm(folder, sets):
    examples = examples_of("banking77", "train.csv")
    test = written(examples_of("banking77", "test.csv"), folder / "test.csv")
    draws = {"all": [examples], "8 a class": [few_of_each(examples, 8, seed) for seed in SEEDS]}
    header("Banking77 with MiniLM", "Accuracy", "Of each draw", "Calibration error", "Training, s")
    for name, samples in draws.items():
        runs = []
        for sample in samples:
            timing = train_firth(written(sample, folder / "train.csv"), folder / "firth", MINILM, "--head=linear")
            runs.append([*result_of(judge, folder / "firth", test), timing.seconds])
        score, error, seconds = map(statistics.mean, zip(*runs, strict=True))
        row(
            name,
            f"{100 * score:.1f}",
            " ".join(f"{100 * run[0]:.1f}" for run in runs),
            f"{error:.3f}",
            f"{seconds:.1f}",
        )


def passages(count, words=12, labels=20):
    """Runs of words from Wikipedia. The articles take the labels in turn, which makes those hard to learn."""
    article = 0
    with lzma.open(data("corpora/enwiki17m.txt.xz"), "rt") as lines:
        for line in lines:
            tokens = line.split()
            if not tokens:
                article += 1
            for first in range(0, len(tokens) - words + 1, words):
                yield " ".join(tokens[first : first + words]), [f"group {article % labels}"]
                count -= 1
                if not count:
                    return


def million(folder, sets):
    timing = train_firth(written(passages(1_000_000), folder / "million.csv"), folder / "firth")
    facts = json.loads(timing.output)
    (run,) = facts["history"]
    header("Texts", "Labels", "Held-out accuracy", "Training, s", "Peak, MB", "Model, MB")
    cost = [f"{timing.seconds:.1f}", f"{timing.megabytes:,.0f}", f"{megabytes(folder / 'firth'):,.0f}"]
    row(f"{run['examples']:,}", len(facts["labels"]), f"{100 * run['dev']['score']:.1f}", *cost)


def warm_up(folder):
    """Fill the compile cache. The reader's kernels are compiled only for much text."""
    examples = [(f"{number} {f'word{number % 2} ' * 20_000}", [str(number % 2)]) for number in range(100)]
    train_firth(written(examples, folder / "warm.csv"), folder / "warm")


PARTS = {part.__name__: part for part in (accuracy, goemotions, minilm, million)}
JOBS = {function.__name__: function for function in (train_fasttext, train_svm, measure, judge)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--job", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        name, *values = arguments.job
        return JOBS[name](*values)
    with workspace() as folder:
        warm_up(folder)
        for part in arguments.parts or PARTS:
            PARTS[part](folder, arguments.sets)
            print()


if __name__ == "__main__":
    main()
