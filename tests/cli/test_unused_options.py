"""An option that would have no effect is refused, with what it is for."""

import shutil

import pytest
from helpers import FIXTURES, refused, topic_lines

import firth


@pytest.fixture(autouse=True)
def inputs(trained, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    trained.save("vectors")
    shutil.copytree(FIXTURES / "v1" / "task-classify", "sorter")
    write("\n".join(topic_lines(200)), "text.txt")
    write("cat dog 9\ncat red 1\nred blue 8\n", "pairs.txt")


@pytest.mark.parametrize(
    ("command", "unused", "purpose"),
    [
        ("eval sorter text.txt", "--layer 1", "benchmarks of words"),
        ("eval sorter text.txt", "--rule 3cosmul", "benchmarks of words"),
        ("eval sorter text.txt", "--restrict 10", "benchmarks of words"),
        ("eval vectors pairs.txt", "--label-column 2", "task models"),
        ("eval vectors pairs.txt", "--device cpu", "loading a network"),
        ("embed vectors text.txt -o out.npy", "--precision int8", "loading a network"),
        ("train skipgram text.txt -o out", "--minutes 1", "neural methods"),
        ("train skipgram text.txt -o out --start vectors --freeze", "--freeze-words text.txt", "keeping only some"),
        ("predict sorter text.txt --format csv", "--json", "results without a format"),
        ("convert sorter out", "--dim 2", "shrinking a table"),
        ("convert sorter out", "--precision int8", "a table of words"),
        ("convert vectors out.vec", "--precision float16", "a table of words in the firth format"),
        ("compare ppmi --corpus text.txt --benchmark pairs.txt", "--minutes 1", "neural methods"),
        ("compare ppmi --corpus text.txt --benchmark pairs.txt", "--device cpu", "networks"),
        ("compare ppmi --corpus text.txt --benchmark pairs.txt", "--layer 1", "contextual models"),
        ("compare one-hot --corpus text.txt --benchmark pairs.txt", "--dim 4", "methods that are trained to a size"),
        ("compare vectors --benchmark pairs.txt", "--dim 4", "methods that are trained to a size"),
        ("compare vectors --benchmark pairs.txt", "--min-count 1", "reading a corpus"),
        ("compare vectors --benchmark simlex", "--label-column 2", "your own labelled files"),
    ],
)
def test_a_command_refuses_it(cli, command, unused, purpose):
    error = cli(*command.split(), *unused.split(), fails=True)
    assert f"({unused.split()[0]}) is for {purpose}" in error


def test_a_model_that_is_loaded_already_takes_no_hardware(tiny):
    with refused("precision.* is for loading a network"):
        firth.distill(tiny("bert"), "text.txt", precision="int8")
    with refused("device.* is for networks"):
        firth.compare(tiny("bert"), benchmark="pairs.txt", device="cpu")


def test_an_option_may_serve_only_some_of_the_models(trained, tiny):
    rows = firth.compare([trained, tiny("bert")], benchmark="pairs.txt", layer=1).rows
    assert [row.scores[0].covered for row in rows] == [3, 3]


def test_an_option_may_serve_only_some_of_the_benchmarks(cli, write):
    questions = write("cat dog red blue\n", "questions.txt")
    scores = cli("eval", "vectors", "pairs.txt", questions, "--rule", "3cosmul", "--json")
    assert [score["metric"] for score in scores] == ["spearman", "pearson", "accuracy"]
