import copy
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import bm25s
import numpy as np
import pytest
import Stemmer
from every_kind import in_process
from helpers import TOPICS, refused, topic_lines, warned
from hypothesis import given
from hypothesis import strategies as st
from toy_search import MODEL, WORDS, random_texts

import firth
from firth import Collection
from firth.search import vectors
from firth.search.passages import BYTES_PER_WORD, passage_ends

MODES = ("words", "vectors", "hybrid")
TEXTS = random_texts(120)
QUERIES = random_texts(8, seed=1, lengths=(1, 5))
TICKETS = {
    "T1": "I cannot log in, since my password was reset.",
    "T2": "Please refund the two payments of last month.",
    "T3": "The Who are playing",
    "T4": "北京大学的图书馆几点关门？",
    "T5": "",
}


def results(collection, k=200):
    return [collection.search_batch(QUERIES, k, mode=mode) for mode in MODES]


def scores_of(hits):
    return {hit.id: hit.score for hit in hits}


def assert_same_results(first, second):
    for mode in MODES:
        for query in QUERIES:
            found = (scores_of(collection.search(query, 500, mode=mode)) for collection in (first, second))
            assert next(found) == pytest.approx(next(found), abs=1e-4)


def scaled(scores):
    return (scores - scores.mean()) / (scores.max() - scores.mean())


def ids_of(hits):
    return [hit.id for hit in hits]


@pytest.fixture(scope="module")
def tickets():
    return Collection.build(TICKETS, threads=1)


@pytest.mark.parametrize("query", QUERIES)
def test_each_mode_has_the_scores_of_its_formula(query):
    peer = bm25s.BM25()
    peer.index(bm25s.tokenize(TEXTS, stemmer=Stemmer.Stemmer("english"), show_progress=False), show_progress=False)
    bm25 = peer.get_scores(query.split())
    rows = MODEL.embed([query, *TEXTS])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    cosines = rows[1:] @ rows[0]
    expected = {
        "words": {str(i): score for i, score in enumerate(bm25) if score},
        "vectors": {str(i): score for i, score in enumerate(cosines)},
        "hybrid": {str(i): score for i, score in enumerate(0.6 * scaled(bm25) + 0.4 * scaled(cosines))},
    }
    collection = Collection.build(TEXTS, model=MODEL)
    for mode in MODES:
        hits = collection.search(query, len(TEXTS), mode=mode)
        assert scores_of(hits) == pytest.approx(expected[mode], abs=1e-4)
        assert hits == sorted(hits, key=lambda hit: (-hit.score, int(hit.id)))
        assert collection.search(query, 3, mode=mode) == hits[:3]
        assert hits[0].text == TEXTS[int(hits[0].id)]


@pytest.mark.parametrize(
    ("query", "found"),
    [("PASSWORDS", ["T1"]), ("what are the refunds", ["T2"]), ("who", ["T3"]), ("北京", ["T4"]), ("zebra", [])],
)
def test_words_match_by_stem_and_stop_words_only_alone(tickets, query, found):
    assert ids_of(tickets.search(query, mode="words")) == found
    assert ids_of(tickets.search(query, 1)) == found


@pytest.mark.parametrize("query", ["", " ", "?!", "\udcff"])
def test_a_query_without_words_finds_nothing(tickets, query):
    assert [tickets.search(query, mode=mode) for mode in MODES] == [[], [], []]


def test_an_empty_document_is_kept_and_never_found(tickets):
    assert list(tickets) == list(TICKETS) and tickets["T5"] == ""
    assert sorted(ids_of(tickets.search("password refund"))) == ["T1", "T2", "T3", "T4"]


