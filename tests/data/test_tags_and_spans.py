"""The notations of tags, and the ways in which tools count a span's offsets."""

import csv
import io
import json

import pytest
from helpers import refused
from task_reading import learnt, read, unlabelled

from firth.data.labelled import record_sources

WORDS = ["Mara", "Lee", "went", "by", "train", "to", "Oslo"]
BIO = ["B-PER", "I-PER", "O", "O", "O", "O", "B-LOC"]


def rows(form, tags=BIO, words=WORDS):
    return "".join(
        form.format(n=n, word=word, tag=tag) for n, (word, tag) in enumerate(zip(words, tags, strict=True), 1)
    )


@pytest.mark.parametrize(
    "tags",
    ["PER PER O O O O LOC", "PER-B PER-I O O O O LOC-B", "PER_B PER_I - - - - LOC_B", "B-PER I-PER _ _ _ _ B-LOC"],
)
def test_other_notations_give_entities(write, tags):
    path = write((rows("{word}\t{tag}\n", tags.split()) + "\n") * 2)
    problem, examples = learnt("tag", path)
    assert (problem.scheme, examples[0].target) == ("BIO", BIO)
    assert [values["text"] for values in unlabelled("tag", path)] == [WORDS] * 2


def test_a_models_tags_decide_how_a_test_file_is_read():
    def as_read_by(train_tags, tags):
        problem, _ = learnt("tag", [(WORDS, train_tags)])
        columns = problem.columns(labelled=True, asked={}, remembered={})
        (example,) = problem.examples(record_sources.read([(WORDS[: len(tags)], tags)], columns, None), True)
        return example.target

    assert as_read_by(BIO, ["PER", "PER", "O"]) == BIO[:3]
    assert as_read_by(["N", "N", "V", "P", "N", "O", "N"], ["O", "O", "V"]) == ["O", "O", "V"]


def test_comments_with_tabs_and_a_column_of_nested_entities(write):
    sentence = "#\texample.org\t[2020-01-01]\n" + rows("{n}\t{word}\t{tag}\tO\n") + "\n"
    nested = sentence.replace("I-PER\tO", "I-PER\tB-LOC")
    for name in ("a.tsv", "a.txt"):
        path = write(sentence * 11 + nested, name)
        assert read("tag", path) == [(WORDS, BIO)] * 12
        assert len(unlabelled("tag", path)) == 12


@pytest.mark.parametrize("form", ["{word} -X- _ {tag}\n", "{word} {tag}\n", "{word}\t{tag}\n"])
def test_a_type_may_hold_a_space(write, form):
    tags = [tag.replace("PER", "First Name") for tag in BIO]
    assert read("tag", write("-DOCSTART- -X- O\n" + rows(form, tags), "a.conll")) == [(WORDS, tags)]


@pytest.mark.parametrize("name", ["a.conllup", "a.conllu", "a.conll", "a.txt", "a.tsv"])
def test_conllu_plus_names_its_columns(write, name):
    head = "# global.columns = ID FORM UPOS MY:NE MISC\n# sent_id = s 1\n1-2\tx\t_\t_\t_\n"
    path = write(head + rows("{n}\t{word}\tX{n}\t{tag}\tSpaceAfter=No\n"), name)
    assert read("tag", path) == [(WORDS, BIO)]
    assert read("tag", path, label_column="upos") == [(WORDS, [f"X{n}" for n in range(1, 8)])]
    assert unlabelled("tag", path, id_column="sent_id") == [{"text": WORDS, "id": "s 1"}]


def test_conllu_under_any_name_gives_parts_of_speech(write):
    path = write("# text = x\n" + rows("{n}\t{word}\t_\tX{n}\t_\t_\t0\tdep\t_\tSpaceAfter=No\n"))
    assert read("tag", path)[0][1] == [f"X{n}" for n in range(1, 8)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("T1\tORG 0 9\tOslo Bank\nT2\tLOC 13 17\tOslo\n", "brat's annotations"),
        ("# global.columns = FORM A B\nx\ty\tz\n", "--label-column.*FORM, A, B"),
        ("# global.columns = FORM NER\nx\tO\ny\n", "line 3: expected 2 columns"),
        ("# global.columns = FORM PARSEME:MWE\nx\t1:VID\ny\t1\nz\t*\n", "as PARSEME does"),
    ],
)
def test_what_cannot_be_read_is_named(write, content, message):
    with refused(message):
        read("tag", write(content))


def entities(source):
    return [word for words, tags in read("tag", source) for word, tag in zip(words, tags, strict=True) if tag != "O"]


COUNTINGS = {
    "characters": len,
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "utf-8": lambda text: len(text.encode()),
    "short line ends": lambda text: len(text.replace("\r\n", "\n")),
}


@pytest.mark.parametrize("count", COUNTINGS.values(), ids=COUNTINGS)
def test_spans_are_found_by_their_text(write, count):
    text = " 🎉🎉 Note\r\nToday\r\nMara and Mara reached Lisbon"
    found = [(text.rindex(name), name) for name in ("Mara", "Lisbon")]
    spans = [
        {"start": count(text[:at]), "end": count(text[:at] + name), "text": name, "label": "X"} for at, name in found
    ]
    table = io.StringIO()
    csv.writer(table).writerows([("text", "label"), (text, json.dumps(spans))])
    for source in (write(table.getvalue(), "a.csv"), [(text, spans)]):
        ((words, tags),) = read("tag", source)
        assert (words[-4:], tags[-5:]) == (["and", "Mara", "reached", "Lisbon"], ["O", "O", "B-X", "O", "B-X"])


def test_cells_stay_as_written_for_bare_offsets(write):
    path = write('text,label\r\n"a\r\nb\r\nMara","[[6, 10, ""X""]]"\r\n  Lisbon is far,"[[2, 8, ""X""]]"\r\n', "a.csv")
    assert entities(path) == ["Mara", "Lisbon"]


def test_a_span_that_is_not_in_its_text_is_refused():
    with refused("the span 'Oslo' is not at 0, where the text has 'Mara'"):
        read("tag", [("Mara left", [{"start": 0, "end": 4, "text": "Oslo", "label": "X"}])])


def test_shifted_spans_without_their_text_are_refused():
    right = [("Mara reached Lisbon", [[0, 4, "X"]])] * 20
    with refused("Record 21: the span 'ra r' at 5 cuts a word.*UTF-16"):
        read("tag", [*right, ("🎉🎉 Mara reached Lisbon", [[5, 9, "X"]])])
    with refused("'Mar' at 0 cuts a word. 6 of the 6 spans"):
        read("tag", [("Mara reached Lisbon", [[0, 3, "X"], [13, 18, "X"]])] * 3)
    assert entities([("🎉🎉 Mara reached Lisbon", [[3, 7, "X"]])] * 5) == ["Mara"] * 5
    assert entities([("서울에서 왔다", [[0, 2, "X"]])] * 5) == ["서울"] * 5


def test_a_slip_among_the_numbers_does_not_make_them_words(write):
    assert read("tag", write(rows("{n}\t{word}\t{tag}\n").replace("2", "2a"))) == [(WORDS, BIO)]
