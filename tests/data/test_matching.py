import numpy as np
import pytest
from helpers import random_vectors, topic_lines, warned
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.data.text.matching import WordMatcher
from firth.data.text.spellings import Spellings
from firth.data.text.tokenizer import Tokenizer

QUICK = firth.SkipGram(dim=8, epochs=1, sample=0)


def found(vectors, text):
    """The vocabulary's words whose rows a text gets."""
    (encoded,) = vectors.encode([text])
    assert [text[start:end] for start, end in encoded.offsets] == encoded.words
    rows = encoded.matrix[encoded.known]
    if len(rows):
        np.testing.assert_allclose(vectors.embed(text, pooling="mean")[0], rows.mean(axis=0), atol=1e-6)
    return [vectors.words[np.abs(vectors.matrix - row).sum(axis=1).argmin()] for row in rows]


def of_token_lists(words):
    return firth.train(firth.Corpus.from_texts([words] * 5), QUICK, threads=1)


def test_an_import_finds_its_long_words_also_after_a_save(write, tmp_path):
    imported = firth.load(write("5 2\n机器学习算法 1 0\nU盘 0 1\nx-ray 1 1\nx -1 0\nray 0 -1\n"))
    imported.save(tmp_path / "model")
    for vectors in imported, firth.load(tmp_path / "model"):
        assert vectors.embed(["机器学习算法", "U盘", "x-ray"]).tolist() == [[1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize("make", [random_vectors, of_token_lists])
@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("自然语言处理 自然语言 处理 我", "我喜欢自然语言处理。", "我 自然语言处理"),
        ("自然 语言 处理", "自然语言处理", "自然 语言 处理"),
        ("T恤 买", "买了T恤", "买 T恤"),
        ("t恤 买", "买了Ｔ恤", "买 t恤"),
        ("e-mail e mail", "Send an E-mail, or mail.", "e-mail mail"),
        ("e mail", "an e-mail", "e mail"),
        ("c++ c c#", "C++, C# and C.", "c++ c# c"),
        ("u.s. u s us", "the U.S. and us.", "u.s. us"),
        ("new_york new york times", "The New York Times is new", "new_york times new"),
        ("new_york new york", "What is new. York is old", "new york"),
        ("cat at", "concatenate a category at last", "at"),
        ("reset password account", "Reset the password for the account.", "reset password account"),
        ("重置 密码 账户", "请重置这个账户的密码。", "重置 账户 密码"),
        ("Apple apple", "Apple sells an apple", "Apple apple"),
        ("john 's", "John's book", "john 's"),
        ("do n't we 're ca", "We're sure: DON'T, it can’t.", "we 're do n't ca n't"),
        ("do ca it", "don't, it can't", "it"),
        ("don't do n't", "don't", "don't"),
        ("good 😀 :)", "good 😀 good😀😀 good:) 😡", "good 😀 good 😀 😀 good :)"),
        ("👍 ❤ :) :D d <3", "👍🏽 ❤️ :))) :D <3", "👍 ❤ :) :D <3"),
        ("$ 5 us$", "$5 or US$", "$ 5 us$"),
        ("good , . ). ... : :/ -- !", "good, (good). good... good: http://x good--good!", "good " * 6),
        ("买 苹果 3 1个", "我买了苹果，一共3斤", "买 苹果 3"),
        ("new_york new york", "NEW YORK", "new_york"),
    ],
)
def test_a_text_finds_the_longest_words_of_imports_and_of_token_lists(make, words, text, expected):
    assert found(make(words.split()), text) == expected.split()


def test_punctuation_that_an_import_left_on_its_words_is_not_preferred():
    assert found(random_vectors(["dog", "dog.", "(dog"]), "a (dog) or a dog.") == ["dog", "dog"]


def test_item_ids_match_exactly():
    vectors = of_token_lists(["SKU-17", "sku-18", "17", "18", "a1"])
    assert found(vectors, "SKU-17, 17 and sku-18.") == ["SKU-17", "17", "sku-18"]
    assert found(vectors, "sku-17 SKU-18 SKU-19 A1 17.5") == []


def test_punctuation_between_spaces_does_not_count_for_an_import():
    assert found(random_vectors(["good", ",", ".", "--", "``", "?!"]), "`` good , -- . ?!") == ["good"]


@pytest.fixture(scope="module")
def items():
    return of_token_lists(
        ["17", "18", "商品", "商品17", "17号", "red", "shoes", "red-shoes", "user", "user_red", "AB", "AB-CD", "ab-xy"]
    )


