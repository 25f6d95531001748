"""`firth serve`. A model behind a gate stands for a busy one, so that no test depends on time."""

import json
import math
import mimetypes
import os
import pickle
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import openai
import pytest
import uvicorn
from helpers import DEADLINE, random_vectors, topic_lines

import firth
from firth.cli.serving import USUAL_SERVER
from firth.server import listening, model_queue, request_guard, served_model
from firth.server.access import Access
from firth.server.app import create_app
from firth.server.json_size import has_more_values
from firth.server.served_model import ServedModels

KEY = "a-key-for-tests"
PATIENCE = 60  # seconds


class GatedModel:
    """It embeds only while its gate is open, and keeps each batch."""

    def __init__(self, model):
        self._model = model
        self.gate = threading.Event()
        self.batches = []

    def embed(self, texts, **options):
        self.batches.append(texts)
        assert self.gate.wait(PATIENCE)
        if "poison" in texts:
            raise firth.FirthError("This text is poison.")
        return self._model.embed(texts, **options)

    def __getattr__(self, name):
        return getattr(self._model, name)


class RunningServer:
    def __init__(self, models, port, stack):
        self.models = models
        self.port = port
        self.http = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", **_DIRECT))
        self.client = stack.enter_context(self.client_with(KEY))
        self._pool = stack.enter_context(ThreadPoolExecutor(8))

    def client_with(self, key):
        address = f"http://127.0.0.1:{self.port}/v1"
        direct = openai.DefaultHttpxClient(**_DIRECT)
        return openai.OpenAI(base_url=address, api_key=key, max_retries=0, http_client=direct)

    def embed(self, model, texts, **options):
        return self.client.embeddings.create(model=model, input=texts, **options)

    def waiting(self, model):
        return self.models.named(model)._queue._waiting

    def queue(self, model, texts, **options):
        return self.in_queue(model, partial(self.embed, model, texts, **options))

    def in_queue(self, model, request):
        """The future answer to a request, once that has its place in the queue."""
        before = self.waiting(model)
        answer = self._pool.submit(request)
        wait_until(lambda: self.waiting(model) > before)
        return answer


_DIRECT = {"trust_env": False, "timeout": PATIENCE}


@pytest.fixture
def start():
    """A server of this process, on loopback."""
    with ExitStack() as stack:

        def start(models, *, key=None, page=False, **limits):
            served = ServedModels(models, replace(USUAL_SERVER.limits(), **limits))
            listener = stack.enter_context(listening.open_listener("127.0.0.1", 0))
            app = create_app(served, Access([], key), page=page)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, PATIENCE)
            stack.callback(setattr, server, "should_exit", True)
            running = RunningServer(served, listener.getsockname()[1], stack)
            for model in models.values():
                if isinstance(model, GatedModel):
                    stack.callback(model.gate.set)
            return running

        yield start


@pytest.fixture
def gated(trained, monkeypatch):
    monkeypatch.setattr(served_model, "has_table", lambda model: False)
    return GatedModel(trained)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def rows_of(answer):
    assert [item.index for item in answer.data] == list(range(len(answer.data)))
    return np.array([item.embedding for item in answer.data], np.float32)


@contextmanager
def raw_post(port, body, missing_bytes=0):
    head = "POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
        connection.sendall(f"{head}Content-Length: {len(body) + missing_bytes}\r\n\r\n{body}".encode())
        yield connection


def test_openais_client_gets_the_librarys_vectors(start, trained, tiny):
    bert = tiny("bert")
    server = start({"topics": trained, "some/bert": bert})
    texts = ["the cat runs", "cat dog"]
    for options in ({}, {"encoding_format": "float"}, {"dimensions": bert.dim, "user": "me"}):  # base64 by default
        np.testing.assert_allclose(rows_of(server.embed("some/bert", texts, **options)), bert.embed(texts), atol=1e-5)
    answer = server.embed("some/bert", texts, extra_body={"pooling": "cls", "layer": 1})
    np.testing.assert_allclose(rows_of(answer), bert.embed(texts, pooling="cls", layer=1), atol=1e-5)
    assert answer.usage.total_tokens == sum(len(text.ids) for text in bert.parts.tokenizer.split(texts))

    answer = server.embed("topics", "cat dog 北京", encoding_format="float")
    np.testing.assert_array_equal(rows_of(answer), trained.embed(["cat dog 北京"]))
    assert (answer.object, answer.model, answer.usage.prompt_tokens, answer.warnings) == ("list", "topics", 3, [])
    assert [model.id for model in server.client.models.list()] == ["topics", "some/bert"]
    assert server.client.models.retrieve("some/bert").id == "some/bert"
    assert server.http.get("/health").json() == {"status": "ok"}
    assert server.http.get("/").status_code == 404


