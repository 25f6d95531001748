"""From the files and records that users have to a task's examples."""

import json

import numpy as np
import pytest
from helpers import refused, warned
from task_reading import learnt, read

from firth.data.labelled import record_sources, usual_columns
from firth.data.labelled.columns import Columns


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'sentence1,sentence2,score\n"A, b",c d,1.5\ne f,g h,4\n'),
        ("a.csv", "\ufeffMy pairs, 2024\r\n\r\n Score ;SENTENCE_2;Sentence 1\r\n1,5;c d;A, b\r\n;;\r\n4;g h;e f"),
        ("a.csv", "sep=;\ntext_a;text_b;similarity\nA, b;c d;1,5\ne f;g h;４,0\n"),
        ("a.tsv", 'id\ttext1\ttext2\tstars\n1\t"A, b"\tc d\t1.5\n2\te f\tg h\t4\n'),
        ("a.csv", "x\t1\t1.5\tA, b\tc d\ny\t2\t4.0\te f\tg h\tmore\n"),
        ("a.txt", "A title\nA, b\tc d\t1.5\ne f\tg h\t4\n"),
        ("a.jsonl", '{"s1": "A, b", "s2": "c d", "score": 1.5}\n\n{"score": "4", "s2": "g h", "s1": ["e", "f"]}'),
        ("a.json", '[\n{"s1": "A, b", "s2": "c d", "score": 1.5},\n{"s1": "e f", "s2": "g h", "score": 4}\n]'),
    ],
)
def test_tables_as_users_save_them(write, name, content):
    assert read("similarity", write(content, name)) == [("A, b", "c d", 1.5), ("e f", "g h", 4)]


def test_quotes_in_tsv_merge_no_rows(write):
    path = write('Quality\t#1 String\t#2 String\n1\t"a\tb\n0\tc\td"\n1\t"e ""f"""\t"g\nh"\n', "a.tsv")
    assert read("pair", path) == [('"a', "b", "1"), ("c", 'd"', "0"), ('e "f"', "g\nh", "1")]


def test_labels_stay_text(write):
    path = write("text,label\na,NA\nb, None \nc,01\nd,1\n", "a.csv")
    assert [label for _, label in read("classify", path)] == ["NA", "None", "01", "1"]
    assert read("classify", [("a", 1), (["b", "c"], True)]) == [("a", "1"), ("b c", "true")]


def test_both_spellings_of_an_accent_are_one_label():
    joined = "caf\u00e9"
    apart = "cafe\u0301"
    assert read("classify", [("a", joined), ("b", apart), ("c", "tea")]) == [("a", joined), ("b", joined), ("c", "tea")]
    options = read("choice", [("a", ["tea", apart], joined), ("b", [joined, "tea"], apart)])
    assert [row[-1] for row in options] == [1, 0]


def test_a_label_that_reads_like_a_header_is_none(write):
    rows = [("why is it so", "question"), ("it is so", "text"), ("is it", "question"), ("so it is", "text")]
    assert read("classify", write("".join(f"{text}\t{label}\n" for text, label in rows), "a.tsv")) == rows


@pytest.mark.parametrize("stray", ["Total,20", "c,n/a", "c,\uff11"])
def test_a_stray_label_is_named(write, stray):
    path = write("text,label\n" + "a,0\nb,1\n" * 10 + stray, "a.csv")
    with warned(f"Only one example has the label '{stray.split(',')[1]}'"):
        assert len(read("classify", path)) == 21


def test_options_name_other_columns(write):
    path = write("label,Betreff,text,Art\nx,a b,c,p\nx,d e,f,q\n", "a.csv")
    assert read("classify", path, column="betreff", label_column=4) == [("a b", "p"), ("d e", "q")]