def test_without_a_model_vectors_find_documents_that_lack_the_word():
    lines = topic_lines(600)
    collection = Collection.build([" ".join(line.split()[:8]) for line in lines], threads=1)
    word = TOPICS[0][0]
    hits = collection.search(word, len(lines) // len(TOPICS), mode="vectors")
    assert collection.model.info()["method"] == "contrastive"
    without_word = [hit for hit in hits if word not in hit.text.split()]
    assert without_word and np.mean([hit.text.split()[0] in TOPICS[0] for hit in without_word]) > 0.9


@pytest.mark.parametrize("texts", [["one"], ["the same", "the same"]])
def test_the_smallest_collections_work(texts):
    assert ids_of(Collection.build(texts, threads=1).search(texts[0])) == list(map(str, range(len(texts))))


def test_another_method_may_be_trained():
    assert Collection.build(TEXTS, model=firth.LSA(dim=8)).info()["dim"] == 8


def test_a_long_document_is_found_once_by_its_best_passage():
    text = " ".join(f"{sentence}." for sentence in [*TEXTS[:20], "w1 needle w2", *TEXTS[20:40]])
    records = [{"id": 1, "title": "Haystack", "text": text}, {"id": 2, "text": "w1 w7"}]
    collection = Collection.build(records, model=MODEL, passage_words=40)
    assert collection.info()["passages"] > 10
    (hit,) = collection.search("needle", mode="words")
    assert hit.text.startswith("Haystack\nw") and "w1 needle w2." in hit.text and len(hit.text) < 400
    assert collection[1] == f"Haystack\n{text}"
    assert all(sorted(ids_of(collection.search("w1", 2, mode=mode))) == ["1", "2"] for mode in MODES)


@given(st.lists(st.sampled_from(["word", " ", ". ", "\n\n", "图书馆", "。", "😀", "x" * 70]), max_size=200))
def test_passages_are_whole_characters_of_bounded_length(parts):
    text = "".join(parts).encode()
    ends = passage_ends(text, 10)
    passages = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    assert "".join(passage.decode() for passage in passages) == "".join(parts)
    assert max(map(len, passages)) <= 2 * 10 * BYTES_PER_WORD
    assert all(passages) or not text


def test_adding_and_removing_give_what_building_gives():
    numbered = dict(enumerate([*TEXTS, " ".join(TEXTS[:30])]))
    collection = Collection.build(
        {i: numbered[i] for i in range(60)} | {"gone": "w1 secret " * 50}, model=MODEL, passage_words=40
    )
    collection.remove(["gone", 3])
    assert collection.add({i: numbered[i] for i in range(120, 59, -1)})[:2] == ["120", "119"]
    collection.add({3: numbered[3], 5: "w9 w9"}, replace=True)
    assert_same_results(collection, Collection.build(numbered | {5: "w9 w9"}, model=MODEL, passage_words=40))
    assert collection.model is MODEL
    assert all(b"secret" not in array.tobytes() for array in collection.contents.stored().every_array())


def test_an_added_word_that_the_model_lacks_is_found():
    collection = Collection.build(TEXTS, model=MODEL)
    with warned("no known word"):
        assert collection.add(["zebra crossing"]) == ["120"]
    assert ids_of(collection.search("zebras")) == ["120"]
    assert "120" in ids_of(collection.search("zebra w7"))  # though it has no vector


def test_a_document_without_a_vector_is_not_punished_for_it():
    rows = MODEL.embed([f"w{number}" for number in range(WORDS)]) + 3  # all point one way, as in most models
    model = firth.Vectors([f"w{number}" for number in range(WORDS)], rows)
    with warned("no known word"):
        collection = Collection.build([*TEXTS, "zebra crossing"], model=model)
    best = collection.search("zebra w7")[0]
    assert (best.id, best.score) == ("120", pytest.approx(0.6))


def test_a_save_never_undoes_the_changes_of_another_writer(tmp_path):
    folder = tmp_path / "shared"
    first = Collection.build(TEXTS[:3], model=MODEL)
    first.save(folder)
    second = firth.load(folder)
    third = pickle.loads(pickle.dumps(second))
    for name in ("a", "b"):
        second.add({name: "w1"})
        second.save(folder, overwrite=True)
    for outdated in (first, third):
        with refused("has changed since .* Load it again"):
            outdated.save(folder, overwrite=True)
    assert list(firth.load(folder)) == ["0", "1", "2", "a", "b"]

    third.save(tmp_path / "other")
    Collection.build(["w1"], model=MODEL).save(folder, overwrite=True)
    shutil.rmtree(folder)
    first.save(folder, overwrite=True)


def test_a_change_that_fails_changes_nothing():
    collection = Collection.build(TEXTS, model=MODEL)
    before = collection.contents
    with refused("has the id '7' already.*replace"):
        collection.add({"new": "w1", 7: "w2"})
    with pytest.raises(KeyError, match="no document with the id 'x'"):
        collection.remove([1, "x"])
    assert collection.contents is before and 1 in collection and "x" not in collection and [1] not in collection


def test_an_emptied_collection_is_saved_and_filled_again(tmp_path):
    collection = Collection.build(TEXTS[:3], model=MODEL)
    collection.remove(collection)
    collection.save(tmp_path / "empty")
    again = firth.load(tmp_path / "empty")
    assert (len(again), again.search("w1"), again.duplicates()) == (0, [], [])
    assert again.add(["w1 w2"]) == ids_of(again.search("w1")) == ["3"]  # no id is used twice


def test_a_save_needs_nothing_else(tmp_path):
    MODEL.save(tmp_path / "model")
    collection = Collection.build(TEXTS, model=tmp_path / "model")
    collection.save(tmp_path / "saved")
    shutil.rmtree(tmp_path / "model")
    loaded = firth.load(tmp_path / "saved")
    assert (results(loaded), loaded.info()) == (results(collection), collection.info())
    assert {path.suffix for path in (tmp_path / "saved").iterdir()} == {".json", ".safetensors"}
    assert results(Collection.build(TEXTS, model=tmp_path / "saved")) == results(collection)


def test_bm25_is_made_again_under_another_stemmer(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("firth.search.wording.STEMMER", "older")
        patch.setattr("firth.search.bm25.terms_of", lambda words: [[word[::-1]] for word in words])
        Collection.build(TEXTS, model=MODEL).save(tmp_path / "old")
    assert_same_results(firth.load(tmp_path / "old"), Collection.build(TEXTS, model=MODEL))


def test_damage_is_refused_and_a_model_never_replaces_a_collection(tmp_path, tickets):
    tickets.save(tmp_path / "saved")
    with refused("already exists"):
        tickets.save(tmp_path / "saved")
    with refused("is not a firth model"):
        MODEL.save(tmp_path / "saved", overwrite=True)
    (arrays,) = (tmp_path / "saved").glob("vectors-*")
    arrays.write_bytes(arrays.read_bytes().replace(b"refund", b"rebate"))
    with refused("damaged"):
        firth.load(tmp_path / "saved")


def test_copies_are_independent_and_reach_another_process():
    collection = Collection.build(TEXTS, model=MODEL)
    expected = results(collection)
    for other in (copy.copy(collection), copy.deepcopy(collection), pickle.loads(pickle.dumps(collection))):
        assert results(other) == expected
        other.remove(0)
    assert in_process("spawn", Collection.search_batch, collection, QUERIES, 200) == expected[-1]


def test_threads_search_while_others_change_it():
    collection = Collection.build(TEXTS, model=MODEL)

    def change(number):
        collection.add({f"new{number}": TEXTS[number]})
        collection.remove(number)

    with ThreadPoolExecutor(6) as pool:
        jobs = [(pool.submit(change, number), pool.submit(results, collection)) for number in range(8)]
        hits = [hit for _, job in jobs for of_mode in job.result() for found in of_mode for hit in found]
    assert all(hit.text == TEXTS[int(hit.id.removeprefix("new"))] for hit in hits)
    assert set(collection) == {*map(str, range(8, 120)), *(f"new{number}" for number in range(8))}


def test_a_network_reads_with_its_prompts_and_is_saved_along(tiny_folder, tmp_path):
    from sentence_folders import add_modules

    prompts = {"query": "the fox ", "passage": "a dog "}
    folder = add_modules(shutil.copytree(tiny_folder("bert"), tmp_path / "model"), model={"prompts": prompts})
    texts = ["the cat runs", "a dog by the river", ""]
    Collection.build(texts, model=folder, precision="float32").save(tmp_path / "saved")
    collection = firth.load(tmp_path / "saved", precision="float32")
    rows = collection.model.embed(["the fox river", "a dog the cat runs", "a dog a dog by the river"], prompt="")
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    expected = pytest.approx({"0": rows[1] @ rows[0], "1": rows[2] @ rows[0]}, abs=1e-5)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: scores_of(collection.search("river", mode="vectors")) == expected, range(8)))
    assert collection.search(" ") == []


