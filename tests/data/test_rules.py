import pytest
from helpers import lines_of, read, refused

import firth
from firth.data.corpus.corpus import as_corpus
from firth.data.text.tokenizer import Tokenizer

JAPANESE = "今日はとてもいい天気ですね。明日は友達と東京へ行きます。"
THAI = "วันนี้อากาศดีมาก พรุ่งนี้ฉันจะไปกรุงเทพกับเพื่อน"


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("做完B超，买了T恤和U盘", "做 完 b 超 买 了 t 恤 和 u 盘", "做 完 b超 买 了 t恤 和 u盘"),
        ("A股和4S店", "a 股 和 4s 店", "a股 和 4s店"),
        ("USB超快", "usb 超快", "usb 超快"),
        ("用python写", "用 python 写", "用 python 写"),
        ("2019，2020，2021", "2019,2020,2021", "2019 2020 2021"),
        ("2019,2020,2021", "2019,2020,2021", "2019 2020 2021"),
        ("100，200", "100,200", "100 200"),
        ("1,2,3", "1,2,3", "1 2 3"),
        ("1,234,567.89 or 3.14", "1,234,567.89 or 3.14", "1,234,567.89 or 3.14"),
    ],
)
def test_each_version_of_the_rules(text, first, second, write):
    assert Tokenizer(rules=1).split(text) == first.split()
    assert Tokenizer(rules=2).split(text) == second.split()
    assert lines_of(read(write(text))) == [second.split()]


def test_a_corpus_is_split_again_for_a_model_of_older_rules():
    corpus = firth.Corpus.from_texts(["买了T恤"], min_count=1)
    assert lines_of(as_corpus(corpus, progress=False, model_rules=1)) == [["买", "了", "t", "恤"]]
    assert as_corpus(corpus, progress=False) is corpus


@pytest.mark.parametrize("text", [JAPANESE, THAI], ids=["Japanese", "Thai"])
def test_a_language_without_spaces_is_refused_where_it_is_most_of_the_text(text, write):
    with refused("Segment the text first.*whitespace"):
        read(write(f"{text}\n" * 3 + "A line of English."))
    assert read(write(text), tokenizer="characters").tokens > 20
    assert "english" in read(write(f"{text}\n" + "A line of English.\n" * 9)).words
    assert "北京" in read(write(f"{text}\n" + "我们明天一起去北京看朋友。\n" * 9)).words


def test_segmented_japanese_is_read_as_tokens(write):
    line = "今日 は とても いい 天気 です ね"
    assert lines_of(read(write(line), tokenizer="whitespace")) == [line.split()]
    assert lines_of(firth.Corpus.from_texts([line.split()], min_count=1)) == [line.split()]


def test_segmented_japanese_is_refused_for_the_words_that_would_be_cut(write):
    with refused("segmented already.*'食べる'.*whitespace"):
        read(write("私 は りんご を 食べる 。\n" * 50))


@pytest.mark.parametrize("line", ["วันนี้ อากาศ ดี มาก ฉัน จะ ไป กรุงเทพ", "今日 は とても いい です ね"])
def test_segmented_text_is_read_if_its_words_stay_whole(write, line):
    assert lines_of(read(write(line))) == [line.split()]


def test_ids_that_would_be_cut_apart_are_refused(write):
    ids = [f"SKU-{number:04}" for number in range(40)]
    with refused("'SKU-0000'.*one to a row.*on one line"):
        read(write("user,item\n" + "".join(f"u1,{item}\n" for item in ids), "clicks.csv"), column="item")
    with refused("'SKU-0000'.*whitespace"):
        read(write(" ".join(ids)))
    assert read(write(" ".join(ids)), tokenizer="whitespace").words == ids


@pytest.mark.parametrize("basket", ["{},{}", "{}, {}", "['{}', '{}']", '["{}","{}"]', "{}|{}", "{}、{}"])
def test_baskets_with_punctuation_are_refused(write, basket):
    lines = [basket.format(f"SKU-{number:04}", f"SKU-{number % 7:04}") for number in range(40)]
    with refused("'SKU-0000'.*cut apart. Put spaces between them"):
        read(write("\n".join(lines)))


def test_baskets_of_numbers_are_refused_only_if_they_read_as_thousands(write):
    with refused("'101'.*join into numbers. Put spaces between them"):
        read(write("101,102,103\n" * 9))
    assert read(write("1001,1002,1003\n" * 9)).words == ["1001", "1002", "1003"]


@pytest.mark.parametrize("lines", [300, 10_000])
def test_the_start_of_a_text_does_not_stand_for_all_of_it(write, lines):
    ids = [f"SKU-{number:04} SKU-0001" for number in range(lines)]
    prose = ["the cat sat on the mat and looked at the dog"] * lines
    assert "cat" in read(write("\n".join(ids + prose))).words
    assert "cat" in firth.Corpus.from_texts(ids + prose).words
    with refused("item ids"):
        firth.Corpus.from_texts(prose[: lines // 100] + ids)


def test_prose_about_ids_is_read(write):
    assert "sku" in read(write("Order SKU-0301 and SKU-0302 today.\n" * 9)).words
