"""`Match`, and `Similarity` by the cosine, on a transformer."""

import copy
import json
import pickle
import shutil

import numpy as np
import pytest
from helpers import refused
from scipy.stats import spearmanr
from sentence_folders import add_modules, dense
from sentence_transformers import SentenceTransformer
from tiny_transformers import DIM, TEXTS
from toy_pairs import pairs, rated

import firth
from firth.neural.sentence.encoder_tuning import is_sentence_encoder
from firth.neural.sentence.pair_tuning import in_order_of
from firth.neural.training.trainer import Trainer
from firth.runtime.checkpoints import Checkpoints

QUICK = {"epochs": 15, "patience": 15, "learning_rate": 0.01, "dropout": 0.0, "batch_size": 16}
EXACT = {"threads": 1, "precision": "float32"}
PROMPTS = {"prompts": {"query": "q ", "passage": "p ", "document": ""}}

pytestmark = pytest.mark.filterwarnings("ignore:.*also stand in train")


@pytest.fixture(scope="module")
def encoder(tiny_folder, tmp_path_factory):
    folder = shutil.copytree(tiny_folder("bert"), tmp_path_factory.mktemp("encoder") / "model")
    return firth.load(add_modules(folder, [dense(DIM, 12), "Normalize"], model=PROMPTS), precision="float32")


@pytest.fixture(scope="module")
def matcher(encoder):
    return firth.finetune(encoder, firth.Match(**QUICK), train=pairs(), **EXACT)


@pytest.fixture(scope="module")
def rater(encoder):
    return firth.finetune(encoder, firth.Similarity(**QUICK), train=rated(), **EXACT)


def cosines(model, examples, prompts=(None, None)):
    firsts, seconds = (model.embed([example[side] for example in examples], prompt=prompts[side]) for side in (0, 1))
    return (firsts * seconds).sum(1)


def test_questions_learn_to_find_their_answers(matcher, encoder):
    (run,) = matcher.info()["history"]
    assert run["dev_before"]["score"] < 0.8
    assert run["dev"]["score"] > 0.95
    assert not run["kept_start"]
    assert firth.evaluate(matcher, pairs(60, seed=1)).score > 0.95
    trained = matcher.encoders[0].parts.pooling_weights
    assert not np.allclose(trained["0.linear.weight"], encoder.parts.pooling_weights["0.linear.weight"])


def test_a_prediction_is_the_cosine_under_the_prompts(matcher):
    examples = pairs(5, seed=2)
    predicted = [result.score for result in matcher.predict(examples)]
    assert predicted == pytest.approx(cosines(matcher, examples, ("query", "passage")), abs=1e-5)


def test_training_reads_the_prompts(encoder):
    trained = firth.finetune(
        encoder, firth.Match(**QUICK | {"weight_decay": 0, "epochs": 4}), train=pairs(), **EXACT
    ).encoders[0]
    changes = (trained.parts.network.table.weight - encoder.parts.network.table.weight).abs().sum(1)
    assert [bool(changes[encoder.parts.tokenizer.id_of(piece)]) for piece in "qpw"] == [True, True, False]


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_a_plain_model_becomes_a_sentence_encoder(kind, tiny):
    before = tiny(kind).embed(TEXTS)
    matcher = firth.finetune(tiny(kind), firth.Match(**QUICK), train=pairs(), **EXACT)
    assert firth.evaluate(matcher, pairs(60, seed=1)).score > 0.9
    assert np.array_equal(tiny(kind).embed(TEXTS), before)
    assert is_sentence_encoder(matcher.encoders[0])
    assert not is_sentence_encoder(tiny(kind))


