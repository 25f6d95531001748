"""Run by torchrun: trains a method of each kind, and writes what each process ends up with."""

import hashlib
import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from grammar import BEST_PERPLEXITY, METHODS, SENTENCES, sample
from helpers import knows_topics, mixed_lines
from toy_tasks import records

import firth
from firth.static import word2vec

found = {}
for kind in (firth.SkipGram, firth.FastText, firth.GloVe):
    vectors = firth.train(mixed_lines(), kind(dim=16, epochs=50 if kind is firth.GloVe else 5), threads=1)
    found[kind.name] = knows_topics(vectors), vectors.matrix
word2vec.LARGEST_BLOCK, word2vec.CADENCE = 16, word2vec.CADENCE._replace(round=32)  # as if the corpus were large
kept = {"checkpoint": Path(sys.argv[1], "kept"), "checkpoint_minutes": 0.002}
vectors = firth.train(mixed_lines(), firth.SkipGram(dim=16, epochs=3), threads=1, **kept)
found["long rounds"] = knows_topics(vectors) and vectors.info()["history"][0]["merges"] < 250, vectors.matrix
for name in ("lstm", "elmo"):
    model = firth.train(sample(), replace(METHODS[name], epochs=10, batch_tokens=64, accumulate=2), threads=1)
    losses = model.info()["history"][0]["losses"]
    found[name] = losses[-1] < 0.8 * losses[0], model.embed(SENTENCES)
gpt = firth.GPT(dim=32, layers=1, heads=2, window=24, learning_rate=0.01, batch_tokens=256, dropout=0, epochs=16)
model = firth.train(sample(), gpt, threads=1)
found["gpt"] = model.perplexity(sample(100, 1)).word_perplexity < 1.2 * BEST_PERPLEXITY, model.embed(SENTENCES)
task = firth.Classify(epochs=10, batch_size=8, learning_rate=0.003)
model = firth.finetune(model, task, train=records("classify"), threads=1, minutes=5)
found["classify"] = firth.evaluate(model, records("classify", 60, 1)).score > 0.9, model.encoders[0].embed(SENTENCES)
summary = {name: [bool(learnt), hashlib.sha256(rows.tobytes()).hexdigest()] for name, (learnt, rows) in found.items()}
Path(sys.argv[1], f"{os.environ['RANK']}.json").write_text(json.dumps(summary))
