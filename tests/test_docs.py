"""Runs each page's commands in order, on small stand-ins for the files that they name."""

import lzma
import re
import shlex
import shutil
from itertools import islice
from pathlib import Path

import pytest

import firth

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
SLOW = re.compile(r"google-bert/|openai-community/|sentence-transformers/|--minutes|\b(demo|elmo)\b")


def commands_of(page):
    blocks = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    return [shlex.split(line, comments=True) for line in re.findall(r"^(?:\$ )?firth (.*)", blocks, re.MULTILINE)]


def head(path, count):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return "".join(islice(lines, count))


@pytest.fixture(scope="module")
def stand_ins(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    raw = head(data / "corpora/enwiki-raw-sample.txt.xz", 700).split("\n")
    named = "The king and a man met a woman by the bank in New York with apple cat dog car doctor physician paris"
    english = "\n\n".join([*filter(None, raw), *[f"{named}, and ice, steam, sun and moon"] * 9, *["In New York"] * 99])
    chinese, reviews = head(data / "corpora/zh-news.txt.xz", 600), head(data / "tasks/sst2/dev.tsv", 60)
    texts = dict.fromkeys(["corpus.txt", "wiki.txt", "news.txt", "ptb.train.txt", "tickets/all.txt"], english)
    texts |= dict.fromkeys(["train.csv", "dev.csv", "test.csv", "new.csv", "labelled.csv"], reviews)
    texts |= dict.fromkeys(["dev.txt", "test.txt", "ptb.test.txt"], english[:2000]) | {"zh-news.txt": chinese}
    texts |= {"tickets.csv": "id,body\n1,No sound\n", "my-pairs.csv": "king,man,5\ncat,dog,7\nsun,car,1\n"}
    for name, text in (texts | {"eng.train": head(data / "tasks/conll2003/eng.train", 2000)}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    for name in ("wiki.txt", "zh-news.txt"):
        (folder / f"{name}.xz").write_bytes(lzma.compress(texts[name].encode()))
    vectors = firth.train(folder / "corpus.txt", firth.SkipGram(epochs=1))
    vectors.export(folder / "glove.6B.100d.txt", format="glove")
    for name in ("model", "wiki", "news", "news-1990", "news-2020"):
        vectors.save(folder / name)
    firth.train(folder / "corpus.txt", firth.ELMo(dim=8, hidden=8), minutes=0.01).save(folder / "elmo")
    return folder


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@pytest.mark.parametrize("is_quick", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["quick", "all"])
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.stem)
def test_the_commands_run(page, is_quick, stand_ins, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "files"))
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)
    not_made = set()
    for command in commands_of(page):
        outputs = [command[i + 1] for i, part in enumerate(command) if part == "-o"]
        if is_quick and (SLOW.search(" ".join(command)) or not_made.intersection(command)):
            not_made.update(outputs)
            continue
        for output in outputs:
            shutil.rmtree(output, ignore_errors=True)
        if "--minutes" in command:
            command[command.index("--minutes") + 1] = "0.05"
        cli(*command)
        assert all(Path(output).exists() for output in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