def examples_of_the_manual(pattern, server):
    """Its programs are fenced `py`, so that test_docs.py, which has no server for them, leaves them to this file."""
    text = (Path(__file__).parents[2] / "docs/serving.md").read_text("utf-8")
    return re.findall(pattern, text.replace("127.0.0.1:8765", f"127.0.0.1:{server.port}"), re.DOTALL)


@pytest.fixture
def wiki(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return random_vectors(["king", "cat", "bank"])


@pytest.mark.parametrize("package", ["openai", pytest.param("langchain_openai", marks=pytest.mark.slow)])
def test_the_manuals_programs_get_their_vectors(start, wiki, package):
    pytest.importorskip(package)
    (program,) = examples_of_the_manual(rf"```py\n(from {package} .*?)```", start({"wiki": wiki}))
    variables = {}
    exec(program, variables)
    np.testing.assert_array_equal(variables["vectors"], wiki.embed(["A king", "A cat by the bank"]))


def test_the_manuals_requests_are_answered(start, wiki):
    server = start({"wiki": wiki, "articles": firth.Collection.build(["A king"], model=wiki)})
    commands = examples_of_the_manual(r"\ncurl ([^\n]*)", server)
    assert commands
    for url, *data in map(shlex.split, commands):
        answer = server.http.post(url, json=json.loads(data[1])) if data else server.http.get(url)
        assert answer.raise_for_status().json()


def test_errors_have_openais_form(start, trained):
    server = start({"topics": trained})
    with pytest.raises(openai.NotFoundError, match="topics") as caught:
        server.embed("text-embedding-3-small", "cat")
    assert (caught.value.code, caught.value.param) == ("model_not_found", "model")
    for texts, options, param, cause in [
        ([], {}, "input", "empty list"),
        (["cat", ""], {}, "input", "index 1"),
        (["cat", None], {}, "input", "no text"),
        ([[1, 2]], {}, "input", "check_embedding_ctx_length"),
        ([1, 2], {}, "input", "check_embedding_ctx_length"),
        ([list(range(300))] * 1000, {}, "input", "check_embedding_ctx_length"),
        ("cat", {"dimensions": 8}, "dimensions", "16 numbers"),
        ("cat", {"encoding_format": "int8"}, "encoding_format", "base64"),
        ("cat", {"extra_body": {"prompt": "query"}}, None, "no prompt"),
        ("cat", {"extra_body": {"poling": "mean"}}, None, "poling"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause) as caught:
            server.embed("topics", texts, **options)
        assert (caught.value.type, caught.value.param) == ("invalid_request_error", param)
    for body in (b"", b"{", b"[]", b"\xff", b"[" * 100_000, rb'{"input": "\ud83d"}', rb'{"input": "a", "\ud83d": 1}'):
        answer = server.http.post("/v1/embeddings", content=body, headers={"Content-Type": "application/json"})
        assert (answer.status_code, answer.json()["error"]["type"]) == (400, "invalid_request_error")


def test_a_wrong_address_or_method_names_the_right_one(start, trained):
    server = start({"topics": trained})
    with pytest.raises(openai.NotFoundError, match="ends in /v1"):
        server.client.with_options(base_url=str(server.http.base_url)).embeddings.create(model="topics", input="cat")
    answer = server.http.get("/api/embed")
    assert (answer.status_code, answer.headers["Allow"]) == (405, "POST")


def test_wrong_dimensions_end_a_request_after_its_first_batch(start, gated, monkeypatch):
    monkeypatch.setattr(served_model, "STATIC_BATCH", 64)
    gated.gate.set()
    with pytest.raises(openai.BadRequestError, match="set it to 16"):
        start({"gated": gated}).embed("gated", ["cat"] * 9, dimensions=8)
    assert gated.batches == [["cat", "cat"]]


def test_embed_takes_pooling_and_a_prompt(start, tiny_folder):
    bert = firth.load(tiny_folder("bert"), precision="float32")
    bert.parts.pooling["prompts"] = {"query": "the dog "}
    server = start({"bert": bert})
    rows = server.http.post("/api/embed", json={"texts": ["cat"], "pooling": "cls", "prompt": "query"}).json()
    np.testing.assert_allclose(rows, bert.embed(["the dog cat"], pooling="cls"), atol=1e-5)
    assert server.http.post("/api/embed", json={"texts": []}).json() == []


def test_the_defaults_take_2048_passages(start, trained):
    passages = [" ".join([line] * 10) for line in topic_lines(2048)]
    server = start({"topics": trained})
    answer = server.embed("topics", passages)
    np.testing.assert_allclose(rows_of(answer), trained.embed(passages), atol=1e-5)
    assert answer.usage.total_tokens == 2048 * 100


def test_each_limit_is_kept_and_names_its_option(start, trained):
    server = start({"topics": trained}, texts=3, characters=7, body_bytes=100, numbers=2 * trained.dim)
    assert server.http.post("/api/embed", json={"texts": ["cat dog"] * 2}).status_code == 200
    for texts, limit, unit, cure in [
        (["cat"] * 4, 3, "texts", "--max-texts"),
        (["cat dogs"], 7, "characters", "--max-characters"),
        (["cat"] * 30, 100, "bytes", "--max-megabytes"),
        (["cat"] * 3, 32, "numbers", "--max-numbers"),
    ]:
        in_chunks = iter([json.dumps({"texts": texts}).encode()])  # with no Content-Length
        answer = server.http.post("/api/embed", content=in_chunks, headers={"Content-Type": "application/json"})
        assert (answer.status_code, answer.json()["limit"], answer.json()["unit"]) == (413, limit, unit)
        assert cure in answer.json()["error"]


def test_a_body_of_countless_items_is_refused_unparsed(start, trained):
    server = start({"topics": trained})
    for item in (b"[],", b'"a",', b'"\\\\",'):
        cut_off = b'{"inputs": [' + item * 600_000
        answer = server.http.post("/api/predict", content=cut_off, headers={"Content-Type": "application/json"})
        assert (answer.status_code, answer.json()["limit"]) == (413, 2048)
    marks_within_texts = json.dumps(['",[{\\' * 20] * 5).encode()
    assert [has_more_values(marks_within_texts, most) for most in (4, 5)] == [True, False]


def test_a_collection_is_searched(start, trained):
    collection = firth.Collection.build({"pets": "cat dog", "paint": "red blue", "cities": "北京 上海"}, model=trained)
    server = start({"topics": trained, "notes": collection})
    for options in ({}, {"mode": "words"}, {"mode": "vectors", "k": 1, "exact": True}):
        hits = server.http.post("/api/search", json={"query": "fox cat", **options}).json()
        assert hits == [hit._asdict() for hit in collection.search("fox cat", **options)]
        assert hits[0]["id"] == "pets"
    facts = server.http.get("/api/models").json()[1]
    assert (facts["documents"], facts["can"]) == (3, ["neighbors", "search"])
    np.testing.assert_array_equal(rows_of(server.embed("notes", "cat")), trained.embed(["cat"]))
    assert "firth collect" in server.http.post("/api/search", json={"model": "topics", "query": "a"}).json()["error"]


def test_requests_share_a_batch_and_keep_their_own_results_and_warnings(start, gated, trained):
    server = start({"gated": gated})
    server.queue("gated", "cat")
    known = server.queue("gated", ["dog", "red"])
    weighted = server.queue("gated", "owl cat", extra_body={"pooling": "sif"})
    one_unknown = server.queue("gated", ["zzz", "fox"])
    two_unknown = server.queue("gated", ["yyy", "xxx"])
    gated.gate.set()
    np.testing.assert_allclose(rows_of(known.result()), trained.embed(["dog", "red"]), atol=1e-6)
    np.testing.assert_allclose(rows_of(weighted.result()), trained.embed(["owl cat"], pooling="sif"), atol=1e-6)
    assert gated.batches[:2] == [["cat"], ["dog", "red", "zzz", "fox", "yyy", "xxx"]]
    assert known.result().warnings == []
    assert one_unknown.result().warnings == ["1 text(s) have no known word. Their rows are zeros."]
    assert two_unknown.result().warnings == ["2 text(s) have no known word. Their rows are zeros."]


def test_unknown_pieces_are_told_to_their_own_request_alone(start, tiny):
    bert = tiny("bert")
    server = start({"bert": bert})
    for others in (1, 100):  # the batch as a whole warns, and does not
        gate = threading.Event()
        server.models.named("bert")._queue._worker.submit(gate.wait, PATIENCE)
        answers = [server.queue("bert", texts) for texts in ("cat", ["the cat runs"] * others, "привет")]
        gate.set()
        _, (), (warning,) = (answer.result().warnings for answer in answers)
        assert "привет" in warning
    answer = server.http.post("/api/encode", json={"texts": ["привет"]})
    assert json.loads(answer.headers["Firth-Warnings"]) == [warning]
    assert "Firth-Warnings" not in server.http.post("/api/encode", json={"texts": ["cat"]}).headers


def test_a_search_is_told_of_its_own_unknown_pieces(start, tiny):
    server = start({"notes": firth.Collection.build({"pets": "the cat runs"}, model=tiny("bert"))})

    def search(query, **options):
        answer = server.http.post("/api/search", json={"query": query, **options}).raise_for_status()
        return json.loads(answer.headers.get("Firth-Warnings", "[]"))

    for other in ("cat", "the cat runs " * 20):  # the batch as a whole warns, and does not
        gate = threading.Event()
        server.models.named("notes")._queue._worker.submit(gate.wait, PATIENCE)
        answers = [server.in_queue("notes", partial(search, query)) for query in ("cat", other, "привет")]
        gate.set()
        (), (), (warning,) = (answer.result() for answer in answers)
        assert "привет" in warning
    assert search("привет", mode="words") == []


def test_a_model_that_lowers_its_texts_is_counted_so(start, tiny_folder):
    bert = firth.load(tiny_folder("bert"), precision="float32", lowercase=False)
    bert.parts.pooling["lowercase"] = True
    server = start({"bert": bert})
    assert server.embed("bert", "CAT").warnings == []
    assert "CAT" in server.embed("bert", "CAT", extra_body={"pooling": "mean"}).warnings[0]


def test_the_warning_of_a_first_search_goes_to_whoever_starts_the_server(trained, monkeypatch):
    collection = firth.Collection.build(topic_lines(1000), model=trained)
    collection.index()
    models = ServedModels({"notes": pickle.loads(pickle.dumps(collection))}, USUAL_SERVER.limits())
    monkeypatch.setitem(sys.modules, "faiss", None)
    with closing(models), pytest.warns(firth.FirthWarning, match="index needs an extra"):
        models.warm_up()


def test_a_model_that_ignores_its_warnings_hides_no_others(start, trained, monkeypatch):
    examples = [("cat dog", "pets"), ("red blue", "paint")] * 5
    sorter = firth.finetune(trained, firth.Classify(), train=examples, head="linear")
    server = start({"sorter": sorter, "topics": trained})
    is_within = threading.Event()
    gate = threading.Event()
    iter_embed = firth.Vectors.iter_embed

    def held_back(model, texts, *arguments):
        if texts == ["yyy"]:
            is_within.set()
            assert gate.wait(PATIENCE)
        return iter_embed(model, texts, *arguments)

    monkeypatch.setattr(firth.Vectors, "iter_embed", held_back)
    predicted = server._pool.submit(server.http.post, "/api/predict", json={"inputs": ["yyy"]})
    assert is_within.wait(PATIENCE)
    warnings = server.embed("topics", "zzz").warnings
    gate.set()
    assert warnings == ["1 text(s) have no known word. Their rows are zeros."]
    assert "rows are zeros" not in predicted.result().raise_for_status().headers.get("Firth-Warnings", "")


def test_one_requests_error_spares_its_batch(start, gated, trained):
    server = start({"gated": gated})
    _, bad, good = [server.queue("gated", text) for text in ("cat", "poison", "dog")]
    gated.gate.set()
    with pytest.raises(openai.BadRequestError, match="poison"):
        bad.result()
    np.testing.assert_array_equal(rows_of(good.result()), trained.embed(["dog"]))


def test_a_small_request_does_not_wait_for_all_of_a_large_one(start, gated, monkeypatch):
    monkeypatch.setattr(served_model, "STATIC_BATCH", 64)
    server = start({"gated": gated})
    answers = [server.queue("gated", ["cat"] * 5), server.queue("gated", "dog")]
    gated.gate.set()
    assert [len(answer.result().data) for answer in answers] == [5, 1]
    assert gated.batches == [["cat", "cat"], ["dog", "cat"], ["cat", "cat"]]


def test_a_client_just_answered_joins_the_next_batch_and_one_alone_never_waits(start, gated, monkeypatch):
    monkeypatch.setattr(model_queue, "PAUSE_PER_ANSWER", math.inf)
    monkeypatch.setattr(model_queue, "MOST_PAUSE", 1e9)
    server = start({"gated": gated})
    gated.gate.set()
    server.embed("gated", "red")
    server.embed("gated", "blue")
    gated.gate.clear()
    first, _ = [server.queue("gated", text) for text in ("cat", "dog")]
    gated.gate.set()
    first.result()
    server.embed("gated", "owl")
    assert gated.batches == [["red"], ["blue"], ["cat"], ["dog", "owl"]]


def test_a_full_queue_refuses_at_once_and_delays_no_other_model(start, gated, trained):
    server = start({"gated": gated, "free": trained}, waiting=50)
    with ExitStack() as clients:
        for _ in range(50):  # more than the threads that FastAPI shares among plain routes
            clients.enter_context(raw_post(server.port, '{"input": "cat"}'))
        wait_until(lambda: server.waiting("gated") == 50)
        with pytest.raises(openai.RateLimitError, match="--max-waiting") as caught:
            server.embed("gated", "cat")
        assert caught.value.response.headers["Retry-After"] == "1"
        assert server.http.post("/api/encode", json={"texts": ["cat"]}).status_code == 429
        assert len(server.embed("free", "cat").data) == 1
        assert server.http.get("/health").status_code == 200

    wait_until(lambda: server.waiting("gated") == 0)  # clients that have left give up their places, and their work
    gated.gate.set()
    server.embed("gated", "dog")
    assert gated.batches[1:] == [["dog"]]


def test_large_bodies_are_held_within_a_bound(start, gated, trained, monkeypatch):
    monkeypatch.setattr(request_guard, "LARGEST_BODIES_HELD", 1)
    server = start({"gated": gated, "free": trained}, body_bytes=100_000)
    large = "cat " * 20_000
    first = server.queue("gated", large)
    with pytest.raises(openai.RateLimitError, match="large requests"):
        server.embed("free", large)
    server.embed("free", "cat")
    gated.gate.set()
    first.result()
    assert server.embed("free", large).usage.total_tokens == 20_000


def test_a_stalled_body_is_given_up(start, trained, monkeypatch):
    monkeypatch.setattr(request_guard, "STALL_SECONDS", 0.01)
    with raw_post(start({"topics": trained}).port, "{", missing_bytes=10) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_a_key_guards_all_but_health_and_the_pages_files(start, trained):
    server = start({"topics": trained}, key=KEY, page=True)
    assert len(server.embed("topics", "cat").data) == 1
    with pytest.raises(openai.AuthenticationError) as caught, server.client_with(KEY[:-1]) as stranger:
        stranger.models.list()
    assert caught.value.code == "invalid_api_key"
    for path in ("/api/models", "/api/openapi.json", "/v1/models"):
        for credentials in (b"", b"Bearer", b"Bearer \xe9", KEY.encode()):
            assert server.http.get(path, headers={"Authorization": credentials}).status_code == 401
        headers = {"Authorization": f"bearer {KEY}", "Host": "firth.test"}
        assert server.http.get(path, headers=headers).status_code == 200
    assert [server.http.get(path).status_code for path in ("/health", "/", "/main.js")] == [200, 200, 200]


def test_beyond_loopback_a_key_is_needed(cli, trained, tmp_path, monkeypatch):
    on_loopback = listening.open_listener
    monkeypatch.setattr(listening, "open_listener", lambda host, port: on_loopback("127.0.0.1", 0))
    monkeypatch.setattr(listening, "serve", lambda app, listener: None)
    monkeypatch.delenv("FIRTH_API_KEY", raising=False)
    monkeypatch.chdir(tmp_path)
    trained.save("topics")
    firth.Collection.build({"pets": "cat dog"}, model=trained).save("notes")
    for host in ("0.0.0.0", "::", "", "firth.test"):
        assert "FIRTH_API_KEY" in cli("serve", "topics", "--host", host, fails=True)
    assert "FIRTH_API_KEY" in cli("explore", "notes", "--host", "0.0.0.0", fails=True)
    assert "Open" in cli("explore", "topics", "--host", "0.0.0.0")
    assert "--max-waiting" in cli("serve", "topics", "--max-waiting", 0, fails=True)
    monkeypatch.setenv("FIRTH_API_KEY", " ")
    assert "empty" in cli("serve", "topics", fails=True)
    monkeypatch.setenv("FIRTH_API_KEY", KEY)
    assert "/v1" in cli("serve", "notes", "--host", "0.0.0.0")


@pytest.mark.parametrize(
    ("chosen", "spins"), [({}, "10000"), ({"GOMP_SPINCOUNT": "5"}, "5"), ({"OMP_WAIT_POLICY": "passive"}, None)]
)
def test_openmp_spins_briefly_unless_the_user_has_chosen(cli, chosen, spins, monkeypatch):
    seen = []

    def load(*arguments, **options):
        seen.append(os.environ.get("GOMP_SPINCOUNT"))
        raise firth.FirthError("This is far enough.")

    monkeypatch.setattr(os, "environ", dict(chosen))
    monkeypatch.setattr(firth, "load", load)
    cli("serve", "model", "--port", 0, fails=True)
    assert seen == [spins]


def test_the_pages_media_types_are_not_the_systems(start, trained, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    server = start({"topics": trained}, page=True)
    for path, media_type in [("/main.js", "text/javascript"), ("/style.css", "text/css"), ("/", "text/html")]:
        assert server.http.get(path).headers["Content-Type"] == f"{media_type}; charset=utf-8"


NEVER_DONE = """
import sys, threading, firth, firth.cli

def embed(model, texts, **options):
    if texts == ["never"]:
        print("busy", flush=True)
        threading.Event().wait()

firth.Vectors.embed = embed
firth.cli.main(sys.argv[1:])
"""


@contextmanager
def serving_process(folder):
    command = [sys.executable, "-c", NEVER_DONE, "serve", folder, "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != "FIRTH_API_KEY"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as server:
        deadline = threading.Timer(DEADLINE, server.kill)
        deadline.start()
        try:
            yield server
        finally:
            deadline.cancel()
            server.kill()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle")
def test_sigterm_ends_it_with_a_stalled_client_and_a_model_that_never_returns(trained, tmp_path):
    trained.save(tmp_path)
    with serving_process(tmp_path) as server:
        port = httpx.URL(server.stdout.readline().split()[1]).port
        with raw_post(port, "{", missing_bytes=10) as stalled, raw_post(port, '{"input": "never"}') as waiting:
            assert server.stdout.readline() == "busy\n"
            server.send_signal(signal.SIGTERM)
            assert server.wait() == 128 + signal.SIGTERM
            assert stalled.recv(12) == waiting.recv(12) == b"HTTP/1.1 503"
        (complaint,) = server.stderr.read().splitlines()
        assert complaint.startswith("firth: warning: Stopping without 2 request(s)")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_during_a_first_call_that_never_returns(number, tmp_path):
    random_vectors(["never", "again"]).save(tmp_path)
    with serving_process(tmp_path) as server:
        assert server.stdout.readline() == "busy\n"
        server.send_signal(number)
        assert server.wait() == 128 + number
