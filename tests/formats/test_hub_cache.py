"""A stand-in for the hub serves one tiny model into a cache of the test's own."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from helpers import FIXTURES, refused
from sentence_folders import add_modules, dense
from static_folders import write_sentence_model
from tiny_transformers import DIM, TEXTS, edit_json

import firth

NAME = "owner/name"
OF_TRANSFORMERS = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def hub_error(kind, status):
    return kind("refused", response=SimpleNamespace(status_code=status, headers={}, request=None))


class Hub:
    def __init__(self, source, cache):
        self.source = source
        self.cache = cache / "models--owner--name"
        self.revision = "a" * 40
        self.answers = True
        self.failing = None
        self.is_gated = False
        self.weight_counts = None
        self.tags = {}  # each with its commit and its files
        self.asked = []
        self.fetched = []

    @property
    def snapshot(self):
        return self.cache / "snapshots" / self.revision

    @property
    def names(self):
        return [path.relative_to(self.source).as_posix() for path in self.source.rglob("*") if path.is_file()]

    def model_info(self, name, revision, timeout):
        self.asked.append(name)
        if not self.answers:
            raise TimeoutError
        commit, source = self._resolved(revision)
        names = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
        return SimpleNamespace(
            sha=commit, safetensors=self.weight_counts, siblings=[SimpleNamespace(rfilename=name) for name in names]
        )

    def download(self, model, name, revision=None):
        if name == self.failing:
            raise TimeoutError
        if self.is_gated:
            raise hub_error(huggingface_hub.errors.GatedRepoError, 401)
        self.fetched.append(name)
        commit, source = self._resolved(revision)
        target = self.cache / "snapshots" / commit / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if revision != commit:
            ref = self.cache / "refs" / (revision or "main")
            ref.parent.mkdir(parents=True, exist_ok=True)
            ref.write_text(commit)
        return shutil.copy(source / name, target)

    def _resolved(self, revision):
        for tag, (commit, source) in ({None: (self.revision, self.source)} | self.tags).items():
            if revision in (tag, commit):
                return commit, source
        raise hub_error(huggingface_hub.errors.RevisionNotFoundError, 404)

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


def vectors(name=NAME, **options):
    return firth.load(name, precision="float32", **options).embed(TEXTS)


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


@pytest.mark.parametrize("revision", ["v1", "refs/pr/1", "c" * 40])
def test_a_revision_is_loaded_and_cached_beside_the_newest(hub, tiny, tiny_folder, revision):
    hub.tags[revision] = ("c" * 40, tiny_folder("gpt2"))
    for answers in (True, False):
        hub.answers = answers
        np.testing.assert_array_equal(vectors(), vectors(hub.source))
        np.testing.assert_array_equal(vectors(revision=revision), tiny("gpt2").embed(TEXTS))
        np.testing.assert_array_equal(vectors(f"{NAME}@{revision}"), tiny("gpt2").embed(TEXTS))


def test_a_subfolder_is_loaded_with_all_of_its_modules(hub, tiny_folder):
    inner = add_modules(shutil.copytree(tiny_folder("bert"), hub.source / "small/en"), [dense(DIM, 3), dense(3, 2)])
    for answers in (True, False):
        hub.answers = answers
        for found in (vectors(subfolder="small/en/"), vectors(f"{NAME}/small/en")):
            np.testing.assert_array_equal(found, vectors(inner))
    np.testing.assert_array_equal(vectors(hub.source, subfolder="small/en"), vectors(inner))
    assert all(name.startswith("small/en/") for name in hub.fetched)
    (hub.snapshot / "small/en/pool/config.json").unlink()
    with refused("pool/config.json.*Load it once"):
        vectors(subfolder="small/en")


def test_a_dot_names_the_top_folder(hub):
    np.testing.assert_array_equal(firth.load(NAME, subfolder=".").embed("cat"), firth.load(NAME).embed("cat"))


def test_one_file_of_a_network_is_refused_with_the_cure(tiny_folder, write):
    with refused("Give its folder"):
        firth.load(tiny_folder("bert") / "model.safetensors")
    with refused("does not load ONNX"):
        firth.load(write(b"\x08\x09\x12\x05firth", "model.onnx"))
    assert firth.load(write("cat 1 2\n", "words.onnx")).words == ["cat"]


def test_a_static_model_needs_no_config(hub, tmp_path):
    hub.source = write_sentence_model(tmp_path / "static")
    for answers in (True, False):
        hub.answers = answers
        np.testing.assert_array_equal(firth.load(NAME).embed("cat"), firth.load(hub.source).embed("cat"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (NAME, {"revision": "v9"}, "has no revision 'v9'"),
        (
            NAME,
            {"subfolder": "gone"},
            r"owner/name/gone on Hugging Face has no config.json.*These folders have one: '.'\. ",
        ),
        (NAME, {"subfolder": "../up"}, "is a folder within"),
        (NAME, {"revision": 3}, "is a branch, a tag or a commit"),
        (f"{NAME}@v1", {"revision": "v2"}, "names its revision already"),
        (FIXTURES / "v2/bert", {"revision": "v1"}, "is for a Hugging Face id"),
        (FIXTURES / "v2", {"subfolder": "gone"}, "no such folder"),
    ],
    ids=range(7),
)
def test_a_wrong_revision_or_subfolder_is_named(hub, name, options, message):
    with refused(message):
        firth.load(name, **options)


def test_a_gated_model_says_how_to_get_access(hub):
    hub.is_gated = True
    with refused("owner/name is a gated model. Ask for access.*HF_TOKEN"):
        firth.load(NAME)


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("distilgpt2", ["distilbert/distilgpt2"]),
        ("xlm-roberta-base@v1", ["FacebookAI/xlm-roberta-base"]),
        ("all-MiniLM-L6-v2", ["sentence-transformers/all-MiniLM-L6-v2"]),
        ("all-tickets", []),
        ("models/news/vectors.txt", []),
        ("source/1_Pooling/typo", []),
    ],
)
def test_a_short_id_gets_its_owner_and_a_mistyped_path_stays_here(hub, name, asked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hub.answers = False
    with refused("no such file"):
        firth.load(name)
    assert hub.asked == asked


@pytest.mark.parametrize(
    ("file", "changes", "options", "message"),
    [
        ("config.json", {"model_type": "nonesuch"}, {}, "architecture 'nonesuch'"),
        ("config.json", {"model_type": "vit"}, {}, "no model of text"),
        ("config.json", {"model_type": "albert"}, {"precision": "int8"}, "int8 is for"),
        ("config.json", {"model_type": "llama", "auto_map": {"AutoModel": "own.Own"}}, {}, "auto_map"),
        ("config.json", {"hidden_act": "mish"}, {}, "activation 'mish'"),
        ("tokenizer_config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, {}, "BertJapaneseTokenizer"),
        ("adapter_config.json", {"peft_type": "LORA"}, {}, "adapter"),
        ("config_sentence_transformers.json", {"truncate_dim": -1}, {}, "truncate_dim"),
    ],
    ids=range(8),
)
def test_what_cannot_be_loaded_is_refused_before_its_weights_are_fetched(hub, file, changes, options, message):
    edit_json(hub.source / file, **changes)
    with refused(message):
        firth.load(NAME, **options)
    assert "config.json" in hub.fetched
    assert "model.safetensors" not in hub.fetched


def test_a_model_that_cannot_fit_in_memory_is_not_fetched(hub):
    hub.weight_counts = SimpleNamespace(total=10**14)
    with refused("Use a smaller model"):
        firth.load(NAME)
    assert hub.fetched == []


def test_a_model_with_weights_of_another_format_is_refused(hub):
    (hub.source / "model.safetensors").rename(hub.source / "model.gguf")
    with refused("has no model.safetensors or pytorch_model.bin"):
        firth.load(NAME)


@pytest.mark.parametrize(
    "command",
    [
        "embed MODEL texts.txt -o out.npy",
        "similar MODEL cat",
        "analogy MODEL a b c",
        "index MODEL -o out",
        "info MODEL",
        "convert MODEL out",
        "eval MODEL texts.txt",
        "distill MODEL texts.txt -o out",
        "train bert texts.txt --start MODEL -o out",
        "finetune classify MODEL --train texts.txt -o out",
        "info MODEL",
        "convert MODEL out",
    ],
    ids=lambda command: command.split()[0],
)
def test_commands_take_a_revision_and_a_subfolder(hub, cli, write, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a cat", "texts.txt")
    hub.tags["v1"] = ("c" * 40, hub.source)
    with_options = f"{command.replace('MODEL', NAME)} --revision v1 --subfolder gone"
    for line in (with_options, command.replace("MODEL", f"{NAME}/gone@v1")):
        assert "owner/name/gone@v1 on Hugging Face has no config.json" in " ".join(
            cli(*line.split(), fails=True).split()
        )


def test_the_options_are_for_one_model(cli):
    assert "is for one model, not 0" in cli("train", "bert", "a.txt", "-o", "out", "--revision", "v1", fails=True)


@pytest.mark.slow
def test_a_real_short_id_and_its_commit(published):
    commit = huggingface_hub.model_info("distilbert/distilgpt2").sha
    np.testing.assert_array_equal(
        published("distilgpt2").embed("a"), published("distilgpt2", revision=commit).embed("a")
    )
