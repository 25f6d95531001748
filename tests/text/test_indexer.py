"""The chunk kernels must give what the tokenizer gives line by line, wherever the text is cut."""

import numpy as np
import pytest
from helpers import lines_of, read
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.text import chunks, indexer
from firth.text.tokenizer import Tokenizer

PIECES = ["a", "B", " ", "  ", "\n", "\t", "\x01", "é", "北京", "。", "'", "1.", "\u3000", "x" * 7, "y" * 8, "z" * 15]


@given(
    st.lists(st.sampled_from(PIECES), max_size=120).map("".join),
    st.sampled_from(["words", "whitespace", "characters"]),
    st.sampled_from([3, 50, 1000]),
)
def test_ids_match_the_tokenizer(text, name, batch):
    text = f"a {text}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexer, "BATCH", batch)
        patch.setattr(chunks, "SLOT_BITS", 3)  # so that the table fills up and starts again
        patch.setattr(chunks, "SPELLING_BYTES", 8)
        patch.setattr("firth.text.reader.UNSEGMENTED_RUN", 1000)
        corpus = firth.Corpus.from_texts([text], tokenizer=name, min_count=1)
    assert lines_of(corpus) == list(filter(None, map(Tokenizer.create(name).split, text.split("\n"))))


def test_a_million_distinct_tokens_of_all_lengths(write):
    lengths = np.random.default_rng(0).integers(1, 30, 1_000_000).tolist()
    tokens = [str(i).rjust(length, "x") for i, length in enumerate(lengths)]
    tokens += tokens[::7]
    assert lines_of(read(write(" ".join(tokens)), tokenizer="whitespace")) == [tokens]
