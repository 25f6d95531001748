import json
import os
import signal
from functools import cache
from pathlib import Path

import grammar
import pytest
from helpers import missing, topic_lines
from hypothesis import settings

import firth
from firth.cli import main

settings.register_profile("firth", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("firth")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import onnxruntime themselves
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C, as would its children


def pytest_configure(config):
    """Many tests train a task model too briefly for it to learn."""
    config.addinivalue_line("filterwarnings", "ignore:The model is .* better than always guessing")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FIRTH_DATA", "")) / "corpora"
    if not folder.is_dir():
        missing("FIRTH_DATA is not set to the real data")
    return folder.parent


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def topics():
    return firth.Corpus.from_texts(topic_lines())


@pytest.fixture(scope="session")
def trained(topics):
    return firth.train(topics, firth.SkipGram(dim=16, epochs=5, sample=0), threads=1)


@pytest.fixture(scope="session")
def language_model():
    return cache(lambda name: firth.train(grammar.sample(), grammar.METHODS[name], threads=1, precision="float32"))


@pytest.fixture
def cli(capsys):
    def cli(*arguments, fails=False):
        try:
            main(list(map(str, arguments)))
        except SystemExit as exit:
            assert bool(exit.code) == fails, capsys.readouterr().err
        else:
            assert not fails
        printed = capsys.readouterr()
        return printed.err if fails else json.loads(printed.out) if "--json" in arguments else printed.out

    return cli


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    from tiny_transformers import write_model

    return cache(lambda kind: write_model(kind, tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    @cache
    def tiny(kind, precision="float32"):
        if (kind, precision) == ("openai-gpt", "int8"):
            pytest.skip("the first GPT has no int8")
        return firth.load(tiny_folder(kind), precision=precision)

    return tiny


@pytest.fixture(scope="session")
def published():
    def load(name, **options):
        try:
            return firth.load(name, **options)
        except FileNotFoundError as error:
            missing(str(error))

    return load