@pytest.mark.parametrize(
    ("task", "content", "message"),
    [
        ("classify", "text,label\na,Spam\nb,spam\n", "'Spam' and 'spam' differ only in case"),
        ("classify", "text,label\na,x\nb,\n", "line 3: the label is empty"),
        ("classify", "text,label\na,x\nb,x\n", "Every example has the label 'x'"),
        ("classify", "text,label\na, b,x\n", "line 2: 3 cells"),
        ("classify", "text,Text,label\na,b,x\n", "two columns are called 'text'"),
        ("classify", "text,stars,mood\na,1,x\n", "holds the label.*--label-column.*'mood'"),
        ("classify", "Betreff,Art\n" + "a b,x\nc d,y\n" * 9, "holds the text.*'Betreff'"),
        ("classify", "just some text\nand more\n", "not a table"),
        ("classify", '{"text": "a", "label": 1}\n{"text": "b", "label": 2}\n{"text"\n', "line 3: this is not JSON"),
        ("classify", '{"text": "a", "label": [1, 2]}\n', "line 1: this text has several labels"),
        ("similarity", "s1,s2,score\na,b,high\n", "line 2: the score must be a number"),
        ("choice", "context,a,b,c,label\nq,x,y,z,1\nq,x,y,z,2\n", "count from 0 or from 1"),
        ("choice", "context,a,b,label\nq,x,y,A\nq,x,y,C\n", "line 3: the label 'C'"),
        ("tag", '{"tokens": ["a", "b"], "tags": ["O"]}', "2 words and 1 tags"),
        ("tag", '{"text": "a b", "spans": [[0, 9, "X"]]}', "within the text's 3 characters"),
        ("tag", '{"text": "a b", "spans": [[0, 3, "X"], [2, 3, "Y"]]}', "'b' at 2 overlaps"),
        ("answer", '{"data": [{"paragraphs": [{"qas": [{"question": "q"}]}]}]}', "'context' is missing"),
    ],
)
def test_bad_data_is_refused_by_its_cause(write, task, content, message):
    with refused(message):
        read(task, write(content, "a.csv"))


def test_a_label_that_train_lacks_is_warned_of():
    problem, _ = learnt("classify", [("a", "x"), ("b", "y")])
    with warned("not in train.*'z'"):
        problem.examples(record_sources.read([("c", "z")], Columns(problem.layout, True, {}), None), True)


@pytest.mark.parametrize("labels", ["0 2", "1 3", "A C", "a c", "x z"])
def test_the_right_option_is_named_in_any_usual_way(write, labels):
    path = write(
        "premise,question,choice1,choice2,choice3,label\np,q,x,y,,{}\np,,x,y,z,{}\n".format(*labels.split()), "a.csv"
    )
    assert read("choice", path) == [("p q", "x", "y", 0), ("p", "x", "y", "z", 2)]


WORDS = ["Ann", "Lee", "Bo", "'s", "in", "Rome", "."]
BIO = ["B-PER", "I-PER", "B-PER", "O", "O", "B-LOC", "O"]
TEXT = "Ann Lee  Bo's in Rome."
SPANS = [[0, 7, "PER"], [9, 11, "PER"], [17, 21, "LOC"]]


@pytest.mark.parametrize("tags", ["I-PER I-PER B-PER O O I-LOC O", "B-PER E-PER S-PER O O S-LOC O", " ".join(BIO)])
@pytest.mark.parametrize("line", ["{} NN {}\n", "{}\t{}\r\n"])
def test_every_tag_scheme_gives_the_same_entities(write, tags, line):
    sentence = "".join(map(line.format, WORDS, tags.split()))
    assert read("tag", write(f"-DOCSTART- -X- O O\n\n{sentence}\n \n{sentence}")) == [(WORDS, BIO)] * 2


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": SPANS},
        {"id": 1, "text": TEXT, "entities": [{"start_offset": s, "end_offset": e, "label": x} for s, e, x in SPANS]},
        {"text": TEXT, "label": [{"start": s, "end": e, "labels": [x]} for s, e, x in SPANS]},
        {"text": " ".join(WORDS), "tags": " ".join(BIO)},
        {"tokens": json.dumps(WORDS), "ner_tags": json.dumps(BIO)},
        (TEXT, {"entities": SPANS}),
    ],
)
def test_spans_as_labelling_tools_export_them(write, record):
    assert read("tag", [record]) == read("tag", write(json.dumps([record]), "a.json")) == [(WORDS, BIO)]


SENTENCES = [(["Ann", ",", '"', "#", "Rome"], ["B-PER", "O", "O", "O", "B-LOC"]), (["1", "text"], ["O", "O"])] * 2


def in_quotes(cell):
    return '"' + cell.replace('"', '""') + '"'


def word_rows(row, end="\n", quoted=""):
    """`row` may have the word, its tag, its number `n`, and the sentence's number `s`, or that on the FIRST row."""
    lines = []
    for s, (words, tags) in enumerate(SENTENCES):
        for n, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            line = row.format(word=in_quotes(word) if word in quoted else word, tag=tag, n=n, s=s)
            lines.append(line.replace("FIRST", f"Sentence: {s}" if n == 1 else ""))
        lines.append(end)
    return "".join(lines)


