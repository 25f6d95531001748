import gzip
import io
import json
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas
import polars
import pytest
from helpers import lines_of, read, refused, warned

import firth

BY_TIME = {"column": "item", "group_by": "user", "order_by": "time"}
ROWS = [("u2", "007", 10), ("u1", "SKU-0301", 5), ("u2", "Red Shoes", 9), ("u1", "NA", 5), ("u2", "7", 100)]
SEQUENCES = [["Red Shoes", "007", "7"], ["SKU-0301", "NA"]]
NAMES = ["user", "item", "time"]


def as_csv(rows, separator=",", header="user,item,time"):
    return "\n".join([header.replace(",", separator), *(separator.join(map(str, row)) for row in rows)])


def order_of(write, times):
    """The places of the times, from the earliest."""
    rows = [("u", place, time) for place, time in enumerate(times)]
    is_text = all(isinstance(time, str) for time in times)
    log = write(as_csv(rows, ";"), "log.csv") if is_text else pandas.DataFrame(rows, columns=NAMES, dtype=object)
    (sequence,) = lines_of(read(log, **BY_TIME))
    return list(map(int, sequence))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", as_csv(ROWS)),
        ("log.csv", "\ufeffClicks of May\r\n\r\n" + as_csv(ROWS, ";", "User,ITEM,Time").replace("\n", "\r\n;;\r\n")),
        ("log.csv", as_csv(ROWS, ", ")),
        ("log.txt", as_csv(ROWS, "\t")),
        ("log.csv.gz", gzip.compress(as_csv(ROWS).encode(), mtime=0)),
        ("log.jsonl", "\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in ROWS)),
    ],
)
def test_a_log_as_people_save_it_needs_no_extra(write, monkeypatch, name, content):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    corpus = read(write(content, name), **BY_TIME)
    assert lines_of(corpus) == SEQUENCES
    assert corpus.documents == 2


def test_other_kinds_of_table(tmp_path, monkeypatch):
    frame = pandas.DataFrame(ROWS, columns=NAMES)
    frame.to_parquet(tmp_path / "log.parquet")
    frame.to_excel(tmp_path / "log.xlsx")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(as_csv(ROWS).encode())))
    for log in (frame, polars.from_pandas(frame), tmp_path / "log.parquet", tmp_path / "log.xlsx", "-"):
        assert lines_of(read(log, **BY_TIME)) == SEQUENCES


def test_without_a_time_the_rows_keep_their_order(write):
    corpus = read(write(as_csv(ROWS), "log.csv"), column="item", group_by="user")
    assert lines_of(corpus) == [["007", "Red Shoes", "7"], ["SKU-0301", "NA"]]


def test_a_group_goes_on_through_several_files(write, tmp_path):
    random = np.random.default_rng(0)
    frame = pandas.DataFrame(random.integers(50, size=(20_000, 3)), columns=NAMES)
    frame[:9000].to_csv(tmp_path / "1.csv", columns=NAMES[::-1])
    frame[9000:].to_parquet(tmp_path / "2.parquet")
    groups = frame.groupby("user", sort=False)
    expected = [rows.sort_values("time", kind="stable")["item"].astype(str).tolist() for _, rows in groups]
    assert lines_of(read(tmp_path, **BY_TIME)) == expected


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", " 100"],
        ["-1.5", "9", "9.25", "1e1"],
        ["1700000000000000001", "1700000000000000002", "1700000000000000002.5"],
        ["2024-01-09", "2024-01-09 09:00", "2024-01-09T09:00:00.000000001", "2024-01-09T09:00:00.5"],
        ["2024-01-09T10:00+02:00", "2024-01-09T09:00Z", "2024-01-09 09:30:00 UTC", "2024-01-09 5:00:00 -0500"],
        ["2024/1/9 9:05", "2024.1.9 10:05", "2024年1月10日", "2024-10-1"],
        ["12/1/2010 8:26", "13/1/2010 12:05 AM", "13/1/2010 1:00 pm", "1.2.2010", "1/1/2011"],
        ["1/12/2010", "1/13/2010", "2/1/2010"],
        ["15 Jan 2024", "February 1, 2024 9:00 AM", "01-FEB-2024 10:00", "Sept. 1 2024"],
        ["31/Jan/2024:10:00:00 +0200", "31/Jan/2024:09:00:00 +0000"],
        ["9:05", "10:00:01", "1:00 PM"],
        [1, 1.5, Decimal("1.75"), 2**60, 2**60 + 1],
        [date(1960, 1, 1), datetime(2024, 1, 1, 9), pandas.Timestamp("2024-01-01 09:00:00.000000001")],
        [datetime(2024, 1, 1, 10, tzinfo=timezone(timedelta(hours=2))), datetime(2024, 1, 1, 9, tzinfo=UTC)],
    ],
)
def test_times_sort_by_value(write, times):
    assert order_of(write, times[::-1]) == list(reversed(range(len(times))))


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024"], "line 2.*'01/02/2024'.*either may be the day.*year first"),
        (["13/02/2024", "02/13/2024"], "some have the day first"),
        (["2024-01-01T10:00", "2024-01-01T09:00Z"], "line 3.*with a zone.*without a time zone"),
        (["5", "2024-01-01"], "line 3.*is a number"),
        (["5", "yesterday"], "line 3: 'yesterday'.*--order-by.*not a time"),
        (["1,234", "5"], "line 2.*not a time"),
        (["1/2/24", "13/2/24"], "not a time"),
        (["2024-02-30", "2024-02-01"], "not a time"),
        (["1e30", "5"], "not a time"),
    ],
)
def test_times_without_one_order_are_refused(write, times, message):
    with refused(message):
        order_of(write, times)


