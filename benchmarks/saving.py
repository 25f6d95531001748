"""One model among several processes, and what its checksums add to a load."""

import argparse
import multiprocessing
import statistics
import sys

import numpy as np
from harness import FIRTH, header, median, row, timed, workspace
from regression import command_at

import firth

WORDS = 75_000  # 30 MB
DIM = 100
ROUNDS = 200
LOADS = 41
QUERY = """
import sys, time
started = time.perf_counter()
import firth
firth.load(sys.argv[1]).most_similar("w0")
print(time.perf_counter() - started)
"""


def marked(number):
    """Both its words and its numbers show who saved it."""
    return firth.Vectors([f"{number}-{i}" for i in range(WORDS)], np.full((WORDS, DIM), number, np.float32))


def save_in_rounds(folder, number, together):
    vectors = marked(number)
    for _ in range(ROUNDS):
        together.wait(timeout=120)
        vectors.save(folder, overwrite=True)


def rounds(folder):
    model = folder / "shared"
    marked(0).save(model)
    context = multiprocessing.get_context("spawn")
    together = context.Barrier(2)
    savers = [context.Process(target=save_in_rounds, args=(model, number, together)) for number in (1, 2)]
    for saver in savers:
        saver.start()
    loads = failed = mixed = 0
    while any(saver.is_alive() for saver in savers):
        loads += 1
        try:
            vectors = firth.load(model)
        except firth.FirthError:
            failed += 1
        else:
            mixed += not (vectors.matrix == int(vectors.words[-1][0])).all()
    header("rounds", "failed savers", "loads", "failed loads", "mixed loads", "files left")
    row(ROUNDS, sum(saver.exitcode != 0 for saver in savers), loads, failed, mixed, len(list(model.iterdir())))


def loading(folder, commit):
    """Each version loads its own save of the same vectors."""
    source = folder / "vectors.bin"
    matrix = np.random.default_rng(0).normal(size=(WORDS, DIM))
    firth.Vectors([f"w{i}" for i in range(WORDS)], matrix).export(source, format="word2vec-binary")
    commands = {folder / "earlier": command_at(commit, folder), folder / "now": FIRTH}
    whole = {model: [] for model in commands}
    within = {model: [] for model in commands}
    for model, command in commands.items():
        timed(*command, "convert", source, model)
    for _ in range(LOADS):
        for model, command in commands.items():
            python = command[: command.index(sys.executable) + 1]
            whole[model].append(timed(*command, "similar", model, "w0"))
            within[model].append(float(timed(*python, "-c", QUERY, model).output))
    header("", "earlier s", "now s", "now / earlier")
    for name, (earlier, now) in {
        "firth similar": map(median, whole.values()),
        "import, load, most_similar": map(statistics.median, within.values()),
    }.items():
        row(name, f"{earlier:.3f}", f"{now:.3f}", f"{now / earlier:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="an earlier one, against which loading is timed")
    arguments = parser.parse_args()
    with workspace() as folder:
        loading(folder, arguments.commit)
        print()
        rounds(folder)
