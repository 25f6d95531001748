"""`firth demo`: a whole run on text that every installation has."""

import re
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import firth
from firth.cli.arguments import (
    Json,
    Threads,
)
from firth.cli.output import print_json, print_table, print_text

PACKAGES = ("numpy", "scipy")
QUERIES = ("matrix", "integer", "median", "sine", "frequency", "lowpass", "file")
NEIGHBORS = 6
MIN_COUNT = 20

_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)


def demo(*, threads: Threads = None, json: Json = False) -> None:
    """Train on the docstrings of NumPy and SciPy, and show the result. Needs no download."""
    started = time.perf_counter()
    corpus = firth.Corpus.from_texts(_distinct_paragraphs(), min_count=MIN_COUNT, progress=True)
    vectors = firth.train(corpus, firth.SkipGram(), threads=threads, progress=True)
    seconds = time.perf_counter() - started
    run = vectors.info()["history"][0]
    epochs = len(run["losses"])
    words_per_second = corpus.tokens * epochs / run["seconds"]
    neighbors = {word: _neighbors(vectors, word) for word in QUERIES if word in vectors}
    if json:
        summary = {
            "tokens": corpus.tokens,
            "words": len(vectors),
            "seconds": seconds,
            "words_per_second": words_per_second,
            "threads": run["threads"],
            "neighbors": neighbors,
        }
        print_json(summary)
        return
    print_text(f"Skip-gram on the NumPy and SciPy docstrings: {corpus.tokens:,} tokens, {len(vectors):,} words.\n")
    print_table((word, ", ".join(near)) for word, near in neighbors.items())
    speed = f"{words_per_second / 1e6:.1f}M words a second on {run['threads']} thread(s)"
    print_text(f"\n{epochs} epochs in {run['seconds']:.1f} s: {speed}.")
    print_text("Now your own text: firth train skipgram FILE -o MODEL")


def _neighbors(vectors: "firth.Vectors", word: str) -> list[str]:
    return [neighbor.word for neighbor in vectors.most_similar(word, NEIGHBORS)]


def _distinct_paragraphs() -> Iterator[str]:
    """Each paragraph of prose once, on one line."""
    seen = set()
    for docstring in _docstrings():
        for paragraph in docstring.split("\n\n"):
            line = " ".join(paragraph.split())
            is_code = ">>>" in paragraph
            if not is_code and line not in seen:
                seen.add(line)
                yield line


def _docstrings() -> Iterator[str]:
    """From the source files, so that no module need be imported."""
    for package in filter(None, map(find_spec, PACKAGES)):
        folder = Path(package.origin or "").parent
        for source in sorted(folder.rglob("*.py")):
            if not source.name.startswith("test_"):
                yield from _DOCSTRING.findall(source.read_text("utf-8", errors="replace"))
