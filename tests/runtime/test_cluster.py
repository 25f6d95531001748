import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import run, topic_lines

import firth
from firth.formats import store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
TORCHRUN += ["--nproc-per-node", "2"]


def test_every_kind_of_method_learns_one_model_in_two_processes(tmp_path):
    result = run(*TORCHRUN, Path(__file__).parents[1] / "in_processes.py", tmp_path)
    assert result.returncode == 0, result.stderr
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second
    assert [name for name, (learnt, _) in first.items() if not learnt] == []


def test_after_a_lost_process_the_run_goes_on_to_the_vectors_of_two_deterministic_threads(write, cli, tmp_path):
    command = ["train", "skipgram", write("\n".join(topic_lines())), "--epochs", 8, "--sample", 0, "--dim", 16]
    launch = [*TORCHRUN, "--max-restarts", 1, "-m", "firth", *command, "-o", tmp_path / "out", "--json"]
    launch += ["--threads", 1, "--checkpoint-minutes", 0.001]
    with subprocess.Popen(list(map(str, launch)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as agent:
        while agent.poll() is None and not store.recognizes(tmp_path / "out.checkpoint"):
            time.sleep(0.01)
        psutil.Process(agent.pid).children()[-1].kill()
        printed, said = agent.communicate()
    assert (agent.returncode, said.count("Going on from")) == (0, 1), said
    assert json.loads(printed)["history"][0]["processes"] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file.txt", "out"]
    cli(*command, "-o", tmp_path / "threads", "--threads", 2, "--deterministic")
    np.testing.assert_allclose(firth.load(tmp_path / "out").matrix, firth.load(tmp_path / "threads").matrix, atol=1e-3)
