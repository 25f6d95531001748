"""Deterministic threads, many processes, and runs that are killed. `hosts` and `kills` need Linux and root."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
from harness import FIRTH, SEEDS, header, mean_quality, median, options, quality, row, timed, train, unpacked, workspace

import firth
from firth.formats import store

TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
SETTINGS = {
    "skipgram": {"epochs": 5, "sample": 1e-4},
    "cbow": {"epochs": 5, "sample": 1e-4},
    "fasttext": {"epochs": 5, "sample": 1e-4},
    "glove": {"epochs": 15},
}


def launched(processes, method, corpus, model, **settings):
    """With 0 processes, without torchrun."""
    launch = *TORCHRUN, "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}", "-m", "firth"
    return train(method, corpus, model, launch if processes else FIRTH, **settings)


def compared(ways, method, corpus, seeds):
    """Each way is its processes and its options. They take turns, so that a busy minute hits all alike."""
    model = corpus.with_name("model")
    timings = {name: [] for name in ways}
    scores = {name: [] for name in ways}
    short = corpus.with_name("short.txt")
    short.write_text("a b c d e f\n" * 100)
    for processes, own in list(ways.values())[:2]:  # compiles
        launched(processes, method, short, model, **own)
    for seed in seeds:
        for name, (processes, own) in ways.items():
            settings = SETTINGS[method] | own | {"seed": seed}
            timings[name].append(launched(processes, method, corpus, model, **settings))
            scores[name].append(quality(model))
    header(method, "training s", "ratio", "whole s", "ratio", "quality", "merges", "kB a merge")
    first = None
    for name in ways:
        runs = [json.loads(timing.output)["history"][0] for timing in timings[name]]
        seconds = statistics.median(run["seconds"] for run in runs), median(timings[name])
        first = first or seconds
        times = [
            cell for ours, base in zip(seconds, first, strict=True) for cell in (f"{ours:.1f}", f"{base / ours:.2f}")
        ]
        sent = runs[0].get("bytes_per_merge")
        row(name, *times, mean_quality(scores[name]), runs[0].get("merges", ""), f"{sent / 1e3:,.0f}" if sent else "")


def deterministic(corpus, method, seeds):
    ways = {"2 threads": (0, {"threads": 2}), "deterministic": (0, {"threads": 2, "deterministic": True})}
    compared(ways, method, corpus, seeds)


def processes(corpus, method, seeds):
    """Two threads show what the machine's second core can give."""
    ways = {"1 process": (0, {"threads": 1}), "2 processes": (2, {"threads": 1}), "2 threads": (0, {"threads": 2})}
    compared(ways, method, corpus, seeds)


def eight(corpus, method, seeds):
    """For quality alone."""
    compared({"8 processes": (8, {"threads": 1})}, method, corpus, seeds)


def hosts(corpus, method, seeds):
    """Each host has a network and a working folder of its own. The second is killed, and then comes back."""
    names = [f"firth-{os.getpid()}-{host}" for host in range(2)]
    settings = SETTINGS[method] | {"threads": 1, "checkpoint_minutes": 0.05}

    def start(host):
        folder = corpus.with_name(names[host])
        folder.mkdir(exist_ok=True)
        meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=10.0.0.1:29400", f"--rdzv-conf=is_host={int(host == 0)}"
        launch = *TORCHRUN, "--nnodes=2", "--max-restarts=3", f"--local-addr=10.0.0.{host + 1}", *meeting
        command = "ip", "netns", "exec", names[host], *launch, "-m", "firth", "train", method, corpus, "-o", "model"
        with (folder / "log").open("a") as log:
            environment = os.environ | {"GLOO_SOCKET_IFNAME": "link0", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
            return subprocess.Popen([*command, *options(settings)], cwd=folder, env=environment, stdout=log, stderr=log)

    def done():
        kept = (store.settings_of(corpus.with_name(name) / "model.checkpoint") for name in names)
        return max(settings.get("done", 0) for settings in kept)

    agents = []
    try:
        for name in names:
            timed("ip", "netns", "add", name)
        timed("ip", "link", "add", "link0", "netns", names[0], "type", "veth", "peer", "link0", "netns", names[1])
        for host, name in enumerate(names):
            for line in (f"address add 10.0.0.{host + 1}/24 dev link0", "link set link0 up", "link set lo up"):
                timed("ip", "-n", name, *line.split())
        agents += [start(0), start(1)]
        while done() < 0.4 and all(agent.poll() is None for agent in agents):
            time.sleep(0.1)
        kill_tree(agents[1])
        killed_at = done()
        agents[1] = start(1)
        statuses = [agent.wait(600) for agent in agents]
    finally:
        for agent in agents:
            kill_tree(agent)
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])
        said = "".join(log.read_text() for log in corpus.parent.glob("firth-*/log"))
    if any(statuses):
        sys.exit(said)
    (model,) = corpus.parent.glob("firth-*/model")
    whole = corpus.with_name("whole")
    launched(2, method, corpus, whole, **settings)
    header("killed at", "resumed", "quality", "unbroken", "identical")
    scores = (mean_quality([quality(one)]) for one in (model, whole))
    row(
        f"{killed_at:.0%}",
        "Going on" in said,
        *scores,
        np.array_equal(firth.load(model).matrix, firth.load(whole).matrix),
    )


