"""`predict` gives one result for each record."""

import csv
import datetime
import json
import lzma
from itertools import islice

import pytest
from helpers import refused
from task_reading import json_lines, read, unlabelled
from toy_tasks import finetune, records

import firth

pytestmark = pytest.mark.filterwarnings("ignore:.*no word that the model knows")

PROSE = [
    ["Peter flew to Germany on Monday.", "England beat Australia.", "The judge kept his word and cut the sentence"],
    ["text label", "word tag", "token tag"],
    ["the cat sat .", "the dog ran .", "the fox hid ."],
    ["你好 世界", "再见 世界", "谢谢 世界", "早安 世界", "晚安 世界"],
    ["Plan B", "Vitamin B", "Size M", "Type B", "Size M"],
    ["[1] A note", "", "sentence1, sentence2", '{"a": 1} is JSON'],
]


@pytest.fixture(scope="module")
def saved(tuned, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for task in ("classify", "tag"):
        tuned("skipgram", task).save(folder / task)
    return folder


@pytest.mark.parametrize("lines", PROSE)
@pytest.mark.parametrize("task", ["classify", "tag"])
def test_words_of_raw_text_make_no_header_and_no_columns(write, task, lines):
    assert unlabelled(task, write("\n".join(lines))) == [{"text": line} for line in lines]


@pytest.mark.filterwarnings("ignore:.*longer than the window")
@pytest.mark.parametrize("task", ["classify", "tag"])
def test_every_paragraph_of_wikipedia_gets_a_result(data, tuned, task, write, monkeypatch):
    model = tuned("skipgram", task)
    with lzma.open(data / "corpora/enwiki-raw-sample.txt.xz", "rt", encoding="utf-8", newline="\n") as stream:
        paragraphs = list(islice(filter(str.strip, stream), 20_000))
    files = ["".join(paragraphs[start : start + 20]) for start in range(0, len(paragraphs), 20)]
    assert len(model.predict(write(files[0]))) == 20
    # The network gives a result for each example, so the other files need only become examples.
    monkeypatch.setattr(model.parts.network.problem.__class__, "examples", lambda _, records, labelled: records)
    monkeypatch.setattr(type(model), "_results", lambda _, blocks, *rest: (one for block in blocks for one in block))
    assert [len(model.predict(write(text))) for text in files] == [20] * 1000


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", "id,text\n1,good film\n,\n3,bad film\n", ["good film", "", "bad film"]),
        ("a.tsv", 'text\n"good film\nso so\nbad film"\n', ['"good film', "so so", 'bad film"']),
        ("a.jsonl", '{"text": "a"}\n{}\n{"text": null}\n', ["a", "", ""]),
        ("a.txt", "\n\n", ["", ""]),
    ],
)
@pytest.mark.parametrize("task", ["classify", "tag"])
def test_empty_rows_are_records(write, task, name, content, texts):
    assert [values["text"] or "" for values in unlabelled(task, write(content, name))] == texts


REVIEWS = "Review Title,Review Text,Rating\nMeh,the film was far too slow and dull,1\nWow,a charming and warm film,5\n"


def test_a_header_with_unknown_names_is_no_row(write):
    path = write(REVIEWS, "a.csv")
    with refused("--column.*'Review Text'"):
        unlabelled("classify", path)
    assert len(unlabelled("classify", path, column="review text")) == len(unlabelled("classify", path, column=2)) == 2
    for columns in ({}, {"label_column": 3}):
        with refused("--column.*'Review Text'"):
            read("classify", path, **columns)
    assert [label for _, label in read("classify", path, column=2, label_column=3)] == ["1", "5"]
    with refused("--column.*'Customer words'"):
        read(
            "classify",
            write("Customer words,Kind of case\n" + "it broke at once,fault\nwhere is it,late\n" * 9, "a.csv"),
        )


def test_a_table_on_standard_input(cli, saved, monkeypatch, write):
    def predict(*options, **outcome):
        with write(REVIEWS).open() as stream:
            monkeypatch.setattr("sys.stdin", stream)
            return cli("predict", saved / "classify", "-", "--json", *options, **outcome)

    assert "--column" in predict(fails=True)
    assert len(predict("--column", "Review Text")) == 2
    assert len(predict("--input-format", "text")) == 3


@pytest.mark.parametrize("task", ["classify", "tag"])
def test_ids_reach_every_form_of_output(cli, saved, write, task):
    ids = ["007", "", "1e3", "007"]
    path = write("Key,Words\n007,the dog\n,\n1e3,the run\n007,dog\n", "a.csv")
    command = ["predict", saved / task, path, "--id-column", "key", "--column", "words"]
    assert [result["id"] for result in cli(*command, "--json")] == ids
    assert [json.loads(line)["id"] for line in cli(*command, "--format", "jsonl").splitlines()] == ids
    assert [row["id"] for row in csv.DictReader(cli(*command, "--format", "csv").splitlines())] == ids
    assert [line[:3].strip() for line in cli(*command).splitlines()] == ["id", *ids]
    numbers = write(json_lines([{"n": 2**60 + 1, "text": "dog"}]), "a.jsonl")
    assert str(2**60 + 1) in cli("predict", saved / task, numbers, "--id-column", "n")
    assert "--id-column" in cli("predict", saved / task, numbers, "--id-column", "key", fails=True)


def test_ids_come_with_their_results_in_python(tuned):
    model = tuned("skipgram", "classify")
    day = datetime.date(2024, 1, 2)
    found = model.predict([{"text": "the cat", "day": day}, {"text": "the dog", "day": 7}], id_column="day")
    assert [(key, result.label) for key, result in found] == [(day, "Cat"), (7, "Dog")]
    assert list(dict(model.predict([{"text": "the cat"}], id_column="text"))) == ["the cat"]
    with refused("no id.*--id-column"):
        model.predict(["the cat"], id_column="day")
    with refused("--input-format.* is for files"):
        model.predict("new.csv", input_format="csv")


def test_a_model_remembers_the_names_of_its_labels(base, tmp_path):
    names = ["Cat", "Dog", "Fox"]
    numbered = [(record["text"], names.index(record["label"])) for record in records("classify", 30)]
    finetune(base("skipgram"), "classify", numbered, {"epochs": 1}, label_names=names).save(tmp_path / "model")
    assert list(firth.evaluate(firth.load(tmp_path / "model"), numbered).confusion) == names


@pytest.mark.parametrize(
    ("task", "header"),
    [("pair", "text1,text2"), ("similarity", "text1,text2"), ("choice", "context,a,b"), ("answer", "question,context")],
)
def test_an_empty_row_has_a_result_in_every_task(tuned, write, task, header):
    row = ",".join(["the cat"] * len(header.split(",")))
    path = write(f"{header}\n{row}\n{',' * header.count(',')}\n{row}\n", "a.csv")
    first, _, third = tuned("bert", task).predict(path)
    assert first == third
    assert len(tuned("bert", task).predict(write(f"{header}\n,\n", "b.csv"))) == 1
