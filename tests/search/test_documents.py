import json

import pandas as pd
import pytest
from helpers import refused, warned
from toy_search import MODEL, write_beir

import firth
from firth import Collection

pytestmark = pytest.mark.filterwarnings("ignore:.*no known word")


def documents(source, **options):
    collection = Collection.build(source, model=MODEL, **options)
    return {name: collection[name] for name in collection}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("id,Title,body\n007,Sound,none\n,,\n8,,loud\n", {}, {"007": "Sound\nnone", "8": "loud"}),
        ("Tickets of May\n\nid;text\n1;a, b\n2;c\n", {}, {"1": "a, b", "2": "c"}),
        ("id,title,text\n1,x,a\n1,y,b\n", {"id_column": "", "title_column": ""}, {"t.csv:2": "a", "t.csv:3": "b"}),
        ("```csv\nid,text\n1,a\n2,b\n```\n", {}, {"1": "a", "2": "b"}),
        ("id,title\n1,only\n", {"column": "title"}, {"1": "only"}),
        ("key,re,note\nk,x,y\n", {"column": "note", "id_column": "key", "title_column": "re"}, {"k": "x\ny"}),
    ],
)
def test_tables(write, content, options, expected):
    write(content, "t.csv")
    assert documents("t.csv", **options) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,text\n1,a\n1,b\n", {}, "t.csv, line 3: The id '1' belongs to an earlier"),
        ("id,text\n1,a\n,b\n", {}, "t.csv, line 3: A document has no id"),
        ("key,note\n1,a\n", {}, "column.*'key', 'note'"),
        ("key,text\n1,a\n", {"id_column": "id"}, "no column 'id'. Set id_column"),
        ("id,text\n1,a\n", {"documents": "lines"}, "documents .* plain text"),
    ],
)
def test_faulty_tables(write, content, options, message):
    write(content, "t.csv")
    with refused(message):
        documents("t.csv", **options)


def test_plain_text(write):
    write("a\nb\n\nc\n", "notes/lines.txt")
    write("a\nb\n\nc\n\n\nd\n", "notes/paragraphs.md")
    assert documents("notes") == {"notes/lines.txt": "a\nb\n\nc", "notes/paragraphs.md": "a\nb\n\nc\n\n\nd"}
    assert documents("notes/lines.txt") == {f"notes/lines.txt:{n}": text for n, text in [(1, "a"), (2, "b"), (4, "c")]}
    assert list(documents("notes/paragraphs.md").values()) == ["a\nb", "c", "d"]
    assert len(documents(["notes/lines.txt", "notes/paragraphs.md"], documents="lines")) == 7


def test_values_in_memory(write):
    write("secret", "file.txt")
    assert documents(iter(["a", "", "file.txt"])) == {"0": "a", "1": "", "2": "file.txt"}
    assert documents({"x": "file.txt", 2: None}) == {"x": "file.txt", "2": ""}
    assert documents([{"_id": 5, "text": "a"}, {"_id": "b", "title": "t"}]) == {"5": "a", "b": "t"}
    assert documents(pd.DataFrame({"id": [1, None, 3], "text": ["a", None, "c"]})) == {"1": "a", "3": "c"}
    with warned("1 document.* no text"):
        assert documents(pd.DataFrame({"text": ["a", None, "c"]})) == {"0": "a", "1": "", "2": "c"}
    with refused("give a list"):
        documents("one text alone")
    with refused("column .* tables"):
        documents(["a b"], column="text")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"id": "k", "text": "w1"}, "keys 'text', 'id' look like columns"),
        ({"text": ["w1 w2", "w3"]}, "A document is one string"),
        ([(7, "w1"), (9, "w2")], "A document is one string.*mapping from ids to texts"),
    ],
)
def test_what_would_mix_up_ids_and_texts_is_refused(source, message):
    with refused(message):
        documents(source)


@pytest.mark.parametrize("use", [documents, MODEL.embed, lambda texts: firth.train(texts, firth.Contrastive())])
def test_a_collection_is_not_taken_for_its_ids(use):
    with refused("not a collection.*for id in collection"):
        use(Collection.build(["w1"], model=MODEL))


def test_of_a_beir_folder_only_the_corpus_is_read(tmp_path):
    write_beir(tmp_path / "set")
    assert list(documents("set")) == [f"d{number}" for number in range(250)]


def test_more_documents_are_read_as_the_first(write):
    write("key,id,note\na,1,x\n", "first.csv")
    write(json.dumps({"id": 2, "key": "b", "note": "y", "text": "other", "title": "t"}), "more.jsonl")
    write("note\nz\n", "keyless.csv")
    collection = Collection.build("first.csv", model=MODEL, column="note", id_column="key")
    assert collection.add("more.jsonl") == ["b"] and collection["b"] == "t\ny"
    with refused("no column 'key'"):
        collection.add("keyless.csv")

    write("a\nb\n", "notes/one.txt")
    write("c\nd\n", "two.txt")
    assert Collection.build("notes", model=MODEL).add("two.txt") == ["two.txt"]


@pytest.mark.parametrize("source", ["notes", "notes/a.txt"])
def test_a_file_keeps_its_ids_under_another_spelling_of_its_path(write, tmp_path, source):
    write("a\nb\n", "notes/a.txt")
    write("c\n", "other/a.txt")
    collection = Collection.build(source, model=MODEL)
    ids = list(collection)
    with refused("has the id 'notes/a.txt.* already"):
        collection.add(tmp_path / source)
    assert collection.add(f"other/../{source}", replace=True) == ids == list(collection)
    assert collection.add("other/a.txt")[0].startswith("other/a.txt")


def test_records_without_a_text_are_reported(write):
    write('{"id": 1, "text": "a"}\n{"id": 2, "txet": "b"}\n', "t.jsonl")
    with warned("1 document.* no text under 'text'.*t.jsonl, line 2"):
        assert documents("t.jsonl") == {"1": "a", "2": ""}


def test_a_number_never_takes_the_id_of_another():
    collection = Collection.build({0: "a", 2: "b"}, model=MODEL)
    assert collection.add(["c", "d"], replace=True) == ["1", "3"]


def test_a_title_that_only_a_late_record_has_is_kept(write):
    records = [{"id": number, "text": "plain"} for number in range(1500)]
    records.append({"id": "last", "Title": "Sound", "text": "loud"})
    file = write("\n".join(map(json.dumps, records)), "late.jsonl")
    assert documents(file)["last"] == "Sound\nloud"
    assert documents(file, title_column="")["last"] == "loud"
