"""Runs each page's commands and programs in order, on small stand-ins for what they name."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
import stand_ins
import toy_search

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"```(sh|console|python)\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?firth (.*)", re.MULTILINE)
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
@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page)], ids=lambda page: page.stem)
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_files_that_the_map_names_are_there():
    text = (ROOT / "docs/internals.md").read_text("utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", text)
    assert "static/sgd/steps.py" in paths
    bases = [ROOT, ROOT / "src", ROOT / "src/firth", ROOT / "src/firth/cli"]
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []
