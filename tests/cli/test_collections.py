from concurrent.futures import ThreadPoolExecutor

import pytest
from toy_search import MODEL, random_texts, write_beir

import firth
from firth.cli import main

TICKETS = """id,title,body
A,Login,I cannot log in since my password was reset on Monday morning
B,Refund,"Please refund \x1b[2J my payment"
C,Login,I cannot log in since my password was reset on Friday morning
"""


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write(TICKETS, "tickets.csv")
    MODEL.save("model")


def test_from_files_to_hits(cli, write):
    assert cli("collect", "tickets.csv", "-o", "found") == "Saved found: 3 documents in 3 passages.\n"
    (hit,) = cli("search", "found", "refunds", "--mode", "words", "--json")
    assert (hit["id"], hit["text"]) == ("B", "Refund\nPlease refund \x1b[2J my payment")
    line = cli("search", "found", "my", "refund", "-k", 1)
    assert line.startswith("B  ") and line.endswith("Refund Please refund \\x1b[2J my payment\n")
    assert cli("search", "found", "zebra") == ""
    assert cli("duplicates", "found", "--json") == [["A", "C"]]
    assert [line[:10] for line in cli("duplicates", "found").splitlines()] == ["1  A  Logi", "1  C  Logi"]
    assert cli("info", "found", "--json")["documents"] == 3
    assert "contrastive" in cli("info", "found")
    assert cli("similar", "found", "refund", "--json")
    cli("convert", "found", "words.vec")

    write("id,body\nB,thanks for the refund\nD,my refund for a zebra\n", "more.csv")
    assert "more.csv, line 2" in cli("add", "found", "more.csv", fails=True)
    assert cli("add", "found", "more.csv", "--replace").endswith("4 passages; 1 added; 1 replaced.\n")
    assert cli("remove", "found", "A", "--ids-from", write("C\n"), "--json")["removed"] == 2
    assert list(firth.load("found")) == ["B", "D"]


def test_changes_at_the_same_time_are_all_kept(write):
    firth.Collection.build(["w1"], model=MODEL).save("found")
    files = [str(write(f"id,text\nnew{number},w2\n", f"{number}.csv")) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: main(["add", "found", file]), files))
    assert len(firth.load("found")) == 5


def test_eval_and_compare(cli, tmp_path):
    write_beir(tmp_path / "set")
    cli("collect", "set", "-o", "found", "--model", "model")
    rows = cli("eval", "found", "set", "--mode", "words", "--split", "dev", "--json")
    assert [row["metric"] for row in rows[:4]] == ["ndcg@10", "recall@100", "mrr@10", "ndcg@10/hybrid"]
    assert "BM25" in cli("compare", "found", "--benchmark", "set")


def test_index(cli):
    firth.Collection.build(random_texts(1000), model=MODEL).save("found")
    assert cli("index", "found", "--recall", 0.5, "--json")["recall"] == firth.load("found").info()["index"]["recall"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search model a", "model is a firth model, not a collection"),
        ("search owner/name a", "no such folder"),
        ("duplicates tickets.csv", "is not a collection"),
        ("collect tickets.csv -o model --overwrite", "is not a collection, so it is never replaced"),
        ("collect tickets.csv -o tickets.csv --overwrite", "tickets.csv"),
        ("collect tikets -o found", "'tikets'"),
        ("collect model -o found", "Name the files"),
        ("remove model", "Give the ids"),
    ],
)
def test_mistakes(cli, arguments, message):
    assert message in cli(*arguments.split(), fails=True)
