"""Vectors for products from click sessions: items that are browsed together end up close."""

import random

import firth

random.seed(0)
shelves = [range(start, start + 20) for start in (1000, 2000, 3000)]
sessions = (random.sample(random.choice(shelves), 6) for _ in range(5000))  # yours come from a log

vectors = firth.train(firth.Corpus.from_texts(sessions), firth.SkipGram(dim=16))
for item, score in vectors.most_similar(2007, k=3):
    print(item, f"{score:.2f}")
