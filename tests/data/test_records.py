import bz2
import datetime
import gzip
import io
import json
import lzma
import os
import sys
import tarfile
import threading
import zipfile
from importlib import import_module

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import refused

from firth.base import archives, files
from firth.data.records import json_records, open_input, open_table, open_texts, read_texts, workbook
from firth.data.sources import find_files

zstd = import_module(archives._ZSTD)
TEXTS = [" good, film", "", 'a "bad"\r\nfilm']
FRAME = pd.DataFrame({"id": ["007", "8", "9"], "text": TEXTS})
WIKI = '<doc id="1" url="https://a.org/?curid=1" title="A &amp; B">\nA &amp; B\n\nIt flows.\n\n</doc>\n'


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def book(**sheets):
    made = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return made


def saved(made):
    buffer = io.BytesIO()
    made.save(buffer)
    return buffer.getvalue()


def texts_of(path, column="text", **options):
    return list(read_texts(open_texts(path, column=column, **options), column))


@pytest.fixture
def piped(monkeypatch):
    def piped(content):
        data = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return files.as_path("-")

    return piped


PACKINGS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": zstd.compress,
    ".zip": lambda data: zipped({"folder/t": data, "__MACOSX/._t": "x", ".DS_Store": "x"}),
}
CONTENTS = {
    ".csv": FRAME.to_csv(index=False).encode(),
    ".tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    ".json": FRAME.to_json(orient="records", indent=1).encode(),
    ".jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    ".parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("suffix", CONTENTS)
def test_cells_stay_as_written_in_any_packing_with_or_without_a_name(write, piped, suffix, packing):
    data = PACKINGS[packing](CONTENTS[suffix])
    assert texts_of(write(data, f"T{suffix}{packing}".upper())) == TEXTS
    assert texts_of(write(data, "nameless")) == TEXTS
    assert texts_of(piped(data)) == TEXTS


@pytest.mark.parametrize("packing", list(PACKINGS)[1:])
@pytest.mark.parametrize("name", ["t{}", "t"])
def test_a_cut_off_archive_is_refused(write, packing, name):
    data = PACKINGS[packing](b"some words\n" * 1000)
    with refused("cut off or damaged"):
        texts_of(write(data[:-9], name.format(packing)), None)


@pytest.mark.parametrize(("name", "message"), [("t.parquet", "whole Parquet"), ("t.xlsx", "cut off|not a workbook")])
def test_a_cut_off_binary_table_is_refused(write, name, message):
    data = CONTENTS[".parquet"] if name == "t.parquet" else saved(book(a=[["text"]]))
    for content in (data[:-30], b"id,text\n"):
        with refused(message):
            texts_of(write(content, name))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no named pipes")
def test_a_pipe_longer_than_its_head_is_read_once(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 7)
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    content = "id,text\r\n" + "".join(f'{row},"é\r\n{row}"\r\n' for row in range(200))
    threading.Thread(target=pipe.write_bytes, args=[content.encode()], daemon=True).start()
    assert texts_of(pipe) == [f"é\r\n{row}" for row in range(200)]


def test_the_members_of_an_archive(write):
    path = write(zipped({"b/2.txt": "two", "a.csv.gz": gzip.compress(b"text\none")}), "all.zip")
    assert find_files(path) == [path / "a.csv.gz", path / "b/2.txt"]
    assert find_files(path / "b") == find_files(path / "*.txt") == [path / "b/2.txt"]
    assert texts_of(path / "a.csv.gz") == ["one"]
    assert open_input(write(zipped({"a.tsv": "x"}), "one.zip")).format == "tsv"
    with refused(r"holds 2 files.*all.zip/a.csv.gz.*'b/2.txt'"):
        open_input(path)
    with refused("no file 'c.txt'.*'b/2.txt'"):
        open_input(path / "c.txt")


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("eng.train", "EU B-ORG\nrejects O\n", None),
        ("t.txt", "The judge kept his word and cut the sentence\n", None),
        ("t.txt", '{"a": 1} is JSON\nand this is not\n'.replace('{"a": 1}', "{a}"), None),
        ("t.txt", '{"a": 1}\nis JSON\nand this is not\n', None),
        ("t.txt", "[1] A note\n", None),
        ("t.txt", "__label__a one, bye\n\n__label__b two\n", "fasttext"),
        ("wiki_00", WIKI, "wikiextractor"),
        ("wiki_00", '{"text": "a"}\n{"text": "b"}\n', "jsonl"),
        ("t.json", '{"text": "a"}\n{"text": "b"}\n', "jsonl"),
        ("t.jsonl", '[\n{"text": "a"}\n]\n', "json"),
        ("t", '{"rows": [{"text": "a"}]}', "json"),
        ("t.BIO", "EU B-ORG\n", "conll"),
        ("t.csv", CONTENTS[".parquet"], "parquet"),
    ],
)
def test_the_kind_of_a_file(write, name, content, format):
    assert open_input(write(content, name)).format == format
    assert open_input(write(content, name), "text").format == "text"


