"""`firth demo`: a whole run on text that every installation has."""

import re
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import firth
from firth.cli.arguments import Json, Threads
from firth.cli.output import print_json, print_table, print_text

QUERIES = ("matrix", "integer", "median", "sine", "frequency", "lowpass", "file")
_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)


def demo(*, threads: Threads = None, json: Json = False) -> None:
    """Train on the docstrings of NumPy and SciPy, and show the result. Needs no download."""
    started = time.perf_counter()
    corpus = firth.Corpus.from_texts(_paragraphs(), min_count=20, progress=True)
    vectors = firth.train(corpus, firth.SkipGram(), threads=threads, progress=True)
    seconds, run = time.perf_counter() - started, vectors.info()["history"][0]
    rate = corpus.tokens * len(run["losses"]) / run["seconds"]
    neighbors = {word: [near.word for near in vectors.most_similar(word, 6)] for word in QUERIES if word in vectors}
    if json:
        summary = {
            "tokens": corpus.tokens,
            "words": len(vectors),
            "seconds": seconds,
            "words_per_second": rate,
        }
        return print_json({**summary, "threads": run["threads"], "neighbors": neighbors})
    print_text(f"Skip-gram on the NumPy and SciPy docstrings: {corpus.tokens:,} tokens, {len(vectors):,} words.\n")
    print_table((word, ", ".join(near)) for word, near in neighbors.items())
    speed = f"{rate / 1e6:.1f}M words a second on {run['threads']} thread(s)"
    print_text(f"\n{len(run['losses'])} epochs in {run['seconds']:.1f} s: {speed}.")
    return print_text("Now your own text: firth train skipgram FILE -o MODEL")


def _paragraphs() -> Iterator[str]:
    """Each distinct paragraph of prose once, from the source files, which need not be imported for it."""
    seen = set()
    for package in filter(None, map(find_spec, ("numpy", "scipy"))):
        for source in sorted(Path(package.origin or "").parent.rglob("*.py")):
            if source.name.startswith("test_"):
                continue
            for docstring in _DOCSTRING.findall(source.read_text("utf-8", errors="replace")):
                for paragraph in docstring.split("\n\n"):
                    if ">>>" not in paragraph and (line := " ".join(paragraph.split())) not in seen:
                        seen.add(line)
                        yield line
