import json
import mmap
import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from helpers import random_vectors, refused, run

import firth
from firth.formats import store

FIXTURES = Path(__file__).parents[1] / "fixtures"

DIE_DURING_SAVE = """
import os, sys, firth
import filelock
vectors = firth.Vectors(["new"], [[1.0]])
left = int(sys.argv[2])
def count_down(event, arguments):
    global left
    if event in ("open", "os.rename", "os.remove", "os.mkdir", "os.chmod"):
        left -= 1
        if left < 0:
            os._exit(9)
sys.addaudithook(count_down)
vectors.save(sys.argv[1], overwrite=True)
os._exit(0)
"""


def test_a_model_comes_back_whole_and_mapped(trained, tmp_path):
    trained.save(tmp_path / "model")
    loaded = firth.load(tmp_path / "model")
    assert loaded.words == trained.words
    assert loaded.info() == trained.info()
    np.testing.assert_array_equal(loaded.counts, trained.counts)
    np.testing.assert_array_equal(loaded.matrix, trained.matrix)
    assert loaded.predict_word("cat") == trained.predict_word("cat")
    assert isinstance(loaded.parts.storage.values.base, mmap.mmap)
    assert len({path.stat().st_mode for path in (tmp_path / "model").iterdir()}) == 1


def test_any_word_can_be_stored(tmp_path):
    words = ["a b", "line\nend", "\0", "", '"', "\ud83d", "nan", "</s>"]
    random_vectors(words).save(tmp_path)
    assert firth.load(tmp_path).words == words


@pytest.mark.filterwarnings("ignore:.*no word that the model knows")
@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("v*/*/")), ids=lambda path: f"{path.parent.name}-{path.name}")
def test_models_of_every_format_version_still_open(folder):
    expected = json.loads(folder.with_suffix(".json").read_text("utf-8"))
    model = firth.load(folder, precision="float32")
    if "hits" in expected:
        for mode, scores in expected["hits"].items():
            hits = model.search(expected["query"], mode=mode)
            assert {hit.id: hit.score for hit in hits} == pytest.approx(scores, abs=1e-4)
        assert model.duplicates() == expected["duplicates"]
        return
    if "result" in expected:
        found = json.dumps(asdict(model.predict(expected["inputs"])[0]))
        assert json.loads(found, parse_float=lambda text: pytest.approx(float(text), abs=1e-4)) == expected["result"]
        return
    assert model.words == expected["words"]
    embedding = model.embed(expected["text"], pooling=expected.get("pooling", "sif"))[0]
    np.testing.assert_allclose(embedding, expected["embedding"], atol=1e-5)
    if "perplexity" in expected:
        assert model.perplexity(expected["text"]).perplexity == pytest.approx(expected["perplexity"], rel=1e-4)
    if "predicted" in expected:
        assert dict(model.predict_word(expected["text"], 3)) == pytest.approx(expected["predicted"], rel=1e-4)


@pytest.mark.parametrize("exists", [True, False])
def test_a_save_killed_at_any_step_leaves_the_old_model_or_the_new(tmp_path, exists):
    outcomes = []
    for step in range(100):
        folder = tmp_path / str(step)
        if exists:
            random_vectors(["old"]).save(folder)
        status = run(sys.executable, "-c", DIE_DURING_SAVE, folder, step).returncode
        outcomes.append(firth.load(folder).words[0] if folder.exists() else "old")
        random_vectors(["next"]).save(folder, overwrite=True)
        random_vectors(["next"]).save(tmp_path / f"beside-{step}")
        assert (len(list(folder.iterdir())), list(tmp_path.glob(".*"))) == (3, [])
        if status == 0:
            break
    assert outcomes == sorted(outcomes, reverse=True)
    assert (outcomes[5], outcomes[-1]) == ("old", "new")


