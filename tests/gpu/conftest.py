"""`make test-gpu` names the device in FIRTH_TEST_DEVICE. With `cpu`, the processor takes the GPU's paths in its place.

These tests need no network, no data, and few packages, so they use nothing of the `conftest.py` above.
"""

import os
from functools import cache

import pytest

DEVICE = os.environ.get("FIRTH_TEST_DEVICE")
collect_ignore_glob = [] if DEVICE else ["*"]


@pytest.fixture(scope="session", autouse=True)
def gpu_is_there():
    import torch

    if DEVICE != "cpu" and not torch.cuda.is_available():
        cure = "To try the tests themselves on the processor: make test-gpu DEVICE=cpu"
        pytest.exit(f"PyTorch {torch.__version__} finds no GPU. {cure}", returncode=1)


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """A tiny published model of that kind."""
    from tiny_transformers import write_model
    from tiny_wrapped import ARCHITECTURES, write_wrapped

    @cache
    def folder_of(kind):
        write = write_wrapped if kind in ARCHITECTURES else write_model
        return write(kind, tmp_path_factory.mktemp(kind))

    return folder_of