def tar_file():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.HTML", "<div>words</div>", "HTML"),
        ("a.csv", "\n<!DOCTYPE html>\n<html>", "HTML"),
        ("a", b"%PDF-1.7\n\xe2\xe3", "PDF"),
        ("a", zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "Word"),
        ("a.ann", "T1\tORG 0 9\tOslo Bank\n", "brat"),
        ("a.tgz", tar_file(), "tar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_kinds_are_refused_by_name(write, name, content, kind):
    with refused(f"{name}.*{kind}"):
        open_input(write(content, name))


@pytest.mark.parametrize(
    "content",
    [
        "Review Title,Review Text,Rating\nMeh,the film was far too slow and dull,1\nWow,a warm film,5\n",
        "id,text\n1,good film\n,\n3,bad film\n",
        "text\tlabel\ngood\tpos\n",
        "id, text\n1, good\n",
        ',words\n0,"a,\nb"\n1,c\n',
        "Export of May\n\nNr;Kommentar\n1;gut\n2;schlecht\n",
    ],
)
def test_a_table_on_standard_input_needs_its_column(piped, write, content):
    with refused("standard input: it is a table.*--column.*--input-format"):
        texts_of(piped(content), None)
    assert texts_of(piped(content), None, input_format="text") == content.splitlines()
    assert texts_of(write(content, "t.txt"), None) == content.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        "Well, yes\nNo, the film was far too slow and dull\n",
        "Text, she said\nNo, he said\n",
        "text\nword\nsentence\n",
        "cat\tdog\nfox\towl\n",
        "17,4\n4,9\n",
        "good film\tpos\nthe film was far too slow and dull\tneg\na warm and charming film it is\tpos\n",
        "今天下雨,我们没有出门。\n明天晴天,我们去公园。\n",
    ],
)
def test_prose_on_standard_input_is_no_table(piped, content):
    assert texts_of(piped(content), None) == content.splitlines()


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("t.csv", "id,text\n1,a\n,\n\n  \n3\n4, b \n", ["a", "", "", " b "]),
        ("t.csv", 'id, text\n1, a\n2, "b, c"\n', ["a", "b, c"]),
        ("t.csv", 'id, text\n1,"a, b"\n2, c\n', ["a, b", "c"]),
        ("t.csv", 'id,text\n1, "b, c"\n', ["b, c"]),
        ("t.csv", 'text\n""\n"a\nb"\ntext,more\n', ["", "a\nb", "text,more"]),
        ("t.csv", '"Row\nnumber",text\r1,a\r', ["a"]),
        ("t.csv", '"sep=;"\nid;text\n', []),
        ("t.csv", "", []),
        ("t.tsv", 'text\n"Great film\nso so\nthe end"\n', ['"Great film', "so so", 'the end"']),
        ("t.tsv", "id\ttext\n\t\n1\ta\n", ["", "a"]),
        ("t.json", '{"version": 1, "rows": [{"text": "a"}, {"Text": 2}, {}]}', ["a", "2", ""]),
        ("t.json", '{"text": "a", "spans": [{"text": "b"}]}', ["a"]),
        ("t.json", '{"text": ["a", "b"], "id": [1, 2]}', ["a", "b"]),
        ("t.json", FRAME.to_json(), TEXTS),
        ("t.json", '["a", null]', ["a", ""]),
        ("t.jsonl", '{"id": 1}\n' * 150 + '{"text": "a"}', [""] * 150 + ["a"]),
        ("t.txt", "__label__a __label__b one, bye\n__label__a two\n", ["one, bye", "two"]),
        ("wiki_00", WIKI * 2, ["A & B\n\nIt flows."] * 2),
    ],
)
def test_a_text_for_each_record(write, name, content, texts):
    assert texts_of(write(content, name)) == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "several lists.*'train', 'test'"),
        ("t.json", '[{"text": "a"},\n{"text": ', "line 2.*not JSON"),
        ("t.json", '[{"text": "a"}, 5]', "record 2.*JSON object"),
        ("t.json", '[{"body": "a"}]', "no column 'text'.*'body'"),
        ("t", '{"text": "a"}\n{"text": \n{"text": "a"}\n', "line 2.*not JSON"),
        ("wiki_00", WIKI + WIKI[:-8], "line 7.*cut off"),
    ],
)
def test_broken_records_are_refused_with_their_place(write, name, content, message):
    with refused(message):
        texts_of(write(content, name))


