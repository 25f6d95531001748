import gzip

import pytest
from helpers import documents_of, read, refused

ROWS = [["a", "b"], ["c", "d"], ["e"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'id,text\n1,"a,\nb"\n2,\n3,c d\n4,e\n'),
        ("t.csv", '\ufeffText;ID\r\n"a;\r\n\r\nb";1\r\n;\r\nc, d;2\r\n"""e""";3'),
        ("t.csv", "sep=;\nText\n\nid;text\n1;a b\n2;c d\n3;e"),
        ("t.csv", "Tickets of May,,\n,,\nid, TEXT ,x\n1,a b,\n2,c d\n3,e,,\n"),
        ("t.csv", 'text\n"a, b"\nc, d\n\ne'),
        ("t.csv", "id\ttext\n1\ta, b\n2\tc d\n3\te"),
        ("t.tsv", 'id\ttext\n1\t"a b\n2\tc d"\n3\t"e\n'),
        ("t.tsv", 'text\tid\n"a" b\t1\n"c d\t2\ne"\t3\n'),
        ("t.tsv", 'id\ttext\n1\t"a\nb"\n2\t"c\t""d"""\n3\te\n'),
        ("t.txt", "id|text\n1|a b\n2|c d\n3|e"),
        ("t.jsonl", '{"text": "a\\nb"}\n\n{"id": 1}\n{"text": null}\n{"Text": "c d"}\n{"text": ["e"]}'),
        ("t.json", '\ufeff{"text": "a b"}\r\n{"text": "c\u2028d"}\r\n{"text": "e"}\r\n'),
        ("t.csv.gz", gzip.compress(b"id,text\n1,a b\n2,c d\n3,e", mtime=0)),
    ],
)
def test_the_named_column_gives_a_document_for_each_row(write, name, content):
    assert documents_of(read(write(content, name), column="text")) == ROWS


@pytest.mark.parametrize("column", ["body", None])
@pytest.mark.parametrize(("name", "content"), [("t.csv", "Title\nid;text\n1;a"), ("t.jsonl", '{"id": 1, "text": "a"}')])
def test_a_missing_column_is_refused_with_those_present(write, name, content, column):
    with refused(f"{name}.*--column.*'id', 'text'"):
        read(write(content, name), column=column)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'id,text\n1,"a\nb"\n2,"never closed\n3,c\n', "line 4.*quote"),
        ("t.csv", "id,text\n1,a\n2,b, c\n", "line 3.*3 cells"),
        ("t.csv", "text,text\na,b\n", "2 columns"),
        ("t.jsonl", '{"text": "a"}\n{"text": "b', "line 2.*JSON"),
        ("t.jsonl", '{"text": {"a": 1}}', "line 1.*not a text"),
    ],
)
def test_a_broken_table_is_refused_with_its_line(write, name, content, message):
    with refused(message):
        read(write(content, name), column="text")


def test_a_long_cell_and_words_that_look_like_missing_values(write):
    corpus = read(write(f'id,text\n1,"{"a " * 200_000}"\n2,nan\n3,null\n4,NA', "t.csv"), column="text")
    assert dict(zip(corpus.words, corpus.counts.tolist(), strict=True)) == {"a": 200_000, "nan": 1, "null": 1, "na": 1}
