import json
import os
import tracemalloc
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import count, islice

import pytest
from helpers import refused, warned
from toy_tasks import finetune

import firth
from firth.cli import main
from firth.formats import predictions

UNKNOWN = "Ωμέγα, ψψ."
INPUTS = {
    "classify": lambda text: text,
    "pair": lambda text: ("the cat", text),
    "similarity": lambda text: (text, "the cat"),
    "choice": lambda text: ("the cat", ["dog", text]),
    "tag": lambda text: text,
    "answer": lambda text: ("never", text),
}


@pytest.mark.filterwarnings("ignore:The model reads")
@pytest.mark.parametrize(
    ("kind", "task"), [*(("bert", task) for task in INPUTS), ("skipgram", "classify"), ("skipgram", "tag")]
)
def test_texts_without_a_known_word_are_counted(tuned, kind, task, monkeypatch):
    monkeypatch.setattr("firth.models.tasks.blockwise.BlockwiseTaskModel.block_size", 2)
    model = tuned(kind, task)
    texts = ["the cat", f"{UNKNOWN} dog", "fox", UNKNOWN, UNKNOWN]
    model.predict(list(map(INPUTS[task], texts[:3])))
    with warned("2 of 5 input.*no word that the model knows.*input 4"):
        model.predict(list(map(INPUTS[task], texts)))


@pytest.mark.parametrize("kind", ["bert", "skipgram"])
def test_an_empty_text_has_no_known_word_but_needs_no_tags(tuned, kind):
    with warned("1 of 1 input"):
        tuned(kind, "classify").predict([""])
    assert tuned(kind, "tag").predict([""])[0].tags == []


@pytest.mark.parametrize("record", ["the cat", {"text": "the cat"}], ids=["texts", "mappings"])
def test_results_come_before_the_inputs_end(tuned, record):
    taken = count()
    inputs = (record for _ in islice(taken, 20_000))
    assert next(tuned("bert", "classify").iter_predict(inputs)).label == "Cat"
    assert next(taken) < 3000


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [("a.txt", "", "the cat"), ("a.csv", "id,text\n", "1,the cat"), ("a.jsonl", "", '{"text": "the cat"}')],
)
def test_a_file_is_read_as_its_results_are_taken(tuned, write, name, header, row, monkeypatch):
    monkeypatch.setattr("firth.base.files.BLOCK_BYTES", 1000)
    path = write((header + f"{row}\n" * 3000).encode() + b"\xff", name)
    assert next(tuned("bert", "classify").iter_predict(path)).label == "Cat"
    with refused("line 3,00"):
        tuned("bert", "classify").predict(path)


def test_a_late_key_never_takes_the_place_of_the_text_in_silence(tuned):
    early = [{"body": "the cat"}] * 1000
    assert len(tuned("bert", "classify").predict([*early, {"body": "dog", "id": 1}])) == 1001
    with refused("Record 1,001: 'text' takes the place"):
        tuned("bert", "classify").predict([*early, {"text": "dog"}])


def test_lines_are_written_as_records_come():
    endless = ({"label": number, "probabilities": {"a": 1}} for number in count())
    assert list(islice(predictions.csv_lines(endless), 2)) == ["label,probabilities/a\r\n", "0,1\r\n"]
    assert json.loads(next(predictions.json_lines(endless)))["label"] == 1
    varying = iter([{"p": {"a": 1}}, {"p": {"a": 2, "北": "\ud83d"}}])
    assert list(predictions.csv_lines(varying, keys_vary=True)) == ["p/a,p/北\r\n", "1,\r\n", "2,\ud83d\r\n"]


@pytest.fixture(scope="module")
def many_labels(base, tmp_path_factory):
    train = [("the cat", f"label {number}") for number in range(2000)]
    with warned("label|dev examples"):
        model = finetune(base("skipgram"), "classify", train, {"epochs": 1, "batch_size": 512}, dev=train[:1])
    folder = tmp_path_factory.mktemp("many")
    model.save(folder)
    return folder


@pytest.mark.parametrize("options", [["-o", "a.csv"], ["--format", "jsonl"], ["--json"], []], ids=str)
def test_the_command_holds_no_probabilities_of_earlier_rows(many_labels, options, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("firth.models.tasks.blockwise.BlockwiseTaskModel.block_size", 4)
    firth.load(many_labels).predict("the cat")  # imports what it needs
    peaks = []
    for rows in (8, 32):
        with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
            tracemalloc.start()
            main(["predict", str(many_labels), str(write("the cat\n" * rows)), "--overwrite", *options])
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] - peaks[0] < 800_000  # a row's probabilities take 100 kB


def test_the_commands_json_is_one_list_of_any_length(tuned, cli, write, tmp_path):
    tuned("bert", "tag").save(tmp_path / "model")
    for texts in ([], ["the dog"], ["the dog", "often cat"]):
        expected = json.dumps(list(map(asdict, tuned("bert", "tag").predict(texts))))
        found = cli("predict", tmp_path / "model", write("\n".join(texts)), "--json", "--precision", "float32")
        assert found == json.loads(expected)


def test_the_commands_csv_has_a_column_for_every_option(tuned, cli, write, tmp_path):
    tuned("bert", "choice").save(tmp_path / "model")
    some = [{"context": "often", "options": ["cat", "dog", "fox"][:size]} for size in (2, 3)]
    printed = cli("predict", tmp_path / "model", write(json.dumps(some), "a.json"), "--format", "csv")
    assert printed.splitlines()[0].endswith("probabilities/A,probabilities/B,probabilities/C")
