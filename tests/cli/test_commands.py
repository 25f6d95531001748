import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import FIRTH, TOPICS, knows_topics, random_vectors, run, topic_lines

import firth


@pytest.fixture
def model(trained, tmp_path):
    trained.save(tmp_path / "model")
    return tmp_path / "model"


def test_train_passes_its_options_on(cli, write, tmp_path):
    table = write(("id;body\n" + "".join(f"1;{line}\n" for line in topic_lines())).encode("gbk"), "t.csv")
    options = "--column body --encoding gbk --dim 7 --loss hierarchical --sample 0 --epochs 3 --no-lowercase --seed 4"
    report = cli("train", "cbow", table, "-o", tmp_path / "out", *options.split(), "--json")
    info = cli("info", tmp_path / "out", "--json")
    assert info.items() <= report.items()
    assert (info["method"], info["dim"], info["settings"]["loss"]) == ("cbow", 7, "hierarchical")
    assert (info["tokenizer"]["lowercase"], info["history"][0]["seed"]) == (False, 4)
    assert knows_topics(firth.load(tmp_path / "out"))
    assert "hierarchical" in cli("info", tmp_path / "out")


def test_train_reads_standard_input(tmp_path):
    result = run(*FIRTH, "train", "skipgram", "-", "-o", tmp_path / "out", input="\n".join(topic_lines()))
    assert (result.returncode, result.stderr) == (0, "")
    assert "24 words of dim 100, from 20,000 tokens" in result.stdout


def test_similar_and_analogy(cli, model, trained, write):
    found = cli("similar", model, "Cat", "北京", "-k", 5, "--json")
    assert {row["word"] for row in found if row["query"] == "北京"} == set(TOPICS[2][1:])
    nearest = trained.most_similar("cat", 1)[0]
    assert cli("similar", model, "cat", "-k", 1) == f"{nearest.word}  {nearest.score:.3f}\n"
    assert [row["word"] for row in cli("similar", model, "cat", "--within", write("red\n"), "--json")] == ["red"]
    expected = [neighbor._asdict() for neighbor in trained.analogy("cat", "red", "dog")]
    assert cli("analogy", model, "cat", "red", "dog", "--json") == expected
    mixed = cli("similar", model, "red", "--positive", "dog", "--negative", "cat", "--json")
    assert mixed == [{"query": "red", **row} for row in expected]


def test_words_cannot_steer_the_terminal(cli, tmp_path):
    random_vectors(["a", "\x1b[2J[bold]"]).save(tmp_path)
    assert cli("similar", tmp_path, "a").startswith("\\x1b[2J[bold]")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [("t.txt", "cat dog\r\n\r\n北京", []), ("t.csv", "id,text\n1,cat dog\n2,\n3,北京", ["--column", "text"])],
)
def test_embed_keeps_a_row_for_each_text(cli, model, trained, write, tmp_path, name, content, options):
    cli("embed", model, write(content, name), "-o", tmp_path / "out.npy", "--pooling", "sif", *options)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), trained.embed(["cat dog", "", "北京"], pooling="sif"))


def test_embed_of_an_empty_file(cli, model, write, tmp_path):
    cli("embed", model, write(""), "-o", tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").shape == (0, 16)


def test_eval_shows_coverage(cli, model, write):
    pairs = write("cat dog 9\ncat red 1\ncat zebra 5\n")
    unknown = write("x y 1\n", "unknown.txt")
    scores = cli("eval", model, pairs, unknown, "--json")
    assert scores[0] == {
        "benchmark": str(pairs),
        "metric": "spearman",
        "score": pytest.approx(1),
        "covered": 2,
        "total": 3,
    }
    assert scores[2]["score"] is None
    assert cli("eval", model, unknown).splitlines()[1].split()[1:] == ["spearman", "-", "0", "1"]


def test_convert_there_and_back(cli, model, trained, tmp_path):
    cli("convert", model, tmp_path / "out.bin.gz", "--format", "word2vec-binary")
    cli("convert", tmp_path / "out.bin.gz", tmp_path / "back", "--format", "firth")
    np.testing.assert_array_equal(firth.load(tmp_path / "back").matrix, trained.matrix)
    assert "--overwrite" in cli("convert", model, tmp_path / "back", "--format", "firth", fails=True)


def test_the_output_is_checked_before_the_corpus_is_read(cli, model, write, tmp_path):
    def error(output, *options):
        return cli("train", "skipgram", "missing.txt", "-o", output, *options, fails=True)

    assert "--overwrite" in error(model)
    assert "missing.txt" in error(model, "--overwrite")
    assert "does not exist" in error(tmp_path / "no/such")
    assert "not a firth model" in error(write("precious", "folder/file").parent, "--overwrite")
    assert "Cannot write" in error(tmp_path / ("x" * 300))
    if sys.platform == "linux":
        assert "Cannot write" in error("/proc/model")  # read-only even for root


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train skipgram x -o y --threads 0", "--threads"),
        ("train skipgram x -o y --threads -1", "from 1 to"),
        ("train skipgram x -o y --dim 0", "1 or more"),
        ("train skipgram x -o y --learning-rate -1", "above 0"),
        ("train skipgram x -o y --loss hinge", "hierarchical"),
        ("train skipgramm x -o y", "skipgram"),
        ("train skipgram x -o y --dimm 3", "Did you mean --dim"),
        ("similar missing king", "missing: no such file"),
    ],
)
def test_mistakes_give_one_message(cli, arguments, message):
    error = cli(*arguments.split(), fails=True)
    assert message in error
    assert error.startswith("firth: ")
    assert error.count("\n") == 1


