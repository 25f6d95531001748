import gc
import os
import subprocess
import sys
from dataclasses import replace

import grammar
import numpy as np
import pytest
import torch
from every_kind import DEADLINE, KINDS, SAVED, TEXTS, in_process, outputs, outputs_of_all
from helpers import random_vectors, topic_lines, zipf_corpus

import firth
from firth.data.corpus import splitter
from firth.neural.engines import int16, onnx_sessions

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")

FORK_AND_EXIT = """
import os, signal, sys, firth
model = firth.load(sys.argv[1], precision="int8")
model.embed(["cat"])
if not os.fork():
    signal.alarm(30)
    sys.exit()
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.fixture(autouse=True)
def busy_threads():
    """A child can only hang if its parent has started threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    use_threads()
    yield
    torch.set_num_threads(before)


def use_threads():
    return torch.ones(1 << 20).sum().item()


def assert_same_after_fork(function):
    expected = function()
    assert in_process("fork", function) == expected
    assert function() == expected


def test_every_kind_works_in_a_forked_child():
    models = {name: make() for name, make in KINDS.items()}
    assert_same_after_fork(lambda: (use_threads(), torch.get_num_threads(), outputs_of_all(models)))


def test_int16_products_work_in_a_forked_child():
    values = torch.randn(128, 128, generator=torch.Generator().manual_seed(0))
    assert_same_after_fork(lambda: int16.product(values, values).tolist())


def test_an_index_can_be_built_in_a_forked_child():
    vectors = random_vectors(2000, 8)
    assert_same_after_fork(lambda: outputs(vectors.indexed(recall=0.5)))


def test_a_forked_child_can_let_go_of_an_int8_model():
    torch.set_num_threads(4)
    models = [KINDS["bert in int8"]()]
    outputs(models[0])

    def let_go():
        use_threads()  # they take the places of the threads that the session would wait for
        models.clear()
        gc.collect()
        return "done"

    assert in_process("fork", let_go) == "done"


@pytest.mark.slow
def test_a_forked_child_of_an_int8_model_can_exit():
    subprocess.run([sys.executable, "-c", FORK_AND_EXIT, SAVED / "bert"], check=True, timeout=DEADLINE)


def test_onnx_runtime_is_imported_without_its_telemetry_thread(monkeypatch):
    settings = []
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setattr(onnx_sessions, "require_extra", lambda *_: settings.append(os.getenv("ORT_DISABLE_TELEMETRY")))
    onnx_sessions.require_runtime()
    assert set(settings) == {"1"}


def test_pieces_are_split_in_a_forked_child_even_if_parallelism_is_asked_for(monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    tokenizer = KINDS["bert"]().parts.tokenizer
    assert_same_after_fork(lambda: [text.ids.tolist() for text in tokenizer.split(TEXTS * 20)])


def test_a_forked_child_can_train():
    def train():
        method = replace(grammar.METHODS["lstm"], epochs=1)
        network = firth.train(grammar.sample(200), method, threads=2, precision="float32")
        static = firth.train(topic_lines(200), firth.PPMI(dim=4), threads=2)
        return network.embed(grammar.SENTENCES).tolist(), static.words

    assert_same_after_fork(train)


@pytest.mark.slow
def test_a_forked_child_can_read_with_a_dictionary_in_processes_of_its_own(monkeypatch):
    monkeypatch.setattr(splitter, "PATIENCE", 0)
    assert_same_after_fork(lambda: firth.Corpus.from_texts(TEXTS * 5, dictionary=["new york"], threads=2).words)


def test_reading_counts_in_a_child_does_not_move_the_parents_place_in_their_file():
    counts = firth.Cooccurrence.count(zipf_corpus(), memory=0)
    file = counts.pairs._file.raw
    place = file.seek(12)
    assert in_process("fork", lambda: counts.matrix.nnz) == counts.pairs.size
    assert file.tell() == place


def test_data_loader_workers_can_embed():
    model = KINDS["bert in float32"]()
    texts = grammar.SENTENCES
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": DEADLINE}
    expected = model.embed(texts)
    batches = torch.utils.data.DataLoader(texts, batch_size=4, collate_fn=model.embed, **options)
    np.testing.assert_allclose(np.concatenate(list(batches)), expected, atol=1e-5)
