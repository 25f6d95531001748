"""Vectors for products from a log with the columns user, item and time: item_vectors.py LOG ITEM"""

import sys

import firth

log, item = sys.argv[1:]
sessions = firth.Corpus.read(log, column="item", group_by="user", order_by="time")
vectors = firth.train(sessions, firth.SkipGram(dim=16))
for neighbor, score in vectors.most_similar(item, k=3):
    print(neighbor, f"{score:.2f}")