def test_a_failed_save_keeps_the_old_model(trained, tmp_path, monkeypatch):
    random_vectors(["old"]).save(tmp_path)
    before = sorted(tmp_path.iterdir())

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with refused("No space left"):
        trained.save(tmp_path, overwrite=True)
    assert (firth.load(tmp_path).words, sorted(tmp_path.iterdir())) == (["old"], before)


def test_overwriting_keeps_other_files_and_open_models(trained, tmp_path, write):
    trained.save(tmp_path)
    opened = firth.load(tmp_path)
    notes = write("mine", "notes.txt")
    with refused("--overwrite"):
        opened.save(tmp_path)
    opened.save(tmp_path, overwrite=True)
    random_vectors(["new"]).save(tmp_path, overwrite=True)
    assert (firth.load(tmp_path).words, notes.read_text(), len(list(tmp_path.iterdir()))) == (["new"], "mine", 4)
    assert opened.predict_word("cat") == trained.predict_word("cat")


def test_what_is_not_a_model_is_never_replaced(trained, write):
    precious = write("precious", "folder/thesis.txt")
    for target in (precious, precious.parent):
        with refused("not a firth model"):
            trained.save(target, overwrite=True)
    assert precious.read_text() == "precious"


def test_lookups_need_no_training_file(trained, tmp_path):
    trained.save(tmp_path)
    next(tmp_path.glob("training-*")).unlink()
    assert firth.load(tmp_path).most_similar("cat") == trained.most_similar("cat")
    with refused("output weights"):
        firth.load(tmp_path).predict_word("cat")


def test_a_newer_format_is_refused_by_name(tmp_path, write):
    write('{"format_version": 99}', "firth.json")
    with refused("version 99.*Upgrade"):
        firth.load(tmp_path)


@pytest.mark.parametrize("name", ["v1/negative", "v1/one-hot", "v1/fasttext", "v1/distilled", "v1/int8"])
def test_vectors_of_version_1_come_back_alike_from_a_new_save(name, tmp_path):
    old = firth.load(FIXTURES / name)
    old.save(tmp_path)
    new = firth.load(tmp_path)
    assert new.info() == old.info()
    np.testing.assert_array_equal(new.embed([old.words[:3]]), old.embed([old.words[:3]]))


@pytest.mark.parametrize("name", ["v1/negative", "runs/v1/corpus"])
def test_a_replaced_save_of_version_1_leaves_no_file(name, trained, topics, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "old")
    old_files = set(os.listdir(folder))
    assert any(file.startswith("training-") for file in old_files)
    replacement = topics if "corpus" in name else trained
    replacement.save(folder, overwrite=True)
    assert old_files & set(os.listdir(folder)) == {"firth.json"}
    assert set(folder.iterdir()) <= set(store.files_of(folder))


@pytest.mark.parametrize("name", ["v1/negative", "runs/v1/corpus", "runs/v1/skipgram"])
def test_a_removed_save_of_version_1_leaves_nothing(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "old")
    store.remove(folder, store.save_name(folder))
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ({"kind": "hologram"}, "unknown kind 'hologram'. Upgrade firth"),
        ({"kind": ["vectors"]}, "damaged.*does not name its kind"),
        ({}, "damaged.*does not name its kind"),
    ],
)
def test_an_unknown_or_missing_kind_is_refused_by_name(cli, tmp_path, version, kind, message):
    random_vectors().save(tmp_path)
    manifest = json.loads((tmp_path / "firth.json").read_text())
    del manifest["kind"]
    (tmp_path / "firth.json").write_text(json.dumps(manifest | kind | {"format_version": version}))
    with refused(message):
        firth.load(tmp_path)
    assert "kind" in cli("info", tmp_path, fails=True)


@pytest.mark.parametrize("part", ["firth.json", "words-*", "vectors-*"])
def test_a_damaged_model_is_refused(trained, tmp_path, part):
    trained.save(tmp_path)
    path = next(tmp_path.glob(part))
    path.write_bytes(path.read_bytes()[:-20])
    with refused("damaged"):
        firth.load(tmp_path)
