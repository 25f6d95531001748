import bz2
import gzip
import lzma

import numpy as np
import pytest
from helpers import documents_of, lines_of, read, refused, warned

import firth

CLEAN = "the cat sat\nthe dog\n\nsat down\n"
COMPRESSORS = [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("GZ", gzip)]


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(" ", "\t"),
        "\n\n" + CLEAN.replace(" ", "   ").replace("\n", " \n") + "\n\n",
    ],
)
def test_a_file_as_people_save_it_is_the_clean_corpus(write, text, tokenizer):
    corpus = read(write(text), tokenizer=tokenizer)
    assert lines_of(corpus) == [["the", "cat", "sat"], ["the", "dog"], ["sat", "down"]]
    assert (corpus.words, corpus.counts.tolist()) == (["the", "sat", "cat", "dog", "down"], [2, 2, 1, 1, 1])
    assert (corpus.tokens, corpus.lines, corpus.documents) == (7, 3, 2)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "我们 北京"),
        ("big5", "我們 學習"),
        ("utf-16", "the cat"),
        ("utf-16-le", "the cat"),
        ("latin-1", "café olé"),
    ],
)
def test_other_encodings_are_refused_until_named(write, encoding, text):
    path = write(text.encode(encoding))
    with refused(r"file.txt, line 1.*--encoding"):
        read(path)
    assert lines_of(read(path, encoding=encoding)) == [text.split()]


def test_a_bad_byte_is_found_by_its_line(write):
    with refused("line 300,001"):
        read(write(b"a good line\r\n" * 300_000 + b"caf\xe9 x"))
    with refused("'klingon' is not known"):
        read(write("a"), encoding="klingon")


@pytest.mark.parametrize(("suffix", "module"), COMPRESSORS)
def test_compressed_files_are_read_whole_or_refused(write, suffix, module):
    text = " ".join(map(str, range(50_000)))
    packed = module.compress(text.encode())
    assert lines_of(read(write(packed, f"whole.{suffix}"))) == [text.split()]
    for damaged in (packed[: len(packed) // 2], packed[:-3], b"not compressed"):
        with refused(f"cut.{suffix}.*cut off or damaged"):
            read(write(damaged, f"cut.{suffix}"))


def test_folders_and_globs_skip_hidden_files(write, tmp_path):
    for name, text in {"b.txt": "b", "a[1].txt": "a", "sub/c.md": "c", ".DS_Store": "\0", ".git/x": "x"}.items():
        write(text, name)
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    assert documents_of(read(tmp_path)) == [["a"], ["b"], ["c"]]
    assert documents_of(read(tmp_path / "*.txt")) == [["a"], ["b"]]
    assert documents_of(read([tmp_path / "b.txt", tmp_path / "a[1].txt", tmp_path / "b.*"])) == [["b"], ["a"]]


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n", b"abc\0\0\0"])
def test_a_binary_file_in_a_folder_is_refused_by_name(write, tmp_path, content):
    write("text", "a.txt")
    write(content, "photo.png")
    with refused("photo.png.*binary"):
        read(tmp_path)


def test_missing_sources_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="nothing"):
        read(tmp_path / "nothing*.txt")
    with refused("holds no files"):
        read(tmp_path)
    with refused("from_texts"):
        read("a text, not a path " * 100)


@pytest.mark.parametrize(
    ("documents", "sizes"), [("blank-lines", [3, 1, 1]), ("lines", [2, 1, 1, 1]), ("files", [4, 1])]
)
def test_documents(write, documents, sizes):
    corpus = read([write("a b\n...\nc\n\nd", "1.txt"), write("e", "2.txt")], documents=documents)
    assert list(map(len, documents_of(corpus))) == sizes


def test_min_count_and_the_cap_on_the_vocabulary(write):
    path = write("c b a a b a")
    assert lines_of(read(path, min_count=2)) == [[None, "b", "a", "a", "b", "a"]]
    assert read(path, max_words=1).words == ["a"]
    with refused("6 tokens and 3 distinct words, the commonest has 3.*--min-count"):
        read(path, min_count=4)
    with refused("min_count.*1 or more"):
        read(path, min_count=0)


@pytest.mark.parametrize("text", ["", "\n \n", "... !"])
def test_an_empty_corpus_is_refused(write, text):
    with refused("empty.*0 words"):
        read(write(text))
    with refused("empty"):
        firth.Corpus.from_texts([])


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
def test_a_token_of_megabytes_is_dropped_and_counted(write, tokenizer):
    with warned("Dropped 2 token.*1,000 characters"):
        assert read(write(f"a {'x' * 3_000_000} b {'y' * 1001} a"), tokenizer=tokenizer).words == ["a", "b"]


def test_unsegmented_chinese_with_the_whitespace_tokenizer_warns(write):
    with warned("unsegmented Chinese.*--tokenizer"):
        read(write("我们在北京学习语言。\n他们在上海学习历史。"), tokenizer="whitespace")
    assert read(write("我们 在 中华人民共和国"), tokenizer="whitespace").tokens == 3


def test_a_generator_is_read_once_and_each_item_is_a_document():
    items = iter(["A b\r\n\r\nc", ["New York", "<unk>", 7, np.int64(7)], "", "d \ud83d"])
    corpus = firth.Corpus.from_texts(items, min_count=1)
    assert documents_of(corpus) == [["a", "b", "c"], ["New York", "<unk>", "7", "7"], ["d"]]
    assert corpus.lines == 4


def test_one_string_is_one_text():
    assert lines_of(firth.Corpus.from_texts("the cat", min_count=1)) == [["the", "cat"]]


@pytest.mark.parametrize("texts", [[None], [b"bytes"], [[1.5]], [float("nan")], 3, {"text": ["a"]}])
def test_what_is_no_text_is_refused(texts):
    with refused("not "):
        firth.Corpus.from_texts(texts)


def test_a_model_of_token_lists_takes_queries_as_they_are():
    vectors = firth.train(firth.Corpus.from_texts([["SKU-1", "sku-1"]] * 9), firth.CBOW(sample=0))
    assert vectors.encode("SKU-1 sku-1 Sku-1")[0].known.tolist() == [True, True, False]
