import io
import json
import pickle
import zipfile

import datasets
import grammar
import numpy as np
import pandas
import polars
import pyarrow
import pytest
from helpers import documents_of, lines_of, read, refused

import firth
from firth.data.corpus import indexer, word_counter

TEXTS = ["the cat sat\nthe dog", "", "河流 sat"]
DOCUMENTS = [["the", "cat", "sat", "the", "dog"], ["河流", "sat"]]
COLUMNS = {"id": [1, 2, 3], "text": TEXTS}
RECORDS = pandas.DataFrame(COLUMNS).to_dict("records")
JSON_LINES = "\n".join(map(json.dumps, RECORDS))
WIKI = "".join(f'<doc id="{i}" url="https://example.org/?curid={i}" title="T">\n{TEXTS[i]}\n\n</doc>\n' for i in (0, 2))
FRAMES = [
    pandas.DataFrame,
    polars.DataFrame,
    polars.LazyFrame,
    pyarrow.table,
    datasets.Dataset.from_dict,
    lambda columns: datasets.Dataset.from_dict(columns).to_iterable_dataset(),
]


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a/1.jsonl", json.dumps(RECORDS[0]))
        archive.writestr("a/2.csv", f"id,text\n3,{TEXTS[2]}")


def word_file():
    with zipfile.ZipFile(stored := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("[Content_Types].xml"), "<Types/>")
        archive.writestr(zipfile.ZipInfo("word/document.xml"), "<w:t>a</w:t>")
    return stored.getvalue()


WRITERS = {
    "array.json": lambda path: path.write_text(json.dumps(RECORDS)),
    "lines.json": lambda path: path.write_text(JSON_LINES),
    "wiki_00": lambda path: path.write_text(JSON_LINES),
    "t.parquet": lambda path: pandas.DataFrame(COLUMNS).to_parquet(path),
    "t.xlsx": lambda path: pandas.DataFrame(COLUMNS).to_excel(path, index=False),
    "t.jsonl.zst": lambda path: path.write_bytes(pyarrow.compress(JSON_LINES.encode(), "zstd", asbytes=True)),
    "t.zip": zipped,
}


def assert_is_the_text(corpus):
    """Its ids, and what GPT and BERT read again."""
    assert documents_of(corpus) == DOCUMENTS
    numbers, lines = zip(*pickle.loads(pickle.dumps(corpus)).written_lines(), strict=True)
    assert lines == ("the cat sat", "the dog", "河流 sat")
    assert numbers[0] == numbers[1] < numbers[2]


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_table_gives_its_column_or_lists_them(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.chdir(tmp_path)
    corpus = read(name, column="text")
    monkeypatch.chdir(tmp_path.parent)
    assert_is_the_text(corpus)
    with refused(f"{name}.*--column.*'id', 'text'"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["lines.json", "t.parquet"])
def test_a_table_on_standard_input(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((tmp_path / name).read_bytes())))
    assert_is_the_text(read("-", column="text"))


def test_wikiextractors_documents_lose_their_markup(write, tmp_path):
    write(WIKI, "AA/wiki_00")
    assert_is_the_text(read(tmp_path))
    write("one\n\ntwo", "notes.txt")
    assert documents_of(read(tmp_path)) == [*DOCUMENTS, ["one"], ["two"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("z.html", '<div><a href="x">a</a></div>', "HTML"),
        ("z", "<!DOCTYPE html><html>a</html>", "HTML"),
        ("z.pdf", "%PDF-1.4", "PDF"),
        ("z.docx", word_file(), "Word"),
        ("z.csv", "id,text\n1,a", "--column"),
    ],
)
def test_a_last_file_of_another_kind_is_refused_before_the_first_is_read(write, tmp_path, name, content, message):
    write(b"text\n" * 500_000 + b"\xff", "a.txt")
    write(content, name)
    with refused(f"{name}.*{message}"):
        read(tmp_path)


