"""Labelled data as fastText, doccano, Label Studio, CLUE and Hugging Face write it."""

import csv
import io
import json

import pytest
from helpers import refused, warned
from task_reading import json_lines, learnt, read, unlabelled

from firth.data.labelled import record_sources

CLASSES = [("Mara wrote, bye", "family"), ("Ilse left, thanks", "travel")]
TEXT = "Mara is in Lisbon"
TAGGED = (TEXT.split(), ["B-PER", "O", "O", "B-LOC"])
SPANS = [(0, 4, "PER"), (11, 17, "LOC")]
STUDIO_SPANS = [{"start": s, "end": e, "text": TEXT[s:e], "labels": [label]} for s, e, label in SPANS]


@pytest.mark.parametrize(
    "line", ["__label__{1} {0}\n", "__label__{1}\t{0}\r\n\r\n", "__label__{1} , {0}\n", "{0} __label__{1}\n"]
)
@pytest.mark.parametrize("name", ["a.txt", "cooking.train"])
def test_fasttexts_lines(write, line, name):
    path = write("".join(line.format(*row) for row in CLASSES), name)
    assert read("classify", path) == CLASSES
    assert [values["text"] for values in unlabelled("classify", path) if values["text"]] == [t for t, _ in CLASSES]


def test_fasttexts_lines_have_one_label_each(write):
    with refused(r"line 2: this text has several labels, \['a', 'b'\]"):
        read("classify", write("__label__a x\n__label__a __label__b y\n"))
    with refused("line 2: it has no __label__"):
        read("classify", write("__label__a x\ny\n"), input_format="fasttext")
    with refused("one text and its class"):
        read("tag", write("__label__a x\n__label__b y\n"))


@pytest.mark.parametrize(
    "item",
    [
        lambda text, label: {"id": 1, "text": text, "label": [label], "Comments": []},
        lambda text, label: {"id": 1, "data": text, "label": [label], "source": "web"},
        lambda text, label: {"id": 1, "text": text, "annotations": [{"label": label, "user": 1}], "meta": {}},
        lambda text, label: {"id": 1, "text": text, "cats": [label], "entities": [[0, 4, "PER"]]},
    ],
)
def test_doccanos_classes(write, item):
    assert read("classify", write(json_lines(item(*row) for row in CLASSES), "a.jsonl")) == CLASSES


def test_a_text_that_doccano_has_no_class_for_is_left_out():
    with warned("1 example.* no label.*Record 1"):
        assert read("classify", [("new", []), *CLASSES]) == CLASSES


@pytest.mark.parametrize(
    "item",
    [
        {"text": TEXT, "labels": SPANS, "meta": {}, "annotation_approver": None},
        {"data": TEXT, "label": SPANS, "source": "web"},
        {
            "text": TEXT,
            "meta": {},
            "annotations": [{"label": x, "start_offset": s, "end_offset": e} for s, e, x in SPANS],
        },
        {"text": TEXT, "cats": ["travel"], "entities": SPANS},
    ],
)
def test_doccanos_spans(write, item):
    assert read("tag", write(json_lines([{"id": 1} | item]), "a.jsonl")) == [TAGGED]


def choice(label, control="mood", **more):
    return {"result": [{"type": "choices", "from_name": control, "value": {"choices": [label]}}], **more}


def marked(spans, **more):
    return {"result": [{"type": "labels", "from_name": "names", "value": span} for span in spans], **more}


