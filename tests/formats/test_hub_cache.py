"""A stand-in for the hub serves one tiny model into a cache of the test's own."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from helpers import refused
from tiny_transformers import TEXTS, edit_json

import firth

NAME = "owner/name"
OF_TRANSFORMERS = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


class Hub:
    def __init__(self, source, cache):
        self.source = source
        self.cache = cache / "models--owner--name"
        self.revision = "a" * 40
        self.answers = True
        self.failing = None

    @property
    def snapshot(self):
        return self.cache / "snapshots" / self.revision

    @property
    def names(self):
        return [path.relative_to(self.source).as_posix() for path in self.source.rglob("*") if path.is_file()]

    def model_info(self, name, revision, timeout):
        if not self.answers:
            raise TimeoutError
        return SimpleNamespace(sha=self.revision, siblings=[SimpleNamespace(rfilename=name) for name in self.names])

    def download(self, model, name, revision=None):
        if name == self.failing:
            raise TimeoutError
        (self.snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        if revision is None:
            (self.cache / "refs").mkdir(exist_ok=True)
            (self.cache / "refs/main").write_text(self.revision)
        return shutil.copy(self.source / name, self.snapshot / name)

    def fill(self, names, absent=()):
        """As another tool would. The hub is then out of reach."""
        for name in names:
            self.download(NAME, name)
        for name in absent:
            note = self.cache / ".no_exist" / self.revision / name
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
        self.answers = False


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """Its model has sentence-transformers' modules, and vectors of unit length."""
    replace(tiny("bert").parts, pooling={"rule": "cls", "unit": True}).export(tmp_path / "source", False)
    hub = Hub(tmp_path / "source", tmp_path / "cache")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "model_info", hub.model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.download)
    return hub


def vectors(name=NAME):
    return firth.load(name, precision="float32").embed(TEXTS)


@pytest.mark.parametrize("absent", [[], ["added_tokens.json", "chat_template.jinja"]], ids=["no-notes", "notes"])
def test_transformers_cache_is_refused_until_firth_has_completed_it(hub, absent):
    edit_json(hub.source / "config.json", architectures=["BertModel"])
    hub.fill(OF_TRANSFORMERS, absent)
    with refused("modules.json"):
        firth.load(NAME)
    for answers in (True, False):
        hub.answers = answers
        np.testing.assert_array_equal(vectors(), vectors(hub.source))


def test_no_file_can_be_missed_in_silence(hub):
    expected = vectors()
    hub.answers = False
    for path in [path for path in hub.snapshot.rglob("*") if path.is_file()]:
        aside = path.rename(hub.cache / "aside")
        with pytest.raises(firth.FirthError):
            vectors()
        aside.rename(path)
    np.testing.assert_array_equal(vectors(), expected)


def test_a_list_of_the_revisions_files_settles_it(hub):
    hub.fill(hub.names)
    edit_json(hub.cache / "trees" / f"{hub.revision}.json", files={name: {} for name in hub.names})
    np.testing.assert_array_equal(vectors(), vectors(hub.source))
    (hub.snapshot / "modules.json").unlink()
    with refused("modules.json"):
        firth.load(NAME)


def test_an_update_that_breaks_off_leaves_the_earlier_revision(hub):
    expected = vectors()
    hub.revision = "b" * 40
    hub.failing = "modules.json"
    with refused("could not be downloaded"):
        firth.load(NAME)
    hub.answers = False
    np.testing.assert_array_equal(vectors(), expected)


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        (["config.json", "model.safetensors", "vocab.txt"], "modules.json"),
        (OF_TRANSFORMERS, "modules.json"),
        ([*OF_TRANSFORMERS, "modules.json", "1_Pooling/config.json"], "sentence_bert_config.json"),
    ],
    ids=["vocabulary", "tokenizer", "some-modules"],
)
def test_a_cache_without_notes_is_never_guessed_to_be_whole(hub, tiny_folder, names, missing):
    shutil.copy(tiny_folder("bert") / "vocab.txt", hub.source)
    hub.fill(names)
    with refused(f"{missing}.*Load it once with a network"):
        firth.load(NAME)
