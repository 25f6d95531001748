"""Many texts go through kernels. They must get what each would get alone, from the plain Python path."""

import pickle
import platform
import random
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers import FIXTURES, run

import firth
from firth.data.corpus import chunk_tokens, chunks, kernel_choice, splitter
from firth.data.text import longest_words
from firth.data.text.spans import same_span
from firth.data.text.tokenizer import Tokenizer
from firth.models.vectors import bulk_lookup, pooling_kernel, text_rows

SPELLINGS = """
    the The cat Cat dog new New york York city as well e-mail C++ don't John's U.S. .NET 3.14 1,000
    new_york _cat cat_dog SKU-17 café cafe\u0301 ΟΔΟΣ οδος İs ŉ ﬁsh ｃａｔ Apple™ кот :) :D <3 😀 👍🏽
    北京 上海 我们喜欢北京 臺灣 T恤 USB超快 cat北京 商品17 机器学习 ねこ 한국 x\u00ady unheard cats
"""
WORDS = [*SPELLINGS.split(), *["new york", "New  York city", "as well as", "new york city", "the cat"] * 2, "long" * 12]
SIGNS = "\n\t\r\x00\x01\x1c.,'\"()-_/:;=?，。…’\u00a0\u3000\u2028\u0301\u200d\u0600\ud800\ufeff"
GAPS = [*" " * 30, *SIGNS, "", "", ". ", ", "]
TERMS = ["new york", "c++", "机器学习", "new york city", "cat北京", "well dog", "+"]
QUICK = {"dim": 8, "epochs": 1, "sample": 0}


def hostile_texts(seed, count):
    generator = random.Random(seed)
    pieces = [WORDS, GAPS]
    lengths = generator.choices([0, 1, 2, 3, 6, 12, 30], k=count)
    return ["".join(generator.choice(pieces[at % 2]) for at in range(length % 2, length)) for length in lengths]


def training_lines():
    generator = random.Random(0)
    seen = [word for word in WORDS if word not in ("unheard", "cats", "cat_dog", "cat北京", "new_york")]
    return [" ".join(generator.choices(seen, k=12)) for _ in range(150)]


def trained(method=None, texts=None, **options):
    corpus = firth.Corpus.from_texts(texts or training_lines(), min_count=1, **options)
    return firth.train(corpus, method or firth.SkipGram(**QUICK), threads=1)


def token_lists():
    return [line.split() for line in training_lines()]


def imported(*more, **options):
    words = [*dict.fromkeys([*SPELLINGS.split()[::2], "the", "cat", "new", "york", "dog.", "'s", *more])]
    return firth.Vectors(words, np.random.default_rng(0).normal(size=(len(words), 19)), **options)


def with_rules(vectors, **changes):
    return firth.Vectors.from_parts(replace(vectors.parts, tokenizer=replace(vectors.tokenizer, **changes)))


def without_phrase_rows(vectors):
    assert len(vectors.tokenizer.phrases[-1]) > 3
    return vectors.shrink(words=[word for word in vectors.words if word.count("_") != 1])


MODELS = {
    "trained": trained,
    "cased": lambda: trained(lowercase=False),
    "whitespace": lambda: trained(tokenizer="whitespace"),
    "characters": lambda: with_rules(imported("\u0600", "\ud800", "c", "a", "北"), name="characters", matching="parts"),
    "first rules": lambda: with_rules(model("phrases"), rules=1, matching="exact"),
    "fasttext": lambda: trained(firth.FastText(**QUICK)),
    "phrases": lambda: trained(phrases=True, phrase_threshold=0.2, phrase_rounds=2),
    "missing phrases": lambda: without_phrase_rows(model("phrases")),
    "fasttext phrases": lambda: without_phrase_rows(
        trained(firth.FastText(**QUICK), phrases=True, phrase_threshold=0.2)
    ),
    "overlapping phrases": lambda: with_rules(model("trained"), phrases=((("the", "cat"), ("cat", "the")),)),
    "stop words": lambda: trained(firth.FastText(**QUICK), stop_words=["the", "as well as", "我们"]),
    "dictionary": lambda: trained(dictionary=TERMS),
    "imported": imported,
    "imported in lower case": lambda: imported("New_York", "the cat", lowercase=True),
    "imported phrases": lambda: imported("New_York_city", "as well as", "the_cat", "ｎｅｗ＿ｄｏｇ"),
    "token lists": lambda: trained(texts=token_lists()),
    "fasttext lists": lambda: trained(firth.FastText(**QUICK), token_lists(), phrases=True, phrase_threshold=0.2),
    "lists and terms": lambda: trained(texts=token_lists(), dictionary=TERMS),
    "float16": lambda: model("trained").shrink(precision="float16"),
    "int8": lambda: model("fasttext").shrink(precision="int8"),
    "one-hot": lambda: trained(firth.OneHot()),
    "lsa": lambda: trained(firth.LSA(dim=4)),
    "pieces": lambda: firth.load(FIXTURES / "v1/distilled"),
}


