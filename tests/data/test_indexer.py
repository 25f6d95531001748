"""The chunk kernels must give what the tokenizer gives line by line, wherever the text is cut."""

from collections import Counter

import numpy as np
import pytest
from helpers import documents_of, lines_of, read, warned
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.data.corpus import chunks, indexer, splitter, word_counter
from firth.data.text.tokenizer import Tokenizer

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
        patch.setattr("firth.data.corpus.checks.UNSEGMENTED_RUN", 1000)
        corpus = firth.Corpus.from_texts([text], tokenizer=name, min_count=1)
    assert lines_of(corpus) == list(filter(None, map(Tokenizer.create(name).split, text.split("\n"))))


def test_a_million_distinct_tokens_of_all_lengths(write):
    lengths = np.random.default_rng(0).integers(1, 30, 1_000_000).tolist()
    tokens = [str(i).rjust(length, "x") for i, length in enumerate(lengths)]
    tokens += tokens[::7]
    assert lines_of(read(write(" ".join(tokens)), tokenizer="whitespace")) == [tokens]


def growing_lines(count=3000):
    random = np.random.default_rng(0)
    return [" ".join(f"w{word}" for word in random.zipf(1.3, 12)) + " 我们喜欢北京" * (i % 2) for i in range(count)]


@pytest.mark.filterwarnings("ignore:The text has over")
def test_other_processes_give_the_same_corpus(write, monkeypatch):
    path = write("\n".join(line if i % 7 else f"{line}\n" for i, line in enumerate(growing_lines())))
    monkeypatch.setattr(indexer, "BATCH", 3000)
    monkeypatch.setattr(splitter, "PATIENCE", 0)
    monkeypatch.setattr(word_counter, "MOST_WORDS", 900)
    alone = read(path, threads=1)
    monkeypatch.setattr(splitter.Splitter, "split", None)  # in this process only
    together = read(path, threads=2)
    assert (together.indexed.digest(), documents_of(together)) == (alone.indexed.digest(), documents_of(alone))


@pytest.mark.parametrize("as_tokens", [False, True])
def test_pruning_keeps_to_its_bound_and_says_what_it_cost(monkeypatch, as_tokens):
    lines = [line.split() for line in growing_lines() if line.isascii()]
    monkeypatch.setattr(indexer, "BATCH", 500)
    monkeypatch.setattr(word_counter, "MOST_WORDS", 300)
    with warned("over 300 distinct words") as caught:
        corpus = firth.Corpus.from_texts(lines if as_tokens else map(" ".join, lines), min_count=1)
    bound = int(str(caught[0].message).split("short by up to ")[1].split(".")[0])
    true = Counter(word for line in lines for word in line)
    found = Counter(dict(zip(corpus.words, corpus.counts, strict=True)))
    assert len(found) <= 300 and corpus.tokens == true.total() and bound < true["w10"]
    assert all(0 <= count - found[word] <= bound for word, count in true.items())
    pairs = [pair for line, kept in zip(lines, lines_of(corpus), strict=True) for pair in zip(line, kept, strict=True)]
    assert all(kept in (word, None) for word, kept in pairs)
    assert Counter(kept for _, kept in pairs if kept) == found
    elmo = firth.ELMo(dim=8, hidden=8, filters=(4,), epochs=1)
    assert "" not in firth.train(corpus, elmo).words + corpus.indexed.rechosen().words
