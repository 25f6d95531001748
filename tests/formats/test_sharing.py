"""Several writers and readers of one output, and what a dead one leaves."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import FIRTH, random_vectors, refused, topic_lines

import firth
from firth.base.files import BLOCK_BYTES
from firth.formats import store
from firth.formats.checkpoint_folder import open_checkpoints
from firth.formats.saving import drafts, outputs
from firth.formats.saving.checksums import MappedFile
from firth.runtime.checkpoints import BY_TIME

SAVE_OFTEN = """
import sys, numpy, firth
number = int(sys.argv[2])
vectors = firth.Vectors([f"{number}-{i}" for i in range(500)], numpy.full((500, 20), number))
for _ in range(int(sys.argv[3])):
    vectors.save(sys.argv[1], overwrite=True)
"""
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def hidden(folder):
    return sorted(path.name for path in folder.rglob(".*"))


@contextmanager
def started(*command):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_two_processes_save_over_one_model_while_a_third_loads_it(tmp_path):
    folder = tmp_path / "model"
    firth.Vectors(["0-0"], [[0]]).save(folder)
    seen = set()
    deadline = time.monotonic() + 120
    command = sys.executable, "-c", SAVE_OFTEN, folder
    with started(*command, 1, 200) as first, started(*command, 2, 200) as second:
        while None in (first.poll(), second.poll()):
            assert time.monotonic() < deadline
            model = firth.load(folder)
            number = int(model.words[0][0])
            assert (model.matrix == number).all()
            seen.add(number)
        assert (first.returncode, second.returncode) == (0, 0)
    assert seen >= {1, 2}
    assert (len(list(folder.iterdir())), hidden(tmp_path)) == (3, [])


@pytest.mark.parametrize("part", ["words", "vectors", "training"])
def test_a_load_that_a_save_overtakes_gets_the_new_model_whole(trained, tmp_path, monkeypatch, part):
    trained.save(tmp_path)
    expected = trained.align(random_vectors(trained.words, trained.dim))
    unsaved = [expected]
    open_file = MappedFile.open

    def save_first(path, checksum=None):
        if unsaved and path.name.startswith(part):
            unsaved.pop().save(tmp_path, overwrite=True)
        return open_file(path, checksum)

    monkeypatch.setattr(MappedFile, "open", save_first)
    loaded = firth.load(tmp_path)
    np.testing.assert_array_equal(loaded.matrix, expected.matrix)
    assert loaded.predict_word("cat") == expected.predict_word("cat")


@pytest.mark.parametrize("format", ["firth", "word2vec-binary"])
def test_of_many_writers_of_a_new_output_one_succeeds(tmp_path, format):
    def export(number):
        try:
            firth.Vectors([f"w{number}"], [[1]]).export(tmp_path / "out", format)
        except FileExistsError:
            return None
        return f"w{number}"

    with ThreadPoolExecutor(8) as pool:
        saved = list(filter(None, pool.map(export, range(8), timeout=120)))
    assert saved == firth.load(tmp_path / "out").words
    assert hidden(tmp_path) == []


def test_a_file_that_another_program_made_meanwhile_stays(tmp_path, write):
    with refused("already exists"), outputs.writing(tmp_path / "out", overwrite=False):
        theirs = write("theirs", "out")
    assert theirs.read_text() == "theirs"


def test_a_second_run_is_refused_before_its_work(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(drafts, "PATIENCE", 0.1)
    with drafts.sole_writer(tmp_path / "out", waits=False) as lock:
        pass  # only to learn the lock's name
    with started(*FIRTH, "train", "one-hot", "-", "-o", tmp_path / "out") as first:
        wait_for(lock.exists)
        time.sleep(0.05)  # the file is made just before it is locked
        assert "Another run is writing" in cli("train", "one-hot", "missing.txt", "-o", tmp_path / "out", fails=True)
        first.communicate("\n".join(topic_lines()), timeout=120)
    assert (len(firth.load(tmp_path / "out")), hidden(tmp_path)) == (24, [])


@needs_signals
@pytest.mark.parametrize("number", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_no_draft_outlasts_the_next_run_and_a_live_one_is_left_alone(trained, tmp_path, number):
    number = getattr(signal, number)
    trained.save(tmp_path / "model")
    with started(*FIRTH, "embed", tmp_path / "model", "-", "-o", tmp_path / "out.npy") as process:
        process.stdin.write("cat dog\n" * (BLOCK_BYTES // 2))  # a draft is made once the first blocks are read
        process.stdin.flush()
        wait_for(lambda: any(tmp_path.glob(".firth-*-*.tmp/file")))
        live = hidden(tmp_path)
        trained.save(tmp_path / "other")
        assert hidden(tmp_path) == live
        process.send_signal(number)
        status = process.wait(60)
    if number == signal.SIGKILL:
        assert hidden(tmp_path) == live
        trained.save(tmp_path / "next")
    else:
        assert status == 128 + number
    assert (hidden(tmp_path), (tmp_path / "out.npy").exists()) == ([], False)


def test_a_draft_of_version_1_goes_too(trained, tmp_path, write):
    write("", ".firth-0123456789ab.tmp")
    write("", ".firth-0123456789ac.tmp/firth.json")
    write("mine", ".firth-notes.tmp")
    trained.save(tmp_path / "model")
    assert hidden(tmp_path) == [".firth-notes.tmp"]


def test_a_finished_run_leaves_the_checkpoint_of_another(tmp_path):
    first = open_checkpoints(tmp_path / "c", minutes=None, resume=False, verbose=False)
    second = open_checkpoints(tmp_path / "c", minutes=None, resume=False, verbose=False)
    first.save(dict, 0.25, BY_TIME)
    second.save(dict, 0.5, BY_TIME)
    first.finish()
    assert store.load(tmp_path / "c").settings["done"] == 0.5
    second.finish()
    assert list(tmp_path.iterdir()) == []


def test_an_export_that_is_cut_off_is_refused_and_can_be_made_again(tiny, tmp_path, monkeypatch):
    import transformers

    tiny("bert").export(tmp_path)
    replace = os.replace

    def die_at_the_weights(source, target):
        if os.path.basename(target) == "model.safetensors":
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", die_at_the_weights)
        tiny("gpt2").export(tmp_path, overwrite=True)
    monkeypatch.setattr("firth.formats.huggingface.export_folder.PATIENCE", 0)
    with refused("cut off"):
        firth.load(tmp_path)
    with pytest.raises(ValueError, match="unfinished-export"):
        transformers.AutoConfig.from_pretrained(tmp_path)
    tiny("gpt2").export(tmp_path)
    assert firth.load(tmp_path).info()["method"] == "gpt"


def test_a_load_that_an_export_overtakes_starts_again(tiny, tmp_path):
    from firth.formats.huggingface.export_folder import read_one_export

    tiny("bert").export(tmp_path)
    families = []

    def read(folder):
        families.append(json.loads((folder / "config.json").read_text())["model_type"])
        if len(families) == 1:
            tiny("gpt2").export(folder, overwrite=True)
        return families[-1]

    assert read_one_export(tmp_path, read) == "gpt2"


def test_an_export_that_the_user_trained_on_is_theirs(tiny, tmp_path):
    import transformers

    tiny("bert").export(tmp_path / "export")
    theirs = transformers.AutoModel.from_pretrained(tmp_path / "export")
    theirs.embeddings.word_embeddings.weight.data += 1
    theirs.save_pretrained(tmp_path / "theirs")
    with refused("not firth's export"):
        tiny("bert").export(tmp_path / "theirs", overwrite=True)