@pytest.mark.parametrize(
    "unknown", ["商品18", "用户18", "18号", "我买了商品18吗", "é17", "17б", "blue-shoes", "user_bob", "AB-XY", "ab-cd"]
)
def test_an_unknown_id_never_finds_another_item(items, unknown):
    assert found(items, unknown) == []


def test_ids_are_found_among_other_text(items):
    text = "我买了商品17和17号 (red-shoes), user_red; AB-CD and Red shoes."
    assert found(items, text) == ["商品17", "17号", "red-shoes", "user_red", "AB-CD", "red", "shoes"]


def test_a_list_of_tokens_is_taken_as_it_is():
    vectors = random_vectors(["e-mail", "e", "mail", "new_york", "new", "york"])
    (encoded,) = vectors.encode([["e", "mail", "new", "york"]])
    np.testing.assert_array_equal(encoded.matrix, vectors[["e", "mail", "new", "york"]])


def test_the_whitespace_tokenizer_stays_exact_where_it_was_asked_for():
    corpus = firth.Corpus.from_texts(["reset password account"] * 5, tokenizer="whitespace")
    assert found(firth.train(corpus, QUICK), "Reset the password for the account.") == ["password"]


@pytest.mark.parametrize("method", [QUICK, firth.NNLM(dim=8, epochs=1)], ids=lambda method: method.name)
def test_a_phrase_that_is_too_rare_falls_back_to_its_parts(method):
    """`new york` is joined, but nearly all of its uses go into the longer phrase."""
    lines = [*topic_lines(300), *["new york times"] * 30, "new york", *["new", "york"] * 6]
    model = firth.train(firth.Corpus.from_texts(lines, phrases=True, phrase_rounds=2), method)
    assert "new_york_times" in model.words and "new_york" not in model.words
    assert model.encode(["New York Times"])[0].words == ["New York Times"]
    for text in "New York", ["new", "york"]:
        (encoded,) = model.encode([text])
        assert encoded.known.tolist() == [True, True]


def test_a_missing_term_or_mixed_word_falls_back_to_its_parts():
    corpus = firth.Corpus.from_texts(["learning deep c++ u 盘"] * 5, dictionary=["deep learning", "c++"])
    assert found(firth.train(corpus, QUICK), "Deep learning in C++, U盘") == ["deep", "learning", "c++", "u", "盘"]


def test_training_on_from_an_import_keeps_its_long_words():
    start = random_vectors(["e-mail", "cat"], dim=8)
    assert found(firth.train(topic_lines(50), QUICK, start=start), "an e-mail") == ["e-mail"]


def test_a_text_without_a_known_word_is_still_counted():
    with warned("1 "):
        random_vectors(["e-mail"]).embed(["mail", "e-mail"])


PIECES = [
    "new",
    "New",
    "york",
    " ",
    "  ",
    "\n",
    "-",
    ".",
    ",",
    "_",
    "'s",
    "e",
    "17",
    "+",
    "T",
    "恤",
    "自然",
    "语言",
    "é",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "é", "Ｔ", "e\u0301", "ﬁ", "，", "İ", "😀", ":)"]), max_size=14).map("".join)
VOCABULARIES = st.sets(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join), max_size=12)


@pytest.mark.parametrize(
    "tokenizer",
    [
        Tokenizer(),
        Tokenizer(terms=("e+", "new york")),
        Tokenizer(phrases=((("new", "york"),),)),
        Tokenizer(matching="longest"),
        Tokenizer(lowercase=False, matching="longest"),
        Tokenizer("whitespace", lowercase=False, matching="longest"),
    ],
)
@given(TEXTS, VOCABULARIES, st.booleans())
def test_words_are_the_same_with_and_without_offsets_and_never_overlap(tokenizer, text, vocabulary, spells):
    matcher = WordMatcher(tokenizer, vocabulary, spells)
    tokens, offsets = matcher.split_with_offsets(text)
    assert tokens == matcher.tokens(text)
    assert all(0 <= start < end <= len(text) for start, end in offsets)
    assert offsets == sorted(offsets)


class Everything:
    def __contains__(self, pair):
        return True


@pytest.mark.parametrize("lowercase", [True, False])
@given(TEXTS, VOCABULARIES)
def test_the_bigrams_only_spare_searches_that_would_find_nothing(lowercase, text, vocabulary):
    tokenizer = Tokenizer(lowercase=lowercase, matching="longest")
    vocabulary = vocabulary | {text[1:5], text[3:6]}
    quick = WordMatcher(tokenizer, vocabulary, spells=False).tokens(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Spellings, "bigrams", Everything())
        assert WordMatcher(tokenizer, vocabulary, spells=False).tokens(text) == quick