def test_a_warning_is_one_plain_line(write):
    result = run(*FIRTH, "info", write("a 1\na 2\n"))
    assert result.stderr.startswith("firth: warning: ")
    assert (result.returncode, result.stderr.count("\n")) == (0, 1)


@pytest.mark.parametrize("k", [1, 20_000])
def test_a_closed_pipe_gives_no_traceback(tmp_path, k):
    random_vectors(20_000).save(tmp_path)
    command = [*FIRTH, "similar", tmp_path, "w1", "-k", str(k)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        try:
            process.wait(timeout=120)
        finally:
            process.kill()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_and_ctrl_c_stops_cleanly(write, tmp_path):
    terminal, child_end = os.openpty()
    command = [*FIRTH, "train", "skipgram", write("\n".join(topic_lines())), "-o", tmp_path / "out"]
    command += ["--epochs", "100000", "--sample", "0"]
    with subprocess.Popen(command, stderr=child_end, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(child_end)
        watchdog = threading.Timer(120, process.kill)
        shown = b""
        watchdog.start()
        while b"words/s" not in shown:
            more = os.read(terminal, 4096)
            assert more, shown
            shown += more
        process.send_signal(signal.SIGINT)
        status = process.wait()
        watchdog.cancel()
    assert status == 130
    assert b"Traceback" not in shown + os.read(terminal, 100_000)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["--help"], ["numpy", "numba"]), (["similar", "cat"], ["numba", "scipy"])]
)
def test_quick_commands_load_no_heavy_library(model, arguments, unwanted):
    result = run(*FIRTH, arguments[0], *([model, *arguments[1:]] if arguments[1:] else []), PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "firth.cli" in imported
    assert imported.isdisjoint(unwanted)


def test_demo_finds_sensible_neighbours(cli):
    report = cli("demo", "--json")
    assert report["tokens"] > 500_000
    assert {"highpass", "butterworth"} & set(report["neighbors"]["lowpass"])  # the text varies with SciPy's version


@pytest.mark.parametrize(
    "method", ["one-hot", "lsa --dim 4", "ppmi --dim 4 --shift 1.5", "glove", "fasttext --min-n 2"]
)
def test_every_method_trains_and_answers(cli, write, tmp_path, method):
    name, *options = method.split()
    cli("train", name, write("\n\n".join(topic_lines())), "-o", tmp_path / "out", *options)
    assert len(cli("similar", tmp_path / "out", "cat", "--json")) == 10
    shown = cli("info", tmp_path / "out")
    assert (name in shown, "variance_explained" in shown) == (True, name in ("lsa", "ppmi"))


def test_going_on_with_phrases_and_frozen_words(cli, model, trained, write, tmp_path):
    text = write("\n".join(line.replace("cat", "Sea Lion") for line in topic_lines()))
    frozen = write("\ufeffDog \r\n\r\n北京", "frozen.txt")
    cli("train", "skipgram", text, "-o", tmp_path / "new", "--start", model, "--freeze-words", frozen, "--phrases")
    new = firth.load(tmp_path / "new")
    assert [np.array_equal(new[word], trained[word]) for word in ("dog", "北京", "fox")] == [True, True, False]
    assert cli("similar", tmp_path / "new", "sea lion", "--json")[0]["word"] in TOPICS[0]
    cli("train", "glove", text, "-o", tmp_path / "all", "--start", model, "--freeze")
    np.testing.assert_array_equal(firth.load(tmp_path / "all")[trained.words], trained.matrix)


def test_drift_lists_neighbours_on_each_side(cli, model, trained, tmp_path):
    swapped = [{"cat": "red", "red": "cat"}.get(word, word) for word in trained.words]
    firth.Vectors(swapped, trained.matrix).export(tmp_path / "other.vec")
    rows = {row["word"]: row for row in cli("drift", model, tmp_path / "other.vec", "-k", 2, "--json")}
    assert rows.keys() == {"cat", "red"}
    assert (rows["cat"]["first"][0] in TOPICS[0], rows["cat"]["second"][0] in TOPICS[1]) == (True, True)
    assert len(cli("drift", model, tmp_path / "other.vec").splitlines()) == 21


def test_convert_shrinks(cli, model, write, tmp_path):
    cli("convert", model, tmp_path / "small", "--words", write("cat\ndog\nred\n"), "--dim", 2, "--precision", "int8")
    assert cli("info", tmp_path / "small", "--json").items() >= {"words": 3, "dim": 2, "precision": "int8"}.items()
    assert "for the glove format" in cli("convert", model, "x", "--format", "glove", "--precision", "int8", fails=True)
