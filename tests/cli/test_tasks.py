import csv
import json
import sys

import grammar
import pytest
from rich.progress import Progress
from toy_tasks import TASKS, records

import firth
from firth.neural.tasks import task_network

QUICK = ["--hidden", 16, "--epochs", 6, "--learning-rate", 0.01, "--threads", 1]


@pytest.fixture
def vectors(tmp_path):
    firth.train(grammar.sample(), firth.OneHot()).save(tmp_path / "vectors")
    return tmp_path / "vectors"


@pytest.mark.parametrize("task", TASKS)
def test_finetune_predict_and_eval(cli, write, vectors, task, tmp_path):
    train, test = (write("\n".join(map(json.dumps, records(task, n, n))), f"{n}.jsonl") for n in (200, 20))
    model = tmp_path / "model"
    assert "dev" in cli("finetune", task, vectors, "--train", train, "-o", model, *QUICK)
    main, *_ = cli("eval", model, test, "--json")
    assert (main["score"] > 0.85, main["total"], "confusion" in main) == (True, 20, task in ("classify", "pair", "tag"))
    results = cli("predict", model, test, "--json")
    assert [json.loads(line) for line in cli("predict", model, test, "--format", "jsonl").splitlines()] == results
    assert len(cli("predict", model, test).splitlines()) > len(results) == 20
    assert task in cli("info", model)
    assert cli("similar", model, "cat", "--json")


def test_scoring_shows_how_far_it_is(cli, write, vectors, tmp_path, monkeypatch):
    train, test = (write("\n".join(map(json.dumps, records("answer", n, n))), f"{n}.jsonl") for n in (400, 4))
    shown = []

    def update(bar, _, completed, note):
        shown.append((bar.columns[0].text_format, completed, note))

    monkeypatch.setattr(Progress, "update", update)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(task_network, "CPU_BATCH", 1)  # an example to a batch
    cli("finetune", "answer", vectors, "--train", train, "--dev", test, "-o", tmp_path / "model", "--epochs", 2)
    assert [note for *_, note in shown if "scoring" in note] == [f"scoring dev {x}%" for x in (25, 50, 75, 100)]
    assert shown[-4:] == [("Scoring dev", share, "") for share in (0.25, 0.5, 0.75, 1)]
    cli("eval", tmp_path / "model", test)
    assert shown[-4:] == [("Predicting", examples, "") for examples in (1, 2, 3, 4)]
    shown.clear()
    firth.evaluate(firth.load(tmp_path / "model"), test)
    assert not shown


def test_csv_keeps_the_order_and_holds_no_formula(cli, write, vectors, tmp_path):
    labels = {"Cat": "=1+1", "Dog": "-1", "Fox": "@狐"}
    train = write(
        "Art;Betreff;x\n" + "".join(f"{labels[r['label']]};{r['text']};\n" for r in records("classify")), "a.csv"
    )
    names = ["--column", "betreff", "--label-column", "art"]
    model = tmp_path / "model"
    cli("finetune", "classify", vectors, "--train", train, "-o", model, *names, *QUICK)
    assert "true / predicted" in cli("eval", model, train)
    output = tmp_path / "out.csv"
    cli("predict", model, write("the fox run\nthe cat run\n\nthe dog run\n"), "-o", output)
    first, second, _, third = csv.DictReader(output.read_text("utf-8").splitlines())
    assert [row["label"] for row in (first, second, third)] == ["'@狐", "'=1+1", "-1"]
    assert float(third["probabilities/-1"]) == float(third["probability"]) > 0.5
    assert "--overwrite" in cli("predict", model, train, "-o", output, fails=True)
    assert "has no task" in cli("predict", vectors, train, fails=True)
    assert "frozen" in cli("convert", model, tmp_path / "hf", "--format", "huggingface", fails=True)
