"""Runs each page's commands and programs in order, on small stand-ins for what they name."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import fasttext
import numpy as np
import pytest
import stand_ins
import toy_search
from helpers import to_gensim

import firth
import firth.cli
from firth.methods import METHODS
from firth.methods.tasks import TASKS

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"```(sh|console|python)\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?firth (.*)", re.MULTILINE)
CALLS = re.compile(r"^\| (`.*`) \| `([^`]*)` \|$", re.MULTILINE)  # a peer's call, and firth's
NUMBER = re.compile(r"\d\.\d+")
MINUTES = re.compile(r"(--minutes |\bminutes=)\d+")


def examples_of(page):
    """Each is a program's text, or a command's arguments. A time budget is cut to about a second."""
    text = MINUTES.sub(r"\g<1>0.02", page.read_text("utf-8"))
    examples = []
    for language, block in BLOCK.findall(text):
        if language == "python":
            examples.append(block)
        else:
            examples += [shlex.split(line, comments=True) for line in COMMAND.findall(block)]
    return examples


def runs_on_its_own(page):
    """The translated tour has the examples of the English one, and the tables of calls have a test of their own."""
    return examples_of(page) and page.stem not in ("tour.zh", "from-gensim", "from-fasttext")


def outputs_of(example):
    if isinstance(example, str):
        return [Path(name) for name in re.findall(r'\.(?:save|export)\("([^"]+)"', example)]
    return [Path(name) for flag, name in pairwise(example) if flag == "-o"]


@pytest.fixture(scope="module")
def files(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    stand_ins.write_files(data, folder)
    toy_search.write_stand_ins(folder)
    stand_ins.write_models(folder)
    return folder


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize("published", ["tiny", pytest.param("real", marks=pytest.mark.slow)])
@pytest.mark.parametrize("page", list(filter(runs_on_its_own, PAGES)), ids=lambda page: page.stem)
def test_the_examples_run(page, published, files, cli, tmp_path, monkeypatch):
    folder = shutil.copytree(files, tmp_path / "files")
    monkeypatch.chdir(folder)
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)
    if published == "tiny":
        stand_ins.write_published(folder)
    variables = stand_ins.variables()
    for example in examples_of(page):
        for output in outputs_of(example):
            stand_ins.remove(output)
        if isinstance(example, str):
            exec(compile(example, f"a program of {page.name}", "exec"), variables)
        else:
            cli(*example)
        assert all(output.exists() for output in outputs_of(example))


def untrained_on_both_sides():
    """Seeded random vectors. Trained on so little, neighbours would nearly tie, and rounding would order them."""
    method = firth.FastText(dim=20, buckets=50_000, epochs=1, learning_rate=1e-9, whitening=0)
    vectors = firth.train("corpus.txt", method, threads=1)
    vectors.export("untrained.bin")
    return {"vectors": vectors, "kv": to_gensim(vectors), "ft": fasttext.load_model("untrained.bin")}


def assert_same(ours, theirs, call):
    if isinstance(theirs, list | tuple):
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_same(our_item, their_item, call)
    elif isinstance(theirs, str):
        assert ours == theirs, call
    else:
        assert np.allclose(ours, theirs, atol=1e-4), call


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize("peer", ["gensim", "fasttext"])
def test_the_tables_of_calls_run_and_their_queries_agree_with_the_peer(peer, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    for path in map(Path, ["corpus.txt", "tickets/all.txt"]):  # many rows train on them
        path.write_text(path.read_text("utf-8")[-25_000:], "utf-8")
    variables = {"kv": to_gensim(firth.load("wiki"))}
    compared = 0
    for section in (ROOT / f"docs/from-{peer}.md").read_text("utf-8").split("\n## "):
        for _, program in BLOCK.findall(section):
            exec(program, variables)
        are_queries = section.startswith("Queries")
        queried = untrained_on_both_sides() if are_queries else {}
        calls = CALLS.findall(section)
        assert len(calls) == section.count("\n| `")
        for theirs, ours in calls:
            result = eval(ours, variables | queried)
            if are_queries:
                assert_same(result, eval(theirs.strip("`"), queried), ours)
                compared += 1
    assert compared > 5


def test_the_translated_tour_has_the_same_examples():
    english, chinese = [(ROOT / "docs" / name).read_text("utf-8") for name in ("tour.md", "tour.zh.md")]
    assert BLOCK.findall(chinese) == BLOCK.findall(english)
    assert chinese.count("\n## ") == english.count("\n## ")


def test_both_readmes_and_the_site_list_every_page():
    pages = [page.name for page in ROOT.glob("docs/*.md") if not page.name.startswith("tour")]
    for contents in ("README.md", "README.zh.md", "mkdocs.yml"):
        listed = re.findall(r"[\w-]+\.md", (ROOT / contents).read_text("utf-8"))
        assert [page for page in pages if page not in listed] == [], contents


@pytest.mark.slow
def test_the_tour_ends_as_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    firth.Vectors(["apple"], [[1, 2]]).save("skipgram")
    text = (ROOT / "docs/tour.md").read_text("utf-8")
    variables = {}
    programs = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", text, re.DOTALL)
    for program, shown in programs:
        exec(program, variables)
        printed = capsys.readouterr().out
        assert NUMBER.sub("", printed) == NUMBER.sub("", shown)
        assert np.allclose(np.float64(NUMBER.findall(printed)), np.float64(NUMBER.findall(shown)), atol=0.025)
    assert variables["answer"].text == "within a cloud"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_page_of_commands_names_every_command_method_and_task():
    text = (ROOT / "docs/command-line.md").read_text("utf-8")
    commands = [name for name in firth.cli._app() if not name.startswith("-")]
    assert "train" in commands
    assert [name for name in commands if f"`firth {name}" not in text] == []
    assert [name for name in [*METHODS, *TASKS] if f"`{name}`" not in text] == []


def test_the_files_that_the_map_names_are_there():
    text = (ROOT / "docs/internals.md").read_text("utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", text)
    assert "static/sgd/steps.py" in paths
    bases = [ROOT, ROOT / "src", ROOT / "src/firth", ROOT / "src/firth/cli"]
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []
