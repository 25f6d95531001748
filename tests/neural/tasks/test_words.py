"""The words that task models and transformers find in raw text, under the rules that they were made with."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from toy_tasks import corpus, finetune

import firth
from firth.base.options import RULES
from firth.models.vectors.storage import unit
from firth.neural.tasks.features import Features

FIXTURES = Path(__file__).parents[2] / "fixtures"
OLD = FIXTURES / "words/v1"
EXPECTED = json.loads((OLD / "expected.json").read_bytes())
TEXT = "the 2019,2020 T恤"
FIRST_WORDS = ["the", "2019,2020", "T", "恤"]
WORDS = ["the", "2019", "2020", "T恤"]
TAGGED_WORDS = ["the", "2019", ",", "2020", "T恤"]

pytestmark = pytest.mark.filterwarnings("ignore:The model reads")


def assert_same_directions(found, expected):
    np.testing.assert_allclose(unit(found[:, 0].astype(float)), unit(np.array(expected, float)), atol=1e-3)


def features(models, text):
    (units,) = Features(models, RULES).read([text])
    return units


def test_frozen_features_have_the_long_words_of_imported_vectors():
    vectors = firth.load(OLD / "vectors.txt")
    text = "自然语言处理，T恤 e-mail"
    units = features([vectors], text)
    assert [text[start:end] for start, end in units.offsets] == ["自然语言处理", "，", "T恤", "e-mail"]
    assert_same_directions(units.values["0"][[0, 2, 3]], vectors[["自然语言处理", "T恤", "e-mail"]])


def test_a_word_is_looked_up_as_the_vocabulary_spells_it():
    vectors = firth.Vectors(["New_York", "new", "york"], np.eye(3))
    assert features([vectors], "New York").values["0"].reshape(-1, 3).argmax(1).tolist() == [0]


def test_each_of_several_models_finds_its_own_words():
    long = firth.load(OLD / "vectors.txt")
    short = firth.Vectors(["e", "mail", "自然语言", "处理"], np.eye(4))
    found = features([long, short], "e-mail 自然语言处理").values["1"]
    assert_same_directions(found, [[1, 1, 0, 0], [0, 0, 1, 1]])
    found = features([short, long], "自然语言处理").values["1"]
    assert_same_directions(found, long[["自然语言处理"] * 2])


def classify(**options):
    task = firth.Classify(epochs=4, hidden=2, batch_size=4, learning_rate=0.05, dropout=0.0)
    train = list(zip(EXPECTED, "abab", strict=True)) * 4
    return firth.finetune(OLD / "vectors.txt", task, train=train, threads=1, **options)


def shares(model):
    return [result.probabilities["a"] for result in model.predict(list(EXPECTED))]


@pytest.mark.parametrize("kind", ["classify", "checkpoint"])
def test_an_old_frozen_model_or_run_keeps_its_words_also_when_it_is_saved_again(kind, tmp_path):
    folder = shutil.copytree(OLD / kind, tmp_path / kind)
    model = classify(checkpoint=folder, resume=True) if kind == "checkpoint" else firth.load(folder)
    model.save(tmp_path / "saved")
    assert shares(firth.load(tmp_path / "saved")) == pytest.approx(list(EXPECTED.values()), abs=1e-4)


def test_a_new_frozen_model_knows_the_long_words(tmp_path):
    classify().save(tmp_path)
    assert len(firth.load(tmp_path).predict(["自然语言处理", "T恤"])) == 2  # without the warning of unknown texts


def test_a_tagger_keeps_its_rules(tuned, tmp_path):
    firth.load(FIXTURES / "v1/task-tag").save(tmp_path / "old")
    assert firth.load(tmp_path / "old").predict(TEXT)[0].words == FIRST_WORDS
    tuned("bert", "tag").save(tmp_path / "new")
    assert firth.load(tmp_path / "new").predict(TEXT)[0].words == TAGGED_WORDS


@pytest.mark.parametrize(("rules", "words"), [(1, FIRST_WORDS), (RULES, TAGGED_WORDS)])
def test_a_taggers_export_keeps_them_too(base, rules, words, tmp_path):
    model = finetune(base("bert"), "tag", settings={"epochs": 1})
    network = model.parts.network
    network.problem = replace(network.problem, rules=rules)
    model.export(tmp_path)
    assert firth.load(tmp_path).predict(TEXT)[0].words == words


def test_a_stored_transformer_keeps_its_rules_and_any_other_has_the_new_ones(base, tiny, tmp_path):
    old = firth.load(FIXTURES / "v1/bert")
    trained_on = firth.train(corpus()[:40], firth.BERT(next_sentence=False), start=old, threads=1)
    first_export = firth.load(FIXTURES / "templates/v1/export").encoders[0]
    cases = [(model, FIRST_WORDS) for model in (old, first_export)]
    cases += [(model, WORDS) for model in (base("bert"), tiny("gpt2"), trained_on)]
    for model, words in cases:
        model.save(tmp_path, overwrite=True)
        assert firth.load(tmp_path).encode(TEXT)[0].words == words


def test_senses_are_of_the_models_own_words(tiny):
    assert firth.senses(firth.load(FIXTURES / "v1/bert"), "2019,2020", [TEXT])[0].uses == 1
    assert firth.senses(tiny("bert"), "t恤", [TEXT])[0].uses == 1
    phrased = firth.Corpus.from_texts(["the New York cat"] * 50, dictionary=["new york"])
    model = firth.train(phrased, firth.NNLM(dim=4, epochs=1), threads=1)
    assert firth.senses(model, "new york", ["the New York cat"])[0].uses == 1