def test_what_is_read_whole_has_a_limit(write, piped, monkeypatch):
    monkeypatch.setattr(json_records, "MOST_JSON_BYTES", 50)
    monkeypatch.setattr(workbook, "MOST_WORKBOOK_BYTES", 10_000)
    for path in (write(CONTENTS[".json"], "t.json"), piped(CONTENTS[".json"])):
        with refused("at most.*JSON Lines"):
            texts_of(path)
    assert texts_of(write(CONTENTS[".jsonl"], "t.json")) == TEXTS
    with refused("at most.*CSV"):
        texts_of(write(saved(book(a=[["text"]])), "t.xlsx"))


def test_the_cells_of_a_sheet_come_as_shown(write, piped):
    cells = [
        12,
        0.1 + 0.2,
        "007",
        501,
        datetime.date(2024, 2, 1),
        datetime.datetime(2024, 2, 1, 9, 30),
        True,
        None,
        " a",
    ]
    made = book(data=[[], [None, "Tickets"], [None, "id", "TEXT"], *([None, None, cell] for cell in cells)])
    made["data"]["C7"].number_format = "00000"
    shown = ["12", "0.3", "007", "00501", "2024-02-01", "2024-02-01 09:30:00", "TRUE", "", " a"]
    assert texts_of(write(saved(made), "t.xlsx")) == texts_of(piped(saved(made))) == shown
    table = open_table(open_input(write(zipped({"t.xlsx": saved(made)}), "t.zip")), ["text"])
    assert table.place(next(table.rows())[0]).endswith("t.xlsx, row 4")


def test_one_of_several_sheets_must_be_named(write):
    path = write(saved(book(May=[["text"], ["a"]], June=[["text"], ["b"]])), "t.xlsx")
    with refused("2 sheets.*t.xlsx/May.*'May', 'June'"):
        texts_of(path)
    with refused("no sheet 'July'"):
        texts_of(path / "July")
    assert find_files(path / "june") == [path / "june"]
    assert texts_of(path / "june") == ["b"]


@pytest.mark.parametrize(("module", "suffix"), [("pyarrow.parquet", "parquet"), ("python_calamine", "xlsx")])
def test_a_missing_extra_is_named(write, monkeypatch, module, suffix):
    monkeypatch.setitem(sys.modules, module, None)
    with refused(r"firth\[tables\]"):
        texts_of(write("", f"t.{suffix}"))


def test_frames_and_data_sets_are_tables():
    import datasets
    import polars as pl

    columns = {"id": [1, 2], "Text": ["a", None], "tokens": [["b"], []]}
    data_set = datasets.Dataset.from_dict(columns)
    arrow = pa.table(columns)
    frames = [arrow, arrow.to_pandas(), pl.DataFrame(columns), pl.LazyFrame(columns)]
    for frame in [*frames, data_set.with_format("numpy"), data_set.to_iterable_dataset()]:
        assert list(read_texts(frame, "text")) == ["a", ""]
        assert list(open_table(frame).rows()) == [(1, [1, "a", ["b"]]), (2, [2, None, []])]
        with refused("--column.*'id', 'Text'"):
            read_texts(frame, None)
    with refused("splits 'train'"):
        open_table(datasets.DatasetDict(train=data_set))


def test_class_names_come_from_features_and_from_parquet(tmp_path):
    import datasets

    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-LOC"]))
    features = datasets.Features(label=datasets.ClassLabel(names=["no", "yes"]), tags=tags)
    data_set = datasets.Dataset.from_dict({"label": [1], "tags": [[0, 1]]}, features)
    data_set.to_parquet(tmp_path / "t.parquet")
    for source in (data_set, open_input(tmp_path / "t.parquet")):
        assert open_table(source).class_names == {"label": ["no", "yes"], "tags": ["O", "B-LOC"]}


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_batches_have_the_asked_columns_and_stay_small(tmp_path, suffix):
    records = [{"id": row, "other": 0, "text": f"{row} " + "a" * 100_000} for row in range(60)]
    path = tmp_path / f"t{suffix}"
    if suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    else:
        path.write_text("\n".join(map(json.dumps, records)))
    batches = list(open_table(open_input(path)).batches(["TEXT", "id"]))
    assert [id for batch in batches for id in batch.columns[1]] == list(range(60))
    assert [number for batch in batches for number in batch.numbers] == list(range(1, 61))
    assert max(len(batch.numbers) for batch in batches) <= 11
