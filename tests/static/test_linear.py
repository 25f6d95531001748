import copy
import json
import pickle
import sys

import numpy as np
import pytest
from helpers import FIXTURES, random_vectors, refused, run, warned
from tickets import CUES, probabilities, texts_of, tickets, tickets_with_several_labels

import firth
from firth.models.linear import text_blocks
from firth.static import linear
from firth.static.svm import design, folds, tuning

NEW = tickets(90, seed=1)
TEXTS = texts_of(NEW)


def trained(examples, model=None, multi_label=False, **options):
    return firth.finetune(model, firth.Classify(multi_label=multi_label), train=examples, **options)


@pytest.fixture(scope="module")
def sorter():
    return trained(tickets(noise=0.1))


@pytest.mark.parametrize("labels", [tuple(CUES), ("billing", "login")])
def test_it_learns_english_and_chinese(labels):
    model = trained(tickets(labels=labels))
    assert firth.evaluate(model, tickets(60, seed=1, labels=labels)).score == 1
    results = model.predict(["Where are my INVOICES?", "我忘了密码怎么办", "请问发票呢"])
    assert [result.label for result in results] == ["billing", "login", "billing"]
    assert sum(results[0].probabilities.values()) == pytest.approx(1)


def test_probabilities_are_calibrated():
    results = trained(tickets(1500, noise=0.45)).predict(TEXTS)
    assert np.mean([result.probability for result in results]) == pytest.approx(1 - 0.45 * 2 / 3, abs=0.05)


def test_noisy_labels_get_a_stronger_penalty():
    clean, noisy = (trained(tickets(600, noise=noise)).info()["strengths"] for noise in (0, 0.6))
    assert sum(noisy.values()) < sum(clean.values()) / tuning.STEP


def test_several_labels():
    model = trained(tickets_with_several_labels(), multi_label=True)
    assert firth.evaluate(model, tickets_with_several_labels(100, seed=1)).score > 0.97
    assert sorted(model.predict("my parcel and my password")[0].labels) == ["login", "shipping"]
    assert len(model.info()["thresholds"]) == len(CUES)


def test_the_seed_decides_the_model_and_the_threads_do_not():
    examples = [(f"{text} w{number % 40}", f"label {number % 40}") for number, (text, _) in enumerate(tickets(200))]
    texts = texts_of(examples)
    runs = ({"threads": 1}, {"threads": 3}, {"threads": 1, "seed": 9})
    one, three, other = (probabilities(trained(examples, **options), texts) for options in runs)
    assert np.array_equal(one, three)
    assert not np.array_equal(one, other)


