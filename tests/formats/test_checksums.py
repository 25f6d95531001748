import pickle

import pytest
from helpers import refused, topic_lines

import firth
from firth.formats import store

WHOLE_READS = {
    "info": lambda model, folder: model.info(),
    "matrix": lambda model, folder: model.matrix,
    "neighbours": lambda model, folder: model.most_similar("cat"),
    "sif": lambda model, folder: model.embed("cat", pooling="sif"),
    "save": lambda model, folder: model.save(folder / "copy"),
    "pickle": lambda model, folder: pickle.dumps(model),
    "export": lambda model, folder: model.export(folder / "copy.bin"),
    "shrink": lambda model, folder: model.shrink(max_words=3),
    "align": lambda model, folder: model.align(model),
    "start": lambda model, folder: firth.train(topic_lines(), firth.CBOW(), start=model),
}


def zero_the_end(folder, part):
    (path,) = folder.glob(f"{part}-*")
    content = path.read_bytes()
    path.write_bytes(content[:-200] + bytes(200))


@pytest.mark.parametrize("part", ["vectors", "training"])
def test_zeroed_weights_are_refused(trained, tmp_path, part):
    trained.save(tmp_path)
    zero_the_end(tmp_path, part)
    with refused(f"damaged: {part}-.*checksum"):
        firth.load(tmp_path)


def test_a_changed_word_is_refused(trained, tmp_path):
    trained.save(tmp_path)
    (path,) = tmp_path.glob("words-*")
    path.write_bytes(path.read_bytes().replace(b"cat", b"bat"))
    with refused("checksum"):
        firth.load(tmp_path)


@pytest.mark.parametrize("use", WHOLE_READS)
def test_a_large_model_is_checked_when_it_is_read_whole(trained, tmp_path, monkeypatch, use):
    monkeypatch.setattr(store, "MOST_CHECKED_VECTORS", 0)
    trained.save(tmp_path)
    zero_the_end(tmp_path, "vectors")
    model = firth.load(tmp_path)
    assert model[trained.words[0]].tolist() == trained.matrix[0].tolist()
    with refused("checksum"):
        WHOLE_READS[use](model, tmp_path)


def test_large_output_weights_are_checked_when_they_are_used(trained, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(store, "MOST_CHECKED_SECTION", 0)
    trained.save(tmp_path)
    zero_the_end(tmp_path, "training")
    model = firth.load(tmp_path)
    assert model.most_similar("cat") == trained.most_similar("cat")
    with refused("checksum"):
        model.predict_word("cat")
    assert "checksum" in cli("info", tmp_path, fails=True)


def test_networks_and_corpora_are_checked_at_any_size(tiny, topics, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_CHECKED_VECTORS", 0)
    monkeypatch.setattr(store, "MOST_CHECKED_SECTION", 0)
    tiny("bert").save(tmp_path / "bert")
    zero_the_end(tmp_path / "bert", "vectors")
    with refused("checksum"):
        firth.load(tmp_path / "bert")
    topics.save(tmp_path / "corpus")
    zero_the_end(tmp_path / "corpus", "text")
    with refused("checksum"):
        firth.Corpus.read(tmp_path / "corpus", lowercase=False)
    zero_the_end(tmp_path / "corpus", "vectors")
    with refused("checksum"):
        firth.Corpus.read(tmp_path / "corpus")
