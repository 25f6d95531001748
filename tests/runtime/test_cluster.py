import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import in_processes
import numpy as np
import psutil
import pytest
from helpers import DEADLINE, topic_lines, zipf_corpus

import firth
from firth.formats import store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
SEED = 1  # the checks hold for any


@contextmanager
def two_processes(*arguments):
    command = [str(part) for part in (*TORCHRUN, "--nproc-per-node", 2, *arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as agent:
        try:
            yield agent
        finally:
            if agent.poll() is None:  # the test has failed, and torchrun's workers would outlive it
                for worker in psutil.Process(agent.pid).children():
                    worker.kill()
                agent.kill()


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """For a model's name, what each of the two processes has saved of it."""
    folder = tmp_path_factory.mktemp("processes")
    with two_processes(in_processes.__file__, folder, SEED) as agent:
        _, said = agent.communicate(timeout=DEADLINE)
    assert agent.returncode == 0, said
    return lambda name: [dict(np.load(Path(folder, f"{name}-{rank}.npz"))) for rank in range(2)]


@pytest.mark.parametrize("method", in_processes.STATIC_METHODS, ids=lambda method: method.name)
def test_two_processes_give_the_static_vectors_of_two_deterministic_threads(results, method):
    """The threads merge by the same rule, without an exchange. Only the order of some sums differs."""
    first, second = results(method.name)
    np.testing.assert_equal(first, second)
    by_threads = firth.train(zipf_corpus(), method, threads=2, deterministic=True, seed=SEED)
    np.testing.assert_allclose(first["vectors"], by_threads.matrix, atol=1e-4)
    np.testing.assert_allclose(first["losses"], in_processes.losses_of(by_threads), rtol=1e-4)


@pytest.mark.parametrize("name", in_processes.NETWORKS)
def test_two_processes_train_one_network(results, name):
    """They take different batches, so they stay equal only if they share every gradient."""
    first, second = results(name)
    np.testing.assert_array_equal(first["vectors"], second["vectors"])
    assert first["losses"][-1] < 0.8 * first["losses"][0]


def test_two_processes_fine_tune_one_model(results):
    """No score is asked for: so small a classifier stays at chance for a while, and the seed decides how long."""
    first, second = results("classify")
    untuned, _ = results("gpt")
    np.testing.assert_array_equal(first["vectors"], second["vectors"])
    assert np.isfinite(first["vectors"]).all()
    assert not np.allclose(first["vectors"], untuned["vectors"], atol=0.01)


@pytest.mark.slow
def test_after_a_lost_process_the_run_goes_on_to_the_vectors_of_two_deterministic_threads(write, cli, tmp_path):
    command = ["train", "skipgram", write("\n".join(topic_lines())), "--epochs", 8, "--sample", 0, "--dim", 16]
    options = ["-o", tmp_path / "out", "--json", "--threads", 1, "--checkpoint-minutes", 0.001]
    with two_processes("--max-restarts", 1, "-m", "firth", *command, *options) as agent:
        deadline = time.monotonic() + DEADLINE
        while not store.recognizes(tmp_path / "out.checkpoint"):
            assert agent.poll() is None and time.monotonic() < deadline, "No checkpoint was written."
            time.sleep(0.01)
        psutil.Process(agent.pid).children()[-1].kill()
        printed, said = agent.communicate(timeout=DEADLINE)
    assert agent.returncode == 0, said
    assert said.count("Going on from") == 1, said
    assert json.loads(printed)["history"][0]["processes"] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file.txt", "out"]

    cli(*command, "-o", tmp_path / "threads", "--threads", 2, "--deterministic")
    np.testing.assert_allclose(firth.load(tmp_path / "out").matrix, firth.load(tmp_path / "threads").matrix, atol=1e-3)