def test_a_start_that_was_better_is_kept(matcher):
    questions, answers = zip(*pairs(), strict=True)
    others = dict(zip(sorted(set(answers)), np.roll(sorted(set(answers)), 1), strict=True))
    misleading = [(question, others[answer]) for question, answer in zip(questions, answers, strict=True)]
    with pytest.warns(firth.FirthWarning, match="lowered the held-out ndcg@10 .* the result is the start"):
        again = firth.finetune(matcher, firth.Match(**QUICK), train=misleading, dev=pairs(30, seed=3), **EXACT)
    (run,) = again.info()["history"]
    assert run["kept_start"]
    assert max(run["dev_scores"]) < run["dev"]["score"] == run["dev_before"]["score"]
    assert np.array_equal(again.embed(TEXTS), matcher.embed(TEXTS))


def test_similarity_improves_embed_and_keeps_the_scale(rater, encoder):
    test = rated(100, seed=1)
    scores = [score for *_, score in test]
    reached = spearmanr(cosines(rater, test), scores).statistic
    assert reached > spearmanr(cosines(encoder, test), scores).statistic + 0.2
    assert firth.evaluate(rater, test).details[0].score == pytest.approx(reached, abs=1e-3)
    predicted = [result.score for result in rater.predict([example[:2] for example in test])]
    assert np.mean(predicted) == pytest.approx(np.mean(scores), abs=4)
    assert np.polyfit(predicted, scores, 1)[0] == pytest.approx(1, abs=0.2)


def test_a_sentence_encoder_keeps_its_range_of_cosines(rater, encoder):
    assert in_order_of(np.array([2, 0, 1, 1]), np.array([0.1, 0.9, 0.5, 0.3])) == pytest.approx([0.9, 0.1, 0.4, 0.4])
    before = cosines(encoder, rated())
    assert cosines(rater, rated()).mean() == pytest.approx(before.mean(), abs=float(before.std()) / 2)


def test_a_plain_model_learns_similarity_by_the_cosine(tiny):
    model = firth.finetune(tiny("bert"), firth.Similarity(**QUICK, cosine=True), train=rated(), **EXACT)
    assert firth.evaluate(model, rated(100, seed=1)).score > 0.6


def test_distances_do_not_turn_an_encoder_round(rater):
    distances = [(first, second, 100 - score) for first, second, score in rated(seed=2)]
    task = firth.Similarity(**QUICK | {"learning_rate": 0.001, "epochs": 2})
    model = firth.finetune(rater, task, train=distances, dev=distances, **EXACT)
    assert model.info()["slope"] < 0
    assert not model.info()["history"][0]["kept_start"]
    assert firth.evaluate(model, distances).score > 0.7


def test_which_similarity_has_a_head(encoder, tiny):
    def head(model, frozen=None, **settings):
        task = firth.Similarity(epochs=1, **settings)
        return firth.finetune(model, task, train=rated(20), dev=rated(20), frozen=frozen, **EXACT).info()["head"]

    assert head(encoder, cosine=False) == head(tiny("bert")) == "fine-tuned"
    assert head(encoder, frozen=True) == "bilstm"


