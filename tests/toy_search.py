"""Made-up documents, and a BEIR folder of them."""

import json

import numpy as np
from helpers import random_vectors

WORDS = 300
MODEL = random_vectors(WORDS, 16)


def random_texts(count, seed=0, lengths=(5, 30), words=WORDS):
    random = np.random.default_rng(seed)
    chosen = (random.zipf(1.2, random.integers(*lengths)) % words for _ in range(count))
    return [" ".join(f"w{word}" for word in text) for text in chosen]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_beir(folder, documents=250, queries=30):
    """Grades from -1 to 3, copies whose scores tie, a query that finds nothing, and one with nothing to find."""
    random = np.random.default_rng(1)
    texts = random_texts(documents - 20)
    texts += texts[:20]
    (folder / "qrels").mkdir(parents=True)
    write_lines(folder / "corpus.jsonl", ({"_id": f"d{i}", "title": "", "text": text} for i, text in enumerate(texts)))
    asked = {f"q{i}": " ".join(texts[i].split()[:4]) for i in range(queries)} | {"q1": "unheard"}
    write_lines(folder / "queries.jsonl", ({"_id": name, "text": text} for name, text in asked.items()))
    qrels = {}
    for i, name in enumerate(asked):
        qrels[name] = {f"d{other}": int(random.integers(-1, 3)) for other in random.choice(documents, 25)}
        qrels[name][f"d{i}"] = 3
    qrels["q2"] = {"d2": 0}
    lines = [f"{name}\t{document}\t{grade}\n" for name in qrels for document, grade in qrels[name].items()]
    (folder / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(lines))
    (folder / "qrels/dev.tsv").write_text("query-id\tcorpus-id\tscore\nq0\td0\t1\n")
    return asked, qrels


def write_stand_ins(folder):
    """For the manual's examples."""
    texts = ["The king met a woman", "A cat by the bank", "The queen and the doctor", "Sun and moon"] * 3
    rows = [f"{number},{text}\n" for number, text in enumerate(texts)]
    (folder / "articles.csv").write_text("id,body\n" + "".join(rows[:8]))
    (folder / "more-articles.csv").write_text("id,body\n" + "".join(rows[8:]))
    write_beir(folder / "beir", documents=50, queries=5)