def test_rows_that_lack_a_cell_are_left_out_and_counted(write):
    lacking = [("", "a", 1), ("NULL", "b", 2), ("u1", "", 3), ("u1", "c", ""), ("u1", "d", "NaT")]
    with warned("Left out 5 row.*log.csv, line 7"):
        assert lines_of(read(write(as_csv(ROWS + lacking), "log.csv"), **BY_TIME)) == SEQUENCES
    with refused("Every row.*lacks"):
        read(write(as_csv(lacking), "log.csv"), **BY_TIME)


def test_whole_numbers_that_a_frame_holds_as_floats():
    frame = pandas.DataFrame({"user": [1, 1, None, 1], "item": [301, None, 5, 7], "time": [2.0, 3, 1, 1]})
    for log in (frame, polars.from_pandas(frame, nan_to_null=False)):
        with warned("Left out 2 row"):
            assert lines_of(read(log, **BY_TIME)) == [["7", "301"]]
    for item in (1.5, 2.0**60):
        with refused("row 1.*not an id.*as text or as integers"):
            read(frame.assign(item=item), **BY_TIME)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_by": None}, "--order-by.*without group_by"),
        ({"column": None}, "--column.*'user', 'item', 'time'"),
        ({"group_by": "session"}, "no column 'session'.*--group-by"),
        ({"order_by": "when"}, "no column 'when'.*--order-by"),
        ({"group_by": "Item"}, "are the same"),
        ({"group_by": ["user"]}, "name of a column"),
        ({"column": "user", "group_by": "item"}, "no company"),
        ({"tokenizer": "words"}, "--tokenizer.*ids as they are"),
        ({"documents": "files"}, "--documents"),
    ],
)
def test_options_that_do_not_fit_are_refused(write, options, message):
    with refused(message):
        read(write(as_csv(ROWS), "log.csv"), **BY_TIME | options)


def test_item_vectors_take_one_command(cli, tmp_path):
    random = np.random.default_rng(0)
    users = random.integers(200, size=4000)
    items = [f"SKU-{user % 2}{item:03}" for user, item in zip(users, random.integers(5, size=4000), strict=True)]
    log = tmp_path / "clicks.parquet"
    pandas.DataFrame({"user": users, "item": items, "time": pandas.date_range("2024", periods=4000)}).to_parquet(log)
    train = ["train", "skipgram", log, "--dim", 8, "--sample", 0, "--epochs", 5, "--threads", 1, "--column", "item"]
    assert "--group-by" in cli(*train, "-o", tmp_path / "noise", fails=True)
    cli(*train, "--group-by", "user", "--order-by", "time", "-o", tmp_path / "items")
    assert {near.word[:5] for near in firth.load(tmp_path / "items").most_similar("SKU-1000", 4)} == {"SKU-1"}

    firth.Vectors(["sku-1000", "sku-0000"], np.eye(2, 8)).save(tmp_path / "lower")
    for start in ("items", "lower"):
        cli(*train, "--group-by", "user", "--start", tmp_path / start, "-o", tmp_path / f"more-{start}")
        assert set(items) <= set(firth.load(tmp_path / f"more-{start}").words)


@pytest.mark.parametrize("options", [[], ["--tokenizer", "whitespace"]])
def test_a_column_of_plain_numbers_names_the_cure(cli, write, tmp_path, options):
    log = write(as_csv([("u", item % 3, 0) for item in range(30)]), "log.csv")
    assert "--group-by" in cli("train", "cbow", log, "--column", "item", *options, "-o", tmp_path / "m", fails=True)
