import numpy as np
import pytest
from tiny_transformers import HARD_TEXT, KINDS, RELATIVES, TEXTS, Oracle, assert_parity

import firth

SMALL = ["google/bert_uncased_L-2_H-128_A-2", "sentence-transformers/all-MiniLM-L6-v2"]
LARGE = [f"google-bert/bert-base-{name}" for name in ("uncased", "cased", "chinese")]
LARGE += ["openai-community/openai-gpt", "openai-community/gpt2"]


@pytest.mark.parametrize("kind", [*KINDS, *RELATIVES])
@pytest.mark.filterwarnings("ignore:The model reads")
def test_tiny_models_and_their_exports_equal_transformers(tiny, tiny_folder, kind, tmp_path):
    assert_parity(tiny(kind), Oracle(tiny_folder(kind)), TEXTS)
    tiny(kind).export(tmp_path / "out", "huggingface")
    assert_parity(tiny(kind), Oracle(tmp_path / "out"), TEXTS)
    np.testing.assert_array_equal(
        firth.load(tmp_path / "out", precision="float32").embed(TEXTS), tiny(kind).embed(TEXTS)
    )


@pytest.mark.parametrize("name", [*SMALL, *(pytest.param(name, marks=pytest.mark.slow) for name in LARGE)])
def test_published_models_and_their_exports_equal_transformers(published, name, tmp_path):
    model = published(name, precision="float32")
    assert_parity(model, Oracle(name), [*TEXTS[:2], HARD_TEXT])
    model.export(tmp_path)
    assert_parity(model, Oracle(tmp_path), [*TEXTS[:2], HARD_TEXT])


def test_embed_follows_a_sentence_transformer(published, tmp_path):
    from sentence_transformers import SentenceTransformer

    model = published(SMALL[1], precision="float32")
    model.export(tmp_path)
    for name in (SMALL[1], str(tmp_path)):
        np.testing.assert_allclose(model.embed(TEXTS), SentenceTransformer(name, device="cpu").encode(TEXTS), atol=1e-5)


@pytest.mark.parametrize(("precision", "least"), [("bfloat16", 0.999), ("int8", 0.99)])
@pytest.mark.parametrize("name", [SMALL[1], *(pytest.param(name, marks=pytest.mark.slow) for name in LARGE)])
@pytest.mark.filterwarnings("ignore:The model reads")
def test_faster_precisions_keep_the_vectors(published, name, precision, least):
    exact, fast = (published(name, precision=kind).embed([*TEXTS, HARD_TEXT]) for kind in ("float32", precision))
    cosines = (exact * fast).sum(1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(fast, axis=1)
    suffers = precision == "int8" and name.endswith("openai-gpt")  # as documented
    assert np.median(cosines) > 0.95 if suffers else cosines.mean() > least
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
def test_capitals_in_chinese_text(published):
    text = "我们用GPU训练BERT模型"
    with pytest.warns(firth.FirthWarning, match="UNK.*--lowercase"):
        assert not published("bert-base-chinese").encode(text)[0].known.all()
    (encoding,) = published("bert-base-chinese", lowercase=True).encode(text)
    assert (encoding.words, encoding.known.all()) == (["我们", "用", "GPU", "训练", "BERT", "模型"], True)
