"""Pairs that belong together: how they are read, batched and scored."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import refused
from sklearn.metrics import ndcg_score

import firth
from firth.base.options import RULES
from firth.data.labelled.beir_pairs import pairs_if_folder
from firth.models.tasks.definition import Example
from firth.models.tasks.matches import Matches
from firth.models.tasks.pair_table import MOST_WRONG, PairTable
from firth.models.tasks.ratings import CosineRatings
from firth.models.tasks.training_data import hold_out, read_training_data

MATCHES = Matches(rules=RULES)
PLAIN = [("how do I pay you", "by card or in cash", ()), ("where is my new parcel", "it is on its way", ())]
WITH_WRONG = [("how do I pay you", "by card or in cash", ("no idea", "ask me")), PLAIN[1]]


def read(source, **columns):
    data = read_training_data(Matches, source, None, None, None, RULES, columns)
    return [(*example.texts, example.target) for example in data.examples]


def examples_of(rows):
    return [Example((question, answer), tuple(wrong)) for question, answer, *wrong in rows]


FILES = {
    "plain.csv": (
        "id,answer,question\n1,by card or in cash,how do I pay you\n2,it is on its way,where is my new parcel",
        PLAIN,
    ),
    "chinese.csv": ("问题,答案\nhow do I pay you,by card or in cash\nwhere is my new parcel,it is on its way", PLAIN),
    "bare.tsv": ("how do I pay you\tby card or in cash\nwhere is my new parcel\tit is on its way", PLAIN),
    "columns.csv": (
        "anchor,positive,negative_1,negative_2\nhow do I pay you,by card or in cash,no idea,ask me\n"
        "where is my new parcel,it is on its way,,",
        WITH_WRONG,
    ),
    "cell.csv": (
        "question,answer,wrong\nhow do I pay you,by card or in cash,\"['no idea', 'ask me']\"\n"
        "where is my new parcel,it is on its way,",
        WITH_WRONG,
    ),
    "lists.jsonl": (
        '{"query": "how do I pay you", "pos": ["by card or in cash"], "neg": ["no idea", "ask me"]}\n'
        '{"query": "where is my new parcel", "pos": ["it is on its way"], "neg": []}',
        WITH_WRONG,
    ),
    "verdicts.csv": (
        "question1,question2,is_duplicate\nhow do I pay you,no idea,0\nhow do I pay you,by card or in cash,1\n"
        "how do I pay you,ask me,0\nwhere is my new parcel,it is on its way,1\nwho are you,not me,0",
        WITH_WRONG,
    ),
    "mrpc.tsv": (
        "Quality\t#1 String\t#2 String\n1\thow do I pay you\tby card or in cash\n0\twho are you\tnot me\n"
        "1\twhere is my new parcel\tit is on its way",
        PLAIN,
    ),
    "bare-verdicts.tsv": (
        "how do I pay you\tno idea\t0\nhow do I pay you\tby card or in cash\t1\nhow do I pay you\task me\t0\n"
        "where is my new parcel\tit is on its way\t1",
        WITH_WRONG,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_the_usual_files(name, write):
    content, expected = FILES[name]
    assert read(write(content, name)) == expected


def test_records_in_memory():
    assert read([row[:2] for row in PLAIN]) == PLAIN
    assert read([(question, answer, list(wrong)) for question, answer, wrong in WITH_WRONG]) == WITH_WRONG
    assert read([("a", "b", "c"), ("a", "d", False), ("e", "f", 1)]) == [("a", "b", ("c", "d")), ("e", "f", ())]
    assert read([("a", ["b", "c"]), (["d", "e"], ["f", "g"])]) == [("a", "b", ()), ("a", "c", ()), ("d e", "f g", ())]


def test_a_third_text_without_a_header_must_be_named(write):
    table = write(
        "how do I pay you\tby card or in cash\tI have no idea of it\nwhere is it\tit is on its way\task me", "a.tsv"
    )
    with refused("a.tsv: it is not clear which columns hold the question and the answer"):
        read(table)
    assert read(table, column="1", second_column="2", option_columns=["3"])[1] == (
        "where is it",
        PLAIN[1][1],
        ("ask me",),
    )


def test_what_is_no_match_is_refused(write):
    with refused("a.csv, (line|row) 2: the label '3.5' says neither yes nor no.* task similarity"):
        read(write("sentence1,sentence2,score\na cat,a dog,3.5\nthe sun,a car,0", "a.csv"))
    with refused("says neither yes nor no"):
        read(write("a cat sat here\ta dog sat there\t3.5\nthe sun is hot\ta car is red\t0.2", "b.tsv"))
    with refused("All pairs have the same answer"):
        read([("a", "yes"), ("b", "yes ")])
    with refused("No row has a verdict that says that its texts belong together"):
        read([("a", "b", 0)])
    with refused("no use for label_names"):
        read([("a", "b")], label_names=["x", "y"])
    with pytest.warns(firth.FirthWarning, match="1 row.* lack a question or an answer.*Record 2"):
        assert len(read([("a", "b"), ("c", None), ("d", "e")])) == 2


def test_a_beir_folder(write):
    documents = [{"_id": 1, "title": "Pay", "text": "by card"}, {"_id": "2", "title": "", "text": "soon"}]
    folder = write("\n".join(map(json.dumps, documents)), "set/corpus.jsonl").parent
    write('{"_id": "q", "text": "how"}', "set/queries.jsonl")
    write("query-id\tcorpus-id\tscore\nq\t1\t2\nq\t2\t0", "set/qrels/train.tsv")
    assert read(pairs_if_folder(folder, "train", None)) == [("how", "Pay\nby card", ("soon",))]
    with refused("has no qrels/dev.tsv"):
        pairs_if_folder(folder, "dev", None)
    write("query-id\tcorpus-id\tscore\nq\t3\t1", "set/qrels/train.tsv")
    with refused("lacks 1 document.* such as '3'"):
        pairs_if_folder(folder, "train", None)


def test_a_beir_title_that_only_a_late_document_has_is_kept(write):
    documents = [{"_id": number, "text": "plain"} for number in range(1500)]
    documents.append({"_id": "last", "title": "Pay", "text": "by card"})
    folder = write("\n".join(map(json.dumps, documents)), "set/corpus.jsonl").parent
    write('{"_id": "q", "text": "how"}', "set/queries.jsonl")
    write("query-id\tcorpus-id\tscore\nq\tlast\t1\nq\t0\t0", "set/qrels/train.tsv")
    assert read(pairs_if_folder(folder, "train", None)) == [("how", "Pay\nby card", ("plain",))]


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ('{"_id": 1, "text": "a"}\n{"_id": "1", "text": "b"}', "line 2: another document above has the id '1'"),
        ('{"id": 1, "text": "a"}', "each line must be a document"),
    ],
)
def test_a_faulty_beir_corpus(write, corpus, message):
    folder = write(corpus, "set/corpus.jsonl").parent
    write('{"_id": "q", "text": "how"}', "set/queries.jsonl")
    write("query-id\tcorpus-id\tscore\nq\t1\t1", "set/qrels/train.tsv")
    with refused(message):
        pairs_if_folder(folder, "train", None)


def test_a_right_answer_never_counts_as_wrong():
    rows = [("q1", "a"), ("q1 ", "b"), ("q2", "a", "w", "b"), ("t1", "t2"), ("t1", "t3"), ("t2", "t4")]
    table = PairTable(examples_of(rows))
    (batch,) = table.batches(len(rows), np.random.default_rng(0))
    candidates = np.array(table.texts)[batch.candidates]
    wrong = {}
    for question, target, ignored in zip(batch.questions, batch.targets, batch.ignored, strict=True):
        wrong[table.texts[question], candidates[target]] = sorted(set(candidates[~ignored]) - {candidates[target]})
        assert not ignored[target]
    assert sorted(candidates) == ["a", "b", "t2", "t3", "t4", "w"]
    assert wrong["q1", "a"] == wrong["q1", "b"] == ["t2", "t3", "t4", "w"]
    assert wrong["q2", "a"] == ["b", "t2", "t3", "t4", "w"]
    assert wrong["t1", "t2"] == wrong["t2", "t4"] == ["a", "b", "w"]


def test_each_epoch_draws_some_of_many_wrong_answers():
    table = PairTable(examples_of([("q", "a", *"bcdefghi")]))
    batches = [next(table.batches(4, np.random.default_rng(epoch))) for epoch in range(20)]
    assert {len(batch.candidates) for batch in batches} == {1 + MOST_WRONG}
    assert len(np.unique([batch.candidates for batch in batches])) == 9


def test_no_held_out_pair_is_trained_on_in_either_order():
    rows = [(f"a{number}", f"b{number}") for number in range(50)]
    train, dev = hold_out(MATCHES, examples_of(rows + [row[::-1] for row in rows]), seed=1)
    train = MATCHES.apart_from(dev, train)
    assert len(train) >= 80
    assert {frozenset(example.texts) for example in train}.isdisjoint(frozenset(example.texts) for example in dev)


def test_a_third_duplicate_does_not_give_a_held_out_pair_away():
    harmless = [("c", "b"), ("b", "d"), ("e", "a")]
    train = examples_of([("c", "a"), ("d", "A"), ("B", "a"), *harmless])
    assert MATCHES.apart_from(examples_of([("a", "b")]), train) == examples_of(harmless)


def test_a_question_is_held_out_in_any_letter_case():
    rows = [(f"{word} {number}", f"{number}") for number in range(50) for word in ("how", "How")]
    train, dev = hold_out(MATCHES, examples_of(rows), seed=1)
    assert dev and {example.texts[1] for example in train}.isdisjoint(example.texts[1] for example in dev)


def test_a_scored_pair_is_held_out_in_both_orders():
    rows = [(f"a{number}", f"b{number}") for number in range(50)]
    ratings = CosineRatings(slope=1.0, intercept=0.0, rules=RULES)
    train, dev = hold_out(ratings, examples_of(rows + [row[::-1] for row in rows]), seed=1)
    assert dev and {example.texts for example in train}.isdisjoint(example.texts[::-1] for example in dev)


def test_the_score_is_scikit_learns():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(70, 4)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    encoder = SimpleNamespace(prompts={}, embed=lambda texts, prompt: vectors[list(map(int, texts))])
    is_right = random.random((30, 40)) < 0.1
    is_right[np.arange(40) % 30, np.arange(40)] = True
    examples = examples_of((str(question), str(30 + answer)) for question, answer in np.argwhere(is_right))
    score = MATCHES.score_of("", encoder, examples + examples[:5])

    cosines = vectors[:30] @ vectors[30:].T
    hits = np.take_along_axis(is_right, np.argsort(-cosines), axis=1)[:, :10]
    assert score.total == 30
    assert score.score == pytest.approx(ndcg_score(is_right, cosines, k=10))
    assert score.details[0].score == pytest.approx(np.mean(hits.sum(1) / is_right.sum(1)))
    assert score.details[1].score == pytest.approx(np.mean(hits.any(1) / (hits.argmax(1) + 1)))

    vectors[:] = 0
    assert MATCHES.score_of("", encoder, examples).score == 0
