"""The words that two periods or fields use most differently: meaning_drift.py CORPUS CORPUS"""

import sys

import firth

first, second = (firth.train(corpus, firth.SkipGram()) for corpus in sys.argv[1:])
for word, distance, *sides in first.drift(second, k=10, restrict=2000):
    print(word, f"{distance:.2f}", *(" ".join(near.word for near in side) for side in sides), sep="\t")
