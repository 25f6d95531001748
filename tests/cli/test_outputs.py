import errno
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import FIRTH, refused, run, topic_lines

import firth

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX permissions")


@pytest.fixture
def here(trained, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained.save("model")
    trained.export("model.vec")
    shutil.copytree(FIXTURES / "task-classify", "sorter")
    write("\n".join(topic_lines()), "texts/a.txt")
    write("text,label\n" + "".join(f"{line},{i % 4}\n" for i, line in enumerate(topic_lines(40))), "texts/b.csv")
    write("cat\n", "keep.metadata.tsv")
    os.link("texts/a.txt", "link.npy")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "embed model texts/a.txt -o texts/a.txt",
        "embed model texts/a.txt -o link.npy",
        "embed model texts/a.txt -o model/firth.json",
        "embed model.vec texts/a.txt -o ./texts/../model.vec",
        "predict sorter texts/b.csv -o texts/b.csv",
        "compare model --benchmark texts/b.csv -o texts/b.csv",
        "compare --corpus texts -o texts/b.csv",
        "compare --corpus texts/*.csv -o texts/b.csv",
        "convert model model --max-words 3",
        "convert model.vec model.vec --dim 2",
        "convert model keep.tsv --words keep.metadata.tsv",
        "train cbow texts/a.txt --start model -o model",
        "finetune classify model --train texts/b.csv -o model",
        "distill model texts/a.txt -o model",
    ],
)
def test_an_input_is_never_replaced(cli, here, command):
    before = contents(here)
    assert "is an input too" in cli(*command.split(), "--overwrite", fails=True)
    assert contents(here) == before


def test_nor_is_the_file_behind_standard_input(here):
    with open("link.npy") as texts:
        command = [*FIRTH, "embed", "model", "-", "-o", "link.npy", "--overwrite"]
        result = subprocess.run(command, stdin=texts, capture_output=True, text=True, timeout=120)
    assert "is an input too" in result.stderr


def test_an_output_may_stand_beside_the_inputs(cli, here):
    for _ in range(2):
        cli("embed", "model", "texts/a.txt", "-o", "model/rows.npy", "--overwrite")
        cli("train", "one-hot", "texts/a*", "-o", "texts/model", "--overwrite")
    assert np.load("model/rows.npy").shape == (2000, 16)


@pytest.mark.parametrize("name", ["words-20240101.json", "index-deadbeef.safetensors", ".tmpAbc123"])
def test_a_users_file_that_is_named_like_ours_stays(cli, here, write, name):
    mine = write("mine", f"mine/{name}")
    inside = write("mine", f"model/{name}")
    train = "train", "cbow", "texts/a.txt", "--epochs", 1, "--overwrite"
    assert "not a firth model" in cli(*train, "-o", "mine", fails=True)
    assert "not a checkpoint" in cli(*train, "-o", "new", "--checkpoint", "mine", fails=True)
    cli(*train, "-o", "model")
    assert (mine.read_text(), inside.read_text(), len(os.listdir("model"))) == ("mine", "mine", 5)


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "._firth.json"])
def test_the_systems_own_files_are_ignored(cli, here, write, name):
    write("", f"out.checkpoint/{name}")
    for _ in range(2):
        cli("train", "cbow", "texts/a.txt", "--epochs", 1, "-o", "out", "--checkpoint-minutes", 0.0001, "--overwrite")
    assert os.listdir("out.checkpoint") == [name]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("out.vec", "word2vec-text"),
        ("OUT.TXT.xz", "word2vec-text"),
        ("out.gz", "word2vec-text"),
        ("out.bin", "word2vec-binary"),
        ("out.v2", "firth"),
    ],
)
def test_convert_writes_what_the_extension_names(cli, here, trained, name, format):
    assert cli("convert", "model", name, "--json")["format"] == format
    assert os.path.isdir(name) == (format == "firth")
    np.testing.assert_array_equal(firth.load(name).matrix, trained.matrix)


def test_so_does_export(here, trained, tiny):
    trained.export("out.bin")
    assert Path("out.bin").read_bytes().count(trained["cat"].tobytes()) == 1
    fasttext = firth.load(FIXTURES / "fasttext")
    fasttext.export("ngrams.bin")
    unseen = fasttext.words[0] * 2
    np.testing.assert_allclose(firth.load("ngrams.bin")[unseen], fasttext[unseen], atol=1e-6)
    tiny("bert").export("out.onnx")
    assert os.path.isfile("out.onnx")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("convert model out.npy", "--format"),
        ("convert model out.zip --format glove", ".gz"),
        ("embed model texts/a.txt -o out.csv", ".npy"),
    ],
)
def test_a_name_that_promises_another_kind_of_file_is_refused(cli, here, command, message):
    assert message in cli(*command.split(), fails=True)


@pytest.mark.parametrize(
    "command",
    [
        "train skipgram missing.txt",
        "finetune classify missing --train missing.csv",
        "distill missing missing.txt",
        "prepare missing.txt",
        "index missing",
    ],
)
def test_a_folder_that_is_named_like_a_file_of_vectors_is_refused_before_the_work(cli, here, command):
    before = sorted(os.listdir())
    assert "would be a folder, not a .vec file" in cli(*command.split(), "-o", "out.vec", fails=True)
    assert sorted(os.listdir()) == before


def test_a_full_disk_is_found_before_the_work(cli, here, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert "No space left" in cli("train", "cbow", "missing.txt", "-o", "out", fails=True)


@on_linux
@pytest.mark.parametrize("format", ["huggingface", "firth", "onnx"])
def test_a_disk_that_fills_up_gives_one_message_and_keeps_the_old_output(tiny, here, format):
    import resource

    tiny("gpt2").export("out", format)
    model = tiny("bert")  # its own files are written on first use
    before = contents(here)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with refused("Cannot write to out"):
            model.export("out", format, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(here) == before


@on_linux
@pytest.mark.parametrize(("command", "status"), [("similar model cat", 1), ("--help", 1), ("convert model copy", 0)])
def test_full_standard_output_gives_one_message(here, command, status):
    with open("/dev/full", "w") as full:
        result = subprocess.run([*FIRTH, *command.split()], stdout=full, stderr=subprocess.PIPE, text=True, timeout=120)
    assert (result.returncode, result.stderr.count("\n")) == (status, 1)
    assert "No space left" in result.stderr


def test_a_name_that_the_terminal_cannot_show_is_no_failure(here):
    result = run(*FIRTH, "convert", "model", "模型", PYTHONIOENCODING="cp1252")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Saved \\u6a21\\u578b")


@on_linux
def test_what_replaces_a_private_output_is_private(here, trained):
    for path in [Path("model.vec"), *Path("model").iterdir()]:
        path.chmod(0o600)
    trained.export("model.vec", overwrite=True)
    trained.save("model", overwrite=True)
    assert {stat.S_IMODE(path.stat().st_mode) for path in [Path("model.vec"), *Path("model").iterdir()]} == {0o600}