def test_a_large_collection_keeps_its_index_through_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "LARGE", 1500)
    texts = [" ".join(f"w{word}" for word in row) for row in np.random.default_rng(0).integers(300, size=(1700, 8))]
    collection = Collection.build(texts[:1400], model=MODEL)
    assert (collection.info()["precision"], collection.info()["index"]) == ("float32", None)
    collection.add(texts[1400:1600])
    first_index = collection.info()["index"]
    collection.remove(range(0, 1600, 7))
    collection.add(texts[1600:])
    collection.save(tmp_path / "large")
    collection = firth.load(tmp_path / "large")
    assert (collection.info()["precision"], collection.info()["index"]["recall"]) == ("int8", first_index["recall"])

    asked = [number for number in range(1, 1700, 13) if number in collection]
    queries = [texts[number] for number in asked]
    cosines = vectors.PassageVectors.cosines
    for mode in ("vectors", "hybrid"):
        exact = collection.search_batch(queries, mode=mode, exact=True)
        with monkeypatch.context() as patch:
            patch.setattr(vectors.PassageVectors, "cosines", lambda *given: len(given[2]) and cosines(*given))
            near = collection.search_batch(queries, mode=mode)  # it would fail if it read all vectors
        assert [int(hits[0].id) for hits in near] == asked
        assert np.mean([len({*ids_of(a)} & {*ids_of(b)}) for a, b in zip(exact, near, strict=True)]) > 8


