"""Files in which a row looks like a header, a label like a text, or a wrapper like a record."""

import json

import pandas as pd
import pytest
from helpers import FIXTURES, lines_of, read, refused

from firth.data.labelled import record_sources, usual_columns
from firth.data.labelled.columns import Columns


def inputs(path, layout=usual_columns.CLASSIFY):
    return [record.values["text"] for record in record_sources.read(path, Columns(layout, False, {}), None)]


def examples(path):
    records = record_sources.read(path, Columns(usual_columns.CLASSIFY, True, {}), None)
    return [(record.text("text"), record.label()) for record in records]


@pytest.mark.parametrize("odd", ["Text; call; mail all work", "Works.\nText, call, mail", "text|label"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_text_that_begins_with_its_columns_name_is_no_header(odd, place, tmp_path):
    texts = ["great phone", "battery died", "slow; but fine", "loved it"]
    texts.insert(place, odd)
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "one.csv", index=False)
    assert inputs(tmp_path / "one.csv") == texts
    assert read(tmp_path / "one.csv", column="text").documents == len(texts)


def test_a_title_may_still_be_the_columns_name(write):
    path = write('Text\n\nid,text\n1,"good\n\nold\nfilm"\n2,bad film\n', "titled.csv")
    assert inputs(path) == ["good\n\nold\nfilm", "bad film"]
    assert lines_of(read(path, column="text"))[-1] == ["bad", "film"]


def test_the_header_of_a_joined_file_is_no_example(write):
    part = "text,label\n" + "".join(f"film number {n},{'pos' if n % 2 else 'neg'}\n" for n in range(20))
    assert examples(write(part * 2, "joined.csv")) == examples(write(part, "one.csv")) * 2


def test_fasttexts_labels_are_never_the_text(write):
    short = "".join(f"好看{n}\t__label__{'positive' if n % 2 else 'negative'}\n" for n in range(20))
    assert examples(write(short))[1] == ("好看1", "__label__positive")
    as_csv = write("__label__a good film, yes\n__label__b bad film, no\n", "lines.csv")
    assert examples(as_csv) == [("good film, yes", "a"), ("bad film, no", "b")]


def test_a_wrappers_own_key_does_not_hide_its_records(write):
    path = write(json.dumps({"text": "Tickets of May", "items": [{"text": "good"}, {"text": "bad"}]}), "export.json")
    with refused("both the object and the records in its list 'items'"):
        read(path, column="text")
    with refused("both the object"):
        inputs(path)


def test_json_by_columns_gives_a_tagger_each_text(write):
    texts = ["Peter flew to Rome.", "Mara is in Oslo."]
    frame = pd.DataFrame({"id": [1, 2], "text": texts})
    assert inputs(write(json.dumps({"text": texts}), "columns.json"), usual_columns.TAG) == texts
    assert inputs(write(frame.to_json(orient="split"), "split.json"), usual_columns.TAG) == texts


def test_an_array_of_strings_is_json_under_any_name(write):
    assert lines_of(read(write(json.dumps(["北京", "上海"]), "dump"))) == [["北京"], ["上海"]]


@pytest.mark.parametrize(
    "table", ["Review Title,Review Text\nMeh,too slow\nWow,warm\n", "user_id, comment\n1, ok\n2, no\n"]
)
def test_a_header_is_known_by_the_words_in_its_names(table, write):
    with refused("--column"):
        read(write(table, "piped"))


def test_predictions_are_not_written_under_another_formats_name(cli, write, tmp_path):
    output = tmp_path / "out.parquet"
    assert "not a .parquet one" in cli("predict", FIXTURES / "v2/task-classify", write("a"), "-o", output, fails=True)
    assert not output.exists()