@pytest.mark.parametrize("name", ["matcher", "rater"])
def test_saves_copies_and_exports_give_the_same(name, request, tmp_path):
    model = request.getfixturevalue(name)
    inputs = pairs(4)
    model.save(tmp_path / "saved")
    for same in (
        firth.load(tmp_path / "saved", precision="float32"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    ):
        assert same.predict(inputs) == model.predict(inputs)
        assert same.info() == json.loads(json.dumps(model.info()))
    model.export(tmp_path / "exported")
    peer = SentenceTransformer(str(tmp_path / "exported"), device="cpu")
    np.testing.assert_allclose(peer.encode_query(TEXTS), model.embed(TEXTS, prompt="query"), atol=1e-5)


def interrupt(monkeypatch, step):
    """As SIGTERM would, with a checkpoint."""
    steps = []
    take_step = Trainer._take_step
    monkeypatch.setattr(Trainer, "_take_step", lambda *arguments: steps.append(take_step(*arguments)))
    monkeypatch.setattr(Checkpoints, "cause", property(lambda _: 15 if len(steps) == step else 0))


def test_a_run_goes_on_exactly(encoder, tmp_path, monkeypatch):
    task = firth.Match(**QUICK | {"dropout": 0.1, "epochs": 6})
    whole = firth.finetune(encoder, task, train=pairs(), **EXACT)
    interrupt(monkeypatch, step=30)
    with pytest.raises(SystemExit):
        firth.finetune(encoder, task, train=pairs(), checkpoint=tmp_path / "run", **EXACT)
    with refused("is from another run: train"):
        firth.finetune(encoder, task, train=pairs(seed=1), checkpoint=tmp_path / "run", resume=True, **EXACT)
    resumed = firth.finetune(encoder, task, train=pairs(), checkpoint=tmp_path / "run", resume=True, **EXACT)
    assert np.array_equal(resumed.embed(TEXTS), whole.embed(TEXTS))


@pytest.mark.parametrize("head", ["fine-tuned", "cosine"])
def test_similarity_goes_on_as_it_began(head, encoder, tmp_path, monkeypatch):
    """The checkpoints of the first release all have a head, and say nothing of `cosine`."""
    settings = QUICK | {"epochs": 3}
    options = {"train": rated(), "checkpoint": tmp_path / "run", **EXACT}
    interrupt(monkeypatch, step=5)
    with pytest.raises(SystemExit):
        firth.finetune(encoder, firth.Similarity(**settings, cosine=head == "cosine"), **options)
    manifest = json.loads((tmp_path / "run/firth.json").read_bytes())
    if head != "cosine":
        del manifest["facts"]["cosine"]
    (tmp_path / "run/firth.json").write_text(json.dumps(manifest))
    assert firth.finetune(encoder, firth.Similarity(**settings), resume=True, **options).info()["head"] == head


def test_long_and_unreadable_texts_are_trained_on(tiny):
    examples = [*pairs(), ("cat " * 40, "\x00")]
    with pytest.warns(firth.FirthWarning, match="1 text.* longer than the window .*of 24"):
        model = firth.finetune(tiny("bert"), firth.Match(**QUICK), train=examples, dev=pairs(seed=1), **EXACT)
    assert model.info()["history"][0]["dev"]["score"] > 0.9


def test_what_does_not_apply_is_refused(encoder, trained, language_model):
    cases = [
        ("has no head", encoder, firth.Match(), {"frozen": True}),
        ("has no head", encoder, firth.Similarity(cosine=True), {"head": "bilstm"}),
        ("hidden.* is for frozen models", encoder, firth.Match(hidden=8), {}),
        ("reads 24 pieces at once", encoder, firth.Match(window=100), {}),
        ("vectors of one model", [encoder, trained], firth.Match(), {}),
        ("needs a model", None, firth.Match(), {}),
        ("cannot train nnlm", language_model("nnlm"), firth.Match(), {}),
        ("cosine.* cannot train skipgram", trained, firth.Similarity(cosine=True), {}),
    ]
    for message, model, task, options in cases:
        with refused(message):
            firth.finetune(model, task, train=pairs(), **options)


def test_the_commands(cli, tiny_folder, write, tmp_path):
    table = write("question,answer\n" + "".join(f"{question},{answer}\n" for question, answer in pairs()), "faq.csv")
    model = tmp_path / "matcher"
    printed = cli("finetune", "match", tiny_folder("bert"), "--train", table, "-o", model, "--learning-rate", 0.01)
    assert printed.splitlines()[1].split() == ["held", "out", "before", "after"]
    assert [row["metric"] for row in cli("eval", model, table, "--json")] == ["ndcg@10", "recall@10", "mrr@10"]
    assert len(cli("predict", model, table, "--json")) == len(pairs())
    assert "cosine" in cli("info", model)
    cli("convert", model, tmp_path / "export", "--format", "huggingface")
    assert (tmp_path / "export/modules.json").exists()

    scores = write("".join(f"{first}\t{second}\t{score}\n" for first, second, score in rated(20)), "scores.tsv")
    arguments = ["--train", scores, "-o", tmp_path / "rater", "--no-cosine", "--json"]
    assert cli("finetune", "similarity", model, *arguments)["head"] == "fine-tuned"
