import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import refused, warned
from tiny_transformers import Oracle
from toy_tasks import TASKS, finetune, records

import firth
from firth.data.labelled import record_sources
from firth.neural.tasks.problems.labels import Classes
from firth.neural.tasks.problems.problem import Example, sequences_of
from firth.neural.tasks.task_network import TaskBatch
from firth.neural.training.rate_schedule import RateSchedule


def examples_of(model, inputs, labelled=True):
    problem = model.parts.network.problem
    columns = problem.columns(labelled=labelled, asked={}, remembered={})
    return problem.examples(record_sources.read(inputs, columns, None), labelled)


def items_of(model, inputs):
    by_example = model.parts.network.items_of(examples_of(model, inputs))
    return list(chain.from_iterable(by_example))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", ["bert", "gpt", "one-hot", "skipgram", "nnlm", "gru", "elmo"])
def test_every_kind_of_model_learns_every_task(tuned, kind, task, tmp_path):
    model = tuned(kind, task)
    test = records(task, 60, seed=1)
    assert firth.evaluate(model, test).score > 0.9
    model.save(tmp_path)
    loaded = firth.load(tmp_path, precision="float32")
    assert (loaded.info(), loaded.predict(test)) == (model.info(), model.predict(test))


def test_frozen_models_are_joined_and_left_as_they_are(base):
    models = [base("skipgram"), base("elmo"), base("bert")]
    before = [model.embed("the cat runs") for model in models]
    tagger = finetune(models, "tag")
    assert firth.evaluate(tagger, records("tag", 60, seed=1)).score > 0.9
    mixes = [encoder["mix"] for encoder in tagger.info()["encoders"]]
    assert [(len(mix), round(sum(mix), 4)) for mix in mixes] == [(1, 1), (3, 1), (2, 1)]
    assert len(set(mixes[1])) == 3
    for model, rows in zip(tagger.encoders, before, strict=True):
        np.testing.assert_array_equal(model.embed("the cat runs"), rows)


@pytest.mark.parametrize("task", TASKS)
def test_several_frozen_models_learn_every_task(base, task, tmp_path):
    model = finetune([base("skipgram"), base("elmo")], task)
    test = records(task, 60, seed=1)
    assert firth.evaluate(model, test).score > 0.9
    model.save(tmp_path)
    assert firth.load(tmp_path).predict(test) == model.predict(test)


@pytest.mark.parametrize("task", ["tag", "pair"])
def test_each_frozen_model_has_states_of_its_own(base, task):
    model = finetune([base("skipgram"), base("elmo")], task, settings={"epochs": 1})
    network = model.parts.network.eval()
    sequences = sequences_of(items_of(model, records(task, 5)))
    before = network.backbone(sequences)[0]
    network.backbone.mixes[1].scale.zero_()
    assert (network.backbone(sequences)[0] != before).any(0).tolist() == [False] * 32 + [True] * 32


def test_a_model_whose_encoders_share_a_bilstm_is_saved_again_as_it_is(tmp_path):
    shared = firth.load(Path(__file__).parents[2] / "fixtures/v1/task-tag")
    test = records("tag", 5)
    shared.save(tmp_path)
    assert firth.load(tmp_path).predict(test) == shared.predict(test)


def test_frozen_features_are_computed_once(base, monkeypatch):
    encode = firth.Vectors.encode
    texts = []

    def encode_and_note(self, some, **options):
        texts.extend(some)
        return encode(self, some, **options)

    monkeypatch.setattr(firth.Vectors, "encode", encode_and_note)
    train = records("classify")
    finetune(base("skipgram"), "classify", train)
    assert len(list(filter(None, texts))) == len({record["text"] for record in train})


def test_fine_tuning_changes_a_copy(base):
    before = base("bert").embed("the cat runs")
    (encoder,) = finetune(base("bert"), "classify").encoders
    np.testing.assert_array_equal(base("bert").embed("the cat runs"), before)
    assert not np.allclose(encoder.embed("the cat runs"), before, atol=0.01)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", ["bert", "gpt", "skipgram"])
def test_a_result_does_not_depend_on_its_batch(tuned, kind, task):
    network = tuned(kind, task).parts.network.eval()
    items = items_of(tuned(kind, task), records(task, 9, seed=2))
    torch.testing.assert_close(network(items)[0], torch.cat([network([x])[0] for x in items]), atol=1e-4, rtol=1e-4)


