import pickle
import signal
from unittest import mock

import numpy as np
import pytest
from helpers import read, refused, warned

import firth
from firth.runtime.checkpoints import Checkpoints

LINES = ["The cat of the house and a dog", "Theory of the other cats", "A dog and the theme"] * 20
STOP = ["the", "of", "and", "a"]
WORDS = {"cat", "house", "dog", "theory", "other", "cats", "theme"}
SMALL = {"dim": 8, "epochs": 2, "sample": 0}


def corpus_of(texts=LINES, **options):
    return firth.Corpus.from_texts(texts, **{"min_count": 1, "stop_words": STOP} | options)


@pytest.fixture(scope="module")
def fasttext():
    return firth.train(corpus_of(), firth.FastText(**SMALL), threads=1)


@pytest.mark.parametrize(
    "content",
    [
        "the\nof\nand\na\n",
        "\ufeffThe \r\n\r\nOF\r\n and\r\nＡ",
        "the\rof\rand\ra",
        "the, of, and,\na,",
        "the;of;and;a",
        "the\tof\tand\ta",
        "the | of | and | a",
        "the，of、and；a",
        "the of and a",
        '"the","of"\n"and","a"',
        "# no cat, no dog\nthe  # house\n#theme\n// dog\nof\nand\na",
        " | Snowball's cat\n\nthe   | cat, dog\nof\n   | house\nand |  theme\na",
        '[\n"the", "of",\n"and", "a"]',
        "{'the', 'of', 'and', 'a'}",
        "word,lexicon\nthe,cat\nof,cat\nand,cat\na,dog",
        "the\t120\nof\t80\nand\t7\na\t3",
        ",0\n0,the\n1,of\n2,and\n3,a",
        "stop_words\nthe\nof\nand\na",
    ],
)
def test_a_list_as_people_save_it(write, content):
    corpus = corpus_of(stop_words=write(content))
    assert set(corpus.words) == WORDS
    assert set(corpus.indexed.tokenizer.stop_words) - {"0"} == set(STOP)


def test_a_chinese_list_with_its_punctuation(write):
    stop = write("[\n#\n，\n、\n的\n我们\n的话\n]".encode("gbk"), "stop.txt")
    corpus = read(write("我们的城市，他的话题".encode("gbk")), stop_words=stop, encoding="gbk")
    assert set(corpus.words) == {"城市", "他", "话题"}


def test_what_is_no_list_is_refused(write):
    with refused("english: no such file.*--stop-words"):
        corpus_of(stop_words="english")
    with refused("stop.json.*one list"):
        corpus_of(stop_words=write('{"en": ["the"]}', "stop.json"))
    for stop_words in (True, [None], {"en": STOP}):
        with refused("stop_words.*a file or a list"):
            corpus_of(stop_words=stop_words)
    with refused("Every word.*stop_words"):
        corpus_of(["the of"])
    with warned("None of the 1 stop_words"):
        corpus_of(stop_words=["der"])


def test_entries_are_spelled_as_tokens():
    text = "Cats, e.g. mine, don’t sleep as well as dogs etc. Well, as if"
    corpus = corpus_of([text], stop_words=iter(["E.g.", "don't", "As well  as", "etc.", "!"]))
    assert set(corpus.words) == {"cats", "mine", "sleep", "dogs", "well", "as", "if"}
    (encoding,) = firth.train(corpus, firth.OneHot()).encode(text)
    unknown = [word for word, known in zip(encoding.words, encoding.known, strict=True) if not known]
    assert unknown == ["e.g.", "don’t", "as well as", "etc"]


def test_cased_prose_loses_a_capitalized_stop_word_but_no_acronym():
    assert corpus_of(["It is IT, it is"], stop_words=["it", "is"], lowercase=False).words == ["IT"]


def test_tokens_of_lists_match_exactly():
    corpus = corpus_of([["SKU-1", "sku-1", 7, "New York", ",", "New"]], stop_words=["SKU-1", 7, "New York", ","])
    assert corpus.words == ["sku-1", "New"]
    assert not firth.train(corpus, firth.OneHot()).bag_of_words(["New York SKU-1"]).sum()


def test_windows_close_over_stop_words():
    without = [" ".join(word for word in line.lower().split() if word not in STOP) for line in LINES]
    corpora = [corpus_of(), corpus_of(without, stop_words=[])]
    counted = [firth.Cooccurrence.count(corpus, window=1) for corpus in corpora]
    assert counted[0].words == counted[1].words
    assert (counted[0].matrix != counted[1].matrix).nnz == 0