def list_cells(spell):
    rows = [f"{in_quotes(spell(words))},{in_quotes(spell(tags))}" for words, tags in SENTENCES]
    return "\n".join(["tokens,tags", *rows])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", word_rows("{word}\t{tag}\n")),
        ("a.tsv", word_rows("{word} {tag}\n")),
        ("a.tsv", "Tag\tToken\n" + word_rows("{tag}\t{word}\n", "\t\n", '"')),
        ("a.csv", word_rows("{word},{tag}\n", ",\n", ',"')),
        ("a.csv", "News;;\n;;\nWORD;NER;\n" + word_rows("{word};{tag};\n", ";;\n", '"')),
        ("a.csv", "Sentence #,Word,POS,Tag\n" + word_rows("FIRST,{word},X,{tag}\n", "", ',"')),
        ("a.csv", "sentence_id,words,labels\n" + word_rows("{s},{word},{tag}\n\n", "", ',"')),
        ("a.csv", "word,tag,note\n" + word_rows("{word},{tag},FIRST\n", ",,is checked\n", ',"')),
        ("a.txt", word_rows("{s} {word} {tag}\n", "")),
        ("a.txt", "word tag\n" + word_rows("{word} {tag}\n")),
        ("a.txt", "News of last December\n\n" + word_rows("{word} {tag}\n")),
        ("a.txt", "# made in December\n" + word_rows("{n}\t{word}\t{tag}\n")),
        ("a.csv", list_cells(json.dumps)),
        ("a.csv", list_cells(str)),
        ("a.csv", list_cells(lambda items: str(np.array(items)))),
    ],
)
def test_words_and_tags_as_users_save_them(write, name, content):
    path = write(content, name)
    assert read("tag", path) == SENTENCES
    unlabelled = record_sources.read(path, Columns(usual_columns.TAG, False, {}), None)
    assert [record.values["text"] for record in unlabelled] == [words for words, _ in SENTENCES]


@pytest.mark.parametrize("content", ["id,text\n1,北京\n2,很大\n", "text,year\n北京,2024\n很大,2024\n"])
def test_short_texts_to_tag_are_no_words_of_one_sentence(write, content):
    records = record_sources.read(write(content, "a.csv"), Columns(usual_columns.TAG, False, {}), None)
    assert [record.values["text"] for record in records] == ["北京", "很大"]


@pytest.mark.parametrize(("top", "odd"), [("My corpus\n\n", "corpus"), ("a 0\n\n", "0")])
def test_a_slip_among_entity_tags_is_refused(write, top, odd):
    with refused(f"line 1: .*'{odd}' is no such tag"):
        read("tag", write(top + word_rows("{word} {tag}\n")))


def test_spans_cut_words_and_chinese_is_tagged_by_character():
    assert read("tag", [("the antiRome vote", [[8, 12, "LOC"]])]) == [
        (["the", "anti", "Rome", "vote"], ["O", "O", "B-LOC", "O"])
    ]
    assert read("tag", [("在北京市", [[1, 3, "LOC"]])]) == [(list("在北京市"), ["O", "B-LOC", "I-LOC", "O"])]


def test_parts_of_speech_are_no_entities(write):
    problem, examples = learnt("tag", write("I PRP O\nsee VB O\n"), label_column=2)
    assert (problem.scheme, examples[0].target) == (None, ["PRP", "VB"])
    universal = write("# text = I see\n1\tI\t_\tPRON\n2-3\tx\t_\t_\n2\tsee\t_\tVERB\n", "a.conllu")
    assert read("tag", universal) == [(["I", "see"], ["PRON", "VERB"])]
    with refused("line 2: expected 2 columns"):
        read("tag", write("a O\nb\n"))


def test_an_answer_is_found_near_its_offset():
    passage = "Rome, or Romeo?  (Rome)  北京很大"
    answers = [("Rome", 18), ("Rome", 16), ("Rome", 0), ("romeo? (", 9), ("很大", 3), ("Paris", 0)]
    rows = [{"question": "q", "context": passage, "answers": {"text": [a], "answer_start": [at]}} for a, at in answers]
    with warned("1 question.*Record 6"):
        assert [place for *_, place in read("answer", rows)] == [(18, 22), (18, 22), (0, 4), (9, 18), (27, 29)]


@pytest.mark.parametrize(
    ("task", "name", "count", "first"),
    [
        ("classify", "sst2/dev.tsv", 872, "1"),
        ("classify", "chnsenticorp/train.tsv", 9600, "1"),
        ("pair", "mrpc/train.tsv", 3668, "1"),
        ("pair", "rte/train.tsv", 2490, "not_entailment"),
        ("similarity", "stsb/sts-train.csv", 5749, 5.0),
        ("tag", "conll2003/eng.testa", 3250, ["O", "O", "B-ORG"]),
        ("tag", "peoples-daily-ner/example.dev", 2318, ["O", "O", "O"]),
        ("answer", "squad/dev-v1.1.json", 10570, (177, 191)),
    ],
)
def test_published_sets_are_read_as_they_are(data, task, name, count, first):
    examples = read(task, data / "tasks" / name)
    assert (len(examples), examples[0][-1][:3] if task == "tag" else examples[0][-1]) == (count, first)
