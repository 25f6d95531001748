"""What the benchmarks share: the data, whole-process timing, scoring by gensim, and a Markdown table.

This process stays small, because a child's peak memory counts what its parent held when it was started.
"""

import json
import lzma
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
THREADS = min(2, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else 2
SEEDS = (1, 2, 3)
FIRTH = [sys.executable, "-m", "firth"]
# These select older, slower BLAS kernels, which would handicap the peers.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def data(name):
    if "FIRTH_DATA" not in os.environ:
        sys.exit("Set FIRTH_DATA to the folder that docs/benchmarks.md describes.")
    return Path(os.environ["FIRTH_DATA"]) / name


@contextmanager
def workspace():
    if hasattr(os, "sched_setaffinity"):  # peers that start more threads get the same cores
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    timed(sys.executable, "-m", "compileall", "-q", HERE.parent / "src")  # as an install does, and the peers' did
    print(f"{processor()}, {THREADS} core(s), Python {platform.python_version()}\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())


def unpacked(name, folder):
    with lzma.open(data(f"corpora/{name}.xz")) as packed, (folder / name).open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return folder / name


def timed(*command, **environment):
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=ENVIRONMENT | environment) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, output)


def peer(job, *arguments):
    """Run a function of `peers.py` in a process of its own."""
    return timed(sys.executable, HERE / "peers.py", job, json.dumps(arguments, default=str))


def options(settings):
    flags = {name.replace("_", "-"): value for name, value in settings.items()}
    return [f"--no-{flag}" if value is False else f"--{flag}={value}" for flag, value in flags.items()]


def train(method, corpus, model, command=FIRTH, **settings):
    return timed(*command, "train", method, corpus, "-o", model, "--overwrite", "--json", *options(settings))


def warm_up(method, corpus, folder, **settings):
    """Fill the compile cache."""
    train(method, corpus, folder / "warm", **settings | {"max_words": 2000})


def evaluate(model, benchmarks, *flags):
    """The main score of each benchmark, by firth's own evaluators."""
    rows = json.loads(timed(*FIRTH, "eval", model, *benchmarks, *flags, "--json").output)
    return [next(row for row in rows if row["benchmark"] == name) for name in benchmarks]


def shown(score):
    value = score["score"]
    if value is None:
        return "none"
    return f"{100 * value:.1f}" if score["metric"] == "accuracy" else f"{value:.3f}"


def megabytes(path):
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path])) / 1e6


def quality(model):
    """Google analogies over the 30,000 commonest words, WS353 and SimLex, by gensim's evaluators."""
    return json.loads(peer("quality", model, data("words")).output)


def mean_quality(scores):
    analogies, *correlations = (statistics.mean(column) for column in zip(*scores, strict=True))
    return " / ".join([f"{100 * analogies:.1f}", *(f"{value:.3f}" for value in correlations)])


def median(timings):
    return statistics.median(timing.seconds for timing in timings)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