def studio_export(write, form, tasks):
    """As label-studio-converter writes them. `tasks` are pairs of a text and its annotations."""
    if form == "json":
        items = [{"id": n, "data": {"my_text": text}, "annotations": given} for n, (text, given) in enumerate(tasks)]
        return write(json.dumps(items), "a.json")
    rows = []
    for number, (text, annotations) in enumerate(tasks):
        for annotation in annotations or [None]:
            row = {"my_text": text, "id": number, "annotator": None, "annotation_id": None, "lead_time": None}
            if annotation:
                row |= {"annotator": 1, "annotation_id": len(rows), "was_cancelled": "was_cancelled" in annotation}
                for result in annotation["result"]:
                    is_choice = result["type"] == "choices"
                    values = [one["value"] for one in annotation["result"]]
                    row[result["from_name"]] = result["value"]["choices"][0] if is_choice else values
            rows.append(row)
    if form == "json-min":
        return write(json.dumps(rows), "a.json")
    table = io.StringIO()
    writer = csv.DictWriter(table, sorted({name for row in rows for name in row}))
    writer.writeheader()
    writer.writerows({name: json.dumps(v) if isinstance(v, list) else v for name, v in row.items()} for row in rows)
    return write(table.getvalue(), "a.csv")


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_label_studios_choices(write, form):
    tasks = [
        ("one", [choice("a")]),
        ("most", [choice("a"), choice("b"), choice("b")]),
        ("later", [choice("a", was_cancelled=True), choice("b")]),
        ("tie", [choice("a"), choice("b")]),
        ("cancelled", [choice("a", was_cancelled=True)]),
        ("new", []),
    ]
    path = studio_export(write, form, tasks)
    with warned("2 task.*cancelled or have no annotation"), warned("1 task.*no majority"):
        assert read("classify", path, column="my_text") == [("one", "a"), ("most", "b"), ("later", "b")]
    assert unlabelled("classify", path, column="my_text")[-1]["text"] == "new"


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_label_studios_spans(write, form):
    tasks = [(TEXT, [marked(STUDIO_SPANS), marked(STUDIO_SPANS[::-1])]), ("no names", [marked([])]), ("Ilse", [])]
    with warned("1 task.*no annotation"):
        found = read("tag", studio_export(write, form, tasks), column="my_text")
    assert found == [TAGGED, (["no", "names"], ["O", "O"])]


def test_label_studios_controls_and_ground_truth(write):
    def both(mood, topic, **more):
        return {
            "result": choice(mood)["result"] + choice(topic, "topic")["result"] + marked(STUDIO_SPANS)["result"],
            **more,
        }

    tasks = [(TEXT, [both("a", "x"), both("a", "x"), both("a", "z", ground_truth=True)]), (TEXT, [both("b", "y")])]
    path = studio_export(write, "json", tasks)
    with refused("--label-column.*'mood', 'topic'"):
        read("classify", path)
    assert read("classify", path, label_column="topic") == [(TEXT, "z"), (TEXT, "y")]
    assert read("tag", path) == [TAGGED] * 2


def test_label_studios_annotations_win_over_imported_labels_and_predictions():
    tasks = [
        {"data": {"text": text, "label": "old"}, "annotations": [choice(label)], "predictions": [choice("guess")]}
        for text, label in CLASSES
    ]
    assert read("classify", tasks) == CLASSES


def test_label_studios_answers():
    task = {"data": {"text": TEXT, "question": "Where?"}, "annotations": [marked(STUDIO_SPANS[1:])]}
    assert read("answer", [task]) == [("Where?", TEXT, (11, 17))]


def test_clues_sets(write):
    cluener = [{"text": "阿青在苏州", "label": {"name": {"阿青": [[0, 1]]}, "address": {"苏州": [[3, 4]]}}}]
    assert read("tag", write(json_lines([*cluener, {"text": "在", "label": {}}]), "a.json")) == [
        (list("阿青在苏州"), ["B-name", "I-name", "O", "B-address", "I-address"]),
        (["在"], ["O"]),
    ]
    questions = [
        {"query_id": "Q0", "query_text": "哪里", "answers": ["苏州"]},
        {"query_text": "几年", "answers": [12.0]},
    ]
    cmrc = write(json.dumps([{"context_id": "C0", "context_text": "在苏州12年", "qas": questions}]), "a.json")
    assert read("answer", cmrc) == [("哪里", "在苏州12年", (1, 3)), ("几年", "在苏州12年", (3, 5))]
    news = [
        {"label": n, "label_desc": name, "sentence": "新闻", "keywords": ""} for n, name in [("1", "a"), ("2", "b")]
    ]
    tnews = write(json_lines(news), "a.json")
    assert read("classify", tnews) == [("新闻", "1"), ("新闻", "2")]
    assert read("classify", tnews, label_column="label_desc") == [("新闻", "a"), ("新闻", "b")]
    afqmc = [{"sentence1": "花呗", "sentence2": "借呗", "label": label} for label in "01"]
    assert read("pair", write(json_lines(afqmc), "a.json")) == [("花呗", "借呗", "0"), ("花呗", "借呗", "1")]