@cache
def model(name):
    with warnings.catch_warnings(action="ignore"):
        return MODELS[name]()


@pytest.fixture
def kernels(monkeypatch):
    """Turns the kernels on or off. Batches and tables are small, so that they fill up."""
    monkeypatch.setattr(text_rows, "CHARACTERS_AT_ONCE", 1500)
    monkeypatch.setattr(pooling_kernel, "WORTH_COMPILE", 0)
    monkeypatch.setattr(chunk_tokens, "PIECE", 200)
    monkeypatch.setattr(chunks, "SLOT_BITS", 9)
    monkeypatch.setattr(chunks, "SPELLING_BYTES", 1 << 14)
    return lambda on: monkeypatch.setattr(kernel_choice.KERNEL_CHOICE, "is_worth_it", lambda texts: on)


def embedded(vectors, texts, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return vectors.embed(texts, **options), [str(warning.message) for warning in caught]


def assert_same_rows(vectors, found, expected):
    """The vectors of unseen words are added in the order in which they were met. On ARM, SciPy rounds less often."""
    is_exact = vectors.parts.speller is None and platform.machine() in ("x86_64", "AMD64")
    np.testing.assert_allclose(found, expected, rtol=0, atol=0 if is_exact else 1e-5)


def assert_paths_agree(vectors, texts, kernels):
    kernels(False)
    expected = {pooling: embedded(vectors, texts, pooling=pooling) for pooling in (None, "sif")}
    expected_encodings = vectors.encode(texts)
    for pooling, (expected_rows, _) in expected.items():
        alone = [embedded(vectors, [text], pooling=pooling)[0][0] for text in texts[:20]]
        assert_same_rows(vectors, alone, expected_rows[:20])
    kernels(True)
    for threads, (pooling, (expected_rows, expected_warnings)) in enumerate(expected.items(), start=1):
        rows, messages = embedded(vectors, iter(texts), pooling=pooling, threads=threads)
        assert_same_rows(vectors, rows, expected_rows)
        assert messages == expected_warnings
    for text, found, plain in zip(texts, vectors.encode(texts, threads=2), expected_encodings, strict=True):
        assert (found.words, found.offsets, [*found.known]) == (plain.words, plain.offsets, [*plain.known]), ascii(text)
        assert np.allclose(found.matrix, plain.matrix, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_the_kernels_give_what_python_gives(name, kernels):
    texts = hostile_texts(seed=name, count=250)
    texts[5::40] = [text.split() for text in texts[5::40]]
    assert_paths_agree(model(name), texts, kernels)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_they_do_on_many_more_texts(name, kernels):
    assert_paths_agree(model(name), hostile_texts(seed=1, count=3000), kernels)


@pytest.mark.parametrize("name", ["imported", "token lists"])
def test_a_lone_word_is_what_the_search_finds(name):
    longest = model(name).matcher._longest
    words = longest_words.BETWEEN_SPACES.findall(" ".join(hostile_texts(seed=0, count=3000)))
    lone = {chunk: longest._lone_word(chunk) for chunk in words}
    assert sum(map(bool, lone.values())) > 50
    assert [chunk for chunk, found in lone.items() if found and found != list(longest._search(chunk))] == []


def test_a_text_that_keeps_its_places_is_aligned_as_by_its_clusters(monkeypatch):
    tokenizer = Tokenizer()
    texts = [text for text in hostile_texts(seed=0, count=1000) if not text.isascii()]
    assert 100 < sum(tokenizer.aligned(text)[1] is same_span for text in texts) < len(texts)
    quick = list(map(tokenizer.split_with_offsets, texts))
    monkeypatch.setattr(Tokenizer, "_keeps_places", lambda self, text: False)
    assert quick == list(map(tokenizer.split_with_offsets, texts))


def test_what_is_remembered_is_bounded(kernels, monkeypatch):
    monkeypatch.setattr(bulk_lookup, "MOST_WORDS", 50)
    vectors = pickle.loads(pickle.dumps(model("fasttext")))
    assert_paths_agree(vectors, hostile_texts(seed=0, count=300), kernels)
    assert all(len(lookup._matcher) <= 50 for lookup in vectors._text_rows._idle.values())


def test_threads_share_a_model_and_a_failed_call_does_no_harm(kernels):
    vectors = model("phrases")
    batches = [[f"cat {text}" for text in hostile_texts(seed, count=100)] for seed in range(6)]
    kernels(False)
    expected = list(map(vectors.embed, batches))
    kernels(True)
    size = len(pickle.dumps(vectors))
    with pytest.raises(firth.FirthError, match="A text is a string"):
        vectors.embed([*batches[0] * 50, None])
    with ThreadPoolExecutor(3) as pool:
        assert_same_rows(vectors, list(pool.map(vectors.embed, batches)), expected)
    assert len(pickle.dumps(vectors)) == size


@pytest.mark.slow
def test_other_processes_give_the_same_rows(kernels, monkeypatch):
    vectors = model("imported phrases")
    texts = [f"cat {text}" for text in hostile_texts(seed=0, count=200)]
    kernels(False)
    expected = vectors.embed(texts)
    kernels(True)
    monkeypatch.setattr(splitter, "PATIENCE", 0)
    monkeypatch.setattr(splitter.Splitter, "split", None)  # in this process only
    assert_same_rows(vectors, vectors.embed(texts, threads=2), expected)


def test_one_thread_starts_no_other(kernels, monkeypatch):
    vectors = model("trained")
    kernels(True)
    monkeypatch.setattr(threading.Thread, "start", None)
    texts = [f"我们喜欢北京{number}" for number in range(500)]
    assert len(vectors.embed(texts, threads=1)) == len(vectors.encode(texts, threads=1)) == 500


def test_a_source_may_use_one_list_for_every_text():
    def refilled(tokens):
        for word in ("cat", "dog"):
            tokens[:] = [word]
            yield tokens

    np.testing.assert_array_equal(model("trained").embed(refilled([])), model("trained")[["cat", "dog"]])


def test_short_texts_need_no_numba_and_a_moderate_batch_no_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    program = """if True:
        import sys, firth
        from firth.data.corpus import kernel_choice
        kernel_choice.WORTH_IMPORT = 20_000
        vectors = firth.Vectors(["cat"], [[1.0]])
        for _ in range(100):
            vectors.embed("cat " * 100), vectors.encode("cat " * 100)
        assert "numba" not in sys.modules and "scipy" not in sys.modules
        vectors.embed(["cat " * 100] * 100)
        assert "numba" in sys.modules
    """
    done = run(sys.executable, "-c", program)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.rglob("*.nbc")) == []


@pytest.mark.parametrize("texts_before", [0, 400_000])
def test_a_thread_may_embed_after_the_main_one_has_ended(texts_before):
    program = f"""if True:
        import threading, firth
        from firth.data.corpus import kernel_choice
        kernel_choice.WORTH_COMPILE = 0
        vectors = firth.Vectors(["cat"], [[1.0]])
        may_end = threading.Event()
        def texts():
            yield from ["cat"] * {texts_before}
            may_end.set()
            threading.main_thread().join()
            yield from ["cat"] * 50_000
        threading.Thread(target=lambda: print(vectors.embed(texts(), threads=2).sum())).start()
        may_end.wait()
    """
    done = run(sys.executable, "-c", program)
    assert done.stdout.strip() == f"{texts_before + 50_000}.0", done.stderr


@pytest.mark.parametrize("rules", [1, 2])
def test_much_chinese_at_once_has_the_words_of_each_line(rules):
    generator = random.Random(rules)
    pieces = [
        "北京",
        "我们喜欢",
        "臺灣",
        "乾隆",
        "〇",
        "年",
        "T",
        "USB",
        "恤",
        "超",
        "1",
        "5",
        "000",
        "٣",
        "é",
        "\u0301",
    ]
    pieces += [*".,.,'_| \n。%+&#-\u200d\ud800", "𠀀"]
    tokenizer = Tokenizer(lowercase=False, rules=rules)
    for _ in range(30):
        lines = ["".join(generator.choices(pieces, k=generator.randrange(12))) for _ in range(40)]
        text = "\n".join(lines)
        spaced = [line.split() for line in tokenizer.space_normalized(text).split("\n")]
        assert spaced == list(map(tokenizer.split_normalized, text.split("\n")))
