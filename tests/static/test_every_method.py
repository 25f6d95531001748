import numpy as np
import pytest
from helpers import topic_lines

import firth

METHODS = [firth.OneHot(), *(kind(dim=4) for kind in (firth.LSA, firth.PPMI, firth.GloVe, firth.FastText))]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
ODD_WORDS = ["<unk>", "</s>", "nan", "null", "中文"]


@each_method
@pytest.mark.parametrize("format", ["firth", "word2vec-text", "word2vec-binary", "glove", "fasttext"])
def test_special_looking_tokens_are_ordinary_words_in_every_format(method, format, tmp_path):
    vectors = firth.train([[*line.split(), ODD_WORDS[i % 5]] for i, line in enumerate(topic_lines(200))], method)
    vectors.export(tmp_path / "out", format)
    loaded = firth.load(tmp_path / "out")
    assert loaded.words == vectors.words
    assert vectors[ODD_WORDS].any(axis=1).all()
    np.testing.assert_allclose(loaded[ODD_WORDS], vectors[ODD_WORDS], atol=1e-5)


@each_method
def test_a_saved_model_embeds_and_describes_itself_as_before(topics, method, tmp_path):
    vectors = firth.train(topics, method)
    vectors.save(tmp_path)
    assert firth.load(tmp_path).info() == vectors.info()
    np.testing.assert_array_equal(firth.load(tmp_path).embed("cat cat reds"), vectors.embed("cat cat reds"))


@pytest.mark.parametrize("kind", [firth.PPMI, firth.GloVe, firth.FastText])
def test_lines_of_one_word_are_refused_and_a_lonely_word_is_finite(kind):
    lonely = ["a", "b", "c"] * 9
    with pytest.raises(firth.FirthError, match="line"):
        firth.train(lonely, kind(dim=2))
    assert np.isfinite(firth.train(lonely + topic_lines(200), kind(dim=2)).matrix).all()


@pytest.mark.parametrize("kind", [firth.GloVe, firth.FastText])
def test_matrices_that_cannot_fit_are_refused_with_the_size(topics, kind):
    with pytest.raises(firth.FirthError, match=r"[\d.]+ [GT]B"):
        firth.train(topics, kind(dim=10**10))
