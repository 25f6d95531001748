import subprocess
import threading

import pytest
import toy_tasks
from helpers import FIRTH, random_vectors

import firth

ODD_WORDS = ["<script>alert(1)</script>", "<img/src=x/onerror=alert(1)>", "=1+1", "a&b#c", "🙂", "cat", "Catalan"]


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
