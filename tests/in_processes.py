"""Run by torchrun as `in_processes.py FOLDER SEED`: trains a method of each kind, and saves what each process has."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from grammar import METHODS, SENTENCES, sample
from helpers import zipf_corpus
from toy_tasks import records

import firth

STATIC_METHODS = [kind(dim=16, epochs=3) for kind in (firth.SkipGram, firth.FastText, firth.GloVe)]
NETWORKS = {
    "lstm": replace(METHODS["lstm"], epochs=3, batch_tokens=64, accumulate=2),
    "elmo": replace(METHODS["elmo"], epochs=3, batch_tokens=64, accumulate=2),
    "gpt": firth.GPT(dim=32, layers=1, heads=2, window=24, learning_rate=0.01, batch_tokens=256, dropout=0, epochs=4),
}


def losses_of(model):
    return model.info()["history"][-1]["losses"]


def train_all(seed):
    """By name, each model's vectors and its losses."""
    run = {"threads": 1, "seed": seed}
    found = {}
    for method in STATIC_METHODS:
        vectors = firth.train(zipf_corpus(), method, **run)
        found[method.name] = vectors.matrix, losses_of(vectors)
    models = {name: firth.train(sample(), method, **run) for name, method in NETWORKS.items()}
    for name, model in models.items():
        found[name] = model.embed(SENTENCES), losses_of(model)
    # A frozen encoder would be equal in both processes whatever they did.
    task = firth.Classify(epochs=3, batch_size=8, learning_rate=0.003)
    classifier = firth.finetune(models["gpt"], task, train=records("classify"), frozen=False, minutes=5, **run)
    found["classify"] = classifier.encoders[0].embed(SENTENCES), losses_of(classifier)
    return found


if __name__ == "__main__":
    folder, seed = sys.argv[1:]
    for name, (vectors, losses) in train_all(int(seed)).items():
        np.savez(Path(folder, f"{name}-{os.environ['RANK']}.npz"), vectors=vectors, losses=losses)
