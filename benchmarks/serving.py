"""`firth serve` against sentence-transformers behind plain FastAPI.

Each client sends one sentence of STS-B's dev set, waits for its vector as floats, and sends the next. The clients
share the servers' cores, so they are bare sockets. The peer is tried in each of its plain forms, and its best counts.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import asynccontextmanager, contextmanager
from itertools import cycle, product
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from harness import ENVIRONMENT, FIRTH, HERE, THREADS, data, header, row, workspace

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MANY = 32
CROWD = 200
WARM_UP_SECONDS = 0.7
COMPARED = 64  # sentences, whose vectors are checked
PASSAGES = 2048
LEFT_AT_DEFAULTS = ("FIRTH_API_KEY", "OMP_WAIT_POLICY", "GOMP_SPINCOUNT")


class Route(NamedTuple):
    port: int
    path: str
    model: str

    def request(self, text):
        body = json.dumps({"model": self.model, "input": text})
        head = f"POST {self.path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


class Load(NamedTuple):
    rate: float
    milliseconds: np.ndarray  # of each answer with a vector
    statuses: Counter


def sentences():
    lines = data("tasks/stsb/sts-dev.csv").read_text("utf-8").splitlines()
    texts = [text for line in lines for text in line.split("\t")[5:7]]
    return np.random.default_rng(0).permutation(texts).tolist()


@contextmanager
def running(*command):
    environment = {key: value for key, value in ENVIRONMENT.items() if key not in LEFT_AT_DEFAULTS}
    environment["OMP_NUM_THREADS"] = str(THREADS)
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=environment, text=True) as server:
        try:
            yield server
        finally:
            server.kill()


def port_of(server):
    return urlsplit(server.stdout.readline().split()[1]).port


@asynccontextmanager
async def connected(route):
    """A function from a text to the status and the body of its answer."""
    reader, writer = await asyncio.open_connection("127.0.0.1", route.port)

    async def ask(text):
        writer.write(route.request(text))
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"content-length:")[2].split()[0])
        return int(head.split()[1]), await reader.readexactly(length)

    try:
        yield ask
    finally:
        writer.close()


async def load(route, texts, clients, seconds):
    """A broken connection ends the benchmark."""
    remaining = cycle(texts)
    waits = []
    statuses = Counter()
    started = time.perf_counter()

    async def client():
        async with connected(route) as ask:
            while (sent := time.perf_counter()) < started + seconds:
                status, _ = await ask(next(remaining))
                statuses[status] += 1
                if status == 200:
                    waits.append(time.perf_counter() - sent)

    await asyncio.gather(*(client() for _ in range(clients)))
    return Load(len(waits) / (time.perf_counter() - started), 1000 * np.array(waits), statuses)


async def vectors(route, texts):
    """All are asked for at once, so that they share batches."""

    async def vector(text):
        async with connected(route) as ask:
            _, body = await ask(text)
            return json.loads(body)["data"][0]["embedding"]

    rows = np.array(await asyncio.gather(*map(vector, texts)))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


async def report(name, route, texts, clients, seconds, exact):
    await load(route, texts, clients, WARM_UP_SECONDS)
    found = await load(route, texts, clients, seconds)
    cosine = (await vectors(route, texts[:COMPARED]) * exact).sum(axis=1).min()
    median, slow = np.percentile(found.milliseconds, [50, 99])
    errors = {status: count for status, count in found.statuses.items() if status != 200}
    row(name, clients, f"{found.rate:,.0f}", f"{median:.0f}", f"{slow:.0f}", errors or "none", f"{cosine:.4f}")
    return found.rate


async def beside_a_busy_model(busy, free, texts):
    """The busy one is left at work."""
    passages = [" ".join(texts[start : start + 10]) for start in range(PASSAGES)]
    _, writer = await asyncio.open_connection("127.0.0.1", busy.port)
    writer.write(busy.request(passages))
    await writer.drain()
    for name, route in (("another model", free), ("the same model", busy)):
        found = await load(route, texts, clients=1, seconds=1)
        print(f"During {PASSAGES:,} passages, a sentence for {name} takes up to {found.milliseconds.max():.0f} ms.")
    return writer


async def stop(server, route):
    _, stalled = await asyncio.open_connection("127.0.0.1", route.port)
    stalled.write(route.request("The end of this request never comes.")[:-5])
    await asyncio.sleep(0.1)
    started = time.perf_counter()
    server.terminate()
    server.wait()
    print(f"With those and a stalled client, SIGTERM ends it in {time.perf_counter() - started:.1f} s.")
    stalled.close()


async def compare(arguments, folder):
    texts = sentences()
    static = folder / "static.vec"
    static.write_text("2 2\na 1 0\nthe 0 1\n")
    with (
        running(sys.executable, HERE / "serving_peer.py", arguments.model) as peer,
        running(*FIRTH, "serve", arguments.model, static, "--port", 0, "--device", "cpu") as server,
    ):
        peer_port = port_of(peer)
        own = Route(port_of(server), "/v1/embeddings", arguments.model)
        exact = await vectors(Route(peer_port, "/loop", "float32"), texts[:COMPARED])
        await vectors(own, texts[:COMPARED])
        header("", "clients", "requests/s", "median ms", "99% ms", "errors", "least cosine")
        peer_rates = []
        for (path, form), precision in product([("/threads", "def"), ("/loop", "async def")], ["float32", "bfloat16"]):
            name = f"sentence-transformers, {precision}, `{form}`"
            route = Route(peer_port, path, precision)
            peer_rates.append(await report(name, route, texts, MANY, arguments.seconds, exact))
        rates = {
            count: await report("firth", own, texts, count, arguments.seconds, exact) for count in (1, MANY, CROWD)
        }
        ratios = f"{rates[MANY] / rates[1]:.2f} times the rate of one, and {rates[MANY] / max(peer_rates):.2f} times"
        print(f"\n{MANY} clients get {ratios} the peer's best.")
        unfinished = await beside_a_busy_model(own, own._replace(model=str(static)), texts)
        await stop(server, own)
        unfinished.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=MODEL)
    parser.add_argument("--seconds", type=float, default=3, help="of each measurement")
    with workspace() as scratch:
        asyncio.run(compare(parser.parse_args(), scratch))
