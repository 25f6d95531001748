import io
import json
import random
import re

import pandas as pd
import pytest
from helpers import refused, warned

import firth
from firth.runtime import scratch

NAMES = [f"{first}{second}" for first in "bcdfgklmnp" for second in ("ax", "ex", "ix", "ox", "ux", "yx")]
NOUNS = ["城市", "企业", "市场", "农业", "政策", "项目", "技术", "教育", "文化", "社会", "医院", "学校"]


def among_words(*phrases, words=NAMES, space=" ", times=20):
    """Lines of random words, with each phrase between different ones."""
    choose = random.Random(0).choices
    lines = [space.join(choose(words, k=8)) for _ in range(400)]
    for phrase in phrases:
        lines += [space.join([*choose(words, k=2), phrase, *choose(words, k=2)]) for _ in range(times)]
    return lines


def among_chinese(*phrases):
    return among_words(*phrases, words=NOUNS, space="")


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("New York", ["new york"]),
        ("New   York", ["new york"]),
        ("New York Stock Exchange", ["new york stock exchange"]),
        ("the Bank of England was", ["bank of england"]),
        ("the United States", ["united states"]),
        ("Newton's method", ["newton's method"]),
        ("red, green", []),
        ("red (green)", []),
        ("red\ngreen", []),
        ("red — green", []),
        ("well-known fact", []),
        ("John F. Kennedy", []),
        ("Apollo 11", []),
        ("4 July 1776", []),
        ("early March", []),
        ("five miles", []),
        ("out of the", []),
        ("doesn't matter", []),
    ],
)
def test_english(phrase, expected):
    assert set(firth.terms(among_words(phrase, "ice cream"))) == {*expected, "ice cream"}


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("新质生产力", ["新质生产力"]),
        ("新質生產力", ["新質生產力"]),
        ("的低空经济是", ["低空经济"]),
        ("AI眼镜", ["ai眼镜"]),
        ("低空，经济", []),
        ("低空 经济", []),
        ("2024年3月5日", []),
        ("十月一日上午", []),
        ("中华人民共和国", []),
    ],
)
def test_chinese(phrase, expected):
    assert set(firth.terms(among_chinese(phrase, "脑机接口"))) == {*expected, "脑机接口"}


def test_a_term_within_a_longer_one_is_counted_where_it_stands_alone():
    assert firth.terms(among_words("new york", "new york times")) == {"new york": 20, "new york times": 20}


def test_the_best_come_first():
    lines = among_words("ice cream", times=6) + among_words("new york", times=40)
    assert list(firth.terms(lines)) == ["new york", "ice cream"]
    assert list(firth.terms(lines, k=1)) == list(firth.terms(lines, min_count=10)) == ["new york"]


def test_known_terms_are_words_and_are_not_found_again():
    lines = among_words("new york", "new york times", "ice cream")
    assert set(firth.terms(lines, dictionary=["new york"])) == {"new york times", "ice cream"}


def test_stop_words_are_in_no_term_but_as_connectives():
    lines = among_words("le chat noir", "bank of england")
    assert set(firth.terms(lines, stop_words=["le", "of", ".", "-"])) == {"chat noir", "bank of england"}


def test_other_tokenizers_and_letter_case():
    lines = among_words("New York", "red , green")
    assert list(firth.terms(lines, lowercase=False)) == ["New York"]
    assert list(firth.terms(lines, tokenizer="whitespace")) == ["New York"]
    assert list(firth.terms(line.split() for line in lines)) == ["New York"]
    assert "脑机接口" in firth.terms(among_chinese("脑机接口"), tokenizer="characters")


def test_every_kind_of_corpus_gives_the_same(write, tmp_path):
    lines = among_words("new york", "red; green")
    path = write("\n".join(lines))
    table = write("id,body\n" + "".join(f"1,{line}\n" for line in lines), "table.csv")
    corpus = firth.Corpus.read(path, phrases=True)
    corpus.save(tmp_path / "prepared")
    for source in (path, [path], corpus, tmp_path / "prepared", iter(lines)):
        assert firth.terms(source) == {"new york": 20}
    for source in (table, pd.read_csv(table)):
        assert firth.terms(source, column="body") == {"new york": 20}


