"""Task data in every kind of table, archive and frame."""

import zipfile

import datasets
import pandas
import polars
import pyarrow
import pytest
from helpers import refused
from task_reading import read, unlabelled

ROWS = {"id": ["007", "008", "009"], "text": [" a, b", None, "c\r\nd"], "label": ["NA", "x", "01"]}


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tickets.csv", frame.to_csv(index=False))


def zstandard(frame, path):
    with pyarrow.CompressedOutputStream(str(path), "zstd") as stream:
        stream.write(frame.to_json(orient="records", lines=True).encode())


WRITERS = {
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.json": lambda frame, path: frame.to_json(path),
    "a.zip": zipped,
    "a.jsonl.zst": zstandard,
}


def check(source):
    assert [(text or "") for text in ROWS["text"]] == [text for text, _ in read("classify", source)]
    assert [label for _, label in read("classify", source)] == ROWS["label"]
    assert [values["id"] for values in unlabelled("classify", source, id_column="id")] == ROWS["id"]


@pytest.mark.parametrize("name", WRITERS)
def test_files(tmp_path, name):
    WRITERS[name](pandas.DataFrame(ROWS), tmp_path / name)
    check(tmp_path / name)


@pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame, polars.LazyFrame, datasets.Dataset.from_dict])
def test_frames(frame):
    check(frame(ROWS))


def test_spans_and_tokens_in_frames(tmp_path):
    spans = {"text": ["in Rome"], "label": [[{"start": 3, "end": 7, "label": "LOC"}]]}
    tokens = {"tokens": [["in", "Rome"]], "tags": [["O", "B-LOC"]]}
    for columns in (spans, tokens):
        polars.DataFrame(columns).write_parquet(tmp_path / "a.parquet")
        for source in (tmp_path / "a.parquet", pandas.read_parquet(tmp_path / "a.parquet"), polars.DataFrame(columns)):
            assert read("tag", source) == [(["in", "Rome"], ["O", "B-LOC"])]


def test_sheets(tmp_path):
    def sheet(*rows):
        pandas.DataFrame(rows).to_excel(tmp_path / "a.xlsx", header=False, index=False)
        return tmp_path / "a.xlsx"

    body = [("it is good", 1), (None, None), ("it is bad", 0)]
    for top in ([], [("My reviews", None), (None, None), ("Text", "Label")]):
        assert read("classify", sheet(*top, *body)) == [("it is good", "1"), ("it is bad", "0")]
        assert len(unlabelled("classify", sheet(*top, *body))) == 3
    words = [("in", "O"), ("Rome", "B-LOC"), (None, None), ("Oslo", "B-LOC")]
    for top in ([], [("word", "tag")]):
        assert read("tag", sheet(*top, *words)) == [(["in", "Rome"], ["O", "B-LOC"]), (["Oslo"], ["B-LOC"])]


def test_input_format_overrules_the_name(write):
    path = write("text,label\na,x\nb,y\n")
    assert [len(unlabelled("classify", path, input_format)) for input_format in (None, "csv")] == [3, 2]
    assert len(unlabelled("tag", write("in x\nRome y\n"), "conll")) == 1
    assert len(unlabelled("tag", write("a O\nb O\n", "a.conll"), "text")) == 2
    with refused("plain text has no columns"):
        read("classify", path, input_format="text")


def test_a_short_first_text_is_no_header(write):
    rows = "a1,good film\n" + "".join(f"a{n},the film was far too slow and dull\n" for n in range(2, 20))
    assert len(unlabelled("classify", write(rows, "a.csv"))) == 19
    assert len(unlabelled("classify", write("1,\n2,good film\n3,bad film\n", "a.csv"), column=2)) == 3