def test_the_size_of_blocks_changes_nothing(sorter, monkeypatch):
    expected = probabilities(sorter, TEXTS)
    monkeypatch.setattr(text_blocks, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(design, "WORDS_AT_ONCE", 7)
    np.testing.assert_allclose(probabilities(trained(tickets(noise=0.1)), TEXTS), expected, atol=1e-4)
    np.testing.assert_allclose(probabilities(sorter, TEXTS[5:6]), expected[5:6], atol=1e-6)


def test_much_data_is_sampled_for_tuning_and_still_learnt_whole(monkeypatch):
    monkeypatch.setattr(folds, "MOST_HELD_OUT", 20)
    monkeypatch.setattr(folds, "ENOUGH_HELD_OUT", 10)
    monkeypatch.setattr(tuning, "MOST_LABELS", 3)
    monkeypatch.setattr(tuning, "MOST_PRODUCTS", 1)
    monkeypatch.setattr(tuning, "LEAST_TEXTS", 30)
    examples = [(f"k{number % 6} own{number}x", f"label {number % 6}") for number in range(300)]
    model = trained(examples)
    assert model.info()["history"][0]["dev_examples"] == 20
    assert firth.evaluate(model, [(text.split()[1], label) for text, label in examples]).score > 0.9


def test_many_labels_keep_the_commonest_features(monkeypatch):
    monkeypatch.setattr(linear, "MOST_WEIGHTS", 900)
    monkeypatch.setattr(linear, "LEAST_FEATURES", 1)
    model = trained([(f"{label} own{number}x", label) for number, (_, label) in enumerate(tickets())])
    assert model.info()["features"] == 300
    assert [result.label for result in model.predict(list(CUES))] == list(CUES)


def test_one_example_of_a_label_is_enough():
    model = trained([("my parcel is lost", "shipping"), ("a wrong invoice", "billing")])
    assert model.info()["history"][0]["dev"] is None
    (result,) = model.predict("lost parcel")
    assert result.label == "shipping"
    assert 0.5 < result.probability < 0.99
    with warned("Only one example"):
        model = trained([*tickets(), ("close my account", "closing")])
    assert model.predict("close my account")[0].label == "closing"


def test_texts_that_say_nothing_of_each_other_are_still_learnt():
    examples = [(chr(ord("a") + number) * 3, "common" if number % 3 else "rare") for number in range(20)]
    assert firth.evaluate(trained(examples), examples).score == 1


def test_three_texts_with_several_labels_are_learnt():
    examples = [
        ("my parcel is late", ["shipping"]),
        ("the invoice is wrong", ["billing"]),
        ("a wrong invoice for a late parcel", ["billing", "shipping"]),
    ]
    assert firth.evaluate(trained(examples, multi_label=True), examples).score == 1


def test_copies_in_another_letter_case_are_held_out_together():
    examples = tickets(90, noise=0.6)
    copies = [(spelled(f"{text} a"), label) for text, label in examples for spelled in (str.lower, str.upper)]
    assert trained(copies).info()["history"][0]["dev"]["score"] < 0.7


def test_info_shows_the_held_out_score(sorter, cli, tmp_path):
    sorter.save(tmp_path / "model")
    assert f"dev_scores {sorter.info()['history'][0]['dev']['score']:.4g}" in cli("info", tmp_path / "model")


def test_dev_examples_tune_but_are_not_learnt():
    dev = [*NEW, ("zebra zebra", "billing")]
    model = trained(tickets(), dev=dev)
    assert model.info()["history"][0]["dev"]["score"] == pytest.approx(firth.evaluate(model, NEW).score, abs=0.02)
    assert model.info()["features"] == trained(tickets()).info()["features"]
    with warned("no word that the model knows"):
        model.predict("zebra")
    with warned("not in train"):
        model = trained(tickets(), dev=[*NEW, ("my cat", "pets")])
    assert firth.evaluate(model, NEW).score == 1


def test_texts_that_say_nothing_are_told():
    with refused("No training text has a word"), warned("empty text"):
        trained([("", "a"), (" ", "b")])
    with warned("no better than always guessing"):
        trained([(f"the same {number}", "rare" if number % 10 == 0 else "common") for number in range(1000, 4000, 31)])


@pytest.mark.parametrize("text", ["", "?", "zzz qqq", "天气很好,"])
def test_an_unknown_text_is_a_guess(sorter, text):
    with warned("1 of 3 input.*The first is input 2"):
        results = sorter.predict(["refund", text, "密"])
    assert np.isfinite(results[1].probability)


def test_a_models_vectors_carry_over_to_unseen_words(tmp_path):
    words = [f"w{number}" for number in range(400)]
    sides = np.random.default_rng(0).integers(2, size=len(words))
    matrix = 5 + random_vectors(words).matrix / 4
    matrix[:, 0] += sides * 2
    examples = [(word, "ab"[side]) for word, side in zip(words, sides, strict=True)]
    model = trained(examples[:300], firth.Vectors(words, matrix))
    assert firth.evaluate(model, examples[300:]).score > 0.95
    assert model.predict("w350", explain=True)[0].evidence[0].ngram == "(the text's vector)"

    model.shrink(precision="int8").save(tmp_path / "small")
    small = firth.load(tmp_path / "small")
    assert small.encoders[0].info()["precision"] == "int8"
    assert firth.evaluate(small, examples[300:]).score > 0.95


@pytest.mark.filterwarnings("ignore:The model reads")
def test_a_transformer_is_saved_with_its_head(tmp_path):
    model = trained(tickets(60), firth.load(FIXTURES / "v2/bert"), head="linear")
    model.save(tmp_path / "model")
    np.testing.assert_allclose(probabilities(firth.load(tmp_path / "model"), TEXTS), probabilities(model, TEXTS))


def test_one_hot_vectors_add_nothing():
    one_hot = firth.train(firth.Corpus.from_texts(TEXTS, min_count=1), firth.OneHot())
    np.testing.assert_array_equal(*(probabilities(trained(tickets(), model), TEXTS) for model in (one_hot, None)))


def test_the_evidence_is_the_cue(sorter):
    results = sorter.predict(["please help with my Refund today", "请问我的快递"], explain=True)
    assert [(own.evidence[0].label, own.evidence[0].ngram) for own in results] == [
        ("billing", "refund"),
        ("shipping", "快递"),
    ]


@pytest.mark.parametrize("labels", [tuple(CUES), ("billing", "login")])
def test_the_weights_of_a_texts_ngrams_add_up_to_its_logit(labels):
    model = trained(tickets(noise=0.3, labels=labels))
    logits = np.log(probabilities(model, TEXTS))
    weights = model._ngram_weights(TEXTS, [["login"]] * len(TEXTS))
    bias = model.parts.contrasts(model.parts.bias[None])[0, 1]
    np.testing.assert_allclose(
        [sum(added.values()) + bias for (added,) in weights], logits[:, 1] - logits.mean(axis=1), atol=1e-4
    )


def test_copies_predict_the_same(sorter, tmp_path):
    sorter.save(tmp_path / "model")
    loaded = firth.load(tmp_path / "model")
    for other in (loaded, copy.deepcopy(sorter), pickle.loads(pickle.dumps(loaded))):
        assert other.predict(TEXTS) == sorter.predict(TEXTS)
        assert other.info() == json.loads(json.dumps(sorter.info()))


def test_convert_shrinks_it(sorter, cli, tmp_path):
    sorter.save(tmp_path / "model")
    said = cli("convert", tmp_path / "model", tmp_path / "small", "--precision=int8", "--max-features=400")
    assert "400 features in int8" in said
    small = firth.load(tmp_path / "small")
    assert small.info()["parameters"] == 401 * len(CUES)
    assert firth.evaluate(small, NEW).score > 0.97
    np.testing.assert_allclose(
        probabilities(sorter.shrink(precision="int8"), TEXTS), probabilities(sorter, TEXTS), atol=0.01
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["out", "--dim=3"], "Leave it out for a classifier"),
        (["out", "--max-features=0"], "max_features"),
        (["out.onnx"], "only in the firth format"),
        (["out.vec"], "only in the firth format"),
    ],
)
def test_convert_refuses_what_does_not_apply(sorter, cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    sorter.save("model")
    assert cause in cli("convert", "model", *arguments, fails=True)


def test_max_features_is_refused_for_other_models(cli, tmp_path):
    said = cli("convert", FIXTURES / "v2/glove", tmp_path / "out", "--max-features=5", fails=True)
    assert "classifier of n-grams" in said


def test_a_save_whose_labels_do_not_fit_is_refused(sorter, tmp_path):
    sorter.save(tmp_path / "model")
    manifest = tmp_path / "model/firth.json"
    settings = json.loads(manifest.read_text())
    settings["facts"]["labels"].append("extra")
    manifest.write_text(json.dumps(settings))
    with refused("damaged"):
        firth.load(tmp_path / "model")


def test_the_commands_need_no_pytorch_and_a_short_text_no_compiler(write, tmp_path):
    train = write("text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in tickets()), "train.tsv")
    program = "import sys, firth.cli\ntry: firth.cli.main()\nfinally: print({'torch', 'numba'} & set(sys.modules))"
    trained = run(sys.executable, "-c", program, "finetune", "classify", "--train", train, "-o", tmp_path / "model")
    assert trained.stdout.endswith("{'numba'}\n"), trained.stderr
    predicted = run(sys.executable, "-c", program, "predict", tmp_path / "model", "-", "--explain", input="a refund")
    assert "billing" in predicted.stdout
    assert predicted.stdout.endswith("set()\n"), predicted.stderr