def test_a_term_may_hold_a_stop_word_and_a_phrase_neither_holds_nor_spans_one():
    texts = [f"w{i} bank of china x{i} new york y{i} out of time" for i in range(20)]
    assert set(corpus_of(texts, phrases=True, min_count=5).words) == {"bank", "china", "new_york", "out", "time"}
    assert "bank of china" in corpus_of(texts, dictionary=["Bank of China"]).words


def test_a_model_remembers_them(fasttext, tmp_path):
    fasttext.save(tmp_path / "model")
    for model in (firth.load(tmp_path / "model"), pickle.loads(pickle.dumps(fasttext)), fasttext.shrink(max_words=7)):
        assert set(model.words) == WORDS
        assert model.info()["tokenizer"]["stop_words"] == 4
        assert model["them"].any()
        assert np.array_equal(model.embed(["The cat of them", ["The", "cat"]]), model.embed(["cat them", "cat"]))
        assert model.encode("The cat")[0].known.tolist() == [False, True]
        with pytest.raises(KeyError, match="'The' is a stop word"):
            model["The"]
    assert fasttext.predict_word("the cat") == fasttext.predict_word("cat")


def test_a_prepared_corpus_keeps_them_or_takes_others(tmp_path):
    corpus_of().save(tmp_path / "corpus", text=False)
    assert set(read(tmp_path / "corpus").words) == WORDS
    assert set(read(tmp_path / "corpus", stop_words=[]).words) == WORDS | set(STOP)
    assert set(read(tmp_path / "corpus", stop_words=["Cat", *STOP]).words) == WORDS - {"cat"}


def test_new_stop_words_undo_the_phrases_that_hold_them(tmp_path):
    texts = [f"w{i} of the x{i} new york" for i in range(20)]
    corpus_of(texts, stop_words=None, phrases=True, min_count=5).save(tmp_path / "corpus")
    assert set(firth.Corpus.read(tmp_path / "corpus").words) == {"of_the", "new_york"}
    assert set(firth.Corpus.read(tmp_path / "corpus", stop_words=["the"]).words) == {"of", "new_york"}


def test_a_start_hands_them_on_and_loses_new_ones(fasttext):
    more = ["the bird of the house and a cat"] * 9
    assert set(firth.train(more, firth.FastText(**SMALL), start=fasttext).words) == WORDS | {"bird"}
    later = firth.train(corpus_of(more, stop_words=["cat"]), firth.FastText(**SMALL), start=fasttext, freeze=True)
    assert set(later.words) == WORDS - {"cat"} | {"bird"}
    assert np.array_equal(later["theme"], fasttext["theme"])
    assert {near.word for near in later.predict_word("house", k=99)} == set(later.words)
    assert later.encode("the cat")[0].known.tolist() == [False, False]
    with refused("stop words that these counts hold"):
        firth.train(firth.Cooccurrence.count(more), firth.GloVe(), start=fasttext)


def test_a_checkpoint_needs_the_same_ones(tmp_path):
    def train(corpus):
        return firth.train(corpus, firth.SkipGram(**SMALL), threads=1, checkpoint=tmp_path / "run", resume=True)

    stop = property(lambda _: signal.SIGTERM)
    with mock.patch.object(Checkpoints, "cause", stop), pytest.raises(SystemExit):
        train(corpus_of())
    with refused("stop_words.*has changed"):
        train(corpus_of(stop_words=None))
    assert set(train(corpus_of()).words) == WORDS


def test_the_option(cli, write, tmp_path):
    arguments = [write("\n".join(LINES)), "--stop-words", write(",".join(STOP), "stop.txt"), "-o"]
    assert cli("train", "one-hot", *arguments, tmp_path / "model", "--json")["words"] == len(WORDS)
    for method in ("rnnlm", "gpt"):
        assert "--stop-words) is for static" in cli("train", method, *arguments, tmp_path / method, fails=True)


def test_a_language_model_reads_every_word(fasttext):
    method = firth.NNLM(dim=8, hidden=8, epochs=1)
    with warned("nnlm.*stop_words"):
        model = firth.train(corpus_of(), method)
    assert set(model.words) == WORDS | set(STOP)
    assert model.perplexity(corpus_of()) == model.perplexity(LINES)
    assert set(firth.train(LINES, method, start=fasttext).words) == WORDS | set(STOP)
    assert set(firth.distill(model, corpus_of()).words) == WORDS
