import os
from pathlib import Path

import pytest
from helpers import topic_lines
from hypothesis import settings

import firth

settings.register_profile("firth", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("firth")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FIRTH_DATA", "")) / "corpora"
    if not folder.is_dir():
        pytest.skip("FIRTH_DATA is not set to the real data")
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