def kill_tree(process):
    if process.poll() is None:
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def kills(corpus, method, seeds):
    """A short run that spends most of its time on checkpoints and on its save, killed 100 times."""
    text = corpus.with_name("short.txt")
    text.write_bytes(corpus.read_bytes()[:600_000].rpartition(b"\n")[0])
    model = corpus.with_name("killed")
    checkpoint = corpus.with_name("killed.checkpoint")
    settings = {"dim": 300, "epochs": 1, "min_count": 1, "threads": 1, "checkpoint_minutes": 0.0003}
    command = list(map(str, [*FIRTH, "train", method, text, "--overwrite", "--resume", *options(settings), "-o"]))
    timed(*command, model)
    seconds = timed(*command, model).seconds
    expected = firth.load(model).matrix.copy()
    moments = random.Random(0)
    counts = dict.fromkeys(["kills", "with a draft left", "with a checkpoint", "finished runs"], 0)
    while counts["kills"] < 100:
        with subprocess.Popen([*command, model], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(moments.uniform(0.55, 1) * seconds)
            process.kill()
        assert process.returncode in (0, -9)
        counts["finished runs" if process.returncode == 0 else "kills"] += 1
        drafts = [*model.glob(".firth-*"), *checkpoint.glob(".firth-*")]
        counts["with a draft left"] += bool(drafts)
        if store.recognizes(checkpoint):
            counts["with a checkpoint"] += bool(store.load(checkpoint).arrays)
        np.testing.assert_array_equal(firth.load(model).matrix, expected)
    header(*counts)
    row(*counts.values())

    disk = corpus.with_name("disk")
    disk.mkdir()
    timed("mount", "-t", "tmpfs", "-o", f"size={int(3.5 * expected.nbytes)}", "tmpfs", disk)  # one checkpoint fits
    try:
        failed = subprocess.run([*command, disk / "model"], capture_output=True, text=True)
        print(f"\nFull disk, status {failed.returncode}: {failed.stderr.splitlines()[-1].replace(str(disk), 'disk')}")
        timed("mount", "-o", "remount,size=1G", disk)
        said = subprocess.run([*command, disk / "model"], capture_output=True, text=True, check=True).stderr
        print(
            f"With room: {said.split()[0]} on, identical {np.array_equal(firth.load(disk / 'model').matrix, expected)}"
        )
    finally:
        timed("umount", "--lazy", disk)


CASES = {case.__name__: case for case in (deterministic, processes, eight, hosts, kills)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--method", choices=SETTINGS, default="skipgram")
    parser.add_argument("--runs", type=int, default=len(SEEDS))
    arguments = parser.parse_args()
    with workspace() as folder:
        for name in arguments.cases:
            CASES[name](unpacked("enwiki17m.txt", folder), arguments.method, SEEDS[: arguments.runs])
            print()