def test_the_best_epoch_is_kept(base):
    lies = [
        record | {"label": {"Cat": "Dog", "Dog": "Fox"}.get(record["label"], "Cat")}
        for record in records("classify", 50, 1)
    ]
    dev = [record | {"text": record["text"] + " often"} for record in lies]
    model = finetune(base("bert"), "classify", settings={"learning_rate": 0.0005, "batch_size": 8}, dev=dev)
    (run,) = model.info()["history"]
    assert firth.evaluate(model, dev).score == run["dev"]["score"] == max(run["dev_scores"]) > run["dev_scores"][-1]


def test_of_equally_good_epochs_the_last_is_kept(base, monkeypatch):
    def tuned_with_dev_scores(*scores):
        left = list(scores)
        score = Classes.score
        with monkeypatch.context() as patch:
            patch.setattr(Classes, "score", lambda *given: replace(score(*given), score=left.pop(0)))
            model = finetune(base("bert"), "classify", settings={"epochs": 3, "batch_size": 8})
        return model.predict("the cat runs"), model.info()["history"][0]["dev"]

    last = tuned_with_dev_scores(0.1, 0.2, 0.5)
    assert tuned_with_dev_scores(0.5, 0.5, 0.5) == last != tuned_with_dev_scores(0.5, 0.2, 0.1)


def test_a_slow_scoring_of_dev_is_announced(base, monkeypatch, capsys):
    """By this clock a token takes a second to train on. Scoring three times the tokens takes as long."""
    model = base("bert")
    train = records("answer", 160)
    monkeypatch.setattr(RateSchedule, "clock", property(lambda self: self.tokens))
    with warned("also stand in train"):
        finetune(model, "answer", train, {"epochs": 1}, dev=train * 3, progress=True)
    training, scoring = re.findall(r"about ([\d.]+ \w+)", capsys.readouterr().err)
    assert scoring == training


def test_the_seed_fixes_the_split_and_the_result(base):
    first, second, other = (finetune(base("skipgram"), "pair", settings={"epochs": 1}, seed=seed) for seed in (1, 1, 2))
    test = records("pair", 5, seed=1)
    assert first.predict(test) == second.predict(test) != other.predict(test)
    assert first.info()["history"][0].items() >= {"examples": 180, "dev_examples": 20, "dev_in_train": 0}.items()


def test_gpt_can_keep_its_language_loss(base, tmp_path):
    model = finetune(base("gpt"), "classify", settings={"language_weight": 0.5})
    text = "the run cat runs"
    model.encoders[0].export(tmp_path)
    oracle = Oracle(tmp_path)
    network = model.parts.network.train()
    ids = oracle(text)[0]["input_ids"]
    (items,) = network.items_of([Example((text,), "Cat")])
    scores, language_loss = network(items)
    torch.testing.assert_close(language_loss, 0.5 * oracle.model(ids, labels=ids).loss.detach())
    torch.testing.assert_close(network.loss(TaskBatch(items, 1), None)[0], language_loss - scores.log_softmax(1)[0, 0])
    with refused("for a GPT"):
        finetune(base("bert"), "classify", settings={"language_weight": 0.5})


def test_gpt_sums_both_orders_of_a_similarity(tuned):
    one, other = tuned("gpt", "similarity").predict([("the cat", "run fox run"), ("run fox run", "the cat")])
    assert one.score == pytest.approx(other.score, abs=1e-4)


@pytest.mark.parametrize(
    ("sizes", "kept"), [((3, 99), [3, 42]), ((99, 3), [42, 3]), ((60, 99), [22, 23]), ((99,), [46])]
)
def test_the_longer_text_is_shortened(tuned, sizes, kept):
    one = tuned("bert", "pair").parts.network.backbone.joined(*map(np.arange, sizes))
    assert ([len(segment) for segment in one.segments], one.length, one.is_cut) == (kept, 48, True)


def test_shortened_and_repeated_examples_are_counted(base, tuned):
    long = {"premise": "often", "hypothesis": "often" + " run" * 99, "label": "yes"}
    with warned("2 example.*window.*48"):
        assert len(tuned("bert", "pair").predict([long, long, records("pair")[0]])) == 3
    with warned("no word that the model knows"), warned("1 example.*empty text.*example 2"):
        firth.evaluate(tuned("bert", "pair"), [("often", "often", "yes"), ("Total", "", "no")])
    with warned("3 of the 3 dev examples also stand in train"):
        finetune(base("skipgram"), "pair", settings={"epochs": 1}, dev=records("pair", 3))


