import csv
import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import TOPICS, random_vectors, refused, topic_lines, warned
from scipy.stats import spearmanr

import firth
from firth import api
from firth.comparison.benchmarks import CHINESE, ENGLISH, for_language

WORDS = [word for topic in TOPICS for word in topic]
PAIRS = [(a, b, int(i // 6 == j // 6)) for (i, a), (j, b) in combinations(enumerate(WORDS), 2)]
LABELLED = [(line, f"topic {number % 4}") for number, line in enumerate(topic_lines(80))]
SKIPGRAM = firth.SkipGram(dim=16, epochs=5, sample=0)


def table(rows, header="", separator="\t"):
    return header + "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")


@pytest.fixture
def pairs(write):
    return write(table(PAIRS), "pairs.tsv")


@pytest.fixture
def trainings(monkeypatch):
    """The names of the methods that were trained."""
    names = []
    train = api.train

    def recorded(corpus, method, **options):
        names.append(method.name)
        return train(corpus, method, **options)

    monkeypatch.setattr(api, "train", recorded)
    return names


def test_real_differences_are_marked(trained, pairs):
    models = {"good": trained, "copy": trained.shrink(precision="float16"), "noise": random_vectors(WORDS)}
    good, copy, noise = (row.scores[0] for row in firth.compare(models, benchmark=pairs).rows)
    assert (good.standing, copy.standing, noise.standing) == ("best", "tied", "worse")
    assert good.score == pytest.approx(firth.evaluate(trained, pairs).score)
    assert noise.low < noise.score < noise.high < good.low


def test_a_small_vocabulary_is_no_advantage(trained, pairs):
    small = trained.shrink(words=WORDS[:12])
    whole, part = (row.scores[0] for row in firth.compare([trained, small], benchmark=pairs).rows)
    cosines = np.array([small.similarity(a, b) if a in small and b in small else np.nan for a, b, _ in PAIRS])
    expected = spearmanr(np.nan_to_num(cosines, nan=np.nanmedian(cosines)), [rating for *_, rating in PAIRS])
    assert (part.covered, part.total, part.standing) == (66, whole.total, "worse")
    assert part.score == pytest.approx(expected.statistic)


def test_an_analogy_with_an_unknown_word_is_wrong(write):
    vectors = firth.Vectors(list("pqrst"), [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [1, -1, 0]])
    (score,) = firth.compare(vectors, benchmark=write("p q r s\np q r t\np q r x\nx q r s\n")).rows[0].scores
    assert (score.score, score.covered, score.total) == (0.25, 2, 4)


def sentence_pairs(same, other):
    lines = topic_lines(160)
    return [(lines[i], lines[i + 80 + i // 4 % 2], other if i // 4 % 2 else same) for i in range(79)]


TAGGED = "".join(f"{a} B-PET\n{b} O\n{c} B-CITY\n\n" for a in TOPICS[0] for b in TOPICS[1] for c in TOPICS[2][:2])
FILES = {
    "a.tsv": (table(LABELLED), "accuracy"),
    "b.csv": (table([row[::-1] for row in LABELLED], "Export\r\n\r\nLabel;Text\r\n", ";"), "accuracy"),
    "c.jsonl": (table([[json.dumps({"text": text, "label": label})] for text, label in LABELLED]), "accuracy"),
    "d.tsv": (table(sentence_pairs("yes", "no"), "premise\thypothesis\tlabel\n"), "accuracy"),
    "e.tsv": (table(sentence_pairs(4.5, 0.5)), "spearman"),
    "f.conll": (TAGGED, "f1"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_users_file_is_probed_whatever_its_kind(trained, topics, write, name):
    content, metric = FILES[name]
    models = [trained, firth.train(topics, firth.OneHot()), random_vectors()]
    dense, sparse, stranger = (row.scores[0] for row in firth.compare(models, benchmark=write(content, name)).rows)
    assert (dense.metric, dense.covered, stranger.score, stranger.covered) == (metric, dense.total, None, 0)
    assert dense.score > 0.85 and sparse.score > 0.8


def test_contextual_models_enter_too(tiny, language_model, write):
    tags = write(
        "".join(f"the O\n{noun} B-PET\n" + "often O\n" * n + "\n" for noun in ("cat", "dog") for n in range(9))
    )
    rows = firth.compare([tiny("bert"), language_model("nnlm")], benchmark=tags, layer=0).rows
    assert [(row.method, row.scores[0].score) for row in rows] == [("bert", 1), ("nnlm", 1)]


def test_methods_share_one_reading_and_a_failure_costs_its_row(pairs):
    with warned("lsa: .*documents"):
        found = firth.compare([SKIPGRAM, "lsa", "ppmi:dim=4"], corpus=iter(topic_lines()), benchmark=pairs, threads=1)
    skipgram, lsa, ppmi = found.rows
    assert (ppmi.name, lsa.scores, len(skipgram.losses)) == ("ppmi:dim=4", (), 5)
    assert skipgram.scores[0].score > 0.6 and ppmi.scores[0].score > 0.6
    assert "lsa failed: " in repr(found) and min(skipgram.seconds, skipgram.words_per_second) > 0


def test_a_stopped_run_goes_on(topics, pairs, trainings, monkeypatch, tmp_path):
    run = {"corpus": topics, "benchmark": pairs, "threads": 1}
    methods = [SKIPGRAM, "one-hot"]
    train = api.train

    def train_only_once(*arguments, **options):
        if trainings:
            raise KeyboardInterrupt
        return train(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(api, "train", train_only_once)
        firth.compare(methods, **run)
    assert not any(row.error for row in firth.compare(methods, **run).rows)
    assert (trainings, list((tmp_path / "cache/rows").iterdir())) == (["skipgram", "one-hot"], [])


@pytest.mark.parametrize("damage", ["{", "[]", '{"results": {}}'])
def test_a_damaged_row_is_measured_again(topics, pairs, trainings, tmp_path, damage):
    run = {"corpus": topics, "benchmark": pairs, "keep": tmp_path / "kept"}
    (first,) = firth.compare("one-hot", **run).rows
    (row_file,) = (tmp_path / "kept").glob("row-*.json")
    row_file.write_text(damage)
    (second,) = firth.compare("one-hot", **run).rows
    assert second.scores == first.scores
    assert len(trainings) == 2


def test_kept_models_serve_new_benchmarks_but_no_other_corpus(topics, pairs, trainings, tmp_path):
    run = {"keep": tmp_path / "kept", "threads": 1}
    (row,) = firth.compare(SKIPGRAM, corpus=topics, benchmark=pairs, **run).rows
    (again,) = firth.compare(SKIPGRAM, corpus=topics, benchmark=LABELLED, **run).rows
    assert (trainings, again.path, again.scores[0].score) == (["skipgram"], row.path, 1)
    firth.load(row.path).shrink(precision="float32").save(tmp_path / "copy")
    assert row.bytes == pytest.approx(sum(file.stat().st_size for file in (tmp_path / "copy").iterdir()), rel=0.2)
    firth.compare(SKIPGRAM, corpus=topic_lines(500), benchmark=pairs, **run)
    assert len(trainings) == 2


def test_benchmarks_follow_the_language():
    assert (for_language(["the", "北京", "cat", "dog"]), for_language(["的", "北京", "GDP"])) == (ENGLISH, CHINESE)


def test_names_stay_text_in_every_output(trained, pairs, tmp_path):
    found = firth.compare({"<script>$x^$": trained, "=1+1": trained, "\x1b[2J北京": trained}, benchmark=pairs)
    for suffix in ("html", "csv", "json"):
        found.save(tmp_path / f"report.{suffix}")
    page, sheet, records = ((tmp_path / f"report.{end}").read_text("utf-8-sig") for end in ("html", "csv", "json"))
    assert "<script" not in page + found._repr_html_() and "&lt;script&gt;" in page and "\x1b" not in repr(found)
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 2
    assert [row["name"] for row in csv.DictReader(sheet.splitlines())][:2] == ["<script>$x^$", "'=1+1"]
    assert json.loads(records)[1]["scores"][0]["score"] == found.rows[1].scores[0].score


def test_a_wide_table_fits_the_terminal(trained, write, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    files = [write(table(PAIRS), f"set{number}/dev.tsv") for number in range(5)]
    text = repr(firth.compare(trained, benchmark=files))
    assert max(map(len, text.splitlines())) <= 100 and re.findall(r"set(\d)/dev", text) == list("01234")


def test_the_command(cli, write, pairs, tmp_path):
    corpus = write("\n".join(topic_lines()), "corpus.txt")
    report = tmp_path / "report.csv"
    command = "compare", "ppmi", "one-hot", "--corpus", corpus, "--benchmark", pairs, "--dim", 4, "-o", report
    assert [row["scores"][0]["standing"] for row in cli(*command, "--json")] == ["best", "worse"]
    assert "--overwrite" in cli(*command, fails=True)
    assert "words/s" in cli(*command, "--overwrite")


def test_the_command_takes_saved_models_and_named_columns(cli, trained, write, tmp_path):
    trained.save(tmp_path / "model")
    file = write(table([(text, "x", label) for text, label in LABELLED], "said,by,about\n", ","), "rows.csv")
    columns = "--column", "said", "--label-column", "about"
    assert cli("compare", tmp_path / "model", "--benchmark", file, *columns, "--json")[0]["scores"][0]["score"] == 1


def test_mistakes_are_refused(trained, pairs, write):
    for message, models, options in [
        ("Name the models", [], {}),
        ("needs a corpus", ["glove"], {}),
        ("no setting of glove.*x_max", ["glove:size=3"], {"corpus": ["a b"]}),
        ("Nothing could be compared", ["./missing"], {"benchmark": pairs}),
        ("3 different example", trained, {"benchmark": LABELLED[:3]}),
        ("line 3", trained, {"benchmark": write("cat dog 1\nred blue 2\ncat red x\nowl hen 3\n")}),
    ]:
        with refused(message):
            firth.compare(models, **options)


def test_a_kept_transformer_is_scored_again_in_the_same_precision(tmp_path, write, monkeypatch):
    loaded = []
    real_load = firth.load

    def load(*arguments, **options):
        loaded.append(real_load(*arguments, **options))
        return loaded[-1]

    monkeypatch.setattr("firth.models.loading.load", load)
    gpt = firth.GPT(dim=8, layers=1, heads=1, window=16, epochs=1)
    run = {"corpus": ["cat dog fox"] * 20, "keep": tmp_path / "kept", "threads": 1, "precision": "int16"}
    for rating in (1, 2):
        firth.compare(gpt, benchmark=write(f"cat dog {rating}\ncat fox 3\ndog fox 4\n"), **run)
    assert [model.info()["precision"] for model in loaded] == ["int16"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json", "frame"])
@pytest.mark.parametrize(("rows", "names"), [(PAIRS, ["a", "b", "score"]), (LABELLED, ["text", "label"])], ids=len)
def test_any_kind_of_table_is_a_benchmark(trained, write, tmp_path, suffix, rows, names):
    frame = pd.DataFrame(rows, columns=names)
    path = tmp_path / f"rows.{suffix}"
    if suffix == "xlsx":
        frame.to_excel(path, index=False)
    elif suffix == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records")
    sources = [frame if suffix == "frame" else path, write(table(rows), "clean.tsv")]
    found, clean = (firth.compare([trained], benchmark=source).rows[0].scores[0] for source in sources)
    assert (found.metric, found.score) == (clean.metric, clean.score)


def test_the_format_of_a_benchmark_may_be_given(trained, write, tmp_path, cli):
    trained.save(tmp_path / "model")
    path = write(json.dumps(PAIRS), "pairs.data")
    for flag in ("--input-format", "--benchmark-format"):
        assert "spearman" in json.dumps(cli("compare", tmp_path / "model", "--benchmark", path, flag, "json", "--json"))