def test_so_is_a_last_file_without_the_column(write, tmp_path):
    write("text\n" + "a\n" * 99 + '"', "a.csv")
    write('{"body": "a"}', "z.jsonl")
    with refused("z.jsonl.*no column 'text'"):
        read(tmp_path, column="text")


def test_a_header_is_never_trained_on(write, monkeypatch):
    table = "Review Title,Review Text,Rating\nMeh,the film was far too slow,1\nWow,a warm film,5\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(table.encode())))
    for source in (write(table, "reviews.csv"), write(table, "reviews"), "-"):
        with refused("--column.*'Review Title', 'Review Text', 'Rating'"):
            read(source)
    assert "review" not in read(write(table, "reviews"), column="review text").words


def test_input_format_settles_the_kind(write):
    assert read(write("id,text\n1,a", "t.csv"), input_format="text").words == ["id", "text", "1", "a"]
    assert_is_the_text(read(write(JSON_LINES, "t.parquet"), input_format="jsonl", column="text"))
    with refused("input_format.*must be one of"):
        read(write("a"), input_format="xml")


@pytest.mark.parametrize("make", FRAMES)
def test_a_frame_is_a_table_and_never_its_column_names(make, trained):
    frame = make(COLUMNS)
    assert_is_the_text(read(frame, column="text"))
    for use in (read, firth.Corpus.from_texts, trained.embed, trained.encode, lambda x: firth.train(x, firth.CBOW())):
        with refused("'id', 'text'"):
            use(frame)
    with refused("not a whole"):
        firth.Corpus.from_texts([frame])


def test_the_splits_of_a_data_set_are_no_texts(trained):
    splits = datasets.DatasetDict(train=datasets.Dataset.from_dict(COLUMNS))
    for use in (read, trained.embed):
        with refused("splits 'train'"):
            use(splits)


def test_a_missing_value_of_a_column_is_an_empty_text(trained):
    texts = ["cat", None, "dog"]
    columns = [pandas.Series(texts, dtype=dtype) for dtype in (object, "str", "string")]
    for column in (*columns, polars.Series(texts), datasets.Dataset.from_dict({"text": texts})["text"]):
        assert np.array_equal(trained.embed(column), trained.embed(["cat", "", "dog"]))


@pytest.mark.filterwarnings("ignore:The text has over")
def test_rows_in_batches_are_pruned_as_rows_one_by_one(monkeypatch):
    monkeypatch.setattr(indexer, "BATCH", 50)
    monkeypatch.setattr(word_counter, "MOST_WORDS", 40)
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.zipf(1.3, random.integers(40))) + "\r" * (i % 2) for i in range(99)]
    together = firth.Corpus.from_texts(texts, min_count=1)
    monkeypatch.setattr("firth.data.corpus.written.BATCH_LENGTH", 1)
    assert lines_of(firth.Corpus.from_texts(texts, min_count=1)) == lines_of(together)


def test_language_models_read_tables(cli, language_model, tiny, tmp_path):
    lines = grammar.sample(40)
    frame = pandas.DataFrame({"id": range(40), "text": lines})
    table = tmp_path / "table.bin"
    table.write_text(frame.to_csv())
    word = lines[0].split()[0]
    for model in (language_model("nnlm"), tiny("gpt2")):
        expected = model.perplexity(lines)
        assert model.perplexity(frame, column="text") == expected
        assert model.perplexity(table, column="text", input_format="csv") == expected
        assert firth.senses(model, word, frame, column="text", k=1) == firth.senses(model, word, lines, k=1)
        with refused("'id', 'text'"):
            model.perplexity(frame)

    options = ["--column", "text", "--input-format", "csv"]
    model = tmp_path / "model"
    cli("train", "nnlm", table, "--dev", table, *options, "--dim", 4, "--hidden", 4, "--epochs", 1, "-o", model)
    trained = firth.load(model)
    assert cli("perplexity", model, table, *options, "--json")["tokens"] == trained.perplexity(lines).tokens
    assert cli("senses", model, word, table, *options, "-k", 1, "--json")
    assert cli("distill", model, table, *options, "-o", tmp_path / "static", "--json")["words"] == len(trained.words)