def test_without_faiss_a_large_collection_is_searched_exactly(monkeypatch):
    monkeypatch.setattr(vectors, "LARGE", 100)
    monkeypatch.setitem(sys.modules, "faiss", None)
    with warned("reads all 120 vectors.*firth index"):
        collection = Collection.build(TEXTS, model=MODEL)
    assert collection.search(TEXTS[9], 1, mode="vectors")[0].score == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.search("a", mode="bm25"), "mode .* hybrid, vectors, words"),
        (lambda c: c.search("a", 0), "k "),
        (lambda c: c.search(["a", "b"]), "search_batch"),
        (lambda c: c.duplicates(threshold=0.01), "threshold"),
        (lambda c: c.index(), "1,000 passages"),
        (lambda c: Collection(["a"]), "Collection.build"),
        (lambda c: Collection.build(["", "?"]), "no word in the 2 doc"),
        (lambda c: Collection.build([]), "no word in the 0 doc"),
        (lambda c: Collection.build(["a"], model=MODEL, seed=3), "seed .* trained already"),
        (lambda c: Collection.build(["a"], device="cpu"), "device .* static vectors"),
        (lambda c: Collection.build(["a"], model=firth.BERT()), "firth.train"),
        (lambda c: Collection.build(["a"], passage_words=1), "passage_words"),
        (lambda c: Collection.build(["これはとても長いひらがなのぶんしょうです"], model=MODEL), "characters"),
        (lambda c: c.add(["これはとても長いひらがなのぶんしょうです"] * 50), "characters"),
    ],
)
def test_mistakes_are_refused(tickets, call, message):
    with refused(message):
        call(tickets)
