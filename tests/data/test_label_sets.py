"""Reading texts that have several labels."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import refused, warned

from firth.base.options import RULES
from firth.models.tasks.labels import OneLabel, SeveralLabels
from firth.models.tasks.training_data import read_training_data

SETS = [("bug", "ui"), ("bug",), ("docs", "ui"), ("ui",), ("bug", "docs", "ui"), ("docs",)] * 2
TEXTS = [f"This is the text of ticket number {number}." for number in range(len(SETS))]
NAMES = ["bug", "docs", "ui"]
FLAGS = [[int(name in labels) for name in NAMES] for labels in SETS]


def data_of(source, dev=None, kind=SeveralLabels, **columns):
    return read_training_data(kind, source, dev, None, None, RULES, columns)


def sets_in(source, **columns):
    return [example.target for example in data_of(source, **columns).examples]


def with_cells(cells):
    return list(zip(TEXTS, cells, strict=False))


@pytest.mark.parametrize("separator", ["|", " | ", ",", ", ", ";", "#", "，", "、", "；", "\n", " "])
@pytest.mark.parametrize("header", [True, False])
def test_the_separator_in_a_cell_is_found(tmp_path, separator, header):
    frame = pd.DataFrame({"text": TEXTS, "tags": [separator.join(reversed(labels)) for labels in SETS]})
    frame.to_csv(tmp_path / "a.csv", index=False, header=header)
    assert sets_in(tmp_path / "a.csv") == SETS


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["C#,F#", "C#", "C++,C#", "F#"], ["C#", "C++", "F#"]),
        (
            ["Food, drink|Travel", "Travel|Sport", "Food, drink", "Sport|Food, drink"],
            ["Food, drink", "Sport", "Travel"],
        ),
        (["credit card;loan", "loan", "debit card;loan", "credit card"], ["credit card", "debit card", "loan"]),
        (["a,b", "b;c", "a", "b", "c", "c，a,"], ["a", "b", "c"]),
        (["__label__a __label__b", "__label__b"], ["__label__a", "__label__b"]),
        ([["Food, drink", "Sport"], "Food, drink", ("Sport", "Sport")], ["Food, drink", "Sport"]),
    ],
)
def test_a_sign_within_a_label_parts_nothing(cells, labels):
    assert data_of(with_cells(cells)).definition.labels == labels


def test_labels_of_two_words_stay_whole_and_one_label_each_is_warned_of():
    with warned("Every example has just one label"):
        assert data_of(with_cells(["credit card", "debit card", "card"])).definition.labels[1] == "credit card"


def test_the_users_separator_wins_and_is_remembered():
    data = data_of(with_cells(["a,b/c", "c/d"]), dev=with_cells(["d/a,b"]), label_separator="/")
    assert (data.definition.labels, data.dev[0].target) == (["a,b", "c", "d"], ("a,b", "d"))
    assert data.columns == {"label_separator": ["/"]}
    with refused("label_separator.* is for multi_label"):
        data_of(with_cells("ab"), kind=OneLabel, label_separator="/")
    with refused("label_separator.* must be a text"):
        data_of(with_cells("ab"), label_separator="")


def test_a_label_of_the_model_is_never_split():
    data = data_of(with_cells([["Food, drink", "Sport"], ["Sport"]]), dev=with_cells(["Food, drink"]))
    assert data.dev[0].target == ("Food, drink",)


def test_lists_in_every_kind_of_table(tmp_path, write):
    frame = pd.DataFrame({"text": TEXTS, "labels": list(map(list, SETS))})
    frame.to_csv(tmp_path / "a.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    lines = write("".join(f"__label__{' __label__'.join(labels)} {text}\n" for text, labels in with_cells(SETS)))
    for source in (frame, with_cells(SETS), lines, *tmp_path.glob("a.*")):
        assert sets_in(source) == SETS


def test_a_column_of_flags_for_each_label(tmp_path):
    frame = pd.DataFrame(FLAGS, columns=NAMES).assign(comment_text=TEXTS, author="Ann", id=range(len(SETS)))
    frame.to_csv(tmp_path / "a.csv", index=False)
    for source in (frame, frame.to_dict("records"), frame.astype({"ui": bool, "bug": float}), tmp_path / "a.csv"):
        assert sets_in(source) == SETS
    assert sets_in(frame.assign(bug=[f"{flag:.1e}" for flag in frame.bug])) == SETS
    data = data_of(tmp_path / "a.csv", dev=frame[::-1], label_column="ui, bug")
    assert data.definition.labels == ["bug", "ui"]
    assert [example.target for example in data.dev[:3]] == [(), ("bug", "ui"), ("ui",)]
    with refused(r"row 3: the label 'ui' is marked by 1 or 0, not by 7"):
        sets_in(frame.assign(ui=[1, 0, 7, *frame.ui[3:]]))
    with refused("not clear which column holds the labels.*'author'"):
        sets_in(frame.drop(columns=["bug", "ui"]))


def test_a_stray_line_under_flags_is_no_text_without_labels(write):
    table = "text,bug,ui\nit crashes,1,0\nit is dark,0,1\nthanks,0,0\n"
    assert sets_in(write(table, "a.csv")) == [("bug",), ("ui",), ()]
    with refused("b.csv, line 5: its labels are all blank"):
        sets_in(write(table + "That is all.\n", "b.csv"))
    with warned("1 example.* have no label.*line 4"):
        assert sets_in(write(table.replace("0", ""), "c.csv")) == [("bug",), ("ui",), ()]


def test_flags_in_a_list_or_a_mapping():
    assert sets_in(with_cells(np.array(FLAGS, float)), label_names=NAMES) == SETS
    spacy = [{"text": text, "cats": dict(zip(NAMES, flags, strict=True))} for text, flags in with_cells(FLAGS)]
    assert sets_in(spacy) == SETS


def test_named_columns_may_hold_a_label_each():
    rows = [{"text": "a", "first": "bug", "second": "ui"}, {"text": "b", "first": "docs", "second": None}]
    assert sets_in(rows, label_column=["first", "second"]) == [("bug", "ui"), ("docs",)]
    with warned("1 example.* have no label.*Record 3"):
        sets_in([*rows, {"text": "c"}], label_column=["first", "second"])


def test_a_text_without_labels_is_an_example():
    with warned("2 example.* have no label.*Record 2"):
        data = data_of(with_cells(["a|b", "", None, "b"]))
    assert [example.target for example in data.examples] == [("a", "b"), (), (), ("b",)]
    assert not data.definition.always_one
    with refused("No example has a label"):
        data_of(with_cells([[], []]))


def test_label_studios_choices():
    def task(text, choices):
        results = [{"from_name": "topic", "type": "choices", "value": {"choices": choices}}] if choices else []
        return {"data": {"text": text}, "annotations": [{"result": results}]}

    def row(number, choices):
        cell = json.dumps({"choices": choices}) if len(choices) > 1 else "".join(choices)
        return {"id": number, "text": TEXTS[number], "topic": cell, "annotator": 1, "annotation_id": number}

    given = [["a, b", "c"], ["a, b"], []]
    for export in (list(map(task, TEXTS, given)), list(map(row, range(3), given))):
        with warned("1 example.* have no label"):
            assert sets_in(export) == [("a, b", "c"), ("a, b",), ()]


def test_one_label_to_a_text_names_the_option():
    with refused("several labels.*multi_label"):
        data_of(with_cells(SETS), kind=OneLabel)


def test_goemotions_reads_as_it_is(data):
    folder = data / "tasks/goemotions"
    examples = data_of(folder / "dev.tsv", label_names=folder / "labels.txt").examples
    names = (folder / "labels.txt").read_text().split()
    table = pd.read_csv(folder / "dev.tsv", sep="\t", header=None, dtype=str)
    assert [example.texts[0] for example in examples] == list(table[0])
    assert [set(example.target) for example in examples] == [{names[int(n)] for n in c.split(",")} for c in table[1]]
