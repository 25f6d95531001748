"""Grow a few seed terms into a longer list for review: expand_dictionary.py CORPUS SEED..."""

import sys

import firth

ROUNDS = 4
NEW_IN_A_ROUND = 5

corpus, *seeds = sys.argv[1:]
vectors = firth.train(corpus, firth.SkipGram(window=2))  # a narrow window finds words of one kind
terms = list(seeds)
for _ in range(ROUNDS):
    # The seeds count twice, which keeps the list from wandering off.
    for word, score in vectors.most_similar(seeds + terms, k=NEW_IN_A_ROUND):
        terms.append(word)
        print(word, f"{score:.2f}")