@pytest.mark.parametrize("kind", ["bert", "gpt", "skipgram"])
def test_long_texts_are_tagged_and_searched_whole(base, kind):
    filler = " ".join(["the runs run"] * 40)
    text = f"{filler} often cat {filler}"
    (tagging,) = finetune(base(kind), "tag", settings={"window": 8}).predict(text)
    assert [(e.text, e.start, e.label) for e in tagging.entities] == [("often cat", len(filler) + 1, "PET")]
    (span,) = finetune(base(kind), "answer", settings={"window": 12}).predict([("never", text)])
    assert (span.text, span.start, span.end) == ("often cat", len(filler) + 1, len(filler) + 10)


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize("kind", ["bert", "gpt", "skipgram"])
def test_any_text_gets_a_result(tuned, kind):
    texts = ["", " ", "\u200b", "Naïve 北京 🙂, don't", "\ud83d x"]
    assert len(tuned(kind, "classify").predict(texts)) == len(texts)
    for text, tagging in zip(texts, tuned(kind, "tag").predict(texts), strict=True):
        assert [text[start:end] for start, end in tagging.offsets] == tagging.words
        assert len(tagging.tags) == len(tagging.words)
    for text, span in zip(texts, tuned(kind, "answer").predict([("", text) for text in texts]), strict=True):
        assert text[span.start : span.end] == span.text


@pytest.mark.parametrize("kind", ["bert", "gpt"])
def test_an_answer_is_whole_words_whatever_the_scores(tuned, kind):
    model = tuned(kind, "answer")
    passage = "Foxcats outrun  dogfoxes, often 3.14 catdogs"
    (example,) = examples_of(model, [("never", passage)], labelled=False)
    (items,) = model.parts.network.items_of([example])
    random = np.random.default_rng(0)
    spans = []
    for _ in range(200):
        scores = [random.normal(size=(item.rows, 2)) for item in items]
        spans.append(model.parts.network.problem.result(example, items, scores))
    assert {span.start for span in spans} == {0, 8, 16, 24, 26, 32, 37}
    assert {span.end for span in spans} == {7, 14, 24, 25, 31, 36, 44}
    assert all(span.start < span.end for span in spans)


def test_a_tagger_of_characters_splits_raw_text_so(write):
    vectors = firth.train(firth.Corpus.from_texts(["我们在北京学习上海"] * 9, tokenizer="characters"), firth.OneHot())
    train = write("我 O\n在 O\n北 B-LOC\n京 E-LOC\n\n上 B-LOC\n海 E-LOC\n我 O\n们 O\n\n" * 40, "example.train")
    (tagging,) = finetune(vectors, "tag", train).predict("我们 在北京")
    assert (tagging.words, tagging.tags) == (list("我们在北京"), ["O", "O", "O", "B-LOC", "I-LOC"])
    assert [(entity.text, entity.start, entity.end) for entity in tagging.entities] == [("北京", 4, 6)]


def test_mistakes_are_refused(base):
    for message, model, options in [
        ("Only a single BERT or GPT", base("skipgram"), {"frozen": False}),
        ("list is empty", [], {}),
        ("hidden.* is for frozen models.*a BERT", base("bert"), {"settings": {"hidden": 8}}),
        ("hidden.* is for frozen models.*a GPT", base("gpt"), {"settings": {"hidden": 8}}),
        ("reads 48 pieces", base("bert"), {"settings": {"window": 64}}),
        ("no use for second_column", base("bert"), {"second_column": "x"}),
        ("precision", base("bert"), {"precision": "int8"}),
    ]:
        with refused(message):
            finetune(model, "classify", **options)
    with refused("firth.Classify"):
        firth.finetune(base("bert"), firth.BERT(), train=[])


def test_a_frozen_transformer_takes_hidden(base):
    model = finetune(base("bert"), "classify", settings={"hidden": 8, "epochs": 1}, frozen=True)
    assert model.parts.network.head.in_features == 2 * 8


@pytest.mark.parametrize(("name", "value"), [("layer", 0), ("rule", "3cosmul"), ("restrict", 10), ("subwords", False)])
def test_options_of_word_benchmarks_are_refused_for_a_task_model(tuned, name, value):
    with refused(f"{name}.* is for benchmarks of words.*a task model"):
        firth.evaluate(tuned("bert", "classify"), records("classify", 5), **{name: value})
