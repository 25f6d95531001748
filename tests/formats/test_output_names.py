"""Names that promise another kind of output than firth would write, and links that lead nowhere."""

import os
import sys
from pathlib import Path

import pytest
from helpers import random_vectors, refused

import firth
from firth.formats.extensions import format_for, require_folder_name


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_vectors().save("model")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.zip", "as a .zip file"),
        ("out.tar.gz", "as a .tar file"),
        ("out.safetensors", "as a .safetensors file"),
        ("-", "standard output"),
    ],
)
def test_convert_and_export_refuse_a_name_that_promises_what_they_do_not_write(cli, name, message):
    assert message in cli("convert", "model", name, fails=True)
    with refused(message):
        random_vectors().export(name)
    assert os.listdir() == ["model"]


def test_a_compressed_name_never_becomes_a_folder_by_default():
    with refused("is a folder, not a .gz file"):
        format_for(Path("out.gz"), None, usual="huggingface")


@pytest.mark.parametrize("name", ["out.vec", "OUT.BIN", "out.txt.gz", "out.zst", "out.zip", "out.safetensors"])
def test_a_commands_folder_is_not_named_as_a_file_unless_it_is_a_model_already(name):
    with refused("would be a folder.*firth convert"):
        require_folder_name(Path(name))
    random_vectors().save(name)
    require_folder_name(Path(name))
    assert len(firth.load(name)) == 200


def test_a_commands_folder_may_have_any_other_name():
    for name in ("out", "out.v2", "wiki.model", "news.2024"):
        require_folder_name(Path(name))
    with refused("standard output"):
        require_folder_name(Path("-"))


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights there")
@pytest.mark.parametrize("name", ["loop", "loop/out"])
@pytest.mark.parametrize("format", ["firth", "glove"])
def test_an_output_that_is_a_loop_of_links_is_refused(cli, name, format):
    os.symlink("loop", "loop")
    with refused("links form a loop"):
        random_vectors().export(name, format, overwrite=True)
    assert "links form a loop" in cli("convert", "model", name, "--format", format, fails=True)
    assert os.readlink("loop") == "loop"
