import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.text.tokenizer import Tokenizer
from firth.models.linear.bags import Bags
from firth.models.linear.ngram_keys import characters_of, keys_of_words, subwords_of, words_of
from firth.models.linear.tokens import tokens_of

ODD_TEXTS = st.lists(
    st.text("ab1 \n\t\0\x1c\x85.,'_?é\u0301\u200d\u2028\u00a0\ud83d北京ア😂İ", max_size=12), min_size=1
)


def spelled(texts):
    tokens = tokens_of(texts, Tokenizer())
    parts = np.split(tokens.ids, tokens.lengths.cumsum()[:-1])
    return [[tokens.lexicon[token] for token in own] for own in parts]


def test_signs_are_tokens_and_the_words_are_the_tokenizers():
    texts = ["Don’t pay 1,000.50, OK?!", "", "two\nlines 😂", "我的iPhone坏了，急"]
    expected = [["don't", "pay", "1,000.50", ",", "ok", "?", "!"], [], ["two", "lines", "😂"], ["iphone", ","]]
    assert spelled(texts) == expected
    assert tokens_of(texts, Tokenizer()).unspaced == ["", "", "", "我的iphone坏了,急"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(ODD_TEXTS)
def test_a_text_has_the_same_tokens_alone_among_others_and_through_the_kernels(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(KERNEL_CHOICE, "is_worth_it", lambda texts: False)
        alone = [spelled([text])[0] for text in texts]
        assert spelled(texts) == alone
        patch.setattr(KERNEL_CHOICE, "is_worth_it", lambda texts: True)
        assert spelled(texts) == alone


def frequencies_by_owner(bags):
    return [sorted(bags.frequencies[bags.owners == owner].tolist()) for owner in range(bags.owner_count)]


def expected_frequencies(sequence, sizes):
    counts = Counter(tuple(sequence[at : at + size]) for size in sizes for at in range(len(sequence) - size + 1))
    return pytest.approx(sorted(1 + math.log(count) for count in counts.values()))


def test_bags_count_as_python_does():
    texts = ["a b a b a", "", "b", "banana a b"]
    words = Bags.of(words_of(tokens_of(texts, Tokenizer())))
    assert frequencies_by_owner(words) == [expected_frequencies(text.split(), (1, 2)) for text in texts]
    assert len(words.keys) == len(["a", "b", "banana", "a b", "b a", "banana a"])
    lexicon = ["banana", "a", "bandana"]
    expected = [expected_frequencies(f"<{word}>", (3, 4)) for word in lexicon]
    assert frequencies_by_owner(Bags.of(subwords_of(lexicon))) == expected


def test_a_word_alone_has_the_key_that_it_has_in_a_text():
    assert Bags.of(words_of(tokens_of(["card"], Tokenizer()))).keys.tolist() == keys_of_words(["card"]).tolist()
    assert Bags.of(characters_of(["卡"])).keys.tolist() == characters_of(["卡"]).single_keys().tolist()
