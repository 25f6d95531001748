"""For each task, records that a tiny model can learn in seconds."""

import numpy as np

import firth
from firth.models.task_model import encoder_of

ANIMALS = ["cat", "dog", "fox"]
ADVERBS = ["often", "never"]
FILLERS = ["the", "runs", "run"]


def corpus():
    """Each word has neighbours of its own, so that each gets a vector of its own."""
    words = [*ANIMALS, *ADVERBS, *FILLERS] * 2
    return [" ".join(words[start : start + 3]) for start in range(8)] * 100


def _filler(random):
    return random.choice(FILLERS, random.integers(1, 4)).tolist()


def _sentence(random, word):
    return " ".join([*_filler(random), word, *_filler(random)])


def classify(random):
    animal = str(random.choice(ANIMALS))
    return {"text": _sentence(random, animal), "label": animal.title()}


def pair(random):
    first, second = random.choice(ADVERBS, 2).tolist()
    label = "yes" if first == second == "often" else "no"
    return {"premise": _sentence(random, first), "hypothesis": _sentence(random, second), "label": label}


def similarity(random):
    first, second = random.integers(3, size=2).tolist()
    texts = {"text1": _sentence(random, ANIMALS[first]), "text2": _sentence(random, ANIMALS[second])}
    return texts | {"score": 100 + first + second}


def choice(random):
    words = random.permutation(ANIMALS[: random.integers(2, 4)]).tolist()
    options = [_sentence(random, word) for word in words]
    return {"context": _sentence(random, "often"), "options": options, "label": "ABC"[words.index("dog")]}


def tag(random):
    parts = [_filler(random), ["often", "cat"], _filler(random), ["dog"]]
    tags = [["O"] * len(parts[0]), ["B-PET", "I-PET"], ["O"] * len(parts[2]), ["B-GUARD"]]
    order = random.permutation(4)
    return {"tokens": [w for i in order for w in parts[i]], "tags": [t for i in order for t in tags[i]]}


def answer(random):
    passage = " ".join(_sentence(random, word) for word in random.permutation(["often cat", "dog", "fox"]))
    return {"question": "never", "context": passage, "answer": "often cat"}


TASKS = {
    "classify": (firth.Classify, classify),
    "pair": (firth.Pair, pair),
    "similarity": (firth.Similarity, similarity),
    "choice": (firth.Choice, choice),
    "tag": (firth.Tag, tag),
    "answer": (firth.Answer, answer),
}


def records(name, count=200, seed=0):
    _, make_record = TASKS[name]
    random = np.random.default_rng(seed)
    return [make_record(random) for _ in range(count)]


def label_sets(count=200, seed=0):
    """Texts with one or two animals, which are their labels."""
    random = np.random.default_rng(seed)
    animals = [random.permutation(ANIMALS)[: random.integers(1, 3)].tolist() for _ in range(count)]
    return [{"text": _sentence(random, " ".join(own)), "labels": [name.title() for name in own]} for own in animals]


def finetune(model, name, train=None, settings=None, **options):
    """`settings` are the task's, and `options` are those of `firth.finetune`."""
    kind, _ = TASKS[name]
    quick = {"epochs": 12, "patience": 12, "learning_rate": 0.01, "dropout": 0.0}
    if options.get("frozen") or not _is_transformer(model):
        quick["hidden"] = 16
    task = kind(**quick | (settings or {}))
    options = {"threads": 1, "precision": "float32"} | options
    return firth.finetune(model, task, train=train or records(name), **options)


def _is_transformer(model):
    from firth.neural.transformer.transformer_model import TransformerModel  # the records need no PyTorch

    return isinstance(encoder_of(model), TransformerModel)
