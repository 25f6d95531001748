import copy
import gc
import pickle
from multiprocessing.reduction import ForkingPickler

import grammar
import joblib
import numpy as np
import pytest
import torch
import toy_tasks
from every_kind import DEADLINE, KINDS, TEXTS, in_process, large_vectors, outputs, outputs_of_all
from helpers import random_vectors, topic_lines, zipf_corpus

import firth


def pickled(value):
    return pickle.loads(pickle.dumps(value))


COPIERS = [pickled, copy.deepcopy]


@pytest.fixture(scope="module")
def used():
    models = {name: make() for name, make in KINDS.items()}
    return models, outputs_of_all(models)


@pytest.mark.parametrize("name", KINDS)
def test_a_copy_gives_the_same_outputs_and_takes_no_cache_along(name, tmp_path):
    model = KINDS[name]()
    unused = pickle.dumps(model)
    expected = outputs(model)
    assert len(pickle.dumps(model)) == pytest.approx(len(unused), abs=32)

    joblib.dump(model, tmp_path / "model")
    copies = [pickle.loads(unused), pickled(model), copy.deepcopy(model), joblib.load(tmp_path / "model", "r")]
    for copied in [*copies, copy.copy(model), model]:
        assert outputs(copied) == expected


def test_a_spawned_process_gives_the_same_outputs(used):
    models, expected = used
    assert in_process("spawn", outputs_of_all, models) == expected


@pytest.mark.slow
def test_joblibs_workers_give_the_same_outputs(used):
    models = used[0] | {"large": large_vectors()}
    with joblib.parallel_config("loky", inner_max_num_threads=torch.get_num_threads()):
        found = joblib.Parallel(2, timeout=DEADLINE)(joblib.delayed(outputs)(model) for model in models.values())
    assert found == list(map(outputs, models.values()))


def test_a_model_outlives_the_process_that_sent_it():
    assert outputs(in_process("fork", KINDS["bert"])) == outputs(KINDS["bert"]())


def test_sending_a_model_leaves_its_weights_where_they_are():
    model = KINDS["rnnlm"]()
    ForkingPickler.dumps(model)
    assert not any(weight.is_shared() for weight in model.parts.network.parameters())


def test_joblib_can_map_a_models_arrays(tmp_path):
    vectors = large_vectors()
    joblib.dump(vectors, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert isinstance(mapped.parts.storage.values.base, np.memmap)
    assert type(mapped.matrix) is np.ndarray


def test_what_models_share_is_pickled_once():
    vectors = large_vectors()
    tasks = [toy_tasks.finetune(vectors, "classify", [("1", "a"), ("2", "b")] * 4, {"epochs": 1}) for _ in range(2)]
    assert len(pickle.dumps([vectors, *tasks])) < 1.5 * vectors.matrix.nbytes
    first, second = copy.deepcopy(tasks)
    assert first.encoders[0] is second.encoders[0] is not vectors


@pytest.mark.parametrize("copier", COPIERS)
def test_read_only_arrays_stay_so_and_others_are_the_copys_own(copier):
    assert not copier(KINDS["glove"]()).counts.flags.writeable
    assert not copier(zipf_corpus()).indexed.ids.flags.writeable
    vectors = random_vectors()
    values = copier(vectors).parts.storage.values
    assert values.flags.writeable
    assert not np.shares_memory(values, vectors.matrix)


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copys_weights_are_its_own_and_stay_tied(copier):
    model = KINDS["task-classify"]()
    network = copier(model).parts.network
    assert network.backbone.network is network.backbone.encoders[0].parts.network
    for own, original in zip(network.parameters(), model.parts.network.parameters(), strict=True):
        assert own.data_ptr() != original.data_ptr()
        assert own.requires_grad == original.requires_grad


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copied_tokenizer_reads_no_special_piece_from_text(copier, tiny):
    tokenizer = tiny("bert").parts.tokenizer
    assert tokenizer.id_of("[SEP]") not in copier(tokenizer).split(["a [SEP] b"])[0].ids


def test_a_trained_model_and_its_copy_train_on_alike(language_model):
    model = language_model("nnlm")
    options = {"threads": 1, "precision": "float32"}
    texts = grammar.sample(50)
    first, second = (firth.train(texts, grammar.METHODS["nnlm"], start=m, **options) for m in (model, pickled(model)))
    np.testing.assert_array_equal(first.embed(texts), second.embed(texts))


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_of_a_corpus_keeps_its_text(copier):
    corpus = firth.Corpus.from_texts(TEXTS, dictionary=["new york"], min_count=1)
    expected = corpus.info(), corpus.words, list(corpus.written_lines())
    copied = copier(corpus)
    del corpus
    gc.collect()
    assert (copied.info(), copied.words, list(copied.written_lines())) == expected


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("is_file", [False, True])
def test_copied_counts_keep_their_corpus_and_how_it_was_read(copier, is_file, write):
    dictionary = write("new york\n") if is_file else (term for term in ["new york"])
    counts = firth.Cooccurrence.count(firth.Corpus.from_texts(TEXTS, dictionary=dictionary, min_count=1))
    copied = copier(counts)
    assert copied.corpus._options == counts.corpus._options
    first, second = (firth.train(source, firth.PPMI(dim=4), threads=1) for source in (counts, copied))
    np.testing.assert_array_equal(first.embed(TEXTS), second.embed(TEXTS))


def test_a_corpus_outlives_the_process_that_read_it():
    corpus = in_process("fork", firth.Corpus.from_texts, topic_lines(50))
    assert [line for _, line in corpus.written_lines()] == topic_lines(50)


@pytest.mark.parametrize("memory", [0, 1])
def test_counts_are_copied_from_memory_and_from_their_file(memory):
    counts = firth.Cooccurrence.count(zipf_corpus(), memory=memory)
    copied = pickled(counts)
    assert (copied.matrix != counts.matrix).nnz == 0
    np.testing.assert_array_equal(copied.pairs.totals, counts.pairs.totals)
    assert {piece.records is None for piece in copied.pairs.pieces} == {memory == 0}


def test_an_unknown_word_error_travels_without_the_vocabulary():
    with pytest.raises(KeyError) as caught:
        random_vectors(5000)["w1x"]
    copied = pickled(caught.value)
    assert (type(copied), str(copied)) == (type(caught.value), str(caught.value))
    assert len(pickle.dumps(caught.value)) < 500


@pytest.mark.parametrize("name", [name for name in dir(firth.base.errors) if name.endswith("Error")])
def test_every_error_keeps_its_kind_and_message(name):
    kind = getattr(firth.base.errors, name)
    copied = pickled(kind("The cause. The cure."))
    assert (type(copied), str(copied)) == (kind, "The cause. The cure.")


def test_results_can_be_pickled(write):
    vectors = random_vectors()
    pairs = write("".join(f"w{i}\tw{i + 1}\t{i % 7}\n" for i in range(30)))
    drift = vectors.drift(random_vectors(seed=1), 2)
    for result in (firth.evaluate(vectors, pairs), firth.compare(vectors, benchmark=pairs), drift):
        assert pickled(result) == result
