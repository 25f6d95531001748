"""A language small enough to learn in seconds. The verb agrees with the noun, across an adverb."""

from itertools import product

import numpy as np

import firth

SUBJECTS = {"runs": ["cat", "dog", "fox"], "run": ["cats", "dogs", "foxes"]}
ADVERBS = ["often", "never"]
SENTENCES = [f"the {noun} {adverb} {verb}" for verb in SUBJECTS for noun, adverb in product(SUBJECTS[verb], ADVERBS)]
BEST_PERPLEXITY = len(SENTENCES) ** (1 / 5)  # four words and the line's end
CHINESE = ["我们喜欢北京", "他们喜欢上海", "我们学习中文", "他们学习历史"]

QUICK = {"dim": 16, "epochs": 6, "batch_tokens": 128, "learning_rate": 0.02, "dropout": 0.0}
SMALL_ELMO = {"hidden": 24, "filters": (8, 8, 8), "character_dim": 4}
METHODS = {
    "nnlm": firth.NNLM(**QUICK, hidden=16, window=3),
    "nnlm-direct": firth.NNLM(**QUICK, hidden=8, window=3, direct=True, softmax="adaptive"),
    "lstm": firth.RNNLM(**QUICK | {"epochs": 20, "patience": 20}, window=8, layers=2, softmax="adaptive"),
    "gru": firth.RNNLM(**QUICK, window=8, cell="gru", hidden=20),
    "elman": firth.RNNLM(**QUICK, window=8, cell="elman", tied=False),
    "elmo": firth.ELMo(**QUICK, **SMALL_ELMO),
    "elmo-table": firth.ELMo(**QUICK, **SMALL_ELMO, characters=False, softmax="adaptive"),
}
FAMILIES = ["nnlm", "lstm", "elmo"]
CAUSAL = [name for name in METHODS if not name.startswith("elmo")]


def sample(count=1000, seed=0, sentences=SENTENCES):
    return np.random.default_rng(seed).choice(sentences, count).tolist()
