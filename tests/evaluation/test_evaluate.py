import functools
import hashlib
import http.server
import threading

import numpy as np
import pandas as pd
import pytest
from helpers import random_vectors, refused, to_gensim

import firth
from firth.evaluation import named

PAIRS = "w1\tw2\t7.5\nw1\tw3\t2.25\nw4\tw5\t9\nw6\tw7\t4.5\nw8\tnone\t1.5\n"
QUESTIONS = ": first\nw11 w2 w3 w4\nw5 w6 w7 none\n: second\nw1 w3 w5 w7\n"
VECTORS = random_vectors()


def summary(score):
    return [(part.metric, part.score, part.covered, part.total) for part in (score, *score.details)]


@pytest.mark.parametrize("restrict", [45, 300_000])
def test_scores_equal_gensims_on_cased_vectors(write, restrict, monkeypatch):
    monkeypatch.setattr("firth.models.vectors.search.SCORES_AT_ONCE", 400)
    random = np.random.default_rng(1)
    words = random.permutation([f"w{i}" for i in range(40)] + [f"W{i}" for i in range(15)]).tolist()
    vectors = random_vectors(words, dim=6)
    questions = write(
        "".join(
            f": s{i}\n" * (i % 1000 == 0) + "w{} W{} w{} w{}\n".format(*random.choice(42, 4, False))
            for i in range(3000)
        )
    )
    pairs = write("".join("W{}\tw{}\t{}\n".format(*random.choice(42, 3, False)) for _ in range(300)), "pairs.tsv")

    accuracy, sections = to_gensim(vectors).evaluate_word_analogies(questions, restrict_vocab=restrict)
    score = firth.evaluate(vectors, questions, restrict=restrict)
    assert score.score == accuracy > 0
    assert [(round(part.score * part.covered), part.covered) for part in score.details] == [
        (len(section["correct"]), len(section["correct"] + section["incorrect"])) for section in sections[:-1]
    ]
    pearson, spearman, unknown = to_gensim(vectors).evaluate_word_pairs(pairs, restrict_vocab=restrict)
    score = firth.evaluate(vectors, pairs, restrict=restrict)
    assert (score.score, score.details[0].score) == pytest.approx((spearman[0], pearson[0]), abs=1e-4)
    assert 100 * (1 - score.covered / score.total) == pytest.approx(unknown)


def test_3cosmul_agrees_with_the_query(write):
    triples = [[f"w{i + j}" for j in range(3)] for i in range(100)]
    path = write("\n".join(" ".join([*abc, VECTORS.analogy(*abc, rule="3cosmul")[0].word]) for abc in triples))
    assert firth.evaluate(VECTORS, path, rule="3cosmul").score == 1
    assert firth.evaluate(VECTORS, path).score < 1


@pytest.mark.parametrize(
    "text",
    [
        PAIRS.replace("\t", " "),
        PAIRS.replace("\t", ", "),
        PAIRS.replace("\t", ";").replace(".", ","),
        "\ufeff" + PAIRS.upper().replace("\n", "\r\n"),
        "# a comment\nWord 1\tWord 2\tHuman (mean)\n\n" + PAIRS + "\t\t\n",
        'Ratings of 2024,,\n"first","second","score"\n' + PAIRS.replace("\t", ",").replace("w1", '"w1"'),
        "".join("{2}\t{0}\t{1}\n".format(*line.split()) for line in PAIRS.splitlines()),
        "".join("{3},{0},{1},N,{2},0.3\n".format(*line.split(), i) for i, line in enumerate(PAIRS.splitlines())),
    ],
)
def test_pairs_as_people_save_them_give_the_same_score(write, text):
    clean = firth.evaluate(VECTORS, write(PAIRS, "clean.tsv"))
    assert (clean.covered, clean.total) == (4, 5)
    assert summary(firth.evaluate(VECTORS, write(text))) == summary(clean)


@pytest.mark.parametrize(
    "text",
    [
        QUESTIONS.replace(" w", "\tw").replace(" none", "\tnone"),
        QUESTIONS.replace(" ", ",").replace("\n", ",\r\n"),
        "My own four questions\n# a comment\n" + QUESTIONS.replace("w", "W").replace("\n", "\n\n"),
    ],
)
def test_questions_as_people_save_them_give_the_same_score(write, text):
    clean = firth.evaluate(VECTORS, write(QUESTIONS, "clean.txt"))
    assert [part[::2] for part in summary(clean)] == [("accuracy", 2), ("accuracy/first", 1), ("accuracy/second", 1)]
    assert summary(firth.evaluate(VECTORS, write(text))) == summary(clean)


@pytest.mark.parametrize(("text", "total"), [(PAIRS, 5), (QUESTIONS, 3)])
def test_nothing_covered_is_no_score(write, text, total):
    score = firth.evaluate(random_vectors(["a", "b"]), write(text))
    assert (score.score, score.covered, score.total) == (None, 0, total)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS + "w1\tw2\thigh\n", "line 6"),
        ("w1\tw2\t\n" + PAIRS, "line 1"),
        (QUESTIONS + "w1 w2 w3\n", "line 6"),
        ("", "no benchmark"),
        ("a b c d\n", "no benchmark"),
    ],
)
def test_a_broken_benchmark_is_refused(write, text, message):
    with refused(message):
        firth.evaluate(VECTORS, write(text))


