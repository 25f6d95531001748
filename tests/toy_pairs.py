"""Questions and answers that share no word, so that only training can join them."""

import numpy as np

ANSWER_OF = {"cat": "北", "dog": "京", "fox": "a", "often": "b", "never": "c", "runs": "d"}
FILLERS = ["the", "run", "x", "y", "z"]


def _among_fillers(word, random):
    return " ".join(random.permutation([word, *random.choice(FILLERS, random.integers(1, 5))]))


def pairs(count=150, seed=0):
    random = np.random.default_rng(seed)
    topics = random.choice(list(ANSWER_OF), count)
    return [(_among_fillers(topic, random), f"{ANSWER_OF[topic]} k") for topic in topics]


def rated(count=200, seed=0):
    """Two texts get 50 if they have the same topic, and else 10."""
    random = np.random.default_rng(seed)
    topics = random.choice(list(ANSWER_OF)[:3], (count, 2))
    return [(_among_fillers(a, random), _among_fillers(b, random), 50 if a == b else 10) for a, b in topics]
