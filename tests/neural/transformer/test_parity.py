import numpy as np
import pytest
import torch
import transformers
from tiny_transformers import HARD_TEXT, KINDS, RELATIVES, TEXTS, Oracle, assert_close, assert_parity

import firth
from firth.models.tasks.definition import Example
from firth.neural.engines.quantization import weight_bits

SMALL = ["google/bert_uncased_L-2_H-128_A-2", "sentence-transformers/all-MiniLM-L6-v2"]
LARGE = [f"google-bert/bert-base-{name}" for name in ("uncased", "cased", "chinese")]
LARGE += ["openai-community/openai-gpt", "openai-community/gpt2"]
LARGE += ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "distilbert/distilbert-base-uncased"]
SENTENCE_ENCODERS = [
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
MIXED_TEXTS = [HARD_TEXT, "今天上午，北京下了一场大雨。", "Great 👍🏽🎉 ｆｕｌｌ width\u200b ", "Привет, ¿qué tal?"]


def slow(names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.mark.parametrize("kind", [*KINDS, *RELATIVES])
@pytest.mark.filterwarnings("ignore:The model reads")
def test_tiny_models_and_their_exports_equal_transformers(tiny, tiny_folder, kind, tmp_path):
    assert_parity(tiny(kind), Oracle(tiny_folder(kind)), TEXTS)
    tiny(kind).export(tmp_path / "out", "huggingface")
    assert_parity(tiny(kind), Oracle(tmp_path / "out"), TEXTS)
    np.testing.assert_array_equal(
        firth.load(tmp_path / "out", precision="float32").embed(TEXTS), tiny(kind).embed(TEXTS)
    )


@pytest.mark.parametrize("name", [*SMALL, *slow(LARGE)])
def test_published_models_and_their_exports_equal_transformers(published, name, tmp_path):
    model = published(name, precision="float32")
    assert_parity(model, Oracle(name), [*TEXTS[:2], *MIXED_TEXTS])
    model.export(tmp_path)
    assert_parity(model, Oracle(tmp_path), [*TEXTS[:2], *MIXED_TEXTS])


@pytest.mark.parametrize("name", [SMALL[1], *slow(SENTENCE_ENCODERS)])
@pytest.mark.filterwarnings("ignore:The model reads")
def test_embed_follows_a_sentence_transformer(published, name, tmp_path):
    from sentence_transformers import SentenceTransformer

    model = published(name, precision="float32")
    model.export(tmp_path)
    texts = TEXTS + MIXED_TEXTS
    for source in (name, str(tmp_path)):
        expected = SentenceTransformer(source, device="cpu").encode(texts)
        np.testing.assert_allclose(model.embed(texts), expected, atol=1e-5)


@pytest.mark.parametrize(("precision", "least"), [("bfloat16", 0.999), ("int8", 0.99)])
@pytest.mark.parametrize("name", [SMALL[1], *slow(LARGE + SENTENCE_ENCODERS)])
@pytest.mark.filterwarnings("ignore:The model reads")
def test_faster_precisions_keep_the_vectors(published, name, precision, least):
    if precision == "int8" and name.endswith("openai-gpt"):
        pytest.skip("it is refused")
    if precision == "int8" and name in LARGE and weight_bits() == 7:
        least = 0.98  # these texts are short and odd, and suffer more than sentences
    exact, fast = (published(name, precision=kind).embed([*TEXTS, HARD_TEXT]) for kind in ("float32", precision))
    cosines = (exact * fast).sum(1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(fast, axis=1)
    assert cosines.mean() > least
    assert not np.array_equal(exact, fast)


@pytest.mark.slow
def test_the_company_apple_lies_nearer_to_microsoft_than_the_fruit(published):
    model = published("google-bert/bert-base-uncased")
    texts = ["Jobs is the CEO of apple, he finally ate an apple.", "He bought shares of Microsoft last year."]
    jobs, shares = model.encode(texts)
    rows = firth.Vectors(["company", "fruit", "microsoft"], [*jobs.matrix[[5, 10]], shares.matrix[4]])
    assert rows.similarity("company", "microsoft") > rows.similarity("fruit", "microsoft") + 0.1
    assert model.fill_mask("The capital of France is [MASK].", 1)[0][0].word == "paris"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"])
def test_a_mask_is_filled_as_by_transformers_pipeline(published, name):
    text = "The capital of France is <mask>."
    (guesses,) = published(name).fill_mask(text, 3)
    expected = transformers.pipeline("fill-mask", name, top_k=3)(text)
    assert [guess.word for guess in guesses] == [guess["token_str"].strip() for guess in expected]
    assert [guess.score for guess in guesses] == pytest.approx([guess["score"] for guess in expected], abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "rounding"), [("float32", 1e-5), ("int8", 0.05)])
@pytest.mark.filterwarnings("ignore:The model reads", "ignore:.*no word that the model knows")
def test_distilberts_classifier_gives_transformers_probabilities(published, precision, rounding):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    texts = ["A gripping, funny film.", "Dull from start to end.", *MIXED_TEXTS]
    expected = transformers.pipeline("text-classification", name, top_k=None)(texts)
    for ours, theirs in zip(published(name, precision=precision).predict(texts), expected, strict=True):
        assert ours.probabilities == pytest.approx({one["label"]: one["score"] for one in theirs}, abs=rounding)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The model reads")
def test_distilberts_reader_gives_transformers_answer(published):
    name = "distilbert/distilbert-base-cased-distilled-squad"
    pair = "Where did it rain?", "It rained in Beijing (北京) 🌧 this morning, while Paris stayed dry."
    inputs = transformers.AutoTokenizer.from_pretrained(name)(*pair, return_tensors="pt")
    theirs = transformers.AutoModelForQuestionAnswering.from_pretrained(name)(**inputs)
    model = published(name, precision="float32")
    ((item,),) = model.parts.network.items_of([Example(pair)])
    scores, _ = model.parts.network.eval()([item])
    logits = torch.stack([theirs.start_logits[0], theirs.end_logits[0]], 1).detach()
    assert_close(scores, logits[item.sequences[0].rows])
    for precision in ("float32", "int8"):
        assert published(name, precision=precision).predict([pair])[0].text == "Beijing"


@pytest.mark.slow
def test_capitals_in_chinese_text(published):
    text = "我们用GPU训练BERT模型"
    with pytest.warns(firth.FirthWarning, match="UNK.*--lowercase"):
        assert not published("bert-base-chinese").encode(text)[0].known.all()
    (encoding,) = published("bert-base-chinese", lowercase=True).encode(text)
    assert (encoding.words, encoding.known.all()) == (["我们", "用", "GPU", "训练", "BERT", "模型"], True)