@pytest.mark.parametrize("key", ["label", "gold_label"])
def test_pairs_without_consensus_are_left_out(write, key):
    labels = ["entailment", "-", "neutral", "-"]
    items = [{"level": "easy", "sentence1": "a", "sentence2": "b", key: label, "label0": "x"} for label in labels]
    with warned("2 example.*'-'.*line 2"):
        assert [row[-1] for row in read("pair", write(json_lines(items), "a.jsonl"))] == ["entailment", "neutral"]
    with warned("1 example.*'-1'"):
        assert len(read("pair", [("a", "b", label) for label in [0, 1, 2] * 4 + [-1]])) == 12


def test_a_minus_may_be_a_class():
    for labels in (["+", "-", "0"], ["-1", "0", "1"]):
        assert [row[-1] for row in read("pair", [("a", "b", label) for label in labels])] == labels
    assert len(read("classify", [("a", "-"), ("b", "spam"), ("c", "ham")])) == 3


@pytest.mark.parametrize(
    "labels",
    [
        ["travel", "family", "travel#family"],
        ["a#b", "b#a"],
        ["a|b", "b|c", "a|c"],
        ["4", "27", "4,27"],
        ["C#", "Java", "C#; Java"],
        ["['a']", "['a', 'b']"],
        ['["a", "b"]', "c"],
    ],
)
def test_several_labels_to_a_text_are_refused(write, labels):
    with refused(r"line \d: this text has several labels"):
        read("classify", write("text\tlabel\n" + "".join(f"a text\t{label}\n" for label in labels), "a.tsv"))


@pytest.mark.parametrize(
    "labels",
    [
        ["C", "C#", "F#"],
        ["R&D | Legal", "Sales"],
        ["Card", "Card | Lost", "Card | Fee", "Loan | Fee", "Loan | Lost"],
        ["Food, drink", "Food", "[urgent]"],
    ],
)
def test_one_label_may_hold_any_sign(labels):
    assert [label for _, label in read("classify", [("a", label) for label in labels])] == labels


NAMES = ["O", "B-PER", "B-LOC"]
NUMBERED = [{"id": "0", "tokens": TAGGED[0], "pos_tags": [22, 38, 15, 22], "ner_tags": [1, 0, 0, 2]}]


def test_integer_tags_need_their_names(write):
    path = write(json_lines(NUMBERED), "a.jsonl")
    with refused("line 1: the tags are numbers.*--label-names"):
        read("tag", path)
    for names in (NAMES, ",".join(NAMES), write("\r\n".join(NAMES), "names.txt")):
        assert read("tag", path, label_names=names) == [TAGGED]
    with refused("the label 2 has no name"):
        read("tag", path, label_names=NAMES[:2])
    with refused("--label-names.*whole numbers"):
        read("classify", CLASSES, label_names=NAMES)
    with refused("no use for label_names"):
        read("similarity", [("a", "b", 1)], label_names=NAMES)
    assert read("tag", path, label_column="pos_tags") == [(TAGGED[0], ["22", "38", "15", "22"])]


def test_names_come_from_features_and_from_parquets_metadata(tmp_path):
    datasets = pytest.importorskip("datasets")
    tags = datasets.Dataset.from_list(NUMBERED).cast_column(
        "ner_tags", datasets.Sequence(datasets.ClassLabel(names=NAMES))
    )
    tags.to_parquet(tmp_path / "tags.parquet")
    assert read("tag", tags) == read("tag", tmp_path / "tags.parquet") == [TAGGED]
    classes = datasets.Dataset.from_dict({"text": ["a", "b", "c"], "label": [1, -1, 0]})
    classes = classes.cast_column("label", datasets.ClassLabel(names=["bad", "good"]))
    classes.to_parquet(tmp_path / "classes.parquet")
    for source in (classes, tmp_path / "classes.parquet"):
        with warned("1 example.*no label"):
            assert read("classify", source) == [("a", "good"), ("c", "bad")]

    of_numbers, _ = learnt("classify", [("a", 0), ("b", 1)])
    columns = of_numbers.columns(labelled=True, asked={}, remembered={})
    assert [record.label() for record in record_sources.read(classes.select([0, 2]), columns, None)] == ["1", "0"]


def test_a_model_with_names_is_not_scored_on_bare_numbers():
    problem, _ = learnt("classify", CLASSES)
    with refused("the labels are numbers.*--label-names"):
        record_sources.read([("a", 0)], problem.columns(labelled=True, asked={}, remembered={}), None)
