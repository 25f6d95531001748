from functools import cache

import grammar
import pytest
import toy_tasks

import firth


@pytest.fixture(scope="session")
def base():
    small = {"dim": 32, "layers": 1, "heads": 8, "window": 48, "epochs": 1}  # fewer heads can miss a text
    methods = {"skipgram": firth.SkipGram(dim=16, window=1, sample=0), "one-hot": firth.OneHot()}
    methods |= {"bert": firth.BERT(**small), "gpt": firth.GPT(**small), **grammar.METHODS}

    @cache
    def base(kind):
        exact = {} if kind in ("skipgram", "one-hot") else {"precision": "float32"}
        return firth.train(toy_tasks.corpus(), methods[kind], threads=1, **exact)

    return base


@pytest.fixture(scope="session")
def tuned(base):
    return cache(lambda kind, task: toy_tasks.finetune(base(kind), task))
