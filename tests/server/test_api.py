import http.client
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient

from firth.models.vectors.text_rows import TextRows
from firth.runtime.machine import thread_count
from firth.server import listening


@pytest.fixture
def api(address):
    with httpx.Client(base_url=f"{address}api/", trust_env=False, timeout=60) as client:
        yield client


def test_it_listens_on_loopback_and_serves_only_its_models(address, api):
    assert address.startswith("http://127.0.0.1:")
    models = api.get("models").json()
    assert [model["name"] for model in models] == ["topics", "odd", "bert", "tagger", "chooser"]
    assert [model.get("first_option") for model in models[-2:]] == [None, "A"]
    for name in ("secret", "./topics", "../served0/secret"):
        assert api.get("neighbors", params={"word": "cat", "model": name}).status_code == 404
    assert api.get(f"{address}secret/firth.json").status_code == 404


def test_a_classifier_of_ngrams_predicts_and_has_no_vectors(sorter_address):
    api = httpx.Client(base_url=f"{sorter_address}api/", trust_env=False, timeout=60)
    assert api.get("models").json()[-1]["can"] == ["predict", "explain"]
    (result,) = api.post("predict", json={"model": "sorter", "inputs": ["the cat runs"], "explain": True}).json()
    assert (result["labels"], result["evidence"][0]["ngram"]) == (["Cat"], "cat")
    assert api.get("complete", params={"prefix": "c", "model": "sorter"}).json() == []
    refusal = api.post("embed", json={"model": "sorter", "texts": ["cat"]})
    assert (refusal.status_code, "no vectors" in refusal.json()["error"]) == (400, True)


def test_queries_are_the_librarys(api, trained):
    for route, query, expected in [
        ("neighbors", {"word": "北京", "k": 3}, trained.most_similar("北京", 3)),
        ("analogy", {"a": "cat", "b": "red", "c": "dog"}, trained.analogy("cat", "red", "dog")),
    ]:
        assert api.get(route, params=query).json() == [near._asdict() for near in expected]
    assert api.get("complete", params={"prefix": "CA", "model": "odd"}).json() == ["cat", "Catalan"]
    assert api.get("lookup", params={"word": "catt"}).json()["suggestions"][0] == "cat"


def test_vectors_of_texts_are_the_librarys(api, tiny):
    model = tiny("bert")
    asked = {"model": "bert", "texts": ["the cat runs", ""], "layer": 1}
    first, empty = api.post("encode", json=asked).json()
    assert (first["words"], first["offsets"][1], empty["matrix"]) == (["the", "cat", "runs"], [4, 7], [])
    np.testing.assert_allclose(first["matrix"], model.encode("the cat runs", layer=1)[0].matrix, atol=1e-5)
    np.testing.assert_allclose(api.post("embed", json=asked).json(), model.embed(asked["texts"], layer=1), atol=1e-5)


def test_a_word_is_traced_through_the_layers(api, tiny):
    texts = ["the cat runs", "dogs never run, Cat"]
    found = api.post("trace", json={"model": "bert", "word": "cat", "texts": texts}).json()
    one, other = (text.matrix[:, i] for text, i in zip(tiny("bert").encode(texts, layer="all"), (1, 3), strict=True))
    expected = (one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)
    assert [layer[0][1] for layer in found["cosines"]] == pytest.approx(expected, abs=1e-3)


def test_a_task_model_predicts(api):
    (found,) = api.post("predict", json={"model": "tagger", "inputs": ["the often cat runs"]}).json()
    assert [(entity["text"], entity["label"]) for entity in found["entities"]] == [("often cat", "PET")]


@pytest.mark.parametrize(("host", "status"), [("other.test", 400), ("localhost:1", 200), ("FIRTH.test", 200)])
def test_the_host_header_is_checked(api, host, status):
    assert api.get("models", headers={"Host": host}).status_code == status


def test_an_oversized_request_is_refused_before_its_body(address, api):
    connection = http.client.HTTPConnection(httpx.URL(address).netloc.decode(), timeout=10)
    connection.request("POST", "/api/embed", headers={"Content-Length": str(10**9), "Content-Type": "application/json"})
    assert connection.getresponse().status == 413
    connection.close()
    for texts in (["a"] * 2049, ["a" * 100_001]):
        assert api.post("embed", json={"texts": texts}).status_code == 413
    refusal = api.post("trace", json={"word": "a", "texts": ["a" * 9000] * 3}).json()
    assert (refusal["field"], refusal["limit"], refusal["unit"]) == ("texts", 20_000, "characters")


def test_mistakes_name_their_cause(api):
    as_json = {"headers": {"Content-Type": "application/json"}}
    for response, status, cause in [
        (api.get("neighbors?word=catt"), 404, "cat"),
        (api.get("neighbors?word=cat&k=0"), 422, "k: "),
        (api.get("neighbors?word=cat&model=bert"), 400, "distill"),
        (api.post("embed", json={"text": "cat"}), 422, "texts"),
        (api.post("embed", content="{", **as_json), 422, "JSON"),
        (api.post("embed", content='{"texts": []}'), 415, "application/json"),
        (api.post("embed", json={"texts": ["a"], "model": "bert", "layer": 9}), 400, "layer"),
        (api.post("predict", json={"inputs": ["cat"]}), 400, "no task"),
        (api.post("predict", json={"inputs": ["cat"], "model": "chooser"}), 400, "expected"),
        (api.post("trace", json={"word": "cat", "texts": ["cat"], "model": "bert"}), 400, "only once"),
    ]:
        assert response.status_code == status and cause in response.json()["error"], response.text
    for route in ("encode", "embed"):
        assert "surrogate" in api.post(route, content=r'{"texts": ["\ud83d cat"]}', **as_json).json()["error"]


def test_twenty_clients_get_their_own_answers(api, trained):
    def ask(word):
        api.post("embed", json={"model": "bert", "texts": ["the cat"]}).raise_for_status()
        return api.get("neighbors", params={"word": word, "k": 1}).json()[0]["word"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask, trained.words * 3)) == [trained.most_similar(w, 1)[0].word for w in trained.words] * 3


def test_a_port_in_use_is_refused(address, cli):
    assert "--port" in cli("explore", "model", "--port", httpx.URL(address).port, fails=True)


def test_threads_reach_the_thread_of_a_request(cli, trained, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(TextRows, "_is_worth_kernels", lambda self, batches: seen.append(thread_count(None)))

    def serve(app, listener):
        seen.clear()
        with TestClient(app, base_url="http://127.0.0.1") as client:
            client.post("/api/embed", json={"texts": ["cat", "dog"]}).raise_for_status()

    monkeypatch.setattr(listening, "serve", serve)
    trained.save(tmp_path)
    usual = thread_count(None)
    cli("explore", tmp_path, "--port", 0, "--threads", usual + 1)
    assert seen == [usual + 1]
    assert thread_count(None) == usual
    assert "--threads" in cli("explore", tmp_path, "--port", 0, "--threads", 0, fails=True)
