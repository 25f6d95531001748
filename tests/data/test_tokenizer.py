import pytest
from helpers import lines_of, read, refused
from hypothesis import given
from hypothesis import strategies as st

from firth.data.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The cat, the DOG!", "the cat the dog"),
        ("caf\u00e9 cafe\u0301", "café café"),
        ("don't don’t ‘quoted’ 'tis", "don't don't quoted tis"),
        ("ＧＰＵ\u3000GPU ﬁne", "gpu gpu fine"),
        ("हिन्दी भाषा தமிழ் العَرَبِيَّة", "हिन्दी भाषा தமிழ் العَرَبِيَّة"),
        ("3.14 1,000 end.Start new_york well-known ___", "3.14 1,000 end start new_york well known"),
        ("co\u00adoperate Apple™", "cooperate apple"),
        ("我们在北京学习语言。", "我们 在 北京 学习 语言"),
        ("我们用GPU训练100次", "我们 用 gpu 训练 100 次"),
        ("臺灣經濟發展與國際貿易", "臺灣 經濟 發展 與 國際貿易"),
    ],
)
def test_words(text, tokens):
    assert Tokenizer().split(text) == tokens.split()


def test_whitespace_takes_tokens_as_they_are():
    assert Tokenizer.create("whitespace").split(" <unk>\t</s> ＧＰＵ, NaN ") == ["<unk>", "</s>", "ＧＰＵ,", "NaN"]
    assert Tokenizer.create("whitespace", lowercase=True).split("A b") == ["a", "b"]


def test_characters_keep_their_marks():
    assert Tokenizer.create("characters").split("Ab 北京。कि") == ["a", "b", "北", "京", "。", "कि"]


def test_case_can_be_kept():
    assert Tokenizer.create("words", lowercase=False).split("Apple apple") == ["Apple", "apple"]


@pytest.mark.parametrize(
    "dictionary",
    [
        "C++\nmachine learning\nA*\n京学\nart\n",
        "\ufeffC++\r\n\r\n Machine  Learning \r\nA*\r\n京学\r\nart",
        "C++\rmachine\tlearning\rA*\r京学\rart",
        "C++ 10 nz\nmachine learning 3\nA*\n京学 5 n\nart n\n",
    ],
)
def test_dictionary_terms_stay_whole(write, dictionary):
    text = write("I use C++, A* and Machine \t Learning.\n在北京学习C++ party art machine\nlearning")
    assert lines_of(read(text, dictionary=write(dictionary, "terms.txt"))) == [
        ["i", "use", "c++", "a*", "and", "machine learning"],
        ["在", "北", "京学", "习", "c++", "party", "art", "machine"],
        ["learning"],
    ]


def test_the_longest_term_wins_and_a_number_may_belong_to_it(write):
    tokenizer = Tokenizer.create("words", dictionary=write("new york\nnew york city\niphone 15 pro\nwindows 10"))
    assert tokenizer.split("New York City, iPhone 15 Pro, Windows 10") == [
        "new york city",
        "iphone 15 pro",
        "windows 10",
    ]


def test_bad_tokenizer_settings_are_refused():
    with refused("words, whitespace, characters"):
        Tokenizer.create("bpe")
    with refused("dictionary"):
        Tokenizer.create("whitespace", dictionary=["a"])


@given(st.text("aB é\u0301’İΣﬁＧ北京。😀\u00ad\t\n+ㄱㅏ", max_size=30), st.sampled_from([None, ["a b", "b+"]]))
def test_offsets_index_the_users_own_text(text, terms):
    tokenizer = Tokenizer.create("words", dictionary=terms)
    tokens, offsets = tokenizer.split_with_offsets(text)
    assert len(tokens) == len(tokenizer.split(text))
    for token, (start, end) in zip(tokens, offsets, strict=True):
        assert len(tokenizer.normalize(text[start:end])) <= len(token) + 2
        assert tokenizer.normalize(token).casefold() in tokenizer.normalize(text[start:end]).casefold()


@given(st.text("ab1_'., -\n"))
def test_ascii_text_splits_as_it_does_beside_other_text(text):
    tokenizer = Tokenizer()
    assert [*tokenizer.split(text), "é"] == tokenizer.split(f"{text} é")
