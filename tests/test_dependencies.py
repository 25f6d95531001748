"""What firth relies on in other packages, and their older versions lack. `make test-lowest` holds the floors to it."""

import bz2
import gzip
import lzma
import sys
from pathlib import Path

import pytest
from helpers import random_vectors

from firth.formats.saving import drafts

needs_flock = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot delete an open file")


@pytest.mark.parametrize(("extension", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_an_export_is_compressed_as_its_name_says(tmp_path, extension, codec):
    vectors = random_vectors()
    vectors.export(tmp_path / "out.txt")
    vectors.export(tmp_path / f"out.txt.{extension}")
    assert codec.decompress((tmp_path / f"out.txt.{extension}").read_bytes()) == (tmp_path / "out.txt").read_bytes()


@needs_flock
def test_a_lock_file_that_goes_before_it_is_locked_is_made_again(tmp_path, monkeypatch):
    import fcntl

    import filelock  # noqa: F401  # before the patch, since it may try flock as it is imported

    flock = fcntl.flock

    def after_the_last_writer_left(*arguments):
        monkeypatch.setattr(fcntl, "flock", flock)
        drafts._lock_path(tmp_path, "out").unlink()
        return flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", after_the_last_writer_left)
    with drafts.sole_writer(tmp_path / "out", waits=False) as lock:
        assert fcntl.flock is flock
        assert lock.exists()


@needs_flock
def test_a_writer_that_leaves_spares_the_lock_file_of_the_next(tmp_path, monkeypatch):
    unlink = Path.unlink

    def and_the_next_writer_comes(path):
        monkeypatch.setattr(Path, "unlink", unlink)
        unlink(path)
        path.touch()

    with drafts.sole_writer(tmp_path / "out", waits=False) as lock:
        monkeypatch.setattr(Path, "unlink", and_the_next_writer_comes)
    assert lock.exists()
