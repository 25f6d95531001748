import shutil
import subprocess
import threading

import pytest
import toy_tasks
from helpers import FIRTH, FIXTURES, random_vectors, topic_lines

import firth

ODD_WORDS = ["<script>alert(1)</script>", "<img/src=x/onerror=alert(1)>", "=1+1", "a&b#c", "🙂", "cat", "Catalan"]
TASKS = [
    "classify",
    "several-labels",
    "linear",
    "pair",
    "similarity",
    "cosine",
    "choice",
    "answer",
    "abstaining",
    "match",
]
DOCUMENTS = {f"doc{number}": line for number, line in enumerate(topic_lines(60))}
DOCUMENTS |= {"<i>odd</i>": "<img src=x> zebra cat"}


@pytest.fixture(scope="session")
def address(tmp_path_factory, trained, tiny):
    """Of `firth explore` itself, with a model of every sort."""
    static = firth.train(toy_tasks.corpus(), firth.SkipGram(dim=16, window=1, sample=0), threads=1)
    models = {"topics": trained, "odd": random_vectors([*ODD_WORDS, *(f"word{n}" for n in range(400))])}
    models |= {"bert": tiny("bert"), "tagger": toy_tasks.finetune(static, "tag")}
    models |= {"chooser": toy_tasks.finetune(static, "choice")}
    folder = tmp_path_factory.mktemp("served")
    for name, model in models.items():
        model.save(folder / name)
    trained.save(folder / "secret")
    yield from _served(folder, *models, "--precision", "float32", "--allow-host", "firth.test")


@pytest.fixture(scope="session")
def sorter_address(tmp_path_factory):
    """Of `firth explore` with only a classifier of n-grams."""
    folder = tmp_path_factory.mktemp("sorter")
    firth.finetune(None, firth.Classify(multi_label=True), train=toy_tasks.label_sets(60)).save(folder / "sorter")
    yield from _served(folder, "sorter")


@pytest.fixture(scope="session")
def more_models(tmp_path_factory, trained, topics):
    """The folder of a collection, of fastText, and of a model for each task."""
    folder = tmp_path_factory.mktemp("more")
    firth.Collection.build(DOCUMENTS, model=trained).save(folder / "documents")
    firth.train(topics, firth.FastText(dim=16, epochs=1), threads=1).save(folder / "fasttext")
    for task in TASKS:
        shutil.copytree(FIXTURES / "v2" / f"task-{task}", folder / task)
    return folder


@pytest.fixture(scope="session")
def more_address(more_models):
    yield from _served(more_models, "documents", "fasttext", *TASKS, "--precision", "float32")


def _served(folder, *arguments):
    command = [*FIRTH, "explore", *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        deadline = threading.Timer(300, server.kill)
        deadline.start()
        try:
            first_line = server.stdout.readline()
            deadline.cancel()
            yield first_line.split()[1]
        finally:
            deadline.cancel()
            server.kill()
