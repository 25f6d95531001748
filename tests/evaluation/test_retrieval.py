import csv

import ir_measures
import pytest
from helpers import refused, warned
from ir_measures import RR, R, nDCG
from toy_search import MODEL, write_beir, write_lines

import firth

SUFFIXES = {"hybrid": "", "vectors": "/vectors", "words": "/bm25"}


@pytest.fixture
def beir(tmp_path):
    return tmp_path / "set", *write_beir(tmp_path / "set")


def by_metric(score):
    return {part.metric: part.score for part in (score, *score.details)}


def test_the_scores_are_those_of_ir_measures(beir):
    folder, queries, qrels = beir
    collection = firth.Collection.build(folder, model=MODEL)
    score = firth.evaluate(collection, folder)
    assert (score.metric, score.covered, score.total) == ("ndcg@10", 29, 30)
    found = by_metric(score)
    for mode, suffix in SUFFIXES.items():
        hits = {name: collection.search(text, 101, mode=mode) for name, text in queries.items()}
        run = {name: {hit.id: hit.score for hit in hits[name]} for name in hits if hits[name]}
        expected = ir_measures.calc_aggregate([nDCG @ 10, R @ 100], qrels, run)
        ranks = [result.value for result in ir_measures.iter_calc([RR], qrels, run)]  # RR@10 orders ties otherwise
        assert found[f"ndcg@10{suffix}"] == pytest.approx(expected[nDCG @ 10])
        assert found[f"recall@100{suffix}"] == pytest.approx(expected[R @ 100])
        assert found[f"mrr@10{suffix}"] == pytest.approx(sum(rank for rank in ranks if rank >= 0.1) / len(qrels))
        assert firth.evaluate(collection, folder, mode=mode).score == found[f"ndcg@10{suffix}"]

    of_model = by_metric(firth.evaluate(MODEL, folder))
    assert (of_model["ndcg@10"], of_model["ndcg@10/hybrid"]) == (found["ndcg@10/vectors"], found["ndcg@10"])
    assert firth.evaluate(collection, folder, split="dev").total == 1


def test_a_query_that_is_a_document_does_not_find_itself(beir):
    folder, *_ = beir
    texts = {"a": "w1 w2 w3", "b": "w1 w2", "c": "w7", "d": "w7 w8 w9 w10"}
    write_lines(folder / "corpus.jsonl", ({"_id": name, "text": text} for name, text in texts.items()))
    write_lines(folder / "queries.jsonl", [{"_id": "a", "text": texts["a"]}, {"_id": "c", "text": "w7 w99"}])
    (folder / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\na\tb\t1\nc\td\t1\n")
    assert by_metric(firth.evaluate(MODEL, folder))["mrr@10/bm25"] == (1 + 1 / 2) / 2  # c only shares an id


def test_compare_has_a_row_for_bm25_and_trains_on_the_folder(beir, tmp_path):
    folder, *_ = beir
    collection = firth.Collection.build(folder, model=MODEL)
    table = firth.compare({"given": collection, "lsa": "lsa:dim=8"}, benchmark=folder, keep=tmp_path / "kept")
    given, lsa, bm25 = ({score.metric: score.score for score in row.scores} for row in table.rows)
    expected = by_metric(firth.evaluate(MODEL, folder))
    assert [row.name for row in table.rows] == ["given", "lsa", "BM25"]
    assert given == pytest.approx({metric: expected[metric] for metric in given})
    assert bm25 == pytest.approx({metric: expected[f"{metric.removesuffix('/hybrid')}/bm25"] for metric in given})
    assert list(lsa) == ["ndcg@10", "recall@100", "mrr@10", "ndcg@10/hybrid"]
    assert "BM25" in table._repr_html_()
    table.save(tmp_path / "table.csv")
    last = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))[-1]
    assert float(last[f"{tmp_path.name}/set/mrr@10/score"]) == pytest.approx(bm25["mrr@10"])


def test_other_documents_are_refused_and_a_few_missing_ones_counted(beir):
    folder, *_ = beir
    with refused("the collection lacks .*id_column"):
        firth.evaluate(firth.Collection.build(["w1"], model=MODEL), folder)
    collection = firth.Collection.build(folder, model=MODEL)
    collection.remove("d0")
    with warned("lacks 1 of them, such as 'd0'"):
        firth.evaluate(collection, folder)
    with refused("A collection is scored on a BEIR folder"):
        firth.evaluate(collection, "simlex")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qrels/test.tsv", "q0\td0\t1\n", "needs a header"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n", "judges no document"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\nq0\td0\tyes\n", "test.tsv, line 2: .*whole number"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\nq0\td0\t1\nq0\td0\t2\n", "line 3: .*another grade"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\nq99\td0\t1\n", "queries.jsonl lacks, such as 'q99'"),
        ("qrels/test.tsv", None, "split .* 'dev'"),
        ("queries.jsonl", '{"id": "q0", "text": "a"}\n', "queries.jsonl: each line"),
        ("queries.jsonl", None, "has no queries.jsonl"),
        ("corpus.jsonl", None, "has no corpus.jsonl"),
    ],
)
def test_a_faulty_folder_is_refused(beir, name, content, message):
    folder, *_ = beir
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with refused(message):
        firth.evaluate(MODEL, folder)


def test_options_that_do_not_apply_are_refused(beir):
    folder, *_ = beir
    with refused("restrict .* BEIR"):
        firth.evaluate(MODEL, folder, restrict=5)
    with refused("mode .* BEIR"):
        firth.evaluate(MODEL, "simlex", mode="words")
    with refused("max_examples .* BEIR"):
        firth.compare([MODEL], benchmark=folder, max_examples=50)
    with refused("split .* BEIR"):
        firth.compare([MODEL], benchmark="simlex", split="dev")