def test_an_unknown_name_lists_the_known_ones():
    with refused("google, ws353, simlex"):
        firth.evaluate(VECTORS, "simlx")


def test_a_named_benchmark_is_found_locally_or_downloaded_and_checked(write, tmp_path, monkeypatch):
    write(PAIRS, "served/pairs.tsv")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(named, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FIRTH_DATA", str(tmp_path))
        checksum = hashlib.sha256(PAIRS.encode()).hexdigest()
        monkeypatch.setitem(named.SOURCES, "good", named.PinnedFile("good.tsv", "pairs.tsv", checksum))
        monkeypatch.setitem(named.SOURCES, "changed", named.PinnedFile("changed.tsv", "pairs.tsv", "0" * 64))
        assert firth.evaluate(VECTORS, "good").total == 5
        with refused("checksum.*FIRTH_DATA"):
            firth.evaluate(VECTORS, "changed")
        server.shutdown()
    assert firth.evaluate(VECTORS, "GOOD").total == 5
    write(PAIRS * 2, "good.tsv")
    assert firth.evaluate(VECTORS, "good").total == 10


@pytest.mark.parametrize(
    ("name", "total"),
    {
        "google": 19544,
        "ws353": 353,
        "simlex": 999,
        "men": 3000,
        "rare-words": 2034,
        "ws240": 240,
        "ws297": 297,
        "cwe": 953,
        "ca8-morphological": 10177,
        "ca8-semantic": 7636,
    }.items(),
)
def test_every_named_benchmark_is_read_whole(data, name, total):
    source = named.SOURCES[name]
    assert hashlib.sha256((data / source.file).read_bytes()).hexdigest() == source.sha256
    assert firth.evaluate(VECTORS, name).total == total


@pytest.mark.parametrize("start", ["w0,w1,NaN", "w0,w1,about 7", "w0,w1,#DIV/0!", "first,second,rating\nw0,w1,about 7"])
def test_a_first_pair_without_a_rating_is_not_taken_for_a_header(write, start):
    with refused("line [12]: two words and a rating"):
        firth.evaluate(random_vectors(), write(f"{start}\nw1,w2,3\nw2,w3,4\nw3,w4,5\n"))


@pytest.mark.parametrize("name", ["score (0-10)", "SimLex999", "Rater 1", "y1"])
def test_a_header_may_hold_a_number(write, name):
    assert firth.evaluate(random_vectors(), write(f"a,b,{name}\nw1,w2,3\nw2,w3,4\nw3,w4,5\n")).total == 3


def test_ratings_may_be_full_width(write):
    plain = write("w0,w1,3.5\nw1,w2,3\nw2,w3,4\n", "plain.csv")
    wide = write("w0,w1,３．５\nw1,w2,3\nw2,w3,4\n", "wide.csv")
    assert firth.evaluate(random_vectors(), wide).score == firth.evaluate(random_vectors(), plain).score


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json", "jsonl", "csv.zip", "frame"])
@pytest.mark.parametrize("order", [["word1", "word2", "score"], ["pos", "score", "word1", "word2", "votes"]])
def test_pairs_in_any_kind_of_table_give_the_same_score(write, tmp_path, suffix, order):
    clean = write(PAIRS, "clean.tsv")
    frame = pd.read_csv(clean, sep="\t", names=["word1", "word2", "score"]).assign(pos="N", votes=3)[order]
    path = tmp_path / f"pairs.{suffix}"
    if suffix == "xlsx":
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    elif suffix == "parquet":
        frame.to_parquet(path)
    elif suffix == "csv.zip":
        frame.to_csv(path, index=False)
    else:
        frame.to_json(path, orient="records", lines=suffix == "jsonl")
    source = frame if suffix == "frame" else path
    assert summary(firth.evaluate(VECTORS, source)) == summary(firth.evaluate(VECTORS, clean))


def test_a_benchmark_in_json_has_no_header_and_may_hold_lists(write):
    questions = write('[["w11", "w2", "w3", "w4"], ["w5", "w6", "w7", "w8"]]', "questions.data")
    assert firth.evaluate(VECTORS, questions, input_format="json").total == 2
    with refused("line 1: two words and a rating"):
        firth.evaluate(VECTORS, write('{"a": "w0", "b": "w1", "y": "high"}\n{"a": "w1", "b": "w2", "y": 3}'))


def test_a_vague_first_rating_between_spaces_is_no_title(write):
    with refused("line 1: two words and a rating"):
        firth.evaluate(VECTORS, write("w0 w1 about 7\nw1 w2 3\nw2 w3 4\nw3 w4 5\n"))


def test_numbered_questions_under_names_are_not_taken_for_rated_pairs(write):
    table = (
        ",type,word1,word2,word3,target\n0,first,w11,w2,w3,w4\n1,first,w5,w6,w7,none\n2,second,w1,w3,w5,w7\n3,,,,,\n"
    )
    clean = firth.evaluate(VECTORS, write(QUESTIONS, "clean.txt"))
    assert summary(firth.evaluate(VECTORS, write(table, "t.csv"))) == summary(clean)
