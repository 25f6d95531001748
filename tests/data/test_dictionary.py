import pytest
from helpers import lines_of, read, refused, warned

import firth

TEXT = "急性淋巴细胞白血病和图神经网络模型 in New York, by machine learning on Windows 10"
CHINESE = ["急性淋巴细胞白血病", "图神经网络模型"]
ENGLISH = ["new york", "machine learning"]


@pytest.mark.parametrize("terms", [CHINESE, ENGLISH, CHINESE + ENGLISH], ids=["Chinese", "English", "both"])
@pytest.mark.parametrize(
    "layout",
    [
        "{}",
        "{} 10",
        "{} 10 n",
        "{} n",
        "{} 10 disease",
        "{} 20 TECH",
        "{} 0.5",
        "{} 1e-5 nz",
        "{}\t120",
        "{}\t120\tPLACE",
        "{}\tPLACE",
        "{}\t",
        "{}\t术语",
        "{}\tGPE city",
        "{},TECH",
        "{}, disease",
        '"{}","LOC"',
        "{};LOC",
        "{}，术语",
        "{} LOC",
        "{},20",
        "{}, 20",
        "{},20,n",
        '"{}",20',
        "{};0,5",
        "{}|20",
        "20,{}",
        "20\t{}\tn",
        "    20 {}",
        "{}，20",
        "  {}  10 \r\n",
    ],
)
def test_counts_weights_and_tags_are_no_part_of_a_term(write, terms, layout):
    dictionary = write("\ufeff" + "\n".join(map(layout.format, terms)), "terms.txt")
    assert set(terms) <= set(read(write(TEXT), dictionary=dictionary).words)


@pytest.mark.parametrize(
    "content",
    [
        "Windows 10",
        "Windows 10\nnew york",
        "Windows 10\n图神经网络模型 20 n",
        "Windows 10 5\n图神经网络模型 20",
        "Windows 10 5 nz",
        "Windows 10\t5",
        "Windows 10,5\nnew york,3",
    ],
)
def test_a_term_may_end_in_a_number(write, content):
    assert lines_of(read(write(TEXT), dictionary=write(content, "terms.txt")))[0][-2:] == ["on", "windows 10"]


def test_chinese_terms_may_end_in_a_number_or_a_latin_word(write):
    terms = ["华为 mate 60", "苹果 iphone 15", "小米 14", "波音 737", "小米 14 pro", "维生素 c", "深度学习"]
    dictionary = write("\n".join(terms), "terms.txt")
    assert lines_of(read(write("，".join(terms)), dictionary=dictionary)) == [terms]


@pytest.mark.parametrize("line", ["{},disease", "{}\t疾病", "{} 疾病", "{} 20", "{} 20 TECH 0.5", "{} nz 20 n 3"])
def test_one_line_may_have_columns_that_the_others_lack(write, line):
    dictionary = write(f"{line.format(CHINESE[0])}\n{CHINESE[1]}\nnew york", "terms.txt")
    assert {*CHINESE, "new york"} <= set(read(write(TEXT), dictionary=dictionary).words)


def test_a_plain_english_list_gives_only_its_own_terms(write):
    dictionary = write("Windows Server 2019\nnew york", "terms.txt")
    corpus = read(write("Windows Server 2019, Windows Server 2022"), dictionary=dictionary)
    assert lines_of(corpus) == [["windows server 2019", "windows", "server", "2022"]]


def test_a_spreadsheet_may_have_a_header_empty_rows_and_missing_counts(write):
    dictionary = write("term,count\n,\n---,---\nnew york,n/a\nmachine learning,3\nWindows 10,4\n", "terms.csv")
    words = read(write(TEXT), dictionary=dictionary).words
    assert {*ENGLISH, "windows 10"} <= set(words) and "," not in words


def test_terms_are_found_beside_half_of_a_surrogate_pair():
    corpus = firth.Corpus.from_texts(["\ud83d New York"], dictionary=ENGLISH, min_count=1)
    assert corpus.words == ["new york"]


def test_an_empty_dictionary_is_warned_of(write):
    with warned("terms.txt is empty"):
        read(write(TEXT), dictionary=write("\n", "terms.txt"))


def test_a_term_may_hold_a_separator(write):
    terms = ["washington, d.c.", "1,2-diol", "2,4,6-trinitrotoluene", "new york"]
    dictionary = write("\n".join(terms), "terms.txt")
    assert lines_of(read(write(" ".join(terms)), dictionary=dictionary)) == [terms]


def test_a_dictionary_of_which_no_term_occurs_is_warned_of(write):
    with warned("None of the 2 term.*'los angeles'"):
        read(write(TEXT), dictionary=["Los Angeles", "san jose"])


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.json", '["new york"]'), ("t.json", '[{"term": "new york", "count": 9}]'), ("t.jsonl", '{"term": "new york"}')],
)
def test_terms_in_json(write, name, content):
    assert read(write("in New York"), dictionary=write(content, name)).words == ["in", "new york"]
    with refused("t.json, record 1.*no term"):
        read(write("in New York"), dictionary=write('[{"word": "new york"}]', "t.json"))
