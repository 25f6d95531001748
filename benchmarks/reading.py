"""The rate and the memory of reading one text as plain text, JSON Lines and Parquet; and of grouping a log of events.

Each read is a process of its own, on one core. A large corpus's ids lie in a mapped temporary file. Its pages count in
the resident size, although the system may drop them at any time. So `own MB` is the peak of the memory that no file
backs, sampled from /proc, and it is the figure that should stay flat. Each of a corpus's arrays stays in memory up to
128 MB, and the vocabulary grows with the text.
"""

import argparse
import json
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from harness import header, row, timed, workspace

FORMATS = {"plain text": "text.txt", "JSON Lines": "text.jsonl", "Parquet": "text.parquet"}
LOGS = {"CSV, times as text": "log.csv", "Parquet, timestamps": "log.parquet"}
WORDS_IN_ROW = (80, 8)
SMALLER = 4  # times, for the corpus against which memory is shown
EVENTS_AT_ONCE = 100_000
EVENTS_PER_USER = 10
ITEMS = 200_000
YEAR = 365 * 86_400  # seconds
SAMPLE_SECONDS = 0.02


def write_texts(folder, megabytes, words_in_row):
    """The tables have an id beside the text. The size is that of the plain text."""
    import numpy as np
    import pyarrow
    from generated import LINE, TOKENS_AT_ONCE, ranks, spelled
    from pyarrow.parquet import ParquetWriter

    random = np.random.default_rng(0)
    schema = pyarrow.schema({"id": pyarrow.int64(), "text": pyarrow.string()})
    done = 0
    with ExitStack() as files:
        plain = files.enter_context(open(Path(folder, "text.txt"), "wb"))
        json_lines = files.enter_context(open(Path(folder, "text.jsonl"), "w"))
        parquet = files.enter_context(ParquetWriter(Path(folder, "text.parquet"), schema))
        while plain.tell() < 1e6 * megabytes:
            text = spelled(ranks(TOKENS_AT_ONCE // LINE * LINE, random))
            text[np.flatnonzero(text <= ord(" "))[words_in_row - 1 :: words_in_row]] = ord("\n")
            lines = text.tobytes().decode().splitlines()
            ids = range(done, done + len(lines))
            done += len(lines)
            plain.write(text)
            json_lines.writelines(f'{{"id": {id}, "text": "{line}"}}\n' for id, line in zip(ids, lines, strict=True))
            parquet.write_table(pyarrow.table([ids, lines], schema=schema))


def write_logs(folder, events):
    """Users and times come in no order."""
    import numpy as np
    import pyarrow
    from pyarrow.csv import CSVWriter
    from pyarrow.parquet import ParquetWriter

    random = np.random.default_rng(0)
    schema = pyarrow.schema({"user": pyarrow.string(), "item": pyarrow.string(), "time": pyarrow.timestamp("s", "UTC")})
    with CSVWriter(f"{folder}/log.csv", schema) as csv, ParquetWriter(f"{folder}/log.parquet", schema) as parquet:
        for done in range(0, events, EVENTS_AT_ONCE):
            size = min(EVENTS_AT_ONCE, events - done)
            users = [f"{user:032x}" for user in random.integers(events // EVENTS_PER_USER, size=size).tolist()]
            items = [f"SKU-{item:06}" for item in (random.zipf(1.1, size) % ITEMS).tolist()]
            times = 54 * YEAR + random.integers(YEAR, size=size)
            table = pyarrow.table([users, items, times], schema=schema)
            csv.write_table(table)
            parquet.write_table(table)


def own_megabytes():
    """Linux alone tells this."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("RssAnon")), float("nan"))


def read(path, options):
    import firth

    samples = []

    def sample():
        while True:
            samples.append(own_megabytes())
            time.sleep(SAMPLE_SECONDS)

    firth.Corpus.from_texts(["loads the kernels"], min_count=1)
    threading.Thread(target=sample, daemon=True).start()
    started = time.perf_counter()
    corpus = firth.Corpus.read(path, threads=1, **options)
    facts = {"seconds": time.perf_counter() - started, "own": max(samples)}
    print(json.dumps(facts | {"tokens": corpus.tokens, "words": len(corpus.indexed.spellings)}))


def in_process(job, *arguments):
    return timed(sys.executable, __file__, "--job", json.dumps([job.__name__, *arguments], default=str))


def measured(path, **options):
    timing = in_process(read, path, options)
    return json.loads(timing.output) | {"resident": timing.megabytes}


def memory_of(result):
    return f"{result['own']:,.0f}", f"{result['resident']:,.0f}"


def texts(folder, megabytes):
    header(
        "words in a row", "text MB", "distinct words", "format", "text MB/s", "/ plain text", "own MB", "resident MB"
    )
    for words_in_row in WORDS_IN_ROW:
        for wanted in (megabytes / SMALLER, megabytes):
            in_process(write_texts, folder, wanted, words_in_row)
            size = (folder / "text.txt").stat().st_size / 1e6
            plain = None
            for format, name in FORMATS.items():
                result = measured(folder / name, column=None if name.endswith(".txt") else "text")
                plain = plain or result
                assert result["tokens"] == plain["tokens"]
                seconds = result["seconds"]
                speed = f"{size / seconds:.0f}", f"{plain['seconds'] / seconds:.2f}"
                row(words_in_row, f"{size:,.0f}", f"{result['words']:,}", format, *speed, *memory_of(result))


def logs(folder, events):
    header("events", "format", "s", "events/s", "own MB", "resident MB")
    in_process(write_logs, folder, events)
    for format, name in LOGS.items():
        result = measured(folder / name, column="item", group_by="user", order_by="time")
        assert result["tokens"] == events
        speed = f"{result['seconds']:.1f}", f"{events / result['seconds']:,.0f}"
        row(f"{events:,}", format, *speed, *memory_of(result))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="of the larger text; 0 leaves the texts out")
    parser.add_argument("--events", type=int, default=10_000_000, help="of the log; 0 leaves it out")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        name, *given = json.loads(arguments.job)
        globals()[name](*given)
        sys.exit()
    with workspace() as folder:
        if arguments.megabytes:
            texts(folder, arguments.megabytes)
            print()
        if arguments.events:
            logs(folder, arguments.events)