def test_a_corpus_in_scratch_files_and_many_slices_gives_the_same(monkeypatch):
    lines = among_words("new york", "new york times", "bank of england")
    expected = firth.terms(lines)
    monkeypatch.setattr(scratch, "ITEMS_AT_ONCE", 7)
    monkeypatch.setattr(scratch, "MOST_IN_MEMORY", 64)
    assert list(firth.terms(lines).items()) == list(expected.items())


def test_a_corpus_without_terms_says_so():
    with warned("No term.*min_count"):
        assert firth.terms(among_words()) == {}


@pytest.mark.parametrize("options", [{"k": 0}, {"phrase_threshold": 2}, {"min_count": 0}])
def test_bad_options(options):
    with refused(*options):
        firth.terms(among_words(), **options)


MIXED = among_words("New York", "New York Times", "Saturn V", "Audi A8") + among_chinese("新质生产力", "AI眼镜")
MIXED_TERMS = {"new york", "new york times", "saturn v", "audi a8", "新质生产力", "ai眼镜"}


def assert_reads_back(corpus, dictionary, **options):
    read = firth.Corpus.read(corpus, dictionary=dictionary, **options)
    counts = dict(zip(read.words, read.counts.tolist(), strict=True))
    assert set(read.indexed.tokenizer.terms) == MIXED_TERMS
    assert {counts[term] for term in MIXED_TERMS} == {20}


def test_the_result_is_a_dictionary_that_makes_each_term_one_token(write):
    corpus = write("\n".join(MIXED))
    assert_reads_back(corpus, firth.terms(corpus))


def test_so_is_what_the_command_prints(write, cli):
    corpus = write("\n".join(MIXED))
    assert_reads_back(corpus, write(cli("terms", corpus), "terms.txt"))
    records = cli("terms", corpus, "--json")
    assert records == [{"term": term, "count": count} for term, count in firth.terms(corpus).items()]
    assert_reads_back(corpus, write(json.dumps(records), "terms.json"))


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("name", ["terms", "terms.txt", "terms.csv", "terms.tsv.gz", "terms.json", "terms.jsonl"])
def test_so_is_what_it_writes(tmp_path, cli, name, encoding):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("\n".join(MIXED), encoding)
    assert "6 terms" in cli("terms", corpus, "-o", tmp_path / name, "--encoding", encoding)
    assert_reads_back(corpus, tmp_path / name, encoding=encoding)


def test_the_output_is_guarded(write, cli, tmp_path):
    corpus = write("\n".join(MIXED))
    known = write("ice cream\n", "known.txt")
    assert "already exists" in cli("terms", corpus, "-o", known, fails=True)
    assert "is an input too" in cli("terms", corpus, "-o", corpus, "--overwrite", fails=True)
    assert "is an input too" in cli("terms", corpus, "--dictionary", known, "-o", known, "--overwrite", fails=True)
    assert "no terms as .xlsx" in cli("terms", corpus, "-o", tmp_path / "terms.xlsx", fails=True)
    assert cli("terms", corpus, "-o", known, "--overwrite", "-k", 2, "--json") == {"output": str(known), "terms": 2}


def test_arguments_are_files_and_never_texts(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(among_words("new york")).encode())))
    assert cli("terms", "-") == "new york\t20\n"
    assert "No file" in cli("terms", "missing", fails=True)


def test_options_of_training_are_refused(write, cli):
    assert "Leave it out for terms" in cli("terms", write("\n".join(MIXED)), "--phrase-rounds", 2, fails=True)


@pytest.mark.slow
def test_real_chinese(data):
    found = firth.terms(data / "corpora/zh-news.txt.xz")
    assert {"新质生产力", "低空经济", "一带一路"} <= set(found)
    digit = r"[\d一二三四五六七八九十]"
    assert not [term for term in found if re.search(rf"^\d|\d[年月日]|{digit}[年月]{digit}", term)]


def test_real_english(data):
    best = firth.terms(data / "corpora/enwiki-raw-sample.txt.xz", k=100)
    assert {"new york", "united states", "world war ii", "axiom of choice"} <= set(best)
