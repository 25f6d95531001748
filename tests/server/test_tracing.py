import numpy as np
import pytest
from helpers import refused

from firth.server.tracing import trace_word


@pytest.mark.filterwarnings("ignore:The model reads")
@pytest.mark.parametrize(
    ("word", "texts", "uses"),
    [
        ("the  cat", ["The cat runs", "the catalan", "run, the\tcat"], ["The cat", "the\tcat"]),
        ("cat", ["the cat's cats", "bobcat 北京cat"], ["cat's", "cat"]),
        ("北京", ["北京大学", "我爱北京"], ["北京大学", "北京"]),
    ],
)
def test_a_use_is_the_words_that_the_phrase_touches(tiny, word, texts, uses):
    found = trace_word(tiny("bert"), word, texts)["uses"]
    assert [texts[use["text"]][use["start"] : use["end"]] for use in found] == uses


def test_a_phrase_is_the_mean_of_its_words(tiny):
    texts = ["the cat runs", "often the cat"]
    first, second = tiny("bert").encode(texts)
    one = first.matrix[:2].mean(axis=0)
    other = second.matrix[1:].mean(axis=0)
    cosine = one @ other / np.linalg.norm(one) / np.linalg.norm(other)
    assert trace_word(tiny("bert"), "the cat", texts)["cosines"][-1][0][1] == pytest.approx(cosine, abs=1e-3)


@pytest.mark.parametrize(
    ("word", "text", "cause"), [("cat", "dog", "None of"), (" ", "a b", "None of"), ("a", "a " * 17, "17 times")]
)
def test_too_few_and_too_many_uses_are_refused(tiny, word, text, cause):
    with refused(cause):
        trace_word(tiny("bert"), word, [text])
