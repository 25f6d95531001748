"""Small labelled texts for the classifiers of n-grams."""

import numpy as np

CUES = {
    "billing": ["invoice", "refund", "charged twice", "发票"],
    "login": ["password", "locked out", "username", "密码"],
    "shipping": ["parcel", "courier", "not delivered", "快递"],
}
FILLERS = ["my", "the", "please", "help", "today", "again", "with", "about", "thanks", "?", "我的", "请问"]


def tickets(count=150, seed=0, noise=0.0, labels=tuple(CUES)):
    """Each has one cue among fillers. A share of them, `noise`, has a random label."""
    random = np.random.default_rng(seed)
    found = []
    for number in range(count):
        label = labels[number % len(labels)]
        words = random.permutation([random.choice(CUES[label]), *random.choice(FILLERS, 5)])
        found.append((" ".join(words), str(random.choice(labels)) if random.random() < noise else label))
    return found


def tickets_with_several_labels(count=300, seed=0):
    random = np.random.default_rng(seed)
    found = []
    for _ in range(count):
        labels = sorted(random.choice(list(CUES), random.integers(1, 3), replace=False).tolist())
        words = [*(random.choice(CUES[label]) for label in labels), *random.choice(FILLERS, 4)]
        found.append((" ".join(random.permutation(words)), labels))
    return found


def texts_of(examples):
    return [text for text, _ in examples]


def probabilities(model, texts):
    """Texts by labels, in the order of the labels' names."""
    return np.array([[value for _, value in sorted(own.probabilities.items())] for own in model.predict(texts)])
