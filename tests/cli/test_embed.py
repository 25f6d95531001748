import io
import json
import os
import sys
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import random_vectors
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.data.records import open_texts, read_texts
from firth.formats import parquet_vectors
from firth.runtime.machine import thread_count

VECTORS = random_vectors(["good", "bad", "film", "北京"])
PIECES = ["good", "bad", "film", "北京", "007", "NA", " ", ",", ";", "|", '"', "'", "\t", "\n", "\r\n", "\\", "\u2028"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
AS_TEXT = {"dtype": str, "keep_default_na": False}
FORMATS = {
    "csv": (lambda frame, path: frame.to_csv(path, index=False), lambda path: pd.read_csv(path, **AS_TEXT)),
    "semicolons.csv.gz": (
        lambda frame, path: frame.to_csv(path, index=False, sep=";", lineterminator="\r\n", encoding="utf-8-sig"),
        lambda path: pd.read_csv(path, sep=";", **AS_TEXT),
    ),
    "tsv": (
        lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
        lambda path: pd.read_csv(path, sep="\t", **AS_TEXT),
    ),
    "json": (lambda frame, path: frame.to_json(path, orient="records"), lambda path: pd.read_json(path, dtype=False)),
    "jsonl": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True, force_ascii=False),
        lambda path: pd.DataFrame(map(json.loads, path.read_bytes().splitlines())),
    ),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": (
        lambda frame, path: frame.to_excel(path, index=False),
        lambda path: pd.read_excel(path, engine="openpyxl", **AS_TEXT),
    ),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("embed") / "model"
    VECTORS.save(path)
    return path


@pytest.fixture
def embed(cli, model, tmp_path):
    def embed(file, *options, output="out.parquet", fails=False):
        path = tmp_path / output
        printed = cli("embed", model, file, "-o", path, "--overwrite", *options, fails=fails)
        if fails:
            return printed
        return np.load(path) if path.suffix == ".npy" else pq.read_table(path)

    return embed


def matrix_of(table):
    return np.array(table["embedding"].to_pylist(), np.float32).reshape(-1, VECTORS.dim)


@pytest.mark.filterwarnings("ignore:.*no known word")
@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=20, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6))
def test_embed_gives_the_rows_that_pandas_counts_with_cells_as_written(embed, tmp_path, suffix, rows):
    frame = pd.DataFrame(rows, columns=["id", "text"])
    if suffix == "tsv":  # a tab within quotes, in a cell of several lines, looks like two rows with stray quotes
        frame = frame.map(lambda cell: cell.replace("\t", " "))
    if suffix == "xlsx":  # openpyxl does not escape a carriage return, nor mark a cell of spaces as one to keep
        frame = frame.map(lambda cell: cell.replace("\r", "") if cell.strip() else "")
    path = tmp_path / f"in.{suffix}"
    save, load = FORMATS[suffix]
    save(frame, path)
    expected = frame[: len(load(path))]  # a sheet ends with its last cell
    table = embed(path, "--column", "text", "--id-column", "id")
    assert table["id"].to_pylist() == expected["id"].tolist()
    assert list(read_texts(open_texts(path), "text")) == expected["text"].tolist()
    np.testing.assert_allclose(matrix_of(table), VECTORS.embed(expected["text"]), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("t.csv", "id,text\n1,good film\n,\n3,bad film\n", ["good film", "", "bad film"]),
        ("t.tsv", 'text\n"good film\nbad\nfilm"\n', ["good film", "bad", "film"]),
        ("t.txt", "id|text\n1|good\n", ["good"]),
    ],
)
def test_every_row_gets_a_vector(embed, write, name, content, texts):
    assert np.array_equal(embed(write(content, name), "--column", "text", output="out.npy"), VECTORS.embed(texts))


def test_a_table_on_standard_input_needs_its_column(embed, monkeypatch):
    def embed_piped(*options, fails=False):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id,text\n1,good\n2,bad\n")))
        return embed("-", *options, fails=fails)

    assert "--column" in embed_piped(fails=True)
    assert np.array_equal(matrix_of(embed_piped("--column", "text")), VECTORS.embed(["good", "bad"]))
    assert len(embed_piped("--input-format", "text")) == 3


@pytest.mark.parametrize(
    ("ids", "carried"), [([2**60 + 1, None, 3], [2**60 + 1, None, 3]), ([1, "02", 2**70], ["1", "02", str(2**70)])]
)
def test_ids_of_json_are_integers_or_text(embed, write, ids, carried):
    path = write(json.dumps([{"Key": id, "text": "good"} for id in ids]), "t.json")
    assert embed(path, "--column", "text", "--id-column", "key")["Key"].to_pylist() == carried


@pytest.mark.parametrize(
    "ids", [pa.array(range(5000), pa.uint16()), pa.array([uuid.UUID(int=id).bytes for id in range(5000)])]
)
def test_ids_of_parquet_keep_their_type_over_many_row_groups(embed, tmp_path, monkeypatch, ids):
    monkeypatch.setattr(parquet_vectors, "GROUP_BYTES", 1)
    texts = ["good", None, "bad", "film", ""] * 1000
    pq.write_table(pa.table({"id": ids, "text": texts}), tmp_path / "in.parquet")
    table = embed(tmp_path / "in.parquet", "--column", "text", "--id-column", "id")
    assert table["id"].combine_chunks().equals(ids)
    assert np.array_equal(matrix_of(table), VECTORS.embed([text or "" for text in texts]))


@pytest.mark.parametrize(
    ("name", "output", "id_column", "message"),
    [("t.csv", "out.npy", "id", ".parquet"), ("t.csv", "out.parquet", "key", "--id-column")],
)
def test_ids_that_cannot_be_carried_are_refused(embed, write, name, output, id_column, message):
    path = write("id,text\n1,good\n", name)
    assert message in embed(path, "--column", "text", "--id-column", id_column, output=output, fails=True)
    assert "no ids" in embed(write("good\n"), "--id-column", "id", fails=True)


def test_a_frames_column_is_embedded_and_a_whole_frame_is_refused():
    import datasets
    import polars as pl

    columns = {"text": ["good film", None, "bad"]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), datasets.Dataset.from_dict(columns)):
        assert np.array_equal(VECTORS.embed(frame["text"]), VECTORS.embed(["good film", "", "bad"]))
        with pytest.raises(ValueError, match="column"):
            VECTORS.embed(frame)


def test_threads_reach_static_vectors_and_are_given_back(embed, write, monkeypatch):
    seen = []
    monkeypatch.setattr(KERNEL_CHOICE, "is_worth_it", lambda texts: seen.append(thread_count(None)) or True)
    usual = thread_count(None), dict(os.environ)
    file = write("good film\n\nbad\n")
    np.testing.assert_array_equal(
        embed(file, "--threads", 3, output="out.npy"), VECTORS.embed(["good film", "", "bad"])
    )
    assert seen == [3, usual[0]]
    assert (thread_count(None), dict(os.environ)) == usual
    assert "--threads" in embed(file, "--threads", 0, fails=True)
