"""Words that are split once give the ids that the library gives to whole texts."""

from itertools import pairwise

import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import AddedToken

from firth.data.corpus import chunks
from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.pieces.chunk_pieces import BulkTokenizer

LETTERS = "abcéeσς北京㐀"
PARTS = [*LETTERS, *"AΣ.,+[]\u0301\u037e\xa0\u2028\u3000\x85🙂 \t\n\r\0\x01\x0b\x1f\x7f", "[CLS]", "[CL", "S]", "c++"]
BLOCKS = st.lists(st.lists(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), min_size=1), max_size=3)


def library_of(added=(), **settings):
    pieces = ["[UNK]", "[CLS]", "[SEP]", *LETTERS, *".,+;", "ab", *(f"##{letter}" for letter in LETTERS)]
    library = tokenizers.BertWordPieceTokenizer({piece: id for id, piece in enumerate(pieces)}, **settings)
    library.add_tokens(list(added))
    return tokenizers.Tokenizer.from_str(library.to_str())


def assert_same_ids(library, blocks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(KERNEL_CHOICE, "is_worth_it", lambda texts: True)
        results = list(BulkTokenizer(library.to_str()).split(blocks))
    for texts, (ids, starts) in zip(blocks, results, strict=True):
        expected = [text.ids for text in library.encode_batch(texts, add_special_tokens=False)]
        assert [ids[start:end].tolist() for start, end in pairwise(starts)] == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lowercase": False, "handle_chinese_chars": False},
        {"clean_text": False},
        {"added": ["c++", "a\u037eb"]},
        {"added": ["a b"]},
        {"added": ["北京"]},
        {"added": [AddedToken("ab", single_word=True, normalized=False)]},
    ],
    ids=range(7),
)
@given(blocks=BLOCKS)
@example(blocks=[["a b", "C++a;b", "北京", "北abc北ab", "a\x01b [CL\x01S] [CLS]", "", "a\nb"], [""]])
def test_any_text_gets_the_librarys_ids(options, blocks):
    assert_same_ids(library_of(**options), blocks)


def test_a_word_is_split_once_and_again_when_the_tables_were_full(monkeypatch):
    seen = []
    split_whole = BulkTokenizer._split_whole
    monkeypatch.setattr(BulkTokenizer, "_split_whole", lambda own, texts: seen.extend(texts) or split_whole(own, texts))
    assert_same_ids(library_of(), [["ab, ab 北京"], ["京 ab."]])
    assert seen == ["ab", ",", "北", "京", "."]
    monkeypatch.setattr(chunks, "SLOT_BITS", 3)
    assert_same_ids(library_of(), [[f"ab {'a' * size} {'b' * size}c"] for size in range(1, 30)])
    assert seen.count("ab") > 2
